# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A window around a running flowgraph, for programs that GRC did not write."""

import functools
import signal
from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QApplication, QWidget

_TICK_MS = 40


@functools.cache
def application() -> QApplication:
    """Call this before making a widget. The cache keeps it alive, as widgets need."""
    return QApplication.instance() or QApplication(["sbldoa"])


def run_in_window(graph: Any, widget: QWidget, tick: Callable[[], None], seconds: float | None = None) -> None:
    """Run `graph`, calling `tick` many times a second, until the window closes, Ctrl-C or `seconds` have passed."""
    ticker, deadline = QTimer(widget), QTimer(widget)
    ticker.timeout.connect(tick)
    ticker.start(_TICK_MS)
    deadline.timeout.connect(application().quit)
    if seconds is not None:
        deadline.start(round(1000 * seconds))
    # A KeyboardInterrupt inside one of Qt's callbacks would abort the process.
    previous = signal.signal(signal.SIGINT, lambda *_: application().quit())
    widget.resize(widget.sizeHint())
    widget.show()
    graph.start()
    try:
        application().exec()
    finally:
        widget.close()
        ticker.stop()
        deadline.stop()
        graph.stop()
        graph.wait()
        signal.signal(signal.SIGINT, previous)
