# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the rectangles of time and frequency in which the elements are coherent.

Boxes of every shape are tested, smallest first, and then brightest first. One that stands out is grown for as long as
its response continues, and as far as the valleys in its spectrum. It is then taken out of the tiles' coherence.
Boxes that are apart are grown side by side. One that comes near a brighter one waits until that has been taken.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from scipy.special import gammainccinv

from . import priors
from .runs import Places, Reals, Runs, between_valleys, gains_of, level_of, padded, runs_of, runs_through, within
from .tiles import Tiles, by_bin, extent

Field = NDArray[np.float32]
"""(rows, bins, parts): tiles' coherence, or its sums over boxes."""
Boxes = NDArray[np.int32]
"""(4, boxes): the top, bottom, left and right of each."""

_STEP = 4  # from one size of box to the next
_AT_ONCE = 64  # boxes


@dataclass(frozen=True, eq=False)
class Patch:
    rows: slice
    bins: slice
    own: NDArray[np.bool_]
    """Which of its tiles no earlier patch had taken."""
    coherence: NDArray[np.float32]
    """Its mean in one tile."""


class PatchFinder:
    """Uses up the coherence of `tiles`, of which a whole one holds `spectra`. It looks in the `wanted` bins."""

    def __init__(self, tiles: Tiles, spectra: int, wanted: NDArray[np.bool_]) -> None:
        self._field, self._spectra, self._wanted = tiles.coherence, spectra, np.append(0, wanted.cumsum())
        self._left = np.stack([free := tiles.counts > 0, tiles.powers * free], axis=-1)
        """For each tile 1 and its power, until it is taken."""

    def search(self, most: int) -> tuple[list[Patch], bool]:
        """Up to `most` patches, and whether there were more."""
        field, patches = self._field, list[Patch]()
        boxes, area, attempts = {(1, 1): field}, 1, 4 * most
        while area < field.shape[0] * field.shape[1]:
            area, known = area * _STEP, len(patches)
            boxes = _larger(boxes, field.shape)
            seeds = self._seeds(boxes)
            while seeds.size:
                tried, grown = self._grown(seeds[:, (leaders := _leaders(seeds, field.shape[1]))])
                for rows, bins in _slices(grown):
                    if len(patches) == most or not (attempts := attempts - 1):
                        return patches, True
                    patches += filter(None, [self._take(rows, bins, priors.FALSE_ALARM)])
                waiting = ~_meet(grown, seeds).any(axis=0)
                waiting[leaders[tried]] = False
                seeds = seeds.compress(waiting, axis=1)
            _refresh(boxes, field, patches[known:])
        return patches, False

    def follow(self, patch: Patch, first: int) -> Patch | None:
        """Where a faint patch of the stretch before runs on from row `first`, if the search has not found it.

        Knowing its bins and direction, this takes far less evidence than a search does.
        """
        level = math.sqrt(patch.coherence @ patch.coherence * extent(patch.bins))
        if level > 2 * priors.CLEAR:
            return None
        along = _by_row(self._field[first:, patch.bins]) @ patch.coherence / level
        gains = gains_of(along, 0.8 * level)  # it was found for being above its mean
        count = runs_through(np.append(0, gains)[None], np.zeros(1, np.intp))[1].item() - 1
        return self._take(slice(first, first + count), patch.bins) if gains[:count].sum() > priors.NEW_SIGNAL else None

    def _seeds(self, boxes: dict[tuple[int, int], Field]) -> Boxes:
        """The boxes that stand out, brightest first."""
        rows, bins, parts = self._field.shape
        corners, powers = [np.empty((4, 0), np.intp)], [np.empty(0, np.float32)]
        for (high, wide), sums in boxes.items():
            area = min(high, rows) * min(wide, bins)
            least = area * threshold(parts, area * self._spectra, priors.WORTH_A_LOOK)
            if len(found := np.flatnonzero(energy_of(sums) > least)):
                row, column = np.divmod(found, sums.shape[1])
                corners.append(np.array([row * high, (row + 1) * high, column * wide, (column + 1) * wide]))
                powers.append(pooled(pooled(self._left[..., 1:].copy(), 0, high), 1, wide).ravel()[found] / area)
        if len(corners) == 1:
            return np.empty((4, 0), np.int32)
        ordered = np.hstack(corners).take(np.argsort(-np.concatenate(powers)), axis=1)
        seeds = np.minimum(ordered, [[rows], [rows], [bins], [bins]]).astype(np.int32)
        return seeds.compress(self._wanted[seeds[2]] < self._wanted[seeds[3]], axis=1)

    def _grown(self, boxes: Boxes) -> tuple[Places, Boxes]:
        """The rectangles around seeds, found by turns in time and in frequency, and which seeds they belong to."""
        brightest = [self._left[rows, bins, 1].argmax() for rows, bins in _slices(boxes)]
        peaks = boxes[::2] + np.divmod(brightest, boxes[3] - boxes[2])
        kept, growing = np.ones((2, len(brightest)), bool)
        reach = np.zeros(len(kept), np.int32)
        for _ in range(2 * _STEP):
            before = boxes.copy()
            if growing.any():
                boxes[:2, growing] = self._times(boxes[:, growing], peaks[0, growing])
            growing &= (boxes != before).any(axis=0) | (boxes[3] - boxes[2] >= reach)
            reach = _STEP * (_STEP + boxes[3] - boxes[2])
            if not growing.any():
                break
            boxes[2:, growing] = self._bands(boxes[:, growing], peaks[1, growing], reach[growing])
            kept &= _clear_of_earlier(boxes, kept, margin=0)
            growing &= kept & (boxes != before).any(axis=0)
        # A wide signal may go on beyond a brighter one, whose skirts hide two more steps of it until it is taken.
        kept &= _clear_of_earlier(boxes, kept, margin=np.where(boxes[3] - boxes[2] > 2 * _STEP, 3, 1)[:, None])
        return np.flatnonzero(kept), boxes[:, kept]

    def _times(self, boxes: Boxes, peaks: Places) -> Runs:
        sums, left = (
            np.array([_by_row(each[:, bins]) for _, bins in _slices(boxes)]) for each in (self._field, self._left)
        )
        return _runs(sums, left[..., 0], (boxes[0], boxes[1]), peaks, priors.VALLEY)[0]

    def _bands(self, boxes: Boxes, peaks: Places, reach: NDArray[np.int32]) -> Runs:
        first = np.maximum(boxes[2] - reach, 0)
        near = _slices(np.array([boxes[0], boxes[1], first, boxes[3] + reach]))
        sums, left = (padded([by_bin(each[where]) for where in near]) for each in (self._field, self._left))
        counts, peaks = left[..., 0], peaks - first
        runs, heights = _runs(sums, counts, (boxes[2] - first, boxes[3] - first), peaks, 0)
        seen = np.maximum(counts, 1)
        scales = left[..., 1] / (seen * np.sqrt(seen))  # coherence times power is the signal's own power
        cells = 1 + np.maximum(seen - 2, 0) * self._spectra  # the first and the last tile may hold next to none of it
        doubts = priors.SIGMAS / 2 * (1 + heights / np.sqrt(cells))
        high, low = (heights + doubts) * scales, (heights - doubts) * scales
        top = np.where(within(runs, low.shape[1]), low, -np.inf).max(axis=1, keepdims=True)
        # Where nothing is left, a stronger signal has been taken.
        starts, stops = between_valleys(np.where(counts, high, np.inf), np.where(counts, low, top), runs, peaks)
        return starts + first, stops + first

    def _take(self, rows: slice, bins: slice, chance: float | None = None) -> Patch | None:
        """If noise has less than this `chance` of making it.

        Other signals may lie on a wide, steady one, so only its own direction is taken out.
        """
        field, left = self._field[rows, bins], self._left[rows, bins]
        spectrum, own = by_bin(field), left[..., 0] > 0
        total, count = spectrum.sum(axis=0), np.count_nonzero(own)
        energy = float(total @ total)
        if not count or (chance and energy <= count * threshold(len(total), count * self._spectra, chance)):
            return None
        direction = total / math.sqrt(energy)
        if (
            extent(bins) > _STEP**2
            and _lies_along(spectrum, own.sum(axis=0), direction)
            and _lies_along(_by_row(field), own.sum(axis=1), direction)
        ):
            field -= field @ np.outer(direction, direction)
        else:
            field[:] = left[:] = 0
        return Patch(rows, bins, own, total / count)


def threshold(parts: int, snapshots: float, chance: float) -> float:
    """The energy of coherence that noise exceeds with this `chance`.

    It is chi-squared for many snapshots. With few, pairs that share an element rise together, which lengthens the
    tail by about the second term.
    """
    level = gamma_quantile(parts // 2, chance)
    return 2 * level * (1 + 0.3 * math.sqrt((1 - 2 / parts) * level / snapshots))


@lru_cache
def gamma_quantile(shape: int, chance: float) -> float:
    return float(gammainccinv(shape, chance))


def energy_of(sums: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.einsum("...c,...c->...", sums, sums))


def pooled(values: Field, axis: int, size: int) -> Field:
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
        sums = ones @ values[:, : whole * size].reshape(rows, whole, size, parts)
        last = values[:, whole * size :]
    return np.concatenate([sums, last.sum(axis=axis, keepdims=True)], axis=axis) if rest else sums


def _larger(boxes: dict[tuple[int, int], Field], shape: tuple[int, ...]) -> dict[tuple[int, int], Field]:
    """From the sums over boxes of each (height, width), those over the boxes of the next area."""
    larger = {(high * _STEP, wide): pooled(sums, 0, _STEP) for (high, wide), sums in boxes.items() if high < shape[0]}
    for (high, wide), sums in boxes.items():
        if wide < shape[1] and (high, wide * _STEP) not in larger:
            larger[high, wide * _STEP] = pooled(sums, 1, _STEP)
    return larger


def _refresh(boxes: dict[tuple[int, int], Field], field: Field, taken: list[Patch]) -> None:
    changed = np.zeros(-(-field.shape[1] // _STEP**2), bool)
    for patch in taken:
        changed[patch.bins.start // _STEP**2 : -(-patch.bins.stop // _STEP**2)] = True
    for run in runs_of(changed) if taken else ():
        for (high, wide), sums in boxes.items():
            left, right = run.start * _STEP**2 // wide, -(-run.stop * _STEP**2 // wide)
            sums[:, left:right] = pooled(pooled(field[:, left * wide : right * wide], 0, high), 1, wide)


def _by_row(values: Field) -> NDArray[np.float32]:
    return np.ones(values.shape[1], np.float32) @ values


def _slices(boxes: Boxes) -> list[tuple[slice, slice]]:
    return [(slice(top, bottom), slice(left, right)) for top, bottom, left, right in boxes.T.tolist()]


def _leaders(seeds: Boxes, bins: int) -> Places:
    """The first seeds that have no earlier one within a few bins."""
    count = seeds.shape[1]
    firsts = np.full(bins, count)
    firsts[seeds[2, ::-1]] = np.arange(count)[::-1]
    return np.sort(firsts[(firsts < count) & (firsts == minimum_filter1d(firsts, 2 * _STEP - 1))])[:_AT_ONCE]


def _meet(some: Boxes, others: Boxes, margin: int | Places = 0) -> NDArray[np.bool_]:
    """(some, others): whether they overlap, once `some` have been widened by the `margin`."""
    top, bottom, left, right = some[..., None]
    at_once = (top - margin < others[1]) & (others[0] < bottom + margin)
    return np.asarray(at_once & (left - margin < others[3]) & (others[2] < right + margin))


def _clear_of_earlier(boxes: Boxes, counted: NDArray[np.bool_], margin: int | Places) -> NDArray[np.bool_]:
    return np.asarray((_meet(boxes, boxes, margin) & counted).argmax(axis=1) == np.arange(len(counted)))


def _noise_ceiling(parts: int) -> float:
    return parts + priors.SIGMAS * (math.sqrt(2 * parts) + 1)


def _lies_along(sums: NDArray[np.float32], counts: Places, direction: NDArray[np.float32]) -> bool:
    """Whether most steps of a profile do, but for noise."""
    outside = energy_of(sums) - (sums @ direction) ** 2
    return 4 * np.count_nonzero(outside > counts * _noise_ceiling(len(direction))) < len(sums)


def _runs(sums: Field, counts: Reals, seeds: Runs, peaks: Places, least: float) -> tuple[Runs, Reals]:
    """The runs of profiles, (profiles, steps, parts), that continue their `seeds`, and each step's height above noise.

    Each step is a sum of `counts` tiles. It continues the run if it lies along the seed, or follows on smoothly.
    It needs the `least` share of the seed's height, or a neighbour that has it. Fading leaves the coherence high.
    """
    seeded, parts, tiles = within(seeds, sums.shape[1]), sums.shape[2], np.maximum(counts, 1)
    totals = seeded[:, None].astype(np.float32) @ sums
    squares = np.maximum(energy_of(totals), 1e-30)
    noise_share = np.minimum(parts * (counts * seeded).sum(axis=1, keepdims=True), squares) / squares
    along = (sums @ totals.swapaxes(1, 2))[..., 0] / np.sqrt(tiles * squares)
    energies, ceiling = energy_of(sums) / tiles, _noise_ceiling(parts)
    level = level_of(along * seeded, seeds[1] - seeds[0])[:, None] * np.sqrt(1 - noise_share)
    gains, usual = gains_of(along, level), level**2 / 2
    foreign = energies - 2 * along**2 * (1 + noise_share) > ceiling  # most of it is another's
    if least:
        foreign |= (gains > 0) & (maximum_filter1d(along, 3) < least * (along * seeded).max(axis=1, keepdims=True))
    gains = np.where(foreign, -usual, gains)
    lit = energies > np.maximum(ceiling, parts + (energies[np.arange(len(peaks)), peaks, None] - parts) / 4)
    gains = np.where(_smooth(sums, energies * tiles, lit, peaks), np.maximum(gains, usual), gains)
    clear = (noise_share < 1) & totals.any(axis=2)
    starts, stops = np.where(clear.T, runs_through(gains, peaks), seeds)
    return (starts, stops), np.maximum(along, np.sqrt(np.maximum(energies - ceiling, 0))) * clear


def _smooth(sums: Field, energies: Reals, lit: NDArray[np.bool_], peaks: Places) -> NDArray[np.bool_]:
    """The `lit` steps around `peaks` between which the response does not jump. Motion and echoes turn it smoothly."""
    each, changes = np.arange(len(peaks)), np.full(lit.shape, np.inf, np.float32)  # from the step before
    links, products = lit[:, 1:] & lit[:, :-1], np.einsum("psc,psc->ps", sums[:, 1:], sums[:, :-1])
    changes[:, 1:][links] = 1 - products[links] / np.sqrt((energies[:, 1:] * energies[:, :-1])[links])
    usual = np.sort(changes)[each, (links.sum(axis=1) - 1) // 2, None]
    jumps = (changes >= priors.JUMP * usual + priors.SAME_LOBE / 2).cumsum(axis=1)
    return np.asarray(jumps == jumps[each, peaks, None])
