# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns each frame's bearings into emitters that keep their identity.

A frame holds a handful of numbers, so this is plain Python: NumPy's cost per call would exceed the work.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

from .. import checks
from ..array.geometry import wrap_degrees
from .crossing import Crossing
from .track_filter import FIT, Bearing, TrackFilter

MAX_TRACKS = 64
UNTIMED_FRAME = 0.01
"""The seconds that a frame counts for when it comes with no time."""

_VAGUE = 30.0  # degrees of angle_std beyond which a bearing says nothing
_FINEST = 1e-4  # degrees; keeps the filter's divisions sound on noiseless input
_WIDEST_DOUBT = 20.0  # degrees by which a long fade may widen a gate
_CANDIDATE_MISSES = 2
_FADE_FRAMES = 5  # so that frames further apart than `hold` still make tracks


class Track(NamedTuple):
    """One emitter, as of the latest frame."""

    id: int
    """Counts up from 1 and is never reused."""
    angle: float
    """Degrees clockwise from the array's straight ahead, from -180 to 180."""
    angle_std: float
    """Its standard error. The part that averaging cannot remove, such as a calibration error, stays in."""
    rate: float
    """Degrees a second, clockwise; 0 unless the motion stands out from the noise."""
    power_db: float
    unseen: float
    """Seconds since the emitter was last heard. Above 0, `angle` is a prediction."""
    compass: float | None
    """Degrees east of north, from 0 to 360, if the tracker has a heading."""


class Tracker:
    """Follows the emitters in one stream of frames.

    An emitter gets a track once it has been heard in `confirm` frames in close succession, and keeps it
    through a fade of `hold` seconds. A bearing joins a track that lies within `gate` degrees plus three
    standard errors. `heading` is where the array's straight ahead points, in degrees east of north.
    """

    def __init__(self, hold: float = 2.0, confirm: int = 4, gate: float = 3.0, heading: float | None = None) -> None:
        self._hold = checks.positive_number("hold", hold)
        self._confirm = checks.whole_number("confirm", confirm, 1)
        self._gate = checks.positive_number("gate", gate)
        self.heading = heading
        self._ids = itertools.count(1)
        self._filters: list[TrackFilter] = []
        self._crossings: list[Crossing] = []
        self._time = 0.0

    @property
    def heading(self) -> float | None:
        """It may change at any time. Tracks follow array bearings, so a new heading never breaks one."""
        return self._heading

    @heading.setter
    def heading(self, heading: float | None) -> None:
        if heading is not None and not math.isfinite(heading):
            raise ValueError(f"heading must be finite degrees or None, not {heading}")
        self._heading = None if heading is None else float(heading)

    def reset(self) -> None:
        """End every track, as after a retune."""
        self._filters, self._crossings = [], []

    def update(
        self,
        angles: Iterable[float],
        angle_std: Iterable[float],
        power_db: Iterable[float] | None = None,
        time: float | None = None,
    ) -> list[Track]:
        """Take the next frame's bearings, also when it has none, and return the tracks, oldest first.

        `time` is the frame's, in seconds. If it runs backwards, the stream has restarted and the tracks end.
        """
        now = self._time + UNTIMED_FRAME if time is None else time
        if not math.isfinite(now):
            raise ValueError(f"time must be finite, not {time}")
        bearings = _usable(angles, angle_std, power_db)
        if now < self._time:
            self.reset()
        step, self._time = now - self._time, now
        if step < 1e-9:
            step = UNTIMED_FRAME

        self._crossings = [each for each in self._crossings if each.advance(now)]
        crossing = [track for each in self._crossings for track in each.tracks]
        self._filters = [each for each in self._filters if self._is_held(each) or each in crossing]
        for each in self._filters:
            each.predict(now, step)
            each.misses += 1
        for passing in self._crossings:
            passing.claim(bearings, step)
        for bearing, owner in zip(bearings, self._assign(bearings), strict=True):
            if owner is None:
                self._start(bearing)
            else:
                owner.correct(bearing, now, step)
        self._find_crossing([each for each in self._filters if each.id and not each.misses and each not in crossing])
        for each in self._filters:
            if not each.id and each.hits >= self._confirm:
                each.id = next(self._ids)
        # A fading track that has grown vague keeps its id for the emitter's return, but is no bearing to report.
        known = [each for each in self._filters if each.id and each.doubt < _VAGUE**2 and self._is_held(each)]
        return sorted(map(self._report, known))

    def _is_held(self, track: TrackFilter) -> bool:
        if not track.id:
            return track.misses <= _CANDIDATE_MISSES
        return self._time - track.heard <= self._hold or track.misses < _FADE_FRAMES

    def _assign(self, bearings: list[Bearing]) -> list[TrackFilter | None]:
        """Each bearing's track: the likeliest pairs first, and candidates after confirmed tracks."""
        pairs = []
        for place, track in enumerate(self._filters):
            for index, (angle, variance, _) in enumerate(bearings if track.misses else ()):
                miss, spread = track.miss(angle, variance)
                if abs(miss) < self._gate + min(FIT * math.sqrt(spread), _WIDEST_DOUBT):
                    # Heavy tails, or a vague fading track would outbid a sharp one whose emitter has just turned.
                    cost = 2 * math.log1p(miss * miss / spread) + math.log(spread * track.misses**2)
                    pairs.append((not track.id, cost, place, index))
        owners: list[TrackFilter | None] = [None] * len(bearings)
        for _, _, place, index in sorted(pairs):
            if owners[index] is None and self._filters[place] not in owners:
                owners[index] = self._filters[place]
        return owners

    def _find_crossing(self, tracks: list[TrackFilter]) -> None:
        for one, other in itertools.combinations(tracks, 2):
            if crossing := Crossing.between(one, other, self._time):
                self._crossings.append(crossing)
                return

    def _start(self, bearing: Bearing) -> None:
        if len(self._filters) == MAX_TRACKS:
            self._filters.remove(min(self._filters, key=lambda each: (bool(each.id), each.heard)))
        self._filters.append(TrackFilter(bearing, self._time))

    def _report(self, track: TrackFilter) -> Track:
        angle, heading = wrap_degrees(track.expected), self._heading
        compass = None if heading is None else wrap_degrees(angle + heading - 180.0) + 180.0
        return Track(track.id, angle, track.angle_std(), track.rate, track.power_db, self._time - track.heard, compass)


def _usable(angles: Iterable[float], angle_std: Iterable[float], power_db: Iterable[float] | None) -> list[Bearing]:
    places, errors = list(map(float, angles)), list(map(float, angle_std))
    powers = [0.0] * len(places) if power_db is None else list(map(float, power_db))
    if not len(places) == len(errors) == len(powers) <= MAX_TRACKS:
        raise ValueError(
            f"angles, angle_std and power_db must have one length, of at most {MAX_TRACKS}, "
            f"not {len(places)}, {len(errors)} and {len(powers)}"
        )
    return [
        Bearing(angle, max(error, _FINEST) ** 2, power)
        for angle, error, power in zip(places, errors, powers, strict=True)
        if error < _VAGUE and math.isfinite(angle + power)
    ]
