# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Stations and the locator in a flowgraph."""

import json

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.blocks.messages import message_to_fixes, message_to_geojson, record_to_pdu
from gnuradio.sbldoa.core.location.geodesy import geodesic

import flowgraphs
from places import HOME, metres_off, place

ROOFS = [(place(-3e3, 0.0), 10.0), (place(2e3, 4e3), 200.0), (place(1e3, -5e3), 300.0)]


def frame(position, heading):
    return record_to_pdu({"angles": [geodesic(position, HOME)[0] - heading], "angle_std": [0.1], "frequency": 1e8})


def test_several_stations_give_a_last_message_and_a_file_that_replaces_none(tmp_path):
    (tmp_path / "fixes.json").write_text("precious")
    graph, locator, sources = gr.top_block(), sbldoa.locator(path=tmp_path / "fixes.json", names={1e8: "Bär"}), []
    for position, heading in ROOFS:
        station = sbldoa.station(position=position, heading=heading)
        sources.append(flowgraphs.play_messages(graph, station, [pmt.PMT_T, *[frame(position, heading)] * 100]))
        graph.msg_connect(station, "angles", locator, "angles")
    sink = flowgraphs.collect(graph, locator, "fixes")
    flowgraphs.run(graph)
    last = pmt.deserialize_str(pmt.serialize_str(flowgraphs.messages(sink)[-1]))
    (fix,) = message_to_fixes(last)
    assert ([fix], fix.frequency, fix.bearings, fix.name) == (locator.fixes(), 1e8, 300, "Bär")
    assert metres_off(fix, HOME) < 1
    features = json.loads(locator.path.read_text())["features"]
    assert [each["properties"]["kind"] for each in features] == ["fix", "ellipse", *["probability"] * 3]
    assert message_to_geojson(last) == locator.path.read_text()
    point, ellipse = (each["geometry"]["coordinates"] for each in features[:2])
    assert point == pytest.approx(HOME[::-1], abs=1e-5)
    reaches = geodesic(HOME, np.transpose(ellipse[0])[::-1])[2]
    assert (reaches.max(), reaches.min()) == pytest.approx((fix.major_m, fix.minor_m), abs=1)
    assert (tmp_path / "fixes.json").read_text() == "precious"


def test_a_running_locator_says_why_it_has_no_fix():
    graph, locator = gr.top_block(), sbldoa.locator()
    graph.msg_connect(blocks.message_strobe(frame(*ROOFS[0]), 10), "strobe", locator, "angles")
    sink = flowgraphs.collect(graph, locator, "fixes")
    graph.start()
    try:
        flowgraphs.wait_until(sink.num_messages)
    finally:
        graph.stop()
        graph.wait()
    assert [message_to_fixes(each).reason for each in flowgraphs.messages(sink)] == [
        "no bearing has the station's position"
    ]


def test_one_bearing_gives_a_map_and_a_way_to_go_until_a_command_starts_afresh():
    graph, locator, ((latitude, longitude), _) = gr.top_block(), sbldoa.locator(), ROOFS[0]
    sink = flowgraphs.collect(graph, locator, "fixes")

    def latest():
        return [
            each["properties"]
            for message in flowgraphs.messages(sink)[-1:]
            for each in json.loads(message_to_geojson(message))["features"]
        ]

    record = {"angles": [70.0], "heading": 100.0, "latitude": latitude, "longitude": longitude, "frequency": 1e8}
    flowgraphs.post(locator, "angles", record_to_pdu(record))
    graph.start()
    try:
        flowgraphs.wait_until(latest)
        assert [each["kind"] for each in latest()] == ["direction", *["probability"] * 3]
        assert latest()[0]["direction"] == pytest.approx(170, abs=4)
        flowgraphs.post(locator, "command", pmt.to_pmt({"forget": 1e8}))
        flowgraphs.wait_until(lambda: not latest())
    finally:
        graph.stop()
        graph.wait()
