# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa estimate`: bearings from recordings."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options
from .console import Progress, discard_output, printable, say

if TYPE_CHECKING:
    from .frames import Survey
    from .plot import Plot

SUMMARY = "find the bearings in a recording"
EXAMPLE = """\
sbldoa estimate capture.sigmf-meta --plot bearings.png
sbldoa estimate ch0.cu8 ch1.cu8 ch2.cu8 ch3.cu8 ch4.cu8 --radius-m 0.2 --frequency 433.92M
sbldoa estimate interleaved.cf32 --elements 4 --spacing 0.5 --format jsonl"""

_Format = Callable[[dict[str, Any], float | None], str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_recording_options(parser)
    options.add_array_options(parser, "SigMF metadata may give this instead")
    options.add_estimator_options(parser)
    options.add_channel_options(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=("table", "jsonl", "csv"), default="table", help="default: table")
    group.add_argument(
        "--plot", nargs="?", const="", metavar="FILE", help="bearings against time, in a window or a file"
    )
    options.add_overwrite_option(parser)


def run(args: argparse.Namespace) -> int:
    from .frames import Survey

    plot = None
    if args.plot is not None:
        from .plot import Plot

        plot = Plot(Path(args.plot) if args.plot else None, args.overwrite)
    settings = options.estimator_options(args)
    surveys = [Survey(recording, args, settings) for recording in options.recordings_from(args)]
    with Progress(sum(segment.snapshots for survey in surveys for segment in survey.segments)) as progress:
        _report(surveys, args.format, plot, progress)
    if plot is not None:
        _finish(plot, surveys)
    return 0


def _report(surveys: Sequence[Survey], form: str, plot: Plot | None, progress: Progress) -> None:
    from ..core.estimation.advice import Advisor

    header, as_text = _formatter(form, surveys)
    several = len(surveys) > 1
    for index, survey in enumerate(surveys):
        recording, advisor = survey.recording, Advisor()
        label, whose = ({"recording": recording.name}, f"{recording.name}: ") if several else ({}, "")
        if left_out := len(recording.segments) - len(survey.segments):
            say(f"note: {whose}segments that hold a calibration signal are left out ({left_out})")
        for batch in survey.batches(progress.advance):
            lines = [header]
            for record in survey.records(batch):
                offset = record["offset"]
                seconds = recording.elapsed(batch.segment, offset)
                lines.append(as_text(record | label, seconds))
                if plot is not None:
                    within = (offset - recording.segments[0].start) / recording.snapshots
                    plot.add(index + within if several else offset if seconds is None else seconds, record)
            progress.make_way()
            _write("".join(lines), carry_on=plot is not None)
            header = ""
            for advice in advisor.review(batch.results):
                say(f"warning: {whose}{advice}")


def _write(text: str, carry_on: bool) -> None:
    """`carry_on` says that there is work to finish even if nobody reads the text any more."""
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        if not carry_on:
            raise
        discard_output()


def _formatter(form: str, surveys: Sequence[Survey]) -> tuple[str, _Format]:
    """The header, and what makes text of a record and its time in the recording."""
    from ..io.bearing_records import CSV_HEADER, csv_rows, json_line
    from .table import Table

    if form == "jsonl":
        return "", lambda record, _: json_line(record)
    if form == "csv":
        return CSV_HEADER, lambda record, _: csv_rows(record | {"station": record.get("recording")})
    table = Table(
        name_width=max(len(printable(survey.recording.name)) for survey in surveys) if len(surveys) > 1 else 0,
        timed=any(survey.recording.samp_rate for survey in surveys),
        compass=any(segment.heading is not None for survey in surveys for segment in survey.segments),
    )
    return table.header(), table.rows


def _finish(plot: Plot, surveys: Sequence[Survey]) -> None:
    lows, highs = zip(*(survey.array(segment).sector for survey in surveys for segment in survey.segments), strict=True)
    names = [printable(Path(survey.recording.name).name) for survey in surveys]
    if len(surveys) > 1:
        plot.finish(f"{len(surveys)} recordings", "recording", (min(lows), max(highs)), names)
    else:
        plot.finish(names[0], "time (s)" if surveys[0].recording.samp_rate else "snapshot", (min(lows), max(highs)))
