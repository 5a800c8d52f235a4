# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A town of rectangular blocks, and the paths by which a transmitter reaches its streets.

A path comes over the roofs, off a wall, or by way of something that scatters, such as a corner, a gable or a lamp.
Each straight leg loses what the worst roof in its way would take as a knife edge. Points are metres, north + j east.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.array.geometry import SPEED_OF_LIGHT, wrap_degrees
from .propagation import Multipath, Reflection

_HALF_WIDTH = 900.0  # metres, of the town; open country lies beyond
_HALF_STREET = 9.0
_CAR_HEIGHT = 1.8
_WALL_DB = -7.0
_ROOFS_DB = 0.03  # for each metre behind roofs, since one knife edge stands for many
_SCATTERERS = 1500
_CROSS_SECTION = 20.0  # dB over a square metre, of the median scatterer
_ALONG = (np.arange(48) + 0.5) / 48  # where a leg is looked at
_PATHS = 6  # that are given one by one. The others become scatter from all around
_CLUTTER = 0.1  # the share of the power that things near the car scatter


class Town:
    """The seed lays out the streets. `parks` is the share of blocks that are not built on."""

    def __init__(self, seed: int, frequency: float, parks: float = 0.15) -> None:
        rng, self._wavelength = np.random.default_rng(seed), SPEED_OF_LIGHT / frequency
        streets = np.cumsum(rng.uniform(60, 160, (2, 17)), axis=1)
        self._streets = (streets - streets[:, 8:9]) * _HALF_WIDTH / 880
        self._heights = np.pad(rng.uniform(9, 27, (16, 16)) * (rng.random((16, 16)) > parks), 1)
        across = rng.choice(self._streets[0], _SCATTERERS), rng.choice(self._streets[1], _SCATTERERS)
        kerbs, along = rng.choice([-1, 1], _SCATTERERS) * (_HALF_STREET - 1), rng.uniform(-1, 1, _SCATTERERS)
        self._scatterers = np.where(
            rng.random(_SCATTERERS) < 0.5,
            across[0] + kerbs + 1j * along * _HALF_WIDTH,
            along * _HALF_WIDTH + 1j * (across[1] + kerbs),
        )
        self._raised, self._sections = rng.uniform(3, 22, _SCATTERERS), rng.normal(_CROSS_SECTION, 7, _SCATTERERS)
        self._lit: dict[tuple[complex, float], NDArray[np.float64]] = {}

    def road(self, rng: np.random.Generator, metres: int) -> NDArray[np.complex128]:
        """A point for each metre of a way through the middle of the town, which avoids streets that it has taken."""
        junctions, visits = [complex(*rng.integers(5, 12, 2))], np.zeros((17, 17))
        while len(junctions) < metres / 60 + 3:
            nearby = junctions[-1] + np.array([1, -1, 1j, -1j])
            north, east = nearby.real.astype(int), nearby.imag.astype(int)
            inside = (abs(north - 8) < 5) & (abs(east - 8) < 5) & (nearby != junctions[-2:][0])
            chosen = (inside * rng.random(4) / (1 + 9 * visits[north, east])).argmax()
            visits[north[chosen], east[chosen]] += 1
            junctions.append(nearby[chosen])
        corners = np.array([self._streets[0, int(at.real)] + 1j * self._streets[1, int(at.imag)] for at in junctions])
        points = np.interp(np.arange(metres + 15), np.cumsum(abs(np.diff(corners, prepend=corners[0]))), corners)
        return np.convolve(points, np.ones(15) / 15, "valid")  # a car rounds its corners

    def height(self, points: Any) -> Any:
        """Of the buildings there, in metres."""
        blocks, built = [], True
        for streets, along in zip(self._streets, (np.real(points), np.imag(points)), strict=True):
            walls = np.searchsorted(np.add.outer(streets, [-_HALF_STREET, _HALF_STREET]).ravel(), along)
            blocks.append(walls // 2)
            built &= walls % 2 == 0
        return self._heights[blocks[0], blocks[1]] * built

    def heard(self, mast: complex, height: float, car: complex, heading: float) -> tuple[float, float, Multipath]:
        """The strongest path's angle, its power with the scatter in dB over free space at 1 km, and the others."""
        if (mast, height) not in self._lit:
            self._lit[mast, height] = self._shadow(mast, height, self._scatterers, self._raised) + self._sections
        first, second = abs(self._scatterers - mast) + 10, abs(self._scatterers - car) + 10
        scattered = self._lit[mast, height] - 10 * np.log10(4 * np.pi * (first * second) ** 2)
        near = np.argpartition(-scattered, 200)[:200]
        scattered = scattered[near] + self._shadow(car, _CAR_HEIGHT, self._scatterers[near], self._raised[near])

        bounces, images = self._mirrors(mast, car)
        raised = _CAR_HEIGHT + (height - _CAR_HEIGHT) * abs(bounces - car) / abs(images - car)
        mirrored = self._shadow(mast, height, bounces, raised) + self._shadow(car, _CAR_HEIGHT, bounces, raised)
        walled = self.height(bounces + 1e-3 * (images - car) / abs(images - car)) > raised
        direct = self._shadow(car, _CAR_HEIGHT, np.array([mast]), height)

        sources = np.concatenate([[mast], images[walled], self._scatterers[near]])
        lengths = np.hypot(abs(sources - car), height)
        decibels = np.append(direct, mirrored[walled] + _WALL_DB) - 20 * np.log10(lengths[: 1 + walled.sum()])
        decibels, lengths[-len(near) :] = np.append(decibels, scattered) + 60, (first + second)[near]
        angles, order = wrap_degrees(np.angle(sources - car, deg=True) - heading), np.argsort(-decibels)
        powers = 10 ** (decibels[order] / 10)
        scatter = powers[_PATHS:].sum() + _CLUTTER * powers.sum()
        total = 10 * np.log10(powers[0] + scatter)
        delays = (lengths - lengths[order[0]]).clip(0) / SPEED_OF_LIGHT
        others = [Reflection(angles[at], max(decibels[at] - total, -99), delays[at]) for at in order[1:_PATHS]]
        multipath = Multipath(k_factor_db=10 * np.log10(powers[0] / scatter), reflections=others)
        return float(angles[order[0]]), float(total), multipath

    def _mirrors(self, mast: complex, car: complex) -> tuple[Any, Any]:
        """For each line of walls that faces both: where the ray meets it, and the mast's image in it."""
        bounces, images = [], []
        for streets, axis in zip(self._streets, (1, 1j), strict=True):
            from_mast, from_car = (mast / axis).real, (car / axis).real
            walls = np.append(streets + _HALF_STREET, streets - _HALF_STREET)
            facing = np.repeat([1, -1], len(streets))
            walls = walls[((walls - from_mast) * facing > 0) & ((walls - from_car) * facing > 0)]
            images.append(mast + 2 * (walls - from_mast) * axis)
            bounces.append(car + (images[-1] - car) * (walls - from_car) / (2 * walls - from_mast - from_car))
        return np.concatenate(bounces), np.concatenate(images)

    def _shadow(self, start: complex, height: float, ends: Any, heights: Any) -> NDArray[np.float64]:
        """The gain of each leg in dB, by ITU-R P.526's formula for a knife edge."""
        roofs, lengths = self.height(start + np.outer(ends - start, _ALONG)), abs(ends - start) + 1
        above = np.where(roofs > 0, roofs - height - np.outer(heights - height, _ALONG), -1e3)
        depth = (above * np.sqrt(2 / self._wavelength / np.outer(lengths, _ALONG * (1 - _ALONG)))).max(axis=1)
        edge = 6.9 + 20 / np.log(10) * np.arcsinh(depth - 0.1)
        return np.asarray(-edge.clip(0) - _ROOFS_DB * lengths * (above > 0).mean(axis=1))
