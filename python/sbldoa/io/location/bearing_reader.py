# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads bearings back as records: our logs, or a table of positions and bearings that somebody typed."""

import json
import math
import re
import warnings
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, TextIO

from ..typed_table import read_table
from .coordinates import parse_degrees, parse_position

_UNIT = r"( (deg(rees?)?|dd|decimal( degrees)?|wgs ?84))?"
_COLUMNS = {
    "latitude": rf"(gps |station )?lat(itude)?( [ns])?{_UNIT}",
    "longitude": rf"(gps |station )?(lon|long|lng|longitude)( [ew])?{_UNIT}",
    "position": r"position|coordinates|coords|lat(itude)? (lon|long|lng|longitude)",
    "bearing": rf"(true |magnetic |mag |compass )?(bearing|azimuth|az|brg|lob|direction)( true| magnetic| mag)?{_UNIT}",
    "compass": "compass",
    "angle": rf"(angle|relative bearing){_UNIT}",
    "heading": rf"heading{_UNIT}",
    "error": rf"(bearing |azimuth )?(std|sd|stdev|std dev|sigma|error|uncertainty){_UNIT}",
    "frequency": r"freq(uency)?( [kmg]?hz)?|[kmg]hz",
    "station": r"station( name| id)?|name|site|observer",
    "target": r"target|tag( id)?|animal( id)?|fox|transmitter|beacon",
} | {name: name.replace("_", " ") for name in ("angle_std", "heading_std", "speed", "bandwidth", "unseen", "offset")}
_HERTZ = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_FREQUENCY = re.compile(r"(\d+(?:[.,]\d*)?(?:e\+?\d+)?)\s*(?:([kmg]?)hz|([kmg]))?")
_IN_THOUSANDS = re.compile(r"(\d{1,3}([,.'\s])\d{3}(?:\2\d{3})+)(?:[.,]\d*)?")
_LOWEST = 1e5  # Hz; a smaller number with no unit is in MHz
_NOTHING = {"-", "–", "—", "?", "na", "n/a", "nan", "none", "null"}

Record = dict[str, Any]


def read_bearings(file: TextIO, bearing_std: float, declination: float | None) -> Iterator[tuple[int, Record]]:
    """Each record with its line number. Raises ValueError, naming the line, for one that cannot be read.

    `bearing_std` serves typed bearings that state no error, and `declination` turns them from magnetic to true.
    """
    is_json = file.read(4096).lstrip().startswith("{")
    file.seek(0)
    return _json_records(file) if is_json else _table_records(file, bearing_std, declination)


def _json_records(file: TextIO) -> Iterator[tuple[int, Record]]:
    for number, line in zip(count(1), file):
        if not line.isspace():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                if not line.endswith("\n") and number > 1:  # as when the log is copied while it is written
                    warnings.warn(f"line {number}, the last, is cut short and left out", stacklevel=1)
                    return
                record = None
            if not isinstance(record, dict) or "angles" not in record:
                raise ValueError(f"line {number} is no JSON object with 'angles'")
            yield number, record


def _table_records(file: TextIO, bearing_std: float, declination: float | None) -> Iterator[tuple[int, Record]]:
    table = read_table(file, _COLUMNS, _is_header)
    if table is None:
        raise ValueError("it needs a header with latitude, longitude and bearing, and to be CSV in UTF-8")
    headings = {name: heading.lower() for name, heading in table.headings.items()}
    bearing = headings.get("bearing", "")
    if "mag" in bearing and declination is None:
        raise ValueError("its bearings are magnetic: give --declination, in degrees east")
    if "heading" in headings and bearing and not re.search("true|mag|compass", bearing):
        raise ValueError(
            "beside a heading, 'bearing' could mean two things: write 'true bearing' or 'relative bearing'"
        )
    if re.search(r"\b(rad|mil|gon|grad)", bearing):
        raise ValueError(f"{table.headings['bearing']!r}: bearings must be in degrees")
    for number, row in table.rows:
        try:
            record = _record({name: cell for name, cell in row.items() if cell.lower() not in _NOTHING}, headings)
            if record["angles"] and "offset" not in headings:
                _complete_typed(record, bearing_std, 0.0 if "true" in bearing else declination or 0.0)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        yield number, record


def _is_header(names: set[str]) -> bool:
    placed = "position" in names or {"latitude", "longitude"} <= names
    return {"angle", "offset"} <= names or (placed and bool({"bearing", "compass", "angle"} & names))


def _record(row: Mapping[str, str], headings: Mapping[str, str]) -> Record:
    angle, compass = row.get("angle"), row.get("bearing") or row.get("compass")
    if not (angle or compass):
        return {"angles": []}
    record: Record = {name: row[name] for name in ("station", "target") if name in row}
    record["angles"] = [_bearing(angle or compass or "")]
    if compass:
        record["compass"] = [_bearing(compass)]
    for name in row.keys() & {"latitude", "longitude"}:
        record[name] = parse_degrees(row[name], name)
        if re.search(r"\b[sw]\b", headings[name]) and row[name][0].isdigit() and not row[name][-1].isalpha():
            record[name] *= -1  # the hemisphere is in the heading
    if "position" in row and "latitude" not in record:
        record["latitude"], record["longitude"] = parse_position(row["position"])
    if "heading" in row:
        record["heading"] = _bearing(row["heading"])
    if "frequency" in row:
        record["frequency"] = _frequency(row["frequency"], "hz" if "offset" in headings else headings["frequency"])
    amounts = {"heading_std", "bandwidth"} | ({"speed"} if "offset" in headings else set())
    record |= {name: _amount(row[name], name) for name in row.keys() & amounts}
    return record | {name: [_amount(row[name], name)] for name in row.keys() & {"angle_std", "unseen", "error"}}


def _complete_typed(record: Record, bearing_std: float, declination: float) -> None:
    if not {"latitude", "longitude"} <= record.keys():
        raise ValueError("a bearing needs its latitude and longitude")
    if not record.keys() & {"compass", "heading"}:
        raise ValueError("an angle needs a heading; if it is east of north, call its column 'bearing'")
    record["bearing_std"] = record.pop("error", None) or record.get("angle_std") or [bearing_std]
    record["compass"] = [(record.get("compass") or [record["angles"][0] + record["heading"]])[0] + declination]


def _bearing(text: str) -> float:
    if abs(degrees := parse_degrees(text, "bearing")) > 360:
        raise ValueError(f"{text!r} is no bearing: it must be from 0 to 360 degrees")
    return degrees


def _amount(text: str, name: str) -> float:
    try:
        amount = float(text.strip("±°º\ufffd ").replace(",", "."))
    except ValueError:
        amount = math.nan
    if not amount >= 0:
        raise ValueError(f"the {name} must be a number that is not negative, not {text!r}")
    return amount


def _frequency(text: str, heading: str) -> float:
    """A log's is in Hz, and counts from the tuner's if that was not known, so it may be negative."""
    grouped = _IN_THOUSANDS.fullmatch(text)
    plain = re.sub(r"\D", "", grouped[1]) if grouped else text.lower().removeprefix("-")
    if not (match := _FREQUENCY.fullmatch(plain)):
        raise ValueError(f"{text!r} is no frequency: write it like 433.92 MHz")
    number = math.copysign(float(match[1].replace(",", ".")), -text.startswith("-"))
    in_heading = re.search(r"([kmg]?)hz", heading)
    prefix = next((each for each in (match[2], match[3], in_heading and in_heading[1]) if each is not None), None)
    if prefix is None and number < _LOWEST:
        warnings.warn("frequencies with no unit are taken for MHz", stacklevel=1)
        prefix = "m"
    return number * _HERTZ[prefix or ""]
