# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells the antennas' coupling from the channels' gains, in one capture on the air.

A channel's phase may be anything, but working channels have much the same gain. Coupling makes the elements' levels
differ, in a pattern that the geometry and the bearing fix. So the levels decide, and matching phases confirm.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array.coupling import mutual_impedance
from ..array.geometry import ANTENNAS, Array

_LEVELS = np.log(10) / 20 * np.array([0.1, 0.2, 0.4, 0.8, 1.6, 3.2])  # spreads of the gains, from 0.1 to 3.2 dB
_PHASES = np.radians([1.0, 3.0, 9.0, 27.0])  # spreads of the phases of a receiver that is nearly calibrated
_UNRELATED = 0.8  # the chance that the phases are arbitrary
# Kinds of antenna: the middle and the spread of their kappa, and their share.
_KINDS = ((ANTENNAS["dipoles"], 0.02, 0.4), (ANTENNAS["whips"], 0.04, 0.3), (0.4 - 0.05j, 0.2, 0.3))
_STEP = 0.025
_CONVINCING = 3.0  # the odds from which coupling is taken out, since doing so wrongly does harm of its own


def likely_kappa(gains: NDArray[Any], array: Array, bearing: float) -> complex:
    """The coupling that `gains` show, or 0. They are one emitter's response, over its plane wave from `bearing`."""
    kappas = np.append(0, np.add.outer(np.arange(0.05, 0.9, _STEP), 1j * np.arange(-0.5, 0.4, _STEP)))
    strengths, vectors = np.linalg.eig(mutual_impedance(array.positions))
    wave = array.steering(bearing)
    responses = (np.linalg.solve(vectors, wave) / (1 + np.outer(kappas, strengths))) @ vectors.T
    channels = gains * wave / responses
    levels = np.log(abs(channels))
    phases = np.angle(channels * np.sum(channels / abs(channels), axis=1, keepdims=True).conj())
    arbitrary = np.log(_UNRELATED) - (array.elements - 1) * np.log(2 * np.pi)
    evidence = _log_density(levels, _LEVELS)
    evidence += np.logaddexp(arbitrary, np.log(1 - _UNRELATED) + _log_density(phases, _PHASES))
    likelihood = np.exp(evidence - evidence.max())
    kinds = [(share, np.exp(-(abs(kappas[1:] - middle) ** 2) / (2 * spread**2))) for middle, spread, share in _KINDS]
    posterior = likelihood[1:] * sum(share * density / density.sum() for share, density in kinds)
    if posterior.sum() < _CONVINCING * likelihood[0]:
        return 0j
    return complex(np.round(np.average(kappas[1:], weights=posterior), 3))


def _log_density(errors: NDArray[np.float64], spreads: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of each row about its own mean, if it is normal with one of `spreads`."""
    elements = errors.shape[1]
    each = (
        -np.outer(elements * errors.var(axis=1), 0.5 / spreads**2) - (elements - 1) * np.log(2 * np.pi * spreads**2) / 2
    )
    return np.asarray(np.logaddexp.reduce(each, axis=1) - np.log(len(spreads) * np.sqrt(elements)))
