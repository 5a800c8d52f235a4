# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings with known errors: from roofs, from drives in open country, and by hand."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

Random = np.random.Generator


class Scene(NamedTuple):
    """Places are complex metres, north + j east, and errors are degrees."""

    stations: Any
    emitters: Any
    heard: Any
    """What each bearing points at: an emitter, or a building that reflects one."""
    errors: Any
    stated: float


def _polar(metres: Any, radians: Any) -> Any:
    return metres * np.exp(1j * radians)


def _emitters(rng: Random, count: int) -> Any:
    return _polar(3000.0 * np.arange(count), rng.uniform(0, 2 * np.pi))


def roofs(rng: Random, count: int, emitters: int = 1) -> Scene:
    around = rng.uniform(0, 2 * np.pi) + (np.arange(count) + rng.uniform(-0.25, 0.25, count)) * 2 * np.pi / max(
        count, 4
    )
    stations, places = np.tile(_polar(rng.uniform(4e3, 10e3, count), around), 80), _emitters(rng, emitters)
    errors = np.tile(rng.normal(0, 2, count), 80) + rng.normal(0, 1, len(stations))
    errors += rng.uniform(0, 360, len(stations)) * (rng.random(len(stations)) < 0.15)
    return Scene(stations, places, rng.choice(places, len(stations)), errors, np.hypot(2, 1))


def drive(rng: Random, emitters: int = 1, heading_error: float = 0.0) -> Scene:
    streets = np.repeat(np.cumsum(rng.normal(0, 1, 8)), 50)
    stations, places = np.cumsum(_polar(20, streets)), _emitters(rng, emitters)
    stations += places.mean() - stations.mean() + _polar(1500, rng.uniform(0, 2 * np.pi))
    buildings = np.repeat(stations[::16] + _polar(rng.uniform(50, 800, 25), rng.uniform(0, 2 * np.pi, 25)), 16)
    heard = np.where(np.repeat(rng.random(25) < 0.3, 16), buildings, rng.choice(places, 400))
    errors = rng.normal(0, heading_error) + np.repeat(rng.normal(0, 2, 25), 16) + rng.normal(0, 2, 400)
    return Scene(stations, places, heard, errors, float(np.linalg.norm([2, 2, heading_error])))


def behind_a_building(rng: Random) -> Scene:
    """The first 1 to 4 km of a drive, of which a third to two thirds, in one piece, hear only one building."""
    whole, count = drive(rng), rng.integers(50, 200)
    stations, heard, length = whole.stations[:count], whole.heard[:count], round(count * rng.uniform(1 / 3, 2 / 3))
    first = rng.integers(count - length)
    building = stations[first + length // 2] + _polar(rng.uniform(100, 600), rng.uniform(0, 2 * np.pi))
    heard[first : first + length] = building
    return whole._replace(stations=stations, heard=heard, errors=whole.errors[:count])


def hand_held(rng: Random, count: int = 3, error: float = 6.0, wild: float = 0.0) -> Scene:
    around = rng.uniform(0, 2 * np.pi) + (np.arange(count) + rng.uniform(-0.3, 0.3, count)) * 3 / count
    errors = rng.normal(0, error, count) + rng.uniform(0, 360, count) * (rng.random(count) < wild)
    return Scene(_polar(rng.uniform(300, 900, count), around), np.zeros(1), 0j, errors, 6.0)


SCENES: dict[str, Callable[[Random], Scene]] = {
    "2 roofs": partial(roofs, count=2),
    "4 roofs": partial(roofs, count=4),
    "3 roofs, 2 emitters": partial(roofs, count=3, emitters=2),
    "4 roofs, 2 emitters": partial(roofs, count=4, emitters=2),
    "drive": drive,
    "drive, heading 3° out": partial(drive, heading_error=3.0),
    "drive, 2 emitters": partial(drive, emitters=2),
    "short drive, half of it hearing one building": behind_a_building,
    "3 hand-held": hand_held,
    "4 hand-held, 15° out": partial(hand_held, count=4, error=15.0),
    "6 hand-held, 10° out, 1 in 10 wild": partial(hand_held, count=6, error=10.0, wild=0.1),
}
