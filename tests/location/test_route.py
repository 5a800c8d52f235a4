# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a station was, from reports, files and typed text."""

import numpy as np
import pytest
from gnuradio.sbldoa import Route, load_route
from gnuradio.sbldoa.core.array.geometry import wrap_degrees
from gnuradio.sbldoa.core.location.clock_link import ClockLink
from gnuradio.sbldoa.core.location.geodesy import geodesic
from gnuradio.sbldoa.core.location.route import Pose, Report
from gnuradio.sbldoa.core.location.station import Station
from gnuradio.sbldoa.core.records.record import Record
from gnuradio.sbldoa.io.location.coordinates import parse_degrees, parse_position
from hypothesis import given
from hypothesis import strategies as st

from places import HOME, NOON, gpx, nmea, place, sentence


def circling(times, origin=HOME):
    """10 m/s clockwise around a circle of 100 m: positions and headings."""
    turn = 0.1 * np.asarray(times)
    return *place(100 * np.sin(turn), 100 * np.cos(turn), origin), np.degrees(turn) + 90


@pytest.mark.parametrize("origin", [HOME, (-17.0, 180.0)])
@pytest.mark.parametrize("interval", [0.1, 1.0, 3.0])
def test_each_moment_has_its_own_position_and_heading(origin, interval):
    times = np.arange(0, 80, interval)
    route = Route(times, *circling(times, origin)[:2])
    for time in np.arange(4, 70, 1.37):
        pose, (*position, heading) = route.at(time), circling(time, origin)
        assert geodesic(pose[:2], position)[2] < 1.2
        assert abs(wrap_degrees(pose.heading - heading)) < 0.1
        assert pose.speed == pytest.approx(10, rel=0.03)


def test_a_parked_station_has_a_position_and_no_heading():
    jitter = np.random.default_rng(1).normal(0, 0.5, (2, 60))
    route = Route([*range(59), 600], *place(*jitter))
    for time in (0, 20.5, 300):
        assert route.at(time).heading is None
        assert geodesic(route.at(time)[:2], HOME)[2] < 2


def test_a_receivers_course_counts_only_while_it_moves():
    route = Route()
    for time, speed in enumerate([9, 9, 0.4, 0.1]):
        route.add(Report(time, *HOME, speed, 359 + 2 * time))
    assert [route.at(time).heading for time in (0.5, 1.5, 2.5)] == [pytest.approx(0), None, None]


def driven(rng, legs, doppler, interval=1.0):
    """Reports, headings and signed speeds for legs of (metres, top speed, degrees turned), each ending in a stop.

    A negative speed reverses, and a leg of no length is a turn on the spot.
    """
    speeds, turns, tick = [], [], 0.05
    for metres, top, turn in legs:
        along = np.arange(tick / 2, metres / abs(top) + abs(top) / 2, tick) if metres else np.ones(20)
        pace = np.minimum(abs(top), 2 * np.minimum(along, along[::-1]))
        pace *= metres / (pace.sum() * tick)
        wait = np.zeros(round(rng.uniform(0.3, 8) / tick))
        speeds += [np.sign(top) * pace, wait]
        turns += [turn * (pace / pace.sum() if metres else along / 20), wait]
    speeds, headings = np.concatenate(speeds), rng.uniform(0, 360) + np.cumsum(np.concatenate(turns))
    velocities, reports = speeds * np.exp(1j * np.radians(headings)), []
    points, ticks = np.cumsum(velocities) * tick, np.arange(0, len(speeds), round(interval / tick))
    for at in ticks:
        point, velocity = points[at] + rng.normal(0, 0.3, 2) @ [1, 1j], velocities[at] + rng.normal(0, 0.1, 2) @ [1, 1j]
        motion = (abs(velocity), np.angle(velocity, deg=True)) if doppler else ()
        reports.append(Report(at * tick, *place(point.imag, point.real), *motion))
    return reports, headings[ticks], speeds[ticks]


MANOEUVRES = {
    "dead end": lambda u: [(200, 12, 0), (u(10, 100), -u(2.5, 5.5), u(-40, 40)), (200, 12, 30)],
    "three-point turn": lambda u: [(200, 12, 0), (u(6, 9), u(1, 3), 75), (u(6, 9), -u(2, 3.5), 65), (200, 12, 40)],
    "start in reverse": lambda u: [(u(8, 40), -u(2.5, 4), u(-90, 90)), (300, 12, 0)],
    "runner who turns back": lambda u: [(200, 3, 0), (0, 1, u(120, 240)), (600, u(3, 4), 0)],
    "traffic lights": lambda u: [(200, 12, 0), *[(u(30, 60), u(4, 6), u(-30, 30)) for _ in range(4)]],
}


def heading_errors(reports, headings, live):
    """NaN where there is no heading. Live, the route is one report ahead, as the Station block waits for that."""
    route, errors, ahead = Route(), [], 2 if live else len(reports)
    for report in reports[: ahead - 1]:
        route.add(report)
    for index, heading in enumerate(headings):
        for report in reports[index + ahead - 1 : index + ahead]:
            route.add(report)
        found = route.at(reports[index].time).heading
        errors.append(np.nan if found is None else abs(wrap_degrees(found - heading)))
    return np.array(errors)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("doppler", [False, True])
@pytest.mark.parametrize("manoeuvre", MANOEUVRES)
def test_reversing_never_turns_the_heading_round(manoeuvre, doppler, live):
    rng, known = np.random.default_rng(3), []
    for _ in range(5):
        reports, headings, speeds = driven(rng, MANOEUVRES[manoeuvre](rng.uniform), doppler)
        errors = heading_errors(reports, headings, live)
        assert not (errors > 60).any()
        known += list(np.isfinite(errors[speeds > 2.9]))
    assert np.mean(known) > (0.5 if live else 0.75)


def test_nothing_stale_is_used():
    times = np.r_[0:10, 40:50]
    route = Route(times, *place(10.0 * times, 0.0))
    assert [route.at(time) for time in (-2, 11, 25, 51)] == [Pose()] * 4
    assert route.at(9.5).heading == pytest.approx(90, abs=0.1)


def test_a_compass_gives_a_heading_at_rest_and_the_mounting_turns_it():
    route = Route([0, 1], [HOME[0]] * 2, [HOME[1]] * 2, headings=[350, 354])
    placed = Station("car", route=route, mounting=10).place(Record([-5.0]), 0.5)
    assert (placed.station, placed.heading, placed.compass, placed.moving) == ("car", 2, [357], True)
    assert Station(route=route).place(Record([-5.0]), 9.0) == Record([-5.0])


@pytest.mark.parametrize("name", ["drive.GPX", "drive.log"])
def test_gpx_and_nmea_give_the_same_drive_across_midnight(tmp_path, name):
    seconds = np.arange(20.0)
    times, (latitudes, longitudes, headings) = NOON + 43190 + seconds, circling(seconds)
    if name.endswith("GPX"):
        text = "\ufeff" + gpx(times, latitudes, longitudes)
    else:
        rows = zip(times, latitudes, longitudes, [10] * 20, headings, strict=True)
        lost = sentence("GPRMC,235959.50,V,0000.000,N,00000.000,E,,,310127,,")
        text = "45,N*1\n\xff\n$GPRMC,12*00\n" + lost + "".join(f"12:00 {nmea(*row)}" for row in rows)
    (tmp_path / name).write_text(text, encoding="utf-8")
    pose, (*position, heading) = load_route(tmp_path / name).at(times[9] + 0.5), circling(9.5)
    assert geodesic(pose[:2], position)[2] < 0.2
    assert (pose.heading, pose.speed) == pytest.approx((heading, 10), abs=0.1)


@pytest.mark.parametrize("per_second", [1, 10])
@pytest.mark.parametrize("turn_rate", [12, -12])
def test_an_nmea_compass_turns_a_station_that_stands(tmp_path, per_second, turn_rate):
    def compass(second):
        moments = second + np.arange(per_second) / per_second
        return "".join(sentence(f"HEHDT,{turn_rate * (moment - 4) % 360:.1f},T") for moment in moments)

    (tmp_path / "boat.nmea").write_text("".join(nmea(NOON + n, *HOME, 0, 77) + compass(n) for n in range(9)))
    route = load_route(tmp_path / "boat.nmea")
    for time in (1.0, 3.75, 4.25, 7.5):
        assert wrap_degrees(route.at(NOON + time).heading) == pytest.approx(turn_rate * (time - 4), abs=0.1)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.gpx", '<gpx><rte><rtept lat="1" lon="2"/></rte></gpx>', "no track point with a time"),
        ("a.gpx", "<gpx><trk>", "no element found"),
        ("a.gpx", gpx([NOON], [91], [0]), "latitude must be"),
        ("a.gpx", '<gpx><trkpt lat="1" lon="2"><time>noon</time></trkpt></gpx>', "the time is 'noon'"),
        ("a.nmea", nmea(NOON, 1, 2, 0, 0).splitlines()[0], "with a date"),
    ],
)
def test_a_track_that_cannot_serve_is_named_with_the_cause(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}: .*{words}"):
        load_route(tmp_path / name)


@pytest.mark.parametrize("after", ["", "\n", "\0" * 50])
def test_a_torn_sentence_costs_only_itself(tmp_path, after):
    lines = [nmea(NOON + n, 48.2, -11.6, 0, 0).splitlines()[-1] + "\n" for n in range(3)]
    for kept in range(7, len(lines[1]) - 1):
        (tmp_path / "a.nmea").write_text(lines[0] + lines[1][:kept] + after + lines[2])
        with pytest.warns(UserWarning, match=r"damaged sentences are left out \(1\)"):
            route = load_route(tmp_path / "a.nmea")
        assert [route.at(NOON + n)[:2] for n in range(3)] == [pytest.approx((48.2, -11.6))] * 3


@pytest.mark.parametrize("after", ["", "\0" * 50])
def test_a_gpx_file_that_was_cut_short_gives_the_points_before(tmp_path, after):
    text = gpx(NOON + np.arange(4), [48.2] * 4, [-11.6] * 4)
    (tmp_path / "a.gpx").write_text(text[: text.rfind("<time>")] + after)
    with pytest.warns(UserWarning, match="the 3 points before that are read"):
        assert load_route(tmp_path / "a.gpx").at(NOON + 2)[:2] == pytest.approx((48.2, -11.6))


@pytest.mark.parametrize("offset", [0.0, -NOON, 500.0, -2.5, 2.5])
def test_another_clock_is_put_on_ours_without_the_jitter_of_its_news(offset):
    link, errors = ClockLink(), []
    for second, delay in enumerate(np.random.default_rng(1).uniform(0, 0.8, 100)):
        link.hear(NOON + second + offset, NOON + second + delay)
        errors.append(link.offset + offset)
    assert max(map(abs, errors[50:])) < 0.05


@pytest.mark.parametrize(("each", "covers"), [(16, 0.0), (1, 4.0)], ids=["a survey", "one estimate a frame"])
def test_a_true_clock_is_believed_although_long_frames_make_its_news_late(each, covers):
    link = ClockLink()
    for frame in range(4):
        for part in range(each):
            link.hear(NOON + 4 * frame + part / 4, NOON + 4 * frame + 7.5 + part / 100, covers)
        assert link.offset == 0 or not frame


def test_a_compass_that_disagrees_with_the_course_is_doubted_until_it_agrees_again():
    route, headings = Route(), []
    for second, (speed, compass) in enumerate([(0, 0), (9, 0), (0, 0), (9, 128), (0, 140), (3, 302), (9, 302)]):
        route.add(Report(20 * second, *HOME, speed, 120))
        route.add_heading(20 * second, compass)
        route.forget_before(20 * second)
        headings.append(route.at(20 * second).heading)
    assert headings == [0, 120, None, 128, 140, 302, 120]  # at 3 m/s it is reversing


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("GNGNS,{},4812.000,N,01136.000,W,AN,08,0.9,45.4,46.9,,", "GNGNS,120002,4912.000,N,01136.000,W,NN,00,,,,,"),
        ("GNGLL,4812.000,N,01136.000,W,{},A,A", "GNGLL,4912.000,N,01136.000,W,120002,V,N"),
    ],
)
def test_gns_and_gll_give_positions_while_they_have_a_fix(tmp_path, good, bad):
    bodies = ["GNZDA,120000.00,31,01,2027,00,00", good.format(120001), bad, good.format(120003)]
    (tmp_path / "a.nmea").write_text("".join(map(sentence, bodies)))
    assert load_route(tmp_path / "a.nmea").at(NOON + 2)[:2] == pytest.approx(HOME)


@pytest.mark.parametrize(
    "text",
    ["-33.5,-70.25", "33.5 S, 70.25 W", "S33.5 W70.25", "33°30'S 70°15'00\"W", "-33,5; −70,25", "S 33 30.0 W 070 15.0"],
)
def test_a_position_as_people_type_it(text):
    assert parse_position(text) == (-33.5, -70.25)


@pytest.mark.parametrize("text", ["", "12 E", "-12 S", "12 61", "1.5 30", "nan", "1,234.5"])
def test_a_doubtful_latitude_is_refused(text):
    with pytest.raises(ValueError, match="no latitude"):
        parse_degrees(text, "latitude")


@given(st.floats(-180, 180))
def test_any_decimal_longitude_reads_back(degrees):
    assert parse_degrees(repr(degrees), "longitude") == degrees
