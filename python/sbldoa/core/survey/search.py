# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Gathers a stream into stretches of tiles, and searches each for emitters.

What a stretch leaves unclaimed is summed into one row of a second, slow grid. The same search on that finds the
signals that are too weak for one stretch, but last.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..calibration.calibration import Calibration
from .layout import Layout
from .patches import Field, Patch, empty_field, find_patches, follow, write_coherence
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


@dataclass
class _Grid:
    """Tiles and their coherence. The rows in use lie between `edges`, which count samples."""

    tiles: Tiles
    field: Field
    edges: NDArray[np.float64]

    @classmethod
    def empty(cls, rows: int, bins: int, elements: int) -> _Grid:
        return cls(Tiles.empty(rows, bins, elements), empty_field(rows, bins, elements), np.zeros(1))

    @property
    def rows(self) -> int:
        return len(self.edges) - 1

    @property
    def arrays(self) -> tuple[NDArray[np.float32], ...]:
        return self.tiles.sums, self.tiles.counts, self.field

    def clear(self, rows: slice, bins: slice, skirt: int) -> None:
        for array in self.arrays:
            array[rows, max(bins.start - skirt, 0) : bins.stop + skirt] = 0


class Search:
    """Finds the sightings in one unbroken stream at one tuning, a stretch at a time."""

    def __init__(
        self, layout: Layout, elements: int, calibration: Calibration | None, solver: PatchSolver, keep_dc: bool
    ) -> None:
        bins, self._span = layout.bins, 0 if calibration is None else calibration.span
        self._layout, self._calibration, self._solver = layout, calibration, solver
        self._bank = FilterBank(elements, bins, keep_dc)
        self._now, self._before = (_Grid.empty(layout.rows, bins, elements) for _ in range(2))
        self._slow = _Grid.empty(min(_SLOW_ROWS, 2 * layout.rows), bins, elements)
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
        self._before.edges = self._slow.edges = np.array([float(position)])
        self._earlier: list[list[Patch]] = [[] for _ in self._layout.zones]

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
        now, slow = self._now, self._slow
        now.edges = self._edges(broken)
        patches, crowded = self._patches(now, now.field[: now.rows], SPECTRA_PER_TILE)
        if now.rows:
            self._add_slow_row()
        sightings = [self._sightings(zone, own) for zone, own in enumerate(patches)]
        if self._unsearched >= (1 if broken else SLOW_PERIOD) and slow.rows > 1:
            self._search_slowly(sightings)
        self._first, self._rows = self._first + self._layout.stretch, 0
        self._now, self._before = self._before, now
        return Found(sightings, crowded, now.tiles[: now.rows], now.edges)

    def _fill(self, rows: Sequence[NDArray[np.complex64]]) -> None:
        if self._calibration is not None:
            rows = list(self._calibration.apply(rows))
        batch = slice(self._rows, self._rows + TILES_PER_BATCH)
        self._bank.fill(self._now.tiles[batch], rows)
        write_coherence(self._now.field[batch], self._now.tiles[batch])
        self._rows = batch.stop

    def _edges(self, broken: bool) -> NDArray[np.float64]:
        """Those of the stretch under way. If `broken`, the samples that are held make its last tiles."""
        layout, rows = self._layout, self._rows
        middle = layout.bins / 2  # a spectrum stands for the middle half of its window
        end = self._first + rows * layout.tile + (self._held if broken else middle)
        if broken and (spectra := (self._held - self._span) // layout.bins - 1) > 0:
            self._fill(list(self._store[:, : self._held]))
            rows += -(-spectra // SPECTRA_PER_TILE)
        edges = self._first + middle + layout.tile * np.arange(rows + 1.0)
        edges[0], edges[-1] = self._before.edges[-1], end
        return edges

    def _patches(self, grid: _Grid, field: Field, spectra: int) -> tuple[list[list[Patch]], bool]:
        """Each zone's, and whether any zone had too many."""
        patches, crowded = [], False
        for zone in self._layout.zones:
            found, more = find_patches(field[:, zone], grid.tiles[: grid.rows, zone], MAX_SIGNALS, spectra)
            moved = (slice(patch.bins.start + zone.start, patch.bins.stop + zone.start) for patch in found)
            patches.append([replace(patch, bins=bins) for patch, bins in zip(found, moved, strict=True)])
            crowded |= more
        return patches, crowded

    def _sightings(self, zone: int, patches: list[Patch]) -> list[Sighting]:
        """Those of a zone's `patches`, and of the ends of faint ones that a stretch's edge has cut off."""
        now, before = self._now, self._before
        tails = [follow(now.field[: now.rows], each, True) for each in self._earlier[zone]]
        early = [each for each in patches if each.rows.start < now.rows / 2]
        heads = [follow(before.field[: before.rows], each, False) for each in early]
        patches = patches + list(filter(None, tails))
        self._earlier[zone] = [each for each in patches if each.rows.stop > now.rows / 2]
        return self._solve(now, patches) + self._solve(before, list(filter(None, heads)))

    def _solve(self, grid: _Grid, patches: list[Patch]) -> list[Sighting]:
        """What is seen is taken off the slow grid, with what is left of its skirts."""
        if not patches:
            return []
        sightings = self._solver.sightings(grid.tiles[: grid.rows], patches, grid.edges)
        for each in sightings:
            top, bottom = np.searchsorted(self._slow.edges, [each.start + 1, each.stop - 1])
            self._slow.clear(slice(max(top - 1, 0), bottom), each.bins, 2 + (each.bins.stop - each.bins.start) // 4)
        return sightings

    def _search_slowly(self, sightings: list[list[Sighting]]) -> None:
        """Add to each zone's `sightings`. What is still on the air is followed stretch by stretch from here on."""
        slow, rows, self._unsearched = self._slow, self._layout.rows, 0
        for zone, faint in enumerate(self._patches(slow, slow.field[: slow.rows].copy(), rows * SPECTRA_PER_TILE)[0]):
            sightings[zone] += self._solve(slow, faint)
            lasting = (each for each in faint if each.rows.stop == slow.rows)
            self._earlier[zone] += [replace(each, coherence=each.coherence / np.float32(rows**0.5)) for each in lasting]

    def _add_slow_row(self) -> None:
        """Coherence is summed too. Found from the summed tiles, it would spread a strong blip over its row."""
        now, slow = self._now, self._slow
        if slow.rows == len(slow.field):
            for array in slow.arrays:
                array[:-SLOW_PERIOD] = array[SLOW_PERIOD:]
            slow.edges = slow.edges[SLOW_PERIOD:]
        for array, part in zip(slow.arrays, now.arrays, strict=True):
            part[: now.rows].sum(axis=0, out=array[slow.rows])
        slow.field[slow.rows] /= np.sqrt(now.rows)
        slow.edges = np.append(slow.edges, now.edges[-1])
        self._unsearched += 1
