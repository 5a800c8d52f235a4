# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the two estimator blocks share: the scheduler's side of the work, and changes while running."""

import threading
import time
from dataclasses import replace
from typing import Any

import numpy as np
from gnuradio import gr

from ...core import checks
from ...core.array.geometry import Array, require_array
from ...core.stream.frame_settings import FrameSettings
from ...core.stream.frame_stream import Batch, FrameStream
from ...core.stream.framing import Channels, safe_batch
from ...core.stream.tuned_estimator import TunedEstimator
from ...io.calibration_file import CalibrationLike, as_calibration
from ..messages import COMMAND
from ..support.buffers import LargeBuffers, items_in
from ..support.guard import Guard, Pmt, command_handler, guarded
from ..support.input_tags import TagDriver
from .backlog import Backlog, call_interval, turn_length
from .commands import CHANGEABLE, changes_in
from .reporter import Reporter

_BUFFER_BYTES = 2**24  # for all inputs together
_LIVE_BUFFER_BYTES = 2**25  # a radio must never wait while a frame is estimated
_STOCK_BUFFER_BYTES = 2**16  # what one input may be left with if it is connected to a running source
_LARGEST_BATCH = 1024  # frames
_LARGEST_LIVE_BATCH = 128  # when frames suddenly cost more, the delay suffers for one batch


class EstimatorBlock(Guard, LargeBuffers, gr.basic_block):
    """Samples in, one PDU for each frame out.

    `options` are the fields of `FrameSettings` from `calibration` on; `calibration` may also be a file's path.
    The setters may be called from any thread. They take effect from the frame under way, or raise and
    change nothing.
    """

    def __init__(self, name: str, ports: int, width: int, calibration: CalibrationLike = None, **settings: Any) -> None:
        """There is one input for each element, or one whose vectors of `width` samples end with the elements."""
        gr.basic_block.__init__(self, name, [np.complex64 if width == 1 else (np.complex64, width)] * ports, None)
        with self.logging_warnings():
            self._settings = FrameSettings(calibration=as_calibration(calibration), **settings)
        self._changing = threading.Lock()
        self._stream = FrameStream(self._settings, self.warn_once)
        self._driver = TagDriver(self, self._settings.array.elements, burst_tags=self._settings.burst_tags)
        self._estimator = TunedEstimator(self.warn_once, self.gateway.logger.warn)
        self._reporter = Reporter(self)
        self._backlog: Backlog | None = None
        self._called_at = self._busy = 0.0  # the last call's time, and the seconds that it spent on estimates
        self._batch = 1  # how many frames fit in a turn
        item_size = width * np.dtype(np.complex64).itemsize
        self._sure_to_fit = max(_STOCK_BUFFER_BYTES // 2 // item_size, 1)
        live = self._settings.max_delay is not None
        self.reserve_input(items_in(_LIVE_BUFFER_BYTES if live else _BUFFER_BYTES, ports * item_size))
        self.set_max_noutput_items(1)  # or the scheduler repeats `forecast` for every halving of this number
        self.listen(COMMAND, self._on_command)

    @property
    def settings(self) -> FrameSettings:
        return self._settings

    @property
    def skipped(self) -> int:
        """How many frames have been skipped to keep within `max_delay`."""
        return self._stream.skipped

    def set_array(self, array: Array) -> None:
        self.change(array=array)

    def set_snapshots(self, snapshots: int) -> None:
        self.change(snapshots=snapshots)

    def set_sources(self, sources: int | None) -> None:
        self.change(sources=sources)

    def set_calibration(self, calibration: CalibrationLike) -> None:
        self.change(calibration=calibration)

    def set_estimates_per_second(self, estimates_per_second: float | None) -> None:
        self.change(estimates_per_second=estimates_per_second)

    def set_samp_rate(self, samp_rate: float | None) -> None:
        self.change(samp_rate=samp_rate)

    def set_keep_dc(self, keep_dc: bool) -> None:
        self.change(keep_dc=keep_dc)

    def change(self, **changes: Any) -> None:
        """Change several settings at once."""
        checks.changeable(changes, CHANGEABLE)
        if "calibration" in changes:
            changes["calibration"] = as_calibration(changes["calibration"])
        elements = self._settings.array.elements
        if "array" in changes and require_array(changes["array"]).elements != elements:
            raise ValueError(f"the block's inputs carry {elements} elements, so the array must keep that size")
        with self._changing, self.logging_warnings():
            self._settings = replace(self._settings, **changes)

    def start(self) -> bool:
        self._driver.begin()
        self._stream.begin()
        self._estimator.forget()
        max_delay = self._settings.max_delay
        self._backlog = None if max_delay is None else Backlog(max_delay, self._input_items)
        return super().start()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        wanted = self._stream.wanted() if self._stream.settings is self._settings else 1
        return [min(wanted, self._sure_to_fit)] * ninputs

    @guarded
    def general_work(self, input_items: Any, output_items: Any) -> int:
        if self._stream.settings is not (settings := self._settings):
            self._stream.settings, self._batch = settings, 1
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
        channels = input_items if len(input_items) > 1 else input_items[0].T[-settings.array.elements :]
        self._take_turn(channels, first, head, overdue)
        used = self._stream.position - first
        self.gateway.consume_each(used)
        if swamped:
            time.sleep(turn_length(settings.max_delay) / 2)
        elif used == waiting:
            self._let_samples_gather((self._called_at - previous_call) / used)
        return 0

    def _take_turn(self, channels: Channels, first: int, head: int, overdue: int) -> None:
        """Work on the samples from offset `first` to `head`, and skip the frames that are whole by `overdue`."""
        stream, turn, self._busy = self._stream, turn_length(self._settings.max_delay), 0.0
        while self._busy < turn and (stream.position < head or self._driver.is_marked(stream.position)):
            run = self._driver.run(stream.position, max(head, stream.position))
            if (batch := stream.cut(run, channels, first, self._batch, overdue)) is not None:
                self._estimate(batch, stream.settings, turn)

    def _estimate(self, batch: Batch, settings: FrameSettings, turn: float) -> None:
        began = time.perf_counter()
        results = self._estimator.process(batch.samples, settings, batch.run)
        self._reporter.report(batch, results, settings, self._stream.skipped)
        seconds = time.perf_counter() - began
        self._busy += seconds
        if settings.method != "grid":
            largest = _LARGEST_BATCH if settings.max_delay is None else _LARGEST_LIVE_BATCH
            in_a_turn = int(len(batch.offsets) * turn / seconds)
            self._batch = max(min(in_a_turn, largest, safe_batch(*batch.samples.shape[1:])), 1)

    def _let_samples_gather(self, sample_time: float) -> None:
        """A call costs as much as several frames, so keep calls apart, as far as a quarter of the buffer allows."""
        interval = min(call_interval(self._settings.max_delay), sample_time * self._input_items / 4)
        if (rest := self._called_at + interval - time.monotonic()) > 0:
            time.sleep(rest)

    @command_handler
    def _on_command(self, command: Pmt) -> None:
        with self.logging_warnings():
            changes = changes_in(command, self._settings.array.elements)
        self.change(**changes)
