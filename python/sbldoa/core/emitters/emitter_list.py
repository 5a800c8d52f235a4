# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The list of emitters that one station has heard."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .. import checks
from ..records.decoder import as_record
from ..records.record import Record
from ..survey.signals import Signal
from . import priors
from .association import Link, weigh
from .emissions import Emissions, start_of
from .heard import HeardEmitter, describe

Surveyed = Signal | Record | Mapping[str, Any]


class EmitterList:
    """Groups one station's surveyed signals into emitters. Iterate over it for them, in order of frequency.

    `signals` are any that are at hand already, such as `survey`'s, in any order. The list goes by the signals' own
    times, never by the computer's clock, and reading it changes nothing. Its memory is fixed.
    """

    def __init__(self, signals: Iterable[Surveyed] = ()) -> None:
        self._emissions = Emissions()
        self._station: str | None = None
        for record in sorted(map(_checked, signals), key=_order):
            self.add(record)

    def add(self, signal: Surveyed) -> int:
        """Take the next `Signal`, or a survey's record of a signal or of a stretch of one.

        Returns an id by which `get` finds its emitter, whatever that later turns out to be part of.
        """
        record = _checked(signal)
        if len(self._emissions.table) and record.station != self._station:
            raise ValueError(f"an emitter list is one station's: {record.station!r} is not {self._station!r}")
        self._station = record.station
        row, due = self._emissions.add(record)
        if due:
            weigh(self._emissions, row, parked=record.latitude is not None and not record.moving)
        return int(self._emissions.table["id"][row])

    def retuned(self, start: float) -> None:
        """Say that the survey began afresh at `start`, counted as signals' are, before adding those that follow.

        Otherwise the steady signals that come into view at a retune seem to have been switched on together.
        """
        self._emissions.retunes.append(checks.number_within("start", start, -math.inf, math.inf))

    def get(self, emitter_id: int) -> HeardEmitter | None:
        """The emitter that has this id, or once had it. None if it has been forgotten."""
        table = self._emissions.table
        emitters = table["emitter"][(table["id"] == emitter_id) | (table["emitter"] == emitter_id)]
        return describe(self._emissions, np.flatnonzero(table["emitter"] == emitters[0])) if len(emitters) else None

    def heard_since(self, time: float) -> list[HeardEmitter]:
        """Those whose `last_heard` is `time` or later, in order of their lowest frequency.

        A periodic one counts as heard for three more periods, so that a slow beacon stays listed between its pulses.
        """
        table = self._emissions.table
        periods = np.nan_to_num(np.where(table["link"] == Link.PULSES, table["shared_period"], table["period"]))
        recent = table["last"] + priors.OVERDUE * periods >= time
        ids = np.unique(table["emitter"][recent & (table["link"] != Link.COLLISION)])
        found = (describe(self._emissions, np.flatnonzero(table["emitter"] == each)) for each in ids)
        return sorted(found, key=lambda emitter: emitter.frequencies[0])

    def on_many_frequencies(self) -> list[HeardEmitter]:
        """The hoppers, and those that are on several frequencies at once."""
        table = self._emissions.table
        ids = np.unique(table["emitter"][np.isin(table["link"], (Link.HOPS, Link.TOGETHER))])
        return [describe(self._emissions, np.flatnonzero(table["emitter"] == each)) for each in ids]

    @property
    def now(self) -> float:
        """When the latest signal was heard."""
        return self._emissions.now

    def __iter__(self) -> Iterator[HeardEmitter]:
        return iter(self.heard_since(-math.inf))

    def __len__(self) -> int:
        table = self._emissions.table
        return len(np.unique(table["emitter"][table["link"] != Link.COLLISION]))


def _checked(signal: Surveyed) -> Record:
    if isinstance(signal, Signal):
        own = {"angles": [signal.angle], "angle_std": [signal.angle_std], "power_db": [signal.power_db]}
        names = ("signal_id", "frequency", "bandwidth", "start", "duration", "snr_db")
        signal = own | {name: getattr(signal, name) for name in names}
    record = as_record(signal)
    if not record.kind.surveyed or None in (record.frequency, record.bandwidth, record.duration):
        raise ValueError("expected a survey's signal, with its frequency, bandwidth and duration")
    if record.start is None and record.rx_time is None:
        raise ValueError("a signal needs its start or its rx_time")
    if (record.bandwidth or 0.0) <= 0 or (record.duration or 0.0) < 0:
        raise ValueError("a signal's bandwidth must be above zero, and its duration not below")
    return record


def _order(record: Record) -> tuple[float, float]:
    return start_of(record) + min(record.duration or 0.0, priors.LAG), record.frequency or 0.0
