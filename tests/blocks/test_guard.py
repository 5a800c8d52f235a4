# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Failures end the flowgraph, and slow listeners hold the estimators back."""

import threading
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.blocks.messages import ANGLES, record_to_pdu
from gnuradio.sbldoa.blocks.support.guard import Guard, guarded_handler

from flowgraphs import collect, feed, play_messages, records, run

PAIR = sbldoa.Array.linear(2)


class listener(Guard, gr.basic_block):
    def __init__(self, act):
        gr.basic_block.__init__(self, "listener", None, None)
        self.act = act
        self.listen(ANGLES, self._on_message)
        self.offer(ANGLES)

    @guarded_handler
    def _on_message(self, message):
        self.act(message)
        self.message_port_pub(ANGLES, message)


def break_down(*_):
    raise OSError("out of order")


def test_a_failure_in_work_ends_an_endless_flowgraph(monkeypatch):
    monkeypatch.setattr(sbldoa.Estimator, "process", break_down)
    graph, block = gr.top_block(), sbldoa.doa_estimator(PAIR, 20)
    for source in feed(graph, block, np.ones((2, 100), complex), repeat=True):
        graph.connect(source, blocks.null_sink(gr.sizeof_gr_complex))
    run(graph)
    assert str(block.failure) == "out of order"


def test_a_failure_two_messages_downstream_ends_it_too():
    graph, block = gr.top_block(), sbldoa.doa_estimator(PAIR, 20)
    relay, broken = listener(lambda _: None), listener(break_down)
    feed(graph, block, np.zeros((2, 100), complex), repeat=True)
    graph.msg_connect(block, "angles", relay, "angles")
    graph.msg_connect(relay, "angles", broken, "angles")
    run(graph)
    assert (block.failure, relay.failure, str(broken.failure)) == (None, None, "out of order")


def test_a_bad_message_is_dropped_and_logged_once(capfd):
    graph, block = gr.top_block(), sbldoa.station()
    play_messages(graph, block, [pmt.PMT_T, pmt.PMT_T, record_to_pdu({"angles": [7.0]})])
    sink = collect(graph, block)
    run(graph)
    assert (records(sink), block.failure) == ([{"angles": [7.0]}], None)
    assert "".join(capfd.readouterr()).count("message dropped") == 1


@pytest.mark.parametrize("mistake", [TypeError, KeyError, ValueError, ZeroDivisionError])
def test_a_programming_error_is_a_failure_and_no_dropped_message(mistake, monkeypatch, capfd):
    def update(*_, **__):
        raise mistake("ours")

    monkeypatch.setattr(sbldoa.Tracker, "update", update)
    graph, block, tracker = gr.top_block(), sbldoa.doa_estimator(PAIR, 20), sbldoa.bearing_tracker()
    feed(graph, block, np.zeros((2, 100), complex), repeat=True)
    graph.msg_connect(block, "angles", tracker, "angles")
    run(graph)
    said = "".join(capfd.readouterr())
    assert (type(tracker.failure), mistake.__name__ in said, "dropped" in said) == (mistake, True, False)
    assert mistake is ValueError or "in update" in said


def test_a_programming_error_in_a_command_is_a_failure_too(monkeypatch, capfd):
    monkeypatch.setattr(sbldoa.bearing_tracker, "set_heading", lambda _, heading: heading and len(heading))
    graph, tracker = gr.top_block(), sbldoa.bearing_tracker()
    play_messages(graph, tracker, [pmt.to_pmt({"heading": 5.0})], "command")
    run(graph)
    said = "".join(capfd.readouterr())
    assert (type(tracker.failure), "Traceback" in said, "dropped" in said) == (TypeError, True, False)


def test_a_blocks_log_takes_no_warning_from_another_thread(capfd):
    def warn_in_both():
        sbldoa.Array.linear(4, 0.6)
        other = threading.Thread(target=sbldoa.Array.linear, args=(4, 0.7))
        other.start()
        other.join()

    with pytest.warns(UserWarning, match="0.7 wavelengths") as caught, listener(print).logging_warnings():
        warn_in_both()
    said = "".join(capfd.readouterr())
    assert (len(caught), "0.6 wavelengths" in said, "0.7 wavelengths" in said) == (1, True, False)


def test_a_listener_outlasts_the_first_of_two_publishers():
    seen = []
    graph, both = gr.top_block(), listener(seen.append)
    estimators = {frames: sbldoa.doa_estimator(PAIR, 20) for frames in (1, 5000)}
    for frames, estimator in estimators.items():
        feed(graph, estimator, np.zeros((2, 20 * frames), complex))
        graph.msg_connect(estimator, "angles", both, "angles")
    run(graph)
    assert len(seen) == 5001


def test_a_listener_does_not_wait_for_the_publisher_of_an_earlier_flowgraph():
    seen = []
    reused, estimators = listener(seen.append), [sbldoa.doa_estimator(PAIR, 20) for _ in range(2)]
    for estimator in estimators:
        graph = gr.top_block()
        feed(graph, estimator, np.zeros((2, 60), complex))
        graph.msg_connect(estimator, "angles", reused, "angles")
        run(graph, timeout=5)
    assert len(seen) == 6


def test_a_slow_listener_loses_nothing_and_its_queue_stays_short():
    queued = []

    def dawdle(_):
        queued.append(slow.nmsgs(ANGLES))
        time.sleep(0.001 if len(queued) < 300 else 0)

    graph, block, slow = gr.top_block(), sbldoa.doa_estimator(PAIR, 1), listener(dawdle)
    feed(graph, block, np.zeros((2, 10_000), complex))
    graph.msg_connect(block, "angles", slow, "angles")
    run(graph)
    assert len(queued) == 10_000
    assert max(queued) < 7000
