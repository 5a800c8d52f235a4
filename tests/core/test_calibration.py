# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest
from gnuradio.sbldoa import Calibration

from receivers import DELAYS, GAINS, noise, through_channels


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_apply_undoes_the_channels_and_keeps_the_earliest_ones_timing(dtype):
    signal = noise(np.random.default_rng(0), 100)
    undone = Calibration(GAINS, DELAYS).apply(through_channels(signal).astype(dtype))
    assert undone.dtype == dtype
    np.testing.assert_allclose(undone, np.tile(np.roll(signal, DELAYS.min())[:81], (4, 1)), atol=1e-6)


def test_apply_takes_a_batch_of_frames():
    frames, calibration = noise(np.random.default_rng(0), 3, 4, 50).astype(np.complex64), Calibration(GAINS, DELAYS)
    np.testing.assert_array_equal(calibration.apply(frames), [calibration.apply(frame) for frame in frames])


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(np.ones((4, 50)), "complex"), (np.ones((50, 4), complex), "4 elements"), (np.ones((4, 19), complex), "span 19")],
)
def test_apply_refuses_samples_that_do_not_fit(samples, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Calibration(GAINS, DELAYS).apply(samples)


def test_it_is_a_value_that_cannot_change():
    gains = GAINS.copy()
    calibration = Calibration(gains, DELAYS, 1e9)
    gains[0] = 5
    assert {calibration, Calibration(GAINS.tolist(), DELAYS.tolist(), 10**9)} == {calibration}
    assert calibration.without_delays() == Calibration(GAINS, None, 1e9) != calibration
    with pytest.raises(ValueError, match="read-only"):
        calibration.gains[0] = 2
    with pytest.raises(AttributeError):
        calibration.frequency = 2e9


@pytest.mark.filterwarnings("error")
def test_use_far_from_its_frequency_is_reported():
    calibration = Calibration(GAINS, frequency=915e6)
    calibration.check(4, 916e6)
    calibration.check(4, None)
    with pytest.warns(UserWarning, match="measured at 915 MHz but is used at 433 MHz"):
        calibration.check(4, 433e6)


def test_the_report_has_a_line_for_each_channel():
    lines = Calibration([1, 2j], [0, -3]).report().splitlines()
    assert [line.split() for line in lines[1:]] == [
        ["0", "+0.00", "+0.00", "-", "0", "-"],
        ["1", "+6.02", "+90.00", "-", "-3", "-"],
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1],), "number of gains"),
        (([1, 0],), "channel 1 has a gain of 0"),
        (([1, np.nan],), "finite"),
        ((["a", "b"],), "numbers"),
        (([1, 1], [0, 0.5]), "whole numbers"),
        (([1, 1], [0]), "one for each channel"),
        (([1, 1], [-(2**62), 2**62]), "at most"),
        (([1, 1], None, -5), "frequency"),
    ],
)
def test_bad_values_are_named(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Calibration(*arguments)


FINE = Calibration(GAINS, DELAYS, fine_delays=[0, 0.5, -0.3, 0.02])


@pytest.mark.parametrize("frequency", [-0.44, -0.2, 0, 0.33])
def test_fine_delays_are_undone_across_the_band(frequency):
    times = np.arange(200) - (FINE.delays + FINE.fine_delays)[:, None]
    undone = FINE.apply(np.array([GAINS[:, None] * np.exp(2j * np.pi * frequency * times)] * 2, np.complex64))
    expected = np.exp(2j * np.pi * frequency * (np.arange(200 - FINE.span) + FINE.reach - DELAYS.min()))
    assert undone.dtype == np.complex64
    np.testing.assert_allclose(undone, np.tile(expected, (2, 4, 1)), atol=0.004)


def test_a_small_delay_costs_few_samples():
    assert Calibration([1, 1], fine_delays=[0, 0.005]).reach < 8 < FINE.reach <= 16


def test_a_broken_sample_is_not_smeared_by_the_filters():
    samples = noise(np.random.default_rng(0), 4, 200)
    samples[1, 90], samples[2, 70], samples[0, 80] = np.nan, np.inf, np.nan
    np.testing.assert_array_equal(np.isfinite(FINE.apply(samples)), FINE.aligned(np.isfinite(samples)))


def test_the_report_gives_whole_and_fine_delays_together():
    assert [line.split()[4] for line in FINE.report().splitlines()[1:]] == ["0.000", "7.500", "-12.300", "3.020"]


def test_clipped_samples_stay_on_their_rails_frame_by_frame():
    frames = 40_000 * noise(np.random.default_rng(0), 2, 4, 500) * [[[1]], [[0.1]]]
    frames = frames.view(float).round().clip(-32768, 32767).view(complex)
    turned = FINE.apply(frames) * GAINS[:, None]
    np.testing.assert_array_equal(turned.imag > 32766.9, FINE.aligned(frames.imag == 32767))
    assert np.count_nonzero(turned.imag > 32766.9) > 10
    np.testing.assert_array_equal(FINE.apply(frames)[1], FINE.apply(frames[1]))
