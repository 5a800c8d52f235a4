# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""From the bearings on one frequency to a map and a fix for each of their emitters."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..array.geometry import wrap_degrees
from . import priors
from .bearings import Bearings, Flags, Floats
from .geodesy import destination, geodesic
from .likelihood import Likelihood
from .place_map import PlaceMap, first_cells, posterior

MISMOUNTED = "the bearings fit far better with the array"
"""How a reason begins that names a fault of the mounting."""
_UNSETTLED = "the bearings do not agree on a place yet: move on and sideways, or add a station"


class Fix(NamedTuple):
    """One emitter's place. What is not known is None."""

    latitude: float
    longitude: float
    major_m: float
    """The long half-axis of the ellipse that holds the emitter 95% of the time."""
    minor_m: float
    major_bearing: float
    """The long axis's direction, from 0 to 180 degrees east of north."""
    bearings: int
    """How many agree with it, of those that were kept."""
    frequency: float | None = None
    """In Hz. Of several, the one that was heard most."""
    name: str = ""
    first_heard: float | None = None
    """In seconds, as `rx_time` counts them."""
    last_heard: float | None = None
    speed: float | None = None
    """In m/s, of an emitter that has been seen to move. Its place is where it was last heard."""
    course: float | None = None
    """The way that it moves, in degrees east of north."""
    frequencies: tuple[float, ...] = ()
    """All on which it was heard, rising."""


class Target(NamedTuple):
    """All that is known of one emitter's place, from its first bearing on."""

    fix: Fix | None
    reason: str
    """Why there is no fix yet."""
    map: PlaceMap
    station: tuple[float, float]
    """The latitude and longitude from which it was last heard."""
    direction: float
    """The way to go from there, in degrees east of north."""
    direction_std: float
    agreeing: Bearings
    others: Bearings
    """The bearings that point neither at it nor at another emitter."""
    frequency: float | None = None
    name: str = ""

    def rank(self) -> tuple[bool, float]:
        """Sorts those with a fix first, and then the best supported."""
        return not self.fix, -(self.fix.bearings if self.fix else self.agreeing.counts.sum())


class Fixes(list[Fix]):
    """A list of fixes, the best supported first. If it is empty, `reason` says why."""

    reason: str = ""

    @classmethod
    def none(cls, reason: str) -> Fixes:
        empty = cls()
        empty.reason = reason
        return empty

    @classmethod
    def of(cls, targets: list[Target], otherwise: str) -> Fixes:
        return cls(each.fix for each in targets if each.fix) or cls.none(targets[0].reason if targets else otherwise)


class Solution:
    """The map of one emitter and its peak.

    Attributes:
        agrees: which bearings point there.
        claims: those, and the tails of their scatter.
    """

    def __init__(self, bearings: Bearings) -> None:
        self.bearings, self.likelihood = bearings, Likelihood(bearings)
        self.map, self.peak, self.evidence, chances = posterior(self.likelihood)
        plane, weights, in_town = self.map.plane, self.likelihood.weights, chances[-1] > 0.5
        self.position, cell = plane.positions(self.peak), self.map.sizes[abs(self.map.centres - self.peak).argmin()]

        # Least squares on the ellipsoid find the very top. A town's map is too broad for that, and rests on levels too.
        for _ in range(1 if in_town else 2):
            direct, precisions, lobes = self.likelihood.explain(self.peak, chances)
            leaving, arriving, metres = geodesic(bearings[:2], self.position)
            misses = wrap_degrees(bearings.bearing + lobes - leaving)
            slopes = np.array([-np.sin(np.radians(arriving)), np.cos(np.radians(arriving))]) / np.maximum(metres, cell)
            weighted = slopes * precisions * weights.shares
            covariance = np.linalg.inv(weighted @ slopes.T + np.eye(2) / (10 * metres.max(initial=cell)) ** 2)
            step = complex(*covariance @ weighted @ np.radians(misses)) * (not in_town)
            self.position = destination(self.position, math.degrees(np.angle(step)), min(abs(step), 2 * float(cell)))
            self.peak, self._meridian = plane.points(*self.position)
        self.agrees: Flags = (direct > 0.5) | (abs(misses) < 2.5 * bearings.std)
        self.claims: Flags = self.agrees | self.agrees[weights.leaders]

        self._doubt, vagueness = "", 3 * math.radians(np.median(bearings.std))  # vague bearings are loose at any angle
        if self.agrees.sum() < 2:
            self._doubt = "the bearings do not cross at one place: move on and sideways, or add a station"
        elif weights.is_drive and bearings.counts @ self.agrees < priors.FEWEST_DRIVING:
            self._doubt = f"fewer than {priors.FEWEST_DRIVING} bearings agree: drive on"
        elif weights.is_drive and self.evidence < priors.FIRST_DRIVING:
            self._doubt = _UNSETTLED
        elif not in_town and np.trace(covariance) > max(priors.PARALLAX, vagueness) ** 2 * np.mean(metres**2):
            self._doubt = "the bearings are nearly parallel: move sideways, or add a station"

        # What is common to a drive's bearings is not on the map: the array's turn, and the emitter's buildings.
        shift = covariance @ weighted.sum(axis=1)  # of the fix, for a radian of turn
        apparent = (1 - shift @ slopes) * precisions * weights.shares  # what is left of one in the misses
        variance = 1 / (apparent.sum() + math.radians(priors.COMMON_TURN) ** -2)
        turned = shift * (2 * math.sqrt(variance) + abs(apparent @ np.radians(misses)) * variance)
        buildings = priors.BUILDING * np.average(1 - direct, weights=weights.shares)
        self._common = (np.outer(turned, turned) + np.eye(2) * buildings**2) * weights.is_drive

    @property
    def own_evidence(self) -> float:
        """Without what the streets would give for any place."""
        return self.evidence - max(self.likelihood.street_evidence, 0)

    def is_convincing(self, enough: float) -> bool:
        return self.own_evidence > enough and self.target().fix is not None

    def target(self, doubt: str = "") -> Target:
        """`doubt` is a reason to give no fix, however good the map seems."""
        bearings, likelihood, agreeing = self.bearings, self.likelihood, self.bearings.take(self.agrees)
        squares, axes = np.linalg.eigh(self.map.ellipse(self.peak) + self._common)
        minor, major = np.sqrt(squares).tolist()
        distance = math.sqrt(np.average(abs(likelihood.points - self.peak) ** 2, weights=likelihood.weights.shares))
        distance = math.hypot(distance, priors.LEAST_AREA)
        spread = np.ptp(likelihood.points.real) + np.ptp(likelihood.points.imag)
        lobes = likelihood.is_folded and not likelihood.weights.is_drive  # which may cross far away, whatever one does
        if spread < priors.MERGE_METRES:
            doubt = "all bearings were taken at one place: move sideways, or add a station"
        doubt = doubt or self._doubt or _UNSETTLED * (major > priors.LOOSEST * distance and not lobes)
        fix, station = None, (float(bearings.latitude[-1]), float(bearings.longitude[-1]))
        way, way_std = self.map.course_from(likelihood.points[-1])
        way -= self.map.plane.points(*station)[1]
        if not doubt:
            way = geodesic(station, self.position)[0]
            along = math.degrees(math.atan2(axes[1, 1], axes[0, 1])) - self._meridian
            heard = np.fmin.reduce(agreeing.first), np.fmax.reduce(agreeing.last)
            first, last = (None, None) if math.isnan(heard[0]) else map(float, heard)
            ellipse, count = (major, minor, float(along % 180)), int(agreeing.counts.sum())
            fix = Fix(float(self.position[0]), float(self.position[1]), *ellipse, count, None, "", first, last)
        return Target(fix, doubt, self.map, station, float(way % 360), way_std, agreeing, bearings.take(~self.agrees))


def find(bearings: Bearings, further: bool = False) -> list[Target]:
    """One for each emitter that the bearings show: at least one, unless others are known and these are `further`."""
    if not bearings.size:
        return []
    first = Solution(bearings)
    enough = priors.FURTHER_DRIVING if first.likelihood.weights.is_drive else priors.FURTHER
    if further and not first.is_convincing(enough):
        return []
    coarse = _CoarseMap(first.likelihood) if first.likelihood.weights.is_drive else None
    if coarse and (fault := _mounting_fault(first, coarse)):
        return [first.target(fault)]
    claims, seconds = [first.claims], np.average(bearings.second, weights=first.likelihood.weights.shares)
    needed = float(np.interp(seconds, priors.TWO_AT_ONCE, [enough, priors.FURTHER]))
    if coarse and needed == enough and (likelier := _one_of_two(first, coarse)):
        return [likelier.target()]
    while len(claims) < priors.MOST_FIXES:
        if (claim := _another(first, ~np.any(claims, axis=0), coarse, needed)) is None:
            break
        claims, needed = [*claims, claim], enough
    # Each was found among the bearings of others. Now it gets its own, and those that fit nobody.
    targets = [Solution(bearings.take(claim | ~np.any(claims, axis=0))).target() for claim in claims if len(claims) > 1]
    return [each for each in targets if each.fix] or [first.target()]


class _CoarseMap:
    """A rough likelihood on the coarsest cells, as a short Fourier series in the miss. It serves all turns at once."""

    turns = np.arange(-180, 180, 4)
    _harmonics = np.arange(1, 7)
    _phases = np.exp(-1j * np.radians(np.outer(turns, _harmonics))).astype(np.complex64) / 2

    def __init__(self, likelihood: Likelihood) -> None:
        offsets = (first_cells(likelihood)[2] - likelihood.points[:, None]).astype(np.complex64)
        self._seen = [offsets * (1 / (abs(offsets) + np.float32(1e-3)))]
        for _ in self._harmonics[1:]:
            self._seen.append(self._seen[-1] * self._seen[0])

    def evidence(self, directions: Floats, weights: Floats) -> Floats:
        """Of the best place, for each of `turns`."""
        rays = (weights * np.exp(-1j * np.outer(self._harmonics, directions))).astype(np.complex64)
        return np.asarray((self._phases @ np.array(list(map(np.dot, rays, self._seen)))).real.max(axis=1))


def _one_of_two(first: Solution, coarse: _CoarseMap) -> Solution | None:
    """If a drive's bearings meet at one place and then at another, either may be a building that reflects the other.

    Gives the likelier to be the emitter, with the other's chance on its map.
    """
    weights, left, others = first.likelihood.weights, ~first.claims, np.zeros(first.bearings.size, bool)
    if coarse.evidence(first.likelihood.directions, weights.shares * left)[coarse.turns == 0] < priors.FIRST_DRIVING:
        return None
    other = Solution(first.bearings._replace(moving=np.ones(len(left))).take(left).without_levels())
    others[left] = other.agrees
    if other.own_evidence < priors.FIRST_DRIVING or not (first.agrees.any() and others.any()):
        return None
    metres, shares = np.transpose([weights.stretch(first.agrees, others), weights.stretch(others, first.agrees)])
    if metres.min() > priors.LONGEST_IN_VIEW or shares[metres.argmin()] < priors.IN_TURNS:
        return None
    # Against the first place alone, with only strays elsewhere: that the first is a building, and that the other is.
    first_reflects, other_reflects = priors.REFLECTS - metres / priors.IN_VIEW + other.own_evidence
    odds = first_reflects - np.logaddexp(0, other_reflects)
    likelier, rival = (other, first) if odds > 0 else (first, other)
    likelier.map = likelier.map.mixed(rival.map, math.exp(-np.logaddexp(0, abs(odds))))
    return likelier


def _another(first: Solution, left: Flags, coarse: _CoarseMap | None, enough: float) -> Flags | None:
    """The bearings that a further emitter claims, if those that are `left` show one."""
    likelihood, stands = first.likelihood, first.likelihood.weights.stands
    own = np.isin(stands, stands[left & likelihood.weights.steady])
    if (count := len(np.unique(stands[own]))) < 2:
        return None
    if coarse is None and count >= len(np.unique(stands[~own])):
        left = left | ~own  # these may see two emitters in line
    if coarse and coarse.evidence(likelihood.directions, likelihood.weights.shares * left)[coarse.turns == 0] < enough:
        return None
    another, claim = Solution(first.bearings.take(left).without_levels()), np.zeros(len(left), bool)
    claim[left] = another.claims
    is_new = len(np.unique(stands[claim & own & likelihood.weights.steady])) > 1
    return claim if is_new and another.is_convincing(enough) else None


def _mounting_fault(plain: Solution, coarse: _CoarseMap) -> str:
    """A reason to give no fix, if a drive's bearings fit better mirrored about the heading, or turned."""
    bearings, likelihood, slight = plain.bearings, plain.likelihood, abs(coarse.turns) < priors.SLIGHT_TURN
    best, fault, as_given = 0.0, "", math.inf
    for mirrored in (False, True)[: 1 + np.isfinite(bearings.heading).all()]:
        tried = 2 * bearings.heading - bearings.bearing if mirrored else bearings.bearing
        fits = coarse.evidence(likelihood.directions + np.radians(tried - bearings.bearing), likelihood.weights.shares)
        as_given = as_given if mirrored else fits[slight].max()
        suspects = {}  # each turn that is worth a whole map, with the log of the odds against it
        if fits.max() > as_given + priors.MISMOUNTED / 2:
            suspects[int(coarse.turns[fits.argmax()])] = priors.MISMOUNTED
        if mirrored and fits[slight].max() > as_given - priors.MIRRORED:
            suspects[0] = priors.MIRRORED
        for turn, against in suspects.items():
            gain = posterior(Likelihood(bearings._replace(bearing=tried + turn))).evidence - plain.evidence
            if gain > max(best, against):
                turned = f"turned about {abs(turn)}° {'anti' * (turn < 0)}clockwise" * (abs(turn) >= priors.SLIGHT_TURN)
                how = " and ".join(filter(None, ["mirrored" * mirrored, turned]))
                advice = "the order of the antennas" if mirrored else "the mounting, and which antenna is ahead"
                best, fault = gain, f"{MISMOUNTED} {how}: check {advice}"
    return _UNSETTLED if fault and best < priors.SURELY_MISMOUNTED else fault
