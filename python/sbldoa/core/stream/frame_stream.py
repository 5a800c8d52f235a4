# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Decides which samples of a stream's runs make frames, and which frames are skipped."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..estimation.kernel import FrameArray
from .driver import Run
from .frame_settings import FrameSettings
from .framing import Channels, Framer

_LONGEST_PERIOD = 2.0**50  # samples; keeps offsets exact


class Batch(NamedTuple):
    """Frames of one segment."""

    run: Run
    """The one in which they ended."""
    offsets: NDArray[np.int64]
    samples: FrameArray
    """(frames, elements, length), valid for as long as `Frames.samples`."""


class FrameStream:
    """The frames do not depend on how the stream is cut into calls. `settings` may be replaced between them.

    With `short_segments`, a segment that is too short for a frame is one by itself.
    """

    def __init__(self, settings: FrameSettings, warn: Callable[[str], None], short_segments: bool = False) -> None:
        self.settings, self.skipped = settings, 0
        self._warn, self._short_segments = warn, short_segments
        self._bursts = settings.burst_tags is not None
        self._framer = Framer(settings.array.elements, settings.snapshots + settings.overlap, settings.snapshots)
        self.begin()

    @property
    def position(self) -> int:
        """The offset of the next sample that `cut` expects."""
        return self._framer.position

    def wanted(self) -> int:
        """How many more samples must arrive before there can be a frame."""
        return 1 if self._bursts else max(self._framer.end_of(1) - self._framer.position, 1)

    def begin(self) -> None:
        """The stream counts from zero again."""
        self._framer.restart(0)
        self._run: Run | None = None
        self._opened: int | None = None  # where a burst or segment began that gives a frame even if it is cut short

    def cut(self, run: Run, channels: Channels, first: int, most: int, overdue: int = 0) -> Batch | None:
        """Move `position` on through `run`, by `most` frames at most, and return those that were completed.

        `first` is the offset of the first sample in `channels`. Frames that are whole by offset `overdue` are skipped.
        """
        framer = self._framer
        if (ended := self._enter(run)) is not None:
            return self._unless_late(ended, overdue)
        if run.stop == framer.position:
            return None
        if not run.settled or (self._bursts and self._opened is None):
            self._opened = None
            framer.restart(run.stop)
            return None
        framer.reshape(self.settings.snapshots + self.settings.overlap, self._period(run))
        if not self._bursts:
            self.skipped += framer.skip(min(overdue, run.stop))
        stop = min(framer.end_of(1 if self._bursts else most), run.stop)
        offsets, samples = framer.push(channels, first, max(stop, framer.position))
        if not len(offsets):
            return None
        self._opened, batch = None, Batch(run, offsets, samples)
        return self._unless_late(batch, overdue) if self._bursts else batch

    def finish(self) -> Batch | None:
        """The frame of a burst or a short segment that ends here."""
        opened, self._opened = self._opened, None
        if opened is None or self._run is None or self.position <= opened:
            return None
        offsets, samples = self._framer.unfinished()
        return Batch(self._run, offsets, np.array(samples))

    def _enter(self, run: Run) -> Batch | None:
        """What ends where `run` begins belongs to the run before."""
        new_segment, new_burst = self._run is None or run.segment != self._run.segment, "burst_start" in run.marks
        # An end tag on a burst's first sample belongs to the burst before.
        burst_ends = "burst_end" in run.marks and run.marks["burst_end"] != self._opened
        ended = self.finish() if new_segment or new_burst or burst_ends else None
        self._run = run
        if new_segment or new_burst:
            self._framer.restart(run.start)
            self._opened = run.start if new_burst or self._short_segments else None
        return ended

    def _unless_late(self, burst: Batch, overdue: int) -> Batch | None:
        late = self.position <= overdue
        self.skipped += late
        return None if late else burst

    def _period(self, run: Run) -> float:
        snapshots, wanted = self.settings.snapshots, self.settings.estimates_per_second
        rate = run.tuning.rate or self.settings.samp_rate
        if wanted is None:
            return snapshots
        if rate is None:
            self._warn("estimates_per_second needs rx_rate tags or samp_rate: every frame is estimated")
            return snapshots
        if rate / wanted < snapshots:
            self._warn(f"frames of {snapshots} samples give {rate / snapshots:.4g} estimates a second, not {wanted:g}")
        return min(max(rate / wanted, snapshots), _LONGEST_PERIOD)
