# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The estimator blocks on live streams: falling behind, and changes while running."""

import queue
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.blocks.support.calibration_message import calibration_to_message
from gnuradio.sbldoa.blocks.support.tags import make_tag, radio_tags
from gnuradio.sbldoa.simulation import Scene, simulate

from flowgraphs import collect, feed, finish, post, records, run, snapshot_source, wait_until

LINE = sbldoa.Array.linear(4)
SAMPLES = simulate(Scene(LINE, (30, -20), "qpsk", powers_db=(0, -6), gsnr_db=40), 1000, seed=1).samples


@pytest.fixture
def slow_solver(monkeypatch):
    """Stands for a machine that needs 4 ms a frame."""
    process = sbldoa.Estimator.process

    def slowly(estimator, frames):
        time.sleep(0.004 * len(frames))
        return process(estimator, frames)

    monkeypatch.setattr(sbldoa.Estimator, "process", slowly)


def play_live(block, frames, frames_per_second, tags=()):
    """Stream frames of 100 samples in real time, and return the records."""
    graph, size = gr.top_block(), 4 * gr.sizeof_gr_complex
    throttle = blocks.throttle(size, 100.0 * frames_per_second)
    throttle.set_max_noutput_items(100)
    graph.connect(snapshot_source(SAMPLES, tags, repeat=True), blocks.head(size, 100 * frames), throttle, block)
    sink = collect(graph, block)
    run(graph)
    return records(sink)


@pytest.mark.usefixtures("slow_solver")
@pytest.mark.parametrize("bursts", [False, True])
def test_a_block_that_falls_behind_skips_whole_frames_and_counts_them(bursts):
    keys = {"sob": range(0, 1000, 100), "eob": range(99, 1000, 100)} if bursts else {}
    tags = [make_tag(offset, pmt.intern(key), pmt.PMT_T) for key, offsets in keys.items() for offset in offsets]
    block = sbldoa.alternating_sbl(LINE, 100, max_delay=0.1, burst_tags=tuple(keys) or None)
    found = play_live(block, frames=2000, frames_per_second=4000, tags=tags)
    assert len(found) + block.skipped == 2000
    assert 0 < len(found) < 1000
    assert [record["offset"] for record in found] == [100 * (i + record["skipped"]) for i, record in enumerate(found)]


@pytest.mark.usefixtures("slow_solver")
@pytest.mark.parametrize(("max_delay", "frames_per_second"), [(None, 4000), (5.0, 100)])
def test_nothing_is_skipped_without_need(max_delay, frames_per_second):
    block = sbldoa.alternating_sbl(LINE, 100, max_delay=max_delay)
    assert (len(play_live(block, 50, frames_per_second)), block.skipped) == (50, 0)


class tap(gr.sync_block):
    """Gives the snapshots that the test hands it, and ends at None."""

    def __init__(self):
        gr.sync_block.__init__(self, "tap", None, [(np.complex64, 4)])
        self.pieces = queue.SimpleQueue()

    def work(self, input_items, output_items):
        if (piece := self.pieces.get(timeout=30)) is None:
            return -1
        output_items[0][: piece.shape[1]] = piece.T
        return piece.shape[1]


def around_a_change(change):
    """The records of 400 samples that arrive after `change(block)`, when two and a half frames came before."""
    graph, source, block = gr.top_block(), tap(), sbldoa.alternating_sbl(LINE, 100)
    graph.connect(source, block)
    sink = collect(graph, block)
    graph.start()
    source.pieces.put(SAMPLES[:, :250])
    wait_until(lambda: sink.num_messages() == 2)
    change(block)
    wait_until(block.empty_handled_p)
    source.pieces.put(SAMPLES[:, 250:650])
    source.pieces.put(None)
    finish(graph)
    assert block.failure is None
    return records(sink)[2:]


def command(**entries):
    return lambda block: post(block, "command", pmt.to_pmt(entries))


def pair(key, value):
    return lambda block: post(block, "command", pmt.cons(pmt.intern(key), pmt.to_pmt(value)))


TURNED = sbldoa.Calibration(LINE.steering(30))  # moves a sine by -0.5


@pytest.mark.parametrize(
    ("change", "sines"),
    [
        (lambda block: block.set_sources(1), [0.5]),
        (command(sources=1), [0.5]),
        (pair("sources", 1.0), [0.5]),
        (command(sources="auto"), [0.5, -0.342]),
        (lambda block: block.set_array(sbldoa.Array.linear(4, 0.4)), [0.625, -0.428]),
        (command(array={"spacing": 0.4}), [0.625, -0.428]),
        (command(array={"positions": np.array([(0.5 * m, 0) for m in range(4)])}), [-0.5, 0.342]),
        (lambda block: block.set_calibration(TURNED), [0, -0.842]),
        (lambda block: post(block, "command", calibration_to_message(TURNED)), [0, -0.842]),
    ],
)
def test_a_change_applies_from_the_frame_under_way(change, sines):
    found = around_a_change(change)
    assert [record["offset"] for record in found] == [200, 300, 400, 500]
    np.testing.assert_allclose(np.sin(np.radians([record["angles"] for record in found])), [sines] * 4, atol=0.06)


@pytest.mark.parametrize(
    ("change", "offsets"),
    [
        (lambda block: block.set_snapshots(150), [200, 350, 500]),
        (pair("snapshots", 40), list(range(200, 611, 40))),
        (command(estimates_per_second=5.0, samp_rate=1500.0), [200, 500]),
    ],
)
def test_new_framing_loses_no_sample(change, offsets):
    assert [record["offset"] for record in around_a_change(change)] == offsets


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (command(sources=1, snapshots=-5), "snapshots must be from 1"),
        (command(source=1), "'source' is not one of the settings"),
        (command(array={"elements": 5}), "carry 4 elements"),
        (command(array={"pitch": 0.4}), "pitch"),
        (command(array=3), "or a dictionary of the arguments"),
        (command(calibration="no such file.json"), "no such file.json"),
        (lambda block: post(block, "command", pmt.from_long(1)), "expected a dictionary"),
        (lambda block: block.try_set("sources", 99), "sources is unchanged"),
    ],
)
def test_a_bad_change_is_logged_and_changes_nothing(change, words, capfd):
    found = around_a_change(change)
    assert [(record["offset"], len(record["angles"])) for record in found] == [(200, 2), (300, 2), (400, 2), (500, 2)]
    assert words in "".join(capfd.readouterr())


def test_a_setter_raises_and_keeps_the_old_settings():
    block = sbldoa.doa_estimator(LINE, 100, sources=1)
    with pytest.raises(ValueError, match="too many"):
        block.set_sources(99)
    assert block.settings.sources == 1


def test_changes_from_another_thread_leave_no_hole_in_the_stream():
    graph, block = gr.top_block(), sbldoa.doa_estimator(LINE, 500, sources=1)
    feed(graph, block, SAMPLES, repeat=True)
    sink = collect(graph, block)
    graph.start()
    for snapshots in (300, 700, 300, 500) * 2:
        block.change(snapshots=snapshots, sources=1 + snapshots // 600)
        count = sink.num_messages()
        wait_until(lambda before=count: sink.num_messages() > before)
    graph.stop()
    finish(graph)
    assert block.failure is None
    assert set(np.diff([record["offset"] for record in records(sink)])) <= {300, 500, 700}


def test_the_tuning_outlasts_a_lock_but_the_time_does_not():
    graph, block = gr.top_block(), sbldoa.doa_estimator(LINE, 500, sources=1, interleaved=True)
    first, second = snapshot_source(SAMPLES, radio_tags(0, (1, 0.0), 1e3, 9e8), True), snapshot_source(SAMPLES)
    graph.connect(first, block)
    sink = collect(graph, block)
    graph.start()
    wait_until(sink.num_messages)
    graph.lock()
    graph.disconnect(first, block)
    graph.connect(second, block)
    graph.unlock()
    finish(graph)
    assert [(record["offset"], record["frequency"], "rx_time" in record) for record in records(sink)[-2:]] == [
        (0, 9e8, False),
        (500, 9e8, False),
    ]
