# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What `estimate` shows to people: the table, its summary and the plot."""

import sys

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.cli.estimate import frames, plot
from gnuradio.sbldoa.cli.estimate.summary import Summary
from gnuradio.sbldoa.cli.estimate.table import Table
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.core.records.decoder import as_record
from hypothesis import given
from hypothesis import strategies as st

from recording_files import BEARING, capture, geometry, heard, write_sigmf


def record(angles=(), std=0.5, offset=0, **fields):
    count = len(angles)
    emitters = {"angles": list(angles), "angle_std": [std] * count, "power_db": [0] * count, "elevations": [0] * count}
    return as_record(sbldoa.Result().as_dict() | emitters | {"offset": offset} | fields)


@pytest.fixture
def pulsed(tmp_path):
    """Three pulses of two frames in a hundred."""
    on = np.arange(25_000) % 10_000 // 500 == 4
    return str(write_sigmf(tmp_path / "x", heard(signal=on * np.exp(0.3j * np.arange(25_000)))))


def test_a_terminal_gets_empty_frames_folded_and_a_summary(pulsed, capsys, monkeypatch):
    monkeypatch.setattr(frames, "PIECE_SAMPLES", 7000)  # runs go on through batches
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["estimate", pulsed, "--snapshots", "250"]) == 0
    table, summary = (part.splitlines() for part in capsys.readouterr().out.split("\n\n"))
    assert len(table) == 1 + 6 + 4
    assert [row.split()[::4] for row in table if "none" in row] == [
        ["0", "8"],
        ["2500", "38"],
        ["12500", "38"],
        ["22500", "10"],
    ]
    counts, _, emitter = summary
    assert counts == "100 frames: 6 with a bearing, 94 with none"
    bearing, _, spread, _, *rest = map(float, emitter.split())
    assert (bearing, spread, rest) == (pytest.approx(BEARING, abs=0.2), pytest.approx(0, abs=0.2), [6, 0.008, 0.089])


@pytest.mark.parametrize(
    ("form", "terminal", "lines"), [("jsonl", True, 100), ("csv", True, 101), ("table", False, 101)]
)
def test_programs_get_every_frame_and_nothing_else(form, terminal, lines, pulsed, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    assert main(["estimate", pulsed, "--snapshots", "250", "--format", form]) == 0
    assert len(capsys.readouterr().out.splitlines()) == lines


@given(first=st.floats(-180, 180), std=st.floats(0.01, 5), count=st.integers(3, 200), seed=st.integers(0, 999))
def test_the_summary_has_one_row_for_each_emitter_wherever_it_lies(first, std, count, seed):
    truth, summary = np.array([first, first + 12 * std + 3]), Summary(timed=False, compass=False)
    for angles in np.random.default_rng(seed).normal(truth, std, (count, 2)):
        summary.add(record((angles + 180) % 360 - 180, std), None)
    rows = [line.split() for line in list(summary.lines())[2:]]
    assert [int(row[4]) for row in rows] == [count, count]
    errors = (np.array([float(row[0]) for row in rows])[:, None] - truth + 180) % 360 - 180
    assert np.abs(errors).min(axis=0).max() < 4 * std / np.sqrt(count) + 0.01


def test_the_summary_of_a_turning_array_is_by_compass_and_leaves_out_vague_bearings():
    summary = Summary(timed=True, compass=True)
    for heading in range(0, 360, 10):
        summary.add(record([70 - heading], compass=[70]), heading)
    summary.add(record([0], std=92, compass=[0]), 400)
    _, _, emitter, vague = summary.lines()
    assert (emitter.split()[0], emitter.split()[4], vague.split()[:2]) == ("70.00", "36", ["1", "vague"])


def test_a_signal_that_fits_nothing_is_not_folded_into_silence():
    table, summary = Table(0, timed=False, compass=False, elevation=False, fold=True), Summary(False, False)
    records = [record(offset=offset, array_error=error) for offset, error in enumerate([0, 0, 0.5, 0.5, 0.5, 0])]
    rows = "".join([table.rows(each, None) for each in records]) + table.flush()
    assert [row.strip() for row in rows.splitlines()] == [
        "0     none in 2 frames",
        "2     none in 3 frames: a strong signal is there, but fits no bearing",
        "5     none",
    ]
    for each in records:
        summary.add(each, None)
    assert list(summary.lines()) == ["6 frames: 3 with none, 3 with a strong signal that fits no bearing"]


def test_the_table_shows_elevation_and_marks_a_vague_bearing():
    table = Table(0, timed=False, compass=False, elevation=True, fold=False)
    assert table.header().split()[-2:] == ["elevation", "notes"]
    assert table.rows(record([40], std=92, elevations=[31]), None).split()[-2:] == ["31.0", "vague"]


def test_an_emitter_above_a_circle_has_its_elevation_in_the_table(tmp_path, capsys):
    turns = np.radians(range(0, 360, 72))
    circle = 0.25 * np.column_stack([np.cos(turns), -np.sin(turns), np.zeros(5)])
    samples = heard(circle * np.cos(np.radians(40)), bearing=70)
    assert main(["estimate", str(write_sigmf(tmp_path / "x", samples, captures=[capture(**geometry(circle))]))]) == 0
    row = capsys.readouterr().out.splitlines()[1].split()
    assert (float(row[2]), float(row[5])) == pytest.approx((70, 40), abs=1)


def test_the_plot_tells_sure_from_vague_and_shows_elevation_and_what_fits_nothing(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(plot.plt, "close", figures.append)
    picture = plot.Plot(tmp_path / "x.png", overwrite=False)
    for place, each in enumerate([record([40], elevations=[31]), record([-20], std=92), record(array_error=0.5)]):
        picture.add(place, each)
    picture.finish("", "", (-180, 180), planar=True)
    bearings, elevations = figures[-1].axes[:2]
    (sure,) = (dots for dots in bearings.collections if dots.get_array() is not None)
    assert sure.get_offsets().tolist() == [[0, 40]]
    assert bearings.collections[0].get_segments()[0].tolist() == [[1, -112], [1, 72]]
    assert [text.get_text().split()[0] for text in bearings.get_legend().texts] == ["vague", "a"]
    assert elevations.collections[0].get_offsets().tolist() == [[0, 31]]
