# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""From samples to cells and tiles.

The filter bank is critically sampled: a Hann window two spectra long is folded in half and transformed. That
gives one cell for each sample, at half the cost of overlapped spectra, and the cells are nearly independent.
The receiver's own artefacts are taken out of the cells before they are multiplied.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from .images import ImageCanceller
from .impulses import Blanked, are_spiky, blank_impulses, remove_spikes
from .tiles import SPECTRA_PER_TILE, Tiles, pairs_of, picked, power_of, summed_power

_MOST_ENERGY = 1e30  # in a spectrum: sums of more would overflow


def tone_gains(offsets: NDArray[Any]) -> NDArray[np.float64]:
    """The amplitudes in bins at these distances from a tone of unit power."""
    gains = np.sinc(2 * offsets) + (np.sinc(2 * offsets - 1) + np.sinc(2 * offsets + 1)) / 2
    return np.asarray(gains / np.sqrt(0.75))


class FilterBank:
    """Spectrum s is centred on sample (s + 1) * bins, and bin `bins // 2` on 0 Hz."""

    def __init__(self, elements: int, bins: int) -> None:
        self._bins = bins
        self._images = ImageCanceller(elements, bins)
        self._spiky = False
        places = np.arange(2 * bins)
        window = np.sin(np.pi * places / (2 * bins)) ** 2 * (-1) ** places
        self._halves = (window / np.sqrt(bins * window @ window)).astype(np.float32).repeat(2).reshape(2, -1)

    def fill(self, tiles: Tiles, cells: NDArray[np.complex64], samples: Sequence[NDArray[np.complex64]]) -> Blanked:
        """Write whole batches. They take (elements, (spectra + 1) * bins) samples, or fewer at a stream's end."""
        count = len(samples[0]) // self._bins - 1
        given = [row[: (count + 1) * self._bins].reshape(count + 1, -1) for row in samples]
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            if self._spiky or are_spiky(given[0]):  # the search costs a pass over the samples, so it waits for cause
                mended = np.array(given)
                self._spiky, given = remove_spikes(mended) > count, list(mended)
            self._transform(given, cells)
            by_tile = cells.reshape(len(cells), -1, SPECTRA_PER_TILE, self._bins)
            powers = summed_power(by_tile, 2)
            if not powers.max() < _MOST_ENERGY / self._bins:  # or it is NaN
                cells[:, ~(power_of(cells).sum(axis=(0, 2)) < _MOST_ENERGY)] = 0
                powers = summed_power(by_tile, 2)
            blanked = blank_impulses(cells, tiles.counts)
            if tiles.counts.min() < SPECTRA_PER_TILE:
                powers = summed_power(by_tile, 2)
            if len(changed := self._images.cancel(by_tile, tiles.counts, powers)):
                powers[..., changed] = summed_power(picked(by_tile, changed), 2)
            tiles.write(_products(by_tile), powers, float(powers.max()))
        return blanked

    def _transform(self, samples: Sequence[NDArray[np.complex64]], cells: NDArray[np.complex64]) -> None:
        count = len(samples[0]) - 1
        cells[:, count:] = 0
        for row, own in zip(samples, cells[:, :count], strict=True):
            halves = sliding_window_view(row.view(np.float32), 2, axis=0)
            np.einsum("sbh,hb->sb", halves, self._halves, out=own.view(np.float32))
            if not np.may_share_memory(spectra := fft.fft(own, overwrite_x=True), own):
                own[:] = spectra


def sum_again(tiles: Tiles, cells: NDArray[np.complex64], strongest: float) -> None:
    """Bring tiles up to date with their (elements, spectra, bins) cells."""
    by_tile = np.ascontiguousarray(cells).reshape(len(cells), -1, SPECTRA_PER_TILE, cells.shape[-1])
    tiles.write(_products(by_tile), summed_power(by_tile, 2), strongest)


def _products(by_tile: NDArray[np.complex64]) -> NDArray[np.complex64]:
    elements, rows, _, bins = by_tile.shape
    products = np.empty((len(pairs_of(elements)[0]), rows, bins), np.complex64)
    conjugate, product = np.empty((2, *by_tile.shape[1:]), np.complex64)
    outputs, ones = iter(products.view(np.float32)), np.ones(SPECTRA_PER_TILE, np.float32)
    for second in range(1, elements):
        np.conjugate(by_tile[second], conjugate)
        for first in by_tile[:second]:
            np.matmul(ones, np.multiply(first, conjugate, product).view(np.float32), out=next(outputs))
    return products
