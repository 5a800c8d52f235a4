# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Heimdall's `.iqf` files: frames as they come over TCP, usually one to a file."""

import bisect
import itertools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..formats.binary import DiskFile, Encoding
from ..formats.errors import blamed_on
from ..formats.part import Capture, Part
from .header import HEADER_BYTES, LINE_NUMBERING, SAMPLE, SYNC, FrameClock, Header

_PADDING = 1 << 18  # zero bytes that Heimdall's recorder leaves after a frame
_RESTART_MS = 1000  # less than Heimdall takes to start again, and count from 0
_ENCODING = Encoding.named("cf32")


@dataclass(frozen=True)
class _Frame:
    header: Header
    file: DiskFile
    offset: int

    def read(self, start: int, stop: int) -> NDArray[Any]:
        firsts = (channel * self.header.snapshots + start for channel in range(self.header.channels))
        return np.concatenate(
            [_ENCODING.read(self.file, self.offset + first * SAMPLE.itemsize, stop - start) for first in firsts]
        )


def is_iqf(path: Path) -> bool:
    """Whether `path` is a file of frames, or a folder of them. Their sync word tells, whatever the name."""
    return bool(_files(path))


def read_iqf(paths: Sequence[Path]) -> Part:
    """The frames that hold bearings, of all these files and folders, in the order in which they were taken."""
    files = {file.resolve(): file for path in paths for file in _files(path)}.values()
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} ... {paths[-1]}"
    found: list[_Frame] = []
    for file in files:
        with blamed_on(file):
            found += _frames(file)
    frames = _in_order([frame for frame in found if frame.header.holds_bearings])
    with blamed_on(name):
        _check_one_recording([frame.header for frame in frames], len(found))
    _warn_of_overdrive(name, [frame.header for frame in frames])
    starts = [0, *itertools.accumulate(frame.header.snapshots for frame in frames)]

    def read(start: int, stop: int) -> NDArray[Any]:
        touched = range(bisect.bisect_right(starts, start) - 1, bisect.bisect_left(starts, stop))
        return np.concatenate(
            [frames[i].read(max(start - starts[i], 0), min(stop, starts[i + 1]) - starts[i]) for i in touched], axis=1
        )

    clock, captures = FrameClock(), []
    for start, frame in zip(starts, frames, strict=False):
        time, broken = clock.place(frame.header)
        if broken:
            captures.append(Capture(start, time=time, frequency=float(frame.header.frequency)))
    first, left_out = frames[0].header, len(found) - len(frames)
    return Part(
        name,
        "KrakenSDR frames",
        first.channels,
        starts[-1],
        read,
        samp_rate=float(first.samp_rate),
        captures=tuple(captures),
        elements=first.channels,
        line_numbering=LINE_NUMBERING,
        description=f"{left_out} of {len(found)} frames are left out: calibration, or out of step" if left_out else "",
    )


def _files(path: Path) -> list[Path]:
    """Hidden files are left out of a folder, since macOS writes one beside each file on a memory stick."""
    named = sorted(file for file in path.iterdir() if not file.name.startswith(".")) if path.is_dir() else [path]
    return [file for file in named if file.is_file() and _holds_frames(file)]


def _holds_frames(file: Path) -> bool:
    return file.suffix.lower() == ".iqf" or DiskFile.whole(file).read(0, len(SYNC)) == SYNC


def _frames(path: Path) -> Iterator[_Frame]:
    file, offset = DiskFile.whole(path), 0
    while True:
        data = file.read(offset, HEADER_BYTES)
        begun = len(data) < HEADER_BYTES and SYNC.startswith(data[: len(SYNC)])
        header = None if begun else Header.parse(data)
        if header is None or offset + HEADER_BYTES + header.payload_bytes > file.size:
            warnings.warn(f"{path} is cut short, so its last frame is left out", stacklevel=2)
            return
        yield _Frame(header, file, offset + HEADER_BYTES)
        offset += HEADER_BYTES + header.payload_bytes
        if not any(file.read(offset, len(SYNC))):
            offset += _PADDING
        if offset >= file.size:
            return


def _in_order(frames: list[_Frame]) -> list[_Frame]:
    """By index within each run of Heimdall, since the times of short frames jitter out of order."""
    runs: list[list[_Frame]] = []
    for frame in sorted(frames, key=lambda frame: frame.header.end_ms):
        if not runs or frame.header.end_ms - runs[-1][-1].header.end_ms > _RESTART_MS:
            runs.append([])
        runs[-1].append(frame)
    return [frame for run in runs for frame in sorted(run, key=lambda frame: frame.header.index)]


def _check_one_recording(headers: list[Header], found: int) -> None:
    if not found:
        raise ValueError("it holds no whole frame: record it again")
    if not headers:
        raise ValueError(
            "every frame is the noise source's, or from before the channels were in step: record once Heimdall "
            "has calibrated"
        )
    if len({(header.channels, header.samp_rate) for header in headers}) > 1:
        raise ValueError("the frames differ in sample rate or number of channels: name those of one recording")
    if any(earlier == later for earlier, later in itertools.pairwise(headers)):
        raise ValueError("a frame is there twice: remove the copy")


def _warn_of_overdrive(name: str, headers: list[Header]) -> None:
    if count := sum(bool(header.overdriven) for header in headers):
        warnings.warn(f"{name}: {count} of {len(headers)} frames were overdriven: record with less gain", stacklevel=3)
