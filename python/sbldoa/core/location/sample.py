# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A bounded sample of any number of bearings, in which every place is heard."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SAMPLE_SIZE = 2048
_CELL = 50 / 111_000  # degrees of latitude: 50 m


class Bearings(NamedTuple):
    """Columns of equal length, in degrees. Bearings are east of true north."""

    latitudes: Floats
    longitudes: Floats
    bearings: Floats
    std: Floats

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Bearings":
        return Bearings(*(column[rows] for column in self))


class Sample:
    """Keeps equally many bearings from each place, so that hours in a car park do not crowd out the drive.

    Each gets a random priority, and the first stay. That keeps a place's old and new bearings in proportion.
    """

    def __init__(self) -> None:
        self._rows = np.empty((0, 6))  # the columns of Bearings, a time, and the priority
        self._new: list[tuple[float, ...]] = []
        self._rng = np.random.default_rng(0)

    def add(self, latitude: float, longitude: float, bearing: float, std: float, time: float) -> None:
        self._new.append((latitude, longitude, bearing, std, time))
        if len(self._new) == SAMPLE_SIZE // 4:
            self._absorb()

    def extend(self, rows: Floats) -> None:
        """Add many, each row as for `add`."""
        for first in range(0, len(rows), 8 * SAMPLE_SIZE):
            new = rows[first : first + 8 * SAMPLE_SIZE]
            self._rows = _thinned(np.vstack([self._rows, np.column_stack([new, self._rng.random(len(new))])]))

    def bearings(self, since: float = -math.inf) -> Bearings:
        """The sample, in the order of arrival. Those from before `since` are dropped for good."""
        self._rows = self._rows[~(self._rows[:, 4] < since)]
        self._absorb()
        return Bearings(*self._rows[~(self._rows[:, 4] < since), :4].T)

    def _absorb(self) -> None:
        new, self._new = self._new, []
        self.extend(np.array(new))


def _thinned(rows: Floats) -> Floats:
    if len(rows) <= SAMPLE_SIZE:
        return rows
    north = np.round(rows[:, 0] / _CELL)
    cells = north * 2**21 + np.round(rows[:, 1] * np.cos(np.radians(north * _CELL)) / _CELL)
    order = np.lexsort((rows[:, 5], cells))
    rank = np.arange(len(rows)) - np.searchsorted(cells[order], cells[order])
    return rows.take(np.sort(order[np.argpartition(rank + rows[order, 5], SAMPLE_SIZE)[:SAMPLE_SIZE]]), axis=0)
