# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the survey display remembers: recent pictures, and one entry for each emitter and frequency."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.array.geometry import wrap_degrees
from ...core.records.frequencies import same_frequency
from ...core.records.record import Record
from ...core.survey.picture import coloured
from ...core.survey.signals import Picture

MOST_ENTRIES = 256
_ROWS, _COLUMNS = 600, 1024  # of a whole waterfall
_SAME_BEARING = 6.0  # degrees
_FRESH = 0.6  # seconds for which a signal counts as on the air: a lasting one is reported sooner than that


@dataclass(eq=False)
class Entry:
    """An emitter's latest transmission on one frequency."""

    frequency: float
    bandwidth: float
    angle: float
    """NaN if it fits no bearing."""
    angle_std: float
    snr_db: float
    heard: float
    """When it was last on the air, in the stream's seconds."""
    signal_id: int
    transmissions: int = 1

    @classmethod
    def of(cls, record: Record) -> Entry:
        """Raises ValueError unless the record is a survey's."""
        if not record.kind.surveyed:
            raise ValueError("expected a Band Survey's PDU")
        angle, angle_std = (each[0] if each else math.nan for each in (record.angles, record.angle_std))
        frequency, bandwidth, snr_db = record.frequency or 0.0, record.bandwidth or 0.0, record.snr_db or 0.0
        heard = (record.start or 0.0) + (record.duration or 0.0)
        return cls(frequency, bandwidth, angle, angle_std, snr_db, heard, record.signal_id or 0)

    def resembles(self, other: Entry) -> bool:
        if not same_frequency(self.frequency, self.bandwidth, other.frequency, other.bandwidth):
            return False
        if math.isnan(self.angle) or math.isnan(other.angle):
            return math.isnan(self.angle) == math.isnan(other.angle)
        return abs(wrap_degrees(self.angle - other.angle)) < _SAME_BEARING + 2 * (self.angle_std + other.angle_std)


class Strip(NamedTuple):
    start: float
    duration: float
    low: float
    high: float
    pixels: NDArray[np.uint8]


class History:
    """The last `span` seconds of the stream. Its size is bounded."""

    def __init__(self, span: float, sector: tuple[float, float]) -> None:
        self.span, self.sector = span, sector
        self.now = 0.0
        self.entries: list[Entry] = []
        self.strips: deque[Strip] = deque(maxlen=_ROWS)
        self.selected: Entry | None = None

    @property
    def band(self) -> tuple[float, float] | None:
        """The frequencies to show: every tuning of the span or, without pictures, those of the signals."""
        if self.strips:
            return min(strip.low for strip in self.strips), max(strip.high for strip in self.strips)
        if not self.entries:
            return None
        reach = 2 * max(1.0, *(entry.bandwidth for entry in self.entries))
        frequencies = [entry.frequency for entry in self.entries]
        return min(frequencies) - reach, max(frequencies) + reach

    def silence(self, entry: Entry) -> float:
        """The seconds since it was heard, or 0 if it is on the air."""
        seconds = self.now - entry.heard
        return seconds if seconds > _FRESH else 0.0

    def add_picture(self, picture: Picture) -> None:
        if not (picture.snr_db.size and 0 < picture.duration < 1e9 and 0 < picture.high - picture.low < 1e15):
            raise ValueError("a picture must have an extent")
        rows = min(math.ceil(picture.duration / self.span * _ROWS), len(picture.snr_db))
        pixels = coloured(picture, self.sector, rows, min(_COLUMNS, picture.snr_db.shape[1]))
        self.strips.append(Strip(picture.start, picture.duration, picture.low, picture.high, pixels[::-1].copy()))
        self._advance(picture.start + picture.duration)

    def add_signal(self, new: Entry) -> None:
        same = [entry for entry in self.entries if entry.signal_id == new.signal_id]
        if known := next(iter(same or filter(new.resembles, self.entries)), None):
            vars(known).update(vars(new), transmissions=known.transmissions + (not same))
        else:
            self.entries.append(new)
        if len(self.entries) > MOST_ENTRIES:
            self.entries.remove(min(self.entries, key=lambda entry: entry.heard))
        self._advance(new.heard)

    def entry_at(self, frequency: float, angle: float | None, reach: float) -> Entry | None:
        """The likeliest of those within `reach` Hz of a click: the nearest in `angle`, or else the narrowest."""
        near = [entry for entry in self.entries if abs(entry.frequency - frequency) < entry.bandwidth / 2 + reach]
        if angle is None:
            return min(near, key=lambda entry: entry.bandwidth + abs(entry.frequency - frequency), default=None)
        near = [entry for entry in near if abs(wrap_degrees(entry.angle - angle)) < 20]
        return min(near, key=lambda entry: abs(wrap_degrees(entry.angle - angle)), default=None)

    def channel_for(self, entry: Entry) -> tuple[float, float] | None:
        """The offset and bandwidth at which a Channel Selector passes it, if it lies in the latest tuning."""
        if not self.strips:
            return None
        latest = self.strips[-1]
        rate = latest.high - latest.low
        offset = entry.frequency - (latest.low + latest.high) / 2
        room = (rate - 2 * abs(offset)) * (1 - 1e-9)
        return (offset, min(max(1.3 * entry.bandwidth, rate / 5000), room)) if room > rate / 5000 else None

    def _advance(self, time: float) -> None:
        self.now = max(self.now, time)
        self.entries = [entry for entry in self.entries if entry.heard > self.now - self.span or entry is self.selected]
        while len(self.strips) > 1 and self.strips[0].start + self.strips[0].duration < self.now - self.span:
            self.strips.popleft()
