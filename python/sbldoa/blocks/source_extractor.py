# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""One emitter's waveform, ready for a demodulator."""

import itertools
import threading
import time
from operator import attrgetter
from typing import Any

import numpy as np
from gnuradio import blocks, gr

from ..core.array.geometry import Array
from ..core.extraction.following import HOLD_FRAMES, Follower
from ..core.stream.driver import Run, Tuning
from ..core.stream.frame_settings import FrameSettings
from ..core.stream.framing import safe_batch
from ..core.stream.tuned_estimator import TunedEstimator
from ..io.calibration_file import CalibrationLike, as_calibration
from .support.backlog import turn_length
from .support.buffers import LargeBuffers, items_in
from .support.guard import Guard, guarded
from .support.input_tags import TagDriver
from .support.tags import in_order

_BUFFER_BYTES = 2**21  # for all inputs together


class source_extractor(gr.hier_block2):
    """One complex stream for each element of `array` in; one emitter out, without the others or the impulses.

    The block finds the bearings in each frame of `snapshots` samples itself, as `doa_estimator` does
    with the same `sources`, `calibration` and `keep_dc`. It follows the emitter near `bearing`, or
    with None the one that is strongest at first, until that has been silent for `hold_frames`.

    A sample goes out for each that comes in, and the first input's tags go with them. A calibration with
    delays holds both back by its `span`.
    """

    def __init__(
        self,
        array: Array,
        snapshots: int = 1024,
        bearing: float | None = None,
        sources: int | None = None,
        *,
        calibration: CalibrationLike = None,
        keep_dc: bool = False,
        hold_frames: int = HOLD_FRAMES,
    ) -> None:
        settings = FrameSettings(array, snapshots, sources, calibration=as_calibration(calibration), keep_dc=keep_dc)
        size = gr.sizeof_gr_complex
        inputs, output = gr.io_signature(array.elements, array.elements, size), gr.io_signature(1, 1, size)
        super().__init__("source_extractor", inputs, output)
        inlet = blocks.copy(size)
        inlet.set_tag_propagation_policy(gr.TPP_ONE_TO_ONE)
        self._extractor = _Extractor(inlet, settings, bearing, hold_frames)
        for port in range(array.elements):
            self.connect((self, port), (inlet, port), (self._extractor, port))
        self.connect(self._extractor, self)

    @property
    def bearing(self) -> float | None:
        """Where the beam points now, in degrees; None until there has been an emitter to follow."""
        return None if (follower := self._extractor.follower) is None else follower.bearing

    @property
    def failure(self) -> Exception | None:
        """The error that ended this block, if any did."""
        return self._extractor.failure

    def set_bearing(self, bearing: float | None) -> None:
        """Go over to the emitter near `bearing`, or with None to the strongest."""
        self._extractor.set_bearing(bearing)

    def try_set(self, name: str, *values: Any) -> None:
        self._extractor.try_set(name, *values)


class _Extractor(Guard, LargeBuffers, gr.basic_block):
    """Works on whole frames, and on the rest once the stream has ended.

    A Python block cannot see that its inputs have ended, but it can see that `inlet`, the block before it, has.
    """

    def __init__(self, inlet: Any, settings: FrameSettings, bearing: float | None, hold_frames: int) -> None:
        gr.basic_block.__init__(self, "source_extractor", [np.complex64] * settings.array.elements, [np.complex64])
        self._inlet, self._settings = inlet, settings
        self._wanted, self._hold_frames = bearing, hold_frames
        self._driver = TagDriver(self, settings.array.elements, delay=settings.overlap)
        self._estimator = TunedEstimator(self.warn_once, self.gateway.logger.warn)
        self._tuning, self._lock = Tuning(), threading.Lock()
        self.follower: Follower | None = self._follower_of(bearing)
        self.set_output_multiple(settings.snapshots)
        self.set_history(settings.overlap + 1)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        frames = max(items_in(_BUFFER_BYTES, settings.array.elements * gr.sizeof_gr_complex) // settings.snapshots, 4)
        self.reserve_input(frames)  # GNU Radio counts them in output multiples
        self.reserve_output(1, frames * settings.snapshots)

    def set_bearing(self, bearing: float | None) -> None:
        with self._lock:
            if bearing != self._wanted or bearing is None:
                self.follower, self._wanted = self._follower_of(bearing), bearing

    def start(self) -> bool:
        self._all_arrived, self._batch = False, 1
        self._driver.begin()
        self._estimator.forget()
        return super().start()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [self._settings.overlap + (1 if self._inlet.detail().done() else self._settings.snapshots)] * ninputs

    @guarded
    def general_work(self, input_items: Any, output_items: Any) -> int:
        output, first = output_items[0], self.nitems_written(0)
        snapshots, began = self._settings.snapshots, time.perf_counter()
        count = min(min(map(len, input_items)) - self._settings.overlap, len(output), self._batch * snapshots)
        if not self._all_arrived:
            count -= count % snapshots
        self._all_arrived = self._inlet.detail().done()  # for the next call: this one's inputs were counted before
        self._pass_tags(first, count)
        with self._lock:
            for _, alike in itertools.groupby(self._driver.runs(first, first + count), attrgetter("segment", "tuning")):
                runs = list(alike)
                self._adopt(runs[0].tuning)
                self._extract(input_items, output, runs[0], runs[0].start - first, runs[-1].stop - first)
        self.consume_each(count)
        in_a_turn = int(count / snapshots * turn_length(None) / (time.perf_counter() - began))
        self._batch = max(min(in_a_turn, safe_batch(len(input_items), snapshots)), 1)
        return count

    def _pass_tags(self, first: int, count: int) -> None:
        """Put out the tags that belong to the next `count` output samples."""
        delay = self._settings.overlap
        for tag in in_order(self.get_tags_in_range(0, max(first - delay, 0), max(first + count - delay, 0))):
            tag.offset += delay
            self.add_item_tag(0, tag)

    def _extract(self, inputs: Any, output: Any, run: Run, start: int, stop: int) -> None:
        """Fill `output[start:stop]`. Frames keep their places, so a break cuts only the one that it falls in."""
        settings, overlap = self._settings, self._settings.overlap
        output[start:stop] = 0
        if self.follower is None or not run.settled:
            return
        edges = [start, *range((start // settings.snapshots + 1) * settings.snapshots, stop, settings.snapshots), stop]
        for begin, end in itertools.pairwise(edges):
            frame = np.array([channel[begin : end + overlap] for channel in inputs])
            result = self._estimator.process_one(frame, settings, run)
            waveform = None if result is None else self.follower.waveform(result, self._estimator.separate)
            output[begin:end] = 0 if waveform is None else waveform

    def _adopt(self, tuning: Tuning) -> None:
        """After an overflow the same emitter is there; after a retune it is not."""
        frequency, self._tuning = self._tuning.frequency, tuning
        if tuning.frequency == frequency:
            return
        try:
            self.follower = self._follower_of(self._wanted)
        except ValueError as error:
            self.follower = None
            self.warn_once(f"no output while rx_freq is {tuning.frequency} Hz: {error}")

    def _follower_of(self, bearing: float | None) -> Follower:
        with self.logging_warnings():
            return Follower(self._settings.array_at(self._tuning), bearing, self._hold_frames)
