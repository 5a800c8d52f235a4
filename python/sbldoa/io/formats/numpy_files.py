# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""NumPy's .npy files, which hold one array for each time that they were saved to, and .npz files."""

from __future__ import annotations

import dataclasses
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .axes import Axes, find_axes
from .binary import DiskFile, not_complex
from .matrix import Choice, Matrix, joined, read_variable
from .part import Part

_LEAST_RUN = 16  # values side by side. For fewer, a read costs so much more than they do that the whole is loaded


@dataclasses.dataclass(frozen=True)
class _Stored:
    """One array in a .npy file, as a `Matrix` that reads only what is asked for."""

    file: DiskFile
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    strides: tuple[int, ...]
    """In values. They stay as they are when `shape` is shortened to what a cut has left."""

    @property
    def end(self) -> int:
        last = sum((length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True))
        return self.offset + (last + 1) * self.dtype.itemsize if all(self.shape) else self.offset

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        spans = [range(length)[span] for length, span in zip(self.shape, index, strict=True)]
        order = sorted(range(len(spans)), key=lambda axis: (self.strides[axis], self.shape[axis]), reverse=True)
        outer, run = list(order), 1
        while outer and self.strides[outer[-1]] == run:
            run *= len(spans[outer.pop()])
        firsts = np.array([sum(span.start * stride for span, stride in zip(spans, self.strides, strict=True))])
        for axis in outer:
            firsts = np.add.outer(firsts, np.arange(len(spans[axis])) * self.strides[axis]).ravel()
        if run < _LEAST_RUN < len(firsts):
            return np.array(self._whole[index])
        values = self._read(firsts.tolist(), run).reshape([len(spans[axis]) for axis in order])
        return values.transpose(np.argsort(order))

    @cached_property
    def _whole(self) -> NDArray[Any]:
        values = self._read([0], (self.end - self.offset) // self.dtype.itemsize)
        return np.lib.stride_tricks.as_strided(values, self.shape, [s * values.itemsize for s in self.strides])

    def _read(self, firsts: list[int], run: int) -> NDArray[Any]:
        values = np.empty((len(firsts), run), self.dtype)
        for first, row in zip(firsts, values, strict=True):
            self.file.fill(self.offset + first * values.itemsize, row.view(np.uint8).data)
        return values


def read_npy(path: Path, choice: Choice, alone: bool) -> Part:
    """Complex arrays follow each other in time. Other arrays and single numbers saved beside them are passed over.

    A file that is named `alone` may instead hold one vector for each of the elements.
    """
    stored = list(_arrays(path))
    arrays = [array for array in stored if array.dtype.kind == "c" and array.shape and all(array.shape)]
    if not arrays:
        raise not_complex(stored[0].dtype) if stored[0].dtype.kind != "c" else ValueError("it holds no samples")
    description = f"NumPy {arrays[0].dtype.name}"
    matrices = [(array, find_axes(array.shape, choice.elements, choice.axes, matlab=False)) for array in arrays]
    whole = [(kept, axes) for array, axes in matrices if (kept := _uncut(array, axes))]
    if not whole:
        raise ValueError("it is cut short, and holds no whole snapshot: copy or save it again")
    if alone and len(whole) > 1 and all(axes.elements is None and axes.frames is None for _, axes in whole):
        part = _as_elements(str(path), description, whole, choice.elements)
    else:
        part = joined(str(path), description, whole)
    return dataclasses.replace(part, cut_short=stored[-1].end != stored[-1].file.size)


def read_npz(path: Path, choice: Choice) -> Part:
    """NumPy loads the matrices whole."""
    try:
        with np.lib.npyio.NpzFile(cast(Any, path)) as archive:
            variables: dict[str, Matrix] = {name: archive[name] for name in archive.files if _is_plain(archive, name)}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(f"this is no .npz file, or it is damaged ({error}): write it with numpy.savez") from error
    return read_variable(str(path), "NumPy", variables, choice, matlab=False)


def _is_plain(archive: Any, name: str) -> bool:
    """Whether a member holds numbers, and not pickled objects, which are never loaded."""
    if f"{name}.npy" not in archive.zip.namelist():
        return False
    with archive.zip.open(f"{name}.npy") as stream:
        return not _header(stream)[2].hasobject


def _header(stream: Any) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    npy: Any = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, by_column, dtype = read(stream)
    if min(shape, default=0) < 0:
        raise ValueError(f"the shape is {shape}")
    return shape, by_column, dtype


def _arrays(path: Path) -> Iterator[_Stored]:
    file = DiskFile.whole(path)
    with path.open("rb") as stream:
        while (start := stream.tell()) < max(file.size, 1):
            try:
                shape, by_column, dtype = _header(stream)
            except (ValueError, SyntaxError, tokenize.TokenError) as error:
                if not start:
                    raise ValueError(
                        "this is no .npy file, or its header is damaged: write it with numpy.save"
                    ) from error
                if stream.tell() == file.size:  # cut short within a header
                    return
                raise ValueError(f"what follows byte {start} is no array: write it with numpy.save alone") from error
            if dtype.hasobject:
                raise not_complex("Python objects")
            strides = [math.prod(shape[:axis] if by_column else shape[axis + 1 :]) for axis in range(len(shape))]
            array = _Stored(file, stream.tell(), shape, dtype, tuple(strides))
            yield array
            stream.seek(min(array.end, file.size))


def _uncut(array: _Stored, axes: Axes) -> _Stored | None:
    """The frames, or else the snapshots, of which the file holds every value."""
    missing = -((array.file.size - array.end) // array.dtype.itemsize)
    if missing <= 0:
        return array
    present = [axis for axis in (axes.frames, axes.snapshots) if axis is not None]
    for axis in sorted(present, key=array.strides.__getitem__, reverse=True):
        if (length := array.shape[axis] + -missing // array.strides[axis]) > 0:
            return dataclasses.replace(array, shape=(*array.shape[:axis], length, *array.shape[axis + 1 :]))
    return None


def _as_elements(name: str, description: str, vectors: list[tuple[_Stored, Axes]], elements: int | None) -> Part:
    if elements == 1:
        return joined(name, description, vectors)
    rows = [joined(name, description, [vector]) for vector in vectors]
    if len(rows) != elements or len({row.snapshots for row in rows}) > 1:
        raise ValueError(
            f"it holds {len(rows)} vectors: give --elements {len(rows)} if each is one element's, and all are of one "
            "length; otherwise name a file for each element"
        )
    return Part(
        name, description, len(rows), rows[0].snapshots, lambda *span: np.vstack([row.read(*span) for row in rows])
    )
