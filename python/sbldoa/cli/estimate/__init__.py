# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa estimate`: bearings from recordings."""

import argparse
from pathlib import Path

from ..support import options
from ..support.console import Progress
from ..support.station_options import add_station_options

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
    from .report import Report

    plot = None
    if args.plot is not None:
        from .plot import Plot

        plot = Plot(Path(args.plot) if args.plot else None, args.overwrite)
    sources = [FramedRecording(recording, args) for recording in options.recordings_from(args)]
    with Progress(sum(segment.snapshots for source in sources for segment in source.segments)) as progress:
        report = Report(sources, args.format, plot, progress)
        for index, source in enumerate(sources):
            report.add(index, source)
        report.summarise()
    report.finish_plot()
    return 0
