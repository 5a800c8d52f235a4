# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The log sink, in a flowgraph."""

import csv
import json
import subprocess
import sys
import time

import pmt
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks.messages import record_to_pdu
from gnuradio.sbldoa.blocks.support.tags import radio_tags
from gnuradio.sbldoa.io.location.gpsd import GpsdClient
from gnuradio.sbldoa.simulation import paper_scene, simulate

from flowgraphs import collect, feed, play_messages, post, records, run, wait_until

ENDLESS = """
import resource, sys
from gnuradio import gr, sbldoa
array = sbldoa.Array.linear(4)
graph, source = gr.top_block(), sbldoa.array_simulator(array, [10])
estimator, log = sbldoa.doa_estimator(array, 20), sbldoa.bearing_log(sys.argv[1])
for port in range(4):
    graph.connect((source, port), (estimator, port))
graph.msg_connect(estimator, "angles", log, "angles")
graph.start()
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
graph.wait()
"""


def test_both_formats_hold_every_frame(tmp_path):
    scene = paper_scene()
    graph, block = gr.top_block(), sbldoa.doa_estimator(scene.array, 20, sources=2, station="Nörth, roof")
    logs = [sbldoa.bearing_log(tmp_path / name) for name in ("a log.jsonl", "a lög.CSV")]
    feed(graph, block, simulate(scene, 4000, seed=1).samples, radio_tags(0, (7, 0.5), 1e3, 1e9))
    for log in logs:
        graph.msg_connect(block, "angles", log, "angles")
    sink = collect(graph, block)
    run(graph)
    lines, table = (log.path.read_text(encoding="utf-8").splitlines() for log in logs)
    assert [json.loads(line) for line in lines] == records(sink)
    rows = list(csv.DictReader(table))
    assert [float(row["angle"]) for row in rows] == [round(a, 6) for record in records(sink) for a in record["angles"]]
    assert (len(rows), rows[2]["station"], rows[2]["time"]) == (400, "Nörth, roof", "7.520000000")


def test_empty_frames_and_other_messages_can_be_left_out(tmp_path):
    graph, log = gr.top_block(), sbldoa.bearing_log(tmp_path / "log", empty_frames=False)
    source = play_messages(
        graph,
        log,
        [
            record_to_pdu({"angles": []}),
            pmt.PMT_T,
            *(record_to_pdu({"angles": [angle]}) for angle in (float("nan"), 4)),
        ],
    )
    run(graph)
    del source
    assert log.path.read_text() == '{"angles":[4.0],"kind":"frame"}\n'


def assert_whole_lines(path):
    *lines, tail = path.read_text().split("\n")
    assert tail == ""
    assert [json.loads(line)["offset"] for line in lines] == list(range(0, 20 * len(lines), 20))
    assert len(lines) > 100


def test_a_killed_process_leaves_whole_lines(tmp_path):
    path = tmp_path / "log.jsonl"
    with subprocess.Popen([sys.executable, "-c", ENDLESS, path, str(2**30)]) as process:
        try:
            wait_until(lambda: path.exists() and path.stat().st_size > 100_000)
        finally:
            process.kill()
    assert_whole_lines(path)


def test_a_full_disk_ends_the_flowgraph_and_leaves_whole_lines(tmp_path):
    path = tmp_path / "log.jsonl"
    ended = subprocess.run(
        [sys.executable, "-c", ENDLESS, path, "1000000"], capture_output=True, text=True, timeout=60, check=True
    )
    assert f"File too large: '{path}'; the flowgraph stops" in ended.stdout + ended.stderr
    assert_whole_lines(path)


def test_a_pdu_that_csv_cannot_hold_does_not_end_the_log(tmp_path):
    good = record_to_pdu({"angles": [5.0]})
    bad = pmt.cons(pmt.to_pmt({"angle_std": {"a": 1}}), pmt.cdr(good))
    graph, log = gr.top_block(), sbldoa.bearing_log(tmp_path / "log.csv")
    source = play_messages(graph, log, [good, bad, good])
    run(graph)
    assert (log.failure, source.nitems_read(0), len(log.path.read_text().splitlines())) == (None, 1, 3)


def test_bearings_that_wait_for_a_position_reach_the_log_when_the_flowgraph_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(GpsdClient, "start", lambda _: None)
    monkeypatch.setattr(GpsdClient, "wait_for_report", lambda _: 3600.0)
    monkeypatch.setattr(GpsdClient, "stop", lambda _: time.sleep(0.1))  # so the station is the last to stop
    graph, station, tracker = gr.top_block(), sbldoa.station(gpsd="127.0.0.1"), sbldoa.bearing_tracker()
    bearings, tracks = (sbldoa.bearing_log(tmp_path / name) for name in ("bearings.jsonl", "tracks.jsonl"))
    graph.msg_connect(station, "angles", bearings, "angles")
    graph.msg_connect(station, "angles", tracker, "angles")
    graph.msg_connect(tracker, "tracks", tracks, "angles")
    graph.start()
    for second in range(20):
        frame = {"angles": [20.0], "angle_std": [1.0], "power_db": [0.0], "rx_time": (second, 0.0)}
        post(station, "angles", record_to_pdu(frame))
    graph.stop()
    graph.wait()
    assert [len(log.path.read_text().splitlines()) for log in (bearings, tracks)] == [20, 20]
