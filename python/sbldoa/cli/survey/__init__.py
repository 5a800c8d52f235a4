# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa survey`: every signal in a recording, each with its bearing."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..support import options
from ..support.console import Progress, say
from ..support.scope_options import add_scope_options
from ..support.station_options import add_station_options

if TYPE_CHECKING:
    from ...io.annotations import AnnotatedCopy, OwnMetadata
    from ...io.recording import Recording

SUMMARY = "find every signal in a recording's band, each with its bearing"
EXAMPLE = """\
sbldoa survey capture.sigmf-meta --plot band.png
sbldoa survey capture.sigmf-meta --emitters
sbldoa survey capture.sigmf-meta --watch 433.05M:434.79M --min-snr 10 --format csv
sbldoa survey capture.sigmf-meta --offset -200k --offset 350k --bandwidth 12.5k"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_recording_options(parser)
    options.add_array_options(parser, "SigMF metadata may give this instead")
    parser.add_argument("--calibration", metavar="FILE", help="from 'sbldoa calibrate' or gr-doa")
    parser.add_argument("--keep-dc", action="store_true", help="treat a constant on the channels as a carrier")
    add_scope_options(parser)
    add_station_options(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=("table", "jsonl", "csv"), default="table", help="default: table")
    rows = group.add_mutually_exclusive_group()
    rows.add_argument("--stretches", action="store_true", help="print a long signal several times a second, not once")
    rows.add_argument("--emitters", action="store_true", help="print a row for each emitter, not each transmission")
    group.add_argument("--plot", nargs="?", const="", metavar="FILE", help="the waterfall, in a window or a file")
    group.add_argument(
        "--annotate",
        nargs="?",
        const="",
        metavar="NAME",
        help="add SigMF annotations to the recording or, with a name, to a new copy of its first element",
    )
    options.add_overwrite_option(parser)


def run(args: argparse.Namespace) -> int:
    from ...io.annotations import annotation
    from .emitter_rows import EmitterRows
    from .rows import Rows
    from .surveyed_recording import SurveyedRecording

    recordings = options.recordings_from(args)
    if len(recordings) > 1 and (args.plot is not None or args.annotate):
        raise ValueError(f"{'--annotate NAME' if args.annotate else '--plot'} takes one recording: name only one")
    sources = [SurveyedRecording(recording, args) for recording in recordings]
    writers = [_annotator(recording, args) for recording in recordings]
    plot = None
    if args.plot is not None:
        from .plot import SurveyPlot

        plot = SurveyPlot(Path(args.plot) if args.plot else None, args.overwrite, sources[0])
    rows, more_to_do = Rows(args.format, sources), plot is not None or args.annotate is not None
    emitters, listing = EmitterRows(args.format), args.emitters or (args.format == "table" and sys.stdout.isatty())
    with Progress(sum(segment.snapshots for source in sources for segment in source.segments)) as progress:
        progress.print("" if args.emitters else rows.header, more_to_do)
        for source, writer in zip(sources, writers, strict=True):
            annotations, count = [], 0
            findings = source.findings(progress.advance, plot.add_picture if plot else None)
            for finding in emitters.noting(source, findings) if listing else findings:
                report = finding.report
                part = report.stretch if source.by_stretch else report.signal if report.ended else None
                if part is not None and not args.emitters:
                    progress.print(rows.text(source, source.record(finding, part)), more_to_do)
                count += report.ended
                if plot is not None and report.stretch is not None:
                    plot.add_signal(report.stretch)
                if writer is not None and report.ended:
                    annotations.append(annotation(report.signal, *finding.span(report.signal)))
            if not count:
                say(f"note: {source.recording.name}: no signal was found")
            if writer is not None:
                writer.write(annotations)
        if listing:
            progress.print("\n" * (not args.emitters) + emitters.text(), more_to_do)
    if plot is not None:
        plot.finish()
    return 0


def _annotator(recording: Recording, args: argparse.Namespace) -> OwnMetadata | AnnotatedCopy | None:
    from ...io.annotations import AnnotatedCopy, OwnMetadata

    if args.annotate is None:
        return None
    return AnnotatedCopy(recording, Path(args.annotate), args.overwrite) if args.annotate else OwnMetadata(recording)
