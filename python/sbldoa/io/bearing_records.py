# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A record as text: a line of JSON, or rows of CSV. Every text returned here ends with a newline."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import ujson

from ..core.records.decoder import as_record
from ..core.records.record import FIELDS, PER_EMITTER, Record, Type

# Columns are only ever added at the end, since programs may read them by position.
CSV_HEADER = (
    "station,offset,time,frequency,skipped,emitter,angle,angle_std,power_db,noncircularity,track_id,unseen,compass,"
    "reflections,array_error,noise_db,outlier_fraction,dead_channels,inverted_channels,unsynchronised_channels,"
    "elevation,fits_no_bearing,latitude,longitude,heading,heading_std,speed,signal_id,bandwidth,start,duration,snr_db,"
    "moving,kind,broadside,gain_db\n"
)
CSV_COLUMNS = tuple(CSV_HEADER.strip().split(","))
_RENAMED = {"time": "rx_time", "angle": "angles", "elevation": "elevations"}
_FIELD_OF = {column: field for column in CSV_COLUMNS if (field := _RENAMED.get(column, column)) in FIELDS}
_FORMULA = ("=", "+", "-", "@")  # a spreadsheet would run a cell that begins so


def json_line(record: Record) -> str:
    """The whole record on one line. A value of the user's own that JSON cannot hold, such as NaN, becomes null."""
    if record.extras:
        record = record._replace(extras={key: _or_null(value) for key, value in record.extras.items()})
    return _json(record.as_dict()) + "\n"


def csv_rows(record: Record) -> str:
    """One row under `CSV_HEADER` for each emitter. A record with none gives one row with those cells empty."""
    fields: tuple[Any, ...] = record
    cells = [""] * len(CSV_COLUMNS)
    for column, field, write in _SHARED_CELLS:
        if (value := fields[field]) is not None:
            cells[column] = write(value)
    cells[_STATION] = cells[_STATION] or _text(record.recording or "")
    cells[_FITS_NO_BEARING] = "1" * record.fits_no_bearing
    rows = []
    for emitter in range(len(record.angles)):
        cells[_EMITTER] = str(emitter)
        for column, field in _EMITTER_CELLS:
            if values := fields[field]:
                cells[column] = _number(values[emitter])
        rows.append(",".join(cells))
    return "\n".join(rows or [",".join(cells)]) + "\n"


FORMATS = {"jsonl": ("", json_line), "csv": (CSV_HEADER, csv_rows)}
"""Each format's header, and what writes a record in it."""


def csv_cell(value: str | float | tuple[float, ...] | None) -> str:
    """Any other table's cell, written as a record's are."""
    if isinstance(value, tuple):
        return " ".join(map(_number, value))
    return "" if value is None else _text(value) if isinstance(value, str) else _number(value)


def record_from_cells(cells: Mapping[str, str]) -> Record:
    """The record of the emitter in one row of a CSV log, whose cells are given by column. Raises ValueError."""
    fields: dict[str, Any] = {"angles": []}
    for column, cell in cells.items():
        if cell and (field := _FIELD_OF.get(column)):
            try:
                fields[field] = _READERS[FIELDS[field]](cell)
            except (ArithmeticError, ValueError):
                raise ValueError(f"{column} cannot be {cell!r}") from None
    return as_record(fields)


def format_time(time: tuple[int, float]) -> str:
    """Seconds in decimal, to the nanosecond."""
    seconds, fraction = time
    seconds, nanoseconds = divmod(int(seconds) * 10**9 + round(fraction * 1e9), 10**9)
    return f"{seconds}.{nanoseconds:09d}"


def _json(value: object) -> str:
    return str(ujson.dumps(value, allow_nan=False, escape_forward_slashes=False))  # twice as quick as json


def _or_null(value: object) -> object:
    try:
        _json(value)
    except (OverflowError, TypeError):
        return None
    return value


def _number(value: float) -> str:
    return str(round(value, 6))


def _text(value: str) -> str:
    text = " ".join(value.split())  # a line break would split the row
    text = f"'{text}" if text.startswith(_FORMULA) else text
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def _read_number(cell: str) -> float:
    """A spreadsheet may have saved the log with decimal commas."""
    return float(cell.replace(",", "."))


def _read_time(cell: str) -> tuple[int, float]:
    seconds, fraction = divmod(Decimal(cell.replace(",", ".")), 1)
    return int(seconds), float(fraction)


_WRITERS: dict[Type, Callable[[Any], str]] = {
    **dict.fromkeys((Type.NUMBER, Type.INTEGER, Type.OFFSET), _number),
    **dict.fromkeys((Type.NUMBERS, Type.INDICES), lambda values: " ".join(map(_number, values))),
    Type.TIME: format_time,
    Type.TEXT: _text,
    Type.FLAG: lambda value: "01"[value],
    Type.KIND: lambda kind: kind.value,
}
_READERS: dict[Type, Callable[[str], Any]] = {
    **dict.fromkeys((Type.NUMBER, Type.INTEGER, Type.OFFSET, Type.FLAG), _read_number),
    **dict.fromkeys((Type.NUMBERS, Type.INDICES), lambda cell: list(map(_read_number, cell.split()))),
    Type.TIME: _read_time,
    Type.TEXT: lambda cell: cell.removeprefix("'") if cell[1:].startswith(_FORMULA) else cell,
    Type.KIND: str,
}
_PLACES = {field: (CSV_COLUMNS.index(column), Record._fields.index(field)) for column, field in _FIELD_OF.items()}
_SHARED_CELLS = [(*place, _WRITERS[FIELDS[field]]) for field, place in _PLACES.items() if field not in PER_EMITTER]
_EMITTER_CELLS = [place for field, place in _PLACES.items() if field in PER_EMITTER]
_STATION, _EMITTER, _FITS_NO_BEARING = map(CSV_COLUMNS.index, ("station", "emitter", "fits_no_bearing"))
