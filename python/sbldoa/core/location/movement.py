# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells talkers apart by when they speak, and follows those that move.

Stations that hear one transmission give it a place at once. Each such crossing goes to the track that makes it
likeliest, or starts one. A track weighs two accounts of itself: that it stands, and that it keeps a velocity.
"""

from __future__ import annotations

import cmath
import copy
import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from ..array.geometry import wrap_degrees
from . import priors
from .bearings import Bearings, Pool
from .fixes import Target
from .geodesy import Plane, destination

_OPEN_SLOTS = 4  # so a station's records may be some seconds late
_FULL_SLOT = 8192  # bearings; a clock that stands still must not fill the memory
_RECENT = 5  # crossings on which the map of a moving emitter rests
_CONFIRMED = 2  # agreements beyond the two bearings that any crossing has


class Crossing(NamedTuple):
    time: float
    point: complex
    variance: float
    """Along its worse axis, in square metres, of what differs from one crossing to the next."""
    reach: float
    """The rms distance from the stations."""
    rows: list[Bearings]
    surplus: int
    """How many of its bearings only bear the others out."""


class _Slot(list[Bearings]):
    crossing: Crossing | None = None
    is_crossed = False


class Track:
    """Both accounts are Kalman filters that treat north and east alike."""

    def __init__(self, crossing: Crossing) -> None:
        self.odds, self.first, self.crossings, self.count = priors.MOVER, crossing.rows[0].first, 0, 0
        self.has_moved, self.surplus = False, 0
        self.pool, self.latest, self.recent = Pool(), list[Bearings](), tuple[Crossing, ...]()
        self.time, self.point, self.velocity = crossing.time, crossing.point, 0j
        self.stand, self.stand_variance = crossing.point, crossing.variance
        self._spread = crossing.variance, 0.0, priors.SPEED**2  # of the point, shared, and of the velocity
        self._keep(crossing)

    @property
    def moves(self) -> bool:
        return self.has_moved and self.odds > 0

    def described(self, target: Target) -> Target:
        """With what only the track knows."""
        if target.fix is None or not self.has_moved:
            return target
        fix = target.fix._replace(first_heard=self.first, bearings=self.count)
        if self.moves:
            course = math.degrees(cmath.phase(self.velocity)) % 360
            fix = fix._replace(speed=abs(self.velocity), course=course)
        return target._replace(fix=fix)

    def stands_with(self, other: Track) -> bool:
        """Whether the stations' whole errors could put one emitter in both places."""
        variance = min(each.variance for each in self.recent + other.recent) / priors.REPEATABLE**2
        return not (self.moves or other.moves) and abs(self.stand - other.stand) ** 2 < 9 * variance

    def densities(self, crossing: Crossing) -> tuple[float, float]:
        """Of the crossing, if it stands and if it moves. The second has long tails, for corners."""
        variance = self.stand_variance + crossing.variance
        standing = math.exp(-min(abs(crossing.point - self.stand) ** 2 / variance / 2, 200)) / variance
        variance = self._predicted(crossing.time)[0] + crossing.variance
        miss = crossing.point - self.point - self.velocity * (crossing.time - self.time)
        return standing / (2 * math.pi), (1 + abs(miss) ** 2 / variance / 8) ** -5 / variance / (2 * math.pi)

    def density(self, crossing: Crossing) -> float:
        (standing, moving), odds = self.densities(crossing), math.exp(self.odds)
        return (standing + odds * moving) / (1 + odds)

    def add(self, crossing: Crossing) -> None:
        standing, moving = self.densities(crossing)
        self.odds = min(max(self.odds + math.log(moving / standing), -priors.SETTLED), priors.SETTLED)
        own, shared, rate = self._predicted(crossing.time)
        expected, total = self.point + self.velocity * (crossing.time - self.time), own + crossing.variance
        self.time, self.point = crossing.time, expected + own / total * (crossing.point - expected)
        self.velocity += shared / total * (crossing.point - expected)
        self._spread = own * crossing.variance / total, shared * crossing.variance / total, rate - shared**2 / total
        gain = self.stand_variance / (self.stand_variance + crossing.variance)
        self.stand += gain * (crossing.point - self.stand)
        self.stand_variance *= 1 - gain
        if self.odds == priors.SETTLED:  # should it stop, that will be here
            self.has_moved = True
            self.stand, self.stand_variance, self.pool, self.latest = self.point, self._spread[0], Pool(), []
        self._keep(crossing)

    def bearings(self) -> Bearings:
        """If it moves, the latest ones, as they would be had their stations moved along with it."""
        if not self.moves:
            return Bearings.joined([self.pool.bearings(), Bearings.of(self.latest)])
        bearings = Bearings.of(row for crossing in self.recent for row in crossing.rows)
        ages = bearings.last.max() - (bearings.first + bearings.last) / 2
        latitude, longitude = destination(
            bearings[:2], math.degrees(cmath.phase(self.velocity)), abs(self.velocity) * ages
        )
        blur = math.degrees(math.sqrt(self._spread[2]) / self.recent[-1].reach) * ages
        return bearings._replace(latitude=latitude, longitude=longitude, std=(bearings.std**2 + blur**2) ** 0.5)

    def commit(self) -> None:
        """Until now, `add` has changed nothing that a copy of the track shares with it."""
        for row in self.latest:
            self.pool.add(row)
        self.latest = []

    def _keep(self, crossing: Crossing) -> None:
        recent = [each for each in self.recent if crossing.time - each.time < _RECENT * priors.SLOT]
        self.surplus += crossing.surplus + any(abs(crossing.time - each.time) < 1.5 * priors.SLOT for each in recent)
        self.recent, self.latest = (*recent[-_RECENT:], crossing), self.latest + crossing.rows
        self.crossings, self.count = self.crossings + 1, self.count + len(crossing.rows)

    def _predicted(self, time: float) -> tuple[float, float, float]:
        (own, shared, rate), gap = self._spread, abs(time - self.time)
        wander = min(priors.MANOEUVRE * gap, priors.SPEED**2)
        return own + gap * (2 * shared + gap * (rate + wander / 3)), shared + gap * (rate + wander / 2), rate + wander


Sorted = tuple[list[tuple[Track, Bearings]], Bearings]
"""The tracks with their bearings, if time tells talkers apart or shows motion, and all other bearings."""


class Channel:
    """The bearings on one frequency: those of tracks, and the rest. Asking changes nothing."""

    def __init__(self) -> None:
        self.added, self.plane = 0, Plane(0.0, 0.0)
        self._rest, self._tracks, self._shared = Pool(), list[Track](), 0
        self._slots: dict[float, _Slot] = {}

    def add(self, row: Bearings) -> None:
        if not self.added:
            self.plane = Plane(*row[:2])
        self.added += 1
        if math.isnan(row.first):
            self._rest.add(row)
            return
        slot = self._slots.setdefault((row.first + row.last) / 2 // priors.SLOT, _Slot())
        slot.append(row)
        slot.is_crossed = False
        if len(self._slots) > _OPEN_SLOTS or len(slot) > _FULL_SLOT:
            rows = self._slots.pop(next(iter(self._slots)))
            self._shared += any(each.station != rows[0].station for each in rows)
            for each in self._follow(self._tracks, rows):
                self._rest.add(each)
            for track in self._tracks:
                track.commit()
            if len(self._tracks) > 2 * priors.MOST_FIXES:
                oldest = min(self._tracks, key=lambda each: (self._is_confirmed(each), each.time))
                self._tracks.remove(oldest)
                self._rest.extend(oldest.bearings())

    def sorted(self) -> Sorted:
        tracks = list(map(copy.copy, self._tracks))
        rest = [row for rows in self._slots.values() for row in self._follow(tracks, rows)]
        firm: list[Track] = []
        for track in sorted(filter(self._is_confirmed, tracks), key=lambda each: -each.count):
            if not any(track.stands_with(other) for other in firm):
                firm.append(track)
        if len(firm) == 1 and not firm[0].has_moved:
            firm = []
        others = [each.bearings() for each in tracks if each not in firm]
        return [(each, each.bearings()) for each in firm], Bearings.joined(
            [self._rest.bearings(), *others, Bearings.of(rest)]
        )

    def _is_confirmed(self, track: Track) -> bool:
        """The longer it listens, the more strays meet by chance. From cars in a town, crossings fall anywhere."""
        from_cars = any(row.moving for row in track.recent[-1].rows)
        enough = _CONFIRMED + math.log1p(self._shared) / 2
        return track.surplus >= enough and (not from_cars or track.crossings > max(self._shared / 2, enough))

    def _follow(self, tracks: list[Track], rows: _Slot) -> list[Bearings]:
        """Give a slot's crossing to a track, and return the bearings that are not in it."""
        if not rows.is_crossed:
            rows.crossing, rows.is_crossed = _crossing(rows, self.plane), True
        if (crossing := rows.crossing) is None:
            return rows
        densities = [each.density(crossing) for each in tracks]
        if max(densities, default=0) > priors.NEWCOMER / (math.pi * crossing.reach**2):
            # Of two that suit it, the better known takes it, so that one emitter does not keep two tracks alive.
            max(zip(tracks, densities, strict=True), key=lambda pair: pair[0].crossings * pair[1])[0].add(crossing)
        else:
            tracks.append(Track(crossing))
        taken = set(map(id, crossing.rows))
        return [row for row in rows if id(row) not in taken]


class _Ray(NamedTuple):
    start: complex
    way: complex
    variance: float
    """Of its whole error, in square radians."""
    scatter: float
    """Of the part that changes."""
    rows: list[Bearings]


def _rays(rows: list[Bearings], plane: Plane) -> Iterator[_Ray]:
    """One for each station whose bearings mostly agree."""
    stations = defaultdict(list)
    for row in rows:
        stations[row.station].append(row)
    for own in stations.values() if len(stations) > 1 else ():
        rough = math.degrees(cmath.phase(sum(cmath.rect(1, math.radians(row.bearing)) for row in own)))
        middle, std = median(wrap_degrees(row.bearing, rough) for row in own), median(row.std for row in own)
        near = [(row, miss) for row in own if abs(miss := wrap_degrees(row.bearing - middle)) < 4 * std]
        if len(near) > 2 * len(own) / 3:
            mean = sum(miss for _, miss in near) / len(near)
            scatter = (priors.REPEATABLE * std) ** 2 + sum((miss - mean) ** 2 for _, miss in near) / len(near) ** 2
            start, turn = plane.points(*near[len(near) // 2][0][:2])
            way, square = cmath.rect(1, math.radians(middle + mean + turn)), math.radians(1) ** 2
            yield _Ray(complex(start), way, square * std**2, square * scatter, [row for row, _ in near])


def _crossing(rows: list[Bearings], plane: Plane) -> Crossing | None:
    """Where the stations' rays meet, by least squares. Of four or more, those that miss are left out."""
    rays = list(_rays(rows, plane))
    while len(rays) > 1:
        ranges = [1.0] * len(rays)
        for _ in range(2):
            weights = [1 / (ray.scatter * each**2) for ray, each in zip(rays, ranges, strict=True)]
            # The normal equations are total z - tilt conj(z) = pull.
            total, tilt = sum(weights), sum(weight * ray.way**2 for weight, ray in zip(weights, rays, strict=True))
            pull = sum(
                w * (ray.start - ray.way**2 * ray.start.conjugate()) for w, ray in zip(weights, rays, strict=True)
            )
            if abs(tilt) > 0.995 * total:
                return None
            point = (total * pull + tilt * pull.conjugate()) / (total**2 - abs(tilt) ** 2)
            ranges = [abs(point - ray.start) + priors.NEAR for ray in rays]
        misses = [cmath.phase((point - ray.start) / ray.way) ** 2 / ray.variance for ray in rays]
        if max(misses) < 9:
            rows = [row for ray in rays for row in ray.rows]
            time = sum(row.first + row.last for row in rows) / len(rows) / 2
            surplus = len(rays) * min(len(ray.rows) for ray in rays) - 2
            return Crossing(time, point, 2 / (total - abs(tilt)), math.hypot(*ranges) / len(rays) ** 0.5, rows, surplus)
        if len(rays) < 4:
            break
        del rays[misses.index(max(misses))]
    return None
