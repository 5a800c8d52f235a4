# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The scheduler's side of a survey, which takes two blocks.

What is on the air when a stream ends must still be reported. But a block is not told of the end until `stop`, and
by then its listeners have been told to quit. So the ports belong to a second block, which hears of the first one's
end and has the last word.
"""

import threading
import time
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ...core import checks
from ...core.stream.survey_stream import Finding, SurveySettings, SurveyStream
from ...core.survey.scope import Scope
from ...core.survey.signals import Picture
from ...io.calibration_file import as_calibration
from ..estimation.backlog import Backlog, turn_length
from ..messages import ANGLES, COMMAND, command_values, record_to_pdu
from ..support.buffers import LargeBuffers, items_in
from ..support.calibration_message import calibration_from_value
from ..support.guard import Guard, Pmt, command_handler, guarded, guarded_handler
from ..support.input_tags import TagDriver
from .waterfall_message import WATERFALL, picture_to_pdu

_LIFE = pmt.intern("life")  # carries nothing but the scheduler's word that the worker has ended
_BUFFER_BYTES = 2**24  # for all inputs together
_LIVE_BUFFER_BYTES = 2**26  # a radio must never wait while a stretch is searched
_SCOPE = tuple(field.name for field in fields(Scope))
_CHANGEABLE = ("samp_rate", "frequency", "calibration", "keep_dc", "offsets", *_SCOPE)


class Outlet(Guard, gr.basic_block):
    """Hold `lock` to use `stream`."""

    def __init__(self, settings: SurveySettings) -> None:
        gr.basic_block.__init__(self, "band_survey", None, None)
        self.stream = SurveyStream(settings, self.warn_once)
        self.lock = threading.Lock()
        self.listen(_LIFE, self._on_life)
        self.offer(ANGLES)
        self.offer(WATERFALL)

    def begin(self) -> None:
        """The stream counts from zero again."""
        self.publish(self.stream.end())
        self.stream.draw = None if pmt.is_null(self.gateway.message_subscribers(WATERFALL)) else self._draw

    def publish(self, found: list[Finding]) -> None:
        settings = self.stream.settings
        skipped = None if settings.max_delay is None else self.stream.skipped
        for finding in found:
            if finding.report.stretch is not None:
                record = finding.record(finding.report.stretch)._replace(
                    station=settings.station or None, skipped=skipped
                )
                self.gateway.message_port_pub(ANGLES, record_to_pdu(record))

    def _draw(self, picture: Picture) -> None:
        self.gateway.message_port_pub(WATERFALL, picture_to_pdu(picture))

    def _on_publisher_done(self, message: Pmt) -> None:
        self._on_life(message)
        super()._on_publisher_done(message)

    @guarded_handler
    def _on_life(self, message: Pmt) -> None:
        with self.lock:
            self.publish(self.stream.end())


class Worker(Guard, LargeBuffers, gr.basic_block):
    def __init__(self, settings: SurveySettings, outlet: Outlet) -> None:
        elements = settings.array.elements
        gr.basic_block.__init__(self, "band_survey", [np.complex64] * elements, None)
        self._settings, self._outlet, self._changing = settings, outlet, threading.Lock()
        self._driver = TagDriver(self, elements)
        self._backlog: Backlog | None = None
        self._busy = self._called_at = 0.0
        size = _BUFFER_BYTES if settings.max_delay is None else _LIVE_BUFFER_BYTES
        self.reserve_input(items_in(size, elements * gr.sizeof_gr_complex))
        self.set_max_noutput_items(1)  # or the scheduler repeats `forecast` for every halving of this number
        self.listen(COMMAND, self._on_command)
        self.offer(_LIFE)

    def change(self, **changes: Any) -> None:
        checks.changeable(changes, _CHANGEABLE)
        if "calibration" in changes:
            changes["calibration"] = as_calibration(changes["calibration"])
        with self._changing:
            scope = replace(self._settings.scope, **{name: changes.pop(name) for name in _SCOPE if name in changes})
            if (settings := replace(self._settings, scope=scope, **changes)) != self._settings:
                self._settings = settings

    def set_settings(self, changes: dict[str, Any]) -> None:
        self.change(**changes)

    def start(self) -> bool:
        self._driver.begin()
        max_delay = self._settings.max_delay
        self._backlog = None if max_delay is None else Backlog(max_delay, self._input_items)
        return super().start()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    @guarded
    def general_work(self, input_items: Any, output_items: Any) -> int:
        turn = turn_length(self._settings.max_delay)
        previous_call, self._called_at = self._called_at, time.monotonic()
        first, waiting, overdue = self.gateway.nitems_read(0), min(map(len, input_items)), 0
        if self._backlog is not None:
            overdue = self._backlog.overdue(self._called_at, first, first + waiting, self._busy)
        if overdue <= first and self.must_wait():
            time.sleep(turn / 2)
            return 0
        with self._outlet.lock:
            if not first:
                self._outlet.begin()
            self._outlet.stream.settings = self._settings
            used = self._take(input_items, first, waiting, overdue, self._called_at + turn)
        self._busy = time.monotonic() - self._called_at
        self.gateway.consume_each(used)
        if used == waiting:  # a radio sends small packets, and a call for each costs more than the work
            interval = min(turn, (self._called_at - previous_call) / used * self._input_items / 8)
            time.sleep(max(interval - self._busy, 0))
        return 0

    def _take(self, rows: Any, first: int, count: int, overdue: int, deadline: float) -> int:
        used = 0
        while used < count and (not used or time.monotonic() < deadline):
            run = self._driver.run(first + used, first + count)
            taken, found = self._outlet.stream.advance(run, [row[used:] for row in rows], overdue)
            self._outlet.publish(found)
            used += taken
        return used

    @command_handler
    def _on_command(self, command: Pmt) -> None:
        changes = command_values(command, _CHANGEABLE)
        if "calibration" in changes:
            changes["calibration"] = calibration_from_value(changes["calibration"])
        for name in ("watch", "ignore", "channels", "offsets"):
            if name in changes:  # PMT's vectors are flat
                changes[name] = np.reshape([] if changes[name] is None else changes[name], (-1, 2))
        self.change(**changes)
