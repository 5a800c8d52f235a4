# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A station's position and heading at any moment, from a GPS receiver's reports."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from operator import attrgetter
from typing import NamedTuple

from ..array.geometry import wrap_degrees
from .geodesy import checked_position, geodesic

LEAST_SPEED = 2.0
"""Metres a second below which a course over the ground says nothing of the heading."""
LONGEST_GAP = 10.0
"""Seconds between reports across which a moving station is interpolated."""
FRESH = 1.5
"""Seconds for which a report holds when there is no other on the far side."""

_PARKED = 15.0  # metres within which two reports are one place, however far apart in time
_DOPPLER_ERROR = 0.1  # m/s, of a consumer receiver's velocity
_JITTER = 0.5  # metres by which its position errors differ from one report to the next
_BASELINE = 0.95  # least seconds to each side over which positions give a course, which must outgrow that jitter
_TURN_RATE = 10.0  # degrees a second, rms, at which a car may have begun to turn since the last report
_VAGUE_HEADING = 20.0  # degrees of standard error
_LEEWAY = 20.0  # degrees by which a boat or a turning car may face away from its course
_REVERSING = 7.0  # m/s, up to which a vehicle may be going backwards
_LONGEST_REVERSE = 150.0  # metres, as out of a dead end
_TURNING_RADIUS = 4.0  # metres, of a small car on full lock
_STANDSTILL = 0.5  # m/s that a receiver may report at rest
_TIME = attrgetter("time")


class Report(NamedTuple):
    """What a GPS receiver says at one moment. Speed is in m/s, and course in degrees east of north."""

    time: float
    latitude: float
    longitude: float
    speed: float | None = None
    course: float | None = None


class Pose(NamedTuple):
    """Where a station is and which way it faces. What is not known is None."""

    latitude: float | None = None
    longitude: float | None = None
    heading: float | None = None
    heading_std: float | None = None
    speed: float | None = None


class _Heading(NamedTuple):
    time: float
    degrees: float
    std: float


class Route:
    """The way that a station went. Times are seconds, in any order, on the clock that its bearings use.

    `headings` are believed. Without them the heading is the course over the ground, while the station is known to
    move forwards.
    Readings from `add_heading` are left out from when they disagree with that course until they agree again.
    """

    def __init__(
        self,
        times: Iterable[float] = (),
        latitudes: Iterable[float] = (),
        longitudes: Iterable[float] = (),
        headings: Iterable[float] | None = None,
    ) -> None:
        self.reports: list[Report] = []
        self._compass: list[_Heading] = []
        self._motions: dict[float, tuple[float, _Heading | None]] = {}
        self._forwards: dict[int, bool] = {}
        times = list(map(float, times))
        places = zip(times, latitudes, longitudes, strict=True)
        for place, heading in sorted(zip(places, repeat(math.nan) if headings is None else headings, strict=False)):
            self.add(Report(*place))
            self.add_heading(place[0], heading)
        self._is_checked, self.doubts_compass = not self._compass, False

    def add(self, report: Report) -> None:
        """Add a report. It replaces any that are not earlier, so a clock that is set back leaves no muddle."""
        if not math.isfinite(report.time):
            raise ValueError(f"a route's times must be finite, not {report.time}")
        latitude, longitude = checked_position(report[1:3])
        kept = bisect_left(self.reports, report.time, key=_TIME)
        settled = self.reports[kept - 1].time - _BASELINE if kept else -math.inf
        self._forget_motions(self.reports[bisect_left(self.reports, settled, key=_TIME) :])
        self.reports[kept:] = [report._replace(latitude=latitude, longitude=longitude)]

    def add_heading(self, time: float, degrees: float) -> None:
        """Add a compass's reading, east of true north."""
        if math.isfinite(degrees):
            del self._compass[bisect_left(self._compass, time, key=_TIME) :]
            self._compass.append(_Heading(time, float(degrees), 0.0))

    def forget_before(self, time: float) -> None:
        self._forget_motions(self.reports[: bisect_left(self.reports, time, key=_TIME)])
        for kept in (self.reports, self._compass):
            del kept[: bisect_left(kept, time, key=_TIME)]

    def at(self, time: float) -> Pose:
        """The pose at this moment. Nothing is taken from a report that is stale by then."""
        after = bisect_right(self._compass, time, key=_TIME)
        heading = _heading_at(time, self._compass[max(after - 1, 0) : after + 1])
        after = bisect_right(self.reports, time, key=_TIME)
        near = self._usable(time, range(max(after - 1, 0), min(after + 1, len(self.reports))))
        if not near:
            return Pose(None, None, *(not self.doubts_compass and heading) or ())
        first, last = self.reports[near[0]], self.reports[near[-1]]
        share = (time - first.time) / (last.time - first.time) if len(near) == 2 else 0.0
        speeds, courses = zip(*map(self._motion, near), strict=True)
        course = None if None in courses else _heading_at(time, list(courses))
        if heading and course and self._is_checked:
            apart = abs(wrap_degrees(heading[0] - course[0]))
            apart = min(apart, 180 - apart) if speeds[0] < _REVERSING else apart
            self.doubts_compass = apart > _LEEWAY + 3 * course[1]
        if self.doubts_compass or not heading:
            heading = course if course and all(map(self._goes_forwards, near)) else None
        degrees, std = heading or (None, None)
        return Pose(
            first.latitude + share * (last.latitude - first.latitude),
            wrap_degrees(first.longitude + share * wrap_degrees(last.longitude - first.longitude)),
            degrees,
            std,
            speeds[0] + share * (speeds[-1] - speeds[0]),
        )

    def _usable(self, time: float, near: range) -> list[int]:
        """Both of the reports around a moment, or the one that is fresh, or none."""
        if len(near) == 2:
            first, last = (self.reports[index] for index in near)
            if last.time - first.time <= LONGEST_GAP or geodesic(first[1:3], last[1:3])[2] <= _PARKED:
                return list(near)
        return [index for index in near if abs(self.reports[index].time - time) <= FRESH][:1]

    def _forget_motions(self, reports: list[Report]) -> None:
        self._forwards.clear()
        for report in reports:
            self._motions.pop(report.time, None)

    def _goes_forwards(self, index: int) -> bool:
        """Whether, in the gear that it has at a report, the station goes faster or further than anyone reverses.

        Until then nothing tells a car that backs out from a runner who has turned on the spot.
        """
        if index not in self._forwards:
            fastest, metres = self._motion(index)[0], 0.0
            legs = chain(self._in_one_gear(index, -1), self._in_one_gear(index, 1))
            while not (forwards := fastest > _REVERSING or metres > _LONGEST_REVERSE) and (leg := next(legs, None)):
                fastest, metres = max(fastest, leg[0]), metres + leg[1]
            self._forwards[index] = forwards
        return self._forwards[index]

    def _in_one_gear(self, index: int, step: int) -> Iterator[tuple[float, float]]:
        """The speed at each further report with a course, and the metres to it, until the gear may have changed.

        A change of gear turns the course round but not the car, which needs room to turn.
        """
        (speed, course), rolled, has_slowed = self._motion(index), 0.0, False
        start = self.reports[index]
        for other in range(index + step, len(self.reports) if step > 0 else -1, step):
            report, (next_speed, next_course) = self.reports[other], self._motion(other)
            seconds, mean_speed = abs(report.time - self.reports[other - step].time), (speed + next_speed) / 2
            rolled += seconds * mean_speed * (mean_speed > _STANDSTILL)
            speed, has_slowed = next_speed, has_slowed or not next_course or seconds > LONGEST_GAP
            if course and next_course:
                turn = abs(wrap_degrees(next_course.degrees - course.degrees))
                room = 90.0  # without a stop between them, the smaller turn is the one that it made
                if has_slowed:
                    rolled = max(rolled, geodesic(start[1:3], report[1:3])[2])
                    room = math.degrees(rolled / _TURNING_RADIUS) + 3 * math.hypot(course.std, next_course.std)
                if 180 - turn < room:
                    return
                yield speed, rolled
                start, course, rolled, has_slowed = report, next_course, 0.0, False

    def _motion(self, index: int) -> tuple[float, _Heading | None]:
        """A report's speed and, if it moves, its course."""
        report = self.reports[index]
        if report.time not in self._motions:
            speed, course, std = self._motion_from_positions(index)
            if report.speed is not None:
                speed = report.speed
            if report.course is not None and speed:
                course, std = report.course, math.degrees(_DOPPLER_ERROR / speed)
            moving = speed >= LEAST_SPEED and std < _VAGUE_HEADING
            self._motions[report.time] = speed, _Heading(report.time, course, std) if moving else None
        return self._motions[report.time]

    def _motion_from_positions(self, index: int) -> tuple[float, float, float]:
        """The speed, the course and its standard error, from the legs before and after a report."""
        reports, here = self.reports, self.reports[index]
        before = reports[max(bisect_right(reports, here.time - _BASELINE, key=_TIME) - 1, 0)]
        after = reports[min(bisect_left(reports, here.time + _BASELINE, key=_TIME), len(reports) - 1)]
        ends = [end if abs(end.time - here.time) <= LONGEST_GAP else here for end in (before, after)]
        legs = [geodesic(here[1:3], end[1:3]) for end in ends]
        leaving, arriving, metres = geodesic(ends[0][1:3], ends[1][1:3])
        if not metres:
            return 0.0, 0.0, math.inf
        turn = wrap_degrees(legs[1][0] - legs[0][0] - 180) if legs[0][2] and legs[1][2] else 0.0
        std = math.hypot(math.degrees(_JITTER / metres), turn / 4)
        return metres / (ends[1].time - ends[0].time), leaving + wrap_degrees(arriving - leaving) / 2, std


def _heading_at(time: float, near: list[_Heading]) -> tuple[float, float] | None:
    """The heading and its standard error, from the one or two readings around a moment."""
    if len(near) == 2 and near[1].time - near[0].time <= LONGEST_GAP:
        first, last = near
        share, turn = (time - first.time) / (last.time - first.time), wrap_degrees(last.degrees - first.degrees)
        # The turn may have come at any time between them.
        degrees, std = first.degrees + share * turn, math.hypot(max(first.std, last.std), turn * share * (1 - share))
    elif fresh := [each for each in near if abs(each.time - time) <= FRESH]:
        degrees, std = fresh[0].degrees, math.hypot(fresh[0].std, _TURN_RATE * (time - fresh[0].time))
    else:
        return None
    return (degrees % 360, std) if std < _VAGUE_HEADING else None
