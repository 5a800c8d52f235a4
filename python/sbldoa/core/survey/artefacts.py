# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What is coherent across the elements, yet no signal: impulses, DC offsets and IQ images.

Each function changes a batch of spectra, (elements, spectra, bins), in place.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

_STANDS_OUT = 30.0  # a cell this far above the rest of its spectrum, and of its bin, is a short signal's
_IMAGE_RATIO = 8.0  # a mirror bin with less power than this, relative to a bin's, leaves no image to speak of
_WORST_IMAGE = 10 ** (-22 / 10)  # a stronger copy is a second carrier, at just the opposite offset


def blank_impulses(spectra: NDArray[np.complex64]) -> NDArray[np.bool_]:
    """Zero the cells that an impulse has lifted, and say which of (spectra, bins) are left.

    Zeroing the impulse's samples instead would splatter every strong signal over the band. With its magnitudes
    levelled, a spectrum gives back noise of kurtosis 2 ± 2 / √bins however strong its signals are, and an
    impulse as a spike.
    """
    bins = spectra.shape[-1]
    parts = spectra.view(np.float32)
    energies = np.einsum("esb,esb->es", parts, parts)
    usable = np.isfinite(energies).all(axis=0) & energies.any(axis=0)
    kept: NDArray[np.bool_] = usable[:, None].repeat(bins, axis=1)
    if not usable.all():
        spectra[:, ~usable] = energies[:, ~usable] = 0
    if not usable.any():
        return kept
    typical = spectra[np.argsort(energies.sum(axis=1))[len(spectra) // 2]]  # neither dead nor the noisiest
    powers = _power(typical)
    levelled = typical * (1 / np.sqrt(powers + np.finfo(np.float32).tiny))
    envelope = _power(fft.ifft(levelled, overwrite_x=True))
    kurtosis = np.einsum("sb,sb->s", envelope, envelope) * bins
    usual = max(np.sort(kurtosis[usable])[usable.sum() // 4], 2.0)  # above 2 if a hard-keyed signal clicks throughout
    struck = kurtosis > usual * (1 + 8 / np.sqrt(bins))
    if struck.any():
        kept[struck] = False
        # An impulse lies in two spectra. A packet that is keyed hard enough to click in more keeps its own cells.
        if len(clicking := np.flatnonzero(np.convolve(struck, np.ones(5), "same") * struck > 3)):
            clean = usable & ~struck
            around = np.maximum(np.median(powers[clicking], axis=1, keepdims=True), powers[clean].mean(axis=0))
            kept[clicking] = powers[clicking] > _STANDS_OUT * around
        spectra[:, struck] *= kept[struck]
    return kept


def remove_dc(centre: NDArray[np.complex64], kept: NDArray[np.bool_]) -> None:
    """Take each tile's mean out of the bin at 0 Hz, (elements, tiles, spectra). No other bin holds any of an offset."""
    centre -= kept * (centre.sum(axis=-1, keepdims=True) / np.maximum(kept.sum(axis=-1, keepdims=True), 1))


def cancel_images(
    spectra: NDArray[np.complex64], kept: NDArray[np.bool_], powers: NDArray[np.float32]
) -> NDArray[np.intp]:
    """Take out of each bin what copies its far stronger mirror bin's conjugate, and say which bins those were.

    Each channel and bin has its own coefficient, so the imbalance may differ between them. A real signal in the
    same bin loses one snapshot of the batch.
    """
    bins = 1 + np.flatnonzero(powers[:0:-1] > _IMAGE_RATIO * powers[1:])
    if len(bins):
        own, mirrors = spectra.take(bins, axis=-1), spectra.take(-bins, axis=-1) * kept[:, bins]
        shares = (own * mirrors).sum(axis=1) / (_power(mirrors).sum(axis=1) + np.finfo(np.float32).tiny)
        by_chance = powers[bins] / powers[-bins] / own.shape[1]
        shares *= _power(shares).mean(axis=0) < _WORST_IMAGE + 8 * by_chance
        spectra[..., bins] = own - shares[:, None] * mirrors.conj()
    return bins


def _power(values: NDArray[np.complex64]) -> NDArray[np.float32]:
    squares = np.square(values.view(np.float32))
    return np.asarray(squares[..., ::2] + squares[..., 1::2])
