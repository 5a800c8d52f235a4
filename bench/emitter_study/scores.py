# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""How the emitter list compares with the truth, and what it costs."""

import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gnuradio import sbldoa

from markdown_tables import table

from . import senders as make
from .senders import Rng, Sender, Station

BASE = 433e6
Placed = list[tuple[float, Sender]]


class Scenario(NamedTuple):
    senders: Callable[[Rng, float], Placed]
    seconds: float = 30.0
    station: Station = Station()


def _mast(rng: Rng, senders: list[Sender]) -> Placed:
    bearing = rng.uniform(-180, 180)
    return [(bearing, sender) for sender in senders]


def _apart(rng: Rng, senders: list[Sender]) -> Placed:
    bearings = rng.uniform(-180, 180) + np.cumsum(rng.uniform(20, 340 / len(senders), len(senders)))
    return list(zip(bearings.tolist(), senders, strict=True))


def _one(kind: Callable[..., Sender], **settings: float) -> Callable[[Rng, float], Placed]:
    return lambda rng, seconds: _mast(rng, [kind(rng, BASE, seconds, **settings)])


def _row(kind: Callable[..., Sender], count: int, step: float, **settings: float) -> Callable[[Rng, float], Placed]:
    return lambda rng, seconds: _mast(rng, [kind(rng, BASE + step * n, seconds, **settings) for n in range(count)])


def _spurs(kind: Callable[..., Sender]) -> Callable[[Rng, float], Placed]:
    return lambda rng, seconds: _mast(rng, [make.with_spurs(rng, kind(rng, BASE, seconds))])


def _two(kind: Callable[..., Sender]) -> Callable[[Rng, float], Placed]:
    return lambda rng, seconds: _apart(rng, [kind(rng, BASE, seconds) for _ in range(2)])


def _talk(rng: Rng, seconds: float) -> Placed:
    return _apart(rng, make.conversation(rng, BASE, seconds))


def _everything(rng: Rng, seconds: float) -> Placed:
    """Twelve senders on four masts."""
    kinds = [make.steady, make.talker, make.packets, make.tag] * 2 + [make.hopper, make.power_supply]
    senders = [kind(rng, BASE + 1.1e6 * n, seconds) for n, kind in enumerate(kinds)]
    senders += [make.with_spurs(rng, make.talker(rng, BASE - 1e6, seconds)), make.tag(rng, BASE - 2e6, seconds)]
    return list(zip(rng.choice(rng.uniform(-180, 180, 4), len(senders)).tolist(), senders, strict=True))


_COUNTRY, _TOWN, _NO_GPS = Station(drives=True, gps=True), Station(True, True, True), Station(True, True)
SCENARIOS = {
    "a hopper, in random order": Scenario(_one(make.hopper)),
    "a hopper, in a fixed order": Scenario(_one(make.hopper, cyclic=True)),
    "a hopper, with a fifth of its hops in the band": Scenario(_one(make.hopper, in_band=0.2), 60),
    "two hoppers on the same channels": Scenario(_two(make.hopper)),
    "a power supply on 20 frequencies": Scenario(_one(make.power_supply), 5),
    "a talker with 1 to 4 spurs": Scenario(_spurs(make.talker)),
    "a tag with 1 to 4 spurs": Scenario(_spurs(make.tag)),
    "a 440 ms beacon every 50 s": Scenario(_one(make.tag, period=50, length=0.44), 300),
    "four steady channels on one mast": Scenario(_row(make.steady, 4, 25e3), 5),
    "four talkers on one mast": Scenario(_row(make.talker, 4, 25e3)),
    "four packet channels on one mast": Scenario(_row(make.packets, 4, 25e3)),
    "twenty tags on one bearing": Scenario(_row(make.tag, 20, 10e3), 15),
    "the same, all with one period": Scenario(_row(make.tag, 20, 10e3, period=1), 15),
    "two tags on one frequency": Scenario(_two(make.tag)),
    "two talkers on one channel": Scenario(_talk),
    "twelve of all kinds on four masts": Scenario(_everything, 20),
    "open country, by car: two talkers on one channel": Scenario(_talk, station=_COUNTRY),
    "town, by car: a tag": Scenario(_one(make.tag), station=_TOWN),
    "town, by car: a talker": Scenario(_one(make.talker), station=_TOWN),
    "town, by car: a hopper": Scenario(_one(make.hopper), station=_TOWN),
    "town, by car: twelve of all kinds": Scenario(_everything, 20, _TOWN),
    "town, by car without GPS: a tag": Scenario(_one(make.tag), station=_NO_GPS),
    "town, by car without GPS: a talker": Scenario(_one(make.talker), station=_NO_GPS),
    "town, by car without GPS: a hopper": Scenario(_one(make.hopper), station=_NO_GPS),
}


def judged(rng: Rng, scenario: Scenario) -> Counter[str]:
    """A sender's emitter is the one with most of its records. It is split if a tenth of them are elsewhere."""
    senders, emitters = scenario.senders(rng, scenario.seconds), sbldoa.EmitterList()
    records = make.records_of(rng, senders, scenario.station, scenario.seconds)
    ids = [(number, emitters.add(record)) for number, record in records]
    owners = {key: emitter for emitter in emitters for key in emitter.ids}
    shares = {number: Counter(owners[key].id for n, key in ids if n == number) for number in dict(ids)}
    mains = {number: share.most_common(1)[0] for number, share in shares.items()}
    tally = Counter(senders=len(mains), emitters=len(emitters))
    for number, (key, count) in mains.items():
        sender, emitter = senders[number][1], owners[key]
        tally["split"] += count < 0.9 * shares[number].total()
        tally["merged"] += sum(key == other for other, _ in mains.values()) > 1
        timed = abs((emitter.period or 0) - (sender.period or 0)) <= 0.02 * (sender.period or 0)
        tally["described"] += timed and emitter.kind == sender.kind
    return tally


def grouping(seed: int, count: int) -> str:
    rows = []
    for index, (name, scenario) in enumerate(SCENARIOS.items()):
        tally = sum((judged(np.random.default_rng([seed, index, n]), scenario) for n in range(count)), Counter[str]())
        shares = (f"{tally[key] / tally['senders']:.1%}" for key in ("merged", "split", "described"))
        rows.append([name, f"{tally['emitters'] / tally['senders']:.2f}", *shares])
    return table(["scene", "emitters for each sender", "merged", "split", "right kind and period"], rows)


def growth(seed: int) -> str:
    """The mixed scene, again and again on new frequencies, so that the list fills and must forget."""
    rng, emitters, rows, added = np.random.default_rng(seed), sbldoa.EmitterList(), [], 0
    for scene in range(100):
        records = [
            record._replace(start=record.start + 20 * scene, frequency=record.frequency + 2e7 * scene)
            for _, record in make.records_of(rng, _everything(rng, 20), Station(), 20)
        ]
        began = time.process_time()
        for record in records:
            emitters.add(record)
        spent, added = time.process_time() - began, added + len(records)
        if scene in (0, 9, 49, 99):
            rows.append([f"{added:,}", str(len(emitters)), spent / len(records) * 1e6])
    return table(["records so far", "emitters", "µs for a record"], rows)
