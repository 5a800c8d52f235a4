# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the two estimator blocks share: from tagged streams through frames to PDUs, and changes while running."""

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
from ...core.stream.framing import safe_batch
from ...core.stream.tuned_estimator import TunedEstimator
from ...io.calibration_file import CalibrationLike, as_calibration
from ..messages import COMMAND
from ..support.guard import Pmt, command_handler
from ..support.input_tags import TagDriver
from ..support.stream_sink import StreamSink
from .commands import CHANGEABLE, changes_in
from .reporter import Reporter

_LIVE_BUFFER_BYTES = 2**25  # a radio must never wait while a frame is estimated
_STOCK_BUFFER_BYTES = 2**16  # what one input may be left with if it is connected to a running source
_LARGEST_BATCH = 1024  # frames
_LARGEST_LIVE_BATCH = 128  # when frames suddenly cost more, the delay suffers for one batch


class EstimatorBlock(StreamSink):
    """Samples in, one PDU for each frame out.

    `options` are the fields of `FrameSettings` from `calibration` on; `calibration` may also be a file's path.
    The setters may be called from any thread. They take effect from the frame under way, or raise and
    change nothing.
    """

    def __init__(
        self,
        name: str,
        ports: int,
        width: int,
        stream: bool = False,
        calibration: CalibrationLike = None,
        **settings: Any,
    ) -> None:
        """There is one input for each element, or one whose vectors of `width` samples end with the elements."""
        self._floats = _stream_width(settings["sources"]) if stream else 0
        super().__init__(name, ports, width, settings.get("max_delay"), _LIVE_BUFFER_BYTES, self._floats)
        with self.logging_warnings():
            self._settings = FrameSettings(calibration=as_calibration(calibration), **settings)
        self._changing = threading.Lock()
        self._stream = FrameStream(self._settings, self.warn_once)
        self._driver = TagDriver(self, self._settings.array.elements, burst_tags=self._settings.burst_tags)
        self._estimator = TunedEstimator(self.warn_once, self.gateway.logger.warn)
        self._reporter = Reporter(self)
        self._batch = 1  # how many frames fit in a turn
        self._sure_to_fit = max(_STOCK_BUFFER_BYTES // 2 // (width * gr.sizeof_gr_complex), 1)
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
        if self._floats and changes.get("sources", self._floats) != self._floats:
            raise ValueError(f"the block's output carries {self._floats} bearings, so sources must stay at that")
        with self._changing, self.logging_warnings():
            self._settings = replace(self._settings, **changes)

    def start(self) -> bool:
        self._driver.begin()
        self._stream.begin()
        self._estimator.forget()
        return super().start()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        """No more than a frame, since one that follows a gap is due at once."""
        return [min(self._wanted(), self._settings.snapshots, self._sure_to_fit)] * ninputs

    def _wanted(self) -> int:
        return self._stream.wanted() if self._stream.settings is self._settings else 1

    def _take_turn(self, inputs: Any, first: int, head: int, overdue: int) -> int:
        stream = self._stream
        if stream.settings is not (settings := self._settings):
            stream.settings, self._batch = settings, 1
        channels = inputs if len(inputs) > 1 else inputs[0].T[-settings.array.elements :]
        while self._busy < self._turn and (most := min(self._batch, len(self._room))):
            if stream.position >= head and not self._driver.is_marked(stream.position):
                break
            run = self._driver.run(stream.position, max(head, stream.position))
            if (batch := stream.cut(run, channels, first, most, overdue)) is not None:
                self._estimate(batch, settings)
                if 0 < head - stream.position < min(stream.wanted(), settings.snapshots):
                    break  # by the next call that frame may be whole, and need no copy
        return stream.position - first

    def _estimate(self, batch: Batch, settings: FrameSettings) -> None:
        began = time.perf_counter()
        results = self._estimator.process(batch.samples, settings, batch.run)
        self._reporter.report(batch, results, settings, self._stream.skipped)
        if self._floats:
            rows = np.full((len(results), self._floats), np.nan)
            if not batch.run.tuning.uncalibrated:
                angles = results.angles
                rows[:, : angles.shape[1]] = angles
            self._put(rows)
        seconds = time.perf_counter() - began
        self._busy += seconds
        if settings.method != "grid":
            largest = _LARGEST_BATCH if settings.max_delay is None else _LARGEST_LIVE_BATCH
            in_a_turn = int(len(batch.offsets) * self._turn / seconds)
            self._batch = max(min(in_a_turn, largest, safe_batch(*batch.samples.shape[1:])), 1)

    @command_handler
    def _on_command(self, command: Pmt) -> None:
        with self.logging_warnings():
            changes = changes_in(command, self._settings.array.elements)
        self.change(**changes)


def _stream_width(sources: int | None) -> int:
    if sources is None:
        raise ValueError("stream=True needs the number of sources, which is the length of its vectors")
    return checks.whole_number("sources", sources, 1, checks.MAX_SOURCES)
