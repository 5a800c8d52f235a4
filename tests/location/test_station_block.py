# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The station block, with fixed values, a route, and a real gpsd on loopback."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.blocks.messages import pdu_to_record, record_to_pdu
from gnuradio.sbldoa.core.location.geodesy import geodesic

import flowgraphs
from places import HOME, NOON, nmea, place, sentence


def stamped(block, records):
    graph = gr.top_block()
    _source = flowgraphs.play_messages(graph, block, list(map(record_to_pdu, records)))
    sink = flowgraphs.collect(graph, block)
    flowgraphs.run(graph)
    return flowgraphs.records(sink)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_fixed_station_adds_its_keys_and_keeps_the_rest():
    (record,) = stamped(
        sbldoa.station("roof", "48.2 N, 11.6 W", 350), [{"angles": [20.0], "offset": 4, "station": "old"}]
    )
    place = {"latitude": HOME[0], "longitude": HOME[1], "heading": 350, "compass": [10], "moving": False}
    assert record == {"angles": [20], "offset": 4, "station": "roof", **place}


def test_commands_move_a_station():
    graph, block = gr.top_block(), sbldoa.station()
    graph.msg_connect(blocks.message_strobe(record_to_pdu({"angles": [20.0]}), 5), "strobe", block, "angles")
    sink = flowgraphs.collect(graph, block)
    for command in ({"position": (95.0, 0.0)}, {"name": "x"}, {"position": HOME}, {"heading": 5}):
        flowgraphs.post(block, "command", pmt.to_pmt(command))
    graph.start()
    flowgraphs.wait_until(lambda: sink.num_messages() > 2)
    graph.stop()
    graph.wait()
    last = flowgraphs.records(sink)[-1]
    assert (last["latitude"], last["compass"], block.failure) == (HOME[0], [25], None)


def test_a_route_is_looked_up_at_each_signals_middle():
    route = sbldoa.Route(NOON + np.arange(9), *place(10.0 * np.arange(9), 0.0))
    frames = [{"angles": [5.0], "rx_time": (int(NOON) + n, 0.5), "duration": 3.0} for n in (1, 60)]
    during, after, untimed = stamped(sbldoa.station(track=route), [*frames, {"angles": [5.0]}])
    assert geodesic((during["latitude"], during["longitude"]), place(30.0, 0.0))[2] < 0.01
    assert during["compass"] == pytest.approx([95], abs=0.01)
    assert (after.keys(), untimed.keys()) == (frames[1].keys(), {"angles"})


def test_without_gpsd_every_bearing_still_goes_on():
    frames = [{"angles": [float(n)]} for n in range(50)]
    assert stamped(sbldoa.station(gpsd=f"127.0.0.1:{free_port()}"), frames) == frames


@contextmanager
def gpsfake(log, port):
    command = ["gpsfake", "-q", "-1", "-c", "0.1", "-P", str(port), log]
    path = os.environ["PATH"] + ":/usr/sbin"
    with subprocess.Popen(
        command, env=os.environ | {"PATH": path, "TMPDIR": str(log.parent)}, start_new_session=True
    ) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def test_a_real_gpsds_compass_gives_a_heading_at_rest(tmp_path):
    port, log = free_port(), tmp_path / "boat.nmea"
    log.write_text("".join(nmea(NOON + n / 3, *HOME, 0, 77) + sentence("GPHDT,350.0,T") for n in range(300)))
    graph, block = gr.top_block(), sbldoa.station(gpsd=f"127.0.0.1:{port}")
    graph.msg_connect(blocks.message_strobe(record_to_pdu({"angles": [20.0]}), 50), "strobe", block, "angles")
    sink = flowgraphs.collect(graph, block)

    def placed():
        return [record for record in flowgraphs.records(sink) if {"compass", "latitude"} <= record.keys()]

    with gpsfake(log, port):
        graph.start()
        try:
            flowgraphs.wait_until(placed)
        finally:
            graph.stop()
            graph.wait()
    assert {round(record["compass"][0], 1) for record in placed()} == {10}


def test_a_real_gpsd_is_followed_lost_and_found_again(tmp_path, capfd):
    port, log = free_port(), tmp_path / "drive.nmea"
    log.write_text("".join(nmea(NOON + n / 5, *place(2.0 * n, 0.0), 10, 90) for n in range(600)))
    graph, block = gr.top_block(), sbldoa.station(gpsd=f"127.0.0.1:{port}")
    graph.msg_connect(blocks.message_strobe(record_to_pdu({"angles": [20.0]}), 20), "strobe", block, "angles")
    sink = flowgraphs.collect(graph, block)

    def latest():
        return pdu_to_record(sink.get_message(sink.num_messages() - 1)) if sink.num_messages() else {}

    graph.start()
    try:
        for _ in range(2):
            with gpsfake(log, port):
                flowgraphs.wait_until(lambda: latest().get("heading_std", 9) < 1 and latest()["longitude"] > -11.5998)
            flowgraphs.wait_until(lambda: "latitude" not in latest())
    finally:
        graph.stop()
        graph.wait()
    placed = [record for record in flowgraphs.records(sink) if "compass" in record]
    assert all(record["latitude"] == pytest.approx(HOME[0], abs=1e-5) for record in placed)
    assert all(record["compass"] == pytest.approx([110], abs=0.1) for record in placed)
    assert len({record["longitude"] for record in placed}) > 20  # more than there were reports
    said = "".join(capfd.readouterr())
    assert (said.count("has a fix"), said.count("cannot be reached")) == (2, 3)
