# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The locator in towns, with emitters that move or take turns, and with arrays that mislead."""

import pickle
import re
from itertools import product

import numpy as np
import pytest
from gnuradio.sbldoa import Locator
from gnuradio.sbldoa.core.location.geodesy import Plane, geodesic
from gnuradio.sbldoa.io.location.geojson import geojson_text, target_features
from gnuradio.sbldoa.simulation import Town
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from bearing_records import any_record
from places import HOME, NOON, holds, metres_off

at = Plane(*HOME).positions
"""The (latitude, longitude) of metres north + j east."""
ROOFS = 4000 * np.exp(1j * np.array([0.3, 2.5, 4.4]))
LOOP = 700 + 500 * np.exp(1j * np.linspace(0, 5, 200))


def located(records, **settings):
    locator = Locator(**settings)
    for record in records:
        locator.add(record)
    return locator


def heard(point, angle, seconds, heading=0.0, **more):
    latitude, longitude = at(point)
    where = {"latitude": latitude, "longitude": longitude, "heading": heading, "rx_time": divmod(NOON + seconds, 1)}
    return {"angles": [(angle + 180) % 360 - 180], "angle_std": [1.0], "frequency": 446e6} | where | more


def from_roofs(places, seed=1, **more):
    """Two rounds a second, with silence for None. One bearing in twenty is wild."""
    rng = np.random.default_rng(seed)
    own = rng.normal(0, 1, 3)
    return [
        heard(roof, geodesic(at(roof), at(place))[0] + error, step / 2, station=name, **more)
        for step, place in enumerate(places)
        if place is not None
        for name, (roof, error) in enumerate(
            zip(ROOFS, own + rng.normal(0, 1, 3) + 360 * rng.random(3) * (rng.random(3) < 0.05), strict=True)
        )
    ]


def driving(road, misled=lambda angle: angle, **more):
    rng, headings = np.random.default_rng(2), np.angle(np.gradient(road), deg=True)
    angles = np.angle(-road, deg=True) - headings + rng.normal(0, 2, len(road))
    return [
        heard(point, misled(angle), second, heading, speed=12.0, **more)
        for second, (point, angle, heading) in enumerate(zip(road, angles, headings, strict=True))
    ]


@pytest.fixture(scope="module")
def towns():
    """Each drive's strongest paths, to a mast at home."""
    drives = []
    for seed in range(12):
        town, rng = Town(seed, 433e6), np.random.default_rng(seed)
        road, mast = town.road(rng, 3000)[::20], complex(*rng.uniform(-350, 350, 2))
        drives.append([])
        for step, (point, heading) in enumerate(zip(road, np.angle(np.gradient(road), deg=True), strict=True)):
            angle, level, _ = town.heard(mast, town.height(mast) + 5, point, heading)
            levels = {"power_db": [level], "noise_db": -60.0, "speed": 10.0}
            drives[-1].append(heard(point - mast, angle + rng.normal(0, 3), 2 * step, heading, **levels))
    return drives


def test_in_a_town_the_ellipse_holds_at_every_stage_and_the_fix_ends_near(towns):
    stages = [[located(drive[:count]).fixes() for drive in towns] for count in (10, 25, 50, 150)]
    assert all(sum(not holds(fix, HOME) for fixes in stage for fix in fixes) <= 2 for stage in stages)
    assert sum(len(fixes) == 1 for fixes in stages[-1]) >= 11
    assert np.median([metres_off(fixes[0], HOME) for fixes in stages[-1] if fixes]) < 40


def past(places):
    """2 km of a bending road. Each bearing points at its place, in metres north + j east."""
    road, rng = 900 + 1300 * np.exp(1j * np.linspace(1, 2.5, len(places))), np.random.default_rng(6)
    bearings = np.angle(places - road, deg=True) + rng.normal(0, 2, len(road))
    return [
        heard(*each, second, speed=12.0, moving=True) for second, each in enumerate(zip(road, bearings, strict=True))
    ]


@pytest.mark.parametrize("hidden", [slice(30, 110), slice(0, 100), slice(70, 160)])
def test_a_building_that_is_heard_alone_for_half_of_a_drive_gives_no_wrong_fix(hidden):
    places = np.zeros(160, complex)
    places[hidden] = 800 + 1700j
    (target,) = located(past(places)).targets()
    assert target.fix is None or holds(target.fix, HOME)
    assert target.map.masses @ (abs(target.map.centres - target.map.plane.points(*HOME)[0]) < 300) > 0.2


def test_a_building_that_is_heard_briefly_leaves_the_fix_at_the_emitter():
    (fix,) = located(past(np.repeat([0, 800 + 1700j, 0], [60, 40, 60]))).fixes()
    assert metres_off(fix, HOME) < 30


def test_two_who_talk_in_turns_along_one_road_are_not_taken_for_an_emitter_and_its_reflection():
    assert len(located(past(np.tile(np.repeat([0, 800 + 1700j], 8), 10))).fixes()) == 2


def test_levels_alone_lead_towards_the_emitter(towns):
    rng = np.random.default_rng(3)
    blind = [[each | {"angles": [rng.uniform(-180, 180)]} for each in drive] for drive in towns]
    maps = [located(drive).targets()[0].map.grid() for drive in blind]
    peaks = [(each.latitudes.flat[each.density.argmax()], each.longitudes.flat[each.density.argmax()]) for each in maps]
    assert np.median([geodesic(peak, HOME)[2] for peak in peaks]) < 160


def lowered(records, **more):
    return [each | {"power_db": [each["power_db"][0] - 30]} | more for each in records]


def test_a_stated_change_of_gain_changes_nothing(towns):
    drive = [each | {"gain_db": 40.0} for each in towns[0]]
    (fix,), (same,) = located(drive).fixes(), located(drive[:70] + lowered(drive[70:], gain_db=10.0)).fixes()
    assert same[:5] == pytest.approx(fix[:5], rel=1e-3)


@pytest.mark.parametrize("apart", [{"noise_db": -90.0}, {"station": "another car"}])
def test_levels_are_not_compared_across_a_step_of_the_noise_or_between_stations(towns, apart):
    first, second = towns[0][:70], towns[0][70:]
    (fix,), (same,) = (
        located(first + each).fixes() for each in (lowered(second, **apart), lowered(lowered(second, **apart)))
    )
    assert same[:5] == pytest.approx(fix[:5], rel=1e-3)


def test_absurd_levels_do_no_harm():
    records = [each | {"power_db": [[1e9, -1e3, 0.0][step % 7 % 3]]} for step, each in enumerate(driving(LOOP))]
    assert holds(located(records).fixes()[0], HOME)


def test_the_first_bearing_gives_a_map_and_the_way_to_go():
    (target,) = located([heard(0j, 50, 0, heading=200.0, elevations=[0.0])]).targets()
    assert (target.fix, target.station) == (None, pytest.approx(HOME))
    assert (target.direction, target.direction_std < 15) == (pytest.approx(250, abs=3), True)
    ahead, behind = (at(metres * np.exp(1j * np.radians(250))) for metres in (250, -250))
    outlines = [Path(polygon[0]) for polygon in target.map.contours()[0.8]]
    assert [any(each.contains_point(point) for each in outlines) for point in (ahead, behind)] == [True, False]


def test_the_contours_hold_their_shares_of_the_map_which_peaks_at_the_fix():
    (target,) = located(from_roofs([0j] * 20)).targets()
    cells, grid = np.transpose(target.map.plane.positions(target.map.centres)), target.map.grid()
    for share, ((outline,),) in target.map.contours((0.5, 0.9)).items():
        assert target.map.masses @ Path(outline).contains_points(cells) == pytest.approx(share, abs=0.08)
    top = grid.density.argmax()
    assert metres_off(target.fix, (grid.latitudes.flat[top], grid.longitudes.flat[top])) < 40


def test_an_emitter_that_moves_is_one_track_until_it_parks():
    way = np.cumsum(np.repeat([7.0, 7j, 0], [160, 160, 300])) - 800
    (fix,) = located(from_roofs(way[:320])).fixes()
    assert (holds(fix, at(way[319])), metres_off(fix, at(way[319])) < 200) == (True, True)
    assert (fix.speed, fix.course) == (pytest.approx(14, abs=3), pytest.approx(90, abs=12))
    assert (fix.first_heard, fix.last_heard) == pytest.approx((NOON, NOON + 159.5), abs=2)
    (fix,) = located(from_roofs(way)).fixes()
    assert (holds(fix, at(way[-1])), fix.speed) == (True, None)


def test_stations_that_stand_are_roofs_although_they_follow_a_gps_receiver():
    assert located(from_roofs([0j] * 9, moving=True, speed=0.1)).fixes() == located(from_roofs([0j] * 9)).fixes() != []


def test_ten_talkers_in_turn_get_a_fix_each_with_its_times():
    spots = 1100 * np.add.outer([-1, 0, 1], [-1.5j, -0.5j, 0.5j, 1.5j]).ravel()[:10]
    fixes = located(from_roofs(np.repeat(spots[[0, 5, 2, 7, 9, 1, 3, 8, 6, 4]], 12))).fixes()
    fixes.sort(key=lambda fix: fix.first_heard)
    assert [holds(fix, at(spot)) for fix, spot in zip(fixes, spots[[0, 5, 2, 7, 9, 1, 3, 8, 6, 4]], strict=True)] == [
        True
    ] * 10
    assert [fix.last_heard - NOON for fix in fixes] == pytest.approx(6 * np.arange(1, 11), abs=2.5)


def test_the_answer_is_the_same_however_often_it_is_asked_for():
    records, polled = from_roofs([*np.arange(300) * 5.0, *[2000j] * 20]), Locator()
    for index, record in enumerate(records):
        polled.add(record)
        if not index % 37:
            polled.targets()
    assert polled.fixes() == located(records).fixes()
    assert len(polled.fixes()) == 2


def test_without_time_for_all_a_new_emitter_goes_first_and_the_others_take_turns():
    def counts(**budget):
        return [each.fix.bearings for each in sorted(locator.targets(**budget), key=lambda each: each.frequency)]

    def hear(rounds, *frequencies):
        for frequency, (name, roof) in product(frequencies * rounds, enumerate(ROOFS)):
            locator.add(heard(roof, np.angle(-roof, deg=True), 0, station=name, frequency=frequency))

    locator = Locator()
    hear(100, 1e8, 2e8)
    assert counts() == [300, 300]
    hear(1, 1e8, 2e8, 3e8)
    assert counts(budget=0) == [300, 300, 3]
    assert counts(budget=0) == [303, 300, 3]
    hear(1, 1e8)
    assert counts(budget=0) == [303, 303, 3]
    assert counts() == [306, 303, 3]


def test_a_week_takes_no_more_memory_than_an_hour():
    def size(count):
        records = from_roofs(np.repeat(np.random.default_rng(4).choice([0j, 1500.0, 1500j], count), 10))
        locator = located(each | {"rx_time": (each["rx_time"][0] * 2, 0.0)} for each in records)
        return len(pickle.dumps([(channel._rest, channel._tracks) for _, channel in locator._channels]))

    assert size(600) < 1.5 * size(150)


@pytest.mark.parametrize("stated", [{"broadside": 0.0}, {}])
def test_three_line_arrays_find_an_emitter_behind_them(stated):
    facing = np.angle(ROOFS, deg=True) + np.array([20, -35, 10])
    folded = 180 - (np.angle(-ROOFS, deg=True) - facing)
    (fix,) = located(heard(*each[:2], 0, each[2], **stated) for each in zip(ROOFS, folded, facing, strict=True)).fixes()
    assert metres_off(fix, HOME) < 20


def test_two_line_arrays_side_by_side_leave_both_lobes_in_the_ellipse():
    (fix,) = located([heard(-1000j, 45, 0, broadside=0.0), heard(1000j, -45, 0, broadside=0.0)]).fixes()
    assert (metres_off(fix, at(1000.0)) < 1, holds(fix, at(-1000.0))) == (True, True)


@pytest.mark.parametrize(("stated", "widest"), [({"broadside": 0.0}, np.inf), ({}, 1000)])
def test_two_arrays_that_face_the_emitter_give_its_place_although_a_back_lobe_meets_the_other_far_away(stated, widest):
    (fix,) = located(
        [heard(-2000 - 2000j, 25, 0, 20.0, **stated), heard(-2000 + 2000j, 45, 0, 270.0, **stated)]
    ).fixes()
    assert (metres_off(fix, HOME) < 10, fix.major_m < widest) == (True, True)


def test_a_line_array_on_a_car_finds_the_side_as_the_road_bends():
    records = driving(LOOP, lambda angle: np.degrees(np.arcsin(np.sin(np.radians(angle)))), broadside=0.0)
    (fix,) = located(records).fixes()
    assert metres_off(fix, HOME) < 20


@pytest.mark.parametrize(
    ("misled", "words"),
    [
        (lambda angle: -angle, "array mirrored: "),
        (lambda angle: angle - 72, r"array turned about 7\d° clockwise"),
        (lambda angle: angle + 180, r"array turned about 1[78]\d°"),
        (lambda angle: 40 - angle, r"mirrored and turned about 4\d°"),
    ],
)
def test_a_mirrored_or_turned_array_is_named_and_gives_no_fix(misled, words):
    fixes = located(driving(LOOP, misled)).fixes()
    assert (fixes, bool(re.search(words, fixes.reason))) == ([], True)


def test_a_mirrored_array_gives_no_wrong_fix_in_a_town(towns):
    for drive in towns:
        fixes = located(each | {"angles": [-each["angles"][0]]} for each in drive).fixes()
        assert all(holds(fix, HOME) for fix in fixes)


def test_a_hopper_is_one_fix_and_its_neighbours_on_the_mast_are_their_own():
    rng, channels, records = np.random.default_rng(5), 915e6 + 200e3 * np.arange(20), []
    for hop in range(200):
        for name, roof in enumerate(ROOFS[:2]):
            on_air = [(rng.choice(channels) if not name else records[-1 - 2 * (not hop % 3)]["frequency"], 100e3, 0.03)]
            on_air += [(930e6, 10e3, 0.18), (930.03e6, 12e3, 0.18)] * (not hop % 3)
            for frequency, bandwidth, duration in on_air:
                signal = {"frequency": frequency, "bandwidth": bandwidth, "duration": duration, "start": 0.06 * hop}
                signal |= {"station": name, "signal_id": hop if duration < 0.1 else int(bandwidth)}
                records.append(heard(roof, np.angle(-roof, deg=True) + rng.normal(), 0.06 * hop, **signal))
    assert [len(fix.frequencies) for fix in located(records).fixes()] == [20, 1, 1]


def test_forgetting_one_frequency_leaves_the_others():
    locator = located(from_roofs([0j] * 4) + from_roofs([900j] * 4, frequency=447e6), names={447.001e6: "fox"})
    locator.forget(446e6)
    assert [(fix.frequency, fix.name) for fix in locator.fixes()] == [(447e6, "fox")]
    locator.forget()
    assert locator.targets() == []


PLACED = st.fixed_dictionaries(
    {"latitude": st.sampled_from([48.0, 48.01, 90.0]), "longitude": st.sampled_from([0.0, 0.01, 180.0])},
    optional={
        "heading": st.floats(-360, 360),
        "frequency": st.just(1e8),
        "unseen": st.just(()),
        "bearing_std": st.just(()),
    },
)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.builds(lambda record, more: record._replace(**more), any_record(), PLACED), max_size=12))
def test_any_records_give_maps_that_can_be_drawn(records):
    targets = located(records).targets()
    assert all(each.map.masses.sum() == pytest.approx(1) and bool(each.fix) != bool(each.reason) for each in targets)
    assert geojson_text(map(target_features, targets))
