# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Fixes from a stream of bearing records, on any number of frequencies."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

from .. import checks
from ..records.decoder import as_record
from ..records.frequencies import ByFrequency
from ..records.record import Record
from .fixes import VAGUE, Fixes, solve
from .sample import Bearings, Sample

STATION_ERROR = 2.0
"""Degrees: what a well set up station's surroundings and heading add to its bearings."""

_FEWEST_ON_THE_MOVE = (
    5  # a vehicle gathers false alarms on many frequencies, and three of five such agree once in six times
)


class Finding(NamedTuple):
    """What one frequency's bearings say."""

    frequency: float | None
    fixes: Fixes
    agreeing: list[Bearings]
    """For each fix."""
    others: Bearings

    @property
    def size(self) -> int:
        return sum(len(each.std) for each in (*self.agreeing, self.others))


@dataclass
class _Gathered:
    sample: Sample = field(default_factory=Sample)
    finding: Finding | None = None
    is_new: bool = True
    all_moving: bool = True


class Locator:
    """Gathers bearings from one moving station or several fixed ones, in bounded memory. Any thread may call it.

    `station_error` is the degrees of standard error that a station adds to each `angle_std`, which only knows of the
    array. Bearings are forgotten `max_age` seconds after they were added; None keeps them.
    """

    def __init__(self, station_error: float = STATION_ERROR, max_age: float | None = None) -> None:
        self._station_error = checks.positive_number("station_error", station_error)
        self._max_age = checks.positive_or_none("max_age", max_age) or math.inf
        self._gathered = ByFrequency(_Gathered)
        self._lacking = ""
        self._adding, self._solving = threading.Lock(), threading.Lock()

    @property
    def forgotten(self) -> int:
        """How many seldom heard frequencies have made way for others."""
        return self._gathered.forgotten

    def add(self, record: Record | Mapping[str, Any]) -> None:
        """Take the bearings of a record that has `latitude`, `longitude`, and `heading` or `compass`.

        A mapping has the JSON log's keys.
        A list `bearing_std` gives their whole errors, in place of `angle_std`, `heading_std` and `station_error`.
        """
        record = as_record(record)
        if not record.angles:
            return
        if record.latitude is None or record.longitude is None:
            self._lacking = self._lacking or "the station's position"
            return
        if not (bearings := record.bearings):
            self._lacking = "a heading"
            return
        errors = record.bearing_std or [
            math.hypot(std, record.heading_std or 0.0, self._station_error)
            for std in record.angle_std or [0.0] * len(bearings)
        ]
        with self._adding:
            gathered, now = self._gathered.get(record.frequency, record.bandwidth or 0.0), time.monotonic()
            for bearing, std, unseen in zip(bearings, errors, record.unseen or repeat(0.0), strict=False):
                if std < VAGUE and not unseen:  # a track in a fade is only a guess
                    gathered.sample.add(record.latitude, record.longitude, bearing, std, now)
                    gathered.is_new = True
                    gathered.all_moving &= bool(record.moving)

    def fixes(self) -> Fixes:
        """Those of all frequencies, the best supported first."""
        findings = self.findings()
        if found := [fix for finding in findings for fix in finding.fixes]:
            return Fixes(sorted(found, key=lambda fix: -fix.bearings))
        if findings:
            return max(findings, key=lambda finding: finding.size).fixes
        return Fixes.none(f"no bearing has {self._lacking}" if self._lacking else "there is no bearing")

    def findings(self) -> list[Finding]:
        """One for each frequency that has bearings. Only those that have changed are worked out again."""
        with self._solving:
            with self._adding:
                everything = list(self._gathered)
            findings = [self._finding(*each) for each in everything]
        return [finding for finding in findings if finding.size]

    def _finding(self, frequency: float | None, gathered: _Gathered) -> Finding:
        with self._adding:
            sample = gathered.sample.bearings(time.monotonic() - self._max_age)
            is_new, gathered.is_new = gathered.is_new, False
        if is_new or gathered.finding is None or len(sample.std) != gathered.finding.size:
            fixes, agreeing, others = solve(sample, _FEWEST_ON_THE_MOVE if gathered.all_moving else 2)
            fixes[:] = [fix._replace(frequency=frequency) for fix in fixes]
            gathered.finding = Finding(frequency, fixes, agreeing, others)
        return gathered.finding
