# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey finds what is on the air, and nothing else."""

import gc
import logging
import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.survey import priors
from gnuradio.sbldoa.simulation import MODULATIONS, Band, BandSimulator, Emitter, Scene, busy_band, simulate
from gnuradio.sbldoa.simulation.modulations import LOOP, modulated
from hypothesis import given, settings
from hypothesis import strategies as st

from bands import BIN, CIRCLE, RATE, TUNER, assert_found, on_the_air, surveyed

VOICE, PACKET = Emitter("fm", 40e3, 12e3, 25, 20), Emitter("fsk", -60e3, 8e3, -110, 15, 0.22, 0.05)

SCENES = {
    "nothing": [],
    "a pulse": [Emitter("carrier", 31_300, 100, 77, 20, 0.3, 0.02)],
    "a few hundred hertz at 0 dB": [Emitter("fsk", 31_300, 400, 77, 0)],
    "the whole band": [Emitter("noise", 0, RATE, -20, -5)],
    "two on one channel": [VOICE, replace(VOICE, angle=-70, snr_db=16)],
    "two on one channel, in part": [
        replace(VOICE, duration=0.4),
        replace(VOICE, angle=-70, snr_db=14, start=0.15),
    ],
    "one after the other": [replace(VOICE, duration=0.3), replace(VOICE, angle=-70, start=0.3)],
    "beside one 40 dB stronger": [replace(VOICE, snr_db=48), Emitter("fm", 52.5e3, 12e3, 100, 8)],
    "narrow on wide": [Emitter("ofdm", 20e3, 120e3, -140, 10), Emitter("fm", 40e3, 4e3, 25, 14, 0.1, 0.3)],
    "hops": [Emitter("fsk", 12e3 * hop, 6e3, 60, 15, 0.04 * turn, 0.04) for turn, hop in enumerate([3, -2, 5, 1, -6])],
    "a beacon": [Emitter("ook", -30e3, 4e3, 60, 25, 0.02, 0.05, 0.12)],
}


@pytest.mark.parametrize("name", SCENES)
def test_each_transmission_is_one_signal(name):
    assert_found(surveyed(*SCENES[name]), SCENES[name], slack=0.06 if "0 dB" in name else 0.02)


@pytest.mark.parametrize("modulation", MODULATIONS)
def test_every_modulation_is_found_at_0_db_and_measured_at_20(modulation):
    weak, strong = Emitter(modulation, -50e3, 20e3, -35, 0), Emitter(modulation, 50e3, 20e3, 140, 20)
    signals = surveyed(weak, strong)
    assert_found(signals, [weak, strong])
    signal = max(signals, key=lambda signal: signal.power_db)
    assert signal.power_db == pytest.approx(-40 + 20 + 10 * math.log10(20e3 / RATE), abs=1.8)
    assert signal.snr_db == pytest.approx(20 + 10 * math.log10(20e3 / signal.bandwidth), abs=1.8)


@pytest.mark.parametrize("inside", [200, 900, -300])
@pytest.mark.parametrize(("modulation", "bandwidth"), [("fm", 700), ("fm", 12e3), ("fsk", 12e3)])
def test_a_signal_across_the_bands_edge_is_reported_there(modulation, bandwidth, inside):
    """What leaves the band comes back at its other edge, so the frequency is known only up to the sample rate."""
    samples = on_the_air(Emitter(modulation, 50e3, bandwidth, 30, 25), dc_offset_db=-math.inf, droop_db=0)
    offset = RATE / 2 - inside
    turns = (offset - 50e3) / RATE * np.arange(samples.shape[1])
    (signal,) = sbldoa.survey(samples * np.exp(2j * np.pi * turns), CIRCLE, RATE)
    assert abs(signal.frequency) <= RATE / 2
    assert math.remainder(signal.frequency - offset, RATE) == pytest.approx(0, abs=bandwidth / 8)
    assert signal.bandwidth < 1.2 * bandwidth + 2 * BIN


def test_a_signal_far_below_the_noise_is_found_if_it_lasts():
    faint = Emitter("noise", 31e3, 3e3, 77, -16)
    assert surveyed(faint, seconds=0.24) == []
    assert_found(surveyed(faint, seconds=8), [faint], seconds=8, slack=2)


def test_a_signal_across_which_the_response_changes_gets_one_right_bearing():
    line = sbldoa.Array.linear(6, spacing_m=90, frequency=1.5e6)
    wide = Emitter("ofdm", 10e3, 200e3, 50, 30)
    (signal,) = surveyed(wide, array=line)
    assert signal.angle == pytest.approx(50, abs=0.05)


@pytest.mark.parametrize(
    "flaws",
    [{"dc_offset_db": 40}, {"image_db": -25}, {"impulses_per_second": 150}, {"droop_db": 30}],
    ids=lambda flaws: next(iter(flaws)),
)
def test_the_receivers_flaws_are_no_signals(flaws):
    emitters = [replace(VOICE, snr_db=55), replace(VOICE, offset=-40e3, angle=-60, snr_db=12), PACKET]
    assert_found(surveyed(*emitters, **flaws), emitters)
    assert surveyed(**flaws) == []


def test_samples_that_are_missing_or_not_finite_are_passed_over():
    samples = on_the_air(VOICE, PACKET)
    samples[2, 5000], samples[0, 90_000], samples[:, 100_000:101_000] = np.nan, np.inf, 0
    samples[1, 120_000:120_300] = 1e20
    assert_found(sbldoa.survey(samples, CIRCLE, RATE), [VOICE, PACKET])
    assert sbldoa.survey(np.zeros_like(samples), CIRCLE, RATE) == []


@pytest.mark.parametrize("length", [0, 1, 100, 2000, 20_000])
def test_a_short_capture_gives_what_it_can(length):
    signals = sbldoa.survey(on_the_air(VOICE)[:, :length], CIRCLE, RATE)
    assert [signal.angle for signal in signals] == pytest.approx([25] if length > 100 else [25] * len(signals), abs=5)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_scale_and_type_of_the_samples_do_not_matter(scale):
    samples = np.asfortranarray(on_the_air(VOICE, PACKET).astype(np.complex128) * scale)
    assert_found(sbldoa.survey(samples, CIRCLE, RATE), [VOICE, PACKET])


def test_a_calibration_is_applied():
    gains, samples = np.exp([0, 0.3 + 1j, -2j, -0.2 + 2.5j, 1j]), on_the_air(VOICE, PACKET)
    samples[3] = np.roll(samples[3], 700)
    calibration = sbldoa.Calibration(gains, [0, 0, 0, 700, 0])
    assert_found(sbldoa.survey(samples * gains[:, None], CIRCLE, RATE, calibration=calibration), [VOICE, PACKET])


@pytest.fixture(scope="module")
def busy():
    samples = BandSimulator(busy_band(CIRCLE, RATE, seed=2), 2).read(130_000)
    surveyor = sbldoa.Surveyor(CIRCLE, RATE)
    return samples, [report[:3] for report in surveyor.process(samples) + surveyor.finish()]


@settings(max_examples=6)
@given(cuts=st.lists(st.integers(0, 130_000), min_size=1, max_size=12))
def test_the_reports_do_not_depend_on_how_the_stream_is_cut(busy, cuts):
    samples, expected = busy
    surveyor = sbldoa.Surveyor(CIRCLE, RATE)
    reports = [report for piece in np.split(samples, sorted(cuts), axis=1) for report in surveyor.process(piece)]
    assert len(expected) > 10
    assert [report[:3] for report in reports + surveyor.finish()] == expected


def test_memory_does_not_grow_with_the_stream():
    array, sizes = sbldoa.Array(CIRCLE.positions), []
    simulator = BandSimulator(Band(array, RATE, None, [VOICE, replace(PACKET, period=0.3)]), 1)
    surveyor = sbldoa.Surveyor(array, RATE)
    tracemalloc.start()
    for _ in range(16):
        surveyor.process(simulator.read(120_000))
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert min(sizes[-4:]) < max(sizes[4:8]) + 20_000


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"watch": [(30e3, 50e3)]}, VOICE),
        ({"ignore": [(30e3, 50e3), (90e3, 95e3)]}, PACKET),
        ({"min_snr_db": 19}, VOICE),
        ({"channels": [(-60e3, 8e3), (90e3, 8e3), (5e6, 8e3)]}, PACKET),
    ],
)
def test_a_survey_can_be_narrowed(options, expected):
    assert_found(surveyed(VOICE, PACKET, options=options), [expected])


def test_fixed_channels_part_neighbours_on_one_bearing_and_name_them():
    channels = [(TUNER + 40e3, 12e3), (TUNER + 52e3, 12e3)]
    samples = on_the_air(Emitter("ofdm", 40e3, 12e3, 25, 20), Emitter("ofdm", 52e3, 12e3, 25, 20))
    signals = sbldoa.survey(samples, CIRCLE, RATE, TUNER, channels=channels)
    assert sorted((signal.frequency, signal.bandwidth) for signal in signals) == channels


def test_a_finer_resolution_parts_close_carriers():
    carriers = [Emitter("carrier", 20e3 + BIN * step, 50, 25, 20) for step in range(3)]
    signals = surveyed(*carriers, options={"resolution": 60}, seconds=1.2)
    assert sorted(signal.frequency for signal in signals) == pytest.approx([c.offset for c in carriers], abs=30)


def test_past_the_limit_the_strongest_are_kept_and_the_log_says_so(monkeypatch, caplog):
    monkeypatch.setattr(priors, "MOST_SIGNALS", 3)
    emitters = [Emitter("noise", 20e3 * k - 70e3, 5e3, 50 * k - 170, 15 + 5 * (k * 3 % 7)) for k in range(7)]
    with caplog.at_level(logging.WARNING, "gnuradio.sbldoa"):
        signals = surveyed(*emitters, seconds=0.2)
    assert_found(signals, sorted(emitters, key=lambda emitter: emitter.snr_db)[-3:], seconds=0.2)
    assert caplog.text.count("only the strongest") == 1


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"samples": np.zeros((5, 10))}, TypeError, "complex"),
        ({"samples": np.zeros((10, 5), complex)}, ValueError, "transposed"),
        ({"sample_rate": 0}, ValueError, "sample_rate"),
        ({"frequency": 433.92}, ValueError, "MHz"),
        ({"array": sbldoa.Array.linear(33), "samples": np.zeros((33, 9), complex)}, ValueError, "at most 32"),
        ({"watch": [(2, 1)]}, ValueError, "low to high"),
        ({"ignore": "433M"}, ValueError, "pairs"),
        ({"channels": [(1, -1)]}, ValueError, "bandwidth"),
        ({"resolution": 1}, ValueError, "at least"),
        ({"threads": 0}, ValueError, "threads"),
        ({"min_snr_db": math.nan}, ValueError, "finite"),
        ({"calibration": sbldoa.Calibration([1, 1])}, ValueError, "2 channels"),
    ],
)
def test_bad_arguments_are_named(changes, error, words):
    with pytest.raises(error, match=words):
        sbldoa.survey(**{"samples": np.zeros((5, 10), complex), "array": CIRCLE, "sample_rate": RATE} | changes)


def arriving(wave, offset, angle):
    """In the simulator's noise. `wave` counts in units of that."""
    carrier = np.exp(2j * np.pi * offset / RATE * np.arange(len(wave)))
    return on_the_air(seconds=len(wave) / RATE) + 0.01 * CIRCLE.steering(angle).reshape(5, -1) * wave * carrier


def test_an_emitter_that_moves_stays_one_signal_whose_error_bar_spans_its_way():
    wave = 8 * modulated(np.random.default_rng(0), "fm", 0.05)[np.arange(120_000) % LOOP]
    (signal,) = sbldoa.survey(arriving(wave, 40e3, np.linspace(20, 35, 120_000)), CIRCLE, RATE)
    assert signal.duration == pytest.approx(0.5, abs=0.01)
    assert abs(signal.angle - 27.5) < 1.5 * signal.angle_std < 7.5


@pytest.mark.parametrize(("symbol", "seconds"), [(10, 0.5), (40, 0.5), (12, 0.02)])
def test_the_clicks_and_lobes_of_hard_keying_belong_to_their_signal(symbol, seconds):
    wave = np.zeros(144_000)
    bits = np.random.default_rng(0).choice([-10, 10], round(seconds * RATE / symbol)).repeat(symbol)
    wave[12_000 : 12_000 + len(bits)] = bits
    (signal,) = sbldoa.survey(arriving(wave, 30e3, 25), CIRCLE, RATE)
    assert (signal.start, signal.duration) == pytest.approx((0.05, seconds), abs=0.015)
    assert signal.angle == pytest.approx(25, abs=0.2)


def test_heavy_tailed_noise_on_every_channel_is_no_signal():
    noise = 0.003 * simulate(Scene(CIRCLE, alpha=1.5, gsnr_db=0), 144_000, seed=1).samples
    emitters = [VOICE, replace(PACKET, snr_db=8), Emitter("ofdm", 85e3, 40e3, 150, 15)]
    assert_found(sbldoa.survey(on_the_air(*emitters) + noise, CIRCLE, RATE), emitters)


def test_samples_without_noise_give_no_more_signals():
    tone = CIRCLE.steering(25)[:, None] * np.exp(0.77j * np.arange(100_000))
    assert [signal.angle for signal in sbldoa.survey(tone, CIRCLE, RATE)] == pytest.approx([25], abs=0.01)


def test_coupling_is_learnt_from_the_signals():
    emitters = [VOICE, PACKET, Emitter("psk", 90e3, 20e3, 160, 10)]
    samples = on_the_air(*emitters, array=CIRCLE.with_antennas("dipoles"))
    signals = sbldoa.survey(samples, CIRCLE, RATE)
    assert_found(signals, emitters)
    assert max(signal.angle_std for signal in signals) < 0.6


def test_channels_of_unequal_gain_do_not_inflate_a_weak_signal():
    weak = Emitter("noise", 40e3, 30e3, 25, -10, 0.1, 0.3)
    gains = 10 ** (np.array([[0], [2], [-2], [1], [-1]]) / 20)
    (signal,) = sbldoa.survey(on_the_air(weak) * gains, CIRCLE, RATE)
    assert (signal.snr_db, signal.angle) == pytest.approx((-10, 25), abs=1.5)
    assert (signal.start, signal.duration) == pytest.approx((0.1, 0.3), abs=0.03)
