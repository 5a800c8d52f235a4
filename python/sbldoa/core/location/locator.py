# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Maps and fixes from a stream of bearing records, on any number of frequencies."""

from __future__ import annotations

import itertools
import math
import random
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..array.geometry import wrap_degrees
from ..blas import one_blas_thread
from ..records.decoder import as_record
from ..records.frequencies import ByFrequency, same_frequency
from ..records.record import Kind, Record
from . import priors
from .bearings import Bearings, Pool, pooled
from .fixes import Fixes, Target, find
from .geodesy import geodesic
from .movement import Channel, Sorted
from .receivers import Gain, Links

_Solved = dict[tuple[bytes, bool], list[Target]]

_NAMED_WIDTH = 5e3  # Hz; a collar's crystal drifts by a kHz or two from its label


@one_blas_thread()
def locate(latitudes: ArrayLike, longitudes: ArrayLike, bearings: ArrayLike, bearing_std: ArrayLike) -> Fixes:
    """The emitters that these bearings point at, from one moving station or several fixed ones.

    All are degrees, on WGS 84 and east of true north, in time order. `bearing_std` is a bearing's standard error, its
    station's own included; one number serves for all. A row that holds a NaN, as for a missing position, is left out.
    """
    given = [np.asarray(column, float) for column in (latitudes, longitudes, bearings, bearing_std)]
    if any(column.shape != given[2].shape for column in given if column.ndim) or given[2].ndim != 1:
        shapes = ", ".join(str(column.shape) for column in given)
        raise ValueError(f"latitudes, longitudes, bearings and bearing_std must be lists of one length, not {shapes}")
    rows = np.array(np.broadcast_arrays(*given))
    if (abs(rows[0]) > 90).any() or (abs(rows[1]) > 360).any():
        raise ValueError("latitudes must be from -90 to 90 degrees, and longitudes from -180 to 180")
    if (rows[3] <= 0).any():
        raise ValueError("bearing_std must be above zero")
    north, east, bearing, std = rows[:, np.isfinite(rows).all(axis=0) & (rows[3] < priors.VAGUE)]
    pool, luck = Pool(), np.random.default_rng(0).random(len(std))
    usable = Bearings(north, wrap_degrees(east), bearing % 360, np.maximum(std, 1e-3), _courses(north, east), luck=luck)
    usable = Bearings(*np.broadcast_arrays(*usable))
    for first in range(0, usable.size, 16_384):
        pool.extend(usable.take(slice(first, first + 16_384)))
    return Fixes.of(find(pooled(pool.bearings())), "there is no bearing with a position")


def is_tuned_to(named: float, frequency: float | None, bandwidth: float | None = None) -> bool:
    """Whether a signal is on a frequency that a user has named. All are Hz."""
    return frequency is not None and same_frequency(named, None, frequency, max(bandwidth or 0.0, _NAMED_WIDTH))


def _courses(latitudes: Any, longitudes: Any) -> Any:
    """The way that a station went, where its successive places are close enough to show it, or else NaN."""
    if len(latitudes) < 3:
        return math.nan
    course, _, metres = geodesic((latitudes[:-2], longitudes[:-2]), (latitudes[2:], longitudes[2:]))
    return np.pad(np.where((metres > 2 * priors.POSITION_ERROR) & (metres < 300), course, np.nan), 1, "edge")


class _Heard(Channel):
    def __init__(self) -> None:
        super().__init__()
        self.gains: dict[int, Gain] = {}
        self.luck = random.Random(0).random
        self._latest: dict[tuple[int, float], Bearings] = {}  # by station and second

    def add(self, row: Bearings) -> None:
        before = self._latest.get(key := (row.station, row.first // 1))
        if before and before.first <= (row.first + row.last) / 2 <= before.last:
            row = row._replace(second=1.0)
        super().add(row)
        self._latest[key] = row
        if len(self._latest) > priors.NEWS:
            del self._latest[next(iter(self._latest))]

    def points_like(self, other: _Heard) -> bool:
        """Whether their latest bearings mostly agree, where they were heard at once."""
        pairs = [(row, other._latest[key]) for key, row in self._latest.items() if key in other._latest]
        return 2 * sum(abs(wrap_degrees(one.bearing - two.bearing)) < 3 * one.std for one, two in pairs) >= len(pairs)


@dataclass
class _Found:
    """The targets of a group of channels, as they were after `added` bearings."""

    since: float = 0.0
    added: int = 0
    solved: _Solved = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    waits: int = 0

    def urgency(self, channels: tuple[_Heard, ...]) -> float:
        """A map that is young, or that of an emitter on the move, changes most. The others take turns."""
        is_young = sum(each.added for each in channels) > priors.YOUNG * self.added
        return self.waits + priors.HEAD_START * (is_young or any(each.fix and each.fix.speed for each in self.targets))


class Locator:
    """Gathers bearings from one moving station or several fixed ones, in bounded memory. Any thread may call it.

    `station_error` is the degrees of standard error that a station adds to each `angle_std`, which only knows of the
    array. Bearings are forgotten once they are `max_age` seconds older than the latest record; None keeps them.
    `names` labels the emitters on these frequencies, in Hz. The same records always give the same answer.
    """

    def __init__(
        self,
        station_error: float = priors.STATION_ERROR,
        max_age: float | None = None,
        names: Mapping[float, str] | None = None,
    ) -> None:
        self._station_error = checks.positive_number("station_error", station_error)
        self._max_age = checks.positive_or_none("max_age", max_age) or math.inf
        self._names = {
            checks.positive_number("a named frequency", key): str(name) for key, name in (names or {}).items()
        }
        self._adding, self._solving = threading.Lock(), threading.Lock()
        self._channels = ByFrequency(_Heard)
        self._stations: dict[str | None, int] = {}
        self._lists: dict[int, Links] = defaultdict(Links)
        self._gains, self._lacking, self._now = itertools.count(), "", 0.0
        self._timed = True
        self._found: dict[tuple[_Heard, ...], _Found] = {}

    @property
    def forgotten(self) -> int:
        """How many seldom heard frequencies have made way for others."""
        return self._channels.forgotten

    @property
    def lacking(self) -> str:
        """Why there is no target, while there is none."""
        return f"no bearing has {self._lacking}" if self._lacking else "there is no bearing"

    def add(self, record: Record | Mapping[str, Any]) -> None:
        """Take the bearings of a record that has `latitude`, `longitude`, and `heading` or `compass`, in time order.

        A mapping has the JSON log's keys.
        A list `bearing_std` gives their whole errors, in place of `angle_std`, `heading_std` and `station_error`.
        """
        record = as_record(record)
        first = math.nan if record.rx_time is None else sum(record.rx_time)
        last = first + (record.duration or 0.0)
        self._timed = record.rx_time is not None
        if self._timed:  # a record may be a little late, but a clock that is set back is followed
            self._now = last if abs(last - self._now) > self._max_age else max(self._now, last)
        elif self._max_age < math.inf:
            last = time.monotonic()
        if not record.angles:
            return
        if record.latitude is None or record.longitude is None:
            self._lacking = self._lacking or "the station's position"
            return
        if not (bearings := record.bearings):
            self._lacking = "a heading"
            return
        errors = record.bearing_std or [
            math.hypot(std, record.heading_std or 0.0, self._station_error)
            for std in record.angle_std or [0.0] * len(bearings)
        ]
        place = record.latitude, wrap_degrees(record.longitude)
        heading = math.nan if record.heading is None else record.heading % 360
        moving = bool(record.moving) and (record.speed is None or record.speed > priors.WALKING)
        broadside = math.nan if record.broadside is None else record.broadside
        levels = [power - (record.gain_db or 0.0) for power in record.power_db] or itertools.repeat(math.nan)
        unseen = record.unseen or itertools.repeat(0.0)
        with self._adding:
            station = self._stations.get(record.station)
            if station is None:
                station = min(len(self._stations), priors.MOST_STATIONS)
                self._stations |= {record.station: station} if station < priors.MOST_STATIONS else {}
            channel = self._channels.get(record.frequency, record.bandwidth or 0.0)
            gain = (channel.gains.get(station) or channel.gains.setdefault(station, Gain(self._gains))).number(record)
            shared = record.frequency or 0.0, station, gain, moving, broadside, first, last, 1
            for bearing, std, level, guessed in zip(bearings, errors, levels, unseen, strict=False):
                if std < priors.VAGUE and not guessed:  # a track in a fade is only a guess
                    channel.add(
                        Bearings(*place, bearing % 360, max(std, 1e-3), heading, level, *shared, channel.luck())
                    )
            if record.kind is Kind.SIGNAL and len(self._channels) > 1:
                self._lists[station].add(record, channel.added <= priors.NEWS)

    def forget(self, frequency: float | None = None) -> None:
        """Start afresh: for the emitters on this frequency, in Hz, or else for all."""
        with self._adding:
            for frequencies, channels in self._groups():
                if frequency is None or any(is_tuned_to(frequency, each) for each in frequencies):
                    for channel in channels:
                        self._channels.remove(channel)

    def fixes(self) -> Fixes:
        """Those of all frequencies, the best supported first."""
        return Fixes.of(self.targets(), self.lacking)

    def targets(self, budget: float = math.inf) -> list[Target]:
        """One for each emitter, the best supported fixes first. Only what has changed is worked out again.

        After `budget` seconds of CPU time, the remaining emitters are given as they last were, and go first next time.
        """
        with self._solving:
            with self._adding:
                groups = {tuple(channels): frequencies for frequencies, channels in self._groups()}
            self._found = {channels: self._found.get(channels) or _Found() for channels in groups}
            for channels, found in sorted(self._found.items(), key=lambda pair: -pair[1].urgency(pair[0])):
                began = time.thread_time()
                with self._adding:
                    since = (self._now if self._timed else time.monotonic()) - self._max_age
                    if (state := (since, sum(each.added for each in channels))) == (found.since, found.added):
                        continue
                    if budget < 0:
                        found.waits += 1
                        continue
                    parts = [each.sorted() for each in channels]
                solved, targets = _solved(parts, since, found.solved)
                targets = [self._labelled(each, groups[channels], alone=len(targets) == 1) for each in targets]
                self._found[channels] = _Found(*state, solved, targets)
                budget -= time.thread_time() - began
            return sorted((each for found in self._found.values() for each in found.targets), key=Target.rank)

    def _groups(self) -> list[tuple[list[float | None], list[_Heard]]]:
        """The channels, with those together on which some station has heard one emitter."""
        tuned = list(self._channels)
        centres, labels = np.array([math.inf if each is None else each for each, _ in tuned]), np.arange(len(tuned))
        for emitter in (each for links in self._lists.values() for each in links.emitters() if tuned):
            nearest = abs(centres - np.array(emitter.frequencies)[:, None]).argmin(axis=1).tolist()
            pairs = zip(nearest, emitter.frequencies, strict=True)
            own = [at for at, each in pairs if same_frequency(centres[at], None, each, emitter.bandwidth)]
            # From a car, the list goes by timing alone, and a stream with gaps gives all steady signals the same.
            own = [at for at in own if tuned[at][1].points_like(tuned[own[0]][1])]
            labels[np.isin(labels, labels[own])] = labels[own].min(initial=len(tuned))
        groups: dict[int, tuple[list[float | None], list[_Heard]]] = {}
        for label, (frequency, channel) in zip(labels.tolist(), tuned, strict=True):
            groups.setdefault(label, ([], []))[0].append(frequency)
            groups[label][1].append(channel)
        return list(groups.values())

    def _labelled(self, target: Target, frequencies: list[float | None], alone: bool) -> Target:
        if None in frequencies:
            return target
        bearings, centres = target.agreeing if target.agreeing.size else target.others, np.sort(np.array(frequencies))
        counts = np.bincount(abs(bearings.frequency[:, None] - centres).argmin(axis=1), bearings.counts, len(centres))
        frequency, heard = float(centres[counts.argmax()]), tuple(centres[(counts > 0) | alone].tolist())
        named = [(abs(key - each), name) for key, name in self._names.items() for each in heard]
        apart, name = min(named, default=(0.0, ""))
        name *= is_tuned_to(frequency + apart, frequency)
        fix = target.fix and target.fix._replace(frequency=frequency, frequencies=heard, name=name)
        return target._replace(fix=fix, frequency=frequency, name=name)


@one_blas_thread()
def _solved(parts: list[Sorted], since: float, before: _Solved) -> tuple[_Solved, list[Target]]:
    """The targets of one group of channels. Those of a talker who has been silent are taken from `before`."""
    solved: _Solved = {}

    def found(bearings: Bearings, further: bool = False) -> list[Target]:
        fresh = bearings.take(~(bearings.last < since))
        key = np.array(fresh).tobytes(), further
        solved[key] = before[key] if key in before else find(pooled(fresh), further)
        return solved[key]

    tracks = [track for some, _ in parts for track in some]
    rest = Bearings.joined(others for _, others in parts)
    if len(parts) > 1 and tracks and all(len(some) <= 1 for some, _ in parts):  # it moves, on all its frequencies
        tracks, rest = [max(tracks, key=lambda pair: pair[0].time)], Bearings.of([])
    targets = [track.described(each) for track, bearings in tracks for each in found(bearings)]
    for fix in filter(None, (each.fix for each in targets)):
        rest = rest.take(abs(wrap_degrees(geodesic(rest[:2], fix[:2])[0] - rest.bearing)) > 3 * rest.std)
    if rest.counts.sum() < sum(track.count for track, _ in tracks if track.has_moved) / 2:
        return solved, targets  # what is left was taken along the way, and would cross where nothing is
    return solved, targets + found(rest, further=bool(targets))
