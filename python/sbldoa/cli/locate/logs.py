# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads the files of `sbldoa locate` into locators."""

import argparse
import bz2
import gzip
import io
import lzma
import sys
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from ...core import checks
from ...core.location.locator import STATION_ERROR, Finding, Locator
from ...core.location.trail import Trail
from ...core.records.frequencies import MAX_FREQUENCIES
from ...core.records.record import ABSENT, Record
from ...io.formats.errors import blamed_on
from ...io.location.bearing_reader import BearingReader
from ..support.console import Progress

_PROGRESS_RECORDS = 4096
_COMPRESSIONS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class Logs:
    """Making one reads them all. Each typed `target` has a locator of its own."""

    def __init__(self, args: argparse.Namespace) -> None:
        error = checks.positive_or_none("--station-error", args.station_error) or STATION_ERROR
        checks.positive_number("--bearing-std", args.bearing_std)
        self._args = args
        self._placed = {name: (position, heading) for name, position, heading in args.station}
        self._unused = set(self._placed)
        self._locators: defaultdict[str, Locator] = defaultdict(partial(Locator, error))
        self._unplaced = 0
        self.trails: defaultdict[str, Trail] = defaultdict(Trail)
        with Progress(sum(Path(log).stat().st_size for log in args.logs if log != "-") or 1) as progress:
            for log in args.logs:
                with blamed_on("standard input" if log == "-" else log):
                    self._read(log, progress)
        if self._unused:
            raise ValueError(f"--station names {min(self._unused)!r}, which is neither a log nor a station in one")
        if not self.findings():
            raise ValueError(
                "no bearing has a position and a heading: log them with --gpsd or --track, or give --station"
                if self._unplaced
                else "there is no bearing to locate from"
            )

    def findings(self) -> list[Finding]:
        findings = []
        for name, locator in self._locators.items():
            for finding in locator.findings():
                finding.fixes[:] = [fix._replace(name=name) for fix in finding.fixes]
                findings.append(finding)
        return findings

    def remarks(self) -> Iterator[str]:
        if self._unplaced:
            yield f"note: records without a position or a heading are left out ({self._unplaced})"
        for name, locator in self._locators.items():
            if locator.forgotten:
                yield f"warning: more than {MAX_FREQUENCIES} frequencies: the least heard are left out"
            for frequency, fixes, _, _ in locator.findings():
                if not fixes:
                    which = f" for {name}" * bool(name) + (
                        "" if frequency is None else f" on {frequency / 1e6:.4f} MHz"
                    )
                    yield f"no fix{which}: {fixes.reason}"

    def _read(self, log: str, progress: Progress) -> None:
        unpack = _COMPRESSIONS.get(Path(log).suffix.lower(), nullcontext)
        with nullcontext(sys.stdin.buffer) if log == "-" else Path(log).open("rb") as stored, unpack(stored) as plain:
            # Another encoding garbles only names and degree signs.
            text = io.TextIOWrapper(plain, encoding="utf-8-sig", errors="replace")
            reader, count, done = BearingReader(text, self._args.bearing_std, self._args.declination), 0, 0
            try:
                for count, record in enumerate(reader, 1):
                    self._add(record, log)
                    if not count % _PROGRESS_RECORDS and log != "-" and stored.seekable():
                        before, done = done, stored.tell()
                        progress.advance(done - before)
            except (OSError, lzma.LZMAError, zlib.error) as error:
                raise ValueError(f"it cannot be read: {error}") from None
            finally:
                text.detach()  # standard input stays open
        if reader.damaged and not count:
            raise ValueError(reader.first_damage)
        if reader.damaged:
            lines = f"{reader.damaged} damaged line{'s' * (reader.damaged > 1)}"
            warnings.warn(f"{log} has {lines}, and the rest is read ({reader.first_damage})", stacklevel=1)

    def _add(self, record: Record, log: str) -> None:
        name = record.station or ""
        if self._placed and (known := self._placed.keys() & {name, log, Path(log).name}):
            self._unused -= known
            (latitude, longitude), heading = self._placed[name if name in known else min(known)]
            record = record._replace(latitude=latitude, longitude=longitude, heading=heading, compass=ABSENT)
        if record.angles:
            self._locators[record.target or ""].add(record)
            self._unplaced += record.latitude is None or record.longitude is None or not record.bearings
        if record.latitude is not None and record.longitude is not None:
            name = name or Path(log).name * (len(self._args.logs) > 1)
            self.trails[name].add((record.latitude, record.longitude))
