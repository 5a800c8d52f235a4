# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A car with an array on its roof, driving past the transmitters of a busy band."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.array.geometry import Array, wrap_degrees
from ..core.location.geodesy import destination, geodesic
from ..core.location.route import Route
from .band import Band, Emitter
from .band_simulator import BandSimulator
from .propagation import Motion, Multipath

_CENTRE = (47.0, 9.0)
_RADIUS = 700.0  # metres, of the ring road
_SPEED = 15.0  # m/s
_LOOK = 2 * 57_344  # samples; the band simulator takes up a change after each half of this
_LOOK_EVERY = 4.0  # seconds
_SCATTER = Multipath(k_factor_db=10, delay_spread_s=0.5e-6)  # open country, with each transmitter in sight
_CHANNEL_ERROR = 2.0  # degrees of phase, rms, as from cables that differ a little


class Transmitter(NamedTuple):
    name: str
    position: tuple[float, float]
    emitter: Emitter
    """As it is heard from 1 km."""


class Drive:
    """Half of a winding ring road, from the Unix time `start`. The seed places the transmitters, away from the road.

    `route` is what a GPS receiver would log, once a second, and `looks` what the array hears, with the scatter
    and the Doppler shifts of a moving car.
    """

    frequency = 433.8e6
    sample_rate = 600_000
    array = Array.circular(5, radius_m=0.25, frequency=frequency)
    duration = round(math.pi * _RADIUS / _SPEED)

    def __init__(self, seed: int, start: float = 1.8e9) -> None:
        self._seed, self.start = seed, start
        rng = np.random.default_rng(seed)
        emitters = {
            "strong voice": Emitter("fm", -225e3, 12.5e3, 0, 40),
            "weak voice beside it": Emitter("fm", -200e3, 12.5e3, 0, 10),
            "voice": Emitter("fm", -75e3, 16e3, 0, 22),
            "voice on the same channel": Emitter("fm", -75e3, 16e3, 0, 18),
            "packets": Emitter("psk", 80e3, 50e3, 0, 12, 0.02, 0.08, 0.25),
            "20 ms beacon": Emitter("carrier", 200e3, 1e3, 0, 30, 0.05, 0.02, 0.21),
        }
        courses = np.array([20, 130, 50, 140, 90, 80]) + rng.uniform(-15, 15, 6)
        ranges = np.array([1300, 1400, 250, 1250, 1350, 150]) + rng.uniform(-100, 100, 6)
        self.transmitters = [
            Transmitter(name, destination(_CENTRE, float(course), float(metres)), emitter)
            for (name, emitter), course, metres in zip(emitters.items(), courses, ranges, strict=True)
        ]
        self._channels = np.exp(1j * np.radians(rng.normal(0, _CHANNEL_ERROR, (5, 1)))).astype(np.complex64)
        seconds = np.arange(-1.0, self.duration + 2)
        self.route = Route(start + seconds, *_road(seconds))

    def looks(self) -> Iterator[tuple[float, NDArray[np.complex64]]]:
        """A fifth of a second of (elements, n) samples every four, each with the Unix time of its first."""
        motion = Motion(speed_m_s=_SPEED)
        band = Band(self.array, self.sample_rate, self.frequency, image_db=-40, impulses_per_second=5, motion=motion)
        simulator = BandSimulator(band, self._seed)
        for seconds in np.arange(0.0, self.duration, _LOOK_EVERY).tolist():
            simulator.band = replace(band, emitters=self._heard_at(seconds + _LOOK / self.sample_rate / 2))
            yield self.start + seconds, simulator.read(_LOOK) * self._channels

    def _heard_at(self, seconds: float) -> list[Emitter]:
        here = _road(seconds)
        heading, heard = geodesic(_road(seconds - 0.01), _road(seconds + 0.01))[0], []
        for _, position, emitter in self.transmitters:
            course, _, metres = geodesic(here, position)
            snr_db = emitter.snr_db - 20 * math.log10(metres / 1000)
            angle = float(wrap_degrees(course - heading))
            heard.append(replace(emitter, angle=angle, snr_db=snr_db, multipath=_SCATTER))
        return heard


def _road(seconds: float | NDArray[np.float64]) -> tuple[Any, Any]:
    around = _SPEED * seconds / _RADIUS
    return destination(_CENTRE, np.degrees(around), _RADIUS + 50 * np.sin(6 * around))
