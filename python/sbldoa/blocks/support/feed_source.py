# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The scheduler's side of a radio whose frames come from a `Feed`."""

import math
import threading
import time
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ...io.feed import Feed, Frame
from ...io.recording_segments import rx_time
from ..messages import COMMAND, command_values
from .buffers import LargeBuffers
from .guard import WORK_DONE, Pmt, command_handler, guarded
from .resting import Resting
from .tags import NEW_PHASES, make_tag, radio_tags, tag_outputs

OVERDRIVE = pmt.intern("overdrive")

_BUFFER = 1 << 17  # samples
_STEP = 0.025  # seconds of samples in one call of work()
_IDLE = 0.005  # seconds
_CATCHING_UP = 2.0  # times the radio's pace, at which what a late frame has held up is passed on
_FASTEST_CLOCK = 1.05  # of a radio, against this computer's


class FeedSource(Resting, LargeBuffers, gr.sync_block):
    """One stream for each of `elements` channels, tagged as a USRP Source's. Give the feed `_tell` for its news."""

    frequency: float | None = None
    """In Hz, of the latest samples."""
    overdriven: tuple[int, ...] = ()
    """The channels that the radio says clipped in the latest frame."""

    def __init__(self, name: str, feed: Feed, elements: int, frequency: float | None, gain: float | None) -> None:
        gr.sync_block.__init__(self, name, None, [np.complex64] * elements)
        self.reserve_output(elements, _BUFFER)
        self.feed = feed
        self.flowing = threading.Lock()
        """While another thread holds this, no sample goes out."""
        self.set_frequency(frequency)
        self.set_gain(gain)
        self._frame: Frame | None = None
        self._sent, self._begun_at = 0, 0.0  # of that frame
        self._first_at, self._taken = math.inf, 0.0  # when the first frame came, and the seconds in all so far
        self._tunings, self._broken = 0, False
        self.listen(COMMAND, self._on_command)
        self.allow_rests()

    @property
    def frames(self) -> int:
        """How many usable frames have arrived."""
        return self.feed.delivered

    @property
    def lost_frames(self) -> int:
        """How many were dropped because they were not taken in time."""
        return self.feed.lost

    @property
    def trouble(self) -> str | None:
        """Why no frames come, unless the radio is only getting ready."""
        return self.feed.trouble

    def set_frequency(self, frequency: float | None) -> None:
        """What is still waiting from another frequency is dropped."""
        self.feed.set_frequency(frequency)

    def set_gain(self, gain: float | None) -> None:
        self.feed.set_gain(gain)

    def start(self) -> bool:
        self._frame, self._first_at, self._taken = None, math.inf, 0.0
        self.feed.start()
        return super().start()

    def stop(self) -> bool:
        self.feed.stop()
        return super().stop()

    @guarded
    def work(self, input_items: Any, output_items: Any) -> int:
        if self._frame is None or self._sent == self._frame.samples.shape[1]:
            try:
                self._frame = self.feed.take()
            except EOFError:
                return WORK_DONE
            if self._frame is None:
                return self._nothing_yet()
            self._sent, self._begun_at = 0, time.monotonic()
            self._first_at = min(self._first_at, self._begun_at)
            self._taken += self._frame.samples.shape[1] / self._frame.samp_rate
        frame = self._frame
        count = self._paced(min(len(output_items[0]), frame.samples.shape[1] - self._sent), frame.samp_rate)
        with self.flowing:
            if self.feed.frequency not in (None, frame.frequency):
                self._frame, self._broken = None, True
                return self._nothing_yet()
            if not self._sent:
                self._tag(frame)
            for output, row in zip(output_items, frame.samples, strict=True):
                output[:count] = row[self._sent : self._sent + count]
        self._sent += count
        return count

    def _nothing_yet(self) -> int:
        """GNU Radio leaves a source that gave nothing alone for a quarter of a second, unless it gets a message."""
        self.rest_until(time.monotonic() + _IDLE)
        return 0

    def _paced(self, count: int, samp_rate: float) -> int:
        """A frame arrives all at once. Passed on so, it would fill the buffers, and make live blocks skip samples."""
        now, step = time.monotonic(), min(count, max(round(_STEP * samp_rate), 1))
        if not self.feed.has_frame():
            time.sleep(min(max(self._begun_at + self._sent / samp_rate - now, 0), _STEP))
        elif self._taken < _FASTEST_CLOCK * (now - self._first_at):
            time.sleep(step / samp_rate / _CATCHING_UP)
        else:  # no radio is ahead of the clock, so this is a replay
            return count
        return step

    def _tag(self, frame: Frame) -> None:
        offset, tags = self.nitems_written(0), []
        if frame.after_break or self._broken or frame.frequency != self.frequency:
            tags = radio_tags(offset, rx_time(frame.time), frame.samp_rate, frame.frequency)
        if frame.tunings != self._tunings:
            tags.append(make_tag(offset, NEW_PHASES, pmt.PMT_T))
        tag_outputs(self, len(frame.samples), tags)
        for channel in frame.overdriven:
            self.add_item_tag(channel, make_tag(offset, OVERDRIVE, pmt.PMT_T))
        self.frequency, self.overdriven = float(frame.frequency), frame.overdriven
        self._tunings, self._broken = frame.tunings, False

    def _tell(self, level: str, text: str) -> None:
        getattr(self.logger, level)(text)

    def _all_published(self) -> bool:
        """The radio goes on when whatever sent it commands has ended."""
        return False

    @command_handler
    def _on_command(self, message: Pmt) -> None:
        setters = {"freq": self.set_frequency, "gain": self.set_gain}
        for key, value in command_values(message, list(setters)).items():
            setters[key](value)
