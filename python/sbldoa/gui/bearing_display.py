# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The sink block that feeds the display."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable

import pmt
from gnuradio import gr
from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QApplication

from ..blocks.messages import ANGLES, read_pdu
from ..blocks.support.guard import Guard, Pmt, guarded_handler
from ..core import checks
from ..core.array.geometry import Array, require_array
from ..core.records.record import Record
from .frame import Frame
from .panel import Panel

REFERENCE = pmt.intern("reference")

_REDRAWS_PER_SECOND = 20
_KEPT_ALIKE = 6


class _Inbox:
    """The latest few records of each number of bearings: bounded, yet a single burst is not crowded out."""

    def __init__(self) -> None:
        self.count = 0
        self._kept: defaultdict[int, deque[tuple[int, Record]]] = defaultdict(lambda: deque(maxlen=_KEPT_ALIKE))

    def put(self, records: Iterable[Record]) -> None:
        for record in records:
            alike = min(len(record.angles), checks.MAX_SOURCES) or -record.fits_no_bearing
            self._kept[alike].append((self.count, record))
            self.count += 1

    def take(self) -> list[Frame]:
        """Oldest first. Safe beside `put` in another thread, which only ever lengthens a queue."""
        taken = [queue.popleft() for queue in list(self._kept.values()) for _ in range(len(queue))]
        return [Frame.of(record) for _, record in sorted(taken, key=lambda numbered: numbered[0])]


class bearing_display(Guard, gr.basic_block):
    """Shows bearings on a polar view and a waterfall, with a status line.

    The port `angles` takes an estimator's or a tracker's PDUs, and `reference` a second set to compare with.
    `array` is drawn with its usable sector; without it the view is a plain circle. `span` is the waterfall's
    seconds. `north_up` draws compass bearings, where the PDUs have a heading; a double click changes it.
    `qwidget()` gives the widget to put in a window.

    The scheduler's thread only stores a few records. A timer in Qt's thread draws them.
    """

    def __init__(
        self,
        array: Array | None = None,
        span: float = 20.0,
        title: str = "",
        reference_label: str = "Reference",
        north_up: bool = False,
    ) -> None:
        span = checks.positive_number("span", span)
        if QApplication.instance() is None:  # Qt would abort the process
            raise RuntimeError("bearing_display needs a QApplication: in GRC, set Generate Options to QT GUI")
        gr.basic_block.__init__(self, "bearing_display", None, None)
        self.set_array(array)
        self._drawn_for: tuple[Array | None, float | None] = (None, None)
        self._frequency: float | None = None
        self._frames, self._references = _Inbox(), _Inbox()
        self._counts: deque[tuple[float, int]] = deque(maxlen=2 * _REDRAWS_PER_SECOND)
        self.listen(ANGLES, self._on_angles)
        self.listen(REFERENCE, self._on_reference)

        self._panel = Panel(span, title, reference_label, bool(north_up))
        self._timer = QTimer(self._panel)
        self._timer.timeout.connect(self.redraw)
        self._timer.start(1000 // _REDRAWS_PER_SECOND)
        self.redraw()

    def qwidget(self) -> Panel:
        return self._panel

    def set_array(self, array: Array | None) -> None:
        """Safe from any thread."""
        self._array = None if array is None else require_array(array)

    def set_north_up(self, north_up: bool) -> None:
        """Safe from any thread."""
        self._panel.north_up = bool(north_up)

    def redraw(self) -> None:
        """Show what has come since the last time. The timer calls this; other callers must be in Qt's thread."""
        now = time.monotonic()
        self._counts.append((now, self._frames.count))
        then, count = self._counts[0]
        frames = self._frames.take()
        if frames and not (frames[-1].record.kind.surveyed and self._frequency):  # or a survey would shake the dial
            self._frequency = frames[-1].record.frequency
        self._follow_array()
        rate = (self._frames.count - count) / (now - then) if now > then else 0.0
        self._panel.advance(now, frames, self._references.take(), rate)

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        self._frames.put(self.readable(self.with_queued(pdu, ANGLES), read_pdu))

    @guarded_handler
    def _on_reference(self, pdu: Pmt) -> None:
        self._references.put(self.readable(self.with_queued(pdu, REFERENCE), read_pdu))

    def _follow_array(self) -> None:
        """The usable sector of an array given in metres depends on the frequency."""
        array, frequency = wanted = self._array, self._frequency
        if wanted != self._drawn_for:
            self._drawn_for = wanted
            try:
                with self.logging_warnings():
                    array = array.at_frequency(frequency) if array and frequency else array
            except ValueError as error:
                self.warn_once(str(error))
            self._panel.set_array(array)
