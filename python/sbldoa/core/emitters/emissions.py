# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The table of emissions, and how a signal finds its own."""

from __future__ import annotations

import math
from collections import deque
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import wrap_degrees
from ..records.frequencies import same_frequency
from ..records.record import Record
from . import priors
from .clock import bell, find_clock, on_the_beat

Rows = NDArray[np.intp]


class _Bearing(NamedTuple):
    """The numbers of one, or columns of many."""

    angle: Any
    """NaN if there has been none."""
    headed: Any
    """1 if the heading was known, or else 0."""
    heading: Any
    variance: Any
    heading_variance: Any
    seen: Any
    """Its time."""
    driven: Any
    """The seconds for which the station had been moving by then."""

    def miss(self, other: _Bearing) -> tuple[Any, Any]:
        """The degrees between them, on the compass if both have a heading, and the standard error of that."""
        headed, driven = self.headed * other.headed, self.driven - other.driven
        turned, rate = (
            (self.heading - other.heading) * headed,
            priors.TURNING + (priors.DRIFT - priors.TURNING) * headed,
        )
        variance = self.variance + other.variance + priors.BEARING_FLOOR**2 + (rate * driven) ** 2
        variance += (self.heading_variance + other.heading_variance) * (turned != 0)
        return wrap_degrees(self.angle - other.angle + turned), variance**0.5

    def score(self, kept: NDArray[np.float64]) -> float:
        """By how many standard errors it misses one that the table has kept."""
        miss, spread = self.miss(_Bearing(*kept.tolist()))
        return float(abs(miss) / spread)


_COLUMNS = [
    *[(name, np.int64) for name in ("id", "emitter", "link", "count")],
    ("whole", np.int64),  # shared for good by emissions that only a jumping bearing had set apart
    *[(name, float) for name in ("frequency", "bandwidth", "duration", "first", "last", "stream_last")],
    *[(name, float) for name in ("period", "jitter", "shared_period")],  # NaN for none
    ("jumps", float, 2),  # of its bearing within transmissions while no drive was known of, and the seconds watched
    ("checked", float),  # the latest transmission's length when the links were last weighed
    ("bearing", float, len(_Bearing._fields)),  # the latest
    (
        "held",
        float,
        len(_Bearing._fields),
    ),  # the latest that agreed with the one before, while it has surely been one sender
    # The kept transmissions, the latest first. A silence is how long the emission is known to have been off before.
    *[(name, float, priors.KEPT) for name in ("starts", "ends", "silences", "signals")],
]


def start_of(record: Record) -> float:
    """In the list's seconds: by `rx_time` or, without it, from the stream's beginning."""
    return (record.start or 0.0) if record.rx_time is None else sum(record.rx_time)


def edge_error(duration: float) -> float:
    return min(priors.EDGE, max(duration, 1e-6) / 3)


def alike(ones: Any, other: float) -> Any:
    """The evidence from bandwidths or durations that two signals have one sender."""
    closeness = np.exp(-0.5 * (np.log(ones / other) / priors.SHAPE_SPREAD) ** 2)
    return np.log(priors.ODD_SHAPE + closeness / priors.SAME_SYSTEM)


def _jump_rate(counts: NDArray[np.float64], prior: int = -priors.HANDOVERS) -> Any:
    """A second, from the jumps and the seconds watched. `prior` jumps are added: with 1, it starts from a car's."""
    return np.maximum(counts[..., 0] + prior, 0) / (counts[..., 1] + 1 / priors.JUMPS)


class Emissions:
    """`table` has a row for each, and `records` its latest record."""

    def __init__(self) -> None:
        self._room = np.zeros(priors.MOST_EMISSIONS, _COLUMNS)
        self.table: NDArray[Any] = self._room[:0]
        self.records: dict[int, Record] = {}
        self.now = -math.inf
        self.retunes: deque[float] = deque([0.0], maxlen=priors.KEPT)
        self._made, self._driven = 0, 0.0
        self._moving, self._street_jumps = False, np.zeros(2)  # as an emission's, but of all signals on the move

    def add(self, record: Record) -> tuple[int, bool]:
        """The row of a checked record's emission, and whether its links are due to be weighed."""
        frequency, bandwidth, duration = record.frequency or 0.0, record.bandwidth or 1.0, record.duration or 0.0
        start = start_of(record)
        end = start + duration
        self._moving = bool(record.moving if record.speed is None else record.speed > priors.WALKING)
        if self._moving and end > self.now > -math.inf:
            self._driven += end - self.now
        self.now, bearing = max(self.now, end), self._bearing(record, end)

        row, place = self._continued(record, start) or (self._likeliest(frequency, bandwidth, start, bearing), None)
        each = self.table[row]
        # A pulse on its beat is as surely the same sender's as the next stretch of a transmission is.
        goes_on = place is not None or on_the_beat(start - each["starts"][0], each["period"], each["jitter"]) > 0
        jumped = goes_on and self._count_jumps(each, bearing, duration)
        if not goes_on:
            each["held"] = math.nan
        if place is None:
            self._begin(each, record, start)
        else:
            each["ends"][place] = max(each["ends"][place], end)
        length = each["ends"][place or 0] - each["starts"][place or 0]
        weight = 1 / min(each["count"], priors.KEPT)  # a record has its whole transmission's frequency so far
        each["frequency"] += weight * (frequency - each["frequency"])
        each["bandwidth"] += weight * (bandwidth - each["bandwidth"])
        lengths = sorted((each["ends"] - each["starts"])[: each["count"]].tolist())
        each["duration"], each["first"] = lengths[len(lengths) // 2], min(each["first"], start)
        if end >= each["last"]:
            each["last"], each["stream_last"] = end, (record.start or 0.0) + duration
            if record.angles:
                each["bearing"] = bearing
            if record.angles or math.isnan(each["bearing"][0]):
                self.records[row] = record
        if place is None:
            self._time(each)
        is_turn = each["count"] <= priors.KEPT or not each["count"] % priors.RECHECK_EVERY
        due = jumped or (is_turn if place is None else length > priors.RECHECK * each["checked"])
        if due or place is None:
            each["checked"] = length
        return row, bool(due)

    def on_frequency(self, frequency: float, bandwidth: float) -> Rows:
        centres, widths = self.table["frequency"], self.table["bandwidth"]
        nearest = np.argsort(abs(centres - frequency))
        near = takewhile(lambda row: same_frequency(centres[row], None, frequency, bandwidth), nearest)
        return np.array([row for row in near if same_frequency(centres[row], widths[row], frequency, bandwidth)], int)

    def same_bearing(self, rows: Rows | slice, bearing: _Bearing | NDArray[np.float64]) -> NDArray[np.float64]:
        """The evidence that these emissions' latest bearings and `bearing` are one emitter's. 0 where one has none."""
        known, new = _Bearing(*self.table["bearing"][rows].T), _Bearing(*map(float, bearing))
        (misses, spread), driven = known.miss(new), abs(known.driven - new.driven)
        jumps = _jump_rate(self.table["jumps"][rows]) * abs(known.seen - new.seen)
        kept = (1 - priors.OUTLIERS) * np.exp(-jumps - _jump_rate(self._street_jumps, prior=1) * driven)
        ratios = np.where(spread < 120, 1 - kept + kept * 360 * bell(misses, spread), 1)  # a wider bell is flat
        return np.where(misses == misses, np.log(ratios), 0.0)

    def jumps_about(self, rows: Rows) -> bool:
        """Whether their bearings have been seen to jump, or on the move those of all signals, as they do in a town."""
        rate = _jump_rate(self._street_jumps, 0) if self._moving else _jump_rate(self.table["jumps"][rows].sum(0))
        return bool(rate > priors.RESTLESS)

    def onsets(self, rows: Rows | int, duration: float) -> NDArray[np.float64]:
        """The kept starts, with NaN for those that may only be where the listening began."""
        return np.where(self.table["silences"][rows] > 3 * edge_error(duration), self.table["starts"][rows], np.nan)

    def _bearing(self, record: Record, time: float) -> _Bearing:
        angle = record.angles[0] if record.angles else math.nan
        heading = record.compass[0] - angle if record.compass else record.heading
        errors = (record.angle_std[0] if record.angle_std else 0.0) ** 2, (record.heading_std or 0.0) ** 2
        return _Bearing(angle, heading is not None, heading or 0.0, *errors, time, self._driven)

    def _continued(self, record: Record, start: float) -> tuple[int, int] | None:
        """Where its transmission is kept, if it has been heard before. A survey that is restarted uses ids again."""
        if record.signal_id is not None:
            for index in (self.table["signals"] == record.signal_id).ravel().nonzero()[0].tolist():
                row, place = divmod(index, priors.KEPT)  # several times quicker than a search in two dimensions
                each, frequency = self.table[row], record.frequency or 0.0
                widths = each["bandwidth"] + (record.bandwidth or 0.0)
                in_time = each["starts"][place] <= start < each["ends"][place] + priors.TENURE
                if in_time and same_frequency(each["frequency"], widths, frequency, None):
                    return row, place
        return None

    def _likeliest(self, frequency: float, bandwidth: float, start: float, bearing: _Bearing) -> int:
        """The row of the emission that a new transmission belongs to, which may be a new one."""
        if len(rows := self.on_frequency(frequency, bandwidth)):
            known = self.table[rows]
            timing = on_the_beat(abs(start - known["starts"][:, 0]), known["period"], known["jitter"])
            evidence = self.same_bearing(rows, bearing) + alike(known["bandwidth"], bandwidth)
            evidence += np.where(timing == timing, timing, 0)
            if evidence.max() + priors.RETURNING > 0:
                return int(rows[evidence.argmax()])
        return self._new(frequency, bandwidth)

    def _new(self, frequency: float, bandwidth: float) -> int:
        row = len(self.table)
        if row == priors.MOST_EMISSIONS:
            row = int(np.argmin(self.table["last"] + priors.TENURE * np.minimum(self.table["count"], priors.KEPT)))
        else:
            self.table = self._room[: row + 1]
        self.table[row] = 0
        each, self._made = self.table[row], self._made + 1
        each["id"] = each["whole"] = each["emitter"] = self._made
        each["frequency"], each["bandwidth"] = frequency, bandwidth
        each["first"], each["last"], each["stream_last"] = math.inf, -math.inf, -math.inf
        for name in ("starts", "ends", "silences", "signals", "period", "jitter", "shared_period", "bearing"):
            each[name] = math.nan
        return row

    def _begin(self, each: Any, record: Record, start: float) -> None:
        silence = start - each["last"]
        if record.start is not None:  # the stream's own seconds may leave out its gaps
            listening = max((time for time in self.retunes if time <= record.start + priors.EDGE), default=record.start)
            silence = min(silence, record.start - max(listening, each["stream_last"]))
        latest = {
            "starts": start,
            "ends": start + (record.duration or 0.0),
            "silences": max(silence, 0) if silence < math.inf else 0,
            "signals": math.nan if record.signal_id is None else record.signal_id,
        }
        for name, value in latest.items():
            each[name] = [value, *each[name][:-1].tolist()]
        each["count"] += 1

    def _count_jumps(self, each: Any, bearing: _Bearing, duration: float) -> bool:
        """A jump leads from one bearing that has held to another, so that a single wild one is none."""
        counts, jumped = self._street_jumps if self._moving else each["jumps"], False
        if bearing.score(each["bearing"]) < priors.JUMP:
            jumped, each["held"] = bearing.score(each["held"]) > priors.JUMP, bearing
        (jumps, watched), fading = counts.tolist(), math.exp(-duration / priors.JUMP_MEMORY)
        counts[:] = jumps * fading + jumped, watched * fading + duration
        return jumped

    def _time(self, each: Any) -> None:
        error = edge_error(each["duration"])
        gaps = np.diff(np.sort(each["starts"][each["silences"] > 3 * error]))
        clock = find_clock(gaps, each["duration"], error)
        regular = clock is not None and clock.evidence > priors.CONVINCING
        each["period"], each["jitter"] = clock[:2] if clock and regular else (math.nan, math.nan)
