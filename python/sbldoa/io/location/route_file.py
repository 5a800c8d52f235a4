# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a GPS track: GPX, or a log of NMEA sentences."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pynmea2

from ...core.location.route import Report, Route
from ..times import unix_time

_KNOT = 1852 / 3600  # m/s
_DAY = 86400
_SENTENCE = re.compile(r"\$\w{5},[^$*\0]*(?:\*\w{0,2})?")

_Readings = tuple[list[Report], list[tuple[float, float]]]
"""Positions, and a compass's (time, heading)."""


def load_route(path: str | os.PathLike[str]) -> Route:
    """The route in a .gpx file or, under any other name, an NMEA log. Its times are seconds since 1970."""
    file = Path(path).expanduser()
    route = Route()
    try:
        reports, headings = _read_gpx(file) if file.suffix.lower() == ".gpx" else _read_nmea(file)
        for report in sorted(reports, key=lambda each: each.time):
            route.add(report)
    except (ValueError, ET.ParseError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    for time, heading in sorted(headings):
        route.add_heading(time, heading)
    return route


def _read_gpx(file: Path) -> _Readings:
    reports = []
    try:
        for point in (each for _, each in ET.iterparse(file) if each.tag.rpartition("}")[2] == "trkpt"):
            # GPX 1.0 has speed and course beside the time, and GPX 1.1 in extensions.
            fields = {child.tag.rpartition("}")[2]: (child.text or "").strip() for child in point.iter()}
            if fields.get("time") and fields.get("fix") != "none":
                speed, course = (float(fields[name]) if fields.get(name) else None for name in ("speed", "course"))
                latitude, longitude = (float(point.get(name, "nan")) for name in ("lat", "lon"))
                reports.append(Report(float(unix_time(fields["time"])), latitude, longitude, speed, course))
            point.clear()
    except ET.ParseError as error:
        if not reports:
            raise
        warnings.warn(f"{file} is damaged ({error}): the {len(reports)} points before that are read", stacklevel=1)
    if not reports:
        raise ValueError("it has no track point with a time: export the recorded track, not a planned route")
    return reports, []


def _read_nmea(file: Path) -> _Readings:
    """RMC has the date, speed and course. GGA, GNS and GLL serve where it is missing, and HDT is a compass's."""
    reports: dict[float, Report] = {}
    headings: dict[float, list[float]] = {}
    latest = None
    for sentence in _sentences(file):
        with suppress(TypeError, ValueError):  # a field is empty or garbled
            if isinstance(sentence, pynmea2.RMC | pynmea2.ZDA):
                latest = _utc(datetime.combine(sentence.datestamp, sentence.timestamp))
            if isinstance(sentence, pynmea2.RMC) and sentence.is_valid and sentence.lat and latest:
                speed = None if sentence.spd_over_grnd is None else sentence.spd_over_grnd * _KNOT
                course = None if sentence.true_course is None else float(sentence.true_course)
                reports[latest] = Report(latest, sentence.latitude, sentence.longitude, speed, course)
            elif _has_position(sentence) and latest:
                of_day = _utc(datetime.combine(datetime(1970, 1, 1), sentence.timestamp))
                latest = of_day + _DAY * round((latest - of_day) / _DAY)
                reports.setdefault(latest, Report(latest, sentence.latitude, sentence.longitude))
            elif isinstance(sentence, pynmea2.HDT) and latest:
                degrees = float(sentence.heading)
                headings.setdefault(latest, []).append(degrees)
    if not reports:
        raise ValueError(
            "it has no NMEA position with a date (RMC, or ZDA with GGA, GNS or GLL), and its name does not end in .gpx"
        )
    return list(reports.values()), _spread(headings)


def _has_position(sentence: pynmea2.NMEASentence) -> bool:
    if isinstance(sentence, pynmea2.GNS):  # a letter for each constellation, where N is for no fix
        return bool(sentence.mode_indicator.strip("N") and sentence.lat)
    return bool(isinstance(sentence, pynmea2.GGA | pynmea2.GLL) and sentence.is_valid and sentence.lat)


def _spread(headings: dict[float, list[float]]) -> list[tuple[float, float]]:
    """HDT has no time. Those that follow one fix were taken evenly until the next."""
    times = sorted(headings)
    interval = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    return [(time + interval * n / len(each), each[n]) for time, each in headings.items() for n in range(len(each))]


def _sentences(file: Path) -> Iterator[pynmea2.NMEASentence]:
    """A serial line's log holds broken sentences, and may have other text or binary between them.

    A torn one can still make sense. So once a sentence has had a checksum, all of its type need one.
    """
    damaged, checked = 0, set()
    with file.open(encoding="ascii", errors="replace") as lines:
        for text in (text for line in lines for text in _SENTENCE.findall(line)):
            if "*" in text:
                checked.add(text[:6])
            try:
                yield pynmea2.parse(text.strip(), check=text[:6] in checked)
            except (pynmea2.ParseError, LookupError) as error:
                damaged += not isinstance(error, pynmea2.SentenceTypeError)
    if damaged:
        warnings.warn(f"{file}: damaged sentences are left out ({damaged})", stacklevel=1)


def _utc(moment: datetime) -> float:
    return moment.replace(tzinfo=timezone.utc).timestamp()
