# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Random senders, and the records that a survey would make of them. No samples are drawn, so minutes take moments."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from gnuradio.sbldoa.core.array.geometry import wrap_degrees
from gnuradio.sbldoa.core.records.record import Kind, Record

Rng = np.random.Generator
STRETCH = 0.25
_MISSED, _STRAY = 0.15, 0.002  # shares of the short transmissions, and of all bearings


class Sender(NamedTuple):
    kind: str
    bandwidth: float
    sent: list[tuple[float, float, float]]
    """Each transmission's frequency, start and stop."""
    period: float | None = None


def steady(rng: Rng, frequency: float, seconds: float) -> Sender:
    return Sender("steady", 11e3, [(frequency, 0, seconds)])


def _spells(rng: Rng, seconds: float, on: float, off: float) -> Iterator[tuple[float, float]]:
    time = rng.exponential(off / 2)
    while time < seconds:
        yield time, (time := time + on * rng.uniform(0.2, 1.8))
        time += 0.3 + rng.exponential(off)


def talker(rng: Rng, frequency: float, seconds: float) -> Sender:
    return Sender("intermittent", 11e3, [(frequency, *times) for times in _spells(rng, seconds, 3, 4)])


def packets(rng: Rng, frequency: float, seconds: float) -> Sender:
    return Sender("intermittent", 20e3, [(frequency, at, at + 0.03) for at, _ in _spells(rng, seconds, 0.05, 1)])


def conversation(rng: Rng, frequency: float, seconds: float) -> list[Sender]:
    turns = [(frequency, *times) for times in _spells(rng, seconds, 3, 0.7)]
    return [Sender("intermittent", 11e3, turns[first::2]) for first in (0, 1)]


def tag(rng: Rng, frequency: float, seconds: float, period: float | None = None, length: float = 0.02) -> Sender:
    period = period or rng.uniform(0.8, 1.6)
    starts = np.arange(rng.uniform(0, period), seconds, period).tolist()
    return Sender("periodic", 1e3, [(frequency, start, start + length) for start in starts], period)


def hopper(rng: Rng, frequency: float, seconds: float, cyclic: bool = False, in_band: float = 1.0) -> Sender:
    channels, slot = frequency + 25e3 * rng.permutation(rng.integers(7, 40)), 10 ** rng.uniform(-1.3, -0.4)
    starts, length = np.arange(rng.uniform(0, slot), seconds, slot), slot * rng.uniform(0.4, 0.95)
    hops = np.resize(channels, len(starts)) if cyclic else rng.choice(channels, len(starts))
    sent = [(float(hop), at, at + length) for hop, at in zip(hops, starts.tolist(), strict=True)]
    return Sender("hopping", 15e3, [each for each in sent if rng.random() < in_band], slot)


def power_supply(rng: Rng, frequency: float, seconds: float) -> Sender:
    teeth = frequency + rng.uniform(20e3, 50e3) * np.arange(20)
    return Sender("multi-frequency", 3e3, [(tooth, 0, seconds) for tooth in teeth.tolist()])


def with_spurs(rng: Rng, sender: Sender) -> Sender:
    offsets = np.cumsum(rng.uniform(30e3, 150e3, rng.integers(1, 5))).tolist()
    sent = [(frequency + offset, *times) for frequency, *times in sender.sent for offset in (0, *offsets)]
    return sender._replace(kind="multi-frequency", sent=sent)


class Station(NamedTuple):
    town: bool = False
    """Whether two in three bearings are a reflection's, which lasts for about two seconds."""
    drives: bool = False
    gps: bool = False


def _view(rng: Rng, station: Station, bearing: float, seconds: float) -> Callable[[float], float]:
    """A sender's compass bearing at any time."""
    drift = rng.uniform(-1.5, 1.5) * station.drives
    corners = np.cumsum(rng.exponential(2, math.ceil(seconds) + 20))
    astray = rng.uniform(-180, 180, len(corners) + 1) * (rng.random(len(corners) + 1) < 2 / 3) * station.town
    return lambda time: bearing + drift * time + float(astray[np.searchsorted(corners, time)])


def records_of(
    rng: Rng, senders: list[tuple[float, Sender]], station: Station, seconds: float
) -> list[tuple[int, Record]]:
    """Each record with its sender's number, in the order of a survey: by stretch, and in any order within one."""
    tile, turn = float(rng.choice([0.0016, 0.0034, 0.0082])), rng.uniform(-10, 10) * station.drives
    found, signal_id = [], 0
    for number, (bearing, sender) in enumerate(senders):
        view, error = _view(rng, station, bearing, seconds), 10 ** rng.uniform(-1, 0.3)
        for frequency, *times in sender.sent:
            start, stop = (round(min(time, seconds) / tile) * tile for time in times)
            if stop <= start or (stop - start < STRETCH and rng.random() < _MISSED):
                continue
            signal_id, width = signal_id + 1, sender.bandwidth * math.exp(rng.normal(0, 0.15))
            inner = np.arange(math.ceil(start / STRETCH) + 1, stop / STRETCH) * STRETCH
            edges = [start, *inner.tolist(), stop]
            centre = frequency + rng.normal(0, sender.bandwidth / 30)
            for first, last in pairwise(edges):
                heading = turn * last % 360
                miss = rng.uniform(-180, 180) if rng.random() < _STRAY else rng.normal(0, math.hypot(error, 0.5))
                angle = wrap_degrees(view(last) - heading + miss)
                record = Record([angle], [error], [-50.0], frequency=centre, signal_id=signal_id, kind=Kind.SIGNAL)
                record = record._replace(bandwidth=width, start=first, duration=last - first, snr_db=20.0)
                if station.gps:
                    record = record._replace(
                        heading=heading, compass=[(angle + heading) % 360], speed=12.0, moving=True
                    )
                found.append((math.ceil(last / STRETCH - 1e-9) + rng.random(), number, record))
    return [(number, record) for _, number, record in sorted(found, key=lambda each: each[0])]
