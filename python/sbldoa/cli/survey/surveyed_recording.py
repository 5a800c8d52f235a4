# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a survey through a recording."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Callable, Iterator
from typing import Any

from ...core.array.geometry import Array
from ...core.records.record import Record
from ...core.survey.scope import Scope
from ...core.survey.signals import Picture, Report, Signal
from ...core.survey.surveyor import Surveyor, check_array, resolution_for
from ...io.calibration_file import as_calibration
from ...io.formats.errors import blamed_on
from ...io.recording import Recording, Segment
from ...io.recording_segments import rx_time
from ..support import options
from ..support.console import say
from ..support.recording_station import RecordingStation
from ..support.scope_options import scope_from


class SurveyedRecording:
    """One recording, and how the command's options say to survey it. Making one checks that they can."""

    def __init__(self, recording: Recording, args: argparse.Namespace) -> None:
        self.recording, self._args = recording, args
        self.segments = recording.signal_segments()
        self._calibration = as_calibration(args.calibration)
        self._warn = functools.lru_cache(maxsize=256)(lambda line: say(f"warning: {recording.name}: {line}"))
        with blamed_on(recording.name):
            if recording.elements < 2:
                raise ValueError("it holds one channel, and bearings need two or more: name one file for each element")
            if recording.samp_rate is None:
                raise ValueError("a survey needs the sample rate: give --sample-rate")
            self.rate: float = recording.samp_rate
            self.array = self._array(self.segments[0])
            check_array(self.array, self._calibration)
            self._surveyor(self.segments[0], None)
        self.station = RecordingStation(args, recording)
        moves = args.track is not None or len({segment.location for segment in self.segments} - {None}) > 1
        self.by_stretch: bool = args.stretches or moves
        """Whether a long signal gets a row for each stretch. From a moving station it has no one bearing."""

    def begins(self, segment: Segment) -> float:
        """The seconds from the file's beginning to a segment's."""
        elapsed = self.recording.elapsed(segment, segment.start)
        return segment.start / self.rate if elapsed is None else elapsed

    def reports(
        self, advance: Callable[[int], None], draw: Callable[[Picture], None] | None
    ) -> Iterator[tuple[Segment, Report]]:
        """`advance` is told each number of snapshots that has been read."""
        surveyor, before = self._surveyor(self.segments[0], draw), self.segments[0]
        for segment, following in zip(self.segments, [*self.segments[1:], None], strict=True):
            if segment is self.segments[0] or not self._continues(before, segment):
                scope = Scope(**self._scope(segment))
                with blamed_on(self.recording.name):
                    surveyor.retune(
                        self.rate,
                        segment.frequency,
                        self._calibration,
                        self._args.keep_dc,
                        scope,
                        array=self._array(segment),
                    )
                surveyor.finish(self.begins(segment))
            for piece in self.recording.pieces(segment):
                advance(piece.shape[1])
                yield from ((segment, report) for report in surveyor.process(piece))
            if following is None or not self._continues(segment, following):
                yield from ((segment, report) for report in surveyor.finish())
            before = segment

    def snapshots(self, segment: Segment, signal: Signal) -> tuple[int, int]:
        """The first snapshot of a signal that was reported in `segment`, and how many it lasts."""
        first = segment.start + round((signal.start - self.begins(segment)) * self.rate)
        return max(first, 0), max(min(round(signal.duration * self.rate), segment.stop - first), 1)

    def record(self, segment: Segment, report: Report, part: Signal) -> Record:
        """As the block's PDU for `part` of the report would be."""
        first, count = self.snapshots(segment, part)
        record = report.record(part)._replace(offset=first)
        if (time := self.recording.time_at(segment, first)) is not None and time >= 0:
            record = record._replace(rx_time=rx_time(time))
        return self.station.place(record, segment, first + count // 2)

    def _continues(self, before: Segment, segment: Segment) -> bool:
        """A new capture may only note a new position, as on a drive."""
        gap = (self.begins(segment) - self.begins(before)) * self.rate - before.snapshots
        same = (before.stop, before.frequency, before.positions_m) == (
            segment.start,
            segment.frequency,
            segment.positions_m,
        )
        return same and abs(gap) < 0.5 + 1e-6 * self.rate and self.recording.frame is None

    def _array(self, segment: Segment) -> Array:
        return options.array_for(self._args, self.recording, segment, segment.frequency)

    def _scope(self, segment: Segment) -> dict[str, Any]:
        scope, longest = scope_from(self._args, segment.frequency), self.recording.frame or self.recording.snapshots
        return scope | {"resolution": resolution_for(self.rate, longest)} if scope["resolution"] is None else scope

    def _surveyor(self, segment: Segment, draw: Callable[[Picture], None] | None) -> Surveyor:
        settings = {"calibration": self._calibration, "warn": self._warn, "draw": draw, **self._scope(segment)}
        return Surveyor(self.array, self.rate, segment.frequency, **settings)
