# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Matrices in HDF5 files, as h5py and MATLAB's -v7.3 write them, read a piece at a time."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .matrix import Choice, Matrix, read_variable
from .part import Part

try:
    import h5py
except ImportError as error:
    raise ImportError(
        "reading HDF5 and MATLAB's -v7.3 needs h5py: install python3-h5py with apt, h5py with conda, "
        f"or run '{sys.executable} -m pip install h5py'"
    ) from error

_CHUNK_CACHE_BYTES = 64 << 20  # frames are smaller than compressed chunks, which would be inflated once for each


class _Dataset:
    """A `Matrix`. MATLAB stores the axes in reverse, and a complex number as a pair of fields."""

    def __init__(self, dataset: Any, reverse: bool) -> None:
        self._dataset, self._order = dataset, slice(None, None, -1 if reverse else 1)
        self._paired = dataset.dtype.names == ("real", "imag")
        self.shape: tuple[int, ...] = (dataset.shape or ())[self._order]
        self.dtype: np.dtype[Any] = np.result_type(dataset.dtype[0], np.complex64) if self._paired else dataset.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        with _explained():
            stored = self._dataset[index[self._order]]
        values = np.empty(stored.shape, self.dtype)
        values.real, values.imag = (stored["real"], stored["imag"]) if self._paired else (stored.real, stored.imag)
        return values.transpose(range(values.ndim)[self._order])


def read_hdf5(path: Path, choice: Choice, matlab: bool = False) -> Part:
    """The file stays open for as long as the part is in use."""
    with _explained():
        file = h5py.File(path, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES)
        variables = dict(_matrices("", file, matlab, set()))
    return read_variable(str(path), "MATLAB -v7.3" if matlab else "HDF5", variables, choice, matlab)


def _matrices(name: str, node: Any, matlab: bool, seen: set[Any]) -> Iterator[tuple[str, Matrix]]:
    """Those at or below a node. MATLAB keeps a struct as a group, and a cell or a struct array as references."""
    if node is None or node.id in seen:  # links may dangle, or go round in a circle
        return
    seen.add(node.id)
    if isinstance(node, h5py.Group):
        for key in node:
            if not key.startswith("#"):
                yield from _matrices(
                    f"{name}{'.' if matlab else '/'}{key}" if name else key, node.get(key), matlab, seen
                )
    elif isinstance(node, h5py.Dataset) and not h5py.check_ref_dtype(node.dtype):
        yield name, _Dataset(node, reverse=matlab)
    elif isinstance(node, h5py.Dataset) and matlab:
        struct, _, field = name.rpartition(".")
        for index, reference in enumerate(node[()].ravel(), 1):
            entry = f"{name}{{{index}}}" if "MATLAB_class" in node.attrs else f"{struct}({index}).{field}"
            yield from _matrices(entry, node.file[reference], matlab, seen)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, RuntimeError, TypeError) as error:  # what HDF5's errors become
        raise ValueError(f"it cannot be read as HDF5 ({error}): copy or save it again") from error
