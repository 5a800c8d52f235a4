# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each emitter's waveform, with the other paths and the impulses removed."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..array.geometry import Array, require_array
from ..estimation.estimator import estimate
from ..estimation.kernel import Separation, native, solver_for
from ..estimation.result import Result

_recent_solver = lru_cache(maxsize=8)(solver_for)


def extract(samples: ArrayLike, array: Array, emitters: Result | ArrayLike | None = None) -> NDArray[np.complex128]:
    """The waveforms in one frame of (elements, snapshots), as (emitters, snapshots) in the order of their bearings.

    `emitters` is what `estimate` gave for the frame, or a list of bearings in degrees; with None,
    `estimate` is called. Apply any calibration to the samples first.

    Each waveform is what an uncoupled element at position (0, 0) would receive from that emitter
    alone. Coupling, reflections, other emitters and faulty channels are found and allowed for.
    """
    require_array(array)
    frame = native(checks.complex_samples(samples, array.elements))
    if emitters is None:
        emitters = estimate(frame, array)
    bearings = emitters.angles.tolist() if isinstance(emitters, Result) else _bearings(emitters, array)
    solver = _recent_solver(array, min(len(bearings), array.max_sources))
    pieces: list[NDArray[Any]] = np.array_split(frame, -(-frame.shape[1] // solver.longest_frame), axis=1)
    return np.hstack([Separation.of(solver.separate(piece, bearings), *piece.shape).waveforms for piece in pieces])


def _bearings(given: ArrayLike, array: Array) -> list[float]:
    angles = np.atleast_1d(given)
    if angles.ndim != 1 or angles.dtype.kind not in "iuf" or not np.isfinite(angles).all():
        raise TypeError(f"emitters must be a Result or finite bearings in degrees, not {given!r}")
    checks.whole_number("the number of bearings", len(angles), 0, min(array.inner.elements, checks.MAX_SOURCES))
    return [float(angle) for angle in angles]
