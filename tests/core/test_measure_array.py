# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import pickle

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.calibration.calibration import splitter_advice
from gnuradio.sbldoa.core.measurement.model_fit import misfits
from hypothesis import given, settings
from hypothesis import strategies as st

from receivers import noise
from sites import AROUND, CIRCLE, FREQUENCY, LINE, heard, site_response, sweep, worst_error

pytestmark = pytest.mark.filterwarnings("error")
BETWEEN = np.arange(-175, 180, 20)
AHEAD = np.arange(-60, 61, 10)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture(scope="module")
def captures():
    return sweep(np.random.default_rng(1), CIRCLE, AROUND)


@pytest.fixture(scope="module")
def measured(captures):
    return sbldoa.measure_array(CIRCLE, captures, AROUND)


def strays(array, bearings, frequency=FREQUENCY):
    """The true relative errors of the table, and those that it owns up to."""
    tuned = array.at_frequency(frequency)
    true = np.sqrt(misfits(site_response(CIRCLE, bearings, frequency).T, tuned.steering(bearings).T))
    return true, tuned.table.stray[np.add(bearings, 180)]


def test_a_turntable_gives_a_tenth_of_a_degree_between_its_bearings(measured):
    assert worst_error(CIRCLE, CIRCLE, BETWEEN) > 5
    assert worst_error(measured, CIRCLE, BETWEEN) < 0.1
    report = measured.report
    assert report.error < 0.1
    assert np.median([abs(capture.error_before) for capture in report.captures]) > 2
    assert (report.left_out, report.coverage[0].gaps, report.coverage[0].ambiguities) == ((), (), ())


def test_the_table_is_smooth_and_of_unit_power(measured):
    responses = measured.table.responses
    assert np.mean(abs(responses) ** 2) == pytest.approx(1)
    assert abs(responses - np.roll(responses, 1, axis=0)).max() < 0.15


@pytest.mark.parametrize("elements", [2, 4])
def test_a_line_is_measured_too(elements, rng):
    line, bearings = sbldoa.Array.linear(elements, spacing_m=0.25, frequency=FREQUENCY), np.arange(-80, 81, 10)
    array = sbldoa.measure_array(line, sweep(rng, line, bearings, snapshots=4096), bearings)
    assert worst_error(array, line, np.arange(-15, 26, 10)) < 0.3
    assert array.sector == line.sector


def test_bearings_may_be_uneven_repeated_unordered_and_past_180(rng):
    bearings = np.repeat(rng.uniform(0, 360, 60), rng.integers(1, 4, 60))
    rng.shuffle(bearings)
    array = sbldoa.measure_array(CIRCLE, iter(sweep(rng, CIRCLE, bearings)), bearings)
    assert worst_error(array, CIRCLE, BETWEEN) < 0.4


def test_outside_a_sector_it_falls_back_to_the_model_and_says_so(rng):
    array = sbldoa.measure_array(CIRCLE, sweep(rng, CIRCLE, AHEAD), AHEAD)
    assert worst_error(array, CIRCLE, [-45, 5, 35]) < 0.1
    true, stated = strays(array, [-170, -120, 5, 100, 150])
    assert (true < 2 * stated).all()
    assert stated[2] < 0.01 < 0.1 < np.delete(stated, 2).min()
    assert array.report.coverage[0].gaps == ((60, -60),)
    assert "Gaps in coverage: 60 to -60." in str(array.report)


def test_it_learns_how_much_captures_scatter(rng):
    bearings = np.repeat(AROUND, 2)
    spoilt = [capture * (1 + 0.1 * noise(rng, 5, 1)) for capture in sweep(rng, CIRCLE, bearings)]
    array = sbldoa.measure_array(CIRCLE, spoilt, bearings)
    assert np.median(array.table.stray) == pytest.approx(0.11, abs=0.025)
    assert np.mean(strays(array, BETWEEN)[0]) < 0.06  # it has averaged


def test_sloppy_labels_show_in_the_error_that_it_owns_up_to(rng, captures, measured):
    array = sbldoa.measure_array(CIRCLE, captures, AROUND + rng.normal(0, 2, 36))
    assert array.bearing_error > 1 > 0.1 > measured.bearing_error


def test_it_interpolates_over_frequency_and_doubts_itself_beyond(rng):
    frequencies = [400e6, 420e6, 440e6, 460e6]
    captures = [capture for frequency in frequencies for capture in sweep(rng, CIRCLE, AROUND, frequency)]
    array = sbldoa.measure_array(CIRCLE, captures, np.tile(AROUND, 4), np.repeat(frequencies, 36))
    assert (array.frequency, array.measured.frequencies) == (FREQUENCY, tuple(frequencies))
    assert worst_error(array, CIRCLE, BETWEEN, 430e6) < 0.2
    assert strays(array, BETWEEN, 430e6)[1].max() < 0.03
    for frequency in (430e6, 480e6, 600e6):
        true, stated = strays(array, BETWEEN, frequency)
        assert np.median(true) < 1.5 * np.median(stated)


def test_an_emitter_that_hops_a_little_counts_as_one_frequency(rng):
    frequencies = FREQUENCY * rng.uniform(0.985, 1.015, 36)
    captures = [heard(rng, CIRCLE, *pair) for pair in zip(AROUND, frequencies, strict=True)]
    array = sbldoa.measure_array(CIRCLE, captures, AROUND, frequencies)
    assert worst_error(array, CIRCLE, BETWEEN) < 1


def test_lengths_in_wavelengths_become_metres_where_the_frequency_is_known(captures):
    assert not sbldoa.measure_array(sbldoa.Array(CIRCLE.positions), captures, AROUND).in_metres
    array = sbldoa.measure_array(sbldoa.Array(CIRCLE.positions), captures, AROUND, FREQUENCY)
    assert array.at_frequency(440e6).positions == pytest.approx(CIRCLE.at_frequency(440e6).positions)


@pytest.mark.parametrize("today", ["splitter", "air"])
def test_yesterdays_array_works_with_todays_calibration(today, rng, captures, tmp_path):
    then, now = np.exp(2j * np.pi * rng.uniform(size=(2, 5, 1)))

    def splitter(gains):
        return sbldoa.calibrate(gains * noise(rng, 4096) + 0.01 * noise(rng, 5, 4096))

    calibration = splitter(then) if today == "splitter" else None
    array = sbldoa.measure_array(CIRCLE, [then * capture for capture in captures], AROUND, calibration=calibration)
    beacon = now * heard(rng, CIRCLE, 75, snapshots=4096)
    calibration = splitter(now) if today == "splitter" else sbldoa.calibrate(beacon, array, 75)
    assert worst_error(array, CIRCLE, BETWEEN, gains=now[:, 0] / calibration.gains) < 0.15
    sbldoa.save_array(array, tmp_path / "array.json")
    assert (splitter_advice(sbldoa.load_array(tmp_path / "array.json")) is None) == (today == "splitter")
    if today == "air":
        with pytest.warns(UserWarning, match="takes the receiver out twice"):
            sbldoa.Estimator(array, calibration=splitter(now))


def test_bad_captures_are_named_and_left_out(rng, captures):
    captures, labels = list(captures), AROUND.copy()
    captures[3] = noise(rng, 5, 512)
    captures[9] = heard(rng, CIRCLE, [AROUND[9], 60])
    captures[14] = captures[14] * np.exp(1j * rng.uniform(0, 6, (5, 1)))
    captures[30] = captures[30] * [[1], [1], [0], [1], [1]]
    labels[20], labels[25] = -100, labels[25] + 10
    with pytest.warns(UserWarning, match="left out") as caught:
        array = sbldoa.measure_array(CIRCLE, captures, labels)
    expected = {
        3: "no signal",
        9: "more than one signal",
        14: "disagrees with the rest",
        20: "looks like 20 degrees",
        25: "looks like 70 degrees",
        30: "channel 2: dead",
    }
    faults = {i: capture.fault for i, capture in enumerate(array.report.captures) if capture.fault}
    assert faults.keys() == expected.keys()
    assert all(expected[i] in fault for i, fault in faults.items())
    assert str(caught[0].message).startswith("capture 3 (-150 degrees)")
    assert caught[0].filename == __file__
    assert worst_error(array, CIRCLE, BETWEEN) < 0.3


def test_a_tone_at_zero_hertz_needs_keep_dc(rng):
    tones = [site_response(CIRCLE, bearing) + 0.01 * noise(rng, 5, 256) for bearing in AROUND]
    with pytest.raises(ValueError, match="0 Hz"):
        sbldoa.measure_array(CIRCLE, tones, AROUND)
    assert worst_error(sbldoa.measure_array(CIRCLE, tones, AROUND, keep_dc=True), CIRCLE, BETWEEN) < 0.1


def test_impulses_and_offsets_do_no_harm(rng, captures):
    spoilt = [c + 3 * noise(rng, 5, 1) + 300 * noise(rng, 5, 512) * (rng.random((5, 512)) < 0.02) for c in captures]
    assert worst_error(sbldoa.measure_array(CIRCLE, spoilt, AROUND), CIRCLE, BETWEEN) < 0.2


@pytest.mark.parametrize(
    ("array", "bearings", "relabel", "cause"),
    [
        (CIRCLE, AROUND, np.negative, "run anticlockwise: change their sign"),
        (CIRCLE, AHEAD, np.negative, "run anticlockwise: change their sign"),
        (LINE, AHEAD, np.negative, "run anticlockwise: change their sign"),
        (CIRCLE, AROUND, lambda b: 90 - b, "anticlockwise, from a zero at about 90"),
        (CIRCLE, AROUND, lambda b: b - 70, "add about 70 degrees"),
        (CIRCLE, AROUND, np.radians, "radians"),
    ],
)
def test_labels_that_are_all_wrong_are_named(array, bearings, relabel, cause, rng):
    with pytest.raises(ValueError, match=cause):
        sbldoa.measure_array(array, sweep(rng, array, bearings), relabel(bearings))


def broken_sweep(seed, slip=0.0, jump=0.0):
    """A random array, sweep and receiver, with a break after a random capture."""
    rng = np.random.default_rng(seed)
    array, labels = [(CIRCLE, AROUND), (CIRCLE, AROUND[::-1]), (CIRCLE, AROUND[:20]), (LINE, AROUND[10:27])][seed % 4]
    first = int(len(labels) * rng.uniform(0.4, 0.6))
    later = np.arange(len(labels)) >= first
    true = labels + rng.normal(0, rng.uniform(0, 0.5), len(labels)) + slip * later
    drift = np.outer(np.linspace(0, 1, len(labels)), rng.normal(0, 0.03, array.elements))
    phases = drift + np.outer(later, jump * rng.permutation(np.linspace(-1, 1, array.elements)))
    captures = sweep(rng, array, true, level=rng.uniform(0.02, 0.2))
    return (
        array,
        np.exp(1j * phases)[..., None] * captures,
        labels,
    ), f"between capture {first - 1} .* capture {first} "


@pytest.mark.parametrize("seed", range(4))
def test_a_skipped_step_or_a_restart_half_way_is_named_and_a_sound_sweep_passes(seed):
    assert sbldoa.measure_array(*broken_sweep(seed)[0]).report.error < 1
    slip = (-1) ** seed * 10
    arguments, place = broken_sweep(seed, slip=slip)
    with pytest.raises(ValueError, match=f"labels slip {place}") as caught:
        sbldoa.measure_array(*arguments)
    assert float(str(caught.value).split("add about ")[1].split()[0]) == pytest.approx(slip, abs=1)
    arguments, place = broken_sweep(seed, jump=0.6 + 0.6 * seed)
    with pytest.raises(ValueError, match=f"phases jump {place}.*radio restarts"):
        sbldoa.measure_array(*arguments)


def test_a_restart_at_the_very_end_costs_only_the_captures_after_it(captures):
    restarted = [*captures[:34], *(np.exp(1j * np.arange(5))[:, None] * capture for capture in captures[34:])]
    with pytest.warns(UserWarning, match="left out"):
        array = sbldoa.measure_array(CIRCLE, restarted, AROUND)
    assert [capture.bearing for capture in array.report.left_out] == [*AROUND[34:]]


def test_a_late_clock_is_no_slip_on_a_drive_that_goes_round_both_ways(rng):
    labels = np.r_[0:200:5, 200:-160:-5]
    late = np.where(np.arange(len(labels)) < 40, -2, 2)
    assert sbldoa.measure_array(CIRCLE, sweep(rng, CIRCLE, labels + late), labels).report.error < 4


def test_bearings_that_cannot_be_told_apart_are_reported():
    square = sbldoa.Array([(0, 0), (0.5, 0), (0.5, 0.5), (0, 0.5)])
    report = sbldoa.array_from_table(square, AROUND, square.steering(AROUND)).report
    middles = [sorted(round(abs(np.mean(span)) / 90) for span in pair) for pair in report.coverage[0].ambiguities]
    assert [0, 2] in middles
    assert [1, 1] in middles
    assert "cannot be told apart:\n" in str(report)


def test_a_table_of_ones_own_makes_an_array(rng):
    bearings, frequencies = np.arange(0, 360, 5), [420e6, 440e6]
    table = [site_response(CIRCLE, bearings, frequency) * noise(rng, 72) for frequency in frequencies]
    array = sbldoa.array_from_table(CIRCLE, bearings, table, frequencies, error=0.02)
    assert worst_error(array, CIRCLE, BETWEEN + 2, 440e6) < 0.02
    assert array.at_frequency(440e6).table.stray == pytest.approx(0.02, rel=0.05)


def test_a_measured_array_is_a_value(captures, measured):
    assert len({measured, sbldoa.measure_array(CIRCLE, captures, AROUND), pickle.loads(pickle.dumps(measured))}) == 1
    assert measured.at_frequency(400e6).at_frequency(FREQUENCY) == measured != CIRCLE
    assert measured.with_measured(None) == CIRCLE


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c: sbldoa.measure_array(CIRCLE, [], []), "at least 5 are needed"),
        (lambda c: sbldoa.measure_array(CIRCLE, c[:3] * 3, [*AROUND[:3]] * 3), "at least 5 are needed.*3 are usable"),
        (
            lambda c: sbldoa.measure_array(CIRCLE, np.zeros((6, 5, 99), complex), AROUND[:6]),
            "such as capture 0.*no sig",
        ),
        (lambda c: sbldoa.measure_array(CIRCLE, c, AROUND[:30]), "more captures than the 30 bearings"),
        (lambda c: sbldoa.measure_array(CIRCLE, c[:30], AROUND), "30 captures for 36 bearings"),
        (lambda c: sbldoa.measure_array(CIRCLE, [x.T for x in c], AROUND), "capture 0 .*transposed"),
        (lambda c: sbldoa.measure_array(CIRCLE, c, AROUND * np.nan), "finite"),
        (lambda c: sbldoa.measure_array(CIRCLE, c, AROUND, [1e9, 2e9]), "one entry for each"),
        (lambda c: sbldoa.measure_array(sbldoa.Array(CIRCLE.positions), c, AROUND, [4e8, 5e8] * 18), "in metres"),
        (lambda c: sbldoa.measure_array(CIRCLE, [x * [[1], [1e-3], [1], [1], [1]] for x in c], AROUND), "channel 1"),
        (lambda c: sbldoa.measure_array("array.json", c, AROUND), "sbldoa.Array"),
        (lambda c: sbldoa.array_from_table(CIRCLE, AROUND, np.ones((36, 5))), r"\(5, 36\), not \(36, 5\)"),
    ],
)
def test_bad_arguments_are_named(call, cause, captures):
    with pytest.raises((TypeError, ValueError), match=cause):
        call(captures)


@settings(max_examples=5)
@given(st.floats(-100, 100), st.randoms(use_true_random=False))
def test_scale_phase_and_order_do_not_matter(captures, measured, exponent, random):
    order = random.sample(range(36), 36)
    changed = [captures[i] * 10**exponent * np.exp(1j * random.uniform(0, 6)) for i in order]
    array = sbldoa.measure_array(CIRCLE, changed, AROUND[order])
    assert misfits(array.table.responses, measured.table.responses).max() < 0.003**2
