# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one place where a PDU's entries, a line of a log or a user's mapping is checked and becomes a record."""

import math
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np

from ..checks import MAX_ELEMENTS
from .record import FIELDS, PER_EMITTER, Kind, Record, Type

_LARGEST = 1e15  # beyond any frequency or time, and small enough that sums and squares stay finite
_LONGEST_TEXT = 1024  # bytes; PMT cannot deserialise a longer symbol
_BEARING_FIELDS = ("angles", "angle_std", "compass", "bearing_std")


def as_record(given: Record | Mapping[str, Any]) -> Record:
    """The record that has these JSON keys. Raises ValueError, naming the key, if there can be none.

    None and NaN stand for what is not known, so a bearing that is not finite is left out. So is any other
    list per emitter, such as the powers, if it has such a value.
    """
    if isinstance(given, Record):
        return given
    if not isinstance(given, Mapping) or (given.get("angles") is None and given.get("compass") is None):
        raise ValueError("a record must be an object with 'angles'")
    fields: dict[str, Any] = {}
    for name, value in given.items():
        if name not in FIELDS:
            fields.setdefault("extras", {})[name] = value
        elif value is not None:
            try:
                fields[name] = _READERS[name](value)
            except (TypeError, ValueError, OverflowError):
                raise ValueError(f"{name} must be {FIELDS[name].value}, not {reprlib.repr(value)}") from None
    if "angles" not in fields:
        fields["angles"] = [bearing - (fields.get("heading") or 0.0) for bearing in fields["compass"]]
    _check_emitters(fields)
    if "kind" not in fields:
        _infer_kind(fields)
    record = Record(**fields)
    if abs(record.latitude or 0.0) > 90:
        raise ValueError(f"a latitude must be from -90 to 90 degrees, not {record.latitude:g}")
    if abs(record.longitude or 0.0) > 360:
        raise ValueError(f"a longitude must be from -180 to 180 degrees, not {record.longitude:g}")
    return record


def _infer_kind(fields: dict[str, Any]) -> None:
    """Records up to version 0.2.0, and users' own, do not state what they are."""
    surveyed = fields.get("signal_id") is not None or fields.get("bandwidth") is not None
    kind = Kind.SIGNAL if surveyed else Kind.FRAME
    fields["kind"] = kind.tracked() if "track_id" in fields else kind
    if fields.get("speed") is not None:
        fields.setdefault("moving", True)


def _check_emitters(fields: dict[str, Any]) -> None:
    count, total = len(fields["angles"]), 0.0
    for name in PER_EMITTER:
        if values := fields.get(name):
            if len(values) != count:
                raise ValueError(f"{name} must have one value for each bearing")
            total += sum(map(abs, values))
    if total < _LARGEST:
        return
    bearings = zip(*filter(None, map(fields.get, _BEARING_FIELDS)), strict=True)
    known = [sum(map(abs, numbers)) < _LARGEST for numbers in bearings]
    fields.pop("reflection_of", None)  # it counts the emitters
    for name in fields.keys() & PER_EMITTER:
        fields[name] = list(compress(fields[name], known))
        if name not in _BEARING_FIELDS and not sum(map(abs, fields[name])) < _LARGEST:
            del fields[name]


def _number(value: Any) -> float | None:
    if abs(value) < _LARGEST:
        return float(value)
    if math.isnan(value):
        return None
    raise ValueError


def _whole(value: Any, low: int = -(2**63), high: int = 2**63) -> int:
    if value != int(value) or not low <= value < high:
        raise ValueError
    return int(value)


def _time(value: Any) -> tuple[int, float]:
    seconds, fraction = value
    if not abs(fraction) < _LARGEST:
        raise ValueError
    return _whole(seconds, 0), float(fraction)


def _text(value: Any) -> str:
    """Stations may be numbered, and macOS writes the accents in their names apart."""
    if not isinstance(value, str | int) or len(str(value).encode()) > _LONGEST_TEXT:
        raise ValueError
    return unicodedata.normalize("NFC", str(value))


def _flag(value: Any) -> bool:
    return bool(_whole(value, 0, 2))


def _list(values: Any) -> Iterable[Any]:
    if not isinstance(values, (list, tuple, np.ndarray)) or len(values) > MAX_ELEMENTS:
        raise ValueError
    return values


def _floats(values: Any) -> list[float]:
    """Unlike `float`, multiplying refuses text."""
    return [float(1.0 * value) for value in _list(values)]


def _numbers(values: Any) -> list[float]:
    if not sum(map(abs, numbers := _floats(values))) < _LARGEST:
        raise ValueError
    return numbers


_BY_TYPE: dict[Type, Callable[[Any], Any]] = {
    Type.NUMBER: _number,
    Type.INTEGER: _whole,
    Type.OFFSET: lambda value: _whole(value, 0, 2**64),
    Type.TIME: _time,
    Type.TEXT: _text,
    Type.FLAG: _flag,
    Type.KIND: Kind,
    Type.NUMBERS: _numbers,
    Type.INDICES: lambda values: [_whole(value, -(2**31), 2**31) for value in _list(values)],
    Type.COMPLEXES: lambda pairs: [complex(real, imaginary) for real, imaginary in map(_numbers, _list(pairs))],
}
_READERS = {
    name: _floats if name in PER_EMITTER and held is Type.NUMBERS else _BY_TYPE[held] for name, held in FIELDS.items()
}
