# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""An emitter is a waveform, however many paths reach a moving array."""

from dataclasses import replace

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.simulation import Motion, Multipath, Reflection, Scene, simulate

from scenes import coverage, faults, finds, noise, share, trials

SNAPSHOTS = 4096  # an eighth of a second
CIRCLE = Array.circular(5, 0.38)


def from_a_car(array, angles, multipath, **options):
    motion = Motion(speed_m_s=15)
    settings = {"signals": "qpsk", "gsnr_db": 30, "sample_rate": 32e3, "frequency": 868e6} | options
    return Scene(array, angles, multipath=multipath, motion=motion, **settings)


@pytest.mark.parametrize("array", [CIRCLE, Array.circular(8, 0.6), Array.linear(4, 0.45)], ids=["5", "8", "line"])
@pytest.mark.parametrize("k_factor_db", [3, 12])
def test_scatter_widens_the_error_bar_and_gives_no_emitter_or_reflection(array, k_factor_db):
    results = trials(from_a_car(array, (25,), Multipath(k_factor_db=k_factor_db)), SNAPSHOTS, 30)
    assert share(results, finds([25], 10)) >= 0.95
    assert share(results, lambda result: len(result.reflections) or faults(result)) <= 0.1
    assert coverage(results, [25]) > 0.8


def test_a_carrier_among_scatterers_is_one_emitter():
    scene = from_a_car(CIRCLE, (25,), Multipath(k_factor_db=8), signals="tone", carrier_offsets=0.1)
    assert share(trials(scene, SNAPSHOTS, 30), finds([25], 10)) >= 0.85


@pytest.mark.parametrize("array", [CIRCLE, Array.circular(8, 0.6)], ids=["5", "8"])
def test_a_carriers_scatter_is_no_emitter_even_where_it_drifts_within_a_tile(array):
    scene = from_a_car(array, (25,), Multipath(k_factor_db=8), signals="tone", carrier_offsets=0.1)
    results = trials(replace(scene, motion=Motion(speed_m_s=24)), SNAPSHOTS, 40)
    assert share(results, finds([25], 10)) >= 0.95


def test_a_faint_carriers_scatter_is_no_emitter():
    array, scatter = Array.circular(8, 0.6), Multipath(k_factor_db=8)
    scene = from_a_car(array, (25,), scatter, signals="tone", carrier_offsets=0.1, gsnr_db=10)
    assert share(trials(scene, 2 * SNAPSHOTS, 20), finds([25], 10)) >= 0.95


@pytest.mark.parametrize("k_factor_db", [18, np.inf])
def test_a_reflection_with_its_own_doppler_shift_is_no_emitter(k_factor_db):
    scene = from_a_car(CIRCLE, (25,), Multipath(k_factor_db=k_factor_db, reflections=[Reflection(-110, -5)]))
    for result in trials(scene, SNAPSHOTS, 10):
        assert result.angles == pytest.approx([25], abs=2)
        assert result.reflections == pytest.approx([-110], abs=3)


def test_two_emitters_on_one_channel_stay_two():
    scene = from_a_car(CIRCLE, (25, -110), Multipath(k_factor_db=12), powers_db=(0, -5))
    assert share(trials(scene, SNAPSHOTS, 20), finds(scene.angles, 6)) >= 0.95


def test_emitters_that_take_turns_stay_two():
    first = from_a_car(CIRCLE, (25,), Multipath(k_factor_db=14))
    second = replace(first, angles=(-110,), powers_db=-5)

    def take_over(samples, rng):
        return np.hstack([samples, simulate(second, 1536, int(rng.integers(1000))).samples])

    assert share(trials(first, 2560, 20, take_over), finds((25, -110), 8)) >= 0.9


def test_faint_emitters_that_take_turns_on_a_still_array_stay_two():
    def take_turns(samples, rng):
        first = np.arange(SNAPSHOTS) < 2900
        return samples + CIRCLE.steering([-40, 30]) @ ([first, 0.8 * ~first] * noise(rng, 2, SNAPSHOTS))

    assert share(trials(Scene(CIRCLE, gsnr_db=11), SNAPSHOTS, 10, take_turns), finds([-40, 30], 3)) == 1


def test_tiles_let_a_covariance_count_waveforms():
    samples = simulate(from_a_car(CIRCLE, (25,), Multipath(reflections=[Reflection(-110, -5)])), SNAPSHOTS, 0).samples
    covariance = samples @ samples.conj().T / SNAPSHOTS
    tiles = samples.reshape(5, -1, 16).transpose(1, 0, 2)[::2]
    assert finds((25, -110), 1)(sbldoa.estimate_covariance(covariance, SNAPSHOTS, CIRCLE))
    assert finds([25], 1)(sbldoa.Estimator(CIRCLE).process_covariance(covariance, SNAPSHOTS, tiles=tiles))


def test_noise_that_neighbouring_cells_share_is_no_scatter_and_no_emitter():
    scene = from_a_car(CIRCLE, (25,), Multipath(reflections=[Reflection(-110, -5)]))
    for seed in range(40):
        samples = simulate(scene, SNAPSHOTS + 1, seed).samples
        samples = samples[:, 1:] + 0.4 * samples[:, :-1]
        tiles = samples.reshape(5, -1, 16).transpose(1, 0, 2)
        result = sbldoa.Estimator(CIRCLE).process_covariance(samples @ samples.conj().T, 0.8 * SNAPSHOTS, tiles=tiles)
        assert result.angles == pytest.approx([25], abs=0.3)
        assert result.angle_std[0] < 0.03


def test_one_waveform_is_extracted_from_all_its_paths():
    capture = simulate(from_a_car(CIRCLE, (25,), Multipath(k_factor_db=6)), SNAPSHOTS, 0)
    (waveform,) = sbldoa.extract(capture.samples, CIRCLE)
    products = (waveform * capture.waveforms[0].conj()).reshape(-1, 32)  # fading is slow beside 32 snapshots
    assert abs(products.sum(axis=1)).sum() > 0.99 * abs(products).sum()


@pytest.mark.parametrize("speed", [0, 15])
def test_multipath_teaches_a_stream_nothing_that_spoils_later_frames(speed):
    town = replace(from_a_car(CIRCLE, (25,), Multipath(k_factor_db=4)), motion=Motion(speed_m_s=speed))
    bearings = range(-170, 180, 50)
    clean = np.array([simulate(Scene(CIRCLE, (bearing,), "qpsk"), 512, 1).samples for bearing in bearings])
    for seed in range(12):
        estimator = sbldoa.Estimator(CIRCLE)
        estimator.process(np.array([simulate(town, 512, (seed, frame // 4)).samples for frame in range(12)]))
        assert estimator.process(clean).angles[:, 0] == pytest.approx(bearings, abs=0.5)


def test_two_carriers_of_nearly_one_frequency_are_no_echo_of_each_other():
    scene = Scene(CIRCLE, (25, -110), "tone", (0, -4), carrier_offsets=(0.1, 0.1 + 8 / 8192))
    assert share(trials(scene, 8192, 3), finds(scene.angles, 1)) == 1
