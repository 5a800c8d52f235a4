# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Bands in which signals are easily lost or invented: shared masts, short bursts, sparks and an overloaded radio."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gnuradio.sbldoa.core.array.geometry import wrap_degrees
from gnuradio.sbldoa.simulation import Band, BandSimulator, Converter, Emitter, Sparks

from markdown_tables import table

from .bands import LENGTH, car_array
from .scores import ERRORS, judged, quantiles, reports_of

RATE = 2.4e6
_SPAN = LENGTH / RATE
Scenario = Callable[[np.random.Generator], dict[str, Any]]
"""The fields of a `Band`."""


def _voice(rng: np.random.Generator, offset: float, snr_db: float) -> Emitter:
    return Emitter("fm", offset + rng.uniform(-5e4, 5e4), 12.5e3, rng.uniform(-180, 180), snr_db)


def _mast(rng: np.random.Generator) -> dict[str, Any]:
    first = _voice(rng, 3e5, 0)
    levels = rng.uniform(15, 35, 4).tolist()
    return {"emitters": [replace(first, offset=first.offset + 25e3 * n, snr_db=db) for n, db in enumerate(levels)]}


def _bursts(duration: float, width: float, snr_db: float, rng: np.random.Generator) -> dict[str, Any]:
    starts = ((np.arange(5) + rng.uniform(0.2, 0.8, 5)) * _SPAN / 5).tolist()
    return {"emitters": [Emitter("ook", 2e5, width, rng.uniform(-180, 180), snr_db, at, duration) for at in starts]}


def _sparks(rng: np.random.Generator) -> dict[str, Any]:
    sparks = Sparks(rng.uniform(-180, 180), 10 ** rng.uniform(2.5, 3.5), rng.uniform(25, 45), mains_hz=50)
    return {"emitters": [_voice(rng, -4e5, 25)], "sparks": [sparks]}


def _clipped(over_db: float, rng: np.random.Generator) -> dict[str, Any]:
    full_scale_db = 40 + 10 * math.log10(RATE / 12.5e3)  # as an SNR, over noise at -40 dB
    emitters = [_voice(rng, 2e5, full_scale_db + over_db), _voice(rng, -8e5, 30), _voice(rng, 5e5, 30)]
    return {"emitters": emitters, "converter": Converter(bits=8)}


SCENARIOS: dict[str, Scenario] = {
    "four channels 25 kHz apart on one mast": _mast,
    "bursts of 120 µs, 1 MHz wide, at 10 dB": partial(_bursts, 120e-6, 1e6, 10),
    "the same at 30 dB": partial(_bursts, 120e-6, 1e6, 30),
    "bursts of 1 ms, 100 kHz wide, at 30 dB": partial(_bursts, 1e-3, 1e5, 30),
    "a power line's sparks, and a voice": _sparks,
    "1000 impulses a second from all around, and a voice": lambda rng: {
        "emitters": [_voice(rng, -4e5, 25)],
        "impulses_per_second": 1000,
    },
    "three voices, one 1 dB over full scale": partial(_clipped, 1),
    "the same, 6 dB over": partial(_clipped, 6),
    "a carrier at the tuner's frequency": lambda rng: {
        "emitters": [Emitter("carrier", 0, 1e3, rng.uniform(-180, 180), 30)],
        "dc_offset_db": -25,
    },
}


def hard_bands(seed: int, count: int) -> str:
    rows = []
    for index, (name, scenario) in enumerate(SCENARIOS.items()):
        errors, missed, extra, named = [], 0, 0, 0
        for trial in range(count):
            rng, warnings = np.random.default_rng([seed, index, trial]), list[str]()
            band = Band(car_array(rng), RATE, **scenario(rng))
            reports = reports_of(band, BandSimulator(band, [seed, index, trial]).read(LENGTH), warnings.append)
            sent = [*band.emitters, *(Emitter("noise", 0, RATE, sparks.angle, 0) for sparks in band.sparks)]
            truth = replace(band, emitters=[replace(each, duration=min(each.duration, _SPAN)) for each in sent])
            outcome = judged(truth, [report.signal for report in reports if report.ended])
            errors += [abs(wrap_degrees(signal.angle - each.angle)) for each, signal in outcome.found]
            missed, extra = missed + len(outcome.missed), extra + len(outcome.extra)
            named += any("clip" in warning for warning in warnings)
        found = f"{len(errors)} of {len(errors) + missed}"
        rows.append([name, found, f"{extra / count:.2f}", quantiles(errors), f"{named} of {count}"])
    return table(["sent", "found", "other signals a band", ERRORS, "bands said to clip"], rows)
