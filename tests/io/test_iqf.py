# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import contextlib
import json
from fractions import Fraction

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.io.kraken.header import FrameClock, Header
from hypothesis import given
from hypothesis import strategies as st

from kraken_frames import EPOCH_MS, FREQUENCY, NONSENSE, RATE, UNUSABLE, frame, numbered
from receivers import noise

PADDING = bytes(262_144)


def recorded(folder, frames):
    for number, data in enumerate(frames):
        (folder / f"VEGAM_{number}.iqf").write_bytes(data + PADDING)
    return folder


@pytest.mark.parametrize("named", ["folder", "wildcard", "joined", "joined without padding"])
def test_frames_are_read_in_the_order_of_their_times(tmp_path, named):
    frames = [frame(numbered(i), i, late_ms=i % 3 * 20) for i in range(12)]
    paths = recorded(tmp_path, frames)
    if named == "wildcard":
        paths = sorted(tmp_path.iterdir())
    elif named != "folder":
        (paths := tmp_path / "ALL.IQF").write_bytes((PADDING if named == "joined" else b"").join(frames))
    recording = sbldoa.open_recording(paths)
    (segment,) = recording.segments
    assert (recording.samp_rate, segment.frequency, segment.time) == (RATE, FREQUENCY, EPOCH_MS // 1000)
    whole = np.hstack([numbered(i) for i in range(12)])
    np.testing.assert_array_equal(recording.read(), whole)
    np.testing.assert_array_equal(recording.read(2399, 7201), whole[:, 2399:7201])


@pytest.mark.parametrize("name", ["stream", "stream.bin", "stream.cf32"])
@pytest.mark.parametrize("elements", [None, 5])
def test_a_saved_stream_of_frames_opens_under_any_name(tmp_path, name, elements):
    (tmp_path / name).write_bytes(frame(numbered(0)) + frame(numbered(1), 1))
    for path in (tmp_path / name, tmp_path):
        recording = sbldoa.open_recording(path, elements=elements)
        np.testing.assert_array_equal(recording.read(), np.hstack([numbered(0), numbered(1)]))


def test_calibration_frames_are_left_out_and_gaps_and_retunes_begin_segments(tmp_path):
    frames = [frame(numbered(0)), *(frame(numbered(-1), 1 + i, **fault) for i, fault in enumerate(UNUSABLE))]
    frames += [frame(numbered(1), 6), frame(numbered(2), 9), frame(numbered(3), 10, frequency=146_000_000)]
    (tmp_path / "._VEGAM_0.iqf").write_bytes(b"macOS")
    recording = sbldoa.open_recording(recorded(tmp_path, frames))
    np.testing.assert_array_equal(recording.read(), np.hstack([numbered(i) for i in range(4)]))
    assert [(segment.time * 1000 - EPOCH_MS, segment.frequency) for segment in recording.segments] == [
        (0, FREQUENCY),
        (6, FREQUENCY),
        (9, FREQUENCY),
        (10, 146e6),
    ]
    assert "5 of 9 frames" in recording.description


@pytest.mark.parametrize("kept", [0, 500, 50_000])
def test_a_last_file_that_was_cut_short_costs_only_itself(tmp_path, kept):
    (recorded(tmp_path, [frame(numbered(0))]) / "VEGAM_1.iqf").write_bytes(frame(numbered(1), 1)[:kept])
    with pytest.warns(UserWarning, match="VEGAM_1.iqf is cut short"):
        assert sbldoa.open_recording(tmp_path).snapshots == 2400


def test_the_commands_take_a_folder_with_its_rate_frequency_and_time(tmp_path, capsys):
    rng, array = np.random.default_rng(0), sbldoa.Array.circular(5, radius_m=0.25, frequency=FREQUENCY)
    heard = [np.outer(array.steering(angle), noise(rng, 2400)) + 0.1 * noise(rng, 5, 2400) for angle in (0, 130, 130)]
    folder = str(recorded(tmp_path, [frame(heard[0], kind=3), frame(heard[1], 1), frame(heard[2], 2)]))
    assert main(["estimate", folder, "--radius-m", "0.25", "--snapshots", "1600", "--format", "jsonl"]) == 0
    records = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [record["angles"] for record in records] == [[pytest.approx(130, abs=0.5)]] * 3
    assert records[0]["rx_time"] == [EPOCH_MS // 1000, pytest.approx(0.001)]
    assert main(["info", folder]) == 0
    assert "KrakenSDR frames" in capsys.readouterr().out


@pytest.mark.parametrize(("options", "bearing"), [([], 25), (["--numbering", "right-to-left"], -25)])
def test_a_krakens_line_is_numbered_from_the_left_as_when_it_is_live(tmp_path, capsys, options, bearing):
    line, rng = sbldoa.Array.linear(5, numbering="left-to-right"), np.random.default_rng(0)
    recorded(tmp_path, [frame(np.outer(line.steering(25), noise(rng, 1024)) + 0.1 * noise(rng, 5, 1024))])
    assert main(["estimate", str(tmp_path), "--spacing", "0.5", "--format", "jsonl", *options]) == 0
    assert json.loads(capsys.readouterr().out)["angles"] == [pytest.approx(bearing, abs=0.5)]


def test_overdrive_is_told(tmp_path):
    with pytest.warns(UserWarning, match="1 of 1 frames were overdriven"):
        sbldoa.open_recording(recorded(tmp_path, [frame(numbered(0), overdrive=2)]))


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        *(([fields], f"VEGAM_0.iqf: .*{cause}") for fields, cause in NONSENSE),
        (UNUSABLE, "every frame is the noise source's"),
        ([{}, {"rate": 1_200_000}], "differ in sample rate"),
        ([{}, {}], "there twice"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(tmp_path, frames, cause):
    with pytest.raises(ValueError, match=cause):
        sbldoa.open_recording(recorded(tmp_path, [frame(numbered(0), **fields) for fields in frames]))


@given(st.lists(st.tuples(st.integers(4, 255), st.integers(0, 255)), max_size=4))
def test_a_damaged_header_is_refused_or_survives_being_written_again(damage):
    data = bytearray(frame(numbered(0), overdrive=5)[:1024])
    for offset, value in damage:
        data[offset] = value
    with contextlib.suppress(ValueError):
        header = Header.parse(data)
        assert Header.parse(header.pack()) == header


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 90)), min_size=1, max_size=20))
def test_jitter_breaks_no_run_and_never_turns_time_back(steps):
    clock, index, end = FrameClock(), 2**32 - 3, None
    for step, late_ms in steps:
        index += step
        start, broken = clock.place(Header(5, 2400, FREQUENCY, RATE, index + late_ms, index % 2**32, (0,) * 5))
        assert broken == (end is None or step > 1)
        assert end is None or start >= end
        end = start + Fraction(1, 1000)
