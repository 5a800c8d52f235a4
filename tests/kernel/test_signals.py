# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Ordinary signals that are easy to get wrong, on a line of eight and a circle of five."""

import numpy as np
import pytest
from gnuradio.sbldoa import Array, Calibration, estimate
from gnuradio.sbldoa.simulation import Scene, simulate
from scipy import signal

from scenes import coverage, efficiency, faults, finds, noise, rms_error, share, trials

TWO = (20, -35)
NEARLY_ALL = 0.95
nothing = finds((), 0)


@pytest.fixture(params=[Array.linear(8), Array.circular(5, 0.4)], ids=["line", "circle"])
def array(request):
    return request.param


@pytest.mark.parametrize(("alpha", "snapshots"), [(2, 8), (2, 1000), (1, 20), (1, 1000)])
def test_noise_gives_no_bearing(array, alpha, snapshots):
    assert share(trials(Scene(array, alpha=alpha), snapshots, 200), nothing) >= 0.99


@pytest.mark.parametrize("band", [1 / 5, 1 / 20])
def test_filtered_noise_on_uneven_channels_gives_no_bearing(array, band):
    def narrow(samples, rng):
        filtered = signal.lfilter(signal.firwin(129, band), 1, samples)[:, 128:]
        return filtered * rng.uniform(0.8, 1.25, (len(samples), 1))

    assert share(trials(Scene(array), 640, 60, narrow), nothing) >= 0.98


def test_error_bars_allow_for_filtered_noise(array):
    def narrow(samples, rng):
        return signal.lfilter(signal.firwin(65, 1 / 6), 1, samples)[:, 64:]

    results = trials(Scene(array, TWO, "gaussian", gsnr_db=16), 576, 100, narrow)
    assert share(results, finds(TWO, 4)) >= NEARLY_ALL
    assert 0.88 < coverage(results, TWO) < 0.995


@pytest.mark.parametrize("offset_db", [-25, 0, 40])
@pytest.mark.parametrize("alike", [False, True])
def test_dc_offsets_give_no_bearing_and_hide_none(array, offset_db, alike):
    def offset(samples, rng):
        return samples + 10 ** (offset_db / 20) * (1 if alike else np.exp(2j * np.pi * rng.random((len(samples), 1))))

    results = trials(Scene(array, gsnr_db=30), 256, 20, offset)
    assert share(results, nothing) >= NEARLY_ALL
    assert results[0].dc_offset_db == pytest.approx(offset_db, abs=0.5)
    scene = Scene(array, TWO, ("bpsk", "qpsk"), samples_per_symbol=(8, 1), gsnr_db=30)
    assert share(trials(scene, 256, 20, offset), finds(TWO, 0.5)) >= NEARLY_ALL


@pytest.mark.parametrize("level_db", [0, 30])
@pytest.mark.parametrize("others", [(), (-35,)])
def test_a_carrier_at_zero_hertz_is_found(array, level_db, others):
    def carrier(samples, rng):
        return samples + 10 ** (level_db / 20) * array.steering([40])

    assert share(trials(Scene(array, others, "qpsk"), 256, 20, carrier), finds([40, *others], 2)) >= NEARLY_ALL


@pytest.mark.parametrize(("array", "bearing"), [(Array.linear(3), 40), (Array.linear(8), 0)])
def test_keep_dc_finds_a_carrier_that_the_array_cannot_tell_from_offsets(array, bearing):
    def carrier(samples, rng):
        return samples + array.steering([bearing])

    assert share(trials(Scene(array), 256, 20, carrier), nothing) == 1
    assert share(trials(Scene(array), 256, 20, carrier, keep_dc=True), finds([bearing], 1)) == 1


def test_on_off_keying_keeps_its_accuracy(array):
    assert efficiency(Scene(array, TWO, "ask"), 200, 100) < 1.25


def test_carriers_are_told_from_filtered_noise(array):
    angles = (20, -35, 60)

    def tones(samples, rng):
        return samples + array.steering(angles) @ np.exp(1j * np.outer([0.3, -0.5, 1.1], np.arange(512)))

    assert share(trials(Scene(array), 512, 20, tones), finds(angles, 1)) == 1


def burst_from(array, bearing, amplitude):
    def add(samples, rng):
        start = rng.integers(225)
        samples[:, start : start + 25] += amplitude * array.steering([bearing]) * np.exp(2j * np.pi * rng.random(25))
        return samples

    return add


@pytest.mark.parametrize("steady", [(), (20,)], ids=["alone", "8 dB below another"])
def test_a_burst_that_fills_a_tenth_of_the_frame_is_found(array, steady):
    results = trials(Scene(array, steady, "qpsk", gsnr_db=26), 250, 60, burst_from(array, -35, 0.4))
    assert share(results, finds((*steady, -35), 4)) >= NEARLY_ALL


@pytest.mark.parametrize("level_db", [0, 15, 30, 50])
@pytest.mark.parametrize(("length", "snapshots"), [(14, 256), (26, 256), (100, 256), (40, 4096)])
@pytest.mark.parametrize("steady", [(), (20,)], ids=["two in the burst", "beside a steady one"])
def test_a_stronger_burst_is_never_harder_to_find(array, level_db, length, snapshots, steady):
    bursting = [angle for angle in TWO if angle not in steady]

    def add(samples, rng):
        start, symbols = rng.integers(snapshots - length), 1j ** rng.integers(4, size=(len(bursting), length))
        samples[:, start : start + length] += 2 * 10 ** (level_db / 20) * array.steering(bursting) @ symbols
        return samples

    assert share(trials(Scene(array, steady, "qpsk"), snapshots, 10, add), finds(TWO, 3)) >= 0.9


@pytest.mark.parametrize("amplitude", [20, 300])
@pytest.mark.parametrize("steady", [(), (20,)])
@pytest.mark.parametrize("one_direction", [False, True])
def test_sparks_are_a_signal_only_if_they_keep_coming_from_one_direction(array, amplitude, steady, one_direction):
    def add(samples, rng):
        bearings = np.full(30, -35) if one_direction else rng.uniform(-180, 180, 30)
        samples[:, rng.choice(2048, 30, replace=False)] += amplitude * array.steering(bearings) * noise(rng, 30)
        return samples

    expected = (*steady, -35) if one_direction else steady
    assert share(trials(Scene(array, steady, "qpsk"), 2048, 20, add), finds(expected, 2)) >= 0.9


@pytest.mark.parametrize("plane_wave", [False, True])
@pytest.mark.parametrize("angles", [(), TWO])
def test_impulses_on_every_element_give_no_emitter_and_do_no_harm(array, plane_wave, angles):
    def sparks(samples, rng):
        for start, width in zip(rng.choice(50, 4, replace=False) * 4, (1, 2, 1, 2), strict=True):
            phases = np.exp(2j * np.pi * rng.random((1 if plane_wave else len(samples), width)))
            samples[:, start : start + width] += 15 * phases * array.steering([55])
        return samples

    scene = Scene(array, angles, "qpsk")
    results = trials(scene, 200, 60, sparks)
    assert share(results, finds(angles, 2)) >= NEARLY_ALL
    if angles:
        assert rms_error(results, angles) < 1.3 * rms_error(trials(scene, 200, 60), angles)


@pytest.mark.parametrize("filler", [0, np.nan, np.inf])
def test_a_gap_leaves_the_bearings_of_the_rest(array, filler):
    def gap(samples, rng):
        samples[:, 30:170] = filler
        return samples

    results = trials(Scene(array, TWO, "qpsk"), 200, 60, gap)
    assert share(results, finds(TWO, 3)) == 1
    assert coverage(results, TWO) > 0.88


@pytest.mark.parametrize("value", [0, np.nan, np.inf, complex(np.nan, 1)])
@pytest.mark.parametrize("sources", [None, 2])
def test_a_frame_with_no_usable_sample_gives_no_bearing(array, value, sources):
    (result,) = trials(Scene(array), 100, 1, lambda samples, rng: np.full_like(samples, value), sources=sources)
    assert nothing(result)
    assert not faults(result)
    assert np.isfinite([result.noise_db, result.array_error, result.outlier_fraction]).all()


def clipped(samples, rng):
    return np.clip(samples.view(np.float32), -0.9, 0.9).view(np.complex64)


def four_bits(samples, rng):
    return np.round(samples * 7 / abs(samples.view(np.float32)).max())


@pytest.mark.parametrize("signals", ["qpsk", "gaussian", ("bpsk", "qpsk")])
@pytest.mark.parametrize(("alter", "gsnr_db", "within"), [(clipped, 26, 4), (four_bits, 40, 3), (None, np.inf, 0.01)])
def test_clipped_coarse_and_noiseless_samples_give_no_extra_emitter(array, signals, alter, gsnr_db, within):
    results = trials(Scene(array, TWO, signals, gsnr_db=gsnr_db), 256, 20, alter)
    assert share(results, finds(TWO, within)) >= NEARLY_ALL
    assert share(results, faults) <= 1 - NEARLY_ALL


@pytest.mark.parametrize(("alter", "gsnr_db"), [(clipped, 26), (None, 26), (None, np.inf)])
def test_clipping_is_measured_and_noiseless_keying_is_none(array, alter, gsnr_db):
    results = trials(Scene(array, TWO, "qpsk", gsnr_db=gsnr_db), 256, 5, alter)
    assert share(results, lambda result: result.clipped_fraction > 0.1) == (alter is clipped)


def test_surplus_sources_have_a_wide_error_bar(array):
    for result in trials(Scene(array, (20,), "qpsk"), 200, 30, sources=3):
        assert result.angles[0] == pytest.approx(20, abs=1.5)
        assert len(result.angles) == 3
        assert result.angle_std[1:].min() > 30


def test_fewer_sources_than_there_are_gives_the_strongest(array):
    scene = Scene(array, TWO, "qpsk", powers_db=(-4, 0))
    assert share(trials(scene, 200, 30, sources=1), finds([-35], 1)) == 1


def test_a_reflection_is_told_from_an_emitter():
    scene = Scene(Array.linear(8), (20, -35, 50), ("qpsk", "coherent", "qpsk"), (0, -6, -9), phases_deg=(10, 75, 0))
    for result in trials(scene, 200, 30):
        assert result.angles == pytest.approx([20, 50], abs=0.6)
        assert result.reflections == pytest.approx([-35], abs=0.6)
        assert result.reflection_of.tolist() == [0]
        assert result.reflection_power_db == pytest.approx([-6], abs=0.5)
        assert result.reflection_phase_deg == pytest.approx([65], abs=6)
    assert trials(scene, 200, 1, sources=2)[0].angles == pytest.approx([20, -35], abs=0.6)


def test_a_reflection_inside_the_main_lobe_is_resolved():
    results = trials(Scene(Array.linear(8), (20, 29), ("qpsk", "coherent"), (0, -4), gsnr_db=26), 200, 40)
    assert share(results, lambda result: finds([20], 0.5)(result) and len(result.reflections) == 1) >= NEARLY_ALL


def test_a_weak_emitter_shows_beneath_a_strong_ones_misfit():
    scene = Scene(Array.linear(8), TWO, "qpsk", (0, -25), gsnr_db=45, phase_error_deg=3, gain_error_db=0.3)
    assert share(trials(scene, 1000, 30), finds(TWO, 1)) >= 0.9


def test_the_noise_floor_is_not_raised_by_misfit():
    scene = Scene(Array.linear(8), (20,), "qpsk", gsnr_db=46, phase_error_deg=3)
    floor = simulate(Scene(scene.array, gsnr_db=46), 1000, 0).samples
    assert trials(scene, 1000, 1)[0].noise_db == pytest.approx(10 * np.log10(np.mean(abs(floor) ** 2)), abs=1)


@pytest.mark.parametrize(("snapshots", "length"), [(1024, 30), (16384, 100)])
@pytest.mark.parametrize("amplitude", [0.5, 30])
def test_a_strong_burst_is_found_however_little_of_the_frame_it_fills(array, snapshots, length, amplitude):
    def add(samples, rng):
        start = rng.integers(snapshots - length)
        samples[:, start : start + length] += amplitude * array.steering([-35]) * np.exp(0.7j * np.arange(length))
        return samples

    assert share(trials(Scene(array, gsnr_db=30), snapshots, 10, add), finds([-35], 1)) == 1


def test_a_signal_that_follows_a_filters_dying_tail_is_found(array):
    def fade(samples, rng):
        samples[:, :800] *= 1e-13
        return samples

    assert share(trials(Scene(array, (20,), "qpsk"), 1024, 5, fade), finds([20], 1)) == 1


def test_sensitivity_grows_with_the_frame(array):
    assert share(trials(Scene(array, (40,), "gaussian", gsnr_db=-10), 60_000, 4), finds([40], 3)) == 1


def test_as_many_emitters_as_the_elements_less_one_are_counted():
    scene = Scene(Array.circular(5, 0.4), (-160, -70, 10, 105), "qpsk", (0, -3, -6, -9), gsnr_db=30)
    assert share(trials(scene, 1024, 20), finds(scene.angles, 2)) >= NEARLY_ALL


def test_more_real_valued_noise_sources_than_elements_are_not_taken_for_impulses():
    array, angles = Array.linear(4), (-50, -22, 0, 23, 52)

    def add(samples, rng):
        return samples + array.steering(angles) * np.exp(2j * np.pi * rng.random(5)) @ rng.normal(size=(5, 1024))

    assert share(trials(Scene(array, gsnr_db=30), 1024, 20, add), finds(angles, 2)) >= 0.8


def test_a_late_echo_is_a_reflection(array):
    scene = Scene(array, (20, -35, 60), ("qpsk", "coherent", "coherent"), (0, -4, -8), delays=(0, 3, 11), gsnr_db=26)
    for result in trials(scene, 512, 10):
        assert result.angles == pytest.approx([20], abs=0.5)
        assert result.reflections == pytest.approx([-35, 60], abs=1)


def test_clipped_samples_stay_known_through_a_calibration():
    gains = np.exp(2j * np.arange(8) ** 2)
    scene = Scene(Array.linear(8), TWO, "gaussian", gsnr_db=30)

    def overdrive(samples, rng):
        parts = np.round(20_000 * (gains[:, None] * samples).view(float))
        return np.clip(parts, -32768, 32767).view(complex)

    assert share(trials(scene, 512, 20, overdrive, calibration=Calibration(gains)), finds(TWO, 0.3)) == 1


@pytest.mark.parametrize("scale", [1e-14, 1e7, 1e14])
@pytest.mark.parametrize("delays", [False, True])
def test_a_calibration_is_undone_whatever_the_size_of_its_gains(array, scale, delays):
    lags = np.arange(array.elements) % 3 * delays
    calibration = Calibration(scale * np.exp((0.1 + 1j) * np.arange(array.elements)), lags)
    samples = simulate(Scene(array, TWO), 300, 1).samples * calibration.gains[:, None]
    received = np.array([np.roll(row, lag) for row, lag in zip(samples, lags, strict=True)], np.complex64)
    result, expected = estimate(received, array, calibration=calibration), estimate(calibration.apply(received), array)
    assert finds(TWO, 2)(result)
    assert result.noise_db == pytest.approx(expected.noise_db, abs=0.05)
    assert result.power_db == pytest.approx(expected.power_db, abs=0.05)
