# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The default solver against the Cramér-Rao bound, and its count and error bars against the truth."""

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.core import _kernel
from gnuradio.sbldoa.simulation import Scene, paper_scene, simulate

from scenes import coverage, efficiency, finds, noise, rms_error, share, trials

# 200 trials measure an RMSE to about 4%, and the solver stands at 1.05 to 1.25 times the bound.
NEAR_THE_BOUND = 1.35
SCENES = {
    "paper": (paper_scene(), 20),
    "noisy": (paper_scene(gsnr_db=0), 20),
    "gaussian noise": (paper_scene(alpha=2), 20),
    "very impulsive": (paper_scene(alpha=0.9), 20),
    "close pair": (paper_scene(angles=(10, 13)), 20),
    "blind angle": (paper_scene(angles=(-15, 40.5)), 20),
    "weak second source": (paper_scene(powers_db=(0, -14)), 20),
    "three sources": (paper_scene(angles=(-27, 2, 19), signals=("qpsk", "bpsk", "ask")), 24),
    "off its carrier": (paper_scene(carrier_offsets=(0.02, -0.03)), 20),
    "two taps": (paper_scene(array=Array.linear(12, 0.45, 2), coupling=(0.4 - 0.3j, 0.1 + 0.2j)), 20),
    "four elements": (paper_scene(array=Array.linear(4), coupling=(), angles=(-15, 12)), 100),
    "circle": (paper_scene(array=Array.circular(5, 0.4), coupling=(), angles=(179.9, -70)), 100),
    "long frame": (paper_scene(signals="gaussian"), 1000),
}


@pytest.mark.parametrize("name", SCENES)
def test_bearings_are_near_the_bound(name):
    assert 0.85 < efficiency(*SCENES[name], 200) < NEAR_THE_BOUND


@pytest.mark.parametrize("name", SCENES)
def test_the_count_and_error_bars_need_no_tuning(name):
    scene, snapshots = SCENES[name]
    results = trials(scene, snapshots, 200)
    assert share(results, lambda result: len(result.angles) == len(scene.angles)) >= 0.97
    assert 0.9 < coverage(results, scene.angles) < 0.99


def test_four_snapshots_and_coherent_paths_are_near_the_bound():
    assert efficiency(paper_scene(), 4, 200) < NEAR_THE_BOUND
    assert efficiency(paper_scene(signals=("bpsk", "coherent")), 20, 200) < NEAR_THE_BOUND


def test_real_valued_signals_halve_the_error_for_a_close_pair():
    scene = paper_scene(angles=(-1.5, 1.5))
    errors = [rms_error(trials(scene, 20, 200, sources=2, noncircular=use), scene.angles) for use in (True, False)]
    assert errors[0] < errors[1] / 2


def test_every_instruction_set_gives_the_same_bearings(monkeypatch):
    frames = np.array([simulate(paper_scene(), 37, seed).samples for seed in range(40)])
    chosen = sbldoa.Estimator(paper_scene().array).process(frames)
    monkeypatch.setenv("SBLDOA_INSTRUCTION_SET", _kernel.instruction_sets()[0])
    for ours, theirs in zip(sbldoa.Estimator(paper_scene().array).process(frames), chosen, strict=True):
        assert np.sort(ours.angles) == pytest.approx(np.sort(theirs.angles), abs=0.3 * theirs.angle_std.min())


@pytest.mark.parametrize("sources", [5, None])
def test_five_real_valued_sources_on_four_antennas(sources):
    scene = Scene(Array.linear(4), (-56, -25, -2, 21, 47))
    assert share(trials(scene, 300, 40, sources=sources), finds(scene.angles, 2)) >= 0.95


@pytest.mark.parametrize(("angles", "least"), [((-50, -22, 0, 22, 50), 0.95), ((-55, -30, -10, 10, 30, 55), 0.6)])
def test_real_valued_sources_are_found_even_if_their_covariance_is_nearly_white(angles, least):
    assert share(trials(Scene(Array.linear(4), angles, gsnr_db=30), 4096, 20), finds(angles, 3)) >= least


def test_one_source_fewer_than_elements_of_any_kind():
    scene = Scene(Array.linear(6), (-52, -21, 2, 24, 55), "qpsk", gsnr_db=26)
    assert share(trials(scene, 400, 30), finds(scene.angles, 1)) >= 0.95


def test_three_sources_on_a_circle_of_five_gain_no_fourth():
    scene = Scene(Array.circular(5, 0.4), (-120, 10, 100), "qpsk")
    assert share(trials(scene, 200, 60), finds(scene.angles, 3)) >= 0.97


def test_the_result_describes_the_scene():
    scene = paper_scene(signals=("bpsk", "qpsk"), powers_db=(0, -6), phases_deg=(25, 0), alpha=2, gsnr_db=26)
    capture = simulate(scene, 2000, 1)
    result = sbldoa.estimate(capture.samples, scene.array)
    assert result.angles == pytest.approx(scene.angles, abs=0.02)
    assert result.coupling == pytest.approx(scene.coupling, abs=0.02)
    assert result.power_db == pytest.approx(scene.powers_db, abs=0.1)
    assert result.noncircularity == pytest.approx([1, 0], abs=0.06)
    assert result.phase_deg[0] == pytest.approx(25, abs=1)
    assert result.noise_db == pytest.approx(-20, abs=0.5)
    assert result.outlier_fraction < 0.002
    assert result.array_error < 0.005


def test_the_share_of_impulses_is_measured():
    def spike(samples, rng):
        return samples + 30 * (rng.random(samples.shape) < 0.05)

    (result,) = trials(Scene(Array.linear(8), (20,)), 2000, 1, spike)
    assert result.outlier_fraction == pytest.approx(0.05, abs=0.015)


def test_a_close_pair_whose_symbols_mostly_agree_is_still_split():
    array, angles, rng = sbldoa.Array.linear(8), (-1.5, 1.5), np.random.default_rng(4)
    responses = array.steering(angles) / array.steering(angles).mean(axis=0)  # in phase at the middle
    first = rng.choice([-1, 1], (300, 1, 20))
    waveforms = np.hstack([first, first * np.where(np.arange(20) % 8 == 3, -1, 1)])
    frames = responses @ waveforms + 0.15 * noise(rng, 300, 8, 20)
    assert share(sbldoa.estimate_frames(frames, array, 2), finds(angles, 2)) >= 0.96
