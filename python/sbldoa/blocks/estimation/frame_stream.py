# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Walks a tagged stream, and decides which frames are estimated and which are skipped."""

import copy
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import pmt

from ..support.calibration_message import BEACON, CHANNEL_GAINS
from ..support.guard import Guard
from ..support.input_tags import breaks
from ..support.tags import KEEP_DC, RX_FREQ, RX_RATE, RX_TIME, UNSETTLED_UNTIL, StreamClock, Tag
from .backlog import turn_length
from .framing import Channels, Framer, Frames, safe_batch
from .reporter import Reporter
from .settings import Settings
from .tuned_estimator import TunedEstimator

_LARGEST_BATCH = 1024  # frames
_LARGEST_LIVE_BATCH = 128  # when frames suddenly cost more, the delay suffers for one batch
_LONGEST_PERIOD = 2.0**50  # samples; keeps offsets exact


class _Event(NamedTuple):
    offset: int
    """It takes effect before this sample."""
    act: Callable[[Tag], None]
    tag: Tag


class FrameStream:
    """Only the scheduler's thread uses it. The results do not depend on how the stream is cut into calls."""

    def __init__(self, block: Guard, settings: Settings) -> None:
        self.settings = settings
        self.skipped = 0
        self.busy = 0.0
        """The seconds that the last `advance` spent on estimates."""
        self._block = block
        self._estimator, self._reporter = TunedEstimator(block), Reporter(block)
        self._clock = StreamClock()
        self._framer = Framer(settings.array.elements, settings.snapshots + settings.overlap, settings.snapshots)
        self._events: deque[_Event] = deque()
        self._searched = 0  # tags before this offset have been queued
        self._overdue = 0
        self._bursts = settings.burst_tags is not None
        self._burst_start: int | None = None
        self._turn = turn_length(settings.max_delay)
        self._largest_batch = _LARGEST_BATCH if settings.max_delay is None else _LARGEST_LIVE_BATCH
        if self._bursts or settings.method == "grid":
            self._largest_batch = 1
        self._batch = 1

    def wanted(self) -> int:
        """How many more samples must arrive before there can be anything to report."""
        return 1 if self._bursts else max(self._framer.end_of(1) - self._framer.position, 1)

    def begin(self) -> None:
        """The stream counts from zero again. Its tuning presumably holds."""
        self._clock.forget_time()
        self._events.clear()
        self._searched, self._burst_start = 0, None
        self._framer.restart(0)
        self._estimator.forget()

    def adopt(self, settings: Settings) -> None:
        """Use new settings from the frame under way."""
        self.settings, self._batch = settings, 1

    def advance(self, channels: Channels, first: int, head: int, overdue: int) -> int:
        """Work for one turn on the samples from offset `first` to `head`, and return how many were used.

        Frames that are whole by offset `overdue` are skipped.
        """
        self._queue_events(head)
        self._overdue, self.busy = overdue, 0.0
        while True:
            while self._events and self._events[0].offset <= self._framer.position:
                event = self._events.popleft()
                event.act(event.tag)
            if self._framer.position >= head or self.busy >= self._turn:
                return self._framer.position - first
            self._step(channels, first, min(self._events[0].offset, head) if self._events else head)

    def _queue_events(self, head: int) -> None:
        if head <= self._searched:
            return
        window, self._searched = (0, self._searched, head), head
        find = self._block.gateway.get_tags_in_range
        events = [
            _Event(tag.offset, self._on_radio_tag, tag)
            for key in (RX_TIME, RX_RATE, RX_FREQ, UNSETTLED_UNTIL)
            for tag in find(*window, key)
        ]
        events += [
            _Event(tag.offset, self._on_receiver_tag, tag)
            for key in (KEEP_DC, CHANNEL_GAINS, BEACON)
            for tag in find(*window, key)
        ]
        if self.settings.burst_tags is not None:
            start, end = self.settings.burst_tags
            starts, ends = (find(*window, pmt.intern(key)) for key in (start, end))
            if start == end:  # as the stock Burst Tagger marks them: true, then false on the first sample after
                starts = [tag for tag in starts if pmt.is_true(tag.value)]
                ends = [tag for tag in ends if pmt.is_false(tag.value)]
            events[:0] = [_Event(tag.offset + (start != end), self._on_burst_end, tag) for tag in ends]
            events += [_Event(tag.offset, self._on_burst_start, tag) for tag in starts]
        # The sort is stable: at one offset, the burst before ends first and the next starts last.
        self._events.extend(sorted(events, key=lambda event: event.offset))

    def _step(self, channels: Channels, first: int, stop: int) -> None:
        """Move towards `stop`, by one batch at most. No tag lies between."""
        framer = self._framer
        if (settled := self._clock.settled_from) > framer.position:
            self._burst_start = None
            framer.restart(min(settled, stop))
            return
        if self._bursts and self._burst_start is None:
            framer.restart(stop)
            return
        framer.reshape(self.settings.snapshots + self.settings.overlap, self._period())
        if not self._bursts:
            self.skipped += framer.skip(min(self._overdue, stop))
        frames = framer.push(channels, first, max(min(framer.end_of(self._batch), stop), framer.position))
        if self._bursts and len(frames.offsets):
            self._finish_burst(frames)
        elif len(frames.offsets):
            self._report(frames)

    def _period(self) -> float:
        snapshots, wanted = self.settings.snapshots, self.settings.estimates_per_second
        rate = self._clock.rate or self.settings.samp_rate
        if wanted is None:
            return snapshots
        if rate is None:
            self._block.warn_once("estimates_per_second needs rx_rate tags or samp_rate: every frame is estimated")
            return snapshots
        if rate / wanted < snapshots:
            self._block.warn_once(
                f"frames of {snapshots} samples give {rate / snapshots:.4g} estimates a second, not {wanted:g}"
            )
        return min(max(rate / wanted, snapshots), _LONGEST_PERIOD)

    def _report(self, frames: Frames) -> None:
        began = time.perf_counter()
        results = self._estimator.process(frames.samples, self.settings, self._clock.frequency)
        self._reporter.report(frames, results, self.settings, self._clock, self.skipped)
        seconds = time.perf_counter() - began
        self.busy += seconds
        largest = min(self._largest_batch, safe_batch(*frames.samples.shape[1:]))
        self._batch = max(min(int(len(frames.offsets) * self._turn / seconds), largest), 1)

    def _on_radio_tag(self, tag: Tag) -> None:
        clock = copy.copy(self._clock)  # a burst that this tag cuts short belongs to the old one
        if breaks(self._block, clock, tag):
            self._close_burst()
            self._framer.restart(tag.offset)
            self._estimator.forget()
        self._clock = clock

    def _on_receiver_tag(self, tag: Tag) -> None:
        self._estimator.read_tag(tag, self.settings.array.elements)

    def _on_burst_start(self, tag: Tag) -> None:
        self._close_burst()
        self._burst_start = tag.offset
        self._framer.restart(tag.offset)

    def _on_burst_end(self, tag: Tag) -> None:
        if tag.offset != self._burst_start:  # else it ends the burst before, on the first sample of this one
            self._close_burst()

    def _close_burst(self) -> None:
        if self._burst_start is not None and self._framer.position > self._burst_start:
            self._finish_burst(self._framer.unfinished())
        self._burst_start = None

    def _finish_burst(self, frames: Frames) -> None:
        self._burst_start = None
        if self._framer.position <= self._overdue:
            self.skipped += 1
        else:
            self._estimator.forget()
            self._report(frames)
