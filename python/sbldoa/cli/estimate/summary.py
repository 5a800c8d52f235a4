# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a recording's frames come to: a row for each direction that bearings gather in.

Bearings are counted in narrow bins, so memory does not grow with the recording.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.array.geometry import wrap_degrees
from ...core.records.frequencies import ByFrequency
from ...core.records.record import Record
from ..support.console import VAGUE_DEGREES

_BINS = 1440
_BIN = 360 / _BINS
_MOST_ROWS = 12


@dataclass(slots=True)
class _Bin:
    first: float
    last: float = 0.0
    count: int = 0
    angles: float = 0.0
    """Their sum, as are the following."""
    squares: float = 0.0
    errors: float = 0.0
    powers: float = 0.0


class Summary:
    """Of one recording. With `compass`, bearings are gathered east of north, since the array may turn."""

    def __init__(self, timed: bool, compass: bool) -> None:
        self._timed, self._compass = timed, compass
        self._tunings: ByFrequency[dict[int, _Bin]] = ByFrequency(dict)
        self._frames = self._empty = self._unfit = self._vague = self._unturned = 0

    def add(self, record: Record, seconds: float | None) -> None:
        self._frames += 1
        self._empty += not record.angles
        self._unfit += record.fits_no_bearing
        if not (angles := record.compass if self._compass else record.angles):
            self._unturned += len(record.angles)
            return
        when, bins = (record.offset or 0) if seconds is None else seconds, self._tunings.get(record.frequency)
        for angle, error, power in zip(angles, record.angle_std, record.power_db, strict=True):
            if error > VAGUE_DEGREES:
                self._vague += 1
                continue
            place, within = divmod(angle, _BIN)
            if (tally := bins.get(index := int(place) % _BINS)) is None:
                tally = bins[index] = _Bin(when)
            tally.last = when
            tally.count += 1
            tally.angles += within
            tally.squares += within * within
            tally.errors += error
            tally.powers += power

    def lines(self) -> Iterator[str]:
        counts = {
            "with a bearing": self._frames - self._empty,
            "with none": self._empty - self._unfit,
            "with a strong signal that fits no bearing": self._unfit,
        }
        kinds = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
        yield f"{self._frames} frame{'s' * (self._frames != 1)}: {kinds}"
        found = [(tuning or 0.0, peak) for tuning, bins in self._tunings if bins for peak in _peaks(bins)]
        retuned = len(list(self._tunings)) > 1
        found.sort(key=lambda entry: -sum(tally.count for tally in entry[1].values()))
        if found:
            first, last = ("first s", "last s") if self._timed else ("first", "last")
            bearing = "compass" if self._compass else "bearing"
            tuning = f"{'MHz':>13}" * retuned
            yield f"{bearing:>11}{'std':>8}{'spread':>8}{'power dB':>10}{'frames':>9}{first:>13}{last:>13}{tuning}"
        for frequency, peak in found[:_MOST_ROWS]:
            yield self._row(peak) + f"{frequency / 1e6:13.9g}" * retuned
        if len(found) > _MOST_ROWS:
            yield f"  and {len(found) - _MOST_ROWS} rarer directions"
        if self._vague:
            yield f"  {self._vague} vague bearings, with a std above {VAGUE_DEGREES:g} degrees, are left out"
        if self._unturned:
            yield f"  {self._unturned} bearings from times with no heading are left out"

    def _row(self, peak: dict[int, _Bin]) -> str:
        tallies, count = peak.values(), sum(tally.count for tally in peak.values())
        edges = [(index * _BIN, tally) for index, tally in peak.items()]
        mean = sum(edge * tally.count + tally.angles for edge, tally in edges) / count
        squares = sum((e - mean) ** 2 * t.count + 2 * (e - mean) * t.angles + t.squares for e, t in edges)
        bearing = mean % 360 if self._compass else wrap_degrees(mean)
        power = round(sum(tally.powers for tally in tallies) / count, 1) + 0.0
        error = sum(tally.errors for tally in tallies) / count
        times = min(tally.first for tally in tallies), max(tally.last for tally in tallies)
        span = "".join(f"{time:13.6f}" if self._timed else f"{time:13}" for time in times)
        return f"{bearing:11.2f}{error:8.2f}{math.sqrt(max(squares, 0) / count):8.2f}{power:10.1f}{count:9}{span}"


def _peaks(bins: dict[int, _Bin]) -> Iterator[dict[int, _Bin]]:
    """The bins under each peak, with their numbers counted on past the end of the circle."""
    around, density = np.arange(_BINS), np.zeros(_BINS)
    for index, tally in bins.items():
        width = max(2 * tally.errors / tally.count, 2 * _BIN)  # two error bars, so that few bearings still merge
        density += tally.count / width * np.exp(-0.5 * (wrap_degrees((around - index) * _BIN) / width) ** 2)
    start = int(density.argmin())
    cuts = [start + cut for cut in _valleys(np.roll(density, -start))]
    for low, high in zip([start, *cuts], [*cuts, start + _BINS], strict=True):
        if peak := {index: bins[index % _BINS] for index in range(low, high) if index % _BINS in bins}:
            yield peak


def _valleys(density: NDArray[np.float64]) -> Iterator[int]:
    """Where it falls below half of the peaks on both sides."""
    peak, lowest = 0.0, 0
    for index, value in enumerate(density):
        if density[lowest] < min(peak, value) / 2:
            yield lowest
            peak = 0.0
        if value > peak:
            peak, lowest = value, index
        elif value < density[lowest]:
            lowest = index
