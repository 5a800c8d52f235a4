# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Gathers a stream's samples into stretches of tiles. It needs nothing from the search, so the two can run at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..calibration.calibration import Calibration
from ..calibration.rails import clipped_share
from .bursts import Flash
from .filter_bank import FilterBank
from .impulses import Impulse
from .layout import Layout
from .memory import empty_arrays
from .tiles import SPECTRA_PER_TILE, TILES_PER_BATCH, Tiles, spectra_of

_AT_ONCE = 2**19 + 2**18  # samples of all elements. Fewer would stay in the cache, but threads would wait for the GIL.
_STEPS = 4096  # of a converter, to which samples are rounded once their gains are undone

Room = tuple[Tiles, NDArray[np.complex64]]
"""Tiles and their cells, for the layout's `lead` rows and then a stretch."""


@dataclass
class Stretch:
    room: Room
    next_room: Room
    """The next stretch's. Only its lead may be written."""
    first: int
    """The number of its first sample."""
    rows: int = 0
    end: float = 0.0
    """The sample at which its last row ends."""
    impulses: list[Impulse] = field(default_factory=list)
    flashes: list[Flash] = field(default_factory=list)
    dense: bool = False
    """Whether impulses came too often to be left out."""
    clipped: list[float] = field(default_factory=list)
    """Each batch's share of samples at the converter's limits."""


class Gatherer:
    """Serves one tuning. The samples have already been divided by `gains`, and have yet to have the `calibration`."""

    def __init__(self, layout: Layout, gains: NDArray[np.complex128], calibration: Calibration | None) -> None:
        self._layout, self._gains, self._calibration = layout, gains, calibration
        elements, bins = len(gains), layout.bins
        self._overlap = bins + (0 if calibration is None else calibration.span)
        self._most_rows = TILES_PER_BATCH * max(_AT_ONCE // (elements * TILES_PER_BATCH * layout.tile), 1)
        self._bank = FilterBank(elements, bins)
        self._store = np.empty((elements, self._most_rows * layout.tile + self._overlap), np.complex64)
        self._stretch, self._held = Stretch(room := self._room(), room, 0), 0
        self._spare: Room | None = None

    @property
    def wanted(self) -> int:
        """How many more samples complete the stretch."""
        rows = self._layout.rows - self._stretch.rows
        return rows * self._layout.tile + self._overlap - self._held if rows else 0

    def restart(self, position: int) -> None:
        """Forget what has arrived. The next sample is number `position`."""
        self._stretch, self._held = Stretch(self._stretch.room, self._stretch.room, position), 0

    def push(self, rows: Sequence[NDArray[Any]]) -> None:
        """Take in at most `wanted` samples."""
        used, count, overlap = 0, len(rows[0]), self._overlap
        direct = all(row.dtype == np.complex64 and row.strides == (8,) for row in rows)
        while used < count:
            window = min(self._store.shape[1], self.wanted + self._held)
            step = min(count - used, window - self._held)
            if direct and used >= self._held and self._held + step == window:
                samples = [row[used - self._held : used + step] for row in rows]
            else:
                with np.errstate(over="ignore"):  # spectra that are not finite are left out
                    for stored, row in zip(self._store, rows, strict=True):
                        stored[self._held : self._held + step] = row[used : used + step]
                samples = list(self._store[:, :window])
            used, self._held = used + step, self._held + step
            if self._held == window:
                self._fill(samples)
                self._store[:, :overlap], self._held = [row[-overlap:] for row in samples], overlap

    def take(self, broken: bool, kept: bool) -> Stretch:
        """The stretch under way. If `broken`, the samples that are held make its last rows, and `restart` follows.

        The next one is gathered over it, unless it is to be `kept` until that has been taken.
        """
        layout, stretch = self._layout, self._stretch
        # A spectrum stands for the middle half of its window.
        stretch.end = stretch.first + stretch.rows * layout.tile + (self._held if broken else layout.bins / 2)
        if broken and self._held >= self._overlap + layout.bins:
            self._fill(list(self._store[:, : self._held]))
        if kept:
            stretch.next_room, self._spare = self._spare or self._room(), stretch.room
        self._stretch = Stretch(stretch.next_room, stretch.next_room, stretch.first + layout.stretch)
        return stretch

    def _room(self) -> Room:
        elements, bins, rows = len(self._gains), self._layout.bins, self._layout.lead + self._layout.rows
        cells, *tiles = empty_arrays((elements, rows * SPECTRA_PER_TILE, 2 * bins), *Tiles.shapes(rows, bins, elements))
        return Tiles(*tiles), cells.view(np.complex64)

    def _fill(self, samples: Sequence[NDArray[np.complex64]]) -> None:
        layout, stretch, bins = self._layout, self._stretch, self._layout.bins
        rows = -(-((len(samples[0]) - self._overlap) // bins) // SPECTRA_PER_TILE)
        batches, top = -(-rows // TILES_PER_BATCH), layout.lead + stretch.rows
        some = np.array([row[:: bins // 16 + 1] for row in samples])
        if (self._gains != 1).any():
            with np.errstate(invalid="ignore", divide="ignore"):
                some = some * self._gains[:, None]
                some = np.round(some * (_STEPS / np.abs(some.view(float)).max()))
        stretch.clipped += map(clipped_share, np.array_split(some, batches, axis=1))
        if self._calibration is not None:
            samples = list(self._calibration.apply(samples))
        new, first = slice(top, top + batches * TILES_PER_BATCH), stretch.first + stretch.rows * layout.tile
        cells = stretch.room[1][:, spectra_of(new)]
        blanked = self._bank.fill(stretch.room[0][new], cells, samples)
        stretch.impulses += [each._replace(time=first + each.time * bins) for each in blanked.impulses]
        stretch.flashes += [Flash.of(samples, cells, spectra, first) for spectra in blanked.bursts]
        stretch.dense |= blanked.dense
        stretch.rows += rows
