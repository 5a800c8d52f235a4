# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A wildlife tag's 20 ms pulses, beside a plain FFT that is told their length."""

import numpy as np
from gnuradio.sbldoa.simulation import Band, BandSimulator, Emitter
from scipy import fft, stats

from markdown_tables import table

from .bands import car_array
from .scores import Samples, reports_of, share

RATE, SECONDS, PULSE = 240e3, 2.0, 0.02
LEVELS = (6, 3, 0, -3, -6)  # dB in 1 kHz
_FALSE_ALARMS = 0.01  # of the FFT, in a capture


def _fft_detections(samples: Samples) -> list[tuple[float, float]]:
    """The time and frequency of each cell whose power, summed over the elements, stands out."""
    size = round(PULSE * RATE)
    frames = np.lib.stride_tricks.sliding_window_view(samples - samples.mean(axis=1, keepdims=True), size, axis=1)
    power = np.sum(abs(fft.fft(frames[:, :: size // 2])) ** 2, axis=0)
    law = stats.gamma(len(samples))
    rows, columns = np.nonzero(power > np.median(power) / law.median() * law.isf(_FALSE_ALARMS / power.size))
    return list(zip((rows + 1) * PULSE / 2, fft.fftfreq(size, 1 / RATE)[columns], strict=True))


def _hits(tag: Emitter, detections: list[tuple[float, float]]) -> tuple[list[bool], int]:
    """Whether each pulse was found, and how many detections are of none."""
    middles = np.array([start + PULSE / 2 for start, _ in tag.transmissions(SECONDS)])
    times, frequencies = np.reshape(detections, (-1, 2)).T
    matches = (abs(times - middles[:, None]) < PULSE) & (abs(frequencies - tag.offset) < 1e3)
    return list(matches.any(axis=1)), int(np.sum(~matches.any(axis=0)))


def weak_pulses(seed: int, count: int) -> str:
    rows = []
    for index, snr_db in enumerate(LEVELS):
        ours, theirs, extra = [], [], 0
        for trial in range(count):
            rng = np.random.default_rng([seed, index, trial])
            offset, angle, start = rng.uniform(10e3, 90e3), rng.uniform(-180, 180), rng.uniform(0.02, 0.2)
            tag = Emitter("carrier", offset, 1e3, angle, snr_db, start, PULSE, 0.41)
            band = Band(car_array(rng), RATE, emitters=[tag], droop_db=0)
            samples = BandSimulator(band, [seed, index, trial]).read(round(SECONDS * RATE))
            signals = [report.signal for report in reports_of(band, samples) if report.ended]
            found, others = _hits(tag, [(each.start + each.duration / 2, each.frequency) for each in signals])
            ours, extra = ours + found, extra + others
            theirs += _hits(tag, _fft_detections(samples))[0]
        rows.append([f"{snr_db} dB".replace("-", "−"), share(ours), share(theirs), f"{extra / count:.2f}"])
    return table(["20 ms pulses: SNR in 1 kHz", "found", "by a plain FFT", "other signals a band"], rows)
