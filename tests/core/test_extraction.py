# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Waveforms from one frame."""

import numpy as np
import pytest
from gnuradio.sbldoa import Array, Result, estimate, extract
from gnuradio.sbldoa.simulation import Scene, paper_scene, simulate
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LINE = Array.linear(6)
TWO = Scene(LINE, (-20, 25), "qpsk", powers_db=(0, -3), gsnr_db=30)


def error_db(waveforms, capture):
    """Each waveform's error beside what was sent, with no gain or phase fitted."""
    sent = (capture.amplitudes[:, None] * capture.waveforms)[: len(waveforms)]
    return 10 * np.log10(np.mean(abs(waveforms - sent) ** 2, axis=1) / np.mean(abs(sent) ** 2, axis=1))


def bit_error_rate(waveforms, capture):
    agreement = np.exp(1j * np.angle(waveforms)) * capture.waveforms
    return np.mean((agreement * agreement.sum(axis=1, keepdims=True).conj()).real < 0)


@pytest.mark.parametrize(("snapshots", "gsnr_db", "frames"), [(20, 0, 200), (200, -5, 20)])
def test_bit_errors_are_under_half_those_of_null_steering(snapshots, gsnr_db, frames):
    scene, ours, theirs = paper_scene(gsnr_db=gsnr_db), [], []
    for seed in range(frames):
        capture = simulate(scene, snapshots, seed)
        result = estimate(capture.samples, scene.array, 2)
        order, nulling = np.argsort(result.angles), np.linalg.pinv(scene.array.inner.steering(result.angles))
        ours.append(bit_error_rate(extract(capture.samples, scene.array, result)[order], capture))
        theirs.append(bit_error_rate((nulling @ capture.samples[1:-1])[order], capture))
    assert np.mean(theirs) > 0.03
    assert np.mean(ours) < np.mean(theirs) / 2


@pytest.mark.parametrize(
    "scene",
    [
        TWO,
        paper_scene(angles=(41, -15), powers_db=(15, 0), gsnr_db=20),
        Scene(Array.circular(5, 0.4), (179, 60), "gaussian", (0, -3), gsnr_db=20, alpha=1.2),
        Scene(LINE, (-20, 5), ("qpsk", "coherent"), (0, -4), gsnr_db=30),
    ],
    ids=["plain", "coupled, at a blind angle", "circle", "reflection"],
)
def test_waveforms_come_back_with_their_own_gain_and_phase(scene):
    capture = simulate(scene, 500, seed=1)
    result = estimate(capture.samples, scene.array)
    waveforms = extract(capture.samples, scene.array)
    assert len(waveforms) == len({path.emitter for path in scene.paths})
    order = [abs(result.angles - angle).argmin() for angle in scene.angles[: len(waveforms)]]
    assert error_db(waveforms[order], capture).max() < -20


def test_five_real_waveforms_from_four_elements():
    capture = simulate(
        Scene(Array.linear(4), (-55, -25, 0, 20, 50), phases_deg=(0, 70, 10, 100, 50), gsnr_db=30), 500, 1
    )
    result = estimate(capture.samples, capture.scene.array, 5)
    assert (
        error_db(extract(capture.samples, capture.scene.array, result)[np.argsort(result.angles)], capture).max() < -10
    )


def test_a_reflection_inside_the_beam_is_left_to_its_emitter():
    capture = simulate(Scene(LINE, (10,), "qpsk", gsnr_db=15), 500, seed=1)
    result = Result(np.array([10.0]), reflections=np.array([10.5]))
    assert error_db(extract(capture.samples, LINE, result), capture) < -15


def test_a_faint_emitter_is_freed_of_one_60_db_stronger():
    capture = simulate(Scene(LINE, (10, -30), "qpsk", (-60, 0), gsnr_db=85), 500, seed=1)
    assert error_db(extract(capture.samples, LINE, [10, -30]), capture)[0] < -23


def test_bearings_alone_are_enough_to_learn_the_coupling():
    capture = simulate(paper_scene(gsnr_db=30), 100, seed=1)
    waveforms = extract(capture.samples, capture.scene.array, capture.scene.angles)
    assert error_db(waveforms, capture).max() < -35


def test_faulty_channels_offsets_and_holes_are_worked_around():
    capture = simulate(TWO, 3000, seed=1)
    samples = capture.samples + np.arange(6)[:, None] ** 2 * 0.1j
    samples[1], samples[4], samples[2, ::7] = -samples[1], np.roll(samples[4], 9), np.nan
    faults = {"inverted_channels": np.array([1]), "unsynchronised_channels": np.array([4]), "dc_offset_db": 0.0}
    assert error_db(extract(samples, LINE, Result(np.array(TWO.angles), **faults)), capture).max() < -20


def test_a_burst_is_not_taken_for_impulses():
    capture = simulate(Scene(LINE, (10,), "qpsk", 20), 50, seed=1)
    samples = np.hstack([capture.samples, simulate(Scene(LINE), 450, seed=2).samples])
    assert error_db(extract(samples, LINE, 10)[:, :50], capture) < -35


def test_noise_gives_no_waveform():
    assert extract(simulate(Scene(LINE), 100, seed=1).samples, LINE).shape == (0, 100)


@given(
    arrays(np.complex64, st.tuples(st.just(6), st.integers(1, 30)), elements=st.complex_numbers(width=64)),
    st.lists(st.sampled_from([-90.0, 0.0, 1e-6, 40.0]), max_size=6),
)
def test_any_input_gives_finite_waveforms(samples, bearings):
    waveforms = extract(samples, LINE, bearings)
    assert waveforms.shape == (len(bearings), samples.shape[1])
    assert np.isfinite(waveforms).all()


def test_bad_arguments_are_named():
    samples = simulate(TWO, 20, seed=1).samples
    with pytest.raises(ValueError, match="transposed"):
        extract(samples.T, LINE)
    with pytest.raises(TypeError, match="finite bearings"):
        extract(samples, LINE, [np.nan])
    with pytest.raises(ValueError, match="from 0 to 6"):
        extract(samples, LINE, range(7))


@pytest.mark.parametrize("phase_error_deg", [0, 3])
def test_a_weak_emitter_on_coupled_antennas_is_within_1_db_of_the_best_linear_combiner(phase_error_deg):
    array = Array.circular(5, 0.38)
    scene = Scene(
        array, (-25, 60), "gaussian", (0, -20), gsnr_db=31, kappa=0.59 - 0.07j, phase_error_deg=phase_error_deg
    )
    capture = simulate(scene, 2000, seed=1)
    best = capture.waveforms @ np.linalg.pinv(capture.samples) @ capture.samples

    def sinr_db(waveforms):
        shares = [abs(np.corrcoef(pair)[0, 1]) ** 2 for pair in zip(waveforms, capture.waveforms, strict=True)]
        return 10 * np.log10(np.divide(shares, np.subtract(1, shares)))

    assert np.all(sinr_db(extract(capture.samples, array)) > sinr_db(best) - 1)
