# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Any number of bearings in bounded memory. Those from one place in one direction are kept as their mean."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import priors

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Points = NDArray[np.complex128]

_CELL = priors.MERGE_METRES / 111_000  # degrees of latitude
_BATCH = 256


class Bearings(NamedTuple):
    """Columns of equal length, or the numbers of one bearing. Angles are degrees, and what is not known is NaN."""

    latitude: Any
    longitude: Any
    bearing: Any
    """East of true north, from 0 to 360."""
    std: Any
    heading: Any = math.nan
    level: Any = math.nan
    frequency: Any = math.nan
    station: Any = 0
    gain: Any = 0
    """Numbers the receivers and their settings. Only levels that share it can be compared."""
    moving: Any = False
    broadside: Any = math.nan
    """That of a line array, from its heading."""
    first: Any = math.nan
    last: Any = math.nan
    """When it was heard, in seconds."""
    counts: Any = 1
    """How many were averaged."""
    luck: Any = 0.5
    """From 0 to 1. It decides which bearings stay when there are too many."""
    second: Any = 0.0
    """The share that the station heard together with another waveform on the frequency."""

    @classmethod
    def of(cls, rows: Iterable[Any]) -> Bearings:
        return cls(*np.fromiter(chain.from_iterable(rows), float).reshape(-1, len(cls._fields)).T)

    @classmethod
    def joined(cls, parts: Iterable[Bearings]) -> Bearings:
        return cls(*np.hstack([np.empty((len(cls._fields), 0)), *map(np.array, parts)]))

    @property
    def size(self) -> int:
        return len(self.std)

    def take(self, rows: NDArray[Any] | slice) -> Bearings:
        return Bearings(*(column[rows] for column in self))

    def without_levels(self) -> Bearings:
        return self._replace(level=np.full(self.size, np.nan))


class Pool:
    """What it gives depends only on what was added, and not on when it is asked."""

    def __init__(self) -> None:
        self._kept, self._new = Bearings.of([]), list[Bearings]()

    def add(self, bearing: Bearings) -> None:
        self._new.append(bearing)
        if len(self._new) == _BATCH:
            self.extend(Bearings.of([]))

    def extend(self, bearings: Bearings) -> None:
        self._kept, self._new = pooled(Bearings.joined([self.bearings(), bearings]), 2 * priors.MOST_BEARINGS), []

    def bearings(self) -> Bearings:
        return Bearings.joined([self._kept, Bearings.of(self._new)])


def pooled(bearings: Bearings, most: int = priors.MOST_BEARINGS) -> Bearings:
    """At most `most` bearings, the latest last. Every place has its say, so a car park does not crowd out the drive."""
    if not bearings.size:
        return bearings
    merged, place = _merged(bearings, _CELL, priors.MERGE_DEGREES)
    if merged.size > most:
        merged, place = _merged(merged, priors.COARSER * _CELL, priors.COARSER * priors.MERGE_DEGREES)
    if merged.size <= most:
        return merged

    # The end of a hunt says most, and so do its strongest signals. A place's strays say least.
    which = np.unique(place, return_inverse=True)[1]
    worth = merged.counts / np.bincount(which, merged.counts)[which] / (1 - merged.luck)
    worth *= 1 + 16 * np.exp(np.arange(-merged.size, 0) / (priors.MOST_BEARINGS / 8))
    if (known := np.isfinite(merged.level)).any():
        worth[known] *= 10 ** np.clip((merged.level[known] - np.median(merged.level[known])) / 30, -1, 1)
    return merged.take(np.sort(np.argpartition(-worth, most)[:most]))


def _merged(bearings: Bearings, cell: float, degrees: float) -> tuple[Bearings, Floats]:
    """The means of those that share a cell and a direction, and a number for each one's cell."""
    north = np.round(bearings.latitude / cell)
    east = np.round(bearings.longitude * np.cos(np.radians(north * cell)) / cell)
    place = north * 2**21 + east
    facing = np.nan_to_num(bearings.heading // (4 * degrees), nan=-1)
    keys = np.array([bearings.bearing // degrees, facing, bearings.gain, bearings.station, place])
    order = np.lexsort(keys)
    table = np.array(bearings)[:, order]
    starts = np.flatnonzero(np.append(True, np.diff(keys[:, order]).any(axis=0)))
    each, latest = Bearings(*table), np.append(starts[1:], len(order)) - 1

    weights = each.counts / each.std**2
    total, count = np.add.reduceat([weights, each.counts], starts, axis=1)
    names = ("latitude", "longitude", "bearing", "heading", "level", "second")
    means = np.add.reduceat(weights * [getattr(each, name) for name in names], starts, axis=1) / total
    means[0] = means[0].clip(-90, 90)  # rounding can pass a pole
    merged = Bearings(*table[:, latest])._replace(
        **dict(zip(names, means, strict=True)),
        std=np.sqrt(count / total),
        first=np.fmin.reduceat(each.first, starts),
        last=np.fmax.reduceat(each.last, starts),
        counts=count,
        luck=np.maximum.reduceat(each.luck, starts),
    )
    by_age = np.argsort(order[latest])
    return merged.take(by_age), place[order[latest]][by_age]
