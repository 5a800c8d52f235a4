# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Records as a table for people: one row for each emitter."""

from ...core.records.record import Record
from ..support.console import VAGUE_DEGREES, printable


class Table:
    """`name_width` is that of the column of recordings' names, or 0 for none.

    With `fold`, a run of frames without a bearing takes one row, which comes when the run ends or at `flush`.
    """

    def __init__(self, name_width: int, timed: bool, compass: bool, elevation: bool, fold: bool) -> None:
        self._name_width = name_width and max(name_width, len("recording"))
        self._timed, self._compass, self._elevation, self._fold = timed, compass, elevation, fold
        self._run_row, self._run_length, self._run_unfit = "", 0, False

    def header(self) -> str:
        emitter = f"{'bearing':>9}{'std':>8}{'power dB':>10}"
        emitter += f"{'compass':>9}" * self._compass + f"{'elevation':>11}" * self._elevation
        return f"{self._frame('recording', 'offset', 'time s')}{emitter}  notes\n"

    def rows(self, record: Record, seconds: float | None) -> str:
        """`seconds` is the frame's time since the recording began."""
        count, unfit = len(record.angles), record.fits_no_bearing
        if self._run_length and not count and unfit == self._run_unfit:
            self._run_length += 1
            return ""
        ended = self.flush()
        time = "" if seconds is None else f"{seconds:.6f}"
        frame = self._frame(printable(record.recording or ""), record.offset, time)
        if count:
            return ended + frame + f"\n{' ' * len(frame)}".join([self._emitter(record, i) for i in range(count)]) + "\n"
        self._run_row, self._run_length, self._run_unfit = f"{frame}{'none':>9}", 1, unfit
        return ended if self._fold else self.flush()

    def flush(self) -> str:
        """The row of the run under way, if there is one."""
        length, self._run_length = self._run_length, 0
        if not length:
            return ""
        run = f" in {length} frames" if length > 1 else ""
        return f"{self._run_row}{run}{': a strong signal is there, but fits no bearing' * self._run_unfit}\n"

    def _frame(self, name: str, offset: object, time: str) -> str:
        return name.ljust(self._name_width)[: self._name_width] + f"{offset:>11}" + f"{time:>13}" * self._timed

    def _emitter(self, record: Record, index: int) -> str:
        power = round(record.power_db[index], 1) + 0.0  # never -0.0
        row = f"{record.angles[index]:9.2f}{record.angle_std[index]:8.3f}{power:10.1f}"
        if self._compass:
            row += f"{record.compass[index]:9.2f}" if record.compass else " " * 9
        if self._elevation:
            row += f"{record.elevations[index]:11.1f}"
        if record.angle_std[index] > VAGUE_DEGREES:
            row += "  vague"
        paths = zip(record.reflections, record.reflection_of, strict=True)
        reflections = ", ".join([f"{angle:.1f}" for angle, emitter in paths if emitter == index])
        return f"{row}  reflected from {reflections}" if reflections else row
