# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""MATLAB's .mat files. Up to -v7 SciPy loads them whole; -v7.3 is HDF5."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .matrix import Choice, Matrix, read_variable
from .part import Part


def read_mat(path: Path, choice: Choice) -> Part:
    import scipy.io

    with path.open("rb") as stream:
        try:
            contents = scipy.io.loadmat(stream)
        except NotImplementedError:
            from .hdf5 import read_hdf5

            return read_hdf5(path, choice, matlab=True)
        except Exception as error:  # SciPy reports damage with nearly every kind of exception
            raise ValueError(f"this is no .mat file, or it is damaged ({error}): save it again with -v7") from error
    named = ((name, value) for name, value in contents.items() if not name.startswith("__"))
    variables = dict(pair for name, value in named for pair in _matrices(name, value))
    return read_variable(str(path), "MATLAB", variables, choice, matlab=True)


def _matrices(name: str, value: Any) -> Iterator[tuple[str, Matrix]]:
    """Those within a variable, named as MATLAB would: rx, run.rx, runs(2).rx or captures{2}."""
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names:
        for index, entry in enumerate(value.ravel("F"), 1):
            for field in value.dtype.names:
                yield from _matrices(f"{name}({index}).{field}" if value.size > 1 else f"{name}.{field}", entry[field])
    elif value.dtype.hasobject:
        for index, entry in enumerate(value.ravel("F"), 1):
            yield from _matrices(f"{name}{{{index}}}", entry)
    else:
        yield name, value
