# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Undoes delays of part of a sample, with the shortest filters that are accurate."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..blas import one_blas_thread

BAND = 0.45
"""In cycles per sample, each side of 0. No filter can delay what lies at half the sample rate."""
_ERROR = 1e-3  # rms over the band, or 0.06 degrees
_MOST_REACH = 16
_BLOCK = 16  # outputs of one row of a matrix product, which is five times as fast as NumPy's convolution


def design(delays: NDArray[np.float64]) -> NDArray[np.float64]:
    """(channels, 2 reach + 1) taps: `taps[i] @ row[t - reach : t + reach + 1]` is `row(t + delays[i])`."""
    for reach in range(1, _MOST_REACH + 1):
        lags = np.arange(-reach, reach + 1)
        wanted = np.sinc(2 * BAND * np.subtract.outer(lags, delays))
        taps = np.linalg.solve(np.sinc(2 * BAND * np.subtract.outer(lags, lags)), wanted)
        if np.max(1 - np.sum(taps * wanted, axis=0)) < _ERROR**2:
            break
    return np.asarray(taps.T)


@one_blas_thread()
def filtered(rows: NDArray[Any], taps: NDArray[np.complex128]) -> NDArray[Any]:
    """(..., n) becomes (..., n - 2 reach). A sample that is not finite spoils only its own place."""
    reach, length = len(taps) // 2, rows.shape[-1] - len(taps) + 1
    matrix = np.zeros((_BLOCK + 2 * reach, _BLOCK), rows.dtype)
    matrix[np.add.outer(np.arange(len(taps)), np.arange(_BLOCK)), np.arange(_BLOCK)] = taps[:, None]
    padded = np.zeros((*rows.shape[:-1], rows.shape[-1] + -length % _BLOCK), rows.dtype)
    padded[..., : rows.shape[-1]] = rows
    broken = None if np.isfinite(padded.sum()) else ~np.isfinite(padded)
    if broken is not None:
        padded[broken] = 0
    windows = np.ascontiguousarray(sliding_window_view(padded, len(matrix), axis=-1)[..., ::_BLOCK, :])
    output = (windows @ matrix).reshape(*rows.shape[:-1], padded.shape[-1] - 2 * reach)[..., :length]
    if broken is not None:
        output[broken[..., reach : reach + length]] = np.nan
    return np.asarray(output)
