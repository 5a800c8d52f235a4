# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The scheduler's side of a block that turns an array's streams into messages: an estimator, or a survey."""

import time
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from ...core import checks
from .backlog import Backlog, call_interval, turn_length
from .buffers import LargeBuffers, items_in
from .guard import guarded
from .resting import Resting

_BUFFER_BYTES = 2**24  # for all inputs together
_CALL_ITEMS = 1024  # of an output


class StreamSink(Resting, LargeBuffers, gr.basic_block):
    """A subclass gives `_take_turn`. With a `max_delay` in seconds, the source is live and must never wait.

    It has `ports` inputs of `width` samples an item, whose buffers together take `live_bytes` for a live source.
    If `floats` is above zero, it also has an output of that many an item, which `_put` fills.
    """

    def __init__(
        self, name: str, ports: int, width: int, max_delay: float | None, live_bytes: int, floats: int = 0
    ) -> None:
        inputs = [np.complex64 if width == 1 else (np.complex64, width)] * ports
        gr.basic_block.__init__(
            self, name, inputs, [(np.float32, floats) if floats > 1 else np.float32] if floats else None
        )
        self._room: NDArray[np.float32] = np.empty((_CALL_ITEMS, 0), np.float32)  # what is left of the output
        self._max_delay, self._turn = checks.positive_or_none("max_delay", max_delay), turn_length(max_delay)
        self._backlog: Backlog | None = None
        self._called_at = self._busy = 0.0  # the last call's time, and the seconds that it spent on bearings
        size = _BUFFER_BYTES if max_delay is None else live_bytes
        self.reserve_input(items_in(size, ports * width * gr.sizeof_gr_complex))
        self.allow_rests()
        self._call_items = _CALL_ITEMS if floats else 1
        self.set_max_noutput_items(self._call_items)
        if floats:
            self.reserve_output(1, 4 * _CALL_ITEMS)
            self.set_tag_propagation_policy(gr.TPP_DONT)

    def start(self) -> bool:
        self._backlog = None if self._max_delay is None else Backlog(self._max_delay, self._input_items)
        self.set_output_multiple(self._call_items)  # or the scheduler repeats `forecast` for every halving of it
        return super().start()

    def stop(self) -> bool:
        self.set_output_multiple(1)  # input buffers are sized by it
        return super().stop()

    @guarded
    def general_work(self, input_items: Any, output_items: Any) -> int:
        previous_call, self._called_at = self._called_at, time.monotonic()
        first, waiting = self.gateway.nitems_read(0), min(map(len, input_items))
        head, overdue = first + waiting, 0
        if self._backlog is not None:
            overdue = self._backlog.overdue(self._called_at, first, head, self._busy)
        swamped = self.must_wait()
        # A long skip gets a call of its own. That frees the buffer for the source at once, and keeps reads out
        # of the ring's second mapping, whose pages would show as memory growth.
        if swamped or (self._busy and overdue - first > self._input_items // 16):
            head = overdue
        self._busy = 0.0
        if output_items:
            self._room = output_items[0].reshape(len(output_items[0]), -1)
        room = len(self._room)
        used = self._take_turn(input_items, first, head, overdue)
        self.gateway.consume_each(used)
        if swamped:
            self.rest_until(time.monotonic() + self._turn / 2)
        elif used and waiting - used < self._wanted() and waiting <= self._input_items // 4:
            self._let_samples_gather((self._called_at - previous_call) / used)
        return room - len(self._room)

    def _take_turn(self, inputs: Any, first: int, head: int, overdue: int) -> int:
        """Work on the samples from offset `first` towards `head`, and return how many were used.

        Those before `overdue` are to be skipped. Add the seconds of work to `_busy`, and stop once it reaches `_turn`.
        """
        raise NotImplementedError

    def _wanted(self) -> int:
        """How many more samples must arrive before there is work to do."""
        return 1

    def _put(self, rows: NDArray[np.float64]) -> None:
        """Write at most `len(self._room)` items to the output."""
        self._room[: len(rows)], self._room = rows, self._room[len(rows) :]

    def _let_samples_gather(self, sample_time: float) -> None:
        """A call costs as much as several frames, so keep calls apart, as far as a quarter of the buffer allows."""
        interval = min(call_interval(self._max_delay), sample_time * self._input_items / 4)
        self.rest_until(self._called_at + interval)
