# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Prints the recordings' frames, and passes them to the plot."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.estimation.advice import Advisor
from ...core.records.record import Record
from ...io.bearing_records import FORMATS
from ..support.console import Progress, printable, say
from .frames import FramedRecording
from .summary import Summary
from .table import Table

if TYPE_CHECKING:
    from .plot import Plot


class Report:
    """A table on a terminal is folded and summed up."""

    def __init__(self, sources: Sequence[FramedRecording], form: str, plot: Plot | None, progress: Progress) -> None:
        self._sources, self._several = sources, len(sources) > 1
        self._plot, self._progress = plot, progress
        self._arrays = [array for source in sources for array in source.arrays.all]
        self._planar = not all(array.is_line for array in self._arrays)
        self._timed = any(source.recording.samp_rate for source in sources)
        self._for_a_reader = form == "table" and sys.stdout.isatty()
        self._table = Table(
            name_width=max(len(printable(source.recording.name)) for source in sources) if self._several else 0,
            timed=self._timed,
            compass=any(source.station.has_heading for source in sources),
            elevation=self._planar,
            fold=self._for_a_reader,
        )
        self._form, self._header = form, self._table.header() if form == "table" else FORMATS[form][0]
        self._endings: list[str] = []

    def add(self, index: int, source: FramedRecording) -> None:
        recording, advisor = source.recording, Advisor()
        whose = f"{recording.name}: " * self._several
        summary = Summary(bool(recording.samp_rate), source.station.has_heading)
        if left_out := sum(segment.is_calibration for segment in recording.segments):
            say(f"note: {whose}segments that hold a calibration signal are left out ({left_out})")
        for records, results in source.batches(self._progress.advance):
            lines = []
            for frame in records:
                offset, seconds = frame.offset or 0, source.seconds(frame)
                record = frame._replace(recording=recording.name) if self._several else frame
                lines.append(self._text(record, seconds))
                if self._for_a_reader:
                    summary.add(record, seconds)
                if self._plot is not None:
                    within = (offset - recording.segments[0].start) / recording.snapshots
                    self._plot.add(index + within if self._several else offset if seconds is None else seconds, record)
            self._write("".join(lines))
            for advice in advisor.review(results):
                say(f"warning: {whose}{advice}")
        self._write(self._table.flush())
        if crowding := source.crowding():
            say(f"note: {whose}{crowding}")
        if unused := source.unused():
            say(f"warning: {whose}{unused}")
        if self._for_a_reader:
            self._endings.append(printable(whose) + "\n".join(summary.lines()))

    def summarise(self) -> None:
        self._write("".join(f"\n{ending}\n" for ending in self._endings))

    def finish_plot(self) -> None:
        if self._plot is None:
            return
        lows, highs = zip(*(array.sector for array in self._arrays), strict=True)
        sector, planar = (min(lows), max(highs)), self._planar
        names = [printable(Path(source.recording.name).name) for source in self._sources]
        if self._several:
            self._plot.finish(f"{len(names)} recordings", "recording", sector, planar, names)
        else:
            self._plot.finish(names[0], "time (s)" if self._timed else "snapshot", sector, planar)

    def _text(self, record: Record, seconds: float | None) -> str:
        if self._form == "table":
            return self._table.rows(record, seconds)
        _, text_of = FORMATS[self._form]
        return text_of(record)

    def _write(self, text: str) -> None:
        text, self._header = self._header + text, ""
        if text:
            self._progress.print(text, more_to_do=self._plot is not None)
