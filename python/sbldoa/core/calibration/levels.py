# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the antennas that hear nothing, by the channels' levels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import robust

_BINS = 256
_LEAST_SPECTRA = 8
_SILENT = 100.0  # in power, below the best channel: working ones differ by up to 10 dB, and an open input leaks
_CLEAR = 2 * _SILENT  # above the noise, so that a channel with only noise is that far below


def silent_channels(samples: NDArray[Any]) -> frozenset[int] | None:
    """Those that miss most of what the best one hears clearly, or None if nothing is that clear.

    `samples` are finite, (elements, snapshots). A channel without its antenna still has its receiver's noise, so its
    total power looks healthy: only the bins that hold signals tell. One look can be fooled by a fade.
    """
    if (count := samples.shape[1] // _BINS) < _LEAST_SPECTRA:
        return None
    pieces = (samples - samples.mean(axis=1, keepdims=True))[:, : count * _BINS].reshape(len(samples), count, _BINS)
    spectra = np.median(robust.power(np.fft.fft(pieces * np.hanning(_BINS))), axis=1)  # which leaves impulses out
    floors, best = np.median(spectra, axis=1), spectra.max(axis=0)
    if not (clear := best > _CLEAR * floors[floors > 0].min(initial=np.inf)).any():
        return None
    return frozenset(np.flatnonzero(np.median(spectra[:, clear] / best[clear], axis=1) < 1 / _SILENT).tolist())
