# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The bearing convention on every kind of array, with signals built from path lengths."""

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.simulation import Scene, bearing_errors, simulate

from scenes import coverage, finds, noise, share, trials

FREQUENCY = 868e6
LIGHT = 299_792_458.0


def heard(positions_m, bearing):
    """A transmitter 10 km away: each antenna hears it after its own time of flight."""
    rng = np.random.default_rng(1)
    transmitter = 1e4 * np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
    delays = np.linalg.norm(transmitter - np.asarray(positions_m), axis=1) / LIGHT
    return np.outer(np.exp(-2j * np.pi * FREQUENCY * delays), noise(rng, 200)) + 0.02 * noise(rng, len(delays), 200)


LINE = [(-0.16 * m, 0) for m in range(4)]  # element 0 is on the right
CIRCLE = [(0.14 * np.sin(m * 2 * np.pi / 5), 0.14 * np.cos(m * 2 * np.pi / 5)) for m in range(5)]
ELL = [(0, 0), (0.15, 0), (0.3, 0.02), (0, 0.14), (0.03, 0.3)]
LENGTHWISE = [(0, 0.15 * m) for m in range(4)]


@pytest.mark.parametrize("options", [{}, {"sources": 1, "method": "grid"}], ids=["gridless", "grid"])
@pytest.mark.parametrize(
    ("array", "positions_m", "bearings"),
    [
        (Array.linear(4, spacing_m=0.16, frequency=FREQUENCY), LINE, (-50, 20)),
        (Array.circular(5, radius_m=0.14, frequency=FREQUENCY), CIRCLE, (-130, 20, 95, 179.9)),
        (Array(positions_m=ELL, frequency=FREQUENCY), ELL, (-130, 20, 95)),
        (Array(positions_m=LENGTHWISE, frequency=FREQUENCY), LENGTHWISE, (40, 130)),
    ],
    ids=["line", "circle", "free-form", "line along y"],
)
def test_a_transmitter_on_the_right_has_a_positive_bearing(array, positions_m, bearings, options):
    for bearing in bearings:
        assert finds([bearing], 0.4)(sbldoa.estimate(heard(positions_m, bearing), array, **options))


def test_bearings_wrap_behind_the_array():
    results = trials(Scene(Array.circular(5, 0.4), (180,)), 100, 50)
    angles = np.concatenate([result.angles for result in results])
    assert np.all((abs(angles) > 179) & (abs(angles) <= 180))
    assert angles.min() < 0 < angles.max()


@pytest.mark.parametrize(("spacing", "bearing"), [(0.5, 82), (0.5, -85), (0.4, 88), (0.4, -90)])
def test_bearings_hold_up_near_the_ends_of_a_line(spacing, bearing):
    results = trials(Scene(Array.linear(8, spacing), (bearing,), "qpsk", gsnr_db=26), 200, 60)
    assert share(results, finds([bearing], 4)) >= 0.97  # at the very end, the bound is 1.5 degrees
    assert coverage(results, [bearing]) > 0.85


def test_a_wave_that_may_come_from_either_end_says_so():
    assert coverage(trials(Scene(Array.linear(8), (89.8,), "qpsk"), 100, 100), [89.8]) > 0.85


def confidently_wrong(scenes, snapshots):
    """The share of frames whose first bearing is over 15 degrees and over three `angle_std` off."""
    wrong = []
    for seed, scene in enumerate(scenes):
        result = sbldoa.estimate(simulate(scene, snapshots, seed).samples, scene.array)
        wrong.append(abs(bearing_errors(result.angles[:1], scene.angles)[0]) > max(15, 3 * result.angle_std[0]))
    return np.mean(wrong)


@pytest.mark.parametrize("elements", [2, 3, 4])
def test_phase_errors_do_not_send_a_wave_to_a_lines_other_end_unannounced(elements):
    scene = Scene(Array.linear(elements), (88,), "qpsk", gsnr_db=26, phase_error_deg=2)
    assert confidently_wrong([scene] * 100, 1024) <= 0.01


def test_phase_errors_do_not_send_a_wave_to_another_lobe_unannounced():
    square = Array([(0, 0), (1.3, 0), (0, 1.3), (1.3, 1.3)])
    bearings = np.random.default_rng(1).uniform(-180, 180, 400)
    scenes = [Scene(square, (bearing,), "qpsk", gsnr_db=26, phase_error_deg=2) for bearing in bearings]
    assert confidently_wrong(scenes, 100) <= 0.003


def test_a_wide_line_searches_its_alias_free_sector_alone():
    with pytest.warns(UserWarning, match=r"alias-free sector from -30\.0 to 30\.0"):
        scene = Scene(Array.linear(6, 1.0), (21,))
    assert share(trials(scene, 100, 30), finds([21], 0.3)) == 1


def test_a_bearing_that_the_geometry_cannot_decide_has_a_wide_error_bar():
    square = Array([(0, 0), (0.5, 0), (0, 0.5), (0.5, 0.5)])  # hears 90 and -90 alike
    assert all(result.angle_std[0] > 80 for result in trials(Scene(square, (90,), "qpsk"), 100, 20))


@pytest.mark.parametrize(
    ("array", "angles", "signals", "coupling"),
    [
        (Array.linear(2), (35,), "qpsk", ()),
        (Array.linear(2), (-30, 25), "bpsk", ()),
        (Array.linear(4, coupling_taps=1), (35,), "qpsk", (0.3 + 0.2j,)),
        (Array.linear(4, coupling_taps=1), (-30, 25), "bpsk", (0.3 + 0.2j,)),
    ],
    ids=["two, one source", "two, two real-valued", "four coupled, one source", "four coupled, two real-valued"],
)
def test_what_small_arrays_can_do(array, angles, signals, coupling):
    scene = Scene(array, angles, signals, gsnr_db=26, coupling=coupling, phases_deg=(0, 70)[: len(angles)])
    results = trials(scene, 200, 50)
    assert share(results, finds(angles, 2)) >= 0.96
    assert coverage(results, angles) > 0.85
