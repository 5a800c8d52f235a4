# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearing against time, newest at the top."""

from collections.abc import Sequence

import numpy as np
from PyQt5.QtCore import QPointF, QRectF
from PyQt5.QtGui import QColor, QImage, QPainter, QPaintEvent
from PyQt5.QtWidgets import QWidget

from ..core.array.geometry import wrap_degrees
from . import theme
from .frame import Frame

_ROWS, _COLUMNS = 400, 720
_LONGEST_JOIN = 0.5  # seconds back to which a frame's mark reaches, so that slow frames still draw a line


class Waterfall(QWidget):
    """The history is one image of fixed size, so neither its memory nor its drawing grows with the frame rate."""

    def __init__(self, span: float) -> None:
        super().__init__()
        self.setMinimumSize(340, 140)
        self._span = span
        self._pixels = np.zeros((_ROWS, _COLUMNS, 4), np.uint8)  # premultiplied RGBA
        self._top = 0
        self._last_marked = [0, 0]
        self._half = self._sector_half = 180
        self._middle = 0

    def set_sector(self, sector: tuple[float, float]) -> None:
        self._sector_half = theme.half_view(sector)
        self.set_compass(bool(self._middle))

    def set_compass(self, on: bool) -> None:
        """Whether the bearings run from 0 to 360 degrees east of north."""
        if (view := (180, 180) if on else (0, self._sector_half)) != (self._middle, self._half):
            self._middle, self._half = view
            self._pixels[:] = 0

    def advance(self, now: float, frames: Sequence[Frame], references: Sequence[Frame]) -> None:
        """Scroll to `now` seconds, and mark the frames that have come since the last call."""
        top = int(now * _ROWS / self._span)
        rows, self._top = min(top - self._top, _ROWS), top
        if rows > 0:
            self._pixels[rows:] = self._pixels[: _ROWS - rows]
            self._pixels[:rows] = 0
        marks = [(angle, 0.0, theme.faded(theme.REFLECTION, 0.45)) for frame in frames for angle in frame.reflections]
        marks += [
            (each.angle, each.angle_std, theme.faded(theme.colour_of(each), 0.25 if each.predicted else 1.0))
            for frame in frames
            for each in frame.emitters
        ]
        if references:
            self._mark(0, [(each.angle, 0.0, theme.REFERENCE) for frame in references for each in frame.emitters])
        if frames:
            self._mark(1, marks)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.fontMetrics().height()
        plot = QRectF(self.rect()).adjusted(3.2 * line, 1.8 * line, -1.6 * line, -0.8 * line)
        with QPainter(self) as painter:
            painter.fillRect(plot, theme.PLOT)
            step = self._half // (3 if plot.width() > 21 * line else 2)
            for angle in range(-self._half, self._half + 1, step):
                x = plot.center().x() + plot.width() * angle / (2 * self._half)
                painter.setPen(theme.GRID)
                painter.drawLine(QPointF(x, plot.top()), QPointF(x, plot.bottom()))
                theme.label(painter, QPointF(x, plot.top() - 0.9 * line), theme.degrees(self._middle + angle))
            for share in (0.0, 0.25, 0.5, 0.75, 1.0):
                y = plot.top() + plot.height() * share
                painter.setPen(theme.GRID)
                painter.drawLine(QPointF(plot.left(), y), QPointF(plot.right(), y))
                text = f"−{self._span * share:.4g} s" if share else "now"
                theme.label(painter, QPointF(plot.left() - 1.6 * line, y + (0 if share else line / 3)), text)
            painter.setRenderHint(QPainter.SmoothPixmapTransform)
            painter.drawImage(plot, QImage(self._pixels.data, _COLUMNS, _ROWS, QImage.Format_RGBA8888_Premultiplied))

    def _mark(self, layer: int, marks: list[tuple[float, float, QColor]]) -> None:
        """Draw each (angle, standard error, colour) as a bell, over the rows since this layer's last marks."""
        rows = min(self._top - self._last_marked[layer], int(_LONGEST_JOIN * _ROWS / self._span))
        self._last_marked[layer] = self._top
        if not marks:
            return
        step = 2 * self._half / _COLUMNS
        bearings = (np.arange(_COLUMNS) + 0.5) * step - self._half + self._middle
        angles, errors = np.array([mark[:2] for mark in marks]).T[:, :, None]
        colours = np.array([(*colour.getRgb()[:3], 255, colour.alphaF()) for *_, colour in marks])
        widths = np.hypot(errors, 1.6 * step)
        # A vague bearing is faint as well as wide, or it would be the brightest thing in view.
        opacity = colours[:, 4:] * np.minimum(8 * step / widths, 1.0) ** 0.5
        cover = opacity * np.exp(-0.5 * np.minimum((wrap_degrees(bearings - angles) / widths) ** 2, 50))
        row = (colours[cover.argmax(axis=0), :4] * cover.max(axis=0)[:, None]).astype(np.uint8)
        newest = self._pixels[: max(rows, 1)]
        np.copyto(newest, row, where=row[:, 3:] >= np.minimum(newest[..., 3:], 100))  # all but its skirt goes on top
