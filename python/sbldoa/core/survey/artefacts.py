# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What is coherent across the elements, yet no signal: impulses, DC offsets and IQ images.

Each is taken out of a batch of spectra, (elements, spectra, bins), in place.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

_SPIKE = 20.0  # times the mean power: Gaussian noise passes it once in five hundred million samples
_ABOVE_IMPULSES = 6.0  # times the band's median power: the only bins worth keeping when no spectrum is clean
_STANDS_OUT = 30.0  # a packet's main lobe, over the rest of the band and over the same bins at other times
_ONE_BEARING = 0.93  # the share of the spectra's coherence that must agree for them to share a bearing
_WIDESPREAD = 0.15  # the share of the band that impulses turn their own way, at the least
_CLICKING = 3  # spectra in a row; one impulse lies in two
_IMAGE_RATIO = 8.0  # a mirror bin with less power than this, relative to a bin's, leaves no image to speak of
_WORST_IMAGE = 10 ** (-22 / 10)  # a stronger copy is a second carrier, at just the opposite offset
_FADING = 0.9  # of what is known of the images, at each batch
_NEIGHBOURS = np.arange(-4, 5)


def blank_impulses(spectra: NDArray[np.complex64]) -> NDArray[np.bool_]:
    """Zero the cells that an impulse has lifted, and say which of (spectra, bins) are left.

    Zeroing the impulse's samples instead would splatter every strong signal over the band. With its magnitudes
    levelled, a spectrum gives back noise of kurtosis 2 ± 2 / √bins however strong its signals are, and an
    impulse as a spike.
    """
    bins = spectra.shape[-1]
    energies = _power(spectra[..., 1 :: bins // 16].copy()).sum(axis=-1)  # a bad sample spoils every bin alike
    usable = np.isfinite(energies).all(axis=0) & energies.any(axis=0)
    kept = np.ones(spectra.shape[1:], bool)
    if not usable.all():
        spectra[:, ~usable] = energies[:, ~usable] = kept[~usable] = 0
    if not usable.any():
        return kept
    typical = spectra[np.argsort(energies.sum(axis=1))[len(spectra) // 2]]  # neither dead nor the noisiest
    powers = _power(typical)
    levelled = typical * (1 / np.sqrt(powers + np.finfo(np.float32).tiny))
    envelope = _power(fft.ifft(levelled, overwrite_x=True))
    kurtosis = np.einsum("sb,sb->s", envelope, envelope) * bins
    tolerance, usual = 1 + 8 / np.sqrt(bins), np.sort(kurtosis[usable])[usable.sum() // 4]
    if usual > 2 * tolerance and _are_impulses(_coherence(spectra), bins):
        if kurtosis[usable].min() > 2 * tolerance:  # they come faster than spectra do
            levels = powers.mean(axis=0)
            kept &= levels > _ABOVE_IMPULSES * np.median(levels)
            spectra *= kept
        else:
            usual = 2.0
    elif usual < 2 * tolerance:
        usual = 2.0
    struck = kurtosis > usual * tolerance
    if struck.any():
        clean = usable & ~struck
        for first, stop in np.flatnonzero(np.diff(struck, prepend=False, append=False)).reshape(-1, 2).tolist():
            if stop - first >= _CLICKING and _is_packet(spectra[:, first:stop], powers[first:stop], powers[clean]):
                struck[first:stop] = False
            elif stop - first == 1:  # the rest of it lies in a neighbour, near the end of that one's window
                beside = [place for place in (first - 1, stop) if 0 <= place < len(struck)]
                struck[max(beside, key=kurtosis.item)] = True
        spectra[:, struck] = kept[struck] = 0
    return kept


def _is_packet(spectra: NDArray[np.complex64], powers: NDArray[np.float32], clean: NDArray[np.float32]) -> bool:
    """Whether a run of struck spectra is a short signal that is keyed hard enough to click throughout."""
    levels = powers.mean(axis=0)
    lobe = levels > _STANDS_OUT * np.maximum(np.median(levels), clean.sum(axis=0) / max(len(clean), 1))
    return bool(lobe.any()) and _lie_along(_coherence(spectra), _coherence(spectra[..., lobe]).sum(axis=1))


def _are_impulses(coherence: NDArray[np.complex64], bins: int) -> bool:
    """Whether most spectra's spikes are neither one signal's clicks, nor each channel's own heavy-tailed noise."""
    changing = _power(coherence - coherence.mean(axis=1, keepdims=True)).mean() > 4 * bins + (_WIDESPREAD * bins) ** 2
    return bool(changing) and not _lie_along(coherence, coherence.sum(axis=1))


def _coherence(spectra: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """For each pair of neighbours and each spectrum, the sum of the phase differences over the bins."""
    products = spectra[1:] * spectra[:-1].conj()
    return np.ascontiguousarray(np.nan_to_num(products / np.abs(products)).sum(axis=-1))


def _lie_along(coherence: NDArray[np.complex64], direction: NDArray[np.complex64]) -> bool:
    along = (direction.conj() @ coherence).real
    return bool(along @ along > _ONE_BEARING * _power(direction).sum() * _power(coherence).sum())


def remove_spikes(samples: NDArray[np.complex64]) -> int:
    """Zero the samples, of (elements, spectra, bins), that tower over all else on a few elements only, and count them.

    That splatters the signals, but far less than the spike does, and it leaves fewer spectra to blank. An impulse on
    most elements is left for blanking, since what the receiver's filter has spread of it would stay, and be coherent.
    """
    powers = np.nan_to_num(_power(samples), posinf=0)
    means = powers.mean(axis=-1, keepdims=True)
    means = np.minimum(powers, _SPIKE * means).mean(axis=-1, keepdims=True)  # or one spike would hide lesser ones
    means = np.minimum(powers, _SPIKE * means).mean(axis=-1, keepdims=True)
    elements, rows, places = np.nonzero(powers > _SPIKE * means)
    alone = (powers[:, rows, places] > _SPIKE / 5 * means[:, rows, 0]).sum(axis=0) <= len(samples) / 2
    samples[elements[alone], rows[alone], places[alone]] = 0
    return int(alone.sum())


def remove_dc(centre: NDArray[np.complex64], kept: NDArray[np.bool_]) -> None:
    """Take each tile's mean out of the bin at 0 Hz, (elements, tiles, spectra). No other bin holds any of an offset."""
    centre -= kept * (centre.sum(axis=-1, keepdims=True) / np.maximum(kept.sum(axis=-1, keepdims=True), 1))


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
        bins = 1 + np.flatnonzero(totals[:0:-1] > _IMAGE_RATIO * totals[1:])
        if not len(bins):
            return bins
        own, mirrors, kept = by_tile.take(bins, axis=-1), by_tile.take(-bins, axis=-1), kept.take(bins, axis=-1)
        if not kept.all():
            mirrors *= kept
        floors = powers[:, bins] + powers[:, -bins] * np.float32(1e-9) + np.finfo(np.float32).tiny
        weights = np.minimum(kept.sum(axis=1, dtype=np.float32) / floors, 1e30)
        near, pooled = (bins[:, None] + _NEIGHBOURS).clip(1, len(totals) - 1), []
        for sums, news in ((self._products, own * mirrors), (self._evidence, _power(mirrors))):
            sums[:] *= _FADING
            sums[:, bins] += (news.sum(axis=2) * weights).sum(axis=1)
            pooled.append(sums.take(near, axis=1).sum(axis=-1))
        evidence = pooled[1].real + np.float32(1e-6)
        shares = pooled[0] / evidence
        shares *= _power(shares).mean(axis=0) < _WORST_IMAGE + 4 / evidence.sum(axis=0)
        own -= np.conjugate(mirrors, mirrors) * shares[:, None, None]
        by_tile[..., bins] = own
        return bins


def _power(values: NDArray[np.complex64]) -> NDArray[np.float32]:
    squares = np.square(values.view(np.float32))
    return np.asarray(squares[..., ::2] + squares[..., 1::2])
