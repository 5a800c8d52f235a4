# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""How near the fixes come, and whether their ellipses hold."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.location.geodesy import Plane, geodesic
from tqdm import tqdm

from markdown_tables import table

from .scenes import SCENES, Random
from .towns import hunt


def _miss(fix: Any, places: tuple[Any, Any]) -> tuple[float, bool]:
    """The metres to the nearest of the places, and whether the ellipse holds it."""
    courses, _, metres = map(np.atleast_1d, geodesic(fix[:2], places))
    miss = (metres * np.exp(1j * np.radians(courses - fix.major_bearing)))[metres.argmin()]
    return abs(miss), np.hypot(miss.real / fix.major_m, miss.imag / fix.minor_m) < 1


def _anywhere(rng: Random) -> Plane:
    return Plane(rng.uniform(-70, 70), rng.uniform(-180, 180))


def _share(flags: Any) -> str:
    return f"{np.mean(flags):.0%}" if len(flags) else "-"


def in_the_open(rng: Random, trials: int) -> str:
    rows = []
    for name, make in tqdm(SCENES.items(), disable=None):
        surplus, misses, sizes = [], [], []
        for _ in range(trials):
            scene, place = make(rng), _anywhere(rng).positions
            where = place(scene.stations)
            fixes = sbldoa.locate(*where, geodesic(where, place(scene.heard))[0] + scene.errors, scene.stated)
            surplus.append(len(fixes) - len(scene.emitters))
            misses += [_miss(fix, place(scene.emitters)) for fix in fixes[: len(scene.emitters)]]
            sizes += [fix.major_m for fix in fixes[: len(scene.emitters)]]
        errors, inside = np.reshape(misses, (-1, 2)).T
        shares = map(_share, (np.less(surplus, 0), np.greater(surplus, 0), inside))
        rows.append((name, *shares, np.median(errors), np.median(sizes)))
    return table(("scene", "too few", "too many", "in the ellipse", "median error (m)", "median `major_m`"), rows)


def _gain_lowered(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    half = len(records) // 2
    return records[:half] + [
        each | {"power_db": [power - 20 for power in each["power_db"]], "noise_db": each["noise_db"] - 20}
        for each in records[half:]
    ]


_VERSIONS: dict[str, Callable[[list[dict[str, Any]]], list[dict[str, Any]]]] = {
    "the whole drive": list,
    "its first third": lambda records: records[: len(records) // 3],
    "its first tenth": lambda records: records[: len(records) // 10],
    "without levels": lambda records: [each | {"power_db": None} for each in records],
    "gain lowered 20 dB half-way, unstated": _gain_lowered,
    "array mirrored": lambda records: [each | {"angles": np.negative(each["angles"])} for each in records],
    "array turned 72°": lambda records: [each | {"angles": np.add(each["angles"], -72)} for each in records],
}


def in_towns(rng: Random, trials: int) -> str:
    hunts = [hunt(rng, parks=rng.uniform(0, 0.3)) for _ in tqdm(range(trials), disable=None)]
    summed = np.array([each.summed_error for each in hunts])
    rows = [("summed spectra, the whole drive", "100%", np.median(summed), _share(summed < 100), "-", "-", "-")]
    for name, version in _VERSIONS.items():
        errors, inside, sizes, ahead = [], [], [], []
        for emitter, records, _ in hunts:
            locator = sbldoa.Locator()
            for record in version(records):
                locator.add(record)
            turns = [each.direction - geodesic(each.station, emitter)[0] for each in locator.targets()[:1]]
            ahead += list(np.cos(np.radians(turns)) > 0.5**0.5)
            errors.append(np.inf)
            for fix in locator.fixes()[:1]:
                errors[-1], holds = _miss(fix, emitter)
                inside.append(holds)
                sizes.append(fix.major_m)
        error = np.median(errors) if np.median(errors) < np.inf else "-"
        found = _share(np.isfinite(errors)), error, _share(np.less(errors, 100))
        rows.append((name, *found, _share(inside), np.median(sizes) if sizes else "-", _share(ahead)))
    header = "a fix", "median error (m)", "within 100 m", "fixes whose ellipse holds", "median `major_m`"
    return table(("from", *header, "direction within 45°"), rows)


def _watch(rng: Random, places: list[complex | None]) -> tuple[Any, Plane]:
    """Three or four roofs report each of the emitter's places, half a second apart."""
    plane, locator, count = _anywhere(rng), sbldoa.Locator(), rng.integers(3, 5)
    around = 2 * np.pi * (np.arange(count) + rng.uniform(-0.15, 0.15, count)) / count
    roofs, own = plane.positions(rng.uniform(3e3, 6e3, count) * np.exp(1j * around)), rng.normal(0, 1.5, count)
    for step, place in enumerate(places):
        if place is not None:
            bearings = geodesic(roofs, plane.positions(place))[0] + own + rng.normal(0, 1, count)
            bearings += rng.uniform(0, 360, count) * (rng.random(count) < 0.05)
            for name, (north, east, bearing) in enumerate(zip(*roofs, bearings, strict=True)):
                where = {"station": name, "latitude": north, "longitude": east, "rx_time": divmod(step / 2, 1)}
                locator.add(where | {"compass": [bearing], "angle_std": [1.0]})
    return locator.fixes(), plane


def in_time(rng: Random, trials: int) -> str:
    """Each case gives the places in turn, and the emitters' last places and velocities."""

    def car(talks: int = 1) -> tuple[list[Any], Any, Any]:
        velocities = rng.uniform(5, 20) * np.exp(1j * np.repeat(np.cumsum(rng.normal(0, 1, 3)), 130))
        way = np.cumsum(velocities / 2)
        way -= way.mean()
        heard = [each if step // 10 % talks == 38 % talks else None for step, each in enumerate(way)]
        return heard, way[-1:], velocities[-1:]

    def talkers(count: int) -> tuple[list[Any], Any, Any]:
        spots = rng.permutation(np.add.outer(np.arange(4) - 1.5, 1j * np.arange(4) - 1.5j).ravel())[:count]
        spots = 1000 * spots + rng.uniform(-100, 100, (count, 2)) @ [1, 1j]
        turns = np.append(rng.permutation(spots), rng.choice(spots, 20))
        return [each for spot in turns for each in [spot] * rng.integers(6, 20) + [None] * rng.integers(8)], spots, 0

    def car_and_base() -> tuple[list[Any], Any, Any]:
        heard, end, velocity = car(talks=2)
        return [2500j if each is None else each for each in heard], np.append(end, 2500j), np.append(velocity, 0)

    cases: dict[str, Callable[[], tuple[list[Any], Any, Any]]] = {
        "one at rest": lambda: talkers(1),
        "ten talkers in turn": lambda: talkers(10),
        "a car": car,
        "a car that talks 5 s in 30": lambda: car(talks=6),
        "a car and its base, in turn": car_and_base,
    }
    rows = []
    for name, case in tqdm(cases.items(), disable=None):
        right, misses, slips = [], [], []
        for _ in range(trials):
            places, ends, velocities = case()
            fixes, plane = _watch(rng, places)
            right.append(len(fixes) == len(ends))
            misses += [_miss(fix, plane.positions(ends)) for fix in fixes]
            for fix in fixes:
                truth = (velocities + 0 * ends)[geodesic(fix[:2], plane.positions(ends))[2].argmin()]
                slips.append(abs((fix.speed or 0) * np.exp(1j * np.radians(fix.course or 0)) - truth))
        errors, inside = np.reshape(misses, (-1, 2)).T
        rows.append((name, _share(right), _share(inside), np.median(errors), np.mean(slips)))
    return table(("scene", "one fix each", "in the ellipse", "median error (m)", "mean velocity error (m/s)"), rows)
