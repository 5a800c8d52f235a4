# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pmt
import pytest
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks.support.tags import radio_tags

from flowgraphs import feed, post, run, wait_until
from receivers import noise, splitter_capture

ARRAY = sbldoa.Array.linear(4)
START = radio_tags(0, (100, 0.0), 1e6, 1e9)


def play(block, samples, tags=START):
    graph = gr.top_block()
    feed(graph, block, samples, tags)
    block.set_max_noutput_items(300)
    run(graph)
    assert block.failure is None


def test_nothing_is_written_until_it_is_asked(tmp_path):
    play(sbldoa.sweep_recorder(tmp_path / "sweep", ARRAY), splitter_capture())
    assert not list(tmp_path.iterdir())


def test_each_request_adds_one_capture_with_its_bearing(tmp_path):
    block, graph = sbldoa.sweep_recorder(tmp_path / "sweep", ARRAY, 10, 1000, 1e6, 1e9), gr.top_block()
    feed(graph, block, splitter_capture(), repeat=True)
    requests = [
        lambda: (block.set_trigger(1), block.set_trigger(1), block.set_bearing(20)),
        lambda: post(block, "command", pmt.cons(pmt.intern("record"), pmt.PMT_T)),
        lambda: [post(block, "command", pmt.to_pmt({"record": value})) for value in ("north", -35)],
    ]
    graph.start()
    try:
        for count, request in enumerate(requests, 1):
            request()
            wait_until(lambda count=count: len(block.recorded) == count)
    finally:
        graph.stop()
        graph.wait()
    segments = sbldoa.open_recording(tmp_path / "sweep").segments
    assert [(each.bearing, each.snapshots, each.frequency) for each in segments] == [
        (bearing, 1000, 1e9) for bearing in (10, 20, -35)
    ]


def test_a_capture_starts_again_after_a_retune(tmp_path):
    block, samples = sbldoa.sweep_recorder(tmp_path / "sweep", ARRAY, 10, 1000), splitter_capture()
    block.record()
    play(block, samples, [*START, *radio_tags(700, frequency=2e9)])
    recording = sbldoa.open_recording(tmp_path / "sweep")
    np.testing.assert_array_equal(recording.read(), samples[:, 700:1700])
    assert (recording.segments[0].frequency, float(recording.segments[0].time)) == (2e9, pytest.approx(100.0007))


def test_an_empty_capture_is_said_to_be_so_and_an_earlier_sweep_stays(tmp_path, capfd):
    for _ in range(2):
        block = sbldoa.sweep_recorder(tmp_path / "sweep", ARRAY, 10, 1000)
        block.record()
        play(block, noise(np.random.default_rng(0), 4, 2000))
    assert block.paths == [str(tmp_path / "sweep-1.sigmf-meta")]
    assert "at 10 degrees, but it holds no signal" in "".join(capfd.readouterr())
