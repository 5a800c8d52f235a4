# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the radios share whose source block has a `Feed`."""

import time
from collections.abc import Callable, Sequence

from ..blocks.support.feed_source import FeedSource
from .radio import Radio, State, Status


class FeedRadio(Radio):
    block: FeedSource
    live = True

    def tune(self, frequency: float, meanwhile: Callable[[], None]) -> None:
        with self.block.flowing:
            self.block.set_frequency(frequency)
            meanwhile()

    def overdriven(self) -> Sequence[int]:
        return self.block.overdriven

    def now(self) -> float:
        return time.time()

    def poll(self) -> Status:
        feed = self.block.feed
        frequency = feed.frequency or self.block.frequency
        if (trouble := feed.trouble) is not None:
            return Status(State.LOST, frequency, trouble)
        if feed.ready and frequency is not None and self.block.frequency == frequency:
            return Status(State.RECEIVING, frequency, feed.loss or "")
        return Status(State.TUNING, frequency)
