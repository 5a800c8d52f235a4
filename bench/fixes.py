# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures `locate` on random, simulated scenes, and the locator and tracker over a day of bearings."""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.location.geodesy import destination, geodesic
from tqdm import tqdm

from markdown_tables import publish, table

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


def hand_held(rng: Random) -> Scene:
    stations = _polar(rng.uniform(300, 900, 3), rng.uniform(0, 2 * np.pi) + np.arange(3) + rng.uniform(-0.3, 0.3, 3))
    return Scene(stations, np.zeros(1), 0j, rng.normal(0, 6, 3), 6.0)


SCENES: dict[str, Callable[[Random], Scene]] = {
    "2 roofs": partial(roofs, count=2),
    "4 roofs": partial(roofs, count=4),
    "4 roofs, 2 emitters": partial(roofs, count=4, emitters=2),
    "drive": drive,
    "drive, heading 3° out": partial(drive, heading_error=3.0),
    "drive, 2 emitters": partial(drive, emitters=2),
    "3 hand-held bearings": hand_held,
}


def _on_earth(origin: tuple[float, float], points: Any) -> tuple[Any, Any]:
    return destination(origin, np.degrees(np.angle(points)), np.abs(points))


def accuracy(rng: Random, trials: int) -> str:
    rows = []
    for name, make in tqdm(SCENES.items(), disable=None):
        surplus, errors, inside, sizes = [], [], [], []
        for _ in range(trials):
            scene, place = make(rng), partial(_on_earth, (rng.uniform(-70, 70), rng.uniform(-180, 180)))
            where = place(scene.stations)
            fixes = sbldoa.locate(*where, geodesic(where, place(scene.heard))[0] + scene.errors, scene.stated)
            surplus.append(len(fixes) - len(scene.emitters))
            for fix in fixes[: len(scene.emitters)]:
                courses, _, metres = geodesic(fix[:2], place(scene.emitters))
                miss = _polar(metres, np.radians(courses - fix.major_bearing))[metres.argmin()]
                errors.append(abs(miss))
                inside.append(np.hypot(miss.real / fix.major_m, miss.imag / fix.minor_m) < 1)
                sizes.append(fix.major_m)
        shares = [f"{np.mean(each):.0%}" for each in (np.less(surplus, 0), np.greater(surplus, 0), inside)]
        rows.append((name, *shares, np.median(errors), np.median(sizes)))
    return table(("scene", "too few", "too many", "in the ellipse", "median error (m)", "median `major_m`"), rows)


def day(rng: Random, per_hour: int) -> str:
    locator, tracker, rows = sbldoa.Locator(), sbldoa.Tracker(), []
    for hour in tqdm(range(24), disable=None):
        seconds = 3600 * (hour + np.arange(per_hour) / per_hour)
        where = _on_earth((50.0, 8.0), _polar(4000 + 2000 * np.sin(seconds / 777), seconds / 400))
        bearings = geodesic(where, (50.0, 8.0))[0] + rng.normal(0, 2, per_hour)
        bearings += rng.uniform(0, 360, per_hour) * (rng.random(per_hour) < 0.1)
        frames = np.column_stack([seconds, *where, bearings]).tolist()
        marks = [time.process_time()]
        for moment, _, _, bearing in frames:
            tracker.update([bearing], [2.0], time=moment)
        marks.append(time.process_time())
        for _, north, east, bearing in frames:
            locator.add({"angles": [bearing], "angle_std": [2.0], "heading": 0.0, "latitude": north, "longitude": east})
        marks.append(time.process_time())
        locator.fixes()
        costs = np.diff([*marks, time.process_time()]) * [1e6 / per_hour, 1e6 / per_hour, 1e3]
        if hour in (0, 5, 23):
            rows.append((str(hour + 1), *costs, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))
    return table(("hour", "`Tracker.update` (µs)", "`Locator.add` (µs)", "`fixes()` (ms)", "peak memory (MB)"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="too few trials to judge by")
    parser.add_argument("--page", type=Path, help="the page whose tables to fill")
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    tables = {"fixes": accuracy(rng, 2 if args.quick else 300), "day": day(rng, 5 if args.quick else 36_000)}
    publish(tables, args.page)


if __name__ == "__main__":
    main()
