# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A log file of bearing records that replaces nothing and holds only whole lines."""

import itertools
import os
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO
from pathlib import Path

from ..core.records.record import Record
from .bearing_records import FORMATS

_RECORDS_A_WRITE = 8


class BearingFile:
    """Creates `path`, or if that exists the first free name with -1, -2 and so on before the extension.

    `file_format` is "jsonl" or "csv". Unless it is given, only a name that ends in .csv is CSV.
    """

    def __init__(self, path: str | os.PathLike[str], file_format: str | None = None) -> None:
        wanted = Path(path).expanduser()
        if wanted.is_dir():
            raise ValueError(f"the log needs a file's name, not {os.fspath(path)!r}")
        file_format = file_format or ("csv" if wanted.suffix.lower() == ".csv" else "jsonl")
        if file_format not in FORMATS:
            raise ValueError(f"file_format must be 'jsonl' or 'csv', not {file_format!r}")
        header, self._text_of = FORMATS[file_format]
        self.path, self._file = create_numbered(wanted)
        self._size = 0
        self._append(header)

    def write(self, records: Iterable[Record]) -> None:
        texts = map(self._text_of, records)
        while text := "".join(itertools.islice(texts, _RECORDS_A_WRITE)):
            self._append(text)

    def close(self) -> None:
        self._file.close()

    def _append(self, text: str) -> None:
        """Nothing is buffered, so a process that is killed leaves no record half written."""
        data = rest = text.encode()
        try:
            while rest:  # a write is only short when the disk is full, and the next one says so
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._file.truncate(self._file.seek(self._size))
            raise OSError(error.errno, error.strerror, os.fspath(self.path)) from None
        self._size += len(data)


def create_numbered(wanted: Path) -> tuple[Path, FileIO]:
    """Create `wanted`, or else the first free name with -1, -2 and so on before the extension."""
    path, numbers = wanted, itertools.count(1)
    while True:
        with suppress(FileExistsError):
            return path, FileIO(path, "x")
        path = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")
