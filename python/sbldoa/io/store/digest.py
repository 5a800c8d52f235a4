# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Boils records down to what the store keeps: transmissions, and one bearing for each second of them."""

from __future__ import annotations

import cmath
import itertools
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.array.geometry import wrap_degrees
from ...core.emitters.labels import SAME_BEARING
from ...core.location.locator import is_tuned_to
from ...core.location.priors import WALKING
from ...core.records.dating import Dating
from ...core.records.frequencies import ByFrequency
from ...core.records.record import Kind, Record
from .rows import LONGEST, TICKS, Bearing, Transmission, TransmissionRow, channel_of

BAND = 100e3
"""The Hz for which it is noted, as one, since when a station has listened."""

_PAUSE = 2.0  # seconds; bursts that are closer together share a row, or a beacon would fill the disk
_FADE = 10.0  # seconds for which a survey's id, or a frame, may stand for a signal that is not heard
_BRIEF, _LASTING = 0.05, 1.0  # seconds on the air
_LONGEST_RECORD = 86_400.0  # seconds
_COMPARED = 31  # bearings, of which the middle one is kept
_NEARBY = 1e6  # Hz around a signal that count as listened to, where the band is not stated
_WIDEST = 200e6  # Hz, of any radio's band
_MOST_STATIONS = 256
_MOST_SIGNALS = 1024  # of one station, whose ids are remembered
_MOST_AT_ONCE = 64  # transmissions on one frequency


class _Sample(NamedTuple):
    start: float
    signal: int | None
    bearing: Bearing


@dataclass(eq=False)
class Heard:
    """A transmission that may still grow. `serial` counts those of this run."""

    serial: int
    record: Record
    start: float
    stop: float
    continues: bool
    """Whether it only carries on one that had grown too long."""
    on_air: float = 0.0
    bursts: int = 0
    signal: int | None = None
    is_closed: bool = False
    may_be_stray: bool = False
    """Whether it has only been in a few short frames, beside a lasting signal. It is not kept while that is so."""
    key: int = 0
    """The time of its present second's row, which is written again while that second lasts."""
    second: deque[_Sample] = field(default_factory=lambda: deque(maxlen=_COMPARED))
    earlier: deque[_Sample] = field(default_factory=lambda: deque(maxlen=_COMPARED - 1))
    first: bool | None = None
    """Whether it is a new emitter's first. None until it has been written."""

    def miss(self, bearing: Bearing) -> float:
        """From its latest bearing, in units of what one emitter's may differ by."""
        latest = self.second[-1].bearing
        if latest.direction is None or bearing.direction is None:
            return 1.0
        doubt = 3 * math.hypot(latest.error or 0.0, bearing.error or 0.0)
        return float(abs(wrap_degrees(latest.direction - bearing.direction))) / max(SAME_BEARING, doubt)

    def kept(self) -> _Sample:
        """The middle bearing of the present second. It lasts as long as the second's first signal did."""
        middle, first = _middle(self.second), self.second[0]
        stop = max(each.start + each.bearing.duration for each in self.second if each.signal == first.signal)
        return middle._replace(bearing=middle.bearing._replace(duration=stop - self.key // 1000 / 1000))

    def row(self) -> TransmissionRow:
        record, bearing = self.record, _middle([*self.earlier, _middle(self.second)]).bearing
        bandwidth = record.bandwidth if record.kind.surveyed else None
        times = self.start, self.stop - self.start, self.on_air, self.bursts
        seen = bearing.angle, bearing.compass, bearing.error, bearing.level, bearing.latitude, bearing.longitude
        heard = Transmission(*times, record.frequency, bandwidth, record.station, *seen)
        channel = channel_of(record.frequency, bandwidth)
        return TransmissionRow(heard, self.serial, channel, record.moving, record.broadside)


@dataclass
class Batch:
    """What is to be written. Transmissions go by their serials, which the writer turns into ids."""

    transmissions: dict[Heard, TransmissionRow] = field(default_factory=dict)
    bearings: dict[int, tuple[int, Bearing]] = field(default_factory=dict)
    """Each with its transmission, by its time."""
    listened: dict[tuple[str, int], float] = field(default_factory=dict)
    forgets: list[tuple[float | None, int]] = field(default_factory=list)
    """A frequency, and the first serial that is not forgotten."""

    def __bool__(self) -> bool:
        return bool(self.transmissions or self.bearings or self.listened or self.forgets)

    def extend(self, later: Batch) -> None:
        self.transmissions |= later.transmissions
        self.bearings |= later.bearings
        self.listened |= later.listened
        self.forgets += later.forgets


class _Station:
    def __init__(self) -> None:
        self.dating, self.on_air = Dating(), ByFrequency(list[Heard])
        self.signals: dict[int, Heard] = {}
        self.last_frame: tuple[float | None, float] = (None, -math.inf)
        self.band = range(0)
        self.listened: set[int] = set()


class Digest:
    """Records go in, and `take` gives the rows that have changed. Its memory is fixed, apart from those."""

    def __init__(self) -> None:
        self._stations: dict[str | None, _Station] = {}
        self._serials, self._keys = itertools.count(1), itertools.count()
        self._batch = Batch()
        self._changed: dict[Heard, None] = {}

    def __len__(self) -> int:
        return len(self._batch.bearings) + len(self._changed)

    def add(self, record: Record, now: float, live: bool) -> None:
        station = self._station(record.station)
        start, duration = station.dating.start(record, now, live), record.duration or 0.0
        if record.duration is None:  # a frame lasts until the next, which is taken to come as soon as the last did
            (tuned, before), station.last_frame = station.last_frame, (record.frequency, start)
            duration = start - before if tuned == record.frequency and 0 < start - before <= _FADE else 0.0
        if not (0 <= duration <= _LONGEST_RECORD and 0 <= start < 2**33):
            return
        if record.frequency is not None and int(record.frequency // BAND) not in station.band:
            self._listen(record.station, _bands(record.frequency - _NEARBY, record.frequency + _NEARBY), start)
        emitters: list[int | None] = [
            index
            for index, angle in enumerate(record.angles)
            if math.isfinite(angle) and not (record.unseen and record.unseen[index])  # a track in a fade is a guess
        ]
        pieces = math.ceil(duration / LONGEST) or 1
        for piece in range(pieces):
            taken: list[Heard] = []
            for emitter in emitters or [None] * record.fits_no_bearing:
                signal = record.signal_id if record.kind is Kind.SIGNAL else None
                bearing = Bearing.of(record, emitter, duration / pieces)
                taken.append(
                    self._hear(station, record, _Sample(start + piece * bearing.duration, signal, bearing), taken)
                )

    def listen(self, name: str | None, low: float, high: float, now: float) -> None:
        station = self._station(name)
        station.band = _bands(low, min(high, low + _WIDEST))
        self._listen(name, station.band, now)

    def forget(self, frequency: float | None) -> None:
        self._batch.forgets.append((frequency, next(self._serials)))
        for station in self._stations.values():
            for heard in itertools.chain(station.signals.values(), *(each for _, each in station.on_air)):
                if frequency is None or is_tuned_to(frequency, heard.record.frequency, heard.record.bandwidth):
                    heard.is_closed = True

    def take(self) -> Batch:
        for heard in self._changed:
            self._keep_second(heard)
            self._batch.transmissions[heard] = heard.row()
        batch, self._batch, self._changed = self._batch, Batch(), {}
        return batch

    def _station(self, name: str | None) -> _Station:
        if name not in self._stations and len(self._stations) == _MOST_STATIONS:
            del self._stations[next(iter(self._stations))]
        return self._stations.get(name) or self._stations.setdefault(name, _Station())

    def _listen(self, name: str | None, bands: range, since: float) -> None:
        listened = self._stations[name].listened
        if not listened.issuperset(bands):
            self._batch.listened |= {(name or "", band): since for band in bands if band not in listened}
            listened.update(bands)

    def _hear(self, station: _Station, record: Record, sample: _Sample, taken: list[Heard]) -> Heard:
        start, stop = sample.start, sample.start + sample.bearing.duration
        on_air = station.on_air.get(record.frequency, record.bandwidth or 0.0)
        on_air[:] = [each for each in on_air[-_MOST_AT_ONCE:] if _follows(each, start, _FADE)]
        heard = _continued(station, record, sample, [each for each in on_air if each not in taken])
        if heard is None or heard.is_closed or max(stop, heard.stop) - min(start, heard.start) > LONGEST:
            before, heard = heard, Heard(next(self._serials), record, start, start, heard is not None)
            on_air[:] = [*(each for each in on_air if each is not before), heard]
            beside = any(each.on_air > _LASTING and _follows(each, start, _BRIEF) for each in on_air)
            heard.may_be_stray = beside and not record.kind.surveyed
        elif start >= heard.key // TICKS + 1:
            heard.earlier.append(self._keep_second(heard))
            heard.second.clear()
        if not heard.second:
            heard.key = math.floor(start * 1000) * (TICKS // 1000) + next(self._keys) % 1000
        paused = (
            start - heard.stop > sample.bearing.duration / 2 if sample.signal is None else sample.signal != heard.signal
        )
        heard.bursts += paused or not heard.bursts
        heard.on_air += max(stop - max(start, heard.stop), 0.0) + max(min(stop, heard.start) - start, 0.0)
        heard.start, heard.stop = min(heard.start, start), max(heard.stop, stop)
        if record.moving is None and heard.record.moving:  # a car is still a car in a tunnel
            record = record._replace(moving=True)
        heard.record, heard.signal = record, sample.signal
        heard.second.append(sample)
        heard.may_be_stray &= heard.on_air < _BRIEF
        if not heard.may_be_stray:
            self._changed[heard] = None
        if sample.signal is not None:
            station.signals.pop(sample.signal, None)
            station.signals[sample.signal] = heard
            if len(station.signals) > _MOST_SIGNALS:
                del station.signals[next(iter(station.signals))]
        return heard

    def _keep_second(self, heard: Heard) -> _Sample:
        kept = heard.kept()
        if not heard.may_be_stray:
            self._batch.bearings[heard.key] = heard.serial, kept.bearing
        return kept


def _continued(station: _Station, record: Record, sample: _Sample, on_air: list[Heard]) -> Heard | None:
    """The one with its survey's id, or else the nearest in bearing that has only just been heard."""
    known = None if sample.signal is None else station.signals.get(sample.signal)
    if known and _follows(known, sample.start, _FADE):  # a survey that is restarted uses ids again
        widths = (known.record.bandwidth or 0.0) + (record.bandwidth or 0.0)
        if is_tuned_to(known.record.frequency or 0.0, record.frequency or 0.0, widths):
            return known
    # A street turns a bearing anywhere, so from a car only two that are heard at once are told apart.
    drives = record.moving and (record.speed is None or record.speed > WALKING)
    middle = sample.start + sample.bearing.duration / 2
    likely = [
        each
        for each in on_air
        if _follows(each, sample.start, _PAUSE) and (each.miss(sample.bearing) <= 1 or (drives and each.stop <= middle))
    ]
    return min(likely, key=lambda each: each.miss(sample.bearing), default=None)


def _follows(heard: Heard, start: float, pause: float) -> bool:
    return heard.start - pause <= start <= heard.stop + pause


def _bands(low: float, high: float) -> range:
    return range(int(low // BAND), int(high // BAND) + 1)


def _middle(samples: Sequence[_Sample]) -> _Sample:
    """The median in direction. Of an even number it takes the earlier of the two, so as to favour neither side."""
    aimed = [(direction, each) for each in samples if (direction := each.bearing.direction) is not None]
    if len(aimed) < 2:
        return aimed[0][1] if aimed else samples[-1]
    mean = math.degrees(cmath.phase(sum(cmath.rect(1, math.radians(direction)) for direction, _ in aimed)))
    aimed.sort(key=lambda pair: (pair[0] - mean + 180) % 360)
    return min(aimed[len(aimed) // 2][1], aimed[(len(aimed) - 1) // 2][1], key=lambda each: each.start)
