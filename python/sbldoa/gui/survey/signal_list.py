# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The list of signals, which sorts by any column."""

import math
from collections.abc import Callable

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtGui import QFont
from PyQt5.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from .. import theme
from .band_view import colour_of
from .history import Entry, History

_KEYS: dict[str, Callable[[Entry], float]] = {
    "MHz": lambda entry: entry.frequency,
    "kHz wide": lambda entry: entry.bandwidth,
    "Bearing": lambda entry: math.inf if math.isnan(entry.angle) else entry.angle,
    "SNR": lambda entry: entry.snr_db,
    "Times": lambda entry: entry.transmissions,
    "Heard": lambda entry: -entry.heard,
}
_WIDEST = ("0000.0000", "kHz wide", "−180.0° ± 0.0", "−10 dB", "Times", "00 s ago")
_BEARING = list(_KEYS).index("Bearing")


class _Row(QTreeWidgetItem):
    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self.entry = entry
        for column in range(len(_KEYS)):
            self.setTextAlignment(column, Qt.AlignRight | Qt.AlignVCenter)

    def __lt__(self, other: "_Row") -> bool:
        key = list(_KEYS.values())[int(self.treeWidget().sortColumn())]
        return key(self.entry) < key(other.entry)


class SignalList(QTreeWidget):
    chosen = pyqtSignal(object)
    """With the `Entry` that was clicked, or activated by a key."""

    def __init__(self, history: History, font: QFont) -> None:
        super().__init__()
        self._history = history
        self._rows: dict[Entry, _Row] = {}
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
        for entry in self._rows.keys() - set(history.entries):
            self.takeTopLevelItem(self.indexOfTopLevelItem(self._rows.pop(entry)))
        for entry in history.entries:
            if entry not in self._rows:
                self._rows[entry] = _Row(entry)
                self.addTopLevelItem(self._rows[entry])
            row, silence = self._rows[entry], history.silence(entry)
            for column, text in enumerate(_cells(entry, silence)):
                row.setText(column, text)
                ink = theme.MUTED if silence else theme.TEXT
                row.setForeground(column, colour_of(entry.angle, history.sector) if column == _BEARING else ink)
            row.setSelected(entry is history.selected)
        self.setSortingEnabled(True)

    def _on_row(self, row: _Row) -> None:
        self.chosen.emit(row.entry)


def _cells(entry: Entry, silence: float) -> list[str]:
    bearing = (
        "none" if math.isnan(entry.angle) else f"{theme.degrees(entry.angle, 1)} ± {max(2 * entry.angle_std, 0.1):.1f}"
    )
    return [
        f"{entry.frequency / 1e6:.4f}".replace("-", "−"),
        f"{entry.bandwidth / 1e3:.1f}",
        bearing,
        f"{round(entry.snr_db)} dB".replace("-", "−"),
        str(entry.transmissions),
        f"{silence:.0f} s ago" if silence else "now",
    ]
