# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Remembers emitters that have fallen silent, so that a tag's pulses add up to one track.

A pulse may last a single frame, and so may a false alarm. What tells them apart is that pulses come back to one
bearing more often, or more regularly, than false alarms would by chance.
"""

import math
from collections import deque

from ..array.geometry import wrap_degrees
from .track_filter import GATE_SIGMAS, REGULAR, TrackFilter

UNLIKELY = 5e-5
"""The chance below which false alarms are no explanation."""

_REMEMBERED = 64
_LATELY = 10.0  # seconds over which false alarms are counted, at least
_DRIFT, _MOST_DRIFT = 3.0, 12.0  # degrees a second, and degrees, that an emitter may move in silence
_IN_SUCCESSION = 0.1  # the chance that a false alarm lasts another frame
_KNOWN = 2e-4  # so that one match in a quiet band brings a track back


class DormantTracks:
    def __init__(self, gate: float, seconds: float) -> None:
        self.filters: deque[TrackFilter] = deque(maxlen=_REMEMBERED)
        self._gate, self._seconds = gate, seconds

    def remember(self, track: TrackFilter) -> None:
        track.earlier_hits += track.hits
        track.chance *= _IN_SUCCESSION ** min(track.hits - 1, 9)
        if track.id:
            track.former_id, track.chance = track.id, _KNOWN
        self.filters.append(track)

    def recognise(self, new: TrackFilter) -> None:
        """If a new candidate lies where one fell silent, it takes over what that one had earned."""
        best, least = None, math.inf
        for old in self.filters:
            silence = new.heard - old.heard
            if silence <= self._seconds:
                reach = self._gate + GATE_SIGMAS * math.sqrt(2 * new.variance) + min(_DRIFT * silence, _MOST_DRIFT)
                miss = abs(wrap_degrees(new.expected - old.last_angle))
                if miss < reach and (cost := miss + reach * (silence > _LATELY)) < least:
                    best, least, width = old, cost, 2 * reach
        if best is not None:
            self.filters.remove(best)
            pause = new.heard - best.heard
            others = sum(not old.former_id and new.heard - old.heard <= max(pause, _LATELY) for old in self.filters)
            new.pulsed(new.heard, best)
            # A line sees only half the circle, and false alarms are twice as dense in parts of it.
            chance = (others + 0.5) * width / 90 * (REGULAR if abs(pause - best.pause) < REGULAR * pause else 1)
            new.chance = min(best.chance * chance, 1.0)
            new.former_id, new.earlier_hits = best.former_id, best.earlier_hits
            new.pause = max(pause, best.pause) if best.former_id else pause


def is_no_false_alarm(candidate: TrackFilter) -> bool:
    return candidate.chance * _IN_SUCCESSION ** (candidate.hits - 1) < UNLIKELY
