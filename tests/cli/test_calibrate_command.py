# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import json

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.cli.main import main

from receivers import DELAYS, GAINS, noise, splitter_capture, through_channels, tone

ARRAY = sbldoa.Array.linear(4)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def calibrated(samples, *arguments):
    np.save("prise d'été.npy", samples)
    return main(["calibrate", "prise d'été.npy", *arguments])


def saved():
    return sbldoa.load_calibration("calibration.json")


def write_sigmf(folder, *segments):
    starts = np.cumsum([0, *(samples.shape[1] for samples, _ in segments)]).tolist()
    np.hstack([samples for samples, _ in segments]).T.astype("<c8").tofile(folder / "capture.sigmf-data")
    metadata = {
        "global": {"core:datatype": "cf32_le", "core:num_channels": 4, "core:version": "1.2.0"},
        "captures": [
            {"core:sample_start": start, "core:frequency": 1e9, **fields}
            for start, (_, fields) in zip(starts, segments, strict=False)
        ],
        "annotations": [],
    }
    (folder / "capture.sigmf-meta").write_text(json.dumps(metadata))


def test_it_saves_a_calibration_and_reports_each_channel(capsys):
    assert calibrated(splitter_capture(), "--frequency", "915M") == 0
    assert saved() == sbldoa.calibrate(splitter_capture(), frequency=915e6)
    report = capsys.readouterr().out
    assert "a splitter, at 915 MHz" in report
    assert saved().report() in report


def test_estimate_uses_the_file(capsys):
    calibrated(splitter_capture(gains=GAINS * ARRAY.steering(20)), "--bearing", "20", "--spacing", "0.5")
    np.save("air.npy", splitter_capture(1, 1100, 20, GAINS * ARRAY.steering(-40)))
    capsys.readouterr()
    main(["estimate", "air.npy", "--spacing", "0.5", "--calibration", "calibration.json", "--format", "jsonl"])
    assert json.loads(capsys.readouterr().out)["angles"] == [pytest.approx(-40, abs=0.3)]


def test_a_tone_is_said_to_leave_the_delays_unmeasured(capsys):
    assert calibrated(np.outer(GAINS, tone(0.1, 1000))) == 0
    assert "too narrow to show delays" in capsys.readouterr().out


def test_a_calibration_segment_is_preferred_to_a_longer_one(tmp_path):
    air = splitter_capture(1, 9000, gains=GAINS * ARRAY.steering(50))
    marked = {"spatial:calibration": {"caltype": "xcorr"}}
    write_sigmf(tmp_path, (air, {"spatial:emitter_bearing": {"azimuth": 50}}), (splitter_capture(), marked))
    assert main(["calibrate", "capture.sigmf-meta"]) == 0
    assert saved() == sbldoa.calibrate(splitter_capture(), frequency=1e9)


def test_a_recordings_own_bearing_and_geometry_are_used(tmp_path):
    geometry = [{"point": [0, 0.5 * m * 0.299792458, 0]} for m in range(4)]
    fields = {"spatial:emitter_bearing": {"azimuth": 50}, "spatial:element_geometry": geometry}
    write_sigmf(tmp_path, (splitter_capture(gains=GAINS * ARRAY.steering(50)), fields))
    assert main(["calibrate", "capture.sigmf-meta"]) == 0
    np.testing.assert_allclose(saved().gains, GAINS, atol=0.01)


def test_a_beacon_can_be_picked_out_of_a_busy_band():
    busy = np.outer(GAINS, tone(0.2, 20_000)) + 3 * np.outer(ARRAY.steering(30), tone(-0.1, 20_000))
    assert calibrated(busy, "--sample-rate", "1M", "--frequency", "1G", "--offset", "200k", "--bandwidth", "50k") == 0
    np.testing.assert_allclose(saved().gains, GAINS, atol=0.01)
    assert (saved().frequency, saved().delays) == (1e9, None)


def test_delays_are_not_taken_from_a_decimated_channel(capsys):
    samples = through_channels(noise(np.random.default_rng(0), 20_000), delays=10 * DELAYS)
    assert calibrated(samples, "--sample-rate", "1M", "--bandwidth", "100k") == 1
    assert "out of step" in capsys.readouterr().err


def test_a_file_is_replaced_only_when_asked_and_only_by_a_good_calibration(capsys):
    sbldoa.save_calibration(old := sbldoa.Calibration([1, 1j]), "calibration.json")
    assert calibrated(splitter_capture()) == 1
    assert calibrated(noise(np.random.default_rng(0), 4, 4096), "--overwrite") == 1
    exists, refused = capsys.readouterr().err.splitlines()
    assert "it exists" in exists
    assert "no signal in common" in refused
    assert saved() == old
    assert calibrated(splitter_capture(), "--overwrite") == 0
    assert saved().elements == 4


def test_a_bearing_without_geometry_is_refused(capsys):
    assert calibrated(splitter_capture(), "--bearing", "10") == 1
    assert "geometry is missing" in capsys.readouterr().err


def test_a_calibration_antenna_at_a_stated_place_is_no_splitter(tmp_path):
    places = np.array([[0, 0.15 * m, 0] for m in range(4)])
    antenna = 3 * np.array([np.cos(np.radians(25)), -np.sin(np.radians(25)), 0])
    distances = np.linalg.norm(places - antenna, axis=1)
    fields = {
        "spatial:element_geometry": [{"point": point} for point in places.tolist()],
        "spatial:calibration": {"caltype": "xcorr", "cal_geometry": {"point": antenna.tolist()}},
    }
    wave = np.exp(-2j * np.pi * distances / 0.299792458) / distances
    write_sigmf(tmp_path, (splitter_capture(gains=GAINS * wave, snr_db=45), fields))
    assert main(["calibrate", "capture.sigmf-meta"]) == 0
    assert saved().bearing == pytest.approx(25)
    np.testing.assert_allclose(saved().gains, GAINS, atol=0.01)


def test_a_calibration_on_a_channel_serves_that_channel_without_a_warning(capsys):
    channel = ["--sample-rate", "1M", "--frequency", "27M", "--offset", "350k", "--bandwidth", "50k"]
    beacon = np.outer(GAINS, tone(0.35, 40_000)) + 0.1 * noise(np.random.default_rng(0), 4, 40_000)
    assert calibrated(beacon, *channel) == 0
    assert main(["estimate", "prise d'été.npy", "--spacing-m", "5", "--calibration", "calibration.json", *channel]) == 0
    assert "calibrate again" not in capsys.readouterr().err
