# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Records that our blocks hand to each other are those that the PDUs hold."""

import json
from unittest import mock

import pmt
import pytest
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks import records as handing
from gnuradio.sbldoa.blocks.messages import ANGLES
from gnuradio.sbldoa.blocks.support.tags import radio_tags
from gnuradio.sbldoa.simulation import paper_scene, simulate

from flowgraphs import collect, feed, records, run

BETWEEN = {
    "station": lambda: (sbldoa.station("roof", (50, 8), 90), "angles"),
    "tracker": lambda: (sbldoa.bearing_tracker(heading=10), "tracks"),
}


def logged_and_published(path, between):
    scene, graph, log = paper_scene(), gr.top_block(), sbldoa.bearing_log(path)
    block, port = sbldoa.doa_estimator(scene.array, 20, station="mast"), "angles"
    feed(graph, block, simulate(scene, 600, seed=1).samples, radio_tags(100, (5, 0.25), 1e6, 450e6))
    for following, output in between:
        graph.msg_connect(block, port, following, "angles")
        block, port = following, output
    graph.msg_connect(block, port, log, "angles")
    sink = collect(graph, block, port)
    run(graph)
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()], records(sink)


@pytest.mark.parametrize("chain", ["", "station", "tracker", "station tracker", "tracker station station tracker"])
def test_a_log_holds_what_was_published_though_no_pdu_is_read(tmp_path, chain):
    with mock.patch.object(handing, "pdu_to_record") as read:
        logged, published = logged_and_published(tmp_path / "log.jsonl", [BETWEEN[name]() for name in chain.split()])
    assert len(logged) == 30
    assert repr(logged) == repr(published)
    read.assert_not_called()


class Mirror(gr.basic_block):
    """Someone else's block, which changes each PDU in place."""

    def __init__(self):
        super().__init__("mirror", None, None)
        self.message_port_register_in(ANGLES)
        self.message_port_register_out(ANGLES)
        self.set_msg_handler(ANGLES, self.on_angles)

    def on_angles(self, pdu):
        pmt.set_cdr(pdu, pmt.init_f32vector(1, [42]))
        self.message_port_pub(ANGLES, pdu)


def test_a_pdu_that_another_block_has_changed_in_place_is_read(tmp_path):
    mirror = Mirror()
    logged, _ = logged_and_published(tmp_path / "log.jsonl", [(mirror, "angles")])
    assert [record["angles"] for record in logged] == [[42]] * 30
