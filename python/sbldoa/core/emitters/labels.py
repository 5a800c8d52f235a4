# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a user has said about emitters: their names, and which are not to be shown."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from ..array.geometry import wrap_degrees
from ..location.locator import is_tuned_to
from ..records.frequencies import same_frequency, widest_miss
from ..records.record import Record
from .heard import HeardEmitter

SAME_BEARING = 10.0
"""The degrees within which a station that stands still hears one emitter from day to day."""


class Label(NamedTuple):
    frequency: float
    bandwidth: float | None = None
    name: str = ""
    hidden: bool = False
    station: str | None = None
    bearing: float | None = None
    """From that station, which stands still. With None, the label is for all that is on the frequency."""

    def covers(self, frequency: float | None, bandwidth: float | None) -> bool:
        """Whether a signal is on its frequency. A narrow one within a wide one's band is not, nor the reverse."""
        if frequency is None:
            return False
        return is_tuned_to(self.frequency, frequency) or same_frequency(*self[:2], frequency, bandwidth)

    def miss(self, station: str | None, bearing: float | None) -> float:
        """The degrees between a bearing and its own, or NaN if they cannot be compared."""
        if bearing is None or self.bearing is None or station != self.station:
            return math.nan
        return float(abs(wrap_degrees(bearing - self.bearing)))


def standing_bearing(record: Record, emitter: int = 0) -> float | None:
    """The compass bearing, or else the angle. None from a vehicle, where neither tells an emitter again."""
    return None if record.moving or not record.angles else (record.bearings or record.angles)[emitter]


def label_for(emitter: HeardEmitter, name: str = "", hidden: bool = False) -> Label:
    """From a station that stands still, it holds only for the emitter's bearing."""
    bearing = standing_bearing(emitter.record)
    station = None if bearing is None else emitter.record.station
    return Label(emitter.frequency, emitter.bandwidth, name, hidden, station, bearing)


def label_of(labels: Iterable[Label], emitter: HeardEmitter) -> Label | None:
    """The one that is on any of its frequencies."""
    labels, where = list(labels), (emitter.record.station, standing_bearing(emitter.record))
    found = (label_at(labels, frequency, emitter.bandwidth, *where) for frequency in emitter.frequencies)
    return next(filter(None, found), None)


def label_at(
    labels: Iterable[Label],
    frequency: float | None,
    bandwidth: float | None,
    station: str | None,
    bearing: float | None,
) -> Label | None:
    """The label at this `standing_bearing`, or else the whole frequency's.

    A vehicle or another station cannot compare bearings, so it takes the frequency's label if there is only one.
    """
    if frequency is None:
        return None
    reach = (bandwidth or math.inf) + widest_miss(frequency)  # ten times quicker to test than `covers`
    near = [each for each in labels if abs(each.frequency - frequency) < reach]
    tuned = [each for each in near if each.covers(frequency, bandwidth)]
    if aimed := [each for each in tuned if each.miss(station, bearing) <= SAME_BEARING]:
        return min(aimed, key=lambda each: each.miss(station, bearing))
    if whole := [each for each in tuned if each.bearing is None]:
        return min(whole, key=lambda each: abs(each.frequency - frequency))
    return tuned[0] if len(tuned) == 1 and math.isnan(tuned[0].miss(station, bearing)) else None


def with_label(labels: Iterable[Label], label: Label) -> list[Label]:
    """`label` takes the place of the one that it describes again. A blank one stays only to overrule another."""
    kept, where = list(labels), (label.frequency, label.bandwidth, label.station, label.bearing)
    former = label_at(kept, *where)
    if former is not None and (label.bearing is None or not math.isnan(former.miss(*where[2:]))):
        kept.remove(former)
    return [*kept, label] if label.name or label.hidden or label_at(kept, *where) else kept
