# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A survey's records as text."""

from collections.abc import Sequence

from ...core.records.record import Record
from ...io.bearing_records import FORMATS
from ..support.console import VAGUE_DEGREES, printable
from .surveyed_recording import SurveyedRecording


def signal_headings(compass: bool, tuned: bool) -> str:
    """Those of `signal_cells`. Frequencies are offsets unless the radio's is known: `tuned`."""
    frequency = "MHz" if tuned else "offset MHz"
    return f"{frequency:>13}{'width kHz':>11}{'bearing':>9}{'std':>8}{'SNR dB':>8}{'  compass' * compass}"


def signal_cells(record: Record, compass: bool) -> str:
    """The columns that the tables of transmissions and of emitters share."""
    cells = f"{(record.frequency or 0) / 1e6:13.4f}{(record.bandwidth or 0) / 1e3:11.1f}"
    cells += f"{record.angles[0]:9.2f}{record.angle_std[0]:8.3f}" if record.angles else f"{'none':>9}{'':8}"
    cells += f"{round(record.snr_db or 0, 1) + 0.0:8.1f}"
    if compass:
        cells += f"{record.compass[0]:9.2f}" if record.compass else " " * 9
    return cells


def _table_row(record: Record, compass: bool) -> str:
    row, notes = f"{record.signal_id:6d}{record.start:11.3f}{record.duration:9.3f}{signal_cells(record, compass)}", []
    if not record.angles:
        notes.append("fits no bearing")
    elif record.angle_std[0] > VAGUE_DEGREES:
        notes.append("vague")
    if any(record.elevations):
        notes.append(f"elevation {record.elevations[0]:.0f}")
    if record.reflections:
        notes.append("reflected from " + ", ".join(f"{angle:.1f}" for angle in record.reflections))
    return f"{row}  {'; '.join(notes)}".rstrip() + "\n"


class Rows:
    """With several recordings, each row names its own."""

    def __init__(self, form: str, sources: Sequence[SurveyedRecording]) -> None:
        self._form, self._several = form, len(sources) > 1
        self._compass = any(source.station.has_heading for source in sources)
        names = ["recording", *(printable(source.recording.name) for source in sources)]
        self._width = max(map(len, names)) * self._several
        shared = signal_headings(self._compass, bool(sources[0].segments[0].frequency))
        table = f"{self._named('recording')}{'id':>6}{'start s':>11}{'lasts s':>9}{shared}  notes\n"
        self.header = table if form == "table" else FORMATS[form][0]

    def text(self, source: SurveyedRecording, record: Record) -> str:
        name = source.recording.name
        if self._form == "table":
            return self._named(printable(name)) + _table_row(record, self._compass)
        _, text_of = FORMATS[self._form]
        return text_of(record._replace(recording=name) if self._several else record)

    def _named(self, name: str) -> str:
        return name.ljust(self._width)[: self._width]
