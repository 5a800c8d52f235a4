# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""From a car, one transmission is one signal, however many paths it takes."""

import math
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.array.geometry import wrap_degrees
from gnuradio.sbldoa.core.survey.doppler import as_one_emitter
from gnuradio.sbldoa.simulation import Band, BandSimulator, Emitter, Motion, Multipath, Reflection
from gnuradio.sbldoa.simulation.drive import Drive
from hypothesis import given, settings
from hypothesis import strategies as st

from bands import CIRCLE, on_the_air, surveyed

RATE, SECONDS, CAR = 64e3, 1.5, Motion(speed_m_s=14)
VOICE = Emitter("fm", 9e3, 11e3, 25, 25, multipath=Multipath(k_factor_db=8, delay_spread_s=1e-6))


def from_a_car(*emitters, motion=CAR, **settings):
    return surveyed(*emitters, rate=RATE, seconds=SECONDS, motion=motion, **settings)


def assert_whole(signal, angle):
    assert signal.duration == pytest.approx(SECONDS, abs=0.1)
    assert abs(wrap_degrees(signal.angle - angle)) < min(3 * signal.angle_std + 0.1, 10)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    angle=st.integers(-180, 180),
    k_factor_db=st.integers(3, 15),
    speed=st.integers(5, 33),
    snr_db=st.integers(10, 50),
    seed=st.integers(0, 1000),
)
def test_a_voice_among_scatterers_is_one_signal(angle, k_factor_db, speed, snr_db, seed):
    voice = replace(VOICE, angle=angle, snr_db=snr_db, multipath=Multipath(k_factor_db=k_factor_db))
    (signal,) = from_a_car(voice, motion=Motion(speed_m_s=speed), seed=seed)
    assert_whole(signal, angle)


@pytest.mark.parametrize("speed", [1.5, 12, 30])
@pytest.mark.parametrize("modulation", ["carrier", "am", "ook"])
def test_a_carrier_that_doppler_shifts_have_spread_is_one_signal(modulation, speed):
    (signal,) = from_a_car(replace(VOICE, modulation=modulation, snr_db=35), motion=Motion(speed_m_s=speed))
    assert_whole(signal, VOICE.angle)


@pytest.mark.parametrize(("modulation", "apart"), [("carrier", 400), ("am", 700)])
def test_two_carriers_stay_two_if_they_are_further_apart_than_doppler_shifts(modulation, apart):
    first = Emitter(modulation, 9e3, 11e3, 25, 30)
    signals = from_a_car(first, replace(first, offset=9e3 + apart, angle=-100, snr_db=27), motion=Motion())
    assert sorted(signal.angle for signal in signals) == pytest.approx([-100, 25], abs=1)


@pytest.mark.parametrize("seed", range(4))
def test_under_heavy_scatter_a_transmissions_bearing_is_as_good_as_that_of_its_whole_covariance(seed):
    voice = replace(VOICE, multipath=Multipath(k_factor_db=-3))
    samples = on_the_air(voice, rate=RATE, seconds=SECONDS, motion=CAR, seed=seed, dc_offset_db=-40)
    main, grid = np.linalg.eigh(samples @ samples.conj().T)[1][:, -1], np.arange(-180, 180, 0.1)
    by_music = grid[np.abs(main.conj() @ CIRCLE.response(grid)).argmax()]
    (signal,) = sbldoa.survey(samples, CIRCLE, RATE)
    assert abs(signal.angle - voice.angle) < abs(by_music - voice.angle) + 1.5


def test_a_reflection_with_its_own_doppler_shift_is_reported_as_one():
    voice = replace(VOICE, multipath=Multipath(reflections=[Reflection(140, -10, 1e-6)]))
    surveyor = sbldoa.Surveyor(CIRCLE, RATE)
    reports = surveyor.process(on_the_air(voice, rate=RATE, seconds=SECONDS, motion=CAR)) + surveyor.finish()
    records = [report.record(report.stretch) for report in reports if report.stretch]
    assert len(records) == 6
    for record in records:
        assert record.signal_id == 0
        assert (*record.angles, *record.reflections) == pytest.approx((25, 140), abs=1)


@pytest.mark.parametrize("apart", [0, 12.5e3])
def test_two_fading_voices_stay_two(apart):
    other = replace(VOICE, offset=VOICE.offset - apart, angle=-100, snr_db=21)
    second, first = sorted(from_a_car(VOICE, other), key=lambda signal: signal.angle)
    for signal, sent in ((first, VOICE), (second, other)):
        assert_whole(signal, sent.angle)
        assert signal.frequency == pytest.approx(sent.offset, abs=1e3)


def test_a_signal_keeps_its_id_while_the_car_turns():
    assert len(from_a_car(VOICE, motion=Motion(speed_m_s=8, turn_deg_s=45))) == 1


def test_a_signal_keeps_its_id_when_its_bearing_jumps_at_a_corner():
    band = Band(CIRCLE, RATE, emitters=[VOICE], motion=CAR)
    simulator = BandSimulator(band, 1)
    before = simulator.read(2**16)
    simulator.band = replace(band, emitters=[replace(VOICE, angle=-80, snr_db=18)])
    surveyor = sbldoa.Surveyor(CIRCLE, RATE)
    reports = surveyor.process(np.hstack([before, simulator.read(2**17)])) + surveyor.finish()
    stretches = [report.stretch for report in reports if report.stretch]
    assert {stretch.signal_id for stretch in stretches} == {0}
    assert (stretches[0].angle, stretches[-1].angle) == pytest.approx((25, -80), abs=8)


def test_talkers_who_take_turns_are_a_signal_each():
    talkers = replace(VOICE, duration=0.6), replace(VOICE, angle=-100, start=0.8)
    assert [signal.angle for signal in from_a_car(*talkers)] == pytest.approx([25, -100], abs=8)


def test_a_wide_signal_with_late_echoes_is_one():
    echoes = Multipath(k_factor_db=6, delay_spread_s=5e-6, reflections=[Reflection(120, -6, 20e-6)])
    (signal,) = surveyed(Emitter("ofdm", 40e3, 120e3, -60, 25, multipath=echoes), motion=CAR)
    assert signal.angle == pytest.approx(-60, abs=6)
    assert math.isclose(signal.bandwidth, 120e3, rel_tol=0.15)


def test_paths_that_are_made_one_emitter_keep_their_mean_phases():
    responses, shared = CIRCLE.response([25, -100]), 0.3 * np.exp(1j * np.radians(70))
    covariance = responses @ [[1, shared.conj()], [shared, 0.5]] @ responses.conj().T + 0.01 * np.eye(5)
    one = as_one_emitter(sbldoa.estimate_covariance(covariance, 1000, CIRCLE), covariance, CIRCLE)
    assert [*one.angles, *one.reflections, *one.reflection_phase_deg] == pytest.approx([25, -100, 70], abs=1)


@pytest.mark.parametrize("seed", [0, 2, 6])
def test_in_a_town_a_strong_packets_clicks_are_no_signals_and_join_none(seed):
    band = Drive(1, 0, 3600).band_at(38)
    for signal in sbldoa.survey(BandSimulator(band, seed).read(900_000), band.array, band.sample_rate):
        sent = min(band.emitters, key=lambda sent: abs(signal.frequency - sent.offset))
        assert abs(signal.frequency - sent.offset) < sent.bandwidth / 4 + 500
        assert signal.bandwidth < 1.6 * sent.bandwidth + 2e3


def test_a_carriers_scatter_is_seldom_a_third_signal_on_a_shared_channel():
    extra = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        first = replace(VOICE, modulation="am", angle=rng.uniform(-180, 180), snr_db=rng.uniform(25, 45))
        second = replace(VOICE, offset=9.3e3, angle=first.angle + rng.uniform(90, 270), snr_db=first.snr_db - 6)
        signals = from_a_car(first, second, motion=Motion(speed_m_s=rng.uniform(15, 30)), seed=seed)
        longest = sorted(signals, key=lambda signal: -signal.duration)[:2]
        for sent in (first, second):
            assert_whole(min(longest, key=lambda signal: abs(wrap_degrees(signal.angle - sent.angle))), sent.angle)
        extra += len(signals) - 2
    assert extra <= 1  # about one such scene in forty has one
