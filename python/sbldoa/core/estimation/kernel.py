# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Hands arrays and samples to the C++ solver, and reads what it separates."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _kernel
from ..array.coupling import mutual_impedance
from ..array.geometry import Array
from .result import Result, unpack

_TYPES = (np.dtype(np.complex64), np.dtype(np.complex128))


class ScatteredFrames:
    """(frames, elements, snapshots) whose elements lie apart in memory, as a block's inputs do.

    The solver reads them where they are. NumPy sees a copy.
    """

    def __init__(self, channels: Iterable[NDArray[np.complex64]]) -> None:
        """Each is (frames, snapshots), and all have the same strides."""
        self.channels = tuple(channels)
        frames, snapshots = self.channels[0].shape
        self.shape = (frames, len(self.channels), snapshots)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[np.complex64]:
        return np.stack(self.channels, axis=1)


FrameArray = NDArray[Any] | ScatteredFrames
Readable = NDArray[Any] | tuple[NDArray[Any], ...]
"""What the solver takes: ([frames,] elements, snapshots), or ([frames,] snapshots) for each element."""


class Separation(NamedTuple):
    """One frame's paths at given bearings, in their order."""

    result: Result
    """Its bearings are the fitted ones. Where no path lies near a given bearing, that stands, as a mere guess."""
    waveforms: NDArray[np.complex128]
    """(bearings, snapshots): what an uncoupled element at position (0, 0) would receive of each."""
    responses: NDArray[np.complex128]
    """(bearings, elements): what the channels make of each waveform."""

    @classmethod
    def of(cls, packed: tuple[bytearray, bytearray, bytearray], elements: int, snapshots: int) -> Separation:
        waveforms, responses = (np.frombuffer(part, np.complex128) for part in packed[1:])
        return cls(unpack(np.frombuffer(packed[0])), waveforms.reshape(-1, snapshots), responses.reshape(-1, elements))


def solver_for(
    array: Array,
    sources: int,
    *,
    noncircular: bool = True,
    keep_dc: bool = False,
    channel_gains: ArrayLike = (),
    pending_gains: ArrayLike = (),
    beacon: tuple[float, complex] | None = None,
) -> _kernel.Solver:
    """`sources` is -1 to have the count found.

    `channel_gains` are what the converters' samples are divided by in all. The solver divides by `pending_gains`,
    and the rest has been done.
    """
    gains, pending = (np.asarray(each, np.complex128).tolist() for each in (channel_gains, pending_gains))
    instruction_set = os.environ.get("SBLDOA_INSTRUCTION_SET", "")
    antennas = _antennas(array, beacon)
    return _kernel.Solver(antennas, sources, bool(noncircular), bool(keep_dc), gains, pending, instruction_set)


def native(samples: NDArray[Any]) -> NDArray[Any]:
    """Complex samples in a type that the solver reads."""
    return samples if samples.dtype in _TYPES else samples.astype(np.complex128)


def as_bytes(numbers: ArrayLike) -> bytes:
    return np.asarray(numbers, np.complex128).tobytes()


@lru_cache(maxsize=256)  # a survey steers its array to many frequencies, and again for each capture
def _antennas(array: Array, beacon: tuple[float, complex] | None) -> _kernel.Antennas:
    table, modes = array.table, [b""] * 3
    if table is None and not array.coupling_taps and array.kappa != 0:
        impedances, vectors = np.linalg.eig(mutual_impedance(array.positions))
        modes = [as_bytes(part) for part in (impedances, vectors, np.linalg.inv(vectors))]
    responses, stray = (b"", []) if table is None else (as_bytes(table.responses), table.stray.tolist())
    geometry = (array.positions.tolist(), array.is_line, array.sector, array.coupling_taps)
    bearing, pattern = 0.0, []
    if table is None and beacon is not None:
        bearing, assumed = beacon[0], array.with_coupling(0).with_antennas(beacon[1])
        pattern = (assumed.response(bearing) / assumed.steering(bearing)).tolist()
    return _kernel.Antennas(*geometry, modes, array.kappa, responses, stray, array.bearing_error, bearing, pattern)
