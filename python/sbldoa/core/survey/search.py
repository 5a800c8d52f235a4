# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Gathers a stream into stretches of tiles, and searches each for emitters.

What a stretch leaves unclaimed is summed into one row of a second, slow grid. The same search on that finds the
signals that are too weak for one stretch, but last.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..calibration.calibration import Calibration
from .layout import Layout
from .patches import Field, Patch, empty_field, find_patches, write_coherence
from .sightings import PatchSolver, Sighting
from .tiles import SPECTRA_PER_TILE, TILES_PER_BATCH, FilterBank, Tiles

MAX_SIGNALS = 128
"""The most patches that one stretch may hold."""
SLOW_PERIOD = 4
"""How many stretches pass between searches of the slow grid."""
_SLOW_ROWS = 32


class Found(NamedTuple):
    sightings: list[list[Sighting]]
    """For each of the layout's zones."""
    crowded: bool
    tiles: Tiles
    """Only valid until the search is next used."""
    edges: NDArray[np.float64]
    """The sample at which each row of `tiles` starts, and at which the last one ends."""


class Search:
    def __init__(
        self, layout: Layout, elements: int, calibration: Calibration | None, solver: PatchSolver, keep_dc: bool
    ) -> None:
        bins, self._span = layout.bins, 0 if calibration is None else calibration.span
        self._layout, self._calibration, self._solver = layout, calibration, solver
        self._bank = FilterBank(elements, bins, keep_dc)
        self._tiles, self._field = Tiles.empty(layout.rows, bins, elements), empty_field(layout.rows, bins, elements)
        self._slow = Tiles.empty(min(_SLOW_ROWS, 2 * layout.rows), bins, elements)
        self._slow_field = empty_field(len(self._slow.counts), bins, elements)
        self._batch = TILES_PER_BATCH * layout.tile
        self._window = self._batch + bins + self._span  # the samples that a batch needs
        self._store = np.empty((elements, self._window), np.complex64)
        self.restart(0)

    @property
    def wanted(self) -> int:
        batches = (self._layout.rows - self._rows) // TILES_PER_BATCH
        return (batches - 1) * self._batch + self._window - self._held if batches else 0

    def restart(self, position: int) -> None:
        """Forget what has arrived. The next sample is number `position`."""
        self._held = self._rows = self._unsearched = 0
        self._first = position  # of the stretch under way
        self._slow_edges = [float(position)]

    def push(self, rows: Sequence[NDArray[Any]]) -> None:
        """Take in at most `wanted` samples."""
        used, count, overlap = 0, len(rows[0]), self._window - self._batch
        direct = all(row.dtype == np.complex64 and row.strides == (8,) for row in rows)
        while used < count:
            if direct and used >= self._held and count - used + self._held >= self._window:
                self._fill([row[used - self._held :][: self._window] for row in rows])
                used += self._window - self._held
                self._store[:, :overlap] = [row[used - overlap : used] for row in rows]
                self._held = overlap
                continue
            step = min(count - used, self._window - self._held)
            with np.errstate(over="ignore"):  # spectra that are not finite are left out
                for stored, row in zip(self._store, rows, strict=True):
                    stored[self._held : self._held + step] = row[used : used + step]
            used, self._held = used + step, self._held + step
            if self._held == self._window:
                self._fill(list(self._store))
                self._store[:, :overlap], self._held = self._store[:, self._batch :], overlap

    def conclude(self, broken: bool) -> Found:
        """Search the stretch under way. If `broken`, it may be unfinished, and `restart` must follow."""
        layout, rows = self._layout, self._rows
        end = self._first + rows * layout.tile + layout.bins / 2  # a spectrum stands for the middle of its window
        if broken:
            end = self._first + rows * layout.tile + self._held
            if (spectra := (self._held - self._span) // layout.bins - 1) > 0:
                self._fill(list(self._store[:, : self._held]))
                rows += -(-spectra // SPECTRA_PER_TILE)
        edges = self._first + layout.bins / 2 + layout.tile * np.arange(rows + 1.0)
        edges[0], edges[-1] = self._slow_edges[-1], end
        tiles = self._tiles[:rows]
        sightings, patches, crowded = self._search(tiles, self._field[:rows], edges, SPECTRA_PER_TILE)
        if rows:
            self._remember(tiles, patches, end)
        if self._unsearched >= (1 if broken else SLOW_PERIOD) and len(self._slow_edges) > 2:
            for known, faint in zip(sightings, self._search_slowly(), strict=True):
                known.extend(faint)
        self._first, self._rows = self._first + layout.stretch, 0
        return Found(sightings, crowded, tiles, edges)

    def _fill(self, rows: Sequence[NDArray[np.complex64]]) -> None:
        if self._calibration is not None:
            rows = list(self._calibration.apply(rows))
        batch = slice(self._rows, self._rows + TILES_PER_BATCH)
        self._bank.fill(self._tiles[batch], rows)
        write_coherence(self._field[batch], self._tiles[batch])
        self._rows = batch.stop

    def _search(
        self, tiles: Tiles, field: Field, edges: NDArray[np.float64], spectra: int
    ) -> tuple[list[list[Sighting]], list[Patch], bool]:
        sightings, claimed, crowded = [], [], False
        for zone in self._layout.zones:
            part = field[:, zone].copy() if self._layout.channels else field  # channels may overlap
            patches, more = find_patches(part, tiles[:, zone], MAX_SIGNALS, spectra)
            patches = [
                replace(patch, bins=slice(patch.bins.start + zone.start, patch.bins.stop + zone.start))
                for patch in patches
            ]
            sightings.append(self._solver.sightings(tiles, patches, edges))
            claimed += patches
            crowded |= more
        return sightings, claimed, crowded

    def _remember(self, tiles: Tiles, patches: list[Patch], end: float) -> None:
        """Coherence is summed too. Found from the summed tiles, it would spread a strong blip over its row."""
        slow, grids = self._slow, (self._slow.sums, self._slow.counts, self._slow_field)
        if len(self._slow_edges) > len(slow.counts):
            for grid in grids:
                grid[:-SLOW_PERIOD] = grid[SLOW_PERIOD:]
            del self._slow_edges[:SLOW_PERIOD]
        row, rows = len(self._slow_edges) - 1, len(tiles.counts)
        for grid, part in zip(grids, (tiles.sums, tiles.counts, self._field[:rows]), strict=True):
            part.sum(axis=0, out=grid[row])
        self._slow_field[row] /= np.sqrt(rows)
        for patch in patches:
            self._clear(slice(row, row + 1), patch.bins, skirt=2 + (patch.bins.stop - patch.bins.start) // 4)
        self._slow_edges.append(end)
        self._unsearched += 1

    def _search_slowly(self) -> list[list[Sighting]]:
        self._unsearched, rows = 0, len(self._slow_edges) - 1
        field, spectra = self._slow_field[:rows].copy(), self._layout.rows * SPECTRA_PER_TILE
        sightings, patches, _ = self._search(self._slow[:rows], field, np.array(self._slow_edges), spectra)
        for patch in patches:
            self._clear(patch.rows, patch.bins, skirt=1)
        return sightings

    def _clear(self, rows: slice, bins: slice, skirt: int) -> None:
        for grid in (self._slow.sums, self._slow.counts, self._slow_field):
            grid[rows, max(bins.start - skirt, 0) : bins.stop + skirt] = 0
