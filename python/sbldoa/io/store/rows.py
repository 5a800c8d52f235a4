# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The rows of the two large tables, and the records that they stand for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...core import checks
from ...core.array.geometry import wrap_degrees
from ...core.records.dating import rx_time
from ...core.records.frequencies import widest_miss
from ...core.records.record import ABSENT, Kind, Record

LONGEST = 600.0
"""The most seconds in one row of `transmissions`, so that a search by time knows how far back to look."""
TICKS = 1_000_000
"""Of `bearings.time` in a second. Its last three digits only set bearings of one millisecond apart."""

_CHANNEL = 25e3  # Hz; more than `is_tuned_to` allows a signal that is narrower than two of them
_WIDE = -(2**62)  # the channel of all others


class Transmission(NamedTuple):
    """One that lasts is listed every ten minutes, and bursts in quick succession as one. What is not known is None."""

    start: float
    """In Unix time."""
    duration: float
    on_air: float
    """The seconds of its `bursts`, without the pauses between."""
    bursts: int
    frequency: float | None
    bandwidth: float | None
    station: str | None
    angle: float | None
    """The middle one of its latest bearings. The next five fields are of that moment."""
    compass: float | None
    error: float | None
    level: float | None
    latitude: float | None
    longitude: float | None
    name: str = ""
    hidden: bool = False
    first: bool = False
    """Whether it was the first of a new emitter."""


_STORED = Transmission._fields.index("name")  # the labels have a table of their own


class TransmissionRow(NamedTuple):
    """A transmission, with what only the store needs."""

    heard: Transmission
    id: int
    channel: int | None
    moving: bool | None
    broadside: float | None
    forgotten: bool = False

    @classmethod
    def of(cls, cells: Sequence[Any]) -> TransmissionRow:
        """From the values of `COLUMNS`."""
        return cls(Transmission._make([*cells[:_STORED], "", False, bool(cells[_STORED])]), *cells[_STORED + 1 :])

    def cells(self, row_id: int, first: bool) -> tuple[Any, ...]:
        return *self.heard[:_STORED], first, row_id, *self[2:]

    @property
    def standing_bearing(self) -> float | None:
        return None if self.moving else self.heard.angle if self.heard.compass is None else self.heard.compass


COLUMNS = (*Transmission._fields[:_STORED], "first", *TransmissionRow._fields[1:])


class Bearing(NamedTuple):
    """One emitter of one record. It is stored in whole numbers, which SQLite keeps in few bytes."""

    duration: float
    angle: float | None
    heading: float | None
    error: float | None
    level: float | None
    noise: float | None
    gain: float | None
    latitude: float | None
    longitude: float | None
    speed: float | None

    @classmethod
    def of(cls, record: Record, emitter: int | None, duration: float) -> Bearing:
        angle = error = level = None
        heading = record.heading
        if emitter is not None:
            angle, errors = record.angles[emitter], record.bearing_std or record.angle_std
            error = math.hypot(errors[emitter], record.heading_std or 0.0) if errors else None
            level = record.power_db[emitter] if record.power_db else None
            heading = record.compass[emitter] - angle if record.compass else heading
        radio = record.noise_db, record.gain_db
        return cls(duration, angle, heading, error, level, *radio, record.latitude, record.longitude, record.speed)

    @property
    def compass(self) -> float | None:
        return None if self.angle is None or self.heading is None else (self.angle + self.heading) % 360

    @property
    def direction(self) -> float | None:
        return self.angle if self.heading is None else self.compass

    def packed(self) -> list[int | None]:
        turned = self._replace(heading=self.heading and wrap_degrees(self.heading))
        return [
            round(value * scale) if value is not None and math.isfinite(value) else None
            for value, scale in zip(turned, _SCALES, strict=True)
        ]


_SCALES: Sequence[Any] = Bearing(1e4, 100, 100, 100, 10, 10, 10, 1e6, 1e6, 10)


def record_of(time: int, packed: Sequence[int | None], row: TransmissionRow) -> Record:
    """The record of a row of `bearings`, which belongs to this transmission."""
    values: list[Any] = [None if each is None else each / scale for each, scale in zip(packed, _SCALES, strict=True)]
    bearing = Bearing(*values)

    def listed(value: float | None) -> Sequence[float]:
        return ABSENT if value is None or bearing.angle is None else [value]

    surveyed = row.heard.bandwidth is not None
    snr = None if bearing.level is None or bearing.noise is None else bearing.level - bearing.noise
    return Record(
        angles=list(listed(bearing.angle)),
        angle_std=listed(bearing.error),
        power_db=listed(bearing.level),
        compass=listed(bearing.compass),
        noise_db=bearing.noise,
        rx_time=rx_time(time // 1000 / 1000),
        frequency=row.heard.frequency,
        signal_id=-row.id if surveyed and row.heard.bursts == 1 else None,  # a survey's own are not negative
        bandwidth=row.heard.bandwidth,
        duration=bearing.duration,
        snr_db=snr if surveyed else None,
        station=row.heard.station,
        latitude=bearing.latitude,
        longitude=bearing.longitude,
        heading=bearing.heading and bearing.heading % 360,
        speed=bearing.speed,
        gain_db=bearing.gain,
        broadside=row.broadside,
        moving=None if row.moving is None else bool(row.moving),
        kind=Kind.SIGNAL if surveyed else Kind.FRAME,
    )


def channel_of(frequency: float | None, bandwidth: float | None) -> int | None:
    """By which a frequency's transmissions are found without reading the others."""
    if frequency is None:
        return None
    return _WIDE if (bandwidth or 0.0) > 2 * _CHANNEL else int(frequency // _CHANNEL)


def tuned_to(frequency: float | None) -> str:
    """The SQL condition for the transmissions on a frequency. With None it takes all."""
    channels, rest = tuned_parts(frequency)
    return f"({' OR '.join(channels)}) AND {rest}"


def tuned_parts(frequency: float | None) -> tuple[list[str], str]:
    """The same as a condition for each channel, whose index is in order of time, and one that they share."""
    if frequency is None:
        return ["1"], "1"
    hertz = checks.number_within("the frequency", frequency, -1e15, 1e15)
    own = int(hertz // _CHANNEL)
    near = f"abs(frequency - ({hertz})) <= max(ifnull(bandwidth, 0) / 2, {widest_miss(hertz)})"
    channels = [f"channel = {each}" for each in (own - 1, own, own + 1, _WIDE)]
    return channels, f"{near} AND is_tuned_to({hertz}, frequency, bandwidth)"
