# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a table as people type it or a spreadsheet saves it."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple, TextIO

_DELIMITERS = ",;\t| "
_TITLE_LINES = 50


class Table(NamedTuple):
    headings: dict[str, str]
    """Each known column's heading, as written."""
    rows: Iterator[tuple[int, dict[str, str]]]
    """Each row's line number, and those of its known cells that are not empty."""


def read_table(file: TextIO, columns: Mapping[str, str], is_header: Callable[[set[str]], bool]) -> Table | None:
    """The table under the first line whose known columns satisfy `is_header`, or None.

    `columns` gives each name a regular expression. It must match a heading that has been put in lower case, with
    single spaces between its words and without its part in brackets. Empty rows and those after a # are left out.
    """
    for number, line in enumerate(islice(file, _TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            cells = next(_cells([line.lstrip("\ufeff#").replace("\0", " ")], delimiter), (0, []))[1]
            found = [(name, at) for at, cell in enumerate(cells) for name in columns if _fits(columns[name], cell)]
            if is_header({name for name, _ in found}):
                places = dict(found)
                for name, at in found:
                    if at != places[name]:
                        raise ValueError(
                            f"line {number}: {cells[at]!r} and {cells[places[name]]!r} are both the {name}"
                        )
                headings = {name: cells[at] for name, at in found}
                return Table(headings, _rows(_cells(file, delimiter, number), cells, places))
    return None


def _fits(pattern: str, heading: str) -> bool:
    return bool(re.fullmatch(pattern, " ".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", heading.lower())))))


def _cells(lines: Iterable[str], delimiter: str, before: int = 0) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield before + reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise ValueError(f"line {before + reader.line_num}: {error}") from None


def _rows(
    lines: Iterator[tuple[int, list[str]]], header: list[str], places: Mapping[str, int]
) -> Iterator[tuple[int, dict[str, str]]]:
    for number, cells in lines:
        row = {name: cells[at] for name, at in places.items() if at < len(cells) and cells[at]}
        if row and cells != header and not (cells[0].startswith("#") and (len(row) < 2 or 0 in places.values())):
            if any(cells[len(header) :]):
                raise ValueError(
                    f"line {number} has more cells than the header: put quotes around those that hold the separator"
                )
            yield number, row
