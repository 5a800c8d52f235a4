# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A new scene for every frame, beside MUSIC, which is told the count."""

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.core.music import music
from gnuradio.sbldoa.simulation import Scene, bearing_errors, simulate

from scenes import faults

SCENES = 400


def draw(rng, alpha):
    """Emitters that lie a good half beamwidth apart, on an imperfect array of any shape."""
    elements, gap = int(rng.integers(3, 10)), rng.uniform(0.3, 0.49)
    line = rng.random() < 0.5
    array = Array.linear(elements, gap) if line else Array.circular(elements, gap / 2 / np.sin(np.pi / elements))
    while True:
        angles = rng.uniform(-1, 1, rng.integers(1, min(elements - 1, 5))) * (55 if line else 180)
        waves = array.steering(angles)
        if abs(np.triu(waves.conj().T @ waves, 1)).max() < 0.6 * elements:
            break
    error = rng.choice([0, 0.5, 2, 4])
    return Scene(
        array,
        angles,
        rng.choice(["bpsk", "qpsk", "gaussian", "ask"], len(angles)),
        rng.uniform(-10, 0, len(angles)),
        carrier_offsets=rng.choice([0, 0.02, -0.11], len(angles)),
        gsnr_db=rng.uniform(12, 45),
        alpha=alpha,
        kappa=rng.choice([0, rng.uniform(0.2, 0.6) - 0.05j]),
        phase_error_deg=error,
        gain_error_db=error / 8,
    )


@pytest.mark.parametrize("alpha", [2, 1.4])
def test_random_scenes_go_wrong_far_less_often_than_with_music(alpha):
    rng, tally = np.random.default_rng(11), []
    for seed in range(SCENES):
        scene = draw(rng, alpha)
        samples = simulate(scene, int(rng.choice([32, 128, 1024])), seed).samples
        result = sbldoa.estimate(samples, scene.array)
        ours, theirs = (
            abs(bearing_errors(angles, scene.angles)).max()
            for angles in (result.angles, music(samples, scene.array, len(scene.angles)))
        )
        astray = abs((np.subtract.outer(result.angles, scene.angles) + 180) % 360 - 180).min(axis=1)
        invented = len(result.angles) > len(scene.angles) or len(result.reflections) > 0 or bool(faults(result))
        tally.append(
            (ours > 3, theirs > 3, ours > 6 > 2 * theirs, any(astray > np.maximum(5, 4 * result.angle_std)), invented)
        )
    off, music_off, lost, confidently_wrong, invented = np.mean(tally, axis=0)
    assert off < music_off / 2
    assert lost <= 0.01
    assert confidently_wrong <= 0.01
    assert invented <= 0.02
