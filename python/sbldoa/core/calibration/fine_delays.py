# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures delays of part of a sample, from the slope of each channel's phase over frequency."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from .. import robust
from .delay_filter import BAND

_BINS = 256
_OWN = 0.1  # bins that are weaker than this share of the signal's typical one may hold another signal
_SIGNIFICANT = 5.0  # standard errors
NEGLIGIBLE = 0.003  # samples, which turn the phase by half a degree at the band's edge
_PASSES = 3
_TRIED = np.linspace(-1, 1, 21)


def find_fine_delays(samples: NDArray[np.complex64]) -> NDArray[np.float64]:
    """How much each row lags the first, or 0 where that does not show. The rows must be in step to a sample."""
    delays = np.zeros(len(samples))
    reference = _spectra(samples[0])
    for channel in range(1, len(samples)):
        # A spectrum's bins blur the slope, so what is left of it is measured again once it is taken out.
        for _ in range(_PASSES):
            step, error = _slope(_spectra(advanced(samples[channel], delays[channel])), reference)
            delays[channel] += step
            if abs(step) < max(error, NEGLIGIBLE / 3):
                break
        if not max(_SIGNIFICANT * error, NEGLIGIBLE) < abs(delays[channel]) <= 1:
            delays[channel] = 0
    return delays


def advanced(row: NDArray[np.complex64], delay: float) -> NDArray[np.complex64]:
    """`row` with `delay` undone over the whole band. Samples of 0 are missing, and stay so."""
    if not delay:
        return row
    size = fft.next_fast_len(len(row))
    ramp = np.exp(2j * np.pi * delay * fft.fftfreq(size)).astype(np.complex64)
    return np.asarray(fft.ifft(fft.fft(row, size) * ramp)[: len(row)] * (row != 0))


def _spectra(row: NDArray[np.complex64]) -> NDArray[Any]:
    bins = min(_BINS, len(row) // 8)
    return np.asarray(fft.fft(sliding_window_view(row, bins)[:: bins // 2] * np.hanning(bins).astype(np.float32)))


def _slope(spectra: NDArray[Any], reference: NDArray[Any]) -> tuple[float, float]:
    """The delay that weighted least squares gives, and its standard error."""
    cross = np.sum(spectra * reference.conj(), axis=0, dtype=complex)
    powers = [robust.power(each).sum(axis=0, dtype=float) for each in (spectra, reference)]
    frequencies, levels = fft.fftfreq(len(cross)), np.sort(abs(cross))
    typical = levels[np.searchsorted(np.cumsum(levels), 0.3 * levels.sum())]
    used = (abs(cross) > _OWN * typical) & (abs(frequencies) <= BAND)
    if np.count_nonzero(used) < 4:
        return 0.0, np.inf
    cross, frequencies = cross[used], frequencies[used]
    coherence = np.minimum(robust.power(cross) / (powers[0] * powers[1])[used], 1 - 1e-6)
    # Windows that overlap, and bins that leak into each other, are each worth half.
    weights = len(spectra) / 2 * coherence / (1 - coherence) + 1e-12
    turned = cross * np.exp(2j * np.pi * np.outer(_TRIED, frequencies))
    best = abs(turned.sum(axis=1)).argmax()
    phases = np.angle(turned[best] * turned[best].sum().conj())
    leverage = 2 * np.pi * (frequencies - np.average(frequencies, weights=weights))
    information = weights @ leverage**2
    slope = weights @ (leverage * phases) / information
    scatter = weights @ (phases - np.average(phases, weights=weights) - slope * leverage) ** 2 / (len(phases) - 2)
    return float(_TRIED[best] - slope), float(np.sqrt(max(2 * scatter, 1) / information))
