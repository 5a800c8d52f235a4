# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Drives through simulated towns, from the antennas' samples on, beside MUSIC's spectra summed on a grid."""

from typing import Any, NamedTuple

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.location.geodesy import Plane
from gnuradio.sbldoa.simulation.channel import draw_rays
from gnuradio.sbldoa.simulation.town import Town

_FREQUENCY, _SPEED, _STEP = 433.92e6, 10.0, 12  # Hz, m/s, and metres between frames
_ARRAY = sbldoa.Array.circular(5, radius_m=0.25, frequency=_FREQUENCY)
_SECONDS = np.arange(1024) / 8192  # of a frame's snapshots
_SNR_DB = 45.0  # in free space at 1 km


class Hunt(NamedTuple):
    emitter: tuple[float, float]
    records: list[dict[str, Any]]
    summed_error: float
    """The metres by which the summed spectra miss. They are told that there is one emitter, and when it is heard."""


def hunt(rng: np.random.Generator, parks: float) -> Hunt:
    """3 km of streets. The emitter is 2 to 8 m above a roof or the ground, up to 650 m from the town's middle."""
    town = Town(int(rng.integers(2**31)), _FREQUENCY, parks)
    plane, road = Plane(rng.uniform(-60, 60), rng.uniform(-180, 180)), town.road(rng, 3000)
    mast = 650 * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
    height = town.height(mast) + rng.uniform(2, 8)
    channels, records = np.exp(1j * np.radians(rng.normal(0, 2, (5, 1)))), []
    north, east = (np.arange(each.min() - 450, each.max() + 450, 10) for each in (road.real, road.imag))
    grid, scan = north[:, None] + 1j * east, _ARRAY.response(np.arange(360))
    summed = np.zeros(grid.shape)
    for metre in range(1, len(road) - 1, _STEP):
        heading = np.angle(road[metre + 1] - road[metre - 1], deg=True)
        angle, gain_db, multipath = town.heard(mast, height, road[metre], heading)
        rays = draw_rays(rng, multipath, angle)
        doppler = np.exp(2j * np.pi * np.outer(np.cos(np.radians(rays.angles)), _SECONDS) * _SPEED * _FREQUENCY / 3e8)
        fading = channels * (_ARRAY.response(rays.angles) * rays.gains) @ doppler * 10 ** ((_SNR_DB + gain_db) / 20)
        samples = fading * np.exp(2j * np.pi * rng.random(1024)) + rng.normal(0, 0.5**0.5, (5, 1024, 2)) @ [1, 1j]
        if not len((result := sbldoa.estimate(samples, _ARRAY)).angles):
            continue
        latitude, longitude = plane.positions(road[metre] + rng.normal(0, 2, 2) @ [1, 1j])
        records.append(
            {name: getattr(result, name).tolist() for name in ("angles", "angle_std", "power_db")}
            | {"latitude": latitude, "longitude": longitude, "heading": heading + rng.normal(), "speed": _SPEED}
            | {"rx_time": divmod(1.8e9 + metre / _SPEED, 1), "frequency": _FREQUENCY, "noise_db": result.noise_db}
        )
        noise = np.linalg.eigh(samples @ samples.conj().T)[1][:, :-1]
        spectrum = -np.log((abs(noise.conj().T @ scan) ** 2).sum(axis=0))
        seen = np.round(np.angle(grid - road[metre], deg=True) - heading).astype(int) % 360
        summed += (spectrum / np.ptp(spectrum))[seen]
    return Hunt(plane.positions(mast), records, abs(grid.flat[summed.argmax()] - mast))
