# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Samples: TypeAlias = NDArray[Any] | tuple[NDArray[Any], ...]

def instruction_sets() -> list[str]: ...

class ArrayMemory: ...

class Antennas:
    def __init__(
        self,
        positions: Sequence[Sequence[float]],
        line: bool,
        sector: tuple[float, float],
        coupling_taps: int,
        modes: Sequence[bytes],
        kappa: complex | None,
        table: bytes,
        table_stray: Sequence[float],
        bearing_error: float,
        beacon_bearing: float,
        beacon_pattern: Sequence[complex],
        /,
    ) -> None: ...

class Solver:
    def __init__(
        self,
        antennas: Antennas,
        sources: int,
        noncircular: bool,
        keep_dc: bool,
        channel_gains: Sequence[complex],
        pending_gains: Sequence[complex],
        instruction_set: str,
        /,
    ) -> None: ...
    @property
    def longest_frame(self) -> int: ...
    def solve(self, frame: _Samples, /) -> bytearray: ...
    def solve_each(self, frames: _Samples, threads: int, /) -> tuple[bytearray, bytearray]: ...
    def follow(self, frames: _Samples, memory: ArrayMemory, /) -> tuple[bytearray, bytearray]: ...
    def explain(
        self, covariance: bytes, snapshots: float, tiles: NDArray[Any] | None, memory: ArrayMemory, /
    ) -> bytearray: ...
    def separate(self, frame: NDArray[Any], bearings: Sequence[float], /) -> tuple[bytearray, bytearray, bytearray]: ...
    def separate_last(self, bearings: Sequence[float], /) -> tuple[bytearray, bytearray, bytearray]: ...
    def differentiate(self, place: float, height: float, coupling: Sequence[complex], /) -> list[complex]: ...
    def costs(self, covariance: Sequence[complex], snapshots: float, /) -> list[float]: ...
    def reset(self) -> None: ...
