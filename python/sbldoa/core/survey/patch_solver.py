# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""From patches to detections: which emitters each patch holds, and when and where in it each one is."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..array.geometry import SPEED_OF_LIGHT
from ..estimation.advice import STALE_ARRAY_ERROR
from ..estimation.result import Result
from . import priors
from .beams import Beam, Noise, Subspace, subspaces_of
from .bearings import BearingSolver
from .detections import Detection
from .doppler import FLANK, as_one_emitter, is_one_carrier
from .layout import Layout
from .patches import Patch
from .runs import Reals, best_runs, padded, runs_in, within
from .tiles import INDEPENDENT_SHARE, SPECTRA_PER_TILE, Grid, columns_of, extent, spectra_of, unpack

_TIME, _FREQUENCY = 1, 2  # the axes of a part's maps
_ENOUGH_ROWS = 8  # to place a clear tone within a hundredth of a bin
_THREE, _TINY = np.arange(3)[:, None], np.finfo(float).tiny


class PatchSolver:
    def __init__(self, solver: BearingSolver, layout: Layout) -> None:
        self._solver, self._layout = solver, layout
        doppler = priors.FASTEST * (solver.tuner or priors.USUAL_FREQUENCY) / SPEED_OF_LIGHT
        self._doppler = doppler / layout.resolution  # in cycles a spectrum

    def detections(self, grid: Grid, patches: Sequence[Patch], noise: Noise) -> list[Detection]:
        """A patch gives up the tiles that those after it cross, if it can spare them."""
        pieces, crossed = [], np.zeros(grid.tiles.counts.shape, bool)
        for patch in reversed(patches):
            own = patch.own & ~crossed[patch.rows, patch.bins]
            if 2 * np.count_nonzero(own) < np.count_nonzero(patch.own):
                own = patch.own
            crossed[patch.rows, patch.bins] = True
            pieces.append(_Piece(grid, patch.rows, patch.bins, own))
        elements = len(noise.levels)
        if not (pieces := [each for each in pieces if each.count > elements and each.total[-elements:].any()]):
            return []
        counts = np.array([each.count for each in pieces])
        covariances = unpack(np.array([each.total for each in pieces]) / counts[:, None], elements)
        subspaces = subspaces_of(covariances, counts * INDEPENDENT_SHARE, noise)
        covariances += np.multiply.outer([priors.PRECISION * each.values[-1] for each in subspaces], np.eye(elements))
        parts = [
            part for each in zip(pieces, covariances, subspaces, strict=True) for part in self._solve(*each, noise)
        ]
        return list(_measured(parts, self._layout)) if parts else []

    def _solve(self, piece: _Piece, covariance: NDArray[Any], subspace: Subspace, noise: Noise) -> Iterator[_Part]:
        elements, width = len(noise.levels), extent(piece.bins)
        powers = np.maximum(piece.powers - piece.seen * subspace.noise, _TINY)
        powers /= powers.sum()
        place = piece.bins.start + float(powers @ np.arange(width))  # steering there leaves no bias of first order
        tiles = piece.small_tiles(self._doppler, 1 / (powers @ powers)) if subspace.is_spread else None
        result = self._solver.solve(covariance, subspace.snapshots, place, tiles)
        cells = piece.cells_with_flanks() if len(result.angles) > 1 else None
        if cells is not None and is_one_carrier(cells, subspace.noise * noise.levels, self._doppler):
            result = as_one_emitter(result, covariance, self._solver.array_at(place))
        emitters = min(len(result.angles), elements - 1)
        if emitters > 1:
            waves = self._solver.array_at(place).response(result.angles[:emitters])
            beams = subspace.parted(waves * 10 ** (result.power_db[:emitters] / 20))
            sums = [piece.sums @ beam.weights for beam in beams]
            for index, (beam, own) in enumerate(zip(beams, sums, strict=True)):
                whole = piece.part(beam, own, sum(sums) - own, subspace.noise, result, index)
                yield from _where_it_is(whole, priors.DETECTABLE / (1 if index else priors.SIGMAS))  # the patch vouches
        elif emitters or result.array_error > STALE_ARRAY_ERROR:
            beam = subspace.whole
            yield piece.part(beam, piece.sums @ beam.weights, 0, subspace.noise, result, 0 if emitters else None)


class _Piece:
    """A rectangle of a grid, of which only the tiles `own` count."""

    def __init__(self, grid: Grid, rows: slice, bins: slice, own: NDArray[np.bool_]) -> None:
        self.grid, self.rows, self.bins, self.own = grid, rows, bins, own
        self.sums, self.counts = grid.tiles.sums[rows, bins], grid.tiles.counts[rows, bins]
        self.cells = None if grid.cells is None else grid.cells[:, spectra_of(rows), bins]
        self._is_whole = own.all()
        if not self._is_whole:
            self.sums, self.counts = self.sums * own[..., None], self.counts * own
        by_bin, elements = self.sums.sum(axis=0, dtype=np.float64), grid.tiles.elements
        self.powers, self.seen = by_bin[:, -elements:].sum(axis=1) / elements, self.counts.sum(axis=0)
        self.total, self.count = by_bin.sum(axis=0), float(self.seen.sum())

    def part(
        self, beam: Beam, sums: Reals, others: ArrayLike, noise: float, result: Result, index: int | None
    ) -> _Part:
        maps = np.empty((3, *sums.shape))
        maps[0], maps[1], maps[2] = sums, self.counts, others
        edges = self.grid.edges[self.rows.start : self.rows.stop + 1]
        return _Part(maps, edges, self.bins.start, self.cells, self.own, beam, noise, result, index)

    def cells_with_flanks(self) -> NDArray[np.complex64] | None:
        if self.grid.cells is None:
            return None
        cells = columns_of(self.grid.cells[:, spectra_of(self.rows)], self.bins.start - FLANK, self.bins.stop + FLANK)
        own = self.own.take(np.arange(-FLANK, extent(self.bins) + FLANK), axis=1, mode="clip")
        return np.asarray(cells * own.repeat(SPECTRA_PER_TILE, axis=0))

    def small_tiles(self, doppler: float, width: float) -> NDArray[np.complex64] | None:
        """Some cells, as (tiles, elements, cells), in tiles across which one emitter keeps one response.

        A signal that fills only a `width` of a few bins needs longer ones, to give each tile several cells.
        """
        if self.grid.cells is None:
            return None
        spectra, bins = extent(spectra_of(self.rows)), extent(self.bins)
        steady_spectra = 1 / (2 * math.pi * doppler)  # in which a path turns by one radian
        high = int(min(2 ** round(math.log2(max(steady_spectra, SPECTRA_PER_TILE / 2 / width, 1))), SPECTRA_PER_TILE))
        columns = math.ceil(bins * high / (2 * SPECTRA_PER_TILE))
        wide, count = bins // columns, spectra // high * columns
        most = min(count, priors.MOST_CELLS // (high * wide))
        column, time = np.divmod(np.arange(most) * (count - 1) // max(most - 1, 1), spectra // high)
        times, places = time * high, column * bins // columns
        stride, top = self.grid.cells.shape[2], spectra_of(self.rows).start
        corners, steps = (top + times) * stride + self.bins.start + places, np.arange(high)[:, None] * stride
        flat = corners[:, None] + (steps + np.arange(wide)).ravel()
        cells: NDArray[np.complex64] = np.stack([element.take(flat) for element in self.grid.cells], axis=1)
        if not self._is_whole:
            cells *= np.tile(self.own[times[:, None] // SPECTRA_PER_TILE, places[:, None] + np.arange(wide)], high)[
                :, None
            ]
        return cells


class _Part(NamedTuple):
    """One emitter in a rectangle of tiles."""

    maps: NDArray[np.float64]
    """(3, rows, bins): the sum of its power in each tile, the tile's count, and that sum for the other emitters."""
    edges: NDArray[np.float64]
    low: int
    """The first bin."""
    cells: NDArray[np.complex64] | None
    own: NDArray[np.bool_]
    beam: Beam
    noise: float
    result: Result
    place: int | None
    """In the result's angles."""

    def cut(self, rows: slice, bins: slice) -> _Part:
        return self._replace(
            maps=self.maps[:, rows, bins],
            edges=self.edges[rows.start : rows.stop + 1],
            low=self.low + bins.start,
            cells=None if self.cells is None else self.cells[:, spectra_of(rows), bins],
            own=self.own[rows, bins],
        )


def _profiles(maps: Sequence[NDArray[np.float64]], scatters: ArrayLike, axis: int) -> tuple[Reals, Reals, Reals]:
    """For each part, its mean power at each step, the standard error, and the count. `axis` is summed over."""
    sums, counts, others = padded([each.sum(axis=axis).T for each in maps]).transpose(2, 0, 1)
    cells = np.maximum(counts, 1)
    levels, errors = sums / cells, np.reshape(scatters, (-1, 1)) / np.sqrt(cells * INDEPENDENT_SHARE)
    leaks = priors.LEAK * np.minimum(others / cells, np.maximum(levels.max(axis=1, keepdims=True), 0))
    return levels, np.sqrt(errors**2 + leaks**2), counts


def _where_it_is(part: _Part, least: float) -> Iterator[_Part]:
    """The rectangles with at least so much evidence. Each reaches the part's ends if nothing was seen on the way."""

    def heights(maps: NDArray[np.float64], axis: int) -> Reals:
        return np.asarray(np.divide(*_profiles([maps], part.beam.scatter, axis)[:2])[0])

    for band in runs_in(heights(part.maps, _TIME)):
        seen = part.maps[1, :, band].any(axis=1)
        for rows in runs_in(heights(part.maps[..., band], _FREQUENCY)):
            if np.sum(heights(part.maps[:, rows, band], _TIME).clip(0) ** 2 - 1) > least:
                top, bottom = rows.start * bool(seen[: rows.start].any()), rows.stop
                yield part.cut(slice(top, bottom if seen[bottom:].any() else len(seen)), band)


def _measured(parts: Sequence[_Part], layout: Layout) -> Iterator[Detection]:
    maps, scatters = [each.maps for each in parts], [each.beam.scatter for each in parts]
    lengths = np.array([[each.edges[-1] - each.edges[0]] for each in parts])
    powers, errors, _ = _profiles(maps, scatters, _TIME)
    levels, doubts, counts = _profiles(maps, scatters, _FREQUENCY)
    seen = np.count_nonzero(counts, axis=1)  # elsewhere, it was found before another took the tiles
    levels = np.where(counts, levels, (levels.sum(axis=1) / np.maximum(seen, 1))[:, None])
    steps = [
        _by_spectrum(each, each.cells, layout)
        if each.cells is not None and len(each.own) <= SPECTRA_PER_TILE
        else (level[: len(each.own)], doubt[: len(each.own)], each.edges)
        for each, level, doubt in zip(parts, levels, doubts, strict=True)
    ]
    spans = _spans(*zip(*steps, strict=True), longest=priors.LONGEST_FADE * layout.sample_rate).T.tolist()
    energies, variances = powers * lengths, (errors * lengths) ** 2
    beyond_two = np.sort(powers, axis=1)[:, :-2].sum(axis=1) - 2 * np.linalg.norm(errors * (powers != 0), axis=1)
    peaks, narrow = powers.argmax(axis=1).tolist(), beyond_two < priors.CLEAR * priors.LEAK * powers.sum(axis=1)
    for index in np.flatnonzero(powers.sum(axis=1) > 0).tolist():
        part, (start, stop, unseen) = parts[index], spans[index]
        beam, (rows, width) = part.beam, part.own.shape
        yield Detection(
            start,
            stop,
            slice(part.low, part.low + width),
            energies[index, :width].copy(),
            variances[index, :width].copy(),
            part.noise,
            beam.response,
            beam.error,
            beam.wander,
            layout.tile + unseen + beam.wander * priors.FADE * layout.sample_rate,
            part.result,
            part.place,
            paths=beam.paths,
            hidden=(stop - start) * (1 - seen.item(index) / rows),
            turn=_turn(part, peaks[index]) if narrow[index] else 0j,
        )


def _turn(part: _Part, peak: int) -> complex:
    """The correlation of its beam from one spectrum to the next, in its strongest bin and that one's neighbours."""
    if part.cells is None:
        return 0j
    sums, counts = part.maps[:2, :, peak]
    top, bins = max(int(sums.argmax()) - _ENOUGH_ROWS // 2, 0), slice(max(peak - 1, 0), peak + 2)
    is_clear = sums.sum() > priors.SIGMAS * part.noise * counts.sum()
    rows = slice(top, top + _ENOUGH_ROWS) if is_clear else slice(0, len(sums))
    own = part.own[rows, bins].repeat(SPECTRA_PER_TILE, axis=0)
    cells = (part.cells[:, spectra_of(rows), bins] * own).reshape(len(part.cells), -1)
    formed, step = part.beam.form @ cells, own.shape[1]  # the form takes the noise out
    power = np.vdot(cells, formed).real
    return complex(np.vdot(cells[:, :-step], formed[:, step:]) / power) if power > 0 else 0j


def _by_spectrum(part: _Part, cells: NDArray[np.complex64], layout: Layout) -> tuple[Reals, Reals, Reals]:
    """A short signal's profile in time, in finer steps than tiles."""
    cells = cells * part.own.repeat(SPECTRA_PER_TILE, axis=0)
    formed = (part.beam.form.astype(np.complex64) @ cells.reshape(len(cells), -1)).reshape(cells.shape)
    levels = np.einsum("esb,esb->s", cells.view(np.float32), formed.view(np.float32)).astype(float) / cells.shape[-1]
    fine = np.minimum(part.edges[0] + layout.bins * np.arange(len(levels) + 1.0), part.edges[-1])
    return levels, np.full(len(levels), part.beam.scatter / math.sqrt(cells.shape[-1])), fine


def _spans(*profiles: Sequence[Reals], longest: float) -> Reals:
    """From levels in time, their errors and their edges: the starts, the stops, and how long each might go unseen.

    A step at either end is as full as its power says. A signal that ends far below its usual level has faded, not
    stopped, so it is waited for up to the `longest` time.
    """
    (levels, errors, edges), counts = map(padded, profiles), np.array(list(map(len, profiles[0])))
    each, total = np.arange(len(counts)), np.maximum(levels.sum(axis=1), _TINY)
    with np.errstate(all="ignore"):  # a part with no power gives no detection
        usual = np.maximum((levels**2 - errors**2).sum(axis=1) / total, total / counts)
        gains = levels - np.clip(priors.SIGMAS * errors, priors.LEAK * usual[:, None], usual[:, None] / 4)
        first, stop = best_runs(np.where(within((0 * counts, counts), levels.shape[1]), gains, -usual[:, None]))
        head, tail = (levels[each, np.clip(end, first, stop - 1)] for end in (first + _THREE, stop - 1 - _THREE))
        late, early = (
            np.where((stop - first > 2) & (end < 0.75 * inner) & (inner > 0), 1 - np.maximum(end / inner, 0), 0)
            for end, inner, _ in (head, tail)
        )
        begin, end = edges[each, first], edges[each, stop]
        step = (end - begin) / (stop - first)
        error = errors.min(axis=1, where=within((first, stop), errors.shape[1]), initial=np.inf)
        last = np.where(stop - first > 2, np.sort(tail, axis=0)[1], (tail[0] + tail[1]) / 2)
        last = np.maximum(last, np.minimum(usual, error))
        usually, now = (step * priors.DETECTABLE * (error / level) ** 2 for level in (usual, last))
        unseen = np.maximum(usually, np.minimum(now * usual / last, longest / priors.CLEAR))
    return np.array([begin + late * step, end - early * np.minimum(step, end - edges[each, stop - 1]), unseen])
