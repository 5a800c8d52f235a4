# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa calibrate`: a calibration file from a recording."""

from __future__ import annotations

import argparse
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .support import options
from .support.console import printable

if TYPE_CHECKING:
    from ..core.calibration.calibration import Calibration
    from ..io.recording import Recording, Segment

SUMMARY = "measure the channels' gains, phases and delays from a recording of one known signal"
EXAMPLE = (
    "sbldoa calibrate splitter.cf32 --elements 4 --frequency 915M -o calibration.json\n"
    "sbldoa calibrate beacon.sigmf-meta --bearing 30 --spacing 0.5"
)

_SNAPSHOTS = 131_072
_LOW_COHERENCE = 0.9
_UNEVEN_DB = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_recording_options(parser)
    options.add_array_options(parser)
    options.add_channel_options(parser)
    group = parser.add_argument_group("calibration")
    group.add_argument("-o", "--output", type=Path, default="calibration.json", metavar="FILE", help="(%(default)s)")
    group.add_argument(
        "--bearing",
        type=options.number,
        metavar="DEG",
        help="of the emitter (default: what the recording states, or else a splitter)",
    )
    group.add_argument("--snapshots", type=int, default=_SNAPSHOTS, metavar="L", help="at most (%(default)s)")
    group.add_argument("--keep-dc", action="store_true", help="calibrate on a tone at exactly 0 Hz")
    options.add_overwrite_option(parser)


def run(args: argparse.Namespace) -> int:
    from ..core import checks
    from ..core.calibration.calibrate import MIN_SNAPSHOTS
    from ..io.calibration_file import save_calibration
    from ..io.recording import only
    from ..io.safe_writing import check_writable

    checks.whole_number("--snapshots", args.snapshots, MIN_SNAPSHOTS, checks.MAX_SNAPSHOTS)
    check_writable(args.output, args.overwrite)
    recording = only(options.recordings_from(args))
    segment = _segment(recording)
    bearing = segment.bearing if args.bearing is None else args.bearing
    calibration = _measured(args, recording, segment, bearing)
    save_calibration(calibration, args.output)

    reference = "a splitter" if bearing is None else f"an emitter at {bearing:g} degrees"
    frequency = "an unknown frequency" if calibration.frequency is None else f"{calibration.frequency / 1e6:.9g} MHz"
    print(f"Measured on {reference}, at {frequency}, relative to channel 0:\n\n{calibration.report()}\n")
    if calibration.delays is None:
        print("The signal is too narrow to show delays, so the channels are taken to be in step.")
    if calibration.coherence is not None and calibration.coherence.min() < _LOW_COHERENCE:
        print(f"Coherence below {_LOW_COHERENCE} means noise, or a second signal, whose harm phase std leaves out.")
    if calibration.kappa:
        print(f"The antennas' coupling (kappa {calibration.kappa:.2f}) was kept out of the gains.")
    if bearing is not None and args.array_file is None and calibration.gain_db.std() > _UNEVEN_DB:
        print(
            "The gains are uneven. If the receiver's are not, that is a reflection or metal nearby, and this "
            "calibration holds only near its bearing: use a splitter, or 'sbldoa measure-array'."
        )
    print(f"Saved to {printable(str(args.output))}")
    return 0


def _segment(recording: Recording) -> Segment:
    """The longest of the segments that are marked as calibration or, if none is, of all."""
    candidates = [segment for segment in recording.segments if segment.is_calibration] or recording.segments
    chosen = max(candidates, key=lambda segment: segment.snapshots)
    if len(candidates) > 1:
        warnings.warn(
            f"of {len(candidates)} segments, the one from snapshot {chosen.start} is used: "
            "choose another with --start and --duration",
            stacklevel=1,
        )
    return chosen


def _measured(args: argparse.Namespace, recording: Recording, segment: Segment, bearing: float | None) -> Calibration:
    from ..core.calibration.calibrate import calibrate
    from .support.captures import CaptureReader

    reader = CaptureReader(args, recording, args.snapshots)
    frequency = options.signal_frequency(args, segment.frequency)
    array = None if bearing is None else options.array_for(args, recording, segment, frequency)
    samples = reader.read(segment, segment.start)
    if args.bearing is None:
        samples = samples / recording.curvature(segment, frequency)[:, None]
    samp_rate = recording.samp_rate if reader.channel is None else None
    calibration = calibrate(samples, array, bearing, frequency=frequency, samp_rate=samp_rate, keep_dc=reader.keep_dc)
    if reader.channel is None:
        return calibration
    if any(calibration.lags):  # in samples of the narrow stream, which are too coarse for the wide one
        raise ValueError("the channels are out of step: measure their delays without --offset and --bandwidth")
    return replace(calibration.without_delays(), frequency=segment.frequency)
