# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a PDU in one step, where asking PMT for each entry takes five times as long.

PDUs with the same keys and lengths serialise alike but for their values, which are big-endian and end each entry.
"""

import struct
from collections.abc import Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import pmt

from .support.guard import Pmt

_VECTORS = ((pmt.is_f64vector, "d"), (pmt.is_f32vector, "f"), (pmt.is_s32vector, "i"))
_SCALARS = {3: "i", 4: "d", 11: "Q", 13: "q"}  # by the tag that begins a serialised value


class Span(NamedTuple):
    """Numbers in a serialised PDU: their type as `struct` and NumPy name it, how many, and the byte after them."""

    code: str
    length: int
    end: int

    @property
    def start(self) -> int:
        return self.end - self.length * struct.calcsize(f">{self.code}")


class Layout:
    """Where the numbers lie in every PDU that has an example's keys, lengths, symbols and flags."""

    def __init__(self, example: Pmt, entries: Mapping[str, Pmt]) -> None:
        """`entries` is the example's dictionary, in order. Raises LookupError for a type that is not provided for."""
        self.serialised: bytes = pmt.serialize_str(example)
        self.spans: dict[str, list[Span]] = {}
        """A tuple has one for each of its members."""
        self._fixed = {key: pmt.to_python(value) for key, value in entries.items() if _is_fixed(value)}
        self._complex = [key for key, value in entries.items() if pmt.is_c64vector(value)]
        end = 0
        for key, value in entries.items():
            entry = pmt.serialize_str(pmt.intern(key)) + pmt.serialize_str(value)
            end = self.serialised.index(entry, end) + len(entry)
            if key not in self._fixed:
                self.spans[key] = _spans(value, end)
        if "angles" in entries:
            raise LookupError("the dictionary has the vector's name")
        self.spans["angles"] = _spans(pmt.cdr(example), len(self.serialised))

        frame = numbers = ">"
        places: dict[str, int | slice] = {"angles": 0}
        end = count = 0
        for key, spans in self.spans.items():
            first = count
            for span in spans:
                frame += f"{span.start - end}s{span.end - span.start}x"
                numbers += f"{span.start - end}x{span.length}{span.code}"
                end, count = span.end, count + span.length
            is_scalar = key != "angles" and (pmt.is_number(entries[key]) or pmt.is_uint64(entries[key]))
            places[key] = first if is_scalar else slice(first, count)
        self._keys, self._pick = tuple(places), itemgetter(*places.values(), slice(0))
        self._read_frame, self._read_numbers = struct.Struct(frame).unpack, struct.Struct(numbers).unpack
        self._frame = self._read_frame(self.serialised)

    def read(self, serialised: bytes) -> dict[str, Any] | None:
        """The JSON form of a PDU as long as the example, or None if it has another layout."""
        if self._read_frame(serialised) != self._frame:
            return None
        plain = dict(zip(self._keys, self._pick(list(self._read_numbers(serialised))), strict=False))
        for key in self._complex:
            parts = plain[key]
            plain[key] = [parts[at : at + 2] for at in range(0, len(parts), 2)]
        plain.update(self._fixed)
        return plain


def _is_fixed(value: Pmt) -> bool:
    return bool(pmt.is_symbol(value) or pmt.is_bool(value))


def _spans(value: Pmt, end: int) -> list[Span]:
    if pmt.is_tuple(value):
        parts = [pmt.serialize_str(pmt.tuple_ref(value, index)) for index in range(pmt.length(value))]
        return [Span(_SCALARS[part[0]], 1, end - sum(map(len, parts[at + 1 :]))) for at, part in enumerate(parts)]
    if pmt.is_c64vector(value):
        return [Span("d", 2 * pmt.length(value), end)]
    for is_kind, code in _VECTORS:
        if is_kind(value):
            return [Span(code, pmt.length(value), end)]
    return [Span(_SCALARS[pmt.serialize_str(value)[0]], 1, end)]
