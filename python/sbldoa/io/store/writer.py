# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes batches, each whole or not at all, and keeps the file within its limit."""

import sqlite3
from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any

from ...core.emitters.labels import Label
from .database import LOG_PAGES, PAGE, Connection
from .digest import Batch, Heard
from .hunt import LONGEST_HUNT
from .novelty import likeness, meet
from .rows import COLUMNS, TICKS, tuned_to

_LOG_ROOM = 4 * LOG_PAGES * PAGE  # bytes of the limit that are left for the log, its index and the next batch
_ROWS = 250
_MOST_GREETED = 4096
_DROPPED = 256  # bearings at a time
_MOST_DROPS = 64  # for a batch, so that lowering the limit does not hold up what is being heard
_BYTES_FOR_EMITTER = 1000  # of the limit; so they take less than a tenth


def _put(sql: sqlite3.Connection, table: str, rows: Sequence[Sequence[Any]], conflict: str = "REPLACE") -> None:
    """Many to a statement: each statement gives up Python's global lock, which a busy survey is slow to give back."""
    for at in range(0, len(rows), _ROWS):
        some = rows[at : at + _ROWS]
        marks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
        sql.execute(f"INSERT OR {conflict} INTO {table} VALUES {marks}", list(chain.from_iterable(some)))


class Writer:
    def __init__(self, writing: Connection, limit_bytes: int) -> None:
        self._writing, self._limit = writing, limit_bytes
        self._greeted: set[Hashable] = set()
        self._before: int = writing.rows("SELECT ifnull(max(id), 0) FROM transmissions")[0][0]

    def write(self, batch: Batch, labels: Sequence[Label] | None, notes: Mapping[str, str], now: float) -> bool:
        """Say whether it held a new emitter. Raises OSError if nothing was written."""
        with self._writing.turn() as sql:
            sql.execute("BEGIN IMMEDIATE")
            _put(sql, "listened", [(*key, since) for key, since in batch.listened.items()], "IGNORE")
            met, greeted = self._meet(sql, batch)
            rows = [
                row.cells(self._before + row.id, bool(met.get(heard, heard.first)))
                for heard, row in batch.transmissions.items()
            ]
            _put(sql, f"transmissions ({', '.join(COLUMNS)})", rows)
            bearings = sorted(batch.bearings.items())
            _put(sql, "bearings", [(at, self._before + serial, *each.packed()) for at, (serial, each) in bearings])
            for frequency, serial in batch.forgets:
                sql.execute(
                    "UPDATE transmissions SET forgotten = 1 "
                    f"WHERE start > ? AND +id < ? AND NOT forgotten AND {tuned_to(frequency)}",
                    [now - 2 * LONGEST_HUNT, self._before + serial],
                )
            if labels is not None:
                sql.execute("DELETE FROM labels")
                _put(sql, "labels", labels)
            _put(sql, "notes", list(notes.items()))
            self._trim(sql, _MOST_DROPS + len(batch.bearings) // _DROPPED * 2)
        for heard, first in met.items():
            heard.first = first
        self._greeted = greeted
        return any(met.values())

    def _meet(self, sql: sqlite3.Connection, batch: Batch) -> tuple[dict[Heard, bool], set[Hashable]]:
        """Which of the unwritten transmissions are a new emitter's. One that was just looked up is not again."""
        met, greeted = {}, set(self._greeted) if len(self._greeted) < _MOST_GREETED else set()
        for heard, row in batch.transmissions.items():
            if heard.first is None:
                key = likeness(row)
                met[heard] = key not in greeted and meet(sql, row, not heard.continues)
                greeted.add(key)
        return met, greeted

    def _trim(self, sql: sqlite3.Connection, most_drops: int) -> None:
        allowed = (self._limit - _LOG_ROOM) // PAGE
        for drops in range(most_drops):
            pages, free = sql.execute("SELECT * FROM pragma_page_count, pragma_freelist_count").fetchone()
            if pages - free <= allowed or not self._drop_oldest(sql):
                break
            if not drops:
                sql.execute(
                    "DELETE FROM emitters WHERE id IN "
                    "(SELECT id FROM emitters ORDER BY last_heard DESC LIMIT -1 OFFSET ?)",
                    (self._limit // _BYTES_FOR_EMITTER,),
                )
        for _ in range(min(pages - allowed, free)):
            sql.execute("PRAGMA incremental_vacuum(1)")

    def _drop_oldest(self, sql: sqlite3.Connection) -> bool:
        [last] = sql.execute(
            f"SELECT max(time) FROM (SELECT time FROM bearings ORDER BY time LIMIT {_DROPPED})"
        ).fetchone()
        if last is None:
            return False
        sql.execute("DELETE FROM bearings WHERE time <= ?", (last,))
        sql.execute("DELETE FROM transmissions WHERE start <= ?1 AND start + duration <= ?1", (last / TICKS,))
        return True
