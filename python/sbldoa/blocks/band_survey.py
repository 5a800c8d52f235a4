# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Every signal in the radio's band, each with its bearing."""

import math
import threading
import time
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..core.array.geometry import Array
from ..core.survey.scope import Scope
from ..io.calibration_file import CalibrationLike, as_calibration
from .estimation.backlog import Backlog, turn_length
from .messages import ANGLES, COMMAND, entries
from .support.buffers import LargeBuffers, items_in
from .support.calibration_message import calibration_from_value
from .support.guard import Guard, Pmt, guarded, guarded_handler
from .support.input_tags import input_tags
from .survey.survey_stream import Settings, SurveyStream
from .survey.waterfall_message import WATERFALL

_BUFFER_BYTES = 2**24  # for all inputs together
_LIVE_BUFFER_BYTES = 2**26  # a radio must never wait while a stretch is searched
_SCOPE = tuple(field.name for field in fields(Scope))
_CHANGEABLE = ("samp_rate", "frequency", "calibration", *_SCOPE)


class band_survey(Guard, LargeBuffers, gr.basic_block):
    """Finds every transmission on one complex stream for each element of `array`, as `sbldoa.survey` does.

    The port `angles` carries one PDU for a short transmission, when it has ended, and several a second for a long
    one. `waterfall` feeds the survey display, and `command` takes new settings. The tags `rx_time`, `rx_rate` and
    `rx_freq` are read from the first input; `samp_rate` and `frequency`, in Hz, serve a stream without them.

    Set `max_delay`, in seconds, for a live source: stretches that would wait longer are skipped and counted.
    `scope` holds the options of `sbldoa.survey`: watch, ignore, channels, min_snr_db and resolution.
    """

    def __init__(
        self,
        array: Array,
        samp_rate: float | None = None,
        frequency: float | None = None,
        max_delay: float | None = None,
        *,
        calibration: CalibrationLike = None,
        station: str = "",
        **scope: Any,
    ) -> None:
        settings = Settings(array, samp_rate, frequency, max_delay, as_calibration(calibration), station, Scope(**scope))
        gr.basic_block.__init__(self, "band_survey", [np.complex64] * array.elements, None)
        self._settings, self._changing = settings, threading.Lock()
        self._stream = SurveyStream(self, settings)
        self._backlog: Backlog | None = None
        self._busy = self._called_at = 0.0
        size = _BUFFER_BYTES if max_delay is None else _LIVE_BUFFER_BYTES
        self.reserve_input(items_in(size, array.elements * gr.sizeof_gr_complex))
        self.set_max_noutput_items(1)  # or the scheduler repeats `forecast` for every halving of this number
        self.listen(COMMAND, self._on_command)
        self.offer(ANGLES)
        self.offer(WATERFALL)

    @property
    def skipped(self) -> int:
        """How many stretches have been skipped to keep within `max_delay`."""
        return self._stream.skipped

    def change(self, **changes: Any) -> None:
        """Change settings, from any thread. What is on the air is reported as ended, and then found afresh."""
        if unknown := [name for name in changes if name not in _CHANGEABLE]:
            raise ValueError(f"{unknown[0]!r} is not one of the settings that can change: {', '.join(_CHANGEABLE)}")
        if "calibration" in changes:
            changes["calibration"] = as_calibration(changes["calibration"])
        with self._changing:
            scope = replace(self._settings.scope, **{name: changes.pop(name) for name in _SCOPE if name in changes})
            if (settings := replace(self._settings, scope=scope, **changes)) != self._settings:
                self._settings = settings

    def set_calibration(self, calibration: CalibrationLike) -> None:
        self.change(calibration=calibration)

    def set_settings(self, changes: dict[str, Any]) -> None:
        self.change(**changes)

    def start(self) -> bool:
        self._stream.begin()
        max_delay = self._settings.max_delay
        self._backlog = None if max_delay is None else Backlog(max_delay, self._input_items)
        return super().start()

    def stop(self) -> bool:
        if self.failure is None:
            self._stream.end()
        return super().stop()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1 if self._samples_to_come() < math.inf else 2] * ninputs

    @guarded
    def general_work(self, input_items: Any, output_items: Any) -> int:
        self._stream.adopt(self._settings)
        turn = turn_length(self._settings.max_delay)
        previous_call, self._called_at = self._called_at, time.monotonic()
        first, waiting, to_come = self.gateway.nitems_read(0), min(map(len, input_items)), self._samples_to_come()
        if waiting < to_come:
            waiting -= 1
        overdue = 0
        if self._backlog is not None:
            overdue = self._backlog.overdue(self._called_at, first, first + waiting, self._busy)
        if overdue <= first and any(listener.is_swamped() for listener in self.audience()):
            time.sleep(turn / 2)
            return 0
        used = self._take(input_items, first, waiting, overdue, self._called_at + turn)
        if used == to_come:
            self._stream.end()
        self._busy = time.monotonic() - self._called_at
        self.gateway.consume_each(used)
        if 0 < used == waiting < to_come:  # a radio sends small packets, and a call for each costs more than the work
            interval = min(turn, (self._called_at - previous_call) / used * self._input_items / 8)
            time.sleep(max(interval - self._busy, 0))
        return 0

    def _samples_to_come(self) -> float:
        """How many are left once a source has ended, and infinity until then.

        Messages sent from `stop` are lost, and the scheduler only calls a block that has input. So one sample is
        left unread until the end, which earns the call that reports what is still on the air.
        """
        detail = self.gateway.detail()
        readers = map(detail.input, range(detail.ninputs()))
        return min((reader.items_available() for reader in readers if reader.done()), default=math.inf)

    def _take(self, rows: Any, first: int, count: int, overdue: int, deadline: float) -> int:
        used, tags = 0, input_tags(self, 0, count)[::-1]
        while used < count and (not used or time.monotonic() < deadline):
            while tags and tags[-1].offset == first + used:
                self._stream.read(tags.pop())
            stop = tags[-1].offset - first if tags else count
            used += self._stream.advance([row[used:stop] for row in rows], overdue)
        return used

    @guarded_handler
    def _on_command(self, command: Pmt) -> None:
        changes = {name: pmt.to_python(value) for name, value in entries(command).items()}
        if "calibration" in changes:
            changes["calibration"] = calibration_from_value(changes["calibration"])
        for name in ("watch", "ignore", "channels"):
            if name in changes:  # PMT's vectors are flat
                changes[name] = np.reshape([] if changes[name] is None else changes[name], (-1, 2))
        self.change(**changes)
