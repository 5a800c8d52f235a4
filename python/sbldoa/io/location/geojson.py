# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Fixes as GeoJSON (RFC 7946), which puts the longitude first."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.array.geometry import wrap_degrees
from ...core.location.fixes import Fix
from ...core.location.geodesy import destination
from ...core.location.sample import Floats

_CORNERS = 72
_DECIMALS = 7  # a centimetre


def fixes_geojson(fixes: Iterable[Fix]) -> dict[str, Any]:
    """A FeatureCollection with a point and a 95% ellipse for each fix. The property `kind` says which is which."""
    features = []
    for number, fix in enumerate(fixes, 1):
        properties = {"fix": number} | {key: value for key, value in fix._asdict().items() if value not in (None, "")}
        place = [round(fix.longitude, _DECIMALS), round(fix.latitude, _DECIMALS)]
        ring = continuous(*ellipse_outline(fix), fix.longitude)[:, ::-1].tolist()
        features.append(_feature("Point", place, {"kind": "fix"} | properties))
        features.append(_feature("Polygon", [ring], {"kind": "ellipse"} | properties))
    return {"type": "FeatureCollection", "features": features}


def geojson_text(collection: dict[str, Any]) -> str:
    return json.dumps(collection, allow_nan=False) + "\n"


def ellipse_outline(fix: Fix) -> tuple[Floats, Floats]:
    """The latitudes and longitudes of a closed, anticlockwise ring."""
    turn = -2 * np.pi * (np.arange(_CORNERS + 1) % _CORNERS) / _CORNERS
    offsets = fix.major_m * np.cos(turn) + 1j * fix.minor_m * np.sin(turn)
    return destination(fix[:2], fix.major_bearing + np.degrees(np.angle(offsets)), abs(offsets))


def continuous(latitudes: ArrayLike, longitudes: ArrayLike, meridian: float) -> Floats:
    """Rows of (latitude, longitude) that run on past ±180 near `meridian`, so that no line is drawn round the world."""
    unbroken = wrap_degrees(np.asarray(longitudes, float), meridian)
    return np.column_stack([latitudes, unbroken]).round(_DECIMALS)


def _feature(shape: str, coordinates: list[Any], properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "Feature", "geometry": {"type": shape, "coordinates": coordinates}, "properties": properties}
