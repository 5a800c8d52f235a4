# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Helpers for tests that run real flowgraphs."""

import threading
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr
from gnuradio.sbldoa.blocks.messages import pdu_to_record
from gnuradio.sbldoa.blocks.support.lifetime import Kept


def run(graph, timeout=30):
    """Run a flowgraph to its end, and fail the test if it does not get there."""
    graph.start()
    finish(graph, timeout)


def finish(graph, timeout=30):
    """Wait for a started flowgraph to end by itself."""
    waiter = threading.Thread(target=graph.wait, daemon=True)
    waiter.start()
    waiter.join(timeout)
    if waiter.is_alive():
        graph.stop()
        waiter.join(5)
        pytest.fail(f"the flowgraph was still running after {timeout} s")


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.005)


def stream_sources(samples, tags=(), repeat=False):
    """One source for each row of (elements, n), all with the same tags, as a USRP Source gives."""
    return [blocks.vector_source_c(row.tolist(), repeat, 1, list(tags)) for row in np.asarray(samples)]


def snapshot_source(samples, tags=(), repeat=False):
    """A snapshot stream of (elements, n)."""
    return blocks.vector_source_c(np.asarray(samples).T.ravel().tolist(), repeat, len(samples), list(tags))


def feed(graph, block, samples, tags=(), repeat=False):
    """Connect (elements, n) samples to a block's inputs: one each, or a single snapshot stream."""
    snapshots = block.input_signature().sizeof_stream_item(0) > np.dtype(np.complex64).itemsize
    sources = [snapshot_source(samples, tags, repeat)] if snapshots else stream_sources(samples, tags, repeat)
    for port, source in enumerate(sources):
        graph.connect(source, (block, port))
    return sources


def collect(graph, block, port="angles"):
    """A sink that stores what `block` publishes on `port`; `messages` and `records` read it."""
    sink = blocks.message_debug()
    graph.msg_connect(block, port, sink, "store")
    return sink


def messages(sink):
    return [sink.get_message(i) for i in range(sink.num_messages())]


def records(sink):
    return [pdu_to_record(pdu) for pdu in messages(sink)]


def post(block, port, message):
    block.to_basic_block()._post(pmt.intern(port), message)


def post_done(block):
    """Tell a block that has only message ports to end once it has handled what it was sent."""
    post(block, "system", pmt.cons(pmt.intern("done"), pmt.from_long(1)))


def records_from(block, samples, tags=()):
    """Stream (elements, n) samples into `block`, and return the records of its `angles` port."""
    graph = gr.top_block()
    feed(graph, block, samples, tags)
    sink = collect(graph, block)
    run(graph)
    return records(sink)


def play_messages(graph, block, sent, port="angles"):
    """Connect a source that publishes `sent` to `block` and then ends."""
    source = _MessageSource(sent)
    graph.connect(blocks.vector_source_b([0]), source)
    graph.msg_connect(source, "out", block, port)
    return source


class _MessageSource(Kept, gr.sync_block):
    def __init__(self, sent):
        gr.sync_block.__init__(self, "message_source", [np.uint8], None)
        self.message_port_register_out(pmt.intern("out"))
        self._sent = sent

    def work(self, input_items, output_items):
        for message in self._sent:
            self.message_port_pub(pmt.intern("out"), message)
        return 1
