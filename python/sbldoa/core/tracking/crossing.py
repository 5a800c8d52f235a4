# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps two tracks apart while their emitters pass each other.

Close emitters give one blended bearing, or two that scatter widely. Followed frame by frame, the tracks
would lose their rates and leave on each other's paths. So while they pass, which bearing is whose is
decided by the straight courses on which they came.
"""

from __future__ import annotations

import math

from ..array.geometry import wrap_degrees
from .track_filter import GATE_SIGMAS, Bearing, TrackFilter

_NEAR = 20.0  # degrees within which a small array's bearings disturb each other
_MERGING = 6.0  # degrees
_SMOOTHED = 5  # frames
_COURSE_VARIANCE = 16.0  # square degrees, of a place that is known from the course alone


class Crossing:
    def __init__(self, one: TrackFilter, other: TrackFilter, time: float) -> None:
        """`one` is to the left of `other`, and gains on it."""
        self.tracks = (one, other)
        self._courses = (one.course(), other.course())
        self._time = time
        self._lead = wrap_degrees(other.expected - one.expected)  # of `other`, by the courses; negative once past
        self._middle = one.expected + self._lead / 2
        self._gap = self._lead  # between their bearings, smoothed
        self._merged = False

    @classmethod
    def between(cls, one: TrackFilter, other: TrackFilter, time: float) -> Crossing | None:
        """The crossing of two tracks, if they are near and closing."""
        apart = wrap_degrees(other.expected - one.expected)
        if abs(apart) >= _NEAR or apart * (one.course() - other.course()) <= 0:
            return None
        return cls(one, other, time) if apart > 0 else cls(other, one, time)

    def advance(self, time: float) -> bool:
        """Move along the courses, and say whether the crossing goes on.

        It ends when they have parted, or should have met and did not: then one has stopped or turned back.
        """
        elapsed, self._time = time - self._time, time
        self._middle += sum(self._courses) / 2 * elapsed
        self._lead -= (self._courses[0] - self._courses[1]) * elapsed
        if not self._merged:
            return self._lead > 0
        if self._gap > 2 * _MERGING and self._lead > 0:  # sooner than the courses said
            self._lead = -self._gap
        return self._gap < _NEAR and self._lead > -2 * _NEAR

    def associate(self, bearings: list[Bearing], step: float) -> None:
        """Update both tracks, and take their bearings out of the list."""
        owned = self._share_out(bearings, step)
        sides = (-self._lead / 2, self._lead / 2)
        for index, track in enumerate(self.tracks):
            if (bearing := owned.get(index)) is not None:
                angle, variance, *_ = bearing
                miss, spread = track.miss(angle, variance)
                if miss * miss > GATE_SIGMAS * GATE_SIGMAS * spread:
                    track.move_to(angle, max(variance, miss * miss), self._courses[index], self._time)
                track.correct(bearing, self._time, step)
                bearings.remove(bearing)
            elif owned and track.misses > 2:
                track.move_to(self._middle + sides[index], _COURSE_VARIANCE, self._courses[index], self._time)
        if owned:
            self._middle += 0.2 * sum(self._offset(each) - sides[index] for index, each in owned.items()) / len(owned)

    def _share_out(self, bearings: list[Bearing], step: float) -> dict[int, Bearing]:
        """The two bearings nearest the middle, or the one, by their track's place in `tracks`."""
        nearest = sorted(bearings, key=lambda each: abs(self._offset(each)))[:2]
        theirs = sorted((each for each in nearest if abs(self._offset(each)) < _NEAR), key=self._offset)
        left, right = (0, 1) if self._lead > 0 else (1, 0)
        if len(theirs) == 2 or (theirs and abs(self._lead) < 2 * _MERGING):  # further apart, a single bearing is a fade
            self._gap += (self._offset(theirs[-1]) - self._offset(theirs[0]) - self._gap) / _SMOOTHED
            # Bearings that stay clearly apart have not changed sides, however near they come.
            lag = _SMOOTHED * step * (self._courses[0] - self._courses[1])
            blur = GATE_SIGMAS * math.sqrt(theirs[0][1] + theirs[1][1]) + lag if len(theirs) == 2 else _MERGING
            self._merged |= self._gap < min(blur, _MERGING)
        if len(theirs) == 1:
            return {left if self._offset(theirs[0]) < 0 else right: theirs[0]}
        return dict(zip((left, right), theirs, strict=False))

    def _offset(self, bearing: Bearing) -> float:
        return wrap_degrees(bearing[0] - self._middle)
