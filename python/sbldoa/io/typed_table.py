# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a table as people type it or a spreadsheet saves it."""

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

TITLE_LINES = 50
"""How far down a table's headings may be."""

_DELIMITERS = ",;\t| "
_UNITS = re.compile(r"\D*(\bdeg|°|hz\b)\D*", re.IGNORECASE)
_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|count|mean|average|avg)\s*:?", re.IGNORECASE)


class Table(NamedTuple):
    delimiter: str
    headings: list[str]
    """As written, with what a row of units adds."""
    places: dict[str, int]
    """Where each known column is."""
    skipped: int = 0
    """The lines before its first row."""

    def known(self, cells: Sequence[str]) -> dict[str, str]:
        """Those cells of the known columns that are not empty."""
        return {name: cells[at] for name, at in self.places.items() if at < len(cells) and cells[at]}

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells, given all of the file's lines. Comments and totals are left out."""
        reader = csv.reader(islice(lines, self.skipped, None), delimiter=self.delimiter, skipinitialspace=True)
        try:
            for row in reader:
                number, cells = self.skipped + reader.line_num, [cell.strip() for cell in row]
                if self._holds_data(number, cells):
                    yield number, cells + [""] * (len(self.headings) - len(cells))
        except csv.Error as error:
            raise ValueError(f"line {self.skipped + reader.line_num}: {error}") from None

    def _holds_data(self, number: int, cells: list[str]) -> bool:
        known = self.known(cells)
        if not known or all(self.headings[self.places[name]].startswith(cell) for name, cell in known.items()):
            return False
        first = next(filter(None, cells))
        # "#1" is a name. So may "#north" be, in a whole row, unless it is a row that was struck out.
        if re.match(r"#(?!\d)", cells[0]) and (len(known) < 2 or 0 in self.places.values()):
            if re.match(r"#\w", first) and len(known) > 2:
                warnings.warn(f"line {number} begins with #, and is left out as a comment", stacklevel=1)
            return False
        if _SUMMARY.fullmatch(first):
            warnings.warn(f"line {number} begins with {first!r}, and is left out as a summary", stacklevel=1)
            return False
        if any(cells[len(self.headings) :]):
            raise ValueError(
                f"line {number} has more cells than the header: put quotes around those that hold the separator"
            )
        return True


def find_table(
    head: Sequence[str], name_columns: Callable[[list[str]], list[str]], is_header: Callable[[set[str]], bool]
) -> Table | None:
    """The table under the first line whose columns' names satisfy `is_header`. An unknown column's name is ""."""
    for number, line in enumerate(head, 1):
        for delimiter in _DELIMITERS:
            headings = split(line.lstrip("\ufeff#"), delimiter)
            if not is_header(set(name_columns(headings))):
                continue
            if has_units := _UNITS.fullmatch("".join(head[number : number + 1])):
                for at, unit in enumerate(split(has_units[0], delimiter)[: len(headings)]):
                    headings[at] += f" ({unit})" * bool(unit)
            places: dict[str, int] = {}
            for at, name in enumerate(name_columns(headings)):
                if name and places.setdefault(name, at) != at:
                    raise ValueError(
                        f"line {number}: {headings[places[name]]!r} and {headings[at]!r} are both the {name}"
                    )
            return Table(delimiter, headings, places, number + bool(has_units))
    return None


def split(line: str, delimiter: str) -> list[str]:
    """One line's cells, or none if it is not CSV."""
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return []


def words(heading: str) -> str:
    """In lower case, with single spaces between them."""
    return " ".join(re.findall(r"[^\W_º]+", heading.lower()))


def name_column(patterns: Mapping[str, str], heading: str) -> str:
    """The first name whose regular expression matches the heading's `words` before any bracket, or ""."""
    plain = words(re.sub(r"[(\[].*", "", heading))
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, plain)), "")
