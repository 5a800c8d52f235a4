# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""From patches to sightings: which emitters each patch holds, and when and where in it each one is."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import Array, wrap_degrees
from ..estimation.advice import STALE_ARRAY_ERROR
from ..estimation.estimator import Estimator
from ..estimation.result import Result
from .beams import PRECISION, noise_levels, power_maps
from .drift import drift_in
from .patches import Patch
from .tiles import INDEPENDENT_SHARE, Tiles, unpack

_MOST_PARTS, _NARROWEST_PART = 8, 8  # into which a wide patch is cut, and in bins
_BLEND_BINS, _BLEND_DEGREES = 2, 60.0  # the most that a blend is wide, and that its two sources are apart
_LEAST_MARGIN = 0.6  # for a further emitter in a patch
_LEAST_VOUCHED_MARGIN = 0.15  # for the strongest, for which the patch itself is evidence


@dataclass(frozen=True, eq=False)
class Sighting:
    """One emitter in one patch. Times count samples, and frequencies bins."""

    start: float
    stop: float
    bins: slice
    energies: NDArray[np.float64]
    """In each of `bins`: the power at an element, times the duration."""
    variances: NDArray[np.float64]
    """Those of the energies, from noise."""
    noise: float
    """The power in one bin."""
    margin: float
    """How many times as much evidence there is of it as it takes to find a signal."""
    result: Result
    """What the solver made of its patch."""
    index: int | None
    """Its place in the result's `angles`. None if it fits no bearing."""

    @cached_property
    def peak(self) -> float:
        """The power in its strongest bin."""
        return float(self.energies.max()) / (self.stop - self.start)

    @property
    def angle(self) -> float:
        return math.nan if self.index is None else float(self.result.angles[self.index])

    @property
    def angle_std(self) -> float:
        return math.nan if self.index is None else float(self.result.angle_std[self.index])


class PatchSolver:
    """Solves the patches of one tuning. `hertz` holds each bin's frequency, if that is known."""

    def __init__(self, estimator: Estimator, array: Array, hertz: NDArray[np.float64] | None) -> None:
        self._estimator, self._array, self._hertz = estimator, array, hertz
        self._spread = 0.0
        if hertz is not None:
            # Across a band, a wave's phases turn in proportion to the elements' places. That adds an eigenvalue
            # of this share of the wave's, times the square of the band's width in bins.
            middle = hertz[len(hertz) // 2]
            places = (array.at_frequency(middle) if array.in_metres else array).positions
            variance = np.linalg.eigvalsh(np.cov(places.T, bias=True))[-1]
            self._spread = float(variance * (2 * np.pi * (hertz[1] - hertz[0]) / middle) ** 2 / 12)

    def sightings(self, tiles: Tiles, patches: Sequence[Patch], edges: NDArray[np.float64]) -> list[Sighting]:
        """Row r of `tiles` lasts from sample `edges[r]` to the next. Where patches overlap, the smallest has a tile."""
        owners = np.full(tiles.counts.shape, -1, np.int16)
        for index in sorted(range(len(patches)), key=lambda index: -patches[index].area):
            owners[patches[index].rows, patches[index].bins] = index
        found: list[Sighting] = []
        levels = noise_levels(tiles)
        for index, patch in enumerate(patches):
            own, owned = tiles[patch.rows, patch.bins], owners[patch.rows, patch.bins] == index
            if not owned.all():
                own = Tiles(own.sums * owned[..., None], own.counts * owned)
            for part, low in self._parts(own, patch.bins.start):
                found += self._solve(part, low, edges[patch.rows.start : patch.rows.stop + 1], levels)
        return [sighting for sighting in found if not _is_blend(sighting, found)]

    def _parts(self, tiles: Tiles, low: int) -> list[tuple[Tiles, int]]:
        """A patch in as many parts as hide the change of the response across each, with their first bins."""
        count, width, parts = float(tiles.counts.sum()), tiles.counts.shape[1], 1
        if self._spread and count and width >= 2 * _NARROWEST_PART:
            powers = np.linalg.eigvalsh(unpack(tiles.sums.sum(axis=0).sum(axis=0), self._array.elements))
            ratio = self._cover(powers, width, count) / max(powers[0], PRECISION * powers[-1], np.finfo(float).tiny)
            parts = max(min(math.ceil(ratio**0.4), _MOST_PARTS, width // _NARROWEST_PART), 1)
        cuts = (width * part // parts for part in range(parts + 1))
        return [(tiles[:, left:right], low + left) for left, right in itertools.pairwise(cuts)]

    def _cover(self, powers: NDArray[np.float64], width: int, count: float) -> float:
        """The noise under which the eigenvalue that a patch's width adds would pass for sampling error."""
        return float(powers[-1] - powers[0]) * self._spread * width**2 * math.sqrt(count / len(powers))

    def _solve(
        self, tiles: Tiles, low: int, edges: NDArray[np.float64], levels: NDArray[np.float64]
    ) -> Iterator[Sighting]:
        elements, count = self._array.elements, float(tiles.counts.sum())
        by_bin = tiles.sums.sum(axis=0, dtype=np.float64)
        if count <= elements or not by_bin[:, -elements:].sum() > 0:
            return
        covariance, floor, loading = self._steady_covariance(tiles, by_bin, count)
        frequency = self._centre(by_bin[:, -elements:].sum(axis=1), tiles.counts.sum(axis=0) * floor * elements, low)
        loaded = covariance + loading * np.eye(elements)
        result = self._estimator.process_covariance(loaded, count * INDEPENDENT_SHARE, frequency)
        emitters = min(len(result.angles), elements - 1)
        if not emitters and result.array_error <= STALE_ARRAY_ERROR:
            return
        waves = np.ones((elements, 1), complex)  # one beam needs no model
        if emitters > 1:
            array = self._array if frequency is None else self._array.at_frequency(frequency)
            waves = array.response(result.angles[:emitters]) * 10 ** (result.power_db[:emitters] / 20)
        maps, noise = power_maps(tiles, covariance, levels, waves)
        for index, power_map in enumerate(maps):
            for start, stop, own, energies, variances, margin in power_map.bursts(edges):
                if margin > (_LEAST_MARGIN if index else _LEAST_VOUCHED_MARGIN):
                    bins, place = slice(low + own.start, low + own.stop), index if emitters else None
                    yield Sighting(start, stop, bins, energies, variances, noise, margin, result, place)

    def _steady_covariance(
        self, tiles: Tiles, by_bin: NDArray[np.float64], count: float
    ) -> tuple[NDArray[np.complex128], float, float]:
        """A patch's without its drift, its least eigenvalue, and the noise that covers what is left of the drift."""
        covariance = unpack(by_bin.sum(axis=0) / count, self._array.elements)
        powers, vectors = np.linalg.eigh(covariance)
        cover = self._cover(powers, len(by_bin), count)
        for steps in (np.ones(len(by_bin), np.float32) @ tiles.sums, by_bin):
            if (drift := drift_in(steps, count, powers, vectors)) is not None:
                cover += drift.trace().real ** 2 / powers[-1] * math.sqrt(count / len(powers))  # its second order
                covariance -= drift
                powers, vectors = np.linalg.eigh(covariance)
        floor = max(powers[0], PRECISION * powers[-1])
        return covariance, floor, max(cover - floor, PRECISION * powers[-1] - min(powers[0], 0))

    def _centre(self, powers: NDArray[np.float64], noise: NDArray[np.float32], low: int) -> float | None:
        """The frequency at which to steer: that of the power's centroid, where the bias of first order is nil."""
        if self._hertz is None or not self._array.in_metres:
            return None
        weights = np.maximum(powers - noise, 0) + np.finfo(float).tiny
        return float(weights @ self._hertz[low : low + len(weights)] / weights.sum())


def _is_blend(sighting: Sighting, others: Sequence[Sighting]) -> bool:
    """Whether it is where the skirts of two stronger signals meet, too weak there to be told apart."""
    bins = sighting.bins
    if bins.stop - bins.start > _BLEND_BINS:
        return False
    turns = [
        wrap_degrees(other.angle - sighting.angle)
        for other in others
        if other.bins.start <= bins.stop
        and bins.start <= other.bins.stop
        and other.start < (sighting.start + sighting.stop) / 2 < other.stop
        and other.result is not sighting.result
        and other.peak > 2 * sighting.peak
    ]
    return any(left < 0 < right < left + _BLEND_DEGREES for left, right in itertools.permutations(turns, 2))
