# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A recording means the same to `estimate` and `survey` as it does to their blocks."""

import json

import numpy as np
import pytest
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.core.survey.surveyor import Surveyor
from gnuradio.sbldoa.simulation import Emitter

from bands import CIRCLE, RATE, TUNER, on_the_air
from flowgraphs import collect, records, run
from recording_files import capture, write_sigmf

ARRAY = ["--radius-m", "0.27"]
NOON = 1_801_396_800  # 2027-01-31T12:00:00Z


@pytest.fixture(scope="module")
def samples():
    return on_the_air(Emitter("fm", 40e3, 12e3, 25, 20), seconds=0.8)


@pytest.fixture
def drive(tmp_path, samples):
    """Its captures note a new position at 0.2 s, a gap of a second at 0.4 s, and a retune at 0.6 s."""
    captures = [
        capture(core_frequency=TUNER, core_datetime="2020-01-01T00:00:00Z"),
        capture(48_000, core_frequency=TUNER, core_geolocation={"type": "Point", "coordinates": [9, 47]}),
        capture(96_000, core_frequency=TUNER, core_global_index=336_000),
        capture(144_000, core_frequency=TUNER + 1e5, core_global_index=384_000),
    ]
    return str(write_sigmf(tmp_path / "drive", samples, captures=captures, core_sample_rate=RATE))


@pytest.fixture
def printed(capsys):
    def command(*arguments):
        assert main([*arguments, *ARRAY, "--format", "jsonl"]) == 0
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    return command


def published(path, block):
    graph, source = gr.top_block(), sbldoa.recording_source(path)
    for port in range(5):
        graph.connect((source, port), (block, port))
    sink = collect(graph, block)
    run(graph)
    return records(sink)


def columns(found, *keys):
    return np.array([np.hstack([record[key] for key in keys]) for record in found])


def test_a_survey_carries_a_signal_over_a_new_position_but_not_over_a_gap_or_a_retune(drive, printed):
    command, block = printed("survey", drive, "--stretches"), published(drive, sbldoa.band_survey(CIRCLE))
    starts = {record["signal_id"]: record["offset"] / RATE for record in command[::-1]}
    assert list(starts.values()) == pytest.approx([0.6, 0.4, 0], abs=0.005)
    keys = ("signal_id", "offset", "rx_time", "frequency", "duration", "angles")
    np.testing.assert_allclose(columns(block, *keys), columns(command, *keys), rtol=0, atol=1e-3)


def test_no_frame_spans_two_captures(drive, printed):
    command = printed("estimate", drive, "--snapshots", "20000")
    block = published(drive, sbldoa.doa_estimator(CIRCLE, 20_000))
    assert [record["offset"] for record in command] == [48_000 * k + 20_000 * i for k in range(4) for i in range(2)]
    keys = ("offset", "rx_time", "frequency", "angles")
    np.testing.assert_allclose(columns(block, *keys), columns(command, *keys), rtol=0, atol=0.05)


@pytest.mark.parametrize("command", [["estimate", "--snapshots", "40000"], ["survey"]])
def test_recorded_at_dates_the_records(drive, printed, command):
    found = printed(*command, drive, "--recorded-at", "2027-01-31T12:00:00.5Z", "--start", "0.3")
    assert len(found) >= 2
    for record in found:
        gap = 1.0 * (record["offset"] >= 96_000)
        assert sum(record["rx_time"]) - NOON == pytest.approx(0.5 + gap + record["offset"] / RATE, abs=1e-6)


def test_recorded_at_needs_the_sample_rate(tmp_path, samples, capsys):
    np.save(tmp_path / "x.npy", samples[:, :100])
    assert main(["estimate", str(tmp_path / "x.npy"), "--radius", "0.4", "--recorded-at", "2027-01-31T12:00"]) == 1
    assert "give --sample-rate" in capsys.readouterr().err


def test_gaps_alone_do_not_set_the_survey_up_afresh(tmp_path, samples, printed, monkeypatch):
    retunes, retune = [], Surveyor.retune
    monkeypatch.setattr(Surveyor, "retune", lambda *own, **options: retunes.append(retune(*own, **options)))
    captures = [capture(9600 * k, core_frequency=TUNER, core_global_index=10**6 * k) for k in range(20)]
    found = printed("survey", str(write_sigmf(tmp_path / "x", samples, captures=captures, core_sample_rate=RATE)))
    assert [record["start"] for record in found] == pytest.approx(10**6 * np.arange(20) / RATE, abs=0.01)
    assert len(retunes) == 2  # to check the options, and to run


def test_keep_dc_makes_a_constant_a_carrier_in_the_block_and_the_command(tmp_path, printed):
    constant = on_the_air(seconds=0.3, dc_offset_db=-99) + 0.1 * CIRCLE.steering(70)[:, None].astype(np.complex64)
    path = str(write_sigmf(tmp_path / "x", constant, captures=[capture(core_frequency=TUNER)], core_sample_rate=RATE))
    for found in (printed("survey", path, "--keep-dc"), published(path, sbldoa.band_survey(CIRCLE, keep_dc=True))):
        assert found[0]["angles"] == [pytest.approx(70, abs=1)]
