# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import math
from dataclasses import replace

import numpy as np
import pytest
from gnuradio.sbldoa import Array, Estimator, Tracker
from gnuradio.sbldoa.core.array.geometry import wrap_degrees
from gnuradio.sbldoa.core.tracking.track_set import MAX_TRACKS
from gnuradio.sbldoa.simulation import Scene, Simulator
from hypothesis import given, settings
from hypothesis import strategies as st


def follow(frames, std=0.5, tracker=None, period=0.01):
    """The tracks after each frame, given each frame's true bearings."""
    tracker, rng = tracker or Tracker(), np.random.default_rng(1)
    return [
        tracker.update(
            wrap_degrees(np.add(angles, rng.normal(0, std, len(angles)))), [std] * len(angles), time=period * frame
        )
        for frame, angles in enumerate(frames)
    ]


def ids(history):
    return {track.id for tracks in history for track in tracks}


def test_ids_do_not_follow_the_order_of_the_bearings():
    history = follow([[-30, 20], [20, -30]] * 100)
    assert ids(history) == {1, 2}
    assert all(tracks[0].angle == pytest.approx(-30, abs=1.5) for tracks in history[3:])


def test_a_track_is_steadier_than_its_bearings_and_its_error_bar_holds():
    tracks = [tracks[0] for tracks in follow([[12.0]] * 3000, std=2.0)[100:]]
    errors = np.array([track.angle - 12 for track in tracks])
    assert errors.std() < 0.6
    assert np.mean(np.abs(errors) < [2 * track.angle_std for track in tracks]) > 0.9


def test_an_error_common_to_all_frames_is_not_averaged_away():
    tracker = Tracker()
    for _ in range(500):
        tracks = tracker.update([10.0], [1.5])
    assert tracks[0].angle_std == pytest.approx(1.5, rel=0.1)


def test_a_precise_bearing_outweighs_a_vague_one():
    tracker = Tracker(confirm=1)
    for _ in range(50):
        tracker.update([10.0], [0.1])
        (track,) = tracker.update([14.0], [5.0])
    assert track.angle == pytest.approx(10.0, abs=0.05)


@pytest.mark.parametrize("speed", [0.0, 0.2, -0.2])
def test_wraps_at_180(speed):
    truth = 180 + speed * np.arange(-150, 150)
    history = follow(truth[:, None])
    assert ids(history) == {1}
    for (track,), angle in zip(history[3:], truth[3:], strict=True):
        assert -180 <= track.angle <= 180
        assert abs(wrap_degrees(track.angle - angle)) < 1.5


@pytest.mark.parametrize("std", [0.05, 0.5, 2.0])
def test_follows_a_weaving_emitter(std):
    truth = 40 * np.sin(np.arange(1000) / 50)
    history = follow(truth[:, None], std)
    assert ids(history) == {1}
    assert np.std([tracks[0].angle for tracks in history[10:]] - truth[10:]) < 1.5 * std


@pytest.mark.parametrize("period", [0.05, 0.0002])
def test_survives_a_fade_at_any_frame_rate(period):
    gap = round(1.5 / period)
    history = follow([[40]] * 100 + [[]] * gap + [[40]] * 10, period=period)
    assert ids(history) == {1}
    before, fading = history[99][0], history[99 + gap][0]
    assert fading.unseen == pytest.approx(1.5)
    assert fading.angle == pytest.approx(40, abs=0.5)
    assert fading.angle_std > before.angle_std
    assert history[-1][0].unseen == 0
    assert history[-1][0].angle == pytest.approx(40, abs=1)


def test_a_moving_emitter_is_met_on_the_far_side_of_a_fade():
    history = follow([[] if 100 <= frame < 200 else [0.3 * frame] for frame in range(220)])
    assert ids(history) == {1}
    assert history[-1][0].rate == pytest.approx(30, rel=0.05)


def test_a_track_that_is_no_longer_reported_still_keeps_its_id():
    history = follow([[40]] * 4 + [[]] * 900 + [[40]] * 2, std=1.0)
    assert (ids(history[3:10]), history[-3], ids(history[-1:])) == ({1}, [], {1})


def test_a_track_ends_after_hold_and_its_id_is_not_reused():
    history = follow([[40]] * 20 + [[]] * 60 + [[40]] * 20, tracker=Tracker(hold=0.5))
    assert (ids(history[:65]), history[79], ids(history[80:])) == ({1}, [], {2})


def test_frames_further_apart_than_hold_still_make_a_track():
    assert ids(follow([[40]] * 20, period=10.0)) == {1}


@pytest.mark.parametrize("resolution", [0, 3, 8])
@pytest.mark.parametrize("centre", [0, 180])
def test_ids_survive_a_crossing_even_when_the_two_blend(resolution, centre):
    apart = np.linspace(-20, 20, 200)
    frames = [[centre + a, centre - a] if 2 * abs(a) > resolution else [centre + 0.3 * a] for a in apart]
    history = follow(frames)
    assert ids(history) == {1, 2}
    assert [wrap_degrees(track.angle - centre) for track in history[-1]] == pytest.approx([20, -20], abs=1)


@pytest.mark.parametrize("array", [Array.linear(4), Array.circular(9, 0.65)])
@pytest.mark.parametrize("powers_db", [0, [-4, -9]])
def test_ids_survive_a_crossing_as_the_estimator_sees_it(array, powers_db):
    scene = Scene(array, [0, 0], "qpsk", powers_db, gsnr_db=15, alpha=1.4, phase_error_deg=2)
    simulator, estimator, tracker, history = Simulator(scene, seed=3), Estimator(array), Tracker(), []
    for angle in np.linspace(-30, 30, 200):
        simulator.scene = replace(scene, angles=[angle, -0.7 * angle])
        (result,) = estimator.process(simulator.read(256).samples[None])
        tracks = tracker.update(result.angles, result.angle_std)
        history.append([track.id for track in sorted(tracks, key=lambda track: track.angle) if not track.unseen])
    assert len(history[10]) == 2
    assert history[-1] == history[10][::-1]


def test_an_emitter_that_stops_short_of_another_keeps_its_side():
    history = follow([[0] if frame == 105 else [min(-40 + 0.3 * frame, -10), 0] for frame in range(400)], std=0.2)
    assert ids(history) == {1, 2}
    assert all([track.angle for track in tracks] == pytest.approx([-10, 0], abs=1) for tracks in history[115:])


@pytest.mark.parametrize("gap", [2, 4])
def test_an_emitter_that_turns_back_just_short_of_another_keeps_its_id(gap):
    history = follow([[0, gap + 0.1 * abs(frame)] for frame in range(-300, 300)], std=0.3)
    assert [(track.id, track.angle) for track in history[-1]] == [
        (1, pytest.approx(0, abs=1)),
        (2, pytest.approx(30 + gap, abs=1)),
    ]


def test_a_slow_crossing_may_outlast_hold():
    frames = [[a, -a] if abs(a) > 4 else [0.0] for a in np.linspace(-30, 30, 600)]
    history = follow(frames, tracker=Tracker(hold=0.1))
    assert [(track.id, round(track.angle / 30)) for track in history[-1]] == [(1, 1), (2, -1)]


def test_false_alarms_make_no_track_and_move_none():
    rng = np.random.default_rng(2)
    history = follow([[5.0, rng.uniform(-90, 90)] if frame % 5 == 4 else [5.0] for frame in range(3000)])
    assert ids(history) == {1}
    assert max(abs(tracks[0].angle - 5) for tracks in history[50:]) < 0.7


def test_surplus_sources_make_no_track():
    assert ids(follow([[5.0]] * 50, std=45.0)) == set()


def test_the_number_of_tracks_is_bounded():
    tracker = Tracker(hold=1e9, confirm=1, gate=0.01)
    counts = [len(tracker.update([angle], [0.001], time=0.0)) for angle in np.arange(0, 360 * 7, 67.1)]
    assert max(counts) <= MAX_TRACKS
    assert len(tracker.update(np.arange(MAX_TRACKS) * 5.0, [0.001] * MAX_TRACKS)) == MAX_TRACKS


def test_a_corrected_heading_turns_the_compass_bearing_and_keeps_the_track():
    tracker = Tracker(confirm=1)
    assert tracker.update([-30], [0.1])[0].compass is None
    for heading, compass in [(10, 340), (100, 70), (-90, 240)]:
        tracker.heading = heading
        (track,) = tracker.update([-30], [0.1])
        assert (track.id, track.angle, track.compass) == (1, pytest.approx(-30), pytest.approx(compass))


def test_time_running_backwards_ends_the_tracks():
    tracker = Tracker(confirm=1)
    tracker.update([10], [0.1], time=100.0)
    assert tracker.update([], [], time=0.0) == []


@pytest.mark.parametrize("argument", [{"hold": 0}, {"confirm": 0}, {"gate": -1}, {"heading": math.nan}])
def test_bad_arguments_are_named(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        Tracker(**argument)


def test_unequal_lengths_are_refused():
    with pytest.raises(ValueError, match="one length"):
        Tracker().update([1, 2], [0.1])


_bearings = st.tuples(st.sampled_from([0.0, 1.0, 179.0, -180.0]) | st.floats(), st.sampled_from([0.0, 1]) | st.floats())


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.lists(_bearings, max_size=4), st.floats(-1, 1e6)), max_size=30))
def test_any_input_gives_finite_tracks_with_distinct_ids(frames):
    tracker, time = Tracker(confirm=1, heading=17), 0.0
    for bearings, step in frames:
        time += step
        tracks = tracker.update([angle for angle, _ in bearings], [std for _, std in bearings], time=time)
        assert len({track.id for track in tracks}) == len(tracks)
        assert np.isfinite(tracks).all()
        assert all(-180 <= track.angle <= 180 and 0 <= track.compass <= 360 for track in tracks)


def pulses(tracker, frame, length, period, seconds, truth, heading=lambda time: None, std=0.5):
    """(time, tracks) for each frame, of a tag whose pulses each have an error of their own."""
    rng, history = np.random.default_rng(3), []
    errors = rng.normal(0, 1.0, 1000)
    for time in np.arange(0, seconds, frame).tolist():
        tracker.heading, on = heading(time), (time + 1e-9) % period < max(length, frame)
        angle = truth(time) - (tracker.heading or 0) + errors[int(time / period + 1e-6)] + rng.normal(0, std)
        history.append((time, tracker.update([wrap_degrees(angle)] * on, [std] * on, time=time)))
    return history


@pytest.mark.parametrize("period", [1.0, 2.0])
@pytest.mark.parametrize("frame", [0.001, 0.01, 0.1])
@pytest.mark.parametrize("rate", [0.0, 1.5])
def test_a_tag_of_20_ms_pulses_has_one_steady_track_with_the_defaults(frame, period, rate):
    history = pulses(Tracker(), frame, 0.02, period, 20, lambda time: 40 + rate * time)
    assert ids(tracks for _, tracks in history) == {1}
    for time, (track,) in (each for each in history if each[0] > 3.1 * period):
        assert abs(track.angle - 40 - rate * time) < 4 + rate * period
        assert track.angle_std < 8


def test_a_keyed_emitter_keeps_its_id_and_is_soon_held_through_its_pauses():
    history = pulses(Tracker(), 0.02, 3.0, 11.0, 50, lambda time: -20)
    assert ids(tracks for _, tracks in history) == {1}
    assert all(tracks for time, tracks in history if time > 11.1)


@pytest.mark.parametrize("surveyed", [False, True])
def test_a_beacon_of_440_ms_every_50_s_is_held_with_its_period(surveyed):
    if surveyed:
        tracker, rng = Tracker(), np.random.default_rng(1)
        times = [50.0 * pulse + part for pulse in (0, 1, 2, 3, 5, 6) for part in (0.1, 0.33)]
        history = [(time, tracker.update([rng.normal(40)], [1.0], time=time, bandwidth=3e3)) for time in times]
    else:
        history = pulses(Tracker(), 0.1, 0.44, 50.0, 340, lambda time: 40)
    assert ids(tracks for _, tracks in history) == {1}
    for _, (track,) in (each for each in history if each[0] > 149):
        assert (track.period, track.angle) == (pytest.approx(50, abs=0.3), pytest.approx(40, abs=5))


def test_a_tag_is_dropped_when_it_stops():
    tracker = Tracker()
    pulses(tracker, 0.01, 0.02, 1.0, 10, lambda time: 40)
    assert [bool(tracker.update([], [], time=time)) for time in np.arange(10, 15, 0.01)][::450] == [True, False]


@pytest.mark.parametrize(("length", "period"), [(20.0, 20.0), (0.02, 1.5)])
def test_a_turning_car_makes_no_ghost(length, period):
    history = pulses(Tracker(), 0.01, length, period, 20, lambda time: 40, lambda time: 25 * time % 360)
    assert ids(tracks for _, tracks in history) == {1}
    for time, (track,) in history[310:]:
        assert abs(track.compass - 40) < 4
        assert wrap_degrees(track.angle + 25 * time - track.compass) == pytest.approx(0, abs=1e-6)


def test_a_track_outlives_a_stop_in_which_the_heading_is_lost_and_the_car_creeps_round():
    tracker, history = Tracker(), []
    for frame, facing in enumerate(np.interp(range(600), [200, 400], [100, 160])):
        tracker.heading = None if 150 < frame < 450 else facing
        history.append(tracker.update([40 - facing], [0.5]))
    assert ids(history) == {1}
    assert [history[frame][0].compass for frame in (150, 300, 450)] == [
        pytest.approx(40),
        None,
        pytest.approx(40, 0.01),
    ]


def test_a_surveys_signals_are_told_apart_by_frequency_as_well_as_bearing():
    tracker, rng, heard = Tracker(), np.random.default_rng(4), {}
    emitters = [(446.0e6, 30.0), (446.0125e6, 30.0), (446.0125e6, -50.0), (446.1e6, 31.0)]
    for report in range(400):
        frequency, angle = emitter = emitters[rng.integers(4)]
        signal = {"frequency": frequency + rng.normal(0, 400), "bandwidth": rng.uniform(6e3, 12e3)}
        tracks = tracker.update([angle + rng.normal()], [1.0], time=0.2 * report + rng.uniform(0, 0.5), **signal)
        heard.setdefault(emitter, set()).update(track.id for track in tracks if abs(track.angle - angle) < 10)
    assert sorted(map(tuple, heard.values())) == [(1,), (2,), (3,), (4,)]


@pytest.mark.parametrize("share", [0.01, 0.05, 0.1])
def test_minutes_of_false_alarms_are_not_taken_for_pulses(share):
    rng = np.random.default_rng(5)
    frames = [[rng.uniform(-90, 90)] * (rng.random() < share) for _ in range(10_000)]
    assert ids(follow(frames, std=1.0, period=0.02)) == set()


def test_five_tags_whose_pulses_last_one_frame_each_get_a_track():
    frames = [[30.0 * tag - 60 for tag in range(5) if frame % (20 + 3 * tag) == tag] for frame in range(400)]
    history = follow(frames, period=0.05)
    assert (ids(history), len(history[-1])) == ({1, 2, 3, 4, 5}, 5)


def test_a_measured_heading_that_is_wrong_for_a_moment_does_not_turn_the_track():
    tracker = Tracker()
    for second, (heading, std) in enumerate([(180, 2)] * 8 + [(169, 9)]):
        tracker.heading = heading
        tracks = tracker.update([-140], [0.3], time=second, heading_std=std)
    assert tracks[0].compass == pytest.approx(40, abs=1)
