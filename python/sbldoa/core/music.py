# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""MUSIC and root-MUSIC, as baselines to compare with.

Both assume Gaussian noise and uncorrelated sources, and need to be told how many there are. Where
the array has coupling taps they use its inner elements.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import checks
from .array.coupling import select
from .array.geometry import Array
from .estimation import scan


def music(samples: ArrayLike, array: Array, sources: int) -> NDArray[np.float64]:
    """Bearings in degrees from (elements, snapshots), sharpest peak first: fewer if peaks merge, none for silence."""
    signal = _signal_subspace(samples, array, sources)
    if not signal.size:
        return np.empty(0)

    def closeness(angles: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.sum(abs(np.tensordot(signal.conj().T, array.inner.steering(angles), 1)) ** 2, axis=0))

    step = min(0.5, scan.beamwidth(array.inner) / 16)
    grid = scan.bearings(array, step)
    heights = closeness(grid)
    summits = sorted((hill[0] for hill in scan.hills(array, heights)), key=lambda place: -heights[place])
    found = scan.refine(array, closeness, grid[summits[:sources]], step)
    return found[np.argsort(-closeness(found))]


def root_music(samples: ArrayLike, array: Array, sources: int) -> NDArray[np.float64]:
    """Bearings in degrees from (elements, snapshots) of a uniform line, best root first; none for silence."""
    signal = _signal_subspace(samples, array, sources)
    gaps = np.diff(array.positions, axis=0)
    if abs(gaps - gaps[0]).max() > 1e-9:
        raise ValueError("root_music needs a uniform line array; music takes any geometry")
    if not signal.size:
        return np.empty(0)
    size = len(signal)
    projector = np.eye(size) - signal @ signal.conj().T
    roots = np.roots([projector.trace(lag) for lag in range(size - 1, -size, -1)])
    # Roots come in pairs that mirror each other in the unit circle; without noise, rounding picks their sides.
    inside = np.where(abs(roots) > 1, 1 / np.maximum(abs(roots), 1) ** 2, 1) * roots
    best: list[complex] = []
    while len(inside) and len(best) < sources:
        best.append(inside[abs(inside).argmax()])
        inside = inside[np.argsort(abs(inside - best[-1]))[2:]]
    broadside = np.radians(sum(array.sector) / 2)
    rightwards = gaps[0] @ (np.cos(broadside), -np.sin(broadside))
    sines = np.clip(np.angle(best) / (2 * np.pi * rightwards), -1, 1)
    return np.asarray(np.degrees(broadside + np.arcsin(sines)))


def _signal_subspace(samples: ArrayLike, array: Array, sources: int) -> NDArray[Any]:
    """(inner elements, sources), or nothing if no snapshot is usable."""
    values = select(checks.complex_samples(samples, array.elements), array.coupling_taps)
    sources = checks.whole_number("sources", sources, 0, len(values) - 1)
    values = values[:, np.isfinite(values).all(axis=0)].astype(np.complex128, copy=False)
    if not values.any():
        return np.empty((len(values), 0))
    values = values / abs(values).max()
    return np.asarray(np.linalg.eigh(values @ values.conj().T)[1][:, len(values) - sources :])
