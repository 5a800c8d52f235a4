# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the display shows of one PDU, checked so that drawing it cannot fail."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..core.array.geometry import wrap_degrees
from ..core.checks import MAX_ELEMENTS
from ..io.bearing_records import fits_no_bearing

_FAULTS = {"dead_channels": "dead", "inverted_channels": "inverted", "unsynchronised_channels": "out of step"}
_PER_EMITTER = ("angle_std", "power_db", "track_id", "unseen", "elevations")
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
    signal_id: float | None = None
    """Set if the frame is one signal of a survey, and so says nothing of the others."""
    fits_no_bearing: bool = False

    def north_up(self, heading: float | None) -> Frame:
        """With compass bearings for its angles. `heading` serves what has none of its own."""
        turn = (heading if self.heading is None else self.heading) or 0.0
        emitters = (
            each._replace(angle=each.angle + turn if each.compass is None else each.compass) for each in self.emitters
        )
        return replace(self, emitters=tuple(emitters), reflections=tuple(angle + turn for angle in self.reflections))

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Frame:
        """Only `angles` is needed. Raises ValueError or TypeError for a field that is not what its name says."""
        angles = _numbers(record, "angles")
        noise_db, heading, frequency, signal_id = (
            _number(record, name) for name in ("noise_db", "heading", "frequency", "signal_id")
        )
        columns = [_numbers(record, name) or [None] * len(angles) for name in _PER_EMITTER]
        if any(len(column) != len(angles) for column in columns):
            raise ValueError(f"{', '.join(_PER_EMITTER)} must each have one value for each bearing")
        emitters = tuple(
            Emitter(
                wrap_degrees(angle),
                min(abs(std or 0.0), 180.0),
                None if power_db is None or noise_db is None else power_db - noise_db,
                None if track_id is None else int(track_id),
                bool(unseen and unseen > _BRIEF_FADE),
                None if heading is None else (angle + heading) % 360,
                elevation,
                None if signal_id is None else frequency,
            )
            for angle, std, power_db, track_id, unseen, elevation in zip(angles, *columns, strict=True)
        )
        return cls(
            emitters,
            tuple(map(wrap_degrees, _numbers(record, "reflections"))),
            tuple((int(channel), fault) for name, fault in _FAULTS.items() for channel in _numbers(record, name)),
            _number(record, "outlier_fraction") or 0.0,
            _number(record, "array_error") or 0.0,
            _number(record, "skipped") or 0.0,
            frequency,
            heading,
            signal_id,
            fits_no_bearing(record),
        )


def _numbers(record: Mapping[str, Any], name: str) -> list[Any]:
    values = record.get(name, [])
    if not isinstance(values, list) or len(values) > MAX_ELEMENTS or not all(map(math.isfinite, values)):
        raise ValueError(f"{name} must be a vector of at most {MAX_ELEMENTS} finite numbers")
    return values


def _number(record: Mapping[str, Any], name: str) -> float | None:
    value = record.get(name)
    if value is not None and not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number")
    return None if value is None else float(value)
