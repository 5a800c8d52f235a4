# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Scenes and the samples that are drawn from them."""

from dataclasses import replace

import numpy as np
import pytest
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.simulation import Scene, Simulator, paper_scene, simulate
from hypothesis import given
from hypothesis import strategies as st

LINE = Array.linear(4)


def clean(angles=(20,), array=LINE, **settings):
    return Scene(array, angles, gsnr_db=np.inf, **settings)


def test_the_papers_scene_follows_equation_1():
    capture = simulate(paper_scene(gsnr_db=np.inf), seed=1)
    steering = np.exp(-1j * np.pi * np.outer(np.arange(10), np.sin(np.radians([-10.56, 9.7]))))
    coupling = np.eye(10) + (0.9174 + 0.3577j) * (np.eye(10, k=1) + np.eye(10, k=-1))
    expected = coupling @ steering @ (capture.amplitudes[:, None] * capture.waveforms)
    assert capture.samples.shape == (10, 20)
    np.testing.assert_allclose(capture.samples, expected, atol=1e-5)


def test_phases_follow_the_path_from_a_distant_emitter():
    array, bearing = Array.circular(5, 0.4), np.radians(115)
    distances = np.linalg.norm(array.positions - 1e6 * np.array([np.sin(bearing), np.cos(bearing)]), axis=1)
    snapshot = simulate(clean((115,), array), 1, seed=1).samples[:, 0]
    np.testing.assert_allclose(snapshot / snapshot[0], np.exp(-2j * np.pi * (distances - distances[0])), atol=1e-4)


@pytest.mark.parametrize(
    ("signal", "levels", "noncircularity"),
    [("bpsk", 2, 1), ("ask", 4, 1), ("ook", 2, 1), ("tone", 1, 1), ("qpsk", 4, 0), ("gaussian", 20_000, 0)],
)
def test_signals_have_their_power_alphabet_and_shape(signal, levels, noncircularity):
    capture = simulate(clean(signals=signal, powers_db=-20), 20_000, seed=1)
    assert np.mean(abs(capture.samples) ** 2) == pytest.approx(0.01, rel=0.03)
    assert len(np.unique(capture.waveforms)) == levels
    assert abs(np.mean(capture.waveforms**2)) == pytest.approx(noncircularity, abs=0.03)


def test_symbols_are_held_and_the_carrier_turns():
    waveform = simulate(clean(samples_per_symbol=5, carrier_offsets=0.01), 500, seed=1).waveforms[0]
    symbols = (waveform * np.exp(-0.02j * np.pi * np.arange(500))).reshape(100, 5)
    np.testing.assert_allclose(symbols, np.sign(symbols[:, :1].real).repeat(5, axis=1), atol=1e-5)
    assert 30 < np.sum(symbols[:, 0].real > 0) < 70


def test_a_coherent_source_copies_the_one_before_it():
    scene = clean((0, 20, 40), signals=("bpsk", "qpsk", "coherent"), phases_deg=(0, 0, 90), powers_db=(0, 0, -20))
    capture = simulate(scene, 50, seed=1)
    np.testing.assert_array_equal(capture.waveforms[2], capture.waveforms[1])
    np.testing.assert_allclose(capture.amplitudes, [1, 1, 0.1j], atol=1e-12)


def test_channel_errors_have_their_spread():
    capture = simulate(clean((0,), Array.linear(256), gain_error_db=1, phase_error_deg=5, phases_deg=0), 1, seed=1)
    np.testing.assert_allclose(capture.samples[:, 0], capture.gains * capture.waveforms[0, 0], rtol=1e-5)
    assert np.std(20 * np.log10(abs(capture.gains))) == pytest.approx(1, rel=0.15)
    assert np.std(np.angle(capture.gains, deg=True)) == pytest.approx(5, rel=0.15)


@pytest.mark.parametrize("alpha", [0.2, 0.8, 1, 1.2, 1.9, 2])
def test_noise_has_the_characteristic_function_of_its_gsnr_in_every_direction(alpha):
    noise = simulate(Scene(LINE, gsnr_db=3, alpha=alpha), 50_000, seed=1).samples.astype(complex)
    assert np.isfinite(abs(noise.astype(np.complex64)) ** 2).all()
    for t in (0.5, 2j, 1 + 1j):
        assert np.cos((noise * t).real).mean() == pytest.approx(np.exp(-(10**-0.3) * abs(t) ** alpha), abs=0.006)


@given(st.lists(st.integers(0, 40), min_size=1, max_size=6), st.integers(1, 50), st.sampled_from([1.3, 2]))
def test_the_stream_does_not_depend_on_how_it_is_read(lengths, samples_per_symbol, alpha):
    settings = {"signals": ("ask", "gaussian"), "samples_per_symbol": samples_per_symbol, "carrier_offsets": (0, 0.13)}
    scene = Scene(LINE, (10, 50), alpha=alpha, **settings)
    simulator = Simulator(scene, 5)
    pieces = np.hstack([simulator.read(length).samples for length in lengths])
    np.testing.assert_allclose(pieces, simulate(scene, sum(lengths), 5).samples, rtol=1e-4, atol=1e-5)


def test_a_change_of_scene_leaves_the_waveforms_running():
    scene = clean(samples_per_symbol=7, carrier_offsets=0.02, phase_error_deg=5)
    simulator, unchanged = Simulator(scene, 1), simulate(scene, 60, 1)
    simulator.read(30)
    simulator.scene = replace(scene, angles=(-5, 60), gsnr_db=0)
    later = simulator.read(30)
    np.testing.assert_allclose(later.waveforms[0], unchanged.waveforms[0, 30:], atol=1e-5)
    assert (later.amplitudes[0], *later.gains) == (unchanged.amplitudes[0], *unchanged.gains)


def test_seeds_differ():
    draws = [simulate(paper_scene(), seed=seed).samples[0, 0] for seed in (1, 2, (1, 1), (1, 2), None, None)]
    assert len(set(draws)) == 6


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"array": 10}, TypeError, "sbldoa.Array"),
        ({"angles": (np.nan, 0)}, ValueError, "angles must be finite"),
        ({"angles": "10"}, TypeError, "angles must be real numbers"),
        ({"signals": "fsk"}, ValueError, "bpsk, ask"),
        ({"signals": ("coherent", "bpsk")}, ValueError, "first signal"),
        ({"powers_db": (0, 0, 0)}, ValueError, "each of 2 angles"),
        ({"samples_per_symbol": 2.5}, TypeError, "whole number"),
        ({"carrier_offsets": 1000}, ValueError, "-0.5 to 0.5"),
        ({"alpha": 2.1}, ValueError, "0.2 to 2"),
        ({"gsnr_db": (1, 2)}, TypeError, "one number"),
        ({"coupling": (np.inf,)}, ValueError, "finite"),
        ({"array": Array.circular(5, 0.4)}, ValueError, "line arrays"),
    ],
)
def test_bad_settings_are_named(changes, error, words):
    with pytest.raises(error, match=words):
        paper_scene(**changes)


def test_a_late_echo_lags_its_emitter_however_the_stream_is_cut():
    scene = Scene(Array.linear(4), (10, -30), ("gaussian", "coherent"), delays=(0, 7))
    simulator = Simulator(scene, 1)
    waveforms = np.hstack([simulator.read(length).waveforms for length in (3, 1, 20, 6)])
    assert waveforms[1].tolist() == [0] * 7 + waveforms[0, :-7].tolist()


def test_an_elevation_shrinks_the_array_and_leaves_its_coupling():
    array, smaller = Array.circular(5, 0.4), Array.circular(5, 0.2)
    coupling = Scene(array, range(0, 360, 72), kappa=0.5).responses() @ np.linalg.inv(array.steering(range(0, 360, 72)))
    np.testing.assert_allclose(
        Scene(array, [20], elevations=60, kappa=0.5).responses(), coupling @ smaller.steering([20])
    )
