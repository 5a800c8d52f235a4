# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The array seen from above, with the latest bearings around it."""

import math

import numpy as np
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PyQt5.QtWidgets import QWidget

from ..core.array.geometry import Array, wrap_degrees
from . import theme
from .frame import Emitter, Frame

_HUB = 0.3  # of the radius: the array lies inside it, and 0 dB on it
_RIM_SNR_DB = 40


class PolarView(QWidget):
    def __init__(self, array: Array | None) -> None:
        super().__init__()
        self.setMinimumSize(300, 220)
        self._frame, self._reference, self._opacity = Frame(), Frame(), 1.0
        self._centre, self._radius = QPointF(), 1.0
        self._facing: int | None = None
        self.set_array(array)

    def set_array(self, array: Array | None) -> None:
        self._array = array
        self._sector = (-180.0, 180.0) if array is None else array.sector
        self._dial: QPixmap | None = None
        self.update()

    def show_frame(self, frame: Frame, reference: Frame, opacity: float, facing: float | None = None) -> None:
        """With `facing`, north is up, the frames hold compass bearings, and the array is drawn turned that far."""
        turn = None if facing is None else round(facing % 360)
        if (frame, reference, opacity, turn) != (self._frame, self._reference, self._opacity, self._facing):
            if (frame.faults, turn) != (self._frame.faults, self._facing):
                self._dial, self._facing = None, turn
            self._frame, self._reference, self._opacity = frame, reference, opacity
            self.update()

    def point(self, angle: float, reach: float = 1.0, extra: float = 0.0) -> QPointF:
        """Where a bearing is drawn, at `reach` of the radius plus `extra` pixels."""
        theta = math.radians(angle)
        return self._centre + QPointF(math.sin(theta), -math.cos(theta)) * (reach * self._radius + extra)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._dial = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._dial is None:
            self._dial = self._drawn_dial()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._dial)
            painter.setRenderHint(QPainter.Antialiasing)
            self._draw_north(painter)
            for emitter in self._reference.emitters:
                self._draw_ray(painter, emitter.angle, theme.REFERENCE, 1.5, Qt.DotLine)
            painter.setOpacity(self._opacity)
            for angle in self._frame.reflections:
                self._draw_ray(painter, angle, theme.REFLECTION, 1.5, Qt.DashLine)
            for emitter in reversed(self._frame.emitters):
                self._draw_emitter(painter, emitter)

    def _drawn_dial(self) -> QPixmap:
        """Everything that stays the same from frame to frame."""
        half = theme.half_view(self._sector) if self._facing is None else 180
        low, high = (edge + (self._facing or 0) for edge in self._sector)
        margin = 3.2 * self.fontMetrics().height()
        below = 1.0 if half == 180 else 0.1
        self._radius = max(min(self.width() / 2 - margin, (self.height() - 1.5 * margin) / (1 + below)), 1.0)
        lowered = 0.0 if half == 180 else margin / 2
        self._centre = QPointF(self.width() / 2, (self.height() + self._radius * (1 - below) + lowered) / 2)

        dial = QPixmap(self.size() * self.devicePixelRatioF())
        dial.setDevicePixelRatio(self.devicePixelRatioF())
        dial.fill(theme.BACKGROUND)
        with QPainter(dial) as painter:
            painter.setRenderHint(QPainter.Antialiasing)
            painter.setFont(self.font())
            painter.setPen(Qt.NoPen)
            painter.setBrush(theme.PLOT)
            painter.drawPie(*self._arc(low, high))
            painter.setBrush(theme.BACKGROUND)
            painter.drawEllipse(self._centre, _HUB * self._radius, _HUB * self._radius)
            self._draw_scales(painter, half)
            painter.setPen(theme.pen(theme.MUTED, 2))
            painter.drawArc(*self._arc(low, high))
            if self._array is not None:
                self._draw_array(painter, self._array)
        return dial

    def _draw_scales(self, painter: QPainter, half: int) -> None:
        line = self.fontMetrics().height()
        for snr_db in range(0, _RIM_SNR_DB + 1, 10):
            painter.setPen(theme.GRID)
            painter.drawArc(*self._arc(-half, half, _reach(snr_db)))
        for snr_db in (10, 30) if self._radius > 9 * line else (20,):
            theme.label(painter, self.point(90, _reach(snr_db)) + QPointF(0, 0.7 * line), f"{snr_db} dB")
        for angle in range(-half + 5 * (half == 180), half + 1, 5):
            painter.setPen(theme.MUTED)
            painter.drawLine(self.point(angle), self.point(angle, extra=3 if angle % 10 else 6))
            if angle % 30 == 0:
                painter.setPen(theme.GRID)
                painter.drawLine(self.point(angle, _HUB), self.point(angle))
                room = 1.0 + 0.8 * abs(math.sin(math.radians(angle)))
                text = theme.degrees(angle) if self._facing is None else _compass_text(angle % 360)
                theme.label(painter, self.point(angle, extra=room * line), text)

    def _draw_array(self, painter: QPainter, array: Array) -> None:
        places = array.positions - array.positions.mean(axis=0)
        places *= 0.75 * _HUB * self._radius / np.linalg.norm(places, axis=1).max()
        turned = (places @ [1, 1j]) * np.exp(-1j * math.radians(self._facing or 0))
        points = [self._centre + QPointF(place.real, -place.imag) for place in turned]
        size = min(max(0.5 * _HUB * self._radius / array.elements, 1.5), 5.0)
        faulty = dict(self._frame.faults)
        painter.setPen(Qt.NoPen)
        for element, point in enumerate(points):
            painter.setBrush(theme.BAD if element in faulty else theme.TEXT)
            painter.drawEllipse(point, size, size)
        below = QPointF(0, size + 0.6 * self.fontMetrics().height())
        for element in (0, array.elements - 1 if array.is_line else 1):  # enough to show which way they count
            theme.label(painter, points[element] + below, str(element))

    def _draw_north(self, painter: QPainter) -> None:
        """Or, where north is up, the array's straight ahead."""
        if self._facing is not None:
            painter.setPen(Qt.NoPen)
            painter.setBrush(theme.TEXT)
            base = (self.point(self._facing + side, _HUB) for side in (-12, 12))
            painter.drawPolygon(self.point(self._facing, _HUB, 12), *base)
        elif self._frame.heading is not None:
            north = wrap_degrees(-self._frame.heading)
            if abs(north) <= theme.half_view(self._sector):
                painter.setPen(theme.pen(theme.TEXT, 2))
                painter.drawLine(self.point(north), self.point(north, extra=-8))
                theme.label(painter, self.point(north, extra=-8 - 0.7 * self.fontMetrics().height()), "N", theme.TEXT)

    def _draw_emitter(self, painter: QPainter, emitter: Emitter) -> None:
        colour, doubt = theme.colour_of(emitter), min(2 * emitter.angle_std, 180.0)
        painter.setPen(theme.pen(theme.faded(colour, 0.1 if emitter.predicted else 0.25), (1 - _HUB) * self._radius))
        painter.drawArc(*self._arc(emitter.angle - doubt, emitter.angle + doubt, (1 + _HUB) / 2))
        self._draw_ray(painter, emitter.angle, theme.faded(colour, 0.5 if emitter.predicted else 1.0), 2.0)

        size = 0.65 * self.fontMetrics().height() if emitter.track_id is not None else 5.0
        spot = self.point(emitter.angle, _reach(_RIM_SNR_DB if emitter.snr_db is None else emitter.snr_db))
        painter.setPen(theme.pen(colour, 1.5))
        painter.setBrush(theme.BACKGROUND if emitter.predicted else colour)
        painter.drawEllipse(spot, size, size)
        if emitter.track_id is not None:
            theme.label(painter, spot, str(emitter.track_id), colour if emitter.predicted else theme.BACKGROUND)

    def _draw_ray(
        self, painter: QPainter, angle: float, colour: QColor, width: float, style: Qt.PenStyle = Qt.SolidLine
    ) -> None:
        painter.setPen(theme.pen(colour, width, style))
        painter.drawLine(self.point(angle, _HUB), self.point(angle))

    def _arc(self, low: float, high: float, reach: float = 1.0) -> tuple[QRectF, int, int]:
        """Qt's arguments for an arc: sixteenths of a degree, anticlockwise from three o'clock."""
        corner = QPointF(1, 1) * reach * self._radius
        return QRectF(self._centre - corner, self._centre + corner), round(16 * (90 - high)), round(16 * (high - low))


def _compass_text(degrees: int) -> str:
    return theme.degrees(degrees) if degrees % 90 else "NESW"[degrees // 90]


def _reach(snr_db: float) -> float:
    return _HUB + (1 - _HUB) * min(max(snr_db / _RIM_SNR_DB, 0.0), 1.0)
