# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a table of positions and bearings that somebody typed."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from ...core.records.decoder import as_record
from ...core.records.record import Record
from ..typed_table import Table
from .coordinates import parse_degrees, parse_position
from .headings import Sense, holds_letters, is_other_error, north_of, sense_of

_SIDES = {"latitude": ("north", "south"), "longitude": ("east", "west"), "declination": ("east", "west")}
_LETTER = re.compile(r"north|south|east|west|true|mag(?:netic)?|[nsewtm]", re.IGNORECASE)
_TELLING = {"latitude": {"s", "south"}, "longitude": {"w", "west"}, "bearing": {"mag", "magnetic"}}
_NORTH = re.compile(r"(?<![a-z])(t|true|m|mag|magnetic)$", re.IGNORECASE)
_HERTZ = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_FREQUENCY = re.compile(r"(\d+(?:[.,]\d*)?(?:e\+?\d+)?)\s*(?:([kmg]?)hz|([kmg]))?")
_IN_THOUSANDS = re.compile(r"(\d{1,3}([,.'\s])\d{3}(?:\2\d{3})+)(?:[.,]\d*)?")
_LOWEST = 1e5  # Hz; a smaller number with no unit is in MHz
_NOTHING = {"-", "–", "—", "?", "na", "n/a", "nan", "none", "null"}


def is_header(names: set[str]) -> bool:
    return ("position" in names or {"latitude", "longitude"} <= names) and bool({"bearing", "compass", "angle"} & names)


class TypedBearings:
    """`bearing_std` serves bearings that state no error, and `declination` turns them from magnetic to true."""

    def __init__(self, table: Table, bearing_std: float, declination: float | None) -> None:
        self._table, self._bearing_std, self._declination = table, bearing_std, declination
        self._headings = headings = {name: table.headings[at] for name, at in table.places.items()}
        self._senses = {name: sense_of(headings[name], *_SIDES[name]) for name in headings.keys() & _SIDES}
        directions = headings.keys() & {"bearing", "compass", "angle", "heading"}
        self._norths = {name: north_of(headings[name]) for name in directions}
        if {"bearing", "heading"} <= directions and not (
            self._norths["bearing"] or "compass" in headings["bearing"].lower()
        ):
            raise ValueError(
                "beside a heading, 'bearing' could mean two things: write 'true bearing' or 'relative bearing'"
            )
        if re.match(r"\W*lo?n", headings.get("position", "").lower().partition("(")[2]):
            raise ValueError(f"the column {headings['position']!r} must have the latitude first")
        others = [at for at in range(len(table.headings)) if at not in table.places.values()]
        self._lettered = [at for at in others if holds_letters(table.headings[at])]
        self._unread = [at for at in others if at not in self._lettered]
        self._had_letter: set[str] = set()
        for heading in filter(is_other_error, table.headings):
            warnings.warn(f"the column {heading!r} is left out: a bearing's error must be in degrees", stacklevel=1)

    def records(self, lines: Iterable[str]) -> Iterator[Record]:
        """Raises ValueError, naming the line, for a row that cannot be read: a slip of the hand is worth mending."""
        for number, cells in self._table.rows(lines):
            row = {name: cell for name, cell in self._table.known(cells).items() if cell.lower() not in _NOTHING}
            if row.keys() & {"bearing", "compass", "angle"}:
                try:
                    yield as_record(self._fields(row, self._letters(cells)))
                except ValueError as error:
                    raise ValueError(f"line {number}: {error}") from None

    def _fields(self, row: dict[str, str], letters: set[str]) -> dict[str, Any]:
        fields: dict[str, Any] = {name: row.get(name) for name in ("station", "target")}
        if {"latitude", "longitude"} <= row.keys():
            fields |= {name: self._coordinate(name, row[name], letters) for name in ("latitude", "longitude")}
        elif "position" in row:
            fields["latitude"], fields["longitude"] = parse_position(row["position"], letters)
        else:
            raise ValueError("a bearing needs its latitude and longitude")
        if name := next((name for name in ("bearing", "compass") if name in row), None):
            fields["compass"] = [self._from_true_north(name, row, letters)]
        elif "heading" in row:
            fields |= {"angles": [_bearing(row["angle"])], "heading": self._from_true_north("heading", row, letters)}
        else:
            raise ValueError("an angle needs a heading; if it is east of north, call its column 'bearing'")
        if "frequency" in row:
            fields["frequency"] = parse_frequency(row["frequency"], self._headings["frequency"].lower())
        return fields | {"bearing_std": [_error(row["error"]) if "error" in row else self._bearing_std]}

    def _letters(self, cells: list[str]) -> set[str]:
        """The hemispheres, and T or M, from the columns that are headed so. In any other, a W may be the wind's."""
        headings = self._table.headings
        for at in self._unread:
            for name, telling in _TELLING.items():
                place = self._table.places.get(name)
                if cells[at].lower() in telling and place is not None and cells[place][-1:] not in "NSEW":
                    column = repr(headings[at]) if headings[at] else at + 1
                    doubt = f"the {cells[at]!r} in the column {column} may belong to the {name}"
                    advice = "if so, head that column N/S, E/W or T/M"
                    if abs(at - place) == 1 and cells[place][0] not in "+-":
                        raise ValueError(f"{doubt}: {advice}, and if not, move it")
                    warnings.warn(f"{doubt}, and is not read: {advice}", stacklevel=1)
        for at in self._lettered:
            if _LETTER.sub("", cells[at]).strip(" ,/"):
                raise ValueError(f"the column {headings[at]!r} must hold N, S, E, W, T or M, not {cells[at]!r}")
        letters = {word[0].upper() for at in self._lettered for word in _LETTER.findall(cells[at])}
        for pair in ("NS", "EW", "TM"):
            if (count := len(letters.intersection(pair))) > 1 or (not count and pair in self._had_letter):
                raise ValueError(f"it needs either {pair[0]} or {pair[1]}, as the rows before it have")
            self._had_letter |= {pair} if count else set()
        return letters

    def _coordinate(self, name: str, text: str, letters: set[str]) -> float:
        degrees = parse_degrees(text, name, letters)
        own = {side[0].upper() for side in _SIDES[name]}
        if self._senses[name] is Sense.USUAL or own & (letters | {text[0].upper(), text[-1].upper()}):
            return degrees
        if self._senses[name] is Sense.FAR_SIDE and degrees < 0:
            near, far = _SIDES[name]
            raise ValueError(
                f"{text!r} in the column {self._headings[name]!r} could be {near} or {far}: "
                f"write '(negative for {far})' or '(positive for {far})' in the heading"
            )
        return -degrees

    def _from_true_north(self, name: str, row: dict[str, str], letters: set[str]) -> float:
        text, *written = _NORTH.split(row[name])
        north = "".join(written)[:1].upper() or "".join(letters & {"T", "M"}) or self._norths[name]
        heading, declination = self._headings[name], self._declination
        if north == "TM" or (not north and "declination" in row):
            raise ValueError(f"the column {heading!r} could be true or magnetic: say which in its heading or its cells")
        if "declination" in row:
            declination = self._coordinate("declination", row["declination"], set())
        if north == "M" and declination is None:
            raise ValueError(f"the column {heading!r} is magnetic: give --declination, in degrees east")
        return _bearing(text) + (0.0 if north == "T" else declination or 0.0)


def _bearing(text: str) -> float:
    if abs(degrees := parse_degrees(text, "bearing")) > 360:
        raise ValueError(f"{text!r} is no bearing: it must be from 0 to 360 degrees")
    return degrees


def _error(text: str) -> float:
    try:
        degrees = parse_degrees(text.removeprefix("±").removeprefix("+/-"), "bearing")
    except ValueError:
        degrees = math.nan
    if not degrees >= 0:
        raise ValueError(f"the error must be degrees that are not negative, not {text!r}")
    return degrees


def parse_frequency(text: str, heading: str) -> float:
    """In Hz. The unit is the text's own, or that in its column's lower-case `heading`."""
    grouped = _IN_THOUSANDS.fullmatch(text)
    if not (match := _FREQUENCY.fullmatch(re.sub(r"\D", "", grouped[1]) if grouped else text.lower())):
        raise ValueError(f"{text!r} is no frequency: write it like 433.92 MHz")
    number, in_heading = float(match[1].replace(",", ".")), re.search(r"([kmg]?)hz", heading)
    prefix = next((each for each in (match[2], match[3], in_heading and in_heading[1]) if each is not None), None)
    if prefix is None and number < _LOWEST:
        warnings.warn("frequencies with no unit are taken for MHz", stacklevel=1)
        prefix = "m"
    return number * _HERTZ[prefix or ""]
