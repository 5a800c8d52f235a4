# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Lists of a sweep's recordings and their bearings, as a spreadsheet saves them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .location.coordinates import parse_degrees
from .typed_table import TITLE_LINES, Table, find_table, name_column

SUFFIXES = (".csv", ".tsv", ".txt")

_MAX_CHARACTERS = 1 << 24
_COLUMNS = {
    "file": r"(recording |capture )?(file ?)?(file|name|path)s?|recordings?|captures?",
    "bearing": r"(true |emitter )?(bearing|angle|azimuth|direction)s?( in)?( deg| degrees)?|degrees",
    "calibration": r"calibration( file)?",
}


class Listed(NamedTuple):
    recording: str
    bearing: float | None
    calibration: str | None = None


def read_sweep_list(path: str | os.PathLike[str]) -> list[Listed]:
    """The columns `file`, `bearing` and, if it is there, `calibration`. Files are looked for beside the list."""
    path = Path(path).expanduser()
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARACTERS + 1)
        if len(text) > _MAX_CHARACTERS:
            raise ValueError("it is too long for a list of recordings")
        listed = [_listed(line, cells, path.parent) for line, cells in _rows(text)]
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not listed:
        raise ValueError(f"{path} lists no recording")
    return listed


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Without headings, the columns are the file and then its bearing."""
    lines = text.splitlines(keepends=True)
    table = find_table(
        lines[:TITLE_LINES],
        lambda headings: [name_column(_COLUMNS, heading) for heading in headings],
        lambda names: names >= {"file", "bearing"},
    )
    if table is None:
        delimiter = next((mark for mark in ";\t," if mark in text.lstrip().partition("\n")[0]), " ")
        table = Table(delimiter, ["file", "bearing"], {"file": 0, "bearing": 1})
        try:
            parse_degrees(next(table.rows(lines))[1][1], "bearing")
        except (StopIteration, ValueError):
            raise ValueError("it needs a row of headings, with the columns file and bearing") from None
    rows = ((line, table.known(cells)) for line, cells in table.rows(lines))
    # A remark under the headings has no file and no digit.
    return (row for row in rows if "file" in row[1] or re.search(r"\d", row[1].get("bearing", "")))


def _listed(line: int, cells: dict[str, str], folder: Path) -> Listed:
    if missing := [name for name in ("file", "bearing") if name not in cells]:
        raise ValueError(f"line {line} has no {missing[0]}")
    try:
        bearing = parse_degrees(cells["bearing"], "bearing")
    except ValueError:
        raise ValueError(f"line {line}: {cells['bearing']!r} is no bearing: write degrees, like -47.5") from None
    files = {
        name: str(folder / Path(cell.replace("\\", "/")).expanduser())
        for name, cell in cells.items()
        if name != "bearing"
    }
    return Listed(files["file"], bearing, files.get("calibration"))
