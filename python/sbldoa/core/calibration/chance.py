# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""How well unrelated signals correlate by chance, which depends on their spectra."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .. import robust

_BLOCK = 65_536  # samples whose spectrum is taken at a time, so that it stays in the cache
_MEMORY = 80  # correlation that outlasts 1/80 of a block is taken for a tone, not for filtered noise


def chance_correlation(first: NDArray[np.complex64], second: NDArray[np.complex64]) -> float:
    """The mean squared correlation coefficient of unrelated signals with the spectra of these two.

    It is 1 / length for white noise, and more for filtered noise, whose samples are not independent.
    """
    likeness = float(np.vdot(_autocorrelation(first), _autocorrelation(second)).real)
    return (1 + 2 * max(likeness, 0.0)) / len(first)


def _autocorrelation(signal: NDArray[np.complex64]) -> NDArray[Any]:
    """From lag 1 on, relative to lag 0."""
    memory = min(len(signal), _BLOCK) // _MEMORY
    size = fft.next_fast_len(min(len(signal), _BLOCK) + memory)
    power = sum(robust.power(fft.fft(signal[start : start + _BLOCK], size)) for start in range(0, len(signal), _BLOCK))
    products = fft.ihfft(power)[: memory + 1]
    return np.asarray(products[1:] / max(products[0].real, np.finfo(np.float32).tiny))
