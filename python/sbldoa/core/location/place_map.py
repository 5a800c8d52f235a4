# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The probability of each place, on square cells that are finest where it is greatest."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from . import priors
from .bearings import Floats, Points
from .geodesy import Plane
from .likelihood import Likelihood
from .weights import quantile

_QUARTERS = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]) / 4
_SPLIT, _ROUNDS = 12, 16  # cells in a round, and the most rounds
_FINE = 0.04  # of the probability, in the cell that has most


def _unit_cells() -> tuple[Points, Floats]:
    """A square of half-width 1, in frames whose cells are each twice as large as the last one's."""
    inner, frame = ((np.arange(count) + 0.5) * 2 / count - 1 for count in (8, 4))
    inner, frame = ((each[:, None] + 1j * each).ravel() for each in (inner, frame))
    frame, scales = frame[abs(frame) > 0.5], 2.0 ** np.arange(1, 8)
    sizes = np.append(np.full(len(inner), 1 / 4), np.repeat(scales / 2, len(frame)))
    return np.append(inner, np.outer(scales, frame)), sizes


_FIRST = _unit_cells()
np.empty(1 << 19)  # once glibc has freed so large a block, it keeps our temporaries' pages, which saves a third


class Grid(NamedTuple):
    """Arrays of one shape. Rows run north and columns east, closest together where the emitter is likeliest."""

    latitudes: Floats
    longitudes: Floats
    density: Floats
    """Probability for each square metre."""


class PlaceMap(NamedTuple):
    """Where an emitter may be. `grid` and `contours` give it in degrees."""

    plane: Plane
    centres: Points
    sizes: Floats
    masses: Floats
    """Each cell's probability."""

    def grid(self, nodes: int = 64) -> Grid:
        """The part of the map that holds 98% of the probability."""
        north, east, density, _ = self._raster(nodes)
        return Grid(*self.plane.positions(north[:, None] + 1j * east), density)

    def contours(
        self, shares: tuple[float, ...] = (0.95, 0.8, 0.5), nodes: int = 32
    ) -> dict[float, list[list[Floats]]]:
        """For each share of the probability, the smallest area that holds it.

        An area is a list of polygons. Each is its outline and then its holes, as rows of (latitude, longitude).
        """
        from contourpy import contour_generator

        north, east, density, masses = self._raster(nodes)
        order = np.argsort(-density, axis=None)
        levels = np.interp(shares, np.cumsum(masses.flat[order]), density.flat[order])
        tracer = contour_generator(east, north, np.log(density + 1e-3 * levels.min()), fill_type="OuterOffset")
        return {
            share: [
                np.split(np.column_stack(self.plane.positions(points @ [1j, 1])), offsets[1:-1])
                for points, offsets in zip(*tracer.filled(np.log(level), np.inf), strict=True)
            ]
            for share, level in zip(shares, levels, strict=True)
        }

    def mixed(self, other: PlaceMap, share: float) -> PlaceMap:
        """If there is this chance that the other map is the right one."""
        centres = self.plane.points(*other.plane.positions(other.centres))[0]
        masses = np.append((1 - share) * self.masses, share * other.masses)
        return PlaceMap(self.plane, np.append(self.centres, centres), np.append(self.sizes, other.sizes), masses)

    def course_from(self, point: complex) -> tuple[float, float]:
        """The likeliest direction on the plane, and the degrees to either side that hold two thirds of the map."""
        units = np.exp(1j * np.angle(self.centres - point))
        pulls = self.masses**1.5 / self.sizes  # the ridges count for more than the floor all around
        best = pulls @ units
        for _ in range(3):  # of a line array's two lobes, it climbs the higher
            best = pulls * np.exp(4 * (units * np.exp(-1j * np.angle(best))).real) @ units
        spread = quantile(abs(np.angle(units * np.conj(best), deg=True)), self.masses, 2 / 3)
        return float(np.angle(best, deg=True)), spread

    def ellipse(self, centre: complex) -> Floats:
        """The one about `centre` that holds 95%, as a matrix whose eigenvalues are the squared half-axes."""
        offsets = np.array([(self.centres - centre).real, (self.centres - centre).imag])
        shape, weights = np.eye(2), self.masses
        for _ in range(3):  # its shape is that of what it holds, whatever lies far outside
            squares = (np.linalg.inv(shape) @ offsets * offsets).sum(axis=0)
            weights = self.masses * (squares <= quantile(squares, self.masses, 0.96))
            shape = offsets * weights @ offsets.T + np.eye(2) * (weights @ self.sizes**2 / 12)
        inverse = np.linalg.inv(shape)
        squares = (inverse @ offsets * offsets).sum(axis=0) + np.trace(inverse) * self.sizes**2 / 12
        return np.asarray(shape * quantile(squares, self.masses, 0.95))

    def _raster(self, nodes: int) -> tuple[Floats, Floats, Floats, Floats]:
        """The axes, and each node's density and probability. Each cell is spread as a Gaussian."""
        densities = self.masses / self.sizes**2
        shown = densities >= quantile(densities, self.masses, 0.02)
        masses, sizes, axes, kernels = self.masses[shown], self.sizes[shown], [], []
        for along in (self.centres[shown].real, self.centres[shown].imag):
            even = np.linspace((along - 1.5 * sizes).min(), (along + 1.5 * sizes).max(), nodes)
            edges, weights = np.append(along - sizes / 2, along + sizes / 2), np.tile(masses, 2)
            order = np.argsort(edges)
            fine = np.union1d(even, edges)
            steps = np.interp(fine, edges[order], np.cumsum(weights[order]), left=0) / weights.sum()
            steps += (fine - fine[0]) / np.ptp(fine)  # half of the nodes follow the probability, and half are even
            axes.append(axis := np.interp(np.linspace(0, 2, nodes), steps, fine))
            widths = np.maximum(sizes, np.interp(along, axis, np.gradient(axis))) / 2
            kernel = np.exp(-np.minimum(((axis[:, None] - along) / widths) ** 2 / 2, 50))
            kernels.append(kernel / (np.gradient(axis) @ kernel))
        density = kernels[0] * masses @ kernels[1].T
        return axes[0], axes[1], density, density * np.outer(*map(np.gradient, axes))


class Posterior(NamedTuple):
    map: PlaceMap
    peak: complex
    evidence: float
    """The log of the odds that the bearings point at some place, against chance."""
    chances: Floats
    """Those of the surroundings, at the peak."""


def first_cells(likelihood: Likelihood) -> tuple[complex, float, Points, Floats]:
    """The stations' middle, the prior's reach from there, and the coarse cells that cover it all."""
    shares = likelihood.weights.shares / likelihood.weights.shares.sum()
    apart = abs(likelihood.points - (middle := shares @ likelihood.points))
    reach = math.sqrt(shares @ apart**2 + priors.LEAST_AREA**2)
    half = max(1.3 * float(apart.max()), reach)
    return middle, reach, middle + half * _FIRST[0], half * _FIRST[1]


def posterior(likelihood: Likelihood) -> Posterior:
    """Splits the cells that hold most until none holds much."""
    middle, reach, centres, sizes = first_cells(likelihood)

    def weighed(centres: Points, sizes: Floats) -> Floats:
        """The prior is flat near the stations, and then falls with a power of the distance."""
        tails = likelihood.tails[:, None]
        prior = np.sinc(2 / tails) / np.pi * (sizes / reach) ** 2 / (1 + (abs(centres - middle) / reach) ** tails)
        return np.asarray(likelihood.log(centres, sizes) + np.log(prior))

    logs = weighed(centres, sizes)
    for left in range(_ROUNDS, -1, -1):
        tops = logs.max(axis=1, keepdims=True)
        maps = np.exp(np.maximum(logs - tops, -600))
        totals = maps.sum(axis=1)
        evidence = tops[:, 0] + np.log(totals)
        odds = evidence - (1 - likelihood.trust) * np.maximum(evidence - evidence[-1], 0)
        chances = likelihood.chances * np.exp(odds - odds.max())
        chances /= chances.sum() * totals
        masses = chances @ maps
        if not left or (masses.max() < _FINE and left <= _ROUNDS - 2):
            break
        split, kept = (order := np.argpartition(-masses, _SPLIT))[:_SPLIT], order[_SPLIT:]
        new = (centres[split, None] + sizes[split, None] * _QUARTERS).ravel(), np.repeat(sizes[split] / 2, 4)
        centres, sizes = np.append(centres[kept], new[0]), np.append(sizes[kept], new[1])
        logs = np.hstack([logs[:, kept], weighed(*new)])
    best = (masses / sizes**2).argmax()
    whole = float(np.logaddexp.reduce(evidence + np.log(likelihood.chances)))
    there = chances * maps[:, best] / masses[best]
    return Posterior(PlaceMap(likelihood.plane, centres, sizes, masses), centres[best], whole, there)
