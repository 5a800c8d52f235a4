# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Small simulated bands, and checks of a survey against their truth."""

import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.array.geometry import wrap_degrees
from gnuradio.sbldoa.simulation import Band, BandSimulator

RATE, TUNER = 240e3, 433.92e6
BIN, TILE = RATE / 256, 8 * 256 / RATE
CIRCLE = sbldoa.Array.circular(5, radius_m=0.27, frequency=TUNER)


def on_the_air(*emitters, seconds=0.6, array=CIRCLE, rate=RATE, seed=1, **flaws):
    return BandSimulator(Band(array, rate, None, emitters, **flaws), seed).read(round(seconds * rate))


def surveyed(*emitters, options=None, array=CIRCLE, rate=RATE, **settings):
    samples = on_the_air(*emitters, array=array, rate=rate, **settings)
    return sbldoa.survey(samples, array, rate, **options or {})


def assert_found(signals, emitters, seconds=0.6, slack=2 * TILE):
    """Each transmission is one signal, and there is no other. Frequencies count from the tuner's."""
    sent = [(emitter, *times) for emitter in emitters for times in emitter.transmissions(seconds)]
    assert len(signals) == len(sent), signals
    for emitter, start, stop in sent:
        (signal,) = (
            signal
            for signal in signals
            if abs(signal.frequency - emitter.offset) < emitter.bandwidth / 8 + BIN
            and abs(wrap_degrees(signal.angle - emitter.angle)) < 4 * signal.angle_std + 0.1
            and signal.start < stop
            and start < signal.start + signal.duration
        )
        assert (signal.start, signal.start + signal.duration) == pytest.approx((start, stop), abs=slack)
        assert signal.bandwidth < 1.2 * emitter.bandwidth + 2 * BIN
