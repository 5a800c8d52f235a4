# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Searches over bearing: a grid across an array's sector, its hills, and the fine search near their summits."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import Array, wrap_degrees

_FINEST_DEG = 1e-3
_ZOOM = np.linspace(-1, 1, 17)


def beamwidth(array: Array) -> float:
    """Roughly the degrees from the narrowest beam's peak to its first null."""
    return math.degrees(1 / float(np.linalg.norm(np.ptp(array.positions, axis=0))))


def bearings(array: Array, step: float) -> NDArray[np.float64]:
    """Points `step` degrees apart, one of them in the middle of the sector, that cover it."""
    low, high = array.sector
    reach = math.floor((high - low) / 2 / step + 1e-9)
    grid = (low + high) / 2 + step * np.arange(-reach, reach + 1, dtype=np.float64)
    return grid[:-1] if grid[-1] - grid[0] > 360 - 1e-6 else grid


def hills(array: Array, values: NDArray[np.float64]) -> list[NDArray[np.intp]]:
    """Such a grid cut at the local minima of `values`: the places on each hill, its summit first."""
    places = np.arange(len(values))
    if _ends_meet(array):
        places = np.roll(places, -values.argmin())
    slopes = np.diff(values[places])
    valleys = 1 + np.flatnonzero((slopes[:-1] < 0) & (slopes[1:] >= 0))
    return [hill[np.argsort(-values[hill])] for hill in np.split(places, valleys)]


def refine(
    array: Array,
    score: Callable[[NDArray[np.float64]], NDArray[np.float64]],
    starts: NDArray[np.float64],
    reach: float,
) -> NDArray[np.float64]:
    """The bearings of highest score near each start, found by zooming in from `reach` degrees either side.

    `score` takes and returns (starts, candidates).
    """
    best = starts
    while reach > _FINEST_DEG:
        candidates = best[:, None] + reach * _ZOOM
        candidates = np.clip(candidates, *array.sector) if array.is_line else wrap_degrees(candidates)
        best = candidates[np.arange(len(best)), score(candidates).argmax(axis=1)]
        reach *= _ZOOM[1] - _ZOOM[0]
    return best


def _ends_meet(array: Array) -> bool:
    """True of a full circle, and of a line whose two ends alias each other, as at half a wavelength."""
    first, last = array.steering(array.sector).T
    return bool(abs(np.vdot(first, last)) > 0.999 * array.elements)
