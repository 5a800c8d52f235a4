# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Passes a survey's large arrays on to the next survey or tuning. Fresh pages cost more than the work done in them."""

import math
import weakref
from collections import deque
from contextlib import suppress
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

_spare: deque[NDArray[np.float32]] = deque(maxlen=2)
_LINE = 16  # floats in a cache line


def empty_arrays(*shapes: tuple[int, ...]) -> list[NDArray[np.float32]]:
    """Their memory is kept for reuse once no view of any of them is left."""
    starts = [0, *accumulate(-(-math.prod(shape) // _LINE) * _LINE for shape in shapes)]
    memory = np.empty(0, np.float32)
    with suppress(IndexError):
        memory = _spare.pop()
    if len(memory) != starts[-1] + _LINE:
        memory = np.empty(starts[-1] + _LINE, np.float32)
    lent = np.frombuffer(
        memory.data, np.float32, starts[-1], -memory.ctypes.data % (4 * _LINE)
    )  # views keep this alive
    weakref.finalize(lent, _spare.append, memory)
    return [lent[start:][: math.prod(shape)].reshape(shape) for start, shape in zip(starts, shapes, strict=False)]
