# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The band as a grid of tiles: the elements' covariance in each frequency bin, over a few spectra.

A tile's coherence is a vector: for each pair of elements, their correlation coefficient. It is scaled so that in
noise each real part has variance 1, whatever the noise floor, so nothing depends on the passband or the gains.
A signal adds a vector whose direction stands for its response.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import priors

SPECTRA_PER_TILE = 8
TILES_PER_BATCH = 4
"""How many tiles are judged together in the search for impulses."""
INDEPENDENT_SHARE = 0.9
"""Neighbouring cells correlate by 1/6, in time and in frequency, so n are worth n / (1 + 4/36) snapshots."""
ROUNDING = np.float32(1e-10)
"""Further below the strongest cell, single precision leaves patterns in place of noise."""


@cache
def pairs_of(elements: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The two elements of each pair, in the order that tiles hold them."""
    second, first = np.tril_indices(elements, -1)
    return first, second


@cache
def _watched_pairs(elements: int) -> NDArray[np.intp]:
    first, second = pairs_of(elements)
    return np.sort(np.argsort(second - first, kind="stable")[: max(priors.MOST_PAIRS, elements - 1)])


@dataclass(frozen=True)
class Tiles:
    """A grid of (rows, bins), with time down the rows. Powers add up over the bins to that of the samples."""

    sums: NDArray[np.float32]
    """(rows, bins, elements²): the sum of x xᴴ, packed as each pair's real and imaginary part, then the powers."""
    counts: NDArray[np.float32]
    """(rows, bins): how many spectra each sum holds."""
    coherence: NDArray[np.float32]
    """(rows, bins, 2 pairs). A search takes what it finds out of this."""
    powers: NDArray[np.float32]
    """(rows, bins): the mean power of a cell at an element."""

    @classmethod
    def empty(cls, rows: int, bins: int, elements: int) -> Tiles:
        return cls(*(np.empty(shape, np.float32) for shape in cls.shapes(rows, bins, elements)))

    @staticmethod
    def shapes(rows: int, bins: int, elements: int) -> list[tuple[int, ...]]:
        return [(rows, bins, *part) for part in ((elements**2,), (), (2 * len(_watched_pairs(elements)),), ())]

    @property
    def elements(self) -> int:
        return math.isqrt(self.sums.shape[-1])

    @property
    def arrays(self) -> tuple[NDArray[np.float32], ...]:
        return self.sums, self.counts, self.coherence, self.powers

    def __getitem__(self, index: slice | tuple[slice, slice]) -> Tiles:
        return Tiles(self.sums[index], self.counts[index], self.coherence[index], self.powers[index])

    def write(self, products: NDArray[np.complex64], powers: NDArray[np.float32], strongest: float) -> None:
        """Take the sums for (pairs, rows, bins) and (elements, rows, bins), and use them up. `counts` must be there.

        `strongest` is the greatest power of any element in any tile of the band.
        """
        elements = len(powers)
        self.sums[..., -elements:] = powers.transpose(1, 2, 0)
        self.sums[..., :-elements].view(np.complex64)[:] = products.transpose(1, 2, 0)
        np.divide(powers.sum(axis=0), elements * np.maximum(self.counts, 1), self.powers)
        watched = _watched_pairs(elements)
        first, second = (members[watched] for members in pairs_of(elements))
        rounding = np.float32(strongest * ROUNDING + 1e-36)
        scales = np.sqrt(np.sqrt(2 * INDEPENDENT_SHARE * self.counts) / (powers + rounding))
        scaled = products if len(watched) == len(products) else products[watched]
        scaled *= scales[first] * scales[second]
        self.coherence.view(np.complex64)[:] = scaled.transpose(1, 2, 0)


@dataclass(frozen=True)
class Grid:
    """Tiles with their times, and the cells that they were summed from."""

    tiles: Tiles
    edges: NDArray[np.float64]
    """The sample at which each row starts, and at which the last one ends."""
    cells: NDArray[np.complex64] | None
    """(elements, spectra, bins). The slow grid has none."""

    def rows_of(self, start: float, stop: float) -> slice:
        """Those that a time between two samples reaches into."""
        top, bottom = np.searchsorted(self.edges, [start + 1, stop - 1]).tolist()
        return slice(max(top - 1, 0), min(max(bottom, top), len(self.edges) - 1))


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


def power_of(values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.square(values.real) + np.square(values.imag))


def summed_power(values: NDArray[np.complex64], axis: int) -> NDArray[np.float32]:
    """Along any axis but the last, in one pass."""
    parts = np.moveaxis(values.view(np.float32), axis, 0)
    squares = np.einsum("s...,s...->...", parts, parts)
    return np.asarray(squares[..., ::2] + squares[..., 1::2])


def columns_of(cells: NDArray[np.complex64], low: int, high: int) -> NDArray[np.complex64]:
    """The bins from `low` to `high`. What leaves the band comes back at its other edge."""
    return cells[
        ..., slice(low, high) if low >= 0 and high <= cells.shape[-1] else np.arange(low, high) % cells.shape[-1]
    ]


def median_of(values: NDArray[Any]) -> NDArray[Any]:
    """Along the first axis, in a fraction of the time that NumPy's takes for a few numbers."""
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2)


def picked(cells: NDArray[np.complex64], bins: NDArray[np.intp]) -> NDArray[np.complex64]:
    """Some bins of (elements, ..., bins). NumPy's `take` would first copy the whole of a view."""
    return np.array([element.take(bins, axis=-1) for element in cells])


def by_bin(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """The sum over rows, which BLAS finds several times as fast as `sum`."""
    return (np.ones(len(values), np.float32) @ values.reshape(len(values), -1)).reshape(values.shape[1:])


def spectra_of(rows: slice) -> slice:
    return slice(rows.start * SPECTRA_PER_TILE, rows.stop * SPECTRA_PER_TILE)


def extent(part: slice) -> int:
    return int(part.stop - part.start)
