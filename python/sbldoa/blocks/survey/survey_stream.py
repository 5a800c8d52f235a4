# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a survey along a tagged stream, and publishes what it finds."""

import copy
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pmt
from numpy.typing import NDArray

from ...core import checks
from ...core.array.geometry import Array
from ...core.calibration.calibration import Calibration
from ...core.survey.scope import Scope
from ...core.survey.signals import Picture, Report
from ...core.survey.surveyor import Surveyor, check_array
from ..messages import ANGLES, record_to_pdu
from ..support.calibration_message import BEACON, beacon_from_tag
from ..support.guard import Guard
from ..support.input_tags import breaks
from ..support.tags import KEEP_DC, StreamClock, Tag
from .waterfall_message import WATERFALL, picture_to_pdu

_LONGEST_NAME = 200  # characters; PMT cannot deserialise a symbol of more than 1024 bytes


@dataclass(frozen=True)
class Settings:
    """Making one raises ValueError or TypeError if it could not run."""

    array: Array
    samp_rate: float | None
    frequency: float | None
    max_delay: float | None
    calibration: Calibration | None
    station: str
    scope: Scope

    def __post_init__(self) -> None:
        check_array(self.array, self.calibration)
        for name in ("samp_rate", "frequency", "max_delay"):
            checks.positive_or_none(name, getattr(self, name))
        if not (isinstance(self.station, str) and len(self.station) <= _LONGEST_NAME):
            raise ValueError(f"station must be text of at most {_LONGEST_NAME} characters")


class SurveyStream:
    """Hold `lock` to use it. Offsets count samples as the scheduler does."""

    def __init__(self, block: Guard, settings: Settings) -> None:
        self.lock, self.skipped = threading.Lock(), 0
        self.block, self._settings = block, settings
        self._clock, self._keep_dc = StreamClock(), False
        self._surveyor: Surveyor | None = None
        self._beacon: tuple[float, complex] | None = None
        self._surveying = False
        self._due = True  # the surveyor must be set up before the next sample
        self._origin = (0, 0.0, 1.0)  # the offset, the surveyor's time and the rate when it last was
        self._position = self._resume_at = self._unseen = 0
        self._seconds = 0.0  # how long the samples so far have lasted

    def begin(self) -> None:
        """The stream counts from zero again. Its tuning presumably holds."""
        self.end()
        self._clock.forget_time()
        self._position = self._resume_at = 0

    def end(self) -> None:
        """Report what is on the air. The next sample does not continue it."""
        if self._surveying and self._surveyor is not None:
            self._publish(self._surveyor.finish())
        self._surveying, self._due, self._unseen = False, True, 0

    def adopt(self, settings: Settings) -> None:
        if settings is not self._settings:
            self.end()
            self._settings = settings

    def read(self, tag: Tag) -> None:
        """Take in a tag on the next sample."""
        keep_dc = pmt.eq(tag.value, pmt.PMT_T) if pmt.eq(tag.key, KEEP_DC) else self._keep_dc
        beacon = beacon_from_tag(tag) if pmt.eq(tag.key, BEACON) else self._beacon
        if (keep_dc, beacon) != (self._keep_dc, self._beacon):
            self.end()
            self._keep_dc, self._beacon = keep_dc, beacon
        clock = copy.copy(self._clock)  # what this tag ends belongs to the old one
        if breaks(self.block, clock, tag):
            self.end()
        self._clock = clock

    def advance(self, rows: Sequence[NDArray[Any]], overdue: int) -> int:
        """Use some of the next samples, which carry no tag, and return how many. Those before `overdue` are late."""
        count = len(rows[0])
        if (unsettled := self._clock.settled_from - self._position) > 0:
            self.end()
            count = min(count, unsettled)
        elif (surveyor := self._ready()) is not None:
            if overdue > self._position >= self._resume_at:
                stretches = -((self._position - overdue) // surveyor.layout.stretch)
                self.skipped += stretches
                self._resume_at = self._position + stretches * surveyor.layout.stretch
            if self._position < self._resume_at:
                count = min(count, self._resume_at - self._position)
                self._unseen += count
            else:
                if self._unseen:
                    self._publish(surveyor.skip(self._unseen))
                count, self._unseen = min(count, surveyor.wanted), 0
                self._publish(surveyor.process([row[:count] for row in rows]))
        self._position += count
        self._seconds += count / (self._clock.rate or self._settings.samp_rate or math.inf)
        return count

    def _ready(self) -> Surveyor | None:
        """None while the stream's tuning is of no use. A receiver may well be tuned back."""
        if self._due:
            self._due = False
            try:
                with self.block.logging_warnings():
                    self._set_up()
            except ValueError as error:
                self.block.warn_once(f"no survey at this tuning: {error}")
        return self._surveyor if self._surveying else None

    def _set_up(self) -> None:
        settings, frequency = self._settings, self._clock.frequency or self._settings.frequency
        if (rate := self._clock.rate or settings.samp_rate) is None:
            raise RuntimeError("the stream has no rx_rate tag, so the survey needs samp_rate")
        if self._surveyor is None:
            draw = None if pmt.is_null(self.block.gateway.message_subscribers(WATERFALL)) else self._draw
            self._surveyor = Surveyor(settings.array, rate, frequency, warn=self.block.warn_once, draw=draw)
        self._surveyor.retune(rate, frequency, settings.calibration, self._keep_dc, settings.scope, beacon=self._beacon)
        self._surveyor.finish(self._seconds)
        self._surveying, self._origin = True, (self._position, self._seconds, rate)

    def _publish(self, reports: list[Report]) -> None:
        first, began, rate = self._origin
        for report in reports:
            if report.stretch is None:
                continue
            offset = first + max(round((report.stretch.start - began) * rate), 0)
            record = report.record(report.stretch)._replace(
                offset=offset,
                rx_time=self._clock.time_at(offset),
                station=self._settings.station or None,
                skipped=None if self._settings.max_delay is None else self.skipped,
            )
            self.block.gateway.message_port_pub(ANGLES, record_to_pdu(record))

    def _draw(self, picture: Picture) -> None:
        self.block.gateway.message_port_pub(WATERFALL, picture_to_pdu(picture))
