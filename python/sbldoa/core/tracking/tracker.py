# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns each frame's bearings into emitters that keep their identity."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from .. import checks
from ..records.frequencies import ByFrequency
from .track_set import MAX_TRACKS, UNTIMED_FRAME, VAGUE, TrackSet

_FINEST = 1e-4  # degrees; keeps the filter's divisions sound on noiseless input
_OUT_OF_ORDER = 5.0  # seconds by which a survey may report one signal after a later one


class Track(NamedTuple):
    """One emitter, as of the latest frame."""

    id: int
    """Counts up from 1 and is never given to another emitter."""
    angle: float
    """Degrees clockwise from the array's straight ahead, from -180 to 180."""
    angle_std: float
    """Its standard error. The part that averaging cannot remove, such as a calibration error, stays in."""
    rate: float
    """Degrees a second, clockwise, on the compass if there is a heading; 0 unless it stands out from the noise."""
    power_db: float
    unseen: float
    """Seconds since the emitter was last heard. Above 0, `angle` is a prediction."""
    compass: float | None
    """Degrees east of north, from 0 to 360, if the tracker has a heading."""
    elevation: float = 0.0
    period: float = 0.0
    """Seconds from one pulse's start to the next, or 0 unless they have come regularly."""


class Tracker:
    """Follows the emitters that one station hears, by frequency and by bearing.

    An emitter gets a track once it has been heard in `confirm` frames, in close succession or as pulses from one
    direction. It keeps it through a fade of `hold` seconds; with None, that follows the emitter's own pauses. A bearing
    joins a track that lies within `gate` degrees plus three standard errors. `heading` is where the array's straight
    ahead points, in degrees east of north.
    """

    def __init__(
        self, hold: float | None = None, confirm: int = 4, gate: float = 3.0, heading: float | None = None
    ) -> None:
        hold, gate = checks.positive_or_none("hold", hold), checks.positive_number("gate", gate)
        self._new_set = partial(TrackSet, hold, checks.whole_number("confirm", confirm, 1), gate, itertools.count(1))
        self.heading = heading
        self._time = 0.0
        self.reset()

    @property
    def heading(self) -> float | None:
        """Set it before each frame if the array turns. Tracks are then followed on the compass."""
        return self._heading

    @heading.setter
    def heading(self, heading: float | None) -> None:
        self._heading = None if heading is None else checks.finite_number("heading", heading)

    def reset(self) -> None:
        """End every track."""
        self._sets = ByFrequency(self._new_set)

    def update(
        self,
        angles: Iterable[float],
        angle_std: Iterable[float],
        power_db: Iterable[float] | None = None,
        time: float | None = None,
        *,
        elevations: Iterable[float] | None = None,
        frequency: float | None = None,
        bandwidth: float | None = None,
        heading_std: float | None = None,
    ) -> list[Track]:
        """Take the next frame's bearings, also when it has none, and return the tracks on its frequency, oldest first.

        `time` is the frame's, in seconds. If it runs backwards, the stream has restarted and the tracks end.
        A `bandwidth` in Hz marks one signal of a survey, which reports nothing of the silence between.
        A `heading_std` in degrees marks a measured heading, whose jumps are errors or turns and never corrections.
        """
        now = self._time + UNTIMED_FRAME if time is None else time
        if not math.isfinite(now):
            raise ValueError(f"time must be finite, not {time}")
        places, errors = list(map(float, angles)), list(map(float, angle_std))
        powers = [0.0] * len(places) if power_db is None else list(map(float, power_db))
        heights = [0.0] * len(places) if elevations is None else list(map(float, elevations))
        if not len(places) == len(errors) == len(powers) == len(heights) <= MAX_TRACKS:
            raise ValueError(
                f"angles, angle_std, power_db and elevations must have one length, of at most {MAX_TRACKS}, "
                f"not {len(places)}, {len(errors)}, {len(powers)} and {len(heights)}"
            )
        tracks, known = self._sets.get(frequency, bandwidth or 0.0), self._heading is not None
        self._time = now
        if now < tracks.time:
            if bandwidth is not None and now > tracks.time - _OUT_OF_ORDER:
                now = tracks.time
            else:
                tracks.clear()
        tracks.set_heading(self._heading, places if heading_std is None else [])
        heading, shared = tracks.heading, _FINEST**2 + (heading_std or 0.0) * (heading_std or 0.0)
        bearings = [
            (angle + heading, error * error + shared, power, height)
            for angle, error, power, height in zip(places, errors, powers, heights, strict=True)
            if error * error + shared < VAGUE**2 and math.isfinite(angle + power + height)
        ]
        reported = [
            Track(
                each.id,
                (each.expected - heading + 180.0) % 360.0 - 180.0,
                each.angle_std(),
                each.rate,
                each.power_db,
                now - each.heard,
                each.expected % 360.0 if known else None,
                each.elevation,
                each.period,
            )
            for each in tracks.update(bearings, now, every_frame=bandwidth is None)
        ]
        reported.sort()
        return reported
