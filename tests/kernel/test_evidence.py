# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The score against an integral worked out by brute force, and the entry point for covariances."""

import math

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.core.estimation.kernel import solver_for
from gnuradio.sbldoa.simulation import Scene, simulate

from scenes import finds

CIRCLE = Array.circular(6, 0.45, antennas="uncoupled")
PERFECT_PRIOR = 0.235  # the share of the imperfections' prior that lib/priors.h gives to none at all


def covariance_of(samples):
    return samples.astype(complex) @ samples.conj().T / samples.shape[1]


@pytest.mark.parametrize(("gsnr_db", "snapshots", "seed"), [(10, 100, 1), (20, 1000, 2), (3, 4000, 3)])
def test_the_evidence_of_one_path_is_the_integral_over_its_bearing(gsnr_db, snapshots, seed):
    covariance = covariance_of(simulate(Scene(CIRCLE, [50], "gaussian", gsnr_db=gsnr_db), snapshots, seed).samples)
    values, vectors = np.linalg.eigh(covariance)
    size, noise = CIRCLE.elements, values[:-1].mean() * snapshots / (snapshots - 1)
    variance = values[-1] * noise / (snapshots * (values[-1] - noise) ** 2)
    misfits = 1 - abs(vectors[:, -1].conj() @ CIRCLE.steering(np.linspace(-180, 180, 200_000))) ** 2 / size
    density = np.mean(np.exp(-misfits / variance)) / (np.pi * variance) ** (size - 1)
    uniform = math.factorial(size - 1) / np.pi ** (size - 1)
    cost = solver_for(CIRCLE, -1).costs(covariance.ravel().tolist(), snapshots)[0]
    assert cost == pytest.approx(-np.log(PERFECT_PRIOR * density / uniform), abs=0.1)


def test_a_covariance_gives_what_its_gaussian_samples_give():
    scene = Scene(Array.circular(5, 0.4), (-100, 40), "gaussian", (0, -6), kappa=0.5 - 0.05j, phase_error_deg=1)
    samples = simulate(scene, 2000, 1).samples
    theirs, ours = (
        sbldoa.estimate(samples, scene.array),
        sbldoa.estimate_covariance(covariance_of(samples), 2000, scene.array),
    )
    assert ours.angles == pytest.approx(theirs.angles, abs=0.02)
    assert ours.angle_std == pytest.approx(theirs.angle_std, rel=0.1)
    assert (*ours.power_db, ours.noise_db) == pytest.approx((*theirs.power_db, theirs.noise_db), abs=0.05)
    assert ours.kappa == pytest.approx(scene.kappa, abs=0.05)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_an_exact_covariance_gives_the_exact_bearings_at_any_scale(scale):
    waves = CIRCLE.steering([-30, 75])
    covariance = scale * (waves * [10, 1] @ waves.conj().T + np.eye(6))
    assert sbldoa.estimate_covariance(covariance, 500, CIRCLE).angles == pytest.approx([-30, 75], abs=0.01)


def test_a_covariance_is_calibrated_and_steered_at_its_own_frequency():
    array = Array.circular(5, radius_m=0.25, frequency=430e6)
    gains, wave = np.exp(1j * np.arange(5) ** 2), array.at_frequency(470e6).steering(65)
    covariance = np.outer(gains * wave, (gains * wave).conj()) + 0.01 * np.eye(5)
    estimator = sbldoa.Estimator(array, calibration=sbldoa.Calibration(gains))
    result = estimator.process_covariance(covariance, 1000, 470e6)
    assert finds([65], 0.02)(result)
    assert (result.array_error, result.kappa, result.elevations[0]) == (0, 0, 0)


@pytest.mark.parametrize("covariance", [np.zeros((6, 6)), np.eye(6)], ids=["silence", "noise"])
def test_a_covariance_without_a_signal_gives_no_bearing(covariance):
    assert not len(sbldoa.estimate_covariance(covariance, 1000, CIRCLE).angles)


@pytest.mark.parametrize(
    ("covariance", "snapshots", "message"),
    [
        (np.eye(5), 10, "shape"),
        (np.triu(np.ones((6, 6))), 10, "Hermitian"),
        (np.full((6, 6), np.nan), 10, "finite"),
        (-np.eye(6), 10, "powers on its diagonal"),
        (np.eye(6), 0, "snapshots"),
    ],
)
def test_what_is_no_covariance_is_named(covariance, snapshots, message):
    with pytest.raises(ValueError, match=message):
        sbldoa.estimate_covariance(covariance, snapshots, CIRCLE)
