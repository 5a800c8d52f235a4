# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa live --kraken`, against a server on loopback."""

import contextlib
import itertools
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from datetime import datetime, timezone

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.core.location.geodesy import geodesic
from gnuradio.sbldoa.io.kraken.loopback import LoopbackKraken

from flowgraphs import wait_until
from kraken_frames import frame
from places import place
from receivers import noise, tone

RATE, LENGTH = 100_000, 5000
CIRCLE = sbldoa.Array.circular(5, radius_m=0.2, frequency=433e6)
BEARINGS = {433_000_000: 130, 300_000_000: -60}


@pytest.fixture
def kraken(monkeypatch):
    """A radio with one emitter at each frequency, which calibrates after each retune."""

    def frames():
        rng, tuned, since = np.random.default_rng(1), 700_000_000, 0
        for number in itertools.count():
            time.sleep(LENGTH / RATE)
            if (server.frequency or tuned) != tuned:
                tuned, since = server.frequency, number
            steering = server.array.at_frequency(tuned).steering(BEARINGS.get(tuned, 0))
            samples = np.outer(steering, noise(rng, LENGTH)) + 0.1 * noise(rng, 5, LENGTH)
            if number < since + 2:
                yield frame(samples[::-1], number, frequency=tuned, rate=RATE, iq_sync=0)
            else:
                yield frame(samples, number, (server.gains or [0])[0], frequency=tuned, rate=RATE)

    monkeypatch.setenv("GR_CONF_LOG_LOG_FILE", "stderr")
    with LoopbackKraken(frames()) as server:
        server.array = CIRCLE
        server.command = ["live", "--kraken", f"127.0.0.1:{server.port}", "--sample-rate", "100k"]
        yield server


def interrupt_when(monkeypatch, enough):
    """Ctrl-C, once the records so far are enough."""
    real_records, seen = sbldoa.Receiver.records, []

    def records(receiver):
        if enough(seen):
            raise KeyboardInterrupt
        seen.extend(fresh := real_records(receiver))
        return fresh

    monkeypatch.setattr(sbldoa.Receiver, "records", records)


def fetch(page):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{page}") as response:
        return response.read().decode()


def visited(frequencies):
    return [key for key, _ in itertools.groupby(frequencies)]


def printed(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_it_steps_through_frequencies_and_waits_for_each_calibration(kraken, capsys, monkeypatch):
    interrupt_when(monkeypatch, lambda records: len(visited(each.frequency for each in records)) > 2)
    options = ["--radius-m", "0.2", "--frequencies", "433M,300M", "--dwell", "0.2", "--snapshots", "1000"]
    assert main([*kraken.command, *options, "--duration", "30"]) == 130
    records = printed(capsys)
    assert visited(each["frequency"] for each in records)[:3] == [433e6, 300e6, 433e6]
    for record in records:
        assert record["angles"] == [pytest.approx(BEARINGS[record["frequency"]], abs=1)]
    assert kraken.gains[:5] == (207,) * 5


@pytest.mark.parametrize(
    ("array", "truth"),
    [("--spacing-m 0.3", -60), ("--spacing-m 0.3 --numbering right-to-left", 60), ("--array line.json", -60)],
)
def test_a_line_is_numbered_from_the_left_as_kraken_has_it(kraken, capsys, tmp_path, monkeypatch, array, truth):
    interrupt_when(monkeypatch, len)
    monkeypatch.chdir(tmp_path)
    kraken.array = sbldoa.Array(positions_m=[(0.3 * element, 0) for element in range(5)], frequency=200e6)
    sbldoa.save_array(kraken.array, "line.json")
    assert (
        main([*kraken.command, *array.split(), "--frequency", "300M", "--snapshots", "1000", "--duration", "30"]) == 130
    )
    assert printed(capsys)[0]["angles"] == [pytest.approx(truth, abs=1)]


def test_keep_dc_does_not_turn_its_survey_into_frames(kraken, capsys, monkeypatch):
    interrupt_when(monkeypatch, len)
    assert main([*kraken.command, "--radius-m", "0.2", "--frequency", "433M", "--keep-dc", "--duration", "30"]) == 130
    assert {record["kind"] for record in printed(capsys)} == {"signal"}


def test_as_a_service_it_serves_its_bearings_and_leaves_heimdall_properly(kraken):
    options = [
        "--radius-m",
        "0.2",
        "--frequency",
        "433M",
        "--location",
        "52.1,-1.5",
        "--heading",
        "270",
        "--serve",
        "0",
    ]
    command = [sys.executable, "-m", "gnuradio.sbldoa.cli", *kraken.command, *options, "--station", "roof"]
    with subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            address = next(line for line in process.stderr if "serving" in line).split()[-1]
            record = json.loads(process.stdout.readline())
            wait_until(lambda: fetch(f"{address}/DOA_value.html"))
            fields = fetch(f"{address}/DOA_value.html").split(", ")
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, address.split(":")[0]) == (0, "127.0.0.1")
    assert (record["station"], record["compass"]) == ("roof", [pytest.approx(40, abs=1)])
    assert (float(fields[1]), fields[7], float(fields[10])) == (pytest.approx(130, abs=1), "roof", 270)
    wait_until(lambda: {b"q", b"EXIT"} <= set(kraken.requests))


def test_in_a_car_with_gpsd_it_surveys_the_band_and_serves_the_fix(capsys, monkeypatch):
    """In real time, so the car is a very fast one."""
    began, target, served = time.time(), place(100, 150), []

    def car(moment):
        turned = 0.4 * (moment - began)
        return place(400 * np.sin(turned), 400 * np.cos(turned)), (90 + np.degrees(turned)) % 360

    def frames():
        rng = np.random.default_rng(2)
        for number in itertools.count():
            end = began + (number + 1) * LENGTH / RATE
            time.sleep(max(end - time.time(), 0))
            position, heading = car(end - LENGTH / RATE / 2)
            steering = CIRCLE.steering(geodesic(position, target)[0] - heading)
            samples = np.outer(steering, tone(0.2, LENGTH)) + noise(rng, 5, LENGTH)
            yield frame(samples, number, frequency=433_000_000, rate=RATE, end_ms=round(1000 * end))

    def report(gpsd):
        with gpsd.accept()[0] as client, contextlib.suppress(OSError):
            while True:
                (latitude, longitude), track = car(now := time.time())
                stamp = datetime.fromtimestamp(now, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
                fix = {"class": "TPV", "mode": 3, "time": stamp, "lat": latitude, "lon": longitude, "track": track}
                client.sendall(json.dumps(fix | {"speed": 160}).encode() + b"\n")
                time.sleep(0.1)

    def records(receiver, real=sbldoa.Receiver.records):
        (server,) = (block for block in receiver._blocks if isinstance(block, sbldoa.map_server))
        served[:] = json.loads(fetch(f"127.0.0.1:{server.port}/fixes.geojson"))["features"]
        if served and served[0]["properties"].get("major_m", 100) < 100:
            raise KeyboardInterrupt
        return real(receiver)

    monkeypatch.setenv("GR_CONF_LOG_LOG_FILE", "stderr")
    monkeypatch.setattr(sbldoa.Receiver, "records", records)
    with LoopbackKraken(frames()) as kraken, socket.create_server(("127.0.0.1", 0)) as gpsd:
        threading.Thread(target=report, args=(gpsd,), daemon=True).start()
        options = f"--radius-m 0.2 --frequency 433M --gpsd 127.0.0.1:{gpsd.getsockname()[1]} --serve 0 --duration 60"
        assert main(["live", "--kraken", f"127.0.0.1:{kraken.port}", *options.split()]) == 130
    assert geodesic(served[0]["geometry"]["coordinates"][::-1], target)[2] < served[0]["properties"]["major_m"]
    assert float(re.search(r"fix at (\S+) MHz", capsys.readouterr().err)[1]) == pytest.approx(433.02, abs=1e-3)


def test_a_radio_that_never_answered_is_a_failure(capsys, monkeypatch):
    monkeypatch.setenv("GR_CONF_LOG_LOG_FILE", "stderr")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        options = ["--radius-m", "0.2", "--frequency", "433M", "--duration", "0.2"]
        assert main(["live", "--kraken", f"127.0.0.1:{closed.getsockname()[1]}", *options]) == 1
    assert "no usable frame came" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--radius-m 0.2 --frequency 433M --elements 4", "it has 5 channels, and the array 4"),
        ("--radius-m 0.2 --frequency 433M --calibrate splitter", "--calibrate is for a USRP"),
        ("--radius-m 0.2 --frequencies 433M 2G", "tunes from 24 to 1766 MHz"),
        ("--radius 0.3 --frequencies 433M 300M", "give the array in metres"),
        ("--radius 0.3 --frequency 433M --frequencies 300M", "not both"),
        ("--radius 0.3 --frequency 433M --dwell 1", "--dwell needs several"),
        ("--radius 0.3 --frequency 433M --serve-frequency 433M", "needs --serve"),
    ],
)
def test_a_fault_is_named(kraken, capsys, options, cause):
    assert main([*kraken.command, *options.split(), "--duration", "30"]) == 1
    assert cause in capsys.readouterr().err
