# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the captures of a sweep in recordings, and the bearing of each: from a turntable's labels, or from a drive."""

from __future__ import annotations

import argparse
import functools
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...core.location.geodesy import geodesic
from ...io.calibration_file import as_calibration
from ...io.recording import Segment
from ...io.sweep_list import SUFFIXES, Listed, read_sweep_list
from ..support import options
from ..support.captures import CaptureReader
from ..support.recording_station import RecordingStation

TURNTABLE_SNAPSHOTS = 65_536
DRIVE_SNAPSHOTS = 4096  # short, since reflections change as the car moves

_MOST_ON_A_DRIVE = 3000
_GPS_ERROR = 5.0  # metres
_VAGUEST = 5.0  # degrees of doubt in a drive's bearing, from a turn or from being close to the beacon


class Capture(NamedTuple):
    name: str
    reader: CaptureReader
    segment: Segment
    start: int
    bearing: float | None


def find_captures(args: argparse.Namespace) -> list[Capture]:
    """Every one has a bearing."""
    if args.beacon is None and (args.track or args.location or args.heading is not None):
        raise ValueError("a station's track or place needs the emitter's too: give --beacon")
    if args.beacon is not None and (args.bearings or args.anticlockwise):
        raise ValueError("--beacon works out the bearings, so --bearings and --anticlockwise do not apply")
    readers = list(_readers(args))
    if args.beacon is not None:
        return _on_a_drive(args, [reader for reader, _ in readers])
    captures = []
    for reader, bearing in readers:
        name, segments = Path(reader.recording.name).name, reader.recording.signal_segments()
        for number, segment in enumerate(segments):
            label = name if len(segments) == 1 else f"{name}, capture {number}"
            captures.append(
                Capture(label, reader, segment, segment.start, segment.bearing if bearing is None else bearing)
            )
    if args.bearings:
        captures = _relabelled(captures, [reader for reader, _ in readers], args.bearings)
    if unlabelled := [capture.name for capture in captures if capture.bearing is None]:
        raise ValueError(f"{unlabelled[0]} states no bearing: give --bearings, or a CSV file of file and bearing")
    return (
        [capture._replace(bearing=0 - (capture.bearing or 0)) for capture in captures]
        if args.anticlockwise
        else captures
    )


def _readers(args: argparse.Namespace) -> Iterator[tuple[CaptureReader, float | None]]:
    """Each recording once, with the bearing that a list gives it. Each file holds a whole array, raw ones too."""
    listed: list[Listed] = []
    for path in args.recordings:
        listed += read_sweep_list(path) if Path(path).suffix.lower() in SUFFIXES else [Listed(path, None)]
    snapshots = args.snapshots or (TURNTABLE_SNAPSHOTS if args.beacon is None else DRIVE_SNAPSHOTS)
    loaded, seen = functools.cache(as_calibration), dict[Path, float | None]()
    for path, bearing, calibration in listed:
        for recording in options.recordings_from(args, [path]):
            key = Path(recording.name).resolve()
            if key not in seen:  # a wildcard names a SigMF recording twice
                yield CaptureReader(args, recording, snapshots, loaded(calibration or args.calibration)), bearing
            if seen.setdefault(key, bearing) != bearing:
                raise ValueError(f"{recording.name} is listed twice, with different bearings")


def _relabelled(captures: list[Capture], readers: list[CaptureReader], bearings: list[float]) -> list[Capture]:
    if len(bearings) == len(readers):
        labels = dict(zip(readers, bearings, strict=True))
        return [capture._replace(bearing=labels[capture.reader]) for capture in captures]
    if len(bearings) != len(captures):
        segments = f" with {len(captures)} captures" if len(captures) != len(readers) else ""
        raise ValueError(f"--bearings gives {len(bearings)} bearings for {len(readers)} recordings{segments}")
    return [capture._replace(bearing=bearing) for capture, bearing in zip(captures, bearings, strict=True)]


def _on_a_drive(args: argparse.Namespace, readers: list[CaptureReader]) -> list[Capture]:
    """Captures spread evenly over the recordings, wherever the beacon's bearing from the array is well known."""
    captures, tried, placed = [], 0, 0
    total = sum(reader.recording.snapshots for reader in readers)
    for reader in readers:
        recording, station = reader.recording, RecordingStation(args, reader.recording)
        for segment in recording.signal_segments():
            stride = max(reader.length, total // _MOST_ON_A_DRIVE)
            for start in range(segment.start, max(segment.stop - reader.length, segment.start) + 1, stride):
                middle = (start + min(start + reader.length, segment.stop)) // 2
                pose, tried = station.pose(segment, middle), tried + 1
                if pose.latitude is None or pose.longitude is None or pose.heading is None:
                    continue
                course, _, metres = geodesic((pose.latitude, pose.longitude), args.beacon)
                placed += 1
                if math.hypot(pose.heading_std or 0, math.degrees(math.atan2(_GPS_ERROR, metres))) <= _VAGUEST:
                    elapsed = recording.elapsed(segment, start)
                    moment = f"snapshot {start}" if elapsed is None else f"{elapsed:.1f} s"
                    name = f"{Path(recording.name).name} at {moment}"
                    captures.append(Capture(name, reader, segment, start, round(float(course - pose.heading) % 360, 3)))
    if not placed:
        raise ValueError("--beacon needs the array's position and heading: give --track, of a vehicle that moves")
    if len(captures) < tried / 2:
        warnings.warn(
            f"only {len(captures)} of {tried} moments are used: in the rest the vehicle stood, turned sharply, "
            "was off the track, or was too close to the beacon",
            stacklevel=1,
        )
    return captures
