# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa measure-array`: an array file from recordings of an emitter at known bearings."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..support import options, station_options
from ..support.console import Progress, printable

if TYPE_CHECKING:
    from ...core.array.geometry import Array
    from .sweep import Capture

SUMMARY = "measure the antennas' response, from a turntable or from a drive around a beacon"
EXAMPLE = (
    "sbldoa measure-array sweep.sigmf-meta --calibration splitter.json -o array.json --plot array.png\n"
    "sbldoa measure-array list.csv --elements 5 --radius-m 0.2 --frequency 433M\n"
    "sbldoa measure-array drive.sigmf-meta --track drive.gpx --beacon 52.205,0.119"
)

_MOST_BEARINGS = 100_000


def bearings(text: str) -> list[float]:
    """Degrees, or FIRST:LAST:STEP, between commas, for argparse."""
    found = []
    for part in text.strip(", ").split(","):
        first, *rest = map(options.number, part.split(":"))
        last, step = rest or (first, 1.0)
        if not step or not 0 <= (last - first) / step < _MOST_BEARINGS:
            raise ValueError(text)
        found += [first + i * step for i in range(int((last - first) / step + 1e-9) + 1)]
    return found


class _Joined(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        setattr(namespace, self.dest, (namespace.bearings or []) + [each for value in values for each in value])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_recording_options(parser, "each of a whole array, or a CSV file with the columns file and bearing")
    options.add_array_options(parser)
    options.add_channel_options(parser)
    group = parser.add_argument_group("measurement")
    group.add_argument("-o", "--output", type=Path, default="array.json", metavar="FILE", help="(%(default)s)")
    group.add_argument(
        "--bearings",
        type=bearings,
        nargs="+",
        action=_Joined,
        metavar="DEG",
        help="of each recording or capture in turn, such as 0 10 25 or 0:350:10 (default: what they state)",
    )
    group.add_argument("--anticlockwise", action="store_true", help="the bearings run anticlockwise, seen from above")
    group.add_argument("--beacon", type=station_options.position, metavar="LAT,LON", help="the emitter's, on a drive")
    group.add_argument("--calibration", metavar="FILE", help="a splitter's, which keeps the receiver out of the result")
    group.add_argument("--snapshots", type=int, metavar="L", help="of a capture, at most (65536, or 4096 on a drive)")
    group.add_argument("--keep-dc", action="store_true", help="measure on a tone at exactly 0 Hz")
    group.add_argument("--plot", nargs="?", const="", metavar="FILE", help="the result, in a window or a file")
    options.add_overwrite_option(parser)
    station_options.add_station_options(parser)


def run(args: argparse.Namespace) -> int:
    from ...core import checks
    from ...core.measurement.capture import MIN_SNAPSHOTS
    from ...io.array_file import save_array
    from ...io.safe_writing import check_writable
    from .sweep import find_captures

    if args.snapshots is not None:
        checks.whole_number("--snapshots", args.snapshots, MIN_SNAPSHOTS, checks.MAX_SNAPSHOTS)
    check_writable(args.output, args.overwrite)
    if args.plot is not None:
        from ..support.figure_file import FigureFile

        picture = FigureFile(Path(args.plot) if args.plot else None, args.overwrite)
    array = _measured(args, find_captures(args))
    save_array(array, args.output)
    print(*map(printable, str(array.report).split("\n")), sep="\n")
    if array.measured and (spread := array.measured.receiver_phase):
        print(
            f"\nThe channels' phases differ by up to {spread:.0f} degrees. If that is the receiver's doing, it is part "
            "of this array: after a restart, calibrate on the air with --array, and not through a splitter."
        )
    print(f"\nSaved to {printable(str(args.output))}")
    if args.plot is not None:
        from ...io.plots import plot_array

        picture.finish(plot_array(array))
    return 0


def _measured(args: argparse.Namespace, captures: list[Capture]) -> Array:
    from ...core.measurement.measure import measure_array

    if not captures:
        raise ValueError("no moment of the recordings has a well-known bearing: drive on, farther from the beacon")
    frequencies: Any = [options.signal_frequency(args, capture.segment.frequency) for capture in captures]
    array = options.array_for(args, captures[0].reader.recording, captures[0].segment, frequencies[0])

    def samples() -> Iterator[Any]:
        with Progress(len(captures)) as progress:
            for capture in captures:
                yield capture.reader.read(capture.segment, capture.start)
                progress.advance(1)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* left out")  # the report names them
        try:
            return measure_array(
                array,
                samples(),
                [capture.bearing or 0.0 for capture in captures],
                frequencies if any(frequencies) else None,
                calibrated=all(capture.reader.calibration is not None for capture in captures),
                names=[capture.name for capture in captures],
                keep_dc=captures[0].reader.keep_dc,
            )
        except ValueError as error:
            remedy = "leave out --anticlockwise" if args.anticlockwise else "give --anticlockwise"
            remedy = "check --numbering" if args.beacon else remedy
            raise ValueError(str(error).replace("change their sign", remedy)) from None
