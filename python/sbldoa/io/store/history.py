# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What was on the air, and when."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...core.emitters.labels import Label, label_at
from ...core.records.record import Record
from .database import Connection
from .rows import COLUMNS, LONGEST, TICKS, Transmission, TransmissionRow, record_of, tuned_parts, tuned_to

JOINED = "bearings CROSS JOIN transmissions ON id = transmission"

_ROW = ", ".join(f"transmissions.{name}" for name in COLUMNS)
_PAGE = 1000  # rows, between which others have their turn at the connection
_LAST = 2.0**33  # seconds; later than any row


def transmissions(
    reading: Connection, labels: Sequence[Label], since: float, until: float, frequency: float | None, page: int = _PAGE
) -> Iterator[Transmission]:
    """Those that were on the air in that time, the newest first."""
    (channels, tuned), page = tuned_parts(frequency), min(page, _PAGE)
    for span in _spans(reading, since - LONGEST, until):
        parts = [_latest(reading, since, span, f"{channel} AND {tuned}", page) for channel in channels]
        for row in heapq.merge(*parts, key=lambda each: each.heard.start, reverse=True):
            heard = row.heard
            label = label_at(labels, heard.frequency, heard.bandwidth, heard.station, row.standing_bearing)
            yield heard._replace(name=label.name, hidden=label.hidden) if label else heard


def _spans(reading: Connection, earliest: float, latest: float) -> Iterator[tuple[float, float]]:
    """Ever longer ones, going back. A busy neighbouring channel is then searched only as far back as is needed."""
    [(last,)] = reading.rows("SELECT ifnull(max(start), -1) FROM transmissions WHERE start <= ?", [latest])
    length, earliest = LONGEST, max(earliest, -1.0)
    while last > earliest:
        yield max(last - length, earliest), last
        last, length = last - length, 4 * length


def _latest(
    reading: Connection, since: float, span: tuple[float, float], chosen: str, page: int
) -> Iterator[TransmissionRow]:
    """Those that began in `span`, and had not ended by `since`."""
    query = (
        f"SELECT {_ROW} FROM transmissions WHERE start > ?2 AND start <= ?3 AND (start < ?3 OR id < ?4) "
        f"AND start + duration >= ?1 AND {chosen} ORDER BY start DESC, id DESC LIMIT {page}"
    )
    before = span[1], math.inf
    while rows := list(map(TransmissionRow.of, reading.rows(query, [since, span[0], *before]))):
        yield from rows
        before = rows[-1].heard.start, rows[-1].id


def activity(reading: Connection, since: float, until: float, frequency: float | None, bins: int) -> list[float]:
    """Stations hear the same transmissions, so each bin is that of the station that heard most."""
    width = (until - since) / bins
    first, last = "CAST((start - ?1) / ?3 AS INT)", "CAST((start + duration - ?1) / ?3 AS INT)"
    rows = reading.rows(  # those that lie within one bin are summed at once
        "SELECT station, min(start), max(start + duration), sum(on_air) FROM transmissions "
        f"WHERE start BETWEEN ?1 - {LONGEST} AND ?2 AND start + duration >= ?1 AND {tuned_to(frequency)} "
        f"GROUP BY station, CASE WHEN start >= ?1 AND {first} = {last} THEN {first} ELSE -id END",
        [since, until, width],
    )
    seconds: dict[str | None, list[float]] = {}
    for station, start, stop, on_air in rows:
        own = seconds.get(station) or seconds.setdefault(station, [0.0] * bins)
        for index in range(max(int((start - since) // width), 0), min(int((stop - since) // width) + 1, bins)):
            shared = min(stop, since + (index + 1) * width) - max(start, since + index * width)
            own[index] += on_air * max(shared, 0.0) / (stop - start) if on_air else 0.0
    return list(np.max([[0.0] * bins, *seconds.values()], axis=0).clip(max=width).tolist())


def records(reading: Connection, since: float, until: float, frequency: float | None) -> Iterator[Record]:
    """Every kept bearing of that time, the oldest first."""
    after, last = (round(min(max(each, -1.0), _LAST) * TICKS) for each in (since, until))
    chosen = f"time BETWEEN ? AND ? AND {tuned_to(frequency)} ORDER BY time LIMIT {_PAGE}"
    while rows := bearings_where(reading, chosen, [after, last]):
        yield from (record for _, record in rows)
        after = rows[-1][0] + 1


def bearings_where(reading: Connection, condition: str, values: Sequence[int]) -> list[tuple[int, Record]]:
    """The time and the record of each."""
    own = -len(COLUMNS)
    rows = reading.rows(f"SELECT bearings.*, {_ROW} FROM {JOINED} WHERE {condition}", values)
    return [(row[0], record_of(row[0], row[2:own], TransmissionRow.of(row[own:]))) for row in rows]
