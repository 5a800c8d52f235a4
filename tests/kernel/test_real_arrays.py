# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Channel errors and faulty channels."""

import numpy as np
import pytest
from gnuradio.sbldoa import Array, estimate
from gnuradio.sbldoa.simulation import Scene, simulate

from scenes import coverage, faults, finds, noise, share, trials

LINE, CIRCLE, COUPLED = Array.linear(8), Array.circular(5, 0.4), Array.linear(10, coupling_taps=1)


@pytest.mark.parametrize("array", [LINE, CIRCLE, Array.linear(4)], ids=["line", "circle", "four"])
@pytest.mark.parametrize(("angles", "snapshots", "gsnr_db"), [((20, -35), 200, 26), ((20,), 2000, 45)])
def test_three_degrees_of_channel_error_widen_the_error_bars_and_invent_nothing(array, angles, snapshots, gsnr_db):
    scene = Scene(array, angles, "qpsk", gsnr_db=gsnr_db, phase_error_deg=3, gain_error_db=0.3)
    results = trials(scene, snapshots, 100)
    assert share(results, lambda result: finds(angles, 5)(result) and not len(result.reflections)) >= 0.95
    assert share(results, faults) <= 0.02
    assert coverage(results, angles) > 0.87
    assert np.median([result.array_error for result in results]) == pytest.approx(0.06, abs=0.016)


def test_a_stale_calibration_shows_in_the_array_error():
    results = trials(Scene(LINE, (20,), "qpsk", gsnr_db=26, phase_error_deg=30), 300, 60)
    assert share(results, lambda result: len(result.angles) == 1 and result.array_error > 0.2) >= 0.9
    assert coverage(results, [20]) > 0.9


FAULTY = {
    "zeros": ("dead_channels", lambda row, rng: 0),
    "NaN": ("dead_channels", lambda row, rng: np.nan),
    "no antenna": ("dead_channels", lambda row, rng: 0.1 * noise(rng, len(row))),
    "inverted": ("inverted_channels", lambda row, rng: -row),
    "out of step": ("unsynchronised_channels", lambda row, rng: np.roll(row, 41)),
}


@pytest.mark.parametrize("fault", FAULTY)
@pytest.mark.parametrize(
    ("array", "angles"),
    [(LINE, (20,)), (LINE, (20, -35)), (CIRCLE, (130,)), (COUPLED, (10, -25))],
    ids=["line", "line with two emitters", "circle", "coupled"],
)
def test_a_faulty_channel_is_named_and_does_not_spoil_the_bearing(array, angles, fault):
    name, spoil = FAULTY[fault]

    def alter(samples, rng):
        samples[3] = spoil(samples[3], rng)
        return samples

    coupling = (0.4 + 0.2j,) * array.coupling_taps
    results = trials(Scene(array, angles, "gaussian", gsnr_db=26, coupling=coupling, phase_error_deg=2), 256, 20, alter)
    assert share(results, lambda result: faults(result) == {name: [3]} and finds(angles, 2.5)(result)) >= 0.95


def test_several_channels_out_of_step_are_all_named():
    def alter(samples, rng):
        for row, delay in ((2, 30), (4, 75), (7, 120)):
            samples[row] = np.roll(samples[row], delay)
        return samples

    results = trials(Scene(LINE, (20,), "gaussian", gsnr_db=26), 256, 20, alter)
    assert all(
        faults(result) == {"unsynchronised_channels": [2, 4, 7]} and finds([20], 0.3)(result) for result in results
    )


def test_a_dead_channel_is_named_without_any_emitter():
    (result,) = trials(
        Scene(LINE), 256, 1, lambda samples, rng: samples * np.where(np.arange(8) == 5, 0.01, 1)[:, None]
    )
    assert faults(result) == {"dead_channels": [5]}


def test_an_inversion_that_four_elements_cannot_place_blames_no_healthy_channel_and_has_a_wide_error_bar():
    results = trials(
        Scene(Array.linear(4), (-50,), "qpsk", gsnr_db=26), 256, 30, lambda x, rng: x * [[1], [-1], [1], [1]]
    )
    assert all(faults(result) in ({}, {"inverted_channels": [1]}) for result in results)
    assert all(faults(result) or result.array_error > 0.2 for result in results)
    assert coverage(results, [-50]) >= 0.9


def test_a_fade_is_no_dead_channel():
    scene = Scene(LINE, (15, -15), ("qpsk", "coherent"), gsnr_db=26, phases_deg=(0, 180))  # they cancel at element 0
    assert all(not faults(result) and len(result.reflections) == 1 for result in trials(scene, 200, 20))


@pytest.mark.parametrize("array", [Array.linear(4), Array.linear(5), CIRCLE], ids=["four", "five", "circle"])
@pytest.mark.parametrize("signal", ["qpsk", "ook", "tone"])
@pytest.mark.parametrize("fault", ["inverted", "no antenna"])
def test_a_fault_on_a_small_array_never_gives_a_confident_wrong_bearing(array, signal, fault):
    def alter(samples, rng):
        row = rng.integers(len(samples))
        samples[row] = FAULTY[fault][1](samples[row], rng)
        return samples

    scene = Scene(array, (35,), signal, carrier_offsets=0.03, gsnr_db=26, phase_error_deg=3, gain_error_db=0.3)
    results = trials(scene, 1024, 30, alter)
    assert share(results, lambda result: abs(result.angles[0] - 35) < max(5, 2 * result.angle_std[0])) >= 0.95


def test_close_emitters_under_channel_error_keep_their_power():
    results = trials(Scene(CIRCLE, (0, 12), "qpsk", gsnr_db=31, phase_error_deg=3, gain_error_db=0.3), 1024, 60)
    assert share(results, lambda result: len(result.angles) >= 2 and result.power_db.max() < 6) >= 0.9


def test_coupling_does_not_make_an_echo_the_emitter():
    scene = Scene(COUPLED, (55, 0), ("qpsk", "coherent"), powers_db=(0, -4), coupling=(0.3,), gsnr_db=26)
    assert all(finds([55], 0.3)(result) and len(result.reflections) == 1 for result in trials(scene, 500, 20))


def test_a_strong_reflection_on_five_elements_seldom_puts_a_confident_bearing_in_a_wrong_lobe():
    wrong = []
    for seed, pair in enumerate(np.random.default_rng(3).uniform(-180, 180, (600, 2))):
        scene = Scene(CIRCLE, pair, ("qpsk", "coherent"), (0, -1), gsnr_db=21, phase_error_deg=3, gain_error_db=0.3)
        result = estimate(simulate(scene, 1024, seed).samples, CIRCLE)
        gaps = abs((np.subtract.outer(pair, result.angles) + 180) % 360 - 180).min(axis=0)
        wrong.append(np.any(gaps > np.maximum(25, 4 * result.angle_std)))
        assert len(result.angles) < 2 or abs(np.diff(result.angles)).min() > 3, "one waveform was split in two"
    assert np.mean(wrong) <= 0.01


@pytest.mark.parametrize("array", [LINE, CIRCLE], ids=["line", "circle"])
def test_a_strong_signal_on_uncalibrated_channels_is_never_passed_over_in_silence(array):
    results = trials(
        Scene(array, (20,), "qpsk", gsnr_db=30), 512, 60, lambda x, rng: x * np.exp(6.3j * rng.random((len(x), 1)))
    )
    assert share(results, lambda result: result.array_error > 0.2 or faults(result)) >= 0.95
    assert share(results, lambda result: len(result.angles) or result.array_error > 0.2) == 1


def test_a_signal_that_one_antenna_alone_hears_is_there_and_fits_nothing():
    results = trials(Scene(CIRCLE), 512, 10, lambda x, rng: x + np.eye(5)[:, [2]] * 5 * noise(rng, 512))
    assert all(not len(result.angles) and result.array_error > 0.2 for result in results)


def test_unequal_gains_say_little_about_a_bearing_on_two_elements():
    results = trials(Scene(Array.linear(2, 0.45), (20,), "qpsk", gsnr_db=30), 512, 20, lambda x, rng: x * [[1], [1.3]])
    assert all(finds([20], 0.5)(result) and result.angle_std[0] < 9 for result in results)


def test_what_channel_errors_leak_into_a_far_weaker_emitter_does_not_make_it_a_reflection():
    scene = Scene(Array.linear(8), (-20, 20), "qpsk", powers_db=(0, -33), gsnr_db=60, phase_error_deg=8)
    assert share(trials(scene, 1024, 40), finds(scene.angles, 4)) >= 0.95
