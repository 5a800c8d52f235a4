# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""One frame's record as text: a line of JSON, or rows of CSV.

A record is a dict of JSON types: `Result.as_dict()`, `offset` and, where known, `rx_time` as
[seconds, fraction], `frequency`, `station`, `skipped`, and a station's, a survey's and a tracker's keys.
Every text returned here ends with a newline.
"""

from collections.abc import Mapping
from typing import Any

import ujson

from ..core.estimation.advice import STALE_ARRAY_ERROR

_STREAM_COLUMNS = ("station", "offset", "time", "frequency", "skipped")
_EMITTER_COLUMNS = {
    "angle": "angles",
    "angle_std": "angle_std",
    "power_db": "power_db",
    "noncircularity": "noncircularity",
    "track_id": "track_id",
    "unseen": "unseen",
    "compass": "compass",
}
_FRAME_COLUMNS = (
    "reflections",
    "array_error",
    "noise_db",
    "outlier_fraction",
    "dead_channels",
    "inverted_channels",
    "unsynchronised_channels",
)
# Columns are only ever added at the end, since programs may read them by position.
_STATION_COLUMNS = ("latitude", "longitude", "heading", "heading_std", "speed")
_SIGNAL_COLUMNS = ("signal_id", "bandwidth", "start", "duration", "snr_db")
_LATER_COLUMNS = ("fits_no_bearing", *_STATION_COLUMNS, *_SIGNAL_COLUMNS)
CSV_HEADER = ",".join([*_STREAM_COLUMNS, "emitter", *_EMITTER_COLUMNS, *_FRAME_COLUMNS, "elevation", *_LATER_COLUMNS])
CSV_HEADER += "\n"


def fits_no_bearing(record: Mapping[str, Any]) -> bool:
    """Whether a clear signal is there, and yet has no bearing. A tracker's frame may just have no track yet."""
    is_signal = record.get("array_error", 0.0) > STALE_ARRAY_ERROR or (
        "signal_id" in record and "track_id" not in record
    )
    return is_signal and not record["angles"]


def json_line(record: Mapping[str, Any]) -> str:
    """The whole record on one line."""
    line: str = ujson.dumps(record, allow_nan=False, escape_forward_slashes=False)  # twice as quick as json
    return line + "\n"


def csv_rows(record: Mapping[str, Any]) -> str:
    """One row under `CSV_HEADER` for each emitter. A frame with none gives one row with those cells empty."""
    timed = {**record, "time": format_time(record["rx_time"])} if "rx_time" in record else record
    stream, frame = _cells(timed, _STREAM_COLUMNS), _cells(record, _FRAME_COLUMNS)
    later = f"{'1' * fits_no_bearing(record)},{_cells(record, _LATER_COLUMNS[1:])}"
    columns = [record.get(name, ()) for name in (*_EMITTER_COLUMNS.values(), "elevations")]
    emitters = [
        [str(index), *[_cell(column[index]) if index < len(column) else "" for column in columns]]
        for index in range(len(record["angles"]))
    ]
    rows = emitters or [[""] * (1 + len(columns))]
    return "".join([f"{stream},{','.join(emitter)},{frame},{elevation},{later}\n" for *emitter, elevation in rows])


def format_time(time: tuple[int, float]) -> str:
    """Seconds in decimal, to the nanosecond."""
    seconds, fraction = time
    seconds, nanoseconds = divmod(int(seconds) * 10**9 + round(fraction * 1e9), 10**9)
    return f"{seconds}.{nanoseconds:09d}"


def _cells(record: Mapping[str, Any], names: tuple[str, ...]) -> str:
    return ",".join([_cell(record[name]) if name in record else "" for name in names])


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return str(round(value, 6))
    if isinstance(value, list):
        return " ".join(map(_cell, value))
    if isinstance(value, int):
        return str(value)
    text = " ".join(str(value).split())  # a line break would split the row
    text = f"'{text}" if text.startswith(("=", "+", "-", "@")) else text  # a spreadsheet would run it
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
