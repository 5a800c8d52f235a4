# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Motion, scatter, reflections and clipping obey the textbook, in scenes and in bands."""

import math
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.array.geometry import SPEED_OF_LIGHT
from gnuradio.sbldoa.core.music import music
from gnuradio.sbldoa.simulation import (
    Band,
    BandSimulator,
    Converter,
    Emitter,
    Motion,
    Multipath,
    Reflection,
    Scene,
    Simulator,
    cramer_rao_bound,
    simulate,
)
from gnuradio.sbldoa.simulation.propagation import LINE_OF_SIGHT, STILL
from scipy.special import j0

CARRIER = SPEED_OF_LIGHT  # a wavelength of a metre, so that a speed is its own Doppler shift
RING = sbldoa.Array.circular(5, radius_m=0.4, frequency=CARRIER)
RAYLEIGH = Multipath(k_factor_db=-math.inf)
TOWN = Multipath(k_factor_db=3, delay_spread_s=2e-5, reflections=[Reflection(-100, -4, 7.3e-5)])


def from_scene(rate, seconds, multipath=LINE_OF_SIGHT, motion=STILL, seed=1):
    scene = Scene(RING, [60], "tone", gsnr_db=math.inf, multipath=multipath, motion=motion, sample_rate=rate)
    return simulate(scene, round(rate * seconds), seed).samples


def from_band(rate, seconds, multipath=LINE_OF_SIGHT, motion=STILL, seed=1):
    carrier = Emitter("carrier", 0, rate / 100, 60, 120, start=-1, multipath=multipath)
    band = Band(RING, rate, emitters=[carrier], noise_db=-100, droop_db=0, motion=motion)
    return BandSimulator(band, seed).read(round(rate * seconds))


both = pytest.mark.parametrize("unit_carrier", [from_scene, from_band])


@both
def test_each_path_has_its_own_doppler_shift_bearing_and_power(unit_carrier):
    samples = unit_carrier(8000, 1, Multipath(reflections=[Reflection(180, -6)]), Motion(speed_m_s=20))
    spectra = np.fft.fft(samples) / 8000  # in bins of 1 Hz
    for hertz, angle, magnitude in ((10, 60, 1), (-20, 180, 0.501)):
        assert spectra[:, hertz] / spectra[0, hertz] == pytest.approx(
            RING.steering(angle) / RING.steering(angle)[0], abs=1e-3
        )
        assert abs(spectra[0, hertz]) == pytest.approx(magnitude, abs=2e-3)
    assert abs(np.delete(spectra, [10, -20], axis=1)).max() < 1e-3


@both
def test_scatter_is_correlated_as_j0_in_space_and_time_within_the_doppler_limit(unit_carrier):
    samples = unit_carrier(4000, 30, RAYLEIGH, Motion(speed_m_s=50))
    distances = np.linalg.norm(RING.positions[:, None] - RING.positions, axis=-1)
    assert samples @ samples.conj().T / samples.shape[1] == pytest.approx(j0(2 * np.pi * distances), abs=0.05)
    lags = np.arange(0, 200, 10)
    in_time = [np.mean(samples[:, lag:] * samples[:, : samples.shape[1] - lag].conj()) for lag in lags]
    assert in_time == pytest.approx(j0(2 * np.pi * 50 * lags / 4000), abs=0.05)
    power = abs(np.fft.fft(samples[0] * np.hanning(samples.shape[1]))) ** 2
    shifts = abs(np.fft.fftfreq(len(power), 1 / 4000))
    assert power[shifts > 50.2].sum() < 1e-5 * power.sum()
    assert power[shifts < 25].sum() / power.sum() == pytest.approx(1 / 3, abs=0.05)  # Clarke's spectrum


@both
@pytest.mark.parametrize("k_factor_db", [0, 10])
def test_the_fading_has_its_k_factor(unit_carrier, k_factor_db):
    power = abs(unit_carrier(4000, 20, Multipath(k_factor_db=k_factor_db), Motion(speed_m_s=50))) ** 2
    direct = math.sqrt(power.mean() ** 2 - power.var())  # from the moments of Rice's law
    assert power.mean() == pytest.approx(1, abs=0.03)
    assert 10 * math.log10(direct / (power.mean() - direct)) == pytest.approx(k_factor_db, abs=0.7)


@both
def test_turning_clockwise_moves_bearings_to_the_left(unit_carrier):
    motion = Motion(speed_m_s=10, turn_deg_s=100)
    samples = unit_carrier(8000, 1.6, motion=motion)
    for seconds, angle in ((0.5, 10), (1.5, -90)):
        middle = round(seconds * 8000)
        assert music(samples[:, middle - 8 : middle + 9], RING, 1) == pytest.approx([angle], abs=0.05)
        assert motion.bearing(60, seconds) == angle
        shift = np.angle(samples[:, middle + 8] / samples[:, middle - 8]).mean() / (2 * np.pi) * 500
        assert shift == pytest.approx(10 * math.cos(math.radians(angle)), abs=0.05)


def test_the_delay_spread_sets_the_coherence_bandwidth():
    impulse, spread = np.eye(256)[20], 4.0  # samples
    multipath = replace(RAYLEIGH, delay_spread_s=spread / 1e6)
    scene = Scene(RING, [0], waveforms=[impulse], multipath=multipath, sample_rate=1e6, gsnr_db=math.inf)
    responses = np.vstack([np.fft.fft(simulate(scene, 256, seed).samples) / 16 for seed in range(300)])
    for apart in (0, 5, 10, 20, 40):
        correlation = abs(np.mean(responses[:, apart : apart + 50] * responses[:, :50].conj()))
        assert correlation == pytest.approx(1 / math.hypot(1, 2 * np.pi * apart / 256 * spread), abs=0.05)


def test_a_reflection_in_a_band_has_its_delay_and_phase():
    def spectrum(*reflections):
        emitter = Emitter("noise", 0, 40e3, 0, 100, multipath=Multipath(reflections=reflections))
        samples = BandSimulator(Band(RING, 240e3, emitters=[emitter]), 1).read(48_000)[0]
        return np.fft.fft(samples * np.hanning(48_000))

    direct, both_paths = spectrum(), spectrum(Reflection(0, -20, 13e-6, 90))
    for hertz in (-15e3, 5e3, 15e3):
        near = round(hertz / 5) + np.arange(-20, 21)
        gain = np.vdot(direct[near], both_paths[near]) / np.vdot(direct[near], direct[near])
        assert gain == pytest.approx(1 + 0.1j * np.exp(-2j * np.pi * hertz * 13e-6), abs=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_moving_stream_does_not_depend_on_the_reads(seed):
    rng = np.random.default_rng(seed)
    motion = Motion(speed_m_s=rng.uniform(-40, 40), turn_deg_s=rng.choice([0, 50]))
    own = [None, None, rng.normal(size=37)]
    scene = Scene(RING, [10, 50, -70], ["qpsk", "coherent", "bpsk"], delays=[0, 9, 0], waveforms=own, sample_rate=1e5)
    scene = replace(scene, multipath=[TOWN, Multipath(), TOWN], motion=motion, samples_per_symbol=3)
    simulator, counts = Simulator(scene, seed), rng.permutation([0, 1, 2, 7, 300, 5000])
    pieces = [simulator.read(count) for count in counts]
    whole = simulate(scene, counts.sum(), seed)
    np.testing.assert_allclose(np.hstack([piece.samples for piece in pieces]), whole.samples, atol=1e-5)
    still = simulate(replace(scene, multipath=Multipath(), motion=Motion()), counts.sum(), seed)
    assert np.array_equal(whole.waveforms, still.waveforms)


def test_a_change_of_motion_keeps_the_place_and_heading():
    scene = Scene(RING, [60], "tone", gsnr_db=math.inf, multipath=RAYLEIGH, sample_rate=1e5)
    simulator, pieces = Simulator(scene, 1), []
    for motion in (Motion(), Motion(speed_m_s=30, turn_deg_s=90), Motion(speed_m_s=5), Motion()):
        simulator.scene = replace(scene, motion=motion)
        pieces.append(simulator.read(10_240).samples)
    assert abs(np.diff(np.hstack(pieces))).max() < 0.01
    assert abs(pieces[3] - pieces[0]).max() > 0.5


def test_a_users_waveform_is_scaled_repeated_and_steered():
    scene = Scene(RING, [25], waveforms=[[3, 0, -4j, 0]], powers_db=20, phases_deg=0, gsnr_db=math.inf)
    expected = np.outer(RING.steering(25), np.tile([12, 0, -16j, 0], 3)[:10])
    np.testing.assert_allclose(simulate(scene, 10).samples, expected, atol=1e-5)


@pytest.mark.parametrize("bits", [None, 1, 4])
def test_the_converter_clips_and_rounds_each_rail(bits):
    converter, scene = Converter(full_scale_db=-6.0206, bits=bits), Scene(RING, [25], "gaussian")
    band = Band(RING, 1e5, noise_db=0)
    for read in (
        lambda **changes: simulate(replace(scene, **changes), 2000, 1).samples.view(np.float32),
        lambda **changes: BandSimulator(replace(band, **changes), 1).read(2000).view(np.float32),
    ):
        rails, half_step = read(converter=converter), 0.5 / (2**bits - 1) if bits else 0
        assert abs(rails - read().clip(-0.5, 0.5)).max() <= half_step + 1e-6
        assert not bits or np.unique(rails) == pytest.approx(np.linspace(-0.5, 0.5, 2**bits), abs=1e-6)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Scene(RING, [0], motion=Motion(turn_deg_s=1)), "sample rate"),
        (lambda: Scene(RING, [0], multipath=TOWN), "sample rate"),
        (lambda: Scene(sbldoa.Array.linear(4), motion=Motion(speed_m_s=1), sample_rate=1e6), "frequency"),
        (lambda: Band(sbldoa.Array.linear(4), 1e6, motion=Motion(speed_m_s=1)), "frequency"),
        (lambda: Scene(RING, [0], waveforms=np.ones(100)), "each of 1 angles"),
        (lambda: Scene(RING, [0], waveforms=[[1, math.nan]]), "finite"),
        (lambda: Scene(RING, [0, 1, 2], multipath=[RAYLEIGH] * 2), "each of 3 angles"),
        (lambda: Scene(RING, [0], multipath=6), "Multipath"),
        (lambda: Multipath(delay_spread_s=1e-6), "k_factor_db"),
        (lambda: Multipath(k_factor_db=math.nan), "k_factor_db"),
        (lambda: Reflection(0, -3, 2), "delay_s"),
        (lambda: Converter(bits=0), "bits"),
        (lambda: cramer_rao_bound(simulate(Scene(RING, [0], multipath=RAYLEIGH))), "scatter"),
    ],
)
def test_what_cannot_be_simulated_is_refused(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()
