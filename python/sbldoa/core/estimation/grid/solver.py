# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Algorithm 1 of Jian et al.: selection, sparse Bayesian learning on a grid, and a fine search near each peak.

Augmentation (Eq. 6) gives a block-diagonal dictionary whose halves mirror each other. Both would
learn the same spectrum, so only the half that holds the original samples is solved.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ... import checks, robust
from ...array.coupling import select
from ...array.geometry import Array, wrap_degrees
from .. import scan
from ..kernel import native, solver_for
from ..result import EMITTER_FIELDS, NO_POWER_DB, Result, unpack
from .alternation import Alternation, alternate

MIN_GRID_STEP = 0.01
STRIDE = 8
_SHORTEST_BURST = 12  # snapshots


class GridSolver:
    """Finds `sources` bearings in each frame that it is given, one frame at a time.

    `grid_step` is in degrees, and is narrowed to half a beamwidth where the array is so large that a
    source could hide between two points. An iteration takes `stride` of the paper's steps at once, with
    the same fixed points; 1 gives its own pace. Iteration ends once the spectrum's relative change
    for each step is below `tolerance`.
    """

    def __init__(
        self,
        array: Array,
        sources: int,
        grid_step: float = 1.0,
        tolerance: float = 1e-4,
        max_iterations: int = 1500,
        *,
        keep_dc: bool = False,
        stride: int = STRIDE,
    ) -> None:
        self._array = array
        self._sources = checks.whole_number("sources", sources, 0, min(array.inner.elements - 1, checks.MAX_SOURCES))
        self._tolerance = checks.positive_number("tolerance", tolerance)
        self._max_iterations = checks.whole_number("max_iterations", max_iterations, 1, 1_000_000)
        self._stride = checks.whole_number("stride", stride, 1, 100)
        if not MIN_GRID_STEP <= checks.positive_number("grid_step", grid_step) <= 30:
            raise ValueError(f"grid_step must be from {MIN_GRID_STEP} to 30 degrees, not {grid_step}")
        beamwidth = scan.beamwidth(array.inner)
        step = min(float(grid_step), beamwidth / 2, (array.sector[1] - array.sector[0]) / (2 * array.elements))
        self._reach = max(step, min(beamwidth / 16, 1.0))
        self._summit = round(3 * self._reach / step)  # points that rank a hill; with more, wide floors outrank peaks
        self._grid = scan.bearings(array, step)
        self._grid.flags.writeable = False  # every result shares it
        self._dictionary = array.response(self._grid)
        self._inner = select(np.arange(array.elements)[:, None], array.coupling_taps).ravel()
        self._judge = solver_for(array, self._sources, noncircular=False, keep_dc=keep_dc)

    def solve(self, frame: ArrayLike) -> Result:
        """The result for complex (elements, snapshots), with its spectrum and convergence.

        The paper gives bearings alone. The default solver says which channels and offsets to leave out, and
        what else the frame shows at those bearings.
        """
        values = native(checks.complex_samples(frame, self._array.elements))
        judged = unpack(np.frombuffer(self._judge.solve(values)))
        result = self._solve(values, judged)
        if len(result.angles) and len(self._clear(result)) < len(self._clear(judged)):
            # A signal that fills little of the frame is cheaper to explain as impulses: try its snapshots alone.
            loud = _loud_snapshots(values)
            if len(loud) >= _SHORTEST_BURST:
                result = max(result, self._solve(values, judged, loud), key=lambda each: len(self._clear(each)))
        return result

    def _solve(self, values: NDArray[Any], judged: Result, snapshots: NDArray[np.intp] | None = None) -> Result:
        samples, usable, scale = robust.normalised(values if snapshots is None else values[:, snapshots])
        if judged.dc_offset_db > NO_POWER_DB:
            scale *= robust.subtract(samples, usable, robust.offsets(samples, usable))
        samples[judged.inverted_channels] *= -1
        if not (heard := usable.any(axis=0)).all():
            samples = np.compress(heard, samples, axis=1)
        channels = np.setdiff1d(self._inner, [*judged.dead_channels, *judged.unsynchronised_channels])
        samples = samples[_as_slice(channels)]
        if len(channels) < 2 or not samples.any():
            empty = Result(spectrum_angles=self._grid, spectrum=np.zeros(len(self._grid)), convergence=np.empty(0))
            return replace(empty, dead_channels=judged.dead_channels)
        fit = alternate(samples, self._dictionary[channels], self._tolerance, self._max_iterations, self._stride)
        hills = sorted(
            scan.hills(self._array, fit.spectrum), key=lambda hill: -fit.spectrum[hill[: self._summit]].sum()
        )
        angles = [self._search(hill, fit, channels) for hill in _tallest(hills, min(self._sources, len(channels) - 1))]
        result = self._described(values[:, : self._judge.longest_frame], angles)
        result.spectrum_angles, result.convergence = self._grid, fit.convergence
        with np.errstate(over="ignore"):
            result.spectrum = np.minimum(fit.spectrum * scale * scale, np.finfo(float).max)
        return result

    def _described(self, values: NDArray[Any], angles: list[float]) -> Result:
        """The result at these bearings, strongest first. Their error bars reach the bearings that fit best."""
        result = unpack(np.frombuffer(self._judge.separate(values, angles)[0]))
        result.angle_std = np.hypot(result.angle_std, wrap_degrees(result.angles - angles))
        result.angles, order = np.array(angles), np.argsort(-result.power_db, kind="stable")
        return replace(result, **{name: getattr(result, name)[order] for name in EMITTER_FIELDS})

    def _search(self, hill: NDArray[np.intp], fit: Alternation, channels: NDArray[np.intp]) -> float:
        """Eq. 34: the bearing near a summit that explains most of what the rest of the spectrum leaves."""
        others, dictionary = fit.spectrum.copy(), self._dictionary[channels]
        others[hill] = 0
        inverse = np.linalg.inv((dictionary * others) @ dictionary.conj().T + fit.noise * np.eye(len(channels)))

        def explained(angles: NDArray[np.float64]) -> NDArray[np.float64]:
            steering = self._array.response(angles[0])[channels]
            whitened = inverse @ steering
            energy = np.sum(whitened.conj() * (fit.cleaned @ whitened), axis=0)
            return np.asarray(energy.real / np.sum(steering.conj() * whitened, axis=0).real)[None]

        return float(scan.refine(self._array, explained, self._grid[hill[:1]], self._reach)[0])

    def _clear(self, result: Result) -> NDArray[np.float64]:
        """The bearings that are known to a small part of a beam."""
        return np.asarray(result.angles[result.angle_std < scan.beamwidth(self._array) / 8])


def _loud_snapshots(frame: NDArray[Any]) -> NDArray[np.intp]:
    """Those in which most channels have four times the frame's median power."""
    return np.flatnonzero(np.mean(abs(robust.normalised(frame)[0]) > 2, axis=0) > 0.5)


def _tallest(hills: list[NDArray[np.intp]], count: int) -> list[NDArray[np.intp]]:
    """The first `count` hills. If there are too few, single points on their slopes make up the number."""
    slopes = [hill[place : place + 1] for hill in hills[:count] for place in range(1, min(count, len(hill)))]
    return (hills + slopes)[:count]


def _as_slice(channels: NDArray[np.intp]) -> slice | NDArray[np.intp]:
    """Neighbouring channels as a slice, which selects a long frame without copying it."""
    return slice(channels[0], channels[-1] + 1) if len(channels) and np.ptp(channels) < len(channels) else channels
