# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The two files in which Kraken's DoA program gives its bearings to map programs.

Kraken's own angle runs anticlockwise from ahead. So do the spectrum in `DOA_value.html` and `DOA` in `doa.xml`,
while the bearing in `DOA_value.html` runs clockwise, as ours do. None includes the heading.
"""

import math
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.array.geometry import Array, wrap_degrees
from ...core.records.frequencies import same_frequency
from ...core.records.record import Record
from ..recording_segments import DATES

MAX_LINES = 16
"""As many as Kraken's program has channels."""

_NAMELESS = "sbldoa"
_RASTER = 1250.0  # Hz; it divides the usual channel spacings, of 5, 6.25, 10, 12.5 and 25 kHz
_OFF_CHANNEL = 2500.0  # Hz by which a transmitter may miss the frequency that a user knows it by
_SITE_ERROR = 3.0  # degrees; the phone app adds spectra up on a grid, where needles would miss each other
_PEAK = 100.0  # over the spectrum's floor
_LEAST_POWER_DB = -100.0


class Reading(NamedTuple):
    """One emitter in one record."""

    milliseconds: int
    """Unix time."""
    angle: float
    angle_std: float
    power_db: float
    frequency: float
    duration: float = 0.0
    station: str = _NAMELESS
    place: tuple[float, float, float] | None = None
    """Latitude, longitude and heading, if all three are known."""
    speed: float = 0.0


def readings(record: Record, now: float, wanted: float | None = None) -> list[Reading]:
    """The emitters that a record heard. `now` is the Unix time, for a record that has no date.

    With `wanted`, in Hz, only a signal that covers it counts, and is given just that frequency. DF-Aggregator crosses
    only bearings whose frequencies are equal, so any other that was measured is rounded to the channel raster.
    """
    frequency, duration = record.frequency or wanted or 0.0, record.duration or 0.0
    if wanted is not None:
        if not same_frequency(frequency, (record.bandwidth or 0.0) + 2 * _OFF_CHANNEL, wanted, None):
            return []
        frequency = wanted
    elif record.kind.surveyed:
        frequency = round(frequency / _RASTER) * _RASTER
    ended = sum(record.rx_time) + duration if record.rx_time and record.rx_time[0] in DATES else now
    latitude, longitude, heading = record.latitude, record.longitude, record.heading
    place = None if latitude is None or longitude is None or heading is None else (latitude, longitude, heading)
    columns = (each or repeat(0.0) for each in (record.angle_std, record.power_db, record.unseen))
    return [
        Reading(
            round(1000 * ended),
            angle,
            angle_std,
            max(power_db, _LEAST_POWER_DB),
            frequency,
            duration,
            _plain(record.station or ""),
            place,
            record.speed or 0.0,
        )
        for angle, angle_std, power_db, unseen in zip(record.angles, *columns, strict=False)
        if not unseen
    ]


def doa_value(heard: Sequence[Reading], array: Array | None = None) -> str:
    """`DOA_value.html`: a line for each reading. Without a place it has zeros, as Kraken's has without a GPS."""
    lines = []
    for reading in heard[:MAX_LINES]:
        spectrum = _spectrum(reading, array)
        latitude, longitude, heading = _place(reading)
        fields = [reading.milliseconds, _degrees(reading.angle), f"{_confidence(spectrum):.2f}"]
        fields += [f"{reading.power_db:.1f}", round(reading.frequency), _shape(array)]
        fields += [round(1000 * reading.duration), reading.station, latitude, longitude, heading, heading]
        fields += ["GPS", *"RRRR", *(f"{level:.2f}" for level in 10 * np.log10(spectrum / spectrum.min()))]
        lines.append(", ".join(map(str, fields)) + " \n")
    return "".join(lines)


def doa_xml(reading: Reading, array: Array | None = None) -> str:
    """`doa.xml`. DF-Aggregator drops a station for good if it cannot read this, so there is always one.

    Its `CONF` is 0, which is ignored, if nothing is heard or the bearing cannot be put on a map.
    """
    location = dict(zip(("LATITUDE", "LONGITUDE", "HEADING"), _place(reading), strict=True))
    fields = {
        "STATION_ID": reading.station,
        "TIME": reading.milliseconds,
        "GPS_TIME": reading.milliseconds,
        "FREQUENCY": round(reading.frequency) / 1e6,
        "LOCATION": location | {"SPEED": f"{reading.speed:.1f}"},
        "DOA": _degrees(-reading.angle),
        "PWR": f"{reading.power_db - _LEAST_POWER_DB:.1f}",
        "CONF": round(100 * _confidence(_spectrum(reading, array))) if reading.place else 0,
        "LATENCY": round(1000 * reading.duration),
    }
    return ET.tostring(_element("DATA", fields), encoding="unicode")


def before_any(station: str) -> Reading:
    """What stands for a station that has heard nothing yet."""
    return Reading(0, 0.0, math.inf, _LEAST_POWER_DB, 0.0, station=_plain(station))


def silenced(reading: Reading) -> Reading:
    """What stands for a station that hears nothing now: its last place, and a power that map programs ignore."""
    return reading._replace(power_db=_LEAST_POWER_DB, angle_std=math.inf)


def _element(name: str, value: object) -> ET.Element:
    element = ET.Element(name)
    if isinstance(value, dict):
        element.extend([_element(*child) for child in value.items()])
    else:
        element.text = str(value)
    return element


def _plain(name: str) -> str:
    """Without what would split a line's fields, or be markup in a page that shows the name."""
    return " ".join("".join(c if c.isprintable() and c not in ",<>" else " " for c in name).split()) or _NAMELESS


def _degrees(angle: float) -> str:
    return f"{round(angle, 1) % 360:.1f}"


def _place(reading: Reading) -> tuple[str, str, str]:
    latitude, longitude, heading = reading.place or (0.0, 0.0, 0.0)
    return f"{latitude:.7f}", f"{longitude:.7f}", _degrees(heading)


def _spectrum(reading: Reading, array: Array | None) -> NDArray[np.float64]:
    """A peak as wide as the bearing's error, at each whole degree anticlockwise. A line has its mirror image too."""
    peaks = [reading.angle]
    if array is not None and array.is_line:
        peaks.append(sum(array.sector) + 180 - reading.angle)
    away = abs(wrap_degrees(-np.arange(360.0)[:, None] - peaks)).min(axis=1)
    return np.asarray(1 + _PEAK * np.exp(-0.5 * (away / math.hypot(reading.angle_std, _SITE_ERROR)) ** 2))


def _confidence(spectrum: NDArray[np.float64]) -> float:
    return 10 * math.log10(spectrum.max() / spectrum.mean())


def _shape(array: Array | None) -> str:
    if array is None:
        return "Custom"
    if array.is_line:
        return "ULA"
    radii = np.linalg.norm(array.positions - array.positions.mean(axis=0), axis=1)
    return "UCA" if np.allclose(radii, radii[0], rtol=1e-3) else "Custom"
