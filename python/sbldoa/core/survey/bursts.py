# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""When and where in its patch an emitter is, from its power in each tile."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .runs import runs_in
from .tiles import INDEPENDENT_SHARE

_SEEN = 140.0  # squared standard deviations of power: about what it takes for a patch to be found
_LEAK = 0.01  # the share of one emitter's power that may show in another's beam
_FLUKES = 3  # rows of noise that a run may have taken in at either end
_ALL = slice(None)


class Burst(NamedTuple):
    start: float
    stop: float
    bins: slice
    energies: NDArray[np.float64]
    variances: NDArray[np.float64]
    margin: float


class PowerMap(NamedTuple):
    """Each array is (rows, bins)."""

    sums: NDArray[np.float32]
    """The emitter's power less the noise, summed over each tile's spectra."""
    others: NDArray[np.float32] | None
    """The same for the patch's other emitters together."""
    counts: NDArray[np.float32]
    error: float
    """By how much noise makes one cell's power stray."""

    def bursts(self, edges: NDArray[np.float64]) -> Iterator[Burst]:
        """Row r lasts from sample `edges[r]` to the next."""
        for band in runs_in(np.divide(*self._profile(_ALL, _ALL, 0))):
            levels, errors = self._profile(_ALL, band, 1)
            for rows in runs_in(levels / errors):
                powers, errors = self._profile(rows, band, 0)
                length = edges[rows.stop] - edges[rows.start]
                if powers.sum() > 0:
                    start, stop = _span(levels[rows].tolist(), edges[rows.start :].tolist())
                    margin = float(np.sum((powers / errors) ** 2 - 1)) / _SEEN
                    yield Burst(start, stop, band, powers * length, (errors * length) ** 2, margin)

    def _profile(self, rows: slice, bins: slice, axis: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The mean power at each step, and its standard error."""
        counts = np.maximum(self.counts[rows, bins].sum(axis=axis), 1)
        levels = self.sums[rows, bins].sum(axis=axis, dtype=np.float64) / counts
        errors = self.error / np.sqrt(counts * INDEPENDENT_SHARE)
        if self.others is not None:
            others = self.others[rows, bins].sum(axis=axis) / counts
            errors = np.hypot(errors, _LEAK * np.minimum(others, levels.max()))
        return levels, errors


def _span(levels: list[float], edges: list[float]) -> tuple[float, float]:
    """The start and stop of a run of rows. One at either end is as full as its power says."""
    first, last, usual = 0, len(levels) - 1, sorted(levels)[len(levels) // 2]
    usual = max(usual, max(levels) / 4)  # noise may fill most of a short run
    if not last or usual <= 0:
        return edges[0], edges[last + 1]
    while levels[first] < usual / 4 and first < _FLUKES:
        first += 1
    while levels[last] < usual / 4 and last >= len(levels) - _FLUKES:
        last -= 1
    late, early = (0.0 if (share := levels[row] / usual) > 0.8 else 1 - max(share, 0.0) for row in (first, last))
    return edges[first] + late * (edges[first + 1] - edges[first]), edges[last + 1] - early * (
        edges[last + 1] - edges[last]
    )
