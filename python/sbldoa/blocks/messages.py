# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The message ports, and the PDU form of records and fixes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt

from ..core import checks
from ..core.records.decoder import as_record
from ..core.records.record import ABSENT, FIELDS, Record, Type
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

_WRITERS: dict[Type, Callable[[Any], Pmt]] = {
    Type.NUMBER: pmt.from_double,
    Type.INTEGER: pmt.from_long,
    Type.OFFSET: pmt.from_uint64,
    Type.TIME: time_to_pmt,
    Type.TEXT: pmt.intern,
    Type.FLAG: pmt.from_bool,
    Type.KIND: pmt.intern,
    Type.NUMBERS: lambda values: pmt.init_f64vector(len(values), values),
    Type.INDICES: lambda values: pmt.init_s32vector(len(values), values),
    Type.COMPLEXES: lambda pairs: pmt.init_c64vector(len(pairs), [complex(*pair) for pair in pairs]),
}
_KEYS = {name: pmt.intern(name) for name in FIELDS}
_WRITER_OF = {name: _WRITERS[held] for name, held in FIELDS.items()}
_FIX_FIELDS: dict[str, type] = dict.fromkeys(("latitude", "longitude", "major_m", "minor_m", "major_bearing"), float)
_FIX_FIELDS |= {"bearings": np.int32, "frequency": float}
_FIX_FIELDS |= dict.fromkeys(("first_heard", "last_heard", "speed", "course"), float)
_LAYOUTS_ALIKE = 16
_LONGEST_LAYOUT = 16384  # bytes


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


def read_pdu(pdu: Pmt) -> Record:
    """The record that a bearing PDU holds. Raises ValueError for any other message."""
    return as_record(pdu_to_record(pdu))


def pdu_to_record(pdu: Pmt) -> dict[str, Any]:
    """A bearing PDU as JSON types, unchecked: `angles` and its keys. Raises ValueError for any other message."""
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
            alike.append(Layout(pdu, found))
    return record | {key: _plain(value) for key, value in found.items() if key != "angles"}


def pdu_angles(pdu: Pmt) -> list[float]:
    """Only the bearings of a PDU, which is far quicker. Raises ValueError for any other message."""
    if not (pmt.is_pair(pdu) and pmt.is_f32vector(angles := pmt.cdr(pdu))):
        raise ValueError("expected a PDU whose vector holds bearings as float32")
    return list(pmt.f32vector_elements(angles))


def record_to_pdu(record: Record | Mapping[str, Any]) -> Pmt:
    """The PDU for a record, or for a mapping with its JSON keys."""
    plain = record.as_dict() if isinstance(record, Record) else record
    metadata = pmt.make_dict()
    for key, value in reversed(list(plain.items())):
        if key != "angles":
            metadata = pmt.acons(_KEYS[key] if key in _KEYS else pmt.intern(key), _to_pmt(key, value), metadata)
    return pmt.cons(metadata, pmt.init_f32vector(len(plain["angles"]), plain["angles"]))


def amended_pdu(pdu: Pmt, before: Record, after: Record) -> Pmt:
    """The PDU for `after`, which was made from this PDU's record `before`. The user's own entries stay as they are."""
    metadata, vector = pmt.car(pdu), pmt.cdr(pdu)
    if pmt.length(vector) != len(before.angles):  # some were not finite
        return record_to_pdu(after)
    for key, old, new in zip(FIELDS, before, after, strict=False):
        if new is old:
            continue
        if key == "angles":
            vector = pmt.init_f32vector(len(after.angles), after.angles)
        elif new is None or new is ABSENT:
            metadata = pmt.dict_delete(metadata, _KEYS[key])
        else:
            metadata = pmt.dict_add(metadata, _KEYS[key], _WRITER_OF[key](new))
    return pmt.cons(metadata, vector)


def bearing_message(degrees: float, elevation: float = 0.0) -> Pmt:
    """One bearing, in the form that both the stock Compass and the Az-El Plot accept."""
    return pmt.cons(pmt.to_pmt({"az": float(degrees), "el": float(elevation)}), pmt.from_double(degrees))


def fixes_message(fixes: Fixes, geojson: str = "") -> Pmt:
    """A dictionary of vectors with one value for each fix, where NaN stands for None, with `reason` and `geojson`."""
    columns: dict[str, Any] = {
        name: np.array([getattr(fix, name) for fix in fixes], held) for name, held in _FIX_FIELDS.items()
    }
    columns["name"], columns["frequencies"] = [fix.name for fix in fixes], [np.array(fix.frequencies) for fix in fixes]
    text = pmt.init_u8vector(len(data := geojson.encode()), list(data))  # a symbol would never be freed
    return pmt.dict_add(pmt.to_pmt({**columns, "reason": fixes.reason}), pmt.intern("geojson"), text)


def message_to_fixes(message: Pmt) -> Fixes:
    """What a message from a locator holds. Raises ValueError for any other."""
    from ..core.location.fixes import Fix, Fixes

    found = entries(message)
    vectors = {name: found[name] for name in _FIX_FIELDS if pmt.is_uniform_vector(found.get(name, pmt.PMT_NIL))}
    if "reason" not in found or not vectors.keys() >= set(Fix._fields[:7]):
        raise ValueError("expected a Locator's message")
    columns = {
        name: [None if math.isnan(each) else each for each in pmt.to_python(vector).real.astype(held).tolist()]
        for (name, vector), held in zip(vectors.items(), map(_FIX_FIELDS.get, vectors), strict=True)
    }
    if all(pmt.is_vector(found.get(name, pmt.PMT_NIL)) for name in ("name", "frequencies")):
        columns["name"] = list(map(str, pmt.to_python(found["name"])))
        columns["frequencies"] = [tuple(np.ravel(each).tolist()) for each in pmt.to_python(found["frequencies"])]
    fixes = Fixes(Fix(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True))
    return fixes or Fixes.none(str(found["reason"]))


def message_to_geojson(message: Pmt) -> str:
    """The fixes, maps and directions in a message from a locator. Raises ValueError for any other."""
    from ..io.location.geojson import fix_features, geojson_text

    fixes, text = message_to_fixes(message), entries(message).get("geojson", pmt.PMT_NIL)
    if pmt.is_u8vector(text) and pmt.length(text):
        return str(pmt.serialize_str(text)[-pmt.length(text) :].decode())
    return geojson_text(map(fix_features, fixes))


def entries(message: Pmt) -> dict[str, Pmt]:
    """The entries of a PMT dictionary, or of a single (key . value) pair. Raises ValueError otherwise."""
    if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
        return {pmt.symbol_to_string(pmt.car(message)): pmt.cdr(message)}
    found: dict[str, Pmt] = {}
    try:
        while not pmt.is_null(message):
            found.setdefault(pmt.symbol_to_string(pmt.caar(message)), pmt.cdar(message))
            message = pmt.cdr(message)
    except ValueError:
        raise ValueError("expected a dictionary with symbols as keys, or a (key . value) pair") from None
    return found


def command_values(message: Pmt, keys: Sequence[str]) -> dict[str, Any]:
    """A command's entries as Python values. Raises ValueError unless each has one of these keys."""
    found = entries(message)
    checks.changeable(found, keys)
    return {key: pmt.to_python(value) for key, value in found.items()}


@lru_cache(maxsize=256)
def _layouts(length: int) -> list[Layout]:
    """Those seen so far among PDUs that serialise to this many bytes."""
    return []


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


def _to_pmt(key: str, value: Any) -> Pmt:
    """As the table of fields says. A value that it does not provide for goes by its own type."""
    if key in FIELDS and value is not None:
        try:
            return _WRITER_OF[key](value)
        except TypeError:
            pass
    if isinstance(value, list | tuple | np.ndarray):
        numbers = np.asarray(value)
        return _WRITERS[Type.INDICES if numbers.dtype.kind in "iub" else Type.NUMBERS](numbers.tolist())
    return pmt.to_pmt(value.item() if isinstance(value, np.generic) else value)
