# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Blocks outlive the user's references to them, and run again after a stop or a lock."""

import gc
import json
import subprocess
import sys
import weakref
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.blocks.support.tags import radio_tags

from flowgraphs import collect, feed, finish, records, run, wait_until
from receivers import noise, tags_on

PAIR = sbldoa.Array.linear(2)
SAMPLES = noise(np.random.default_rng(0), 2, 20_000).astype(np.complex64)
TAGS = [*radio_tags(0, (5, 0.0), 1e6, 9e8), *radio_tags(15_000, (9, 0.0), 1e6, 9e8)]


def run_another():
    graph = gr.top_block()
    graph.connect(blocks.vector_source_c([1, 2], False, 2), sbldoa.alternating_sbl(PAIR, 10))
    run(graph)
    gc.collect()


def test_blocks_are_kept_until_a_later_flowgraph_has_ended(tmp_path):
    def build():
        chain = [sbldoa.calibrator(2), sbldoa.channel_selector(2, bandwidth=1e6), sbldoa.doa_estimator(PAIR, 1000)]
        log = sbldoa.bearing_log(tmp_path / "log.jsonl")
        feed(graph, chain[0], SAMPLES)
        for source, sink in pairwise(chain):
            for port in range(2):
                graph.connect((source, port), (sink, port))
        graph.msg_connect(chain[-1], "angles", log, "angles")
        return weakref.WeakSet([*chain, log])

    graph = gr.top_block()
    alive = build()
    run_another()
    assert len(alive) == 4
    run(graph)
    assert len((tmp_path / "log.jsonl").read_text().splitlines()) == 20
    gc.collect()
    assert len(alive) == 4
    run_another()
    assert not alive


def test_gnu_radios_own_classes_are_left_as_they_are():
    sbldoa.band_survey(PAIR, 1e6)
    for name in ("connect", "disconnect", "msg_connect", "msg_disconnect"):
        assert "sbldoa" not in getattr(gr.hier_block2, name).__code__.co_filename


@pytest.mark.parametrize("make", [sbldoa.band_survey, sbldoa.source_extractor])
def test_our_hierarchical_blocks_need_no_reference(make):
    graph, block = gr.top_block(), make(PAIR)
    sources = feed(graph, block, SAMPLES, TAGS)
    if make is sbldoa.source_extractor:
        graph.connect(block, blocks.null_sink(gr.sizeof_gr_complex))
    del block
    run_another()
    run(graph)
    assert sources[0].nitems_written(0) == SAMPLES.shape[1]


def test_a_web_console_needs_no_reference_to_fill_its_store(tmp_path):
    graph, survey = gr.top_block(), sbldoa.band_survey(PAIR)
    feed(
        graph, survey, SAMPLES + 3 * np.exp(1j * np.arange(SAMPLES.shape[1])), radio_tags(0, (18 * 10**8, 0), 1e6, 9e8)
    )
    graph.msg_connect(survey, "angles", sbldoa.web_console(0, store=tmp_path / "station.db"), "angles")
    gc.collect()
    run(graph)
    with sbldoa.Store(tmp_path / "station.db", read_only=True) as store:
        wait_until(store.transmissions, 10)
        assert [each.frequency for each in store.transmissions()] == [pytest.approx(9e8 + 1e6 / 2 / np.pi, abs=1e3)]


def test_a_block_that_is_disconnected_while_running_lasts_until_the_unlock():
    graph, source, sink = gr.top_block(), blocks.null_source(16), blocks.null_sink(16)
    block = sbldoa.alternating_sbl(PAIR, 1000)
    graph.connect(source, sink)
    graph.connect(source, block)
    graph.start()
    graph.lock()
    graph.disconnect(source, block)
    alive, block = weakref.ref(block), None
    gc.collect()
    was_kept = alive() is not None
    graph.unlock()
    graph.stop()
    graph.wait()
    run_another()
    assert (was_kept, alive()) == (True, None)


def test_a_block_inside_a_users_hierarchical_block_is_kept_with_it():
    def augmenter():
        outer = gr.hier_block2("outer", gr.io_signature(1, 1, 16), gr.io_signature(1, 1, 32))
        outer.connect(outer, block := sbldoa.noncircular_augment(2), outer)
        alive.add(block)
        return outer

    graph, sink, alive = gr.top_block(), blocks.vector_sink_c(4), weakref.WeakSet()
    graph.connect(blocks.vector_source_c([1, 2], False, 2), augmenter(), sink)
    gc.collect()
    assert len(alive) == 1
    run(graph)
    assert sink.data() == [2, 1, 1, 2]


def test_a_programs_first_block_may_be_made_inside_connect_and_run_twice():
    program = """
import gc
from gnuradio import sbldoa
from gnuradio import blocks, gr
graph, source, pair = gr.top_block(), blocks.vector_source_c([1] * 200, False, 2), sbldoa.Array.linear(2)
graph.connect(source, sbldoa.alternating_sbl(pair, 10))
for _ in range(2):
    gc.collect()
    source.rewind()
    graph.run()
    print(source.nitems_written(0))
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=True)
    assert ended.stdout.split().count("100") == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: sbldoa.calibrator(2, sbldoa.Calibration([1, 1j], [0, 9])),
        lambda: sbldoa.channel_selector(2, 1e6, 2e5, 1e5),
    ],
    ids=["calibrator", "channel_selector"],
)
def test_a_second_run_gives_what_the_first_did(make, capfd):
    graph, block, sinks = gr.top_block(), make(), [blocks.vector_sink_c() for _ in SAMPLES]
    sources = feed(graph, block, SAMPLES, TAGS)
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    runs = []
    for _ in range(2):
        run(graph)
        runs.append([(np.array(sink.data()), tags_on(sink)) for sink in sinks])
        for source, sink in zip(sources, sinks, strict=True):
            source.rewind()
            sink.reset()
    for (first, first_tags), (second, second_tags) in zip(*runs, strict=True):
        np.testing.assert_allclose(second, first, atol=1e-5)
        assert second_tags == first_tags
    assert "warning" not in "".join(capfd.readouterr())


def test_bearings_go_on_through_a_channel_selector_after_a_lock():
    graph, selector, estimator = gr.top_block(), sbldoa.channel_selector(2), sbldoa.doa_estimator(PAIR, 100)
    sources = feed(graph, selector, SAMPLES, TAGS, repeat=True)
    for port in range(2):
        graph.connect((selector, port), (estimator, port))
    sink = collect(graph, estimator)
    graph.start()
    wait_until(lambda: sink.num_messages() > 100)
    graph.lock()
    for port, source in enumerate(sources):
        graph.disconnect(source, (selector, port))
    feed(graph, selector, SAMPLES)
    graph.unlock()
    finish(graph)
    untimed = [record["offset"] for record in records(sink) if "rx_time" not in record]
    assert untimed == list(range(0, 2400, 100))


def test_a_recording_claims_no_time_for_an_untagged_second_run(tmp_path):
    sink = sbldoa.recording_sink(tmp_path / "x", PAIR)
    for tags in (radio_tags(0, (1_800_000_000, 0.0), 1e6), ()):
        graph = gr.top_block()
        feed(graph, sink, SAMPLES, tags)
        run(graph)
    captures = json.loads(Path(sink.paths[0]).read_text())["captures"]
    assert ["core:datetime" in capture for capture in captures] == [True, False]


def sample_buffers():
    """GNU Radio maps each one twice, from whichever kind of shared memory it has chosen."""
    return sum(line.split()[1] == "rw-s" for line in Path("/proc/self/maps").read_text().splitlines())


@pytest.mark.parametrize(
    "make",
    [
        lambda: sbldoa.band_survey(PAIR, 1e6),
        lambda: sbldoa.listener(PAIR, 1e6, stream=True),
        lambda: sbldoa.web_console(0, array=PAIR, samp_rate=1e6),
    ],
    ids=["band_survey", "listener", "web_console"],
)
def test_flowgraphs_that_have_ended_give_back_their_buffers(make):
    def buffers_after_one():
        graph, block = gr.top_block(), make()
        feed(graph, block, SAMPLES)
        if block.output_signature().min_streams():
            graph.connect(block, blocks.null_sink(gr.sizeof_float))
        graph.start()
        graph.stop()
        graph.wait()
        del graph, block
        run_another()
        gc.collect()
        return sample_buffers()

    assert buffers_after_one() >= buffers_after_one() >= buffers_after_one()
