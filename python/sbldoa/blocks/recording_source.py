# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Plays a recording as though it were the radio."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from ..io.recording import Paths, Recording, Segment, open_recording
from ..io.recording_segments import rx_time
from .support.buffers import LargeBuffers
from .support.guard import WORK_DONE, Guard, guarded
from .support.tags import radio_tags, tag_outputs

_BUFFER = 65_536  # samples; a call of work() costs as much as copying tens of thousands


class recording_source(Guard, LargeBuffers, gr.sync_block):
    """One complex stream for each element of a recording, as fast as it is taken.

    `paths`, `elements`, `datatype`, `samp_rate`, `frequency`, `variable` and `axes` are `sbldoa.open_recording`'s,
    and the attribute `recording` is what it returns, which `paths` may also be. Segments that hold a calibration
    signal are left out, unless `calibration_segments` is set.

    Every stream is tagged as a USRP Source's is, at each capture segment and each repeat: `rx_time`, and
    `rx_rate` and `rx_freq` where they are known. Time runs on through the repeats.
    """

    def __init__(
        self,
        paths: Paths | Recording,
        elements: int | None = None,
        datatype: str | None = None,
        samp_rate: float | None = None,
        frequency: float | None = None,
        repeat: bool = False,
        *,
        variable: str | None = None,
        axes: str | None = None,
        calibration_segments: bool = False,
    ) -> None:
        options = {"datatype": datatype, "samp_rate": samp_rate, "frequency": frequency, "variable": variable}
        options |= {"elements": elements, "axes": axes}
        recording = paths if isinstance(paths, Recording) else open_recording(paths, **options)
        segments = list(recording.segments) if calibration_segments else recording.signal_segments()
        gr.sync_block.__init__(self, "recording_source", None, [np.complex64] * recording.elements)
        self.reserve_output(recording.elements, _BUFFER)
        self.recording = recording
        self._pieces = self._play(segments, repeat)
        self._piece: NDArray[Any] = np.empty((recording.elements, 0), np.complex64)
        self._segment: tuple[Fraction, float | None] = (Fraction(0), None)  # its time and frequency
        self._played, self._tagged = 0, False  # of that segment

    @property
    def frequency(self) -> float | None:
        """In Hz, of the latest samples."""
        return self._segment[1]

    def start(self) -> bool:
        self._tagged = False
        return super().start()

    @guarded
    def work(self, input_items: Any, output_items: Any) -> int:
        if not self._piece.size:
            self._piece = next(self._pieces, self._piece)
        count = min(len(output_items[0]), self._piece.shape[1])
        if count and not self._tagged:
            self._tag()
        for output, row in zip(output_items, self._piece, strict=True):
            output[:count] = row[:count]
        self._piece = self._piece[:, count:]
        self._played += count
        return count or WORK_DONE

    def _tag(self) -> None:
        """Even an unknown time is tagged, because that is what marks the break in the stream."""
        (time, frequency), rate = self._segment, self.recording.samp_rate
        time += self._played / Fraction(rate) if rate else 0
        tag_outputs(self, self.recording.elements, radio_tags(self.nitems_written(0), rx_time(time), rate, frequency))
        self._tagged = True

    def _play(self, segments: list[Segment], repeat: bool) -> Iterator[NDArray[Any]]:
        begins, ends = segments[0].time, self.recording.time_at(segments[-1], segments[-1].stop)
        length = 0 if begins is None or ends is None else ends - begins
        for lap in itertools.count() if repeat else range(1):
            for segment in segments:
                self._segment = max((segment.time or Fraction(0)) + lap * length, Fraction(0)), segment.frequency
                self._played, self._tagged = 0, False
                yield from self.recording.pieces(segment)
