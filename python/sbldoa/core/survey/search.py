# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Searches a stream's stretches for emitters.

A stretch is searched together with the end of the one before, so that nothing short is lost at the seam. What it
leaves is summed into one row of a second, slow grid. The same search on that finds the signals that are too weak for
one stretch, but last.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import priors
from .beams import Noise
from .bearings import BearingSolver
from .bursts import find_bursts
from .clipping import without_products
from .detections import Detection
from .gathering import Stretch
from .layout import Layout
from .offsets import OffsetRemover
from .patch_solver import PatchSolver
from .patches import Patch, PatchFinder
from .pieces import is_skirt, joined
from .runs import Reals
from .sparks import Sparks
from .tiles import SPECTRA_PER_TILE, Grid, Tiles, by_bin, extent, spectra_of
from .tones import find_tones


class Found(NamedTuple):
    detections: list[list[Detection]]
    """For each of the layout's zones."""
    crowded: bool
    grid: Grid
    """The stretch, without its lead."""


class Search:
    """Finds the detections in one unbroken stream at one tuning, a stretch at a time.

    `gains` are what the channels have been divided by since their converters.
    """

    def __init__(self, layout: Layout, gains: NDArray[np.complex128], solver: BearingSolver, keep_dc: bool) -> None:
        array = solver.array_at(layout.bins // 2)
        self._layout, self._solver, self._patch_solver = layout, solver, PatchSolver(solver, layout)
        self._gains = gains
        self._offsets = None if keep_dc else OffsetRemover(array, self._gains)
        self._sparks = Sparks(layout, solver)
        self._slow = Tiles.empty(min(priors.SLOW_ROWS, 2 * layout.rows), layout.bins, array.elements)
        self.restart(0)

    def restart(self, position: int) -> None:
        """The next stretch continues none, and begins at sample `position`."""
        self._lead = self._unsearched = 0
        self._slow_edges = np.array([float(position)])
        self._earlier: list[list[Patch]] = [[] for _ in self._layout.zones]
        self._before: list[list[Detection]] = [[] for _ in self._layout.zones]
        self._recent: list[Detection] = []  # since the last slow search
        self._sparks.forget()

    def conclude(self, stretch: Stretch, broken: bool, only: slice | None) -> Found:
        """Search a stretch, or `only` some of its bins. If `broken`, it may be unfinished: `restart` next."""
        layout, (tiles, cells), lead = self._layout, stretch.room, self._lead
        edges = stretch.first + layout.bins / 2 + layout.tile * np.arange(-lead, stretch.rows + 1.0)
        edges[lead], edges[-1] = self._slow_edges[-1], stretch.end
        rows = slice(layout.lead - lead, layout.lead + stretch.rows)
        grid = Grid(tiles[rows], edges, cells[:, spectra_of(rows)])
        detections: list[list[Detection]] = [[] for _ in layout.zones]
        crowded, wanted = False, np.ones(layout.bins, bool) if only is None else _needed_for(only, grid)
        if stretch.rows:
            crowded = self._search(stretch, grid, detections, broken, wanted)
        if self._unsearched >= (1 if broken else priors.SLOW_PERIOD) and len(self._slow_edges) > 2:
            self._search_slowly(detections, wanted)
        if any(stretch.clipped):
            offsets = self._offsets.offsets if self._offsets else 0 * self._gains
            real = set(without_products(list(chain(*detections)), layout.bins, self._gains, offsets))
            detections = [[each for each in own if each in real] for own in detections]
        for zone, (own, before) in enumerate(zip(detections, self._before, strict=True)):
            late = [each for each in own if each.stop <= edges[lead]]  # found a stretch after what was beside them
            clicks = {each for each in late if any(_left_by(each, strong, grid) for strong in before)}
            wholes = joined([each for each in own if each not in clicks], before, grid, edges[lead], layout.tile)
            detections[zone] = [each for each in wholes if only is None or each.lies_in(only)]
            self._before[zone] = detections[zone] + [each for each in before if only and not each.lies_in(only)]
        if not broken:
            self._pass_on(stretch)
        return Found(detections, crowded, Grid(grid.tiles[lead:], edges[lead:], None))

    def _pass_on(self, stretch: Stretch) -> None:
        """Put what the search has left of a stretch's last rows before the next."""
        lead = self._lead = self._layout.lead
        (tiles, cells), (next_tiles, next_cells), taken = stretch.room, stretch.next_room, ~self._free[-lead:]
        for array, following in zip(tiles.arrays, next_tiles.arrays, strict=True):
            following[:lead] = array[-lead:]
            following[:lead][taken] = 0
        next_cells[:, : lead * SPECTRA_PER_TILE] = cells[:, -lead * SPECTRA_PER_TILE :]

    def _search(
        self, stretch: Stretch, grid: Grid, detections: list[list[Detection]], broken: bool, wanted: NDArray[np.bool_]
    ) -> bool:
        """Add to each zone's `detections`, and say whether any had too many."""
        layout, new = self._layout, slice(self._lead, len(grid.edges) - 1)
        bursts = [each for flash in stretch.flashes for each in find_bursts(flash, layout, self._solver)]
        if self._offsets is not None and grid.cells is not None:
            self._offsets.remove(grid.tiles[new], grid.cells[:, spectra_of(new)])
        totals = by_bin(grid.tiles.sums[new]), by_bin(grid.tiles.counts[new])
        noise, free, crowded = Noise.of(*totals), (grid.tiles.counts > 0) & wanted, False
        last, begun = grid.tiles.coherence[-1].copy(), np.zeros(layout.bins, bool)
        for zone, bins in enumerate(layout.zones):
            finder = PatchFinder(grid.tiles[:, bins], SPECTRA_PER_TILE, wanted[bins])
            patches, more = finder.search(priors.MOST_SIGNALS)
            patches += filter(None, (finder.follow(each, new.start) for each in self._earlier[zone]))
            self._earlier[zone] = [each for each in patches if each.rows.stop > new.stop - extent(new) / 2]
            patches = [_moved(each, bins.start) for each in patches]
            for each in patches:
                free[each.rows, each.bins] = False
            if not broken:  # what has only just begun is left for the next search, which sees more of it
                for each in [each for each in patches if each.rows.start == new.stop - 1]:
                    begun[each.bins] |= each.own[0]
                    patches.remove(each)
            found = self._patch_solver.detections(grid, patches, noise)
            detections[zone] += [each for each in found if not (stretch.dense and _could_be_impulses(each))]
            crowded |= more
        others = [
            *(() if crowded else find_tones(grid, free, layout, self._solver)),
            *bursts[: priors.MOST_SIGNALS],
        ]
        every = [each for own in detections for each in own] + others
        others += self._sparks.detections(stretch.impulses, noise.floor)
        for bins, own in zip(layout.zones, detections, strict=True):
            own.extend(each for each in others if bins.start - 0.5 <= each.centroid < bins.stop - 0.5)
        crowded |= len(bursts) > priors.MOST_SIGNALS
        self._free = free
        grid.tiles.coherence[:, ~wanted] = 0
        self._add_slow_row(grid.tiles[new], totals, grid.edges[-1], every)
        grid.tiles.coherence[-1, begun], free[-1, begun] = last[begun], True
        return crowded

    def _add_slow_row(self, tiles: Tiles, totals: tuple[Reals, Reals], end: float, seen: list[Detection]) -> None:
        """Coherence is summed too. Found from the summed tiles, it would spread a strong blip over its row."""
        slow, row = self._slow, len(self._slow_edges) - 1
        if row == len(slow.counts):
            for array in slow.arrays:
                array[: -priors.SLOW_PERIOD] = array[priors.SLOW_PERIOD :]
            self._slow_edges, row = self._slow_edges[priors.SLOW_PERIOD :], row - priors.SLOW_PERIOD
        slow.sums[row], slow.counts[row] = totals
        slow.coherence[row] = by_bin(tiles.coherence) / len(tiles.counts) ** 0.5
        slow.powers[row] = by_bin(tiles.powers) / len(tiles.counts)
        self._slow_edges = np.append(self._slow_edges, end)
        self._unsearched += 1
        self._recent += seen
        self._clear_slow([each for each in seen if each.stop - each.start > self._layout.bins])

    def _clear_slow(self, seen: list[Detection]) -> None:
        grid = Grid(self._slow, self._slow_edges, None)
        for each in seen:
            for array in self._slow[
                grid.rows_of(each.start, each.stop), max(each.bins.start - 1, 0) : each.bins.stop + 1
            ].arrays:
                array[:] = 0

    def _search_slowly(self, detections: list[list[Detection]], wanted: NDArray[np.bool_]) -> None:
        """Add to each zone's `detections`. What is still on the air is followed stretch by stretch from here on."""
        rows, self._unsearched = self._layout.rows, 0
        grid = Grid(self._slow[: len(self._slow_edges) - 1], self._slow_edges, None)
        tiles = replace(grid.tiles, coherence=grid.tiles.coherence.copy())
        noise = Noise.of(by_bin(tiles.sums), by_bin(tiles.counts))
        for zone, bins in enumerate(self._layout.zones):
            finder = PatchFinder(tiles[:, bins], rows * SPECTRA_PER_TILE, wanted[bins])
            for patch in finder.search(priors.MOST_SIGNALS)[0]:
                found = self._patch_solver.detections(grid, [_moved(patch, bins.start)], noise)
                own = [each for each in found if not any(_left_by(each, strong, grid) for strong in self._recent)]
                self._clear_slow(found)
                detections[zone] += own
                if own and patch.rows.stop == len(tiles.counts):
                    self._earlier[zone].append(replace(patch, coherence=patch.coherence / np.float32(rows**0.5)))
        self._recent = []


def _needed_for(only: slice, grid: Grid) -> NDArray[np.bool_]:
    """These bins, and those of the signals whose sidelobes or clipping products could pass for a signal in them."""
    levels, reach = grid.tiles.powers.sum(axis=0), 2 * extent(only) + priors.NEIGHBOURING_BINS
    needed = levels > priors.VALLEY * levels.max()
    needed[np.arange(only.start - reach, only.stop + reach) % len(needed)] = True
    return np.asarray(needed)


def _could_be_impulses(detection: Detection) -> bool:
    """Whether it is as far below its patch's strongest emitter as the impulses that were kept there."""
    levels = detection.result.power_db
    return bool(detection.index and 10 ** ((levels[0] - levels[detection.index]) / 10) > priors.ABOVE_IMPULSES)


def _left_by(faint: Detection, strong: Detection, grid: Grid) -> bool:
    """Whether it is what is left of the skirts of a signal that was seen at the time."""
    return faint.meets(strong) and faint.resembles(strong) and is_skirt(faint, strong, grid)


def _moved(patch: Patch, bins: int) -> Patch:
    return replace(patch, bins=slice(patch.bins.start + bins, patch.bins.stop + bins))
