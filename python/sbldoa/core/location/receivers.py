# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the locator learns of each station as it listens: its changes of gain, and which frequencies go together."""

import math
from collections.abc import Iterator

from ..emitters.emitter_list import EmitterList
from ..emitters.heard import HeardEmitter
from ..records.record import Record
from . import priors

_GAP = 0.01  # seconds; a radio's time stamps jitter by less


class Gain:
    """Numbers the spells in which one receiver's levels on one frequency can be compared.

    Levels less `gain_db` always can. Without that, a step in a noise floor that was steady shows a change of gain.
    """

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers, self._stated, self._unstated = numbers, next(numbers), next(numbers)
        self._floor, self._unrest = math.nan, priors.GAIN_STEP / 4

    def number(self, record: Record) -> int:
        if record.gain_db is not None:
            return self._stated
        if record.noise_db is not None:
            floor = record.noise_db - 10 * math.log10(max(record.bandwidth or 1.0, 1.0))
            if (step := abs(floor - self._floor)) > priors.GAIN_STEP > 4 * self._unrest:
                self._unstated = next(self._numbers)
            self._unrest += 0.0 if math.isnan(step) else (min(step, priors.GAIN_STEP) - self._unrest) / 8
            self._floor = floor
        return self._unstated


class Links:
    """Which frequencies one station hears from one emitter, by its emitter list.

    That list costs more than the maps, so it listens only while some frequency is new.
    """

    def __init__(self) -> None:
        self._emitters, self._news, self._paused = EmitterList(), -math.inf, False
        self._origin = 0.0

    def add(self, signal: Record, is_news: bool) -> None:
        if signal.moment is None or not (signal.frequency and min(signal.bandwidth or 0, signal.duration or 0) > 0):
            return
        self._news = signal.moment if is_news else self._news
        paused, self._paused = self._paused, abs(signal.moment - self._news) > priors.ATTENTION
        if self._paused:
            return
        if signal.start is not None and signal.rx_time is not None:  # the stream's own seconds leave out its gaps
            origin, self._origin = self._origin, sum(signal.rx_time) - signal.start
            if paused or abs(self._origin - origin) > _GAP:
                self._emitters.retuned(signal.start)
        self._emitters.add(signal._replace(station=None))

    def emitters(self) -> list[HeardEmitter]:
        return self._emitters.on_many_frequencies()
