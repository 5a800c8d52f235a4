# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""How well each place explains a set of bearings, in each kind of surroundings."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import priors
from .bearings import Bearings, Floats, Points
from .geodesy import Plane
from .weights import Weights, single

_KINDS = (*priors.SURROUNDINGS, priors.TOWN)
_CHANCES = np.array([(kind.roofs, kind.by_hand, kind.driving) for kind in _KINDS])
_FINEST = np.radians(0.1)  # that single precision resolves


class Likelihood:
    """Of one emitter's place.

    Attributes:
        points, directions: the bearings on `plane`, in complex metres and radians.
        chances, tails: the prior of each kind of surroundings with the town last, and how that of places falls there.
        trust: the weight of the evidence against a town. It is whole where the bearings are far apart.
        is_folded: whether some bearings are a line array's, which point both ways.
        street_evidence: the part of the town's that holds wherever the emitter is.
    """

    def __init__(self, bearings: Bearings) -> None:
        self.plane = Plane.amid(bearings.latitude, bearings.longitude)
        self.points, turns = self.plane.points(bearings.latitude, bearings.longitude)
        self.weights = weights = Weights(bearings, self.points, np.radians(bearings.bearing + turns))
        # A stated error already holds the scatter at a stand, which must not count twice.
        self.directions = np.radians(bearings.bearing + turns) + weights.centring
        self._variances = _column(np.maximum(np.maximum(np.radians(bearings.std), _FINEST) ** 2, weights.scatter))

        by_hand = np.interp(np.median(bearings.std), priors.BY_HAND, [0, bearings.counts.sum() < 3 * weights.places])
        self.chances = _CHANCES @ ([0, 0, 1] if weights.is_drive else [1 - by_hand, by_hand, 0])
        self.tails = np.array([priors.FAR] * len(priors.SURROUNDINGS) + [priors.FAR_IN_TOWN])
        self.trust = min(max((weights.shares.sum() / weights.places) ** 2, priors.TRUST, not weights.is_drive), 1)

        relative = np.radians(np.nan_to_num(bearings.bearing - bearings.heading))
        along = _von_mises(1 - abs(np.cos(relative)), np.radians(priors.STREET_SPREAD) ** -2) / 2
        self._astray = _column(1 + priors.ALONG_STREET * (along - 1) * np.isfinite(bearings.heading) * weights.is_drive)
        self.street_evidence = float(weights.log_product(self._astray)[0])

        line = 1.0 * np.isfinite(bearings.broadside + bearings.heading)
        if not line.any() and np.isfinite(bearings.heading).all() and (np.cos(relative) >= 0).all():
            line += priors.UNSTATED_LINE * (weights.places > (priors.AHEAD if weights.is_drive else 2.5))
        behind = line * np.where(bearings.moving > 0, 0.5, priors.FACING_AWAY)
        folded = self.directions + np.pi - 2 * (relative - np.radians(np.nan_to_num(bearings.broadside)))
        self._lobes = [(self.directions, 1 - behind), (folded, behind)][: 1 + behind.any()]
        self.is_folded = bool(behind.any())
        self._rays = [(_column(np.cos(way)), _column(np.sin(way)), _column(chance)) for way, chance in self._lobes]

        # A row for each gain. Levels count from its mean, so that no two are compared.
        self._known = np.isfinite(bearings.level)
        self._members = single(self._known & (bearings.gain == np.unique(bearings.gain[self._known])[:, None]))
        self._counts = self._members @ weights.shares
        self._means = self._members * weights.shares / self._counts[:, None]
        levels = np.clip(np.nan_to_num(bearings.level), -300, 300)
        self._levels = single(np.clip(levels - self._means @ levels @ self._members, -80, 80))

    def log(self, places: Points, sizes: Floats) -> Floats:
        """(surroundings, places): the log of the likelihood over that of chance. `sizes` are the cells' widths."""
        densities, _, squares = self._pointing(places, sizes)
        logs = np.zeros((len(_KINDS), len(places)))
        for row, kind in enumerate(priors.SURROUNDINGS):
            if kind.direct:
                logs[row] = self.weights.log_product(kind.direct * densities[kind.extra] + (1 - kind.direct))
        squares += single(priors.NEAR**2 + sizes**2 / 6)
        logs[-1] = self.weights.log_product(sum(self._in_town(densities, squares)))
        logs += self._from_levels(squares)
        return logs

    def explain(self, place: complex, chances: Floats) -> tuple[Floats, Floats, Floats]:
        """Each bearing's chance of pointing at a place, its precision in that case, and the degrees to its nearer lobe.

        `chances` are those of the surroundings.
        """
        densities, precisions, squares = self._pointing(np.array([place]), np.zeros(1))
        kinds = [(kind.direct * densities[kind.extra], 1 - kind.direct) for kind in priors.SURROUNDINGS]
        kinds.append(self._in_town(densities, squares + priors.NEAR**2))
        direct = chances * np.hstack([ahead / (ahead + astray) for ahead, astray in kinds])
        precision = (direct * np.hstack([precisions[kind.extra] for kind in _KINDS])).sum(axis=1)
        lobes = np.array([way for way, _ in self._lobes])
        fits = np.cos(lobes - np.angle(place - self.points)) - 2 * np.array([each == 0 for _, each in self._lobes])
        turns = np.degrees(np.choose(fits.argmax(axis=0), lobes) - self.directions)
        return direct.sum(axis=1), precision, turns

    def _pointing(self, places: Points, sizes: Floats) -> tuple[list[Any], list[Any], Any]:
        """(bearings, places): densities and precisions for each extra error, and the squared ranges."""
        north = single(places.real) - _column(self.points.real)
        east = single(places.imag) - _column(self.points.imag)
        squares = north * north + east * east + single(1e-3)
        inverse = 1 / np.sqrt(squares)
        variances = self._variances + single(priors.POSITION_ERROR**2 + sizes**2 / 12) / squares
        np.minimum(variances, 1, out=variances)
        precisions = [1 / (variances + single(np.radians(extra) ** 2)) for extra in priors.EXTRA_ERRORS]
        misses = [(1 - (north * cosine + east * sine) * inverse, chance) for cosine, sine, chance in self._rays]
        if len(misses) == 1:
            return [_von_mises(misses[0][0], each) for each in precisions], precisions, squares
        densities = [sum(chance * _von_mises(miss, each) for miss, chance in misses) for each in precisions]
        return densities, precisions, squares

    def _in_town(self, densities: list[Any], squares: Any) -> tuple[Any, Any]:
        """The densities of pointing and of straying. In line of sight, power times range squared is at its best."""
        direct: Any = priors.TOWN.direct
        if self._known.any():
            excess = squares / squares.max(axis=0) * 10 ** (self._levels[:, None] / 10)
            best = np.dot(self._members.T, self._means @ (excess * excess) / (self._means @ excess))
            sight = np.minimum(excess / (best + single(1e-30)), 1)
            direct = priors.IN_SHADOW + (priors.IN_SIGHT - priors.IN_SHADOW) * sight
            direct[~self._known] = priors.TOWN.direct
        return direct / 2 * (densities[0] + densities[priors.TOWN.extra]), (1 - direct) * self._astray

    def _from_levels(self, squares: Any) -> Any:
        """Levels fall with a power of range, from a constant and with a scatter that are not known."""
        if not self._known.any():
            return 0.0
        ranges = np.log(squares / squares[:1]) * single(5 / np.log(10))
        spread = self._means @ (ranges * ranges) - (self._means @ ranges) ** 2
        together, own = (self._means * self._levels) @ ranges, (self._means @ self._levels**2)[:, None]
        powers = np.array(priors.PATH_LOSS)[:, None, None]
        misfit = 1 + (2 * powers * together + powers**2 * spread) / (own + priors.LEAST_SHADOWING**2)
        logs = -0.5 * np.maximum(self._counts - 1, 0) @ np.log(np.maximum(misfit, 1e-3))
        return np.logaddexp.reduce(logs) - np.log(len(powers))


def _column(values: Any) -> Any:
    return single(values)[:, None]


def _von_mises(versine: Any, precision: Any) -> Any:
    """The density over the uniform one. The root is within 2% of 1 / i0e for precisions from 1 up, and far quicker."""
    return np.exp(-np.minimum(versine * precision, 30)) * np.sqrt(2 * np.pi * precision - 1.5)
