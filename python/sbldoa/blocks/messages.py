# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The message ports, and the conversion between bearing PDUs and records.

A record is a plain dict of JSON types: `angles` and the PDU's keys. Vectors are lists, a complex
number is [real, imaginary] and `rx_time` is [seconds, fraction].
"""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt

from ..core.estimation.result import INDEX_FIELDS
from .pdu_layout import Layout
from .support.guard import Pmt
from .support.tags import time_to_pmt

if TYPE_CHECKING:
    from ..core.location.fixes import Fixes

ANGLES = pmt.intern("angles")
BEARING = pmt.intern("bearing")
FIXES = pmt.intern("fixes")
COMMAND = pmt.intern("command")
CALIBRATION = pmt.intern("calibration")

BEARINGS_PER_SECOND = 5  # the stock Az-El Plot draws a message in about 40 ms, and hangs if they come faster

_VECTORS = dict.fromkeys(("angle_std", "power_db", "elevations", "rate", "unseen", "compass"), pmt.init_f64vector)
_VECTORS["track_id"] = pmt.init_s32vector
_FIX_FIELDS = ("latitude", "longitude", "major_m", "minor_m", "major_bearing", "bearings", "frequency")
_LAYOUTS_ALIKE = 16
_LONGEST_LAYOUT = 16384  # bytes
_symbol = lru_cache(maxsize=256)(pmt.intern)


class BearingPace:
    """Keeps the `bearing` port to a rate that the stock widgets can draw."""

    def __init__(self) -> None:
        self._next = -math.inf

    def allows(self) -> bool:
        """Whether a message may go out now. A yes uses up the turn."""
        now = time.monotonic()
        if now < self._next:
            return False
        self._next = now + 1 / BEARINGS_PER_SECOND
        return True


def pdu_to_record(pdu: Pmt) -> dict[str, Any]:
    """The record that a bearing PDU holds. Raises ValueError for any other message."""
    try:
        serialised = pmt.serialize_str(pdu)
    except RuntimeError:
        raise ValueError("expected a PDU that can be serialised") from None
    alike = _layouts(len(serialised))
    for layout in alike:
        if (record := layout.read(serialised)) is not None:
            return record
    record, found = {"angles": pdu_angles(pdu)}, entries(pmt.car(pdu))
    if len(alike) < _LAYOUTS_ALIKE and len(serialised) < _LONGEST_LAYOUT:
        with suppress(LookupError):
            alike.append(Layout(serialised, found, pmt.cdr(pdu)))
    return record | {key: _plain(value) for key, value in found.items() if key != "angles"}


def pdu_angles(pdu: Pmt) -> list[float]:
    """Only the bearings of a PDU, which is far quicker. Raises ValueError for any other message."""
    if not (pmt.is_pair(pdu) and pmt.is_f32vector(angles := pmt.cdr(pdu))):
        raise ValueError("expected a PDU whose vector holds bearings as float32")
    return list(pmt.f32vector_elements(angles))


def record_to_pdu(record: Mapping[str, Any]) -> Pmt:
    """The PDU for a record. Lists and arrays become s32 vectors if they hold integers, else f64 vectors."""
    metadata = pmt.make_dict()
    for key, value in reversed(list(record.items())):
        if key != "angles":
            metadata = pmt.dict_add(metadata, pmt.intern(key), _value_to_pmt(key, value))
    return pmt.cons(metadata, pmt.init_f32vector(len(record["angles"]), list(record["angles"])))


def with_entries(pdu: Pmt, record: Mapping[str, Any], added: Mapping[str, Any], without: frozenset[str]) -> Pmt:
    """A PDU like this one, which holds `record`, less the keys `without`. They must cover any that `added` repeats.

    Values are a record's, and `angles` replaces the vector.
    """
    metadata, vector = pmt.car(pdu), pmt.cdr(pdu)
    leading, others = _removal(tuple(record), without)
    if leading:
        metadata = pmt.nthcdr(leading, metadata)
    for symbol in others:
        metadata = pmt.dict_delete(metadata, symbol)
    for key, value in added.items():
        if key == "angles":
            vector = pmt.init_f32vector(len(value), value)
        else:
            made = _VECTORS[key](len(value), value) if key in _VECTORS else _value_to_pmt(key, value)
            metadata = pmt.acons(_symbol(key), made, metadata)
    return pmt.cons(metadata, vector)


def record_with_entries(
    changed: Pmt, record: Mapping[str, Any], added: Mapping[str, Any], without: frozenset[str]
) -> dict[str, Any]:
    """The record of the PDU `changed`, which `with_entries` has made of the other arguments."""
    made = {"angles": pmt.f32vector_elements(pmt.cdr(changed)) if "angles" in added else record["angles"]}
    for key, value in reversed(list(added.items())):
        if key in _VECTORS:
            made[key] = list(value)
        elif key != "angles":
            made[key] = value if type(value) in (float, str) else _plain(_value_to_pmt(key, value))
    for key in _kept(tuple(record), without):
        made[key] = record[key]
    return made


def bearing_message(degrees: float, elevation: float = 0.0) -> Pmt:
    """One bearing, in the form that both the stock Compass and the Az-El Plot accept."""
    return pmt.cons(pmt.to_pmt({"az": float(degrees), "el": float(elevation)}), pmt.from_double(degrees))


def fixes_message(fixes: Fixes) -> Pmt:
    """A dictionary of vectors with one value for each fix, where NaN stands for no frequency, and `reason`."""
    columns = {name: [getattr(fix, name) for fix in fixes] for name in _FIX_FIELDS}
    vectors = {name: np.array(column, np.int32 if name == "bearings" else float) for name, column in columns.items()}
    return pmt.car(record_to_pdu({"angles": [], **vectors, "reason": fixes.reason}))


def message_to_fixes(message: Pmt) -> Fixes:
    """What a message from a locator holds. Raises ValueError or LookupError for any other."""
    from ..core.location.fixes import Fix, Fixes

    found = {key: _plain(value) for key, value in entries(message).items()}
    found["frequency"] = [None if math.isnan(each) else each for each in found["frequency"]]
    fixes = Fixes(Fix(*row) for row in zip(*(found[name] for name in _FIX_FIELDS), strict=True))
    return fixes or Fixes.none(found["reason"])


def entries(message: Pmt) -> dict[str, Pmt]:
    """The entries of a PMT dictionary, or of a single (key . value) pair. Raises ValueError otherwise."""
    if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
        return {pmt.symbol_to_string(pmt.car(message)): pmt.cdr(message)}
    found: dict[str, Pmt] = {}
    try:
        while not pmt.is_null(message):
            found[pmt.symbol_to_string(pmt.caar(message))] = pmt.cdar(message)
            message = pmt.cdr(message)
    except ValueError:
        raise ValueError("expected a dictionary with symbols as keys, or a (key . value) pair") from None
    return found


def command_value(message: Pmt, key: str) -> Any:
    """The value in a command whose only entry is `key`. Raises ValueError for any other message."""
    found = entries(message)
    if set(found) != {key}:
        raise ValueError(f"expected the one key {key!r}")
    return pmt.to_python(found[key])


@lru_cache(maxsize=256)
def _layouts(length: int) -> list[Layout]:
    """Those seen so far among PDUs that serialise to this many bytes."""
    return []


@lru_cache(maxsize=256)
def _removal(keys: tuple[str, ...], without: frozenset[str]) -> tuple[int, list[Pmt]]:
    """How many entries to pass over at the head of a dictionary, which is quick, and which others to delete."""
    leading = len(list(takewhile(without.__contains__, keys[1:])))
    return leading, [pmt.intern(key) for key in keys[1 + leading :] if key in without]


@lru_cache(maxsize=256)
def _kept(keys: tuple[str, ...], without: frozenset[str]) -> list[str]:
    return [key for key in keys[1:] if key not in without]


def _plain(value: Pmt) -> Any:
    if pmt.is_f64vector(value):
        return pmt.f64vector_elements(value)
    if pmt.is_real(value):
        return pmt.to_double(value)
    if pmt.is_uint64(value):
        return pmt.to_uint64(value)
    if pmt.is_tuple(value):
        return [_plain(pmt.tuple_ref(value, index)) for index in range(pmt.length(value))]
    if pmt.is_s32vector(value):
        return pmt.s32vector_elements(value)
    if pmt.is_c64vector(value):
        return [[number.real, number.imag] for number in pmt.c64vector_elements(value)]
    plain = pmt.to_python(value)
    return plain.tolist() if isinstance(plain, np.ndarray) else plain


def _value_to_pmt(key: str, value: Any) -> Pmt:
    if key == "rx_time":
        return time_to_pmt(value)
    if key == "offset":
        return pmt.from_uint64(int(value))
    if key == "coupling":
        return pmt.init_c64vector(len(value), [complex(*pair) for pair in value])
    if type(value) is float:
        return pmt.from_double(value)
    if type(value) is str:
        return _symbol(value)
    if isinstance(value, list | tuple | np.ndarray):
        numbers = np.asarray(value)
        make = pmt.init_s32vector if key in INDEX_FIELDS or numbers.dtype.kind in "iub" else pmt.init_f64vector
        return make(len(numbers), numbers.tolist())
    return pmt.to_pmt(value.item() if isinstance(value, np.generic) else value)
