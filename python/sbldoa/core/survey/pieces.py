# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Joins the detections of one time that are pieces of one signal: its parts, sidelobes and clicks, or FSK's two tones.

Pieces share a response. Clear spectrum between them is evidence of two signals, such as two channels on one mast,
unless their envelopes show one waveform.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import starmap

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from . import priors
from .detections import Detection, by_bins
from .tiles import SPECTRA_PER_TILE, Grid, columns_of, extent, power_of, spectra_of, unpack


def joined(
    detections: Sequence[Detection], before: Sequence[Detection], grid: Grid, seam: float, slack: float
) -> list[Detection]:
    """`before` are the last stretch's, as they were joined, and it ended at `seam`. Times may be out by `slack`."""
    lay_in = by_bins(before)

    @cache
    def holders(piece: Detection) -> set[Detection]:
        """Those that had about its power where it is. What lies in a signal's gaps or faint skirts is not held."""
        place, least = round(piece.centroid), priors.VALLEY * max(piece.power_at(round(piece.centroid)), 0)
        return {each for each in lay_in(place, place + 1) if each.power_at(place) > least and each.resembles(piece)}

    def across_a_gap(strong: Detection, weak: Detection, unlike: float) -> bool:
        shared = min(strong.stop, weak.stop) - max(strong.start, weak.start)
        if 2 * (shared + slack) < weak.duration or strong.is_sparks or weak.is_sparks:
            return False
        low, high = sorted((strong, weak), key=lambda each: each.centroid)
        between = wholes[bisect_right(centres, low.centroid) : bisect_left(centres, high.centroid)]
        if holders(strong) & holders(weak) or is_skirt(weak, strong, grid):
            expected = priors.SIDELOBE_ODDS
        elif any(_parts(each, weak, high.bins.start - low.bins.stop) for each in between):
            return False
        else:
            expected = min(
                _timing(strong, weak, (seam, grid.edges[-1]), slack) - priors.NEW_SIGNAL, priors.SIDELOBE_ODDS
            )
        either_way = expected > 0 or weak.power < priors.VALLEY * strong.power
        return expected + _keying(strong, weak, grid, either_way) > unlike

    wholes = _merged(detections, slack, lambda strong, weak, _: _touch(strong, weak), bridges=True)
    wholes.sort(key=lambda each: each.centroid)
    centres = [each.centroid for each in wholes]
    return _merged(wholes, slack, across_a_gap, bridges=False)


def _merged(
    detections: Sequence[Detection], slack: float, belongs: Callable[[Detection, Detection, float], bool], bridges: bool
) -> list[Detection]:
    """Each joins the most alike stronger one to which it `belongs`. If it `bridges`, it joins others of its level."""
    ordered = sorted(detections, key=lambda each: -each.energy)
    groups, placed = [[index] for index in range(len(ordered))], set()
    tops = [each.energies.max() for each in ordered]  # not powers, or a click would bridge all that it covers
    for first, second, unlike in _candidates(ordered, slack):
        one, other, weak = groups[first], groups[second], ordered[second]
        if one is other or (second in placed and not (bridges and tops[second] > priors.VALLEY * tops[first])):
            continue
        pairs = ((ordered[a], ordered[b]) for a in one for b in other)
        if belongs(ordered[first], weak, unlike) and not any(starmap(_told_apart, pairs)):
            placed.add(second)
            one += other
            for index in other:
                groups[index] = one
    return [
        _whole([ordered[each] for each in sorted(group)]) for index, group in enumerate(groups) if index == min(group)
    ]


def _whole(pieces: list[Detection]) -> Detection:
    """The strongest comes first. Faint pieces say little of when it starts and stops."""
    if len(pieces) == 1:
        return pieces[0]
    clear = [each for each in pieces if each.power > priors.VALLEY * pieces[0].power]
    last = max(clear, key=lambda each: each.stop)
    return replace(
        sum(pieces[1:], pieces[0]), start=min(each.start for each in clear), stop=last.stop, patience=last.patience
    )


def is_skirt(weak: Detection, strong: Detection, grid: Grid) -> bool:
    """Whether keying could have put `weak` where it is. Sidelobes are weak, and have stronger ones on their inside."""
    (centre, width), bins, elements = weak.core, grid.tiles.counts.shape[1], len(weak.response)
    towards = math.remainder(strong.centroid - centre, bins)  # skirts that leave the band come back at its other edge
    most = min(priors.VALLEY, strong.core[1] / (priors.SIGMAS * abs(towards) + 1))  # even the hardest keying's
    if weak.energy > most * strong.energy * max(weak.duration / strong.duration, 1):
        return False
    tiles = grid.tiles[rows := grid.rows_of(weak.start, weak.stop)]
    power = weak.energy / max(grid.edges[rows.stop] - grid.edges[rows.start], weak.duration)  # a click fills no tile
    steps = width / 2 + np.arange(math.ceil(min(width, extent(strong.bins))))
    inside = np.round(centre + np.copysign(steps + 0.5, towards)).astype(np.intp) % bins
    if abs(towards) < width or not (count := float(tiles.counts[:, inside].sum())):
        return True
    covariance = unpack(tiles.sums[:, inside].sum(axis=(0, 1)) / count, elements)
    along = np.vdot(weak.response, covariance @ weak.response).real
    level = (elements * along - covariance.trace().real) / (elements * (elements - 1))  # less the noise elsewhere
    return bool(level + weak.noise * priors.SIGMAS / 2 / elements / math.sqrt(count) > power / width / 2)


def _candidates(ordered: Sequence[Detection], slack: float) -> list[tuple[int, int, float]]:
    """The stronger and the weaker of each pair that shares a time and a response, the most alike first.

    With them comes the evidence against one emitter from what their responses do differ by.
    """
    if len(ordered) < 2:
        return []
    starts, stops, errors, wanders, energies, lesser = np.array(
        [(each.start, each.stop, each.error, each.wander, each.energy, bool(each.index)) for each in ordered]
    ).T
    responses, lengths = np.array([each.response for each in ordered]), stops - starts
    shared = np.minimum.outer(stops, stops) - np.maximum.outer(starts, starts)
    distances = 1 - power_of(responses.conj() @ responses.T) - priors.SIGMAS * np.add.outer(errors, errors)
    # However much they wander, a piece can belong only to the nearest of the emitters that share a patch.
    nearest = distances.copy()
    for result in {id(each.result) for each in ordered if each.index}:
        rivals = [id(each.result) == result for each in ordered]
        nearest[rivals] = distances[rivals].min(axis=0)
    astray = distances > np.minimum(nearest, nearest.T) + 2 * priors.SAME_LOBE
    # Pieces fade together. So wandering parts their responses only if one is a scrap, or as far as their times differ.
    scraps = (energies < priors.LEAK * energies[:, None]) | (np.add.outer(lesser, lesser) > 0)
    apart = np.maximum(1 - shared / np.maximum.outer(lengths, lengths), scraps)
    distances = np.maximum(distances - priors.SIGMAS * (wanders[:, None] * apart + wanders * scraps), 0)
    unlike = 2 * np.log1p(distances / priors.STEADY)
    powers = energies / lengths
    flash = (2 * lengths < lengths[:, None]) & (priors.VALLEY * powers > powers[:, None])  # no part of what lasts
    at_once = (shared + slack > np.minimum.outer(lengths, lengths) / 2) & ~flash & ~flash.T
    first, second = np.nonzero(np.triu((unlike < priors.NEW_SIGNAL) & at_once & ~astray, 1))
    centres = [each.centroid for each in ordered]
    pairs = zip(first.tolist(), second.tolist(), unlike[first, second].tolist(), strict=True)
    return sorted(pairs, key=lambda pair: (pair[2], abs(centres[pair[0]] - centres[pair[1]])))


def _told_apart(one: Detection, other: Detection) -> bool:
    """From a car, pieces of different times have different responses."""
    return (one.result is other.result and one.index != other.index) or (one.meets(other) and not one.resembles(other))


def _parts(third: Detection, weak: Detection, gap: int) -> bool:
    """Whether what lies in a `gap` of so many bins is a signal between two others, and not one that hides the gap."""
    return third.energy > weak.energy and third.meets(weak) and (2 * extent(third.bins) < gap or third.resembles(weak))


def _timing(one: Detection, other: Detection, seams: tuple[float, float], slack: float) -> float:
    """The evidence for one transmitter from their starting together, and from their stopping together.

    Short signals are timed by spectra, and long ones by tiles. The `seams` of a stretch cut all signals alike.
    """
    ends = (one.start, other.start), (one.stop, other.stop)
    near = np.clip(min(one.duration, other.duration) / SPECTRA_PER_TILE, 1.5 * slack / SPECTRA_PER_TILE, slack)
    together = sum(abs(a - b) < near and all(abs(a - seam) > slack for seam in seams) for a, b in ends)
    return float(together * priors.TOGETHER)


def _touch(one: Detection, other: Detection) -> bool:
    """Whether no clear spectrum lies between them."""
    narrow, wide = sorted((one, other), key=lambda each: extent(each.bins))
    if one.bins.start > other.bins.stop or other.bins.start > one.bins.stop:
        return False
    if wide.bins.start <= narrow.centroid < wide.bins.stop:
        comparable = extent(narrow.bins) > priors.LEAST_OVERLAP * extent(wide.bins)
        blurred = bool(wide.index) and wide.wander > priors.SAME_LOBE  # another's scatter would drown its keying
        return comparable or blurred or priors.VALLEY * narrow.peak < wide.peak
    low, high = sorted((round(one.centroid), round(other.centroid)))
    between = np.zeros(high + 1 - low)
    for each in (one, other):
        first, stop = max(each.bins.start, low), min(each.bins.stop, high + 1)
        own = slice(first - each.bins.start, stop - each.bins.start)
        most = np.where(each.energies[own], each.energies[own] + np.sqrt(each.variances[own]), np.inf)  # 0 is hidden
        between[first - low : stop - low] += most / each.duration
    return bool(between.min() > priors.VALLEY * min(one.peak, other.peak))


def _keying(strong: Detection, weak: Detection, grid: Grid, either_way: bool) -> float:
    """The evidence for one waveform from their envelopes.

    Keying either moves power between the two, as FSK does, or puts it on both sides of the stronger alike.
    Two of one level that rise and fall together may be one programme on two channels, so that counts only `either_way`.
    """
    start, stop = max(strong.start, weak.start), min(strong.stop, weak.stop)
    if grid.cells is None or start < grid.edges[0] or stop <= start:
        return 0.0
    size = min(math.ceil(max(strong.core[1], weak.core[1])), priors.MOST_CELLS // SPECTRA_PER_TILE)
    cells = grid.cells[:, spectra_of(grid.rows_of(start, stop))][:, : priors.MOST_CELLS // size * SPECTRA_PER_TILE]
    low = max(round(weak.centroid - size / 2), weak.bins.start)
    band = np.arange(low, min(low + size, weak.bins.stop))
    low = max(round(strong.centroid - size / 2), strong.bins.start)
    bands = band, round(2 * strong.centroid) - band[::-1], np.arange(low, min(low + size, strong.bins.stop))
    own, mirror, main = (_envelope(columns_of(cells, each[0], each[-1] + 1), strong.response, size) for each in bands)
    correlation = _correlation(own, main)
    correlation = abs(correlation) if either_way else max(-correlation, 0)
    if band[-1] < bands[1][0] or bands[1][-1] < band[0]:
        correlation = max(correlation, _correlation(own, mirror))
    clearness = 1 / (1 + weak.noise * weak.core[1] / (len(cells) * weak.power))
    spectra = min((stop - start) / cells.shape[2] - 2, cells.shape[1])  # the first and the last may hold next to none
    terms = max(spectra, 0) * min(strong.core[1], weak.core[1], size) / 2
    expected = min(priors.KEYING * clearness**2 * math.sqrt(terms), 2 * priors.CLEAR)
    # Nothing says that it is no more than the least that was expected.
    return correlation**2 / 2 if correlation > expected else expected * (correlation - expected / 2)


def _envelope(cells: NDArray[np.complex64], response: NDArray[np.complex128], size: int) -> NDArray[np.complex128]:
    """For each tile, the spectrum of how a band's magnitude varies within it. Fading is slower, and a tone repeats."""
    beam = (response.conj() @ cells.reshape(len(cells), -1)).reshape(cells.shape[1:])
    spectra = fft.rfft(np.abs(fft.ifft(beam, size))).reshape(-1, SPECTRA_PER_TILE, size // 2 + 1)
    kept = spectra[..., :1] != 0
    return np.asarray(
        spectra - kept * spectra.sum(axis=1, keepdims=True) / np.maximum(kept.sum(axis=1, keepdims=True), 1)
    )


def _correlation(one: NDArray[np.complex128], other: NDArray[np.complex128]) -> float:
    """In standard deviations."""
    terms = np.real(one * other.conj())
    return float(terms.sum() / math.sqrt(np.sum(terms**2) + math.ulp(0)))
