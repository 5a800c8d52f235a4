# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one rule for "the same frequency", on which no two reports agree exactly."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

MAX_FREQUENCIES = 256

_CRYSTAL = 3e-6  # by which two radios may disagree about a frequency
_LEAST_TOLERANCE = 500.0  # Hz by which the centre of a voice wanders
_AVERAGED = 50  # reports

_Kept = TypeVar("_Kept")


def same_frequency(one: float, one_width: float | None, other: float, other_width: float | None) -> bool:
    """Whether each signal's centre lies within the other's band, or too near its centre to tell them apart.

    All are Hz. A signal whose bandwidth is None or 0, such as a frame's or one that a user names, takes the other's.
    """
    width = min(one_width, other_width) if one_width and other_width else one_width or other_width or 0.0
    apart = abs(one - other)
    return apart <= width / 2 or apart <= _LEAST_TOLERANCE or apart <= _CRYSTAL * abs(one + other) / 2


def widest_miss(frequency: float) -> float:
    """More Hz than a carrier may be from its frequency, even one that a user names: a quick first test."""
    return 3e3 + 4e-6 * abs(frequency)


@dataclass(eq=False)
class _Slot(Generic[_Kept]):
    frequency: float | None
    bandwidth: float
    kept: _Kept
    reports: int = 0
    latest: int = 0


class ByFrequency(Generic[_Kept]):
    """Keeps something for each frequency on the air, by the rule of `same_frequency`.

    Past `MAX_FREQUENCIES`, one that has been heard seldom and not lately is forgotten, and `forgotten` counts it.
    """

    def __init__(self, make: Callable[[], _Kept]) -> None:
        self.forgotten = 0
        self._make = make
        self._slots: list[_Slot[_Kept]] = []
        self._reports = 0
        self._latest: _Slot[_Kept] | None = None

    def __iter__(self) -> Iterator[tuple[float | None, _Kept]]:
        return iter([(slot.frequency, slot.kept) for slot in self._slots])

    def __len__(self) -> int:
        return len(self._slots)

    def remove(self, kept: _Kept) -> None:
        self._slots, self._latest = [slot for slot in self._slots if slot.kept is not kept], None

    def get(self, frequency: float | None, bandwidth: float = 0.0) -> _Kept:
        """What is kept for a signal, in Hz. Those of unknown frequency go together."""
        slot = self._latest
        if slot is None or slot.frequency != frequency:
            slot = self._latest = self._nearest(frequency, bandwidth) or self._add(frequency, bandwidth)
        self._reports += 1
        slot.reports, slot.latest = slot.reports + 1, self._reports
        if frequency is not None and slot.frequency is not None and (slot.frequency != frequency or bandwidth):
            weight = 1 / min(slot.reports, _AVERAGED)
            slot.frequency += weight * (frequency - slot.frequency)
            slot.bandwidth += weight * (bandwidth - slot.bandwidth)
        return slot.kept

    def _nearest(self, frequency: float | None, bandwidth: float) -> _Slot[_Kept] | None:
        if frequency is None:
            return next((each for each in self._slots if each.frequency is None), None)
        if not math.isfinite(frequency + bandwidth):
            raise ValueError(f"a frequency and a bandwidth must be finite, not {frequency} and {bandwidth}")
        nearest, reach = None, (bandwidth or math.inf) + widest_miss(frequency)
        for slot in self._slots:
            if slot.frequency is None or (apart := abs(slot.frequency - frequency)) > reach:
                continue
            if same_frequency(slot.frequency, slot.bandwidth, frequency, bandwidth):
                nearest, reach = slot, apart
        return nearest

    def _add(self, frequency: float | None, bandwidth: float) -> _Slot[_Kept]:
        if len(self._slots) == MAX_FREQUENCIES:
            self._slots.remove(
                min(self._slots, key=lambda each: each.latest + MAX_FREQUENCIES * min(each.reports, 1000))
            )
            self.forgotten += 1
        self._slots.append(_Slot(frequency, bandwidth, self._make()))
        return self._slots[-1]
