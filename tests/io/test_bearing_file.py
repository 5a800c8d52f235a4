# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearing records as text, and the file that holds them."""

import csv
from contextlib import closing

import pytest
from gnuradio.sbldoa.core.records.decoder import as_record
from gnuradio.sbldoa.io.bearing_file import BearingFile
from gnuradio.sbldoa.io.bearing_records import CSV_HEADER, csv_rows, format_time
from hypothesis import given
from hypothesis import strategies as st


def rows_of(record):
    return list(csv.DictReader((CSV_HEADER + csv_rows(as_record(record))).splitlines(), strict=True))


def test_each_emitter_has_a_row_and_so_has_an_empty_frame():
    record = {"angles": [-1.5, 2.0], "angle_std": [0.1, 0.2], "offset": 40, "dead_channels": [1, 3]}
    cells = [
        [row[key] for key in ("offset", "emitter", "angle", "angle_std", "dead_channels")] for row in rows_of(record)
    ]
    assert cells == [["40", "0", "-1.5", "0.1", "1 3"], ["40", "1", "2.0", "0.2", "1 3"]]
    (empty,) = rows_of({"angles": [], "offset": 60})
    assert {key: cell for key, cell in empty.items() if cell != ""} == {"offset": "60", "kind": "frame"}


@given(st.text('=+-@\t\r\n ,"a\u2028'))
def test_a_station_name_stays_text_in_one_cell(name):
    (row,) = rows_of({"angles": [1.0], "station": name})
    assert not row["station"].startswith(("=", "+", "-", "@", "\t", "\r"))
    assert row["angle"] == "1.0"


def test_times_keep_their_nanoseconds():
    assert format_time((1_800_000_000, 1e-9)) == "1800000000.000000001"
    assert format_time((1, 1 - 1e-12)) == "2.000000000"


def test_an_earlier_log_is_never_touched(tmp_path):
    (tmp_path / "log.csv").write_text("precious")
    for name in ("log-1.csv", "log-2.csv"):
        with closing(BearingFile(tmp_path / "log.csv")) as file:
            assert (file.path.name, file.path.read_text()) == (name, CSV_HEADER)
    assert (tmp_path / "log.csv").read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "file_format", "error", "words"),
    [
        ("", None, ValueError, "needs a file's name"),
        ("log", "xml", ValueError, "'jsonl' or 'csv'"),
        ("missing/log", None, FileNotFoundError, "missing"),
    ],
)
def test_bad_arguments_are_named_and_make_no_file(tmp_path, name, file_format, error, words):
    with pytest.raises(error, match=words):
        BearingFile(tmp_path / name, file_format)
    assert not any(tmp_path.iterdir())


def test_rows_carry_elevations_the_station_the_signal_and_a_failed_fit():
    more = {"latitude": 52.123456, "heading": 10.0, "signal_id": 4, "bandwidth": 9e3, "snr_db": 7.5}
    rows = rows_of({"angles": [1.0, 2.0], "elevations": [0.0, 30.0], "array_error": 0.5, **more})
    assert [(row["elevation"], row["fits_no_bearing"]) for row in rows] == [("0.0", ""), ("30.0", "")]
    assert {key: float(rows[1][key]) for key in more} == more
    assert [rows_of({"angles": [], "array_error": error})[0]["fits_no_bearing"] for error in (0.1, 0.5)] == ["", "1"]
