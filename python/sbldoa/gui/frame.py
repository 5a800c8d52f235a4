# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the display shows of one record."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from ..core.array.geometry import wrap_degrees
from ..core.records.record import Record

_FAULTS = {"dead_channels": "dead", "inverted_channels": "inverted", "unsynchronised_channels": "out of step"}
_NOTHING = Record(())
_BRIEF_FADE = 0.2  # seconds; marking every missed frame would make a weak track flicker


class Emitter(NamedTuple):
    angle: float
    angle_std: float
    snr_db: float | None
    track_id: int | None
    predicted: bool
    """A track in a fade."""
    compass: float | None = None
    elevation: float | None = None
    frequency: float | None = None
    """Of a surveyed signal."""


@dataclass(frozen=True)
class Frame:
    """The bearings to draw, which linger and turn, and the latest record."""

    emitters: tuple[Emitter, ...] = ()
    reflections: tuple[float, ...] = ()
    fits_no_bearing: bool = False
    record: Record = _NOTHING

    @property
    def heading(self) -> float | None:
        return self.record.heading

    @property
    def faults(self) -> list[tuple[int, str]]:
        """Each unhealthy channel, and what is wrong with it."""
        return [(channel, fault) for name, fault in _FAULTS.items() for channel in getattr(self.record, name)]

    def north_up(self, heading: float | None) -> Frame:
        """With compass bearings for its angles. `heading` serves what has none of its own."""
        turn = (heading if self.heading is None else self.heading) or 0.0
        emitters = (
            each._replace(angle=each.angle + turn if each.compass is None else each.compass) for each in self.emitters
        )
        return replace(self, emitters=tuple(emitters), reflections=tuple(angle + turn for angle in self.reflections))

    @classmethod
    def of(cls, record: Record) -> Frame:
        emitters = tuple(_emitter(record, index) for index in range(len(record.angles)))
        return cls(emitters, tuple(map(wrap_degrees, record.reflections)), record.fits_no_bearing, record)


def _emitter(record: Record, index: int) -> Emitter:
    return Emitter(
        wrap_degrees(record.angles[index]),
        min(abs(record.angle_std[index]), 180.0) if record.angle_std else 0.0,
        record.power_db[index] - record.noise_db if record.power_db and record.noise_db is not None else None,
        record.track_id[index] if record.track_id else None,
        bool(record.unseen) and record.unseen[index] > _BRIEF_FADE,
        record.bearings[index] if record.bearings else None,
        record.elevations[index] if record.elevations else None,
        record.frequency if record.kind.surveyed else None,
    )
