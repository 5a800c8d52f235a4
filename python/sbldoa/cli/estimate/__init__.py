# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa estimate`: bearings from recordings."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..support import options
from ..support.console import Progress, printable, say
from ..support.station_options import add_station_options

if TYPE_CHECKING:
    from ...core.array.geometry import Array
    from ...core.records.record import Record
    from .frames import FramedRecording
    from .plot import Plot

SUMMARY = "find the bearings in a recording"
EXAMPLE = """\
sbldoa estimate capture.sigmf-meta --plot bearings.png
sbldoa estimate ch0.cu8 ch1.cu8 ch2.cu8 ch3.cu8 ch4.cu8 --radius-m 0.2 --frequency 433.92M
sbldoa estimate interleaved.cf32 --elements 4 --spacing 0.5 --format jsonl"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_recording_options(parser)
    options.add_array_options(parser, "SigMF metadata may give this instead")
    options.add_estimator_options(parser)
    parser.add_argument("--independent", action="store_true", help="let no frame learn from those before it")
    options.add_channel_options(parser)
    add_station_options(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=("table", "jsonl", "csv"), default="table", help="default: table")
    group.add_argument(
        "--plot", nargs="?", const="", metavar="FILE", help="bearings against time, in a window or a file"
    )
    options.add_overwrite_option(parser)


def run(args: argparse.Namespace) -> int:
    from .frames import FramedRecording

    plot = None
    if args.plot is not None:
        from .plot import Plot

        plot = Plot(Path(args.plot) if args.plot else None, args.overwrite)
    settings = options.estimator_options(args)
    sources = [FramedRecording(recording, args, settings) for recording in options.recordings_from(args)]
    with Progress(sum(segment.snapshots for source in sources for segment in source.segments)) as progress:
        report = _Report(sources, args.format, plot, progress)
        for index, source in enumerate(sources):
            report.add(index, source)
        report.summarise()
    if plot is not None:
        _finish(plot, sources)
    return 0


class _Report:
    """Prints the recordings' frames, and passes them to the plot. A table on a terminal is folded and summed up."""

    def __init__(self, sources: Sequence[FramedRecording], form: str, plot: Plot | None, progress: Progress) -> None:
        from ...io.bearing_records import CSV_HEADER, csv_rows, json_line
        from .table import Table

        self._plot, self._progress, self._several = plot, progress, len(sources) > 1
        self._for_a_reader = form == "table" and sys.stdout.isatty()
        self._table = Table(
            name_width=max(len(printable(source.recording.name)) for source in sources) if self._several else 0,
            timed=any(source.recording.samp_rate for source in sources),
            compass=any(source.station.has_heading for source in sources),
            elevation=not all(array.is_line for array in _arrays(sources)),
            fold=self._for_a_reader,
        )
        formats: dict[str, tuple[str, Callable[[Record, float | None], str]]] = {
            "jsonl": ("", lambda record, _: json_line(record)),
            "csv": (CSV_HEADER, lambda record, _: csv_rows(record)),
            "table": (self._table.header(), self._table.rows),
        }
        self._header, self._as_text = formats[form]
        self._endings: list[str] = []

    def add(self, index: int, source: FramedRecording) -> None:
        from ...core.estimation.advice import Advisor
        from .summary import Summary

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
                lines.append(self._as_text(record, seconds))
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

    def _write(self, text: str) -> None:
        text, self._header = self._header + text, ""
        if text:
            self._progress.print(text, more_to_do=self._plot is not None)


def _arrays(sources: Sequence[FramedRecording]) -> Iterator[Array]:
    return (array for source in sources for array in source.arrays.all)


def _finish(plot: Plot, sources: Sequence[FramedRecording]) -> None:
    lows, highs, lines = zip(*((*array.sector, array.is_line) for array in _arrays(sources)), strict=True)
    names = [printable(Path(source.recording.name).name) for source in sources]
    sector, planar = (min(lows), max(highs)), not all(lines)
    if len(sources) > 1:
        plot.finish(f"{len(sources)} recordings", "recording", sector, planar, names)
    else:
        plot.finish(names[0], "time (s)" if sources[0].recording.samp_rate else "snapshot", sector, planar)
