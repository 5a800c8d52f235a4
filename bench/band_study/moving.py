# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Emitters heard among scatterers, from a car. Each stretch's bearing is judged, since a user sees each."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.array.geometry import wrap_degrees
from gnuradio.sbldoa.simulation import Band, BandSimulator, Emitter, Motion, Multipath, Reflection

from markdown_tables import table

from .bands import car_array
from .scores import ERRORS, music_error, quantiles, reports_of, share

RATE, SECONDS = 240e3, 2.0
_STRETCH = 0.25  # seconds that MUSIC gets for a bearing
Scenario = Callable[[np.random.Generator], tuple[Motion, list[Emitter]]]


def _voice(rng: np.random.Generator, k_factor_db: float, echo_db: float | None = None) -> Emitter:
    angle = rng.uniform(-180, 180)
    echoes = [] if echo_db is None else [Reflection(angle + rng.uniform(40, 140), echo_db, 2e-6)]
    multipath = Multipath(k_factor_db=k_factor_db, delay_spread_s=1e-6 * (k_factor_db < np.inf), reflections=echoes)
    return Emitter("fm", rng.uniform(20e3, 70e3), 11e3, angle, rng.uniform(15, 40), multipath=multipath)


def _wide(rng: np.random.Generator) -> Emitter:
    voice = _voice(rng, 6)
    echo = Reflection(voice.angle + rng.uniform(40, 140), -6, rng.uniform(10e-6, 30e-6))
    multipath = Multipath(k_factor_db=6, delay_spread_s=5e-6, reflections=[echo])
    return replace(voice, modulation="ofdm", offset=55e3, bandwidth=90e3, multipath=multipath)


def _pair(rng: np.random.Generator, apart: float) -> list[Emitter]:
    first = _voice(rng, 6)
    angle, snr_db = first.angle + rng.uniform(50, 180), first.snr_db - rng.uniform(0, 6)
    return [first, replace(first, offset=first.offset + apart, angle=angle, snr_db=snr_db)]


_TOWN, _FAST = Motion(speed_m_s=10), Motion(speed_m_s=28)
SCENARIOS: dict[str, Scenario] = {
    "a voice, parked, K 6 dB": lambda rng: (Motion(), [_voice(rng, 6)]),
    "a voice, 10 m/s, K 6 dB": lambda rng: (_TOWN, [_voice(rng, 6)]),
    "a voice, 28 m/s, K 0 dB": lambda rng: (_FAST, [_voice(rng, 0)]),
    "a voice, 10 m/s, one reflection 15 dB down": lambda rng: (_TOWN, [_voice(rng, np.inf, -15)]),
    "a voice, turning 30° a second, K 6 dB": lambda rng: (Motion(speed_m_s=8, turn_deg_s=30), [_voice(rng, 6, -6)]),
    "90 kHz wide, 10 m/s, late echoes": lambda rng: (_TOWN, [_wide(rng)]),
    "two voices on one channel, 10 m/s": lambda rng: (_TOWN, _pair(rng, 0)),
    "two voices 12.5 kHz apart, 10 m/s": lambda rng: (_TOWN, _pair(rng, 12.5e3)),
}


def _error(band: Band, stretch: sbldoa.Signal) -> float:
    """Against the nearest in bearing of the emitters whose band holds its centre. A stretch of none is 180 off."""
    middle = stretch.start + stretch.duration / 2
    holders = [sent for sent in band.emitters if abs(stretch.frequency - sent.offset) <= sent.bandwidth / 2]
    errors = [abs(wrap_degrees(stretch.angle - band.motion.bearing(sent.angle, middle))) for sent in holders]
    return float(np.nanmin([180, *errors]))


def drives(seed: int, count: int) -> str:
    rows = []
    for index, (name, scenario) in enumerate(SCENARIOS.items()):
        ours, spreads, theirs, signals, sent = [], [], [], 0, 0
        for trial in range(count):
            rng = np.random.default_rng([seed, index, trial])
            motion, emitters = scenario(rng)
            band = Band(car_array(rng), RATE, emitters=emitters, motion=motion, image_db=-50)
            samples = BandSimulator(band, [seed, index, trial]).read(round(SECONDS * RATE))
            reports = reports_of(band, samples)
            stretches = [report.stretch for report in reports if report.stretch is not None]
            signals, sent = signals + sum(report.ended for report in reports), sent + len(emitters)
            ours += [_error(band, stretch) for stretch in stretches]
            spreads += [stretch.angle_std for stretch in stretches]
            starts = np.arange(0, SECONDS, _STRETCH).tolist()
            parts = [replace(each, start=start, duration=_STRETCH) for each in emitters for start in starts]
            theirs += [music_error(band, samples, part) for part in parts]
        held = share(np.less(ours, 2 * np.array(spreads)))
        rows.append([name, f"{signals / sent:.2f}", quantiles(ours), quantiles(theirs), held])
    return table(["sent", "signals for each one", ERRORS, "MUSIC's", "within 2 `angle_std`"], rows)
