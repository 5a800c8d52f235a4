# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa live`, with a mock in place of the radio. Nothing here may reach UHD's device search."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gr, sbldoa, uhd
from gnuradio.sbldoa.blocks.support.tags import radio_tags
from gnuradio.sbldoa.cli import live_receiver
from gnuradio.sbldoa.cli.main import main

from receivers import GAINS, MockUsrp, noise, tone

ARRAY = sbldoa.Array.linear(4, spacing_m=0.15, frequency=915e6)
LIVE = ["live", "--elements", "4", "--spacing-m", "0.15", "--frequency", "915M", "--sample-rate", "100k"]


class Air(gr.hier_block2):
    """Plays samples in a loop at 100 kS/s, through channels with `GAINS`."""

    def __init__(self, samples):
        gr.hier_block2.__init__(self, "air", gr.io_signature(0, 0, 0), gr.io_signature(4, 4, gr.sizeof_gr_complex))
        hiss = 0.1 * noise(np.random.default_rng(0), *samples.shape)
        tags = radio_tags(0, (1001, 0.0), 100e3, 915e6)
        for port, row in enumerate(GAINS[:, None] * samples + hiss):
            source = blocks.vector_source_c(row.tolist(), True, 1, tags)
            throttle = blocks.throttle(gr.sizeof_gr_complex, 100e3, True)
            throttle.set_max_noutput_items(2000)
            self.connect(source, throttle, (self, port))


def emitter(bearing, length=40_000):
    return np.outer(ARRAY.steering(bearing), noise(np.random.default_rng(1), length))


@pytest.fixture
def receive(monkeypatch, capsys, tmp_path):
    """Runs the command on `samples` until a few bearings are out. Returns its status, records, messages and radio."""
    real_records, seen = live_receiver.Receiver.records, []

    def records_until_interrupted(receiver):
        if sum(bool(record["angles"]) for record in seen) >= 10:
            raise KeyboardInterrupt
        seen.extend(records := real_records(receiver))
        return records

    def run(samples, *arguments):
        usrp = MockUsrp(Air(samples))
        monkeypatch.setattr(uhd, "usrp_source", lambda address, stream: usrp)
        status = main([*LIVE, *["--duration", "30"] * ("--duration" not in arguments), *arguments])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err, usrp

    monkeypatch.setattr(live_receiver.Receiver, "records", records_until_interrupted)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GR_CONF_LOG_LOG_FILE", "stderr")
    sbldoa.save_calibration(sbldoa.Calibration(GAINS), "cal.json")
    return run


def bearings(records):
    found = [angle for record in records for angle in record["angles"]]
    assert found
    return np.array(found)


def test_it_sets_up_the_radio_and_prints_calibrated_bearings(receive):
    radio = ["--gain", "30", "--antenna", "RX2", "--subdev", "A:0 A:1 B:0 B:1", "--sync", "external"]
    _, records, _, usrp = receive(emitter(-30), "--calibration", "cal.json", "--station", "roof", *radio)
    np.testing.assert_allclose(bearings(records), -30, atol=0.5)
    assert {"frequency": 915e6, "station": "roof", "offset": 0, "rx_time": [1001, 0.0]}.items() <= records[0].items()
    assert {("gain", 3): 30, ("antenna", 3): "RX2", "time_source": "external"}.items() <= usrp.settings.items()
    assert [tune[:3] for tune in usrp.tunes] == [(MockUsrp.NOW + 0.1, channel, 915e6) for channel in range(4)]


def test_it_picks_one_signal_out_of_the_band(receive):
    samples = np.outer(ARRAY.steering(40), tone(0.25, 40_000)) + np.outer(ARRAY.steering(-10), tone(-0.25, 40_000))
    channel = ["--offset", "25k", "--bandwidth", "20k", "--snapshots", "256"]
    _, records, _, _ = receive(samples, "--calibration", "cal.json", *channel)
    np.testing.assert_allclose(bearings(records), 40, atol=0.5)
    assert records[0]["frequency"] == 915.025e6


def test_it_calibrates_at_the_start_and_gives_no_bearing_before(receive):
    _, records, _, _ = receive(emitter(20), "--calibrate", "20")
    assert records[0]["angles"] == []
    np.testing.assert_allclose(bearings(records), 20, atol=0.5)


def test_a_failed_calibration_ends_it_without_a_bearing(receive):
    status, records, err, _ = receive(0 * emitter(0), "--calibrate", "splitter")
    assert status == 1
    assert "no signal in common" in err
    assert not any(record["angles"] for record in records)


def test_it_ends_after_its_duration(receive):
    assert receive(0 * emitter(0), "--duration", "0.2")[0] == 0


def test_frames_that_nobody_reads_are_counted_as_skipped(receive, monkeypatch):
    monkeypatch.setattr(live_receiver, "_QUEUE_LENGTH", 1)
    _, records, err, _ = receive(emitter(0), "--snapshots", "100")
    assert "without --calibration" in err
    assert records[-1]["skipped"] > 0
    assert [record["offset"] // 100 - record["skipped"] for record in records] == list(range(len(records)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (LIVE, "radio cannot be set up: No devices found for -----> Empty Device Address"),
        (LIVE[:5], "--frequency"),
        ([*LIVE, "--offset", "1M", "--bandwidth", "1k"], "does not fit"),
        ([*LIVE, "--sources", "9"], "too many"),
    ],
)
def test_a_fault_gives_one_line(arguments, cause, monkeypatch, capsys):
    def no_radio(address, stream):
        raise RuntimeError("No devices found for ----->\nEmpty Device Address")

    monkeypatch.setattr(uhd, "usrp_source", no_radio)
    monkeypatch.setenv("GR_CONF_LOG_LOG_FILE", "stderr")
    assert main([*arguments, "--calibrate", "splitter"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


_PROCESS = """
import signal, sys
from gnuradio.sbldoa.cli import live, main

def mock_radio(address, elements):
    from test_live import Air, MockUsrp, emitter
    return MockUsrp(Air(emitter(0)))

signal.signal(signal.SIGINT, signal.default_int_handler)
live.open_radio = mock_radio
sys.exit(main.main(sys.argv[1:]))
"""


@pytest.mark.parametrize("interrupt", [True, False], ids=["Ctrl-C", "closed pipe"])
def test_as_a_process_it_keeps_logs_off_standard_output_and_ends_cleanly(interrupt):
    here = Path(__file__).parent
    path = os.pathsep.join([str(here), str(here.parent), *sys.path])
    command = [sys.executable, "-c", _PROCESS, *LIVE, "--calibrate", "splitter"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, text=True, **pipes) as process:
        try:
            assert any(json.loads(line)["angles"] for line in process.stdout)
            if interrupt:
                process.send_signal(signal.SIGINT)
                process.stdout.read()
            process.stdout.close()
            assert process.wait(30) == (130 if interrupt else 0)
        finally:
            process.kill()
        errors = process.stderr.read()
    assert "calibrated" in errors
    assert "Traceback" not in errors
