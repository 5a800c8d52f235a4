# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a format's reader says about one file."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from numpy.typing import NDArray

Point = tuple[float, float]
Place = tuple[float, float, float]
"""(right, ahead, up) in metres."""
Reader = Callable[[int, int], NDArray[Any]]
"""Gives the complex (channels, stop - start) samples from `start` up to `stop`, within one capture."""


@dataclass(frozen=True)
class Capture:
    """What holds for a file's samples from `start` until its next capture."""

    start: int = 0
    lost: int = 0
    """How many of the radio's samples before `start` are not in the file."""
    time: Fraction | None = None
    frequency: float | None = None
    positions_m: tuple[Place | None, ...] | None = None
    """Of the whole array or of this file's channels; None for an element whose place is unknown."""
    phase_offset: float = 0.0
    heading: float | None = None
    is_calibration: bool = False
    bearing: float | None = None
    calibration_antenna: Place | None = None
    location: tuple[float, float] | None = None


@dataclass(frozen=True)
class Part:
    """One file's channels: a whole array, or some of its elements."""

    name: str
    format: str
    channels: int
    snapshots: int
    read: Reader
    cut_short: bool = False
    samp_rate: float | None = None
    captures: tuple[Capture, ...] = (Capture(),)
    first_element: int | None = None
    """The element that the first channel belongs to, where the file says."""
    elements: int | None = None
    """The size of the whole array, where the file says."""
    positions: tuple[Point, ...] | None = None
    """The whole array in wavelengths, from a recorder that did not know the frequency."""
    coupling_taps: int = 0
    description: str = ""
    line_numbering: str | None = None
    """How the recorder's makers number a line of antennas, if they do."""
    frame: int | None = None
    """The snapshots in each frame, if it was stored as frames. Each is a capture, and `read` may span several."""


class Group(NamedTuple):
    """Parts that were named together, as a collection's are."""

    name: str
    parts: list[Part]
