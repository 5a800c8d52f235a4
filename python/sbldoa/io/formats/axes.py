# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which axis of a stored matrix counts the elements, which the snapshots and which the frames."""

import re
from typing import NamedTuple

_ORDINARY_ELEMENTS = 16
_NAMES = ("frames", "elements", "snapshots")
_SYNONYMS = {"channels": "elements", "antennas": "elements", "samples": "snapshots"}


class Axes(NamedTuple):
    """The axes' numbers, with None for one that the matrix lacks. Any other has a length of 1."""

    frames: int | None
    elements: int | None
    snapshots: int | None

    def lengths(self, shape: tuple[int, ...]) -> list[int]:
        """How many frames, elements and snapshots there are."""
        return [1 if axis is None else shape[axis] for axis in self]


def find_axes(shape: tuple[int, ...], elements: int | None, named: str | None, matlab: bool) -> Axes:
    """The axes as they are `named`, such as "frames,elements,snapshots", or else as far as they are plain.

    MATLAB has no habit for a matrix of two axes, and puts frames last. NumPy users are asked for
    (elements, snapshots), and put frames first.
    """
    if 0 in shape:
        raise ValueError(f"the matrix is empty, of shape {shape}: save it again")
    if named:
        return _as_named(shape, named)
    long = [axis for axis, length in enumerate(shape) if length > 1]
    if len(long) < 2:
        return Axes(None, None, long[0] if long else None)
    if len(long) > 3:
        raise ValueError(f"the shape {shape} has more axes than frames, elements and snapshots: save one part of it")
    if len(long) == 3:
        return _of_frames(shape, long, elements, matlab)
    rows, columns = (shape[axis] for axis in long)
    if not (rows > max(columns, _ORDINARY_ELEMENTS) if elements is None else rows != elements == columns):
        return Axes(None, *long)
    if matlab:
        return Axes(None, *reversed(long))
    raise ValueError(
        f"the shape must be (elements, snapshots), and {shape} looks transposed: give --axes snapshots,elements"
        + (f", or --elements {rows} if there are that many" if elements is None else "")
    )


def _of_frames(shape: tuple[int, ...], long: list[int], elements: int | None, matlab: bool) -> Axes:
    """They are plain if only one can be the elements, and both habit and length say which are the frames."""
    fitting = [axis for axis in long if (shape[axis] == elements if elements else shape[axis] <= _ORDINARY_ELEMENTS)]
    if len(fitting) == 1:
        frames, snapshots = sorted(set(long) - set(fitting), reverse=matlab)
        if shape[frames] <= shape[snapshots]:
            return Axes(frames, fitting[0], snapshots)
    example = "elements,snapshots,frames" if matlab else "frames,elements,snapshots"
    raise ValueError(f"the shape {shape} does not show which axis is which: name them in order, as in --axes {example}")


def _as_named(shape: tuple[int, ...], named: str) -> Axes:
    names = [_SYNONYMS.get(name, name) for name in re.findall(r"\w+", named.lower())]
    if len(set(names) & set(_NAMES)) < len(names) or "snapshots" not in names:
        raise ValueError(f"--axes takes snapshots and any of elements and frames, once each, not {named!r}")
    axes = [axis for axis, length in enumerate(shape) if length > 1 or len(names) == len(shape)]
    if len(axes) != len(names):
        raise ValueError(f"--axes names {len(names)} axes, but the shape is {shape}")
    return Axes(*(axes[names.index(name)] if name in names else None for name in _NAMES))
