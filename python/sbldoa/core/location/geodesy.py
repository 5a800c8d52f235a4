# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Courses and distances on WGS 84, for numbers or arrays. A course is degrees east of north."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


def checked_position(position: Any) -> tuple[float, float]:
    """(latitude, longitude) as floats. Raises ValueError if that is no place on Earth."""
    try:
        latitude, longitude = map(float, () if isinstance(position, str) else position)
    except (TypeError, ValueError):
        raise ValueError(f"a position must be (latitude, longitude) in degrees, not {position!r}") from None
    if not abs(latitude) <= 90:
        raise ValueError(f"a latitude must be from -90 to 90 degrees, not {latitude:g}")
    if not abs(longitude) <= 360:
        raise ValueError(f"a longitude must be from -180 to 180 degrees, not {longitude:g}")
    return latitude, longitude


def geodesic(start: tuple[ArrayLike, ArrayLike], end: tuple[ArrayLike, ArrayLike]) -> tuple[Any, Any, Any]:
    """From one (latitude, longitude) to another: the course on leaving, the course on arriving, and the metres."""
    leaving, back, metres = _broadcast(_earth().inv, start[1], start[0], end[1], end[0])
    return leaving % 360, back + 180, metres


def destination(start: tuple[ArrayLike, ArrayLike], course: ArrayLike, metres: ArrayLike) -> tuple[Any, Any]:
    """The (latitude, longitude) that lies `metres` from `start` along `course`."""
    longitude, latitude, _ = _broadcast(_earth().fwd, start[1], start[0], course, metres)
    return latitude, longitude


class Plane(NamedTuple):
    """The azimuthal equidistant map about a place. Points are metres north + j east, so an argument is a course."""

    latitude: float
    longitude: float

    @classmethod
    def amid(cls, latitudes: Any, longitudes: Any) -> "Plane":
        """About the mean of these places, also across the date line."""
        north, east = np.radians([latitudes, longitudes])
        flat = np.sum(np.cos(north) * np.exp(1j * east))
        return cls(float(np.degrees(np.arctan2(np.sin(north).sum(), abs(flat)))), float(np.angle(flat, deg=True)))

    def points(self, latitudes: Any, longitudes: Any) -> tuple[Any, Any]:
        """The points, and the degrees to add to a course there to have it on the plane."""
        leaving, arriving, metres = geodesic(self, (latitudes, longitudes))
        return metres * np.exp(1j * np.radians(leaving)), (leaving - arriving) * (metres > 0)

    def positions(self, points: Any) -> tuple[Any, Any]:
        return destination(self, np.angle(points, deg=True), abs(points))


@functools.cache
def _earth() -> Any:
    # Debian's pyproj misses its map projections' data from a virtual environment. Geodesics need none.
    warnings.filterwarnings("ignore", "Valid PROJ data directory not found")
    from pyproj import Geod  # slow to load, and most commands never get here

    return Geod(ellps="WGS84")


def _broadcast(solve: Callable[..., Any], *values: Any) -> Any:
    """pyproj does not broadcast, and takes an array of one value for a number."""
    if all(isinstance(value, float) for value in values):
        return solve(*values)
    arrays = np.broadcast_arrays(*values)
    if arrays[0].size == 1:
        return [np.full(arrays[0].shape, answer)[()] for answer in solve(*(array.item() for array in arrays))]
    return solve(*map(np.array, arrays))
