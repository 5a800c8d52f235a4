# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a PDU in one step, where asking PMT for each entry takes five times as long.

PDUs with the same keys and lengths serialise alike but for their values, which are big-endian and end each entry.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import pmt

from .support.guard import Pmt

_VECTORS = ((pmt.is_f64vector, "d"), (pmt.is_f32vector, "f"), (pmt.is_s32vector, "i"))
_SCALARS = {3: "i", 4: "d", 11: "Q", 13: "q"}  # by the tag that begins a serialised value


class Layout:
    """Where the values lie in every PDU that is shaped like one example."""

    def __init__(self, serialised: bytes, entries: Mapping[str, Pmt], angles: Pmt) -> None:
        """`entries` is the example's dictionary, in order. Raises LookupError for a type that is not provided for."""
        self._frame = self._values = ">"
        self._count = self._end = 0
        self._serialised = serialised
        self._texts = [key for key, value in entries.items() if pmt.is_symbol(value)]
        self._complex = [key for key, value in entries.items() if pmt.is_c64vector(value)]
        places = {}
        for key, value in entries.items():
            name = pmt.serialize_str(pmt.intern(key))
            places[key] = self._place(value, serialised.index(name, self._end) + len(name))
        if "angles" in places:
            raise LookupError("the dictionary has the vector's name")
        places = {"angles": self._place(angles, len(serialised) - len(pmt.serialize_str(angles)))} | places
        self._keys, self._pick = tuple(places), itemgetter(*places.values(), slice(0))
        self._read_frame, self._read_values = struct.Struct(self._frame).unpack, struct.Struct(self._values).unpack
        self._expected = self._read_frame(serialised)

    def read(self, serialised: bytes) -> dict[str, Any] | None:
        """The record in a PDU as long as the example, or None if it has another shape."""
        if self._read_frame(serialised) != self._expected:
            return None
        record = dict(zip(self._keys, self._pick(list(self._read_values(serialised))), strict=False))
        for key in self._texts:
            record[key] = record[key].decode()
        for key in self._complex:
            parts = record[key]
            record[key] = [parts[at : at + 2] for at in range(0, len(parts), 2)]
        return record

    def _place(self, value: Pmt, start: int) -> int | slice:
        """Account for a value that begins at byte `start`, and say where it is among the unpacked ones."""
        first, text = self._count, pmt.serialize_str(value)
        end = start + len(text)
        if self._serialised[start:end] != text:
            raise LookupError("a key occurs twice")
        if pmt.is_tuple(value):
            parts = [pmt.serialize_str(pmt.tuple_ref(value, index)) for index in range(pmt.length(value))]
            for index, part in enumerate(parts):
                self._take(_SCALARS[part[0]], 1, end - sum(map(len, parts[index + 1 :])))
        elif pmt.is_c64vector(value):
            self._take("d", 2 * pmt.length(value), end)
        elif code := next((code for is_kind, code in _VECTORS if is_kind(value)), None):
            self._take(code, pmt.length(value), end)
        else:
            self._take(f"{len(text) - 3}s" if pmt.is_symbol(value) else _SCALARS[text[0]], 1, end)
            return first
        return slice(first, self._count)

    def _take(self, code: str, count: int, end: int) -> None:
        size = struct.calcsize(f">{code}") * count
        between = end - size - self._end
        self._frame += f"{between}s{size}x"
        self._values += f"{between}x{code * count}"
        self._count, self._end = self._count + count, end
