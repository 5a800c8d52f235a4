# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.io.recording_writer import RecordingWriter

import places
from receivers import noise, through_channels, tone
from sites import CIRCLE, FREQUENCY, heard, site_response, sweep, worst_error

BEARINGS = np.arange(-180, 180, 10)
BETWEEN = np.arange(-172, 180, 45)
GEOMETRY = ["--elements", "5", "--radius-m", "0.24", "--frequency", "433M"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def captures():
    return sweep(np.random.default_rng(0), CIRCLE, BEARINGS)


def record(captures, bearings=BEARINGS, name="sweep", frequency=FREQUENCY):
    writer = RecordingWriter(name, CIRCLE, 1e6)
    for capture, bearing in zip(captures, bearings, strict=True):
        writer.begin(None, frequency, None if bearing is None else float(bearing))
        writer.write(capture)
    return f"{name}.sigmf-meta"


def raw_files(captures, folder="."):
    Path(folder).mkdir(exist_ok=True)
    names = [f"prise {i:02}.cf32" for i in range(len(captures))]
    for name, capture in zip(names, captures, strict=True):
        capture.T.astype("<c8").tofile(Path(folder, name))
    return names


def error(frequency=FREQUENCY):
    return worst_error(sbldoa.load_array("array.json"), CIRCLE, BETWEEN, frequency)


def test_a_sigmf_sweep_needs_nothing_else(captures, capsys):
    assert main(["measure-array", record(captures), "sweep.sigmf-data", "--plot", "array.png"]) == 0
    assert str(sbldoa.load_array("array.json").report) in capsys.readouterr().out
    assert len(sbldoa.load_array("array.json").report.captures) == 36
    assert error() < 0.2
    assert Path("array.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("given", [["-180:170:10"], ["-180,", "-170,-160", "-150:175:10"]])
def test_raw_files_take_a_list_of_bearings(captures, given):
    assert main(["measure-array", *raw_files(captures), *GEOMETRY, "--bearings", *given]) == 0
    assert error() < 0.2


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("file,bearing\n", "{},{}\n"),
        ("", "{};{}\n"),
        ("\ufeffTurntable, Monday;;\r\n;;\r\nAngle (°);Notes;File name\r\ndeg;;\r\n", '{1},0°;"dry; calm";{0}\r\n'),
    ],
    ids=["plain", "no headings", "spreadsheet"],
)
def test_a_csv_lists_files_beside_it(captures, header, row):
    rows = map(row.format, raw_files(captures, "lundi"), BEARINGS)
    Path("lundi/list.CSV").write_bytes((header + "".join(rows)).encode())
    assert main(["measure-array", "lundi/list.CSV", *GEOMETRY]) == 0
    assert error() < 0.2


@pytest.mark.parametrize("last", ["Total,6300", "TOTAL:,", "Count,36"])
def test_a_lists_total_is_no_capture(captures, last, capsys):
    rows = map("{},{}\n".format, raw_files(captures), BEARINGS)
    Path("list.csv").write_text("file,bearing\n" + "".join(rows) + last)
    assert main(["measure-array", "list.csv", *GEOMETRY]) == 0
    assert "Measured on 36 of 36" in capsys.readouterr().out


def test_each_row_may_have_the_calibration_of_its_own_start(captures):
    starts = [np.exp(1j * np.array(phases)) for phases in ([0, 1, 2, 3, 4], [0, -2, 1, 0.5, 3])]
    delays = [0, 3, -2, 0, 1]
    for i, gains in enumerate(starts):
        sbldoa.save_calibration(sbldoa.Calibration(gains, delays), f"{i}.json")
    names = raw_files([through_channels(capture, starts[i // 18], delays) for i, capture in enumerate(captures)])
    rows = (f"{name},{BEARINGS[i]},{i // 18}.json\n" for i, name in enumerate(names))
    Path("list.csv").write_text("file,bearing,calibration\n" + "".join(rows))
    assert main(["measure-array", "list.csv", *GEOMETRY]) == 0
    assert error() < 0.2


def test_recordings_at_two_frequencies_and_a_beacon_in_a_busy_band():
    rng, names = np.random.default_rng(0), []
    for frequency in (420e6, 440e6):
        beacons = [site_response(CIRCLE, bearing, frequency + 2e5) * tone(0.2, 3000) for bearing in BEARINGS]
        busy = [each + site_response(CIRCLE, 70) * tone(-0.1, 3000) + 0.01 * noise(rng, 5, 3000) for each in beacons]
        names.append(record(busy, name=f"at{frequency:.0f}", frequency=frequency))
    assert main(["measure-array", *names, "--offset", "200k", "--bandwidth", "100k"]) == 0
    assert sbldoa.load_array("array.json").measured.frequencies == (420.2e6, 440.2e6)
    assert error(430e6) < 0.6


def test_anticlockwise_labels_are_refused_until_they_are_declared(captures, capsys):
    assert main(["measure-array", record(captures, -BEARINGS)]) == 1
    assert "run anticlockwise: give --anticlockwise" in capsys.readouterr().err
    assert not Path("array.json").exists()
    assert main(["measure-array", "sweep", "--anticlockwise"]) == 0
    assert error() < 0.2


def test_the_report_names_what_is_left_out_and_an_uncalibrated_receiver(captures, capsys):
    assert main(["measure-array", record([0 * captures[0], *(np.c_[[1, 1j, 1, -1, 1]] * captures[1:])])]) == 0
    output = capsys.readouterr()
    assert "sweep.sigmf-meta, capture 0 is left out: it holds no signal" in output.out
    assert "not through a splitter" in output.out
    assert output.err == ""


def test_a_drive_around_a_beacon_measures_the_cars_array(capsys):
    """Two laps of a circle of 100 m, whose centre is 900 m from the beacon. A fifth of the way is reflections."""
    rng, seconds = np.random.default_rng(0), np.arange(-2, 128, 0.25)
    turned = 2 * np.pi * seconds / 63
    east, north = -100 * np.cos(turned), 100 * np.sin(turned)
    Path("drive.gpx").write_text(places.gpx(places.NOON + seconds[::4], *places.place(east[::4], north[::4])))
    bearings = np.degrees(np.arctan2(900 - east, -north) - turned)[8:-8] - 10
    frames = [heard(rng, CIRCLE, b + rng.uniform(40, 320) * (rng.random() < 0.2), snapshots=64) for b in bearings]
    writer = RecordingWriter("drive", CIRCLE, 256)
    writer.begin(Fraction(places.NOON) - Fraction(1, 8), FREQUENCY)
    writer.write(np.hstack(frames))
    beacon = ",".join(map(str, places.place(900, 0)))
    options = ["--track", "drive.gpx", "--beacon", beacon, "--mounting", "10", "--snapshots", "64"]
    assert main(["measure-array", "drive", *options]) == 0
    assert error() < 0.5
    assert 0.15 < len(sbldoa.load_array("array.json").report.left_out) / len(frames) < 0.25
    assert main(["measure-array", "drive", "--beacon", beacon, "--overwrite"]) == 1
    assert "give --track" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "sweep.sigmf-meta, capture 0 states no bearing"),
        (["--bearings", "0", "10"], "2 bearings for 1 recordings with 4 captures"),
        (["--bearings", "-180:-150:10"], "at least 5 are needed"),
        (["--track", "drive.gpx"], "give --beacon"),
        (["--plot", "array.json2"], "picture's name"),
        (["-o", "sweep.sigmf-meta"], "it exists"),
        (["list.csv"], "list.csv: line 3: 'ten' is no bearing"),
    ],
)
def test_bad_input_gets_one_line(captures, arguments, cause, capsys):
    Path("list.csv").write_text("file,bearing\na.npy,0\nb.npy,ten\n")
    assert main(["measure-array", record(captures[:4], [None] * 4), *arguments]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("options", "bearing"),
    [
        (["--spacing", "0.5", "--elements", "4"], -25),
        (["--spacing", "0.5", "--elements", "4", "--numbering", "left-to-right", "--antennas", "uncoupled"], 25),
        (["--array", "line.json"], 25),
    ],
)
def test_every_command_takes_the_numbering_or_an_array_file(options, bearing, capsys):
    array, rng = sbldoa.Array.linear(4, numbering="left-to-right"), np.random.default_rng(0)
    sbldoa.save_array(array, "line.json")
    [name] = raw_files([array.steering([25]) * noise(rng, 1024) + 0.03 * noise(rng, 4, 1024)])
    assert main(["estimate", name, *options, "--format", "jsonl"]) == 0
    assert json.loads(capsys.readouterr().out)["angles"] == [pytest.approx(bearing, abs=0.2)]


def test_simulate_takes_its_elements_and_frequency_from_an_array_file():
    sbldoa.save_array(CIRCLE, "circle.json")
    assert main(["simulate", "capture", "--array", "circle.json"]) == 0
    assert sbldoa.open_recording("capture").array() == CIRCLE
