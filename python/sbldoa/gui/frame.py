# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the display shows of one record."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

from ..core.array.geometry import wrap_degrees
from ..core.records.record import Record

_FAULTS = {"dead_channels": "dead", "inverted_channels": "inverted", "unsynchronised_channels": "out of step"}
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
    emitters: tuple[Emitter, ...] = ()
    reflections: tuple[float, ...] = ()
    faults: tuple[tuple[int, str], ...] = ()
    """Each unhealthy channel, and what is wrong with it."""
    outlier_fraction: float = 0.0
    array_error: float = 0.0
    skipped: float = 0.0
    frequency: float | None = None
    heading: float | None = None
    surveyed: bool = False
    """Whether it is one signal of a survey, and so says nothing of the others."""
    signal_id: int | None = None
    fits_no_bearing: bool = False

    def north_up(self, heading: float | None) -> Frame:
        """With compass bearings for its angles. `heading` serves what has none of its own."""
        turn = (heading if self.heading is None else self.heading) or 0.0
        emitters = (
            each._replace(angle=each.angle + turn if each.compass is None else each.compass) for each in self.emitters
        )
        return replace(self, emitters=tuple(emitters), reflections=tuple(angle + turn for angle in self.reflections))

    @classmethod
    def of(cls, record: Record) -> Frame:
        columns = (
            record.angle_std,
            record.power_db,
            record.track_id,
            record.unseen,
            record.elevations,
            record.bearings,
        )
        emitters = tuple(
            Emitter(
                wrap_degrees(angle),
                min(abs(std or 0.0), 180.0),
                None if power_db is None or record.noise_db is None else power_db - record.noise_db,
                track_id,
                bool(unseen and unseen > _BRIEF_FADE),
                compass,
                elevation,
                record.frequency if record.kind.surveyed else None,
            )
            for angle, std, power_db, track_id, unseen, elevation, compass in zip(
                record.angles, *(column or repeat(None) for column in columns), strict=False
            )
        )
        return cls(
            emitters,
            tuple(map(wrap_degrees, record.reflections)),
            tuple((channel, fault) for name, fault in _FAULTS.items() for channel in getattr(record, name)),
            record.outlier_fraction or 0.0,
            record.array_error or 0.0,
            record.skipped or 0,
            record.frequency,
            record.heading,
            record.kind.surveyed,
            record.signal_id,
            record.fits_no_bearing,
        )
