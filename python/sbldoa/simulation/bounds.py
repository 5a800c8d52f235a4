# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""How far estimates are from the truth, and how close they could be."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.array.geometry import wrap_degrees
from .noise import fisher_information, noise_scale
from .propagation import LINE_OF_SIGHT, STILL
from .simulator import Capture

MISSED_DEG = 90.0
"""The error charged for a source that has no estimate."""
_STEP = 1e-4  # of the central differences
_RANK_TOLERANCE = 1e-12


def bearing_errors(angles: ArrayLike, truth: ArrayLike) -> NDArray[np.float64]:
    """For each true bearing, the estimate paired with it less the truth, in degrees; 90 if none is left for it."""
    from scipy.optimize import linear_sum_assignment  # slow to load, and only scoring needs it

    gaps = wrap_degrees(np.subtract.outer(np.ravel(angles), np.ravel(truth)).astype(np.float64))
    estimates, sources = linear_sum_assignment(gaps**2)
    errors = np.full(gaps.shape[1], MISSED_DEG)
    errors[sources] = gaps[estimates, sources]
    return errors


def cramer_rao_bound(capture: Capture, *, noncircular: bool = True) -> NDArray[np.float64]:
    """The least standard error of an unbiased estimate of each bearing, in degrees; infinite if there is none.

    This is the conditional bound for the waveforms that were sent. Unknown are the bearings, every
    source's waveform (coherent ones too), any elevations and the coupling; known are the noise's law and the
    channels' gains. A real-valued waveform is known to be so, behind an unknown phase, unless
    `noncircular` is false.
    """
    scene = capture.scene
    if scene.motion != STILL or any(path.multipath != LINE_OF_SIGHT for path in scene.paths):
        raise ValueError("the bound is for a still array, and sources with no scatter or reflections")
    count = len(scene.angles)
    if not count or scene.gsnr_db == math.inf:
        return np.zeros(count)
    real = np.array([noncircular and path.is_real for path in scene.paths])
    responses, derivatives = _model(capture, real)

    # The waveforms explain anything in the span of their responses, so only the rest informs.
    span = _as_real(responses)[:, np.concatenate([np.ones(count, bool), ~real])]
    slopes = _as_real(derivatives)
    unexplained = slopes - span @ (np.linalg.pinv(span) @ slopes)
    waveforms = np.vstack([capture.waveforms.real, capture.waveforms.imag]).astype(np.float64)
    information = np.einsum("pik,qik->pq", unexplained @ (waveforms @ waveforms.T), unexplained)

    strengths, directions = np.linalg.eigh(information)
    seen = strengths > _RANK_TOLERANCE * np.sum(abs(responses) ** 2) * waveforms.shape[1]
    shares = directions[:count] ** 2
    variances = np.where(shares[:, ~seen].sum(axis=1) > 1e-9, np.inf, shares[:, seen] @ (1 / strengths[seen]))
    spread = noise_scale(scene.gsnr_db, scene.alpha) / math.sqrt(fisher_information(scene.alpha))
    return np.asarray(np.degrees(spread * np.sqrt(variances)))


def _model(capture: Capture, real: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The (elements, sources) responses, and their derivatives by each bearing, phase and part of the coupling."""
    scene = capture.scene

    def slope(name: str, direction: Any) -> NDArray[Any]:
        value = np.asarray(getattr(scene, name))
        after, before = (replace(scene, **{name: (value + step * direction).tolist()}) for step in (_STEP, -_STEP))
        return np.asarray((after.responses() - before.responses()) / (2 * _STEP))

    alone, responses = np.eye(len(scene.angles))[:, None, :], scene.responses()
    derivatives = [*(np.degrees(1) * slope("angles", 1) * alone), *(1j * responses * alone[real])]
    if np.any(scene.elevations) and not scene.array.is_line:
        derivatives += [*(slope("elevations", abs(np.array(scene.elevations)) < 90 - _STEP) * alone)]
    unknown = [slope("coupling", tap) for tap in np.eye(len(scene.coupling))] + (
        [slope("kappa", 1)] if scene.kappa else []
    )
    derivatives += [part * change for change in unknown for part in (1, 1j)]
    factors = capture.gains[:, None] * capture.amplitudes
    return factors * responses, factors * np.array(derivatives)


def _as_real(matrices: NDArray[Any]) -> NDArray[np.float64]:
    """The real matrices that act on stacked real and imaginary parts as these act on complex vectors."""
    return np.block([[matrices.real, -matrices.imag], [matrices.imag, matrices.real]])
