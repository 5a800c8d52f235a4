# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Staying with one emitter from frame to frame."""

from dataclasses import replace

import numpy as np
import pytest
from gnuradio.sbldoa import Array, Estimator
from gnuradio.sbldoa.core.extraction.following import Follower
from gnuradio.sbldoa.simulation import Scene, Simulator, paper_scene

LINE = Array.linear(8)
TWO = Scene(LINE, (-20, 25), "qpsk")
OFF = -200


def follow(scenes, snapshots=64, **options):
    """For each frame, the complex gain from each source's waveform to the output; and the follower."""
    array = scenes[0].array
    simulator, estimator, follower = Simulator(scenes[0], 1), Estimator(array), Follower(array, **options)
    gains = []
    for scene in scenes:
        simulator.scene = scene
        capture = simulator.read(snapshots)
        waveform = follower.waveform(estimator.process(capture.samples[None])[0], estimator.separate)
        waveform = np.zeros(snapshots) if waveform is None else waveform
        gains.append(waveform @ np.linalg.pinv(capture.waveforms))
    return np.array(gains), follower


def with_powers(*runs):
    return [replace(TWO, powers_db=powers) for powers, frames in runs for _ in range(frames)]


def test_it_stays_with_the_first_strongest_when_another_outgrows_it_and_through_a_fade():
    gains, _ = follow(with_powers(((0, -3), 1), ((0, 10), 9), ((OFF, 10), 10), ((0, 10), 10)))
    np.testing.assert_allclose(abs(gains[:, 0]), np.repeat([1, 0, 1], 10), atol=0.06)
    assert abs(gains[:, 1]).max() < 0.06
    assert abs(np.angle(gains[-1, 0] / gains[0, 0], deg=True)) < 3


@pytest.mark.parametrize(("bearing", "expected"), [(None, 25), (-20, -20)])
def test_only_the_strongest_is_given_up_after_a_long_silence(bearing, expected):
    _, follower = follow(with_powers(((0, -3), 10), ((OFF, -3), 20)), bearing=bearing, hold_frames=8)
    assert follower.bearing == pytest.approx(expected, abs=0.3)


def test_a_rough_bearing_picks_the_weaker_emitter():
    gains, follower = follow(with_powers(((10, 0), 10)), bearing=19)
    np.testing.assert_allclose(abs(gains), [[0, 1]] * 10, atol=0.06)
    assert follower.bearing == pytest.approx(25, abs=0.3)


def test_silence_until_there_is_an_emitter():
    gains, follower = follow(with_powers(((OFF, OFF), 5)))
    assert not gains.any()
    assert follower.bearing is None


def test_it_follows_its_emitter_round_the_back_and_through_a_crossing():
    circle = Array.circular(8, 0.6)
    scenes = [Scene(circle, (150 + step / 2, 210 - step / 2), "qpsk", (0, -1), gsnr_db=30) for step in range(120)]
    gains, follower = follow(scenes)
    np.testing.assert_allclose(abs(gains[-20:]), [[1, 0]] * 20, atol=0.06)
    assert follower.bearing == pytest.approx(-150.5, abs=1)


@pytest.mark.parametrize("angles", [(-10.56, 9.7), (41, 9.7)])
def test_phase_and_level_are_steady_under_unknown_coupling(angles):
    gains = follow([paper_scene(angles=angles)] * 100, 20, bearing=angles[0])[0][:, 0]
    assert abs(np.angle(gains / gains.mean(), deg=True)).max() < 15
    assert np.std(abs(gains)) < 0.1 * abs(gains.mean())


@pytest.mark.parametrize(("bearing", "error"), [(100, ValueError), (np.nan, ValueError), ("10", TypeError)])
def test_a_bad_bearing_is_refused(bearing, error):
    with pytest.raises(error, match="bearing must"):
        Follower(LINE, bearing)
