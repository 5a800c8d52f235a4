# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Random bands on random arrays."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.array.geometry import SPEED_OF_LIGHT
from gnuradio.sbldoa.simulation import MODULATIONS, Band, Emitter

LENGTH = 2**20
Shape = Callable[[np.random.Generator], sbldoa.Array]


def _scattered(rng: np.random.Generator) -> sbldoa.Array:
    ring = sbldoa.Array.circular(count := int(rng.integers(5, 9)), radius=0.07 * count)
    return sbldoa.Array(ring.positions + rng.uniform(-0.1, 0.1, (count, 2)))


SHAPES: dict[str, Shape] = {
    "circle of 5": lambda rng: sbldoa.Array.circular(5, rng.uniform(0.2, 0.42)),
    "line of 4": lambda rng: sbldoa.Array.linear(4, rng.uniform(0.3, 0.46)),
    "line of 2": lambda rng: sbldoa.Array.linear(2, rng.uniform(0.3, 0.46)),
    "5 to 8, scattered": _scattered,
    "line of 12": lambda rng: sbldoa.Array.linear(12, rng.uniform(0.3, 0.46)),
}


def car_array(rng: np.random.Generator) -> sbldoa.Array:
    """A circle of five, sized for one of the bands in which people hunt."""
    tuner = float(rng.choice([146e6, 433.9e6, 868e6]))
    return sbldoa.Array.circular(5, radius_m=rng.uniform(0.25, 0.4) * SPEED_OF_LIGHT / tuner, frequency=tuner)


def random_band(rng: np.random.Generator, shape: Shape) -> Band:
    """Ten places across the band, some holding two emitters: side by side, on one channel, or one on the other."""
    rate = float(rng.choice([250e3, 1e6, 2.4e6, 10e6, 20e6]))
    tuner = rate * 10 ** rng.uniform(1.2, 3)
    array = sbldoa.Array(positions_m=shape(rng).positions * SPEED_OF_LIGHT / tuner, frequency=tuner)
    span, reach = LENGTH / rate, 60 if array.is_line else 180

    def emitter(offset: float, width: float, snr_db: float, share: float, away: float | None = None) -> Emitter:
        angle = rng.uniform(-reach, reach)
        while away is not None and abs((angle - away + 180) % 360 - 180) < 15:
            angle = rng.uniform(-reach, reach)
        kinds = MODULATIONS if width < rate / 200 else ("psk", "chirp", "ofdm", "noise", "fsk")
        if width < rate / 300:  # keyed so slowly, it would be many transmissions
            kinds = tuple(kind for kind in kinds if kind != "ook")
        start = rng.uniform(0, 1 - share) * span
        return Emitter(str(rng.choice(kinds)), offset, width, angle, snr_db, start, share * span)

    def share() -> float:
        return min(10 ** rng.uniform(-1.4, 0.4), 1.0)

    emitters = []
    for place, case in enumerate(rng.permutation(10).tolist()):
        offset, narrow = (place - 4.5 + rng.uniform(-0.1, 0.1)) * rate / 11, rate * 10 ** rng.uniform(-2.7, -2.1)
        if case == 0:
            strong = emitter(offset, narrow, rng.uniform(40, 55), max(share(), 0.3))
            side = offset + rng.uniform(1.5, 3) * narrow * rng.choice([-1, 1])
            emitters += [replace(strong, modulation="fm"), emitter(side, narrow, strong.snr_db - 40, 1, strong.angle)]
        elif case == 1 and array.elements > 2:
            first = emitter(offset, narrow, rng.uniform(10, 30), max(share(), 0.2))
            emitters += [
                first,
                emitter(offset + narrow / 9, narrow, rng.uniform(10, 30), max(share(), 0.2), first.angle),
            ]
        elif case == 2 and array.elements > 2:
            wide = emitter(offset, rate / 16, rng.uniform(-5, 20), 1)
            above = max(wide.snr_db, 0) + rng.uniform(0, 20)
            emitters += [wide, emitter(offset + rng.uniform(-1, 1) * rate / 40, narrow / 2, above, share(), wide.angle)]
        else:
            emitters.append(emitter(offset, rate * 10 ** rng.uniform(-3.3, -1.3), rng.uniform(0, 30), share()))
    flaws = {
        "dc_offset_db": rng.uniform(-20, 20),
        "image_db": rng.uniform(-60, -30),
        "droop_db": rng.uniform(0, 15),
        "impulses_per_second": rng.choice([0, 100]) / span,
    }
    return Band(array, rate, None, emitters, **flaws)
