# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The emitter list, on records whose truth is plain, and on a real survey of a simulated band."""

import math
import tracemalloc

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.emitters.heard import at_its_best
from gnuradio.sbldoa.core.emitters.priors import MOST_EMISSIONS
from gnuradio.sbldoa.core.records.decoder import as_record
from gnuradio.sbldoa.simulation import Emitter
from hypothesis import given, settings
from hypothesis import strategies as st

from bands import surveyed

BASE = 433e6


def signal(kilohertz, start, duration, angle=40.0, width=10e3, **more):
    bearing = {"angles": [angle], "angle_std": [0.5], "power_db": [-50.0]}
    return (
        bearing | {"frequency": BASE + 1e3 * kilohertz, "bandwidth": width, "start": start, "duration": duration} | more
    )


def pulses(kilohertz, first, period, count, duration=0.02, **more):
    return [signal(kilohertz, first + period * n, duration, width=1e3, **more) for n in range(count)]


def stretches(kilohertz, start, stop, signal_id, **more):
    return [signal(kilohertz, at, 0.25, signal_id=signal_id, **more) for at in np.arange(start, stop - 0.1, 0.25)]


def described(signals):
    return [emitter.description for emitter in sbldoa.EmitterList(signals)]


def test_a_surveyed_band_has_its_hopper_beacon_and_voices():
    slots = enumerate([3, 0, 5, 2, 6, 1, 4])
    hops = [Emitter("fsk", 15e3 + 13e3 * slot, 6e3, -60, 20, 0.03 + 0.1 * turn, 0.06, 0.7) for turn, slot in slots]
    others = [Emitter("fm", offset, 10e3, 100, 25) for offset in (-90e3, -65e3)]
    others.append(Emitter("carrier", -30e3, 1e3, -60, 25, 0.1, 0.02, 0.31))
    *voices, beacon, hopper = sbldoa.EmitterList(surveyed(*hops, *others, seconds=2.1))
    assert [voice.kind for voice in voices] == ["steady"] * 2
    assert (beacon.kind, beacon.transmissions, beacon.period) == ("periodic", 7, pytest.approx(0.31, abs=0.002))
    assert (hopper.kind, hopper.transmissions, hopper.period) == ("hopping", 21, pytest.approx(0.1, abs=0.002))
    assert hopper.frequencies == pytest.approx(15e3 + 13e3 * np.arange(7), abs=1e3)
    assert (hopper.angle, hopper.duration) == (pytest.approx(-60, abs=1), pytest.approx(0.06, abs=0.01))


@pytest.mark.parametrize("collision", [0.1, 1.0, 2.6])
def test_two_tags_whose_pulses_collide_make_no_third_emitter(collision):
    beats = [(12e3, collision % 0.31, 0.31), (14e3, (collision + 0.005) % 0.43, 0.43)]
    tags = [Emitter("carrier", offset, 100, 40, 35, start, 0.02, period) for offset, start, period in beats]
    emitters = sbldoa.EmitterList(surveyed(*tags, seconds=3))
    assert [each.period for each in emitters] == pytest.approx([0.31, 0.43], abs=0.002)
    assert len(emitters) == 2


@pytest.mark.parametrize(("start", "duration"), [(5.4, 0.02), (4.6, 0.02), (5.5, 0.5)])
def test_a_signal_between_two_tags_is_listed_unless_it_is_their_missing_pulses(start, duration):
    tags = [each for each in pulses(0, 0.2, 1.1, 9) + pulses(4, 0.5, 1.3, 8) if abs(each["start"] - 5.7) > 0.01]
    assert described([*tags, signal(2, start, duration, width=4.3e3)]) == ["every 1.1 s", "single", "every 1.3 s"]


def test_tags_whose_periods_share_a_grid_are_no_hopper():
    tags = pulses(0, 0.2, 1.1, 12) + pulses(10, 0.5, 1.3, 10) + pulses(20, 0.6, 0.9, 14)
    assert described(tags) == ["every 1.1 s", "every 1.3 s", "every 900 ms"]


def test_the_stretches_of_a_signal_are_one_transmission():
    (voice,) = sbldoa.EmitterList(stretches(0, 0, 3, 7, rx_time=None, heading=350.0, snr_db=12.0))
    assert (voice.kind, voice.transmissions, voice.first_heard, voice.last_heard) == ("steady", 1, 0, 3)
    assert (voice.angle, voice.compass, voice.snr_db, voice.period) == (40, 30, 12, None)


def test_a_slow_beacon_keeps_its_period_through_missed_pulses():
    heard = pulses(0, 7, 50, 9, duration=0.44)
    emitters = sbldoa.EmitterList([heard[n] for n in (0, 2, 3, 6, 8)])
    (beacon,) = emitters.heard_since(emitters.now + 100)
    assert (beacon.description, beacon.transmissions) == ("every 50 s", 5)
    assert emitters.heard_since(emitters.now + 200) == []


def test_talkers_on_one_channel_are_told_apart_by_the_compass_while_the_array_turns():
    turns = [(5.0 * n, 30 * (n % 2), 47.0 * n) for n in range(8)]
    talk = [signal(0, at, 2 + at / 20, compass - heading, heading=heading) for at, compass, heading in turns]
    found = sorted((round(each.compass), each.transmissions) for each in sbldoa.EmitterList(talk))
    assert found == [(0, 4), (30, 4)]


@pytest.mark.parametrize("gps", [{}, {"speed": 12.0, "heading": 0.0, "moving": True}])
def test_a_tag_is_one_emitter_from_a_car_however_its_bearing_jumps(gps):
    angles = np.random.default_rng(1).uniform(-180, 180, 20).tolist()
    heard = [signal(0, 0.4 + 1.2 * n, 0.02, angle, 1e3, **gps) for n, angle in enumerate(angles) if n != 9]
    assert described(heard) == ["every 1.2 s"]


def test_single_wild_bearings_do_not_make_two_talkers_one_from_a_car():
    car = {"speed": 12.0, "heading": 0.0, "moving": True}
    talk = [
        each for turn in range(6) for each in stretches(0, 4 * turn, 4 * turn + 3, turn, angle=turn % 2 * 90, **car)
    ]
    wild = [each | {"angles": [-120.0]} if index % 12 == 5 else each for index, each in enumerate(talk)]
    assert len(sbldoa.EmitterList(wild)) == 2


def test_an_emitters_best_bearing_is_the_mean_of_those_that_agree_however_sharp_a_wild_one_is():
    readings = [(40.4, 0.5), (39.6, 0.5), (47.0, 9.0), (-100.0, 0.1)]
    heard = [
        signal(0, at, 1, angle, angle_std=[std], signal_id=1, heading=350.0) for at, (angle, std) in enumerate(readings)
    ]
    (latest,) = sbldoa.EmitterList(heard)
    best = at_its_best(latest, list(map(as_record, heard)))
    assert (latest.angle, best.angle, best.compass, best.angle_std) == pytest.approx((-100, 40, 30, 0.5), abs=0.02)


def test_stations_that_are_polled_in_turn_on_one_channel_stay_apart():
    heard = [each for n in range(6) for each in pulses(0, 0.3 + n, 6, 8, angle=50.0 * n)]
    assert described(heard) == ["every 6 s"] * 6


@pytest.mark.parametrize(("spacing", "count", "emitters"), [(25, 4, 4), (25, 8, 8), (25, 20, 1), (37.3, 20, 1)])
def test_steady_channels_on_a_mast_stay_apart_and_a_comb_is_one(spacing, count, emitters):
    heard = [each for n in range(count) for each in stretches(spacing * n, 0, 2, n)]
    assert len(sbldoa.EmitterList(heard)) == emitters


def test_frequencies_that_switch_together_are_one_emitter_if_they_share_a_bearing():
    heard = [
        signal(kilohertz, start, duration, angle, power_db=[level])
        for kilohertz, angle, level in ((0, 40, -70), (131, 40, -40), (402, 41, -60), (600, -90, -30))
        for start, duration in ((2, 1.5), (6, 0.7), (8, 3))
    ]
    source, repeater = sbldoa.EmitterList(heard)
    assert (source.description, source.frequency, source.transmissions) == ("3 frequencies", BASE + 131e3, 3)
    assert repeater.kind == "intermittent"


def test_gaps_and_retunes_do_not_switch_a_masts_channels_together():
    gaps, steps = sbldoa.EmitterList(), sbldoa.EmitterList()
    for visit in range(6):
        steps.retuned(3.0 * visit)
        for kilohertz in (0, 25, 100):
            gaps.add(signal(kilohertz, 1.0 * visit, 1.0, rx_time=(3 * visit, 0.0)))
            steps.add(signal(kilohertz, 3.0 * visit, 1.0))
    assert [each.kind for each in gaps] == [each.kind for each in steps] == ["steady"] * 3


def test_ids_outlast_a_link_and_come_back_when_it_proves_wrong():
    emitters = sbldoa.EmitterList()
    first, second = (emitters.add(signal(kilohertz, 30, 2)) for kilohertz in (0, 50))
    assert emitters.get(second) == emitters.get(first)
    assert (emitters.get(second).id, emitters.get(second).ids) == (first, (first, second))
    for turn in range(24):
        assert emitters.add(signal(50 * (turn % 2), 40 + 5 * turn + turn**2 / 9, 2)) == (first, second)[turn % 2]
    assert [each.id for each in emitters] == [first, second]
    assert emitters.get(99) is None


def test_memory_is_fixed_and_a_beacon_outlasts_clutter():
    emitters = sbldoa.EmitterList(pulses(-500, 1, 50, 5))
    for index, start in enumerate(np.sort(np.random.default_rng(1).uniform(202, 245, MOST_EMISSIONS + 300))):
        if index == MOST_EMISSIONS:
            tracemalloc.start()
        emitters.add(signal(20 * index, start, 0.01, index * 137.5 % 360 - 180, signal_id=index))
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 300 * 2000  # the records that took others' places
    assert sum(len(each.ids) for each in emitters) == MOST_EMISSIONS
    assert emitters.get(1).description == "every 50 s"


_TIMES = st.sampled_from([0, 1e-9, 0.02, 0.25, 1, 2, 3, 1e9])
_ANY = st.builds(
    signal,
    st.sampled_from([0, 0.1, 25, 50, 75, -433e3]),
    _TIMES,
    _TIMES,
    st.sampled_from([0.0, 1.0, 180.0, math.nan]),
    st.sampled_from([1e-3, 1e3, 1e7]),
    signal_id=st.none() | st.integers(0, 3),
    heading=st.none() | st.just(90.0),
    moving=st.none() | st.booleans(),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(_ANY, max_size=30))
def test_any_signals_in_any_order_each_have_one_emitter_whenever_the_list_is_read(signals):
    watched, unwatched = sbldoa.EmitterList(), sbldoa.EmitterList()
    ids = [(watched.add(each), unwatched.add(each), list(watched))[0] for each in signals]
    assert list(watched) == list(unwatched)
    assert sorted(number for each in watched for number in each.ids) == sorted(set(ids))
    assert all(math.isfinite(value) for e in watched for value in e.as_dict().values() if isinstance(value, float))


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"angles": [1.0]}, "survey's signal"),
        (signal(0, None, 1), "start"),
        (signal(0, 0, -1), "duration"),
        (signal(0, 0, 1, width=0), "bandwidth"),
        (signal(0, 0, 1, station="hill"), "one station's"),
    ],
)
def test_what_is_no_signal_of_this_station_is_refused_and_changes_nothing(record, cause):
    emitters = sbldoa.EmitterList([signal(0, 0, 1)])
    before = list(emitters)
    with pytest.raises(ValueError, match=cause):
        emitters.add(record)
    assert list(emitters) == before
