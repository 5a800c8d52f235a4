# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the estimator through a recording, in bounded batches of frames."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...blocks.estimation.framing import Framer, Frames
from ...core import checks
from ...core.array.geometry import Array
from ...core.records.frames import frame_records
from ...core.records.record import Record
from ...core.survey.channel_filter import ChannelFilter
from ...core.survey.glance import LOOK, separate_signals
from ...io.formats.errors import blamed_on
from ...io.recording import Recording, Segment
from ...io.recording_stream import PIECE_SAMPLES
from ..support import options
from ..support.recording_station import RecordingStation
from .lanes import Batch, Job, estimated

_MOST_FRAMES = {"gridless": 1024, "grid": 1}  # in a batch, so that results and Ctrl-C are never long in coming
_MUCH_UNUSED = 0.2  # of the recording


class FramedRecording:
    """One recording, and how the command's options say to estimate it. Making one checks that they can."""

    def __init__(self, recording: Recording, args: argparse.Namespace, settings: dict[str, Any]) -> None:
        self.recording, self._args, self._settings = recording, args, dict(settings)
        self.segments = recording.signal_segments()
        self._calibration = settings["calibration"]
        self._overlap = self._calibration.span if self._calibration else 0
        self._arrays: dict[object, Array] = {}
        with blamed_on(recording.name):
            if recording.elements < 2:
                raise ValueError("it holds one channel, and bearings need two or more: name one file for each element")
            self._channel = channel = options.channel_from(args, recording.samp_rate)
            self._step, self._delay = (channel.decimation, channel.delay) if channel else (1, 0)
            if channel:  # delays count samples of the whole band, so they are taken out before the filter
                self._settings |= {"calibration": None, "keep_dc": settings["keep_dc"] or channel.removes_dc}
            self._asked = options.frame_snapshots(args, channel.output_rate if channel else recording.samp_rate)
            self._length = self._asked or min(recording.frame or options.DEFAULT_SNAPSHOTS, checks.MAX_SNAPSHOTS)
            self._check_length()
            if (
                recording.frame
                and not (channel or self._overlap)
                and all(s.snapshots % self._length == 0 for s in self.segments)
            ):
                self.segments = [replace(self.segments[0], stop=self.segments[-1].stop)]  # so that they go in batches
            for segment in self.segments:
                self.array(segment)
        self.station = RecordingStation(args, recording)

    def array(self, segment: Segment) -> Array:
        key = (segment.frequency, segment.positions_m, segment.heights_m)
        if key not in self._arrays:
            frequency = options.signal_frequency(self._args, segment.frequency)
            array = options.array_for(self._args, self.recording, segment, frequency)
            if calibration := self._calibration:  # it may be stamped with the tuner's frequency or the signal's
                calibration.check(array.elements, calibration.frequency_advice(frequency) and segment.frequency)
            self._arrays[key] = array
        return self._arrays[key]

    def unused(self) -> str | None:
        """A sentence, if much of the recording lies in no frame."""
        used = sum(self._usable(s) // length * length for s in self.segments if (length := self._length_in(s)))
        total, rate = sum(segment.snapshots for segment in self.segments), self.recording.samp_rate
        share, filtered = (1 - count * self._step / total for count in (used, sum(map(self._usable, self.segments))))
        if share < _MUCH_UNUSED:
            return None
        if filtered > share / 2:
            cause = "the channel filter needs it: widen --bandwidth" if self._channel else "channel delays take it up"
        elif rate:
            cause = f"frames last {self._length * self._step / rate:.3g} s: give a shorter --frame"
        else:
            cause = f"frames have {self._length} snapshots: lower --snapshots"
        return f"{share:.0%} of the recording goes unused, because {cause}"

    def crowding(self) -> str | None:
        """A sentence, if the whole band is estimated though it begins with several signals that could be told apart."""
        first = self.segments[0]
        if self._channel or self.recording.frame:
            return None
        samples = next(self.recording.pieces(first, min(LOOK, PIECE_SAMPLES // self.recording.elements)))
        if not (count := separate_signals(samples, self.array(first))):
            return None
        return (
            f"the band holds at least {count} signals at different frequencies: 'sbldoa survey' gives each its own "
            "bearing, and --offset with --bandwidth picks one"
        )

    def batches(self, advance: Callable[[int], None]) -> Iterator[Batch]:
        """`advance` is told each number of snapshots that has been read."""
        jobs = (Job(s, self.array(s), frames) for s in self.segments for frames in self._frames(s, advance))
        independent = self._args.independent or self.recording.frame is not None
        return estimated(jobs, self._settings, independent, self._batch_frames(self._length))

    def records(self, batch: Batch) -> Iterator[Record]:
        frequency = options.signal_frequency(self._args, batch.segment.frequency)
        middle = self._length_in(batch.segment) * self._step // 2
        offsets = batch.offsets.tolist()
        times = self._times(batch.segment, offsets)
        records = frame_records(batch.results, offsets, times, Record((), frequency=frequency))
        for record, offset in zip(records, offsets, strict=True):
            yield self.station.place(record, batch.segment, offset + middle)

    def _times(self, segment: Segment, offsets: list[int]) -> list[tuple[int, float]] | None:
        """`rx_time` at each offset. Integers are as exact as fractions, and many times quicker."""
        if (origin := self.recording.time_at(segment, 0)) is None:
            return None
        rate = Fraction(self.recording.samp_rate or 1)
        first, step = origin.numerator * rate.numerator, origin.denominator * rate.denominator
        second = origin.denominator * rate.numerator
        return [(whole, rest / second) for whole, rest in (divmod(first + offset * step, second) for offset in offsets)]

    def _usable(self, segment: Segment) -> int:
        """How many snapshots are left of a segment after the calibration and the filter."""
        return max(0, (segment.snapshots - self._overlap - 2 * self._delay) // self._step)

    def _length_in(self, segment: Segment) -> int:
        """Unless frames were asked for by length, a segment too short for one is a frame by itself."""
        return self._asked or min(self._length, self._usable(segment))

    def _batch_frames(self, length: int) -> int:
        return max(1, min(_MOST_FRAMES[self._args.method], PIECE_SAMPLES // (self.recording.elements * length)))

    def _check_length(self) -> None:
        longest = max(map(self._usable, self.segments))
        if not longest:
            raise ValueError("it is shorter than the channel filter or the calibration's delays: record for longer")
        if longest < (self._asked or 1):
            option = "--frame" if self._args.frame else "--snapshots"
            raise ValueError(
                f"a frame needs {self._length} unbroken snapshots, and it has {longest} at most: lower {option}"
            )

    def _frames(self, segment: Segment, advance: Callable[[int], None]) -> Iterator[Frames]:
        """A segment's frames in batches, with their offsets in the recording. They stay valid."""
        if not (length := self._length_in(segment)):
            return
        most, overlap = self._batch_frames(length), 0 if self._channel else self._overlap
        framer, first = Framer(self.recording.elements, length + overlap, length), 0
        for piece in self._pieces(segment, most * length, advance):
            stop = first + piece.shape[1]
            while framer.position < stop:
                with np.errstate(over="ignore"):  # doubles are cast only where they lie in no frame
                    offsets, samples = framer.push(piece, first, min(framer.end_of(most), stop))
                if len(offsets):
                    lasting = samples if np.may_share_memory(samples, piece) else samples.copy()
                    yield Frames(segment.start + self._delay + offsets * self._step, lasting)
            first = stop - overlap

    def _pieces(self, segment: Segment, size: int, advance: Callable[[int], None]) -> Iterator[NDArray[Any]]:
        """The channel's samples or, with no channel, whole frames that run on by the calibration's delays."""
        selector = self._channel and ChannelFilter(self._channel, self.recording.elements)
        size *= 1 + self._overlap // size  # or long delays would have the same samples read many times over
        for piece in self.recording.pieces(segment, None if selector else size, self._overlap):
            advance(piece.shape[1] - self._overlap)
            yield (
                selector.process(self._calibration.apply(piece) if self._calibration else piece) if selector else piece
            )
