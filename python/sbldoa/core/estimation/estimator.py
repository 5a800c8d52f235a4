# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The entry points: bearings from one frame, from a batch of frames, and from a stream."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _kernel, checks
from ..array.geometry import Array, require_array
from ..calibration.calibration import Calibration, splitter_advice
from .advice import Advisor, needs_advice
from .kernel import Readable, ScatteredFrames, Separation, as_bytes, native, solver_for
from .result import Result, Results, unpack

METHODS = ("gridless", "grid")
_log = logging.getLogger("gnuradio.sbldoa")
_FREQUENCY_STEP = 2e-4  # relative; half of it moves a bearing at 45 degrees by 0.006 degrees
_MOST_RETUNED = 256


class Estimator:
    """Estimates a stream's frames in order, starting each from the answer to the one before.

    The arguments are those of `estimate`. The answers do not depend on how the frames are split
    between calls. One instance serves one stream, from one thread at a time.
    """

    def __init__(
        self,
        array: Array,
        sources: int | None = None,
        method: str = "gridless",
        *,
        calibration: Calibration | None = None,
        channel_gains: ArrayLike | None = None,
        beacon: tuple[float, complex] | None = None,
        noncircular: bool = True,
        keep_dc: bool = False,
        grid_step: float = 1.0,
        tolerance: float = 1e-4,
        max_iterations: int = 1500,
    ) -> None:
        require_array(array)
        if method not in METHODS:
            raise ValueError(f"method must be 'gridless' or 'grid', not {method!r}")
        sources = _checked_sources(sources, array, method, noncircular)
        if calibration is not None:
            if not isinstance(calibration, Calibration):
                raise TypeError(f"calibration must be an sbldoa.Calibration, not {type(calibration).__name__}")
            calibration.check(array.elements, array.frequency)
            channel_gains = calibration.gains * (1 if channel_gains is None else np.asarray(channel_gains))
            beacon = calibration.beacon or beacon
        corrected = channel_gains is not None and np.any(np.asarray(channel_gains) != 1)
        if corrected and beacon is None and (advice := splitter_advice(array)):
            checks.warn(advice, stacklevel=2)
        self._array, self._calibration, self._grid = array, calibration, None
        self._advisor = Advisor(patience=1)
        if method == "grid":
            from .grid.solver import GridSolver  # loads SciPy, which the default method does without

            self._grid = GridSolver(array, sources, grid_step, tolerance, max_iterations, keep_dc=keep_dc)
        gains = () if channel_gains is None else channel_gains
        self._solver_for = partial(solver_for, sources=sources, noncircular=noncircular, keep_dc=keep_dc, beacon=beacon)
        # The solver reads samples where they lie, and undoes gains on the way. It has no filter for fine delays.
        self._reads_in_place = self._grid is None and not (calibration is not None and calibration.reach)
        pending = calibration.gains if calibration is not None and self._reads_in_place else ()
        self._solver = self._solver_for(array, channel_gains=gains, pending_gains=pending)
        self._retuned: dict[int, _kernel.Solver] = {}
        self._memory = _kernel.ArrayMemory()
        self._snapshots = 0

    def process(self, frames: ArrayLike) -> Results:
        """The results for the stream's next frames, of shape (frames, elements, snapshots)."""
        return self._batch(frames, self._follow)

    def process_covariance(
        self, covariance: ArrayLike, snapshots: float, frequency: float | None = None, tiles: ArrayLike | None = None
    ) -> Result:
        """`estimate_covariance`, for one of many from the same antennas, whose coupling is learnt from them all.

        With a `frequency` in Hz, an array in metres is steered there.

        `tiles`, of shape (count, elements, cells), is a sample of the covariance's snapshots, such as a filter bank's
        cells, at any scale. Each tile must be so short and narrow that an emitter's paths keep their phases within it.
        Paths that carry one waveform are then one emitter, even from a moving car. About 128 tiles of 8 to 16 nearly
        independent cells are enough. A cell of zeros is missing.
        """
        return self._explain(covariance, snapshots, self._solver_at(frequency), self._memory, tiles)

    def separate(self, bearings: Sequence[float]) -> Separation:
        """The paths at `bearings` in the last frame that `process` took."""
        return Separation.of(self._solver.separate_last(bearings), self._array.elements, self._snapshots)

    def reset(self, *, keep_coupling: bool = False) -> None:
        """Forget the previous frame, as after a gap or a retune, and unless told otherwise the coupling too."""
        self._solver.reset()
        if not keep_coupling:
            self._memory = _kernel.ArrayMemory()

    def _follow(self, frames: Readable) -> tuple[bytearray, bytearray]:
        count, *_, snapshots = (frames[0] if isinstance(frames, tuple) else frames).shape
        self._snapshots = snapshots if count else self._snapshots
        return self._solver.follow(frames, self._memory)

    def _solver_at(self, frequency: float | None) -> _kernel.Solver:
        if frequency is None or self._array.frequency is None or not self._array.in_metres:
            return self._solver
        steps = round(
            math.log(checks.positive_number("frequency", frequency) / self._array.frequency) / _FREQUENCY_STEP
        )
        solver = self._retuned.pop(steps, None) or self._solver_for(
            _at_frequency(self._array, self._array.frequency * math.exp(steps * _FREQUENCY_STEP))
        )
        if len(self._retuned) >= _MOST_RETUNED:
            del self._retuned[next(iter(self._retuned))]
        self._retuned[steps] = solver
        return solver

    def _explain(
        self,
        covariance: ArrayLike,
        snapshots: float,
        solver: _kernel.Solver,
        memory: _kernel.ArrayMemory,
        tiles: ArrayLike | None = None,
    ) -> Result:
        if self._grid is not None:
            raise ValueError("method='grid' needs samples, not their covariance")
        matrix = checks.covariance(covariance, self._array.elements)
        cells = None if tiles is None else _checked_tiles(tiles, self._array.elements)
        if self._calibration is not None:
            if self._calibration.span:
                raise ValueError("a calibration's delays cannot be undone in a covariance: apply it to the samples")
            matrix = matrix / np.outer(self._calibration.gains, self._calibration.gains.conj())
            cells = None if cells is None else cells / self._calibration.gains[:, None].astype(np.complex64)
        packed = solver.explain(as_bytes(matrix), checks.positive_number("snapshots", snapshots), cells, memory)
        return unpack(np.frombuffer(packed))

    def _prepared(self, samples: ArrayLike, batch: bool) -> Readable:
        calibration = self._calibration
        if self._reads_in_place and isinstance(samples, ScatteredFrames):
            return samples.channels if calibration is None else calibration.aligned_rows(samples.channels)
        values = native(checks.complex_samples(samples, self._array.elements, batch=batch))
        if calibration is None:
            return values
        if not self._reads_in_place:
            return calibration.apply(values)
        return calibration.aligned_rows(np.moveaxis(values, -2, 0)) if calibration.span else values

    def _single(self, samples: ArrayLike) -> Result:
        frame = self._prepared(samples, batch=False)
        return self._advised(
            unpack(np.frombuffer(self._solver.solve(frame)))
            if self._grid is None
            else self._grid.solve(np.asarray(frame))
        )

    def _advised(self, result: Result) -> Result:
        if needs_advice(result):
            for line in self._advisor.review(Results.of([result])):
                _log.warning(line)
        return result

    def _batch(self, frames: ArrayLike, solve: Callable[[Readable], tuple[bytearray, bytearray]]) -> Results:
        values = self._prepared(frames, batch=True)
        if self._grid is not None:
            return Results.of([self._grid.solve(frame) for frame in values])
        packed, edges = solve(values)
        return Results(np.frombuffer(packed), np.frombuffer(edges, np.int64))


def estimate(
    samples: ArrayLike, array: Array, sources: int | None = None, method: str = "gridless", **options: Any
) -> Result:
    """Find where the signals in one frame come from.

    `samples` is complex, of shape (elements, snapshots), at any scale. With `sources=None` the
    number of emitters is found, and may be zero; `sources=K` gives the K strongest paths,
    reflections included. `method="grid"` is Algorithm 1 of Jian et al. and needs `sources`.
    A faulty channel, a poor fit, clipping or a strong DC offset is also logged, once, to `gnuradio.sbldoa`.

    Options:
        calibration: a `Calibration` to apply first.
        channel_gains: what each channel has already been divided by, so that clipped samples are still known.
        beacon: the `Calibration.beacon` of a calibration that the samples have already had.
        noncircular: whether to exploit real-valued signals where the data show them (True).
        keep_dc: treat any constant on the channels as signal, and not only one that is a plane wave (False).
        grid_step, tolerance, max_iterations: for `method="grid"` (1 degree, 1e-4, 1500).
    """
    return _estimator_for(array, sources, method, **options)._single(samples)


def estimate_covariance(
    covariance: ArrayLike, snapshots: float, array: Array, sources: int | None = None, **options: Any
) -> Result:
    """`estimate`, from the (elements, elements) mean of x x^H over this many independent `snapshots`.

    Impulses and DC offsets must have been dealt with already. A covariance cannot show that two paths carry one
    waveform, so a late echo counts as an emitter, and so does each path to a moving array. `estimate` can, and so can
    `Estimator.process_covariance` with its `tiles`.
    """
    estimator = _estimator_for(array, sources, "gridless", **options)
    return estimator._advised(estimator._explain(covariance, snapshots, estimator._solver, _kernel.ArrayMemory()))


def estimate_frames(
    frames: ArrayLike,
    array: Array,
    sources: int | None = None,
    method: str = "gridless",
    *,
    threads: int | None = None,
    **options: Any,
) -> Results:
    """`estimate` for each frame of (frames, elements, snapshots), on every core unless `threads` says otherwise.

    The answers are those of `estimate`, whatever the number of threads. `method="grid"` uses one.
    """
    threads = (os.cpu_count() or 1) if threads is None else checks.whole_number("threads", threads, 1, 1024)
    estimator = _estimator_for(array, sources, method, **options)
    return estimator._batch(frames, lambda values: estimator._solver.solve_each(values, threads))


def _estimator_for(array: Array, sources: int | None, method: str, **options: Any) -> Estimator:
    """Setting up costs as much as a frame, so recent set-ups are kept."""
    try:
        hash((array, sources, method, *options.values()))
    except TypeError:
        return Estimator(array, sources, method, **options)
    return _recent_estimator(array, sources, method, **options)


_at_frequency = lru_cache(maxsize=_MOST_RETUNED)(Array.at_frequency)
_recent_estimator = lru_cache(maxsize=8, typed=True)(Estimator)


def _checked_tiles(tiles: ArrayLike, elements: int) -> NDArray[np.complex64]:
    cells = np.ascontiguousarray(tiles, np.complex64)
    if cells.ndim != 3 or cells.shape[1] != elements:
        raise ValueError(f"tiles must have shape (count, {elements}, cells), not {cells.shape}")
    return cells


def _checked_sources(sources: int | None, array: Array, method: str, noncircular: bool) -> int:
    """The number of paths asked for, or -1 to have it found."""
    if sources is None:
        if method == "grid":
            raise ValueError("method='grid' needs the number of sources")
        return -1
    sources = checks.whole_number("sources", sources, 0)
    limit = array.max_sources
    if method == "grid" or not noncircular:
        limit = min(limit, array.inner.elements - 1)
    if sources > limit:
        raise ValueError(
            f"sources={sources} is too many: {array.elements} elements with {array.coupling_taps} coupling taps "
            f"resolve at most {limit} with these settings"
        )
    return sources
