# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings as float streams."""

import itertools

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.blocks.messages import record_to_pdu

from flowgraphs import play_messages, run


def streams(block, sent):
    graph, sinks = gr.top_block(), [blocks.vector_sink_f(), blocks.vector_sink_f()]
    source = play_messages(graph, block, sent)
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    run(graph)
    del source
    return np.transpose([sink.data() for sink in sinks])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[30, -10], [5, np.nan], [np.nan, np.nan]]),
        ({"sort": True, "fill": -999}, [[-10, 30], [5, -999], [-999, -999]]),
    ],
)
def test_each_pdu_gives_one_sample_on_each_output(options, expected):
    pdus = [record_to_pdu({"angles": angles}) for angles in ([30, -10, -50], [5], [])]
    np.testing.assert_array_equal(streams(sbldoa.angles_to_stream(2, **options), [pmt.PMT_T, *pdus]), expected)


def test_more_pdus_than_a_buffer_holds_all_come_out():
    pdus = [record_to_pdu({"angles": [index, 0]}) for index in range(40_000)]
    np.testing.assert_array_equal(streams(sbldoa.angles_to_stream(2), pdus)[:, 0], np.arange(40_000))


@pytest.mark.parametrize("tracked", [False, True])
def test_a_head_downstream_ends_an_endless_flowgraph_each_time_it_runs(tracked):
    array, graph = sbldoa.Array.linear(4), gr.top_block()
    source, estimator = sbldoa.array_simulator(array, [20]), sbldoa.doa_estimator(array, 256)
    stream, head, sink = sbldoa.angles_to_stream(), blocks.head(gr.sizeof_float, 50), blocks.vector_sink_f()
    for port in range(4):
        graph.connect((source, port), (estimator, port))
    chain = [estimator, *([sbldoa.bearing_tracker()] if tracked else []), stream]
    for sender, receiver in itertools.pairwise(chain):
        graph.msg_connect(sender, "angles" if sender is estimator else "tracks", receiver, "angles")
    stream.set_max_output_buffer(0, 1024)  # a source learns of the end only once its buffer is full
    graph.connect(stream, head, sink)
    for runs in (1, 2):
        head.reset()
        run(graph)
        assert len(sink.data()) == 50 * runs
        assert sink.data()[-1] == pytest.approx(20, abs=1)
