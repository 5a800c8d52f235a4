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
_EXTRAS = [kind.extra for kind in priors.SURROUNDINGS[:-1]]  # the last has only strays
_DIRECT = single([kind.direct for kind in priors.SURROUNDINGS[:-1]])[:, None]
_ODDS_ASTRAY = (1 / _DIRECT - 1)[:, None]
_EXTRA_VARIANCES = single(np.radians(priors.EXTRA_ERRORS) ** 2)[:, None, None]
_SLOPES = single(priors.PATH_LOSS)[:, None, None] * (5 / np.log(10))  # dB for each neper of squared range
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
        along = _von_mises(abs(np.cos(relative)) - 1, np.radians(priors.STREET_SPREAD) ** -2) / 2
        self._astray = _column(1 + priors.ALONG_STREET * (along - 1) * np.isfinite(bearings.heading) * weights.is_drive)
        self._all_direct = np.log(_DIRECT) * weights.shares.sum()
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
        levels = single(np.clip(levels - self._means @ levels @ self._members, -80, 80))
        self._powers, self._moments = 10 ** (levels[:, None] / 10), self._means * levels
        self._scatter = (self._moments @ levels + priors.LEAST_SHADOWING**2)[:, None]
        self._shadowed = _column(np.where(self._known, priors.IN_SHADOW, priors.TOWN.direct))
        self._sighted = _column(self._known * (priors.IN_SIGHT - priors.IN_SHADOW))
        self._north, self._east = _column(self.points.real), _column(self.points.imag)

    def log(self, places: Points, sizes: Floats) -> Floats:
        """(surroundings, places): the log of the likelihood over that of chance. `sizes` are the cells' widths."""
        densities, _, squares = self._pointing(places, sizes)
        logs = np.empty((len(_KINDS), len(places)))
        mixed = densities[_EXTRAS]
        mixed += _ODDS_ASTRAY
        logs[:-2], logs[-2] = self.weights.log_product(mixed) + self._all_direct, 0
        squares += single(priors.NEAR**2 + sizes**2 / 6)
        logs[-1] = self.weights.log_product(np.add(*self._in_town(densities, squares)))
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

    def _pointing(self, places: Points, sizes: Floats) -> tuple[Any, Any, Any]:
        """Densities and precisions as (extra errors, bearings, places), and the squared ranges."""
        north, east = single(places.real) - self._north, single(places.imag) - self._east
        squares = north * north + east * east + single(1e-3)
        ranges = np.sqrt(squares)
        variances = self._variances + single(priors.POSITION_ERROR**2 + sizes**2 / 12) / squares
        precisions = np.minimum(variances, 1, out=variances) + _EXTRA_VARIANCES
        np.divide(1, precisions, out=precisions)
        lobes = [_von_mises((north * cosine + east * sine) / ranges - 1, precisions) for cosine, sine, _ in self._rays]
        if not self.is_folded:
            return lobes[0], precisions, squares
        return sum(chance * lobe for (*_, chance), lobe in zip(self._rays, lobes, strict=True)), precisions, squares

    def _in_town(self, densities: Any, squares: Any) -> tuple[Any, Any]:
        """The densities of pointing and of straying. In line of sight, power times range squared is at its best."""
        direct = self._shadowed
        if len(self._members):
            excess = squares * (1 / squares.max(axis=0)) * self._powers
            inverse_best = self._means @ excess / (self._means @ (excess * excess) + single(1e-30))
            direct = direct + self._sighted * np.minimum(excess * np.dot(self._members.T, inverse_best), 1)
        return direct * 0.5 * (densities[0] + densities[priors.TOWN.extra]), (1 - direct) * self._astray

    def _from_levels(self, squares: Any) -> Any:
        """Levels fall with a power of range, from a constant and with a scatter that are not known."""
        if not len(self._members):
            return 0.0
        ranges = np.log(squares * (1 / squares[:1]))
        spread = self._means @ (ranges * ranges) - (self._means @ ranges) ** 2
        misfit = 1 + _SLOPES * (2 * self._moments @ ranges + _SLOPES * spread) / self._scatter
        logs = -0.5 * np.maximum(self._counts - 1, 0) @ np.log(np.maximum(misfit, 1e-3))
        return np.logaddexp.reduce(logs) - np.log(len(_SLOPES))


def _column(values: Any) -> Any:
    return single(values)[:, None]


def _von_mises(fall: Any, precision: Any) -> Any:
    """The density over the uniform one, where the cosine of the miss is 1 + `fall`.

    The root is within 2% of 1 / i0e for precisions from 1 up, and far quicker.
    """
    density = fall * precision
    np.exp(np.maximum(density, -30, out=density), out=density)
    density *= np.sqrt(2 * np.pi * precision - 1.5)
    return density
