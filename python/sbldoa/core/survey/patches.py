# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the rectangles of time and frequency in which the elements are coherent in one way.

A tile's coherence is a vector: for each pair of elements, their correlation coefficient. It is scaled so that in
noise each real part has variance 1, whatever the noise floor, so nothing depends on the passband or the gains.
A signal adds a vector whose direction stands for its bearing.

Boxes of every shape are tested, smallest first. One that stands out is grown along its own direction, as far as
the tiles agree with it. That direction is then projected out of them, which leaves what lies on top to be found.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainccinv

from .runs import UNSEEN, gains_of, level_of, run_through
from .tiles import INDEPENDENT_SHARE, Tiles, pairs_of

Field = NDArray[np.float32]
"""(rows, bins, 2 pairs + 1): each tile's coherence, then the length of what patches have explained of it."""

_MOST_PAIRS = 28  # all those of eight elements; more would cost more than they find
_SEED_CHANCE = 2e-6  # that noise lifts a box enough to be grown
_PATCH_CHANCE = 1e-13  # that noise passes for a patch in one rectangle, of the ten million or so that a search weighs
_STRAY = 0.25  # radians by which one signal's direction may vary, with its level or across its band
_RANGE = 1e-10  # further below the strongest tile, single precision leaves patterns in place of noise
_FAINT = 6.0  # standard deviations in one row, above which the search leaves nothing to follow
_CONTINUES = 8.0  # the log likelihood ratio that following needs
_STEP = 4  # from one size of box to the next


@dataclass(frozen=True, eq=False)
class Patch:
    rows: slice
    bins: slice
    coherence: NDArray[np.float32]
    """Its mean in one tile."""

    @property
    def area(self) -> int:
        return int((self.rows.stop - self.rows.start) * (self.bins.stop - self.bins.start))


def empty_field(rows: int, bins: int, elements: int) -> Field:
    return np.zeros((rows, bins, 2 * len(_watched_pairs(elements)) + 1), np.float32)


def write_coherence(field: Field, tiles: Tiles) -> None:
    elements = tiles.elements
    watched = _watched_pairs(elements)
    first, second = (members[watched] for members in pairs_of(elements))
    powers = np.ascontiguousarray(tiles.sums[..., -elements:].transpose(2, 0, 1))
    scales = (2 * INDEPENDENT_SHARE * tiles.counts) ** 0.25 / np.sqrt(
        powers + (powers.max() * np.float32(_RANGE) + np.float32(1e-36))
    )
    products = tiles.sums[..., :-elements].view(np.complex64)
    if len(watched) < products.shape[-1]:
        products = products[..., watched]
    np.multiply(products, (scales[first] * scales[second]).transpose(1, 2, 0), field[..., :-1].view(np.complex64))
    field[..., -1] = 0


def find_patches(field: Field, tiles: Tiles, most: int, spectra: int) -> tuple[list[Patch], bool]:
    """Up to `most` patches, strongest first, and whether there were more.

    `field` is the coherence of `tiles`, and is used up. A whole tile holds `spectra`.
    """
    patches: list[Patch] = []
    boxes = {(1, 1): field}
    area, attempts = 1, 4 * most
    while area < field.shape[0] * field.shape[1]:
        area *= _STEP
        boxes = _larger(boxes, field.shape)
        seeds = _seeds(boxes, field.shape, spectra)
        if len(seeds) > most:  # coherence saturates, so it cannot tell which to keep
            seeds = seeds[np.argsort(-tiles.sums[seeds[:, 0], seeds[:, 2], -1], kind="stable")]
        while len(seeds):
            if len(patches) == most or not (attempts := attempts - 1):
                return patches, True
            top, bottom, left, right = seeds[0].tolist()
            seed = slice(top, bottom), slice(left, right)
            rows, bins = _grown(field, *seed)
            if (total := _if_clear(field[rows, bins], spectra)) is None:
                total = _if_clear(field[seed], spectra)  # growing across another signal may have buried it
                rows, bins = (rows, bins) if total is None else seed
            if total is not None:
                patches.append(_claim(field, rows, bins, total))
                _refresh(boxes, field, rows, bins)
            apart = (seeds[:, 0] >= rows.stop) | (seeds[:, 1] <= rows.start)
            apart |= (seeds[:, 2] >= bins.stop) | (seeds[:, 3] <= bins.start)
            seeds = seeds[1:][apart[1:]]
    return patches, False


def follow(field: Field, patch: Patch, forwards: bool) -> Patch | None:
    """Where a faint patch of the stretch before or after runs on into `field`, which has been searched.

    Knowing its bins and direction, this takes far less evidence than a search does.
    """
    width, length = patch.bins.stop - patch.bins.start, float(np.linalg.norm(patch.coherence))
    level = length * math.sqrt(width)
    if level > _FAINT:
        return None
    along = field[:, patch.bins, :-1].sum(axis=1) @ patch.coherence / level
    gains = level * 0.8 * (along[:: 1 if forwards else -1] - level * 0.4)  # it was found for being above its mean
    count = run_through(np.append(0, gains), 0).stop - 1
    if gains[:count].sum() < _CONTINUES:
        return None
    rows = slice(0, count) if forwards else slice(len(field) - count, len(field))
    return _claim(field, rows, patch.bins, field[rows, patch.bins].sum(axis=(0, 1)))


@lru_cache
def _watched_pairs(elements: int) -> NDArray[np.intp]:
    first, second = pairs_of(elements)
    return np.sort(np.argsort(second - first, kind="stable")[: max(_MOST_PAIRS, elements - 1)])


def _threshold(pairs: int, snapshots: int, chance: float) -> float:
    """The energy of coherence that noise exceeds with this `chance`.

    It is chi-squared for many snapshots. With few, pairs that share an element rise together, which lengthens the
    tail by about the second term.
    """
    level = _gamma_quantile(pairs, chance)
    return 2 * level * (1 + 0.3 * math.sqrt((pairs - 1) / pairs * level / snapshots))


@lru_cache
def _gamma_quantile(shape: int, chance: float) -> float:
    return float(gammainccinv(shape, chance))


def _if_clear(cells: Field, spectra: int) -> NDArray[np.float32] | None:
    """The sum of a rectangle's coherence, unless noise could have made it."""
    total, count = cells.sum(axis=0).sum(axis=0), cells.shape[0] * cells.shape[1]
    return total if _energy(total) > count * _threshold(len(total) // 2, count * spectra, _PATCH_CHANCE) else None


def _energy(sums: NDArray[np.float32]) -> NDArray[np.float32]:
    """The squared length of summed coherence, less what the signals already found there may have left."""
    return np.asarray(np.einsum("...c,...c->...", sums, sums) - (1 + 2 * _STRAY**2) * sums[..., -1] ** 2)


def _pooled(values: Field, axis: int, size: int) -> Field:
    """Sums of `size` neighbours along `axis`. The last may be of fewer."""
    if size == 1:
        return values
    rows, bins, parts = values.shape
    whole, rest = divmod(values.shape[axis], size)
    ones = np.ones(size, np.float32)
    if axis == 0:
        sums = (ones @ values[: whole * size].reshape(whole, size, bins * parts)).reshape(whole, bins, parts)
        last = values[whole * size :]
    else:
        sums = np.einsum("rbsc->rbc", values[:, : whole * size].reshape(rows, whole, size, parts))
        last = values[:, whole * size :]
    return np.concatenate([sums, last.sum(axis=axis, keepdims=True)], axis=axis) if rest else sums


def _larger(boxes: dict[tuple[int, int], Field], shape: tuple[int, ...]) -> dict[tuple[int, int], Field]:
    """From the sums over boxes of each (height, width), those over the boxes of the next area."""
    larger = {(high * _STEP, wide): _pooled(sums, 0, _STEP) for (high, wide), sums in boxes.items() if high < shape[0]}
    for (high, wide), sums in boxes.items():
        if wide < shape[1] and (high, wide * _STEP) not in larger:
            larger[high, wide * _STEP] = _pooled(sums, 1, _STEP)
    return larger


def _refresh(boxes: dict[tuple[int, int], Field], field: Field, rows: slice, bins: slice) -> None:
    for (high, wide), sums in boxes.items():
        top, bottom, left, right = rows.start // high, -(-rows.stop // high), bins.start // wide, -(-bins.stop // wide)
        cells = field[top * high : bottom * high, left * wide : right * wide]
        sums[top:bottom, left:right] = _pooled(_pooled(cells, 0, high), 1, wide)


def _seeds(boxes: dict[tuple[int, int], Field], shape: tuple[int, ...], spectra: int) -> NDArray[np.intp]:
    """The top, bottom, left and right of each box that stands out, clearest first."""
    corners, margins = [np.empty((0, 4), np.intp)], [np.empty(0, np.float32)]
    for (high, wide), sums in boxes.items():
        area = min(high, shape[0]) * min(wide, shape[1])
        least = area * _threshold(shape[2] // 2, area * spectra, _SEED_CHANCE)
        energies = _energy(sums).ravel()
        if len(found := np.flatnonzero(energies > least)):
            row, column = np.divmod(found, sums.shape[1])
            corners.append(np.column_stack([row * high, (row + 1) * high, column * wide, (column + 1) * wide]))
            margins.append(energies[found] / least)
    ordered = np.concatenate(corners)[np.argsort(-np.concatenate(margins))]
    return np.asarray(np.minimum(ordered, [shape[0], shape[0], shape[1], shape[1]]))


def _grown(field: Field, rows: slice, bins: slice) -> tuple[slice, slice]:
    """The rectangle around a seed, found by turns in time and in frequency."""
    for turn in range(8):
        before = rows, bins
        across = field[:, bins]
        rows = _run(np.ones(across.shape[1], np.float32) @ across, across.shape[1], rows)
        reach = 24 + 3 * (bins.stop - bins.start)
        left = max(bins.start - reach, 0)
        along = field[rows, left : bins.stop + reach]
        run = _run(along.sum(axis=0), len(along), slice(bins.start - left, bins.stop - left))
        bins = slice(run.start + left, run.stop + left)
        if bins == before[1] and (turn or rows == before[0]):
            break
    return rows, bins


def _run(sums: NDArray[np.float32], cells: int, seed: slice) -> slice:
    """The run of a profile, (steps, parts), that continues its steps `seed`. Each step is a sum of `cells` tiles."""
    steps, explained = sums[:, :-1], sums[:, -1]
    total = steps[seed].sum(axis=0)
    length, parts = seed.stop - seed.start, len(total)
    energy = float(total @ total) / (cells * length)
    if energy <= parts:
        return seed
    along = steps @ (total / (cells * math.sqrt(energy * length)))
    astray = np.einsum("sc,sc->s", steps, steps) / cells - along**2 * (1 + _STRAY**2 + 2 * parts / energy)
    level = level_of(along[seed]) * math.sqrt(1 - parts / energy)
    gains = gains_of(along, level)
    foreign = astray > parts + 4 * math.sqrt(2 * parts) + 4
    along[foreign], gains[foreign] = 0, -(level**2) / 2
    if explained.any():
        explained = explained / math.sqrt(cells)
        gains -= level * _STRAY / 2 * np.maximum(explained - 2 * along, 0)  # what others left there must not count
        if explained[seed].sum() < along[seed].sum():  # it is on top of no other signal, but one may hide it
            gains[(explained > 2 * level) & (gains < 0)] = UNSEEN
    return run_through(gains, seed.start + int(gains[seed].argmax()))


def _claim(field: Field, rows: slice, bins: slice, total: NDArray[np.float32]) -> Patch:
    """Project a rectangle's `total` coherence out of its tiles."""
    cells, direction = field[rows, bins], np.append(total[:-1] / np.linalg.norm(total[:-1]), np.float32(0))
    along = cells @ direction
    direction[-1] = -1
    cells -= along[..., None] * direction
    return Patch(rows, bins, total[:-1] / along.size)
