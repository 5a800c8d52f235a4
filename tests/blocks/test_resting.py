# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""GNU Radio makes a source that has nothing to give wait for readers inside `work`, so no block may sleep there."""

import time
import traceback

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa

from flowgraphs import post, run, stream_sources
from scenes import noise

ARRAY = sbldoa.Array.linear(3)


@pytest.mark.parametrize(
    ("make", "outputs"),
    [
        (lambda: sbldoa.doa_estimator(ARRAY, 100), 0),
        (lambda: sbldoa.band_survey(ARRAY, 1e5), 0),
        (lambda: sbldoa.channel_selector(3, 1e5, 0, 1e4), 3),
    ],
    ids=["estimator", "survey", "selector"],
)
def test_a_block_lets_samples_gather_outside_work(make, outputs, monkeypatch):
    sleepers, sleep = set(), time.sleep

    def noted_sleep(seconds):
        sleepers.update(frame.name for frame in traceback.extract_stack())
        sleep(seconds)

    monkeypatch.setattr(time, "sleep", noted_sleep)
    graph, block = gr.top_block(), make()
    for port, source in enumerate(stream_sources(noise(np.random.default_rng(1), 3, 30_000))):
        throttle = blocks.throttle(gr.sizeof_gr_complex, 1e5)
        throttle.set_max_noutput_items(500)
        graph.connect(source, throttle, (block, port))
    for port in range(outputs):
        graph.connect((block, port), blocks.null_sink(gr.sizeof_gr_complex))
    run(graph)
    assert "_on_rest" in sleepers
    assert "general_work" not in sleepers


def test_a_command_that_comes_during_a_rest_is_obeyed_before_the_next_samples(monkeypatch):
    """The scheduler's order of ports follows their addresses in memory, so the rest is taken here without it."""
    block = sbldoa.doa_estimator(ARRAY, 100)
    monkeypatch.setattr(time, "sleep", lambda _: post(block, "command", pmt.to_pmt({"snapshots": 200})))
    block._on_rest(pmt.PMT_NIL)
    assert block.settings.snapshots == 200
