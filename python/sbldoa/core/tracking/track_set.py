# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The tracks on one frequency of one station: which bearing is whose, and when a track begins and ends.

A frame holds a handful of numbers, so this is plain Python: NumPy's cost per call would exceed the work.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from ..array.geometry import wrap_degrees
from .crossing import Crossing
from .dormant import DormantTracks, is_no_false_alarm
from .track_filter import GATE_SIGMAS, Bearing, TrackFilter

MAX_TRACKS = 64
UNTIMED_FRAME = 0.01
"""The seconds that a frame counts for when it comes with no time."""
VAGUE = 30.0
"""Degrees of standard error beyond which a bearing says nothing."""

_WIDEST_GATE = 20.0  # degrees by which a long fade may widen a gate
_CANDIDATE_MISSES = 2
_FADE_FRAMES = 5  # so that frames further apart than `hold` still make tracks
_LEAST_HOLD, _MOST_HOLD = 2.5, 30.0  # seconds, where the hold follows the emitter's pauses
_LONGEST_PAUSE = 150.0  # seconds after which an emitter is still known again; weather sensors send every minute or two
_PAUSES_HELD = 3.5  # two pulses may be missed


class TrackSet:
    """Its bearings are from north while the heading is known, and from `heading`'s last value while it is not."""

    def __init__(self, hold: float | None, confirm: int, gate: float, ids: Iterator[int]) -> None:
        self.time = self.heading = 0.0
        self._hold, self._confirm, self._gate, self._ids = hold, confirm, gate, ids
        self._no_heading_since: float | None = -math.inf
        self.clear()

    def clear(self) -> None:
        self._filters: list[TrackFilter] = []
        self._crossings: list[Crossing] = []
        self._dormant = DormantTracks(self._gate, self._hold or _LONGEST_PAUSE)

    def set_heading(self, heading: float | None, angles: list[float]) -> None:
        """Take the heading of the next frame, whose bearings on the array, `angles`, may show it to be a correction."""
        if heading is None:
            if self._no_heading_since is None:
                self._no_heading_since = self.time
            return
        turn = wrap_degrees(heading - self.heading)
        if (
            self._no_heading_since is not None
        ):  # what has been heard since is right on the array, and the rest on the map
            self._turn(turn, self._no_heading_since)
        elif abs(turn) > self._gate and self._fits(self.heading, angles) and not self._fits(heading, angles):
            self._turn(turn, -math.inf)  # the heading has been corrected, and the array has not moved
        self.heading, self._no_heading_since = heading, None

    def update(self, bearings: list[Bearing], now: float, every_frame: bool) -> list[TrackFilter]:
        """Return the tracks to report. `every_frame` says that empty frames come too, so that a miss means a frame."""
        step, self.time = now - self.time, now
        if step < 1e-9:
            step = UNTIMED_FRAME
        crossing = self._advance(step)
        for passing in self._crossings:
            passing.associate(bearings, step)
        for bearing, owner in zip(bearings, self._assign(bearings), strict=True):
            if owner is None:
                self._start(bearing, every_frame)
            else:
                owner.correct(bearing, now, step)
        heard = [each for each in self._filters if not each.misses]
        if len(heard) > 1:
            self._find_crossing([each for each in heard if each.id and each not in crossing])
        for each in heard:
            if not each.id and self._is_confirmed(each):
                each.id = each.former_id or next(self._ids)
        # A fading track that has grown vague keeps its id for the emitter's return, but is no bearing to report.
        frames = _FADE_FRAMES if every_frame else 1
        return [
            each
            for each in self._filters
            if each.id and each.variance < VAGUE**2 and (each.misses < frames or self._is_fresh(each))
        ]

    def _advance(self, step: float) -> list[TrackFilter]:
        """Predict the tracks that go on, and return those that are crossing."""
        crossing: list[TrackFilter] = []
        if self._crossings:
            self._crossings = [each for each in self._crossings if each.advance(self.time)]
            crossing = [track for each in self._crossings for track in each.tracks]
        for each in self._filters[:]:
            if each.misses and not self._is_held(each) and each not in crossing:
                self._filters.remove(each)
                self._dormant.remember(each)
            else:
                each.predict(self.time, step)
        return crossing

    def _is_held(self, track: TrackFilter) -> bool:
        return track.misses < _FADE_FRAMES or self._is_fresh(track) if track.id else track.misses <= _CANDIDATE_MISSES

    def _is_fresh(self, track: TrackFilter) -> bool:
        usual = min(max(_PAUSES_HELD * track.pause, _LEAST_HOLD), _MOST_HOLD)
        return self.time - track.heard <= (self._hold or max(usual, _PAUSES_HELD * track.period))

    def _is_confirmed(self, track: TrackFilter) -> bool:
        return track.hits >= self._confirm or (
            track.hits + track.earlier_hits >= self._confirm and is_no_false_alarm(track)
        )

    def _assign(self, bearings: list[Bearing]) -> list[TrackFilter | None]:
        """Each bearing's track: the likeliest pairs first, and candidates after confirmed tracks."""
        pairs = []
        for place, track in enumerate(self._filters):
            for index, bearing in enumerate(bearings if track.misses else ()):
                miss, spread = track.miss(bearing[0], bearing[1])
                beyond = abs(miss) - self._gate
                if beyond < 0 or (beyond < _WIDEST_GATE and beyond * beyond < GATE_SIGMAS * GATE_SIGMAS * spread):
                    # Heavy tails, or a vague fading track would outbid a sharp one whose emitter has just turned.
                    cost = (spread + miss * miss) ** 2 / spread * track.misses**2
                    pairs.append((not track.id, cost, place, index))
        owners: list[TrackFilter | None] = [None] * len(bearings)
        for _, _, place, index in sorted(pairs):
            if owners[index] is None and self._filters[place] not in owners:
                owners[index] = self._filters[place]
        return owners

    def _find_crossing(self, tracks: list[TrackFilter]) -> None:
        for one, other in itertools.combinations(tracks, 2):
            if crossing := Crossing.between(one, other, self.time):
                self._crossings.append(crossing)
                return

    def _start(self, bearing: Bearing, every_frame: bool) -> None:
        if len(self._filters) == MAX_TRACKS:
            self._filters.remove(min(self._filters, key=lambda each: (bool(each.id), each.heard)))
        self._filters.append(TrackFilter(bearing, self.time, every_frame))
        self._dormant.recognise(self._filters[-1])

    def _fits(self, heading: float, angles: list[float]) -> bool:
        """Whether, with this heading, a bearing would lie on a track that was heard just now."""
        latest = [each.expected for each in self._filters if not each.misses]
        return any(abs(wrap_degrees(angle + heading - track)) < self._gate for angle in angles for track in latest)

    def _turn(self, degrees: float, heard_after: float) -> None:
        self._crossings = []
        for each in (*self._filters, *self._dormant.filters):
            if each.heard > heard_after:
                each.turn(degrees)
