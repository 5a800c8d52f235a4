# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""From patches to detections: which emitters each patch holds, and when and where in it each one is."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import SPEED_OF_LIGHT
from ..estimation.advice import STALE_ARRAY_ERROR
from ..estimation.result import Result
from . import priors
from .beams import Beam, Noise, Subspace
from .bearings import BearingSolver
from .detections import Detection
from .doppler import FLANK, as_one_emitter, is_one_carrier
from .layout import Layout
from .patches import Patch
from .runs import best_run, runs_in
from .tiles import INDEPENDENT_SHARE, SPECTRA_PER_TILE, Grid, extent, spectra_of, trace_weights, unpack

_ALL = slice(None)


class PatchSolver:
    def __init__(self, solver: BearingSolver, layout: Layout) -> None:
        self._solver, self._layout = solver, layout
        doppler = priors.FASTEST * (solver.tuner or priors.USUAL_FREQUENCY) / SPEED_OF_LIGHT
        self._doppler = doppler / layout.resolution  # in cycles a spectrum

    def detections(self, grid: Grid, patches: Sequence[Patch], noise: Noise) -> list[Detection]:
        """A patch gives up the tiles that those after it cross, if it can spare them."""
        found: list[Detection] = []
        crossed = np.zeros(grid.tiles.counts.shape, bool)
        for patch in reversed(patches):
            own = patch.own & ~crossed[patch.rows, patch.bins]
            if 2 * np.count_nonzero(own) < np.count_nonzero(patch.own):
                own = patch.own
            crossed[patch.rows, patch.bins] = True
            found += self._solve(_Piece(grid, patch.rows, patch.bins, own), noise)
        return found

    def _solve(self, piece: _Piece, noise: Noise) -> Iterator[Detection]:
        elements, width = len(noise.levels), extent(piece.bins)
        by_bin, count = piece.sums.sum(axis=0, dtype=np.float64), float(piece.counts.sum())
        if count <= elements or not by_bin[:, -elements:].sum() > 0:
            return
        covariance, snapshots = unpack(by_bin.sum(axis=0) / count, elements), count * INDEPENDENT_SHARE
        subspace = Subspace(covariance, snapshots, noise)
        powers = by_bin[:, -elements:].mean(axis=1) - piece.counts.sum(axis=0) * subspace.noise
        powers = np.maximum(powers, np.finfo(float).tiny)
        powers /= powers.sum()
        place = piece.bins.start + float(powers @ np.arange(width))  # steering there leaves no bias of first order
        loading = priors.PRECISION * subspace.values[-1]
        tiles = piece.small_tiles(self._doppler, 1 / (powers @ powers)) if subspace.is_spread else None
        result = self._solver.solve(covariance + loading * np.eye(elements), snapshots, place, tiles)
        cells = piece.cells_with_flanks() if len(result.angles) > 1 else None
        if cells is not None and is_one_carrier(cells, subspace.noise * noise.levels, self._doppler):
            result = as_one_emitter(result)
        emitters = min(len(result.angles), elements - 1)
        if emitters > 1:
            waves = self._solver.array_at(place).response(result.angles[:emitters])
            yield from self._each(
                piece, subspace, subspace.parted(waves * 10 ** (result.power_db[:emitters] / 20)), result
            )
        elif emitters or result.array_error > STALE_ARRAY_ERROR:
            power_map = _PowerMap(piece, subspace.whole(), subspace.noise, result, 0 if emitters else None)
            everywhere = slice(0, extent(piece.rows)), slice(0, width)
            yield from filter(None, [power_map.detection(*everywhere, self._layout)])

    def _each(self, piece: _Piece, subspace: Subspace, beams: list[Beam], result: Result) -> Iterator[Detection]:
        maps = [_PowerMap(piece, beam, subspace.noise, result, index) for index, beam in enumerate(beams)]
        total = np.sum([each.sums for each in maps], axis=0)
        for each in maps:
            each.others = total - each.sums
            for band in runs_in(np.divide(*each.profile(_ALL, _ALL, 0))):
                for rows in runs_in(np.divide(*each.profile(_ALL, band, 1))):
                    evidence = np.sum(np.divide(*each.profile(rows, band, 0)).clip(0) ** 2 - 1)
                    if evidence > priors.DETECTABLE / (1 if each.index else priors.SIGMAS):  # the patch vouches for one
                        yield from filter(None, [each.detection(each.with_unseen(rows, band), band, self._layout)])


class _Piece:
    """A rectangle of a grid, of which only the tiles `own` count."""

    def __init__(self, grid: Grid, rows: slice, bins: slice, own: NDArray[np.bool_]) -> None:
        self.grid, self.rows, self.bins, self.own = grid, rows, bins, own
        self.sums, self.counts = grid.tiles.sums[rows, bins], grid.tiles.counts[rows, bins]
        self.edges = grid.edges[rows.start : rows.stop + 1]
        self.cells = None if grid.cells is None else grid.cells[:, spectra_of(rows), bins]
        if not own.all():
            self.sums, self.counts = self.sums * own[..., None], self.counts * own

    def cells_with_flanks(self) -> NDArray[np.complex64] | None:
        if self.grid.cells is None:
            return None
        bins = np.arange(self.bins.start - FLANK, self.bins.stop + FLANK)
        own = np.pad(self.own, ((0, 0), (FLANK, FLANK)), "edge").repeat(SPECTRA_PER_TILE, axis=0)
        return np.asarray(self.grid.cells[:, spectra_of(self.rows)].take(bins, axis=2, mode="wrap") * own)

    def small_tiles(self, doppler: float, width: float) -> NDArray[np.complex64] | None:
        """Some cells, as (tiles, elements, cells), in tiles across which one emitter keeps one response.

        A signal that fills only a `width` of a few bins needs longer ones, to give each tile several cells.
        """
        if self.cells is None:
            return None
        elements, spectra, bins = self.cells.shape
        steady_spectra = 1 / (2 * math.pi * doppler)  # in which a path turns by one radian
        high = int(min(2 ** round(math.log2(max(steady_spectra, SPECTRA_PER_TILE / 2 / width, 1))), SPECTRA_PER_TILE))
        columns = math.ceil(bins * high / (2 * SPECTRA_PER_TILE))
        wide, count = bins // columns, spectra // high * columns
        chosen = np.linspace(0, count - 1, min(count, priors.MOST_CELLS // (high * wide))).astype(np.intp)
        times = (chosen % (spectra // high) * high)[:, None, None] + np.arange(high)[:, None]
        places = (chosen // (spectra // high) * bins // columns)[:, None, None] + np.arange(wide)
        cells = self.cells[:, times, places] * self.own[times // SPECTRA_PER_TILE, places]
        return np.ascontiguousarray(cells.reshape(elements, len(chosen), -1).transpose(1, 0, 2))


class _PowerMap:
    """One emitter's power in each tile of a piece."""

    def __init__(self, piece: _Piece, beam: Beam, noise: float, result: Result, index: int | None) -> None:
        self._piece, self._beam, self._noise, self._result, self.index = piece, beam, noise, result, index
        self.sums = piece.sums @ trace_weights(beam.form[None])[0].astype(np.float32)
        self.others: NDArray[np.float32] | None = None
        """The same for the piece's other emitters together."""

    def profile(self, rows: slice, bins: slice, axis: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The mean power at each step, and its standard error."""
        counts = np.maximum(self._piece.counts[rows, bins].sum(axis=axis), 1)
        levels = self.sums[rows, bins].sum(axis=axis, dtype=np.float64) / counts
        errors = self._beam.scatter / np.sqrt(counts * INDEPENDENT_SHARE, dtype=np.float64)
        if self.others is not None:
            others = self.others[rows, bins].sum(axis=axis) / counts
            errors = np.hypot(errors, priors.LEAK * np.minimum(others, levels.max()))
        return levels, errors

    def with_unseen(self, rows: slice, bins: slice) -> slice:
        """The `rows`, and those up to the piece's ends if none of them was seen."""
        seen = self._piece.counts[:, bins].any(axis=1)
        return slice(rows.start * bool(seen[: rows.start].any()), rows.stop if seen[rows.stop :].any() else len(seen))

    def detection(self, rows: slice, bins: slice, layout: Layout) -> Detection | None:
        piece, beam = self._piece, self._beam
        powers, errors = self.profile(rows, bins, 0)
        if not powers.sum() > 0:
            return None
        edges = piece.edges[rows.start : rows.stop + 1]
        levels, doubts = self.profile(rows, bins, 1)
        seen = piece.counts[rows, bins].any(axis=1)  # elsewhere, it was found before another took the tiles
        steps = np.where(seen, levels, levels[seen].mean()), doubts, edges
        if piece.cells is not None and extent(rows) <= SPECTRA_PER_TILE:
            steps = self._by_spectrum(piece.cells[:, spectra_of(rows), bins], piece.own[rows, bins], edges, layout)
        start, stop, unseen = _span(*steps, priors.LONGEST_FADE * layout.sample_rate)
        unseen += beam.wander * priors.FADE * layout.sample_rate
        length, band = edges[-1] - edges[0], slice(piece.bins.start + bins.start, piece.bins.start + bins.stop)
        spectrum = band, powers * length, (errors * length) ** 2, self._noise
        return Detection(
            start,
            stop,
            *spectrum,
            beam.response,
            beam.error,
            beam.wander,
            layout.tile + unseen,
            self._result,
            self.index,
            paths=beam.paths,
            hidden=(stop - start) * (1 - seen.mean()),
        )

    def _by_spectrum(
        self, cells: NDArray[np.complex64], own: NDArray[np.bool_], edges: NDArray[np.float64], layout: Layout
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """A short signal's profile in time, in finer steps than tiles."""
        cells = cells * own.repeat(SPECTRA_PER_TILE, axis=0)
        formed = np.tensordot(self._beam.form.astype(np.complex64), cells, 1)
        levels = np.einsum("esb,esb->s", cells.view(np.float32), formed.view(np.float32)) / cells.shape[-1]
        fine = np.minimum(edges[0] + layout.bins * np.arange(len(levels) + 1.0), edges[-1])
        return levels, np.full(len(levels), self._beam.scatter / math.sqrt(cells.shape[-1])), fine


def _span(
    levels: NDArray[Any], errors: NDArray[Any], edges: NDArray[Any], longest: float
) -> tuple[float, float, float]:
    """The start and stop of a profile in time, and how long it would take to see the signal again as it was last.

    A step at either end is as full as its power says. A signal that ends far below its usual level has faded, not
    stopped, so it is waited for up to the `longest` time.
    """
    levels = levels.astype(np.float64)
    total = max(float(levels.sum()), math.ulp(0))
    usual = max(float(levels @ levels - errors @ errors) / total, total / len(levels))
    run = best_run(levels - np.clip(priors.SIGMAS * errors, priors.LEAK * usual, usual / 4))
    first, stop = run.start, run.stop
    late, early = (
        1 - max(levels[end] / levels[inner], 0) if stop - first > 2 and levels[end] < 0.75 * levels[inner] > 0 else 0.0
        for end, inner in ((first, min(first + 1, stop - 1)), (stop - 1, stop - 2))
    )
    step, error = float(edges[stop] - edges[first]) / (stop - first), float(errors[first:stop].min())
    last = max(float(np.median(levels[max(stop - 3, first) : stop])), min(usual, error))
    usually, now = (step * priors.DETECTABLE * (error / level) ** 2 for level in (usual, last))
    unseen = max(usually, min(now * usual / last, longest / priors.CLEAR))
    return (
        float(edges[first] + late * step),
        float(edges[stop] - early * min(step, edges[stop] - edges[stop - 1])),
        unseen,
    )
