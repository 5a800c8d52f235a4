# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa survey`, and the hint that leads to it."""

import csv
import hashlib
import io
import json
from pathlib import Path

import numpy as np
import pytest
import sigmf
from gnuradio import sbldoa
from gnuradio.sbldoa.cli.demo.survey import print_survey
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.cli.support.scope_options import span
from gnuradio.sbldoa.core.survey.occupancy import separate_signals
from gnuradio.sbldoa.core.survey.picture import hues
from gnuradio.sbldoa.io.recording_writer import RecordingWriter
from gnuradio.sbldoa.simulation import Emitter, Scene, simulate
from matplotlib.image import imread

from bands import CIRCLE, RATE, TUNER, on_the_air

VOICE, PACKET = Emitter("fm", 40e3, 12e3, 25, 20), Emitter("fsk", -60e3, 8e3, -110, 15, 0.22, 0.05)
NOTE = {"core:sample_start": 70_000, "core:label": "Käse", "core:comment": "mine"}
RAW = "--elements 5 --radius-m 0.27 --frequency 433.92M --sample-rate 240k"


@pytest.fixture(scope="module")
def samples():
    return on_the_air(VOICE, PACKET)


@pytest.fixture(autouse=True)
def capture(tmp_path, monkeypatch, samples):
    monkeypatch.chdir(tmp_path)
    writer = RecordingWriter("x", CIRCLE, RATE, annotations=[NOTE])
    writer.begin()
    writer.write(samples)


@pytest.fixture
def printed(capsys):
    def run(arguments, status=0):
        assert main(["survey", *arguments.split()]) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return run


def parsed(text):
    return sorted(map(json.loads, text.splitlines()), key=lambda record: record["start"])


def annotations(name):
    return json.loads(Path(f"{name}.sigmf-meta").read_bytes())["annotations"]


def test_each_format_has_a_row_for_each_of_the_functions_signals(printed, samples):
    signals = sbldoa.survey(samples, CIRCLE, RATE, TUNER)
    records = parsed(printed("x --format jsonl"))
    assert len(records) == len(signals) == 2
    for record, signal in zip(records, signals, strict=True):
        assert [record[name] for name in ("frequency", "start", "duration", "snr_db")] + record["angles"] == (
            pytest.approx([signal.frequency, signal.start, signal.duration, signal.snr_db, signal.angle], abs=1e-3)
        )
        assert record["offset"] == round(signal.start * RATE)
    rows = list(csv.DictReader(io.StringIO(printed("x --format csv"))))
    assert sorted(float(row["angle"]) for row in rows) == pytest.approx([-110, 25], abs=1)
    header, packet, _ = printed("x --heading 90").splitlines()
    assert header.split()[-2:] == ["compass", "notes"]
    assert list(map(float, packet.split()))[1:4] == pytest.approx([0.22, 0.05, 433.86], abs=0.01)
    assert float(packet.split()[-1]) == pytest.approx(340, abs=1)


def test_stretches_cover_a_long_signal(printed):
    voice = [record for record in parsed(printed("x --format jsonl --stretches")) if record["frequency"] > TUNER]
    assert len(voice) > 2
    assert sum(record["duration"] for record in voice) == pytest.approx(0.6, abs=0.005)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--watch 433.9M:434M", [25]),
        ("--ignore 433.9M-434M --ignore 1G:2G", [-110]),
        ("--min-snr 19", [25]),
        ("--offset -60k --offset 90k --bandwidth 10k", [-110]),
        ("--offset -60k --offset 40k --bandwidth 10k --bandwidth 12k", [25, -110]),
        ("--start 0.35", [25]),
    ],
)
def test_options_narrow_it(printed, arguments, expected):
    found = [record["angles"][0] for record in parsed(printed(f"x --format jsonl {arguments}"))]
    assert found == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("text", ["-5k:20e3", "-5e3 - 20 kHz", "-5k,20k", "-5k..20k", "-5k–20k"])
def test_a_range_may_be_typed_in_several_ways(text):
    assert span(text) == (-5e3, 20e3)


def test_each_tuning_has_its_own_signals_and_a_capture_that_only_continues_does_not(printed, samples):
    writer = RecordingWriter("steps", CIRCLE, RATE)
    writer.begin()
    writer.write(np.hstack([samples, samples]))
    document = json.loads(writer.meta_path.read_bytes())
    first = document["captures"][0]
    first.pop("core:datetime", None)
    document["captures"] += [
        first | {"core:sample_start": 58_000},
        first | {"core:sample_start": 144_000, "core:frequency": TUNER + 2e5},
    ]
    writer.meta_path.write_text(json.dumps(document), encoding="utf-8")
    found = [(each["start"], each["frequency"] / 1e6) for each in parsed(printed("steps --format jsonl"))]
    assert found == [
        pytest.approx(pair, abs=0.01) for pair in [(0, 433.96), (0.22, 433.86), (0.6, 434.16), (0.82, 434.06)]
    ]


def test_the_plot_shows_each_signal_in_its_bearings_colour(printed):
    printed("x --plot band.png")
    picture = imread("band.png")[..., :3]
    waterfall = picture[len(picture) // 2 :, : picture.shape[1] * 9 // 10]
    voice, packet = (
        np.nonzero(np.abs(waterfall - hues(angle, CIRCLE.sector)).max(axis=-1) < 0.06) for angle in (25, -110)
    )
    assert np.median(packet[1]) < np.median(voice[1])
    assert 4 * np.ptp(packet[0]) < np.ptp(voice[0])


def test_annotations_replace_only_earlier_ones_and_leave_all_else(printed):
    data, before = Path("x.sigmf-data").read_bytes(), json.loads(Path("x.sigmf-meta").read_bytes())
    for arguments in ("", "", "--start 0.4 --min-snr 99"):
        printed(f"x --annotate {arguments}")
    after = json.loads(Path("x.sigmf-meta").read_bytes())
    voice, packet, note = after.pop("annotations")
    assert (note, after | {"annotations": before["annotations"]}) == (before["annotations"][0], before)
    assert Path("x.sigmf-data").read_bytes() == data
    assert (voice["core:sample_start"], voice["core:sample_count"]) == (0, 144_000)
    assert packet["core:freq_lower_edge"] < TUNER + PACKET.offset < packet["core:freq_upper_edge"]
    assert packet["spatial:signal_bearing"]["azimuth"] == pytest.approx(250, abs=1)
    assert "spatial:signal_azimuth" not in packet
    sigmf.sigmffile.fromfile("x").validate()


def test_an_annotated_collection_keeps_valid_hashes(printed, samples):
    streams = []
    for index, row in enumerate(samples):
        row.tofile(f"ch{index}.sigmf-data")
        whole = {"core:datatype": "cf32_le", "core:sample_rate": RATE, "core:version": "1.2.0", "core:offset": 500}
        text = json.dumps({"global": whole, "captures": [{"core:sample_start": 500}]}).encode("utf-8-sig")
        Path(f"ch{index}.sigmf-meta").write_bytes(text)
        streams.append({"name": f"ch{index}", "hash": hashlib.sha512(text).hexdigest()})
    collection = {"collection": {"core:version": "1.2.0", "core:streams": streams}}
    Path("all.sigmf-collection").write_text(json.dumps(collection), encoding="utf-8")
    printed(f"all.sigmf-collection {RAW} --annotate")
    sigmf.sigmffile.fromfile("all.sigmf-collection").verify_stream_hashes()
    assert [each["core:sample_start"] for each in annotations("ch3")] == pytest.approx([500, 53_300], abs=2000)
    assert annotations("ch3")[0]["core:sample_start"] == 500
    whole = json.loads(Path("ch3.sigmf-meta").read_bytes())["global"]
    assert (whole["spatial:num_elements"], whole["spatial:channel_index"]) == (5, 3)
    collection = json.loads(Path("all.sigmf-collection").read_bytes())["collection"]
    assert collection["spatial:element_geometry"] == [{"unknown": True}] * 5
    assert np.array_equal(sbldoa.open_recording("ch3").read(), samples)


def test_annotations_bring_what_the_spatial_extension_requires(printed):
    before = json.loads(Path("x.sigmf-meta").read_bytes())
    printed("x --annotate view")
    (capture,) = json.loads(Path("view.sigmf-meta").read_bytes())["captures"]
    assert capture["spatial:element_geometry"] == before["captures"][0]["spatial:element_geometry"]

    plain = {key: before["global"][key] for key in ("core:datatype", "core:num_channels", "core:version")}
    Path("x.sigmf-meta").write_text(json.dumps({"global": plain}))
    printed(f"x {RAW} --annotate")
    after = json.loads(Path("x.sigmf-meta").read_bytes())
    assert (after["global"]["spatial:num_elements"], after["global"]["spatial:channel_index"]) == (5, 0)
    assert after["captures"] == [{"core:sample_start": 0, "spatial:element_geometry": [{"unknown": True}] * 5}]
    sigmf.sigmffile.fromfile("x").validate()


def test_any_recording_can_be_annotated_in_a_copy_of_one_element(printed, samples):
    samples.T.tofile("raw.cf32")
    printed(f"raw.cf32 {RAW} --start 0.1 --annotate view")
    copy = sigmf.sigmffile.fromfile("view")
    copy.validate()
    assert np.array_equal(copy.read_samples(), samples[0, 24_000:])
    assert [each["core:sample_start"] for each in annotations("view")] == pytest.approx([0, 28_800], abs=2000)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("raw.cf32 --elements 5 --radius 0.3", "--sample-rate"),
        (f"raw.cf32 {RAW} --annotate", "new recording's name"),
        ("x --annotate x --overwrite", "own name"),
        ("x --offset 1k", "--bandwidth"),
        ("x --watch 434M:433M", "low to high"),
        ("x --resolution 1", "at least"),
        ("x --plot x.sigmf-data", "picture's name"),
    ],
)
def test_bad_input_gives_one_line_and_harms_nothing(printed, samples, arguments, words):
    samples[:, :1000].T.tofile("raw.cf32")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    (line,) = printed(arguments, status=1).splitlines()
    assert words in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_only_a_band_with_signals_at_several_frequencies_calls_for_a_survey(samples):
    assert separate_signals(samples, CIRCLE) == 2
    assert not separate_signals(on_the_air(VOICE, image_db=-25), CIRCLE)
    assert not separate_signals(on_the_air(), CIRCLE)
    keyed = simulate(Scene(CIRCLE, [-20, 70], samples_per_symbol=10, gsnr_db=30), 50_000, seed=1)
    assert not separate_signals(keyed.samples, CIRCLE)


def test_the_demo_finds_its_band(capsys):
    assert print_survey(seed=1)
    assert "18 of 18 transmissions found, and 0 other signals" in capsys.readouterr().out


def test_a_simulated_busy_band_is_found_as_its_annotations_say(printed, capsys):
    assert main(["simulate", "busy", "--busy", "--duration", "0.4", "--seed", "1"]) == 0
    capsys.readouterr()
    found = sorted(record["angles"][0] % 360 for record in parsed(printed("busy --format jsonl")))
    assert found == pytest.approx(sorted(each["spatial:signal_azimuth"] for each in annotations("busy")), abs=1.5)
    assert main(["simulate", "other", "--busy", "--angles", "10"]) == 1
    assert "leave out --angles" in capsys.readouterr().err


def test_the_emitters_are_the_same_in_each_format_and_from_the_log(printed):
    rows = [json.loads(line) for line in printed("x --emitters --format jsonl --heading 10").splitlines()]
    assert [(row["kind"], round(row["compass"])) for row in rows] == [("single", 260), ("steady", 35)]
    log = map(json.loads, printed("x --stretches --format jsonl --heading 10").splitlines())
    replayed = [(each.kind, each.frequency, each.last_heard) for each in sbldoa.EmitterList(log)]
    assert replayed == [(row["kind"], row["frequency"], row["last_heard"]) for row in rows]
    cells = list(csv.DictReader(io.StringIO(printed("x --emitters --format csv"))))
    assert [list(each) for each in cells] == [list(row) for row in rows]
    assert [float(each["frequencies"]) for each in cells] == pytest.approx([row["frequency"] for row in rows])
    packet, voice = (line.split() for line in printed("x --emitters").splitlines()[1:])
    assert (float(packet[-3]), packet[-1], voice[-1]) == (pytest.approx(0.22, abs=0.01), "single", "steady")


def test_an_emitter_that_fades_at_the_end_keeps_its_best_bearing(printed):
    writer = RecordingWriter("fading", CIRCLE, RATE)
    writer.begin()
    writer.write(on_the_air(*(Emitter("fm", 40e3, 12e3, 25, *each, 0.1) for each in ((30, 0.1), (2, 0.35)))))
    clear, faint = map(json.loads, printed("fading --format jsonl").splitlines())
    (row,) = map(json.loads, printed("fading --emitters --format jsonl").splitlines())
    assert (row["transmissions"], row["snr_db"]) == (2, pytest.approx(clear["snr_db"], abs=0.5))
    assert row["angle"] == pytest.approx(clear["angles"][0], abs=0.1 * faint["angle_std"][0])


def test_only_a_terminals_table_ends_with_the_emitters(printed, monkeypatch):
    piped, records = printed("x"), printed("x --format csv")
    listed = printed("x --emitters")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert "steady" not in piped
    assert (printed("x"), printed("x --format csv")) == (f"{piped}\n{listed}", records)
