# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Transmissions as a table for spreadsheets, and as lines of bearing for map programs."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from typing import Any

import ujson

from ...core.location.geodesy import destination
from ..bearing_records import csv_cell
from ..location.geojson import continuous, feature
from .rows import Transmission

_COLUMNS = ("time", *Transmission._fields)
_LINE = 2000.0  # metres


def csv_text(transmissions: Iterable[Transmission]) -> Iterator[str]:
    yield ",".join(_COLUMNS) + "\n"
    for each in transmissions:
        yield ",".join(map(csv_cell, _values(each))) + "\n"


def geojson_text(transmissions: Iterable[Transmission]) -> Iterator[str]:
    """A line from the station along each bearing; without a heading a point, and without a position no geometry."""
    yield '{"type": "FeatureCollection", "features": ['
    for index, each in enumerate(transmissions):
        yield "," * bool(index) + "\n" + ujson.dumps(_feature(each), allow_nan=False)
    yield "\n]}\n"


def _values(transmission: Transmission) -> list[Any]:
    time = datetime.fromtimestamp(transmission.start, timezone.utc).isoformat(timespec="milliseconds")
    return [time.replace("+00:00", "Z"), *transmission]


def _feature(each: Transmission) -> dict[str, Any]:
    properties = dict(zip(_COLUMNS, _values(each), strict=True))
    if each.latitude is None or each.longitude is None:
        return feature("Point", [], properties) | {"geometry": None}
    if each.compass is None:
        return feature("Point", [each.longitude, each.latitude], properties)
    ends = destination((each.latitude, each.longitude), each.compass, [0, _LINE])
    return feature("LineString", continuous(*ends, each.longitude)[:, ::-1].tolist(), properties)
