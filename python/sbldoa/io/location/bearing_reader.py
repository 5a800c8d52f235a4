# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads bearings back as records, a line at a time: our logs, KrakenSDR's, or a table that somebody typed."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TextIO

from ...core.records.decoder import as_record
from ...core.records.record import Record
from ..bearing_records import CSV_COLUMNS, record_from_cells
from ..kraken import doa_log
from ..typed_table import TITLE_LINES, Table, find_table, split, words
from .headings import name_columns
from .typed_bearings import TypedBearings, is_header

_LONGEST_LINE = 1 << 17  # characters; a record of 256 emitters is shorter
_LOG_HEADER = re.compile(r'"?station\W{1,4}offset\W.*')


class BearingReader:
    """Iterate over it once for the records of `file`. A file that cannot be read raises ValueError.

    `bearing_std` serves bearings that state no error, and `declination` turns typed ones from magnetic to true.

    Attributes:
        damaged: how many lines were torn, padded with NULs or garbled. Whole records on them are still read.
        first_damage: the first one's number and fault, in words.
    """

    def __init__(self, file: TextIO, bearing_std: float, declination: float | None) -> None:
        self._file, self._bearing_std, self._declination = file, bearing_std, declination
        self.damaged, self.first_damage = 0, ""
        self._last_damaged = 0

    def __iter__(self) -> Iterator[Record]:
        lines = self._lines()
        head = list(islice(lines, TITLE_LINES))
        lines, plain = chain(head, lines), [line.rpartition("\0")[2] for line in head]
        if any(line.replace("\0", "").lstrip().startswith("{") for line in head):
            return self._log(lines, _json_record, lambda line: re.split(r'\0+|(?=\{\s*")', line))
        if mark := next(filter(None, map(doa_log.MARK.search, head)), None):
            return self._kraken_log(lines, mark[1])
        if table := find_table(plain, _log_columns, _is_log_header):
            return self._csv_log(lines, table)
        if table := find_table(plain, name_columns, is_header):
            return TypedBearings(table, self._bearing_std, self._declination).records(self._unpadded(lines, table))
        if not head:
            raise ValueError("it is empty")
        raise ValueError("it needs a header with latitude, longitude and bearing, and to be CSV in UTF-8")

    def _lines(self) -> Iterator[str]:
        """Of a line that is too long, such as a run of NULs, only the end is kept."""
        number, line = 1, ""
        try:
            while piece := self._file.readline(_LONGEST_LINE):
                line = line[-_LONGEST_LINE:] + piece
                if piece.endswith("\n"):
                    yield line
                    number, line = number + 1, ""
        except EOFError:
            self._note_damage(number, "the compressed file is cut short")
        if line:
            yield line

    def _note_damage(self, number: int, fault: object) -> None:
        self.first_damage = self.first_damage or f"line {number}: {fault}"
        self.damaged, self._last_damaged = self.damaged + (number != self._last_damaged), number

    def _log(
        self, lines: Iterable[str], parse: Callable[[str], Record | None], salvage: Callable[[str], Iterable[str]]
    ) -> Iterator[Record]:
        """After a power cut, the next record follows on the torn line. `salvage` gives the parts that may be whole."""
        for number, line in enumerate(lines, 1):
            records = []
            try:
                if "\0" in line:
                    raise ValueError("it holds NUL bytes")
                records.append(parse(line) if line.strip("\ufeff \t\n") else None)
            except ValueError as error:
                self._note_damage(number, error)
                for part in salvage(line):
                    with suppress(ValueError):
                        records.append(parse(part))
            yield from filter(None, records)

    def _kraken_log(self, lines: Iterable[str], delimiter: str) -> Iterator[Record]:
        def parse(line: str) -> Record:
            return doa_log.record_from_kraken(split(line, delimiter), self._bearing_std)

        return self._log(lines, parse, lambda line: _last_cells(line, delimiter, doa_log.CELLS))

    def _csv_log(self, lines: Iterable[str], table: Table) -> Iterator[Record]:
        def parse(line: str) -> Record | None:
            nonlocal table
            if header := _LOG_HEADER.search(line):  # a later run's, which may have more columns
                table = find_table([header[0]], _log_columns, _is_log_header) or table
                if line[: header.start()].strip("\ufeff"):
                    raise ValueError("it is cut short")
                return None
            if not any(cells := split(line.replace("−", "-"), table.delimiter)):
                return None
            if len(cells) < len(table.headings) or any(cells[len(table.headings) :]):
                raise ValueError(f"it has {len(cells)} cells, and the header has {len(table.headings)}")
            return record_from_cells(table.known(cells))

        lines = chain([""] * table.skipped, islice(lines, table.skipped, None))
        return self._log(lines, parse, lambda line: _last_cells(line, table.delimiter, len(table.headings)))

    def _unpadded(self, lines: Iterable[str], table: Table) -> Iterator[str]:
        """Nothing shows whether a typed row before NULs is whole. One after them is, if it has all its cells."""
        for number, line in enumerate(lines, 1):
            _, padded, rest = line.rpartition("\0")
            if padded:
                self._note_damage(number, "it holds NUL bytes")
            yield "" if padded and len(split(rest, table.delimiter)) != len(table.headings) else rest


def _json_record(line: str) -> Record:
    try:
        return as_record(json.loads(line.strip("\ufeff, \n")))
    except (json.JSONDecodeError, RecursionError):
        raise ValueError("it is no whole JSON object") from None


def _is_log_header(names: set[str]) -> bool:
    return {"angle", "offset"} <= names


def _log_columns(headings: list[str]) -> list[str]:
    return [name if (name := words(each).replace(" ", "_")) in CSV_COLUMNS else "" for each in headings]


def _last_cells(line: str, delimiter: str, count: int) -> list[str]:
    """Each part between NULs, cut to its last `count` cells."""
    return [delimiter.join(part.split(delimiter)[-count:]) for part in re.split("\0+", line)]
