# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Arrays many wavelengths wide: raised emitters, a bright sky, and grating lobes."""

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.simulation import Scene, bearing_errors, simulate

from scenes import faults, noise


def cosines(bearings, elevations):
    """Direction cosines, as ahead + j right."""
    return np.cos(np.radians(elevations)) * np.exp(1j * np.radians(bearings))


def waves(positions, directions):
    return np.exp(2j * np.pi * positions @ [directions.imag, directions.real])


def assert_found(result, truth, within):
    assert len(result.angles) == len(truth)
    assert abs(truth[:, None] - cosines(result.angles, result.elevations)).min(axis=1).max() < within
    assert not faults(result)


@pytest.mark.parametrize("seed", range(12))
def test_raised_emitters_are_found_on_any_planar_array(seed):
    rng = np.random.default_rng(seed)
    elements, emitters = (9, 16, 33, 64)[seed % 4], 1 + seed % 3
    positions = rng.uniform(-1, 1, (elements, 2)) * rng.uniform(0.3, 1) * np.sqrt(elements)
    truth = cosines(rng.uniform(-30, 30, emitters) + 120 * np.arange(emitters), rng.uniform(15, 75, emitters))
    samples = 2 * waves(positions, truth) @ noise(rng, emitters, 512) + noise(rng, elements, 512)
    assert_found(sbldoa.estimate(samples, Array(positions)), truth, 0.01)


@pytest.mark.parametrize("seed", range(3))
def test_faint_emitters_show_under_a_bright_sky_on_uneven_channels(seed):
    rng = np.random.default_rng(seed)
    positions, truth = rng.uniform(-7, 7, (48, 2)), cosines([-70, 40, 165], [30, 55, 40])
    sky = waves(positions, np.sqrt(rng.random(3000)) * np.exp(2j * np.pi * rng.random(3000)))
    emitters = waves(positions, truth)
    covariance = sky @ sky.conj().T / 3000 + 0.06 * emitters @ emitters.conj().T + np.diag(rng.uniform(0.5, 1, 48))
    assert_found(sbldoa.estimate_covariance(covariance, 200_000, Array(positions)), truth, 0.02)


@pytest.mark.parametrize("side", [0.7, 1.0, 1.3])
def test_a_grating_lobe_gives_no_row_and_the_error_bar_spans_it(side):
    array = Array(side * np.array([[0, 0], [0, 1], [1, 0], [1, 1]]))
    spanned = []
    for seed, bearing in enumerate(range(-179, 180, 7)):
        scene = Scene(array, (bearing,), "qpsk", gsnr_db=30, phase_error_deg=3)
        result = sbldoa.estimate(simulate(scene, 256, seed).samples, array)
        assert len(result.angles) == 1
        spanned.append(abs(bearing_errors(result.angles, [bearing])[0]) < 2 * result.angle_std[0] + 3)
    assert np.mean(spanned) > 0.88  # a few degrees of channel error can make another lobe fit better
