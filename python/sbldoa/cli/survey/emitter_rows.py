# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A survey's emitters as text."""

import bisect
import json
from collections.abc import Iterable, Iterator

from ...core.emitters.emissions import start_of
from ...core.emitters.emitter_list import EmitterList
from ...core.emitters.heard import KEYS, HeardEmitter, at_its_best
from ...core.emitters.priors import MOST_EMISSIONS
from ...core.records.record import Record
from ...core.stream.survey_stream import Finding
from ...io.bearing_records import csv_cell
from ..support.console import printable
from .rows import signal_cells, signal_headings
from .surveyed_recording import SurveyedRecording

_CLEAREST = 64  # records that are kept of each of an emitter's ids


class _Summary(EmitterList):
    """Gives each emitter its best bearing, since a recording has no present for which the latest could stand."""

    def __init__(self) -> None:
        super().__init__()
        self._clearest: dict[int, list[Record]] = {}

    def note(self, record: Record) -> None:
        kept = self._clearest.setdefault(self.add(record), [])
        if record.angles:
            bisect.insort(kept, record, key=_error)
            del kept[_CLEAREST:]
        if len(self._clearest) > 2 * MOST_EMISSIONS:
            self._clearest = {key: self._clearest[key] for each in self for key in each.ids if key in self._clearest}

    def best(self) -> list[HeardEmitter]:
        kept = ((each, [record for key in each.ids for record in self._clearest.get(key, ())]) for each in self)
        return [at_its_best(each, sorted(records, key=_error)[: 4 * _CLEAREST]) for each, records in kept]


def _error(record: Record) -> float:
    return record.angle_std[0]


class EmitterRows:
    """Each recording has a list of its own, since its station and its times may be its own."""

    def __init__(self, form: str) -> None:
        self._form = form
        self._lists: dict[SurveyedRecording, _Summary] = {}

    def noting(self, source: SurveyedRecording, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Passes the findings on, and lists their emitters."""
        emitters, origin = self._lists.setdefault(source, _Summary()), None
        for finding in findings:
            if finding.origin != origin:
                origin = finding.origin
                emitters.retuned(origin[1])
            if finding.report.stretch is not None:
                emitters.note(source.record(finding, finding.report.stretch))
            yield finding

    def text(self) -> str:
        lists = [(source.recording.name, source, emitters.best()) for source, emitters in self._lists.items()]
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
