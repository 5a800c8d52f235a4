# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The display's words: the list of emitters and the status line."""

from PyQt5.QtCore import QRectF, QSize, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent
from PyQt5.QtWidgets import QSizePolicy, QWidget

from ..core.estimation.advice import STALE_ARRAY_ERROR
from . import theme
from .frame import Emitter, Frame

Words = tuple[str, QColor]
LISTED_EMITTERS = 4
WIDEST_CELLS = ("Emitter", "−180.00° ± 0.00", "−10 dB", "Compass")


class Table(QWidget):
    """Rows of plain, coloured text. Cells are as wide as the texts in `columns`, or else as their own."""

    def __init__(self, rows: int, columns: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.rows: list[list[Words]] = []
        self._count, self._columns = rows, columns
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(0, round(1.3 * self._count * self.fontMetrics().height()))

    def show_rows(self, rows: list[list[Words]]) -> None:
        if rows != self.rows:
            self.rows = rows
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, height = self.fontMetrics(), self.height() / self._count
        widths = [metrics.horizontalAdvance(text) + height / 2 for text in self._columns]
        with QPainter(self) as painter:
            for line, row in enumerate(self.rows):
                x = max((self.width() - sum(widths)) / 2, 0) if widths else height / 2
                for index, (text, colour) in enumerate(row):
                    painter.setPen(colour)
                    painter.drawText(QRectF(x, line * height, self.width(), height), Qt.AlignVCenter, text)
                    x += widths[index] if widths else metrics.horizontalAdvance(text) + height


def emitter_rows(frame: Frame) -> list[list[Words]]:
    """A heading, then the emitters: tracks by id and plain bearings from left to right, so that rows keep still."""
    heading = ["Emitter", "Bearing ± 2σ", "SNR", "" if frame.heading is None else "Compass"]
    if len(frame.emitters) > LISTED_EMITTERS:
        heading[0] = f"{LISTED_EMITTERS} of {len(frame.emitters)}"
    listed = sorted(frame.emitters[:LISTED_EMITTERS], key=lambda each: (each.track_id or 0, each.angle))
    rows = [_emitter_row(each, frame.heading) for each in listed] or [[("none", theme.MUTED)]]
    return [[(text, theme.MUTED) for text in heading], *rows]


def status_words(frame: Frame | None, frames_per_second: float, silence: float) -> list[Words]:
    """`silence` is the seconds since `frame` came."""
    if frame is None:
        return [("Waiting for the first frame", theme.MUTED)]
    faults = [(f"Channel {channel} {fault}", theme.BAD) for channel, fault in frame.faults]
    if len(faults) > 2:
        faults = [(f"Channels {', '.join(str(channel) for channel, _ in frame.faults[:8])} faulty", theme.BAD)]
    stale = frame.array_error > STALE_ARRAY_ERROR
    words = [
        *(faults or [("Channels healthy", theme.GOOD)]),
        (f"Array error {frame.array_error:.2f}{': calibrate' if stale else ''}", theme.BAD if stale else theme.TEXT),
        (f"Outliers {frame.outlier_fraction:.1%}", theme.TEXT),
        (f"Skipped {frame.skipped:,.0f}", theme.TEXT),
        (f"No frame for {silence:.0f} s", theme.BAD)
        if silence > 2
        else (f"{frames_per_second:,.0f} frames/s", theme.MUTED),
    ]
    return words if frame.frequency is None else [*words, (f"{frame.frequency / 1e6:.9g} MHz", theme.MUTED)]


def _emitter_row(emitter: Emitter, heading: float | None) -> list[Words]:
    ink = theme.MUTED if emitter.predicted else theme.TEXT
    decimals = 2 if emitter.angle_std < 0.1 else 1
    snr = "" if emitter.snr_db is None else f"{emitter.snr_db:.0f} dB".replace("-", "−")
    return [
        (f"● {emitter.track_id or ''}", theme.colour_of(emitter)),
        (f"{theme.degrees(emitter.angle, decimals)} ± {2 * emitter.angle_std:.{decimals}f}", ink),
        ("faded" if emitter.predicted else snr, ink),
        ("" if heading is None else theme.degrees((emitter.angle + heading) % 360, 1), ink),
    ]
