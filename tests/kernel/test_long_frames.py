# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Frames that are cleaned in one pass, against a covariance that is not their own."""

from dataclasses import replace

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.simulation import Scene, simulate

from scenes import efficiency, finds, noise, share, trials

SCENE = Scene(Array.linear(5), (20,), "qpsk", alpha=1.6)
SNAPSHOTS = 2048


def stream(scenes):
    return np.array([simulate(scene, SNAPSHOTS, seed).samples for seed, scene in enumerate(scenes)])


@pytest.mark.parametrize("elements", [4, 7])
def test_bearings_are_near_the_bound_though_the_opening_is_a_small_part(elements):
    assert efficiency(replace(SCENE, array=Array.linear(elements), angles=(-20, 25)), 8192, 30) < 1.35


def test_a_stream_does_not_lag_behind_an_emitter_that_moves():
    angles = 0.2 * np.arange(60)  # four standard errors a frame
    frames = stream([replace(SCENE, angles=(angle,)) for angle in angles])
    results = sbldoa.Estimator(SCENE.array).process(frames)
    assert abs(np.mean(results.angles[:, 0] - angles)) < 0.4 * results.angle_std.mean()


def test_a_stream_shows_each_change_in_its_first_frame():
    sequence = [(20,), (20,), (20, -35), (20, -35), (-35,), (), (50,), (50,), (50,), (50,), (50,)]
    frames = stream([replace(SCENE, angles=angles, gsnr_db=20) for angles in sequence])
    frames[7] *= 30
    frames[9, 2] *= -1  # channel 3 inverted at 50 degrees would equal channel 1 inverted at -13.5
    results = sbldoa.Estimator(SCENE.array).process(frames)
    assert all(finds(angles, 0.5)(result) for angles, result in zip(sequence, results, strict=True))
    assert results.inverted_channels[:, 0].tolist() == [-1] * 9 + [2, -1]


@pytest.mark.parametrize("opening", [0, np.nan, 1e-3, 100])
def test_an_opening_that_is_unlike_the_rest_does_no_harm(opening):
    def alter(samples, rng):
        samples[:, :1500] *= opening
        return samples

    assert share(trials(SCENE, 6000, 4, alter), finds([20], 0.3)) == 1


def test_offsets_are_taken_out_between_impulses():
    results = trials(SCENE, 4096, 5, lambda samples, rng: samples + 3 * np.exp(2j * np.pi * rng.random((5, 1))))
    assert share(results, finds([20], 0.3)) == 1
    assert results[0].dc_offset_db == pytest.approx(9.5, abs=0.2)


@pytest.mark.parametrize("amplitude", [1.5, 3, 6])
def test_mild_impulses_from_all_around_give_a_line_no_emitter_at_its_end(amplitude):
    array = Array.linear(8)

    def add(samples, rng):
        waves = array.steering(rng.uniform(-180, 180, 100)) * noise(rng, 100)
        samples[:, rng.choice(SNAPSHOTS, 100, replace=False)] += amplitude * waves
        return samples

    assert share(trials(Scene(array, (20,), "qpsk"), SNAPSHOTS, 20, add), finds([20], 0.3)) >= 0.95
