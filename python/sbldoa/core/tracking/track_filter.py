# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Smooths and predicts one emitter's bearing."""

import math

from ..array.geometry import wrap_degrees

GATE_SIGMAS = 3.0
"""Standard errors within which a bearing fits a track."""
REGULAR = 0.05
"""The share by which a tag's pauses may differ, and about the chance that false alarms' agree as well."""

_STEADY, _AGILE = 0.02, 1.0  # how much of the past a frame forgets: a steady track averages about 50 frames
_DRIFT_ALARM = 1.1  # 3.3 standard deviations of the running mean of the normalised misses
_WAYPOINT_SPACING = 4.0  # degrees between the places that a course is measured from
_PAUSE = 0.05  # seconds of silence, at least, that are no mere missed frames
_STRETCH = 0.6  # seconds by which a survey's reports of one transmission may be apart
_SLOW = 10.0  # seconds between pulses, over which `_USUAL_RATE` would leave the bearing vague
_MOST_BEATS = 3  # in a gap, since two pulses may be missed
_LEAST_BURST = 0.1  # seconds for which an emitter must be heard before a fast rate is believed
_USUAL_RATE = 3.0  # degrees a second, rms: a transmitter a street away from a car
_WANDER, _MOST_WANDER = 0.7, 2.0  # degrees a second, and degrees, by which one pulse's error differs from the last's

Bearing = tuple[float, float, float, float]
"""Its angle, variance, power in dB and elevation."""


class TrackFilter:
    """A constant-rate Kalman filter that forgets slowly, and quickly when the bearings drift from it.

    It has no process noise in degrees a second, so it suits ten frames a second and ten thousand alike.
    """

    def __init__(self, bearing: Bearing, time: float, every_frame: bool = True) -> None:
        angle, variance, self.power_db, self.elevation = bearing
        self.id = 0  # until confirmed
        self.hits, self.misses = 1, 0
        self.former_id, self.earlier_hits, self.chance = 0, 0, 1.0  # what it has earned before falling silent
        self.pause = 0.0  # the longest of its recent silences
        self.onset, self.gap = time, 0.0  # of its latest pulse, and the seconds since the one before
        self.period = 0.0  # unless the pulses are regular
        self._every_frame = every_frame
        self.heard = self._time = self._burst_began = time
        self.expected = self.last_angle = angle
        self.variance = self._angle_var = self._claimed_var = variance
        self.rate = self._rate = self._covariance = self._rate_var = self._drift = 0.0
        self._waypoints = [(angle, time)]
        self._forgetting = _STEADY
        self._scatter = 1.0  # mean squared miss, as a share of what angle_std claims

    def predict(self, time: float, step: float) -> None:
        """Set `expected` and its `variance` for a frame `step` seconds after the one before."""
        if not self._rate_var:
            self._rate_var = 1.0 / step**2  # a degree a frame
        elapsed = time - self._time
        self.misses += 1
        paused = self.misses > 3 and elapsed > _PAUSE
        if (
            paused
            and self._rate_var > _USUAL_RATE**2
            and not (self.rate and self.heard - self._burst_began > _LEAST_BURST)
        ):
            # What a brief pulse says of the rate is noise, and would carry the track away before the next.
            self.rate = self._rate = self._covariance = 0.0
            self._rate_var = _USUAL_RATE**2
        self.expected = self.last_angle + self.rate * elapsed
        self.variance = self._angle_var + max(elapsed * (2 * self._covariance + elapsed * self._rate_var), 0.0)
        if paused:
            self.variance += min(_WANDER * elapsed, _MOST_WANDER) ** 2

    def miss(self, angle: float, variance: float) -> tuple[float, float]:
        """How far a bearing lies from `expected` in degrees, and the variance that this should have."""
        spread = self.variance + variance
        return wrap_degrees(angle - self.expected), spread * self._scatter if self._scatter > 1 else spread

    def move_to(self, angle: float, variance: float, rate: float, time: float) -> None:
        """Carry on from a place that is known by other means."""
        self.expected = self.last_angle = angle
        self.variance = self._angle_var = variance
        self.rate = self._rate = rate
        self._covariance, self._rate_var, self._time = 0.0, rate * rate / 16, time

    def pulsed(self, onset: float, before: "TrackFilter") -> None:
        """A pulse has begun. `before` has the earlier ones: it is this filter, or the one that fell silent."""
        gap, beat = onset - before.onset, before.period or before.gap
        beats = round(gap / beat) if beat else 0
        regular = 0 < beats <= (_MOST_BEATS if before.period else 1) and abs(gap - beats * beat) < REGULAR * beat
        self.onset, self.gap, self.period = onset, gap, gap / beats if regular else 0.0
        if before is not self and gap > _SLOW:  # a pulse says less of the rate than the way since the last one does
            self._rate_var = (abs(wrap_degrees(self.last_angle - before.last_angle)) + _MOST_WANDER) ** 2 / gap**2

    def turn(self, degrees: float) -> None:
        """Count bearings from another zero."""
        self.expected += degrees
        self.last_angle += degrees
        self._waypoints = [(angle + degrees, time) for angle, time in self._waypoints]

    def correct(self, bearing: Bearing, time: float, step: float) -> None:
        angle, variance, power_db, self.elevation = bearing
        elapsed = time - self._time
        if time - self.heard > (_PAUSE if self._every_frame else _STRETCH) and (
            self.misses > 3 or not self._every_frame
        ):
            self.pulsed(time, self)
        if time - self.heard > _PAUSE:
            self.pause = max(time - self.heard, 0.9 * self.pause)
            self._burst_began = time if self.misses > 3 else self._burst_began
        predicted = self.last_angle + self._rate * elapsed
        miss = wrap_degrees(angle - predicted)
        self._forgetting += 0.02 * (_STEADY - self._forgetting)
        ageing = 1.0 + self._forgetting
        angle_var = self.variance * ageing
        covariance = (self._covariance + elapsed * self._rate_var) * ageing
        rate_var = self._rate_var * ageing

        scale = self._scatter if self._scatter > 1 else 1.0
        score = miss / math.sqrt((angle_var + variance) * scale)
        clipped = score if -GATE_SIGMAS < score < GATE_SIGMAS else math.copysign(GATE_SIGMAS, score)
        self._scatter += 0.03 * (clipped * clipped * scale - self._scatter)
        self._drift += 0.2 * (clipped - self._drift)
        if abs(self._drift) > _DRIFT_ALARM:  # the emitter has turned: the past says less than it seemed to
            leap = max(miss * miss / scale - GATE_SIGMAS * GATE_SIGMAS * variance, angle_var)
            angle_var += leap
            rate_var += leap / max(8 * step, self.pause if time - self._burst_began < _LEAST_BURST else 0.0) ** 2
            self._forgetting = min(2 * self._forgetting + 0.05, _AGILE)
            self._drift /= 2
        elif score != clipped:  # an outlier pulls no harder than one at the edge of the gate
            miss *= clipped / score

        spread = angle_var + variance
        self.last_angle = self.expected = wrap_degrees(predicted + angle_var / spread * miss)
        self._rate += covariance / spread * miss
        self._angle_var = self.variance = angle_var * variance / spread
        self._covariance = covariance * variance / spread
        self._rate_var = max(rate_var - covariance * covariance / spread, 0.0)
        # Carrying a rate that is only noise through a long fade would walk a fixed emitter away.
        self.rate = self._rate if self._rate**2 > 16 * self._rate_var * scale else 0.0
        self._claimed_var += 0.1 * (variance - self._claimed_var)
        self.power_db += 0.2 * (power_db - self.power_db)
        self.hits, self.misses = self.hits + 1, 0
        self.heard = self._time = time
        if abs(wrap_degrees(self.last_angle - self._waypoints[-1][0])) > _WAYPOINT_SPACING + GATE_SIGMAS * math.sqrt(
            variance
        ):
            self._waypoints = [self._waypoints[-1], (self.last_angle, time)]

    def course(self) -> float:
        """The mean rate over the last several degrees travelled, which a few outliers hardly change."""
        angle, time = self._waypoints[0]
        if len(self._waypoints) == 1 or self._time <= time:
            return self.rate
        return wrap_degrees(self.last_angle - angle) / (self._time - time)

    def angle_std(self) -> float:
        # Error that angle_std claims but the scatter does not show is the same in every frame.
        systematic = self._claimed_var * max(1.0 - self._scatter, 0.0)
        return math.sqrt(self.variance * max(self._scatter, 1.0) + systematic)
