# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the locator costs: live with many emitters, over a week, and on logs of growing length."""

import gc
import itertools
import json
import math
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.blocks.locator import BUDGET
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.core.location.geodesy import Plane, geodesic
from gnuradio.sbldoa.io.location.geojson import geojson_text, target_features

from markdown_tables import table

from .scenes import Random

_PLANE = Plane(50.0, 8.0)


def _survey(rng: Random, seconds: Any, emitters: int, roofs: bool = False) -> Iterator[dict[str, Any]]:
    """A record of each emitter at each of those times, from a car at about 10 m/s. One bearing in three is wild."""
    masts = np.random.default_rng(0).normal(0, 1000, (emitters, 2)) @ [1, 1j]
    for chunk in np.array_split(seconds, 1 + len(seconds) // 1000):
        stations = np.arange(len(chunk)) % 3 * roofs
        where = (1500 + 700 * np.sin(chunk / 177)) * np.exp(1j * chunk / 150)
        where = 5000 * np.exp(2j * stations) if roofs else where
        offsets = masts - where[:, None]
        bearings = np.angle(offsets, deg=True) + rng.normal(0, 2, offsets.shape)
        bearings += rng.uniform(0, 360, offsets.shape) * (rng.random(offsets.shape) < (0.05 if roofs else 1 / 3))
        levels = rng.normal(0, 6, offsets.shape) - 30 * np.log10(abs(offsets))
        columns = chunk, stations, *_PLANE.positions(where), bearings, levels
        for moment, station, north, east, own, powers in zip(*(each.tolist() for each in columns), strict=True):
            for index in range(emitters):
                yield {
                    "angles": [own[index] - moment % 360],
                    "angle_std": [2.0],
                    "power_db": [powers[index]],
                    "latitude": north,
                    "longitude": east,
                    "heading": moment % 360,
                    "moving": not roofs,
                    "frequency": 433e6 + 25e3 * index + 700 * index**2,
                    "bandwidth": 9e3,
                    "signal_id": index,
                    "rx_time": divmod(1.8e9 + moment, 1),
                    "start": moment,
                    "duration": 0.25,
                    "station": station,
                }


def live(rng: Random, seconds: int) -> str:
    """After ten minutes, so that each map is full. Each emitter has four records a second."""
    rows = []
    for name, roofs in (("a car", False), ("three roofs", True)):
        records = list(_survey(rng, np.append(np.arange(-10.0 * seconds, 0), np.arange(4 * seconds) / 4), 20, roofs))
        locators, costs, ages, lags = (sbldoa.Locator(), sbldoa.Locator()), np.zeros(2), [], []
        drawn: list[dict[int, Any]] = [{}, {}]
        for locator, record in itertools.product(locators, records[: -80 * seconds]):
            locator.add(record)
        for locator in locators:
            locator.targets()
        for second in range(seconds):
            for which, (locator, budget) in enumerate(zip(locators, (math.inf, BUDGET), strict=True)):
                began = time.process_time()
                for record in records[80 * (second - seconds) :][:80]:
                    locator.add(record)
                drawn[which] = {
                    id(each): drawn[which].get(id(each)) or (each, target_features(each), second)
                    for each in locator.targets(budget)
                }
                geojson_text(features for _, features, _ in drawn[which].values())
                costs[which] += (time.process_time() - began) / seconds
            exact, shown = ({each.frequency: each.fix for each, *_ in side.values() if each.fix} for side in drawn)
            lags += [geodesic(exact[key][:2], shown[key][:2])[2] / exact[key].major_m for key in exact.keys() & shown]
            ages += [second - since for *_, since in drawn[1].values()]
        shares = f"{np.mean(np.equal(ages, 0)):.0%}", f"{max(ages) + 1}", f"{np.quantile(lags or [0], 0.99):.0%}"
        rows.append((name, *(f"{each:.1%}" for each in costs), *shares))
    header = "all maps each second, of a core", "within the budget", "maps renewed each second", "longest wait (s)"
    return table(("20 emitters from", *header, "lag of a fix, of `major_m`"), rows)


def week(rng: Random, per_day: int) -> str:
    locator, rows = sbldoa.Locator(), []
    for day in range(7):
        for record in _survey(rng, 86400 * (day + np.arange(per_day) / per_day), 1):
            locator.add(record)
        began = time.process_time()
        locator.targets()
        if day in (0, 1, 6):
            rows.append((str(day + 1), 1e3 * (time.process_time() - began), _bytes_of(locator) / 1e3))
    return table(("day", "`targets()` (ms)", "the locator's memory (kB)"), rows)


def _bytes_of(root: object) -> int:
    seen, waiting = {}, [root]
    while waiting:
        if id(each := waiting.pop()) not in seen and not isinstance(each, type) and not callable(each):
            seen[id(each)] = each
            waiting += [each.base] if isinstance(each, np.ndarray) else gc.get_referents(each)
    return sum(map(sys.getsizeof, seen.values()))


def growth(rng: Random, records: int) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (100, records, 10 * records):  # the first only loads the libraries
            log = Path(folder, "log.jsonl")
            log.write_text("".join(json.dumps(each) + "\n" for each in _survey(rng, np.arange(count // 5) / 4, 5)))
            began = time.process_time()
            with redirect_stdout(StringIO()):
                main(["locate", str(log)])
            rows.append((f"{count:,}", time.process_time() - began))
    return table(("records of five emitters", "`sbldoa locate` (s)"), rows[1:])
