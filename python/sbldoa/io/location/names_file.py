# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a user's list of named frequencies, such as a study's collars."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ...core.records.frequencies import same_frequency
from ..formats.errors import blamed_on
from ..typed_table import TITLE_LINES, find_table, name_column
from .typed_bearings import parse_frequency

_COLUMNS = {
    "frequency": r"((tag|collar) )?freq(uency)?( [kmg]?hz)?|[kmg]hz",
    "name": r"((animal|tag|collar|channel) )?name|label|target|tag|animal|collar|fox|beacon|call ?sign",
}
_PLAIN = re.compile(
    r'"?(\d+(?:[.,]\d+)?(?:e\+?\d+)?(?: ?[kmg]?hz|[kMG])?)"?(?:[\s,;|:]+(?:=\s+)?|=\s*)"?(.+?)"?[\s,;]*', re.IGNORECASE
)


def load_names(path: str | os.PathLike[str]) -> dict[float, str]:
    """Names by frequency in Hz, from lines like `150.012 Bear 7`, or from a table headed `frequency` and `name`."""
    # Another encoding garbles only the names.
    lines = Path(path).expanduser().read_text("utf-8-sig", "replace").splitlines(keepends=True)
    rows = []
    with blamed_on(os.fspath(path)):
        for number, frequency, heading, name in _rows(lines):
            with blamed_on(f"{os.fspath(path)}: line {number}"):
                if not (hertz := parse_frequency(frequency, heading)) or not name:
                    raise ValueError("it needs a frequency above zero, and a name")
                rows.append((hertz, " ".join(name.split()), number))
        if not rows:
            raise ValueError("it names no frequency")
        rows.sort()
        for (one, name, number), (other, rival, again) in pairwise(rows):
            if name != rival and same_frequency(one, None, other, None):
                raise ValueError(f"lines {number} and {again} give one frequency two names")
    return {frequency: name for frequency, name, _ in rows}


def _rows(lines: list[str]) -> Iterator[tuple[int, str, str, str]]:
    """Each one's line number, frequency, heading over that, and name."""
    if table := find_table(lines[:TITLE_LINES], _name_columns, lambda names: names >= set(_COLUMNS)):
        heading = table.headings[table.places["frequency"]].lower()
        for number, cells in table.rows(lines):
            yield number, cells[table.places["frequency"]], heading, cells[table.places["name"]]
        return
    for number, line in enumerate(map(str.strip, lines), 1):
        if match := _PLAIN.fullmatch(line):
            yield number, match[1], "", match[2]
        elif line.strip(",;") and not line.startswith("#"):
            raise ValueError(f"line {number} must be like '150.012 Bear 7', in UTF-8, or under 'frequency,name'")


def _name_columns(headings: list[str]) -> list[str]:
    """Beside a column headed `name`, one headed `collar` is some other number."""
    names = [name_column(_COLUMNS, heading) for heading in headings]
    plain = [name == "name" and "name" in heading.lower() for name, heading in zip(names, headings, strict=True)]
    return ["" if name == "name" and any(plain) and not own else name for name, own in zip(names, plain, strict=True)]
