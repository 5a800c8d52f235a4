# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
from itertools import pairwise

import numpy as np
import pytest
from gnuradio.sbldoa import Result, Results
from gnuradio.sbldoa.core.estimation.advice import Advisor, needs_advice
from hypothesis import given
from hypothesis import strategies as st

HEALTHY = Result(noise_db=-20)
FAULTY = {
    "channel 2 is dead": Result(dead_channels=np.array([2])),
    "channel 0 is inverted": Result(inverted_channels=np.array([0])),
    "channel 4 is out of step": Result(unsynchronised_channels=np.array([4])),
    "calibration is missing or stale": Result(array_error=0.4),
    "lower its gain": Result(clipped_fraction=0.05),
    "tune off-centre": Result(noise_db=-20, dc_offset_db=0),
}


@pytest.mark.parametrize("words", FAULTY)
def test_each_fault_is_said_once(words):
    advisor = Advisor()
    (line,) = advisor.review(Results.of([FAULTY[words]]))
    assert words in line
    assert advisor.review(Results.of([FAULTY[words]] * 9)) == []
    assert needs_advice(FAULTY[words])
    assert not needs_advice(HEALTHY)


@given(st.lists(st.booleans(), max_size=30), st.lists(st.integers(0, 30), max_size=5))
def test_only_four_frames_in_a_row_count_however_the_stream_is_cut(faulty, cuts):
    results = [HEALTHY, *(FAULTY["channel 2 is dead"] if fault else HEALTHY for fault in faulty)]
    advisor, edges = Advisor(), [0, *sorted(cuts), len(results)]
    said = [line for a, b in pairwise(edges) for line in advisor.review(Results.of(results[a:b]))]
    assert len(said) == ("1111" in "".join(str(int(fault)) for fault in faulty))
