# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the streams themselves say of a station's health, and how the page sums up all checks."""

import math
import time
from collections.abc import Iterable
from typing import Any

from ..core.health import Check, Level
from ..core.records.record import Record
from ..core.stream.pace import Pace
from ..core.survey.signals import Picture
from . import words

_LEAST_PATIENCE = 1.5  # seconds without samples before that is a fault
_FIRST_PATIENCE = 5.0
_LONGEST_SETTLING = 60.0  # seconds; a KrakenSDR takes several at each retune, and again every five minutes
_REMEMBERED = 15.0  # seconds for which clipping is shown
_ORDER = ("Radio", "Calibration", "Antennas", "Clipping", "GPS", "Skipped time", "Disk")
_OF_SAMPLES = ("Antennas", "Clipping", "Skipped time")  # with no samples, nothing good can be said of these
_WEIGHTS = {Level.GOOD: 0, Level.WARNING: 1, Level.FAULT: 2}


class Pulse:
    """Pictures and frames come whether or not anything is on the air, so they tell a lost radio from a quiet band."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._beat: float | None = None
        self._gap, self._settling_at = 0.0, -math.inf
        self._clipped_at, self._pace = -math.inf, Pace()
        self.has_pictures = False
        self._latest: Record | None = None

    def see(self, picture: Picture) -> None:
        self.has_pictures = True
        self._note_beat()
        if picture.clipped:
            self._clipped_at = time.monotonic()

    def hear(self, record: Record) -> None:
        self._latest = record
        if not (record.kind.surveyed and self.has_pictures):
            self._note_beat()
        self._pace.note(record.skipped or 0)

    def excuse(self) -> None:
        """The radio says that it is tuning or calibrating itself."""
        self._settling_at = time.monotonic()

    def checks(self) -> list[Check]:
        now = time.monotonic()
        checks = [self._radio(now), self._gps()]
        if now - self._clipped_at < _REMEMBERED:
            advice = "A signal overloads the radio, which makes false signals and bearings. Turn the gain down."
            checks.append(Check("Clipping", Level.WARNING, advice))
        elif self.has_pictures:
            checks.append(Check("Clipping", Level.GOOD, "No signal overloads the radio."))
        return [*checks, self._pace.health()]

    def _note_beat(self) -> None:
        """A radio may send its samples in long frames, so the patience follows the longest recent wait."""
        now = time.monotonic()
        wait = 0.0 if self._beat is None else now - max(self._beat, self._settling_at)
        self._beat, self._gap = now, max(min(wait, _FIRST_PATIENCE), self._gap * 0.9**wait)

    def _radio(self, now: float) -> Check:
        wait = now - (self._began if self._beat is None else self._beat)
        if self._beat is None and wait < _FIRST_PATIENCE:
            return Check("Radio", Level.WARNING, "Waiting for the first samples.")
        patience = max(_LEAST_PATIENCE, 1.5 * self._gap)
        if self._beat is not None and wait < patience:
            return Check("Radio", Level.GOOD, "Samples are coming in.")
        if now - self._settling_at < patience and wait < _LONGEST_SETTLING:
            return Check("Radio", Level.WARNING, "The radio is tuning or calibrating itself, which takes some seconds.")
        if self._latest is not None and self._latest.kind.surveyed and not self.has_pictures:
            advice = "The band is quiet, or the radio is lost. To tell which, connect the survey's waterfall port."
            return Check("Radio", Level.WARNING, advice)
        return Check("Radio", Level.FAULT, f"No samples for {words.duration(wait)}. Check the radio and its cables.")

    def _gps(self) -> Check:
        if self._latest is None or self._latest.latitude is None:
            return Check("GPS", Level.GOOD, "The station's position is not known. Only the map needs it.")
        return Check("GPS", Level.GOOD, "The station knows its position.")


def merged(checks: Iterable[Check]) -> list[Check]:
    """For each topic the first of the worst. The earlier ones know the causes better."""
    worst: dict[str, Check] = {}
    for check in checks:
        if check.topic not in worst or _WEIGHTS[check.level] > _WEIGHTS[worst[check.topic].level]:
            worst[check.topic] = check
    is_deaf = "Radio" in worst and worst["Radio"].level is Level.FAULT
    known = [
        each for each in worst.values() if not (is_deaf and each.level is Level.GOOD and each.topic in _OF_SAMPLES)
    ]
    return sorted(known, key=lambda each: _ORDER.index(each.topic) if each.topic in _ORDER else -1)


def summary(checks: list[Check], of_streams: Iterable[Check] = ()) -> dict[str, Any]:
    """`alarm` shows on every screen. `blind` covers the waterfall, as a radio's mere warnings must not."""
    worst = max(checks, key=lambda each: _WEIGHTS[each.level])
    faults = [each for each in checks if each.level is Level.FAULT]
    radio = next((each for each in (*faults, *of_streams) if each.topic == "Radio" and each.level != Level.GOOD), None)
    return {
        "level": worst.level.value,
        "headline": "All well" if worst.level is Level.GOOD else worst.topic,
        "alarm": f"{worst.topic}: {worst.sentence}" if worst.level is Level.FAULT else "",
        "blind": "" if radio is None else "No samples" if radio.level is Level.FAULT else radio.sentence,
    }


_OUT_OF_DATE = "It has a fault, so nothing here is up to date. The station's log says more."
BROKEN = summary([Check("Console", Level.FAULT, _OUT_OF_DATE)]) | {"title": "gr-sbldoa"}
"""The page's section `status`, while the others cannot be made."""
