# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A quick look at whether a band holds several signals, which one estimate for all of it would mix up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import Array

LOOK = 2**17
"""How many snapshots are enough."""
_LEAST = 2**12
_BINS = 128
_PEAK = 2.0  # times the floor


def separate_signals(samples: NDArray[Any], array: Array) -> int:
    """How many signals in (elements, n) `samples` lie at separate frequencies, if there are several, or else 0."""
    samples = samples[:, : LOOK * 4 // max(len(samples), 4)]
    if samples.shape[1] < _LEAST or not _has_several_peaks(samples[0]):
        return 0
    from .surveyor import MAX_ELEMENTS, Surveyor, resolution_for  # loads SciPy, which most recordings do without

    if array.elements > MAX_ELEMENTS:
        return 0
    rate = 1e-4 * (array.frequency or 1e9)  # any will do that is too narrow to change the response
    resolution = resolution_for(rate, samples.shape[1]) or rate / 256
    surveyor = Surveyor(array, rate, warn=lambda line: None, resolution=resolution)
    signals = [report.signal for report in surveyor.process(samples) + surveyor.finish() if report.ended]
    count, reached = 0, -np.inf
    for low, high in sorted(((s.frequency - s.bandwidth / 2, s.frequency + s.bandwidth / 2) for s in signals), key=max):
        if low > reached:
            count, reached = count + 1, high
    return count if count > 1 else 0


def _has_several_peaks(row: NDArray[Any]) -> bool:
    pieces = np.nan_to_num(row[: len(row) // _BINS * _BINS], posinf=0, neginf=0).reshape(-1, _BINS)
    powers = np.fft.fftshift((np.abs(np.fft.fft((pieces - pieces.mean()) * np.hanning(_BINS))) ** 2).mean(axis=0))
    inner = powers[1:-1]
    peaks = (inner > powers[:-2]) & (inner > powers[2:]) & (inner > _PEAK * np.quantile(powers, 0.25))
    return bool(peaks.sum() > 1)
