# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs into which marks divide a stream, and their clock."""

from fractions import Fraction
from itertools import groupby, pairwise

import numpy as np
import pytest
from gnuradio.sbldoa.core.stream.driver import Driver, Mark
from hypothesis import given
from hypothesis import strategies as st


def marked(driver, offset, **values):
    driver.add(Mark(offset, key, value) for key, value in values.items())
    return driver.run(offset, offset + 10**6)


@pytest.fixture
def driver():
    driver = Driver()
    marked(driver, 0, time=(100, 0.5), rate=1000.0, frequency=1e9)
    return driver


@given(samples=st.integers(0, 2**48), rate=st.floats(1e3, 2e8), fraction=st.floats(0, 1, exclude_max=True))
def test_time_is_exact_after_months(samples, rate, fraction):
    clock = marked(Driver(), 7, time=(1_800_000_000, fraction), rate=rate).clock
    seconds, rest = clock.time_at(7 + samples)
    assert 0 <= rest < 1
    assert abs(seconds + Fraction(rest) - (1_800_000_000 + Fraction(fraction) + samples / Fraction(rate))) < 1e-15
    assert np.ravel(clock.times_at(np.array([7 + samples]))).tolist() == [seconds, rest]


def test_a_new_rate_continues_the_time(driver):
    run = marked(driver, 1000, rate=4000.0)
    assert (run.opens_segment, run.clock.time_at(2000)) == (True, (101, 0.75))


def test_there_is_no_time_without_a_rate():
    assert marked(Driver(), 0, time=(1, 0.0)).clock.time_at(10) is None


@pytest.mark.parametrize(
    ("values", "segment", "gap"),
    [
        ({"time": (101, 0.501)}, True, True),
        ({"time": (3, 0.0)}, True, True),
        ({"frequency": 2e9}, True, True),
        ({"gap": None}, True, True),
        ({"time": (101, 0.5), "rate": 1000.0, "frequency": 1e9}, True, False),
        ({"time": (101, 0.5)}, False, False),
        ({"rate": 1000.0, "frequency": 1e9}, False, False),
    ],
    ids=["one sample lost", "clock set back", "retune", "gap", "new capture", "time confirmed", "settings repeated"],
)
def test_what_begins_a_segment_and_what_is_a_gap(driver, values, segment, gap):
    run = marked(driver, 1000, **values)
    assert (run.opens_segment, run.unbroken_from == 1000) == (segment, gap)


def test_a_date_that_is_rounded_to_microseconds_is_no_gap():
    driver = Driver()
    marked(driver, 0, time=(5, 0.0), rate=2.4e6)
    assert marked(driver, 1000, time=(5, round(1000 / 2.4e6, 6)), rate=2.4e6).unbroken_from == 0


MARKS = st.one_of(
    st.tuples(st.sampled_from(["time", "settles_at"]), st.tuples(st.integers(0, 9), st.just(0.0))),
    st.tuples(st.sampled_from(["rate", "frequency"]), st.sampled_from([10.0, 20.0])),
    st.tuples(st.just("keep_dc"), st.booleans()),
)


@given(marks=st.lists(st.tuples(st.integers(0, 99), MARKS), max_size=12), cuts=st.sets(st.integers(1, 99)))
def test_each_sample_is_described_alike_however_the_stream_arrives(marks, cuts):
    def described(edges):
        driver, runs = Driver(), []
        for start, stop in pairwise(edges):
            driver.add(Mark(offset, *said) for offset, said in marks if start <= offset < stop)
            runs += driver.runs(start, stop)
        return [run[2:7] for run in runs for _ in range(run.start, run.stop)]

    whole = described([0, 100])
    assert described([0, *sorted(cuts), 100]) == whole
    for _, alike in groupby(whole, lambda each: each[2]):
        assert len({(tuning.rate, tuning.frequency, settled) for tuning, *_, settled in alike}) == 1
