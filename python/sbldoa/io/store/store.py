# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The store as its users see it. A thread of its own does the writing, so that nobody else waits for the disk."""

from __future__ import annotations

import json
import math
import os
import shutil
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ...core import checks
from ...core.emitters.heard import HeardEmitter
from ...core.emitters.labels import Label, standing_bearing, with_label
from ...core.health import Check, Level
from ...core.records.decoder import as_record
from ...core.records.record import Record
from . import export, history
from .database import Connection, Database, DiskTroubleError
from .digest import Batch, Digest
from .hunt import hunt, last_hunt
from .novelty import NEW_FOR, News, is_same, read_news
from .rows import Transmission, tuned_to
from .writer import Writer

DEFAULT_LIMIT = 1_000_000_000  # bytes
_MEMORY_LIMIT, _LEAST_LIMIT = 16_000_000, 1_000_000
_INTERVAL = 0.5  # seconds between writes; with the wait for a GPS report, less than two are ever unwritten
_RETRY = 2.0  # seconds between attempts while the disk gives trouble
_RETRY_DUTY = 0.02  # of a core, since each attempt takes all that is unwritten
_HURRY, _MOST_UNWRITTEN = 2000, 50_000  # rows
_SLOW = 5.0  # seconds for one write
_LITTLE_ROOM = 50e6  # bytes
_MOST_LABELS, _LONGEST_NAME = 2000, 200
_MOST_NOTES, _LONGEST_NOTE = 100, 65_536
_MOST_BINS = 10_000


class Notes:
    """Small JSON values that outlast a restart."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.texts: dict[str, str] = {}
        self._changed = changed

    def get(self, key: str, default: Any = None) -> Any:
        return json.loads(self.texts[key]) if key in self.texts else default

    def set(self, key: str, value: Any) -> None:
        key, text = _text("a note's key", key), json.dumps(value, allow_nan=False)
        if len(key + text) > _LONGEST_NOTE or len(self.texts.keys() | {key}) > _MOST_NOTES:
            raise ValueError(f"a store keeps {_MOST_NOTES} notes of {_LONGEST_NOTE} characters at most")
        self.texts[key] = text
        self._changed()


class Store:
    """Keeps transmissions, bearings, labels and notes in the file `path`, or with None in memory.

    Past `limit_bytes` the oldest are dropped: by default 1 GB in a file, and 16 MB in memory. Times are Unix times, and
    `clock` tells the present one. Any thread may call it. What is added can be read within a second, or after `flush`.
    `trouble` says why nothing can be written, while that is so.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        limit_bytes: float | None = None,
        read_only: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.path = None if path is None else Path(path).expanduser()
        limit = (DEFAULT_LIMIT if self.path else _MEMORY_LIMIT) if limit_bytes is None else limit_bytes
        if checks.finite_number("a store's limit", limit) < _LEAST_LIMIT:
            raise ValueError(f"a store's limit must be 1 MB or more, not {limit:g} bytes")
        self.limit_bytes, self.notes = int(limit), Notes(self._state_changed)
        self._read_only, self._clock = read_only, clock
        self._adding, self._writing, self._wake = threading.Lock(), threading.Lock(), threading.Event()
        self._digest, self._unwritten = Digest(), Batch()
        self._labels: list[Label] = []
        self._news: News = []
        self._writer: Writer | None = None
        self.trouble, self._lost, self._writing_since = "", 0, math.inf
        self._has_changed = self._has_loaded = self._is_closed = False
        self._opened = ExitStack()
        try:
            self._open(read_only)
        except DiskTroubleError as error:  # a full disk must not keep a station from starting
            if read_only:
                raise
            self._database, self.trouble = self._opened.enter_context(closing(Database(None))), str(error)
            with suppress(OSError, ValueError):
                self._open(read_only=True)
        if not read_only:
            threading.Thread(target=_keep_writing, args=(weakref.ref(self), self._wake), daemon=True).start()

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, record: Record | Mapping[str, Any], live: bool = False) -> None:
        """`clock` dates a record that has no date, or is `live` and has a wrong one.

        A `live` one never waits. Others do only if hours of them come at once, and never for a disk that is in trouble.
        """
        self._check_writable()
        record = as_record(record)
        while self._is_full and not (live or self.trouble or self._is_slow or self._is_closed):
            time.sleep(_INTERVAL / 50)
        with self._adding:
            if self._is_full:
                self._lost += 1
                return
            self._digest.add(record, self._clock(), live)
        if self.is_behind and not self._wake.is_set():
            self._wake.set()

    @property
    def is_behind(self) -> bool:
        """Whether records come faster than a working disk takes them. Those of a file should then wait."""
        return len(self._digest) > _HURRY and not self.trouble

    def listening(self, low: float, high: float, station: str | None = None) -> None:
        """Say which Hz a station hears now, for `is_new`. Otherwise it goes by the signals that it has heard."""
        self._check_writable()
        low, high = checks.number_within("low", low, -1e15, 1e15), checks.number_within("high", high, -1e15, 1e15)
        with self._adding:
            self._digest.listen(station, low, high, self._clock())

    def labels(self) -> list[Label]:
        return list(self._labels)

    def set_label(self, label: Label) -> None:
        """It replaces the one for the same emitter. One with no name that is not hidden only removes that."""
        self._check_writable()
        label = _checked(label)
        with self._adding:
            if len(labels := with_label(self._labels, label)) > _MOST_LABELS:
                raise ValueError(f"a store keeps {_MOST_LABELS} names at most")
            self._labels = labels
        self._state_changed()

    def forget(self, frequency: float | None = None) -> None:
        """Start the hunt afresh, on this frequency or on all. The history stays."""
        self._check_writable()
        tuned_to(frequency)
        with self._adding:
            self._digest.forget(frequency)
        self._wake.set()

    def hunt(self) -> Iterator[Record]:
        """What a locator and a route need to go on after a restart, the oldest first."""
        self.flush()
        return hunt(self._database.reading, self._clock())

    def last_hunt(self, frequency: float | None = None) -> Iterator[Record]:
        """The same, however long ago it ended."""
        return last_hunt(self._database.reading, frequency)

    def records(
        self, since: float = -math.inf, until: float = math.inf, frequency: float | None = None
    ) -> Iterator[Record]:
        """One for each second of each transmission, the oldest first."""
        return history.records(self._database.reading, *_span(since, until), frequency)

    def transmissions(
        self, since: float = -math.inf, until: float = math.inf, frequency: float | None = None, limit: int = 1000
    ) -> list[Transmission]:
        """The latest that were on the air in that time, the newest first."""
        limit = checks.whole_number("limit", limit, 1)
        found = history.transmissions(self._database.reading, self._labels, *_span(since, until), frequency, limit)
        return list(islice(found, limit))

    def activity(self, since: float, until: float, frequency: float | None = None, bins: int = 168) -> list[float]:
        """The seconds on the air in each of `bins` equal parts of that time."""
        checks.positive_number("the time from since to until", until - since)
        bins = checks.whole_number("bins", bins, 1, _MOST_BINS)
        return history.activity(self._database.reading, since, until, frequency, bins)

    def export_csv(
        self, since: float = -math.inf, until: float = math.inf, frequency: float | None = None
    ) -> Iterator[str]:
        return export.csv_text(self._all(since, until, frequency))

    def export_geojson(
        self, since: float = -math.inf, until: float = math.inf, frequency: float | None = None
    ) -> Iterator[str]:
        return export.geojson_text(self._all(since, until, frequency))

    def is_new(self, emitter: HeardEmitter) -> bool:
        """Whether it was first heard within the last hour, where the station had listened for an hour before."""
        recent, bearing = self._clock() - NEW_FOR, standing_bearing(emitter.record)
        signal = emitter.bandwidth, emitter.record.station, bearing, emitter.angle_std
        # One with no bearing may be an old emitter on a frequency that also has a new one.
        news = [each for first, each in self._news if first > recent and (bearing is not None or each.bearing is None)]
        return all(any(is_same(known, each, *signal) for known in news) for each in emitter.frequencies)

    def health(self) -> Check:
        if self.path is None:
            return Check("Disk", Level.GOOD, "With --store FILE, the history would outlast a restart.")
        if self.trouble:
            advice = "Free some space" if "full" in self.trouble else "Check the disk, and that it has room"
            sentence = f"Nothing is being saved ({self.trouble}). {advice}: saving resumes by itself."
            return Check("Disk", Level.WARNING, f"{sentence} The bearings go on.")
        if self._is_slow:
            return Check(
                "Disk", Level.WARNING, "The disk is slow, so a power cut would lose more. Check or replace it."
            )
        try:
            size, free = self.path.stat().st_size, shutil.disk_usage(self.path).free
        except OSError as error:
            return Check("Disk", Level.WARNING, f"{self.path} has gone ({error.strerror}). Restart to save again.")
        if free < min(_LITTLE_ROOM, self.limit_bytes - size):
            return Check("Disk", Level.WARNING, f"Only {free / 1e6:.0f} MB are free on the disk. Free some space.")
        lost = f" {self._lost} records could not be saved earlier." * bool(self._lost)
        return Check("Disk", Level.GOOD, f"The store holds {size / 1e6:.1f} of {self.limit_bytes / 1e6:.0f} MB.{lost}")

    def flush(self) -> None:
        """Write all that has been added. Trouble with the disk shows in `health`."""
        with self._writing:
            if self._read_only or self._is_closed:
                return
            self._writing_since = time.monotonic()
            try:
                self._write()
            except (OSError, ValueError) as error:
                self.trouble = str(error)
            else:
                self.trouble = ""
            self._writing_since = math.inf

    def close(self) -> None:
        self.flush()
        with self._writing:
            self._is_closed = True
            self._opened.close()
        self._wake.set()

    @property
    def _is_full(self) -> bool:
        return len(self._digest) + len(self._unwritten.bearings) >= _MOST_UNWRITTEN

    @property
    def _is_slow(self) -> bool:
        return time.monotonic() - self._writing_since > _SLOW

    def _all(self, since: float, until: float, frequency: float | None) -> Iterator[Transmission]:
        tuned_to(frequency)
        return history.transmissions(self._database.reading, self._labels, *_span(since, until), frequency)

    def _open(self, read_only: bool) -> None:
        with ExitStack() as held:
            database = held.enter_context(closing(Database(self.path, read_only)))
            if not self._has_loaded:
                self._load(database.reading)
            self._writer = None if read_only else Writer(database.writing, self.limit_bytes)
            self._opened.close()
            self._database, self._opened = database, held.pop_all()

    def _load(self, reading: Connection) -> None:
        stored = [Label(*row)._replace(hidden=bool(row[3])) for row in reading.rows("SELECT * FROM labels")]
        notes, self._news = reading.rows("SELECT * FROM notes"), read_news(reading)
        with self._adding:
            for label in self._labels:  # those that were set while the file could not be read
                stored = with_label(stored, label)
            self._labels, self._has_loaded = stored, True
            for key, text in notes:
                self.notes.texts.setdefault(key, text)

    def _write(self) -> None:
        with self._adding:
            self._unwritten.extend(self._digest.take())
        if self._writer is None:
            self._open(read_only=False)
        changed, self._has_changed = self._has_changed, False
        if self._writer is None or not (self._unwritten or changed):
            return
        try:
            labels, notes = (self._labels, dict(self.notes.texts)) if changed else (None, {})
            has_news = self._writer.write(self._unwritten, labels, notes, self._clock())
        except OSError:
            self._has_changed |= changed
            raise
        self._unwritten = Batch()
        if has_news:
            self._news = read_news(self._database.writing)

    def _state_changed(self) -> None:
        self._check_writable()
        self._has_changed = True
        self._wake.set()

    def _check_writable(self) -> None:
        if self._read_only or self._is_closed:
            raise ValueError("the store is closed" if self._is_closed else f"{self.path} is open only for reading")


def _keep_writing(reference: weakref.ref[Store], wake: threading.Event) -> None:
    """It holds the store only while it writes, so that one which nobody closes is still freed."""
    while (store := reference()) is not None and not store._is_closed:
        began = time.thread_time()
        store.flush()
        interval = max(_RETRY, (time.thread_time() - began) / _RETRY_DUTY) if store.trouble else _INTERVAL
        del store
        wake.wait(interval)
        wake.clear()


def _span(since: float, until: float) -> tuple[float, float]:
    if not since <= until:
        raise ValueError(f"since must not be later than until: {since} and {until}")
    return since, until


def _text(name: str, text: str) -> str:
    """SQLite refuses half of a surrogate pair, which JSON lets in."""
    return checks.instance(name, text, str).encode(errors="replace").decode()


def _checked(label: Label) -> Label:
    if len(name := _text("a name", checks.instance("a label", label, Label).name).strip()) > _LONGEST_NAME:
        raise ValueError(f"a name may have {_LONGEST_NAME} characters at most")
    return Label(
        checks.finite_number("the frequency", label.frequency),
        checks.positive_or_none("the bandwidth", label.bandwidth),
        name,
        checks.instance("hidden", label.hidden, bool),
        None if label.station is None else _text("a station", label.station),
        None if label.bearing is None else checks.finite_number("the bearing", label.bearing),
    )
