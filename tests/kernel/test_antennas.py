# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Wire antennas that couple, and emitters above the array's plane."""

from dataclasses import replace

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.simulation import Scene, simulate

from scenes import coverage, efficiency, faults, finds, rms_error, share, trials

DIPOLES = 0.59 - 0.07j
CIRCLE = Array.circular(5, 0.38)
SHAPES = {
    "circle": CIRCLE,
    "line": Array.linear(4, 0.45),
    "free-form": Array([(0, 0), (0.4, 0), (0.8, 0.1), (0, 0.35), (0.5, 0.5)]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("angles", [(25,), (-40, 30)])
def test_coupling_is_learnt_unasked_on_any_geometry(shape, angles):
    scene = Scene(SHAPES[shape], angles, "qpsk", kappa=DIPOLES, gsnr_db=26)
    results = trials(scene, 512, 60)
    assert share(results, lambda result: finds(angles, 1)(result) and not faults(result)) == 1
    assert np.median([result.kappa for result in results]) == pytest.approx(DIPOLES, abs=0.02)
    assert max(result.array_error for result in results) < 0.02
    assert efficiency(scene, 512, 60) < 1.3


def test_antennas_that_do_not_couple_are_not_said_to():
    assert share(trials(Scene(CIRCLE, (25,), "qpsk"), 512, 60), lambda result: result.kappa == 0) >= 0.95


def test_two_elements_need_their_antennas_stated_and_say_so_if_they_are_not():
    pair = Array.linear(2, 0.3)
    stated = trials(Scene(pair.with_antennas("dipoles"), (35,), "qpsk", gsnr_db=30), 512, 30)
    unstated = trials(Scene(pair, (35,), "qpsk", kappa=DIPOLES, gsnr_db=30), 512, 30)
    assert rms_error(stated, [35]) < 0.5
    assert coverage(unstated, [35]) == 1


def test_a_stream_sharpens_the_coupling_and_keeps_it_over_a_gap():
    rng = np.random.default_rng(2)
    truths = rng.uniform(-180, 180, 300)
    scenes = [Scene(CIRCLE, [truth], "qpsk", kappa=DIPOLES, gsnr_db=4) for truth in truths]
    frames = np.array([simulate(scene, 128, seed).samples for seed, scene in enumerate(scenes)])
    estimator = sbldoa.Estimator(CIRCLE)
    stream, single = estimator.process(frames), sbldoa.estimate_frames(frames, CIRCLE)
    errors = [np.median(abs(results.kappa[200:] - DIPOLES)) for results in (stream, single)]
    assert errors[0] < errors[1] / 3
    estimator.reset(keep_coupling=True)
    assert estimator.process(frames[:1]).kappa[0] == pytest.approx(DIPOLES, abs=0.04)


@pytest.mark.parametrize("elevation", [30, 50, 75])
@pytest.mark.parametrize("kappa", [0, DIPOLES])
def test_an_emitter_above_the_plane_gets_its_bearing_and_its_elevation(elevation, kappa):
    results = trials(Scene(CIRCLE, (110,), "qpsk", elevations=elevation, kappa=kappa, gsnr_db=30), 512, 30)
    assert share(results, lambda result: finds([110], 1)(result) and not faults(result)) == 1
    assert [result.elevations[0] for result in results] == pytest.approx([elevation] * 30, abs=1.5)
    assert max(result.array_error for result in results) < 0.02


def test_each_emitter_has_an_elevation_of_its_own_and_none_unless_the_data_show_one():
    scene = Scene(Array.circular(8, 0.6), (-60, 80), "qpsk", (0, -3), elevations=(0, 40), gsnr_db=26)
    assert np.array([result.elevations for result in trials(scene, 512, 20)]) == pytest.approx(
        np.tile([0, 40], (20, 1)), abs=1
    )
    assert share(trials(replace(scene, elevations=0), 512, 60), lambda result: result.elevations.any()) <= 0.02
