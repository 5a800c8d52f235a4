# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Merges the captures of an array's files into segments that hold for all its elements."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from .formats.part import Capture, Part, Place, Point

DATES = range(946_684_800, 253_402_300_799)
"""The seconds of the years 2000 to 9999. An earlier time is a radio's count from its start, and no date."""

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Segment:
    """An unbroken run of snapshots at one tuning. What the recording does not say is None.

    Attributes:
        time: of its first snapshot, in seconds: since 1970 if the recording is dated, otherwise since the radio's
            start.
        frequency: the centre frequency in Hz.
        positions_m: each element's (right, ahead) in metres.
        phase_offsets: each element's, in degrees. Reading takes them out.
        heading: where the array faces, in degrees east of north.
        is_calibration: whether it holds a calibration signal.
        bearing: the true bearing of its emitter or calibration signal.
        heights_m: each element's, where there are `positions_m`.
        calibration_antenna: where the calibration signal is sent from: (right, ahead, up) in metres.
        location: the array's latitude and longitude in degrees.
    """

    start: int
    stop: int
    time: Fraction | None
    frequency: float | None
    positions_m: tuple[Point, ...] | None
    phase_offsets: tuple[float, ...]
    heading: float | None
    is_calibration: bool
    bearing: float | None
    heights_m: tuple[float, ...] | None = None
    calibration_antenna: Place | None = None
    location: tuple[float, float] | None = None

    @property
    def snapshots(self) -> int:
        return self.stop - self.start


def rx_time(time: Fraction) -> tuple[int, float]:
    """Whole seconds and a fraction, as UHD tells the time."""
    seconds, rest = divmod(time.numerator, time.denominator)
    return seconds, rest / time.denominator


def merge(parts: Sequence[Part], snapshots: int, samp_rate: float | None, frequency: float | None) -> list[Segment]:
    """A new segment begins wherever any part has a new capture. `frequency` overrides the parts' own."""
    starts = sorted({capture.start for part in parts for capture in part.captures if capture.start < snapshots})
    rows = [[_capture_at(part, start) for part in parts] for start in starts]
    tunings = [agreed("frequency", (capture.frequency for capture in row)) for row in rows]
    if frequency and len(set(tunings) - {None}) > 1:
        raise ValueError("it is tuned to several frequencies, which one cannot replace: leave out --frequency")
    layouts = [_places(parts, row) for row in rows]
    return [
        Segment(
            start=start,
            stop=stop,
            time=time,
            frequency=frequency or tuning,
            positions_m=tuple((right, ahead) for right, ahead, _ in places) if places else None,
            phase_offsets=tuple(c.phase_offset for p, c in zip(parts, row, strict=True) for _ in range(p.channels)),
            heading=_first(capture.heading for capture in row),
            is_calibration=any(capture.is_calibration for capture in row),
            bearing=_first(capture.bearing for capture in row),
            heights_m=tuple(up for _, _, up in places) if places else None,
            location=_first(capture.location for capture in row),
            calibration_antenna=_first(capture.calibration_antenna for capture in row),
        )
        for (start, stop), row, tuning, time, places in zip(
            itertools.pairwise([*starts, snapshots]),
            rows,
            tunings,
            _times(starts, rows, samp_rate),
            layouts,
            strict=True,
        )
    ]


def agreed(what: str, values: Iterable[float | None]) -> float | None:
    """The one value that the channels' files state. Tuners that round differently still agree."""
    stated = [value for value in values if value is not None]
    if stated and max(stated) - min(stated) > 1e-6 * max(stated):
        raise ValueError(
            f"its channels differ in {what} ({min(stated):.10g} and {max(stated):.10g}): "
            "name the files of one array, recorded together"
        )
    return _first(stated)


def _capture_at(part: Part, start: int) -> Capture:
    return part.captures[bisect.bisect_right(part.captures, start, key=lambda capture: capture.start) - 1]


def _first(values: Iterable[_Value | None]) -> _Value | None:
    return next((value for value in values if value is not None), None)


def _times(starts: list[int], rows: list[list[Capture]], samp_rate: float | None) -> list[Fraction | None]:
    """Each segment's own date or, failing that, one counted in samples from the nearest earlier date."""
    dates = [_first(c.time for c in row if c.start == start) for start, row in zip(starts, rows, strict=True)]
    if samp_rate is None:
        return dates
    counted = [
        (start + max(c.lost for c in row)) / Fraction(samp_rate) for start, row in zip(starts, rows, strict=True)
    ]
    origins = [None if date is None else date - count for date, count in zip(dates, counted, strict=True)]
    origin, times = _first(origins) or Fraction(0), list[Fraction | None]()
    for own, count in zip(origins, counted, strict=True):
        origin = origin if own is None else own
        times.append(origin + count)
    return times


def _places(parts: Sequence[Part], row: list[Capture]) -> tuple[Place, ...] | None:
    """A part's word on its own elements counts for more than another part's on the whole array."""
    elements = sum(part.channels for part in parts)
    whole = next((c.positions_m for c in row if c.positions_m and len(c.positions_m) == elements), (None,) * elements)
    positions: list[Place | None] = []
    for part, capture in zip(parts, row, strict=True):
        stated = capture.positions_m or whole
        if len(stated) not in (elements, part.channels):
            raise ValueError(f"spatial:element_geometry has {len(stated)} points for {elements} elements: correct it")
        positions += stated[len(positions) :][: part.channels] if len(stated) == elements else stated
    known = tuple(point for point in positions if point is not None)
    return known if len(known) == elements else None
