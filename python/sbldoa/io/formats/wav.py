# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""WAV and RF64 files whose channels are I, Q, I, Q, ...

The header is read here because Python's `wave` takes no floats, and SciPy either loads the whole
file or, when mapping it, takes neither 24 bits nor a file that was cut short.
"""

import re
import struct
from pathlib import Path

import numpy as np

from .binary import DiskFile, Encoding, Interleaved, not_complex
from .part import Part

_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_ENCODINGS = {
    (_INTEGER, 8): Encoding.named("cu8"),
    (_INTEGER, 16): Encoding.named("ci16"),
    (_INTEGER, 24): Encoding(np.dtype("<i4"), packed=True),
    (_INTEGER, 32): Encoding.named("ci32"),
    (_FLOAT, 32): Encoding.named("cf32"),
    (_FLOAT, 64): Encoding.named("cf64"),
}
_KINDS = (b"RIFF", b"RF64", b"BW64")
_UNSTATED = 0xFFFFFFFF
_MAX_CHUNKS = 1000
_MOST_PADDING = 4096  # zeros that fill a disk block


def read_wav(path: Path) -> Part:
    file = DiskFile.whole(path)
    try:
        chunks = _chunks(file)
        header = file.read(chunks[b"fmt "][0], 26)
        kind, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", header)
        if kind == _EXTENSIBLE:
            (kind,) = struct.unpack_from("<H", header, 24)
        offset, size = chunks[b"data"]
        if b"ds64" in chunks:
            (size,) = struct.unpack("<Q", file.read(chunks[b"ds64"][0] + 8, 8))
    except (KeyError, struct.error) as error:
        raise ValueError(
            "this is no WAV file, or its header is damaged: save it again, or rename it if it is raw"
        ) from error
    if (kind, bits) not in _ENCODINGS:
        raise ValueError(f"WAV encoding {kind} with {bits} bits cannot be read: save it as plain integers or floats")
    if channels % 2 or not channels:
        raise not_complex(f"{channels} WAV channels, which make no I/Q pairs")
    reader = Interleaved(file, _ENCODINGS[kind, bits], channels // 2, offset)
    stored = file.size - offset
    snapshots, spare = divmod(_data_size(file, offset, size, reader.snapshot_bytes), reader.snapshot_bytes)
    cut_short = spare > 0 or (size > stored and size != _UNSTATED)
    description = f"WAV {bits}-bit {'float' if kind == _FLOAT else 'integer'}"
    return Part(str(path), description, channels // 2, snapshots, reader, cut_short, rate or None)


def _data_size(file: DiskFile, offset: int, stated: int, snapshot: int) -> int:
    """The bytes of samples. The header's count holds only if only other chunks or padding come after that many.

    A recorder that is stopped leaves an earlier count or none, and one that passes 4 GiB lets it wrap.
    """
    stored = file.size - offset
    sizes = (size for size in range(stated, stored, 1 << 32) if size % snapshot == 0)
    return next((size for size in sizes if _only_chunks_from(file, offset + size)), stored)


def _only_chunks_from(file: DiskFile, offset: int) -> bool:
    for _ in range(_MAX_CHUNKS):
        if offset in (file.size, file.size + 1):  # the last may lack its padding
            return True
        header = file.read(offset, 8)
        if not re.fullmatch(rb"(?s)\w[\w ]{3}.{4}", header):
            return 0 < file.size - offset <= _MOST_PADDING and not any(file.read(offset, _MOST_PADDING))
        size = int.from_bytes(header[4:], "little")
        offset += 8 + size + size % 2
    return False


def _chunks(file: DiskFile) -> dict[bytes, tuple[int, int]]:
    """The offset and size of each chunk's contents, as far as the samples."""
    chunks: dict[bytes, tuple[int, int]] = {}
    if struct.unpack("4s4x4s", file.read(0, 12)) not in ((kind, b"WAVE") for kind in _KINDS):
        return chunks
    offset = 12
    for _ in range(_MAX_CHUNKS):
        name, size = struct.unpack("<4sI", file.read(offset, 8))
        chunks[name] = (offset + 8, size)
        if name == b"data":
            break
        offset += 8 + size + size % 2
    return chunks
