# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The display's widget: the views side by side. It knows frames and seconds, and nothing of GNU Radio."""

import math
from collections.abc import Sequence
from dataclasses import replace

from PyQt5.QtCore import QSize
from PyQt5.QtGui import QFont, QMouseEvent, QPalette, QShowEvent
from PyQt5.QtWidgets import QGridLayout, QScrollArea, QSizePolicy, QWidget

from ..core.array.geometry import Array
from ..core.checks import MAX_SOURCES
from . import theme
from .frame import Emitter, Frame
from .polar import PolarView
from .readout import LISTED_EMITTERS, Table, emitter_rows, status_words
from .waterfall import Waterfall

_LINGER, _FADE = 0.5, 1.5  # seconds for which the last bearings stay and then fade, so that a burst can be read


class Panel(QWidget):
    def __init__(
        self, span: float, title: str = "", reference_label: str = "Reference", north_up: bool = False
    ) -> None:
        super().__init__()
        self.setPalette(QPalette(theme.BACKGROUND, theme.BACKGROUND))
        self.setFont(QFont(self.font().family(), 10))
        self.setAutoFillBackground(True)
        self.setSizePolicy(QSizePolicy.Expanding, QSizePolicy.Expanding)
        self.polar, self.waterfall = PolarView(None), Waterfall(span)
        self.legend, self.status = Table(1), Table(1)
        self.emitters = Table(1 + LISTED_EMITTERS, in_columns=True)
        layout = QGridLayout(self)
        layout.addWidget(self.legend, 0, 0, 1, 2)
        layout.addWidget(self.polar, 1, 0, 2, 1)
        layout.addWidget(self.waterfall, 1, 1)
        layout.addWidget(self.emitters, 2, 1)
        layout.addWidget(self.status, 3, 0, 1, 2)
        layout.setColumnStretch(0, 6)
        layout.setColumnStretch(1, 5)

        self._title, self._reference_label = title, reference_label
        self.north_up = north_up
        self._planar = self._has_had_heading = False
        self._signals: dict[object, tuple[float, Emitter]] = {}
        self._latest: Frame | None = None
        self._heard, self._reference = Frame(), Frame()
        self._latest_at = self._heard_at = self._reference_at = self._reflection_at = self._unfit_at = -math.inf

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

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.north_up = not self.north_up

    def set_array(self, array: Array | None) -> None:
        self._planar = array is not None and not array.is_line
        self.polar.set_array(array)
        self.waterfall.set_sector((-180.0, 180.0) if array is None else array.sector)

    def advance(
        self, now: float, frames: Sequence[Frame], references: Sequence[Frame] = (), frames_per_second: float = 0.0
    ) -> None:
        """Move on to `now` seconds, with the frames that have come since the last call, oldest first."""
        for frame in frames:
            self._take(frame, now)
        if references:
            self._reference, self._reference_at = references[-1], now

        opacity = min(max(1 - (now - self._heard_at - _LINGER) / _FADE, 0.0), 1.0)
        heard = self._heard if opacity else Frame()
        shown = replace(self._latest or Frame(), emitters=heard.emitters, reflections=heard.reflections)
        shown = replace(shown, fits_no_bearing=now - self._unfit_at < _LINGER + _FADE)
        self.emitters.show_rows(emitter_rows(shown, self._planar))
        reference = self._reference if now - self._reference_at < _FADE else Frame()
        facing = shown.heading if self.north_up else None
        if facing is not None:
            shown, reference = shown.north_up(facing), reference.north_up(facing)
        self.polar.show_frame(shown, reference, opacity, facing)
        self._advance_waterfall(now, frames, references, facing)
        self.status.show_rows([status_words(self._latest, frames_per_second, now - self._latest_at)])
        legend = [
            ((self._title, theme.TEXT), bool(self._title)),
            (("North up", theme.MUTED), facing is not None),
            (("No heading: straight ahead is up", theme.MUTED), self.north_up and facing is None),
            (("- - Reflection", theme.REFLECTION), self._reflection_at > -math.inf),
            ((f"···· {self._reference_label}", theme.REFERENCE), self._reference_at > -math.inf),
        ]
        self.legend.show_rows([[words for words, wanted in legend if wanted]])

    def _take(self, frame: Frame, now: float) -> None:
        self._latest, self._latest_at = frame, now
        self._has_had_heading |= frame.heading is not None
        if frame.reflections:
            self._reflection_at = now
        if frame.fits_no_bearing:
            self._unfit_at = now
        if frame.record.kind.surveyed:  # a survey's signals come one at a time, and are shown together
            self._signals = {key: kept for key, kept in self._signals.items() if now - kept[0] < _LINGER + _FADE}
            self._signals |= {
                each.track_id or ("signal", frame.record.signal_id): (now, each) for each in frame.emitters
            }
            emitters = sorted((each for _, each in self._signals.values()), key=lambda each: -(each.snr_db or 0))
            frame = replace(frame, emitters=tuple(emitters[:MAX_SOURCES]))
        if frame.emitters:
            self._heard, self._heard_at = frame, now

    def _advance_waterfall(
        self, now: float, frames: Sequence[Frame], references: Sequence[Frame], facing: float | None
    ) -> None:
        """On the compass, a stop with no heading is a gap: turning to the array's bearings would wipe the history."""
        on_compass = self.north_up and self._has_had_heading
        self.waterfall.set_compass(on_compass)
        if on_compass:
            frames = [frame.north_up(None) for frame in frames if frame.heading is not None]
            references = [] if facing is None else [frame.north_up(facing) for frame in references]
        self.waterfall.advance(now, frames, references)
