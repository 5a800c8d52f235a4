# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Frequency against bearing, above a waterfall whose colour is the bearing."""

import math

from PyQt5.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PyQt5.QtWidgets import QWidget

from ...core.array.geometry import wrap_degrees
from ...core.emitters.heard import HeardEmitter
from ...core.survey.picture import BACKDROP, hues
from .. import theme
from .history import History, channel_of

_CLICK_REACH = 8  # pixels


def colour_of(angle: float | None, sector: tuple[float, float]) -> QColor:
    return theme.MUTED if angle is None else QColor.fromRgbF(*hues(angle, sector).tolist())


class BandView(QWidget):
    clicked = pyqtSignal(object)
    """With the `HeardEmitter` under the pointer."""

    def __init__(self, history: History) -> None:
        super().__init__()
        self._history, self._band = history, (0.0, 1.0)
        self.setMinimumSize(420, 320)

    def areas(self) -> tuple[QRectF, QRectF]:
        """That of the bearings, and that of the waterfall."""
        line = self.fontMetrics().height()
        whole = QRectF(self.rect()).adjusted(3.6 * line, 0.7 * line, -0.8 * line, -0.6 * line)
        share = 0.4 * whole.height()
        return whole.adjusted(0, 0, 0, share - whole.height()), whole.adjusted(0, share + 2 * line, 0, 0)

    def place_of(self, frequency: float, angle: float) -> QPointF:
        return QPointF(self._x(frequency), self._y(angle))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (band := self._history.band) is None:
            return
        area, (low, high) = self.areas()[0], self._history.sector
        scale = (band[1] - band[0]) / area.width()
        angle = low + (area.bottom() - event.y()) / area.height() * (high - low) if event.y() < area.bottom() else None
        if found := self._history.emitter_at(band[0] + (event.x() - area.left()) * scale, angle, _CLICK_REACH * scale):
            self.clicked.emit(found)

    def paintEvent(self, event: QPaintEvent) -> None:
        bearings, waterfall = self.areas()
        self._band = self._history.band or (0.0, 1.0)
        with QPainter(self) as painter:
            for area in (bearings, waterfall):
                painter.fillRect(area, QColor(*BACKDROP.astype(int).tolist()))
            self._paint_bearing_axis(painter, bearings)
            if self._history.band is None:
                theme.label(painter, waterfall.center(), "Waiting for the survey")
                return
            self._paint_waterfall(painter, waterfall)
            self._paint_frequency_axis(painter, bearings, waterfall)
            painter.setRenderHint(QPainter.Antialiasing)
            self._paint_signals(painter, bearings.united(waterfall))

    def _x(self, frequency: float) -> float:
        (low, high), area = self._band, self.areas()[0]
        return float(area.left() + (frequency - low) / (high - low) * area.width())

    def _y(self, angle: float) -> float:
        (low, high), area = self._history.sector, self.areas()[0]
        return float(area.center().y() - wrap_degrees(angle - (low + high) / 2) / (high - low) * area.height())

    def _paint_bearing_axis(self, painter: QPainter, area: QRectF) -> None:
        (low, high), line = self._history.sector, self.fontMetrics().height()
        for step in range(90):
            band = QRectF(area.left() - 7, area.bottom() - (step + 1) * area.height() / 90, 5, area.height() / 90 + 1)
            painter.fillRect(band, colour_of(low + (step + 0.5) / 90 * (high - low), (low, high)))
        step = 90 if high - low > 180 else 45 if high - low > 120 else 15
        for angle in range(math.ceil(low / step - 1e-6) * step, math.floor(high + 1e-6) + 1, step):
            y = area.bottom() - (angle - low) / (high - low) * area.height()
            painter.setPen(theme.GRID)
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            theme.label(painter, QPointF(area.left() - 1.9 * line, y), theme.degrees(angle))

    def _paint_frequency_axis(self, painter: QPainter, above: QRectF, below: QRectF) -> None:
        (low, high), line = self._band, self.fontMetrics().height()
        least = (high - low) * 6 * line / above.width()
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(decade * multiple for multiple in (1, 2, 5, 10) if decade * multiple >= least)
        decimals, y = max(6 - math.floor(math.log10(step)), 0), (above.bottom() + below.top()) / 2
        theme.label(painter, QPointF(above.left() - 1.9 * line, y), "MHz")
        for index in range(math.ceil(low / step), math.floor(high / step) + 1):
            x = self._x(index * step)
            painter.setPen(theme.GRID)
            painter.drawLine(QPointF(x, above.top()), QPointF(x, above.bottom()))
            if above.left() + line < x < above.right() - line:
                theme.label(painter, QPointF(x, y), f"{index * step / 1e6:.{decimals}f}".replace("-", "−"))

    def _paint_waterfall(self, painter: QPainter, area: QRectF) -> None:
        history, line = self._history, self.fontMetrics().height()
        scale = area.height() / history.span
        painter.save()
        painter.setClipRect(area)
        painter.setRenderHint(QPainter.SmoothPixmapTransform)
        for strip in history.strips:
            top, bottom = (
                round(area.top() + (history.now - time) * scale) for time in (strip.start + strip.duration, strip.start)
            )
            rows, columns, _ = strip.pixels.shape
            place = QRectF(QPointF(self._x(strip.low), top), QPointF(self._x(strip.high), max(bottom, top + 1)))
            painter.drawImage(place, QImage(strip.pixels.data, columns, rows, 3 * columns, QImage.Format_RGB888))
        painter.restore()
        for share in (0.0, 0.25, 0.5, 0.75, 1.0):
            y = area.top() + area.height() * share + (0 if share else line / 3)
            text = f"−{history.span * share:.4g} s" if share else "now"
            theme.label(painter, QPointF(area.left() - 1.9 * line, y), text)

    def _paint_signals(self, painter: QPainter, area: QRectF) -> None:
        history = self._history
        painter.setClipRect(area.adjusted(0, -8, 0, 0))
        if history.selected is not None:
            centre, width = channel_of(history.selected)
            left, right = self._x(centre - width / 2), self._x(centre + width / 2)
            painter.fillRect(
                QRectF(left - 2, area.top(), right - left + 4, area.height()), theme.faded(theme.TEXT, 0.1)
            )
        for emitter in history.emitters:
            if emitter.angle is not None:
                self._paint_emitter(painter, emitter, emitter.angle)

    def _paint_emitter(self, painter: QPainter, emitter: HeardEmitter, angle: float) -> None:
        """A dot on each of its frequencies, and a thin line that joins them."""
        history, silence = self._history, self._history.silence(emitter)
        opacity = max(1 - silence / history.span, 0) * 0.5 + (0.15 if silence else 0.5)
        colour = theme.faded(colour_of(angle, history.sector), opacity)
        centres = [self.place_of(frequency, angle) for frequency in emitter.frequencies]
        half = QPointF(self._x(emitter.bandwidth / 2) - self._x(0), 0)
        radius = 3 + min(max(emitter.snr_db or 0.0, 0), 50) / 12
        painter.setPen(theme.pen(colour, 1))
        painter.drawLine(centres[0], centres[-1])
        painter.setBrush(colour)
        for centre in centres:
            painter.setPen(theme.pen(colour, 3))
            painter.drawLine(centre - half, centre + half)
            painter.setPen(theme.pen(theme.TEXT, 1.5) if history.is_selected(emitter) else Qt.NoPen)
            painter.drawEllipse(centre, radius, radius)
