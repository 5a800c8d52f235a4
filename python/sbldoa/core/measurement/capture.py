# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What one capture shows of an array's response."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import robust
from ..calibration.alignment import name_channels
from ..calibration.chance import chance_correlation
from ..calibration.cleaning import clean
from ..calibration.common_signal import correlations, factor_loadings

MIN_SNAPSHOTS = 4
NO_SIGNAL = "it holds no signal"
_CLEAR = 1.5  # times the largest eigenvalue's excess in pure noise, which is 2 sqrt(N / L) + N / L


class Observation(NamedTuple):
    """The strongest signal in a capture. With a `fault`, the other fields mean nothing."""

    vector: NDArray[np.complex128]
    """Its response, with a mean power of 1 and an arbitrary phase."""
    variance: float = 0.0
    """Of each entry, from the noise."""
    second: float = 0.0
    """A second signal's power apart from the first, as a share of the first's."""
    fault: str = ""


def observe(samples: NDArray[Any], keep_dc: bool) -> Observation:
    """One factor fitted to complex (elements, snapshots), which unequal noise on the channels does not bias."""
    elements, nothing = len(samples), np.ones(len(samples), np.complex128)
    cleaned, scales = clean(samples, keep_dc, MIN_SNAPSHOTS)
    if len(silent := np.flatnonzero(~cleaned.any(axis=1))):
        return Observation(nothing, fault=NO_SIGNAL if len(silent) == elements else f"{name_channels(silent)}: dead")
    correlation, rms = correlations(cleaned)
    strengths, vectors = np.linalg.eigh(correlation)
    noise = (vectors[:, 0].conj() / rms @ cleaned).astype(np.complex64)
    chance = chance_correlation(noise, noise)  # one over the number of independent snapshots
    by_chance = _CLEAR * (2 * math.sqrt(elements * chance) + elements * chance)
    if strengths[-1] < (1 + by_chance) * strengths[:-1].mean():
        return Observation(nothing, fault=NO_SIGNAL)

    loadings = factor_loadings(correlation)
    shares = robust.power(loadings).clip(max=1)
    vector = loadings * rms * (scales / scales.max())
    np.fill_diagonal(correlation, shares)
    second = (np.linalg.eigvalsh(correlation)[-2] - by_chance * (1 - shares.mean())) / shares.sum()
    noise_to_signal = max(1 / shares.mean() - 1, 0)
    variance = chance * noise_to_signal * (1 + noise_to_signal / elements)
    return Observation(vector / np.sqrt(robust.power(vector).mean()), variance, max(float(second), 0.0))
