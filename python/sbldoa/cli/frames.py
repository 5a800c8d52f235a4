# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the estimator through a recording, in bounded batches of frames."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import checks
from ..core.array.geometry import Array
from ..core.estimation.estimator import estimate_frames
from ..core.estimation.result import Results
from ..core.survey.channel_filter import ChannelFilter
from ..io.formats.errors import blamed_on
from ..io.recording import Recording, Segment
from ..io.recording_segments import rx_time
from ..io.recording_stream import PIECE_SAMPLES
from . import options

_MOST_FRAMES = {"gridless": 1024, "grid": 1}  # in a batch, so that results and Ctrl-C are never long in coming


class Batch(NamedTuple):
    """Consecutive frames of one segment."""

    segment: Segment
    offsets: range
    """Where each frame begins in the recording."""
    results: Results


class Survey:
    """One recording, and how the command's options say to estimate it. Making one checks that they can."""

    def __init__(self, recording: Recording, args: argparse.Namespace, settings: dict[str, Any]) -> None:
        self.recording, self._args, self._settings = recording, args, dict(settings)
        self.segments = recording.signal_segments()
        self._calibration = self._settings.pop("calibration")
        self._length = options.DEFAULT_SNAPSHOTS
        self._arrays: dict[object, Array] = {}
        if args.snapshots is not None:
            self._length = checks.whole_number("--snapshots", args.snapshots, 1, checks.MAX_SNAPSHOTS)
        with blamed_on(recording.name):
            if recording.elements < 2:
                raise ValueError("it holds one channel, and bearings need two or more: name one file for each element")
            self._channel = options.channel_from(args, recording.samp_rate)
            self._step, self._delay = (self._channel.decimation, self._channel.delay) if self._channel else (1, 0)
            self._settings["keep_dc"] |= self._channel is not None and self._channel.removes_dc
            self._overlap = self._calibration.span if self._calibration else 0
            self._check_length()
            for segment in self.segments:
                self.array(segment)

    def array(self, segment: Segment) -> Array:
        key = (segment.frequency, segment.positions_m)
        if key not in self._arrays:
            frequency = options.signal_frequency(self._args, segment.frequency)
            array = options.array_for(self._args, self.recording, segment, frequency)
            if self._calibration:
                self._calibration.check(array.elements, segment.frequency)
            self._arrays[key] = array
        return self._arrays[key]

    def batches(self, advance: Callable[[int], None]) -> Iterator[Batch]:
        """`advance` is told each number of snapshots that has been read."""
        for segment in self.segments:
            # Unless frames were asked for by length, a segment too short for one is a frame by itself.
            length = self._length if self._args.snapshots else min(self._length, self._usable(segment))
            if length < 1:
                continue
            most = max(1, min(_MOST_FRAMES[self._args.method], PIECE_SAMPLES // (self.recording.elements * length)))
            start, stride = segment.start + self._delay, length * self._step
            for frames in _frames(self._pieces(segment, most * length, advance), length, most):
                results = estimate_frames(frames, self.array(segment), **self._settings)
                yield Batch(segment, range(start, start + len(frames) * stride, stride), results)
                start += len(frames) * stride

    def records(self, batch: Batch) -> Iterator[dict[str, Any]]:
        """Each frame's record, as `io.bearing_records` describes it."""
        frequency, heading = options.signal_frequency(self._args, batch.segment.frequency), batch.segment.heading
        for offset, result in zip(batch.offsets, batch.results, strict=True):
            record: dict[str, Any] = result.as_dict() | {"offset": offset}
            if (time := self.recording.time_at(batch.segment, offset)) is not None:
                record["rx_time"] = list(rx_time(time))
            if frequency is not None:
                record["frequency"] = frequency
            if heading is not None:
                record |= {"heading": heading, "compass": [(angle + heading) % 360 for angle in record["angles"]]}
            yield record

    def _usable(self, segment: Segment) -> int:
        """How many snapshots are left of a segment after the calibration and the filter."""
        return max(0, (segment.snapshots - self._overlap - 2 * self._delay) // self._step)

    def _check_length(self) -> None:
        longest = max(map(self._usable, self.segments))
        if not longest:
            raise ValueError("it is shorter than the channel filter or the calibration's delays: record for longer")
        if longest < (self._args.snapshots or 1):
            raise ValueError(
                f"a frame needs {self._length} unbroken snapshots, and it has {longest} at most: lower --snapshots"
            )

    def _pieces(self, segment: Segment, size: int, advance: Callable[[int], None]) -> Iterator[NDArray[Any]]:
        """The segment's samples, calibrated and then filtered, as delays count samples of the whole band."""
        selector = self._channel and ChannelFilter(self._channel, self.recording.elements)
        size *= 1 + self._overlap // size  # or long delays would have the same samples read many times over
        for piece in self.recording.pieces(segment, None if selector else size, self._overlap):
            aligned = self._calibration.apply(piece) if self._calibration else piece
            advance(aligned.shape[1])
            yield selector.process(aligned) if selector else aligned


def _frames(pieces: Iterable[NDArray[Any]], length: int, most: int) -> Iterator[NDArray[Any]]:
    """A stream of (elements, n) pieces as batches of (at most `most` frames, elements, length)."""
    held: list[NDArray[Any]] = []
    count = 0
    for piece in pieces:
        held.append(piece)
        count += piece.shape[1]
        if count >= length:
            samples = np.concatenate(held, axis=1) if len(held) > 1 else piece
            whole, count = divmod(count, length)
            held = [samples[:, whole * length :]] if count else []
            frames = samples[:, : whole * length].reshape(len(samples), whole, length).swapaxes(0, 1)
            yield from (frames[first : first + most] for first in range(0, whole, most))
