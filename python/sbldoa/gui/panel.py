# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The display's widget: the views side by side. It knows frames and seconds, and nothing of GNU Radio."""

import math
from collections.abc import Sequence
from dataclasses import replace

from PyQt5.QtCore import QSize
from PyQt5.QtGui import QFont, QPalette, QShowEvent
from PyQt5.QtWidgets import QGridLayout, QScrollArea, QSizePolicy, QWidget

from ..core.array.geometry import Array
from . import theme
from .frame import Frame
from .polar import PolarView
from .readout import LISTED_EMITTERS, WIDEST_CELLS, Table, emitter_rows, status_words
from .waterfall import Waterfall

_LINGER, _FADE = 0.5, 1.5  # seconds for which the last bearings stay and then fade, so that a burst can be read


class Panel(QWidget):
    def __init__(self, span: float, title: str = "", reference_label: str = "Reference") -> None:
        super().__init__()
        self.setPalette(QPalette(theme.BACKGROUND, theme.BACKGROUND))
        self.setFont(QFont(self.font().family(), 10))
        self.setAutoFillBackground(True)
        self.setSizePolicy(QSizePolicy.Expanding, QSizePolicy.Expanding)
        self.polar, self.waterfall = PolarView(None), Waterfall(span)
        self.legend, self.status = Table(1), Table(1)
        self.emitters = Table(1 + LISTED_EMITTERS, columns=WIDEST_CELLS)
        layout = QGridLayout(self)
        layout.addWidget(self.legend, 0, 0, 1, 2)
        layout.addWidget(self.polar, 1, 0, 2, 1)
        layout.addWidget(self.waterfall, 1, 1)
        layout.addWidget(self.emitters, 2, 1)
        layout.addWidget(self.status, 3, 0, 1, 2)
        layout.setColumnStretch(0, 6)
        layout.setColumnStretch(1, 5)

        self._title, self._reference_label = title, reference_label
        self._latest: Frame | None = None
        self._heard, self._reference = Frame(), Frame()
        self._latest_at = self._heard_at = self._reference_at = self._reflection_at = -math.inf

    def sizeHint(self) -> QSize:
        return QSize(1000, 520)

    def showEvent(self, event: QShowEvent) -> None:
        """GRC's windows first open too small for any plot, with scroll bars. A size that the user chose stays."""
        window = self.window()
        if not event.spontaneous() and (area := window.findChild(QScrollArea)) and area.widget():
            contents = area.widget()
            if contents.minimumSizeHint().width() > window.width():
                wanted = contents.sizeHint().grownBy(window.layout().contentsMargins())
                window.resize(wanted.boundedTo(window.screen().availableSize()))

    def set_array(self, array: Array | None) -> None:
        self.polar.set_array(array)
        self.waterfall.set_sector((-180.0, 180.0) if array is None else array.sector)

    def advance(
        self, now: float, frames: Sequence[Frame], references: Sequence[Frame] = (), frames_per_second: float = 0.0
    ) -> None:
        """Move on to `now` seconds, with the frames that have come since the last call, oldest first."""
        for frame in frames:
            self._latest, self._latest_at = frame, now
            if frame.emitters:
                self._heard, self._heard_at = frame, now
            if frame.reflections:
                self._reflection_at = now
        if references:
            self._reference, self._reference_at = references[-1], now

        opacity = min(max(1 - (now - self._heard_at - _LINGER) / _FADE, 0.0), 1.0)
        heard = self._heard if opacity else Frame()
        shown = replace(self._latest or Frame(), emitters=heard.emitters, reflections=heard.reflections)
        self.polar.show_frame(shown, self._reference if now - self._reference_at < _FADE else Frame(), opacity)
        self.waterfall.advance(now, frames, references)
        self.emitters.show_rows(emitter_rows(shown))
        self.status.show_rows([status_words(self._latest, frames_per_second, now - self._latest_at)])
        legend = [
            ((self._title, theme.TEXT), bool(self._title)),
            (("- - Reflection", theme.REFLECTION), self._reflection_at > -math.inf),
            ((f"···· {self._reference_label}", theme.REFERENCE), self._reference_at > -math.inf),
        ]
        self.legend.show_rows([[words for words, wanted in legend if wanted]])
