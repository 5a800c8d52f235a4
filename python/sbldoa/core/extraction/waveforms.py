# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each emitter's waveform, with the other paths and the impulses removed."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks, robust
from ..array.coupling import coupling_matrix, select
from ..array.geometry import Array, require_array
from ..estimation.estimator import estimate
from ..estimation.result import NO_POWER_DB, Result
from .separation import separate

_SAME_BEAM = 0.9


def extract(samples: ArrayLike, array: Array, emitters: Result | ArrayLike | None = None) -> NDArray[np.complex128]:
    """The waveforms in one frame of (elements, snapshots), as (emitters, snapshots) in the order of their bearings.

    `emitters` is what `estimate` gave for the frame, or a list of bearings in degrees; with None,
    `estimate` is called. A result also brings the reflections, the coupling and the channels' faults.
    Apply any calibration to the samples first.

    Each waveform is what an uncoupled element at position (0, 0) would receive from that emitter
    alone. Where the array has coupling taps but no coefficients are known, only the inner elements
    are used, and each waveform keeps the constant complex gain of Eq. 4.
    """
    require_array(array)
    frame = checks.complex_samples(samples, array.elements)
    if emitters is None:
        emitters = estimate(frame, array)
    result = emitters if isinstance(emitters, Result) else Result(angles=_bearings(emitters, array))
    responses = path_responses(array, result, path_angles(array, result), result.coupling)
    return path_waveforms(frame, result, responses)[: len(result.angles)]


def path_angles(array: Array, result: Result) -> NDArray[np.float64]:
    """The emitters' bearings, then those of the reflections.

    A reflection deep inside an emitter's beam is left to it: prising the two apart would only amplify noise.
    """
    overlaps = abs(array.steering(result.reflections).conj().T @ array.steering(result.angles)) / array.elements
    return np.concatenate([result.angles, result.reflections[(overlaps < _SAME_BEAM).all(axis=1)]])


def path_responses(array: Array, result: Result, angles: ArrayLike, coupling: NDArray[Any]) -> NDArray[np.complex128]:
    """The channels' (elements, paths) responses to `angles`: zero on those that are faulty or cannot be modelled."""
    gains = np.zeros((array.elements, 1))
    select(gains, 0 if len(coupling) else array.coupling_taps)[:] = 1
    gains[result.inverted_channels] *= -1
    gains[result.dead_channels] = gains[result.unsynchronised_channels] = 0
    return np.asarray(gains * (coupling_matrix(array.elements, coupling) @ array.steering(angles)))


def path_waveforms(frame: NDArray[Any], result: Result, responses: NDArray[Any]) -> NDArray[np.complex128]:
    """(paths, snapshots) for `path_responses` whose first columns are the result's emitters."""
    used = responses.any(axis=1)
    samples, usable, scale = robust.normalised(frame[used])
    if result.dc_offset_db > NO_POWER_DB:
        scale *= robust.subtract(samples, usable, robust.offsets(samples, usable))
    shapes = np.zeros(responses.shape[1], np.complex128)
    if len(shapes) >= len(samples):
        shapes[: len(result.phase_deg)] = result.noncircularity * np.exp(2j * np.radians(result.phase_deg))
    return separate(samples, usable, responses[used], shapes).waveforms * scale


def _bearings(given: ArrayLike, array: Array) -> NDArray[np.float64]:
    angles = np.atleast_1d(given)
    if angles.ndim != 1 or angles.dtype.kind not in "iuf" or not np.isfinite(angles).all():
        raise TypeError(f"emitters must be a Result or finite bearings in degrees, not {given!r}")
    checks.whole_number("the number of bearings", len(angles), 0, min(array.inner.elements, checks.MAX_SOURCES))
    return angles.astype(np.float64)
