# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import csv
import json

import numpy as np
import pytest
import scipy.signal
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.cli.estimate import frames, plot
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.core.records.record import Record
from matplotlib.image import imread

import flowgraphs
from recording_files import (
    BEARING,
    FORMATS,
    FREQUENCY,
    LINE,
    RATE,
    WAVELENGTH,
    capture,
    geometry,
    heard,
    write_npy,
    write_raw,
    write_sigmf,
)

SAMPLES = heard()
ARRAY = sbldoa.Array.linear(4)
# In SigMF's frame: five elements, the first ahead and the others clockwise.
CIRCLE = [(0.2 * np.cos(turn), -0.2 * np.sin(turn), 0) for turn in np.radians(range(0, 360, 72))]


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        assert main(["estimate", *map(str, arguments)]) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def records(command):
    return lambda *arguments: list(map(json.loads, command(*arguments, "--format", "jsonl").out.splitlines()))


def assert_bearings(found, *expected):
    assert [record["angles"] for record in found] == [pytest.approx([angle], abs=0.5) for angle in expected]


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_bearings_of_the_samples_in_memory(name, tmp_path, records):
    paths = FORMATS[name](tmp_path, SAMPLES)
    found = records(*paths, "--elements", 4, "--spacing", 0.5, "--snapshots", 200, "--independent")
    assert [record["offset"] for record in found] == [0, 200]
    for record in found:
        expected = sbldoa.estimate(SAMPLES[:, record["offset"] :][:, :200], ARRAY)
        assert record["angles"] == pytest.approx(expected.angles, abs=1e-4)
        assert record.keys() >= expected.as_dict().keys()
    assert_bearings(found, BEARING, BEARING)


@pytest.mark.parametrize(
    ("points", "bearing", "options"),
    [
        (LINE, -35, ["--spacing-m", WAVELENGTH / 2]),
        (LINE, -35, ["--positions", "0,0 -0.5,0 -1,0 -1.5,0"]),
        (LINE[::-1], 50, ["--positions", "-1.5,0 -1,0 -0.5,0 0,0", "--coupling-taps", 1]),
        (CIRCLE, 130, ["--radius-m", 0.2]),
        (CIRCLE, -100, ["--radius", 0.2 / WAVELENGTH]),
    ],
)
def test_path_delays_give_the_right_sign_from_options_and_from_metadata(points, bearing, options, tmp_path, records):
    samples = heard(points, bearing)
    assert_bearings(records(write_npy(tmp_path / "x.npy", samples), *options, "--frequency", "433.92M"), bearing)
    assert_bearings(records(write_sigmf(tmp_path / "x", samples, captures=[capture(**geometry(points))])), bearing)


def test_a_capture_shorter_than_the_default_frame_is_one_frame(tmp_path, records):
    (record,) = records(write_npy(tmp_path / "x.npy", SAMPLES), "--spacing", 0.5)
    assert record == sbldoa.estimate(SAMPLES, ARRAY).as_dict() | {"offset": 0, "kind": "frame", "broadside": 0}


@pytest.mark.parametrize(
    ("options", "array", "settings"),
    [
        (["--sources", 2], ARRAY, {"sources": 2}),
        (["--coupling-taps", 1], sbldoa.Array.linear(4, coupling_taps=1), {}),
        (["--method", "grid", "--sources", 1], ARRAY, {"method": "grid", "sources": 1}),
        (["--keep-dc"], ARRAY, {"keep_dc": True}),
    ],
)
def test_options_reach_the_estimator(options, array, settings, tmp_path, records):
    samples = SAMPLES[:, :80] + np.complex64(0.5)
    (record,) = records(write_npy(tmp_path / "x.npy", samples), "--spacing", 0.5, *options)
    assert record == sbldoa.estimate(samples, array, **settings).as_dict() | {
        "offset": 0,
        "kind": "frame",
        "broadside": 0,
    }


def test_frames_keep_to_segments_and_follow_retunes(tmp_path, command):
    samples = np.hstack([heard(snapshots=250), heard(bearing=0), heard(bearing=-40, snapshots=199, frequency=3e8)])
    captures = [
        capture(core_datetime="2027-01-01T00:00:00Z", spatial_aperture_azimuth=350, **geometry()),
        capture(250, spatial_calibration={"caltype": "xcorr"}),
        capture(762, core_frequency=3e8, core_global_index=125_000),
    ]
    output = command(write_sigmf(tmp_path / "x", samples, captures=captures), "--snapshots", 100, "--format", "jsonl")
    found = list(map(json.loads, output.out.splitlines()))
    assert_bearings(found, BEARING, BEARING, -40)
    assert [(record["offset"], record["frequency"], record["rx_time"]) for record in found] == [
        (0, FREQUENCY, [1798761600, 0.0]),
        (100, FREQUENCY, [1798761600, 0.0004]),
        (762, 3e8, [1798761600, 0.5]),
    ]
    assert found[0]["compass"] == pytest.approx([15], abs=0.5)
    assert "calibration signal are left out" in output.err


def test_the_station_comes_from_the_metadata_or_the_options(tmp_path, records):
    meta = write_sigmf(tmp_path / "x", SAMPLES, core_geolocation={"type": "Point", "coordinates": [-3.2, 56]})
    (recorded,) = records(meta)
    assert (recorded["latitude"], recorded["longitude"], "compass" in recorded) == (56, -3.2, False)
    (given,) = records(meta, "--station", "roof", "--location", "-34,151", "--heading", 350)
    assert (given["station"], given["latitude"], given["longitude"]) == ("roof", -34, 151)
    assert given["compass"] == pytest.approx([15], abs=0.5)


def test_a_time_span(tmp_path, records):
    meta = write_sigmf(tmp_path / "x", np.hstack([heard(bearing=angle, snapshots=250) for angle in (0, 10, 20)]))
    found = records(meta, "--start", 0.001, "--duration", 0.001, "--snapshots", 100)
    assert_bearings(found, 10, 10)
    assert [record["offset"] for record in found] == [250, 350]


@pytest.mark.parametrize("modulated", [True, False])
def test_a_channel_is_steered_at_its_own_frequency(modulated, tmp_path, records):
    """Steering at the tuner's frequency would put the first emitter 7 degrees out."""
    time, rng = np.arange(30_000), np.random.default_rng(0)
    samples = 0
    for offset, bearing in ((-40e6, 50), (20e6, -10)):
        symbols = scipy.signal.resample(rng.choice([-1, 1], 1000), len(time)) if modulated else 1
        signal = symbols * np.exp(2j * np.pi * offset / 100e6 * time)
        samples += heard(bearing=bearing, frequency=FREQUENCY + offset, signal=signal, seed=abs(bearing))
    meta = write_sigmf(tmp_path / "x", samples, core_sample_rate=100e6)
    found = records(meta, "--offset", "-40M", "--bandwidth", "8e6")
    assert_bearings(found, 50, 50)
    assert (found[0]["frequency"], found[1]["offset"] - found[0]["offset"]) == (FREQUENCY - 40e6, 10_240)
    short = records(meta, "--offset", "-40M", "--bandwidth", "8e6", "--duration", 5e-5)
    assert_bearings(short, 50)


@pytest.mark.parametrize("offset", [2e3, 10e3, 60e3])
def test_a_carrier_in_the_middle_of_a_channel_is_found_and_the_receivers_dc_is_not(offset, tmp_path, records):
    carrier = np.exp(2j * np.pi * offset / 250e3 * np.arange(17_000))
    samples = heard(signal=carrier) + 0.2 * np.exp(1j * np.arange(4) ** 2)[:, None]
    assert_bearings(
        records(write_sigmf(tmp_path / "x", samples), "--offset", offset, "--bandwidth", "25k"), BEARING, BEARING
    )


@pytest.mark.parametrize("channel", [[], ["--bandwidth", 60e3]])
def test_a_calibration_with_delays_however_the_file_is_cut_up(channel, tmp_path, records, monkeypatch):
    gains, delays = np.exp(1j * np.arange(4) ** 2), [3, 0, 70, 9]
    samples = np.array(
        [gain * np.roll(row, delay) for gain, row, delay in zip(gains, heard(snapshots=3000), delays, strict=True)]
    )
    sbldoa.save_calibration(sbldoa.Calibration(gains, delays), tmp_path / "cal.json")
    arguments = [
        write_sigmf(tmp_path / "x", samples),
        "--calibration",
        tmp_path / "cal.json",
        "--snapshots",
        64,
        "--independent",
        *channel,
    ]
    found = records(*arguments)
    assert_bearings(found, *[BEARING] * (14 if channel else 45))
    monkeypatch.setattr(frames, "PIECE_SAMPLES", 600)
    assert records(*arguments) == found


def test_a_recording_gives_the_answers_of_a_flowgraph(tmp_path, records):
    samples = heard(snapshots=5000)
    graph, estimator = gr.top_block(), sbldoa.doa_estimator(ARRAY, 100)
    flowgraphs.feed(graph, estimator, samples)
    sink = flowgraphs.collect(graph, estimator)
    flowgraphs.run(graph)
    found = records(write_npy(tmp_path / "x.npy", samples), "--spacing", 0.5, "--snapshots", 100)
    assert [record["angles"] for record in found] == [
        pytest.approx(record["angles"], abs=1e-5) for record in flowgraphs.records(sink)
    ]


def test_the_answers_do_not_depend_on_the_number_of_cores(tmp_path, records, monkeypatch):
    monkeypatch.setattr(frames, "PIECE_SAMPLES", 1200)
    path, runs = write_npy(tmp_path / "x.npy", heard(snapshots=9000)), []
    for cores in (1, 16):
        monkeypatch.setattr("os.cpu_count", lambda cores=cores: cores)
        runs.append(records(path, "--spacing", 0.5, "--snapshots", 100))
    assert runs[0] == runs[1]
    assert [record["offset"] for record in runs[0]] == list(range(0, 9000, 100))
    assert_bearings(runs[0], *[BEARING] * 90)


def test_stored_frames_are_estimated_one_by_one(tmp_path, records):
    stored = np.array([heard(bearing=angle, snapshots=1500) for angle in (-30, 0, 30)])
    found = records(write_npy(tmp_path / "x.npy", stored), "--spacing", 0.5, "--elements", 4)
    assert found == [
        sbldoa.estimate(x, ARRAY).as_dict() | {"offset": 1500 * i, "kind": "frame", "broadside": 0}
        for i, x in enumerate(stored)
    ]


def test_a_frame_in_seconds_and_a_word_when_much_goes_unused(tmp_path, command):
    samples = heard(signal=np.exp(2j * np.pi * 100 / 25e3 * np.arange(75_000)))
    meta = write_sigmf(tmp_path / "x", samples, core_sample_rate=25e3)
    assert "45% of the recording goes unused, because frames last 1.64 s" in command(meta, "--bandwidth", 500).err
    output = command(meta, "--bandwidth", 500, "--frame", "200ms", "--format", "jsonl")
    found = list(map(json.loads, output.out.splitlines()))
    assert_bearings(found, *[BEARING] * 14)
    assert (found[1]["offset"] - found[0]["offset"], output.err) == (5000, "")
    assert "widen --bandwidth" in command(meta, "--bandwidth", 50, "--duration", 1).err


@pytest.mark.parametrize("shape", [["--spacing", 0.5], ["--spacing-m", 5]])
def test_a_calibration_made_on_a_channel_serves_that_channel_without_a_warning(shape, tmp_path, command):
    path = write_npy(tmp_path / "x.npy", heard(signal=np.exp(2j * np.pi * 0.352 * np.arange(34_000))))
    channel = [*shape, "--sample-rate", "1M", "--offset", "350k", "--bandwidth", "100k"]
    made = [path, *channel, "--frequency", "27M", "--bearing", 10, "-o", tmp_path / "cal.json"]
    assert main(["calibrate", *map(str, made)]) == 0
    arguments = [path, *channel, "--calibration", tmp_path / "cal.json", "--frequency"]
    assert command(*arguments, "27M").err == ""
    assert "calibrate again" in command(*arguments, "29M").err


def test_a_band_of_several_signals_is_sent_to_the_survey(tmp_path, command):
    low, high = (np.exp(2j * np.pi * offset * np.arange(16_384)) for offset in (-0.2, 0.3))
    meta = write_sigmf(tmp_path / "x", heard(signal=low) + heard(bearing=-40, signal=high, seed=1))
    assert "at least 2 signals at different frequencies: 'sbldoa survey'" in command(meta).err
    assert "survey" not in command(meta, "--offset", "-50k", "--bandwidth", "25k").err
    assert command(write_sigmf(tmp_path / "x", heard(signal=low))).err == ""


def test_several_recordings_are_estimated_in_turn(tmp_path, records, command):
    paths = [write_npy(tmp_path / f"{angle}.npy", heard(bearing=angle)) for angle in (10, -20)]
    found = records(*paths, "--spacing", 0.5)
    assert_bearings(found, 10, -20)
    assert [record["recording"] for record in found] == list(map(str, paths))
    rows = list(csv.DictReader(command(*paths, "--spacing", 0.5, "--format", "csv").out.splitlines()))
    assert [(row["station"], round(float(row["angle"]))) for row in rows] == [(str(paths[0]), 10), (str(paths[1]), -20)]


def test_the_table_has_a_row_for_a_frame_without_emitters(tmp_path, command):
    meta = write_sigmf(tmp_path / "x", np.hstack([SAMPLES[:, :500], np.zeros((4, 500))]))
    header, first, second = (line.split() for line in command(meta, "--snapshots", 500).out.splitlines())
    assert header[:4] == ["offset", "time", "s", "bearing"]
    assert (first[:2], round(float(first[2]))) == (["0", "0.000000"], BEARING)
    assert second == ["500", f"{500 / RATE:.6f}", "none"]


def test_warnings_and_advice_come_once_and_leave_the_output_clean(tmp_path, command):
    path = write_raw(tmp_path / "x.cf32", SAMPLES * [[1], [1], [1], [0]])
    path.write_bytes(path.read_bytes()[:-3])
    output = command(path, "--elements", 4, "--spacing", 0.5, "--snapshots", 128, "--format", "jsonl")
    assert_bearings(map(json.loads, output.out.splitlines()), *[BEARING] * 3)
    cut, dead, unused = output.err.splitlines()
    assert "cut short" in cut
    assert "channel 3 is dead" in dead
    assert "25% of the recording goes unused" in unused


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "geometry is missing: give --spacing"),
        ("--spacing-m 0.3", "--frequency"),
        ("--spacing-m 34 --frequency 433M", "centimetres"),
        ("--spacing 0.5 --sources 9", "at most 6"),
        ("--spacing 0.5 --coupling-taps 2", "at least 6 elements"),
        ("--radius 0.3 --coupling-taps 1", "line"),
        ("--spacing 0.5 --snapshots 513", "512 at most"),
        ("--spacing 0.5 --snapshots 0", "--snapshots must be"),
        ("--spacing 0.5 --frame 1ms", "--sample-rate"),
        ("--spacing 0.5 --frame 1ms --sample-rate 1M", "512 at most: lower --frame"),
        ("--spacing 0.5 --frame 20 --sample-rate 1M", "from 1e-06 to 4.19 s"),
        ("--spacing 0.5 --offset 1k", "--bandwidth"),
        ("--spacing 0.5 --bandwidth 1k", "--sample-rate"),
        ("--spacing 0.5 --bandwidth 1k --sample-rate 1M", "shorter than the channel filter"),
        ("--spacing 0.5 --calibration gone.json", "gone.json"),
        ("--spacing 0.5 --plot", "no screen"),
        ("--spacing 0.5 --plot ch0.cf32", "picture's name"),
        ("--spacing 0.5 --plot nowhere/x.png", "folder"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(options, cause, tmp_path, command):
    output = command(write_npy(tmp_path / "x.npy", SAMPLES), *options.split(), status=1)
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err


def test_one_channel_or_calibration_alone_is_refused(tmp_path, command):
    assert "one channel" in command(write_npy(tmp_path / "x.npy", SAMPLES[0]), "--spacing", 0.5, status=1).err
    meta = write_sigmf(tmp_path / "x", SAMPLES, captures=[capture(spatial_calibration={"caltype": "tone"})])
    assert "sbldoa calibrate" in command(meta, "--spacing", 0.5, status=1).err


def test_a_plot_is_drawn_and_replaces_a_file_only_when_asked(tmp_path, command):
    meta, picture = write_sigmf(tmp_path / r"$\x$", SAMPLES), tmp_path / "x.png"
    picture.write_text("precious")
    assert "exists" in command(meta, "--plot", picture, status=1).err
    assert picture.read_text() == "precious"
    command(meta, "--plot", picture, "--overwrite", "--snapshots", 64)
    assert imread(picture).std() > 0


def test_a_long_plot_is_thinned_but_keeps_a_rare_bearing(tmp_path, monkeypatch):
    monkeypatch.setattr(plot, "_MOST_POINTS", 1000)
    drawn = []
    monkeypatch.setattr(plot.Plot, "_scatter", lambda self, *_: drawn.extend(self._points["angle"][: self._count]))
    picture = plot.Plot(tmp_path / "x.png", overwrite=False)
    for place in range(20_000):
        picture.add(place, Record([60 if place == 777 else 10], [1], [0], elevations=[0]))
    picture.finish("", "", (-90, 90), planar=False)
    assert set(drawn) == {10, 60}
