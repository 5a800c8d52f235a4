# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""One emitter whose response drifts across its patch, as when it or the array moves, must not pass for two.

A response u + τ d, where τ is the time or the frequency, adds a second eigenvalue. Unlike a second emitter's
waveform, that part is τ times the first's, so regressing on that product takes it out.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .tiles import unpack

_SLIGHT = 0.1  # the most that a drift's eigenvalue may be of the signal's; beyond that a line describes it poorly
_EXPLAINED = 0.85  # the share of the second eigenvalue that it must explain: two emitters in turn give 0.75 at most


def drift_in(
    steps: NDArray[np.floating[Any]], count: float, powers: NDArray[np.float64], vectors: NDArray[np.complex128]
) -> NDArray[np.complex128] | None:
    """The part of a covariance that is drift along its packed `steps`, or None if there is none to speak of.

    `count` snapshots are summed in them, and `powers` and `vectors` are the covariance's, in rising order.
    """
    elements, excess = len(powers), powers[-2] - powers[:-2].mean() if len(powers) > 2 else 0.0
    if len(steps) < 3 or not 4 * powers[0] * np.sqrt(elements / count) < excess < _SLIGHT * powers[-1]:
        return None
    main = vectors[:, -1]
    responses = unpack(steps / count, elements) @ main
    weights = (responses @ main.conj()).real
    places = np.arange(len(steps)) - weights @ np.arange(len(steps)) / weights.sum()
    slope = places @ responses / np.sqrt(weights @ places**2 + np.finfo(float).tiny)
    return np.outer(slope, slope.conj()) if np.vdot(slope, slope).real > _EXPLAINED * excess else None
