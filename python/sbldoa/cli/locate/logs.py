# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads the files of `sbldoa locate` into locators."""

import argparse
import io
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...core import checks
from ...core.location.geodesy import checked_position
from ...core.location.locator import STATION_ERROR, Finding, Locator
from ...core.location.trail import Trail
from ...core.records.frequencies import MAX_FREQUENCIES
from ...io.formats.errors import blamed_on
from ...io.location.bearing_reader import Record, read_bearings
from ..support.console import Progress

_PROGRESS_LINES = 4096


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
        with Progress(sum(Path(log).stat().st_size for log in args.logs) or 1) as progress:
            for log in args.logs:
                with blamed_on(log):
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
        # Another encoding garbles only names and degree signs.
        with Path(log).open(encoding="utf-8-sig", errors="replace") as opened:
            file = opened if opened.seekable() else io.StringIO(opened.read())
            done = 0
            for line, record in read_bearings(file, self._args.bearing_std, self._args.declination):
                try:
                    self._add(record, log)
                except (AttributeError, KeyError, TypeError, ValueError) as error:
                    raise ValueError(f"line {line}: {error}") from None
                if file is opened and not line % _PROGRESS_LINES:
                    before, done = done, os.lseek(opened.fileno(), 0, os.SEEK_CUR)
                    progress.advance(done - before)

    def _add(self, record: Record, log: str) -> None:
        name = str(record.get("station", ""))
        if self._placed and (known := self._placed.keys() & {name, log, Path(log).name}):
            self._unused -= known
            (latitude, longitude), heading = self._placed[name if name in known else min(known)]
            record.pop("compass", None)
            record |= {"latitude": latitude, "longitude": longitude, "heading": heading}
        if record["angles"]:
            self._locators[str(record.get("target", ""))].add(record)
            self._unplaced += "latitude" not in record or not ("heading" in record or "compass" in record)
        if "latitude" in record:
            name = name or Path(log).name * (len(self._args.logs) > 1)
            self.trails[name].add(checked_position((record["latitude"], record["longitude"])))
