# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the survey display remembers: recent pictures, and the emitters."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.array.geometry import wrap_degrees
from ...core.emitters.emissions import start_of
from ...core.emitters.emitter_list import EmitterList
from ...core.emitters.heard import HeardEmitter
from ...core.records.record import Record
from ...core.survey.picture import coloured
from ...core.survey.signals import Picture

MOST_SHOWN = 256
_ROWS, _COLUMNS = 600, 1024  # of a whole waterfall
_FRESH = 0.6  # seconds for which a signal counts as on the air: a lasting one is reported sooner than that
_CLICK_DEGREES = 20
_MARGIN = 1.3  # a selected channel's width over its signal's


def channel_of(emitter: HeardEmitter) -> tuple[float, float]:
    """The centre and width of a channel around it, which holds all of a hopper's frequencies."""
    band = emitter.frequencies if emitter.kind == "hopping" else [emitter.frequency]
    return (band[0] + band[-1]) / 2, band[-1] - band[0] + _MARGIN * emitter.bandwidth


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
        self.emitters: list[HeardEmitter] = []
        """Those to show, as of the last `update`."""
        self.strips: deque[Strip] = deque(maxlen=_ROWS)
        self.selected: HeardEmitter | None = None
        """As it was when it was clicked."""
        self._list = EmitterList()
        self._origin = 0.0  # the stream's beginning, by the emitters' times

    @property
    def band(self) -> tuple[float, float] | None:
        """The frequencies to show: every tuning of the span or, without pictures, those of the signals."""
        if self.strips:
            return min(strip.low for strip in self.strips), max(strip.high for strip in self.strips)
        if not self.emitters:
            return None
        reach = 2 * max(1.0, *(emitter.bandwidth for emitter in self.emitters))
        frequencies = [frequency for emitter in self.emitters for frequency in emitter.frequencies]
        return min(frequencies) - reach, max(frequencies) + reach

    def silence(self, emitter: HeardEmitter) -> float:
        """The seconds since it was heard, or 0 if it is on the air."""
        seconds = self._origin + self.now - emitter.last_heard
        return seconds if seconds > _FRESH else 0.0

    def is_selected(self, emitter: HeardEmitter) -> bool:
        return self.selected is not None and self.selected.id in emitter.ids

    def add_picture(self, picture: Picture) -> None:
        if not (picture.snr_db.size and 0 < picture.duration < 1e9 and 0 < picture.high - picture.low < 1e15):
            raise ValueError("a picture must have an extent")
        rows = min(math.ceil(picture.duration / self.span * _ROWS), len(picture.snr_db))
        pixels = coloured(picture, self.sector, rows, min(_COLUMNS, picture.snr_db.shape[1]))
        if not self.strips or (self.strips[-1].low, self.strips[-1].high) != (picture.low, picture.high):
            self._list.retuned(picture.start)
        self.strips.append(Strip(picture.start, picture.duration, picture.low, picture.high, pixels[::-1].copy()))
        self._advance(picture.start + picture.duration)

    def add_signal(self, record: Record) -> None:
        """Raises ValueError unless the record is a survey's."""
        if record.start is None:
            raise ValueError("expected a Band Survey's PDU")
        self._list.add(record)
        self._origin = start_of(record) - record.start
        self._advance(record.start + (record.duration or 0.0))

    def update(self) -> None:
        recent = self._list.heard_since(self._origin + self.now - self.span)
        self.emitters = sorted(recent, key=lambda emitter: emitter.last_heard)[-MOST_SHOWN:]
        if self.selected is not None and not any(map(self.is_selected, self.emitters)):
            self.emitters += filter(None, [self._list.get(self.selected.id)])

    def emitter_at(self, frequency: float, angle: float | None, reach: float) -> HeardEmitter | None:
        """The likeliest of those within `reach` Hz of a click: the nearest in `angle`, or else the narrowest.

        Of its frequencies, it is given the one that was clicked.
        """
        misses = {}
        for emitter in self.emitters:
            nearest = min(emitter.frequencies, key=lambda each: abs(each - frequency))
            if abs(nearest - frequency) < emitter.bandwidth / 2 + reach:
                if angle is None:
                    misses[emitter.bandwidth + abs(nearest - frequency)] = replace(emitter, frequency=nearest)
                elif emitter.angle is not None and (miss := abs(wrap_degrees(emitter.angle - angle))) < _CLICK_DEGREES:
                    misses[miss] = replace(emitter, frequency=nearest)
        return misses[min(misses)] if misses else None

    def channel_for(self, emitter: HeardEmitter) -> tuple[float, float] | None:
        """The offset and bandwidth at which a Channel Selector passes it, if it lies in the latest tuning."""
        if not self.strips:
            return None
        latest = self.strips[-1]
        rate = latest.high - latest.low
        centre, width = channel_of(emitter)
        offset = centre - (latest.low + latest.high) / 2
        room = (rate - 2 * abs(offset)) * (1 - 1e-9)
        return (offset, min(max(width, rate / 5000), room)) if room > rate / 5000 else None

    def _advance(self, time: float) -> None:
        self.now = max(self.now, time)
        while len(self.strips) > 1 and self.strips[0].start + self.strips[0].duration < self.now - self.span:
            self.strips.popleft()
