# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes a receiver's IQ images out of the cells."""

import numpy as np
from numpy.typing import NDArray

from . import priors
from .tiles import power_of

_NEIGHBOURS = np.arange(-4, 5)


class ImageCanceller:
    """Takes out of each bin what copies the conjugate of its far stronger mirror bin.

    The coefficient is fitted for each channel, over neighbouring bins and recent batches, so the imbalance may differ
    between channels and across the band. Tiles count inversely to their power, so the quiet ones decide.
    """

    def __init__(self, elements: int, bins: int) -> None:
        self._products = np.zeros((elements, bins), np.complex64)
        self._evidence = np.zeros((elements, bins), np.float32)

    def cancel(
        self, by_tile: NDArray[np.complex64], kept: NDArray[np.bool_], powers: NDArray[np.float32]
    ) -> NDArray[np.intp]:
        """The bins that it changed in `by_tile`: (elements, tiles, spectra, bins). `powers` is (tiles, bins)."""
        totals = powers.sum(axis=0)
        bins = 1 + np.flatnonzero(totals[:0:-1] > priors.IMAGE_RATIO * totals[1:])
        if not len(bins):
            return bins
        own, mirrors, kept = by_tile.take(bins, axis=-1), by_tile.take(-bins, axis=-1), kept.take(bins, axis=-1)
        if not kept.all():
            mirrors *= kept
        floors = powers[:, bins] + powers[:, -bins] * np.float32(1e-9) + np.finfo(np.float32).tiny
        weights = np.minimum(kept.sum(axis=1, dtype=np.float32) / floors, 1e30)
        near, pooled = (bins[:, None] + _NEIGHBOURS).clip(1, len(totals) - 1), []
        for sums, news in ((self._products, own * mirrors), (self._evidence, power_of(mirrors))):
            sums[:] *= priors.IMAGE_MEMORY
            sums[:, bins] += (news.sum(axis=2) * weights).sum(axis=1)
            pooled.append(sums.take(near, axis=1).sum(axis=-1))
        evidence = pooled[1].real + np.float32(priors.PRECISION)
        shares = pooled[0] / evidence
        shares *= power_of(shares).mean(axis=0) < priors.WORST_IMAGE + priors.SIGMAS / evidence.sum(axis=0)
        shares *= (power_of(shares) * evidence).sum(axis=0) > 2 * priors.SIGMAS  # chance alone makes that about 1
        own -= np.conjugate(mirrors, mirrors) * shares[:, None, None]
        by_tile[..., bins] = own
        return bins
