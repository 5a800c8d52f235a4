# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings on a local plane, grouped by the site where they were taken.

A site is a fixed station or a section of road. Its bearings share their errors and their reflections, so it is one
observation however many it gives.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtrc

from .geodesy import destination, geodesic
from .sample import Bearings, Floats

Flags = NDArray[np.bool_]

POSITION_ERROR = 3.0
"""Metres, of a consumer GPS receiver."""

_SECTION = 250.0  # metres of road that share their surroundings
_LEAST_SECTIONS = 8  # across a small area, since whatever is found from there is near
_CHANCE = 0.02  # that a site's wild bearings hold a clump that is taken for a steady direction
_LEAST_WINDOW = np.radians(2.0)
_WIDEST_SCATTER = np.radians(20.0)
_LAGS = (1, 2, 3, 4)  # so that emitters that take turns are also compared with themselves


class Sites:
    """Bearings sorted by site. Points are complex metres, north + j east, so that their argument is a bearing."""

    def __init__(self, bearings: Bearings) -> None:
        self._origin = _middle(bearings)
        leaving, arriving, metres = geodesic(self._origin, bearings[:2])
        points = metres * np.exp(1j * np.radians(leaving))
        self.extent = max(float(np.hypot(np.ptp(points.real), np.ptp(points.imag))), POSITION_ERROR)
        self.section_m = float(np.clip(self.extent / _LEAST_SECTIONS, 4 * POSITION_ERROR, _SECTION))
        site = _group(points, self.section_m)
        order = np.argsort(site, kind="stable")
        self.bearings, self.site, self.points = bearings.take(order), site[order], points[order]
        self.directions = np.radians(bearings.bearings + np.where(metres > 0, leaving - arriving, 0.0))[order]
        self.variances = np.radians(self.bearings.std) ** 2
        self.variances *= self._understatement() ** 2
        self.sizes = np.bincount(site)
        self.count = len(self.sizes)
        self._starts = np.cumsum(self.sizes) - self.sizes
        self.centres = self.sum(self.points) / self.sizes
        self.is_road = self.sum(abs(self.points - self.centres[self.site])) / self.sizes > self.section_m / 10
        self.steady = self._find_steady()

    def sum(self, values: NDArray[np.generic]) -> Floats:
        """Over each site's bearings, along the last axis."""
        return np.add.reduceat(values, self._starts, axis=-1)

    def shares(self, left: Flags) -> Floats:
        """Each bearing's share of its site's say. Steady ones inherit the share of those that are no longer `left`."""
        remaining = np.maximum(self.sum(left.astype(float)), 1)
        # Where most bearings are steady, the others are most likely wild.
        strays = np.maximum(1 - self.sum(self.steady.astype(float)) / self.sizes, 1e-3) / self.sizes
        return np.where(self.steady, left / remaining[self.site], left * strays[self.site])

    def position_of(self, point: complex) -> tuple[float, float]:
        return destination(self._origin, float(np.degrees(np.angle(point))), float(abs(point)))

    def _understatement(self) -> float:
        """How many times further than stated a site's successive bearings scatter, or 1.

        Their differences have a peak at zero, whatever wild bearings and other emitters add. Its width is where
        doubling a window no longer comes near to doubling what it holds.
        """
        later = np.concatenate([np.arange(lag, len(self.site)) for lag in _LAGS])
        earlier = np.concatenate([np.arange(len(self.site) - lag) for lag in _LAGS])
        later, earlier = np.array([later, earlier])[:, self.site[later] == self.site[earlier]]
        turns = abs(np.angle(np.exp(1j * (self.directions[later] - self.directions[earlier]))))
        scores = np.sort(turns / np.sqrt(self.variances[later] + self.variances[earlier]))
        factors = 1.25 ** np.arange(50)
        factors = factors[factors**2 * np.median(self.variances) < _WIDEST_SCATTER**2]
        within, twice = np.searchsorted(scores, [factors, 2 * factors])
        # A Gaussian gives 1.4 at one standard error; the margin is two standard errors of the count.
        peaked = factors[
            (twice < 1.55 * within) & (twice < 2 * within - 2 * np.sqrt(twice)) & (twice > len(scores) / 10)
        ]
        return float(peaked[0]) if len(peaked) else 1.0

    def _find_steady(self) -> Flags:
        """Which bearings point where their site's others do, more often than wild ones would."""
        window = np.clip(2 * np.sqrt(self.variances), _LEAST_WINDOW, np.pi / 2)
        keys = 6 * np.pi * self.site + self.directions % (2 * np.pi)
        around = np.sort(np.concatenate([keys - 2 * np.pi, keys, keys + 2 * np.pi]))
        others = np.searchsorted(around, keys + window) - np.searchsorted(around, keys - window) - 1
        steady = np.zeros(len(keys), bool)
        for _ in range(2):  # the first pass takes all for wild, and the second only those that it left
            wild = (self.sum(1.0 - steady) + 1)[self.site]
            steady = (others > 1) & (wild * pdtrc(np.maximum(others - 1, 0), wild * window / np.pi) < _CHANCE)
        return steady


def _middle(bearings: Bearings) -> tuple[float, float]:
    """The position nearest the median, also across the date line."""
    latitudes, longitudes = np.radians(bearings[:2])
    flat = np.cos(latitudes) * np.exp(1j * longitudes)
    vectors = np.column_stack([flat.real, flat.imag, np.sin(latitudes)])
    index = np.argmin(np.linalg.norm(vectors - np.median(vectors, axis=0), axis=1))
    return bearings.latitudes[index], bearings.longitudes[index]


def _group(points: NDArray[np.complex128], radius: float) -> NDArray[np.intp]:
    """Each point's site: the first that has none starts one, and takes all that are near."""
    site, waiting, number = np.zeros(len(points), np.intp), np.arange(len(points)), 0
    while len(waiting):
        site[waiting] = number
        waiting, number = waiting[abs(points[waiting] - points[waiting[0]]) > radius], number + 1
    return site
