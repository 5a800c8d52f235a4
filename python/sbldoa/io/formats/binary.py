# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Complex samples from the bytes of a file, a bounded piece at a time.

Nothing is memory-mapped: mapped pages count towards the process's memory, and a file that
shrinks under a map kills the process.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

_SHRUNK = "the file became shorter while it was being read"
_DATATYPE = re.compile(r"([cr])(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?")


class Bytes(Protocol):
    """A file, on disk or in an archive."""

    @property
    def size(self) -> int: ...
    def read(self, offset: int, count: int) -> bytes: ...


@dataclass(frozen=True)
class DiskFile:
    """`size` bytes of a file from `start`. It is open only during a read, so there is nothing to close."""

    path: Path
    size: int
    start: int = 0

    @classmethod
    def whole(cls, path: Path) -> DiskFile:
        return cls(path.absolute(), path.stat().st_size)

    def read(self, offset: int, count: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start + offset)
            return file.read(count)

    def fill(self, offset: int, buffer: memoryview) -> None:
        """Read straight into `buffer`, which saves a copy."""
        with self.path.open("rb") as file:
            file.seek(self.start + offset)
            if file.readinto(buffer) < len(buffer):
                raise ValueError(_SHRUNK)


@dataclass(frozen=True)
class Encoding:
    """How I and Q are stored. Integers are scaled so that their full range is -1 to 1."""

    component: np.dtype[Any]
    packed: bool = False
    """Whether a little-endian 32-bit integer is stored without its lowest byte, as in 24-bit WAV."""

    @classmethod
    def named(cls, datatype: str) -> Encoding:
        """From a SigMF datatype. Without a byte order it is little-endian."""
        match = _DATATYPE.fullmatch(datatype)
        if not match:
            raise ValueError(f"the datatype {datatype!r} is unknown: use cf32, ci16, ci8, cu8 or another of SigMF's")
        if match[1] == "r":
            raise not_complex(datatype)
        return cls(np.dtype(f"{'>' if match[3] == 'b' else '<'}{match[2][0]}{int(match[2][1:]) // 8}"))

    @property
    def sample_bytes(self) -> int:
        return 2 * (self.component.itemsize - self.packed)

    def read(self, file: Bytes, offset: int, count: int, channels: int = 1) -> NDArray[Any]:
        """`count` interleaved snapshots from byte `offset`, as a new array of (channels, count)."""
        size = count * channels * self.sample_bytes
        if isinstance(file, DiskFile):
            raw = np.empty(size, np.uint8)
            file.fill(offset, raw.data)
        elif len(raw := np.frombuffer(file.read(offset, size), np.uint8)) < size:
            raise ValueError(_SHRUNK)
        if self.packed:
            raw = np.pad(raw.reshape(-1, 3), ((0, 0), (1, 0))).ravel()
        values = raw.view(self.component).astype(
            np.result_type(self.component, np.float32), copy=not raw.flags.writeable
        )
        if self.component.kind != "f":
            values *= 2.0 ** (1 - 8 * self.component.itemsize)
        if self.component.kind == "u":
            values -= 1
        return values.view(np.result_type(values.dtype, np.complex64)).reshape(count, channels).T


@dataclass(frozen=True)
class Interleaved:
    """A `Reader` of snapshots that follow each other from byte `offset`."""

    file: Bytes
    encoding: Encoding
    channels: int
    offset: int = 0

    @property
    def snapshot_bytes(self) -> int:
        return self.channels * self.encoding.sample_bytes

    def __call__(self, start: int, stop: int) -> NDArray[Any]:
        return self.encoding.read(self.file, self.offset + start * self.snapshot_bytes, stop - start, self.channels)


def not_complex(stored_as: object) -> ValueError:
    return ValueError(
        f"the samples are real-valued ({stored_as}), but bearings need complex ones: record each antenna's I and Q"
    )
