# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""An open recording: what it holds, and its samples a piece at a time."""

from __future__ import annotations

import bisect
import copy
import dataclasses
import math
import warnings
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import checks
from ..core.array.geometry import SPEED_OF_LIGHT, Array
from .formats.errors import RecordingError, blamed_on
from .formats.part import Part, Point
from .recording_segments import Segment, agreed, merge

PIECE_SAMPLES = 1 << 20
"""How many samples, over all elements, are worth reading at a time: 8 MB of complex64."""
_LEVEL = 0.02  # wavelengths of height: 30 degrees above the horizon, less than 4 degrees of phase between two elements


class Recording:
    """One array's samples on disk, from `open_recording`. It needs no closing.

    Attributes:
        name: the file's.
        format: the file format and sample type, in words.
        description: the recorder's own words, if any.
        line_numbering: how its makers number a line of antennas, or None.
        elements: the number of channels.
        samp_rate: in Hz, or None if unknown.
        frame: the snapshots in each frame if it was stored as frames, which are then its segments, or None.
        origin: the time of the file's first snapshot, counted as a segment's is, or None.
        segments: its unbroken runs, in order. A frame should never span two.
    """

    def __init__(self, name: str, parts: Sequence[Part], samp_rate: float | None, frequency: float | None) -> None:
        self.name, self._parts = name, parts
        self.format = ", ".join(dict.fromkeys(part.format for part in parts))
        self.description, self.frame = parts[0].description, parts[0].frame
        self.line_numbering = parts[0].line_numbering
        self.elements = checks.whole_number("elements", sum(part.channels for part in parts), 1, checks.MAX_ELEMENTS)
        self.samp_rate = samp_rate or agreed("sample rate", (part.samp_rate for part in parts))
        shortest, longest = (pick(parts, key=lambda part: part.snapshots) for pick in (min, max))
        if not shortest.snapshots:
            raise ValueError(f"{shortest.name if len(parts) > 1 else 'it'} holds no whole snapshot: record it again")
        self.segments = tuple(merge(parts, shortest.snapshots, self.samp_rate, frequency))
        self.origin = self.segments[0].time
        if shortest.snapshots < longest.snapshots:
            fault = f"the channels differ in length: {shortest.name} is shorter than {longest.name}"
        elif cut := [part.name for part in parts if part.cut_short]:
            fault = f"{cut[0]} is cut short, or its number of channels or datatype is wrong"
        else:
            return
        warnings.warn(f"{fault}; the first {shortest.snapshots} snapshots are used", stacklevel=2)

    @property
    def snapshots(self) -> int:
        return self.segments[-1].stop - self.segments[0].start

    @property
    def part_names(self) -> list[str]:
        """The name of each file that holds some of its channels."""
        return [part.name for part in self._parts]

    def signal_segments(self) -> list[Segment]:
        """The segments that hold what the antennas heard, of which there must be one."""
        segments = [segment for segment in self.segments if not segment.is_calibration]
        if not segments:
            raise RecordingError(f"{self.name}: it holds only a calibration signal: give it to 'sbldoa calibrate'")
        return segments

    def array(self, segment: Segment | None = None) -> Array | None:
        """The geometry that the recording states for a segment (the first, unless given), or None."""
        segment, first = segment or self.segments[0], self._parts[0]
        with blamed_on(self.name):
            if segment.positions_m and not segment.frequency:
                raise ValueError("its geometry is in metres, but it states no core:frequency: give --frequency")
            _check_level(segment)
            if not (segment.positions_m or first.positions):
                return None
            return _array(segment.positions_m, first.positions, segment.frequency, first.coupling_taps)

    def curvature(self, segment: Segment, frequency: float | None) -> NDArray[np.complex128]:
        """For each element, the wave from a segment's calibration antenna over a plane wave from its bearing.

        Dividing the samples by it moves that antenna to the horizon. `frequency` is the signal's, in Hz.
        """
        if segment.calibration_antenna is None:
            return np.ones(self.elements, np.complex128)
        with blamed_on(self.name):
            if not (segment.positions_m and frequency):
                raise ValueError("cal_geometry needs element_geometry and the frequency: add them, or give --bearing")
            places = np.column_stack([segment.positions_m, segment.heights_m or np.zeros(self.elements)])
            distances = np.linalg.norm(places - segment.calibration_antenna, axis=1)
            if not distances.all():
                raise ValueError(f"cal_geometry lies on element {distances.argmin()}: correct it")
        bearing = math.radians(segment.bearing or 0.0)
        detours = distances + places[:, :2] @ (math.sin(bearing), math.cos(bearing))
        turns = (detours - detours[0]) * frequency / SPEED_OF_LIGHT
        return np.asarray(distances[0] / distances * np.exp(-2j * np.pi * turns))

    def time_at(self, segment: Segment, snapshot: int) -> Fraction | None:
        """The time in seconds of one of a segment's snapshots, where it is known."""
        if segment.time is None or self.samp_rate is None:
            return None
        return segment.time + (snapshot - segment.start) / Fraction(self.samp_rate)

    def read(self, start: int | None = None, stop: int | None = None) -> NDArray[Any]:
        """The complex (elements, n) samples from snapshot `start` up to `stop`, as far as there are any.

        Snapshots count from the file's beginning. Without arguments this loads everything.
        """
        start = max(start or 0, self.segments[0].start)
        stop = self.segments[-1].stop if stop is None else min(stop, self.segments[-1].stop)
        pieces = []
        index = bisect.bisect_right(self.segments, start, key=lambda segment: segment.stop)
        while index < len(self.segments) and max(start, self.segments[index].start) < stop:
            segment = self.segments[index]
            pieces.append(self._read(segment, max(start, segment.start), min(stop, segment.stop)))
            index += 1
        return _joined(pieces or [np.empty((self.elements, 0), np.complex64)], axis=1)

    def pieces(self, segment: Segment, snapshots: int | None = None, overlap: int = 0) -> Iterator[NDArray[Any]]:
        """A segment's samples, `snapshots` at a time and then the rest. Each runs `overlap` into the next."""
        step = PIECE_SAMPLES // self.elements if snapshots is None else checks.whole_number("snapshots", snapshots, 1)
        for start in range(segment.start, segment.stop - overlap, step):
            yield self._read(segment, start, min(start + step + overlap, segment.stop))

    def span(self, start: float = 0.0, duration: float | None = None) -> Recording:
        """The part that begins `start` seconds after the file's beginning, counted as `elapsed` does."""
        length = math.inf if duration is None else checks.positive_number("duration", duration)
        with blamed_on(self.name):
            if self.samp_rate is None:
                raise ValueError("a time span needs the sample rate: give --sample-rate")
            if not start >= 0:
                raise ValueError(f"the start must be 0 seconds or later, not {start:g}")
            kept, end = [], 0.0
            for segment in self.segments:
                begins = self.elapsed(segment, segment.start) or 0.0
                first, last = (
                    segment.start + round(min(max((time - begins) * self.samp_rate, 0), segment.snapshots))
                    for time in (start, start + length)
                )
                end = max(end, begins + segment.snapshots / self.samp_rate)
                if first < last:
                    kept.append(dataclasses.replace(segment, start=first, stop=last, time=self.time_at(segment, first)))
            if not kept:
                raise ValueError(f"it has no samples in that time span: it lasts {end:g} s, so change --start")
        cut = copy.copy(self)
        cut.segments = tuple(kept)
        return cut

    def dated(self, time: Fraction) -> Recording:
        """The same recording, with the file's beginning at `time`, in seconds since 1970."""
        if self.origin is None or self.samp_rate is None:
            raise RecordingError(f"{self.name}: dating its samples needs the sample rate: give --sample-rate")
        dated, shift = copy.copy(self), time - self.origin
        dated.segments = tuple(dataclasses.replace(each, time=(each.time or 0) + shift) for each in self.segments)
        dated.origin = time
        return dated

    def segment_at(self, snapshot: int) -> Segment:
        """The one that holds a snapshot, or else the nearest."""
        return self.segments[max(bisect.bisect_right(self.segments, snapshot, key=lambda each: each.start) - 1, 0)]

    def elapsed(self, segment: Segment, snapshot: int) -> float | None:
        """The seconds from the file's beginning to one of a segment's snapshots, gaps included, where known."""
        if self.origin is None or segment.time is None or self.samp_rate is None:
            return None
        return float(segment.time - self.origin) + (snapshot - segment.start) / self.samp_rate

    def __repr__(self) -> str:
        return f"<Recording {self.name!r}: {self.format}, {self.elements} elements, {self.snapshots} snapshots>"

    def _read(self, segment: Segment, start: int, stop: int) -> NDArray[Any]:
        with blamed_on(self.name):
            samples = _joined([part.read(start, stop) for part in self._parts], axis=0)
        if any(segment.phase_offsets):
            with np.errstate(invalid="ignore", over="ignore"):  # the estimators leave out samples that are not finite
                samples *= np.exp(-1j * np.radians(segment.phase_offsets)).astype(samples.dtype)[:, None]
        return samples


def _check_level(segment: Segment) -> None:
    """Bearings come from a level array, since a difference in height turns an emitter's elevation into a false one."""
    if not (segment.positions_m and segment.heights_m and segment.frequency):
        return
    spread = max(segment.heights_m) - min(segment.heights_m)
    if spread * segment.frequency / SPEED_OF_LIGHT <= _LEVEL:
        return
    plan = [f"{round(right, 4) + 0.0:g},{round(ahead, 4) + 0.0:g}" for right, ahead in segment.positions_m]
    raise ValueError(
        f"its elements differ in height by {spread:.3g} m, and bearings need a level array: "
        + (
            "some stand above others, so record or extract one horizontal row"
            if len(set(plan)) < len(plan)
            else f"for emitters on the horizon, which heights do not affect, give --positions-m '{' '.join(plan)}'"
        )
    )


def _joined(pieces: list[NDArray[Any]], axis: int) -> NDArray[Any]:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis)


@lru_cache(maxsize=8)
def _array(
    positions_m: tuple[Point, ...] | None, positions: tuple[Point, ...] | None, frequency: float | None, taps: int
) -> Array:
    """Segments mostly share their geometry, and estimators are kept for as long as the array is the same object."""
    array = Array(None if positions_m else positions, positions_m=positions_m, frequency=frequency)
    return array.with_coupling(taps) if taps else array
