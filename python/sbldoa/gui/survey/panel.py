# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey display's widget. It knows nothing of GNU Radio."""

from PyQt5.QtCore import QSize, pyqtSignal
from PyQt5.QtGui import QFont, QPalette, QShowEvent
from PyQt5.QtWidgets import QGridLayout, QSizePolicy, QWidget

from ...core.emitters.heard import HeardEmitter
from .. import theme
from ..panel import Panel
from ..readout import Table
from .band_view import BandView
from .history import History, channel_of
from .signal_list import SignalList


class SurveyPanel(QWidget):
    selected = pyqtSignal(float, float)
    """With the offset and bandwidth of a channel around the signal that was clicked."""

    def __init__(self, history: History, title: str) -> None:
        super().__init__()
        self.setPalette(QPalette(theme.BACKGROUND, theme.BACKGROUND))
        self.setFont(QFont(self.font().family(), 10))
        self.setAutoFillBackground(True)
        self.setSizePolicy(QSizePolicy.Expanding, QSizePolicy.Expanding)
        self.history, self._title, self._skipped = history, title, 0
        self.band, self.signals, self.status = BandView(history), SignalList(history, self.font()), Table(1)
        layout = QGridLayout(self)
        layout.addWidget(self.band, 0, 0)
        layout.addWidget(self.signals, 0, 1)
        layout.addWidget(self.status, 1, 0, 1, 2)
        layout.setColumnStretch(0, 1)
        self.band.clicked.connect(self._select)
        self.signals.chosen.connect(self._select)

    def sizeHint(self) -> QSize:
        return QSize(1400, 620)

    def showEvent(self, event: QShowEvent) -> None:
        Panel.showEvent(self, event)

    def refresh(self, skipped: int | None = None) -> None:
        """Show the history as it is now. `skipped` is the survey's latest count."""
        history, self._skipped = self.history, skipped or self._skipped
        history.update()
        words = [(self._title, theme.TEXT)] if self._title else []
        words.append((f"{sum(not history.silence(each) for each in history.emitters)} on the air", theme.GOOD))
        if self._skipped:
            words.append((f"Skipped {self._skipped:,}", theme.BAD))
        if history.selected is None:
            words.append(("Click a signal to select it", theme.MUTED))
        elif history.channel_for(history.selected) is None:
            words.append(("The selected signal is not in the band of the latest waterfall", theme.BAD))
        else:
            words.append((f"Selected {channel_of(history.selected)[0] / 1e6:.4f} MHz", theme.MUTED))
        self.status.show_rows([words])
        self.signals.refresh()
        self.band.update()

    def _select(self, emitter: HeardEmitter) -> None:
        self.history.selected = emitter
        if channel := self.history.channel_for(emitter):
            self.selected.emit(*channel)
        self.refresh()
