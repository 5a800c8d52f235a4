# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""From samples to tiles: the elements' covariance in each frequency bin, over a few spectra.

The filter bank is critically sampled: a Hann window two spectra long is folded in half and transformed. That
gives one cell for each sample, at half the cost of overlapped spectra, and the cells are nearly independent.
The receiver's own artefacts are taken out of the spectra before they are multiplied.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .artefacts import ImageCanceller, blank_impulses, remove_dc, remove_spikes

SPECTRA_PER_TILE = 8
TILES_PER_BATCH = 4
"""How many tiles are made at a time: few enough to stay in the cache."""
INDEPENDENT_SHARE = 0.9
"""Neighbouring cells correlate by 1/6, in time and in frequency, so n are worth n / (1 + 4/36) snapshots."""
_ENOUGH = 0.6  # the share of a batch's cells that blanking should leave


@cache
def pairs_of(elements: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The two elements of each pair, in the order that tiles hold them."""
    second, first = np.tril_indices(elements, -1)
    return first, second


@dataclass(frozen=True)
class Tiles:
    """A grid of (rows, bins), with time down the rows. Powers add up over the bins to that of the samples."""

    sums: NDArray[np.float32]
    """(rows, bins, elements²): the sum of x xᴴ, packed as each pair's real and imaginary part, then the powers."""
    counts: NDArray[np.float32]
    """(rows, bins): how many spectra each sum holds."""

    @classmethod
    def empty(cls, rows: int, bins: int, elements: int) -> Tiles:
        return cls(np.zeros((rows, bins, elements**2), np.float32), np.zeros((rows, bins), np.float32))

    @property
    def elements(self) -> int:
        return math.isqrt(self.sums.shape[-1])

    def __getitem__(self, index: slice | tuple[slice, slice]) -> Tiles:
        return Tiles(self.sums[index], self.counts[index])


def unpack(packed: NDArray[Any], elements: int) -> NDArray[np.complex128]:
    """The Hermitian matrices, (..., elements, elements), that sums of tiles hold."""
    first, second = pairs_of(elements)
    products = packed[..., :-elements].astype(np.float64).view(np.complex128)
    matrices = np.empty((*packed.shape[:-1], elements, elements), np.complex128)
    matrices[..., first, second], matrices[..., second, first] = products, products.conj()
    matrices[..., range(elements), range(elements)] = packed[..., -elements:]
    return matrices


def trace_weights(matrices: NDArray[np.complex128]) -> NDArray[np.float64]:
    """For each Hermitian M of (count, elements, elements), the w for which `packed @ w` is the trace of M R."""
    first, second = pairs_of(matrices.shape[-1])
    products = np.ascontiguousarray(2 * matrices[:, first, second]).view(np.float64)
    return np.concatenate([products, matrices.diagonal(axis1=1, axis2=2).real], axis=1)


class FilterBank:
    """Spectrum s is centred on sample (s + 1) * bins, and bin `bins // 2` on 0 Hz."""

    def __init__(self, elements: int, bins: int, keep_dc: bool) -> None:
        self._bins, self._keep_dc = bins, keep_dc
        self._images = ImageCanceller(elements, bins)
        self._spiky = False
        places = np.arange(2 * bins)
        window = np.sin(np.pi * places / (2 * bins)) ** 2 * (-1) ** places
        self._halves = (window / np.sqrt(bins * window @ window)).astype(np.float32).repeat(2).reshape(2, -1)
        shape = (elements, TILES_PER_BATCH * SPECTRA_PER_TILE, bins)
        self._folded, self._scratch = np.empty(shape, np.complex64), np.empty(shape, np.complex64)
        self._products = np.empty((len(pairs_of(elements)[0]), TILES_PER_BATCH, bins), np.complex64)

    def fill(self, tiles: Tiles, samples: Sequence[NDArray[np.complex64]]) -> None:
        """Write one batch of `tiles`. A whole one takes (elements, (spectra + 1) * bins) samples; fewer may end it."""
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            spectra, kept = self._clean_spectra(samples)
            by_tile = spectra.reshape(len(spectra), TILES_PER_BATCH, SPECTRA_PER_TILE, -1)
            kept = kept.reshape(by_tile.shape[1:])
            tiles.counts[:] = kept.sum(axis=1, dtype=np.uint8)
            if not self._keep_dc:
                remove_dc(by_tile[..., self._bins // 2], kept[..., self._bins // 2])
                tiles.counts[:, self._bins // 2] -= tiles.counts[:, self._bins // 2] > 0
            powers = _powers(by_tile)
            if len(changed := self._images.cancel(by_tile, kept, powers.sum(axis=0))):
                powers[..., changed] = _powers(by_tile.take(changed, axis=-1))
            self._multiply(by_tile)
        tiles.sums[..., -len(spectra) :] = powers.transpose(1, 2, 0)
        tiles.sums[..., : -len(spectra)].view(np.complex64)[:] = self._products.transpose(1, 2, 0)

    def _clean_spectra(
        self, samples: Sequence[NDArray[np.complex64]]
    ) -> tuple[NDArray[np.complex64], NDArray[np.bool_]]:
        """Searching the samples for spikes costs a pass over them, so it waits until there is cause."""
        count = len(samples[0]) // self._bins - 1
        given = [row[: (count + 1) * self._bins].reshape(count + 1, -1) for row in samples]
        if not self._spiky:
            kept = blank_impulses(spectra := self._transform(given))
            if np.count_nonzero(kept) > _ENOUGH * count * self._bins and not _are_spiky(given[0]):
                return spectra, kept
        mended = np.array(given)
        self._spiky = remove_spikes(mended) > count
        spectra = self._transform(list(mended))
        return spectra, blank_impulses(spectra)

    def _transform(self, samples: Sequence[NDArray[np.complex64]]) -> NDArray[np.complex64]:
        count = len(samples[0]) - 1
        parts = (row.view(np.float32) for row in samples)
        folded, late = self._folded.view(np.float32), self._scratch.view(np.float32)[0, :count]
        for row, element in zip(folded[:, :count], parts, strict=True):
            np.multiply(element[:-1], self._halves[0], row)
            np.add(row, np.multiply(element[1:], self._halves[1], late), row)
        folded[:, count:] = 0
        return np.asarray(fft.fft(self._folded, overwrite_x=True))

    def _multiply(self, by_tile: NDArray[np.complex64]) -> None:
        conjugate, product = self._scratch.reshape(by_tile.shape)[:2]
        outputs = iter(self._products.view(np.float32))
        for second in range(1, len(by_tile)):
            np.multiply(by_tile[second].view(np.float32), _conjugator(self._bins), conjugate.view(np.float32))
            for first in by_tile[:second]:
                np.add.reduce(np.multiply(first, conjugate, product).view(np.float32), axis=1, out=next(outputs))


def _are_spiky(samples: NDArray[np.complex64]) -> bool:
    """A glance at one element's (spectra, bins), for noise so heavy-tailed that no spectrum stands out."""
    parts = samples[:4].view(np.float32)
    return bool(np.abs(parts).max() > 6 * np.sqrt(np.mean(parts**2)))


@cache
def _conjugator(bins: int) -> NDArray[np.float32]:
    return np.tile(np.array([1, -1], np.float32), bins)


def _powers(by_tile: NDArray[np.complex64]) -> NDArray[np.float32]:
    parts = by_tile.view(np.float32)
    squares = np.einsum("etsb,etsb->etb", parts, parts)
    return np.asarray(squares[..., ::2] + squares[..., 1::2])
