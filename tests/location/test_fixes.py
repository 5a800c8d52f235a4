# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Fixes from bearings with known truth, and one published answer."""

import numpy as np
import pytest
from gnuradio.sbldoa import Locator, locate
from gnuradio.sbldoa.core.location.geodesy import geodesic
from gnuradio.sbldoa.core.records.frequencies import MAX_FREQUENCIES
from hypothesis import given
from hypothesis import strategies as st

from places import HOME, holds, metres_off, place

ROOFS = np.array([[-6e3, 1e3, 7e3, 500], [-2e3, 8e3, 2e3, -9e3]])


def seen_from(east, north, errors=0.0, truth=HOME, origin=HOME):
    """The first three arguments of `locate`."""
    where = place(np.asarray(east, float), np.asarray(north, float), origin)
    return *where, geodesic(where, truth)[0] + errors


def with_wild(rng, errors, share):
    return np.where(rng.random(len(errors)) < share, rng.uniform(-180, 180, len(errors)), errors)


def road(count=240):
    """Three sides of a block of 2 km, which lies 1 km from home."""
    along = np.linspace(0, 3, count)
    return np.interp(along, range(4), [1e3, 1e3, 3e3, 3e3]), np.interp(along, range(4), [-1e3, 1e3, 1e3, -1e3])


@pytest.mark.parametrize("kept", [range(8), [0, 1, 2, 3, 4, 6, 7]])
@pytest.mark.parametrize("std", [2.0, 5.0])
def test_lenths_published_answer_with_and_without_his_wild_bearing(kept, std):
    """Lenth, Technometrics 23 (1981): his robust estimate is (7.21, 1.97) either way. Here the unit is a km."""
    x = np.array([9, 9.4, 9.95, 8.7, 8.07, 5.6, 4.4, 1.85])[kept]
    y = np.array([3.2, 5.5, 9.05, 8.7, 9.7, 9, 8.9, 5.25])[kept]
    bearings = np.array([234, 215, 196, 193, 188, 250, 160, 118])[kept]
    (fix,) = locate(*place(1e3 * x, 1e3 * y, (0.0, 0.0)), bearings, std)
    assert metres_off(fix, place(7210.0, 1970.0, (0.0, 0.0))) < 40
    assert fix.bearings == 7


@pytest.mark.parametrize("origin", [HOME, (-40.0, 179.99), (89.95, 0.0)])
@pytest.mark.parametrize("scale", [0.03, 1, 200])
def test_three_exact_bearings_give_the_exact_place_anywhere_and_at_any_range(origin, scale):
    (fix,) = locate(*seen_from(*scale * ROOFS[:, :3], truth=origin, origin=origin), 1.0)
    assert metres_off(fix, origin) < 0.05 * scale


def test_the_ellipse_of_two_bearings_lies_along_the_nearer_ones_line():
    (fix,) = locate(*seen_from([-2e3, 0], [0, -8e3]), 1.0)
    least = 2.45 * np.radians(1.0) * np.array([8e3, 2e3])  # if the stated error is certain
    assert fix.major_bearing == pytest.approx(90, abs=1)
    assert np.all((least < [fix.major_m, fix.minor_m]) & ([fix.major_m, fix.minor_m] < 1.6 * least))


def test_a_stations_own_error_counts_once():
    rng, inside, sizes = np.random.default_rng(1), [], []
    for each in [5] * 30 + [300] * 30:
        errors = np.tile(rng.normal(0, 2, 4), each) + rng.normal(0, 0.5, 4 * each)
        (fix,) = locate(*seen_from(*np.tile(ROOFS, each), with_wild(rng, errors, 0.1)), 2.1)
        inside.append(holds(fix, HOME))
        sizes.append(fix.major_m)
    assert np.mean(inside) > 0.88
    assert np.median(sizes[30:]) == pytest.approx(np.median(sizes[:30]), rel=0.25)


def test_bearings_that_scatter_more_than_stated_still_give_one_fix():
    rng = np.random.default_rng(2)
    (fix,) = locate(*seen_from(*np.tile(ROOFS, 100), rng.normal(0, 2, 400)), 0.05)
    assert holds(fix, HOME)


def test_reflections_from_buildings_neither_pull_a_drives_fix_nor_make_their_own():
    rng, (east, north), fixes = np.random.default_rng(3), road(), []
    for _ in range(30):
        buildings = np.repeat(np.array([east, north])[:, ::10] + rng.normal(0, 300, (2, 24)), 10, axis=1)
        heard = place(*buildings * np.repeat(rng.random(24) < 0.35, 10))
        errors = rng.normal(0, 1.5) + np.repeat(rng.normal(0, 2, 24), 10) + rng.normal(0, 2, 240)
        (fix,) = locate(*seen_from(east, north, errors, heard), 3.2)
        fixes.append(fix)
    assert np.median([metres_off(fix, HOME) for fix in fixes]) < 100
    assert np.mean([holds(fix, HOME) for fix in fixes]) > 0.85


def test_a_weak_emitter_that_only_its_part_of_a_long_drive_hears_has_a_fix():
    rng, weak = np.random.default_rng(5), (2000.0, -900.0)
    east = np.sort(np.r_[np.linspace(-4000, 4000, 400), np.linspace(1200, 2800, 80)])
    hears_it = ~np.isin(east, np.linspace(-4000, 4000, 400))
    heard = place(*np.where(hears_it, np.transpose([weak]), [[-1000.0], [1500.0]]))
    _, second = locate(*seen_from(east, 300 * np.sin(east / 900), rng.normal(0, 2, 480), heard), 3.0)
    assert holds(second, place(*weak))


@pytest.mark.parametrize("stations", [np.tile(ROOFS, 60), road()], ids=["roofs", "drive"])
def test_two_emitters_on_one_frequency_give_two_fixes_the_busier_first(stations):
    rng, other = np.random.default_rng(4), (2500.0, 3000.0)
    heard = place(*np.outer(other, rng.random(240) < 0.3))
    first, second = locate(*seen_from(*stations, with_wild(rng, rng.normal(0, 1.5, 240), 0.1), heard), 2.0)
    assert holds(first, HOME)
    assert holds(second, place(*other))


@pytest.mark.parametrize(
    ("east", "bearings", "words"),
    [
        ([], [], "no bearing"),
        ([0, 1, 2], [10, 50, 90], "one place"),
        ([0, 1e3, 2e3], [340, 0, 20], "do not cross"),
        ([0, 1e3, 2e3], [0.3, 0, 359.7], "parallel"),
        (np.arange(300) * 20, np.random.default_rng(5).uniform(0, 360, 300), "do not agree"),
    ],
)
def test_bearings_that_give_no_fix_give_the_reason(east, bearings, words):
    fixes = locate(*place(np.array(east, float), 0.0), bearings, 2.0)
    assert fixes == []
    assert words in fixes.reason


def test_the_ellipse_holds_every_crossing_where_two_stations_cannot_tell_two_emitters_from_their_ghosts():
    stations = place(np.array([0, 0, 5e3, 5e3] * 20), 0.0)
    (fix,) = locate(*stations, [30, 50, 310, 330] * 20, 2.0)
    crossings = [(2500.0, 4330.0), (2500.0, 2098.0), (1632.0, 2826.0), (3368.0, 2826.0)]
    assert all(holds(fix, place(*each)) for each in crossings)


def test_hours_in_a_car_park_do_not_crowd_out_the_drive():
    rng = np.random.default_rng(6)
    east, north = np.hstack([road(), rng.normal(3000, 3, (2, 200_000))])
    errors = np.r_[rng.normal(0, 2, 240), rng.normal(70, 2, 200_000)]
    (fix,) = locate(*seen_from(east, north, errors), 2.0)
    assert (holds(fix, HOME), fix.bearings > 230) == (True, True)


def test_rows_with_a_nan_are_left_out():
    latitudes, longitudes, bearings = seen_from(*ROOFS)
    latitudes[0] = np.nan
    assert [fix.bearings for fix in locate(latitudes, longitudes, bearings, 1)] == [3]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(([1, 2], [1], [1, 2], 1), "one length"), (([91], [0], [0], 1), "latitudes"), (([1], [1], [1], 0), "above zero")],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        locate(*arguments)


_degrees = st.sampled_from([0.0, 1e-3, 0.01, 45.0, 90.0, -90.0]) | st.floats(-90, 90)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(_degrees, _degrees, _degrees | st.floats(), st.floats(1e-12, 100)), min_size=1, max_size=9))
def test_any_bearings_give_sound_fixes_or_a_reason(rows):
    fixes = locate(*np.transpose(rows))
    assert bool(fixes) != bool(fixes.reason)
    assert all(abs(fix.latitude) <= 90 and 0 < fix.minor_m <= fix.major_m < np.inf for fix in fixes)


def records(truth, **more):
    return [
        {"angles": [bearing - 40], "heading": 40.0, "angle_std": [0.1], "latitude": north, "longitude": east, **more}
        for north, east, bearing in zip(*seen_from(*ROOFS, truth=truth), strict=True)
    ]


def test_a_locator_keeps_frequencies_apart_although_the_radios_disagree():
    locator, near = Locator(), place(100.0, 0.0)
    for error, one, other in zip([-600, 500, 0, 100], records(HOME), records(near), strict=True):
        locator.add(one | {"frequency": 446.0e6 + error, "bandwidth": 9e3})
        locator.add(other | {"frequency": 446.0125e6 + error, "bandwidth": 11e3})
    first, second = sorted(locator.fixes(), key=lambda fix: fix.frequency)
    assert (first.frequency, second.frequency) == pytest.approx((446.0e6, 446.0125e6), abs=1)
    assert max(metres_off(first, HOME), metres_off(second, near)) < 1


def test_a_locators_memory_is_bounded_and_stray_frequencies_make_way():
    locator, steady = Locator(), records(HOME, frequency=1e8)
    for hop in range(3000):
        for record in steady * (hop < 2000):
            locator.add(record)
        locator.add(steady[0] | {"frequency": 2e8 + 1e5 * hop})
    assert len(locator.targets()) == MAX_FREQUENCIES
    assert [(fix.frequency, fix.bearings) for fix in locator.fixes()] == [(1e8, 8000)]


@pytest.mark.parametrize("timed", [True, False])
def test_a_locator_forgets_by_the_records_times_or_else_the_computers_and_skips_predictions(monkeypatch, timed):
    locator, now, stamp = Locator(max_age=60), 0.0, {"rx_time": (1000, 0.0)} if timed else {}
    monkeypatch.setattr("time.monotonic", lambda: now)
    for record in records(HOME, **stamp) + records(place(3e3, 3e3), unseen=[0.5], **stamp) * 9:
        locator.add(record)
    assert [(fix.bearings, fix.last_heard) for fix in locator.fixes()] == [(4, 1000 if timed else None)]
    now = 61.0
    assert bool(locator.fixes()) == timed
    locator.add({"angles": [], "rx_time": (1061, 0.0) if timed else None})
    assert locator.fixes().reason == "there is no bearing"


def test_the_ellipse_of_three_vague_bearings_holds_although_they_are_far_from_linear():
    rng, inside = np.random.default_rng(7), []
    for _ in range(150):
        fixes = locate(*seen_from([-150, 500, 200], [0, 300, -600], rng.normal(0, 22, 3)), 22)
        inside += [holds(fix, HOME) for fix in fixes]
    assert (len(inside) > 135, np.mean(inside) > 0.92) == (True, True)
