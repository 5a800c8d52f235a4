# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A survey's emitters as text."""

import json
from collections.abc import Iterable, Iterator

from ...core.emitters.emissions import start_of
from ...core.emitters.emitter_list import EmitterList
from ...core.emitters.heard import KEYS, HeardEmitter
from ...core.stream.survey_stream import Finding
from ...io.bearing_records import csv_cell
from ..support.console import printable
from .rows import signal_cells, signal_headings
from .surveyed_recording import SurveyedRecording


class EmitterRows:
    """Each recording has a list of its own, since its station and its times may be its own."""

    def __init__(self, form: str) -> None:
        self._form = form
        self._lists: dict[SurveyedRecording, EmitterList] = {}

    def noting(self, source: SurveyedRecording, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Passes the findings on, and lists their emitters."""
        emitters, origin = self._lists.setdefault(source, EmitterList()), None
        for finding in findings:
            if finding.origin != origin:
                origin = finding.origin
                emitters.retuned(origin[1])
            if finding.report.stretch is not None:
                emitters.add(source.record(finding, finding.report.stretch))
            yield finding

    def text(self) -> str:
        lists = [(source.recording.name, source, list(emitters)) for source, emitters in self._lists.items()]
        if self._form == "table":
            return "\n".join(
                f"{printable(name)}:\n" * (len(lists) > 1) + _table(emitters, bool(source.segments[0].frequency))
                for name, source, emitters in lists
            )
        rows = [{"recording": name} | emitter.as_dict() for name, _, emitters in lists for emitter in emitters]
        if self._form == "jsonl":
            return "".join(json.dumps(row) + "\n" for row in rows)
        lines = [["recording", *KEYS], *([*map(csv_cell, row.values())] for row in rows)]
        return "".join(",".join(cells) + "\n" for cells in lines)


def _table(emitters: list[HeardEmitter], tuned: bool) -> str:
    compass = any(emitter.compass is not None for emitter in emitters)
    lines = [f"{'emitter':>7}{signal_headings(compass, tuned)}{'times':>7}{'first s':>10}{'last s':>10}  what"]
    for emitter in emitters:
        record, what = emitter.record, emitter.description
        if len(emitter.frequencies) > 1:
            what += f", up to {emitter.frequencies[-1] / 1e6:.4f} MHz"
        cells = signal_cells(record._replace(frequency=emitter.frequencies[0], bandwidth=emitter.bandwidth), compass)
        # Its own times may be the calendar's, and the table's count from the file's beginning.
        origin = start_of(record) - (record.start or 0.0)
        first, last = (round(time - origin, 3) + 0.0 for time in (emitter.first_heard, emitter.last_heard))
        lines.append(f"{emitter.id:7d}{cells}{emitter.transmissions:7d}{first:10.3f}{last:10.3f}  {what}")
    return "\n".join(lines) + "\n"
