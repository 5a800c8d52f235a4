# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import json
from pathlib import Path

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array, load_array, save_array
from hypothesis import given
from hypothesis import strategies as st

from sites import AROUND, CIRCLE, site_response

VERSION_1 = Path(__file__).parents[1] / "data" / "array-v1.json"


def loaded(tmp_path, encoding="utf-8", **fields):
    path = tmp_path / "réseau du toit.json"
    path.write_text(json.dumps({"format": "sbldoa-array", "version": 1, **fields}), encoding=encoding)
    return load_array(path)


def test_version_1_opens():
    array, geometry = load_array(VERSION_1), Array.circular(3, radius_m=0.18, frequency=433e6, antennas="dipoles")
    assert array.positions_m == pytest.approx(geometry.positions_m, abs=1e-15)  # NumPy's sines differ in the last bit
    assert (array.frequency, array.kappa, array.coupling_taps) == (geometry.frequency, geometry.kappa, 0)
    assert array.measured.frequencies == (420e6, 440e6)
    assert array.steering(35) == pytest.approx([0.3912 + 1.1978j, 0.9679 - 0.1680j, -0.0800 - 0.6640j], abs=1e-3)
    assert [(capture.name, capture.fault) for capture in array.report.left_out] == [
        ("capture 3 (-90 degrees)", "it holds no signal")
    ]


def test_a_measured_array_comes_back_whole(tmp_path):
    array = sbldoa.array_from_table(CIRCLE, AROUND[:20], site_response(CIRCLE, AROUND[:20]))
    save_array(array, tmp_path / "array.json")
    again = load_array(tmp_path / "array.json")
    assert (again, again.report) == (array, array.report)
    np.testing.assert_array_equal(again.table.responses, array.table.responses)


@given(st.integers(4, 9), st.floats(0.05, 0.49), st.booleans(), st.sampled_from([None, "whips", 0, "taps"]))
def test_an_unmeasured_array_comes_back_whole(tmp_path_factory, elements, spacing, in_metres, coupling):
    array = Array.linear(
        elements, **({"spacing_m": spacing, "frequency": 299e6} if in_metres else {"spacing": spacing})
    )
    array = array.with_coupling(1) if coupling == "taps" else array.with_antennas(coupling)
    save_array(array, path := tmp_path_factory.getbasetemp() / "array.json")
    assert load_array(path) == array


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_line_or_a_circle_may_be_typed(tmp_path, encoding):
    line = {"elements": 5, "spacing_m": 0.3, "frequency": 433e6, "numbering": "left-to-right", "antennas": "whips"}
    assert loaded(tmp_path, encoding, description="The van's", **line) == Array.linear(**line)
    assert loaded(tmp_path, encoding, elements=5, radius=0.35) == Array.circular(5, 0.35)


def spoilt(**changes):
    document = json.loads(VERSION_1.read_text())
    document["measured"]["patterns"][1] |= changes
    return document


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"version": 2, "radius": 1}, "reads up to 1"),
        ({"format": "sbldoa-calibration"}, "it is a calibration file"),
        ({"elements": 4}, "exactly one of positions"),
        ({"radius": 0.3}, "'elements' is missing"),
        ({"elements": 4, "radius": 0.3, "antenas": "whips"}, "'antenas' is not one of its entries"),
        ({"elements": 4, "radius_m": 0.3}, "frequency"),
        ({"positions": [[0, 0], [1]]}, "N x 2 finite numbers"),
        ({"positions": [[0, 0], [0.5, 0]], "numbering": "clockwise"}, "positions already say"),
        ({"positions": [[0, 0], [0.5, 0]], "measured": 5}, "not subscriptable"),
        (spoilt(gains=[[1, 0]]), '"gains" must hold 3 x 2'),
        (spoilt(stray=[float("nan")] * 24), '"stray" must hold 24 finite'),
        (spoilt(gains=[[0, 0]] * 3), "no gain may be 0"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, fields, cause):
    with pytest.raises(ValueError, match=f"toit.json is not a usable array file: .*{cause}"):
        loaded(tmp_path, **fields)


def test_a_remark_on_a_capture_is_passed_over(tmp_path):
    fields = json.loads((Path(__file__).parents[1] / "data" / "array-v1.json").read_text(encoding="utf-8"))
    report = loaded(tmp_path, **fields).measured.report
    fields["measured"]["report"]["captures"][0]["remark"] = "windy"
    assert loaded(tmp_path, **fields).measured.report == report


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "cut.json").write_bytes(VERSION_1.read_bytes()[:2000])
    with pytest.raises(ValueError, match="not valid JSON"):
        load_array(tmp_path / "cut.json")


def test_a_failed_save_leaves_the_old_file(tmp_path):
    save_array(CIRCLE, tmp_path / "array.json")
    with pytest.raises(TypeError, match=r"sbldoa\.Array"):
        save_array("no array", tmp_path / "array.json")
    assert load_array(tmp_path / "array.json") == CIRCLE
