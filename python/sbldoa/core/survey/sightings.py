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
from ..estimation.estimator import Estimator
from ..estimation.result import Result
from .bursts import PowerMap
from .drift import drift_in
from .patches import Patch
from .tiles import INDEPENDENT_SHARE, Tiles, trace_weights, unpack

_MOST_PARTS = 8  # into which a wide patch is cut
_FITS_NOTHING = 0.2  # an `array_error` above this, with no bearing, is a signal that the array's model cannot explain
_BLEND_BINS, _BLEND_DEGREES = 2, 60.0  # the most that a blend is wide, and that its two sources are apart
_PRECISION = 1e-6  # of single-precision sums: nothing further below a signal can be told from their rounding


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
        for index, patch in enumerate(patches):
            own, owned = tiles[patch.rows, patch.bins], owners[patch.rows, patch.bins] == index
            if not owned.all():
                own = Tiles(own.sums * owned[..., None], own.counts * owned)
            found += self._solve(own, patch.bins.start, edges[patch.rows.start : patch.rows.stop + 1])
        return [sighting for sighting in found if not _is_blend(sighting, found)]

    def _solve(self, tiles: Tiles, low: int, edges: NDArray[np.float64], whole: bool = True) -> Iterator[Sighting]:
        elements, count, width = self._array.elements, float(tiles.counts.sum()), tiles.counts.shape[1]
        if count <= elements:
            return
        by_bin = tiles.sums.sum(axis=0, dtype=np.float64)
        covariance = unpack(by_bin.sum(axis=0) / count, elements)
        powers, vectors = np.linalg.eigh(covariance)
        if not powers[-1] > 0:
            return
        snapshots = count * INDEPENDENT_SHARE
        floor = max(powers[0], _PRECISION * powers[-1])
        # The noise under which the spread's eigenvalue would pass for sampling error.
        cover = (powers[-1] - floor) * self._spread * width**2 * math.sqrt(snapshots / elements)
        if whole and (parts := min(math.ceil((cover / floor) ** 0.4), _MOST_PARTS, width // 8)) > 1:
            for left, right in itertools.pairwise(width * part // parts for part in range(parts + 1)):
                yield from self._solve(tiles[:, left:right], low + left, edges, whole=False)
            return
        frequency = self._centre(by_bin[:, -elements:].sum(axis=1), tiles.counts.sum(axis=0) * floor * elements, low)
        for steps in (np.ones(width, np.float32) @ tiles.sums, by_bin):
            if (drift := drift_in(steps, count, powers, vectors)) is not None:
                cover += drift.trace().real ** 2 / powers[-1] * math.sqrt(snapshots / elements)  # its second order
                covariance -= drift
                powers, vectors = np.linalg.eigh(covariance)
        loading = max(cover - floor, _PRECISION * powers[-1])
        result = self._estimator.process_covariance(covariance + loading * np.eye(elements), snapshots, frequency)
        emitters = min(len(result.angles), elements - 1)
        if not emitters and result.array_error <= _FITS_NOTHING:
            return
        rank = max(emitters, 1)
        beams = vectors[:, -rank:].conj().T
        noise = max(float(powers[:-rank].mean()), floor)
        if rank > 1:
            beams = self._unmixing(result, frequency, beams, np.sqrt(np.maximum(powers[-rank:] - noise, 1e-3 * noise)))
        maps = tiles.sums @ self._power_weights(beams, vectors[:, :-rank])
        for index, beam in enumerate(beams):
            error = noise * float(np.vdot(beam, beam).real) / elements * math.sqrt(1 + 1 / (elements - rank))
            others = maps.sum(axis=-1) - maps[..., index] if rank > 1 else None
            powers_map = PowerMap(maps[..., index], others, tiles.counts, error)
            for start, stop, own, energies, variances, margin in powers_map.bursts(edges):
                if margin > (0.6 if index else 0.15):  # the patch itself vouches only for its strongest
                    bins = slice(low + own.start, low + own.stop)
                    yield Sighting(
                        start, stop, bins, energies, variances, noise, margin, result, index if emitters else None
                    )

    def _centre(self, powers: NDArray[np.float64], noise: NDArray[np.float32], low: int) -> float | None:
        """The frequency at which to steer: that of the power's centroid, where the bias of first order is nil."""
        if self._hertz is None or not self._array.in_metres:
            return None
        weights = np.maximum(powers - noise, 0) + np.finfo(float).tiny
        return float(weights @ self._hertz[low : low + len(weights)] / weights.sum())

    def _unmixing(
        self, result: Result, frequency: float | None, basis: NDArray[np.complex128], roots: NDArray[np.float64]
    ) -> NDArray[np.complex128]:
        """One row for each emitter, which passes it and nulls the others.

        Independent emitters' responses are the signal's square root times a unitary matrix. Taking the one that is
        nearest to plane waves keeps the nulls deep on an array that departs from its model.
        """
        rank = len(basis)
        array = self._array if frequency is None else self._array.at_frequency(frequency)
        waves = array.response(result.angles[:rank]) * 10 ** (result.power_db[:rank] / 20)
        left, _, right = np.linalg.svd(roots[:, None] * (basis @ waves))
        rotation = left @ right
        lengths = np.linalg.norm(roots[:, None] * rotation, axis=0)
        return np.asarray(lengths[:, None] * (rotation.conj().T / roots) @ basis)

    def _power_weights(self, beams: NDArray[np.complex128], quiet: NDArray[np.complex128]) -> NDArray[np.float32]:
        """Turns a tile into each beam's power at an element, less the noise that the `quiet` directions show there."""
        forms = beams.conj()[:, :, None] * beams[:, None, :]
        forms -= np.einsum("kii->k", forms)[:, None, None] * (quiet @ quiet.conj().T / quiet.shape[1])
        return (trace_weights(forms).T / len(quiet)).astype(np.float32)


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
