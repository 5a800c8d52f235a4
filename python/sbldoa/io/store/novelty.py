# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which emitters a station has heard before. They are remembered after their transmissions have been dropped."""

import math
import sqlite3
from collections.abc import Hashable

from ...core.emitters.labels import SAME_BEARING, Label
from .database import Connection
from .digest import BAND
from .rows import TransmissionRow

NEW_FOR = 3600.0
"""The seconds for which an emitter counts as new, and for which the station must have listened there before."""

News = list[tuple[float, Label]]
"""When each new emitter was first heard, and what tells it again."""

_LEAST_REACH = 25e3  # Hz; more than `Label.covers` allows a narrow signal
_MOST_NEWS = 256


def meet(sql: sqlite3.Connection, row: TransmissionRow, may_be_new: bool) -> bool:
    """Note a transmission's emitter, and say whether it is new."""
    heard = row.heard
    if heard.frequency is None:
        return False
    bearing, reach = row.standing_bearing, max((heard.bandwidth or 0.0) / 2, _LEAST_REACH)
    near = sql.execute(
        "SELECT id, frequency, bandwidth, bearing FROM emitters WHERE frequency BETWEEN ? AND ? AND station IS ?",
        (heard.frequency - reach, heard.frequency + reach, heard.station),
    ).fetchall()
    for known, *place in near:
        label = Label(place[0], place[1], station=heard.station, bearing=place[2])
        if is_same(label, heard.frequency, heard.bandwidth, heard.station, bearing, heard.error):
            sql.execute("UPDATE emitters SET last_heard = max(last_heard, ?) WHERE id = ?", (heard.start, known))
            return False
    [since] = sql.execute(
        "SELECT min(since) FROM listened WHERE station = ? AND band = ?", (heard.station or "", heard.frequency // BAND)
    ).fetchone()
    new = may_be_new and since is not None and since <= heard.start - NEW_FOR
    values = heard.station, heard.frequency, heard.bandwidth, bearing, heard.start, heard.start, new
    sql.execute("INSERT INTO emitters VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values)
    return bool(new)


def likeness(row: TransmissionRow) -> Hashable:
    """Transmissions that share it are surely one emitter's, on one day."""
    heard, bearing = row.heard, row.standing_bearing
    return heard.station, heard.frequency and heard.frequency // 1e3, bearing and bearing // 2, heard.start // 86_400


def is_same(
    known: Label,
    frequency: float,
    bandwidth: float | None,
    station: str | None,
    bearing: float | None,
    error: float | None,
) -> bool:
    """Where bearings cannot be compared, the frequency decides."""
    if station != known.station or not known.covers(frequency, bandwidth):
        return False
    return math.isnan(miss := known.miss(station, bearing)) or miss <= max(SAME_BEARING, 3 * (error or 0.0))


def read_news(reading: Connection) -> News:
    rows = reading.rows(
        "SELECT first_heard, frequency, bandwidth, station, bearing FROM emitters WHERE new ORDER BY id DESC LIMIT ?",
        (_MOST_NEWS,),
    )
    return [(row[0], Label(row[1], row[2], station=row[3], bearing=row[4])) for row in rows]
