# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Nothing is lost for being short, narrow, strong or close to another signal, and the radio's faults are no signals."""

import math
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.estimation.advice import CLIPPING
from gnuradio.sbldoa.core.records.frequencies import same_frequency
from gnuradio.sbldoa.core.survey.runs import best_run
from gnuradio.sbldoa.simulation import Converter, Emitter, Sparks
from hypothesis import given, settings
from hypothesis import strategies as st

from bands import CIRCLE, RATE, TILE, assert_found, on_the_air, surveyed

VOICE = Emitter("fm", -70e3, 11e3, 25, 25)
quick = settings(max_examples=20, deadline=None, derandomize=True)


@pytest.mark.parametrize("seed", range(3))
def test_clear_spectrum_parts_the_channels_of_one_mast(seed):
    levels = np.random.default_rng(seed).uniform(12, 42, 4)
    mast = [replace(VOICE, offset=-90e3 + 25e3 * channel, snr_db=level) for channel, level in enumerate(levels)]
    assert_found(surveyed(*mast, seed=seed), mast)


def test_the_two_tones_of_wide_fsk_are_one_signal():
    rng = np.random.default_rng(1)
    hertz = 30e3 + 20e3 * rng.choice([-1, 1], 720).repeat(200)
    wave = 0.03 * np.exp(2j * np.pi * np.cumsum(hertz) / RATE)
    (signal,) = sbldoa.survey(on_the_air() + np.outer(CIRCLE.response([70]), wave), CIRCLE, RATE)
    assert signal.frequency == pytest.approx(30e3, abs=2e3)
    assert signal.angle == pytest.approx(70, abs=0.5)


@pytest.mark.parametrize("snr_db", [10, 20, 30, 45, 60])
@pytest.mark.parametrize(("rate", "duration"), [(2.4e6, 100e-6), (2.4e6, 1e-3), (RATE, 200e-6)])
def test_a_stronger_burst_is_never_harder_to_find(rate, duration, snr_db):
    seconds = 2**17 / rate
    bursts = [
        Emitter("psk", 0.05 * rate, rate / 2, angle, snr_db, share * seconds, duration)
        for share, angle in ((0.13, -120), (0.47, 10), (0.81, 95))
    ]
    signals = surveyed(*bursts, rate=rate, seconds=seconds)
    assert [signal.angle for signal in signals] == pytest.approx([-120, 10, 95], abs=4)
    assert [signal.start for signal in signals] == pytest.approx([each.start for each in bursts], abs=2048 / rate)


@pytest.mark.parametrize("snr_db", [10, 20, 30])
def test_each_of_many_aircrafts_squitters_is_one_signal(snr_db):
    rng, rate = np.random.default_rng(snr_db), 2e6
    samples, angles = on_the_air(rate=rate, seconds=0.1), rng.uniform(-170, 170, 9)
    for start, angle in zip(range(9_000, 200_000, 21_300), angles, strict=True):
        pulses = np.eye(2)[rng.integers(2, size=120)].ravel()  # each bit is a pulse in its first or its second half
        samples[:, start : start + 240] += CIRCLE.response([angle]) * pulses * 10 ** ((snr_db - 37) / 20)
    assert [signal.angle for signal in sbldoa.survey(samples, CIRCLE, rate)] == pytest.approx(angles, abs=2)


@quick
@given(lead=st.floats(-2 * TILE, TILE), duration=st.floats(2e-3, 20e-3), snr_db=st.integers(12, 45))
def test_a_packet_at_the_seam_of_two_stretches_is_one_signal(lead, duration, snr_db):
    seam = sbldoa.Surveyor(CIRCLE, RATE).layout.stretch / RATE
    packet = Emitter("psk", 40e3, 30e3, -50, snr_db, seam + lead, duration)
    (signal,) = surveyed(packet, seconds=0.35)
    assert signal.angle == pytest.approx(-50, abs=2)


def test_a_voice_is_whole_under_strong_packets():
    packets = [Emitter("chirp", -60e3, 70e3, angle, 50, start, 0.01) for start, angle in ((0.05, -60), (0.15, 130))]
    assert_found(surveyed(VOICE, *packets), [VOICE, *packets])


def test_a_tags_pulses_are_found_at_0_db_in_a_kilohertz():
    tags = [Emitter("carrier", 11_130 * place, 1e3, 40 * place, 0, 0.3 + 0.06 * place, 0.02) for place in range(-4, 5)]
    tags.remove(tags[4])
    signals = surveyed(*tags, droop_db=0)
    nearest = [min(tags, key=lambda tag: abs(tag.offset - signal.frequency)) for signal in signals]
    assert len(set(nearest)) == len(signals) >= 7
    for signal, tag in zip(signals, nearest, strict=True):
        assert signal.frequency == pytest.approx(tag.offset, abs=300)
        assert signal.start == pytest.approx(tag.start, abs=0.015)
        assert signal.angle == pytest.approx(tag.angle, abs=20)


@pytest.mark.parametrize("angle", [-130, VOICE.angle])
def test_sparks_from_one_direction_are_a_signal(angle):
    voice, sparks = sorted(surveyed(VOICE, sparks=[Sparks(angle, 100, 35)]), key=lambda signal: signal.bandwidth)
    assert_found([voice], [VOICE])
    assert sparks.angle == pytest.approx(angle, abs=1)
    assert sparks.bandwidth > RATE / 2


@quick
@given(per_second=st.integers(10, 1200), snr_db=st.integers(25, 45), seed=st.integers(0, 1000))
def test_impulses_from_all_around_are_none(per_second, snr_db, seed):
    (signal,) = surveyed(replace(VOICE, snr_db=snr_db), impulses_per_second=per_second, seed=seed)
    assert signal.angle == pytest.approx(VOICE.angle, abs=1.5)


@pytest.mark.parametrize("seed", range(4))
def test_impulses_among_many_signals_are_no_clicks_or_bursts_of_theirs(seed):
    rate, voices = 2.4e6, [Emitter("fm", 1e5 * place, 12e3, 70 * place, 40) for place in range(-9, -4)]
    emitters = [*voices, Emitter("ofdm", 4e5, 8e5, 10, 3)]
    signals = surveyed(*emitters, rate=rate, seconds=0.2, impulses_per_second=400, seed=seed)
    assert_found(signals, emitters, seconds=0.2)


def test_clipping_is_named_and_its_products_are_no_signals(caplog):
    rate = 2.4e6
    driver = Emitter("fm", 213e3, 12e3, -60, 41 + 10 * math.log10(rate / 12e3))
    voices = [driver, Emitter("fm", -710e3, 12e3, 100, 35), Emitter("fm", 480e3, 12e3, 170, 35)]
    assert_found(surveyed(*voices, rate=rate, seconds=0.2, converter=Converter(bits=8)), voices, seconds=0.2)
    assert caplog.messages.count(CLIPPING) == 1


@pytest.mark.parametrize("noise_db", [-46, -43, -40])
def test_a_converter_that_noise_barely_stirs_is_not_said_to_clip(noise_db, caplog):
    voice = replace(VOICE, snr_db=8)
    assert_found(surveyed(voice, noise_db=noise_db, converter=Converter(bits=8)), [voice])
    assert CLIPPING not in caplog.messages


@pytest.mark.parametrize("offset", [0, 3])
def test_a_carrier_at_the_tuners_frequency_is_found(offset):
    (signal,) = surveyed(Emitter("carrier", offset, 1e3, 140, 30), dc_offset_db=-25)
    assert signal.angle == pytest.approx(140, abs=4)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=12))
def test_no_run_has_more_gain_than_the_best(gains):
    sums = [sum(gains[start:stop]) for stop in range(len(gains) + 1) for start in range(stop)]
    assert sum(gains[best_run(np.array(gains))]) == max(sums)


@pytest.mark.parametrize(("seed", "snr_db"), [(0, 15), (1, 30), (2, 45), (3, 60)])
def test_two_tags_within_one_bin_and_on_one_bearing_keep_their_own_frequencies(seed, snr_db):
    first = Emitter("carrier", np.random.default_rng(seed).uniform(1e4, 9e5), 100, 40, snr_db, 0.02, 0.02)
    second = replace(first, offset=first.offset + 700, start=0.12)
    one, other = surveyed(first, second, rate=2.4e6, seconds=0.17, seed=seed)
    assert (one.frequency, other.frequency) == pytest.approx((first.offset, second.offset), abs=30)
    assert not same_frequency(one.frequency, one.bandwidth, other.frequency, other.bandwidth)
