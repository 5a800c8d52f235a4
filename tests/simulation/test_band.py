# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The simulated band holds what it says, by measures that do not use the survey."""

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.music import music
from gnuradio.sbldoa.simulation import MODULATIONS, Band, BandSimulator, Emitter, Motion, Multipath, Sparks, busy_band

from bands import CIRCLE, RATE, TUNER, on_the_air

PLAIN = {"dc_offset_db": -200, "droop_db": 0, "noise_db": 0}


@pytest.mark.parametrize("modulation", MODULATIONS)
def test_an_emitter_has_its_power_band_and_bearing(modulation):
    samples = on_the_air(Emitter(modulation, 61_234, 20e3, 40, 50), **PLAIN)
    spectra = np.fft.fft(samples * np.hanning(samples.shape[1]))
    powers, inside = np.abs(spectra[0]) ** 2, np.abs(np.fft.fftfreq(spectra.shape[1], 1 / RATE) - 61_234) < 10.5e3
    assert np.mean(np.abs(samples) ** 2) == pytest.approx(1e5 * 20e3 / RATE, rel=0.08)
    assert powers[inside].sum() > 0.97 * powers.sum()
    response = CIRCLE.at_frequency(TUNER + 61_234).steering(40)
    assert samples @ samples[0].conj() / np.vdot(samples[0], samples[0]) == pytest.approx(
        response / response[0], abs=1e-3
    )


def test_a_carrier_runs_on_across_the_transforms_and_keys_on_time():
    steady = on_the_air(Emitter("carrier", 12_345.6, RATE / 1000, 0, 110), **PLAIN)[0]
    assert np.abs(steady[1001:] / steady[1000:-1] - np.exp(2j * np.pi * 12_345.6 / RATE)).max() < 1e-3
    keyed = np.abs(on_the_air(Emitter("carrier", 5e3, 1e3, 0, 80, 0.1, 0.05, 0.3), **PLAIN)[0])
    edges = np.flatnonzero(np.diff(keyed > keyed.max() / 2)) / RATE
    assert edges == pytest.approx([0.1, 0.15, 0.4, 0.45], abs=0.002)


def test_the_noise_has_its_power_and_the_stream_does_not_depend_on_the_reads():
    assert np.mean(np.abs(on_the_air(**PLAIN)) ** 2) == pytest.approx(1, rel=0.01)
    band = busy_band(sbldoa.Array.linear(3), RATE, seed=1, impulses_per_second=50)
    simulator = BandSimulator(band, 5)
    pieces = [simulator.read(count) for count in (1, 0, 60_000, 9_999)]
    assert np.array_equal(np.hstack(pieces), BandSimulator(band, 5).read(70_000))


@pytest.mark.parametrize("width", [1e3, 1e6])
def test_a_burst_of_100_microseconds_keeps_its_time_and_level(width):
    burst = Emitter("carrier", 3e5, width, 0, 90, 0.0237, 100e-6)  # across the end of the first transform
    level = np.abs(on_the_air(burst, rate=2.4e6, seconds=0.04, **PLAIN)[0]) / np.sqrt(1e9 * width / 2.4e6)
    assert np.flatnonzero(np.diff(level > 0.5)) / 2.4e6 == pytest.approx([0.0237, 0.0238], abs=15e-6)
    assert level.max() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("motion", [Motion(), Motion(speed_m_s=20)])
def test_sparks_come_from_one_bearing_at_the_peaks_of_the_mains(motion):
    samples = on_the_air(seconds=1, sparks=[Sparks(-70, 1000, 60, mains_hz=50)], motion=motion, **PLAIN)
    times = np.flatnonzero(np.abs(samples[0]) > 30)
    assert len(times) == pytest.approx(1000, rel=0.1)
    assert np.mean(np.abs(samples[0, times]) ** 2) == pytest.approx(1e6, rel=0.1)
    assert np.mean(np.abs(times / RATE % 0.01 - 0.005) < 0.002) == pytest.approx(0.95, abs=0.025)
    assert music(samples[:, times], CIRCLE, 1) == pytest.approx([-70], abs=0.05)


def test_a_fading_carrier_runs_on_across_the_transforms():
    carrier = Emitter("carrier", 12_345.6, 1e3, 0, 110, multipath=Multipath(k_factor_db=0, delay_spread_s=1e-4))
    samples = on_the_air(carrier, motion=Motion(speed_m_s=30, turn_deg_s=40), **PLAIN)[0, 2000:]
    fading = samples * np.exp(-2j * np.pi * 12_345.6 / RATE * np.arange(len(samples)))
    assert np.abs(np.diff(fading)).max() < 3e-3 * np.abs(fading).max() < 0.01 * np.ptp(np.abs(fading))


def test_what_cannot_be_simulated_is_refused():
    with pytest.raises(ValueError, match="modulation"):
        Emitter("morse", 0, 1e3, 0, 0)
    with pytest.raises(ValueError, match="does not fit"):
        Band(CIRCLE, RATE, emitters=[Emitter("fm", RATE / 2, 1e3, 0, 0)])
