# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the estimator through a recording, in bounded batches of frames."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from ...core import checks
from ...core.estimation.result import Results
from ...core.records.frames import frame_records
from ...core.records.record import Record
from ...core.stream.channel_filter import ChannelFilter
from ...core.stream.clock import seconds_between
from ...core.stream.driver import Run
from ...core.stream.frame_settings import FrameSettings
from ...core.stream.frame_stream import Batch, FrameStream
from ...core.survey.occupancy import LOOK, separate_signals
from ...io.calibration_file import as_calibration
from ...io.formats.errors import blamed_on
from ...io.recording import Recording, Segment
from ...io.recording_runs import recording_runs
from ...io.recording_segments import rx_time
from ...io.recording_stream import PIECE_SAMPLES
from ..support import options
from ..support.recording_arrays import RecordingArrays
from ..support.recording_station import RecordingStation
from .workers import estimated

_MOST_FRAMES = {"gridless": 1024, "grid": 1}  # in a batch, so that results and Ctrl-C are never long in coming
_MUCH_UNUSED = 0.2  # of the recording


class FramedRecording:
    """One recording, and how the command's options say to estimate it. Making one checks that they can."""

    def __init__(self, recording: Recording, args: argparse.Namespace) -> None:
        self.recording, self.segments = recording, recording.signal_segments()
        self._independent: bool = args.independent or recording.frame is not None
        self._calibration = calibration = as_calibration(args.calibration)
        self._overlap = calibration.span if calibration else 0
        with blamed_on(recording.name):
            self.arrays = RecordingArrays(args, recording, args.offset or 0.0)
            self._channel = channel = options.channel_from(args, recording.samp_rate)
            self._step, self._delay = (channel.decimation, channel.delay) if channel else (1, 0)
            self._asked = options.frame_snapshots(args, channel.output_rate if channel else recording.samp_rate)
            self._length = self._asked or min(recording.frame or options.DEFAULT_SNAPSHOTS, checks.MAX_SNAPSHOTS)
            self._check_length("--frame" if args.frame else "--snapshots")
            if calibration is not None:
                for centre in {segment.frequency for segment in self.segments}:
                    # It may be stamped with the tuner's frequency or the signal's.
                    suspect = calibration.frequency_advice(options.signal_frequency(args, centre))
                    calibration.check(recording.elements, centre if suspect else None)
            # Delays count samples of the whole band, so `_runs` takes them out before a channel's filter.
            own = {"calibration": None if channel else calibration, "keep_dc": args.keep_dc}
            self._settings = FrameSettings(self.arrays.all[0], self._length, args.sources, args.method, **own)
        whole = all(segment.snapshots % self._length == 0 for segment in self.segments)
        if recording.frame and whole and not (channel or self._overlap):
            self.segments = [replace(self.segments[0], stop=self.segments[-1].stop)]  # so that they go in batches
        self._origin = rx_time(recording.origin or Fraction(0))
        self.station = RecordingStation(args, recording)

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
        if not (count := separate_signals(samples, self.arrays.of(first))):
            return None
        return (
            f"the band holds at least {count} signals at different frequencies: 'sbldoa survey' gives each its own "
            "bearing, and --offset with --bandwidth picks one"
        )

    def batches(self, advance: Callable[[int], None]) -> Iterator[tuple[list[Record], Results]]:
        """`advance` is told each number of snapshots that has been read."""
        most = min(_MOST_FRAMES[self._settings.method], PIECE_SAMPLES // (self.recording.elements * self._length))
        batches = self._frames(max(most, 1), advance)
        for batch, results in estimated(batches, self._settings, self._independent, most):
            yield self._records(batch, results), results

    def seconds(self, record: Record) -> float | None:
        """From the file's beginning, gaps included."""
        return None if record.rx_time is None else seconds_between(self._origin, record.rx_time)

    def _records(self, batch: Batch, results: Results) -> list[Record]:
        run, middle = batch.run, (batch.samples.shape[-1] - self._settings.overlap) * self._step // 2
        offsets = run.segment + self._delay + (batch.offsets - run.segment) * self._step
        parts = run.clock.times_at(offsets)
        times = None if parts is None else list(zip(parts[0].tolist(), parts[1].tolist(), strict=True))
        common = Record((), frequency=run.tuning.frequency, broadside=self._settings.array.broadside)
        records = frame_records(results, offsets.tolist(), times, common)
        return [self.station.place(record, (record.offset or 0) + middle) for record in records]

    def _usable(self, segment: Segment) -> int:
        """How many snapshots are left of a segment after the calibration and the filter."""
        return max(0, (segment.snapshots - self._overlap - 2 * self._delay) // self._step)

    def _length_in(self, segment: Segment) -> int:
        """Unless frames were asked for by length, a segment too short for one is a frame by itself."""
        return self._asked or min(self._length, self._usable(segment))

    def _check_length(self, option: str) -> None:
        longest = max(map(self._usable, self.segments))
        if not longest:
            raise ValueError("it is shorter than the channel filter or the calibration's delays: record for longer")
        if longest < (self._asked or 1):
            raise ValueError(
                f"a frame needs {self._length} unbroken snapshots, and it has {longest} at most: lower {option}"
            )

    def _frames(self, most: int, advance: Callable[[int], None]) -> Iterator[Batch]:
        """In batches of `most` at most, which stay valid."""
        stream = FrameStream(self._settings, warnings.warn, short_segments=not self._asked)
        for run, samples in self._runs(most * self._length, advance):
            while True:  # a new segment moves the position
                if self._holds_frames(batch := stream.cut(run, samples, run.start, most)):
                    lasting = np.may_share_memory(batch.samples, samples)
                    yield batch if lasting else batch._replace(samples=np.array(batch.samples))
                if stream.position >= run.stop:
                    break
        if self._holds_frames(batch := stream.finish()):
            yield batch

    def _holds_frames(self, batch: Batch | None) -> TypeGuard[Batch]:
        """A short segment may be used up by the calibration's delays."""
        return batch is not None and batch.samples.shape[-1] > self._settings.overlap

    def _runs(self, size: int, advance: Callable[[int], None]) -> Iterator[tuple[Run, NDArray[Any]]]:
        """With a channel, they count the filter's output from the start of their segment. Their clock does not."""
        channel, calibration, overlap = self._channel, self._calibration, self._overlap if self._channel else 0
        runs = recording_runs(self.recording, self.segments, self.arrays.of, None if channel else size, overlap)
        for run, samples in runs:
            advance(run.stop - run.start)
            if channel is None:
                yield run, samples
                continue
            if run.opens_segment:
                selector, stop = ChannelFilter(channel, self.recording.elements), run.start
            output = selector.process(calibration.apply(samples) if calibration else samples)
            start, stop = stop, stop + output.shape[1]
            centre, beacon = run.tuning.frequency, calibration.beacon if calibration else None
            signal = centre and centre + channel.offset
            tuning = run.tuning._replace(frequency=signal, keep_dc=channel.removes_dc, beacon=beacon)
            yield run._replace(start=start, stop=stop, tuning=tuning), output
