# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Fixes and maps as GeoJSON (RFC 7946), which puts the longitude first."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import ujson
from numpy.typing import ArrayLike

from ...core.array.geometry import wrap_degrees
from ...core.location.bearings import Floats
from ...core.location.fixes import Fix, Target
from ...core.location.geodesy import destination

_CORNERS = 72
_DECIMALS = 7  # a centimetre
_POINTER = 500.0  # metres, of the line that shows which way to go


def target_features(target: Target) -> list[dict[str, Any]]:
    """The property `kind` says what each is: `fix` and `ellipse`, or else `direction`, and then `probability`."""
    known = {"frequency": target.frequency, "name": target.name}
    meridian = target.station[1] if target.fix is None else target.fix.longitude
    if target.fix is None:
        line = continuous(*pointer(target), meridian)[:, ::-1].tolist()
        way = {"direction": target.direction, "direction_std": target.direction_std, "reason": target.reason}
        features = [feature("LineString", line, {"kind": "direction"} | known | way)]
    else:
        features = fix_features(target.fix)
    for share, area in target.map.contours().items():
        polygons = [
            [continuous(ring[:, 0], ring[:, 1], meridian)[:, ::-1].tolist() for ring in polygon] for polygon in area
        ]
        features.append(feature("MultiPolygon", polygons, {"kind": "probability", "share": share} | known))
    return features


def fix_features(fix: Fix) -> list[dict[str, Any]]:
    place = [round(fix.longitude, _DECIMALS), round(fix.latitude, _DECIMALS)]
    ring = continuous(*ellipse_outline(fix), fix.longitude)[:, ::-1].tolist()
    return [
        feature("Point", place, {"kind": "fix"} | fix._asdict()),
        feature("Polygon", [ring], {"kind": "ellipse"} | fix._asdict()),
    ]


def geojson_text(emitters: Iterable[list[dict[str, Any]]]) -> str:
    """A FeatureCollection of each emitter's features, whose property `fix` numbers the emitters from 1."""
    features = [
        each | {"properties": {"fix": number} | each["properties"]}
        for number, own in enumerate(emitters, 1)
        for each in own
    ]
    text = ujson.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False)
    return f"{text}\n"


def ellipse_outline(fix: Fix) -> tuple[Floats, Floats]:
    """The latitudes and longitudes of a closed, anticlockwise ring."""
    turn = -2 * np.pi * (np.arange(_CORNERS + 1) % _CORNERS) / _CORNERS
    offsets = fix.major_m * np.cos(turn) + 1j * fix.minor_m * np.sin(turn)
    return destination(fix[:2], fix.major_bearing + np.degrees(np.angle(offsets)), abs(offsets))


def pointer(target: Target) -> tuple[Floats, Floats]:
    """The latitudes and longitudes of a line from the station, the way to go."""
    return destination(target.station, target.direction, [0, _POINTER])


def continuous(latitudes: ArrayLike, longitudes: ArrayLike, meridian: float) -> Floats:
    """Rows of (latitude, longitude) that run on past ±180 near `meridian`, so that no line is drawn round the world."""
    unbroken = wrap_degrees(np.asarray(longitudes, float), meridian)
    return np.column_stack([latitudes, unbroken]).round(_DECIMALS)


def feature(shape: str, coordinates: list[Any], properties: dict[str, Any]) -> dict[str, Any]:
    known = {key: value for key, value in properties.items() if value not in (None, "", ())}
    return {"type": "Feature", "geometry": {"type": shape, "coordinates": coordinates}, "properties": known}
