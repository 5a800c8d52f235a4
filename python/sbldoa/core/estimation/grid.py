# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Algorithm 1 of Jian et al.: selection, sparse Bayesian learning on a grid, and a fine search near each peak.

Augmentation (Eq. 6) gives a block-diagonal dictionary whose halves mirror each other. Both would
learn the same spectrum, so only the half that holds the original samples is solved.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks, robust
from ..array.coupling import select
from ..array.geometry import Array
from . import scan
from .alternation import Alternation, alternate
from .appraisal import Fault, appraise
from .result import Result

MIN_GRID_STEP = 0.01
STRIDE = 8
_SHORTEST_BURST = 12  # snapshots
_FEWEST_FOR_OFFSETS = 64  # snapshots; in fewer, the mean of a modulated signal cannot be told from an offset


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
        self._array, self._keep_dc = array, keep_dc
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
        self._dictionary = array.steering(self._grid)

    def solve(self, frame: ArrayLike) -> Result:
        """The result for complex (elements, snapshots), with its spectrum and convergence."""
        values = checks.complex_samples(frame, self._array.elements)
        result = self._solve_checking_offsets(values)
        if len(result.angles) and not len(self._clear(result)):
            # A signal that fills little of the frame is cheaper to explain as impulses: try its snapshots alone.
            loud = _loud_snapshots(values)
            if len(loud) >= _SHORTEST_BURST and len(
                self._clear(burst := self._solve_checking_offsets(values[:, loud]))
            ):
                return burst
        return result

    def _solve_checking_offsets(self, values: NDArray[Any]) -> Result:
        if self._keep_dc or values.shape[1] < _FEWEST_FOR_OFFSETS:
            return self._solve_checking_channels(*robust.normalised(values))
        samples, usable, scale = robust.normalised(values)
        offsets = robust.offsets(samples, usable)
        if not _beyond_chance(offsets, samples, usable):
            return self._solve_checking_channels(samples, usable, scale)
        result = self._solve_checking_channels(samples, usable, scale * robust.subtract(samples, usable, offsets))
        del samples, usable
        if self._explains(result, offsets):  # on-off keying has a mean of its own
            return self._solve_checking_channels(*robust.normalised(values))
        result.dc_offset_db = float(robust.decibels(robust.power(offsets).mean(), scale))
        return result

    def _solve_checking_channels(self, samples: NDArray[Any], usable: NDArray[np.bool_], scale: float) -> Result:
        """Solve; and while the fit shows a faulty channel, turn it back or leave it out, and solve again."""
        live, heard = usable.any(axis=1), usable.any(axis=0)
        if not heard.all():
            samples, usable = np.compress(heard, samples, axis=1), np.compress(heard, usable, axis=1)
        inner = select(np.arange(len(live))[:, None], self._array.coupling_taps).ravel()
        faults = dict.fromkeys(np.flatnonzero(~live).tolist() if live.any() else [], "dead_channels")
        while True:
            result, fault = self._solve_on(inner[live[inner]], samples, usable, scale)
            if fault is None or fault.channel in faults:
                break
            faults[fault.channel] = fault.field
            if fault.field == "inverted_channels":
                samples[fault.channel] *= -1
            else:
                live[fault.channel] = False
        for field in set(faults.values()):
            setattr(result, field, np.array([channel for channel in sorted(faults) if faults[channel] == field]))
        return result

    def _solve_on(
        self, channels: NDArray[np.intp], samples: NDArray[Any], usable: NDArray[np.bool_], scale: float
    ) -> tuple[Result, Fault | None]:
        rows = _as_slice(channels)
        samples, usable, dictionary = samples[rows], usable[rows], self._dictionary[rows]
        if len(channels) < 2 or not samples.any():
            empty = Result(spectrum_angles=self._grid, spectrum=np.zeros(len(self._grid)), convergence=np.empty(0))
            return empty, None
        fit = alternate(samples, dictionary, self._tolerance, self._max_iterations, self._stride)
        hills = sorted(
            scan.hills(self._array, fit.spectrum), key=lambda hill: -fit.spectrum[hill[: self._summit]].sum()
        )
        angles = [self._search(hill, fit, channels) for hill in _tallest(hills, min(self._sources, len(channels) - 1))]
        result, fault = appraise(samples, usable, scale, self._array, channels, np.array(angles))
        result.spectrum_angles, result.convergence = self._grid, fit.convergence
        with np.errstate(over="ignore"):
            result.spectrum = np.minimum(fit.spectrum * scale * scale, np.finfo(float).max)
        return result, fault

    def _search(self, hill: NDArray[np.intp], fit: Alternation, channels: NDArray[np.intp]) -> float:
        """Eq. 34: the bearing near a summit that explains most of what the rest of the spectrum leaves."""
        others, dictionary = fit.spectrum.copy(), self._dictionary[channels]
        others[hill] = 0
        inverse = np.linalg.inv((dictionary * others) @ dictionary.conj().T + fit.noise * np.eye(len(channels)))

        def explained(angles: NDArray[np.float64]) -> NDArray[np.float64]:
            steering = self._array.steering(angles[0])[channels]
            whitened = inverse @ steering
            energy = np.sum(whitened.conj() * (fit.cleaned @ whitened), axis=0)
            return np.asarray(energy.real / np.sum(steering.conj() * whitened, axis=0).real)[None]

        return float(scan.refine(self._array, explained, self._grid[hill[:1]], self._reach)[0])

    def _clear(self, result: Result) -> NDArray[np.float64]:
        """The bearings that are known to a small part of a beam."""
        return np.asarray(result.angles[result.angle_std < scan.beamwidth(self._array) / 8])

    def _explains(self, result: Result, offsets: NDArray[Any]) -> bool:
        """Whether the offsets are, all but a twentieth, plane waves from the sources that were clearly found."""
        responses = select(self._array.steering(self._clear(result)), self._array.coupling_taps)
        inner = select(offsets, self._array.coupling_taps)
        rest = inner - responses @ (np.linalg.pinv(responses) @ inner)
        return bool(robust.power(rest).sum() < 0.05 * robust.power(inner).sum())


def _beyond_chance(offsets: NDArray[Any], samples: NDArray[Any], usable: NDArray[np.bool_]) -> bool:
    """Whether the channels' means are some three standard errors from zero."""
    spreads = [robust.median(abs(row[mask] - mean)) for row, mask, mean in zip(samples, usable, offsets, strict=True)]
    return bool(usable.sum(axis=1) @ robust.power(offsets).ravel() > 12 * np.dot(spreads, spreads))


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
