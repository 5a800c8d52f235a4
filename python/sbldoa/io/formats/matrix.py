# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Matrices of samples as a recording, whatever holds them. Frames follow each other, each as a capture."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .axes import Axes, find_axes
from .binary import not_complex
from .part import Capture, Part

_MOST_FRAMES = 1_000_000
_MOST_NAMES = 10


class Matrix(Protocol):
    """A NumPy array, or something on disk that gives one when it is sliced."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, index: tuple[slice, ...], /) -> NDArray[Any]: ...


class Choice(NamedTuple):
    """What the user says of a file's matrices."""

    elements: int | None = None
    variable: str | None = None
    axes: str | None = None


def read_variable(name: str, kind: str, variables: Mapping[str, Matrix], choice: Choice, matlab: bool) -> Part:
    """The chosen one of a file's `variables`, or its only complex matrix. A struct or cell stands for its contents."""
    if wanted := choice.variable:
        prefixes = tuple(wanted + joint for joint in ".({/")
        chosen = {key: value for key, value in variables.items() if key == wanted or key.startswith(prefixes)}
        if not chosen:
            raise ValueError(f"there is no matrix {wanted!r}, only {_listed(list(variables))}: check --variable")
        variables = chosen
    keys = [key for key, value in variables.items() if value.dtype.kind == "c" and max(value.shape, default=0) > 1]
    if not keys:
        raise not_complex(f"no complex matrix among {_listed(list(variables))}")
    if len(keys) > 1:
        raise ValueError(f"there are several complex matrices ({_listed(keys)}): choose one with --variable")
    matrix = variables[keys[0]]
    axes = find_axes(matrix.shape, choice.elements, choice.axes, matlab)
    return joined(name, f"{kind} {matrix.dtype.name} {keys[0]!r}", [(matrix, axes)])


def joined(name: str, description: str, matrices: Sequence[tuple[Matrix, Axes]]) -> Part:
    """The frames of each matrix in turn."""
    frames, channels, lengths = zip(*(axes.lengths(matrix.shape) for matrix, axes in matrices), strict=True)
    if len(set(channels)) > 1:
        raise ValueError(
            f"it holds matrices of {min(channels)} and of {max(channels)} elements: save each to a file of its own"
        )
    if sum(frames) > _MOST_FRAMES:
        raise ValueError(f"it holds {sum(frames)} frames, and at most {_MOST_FRAMES} can be read: split it")
    firsts = [0, *itertools.accumulate(count * length for count, length in zip(frames, lengths, strict=True))]

    def read(start: int, stop: int) -> NDArray[Any]:
        pieces = []
        while start < stop:
            index = bisect.bisect_right(firsts, start) - 1
            frame, first = divmod(start - firsts[index], lengths[index])
            count = 1 if first else max((min(stop, firsts[index + 1]) - start) // lengths[index], 1)
            last = min(first + stop - start, lengths[index])
            pieces.append(_block(*matrices[index], slice(frame, frame + count), slice(first, last)))
            start += pieces[-1].shape[1]
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)

    starts = (range(*span, length) for span, length in zip(itertools.pairwise(firsts), lengths, strict=True))
    captures = tuple(map(Capture, itertools.chain.from_iterable(starts)))
    frame = max(lengths) if any(axes.frames is not None for _, axes in matrices) else None
    return Part(name, description, channels[0], firsts[-1], read, captures=captures, frame=frame)


def _block(matrix: Matrix, axes: Axes, frames: slice, snapshots: slice) -> NDArray[Any]:
    """Those snapshots of those frames, as a new array of (elements, n)."""
    spans = {axes.frames: frames, axes.snapshots: snapshots}
    values = matrix[tuple(spans.get(axis, slice(None)) for axis in range(len(matrix.shape)))]
    order = [axis for axis in (axes.elements, axes.frames, axes.snapshots) if axis is not None]
    values = np.moveaxis(values, order, range(len(order))).reshape(axes.lengths(matrix.shape)[1], -1)
    return values.astype(values.dtype.newbyteorder("="), copy=isinstance(matrix, np.ndarray))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more or "its variables"
