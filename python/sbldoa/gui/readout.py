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
_WIDEST_CELLS = {"Bearing ± 2σ": "−180.00° ± 0.00", "SNR": "−10 dB", "Elev.": "−00°", "MHz": "0000.0000"}
_NO_FIT = "A strong signal fits no bearing"


class Table(QWidget):
    """Rows of plain, coloured text. If `in_columns`, the first row heads them."""

    def __init__(self, rows: int, in_columns: bool = False) -> None:
        super().__init__()
        self.rows: list[list[Words]] = []
        self._count, self._in_columns = rows, in_columns
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(0, round(1.3 * self._count * self.fontMetrics().height()))

    def show_rows(self, rows: list[list[Words]]) -> None:
        if rows != self.rows:
            self.rows = rows
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, height = self.fontMetrics(), self.height() / self._count
        heading = self.rows[0] if self._in_columns and self.rows else []
        widths = [metrics.horizontalAdvance(_WIDEST_CELLS.get(text, text)) + height / 2 for text, _ in heading]
        with QPainter(self) as painter:
            painter.scale(min(self.width() / (sum(widths) or 1), 1.0), 1.0)
            for line, row in enumerate(self.rows):
                x = max((self.width() - sum(widths)) / 2, 0) if widths else height / 2
                for index, (text, colour) in enumerate(row):
                    painter.setPen(colour)
                    painter.drawText(QRectF(x, line * height, 0, height), Qt.AlignVCenter | Qt.TextDontClip, text)
                    x += widths[index] if widths else metrics.horizontalAdvance(text) + height


def emitter_rows(frame: Frame, planar: bool) -> list[list[Words]]:
    """A heading, then the emitters: tracks by id and plain bearings from left to right, so that rows keep still."""
    listed = sorted(frame.emitters[:LISTED_EMITTERS], key=lambda each: (each.track_id or 0, each.angle))
    cells = [_emitter_cells(each, planar) for each in listed]
    heading = ["Emitter", "Bearing ± 2σ", "SNR"]
    heading += [name for name in ("Compass", "Elev.", "MHz") if any(name in each for each in cells)]
    rows = [[each.get(name, ("", theme.TEXT)) for name in heading] for each in cells]
    if len(frame.emitters) > LISTED_EMITTERS:
        heading[0] = f"{LISTED_EMITTERS} of {len(frame.emitters)}"
    nothing = (_NO_FIT, theme.BAD) if frame.fits_no_bearing else ("none", theme.MUTED)
    return [[(text, theme.MUTED) for text in heading], *(rows or [[nothing]])]


def status_words(frame: Frame | None, frames_per_second: float, silence: float) -> list[Words]:
    """`silence` is the seconds since `frame` came."""
    if frame is None:
        return [("Waiting for the first frame", theme.MUTED)]
    faults = [(f"Channel {channel} {fault}", theme.BAD) for channel, fault in frame.faults]
    if len(faults) > 2:
        faults = [(f"Channels {', '.join(str(channel) for channel, _ in frame.faults[:8])} faulty", theme.BAD)]
    record, array_error = frame.record, frame.record.array_error or 0.0
    stale = array_error > STALE_ARRAY_ERROR
    words = [
        *(faults or [("Channels healthy", theme.GOOD)]),
        (f"Array error {array_error:.2f}{': calibrate' if stale else ''}", theme.BAD if stale else theme.TEXT),
        (f"Outliers {record.outlier_fraction or 0:.1%}", theme.TEXT),
        (f"Skipped {record.skipped or 0:,.0f}", theme.TEXT),
        (f"No frame for {silence:.0f} s", theme.BAD)
        if silence > 2
        else (f"{frames_per_second:,.0f} frames/s", theme.MUTED),
    ]
    if record.frequency is None or record.kind.surveyed:
        return words
    return [*words, (f"{record.frequency / 1e6:.9g} MHz", theme.MUTED)]


def _emitter_cells(emitter: Emitter, planar: bool) -> dict[str, Words]:
    ink = theme.MUTED if emitter.predicted else theme.TEXT
    decimals = 2 if emitter.angle_std < 0.1 else 1
    snr = "" if emitter.snr_db is None else f"{emitter.snr_db:.0f} dB".replace("-", "−")
    cells = {
        "Emitter": (f"● {emitter.track_id or ''}", theme.colour_of(emitter)),
        "Bearing ± 2σ": (f"{theme.degrees(emitter.angle, decimals)} ± {2 * emitter.angle_std:.{decimals}f}", ink),
        "SNR": ("faded" if emitter.predicted else snr, ink),
    }
    if emitter.compass is not None:
        cells["Compass"] = theme.degrees(emitter.compass, 1), ink
    if emitter.elevation is not None and (planar or emitter.elevation):
        cells["Elev."] = theme.degrees(emitter.elevation), ink
    if emitter.frequency is not None:
        cells["MHz"] = f"{emitter.frequency / 1e6:.4f}", ink
    return cells
