# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The block that feeds the survey display."""

from collections import deque
from collections.abc import Callable

import pmt
from gnuradio import gr
from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QApplication

from ..blocks.messages import ANGLES, read_pdu
from ..blocks.support.guard import Guard, Pmt, guarded_handler
from ..blocks.survey.waterfall_message import WATERFALL, pdu_to_picture
from ..core import checks
from ..core.array.geometry import Array, require_array
from .survey.history import MOST_SHOWN, History
from .survey.panel import SurveyPanel

SELECT = pmt.intern("select")

_REDRAWS_PER_SECOND = 10
_KEPT_PICTURES = 32


class survey_display(Guard, gr.basic_block):
    """Shows a Band Survey: frequency against bearing, a waterfall whose colour is the bearing, and its emitters.

    The ports `angles` and `waterfall` take the survey's. A click on a signal sends its offset and bandwidth from
    `select`, as a Channel Selector's command. `array` gives the bearings' range, and `span` the waterfall's seconds.
    `qwidget()` gives the widget to put in a window.

    The scheduler's thread only stores the latest messages. A timer in Qt's thread reads and draws them.
    """

    def __init__(self, array: Array | None = None, span: float = 10.0, title: str = "") -> None:
        span = checks.positive_number("span", span)
        sector = (-180.0, 180.0) if array is None else require_array(array).sector
        if QApplication.instance() is None:  # Qt would abort the process
            raise RuntimeError("survey_display needs a QApplication: in GRC, set Generate Options to QT GUI")
        gr.basic_block.__init__(self, "survey_display", None, None)
        self._signals, self._pictures = deque[Pmt](maxlen=2 * MOST_SHOWN), deque[Pmt](maxlen=_KEPT_PICTURES)
        self._skipped = 0
        self.listen(ANGLES, self._on_angles)
        self.listen(WATERFALL, self._on_waterfall)
        self.offer(SELECT)

        self._panel = SurveyPanel(History(span, sector), title)
        self._panel.selected.connect(self._on_selected)
        self._timer = QTimer(self._panel)
        self._timer.timeout.connect(self.redraw)
        self._timer.start(1000 // _REDRAWS_PER_SECOND)
        self._panel.refresh()

    def qwidget(self) -> SurveyPanel:
        return self._panel

    def redraw(self) -> None:
        """Show what has come since the last time. The timer calls this; other callers must be in Qt's thread."""
        if self._pictures or self._signals:
            self._drain(self._pictures, lambda pdu: self._panel.history.add_picture(pdu_to_picture(pdu)))
            self._drain(self._signals, self._add_signal)
            self._panel.refresh(self._skipped)

    def _drain(self, queue: deque[Pmt], use: Callable[[Pmt], None]) -> None:
        for _ in range(len(queue)):
            try:
                use(queue.popleft())
            except ValueError as error:  # noqa: PERF203
                self.warn_once(f"message dropped: {error}")

    def _add_signal(self, pdu: Pmt) -> None:
        record = read_pdu(pdu)
        self._panel.history.add_signal(record)
        self._skipped = record.skipped or 0

    def _on_selected(self, offset: float, bandwidth: float) -> None:
        self.gateway.message_port_pub(SELECT, pmt.to_pmt({"offset": offset, "bandwidth": bandwidth}))

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        self._signals.extend(self.with_queued(pdu, ANGLES))

    @guarded_handler
    def _on_waterfall(self, pdu: Pmt) -> None:
        self._pictures.append(pdu)
