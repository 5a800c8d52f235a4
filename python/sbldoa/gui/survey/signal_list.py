# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The list of emitters, which sorts by any column."""

import math
from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtGui import QFont
from PyQt5.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ...core.emitters.heard import HeardEmitter
from .. import theme
from .band_view import colour_of
from .history import History

_KEYS: dict[str, Callable[[HeardEmitter], Any]] = {
    "MHz": lambda emitter: emitter.frequencies[0],
    "kHz wide": lambda emitter: emitter.bandwidth,
    "Bearing": lambda emitter: math.inf if emitter.angle is None else emitter.angle,
    "SNR": lambda emitter: emitter.snr_db or 0.0,
    "Times": lambda emitter: emitter.transmissions,
    "Heard": lambda emitter: -emitter.last_heard,
    "What": lambda emitter: (emitter.kind, emitter.period or 0.0),
}
_WIDEST = ("0000.0000", "kHz wide", "−180.0° ± 0.0", "−10 dB", "Times", "00 s ago", "hops on 00, every 00.0 ms")
_BEARING = list(_KEYS).index("Bearing")


class _Row(QTreeWidgetItem):
    def __init__(self, emitter: HeardEmitter) -> None:
        super().__init__()
        self.emitter = emitter
        for column in range(len(_KEYS)):
            self.setTextAlignment(column, Qt.AlignRight | Qt.AlignVCenter)

    def __lt__(self, other: "_Row") -> bool:
        key = list(_KEYS.values())[int(self.treeWidget().sortColumn())]
        return bool(key(self.emitter) < key(other.emitter))


class SignalList(QTreeWidget):
    chosen = pyqtSignal(object)
    """With the `HeardEmitter` that was clicked, or activated by a key."""

    def __init__(self, history: History, font: QFont) -> None:
        super().__init__()
        self._history = history
        self._rows: dict[int, _Row] = {}
        self.setHeaderLabels(list(_KEYS))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setFrameShape(QTreeWidget.NoFrame)
        self.setStyleSheet(
            f"QTreeView {{ background: {theme.BACKGROUND.name()}; }}"
            f"QTreeView::item {{ padding: 2px 4px; }} QTreeView::item:selected {{ background: {theme.GRID.name()}; }}"
            f"QHeaderView::section {{ background: {theme.PLOT.name()}; color: {theme.MUTED.name()};"
            " border: 0; padding: 4px; }"
        )
        for part in (self, self.header()):  # a style sheet stops them from inheriting it
            part.setFont(font)
        self.header().setDefaultAlignment(Qt.AlignRight)
        self.header().setSectionResizeMode(QHeaderView.Fixed)
        widths = [self.fontMetrics().horizontalAdvance(text) + 16 for text in _WIDEST]
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width)
        self.setFixedWidth(sum(widths) + self.verticalScrollBar().sizeHint().width())
        self.sortByColumn(0, Qt.AscendingOrder)
        self.setSortingEnabled(True)
        for event in (self.itemClicked, self.itemActivated):
            event.connect(self._on_row)

    def refresh(self) -> None:
        history = self._history
        self.setSortingEnabled(False)  # or each changed cell would sort it again
        for gone in self._rows.keys() - {emitter.id for emitter in history.emitters}:
            self.takeTopLevelItem(self.indexOfTopLevelItem(self._rows.pop(gone)))
        for emitter in history.emitters:
            if emitter.id not in self._rows:
                self._rows[emitter.id] = _Row(emitter)
                self.addTopLevelItem(self._rows[emitter.id])
            row, silence = self._rows[emitter.id], history.silence(emitter)
            row.emitter = emitter
            for column, text in enumerate(_cells(emitter, silence)):
                row.setText(column, text)
                ink = theme.MUTED if silence else theme.TEXT
                row.setForeground(column, colour_of(emitter.angle, history.sector) if column == _BEARING else ink)
            row.setSelected(history.is_selected(emitter))
        self.setSortingEnabled(True)

    def _on_row(self, row: _Row) -> None:
        self.chosen.emit(row.emitter)


def _cells(emitter: HeardEmitter, silence: float) -> list[str]:
    error = max(2 * (emitter.angle_std or 0.0), 0.1)
    return [
        f"{emitter.frequencies[0] / 1e6:.4f}".replace("-", "−"),
        f"{emitter.bandwidth / 1e3:.1f}",
        "none" if emitter.angle is None else f"{theme.degrees(emitter.angle, 1)} ± {error:.1f}",
        f"{round(emitter.snr_db or 0.0)} dB".replace("-", "−"),
        str(emitter.transmissions),
        f"{silence:.0f} s ago" if silence else "now",
        emitter.description,
    ]
