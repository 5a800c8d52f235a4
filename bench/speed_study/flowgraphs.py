# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The blocks. Each figure is a whole flowgraph's CPU time, with its sources and the scheduler."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.simulation import Scene, paper_scene
from PyQt5.QtWidgets import QApplication

from markdown_tables import table

from .timing import KRAKEN, Frames, Workload, cpu_seconds, each, yardstick

_RATE = 2.4e6
_SAMPLE = gr.sizeof_gr_complex


def _run(frames: Frames, chain: Sequence[Any], count: int, listeners: Sequence[Any] = ()) -> float:
    """CPU seconds a frame to play `count` of them, in a loop, through a chain of blocks."""
    graph, samples = gr.top_block(), np.hstack(list(frames))
    elements, length = len(samples), count * frames.shape[2]
    if chain and chain[0].input_signature().sizeof_stream_item(0) > _SAMPLE:
        sources, size = [blocks.vector_source_c(samples.T.ravel(), True, elements)], _SAMPLE * elements
    else:
        sources, size = [blocks.vector_source_c(row, True) for row in samples], _SAMPLE
    ends = [(blocks.head(size, length), 0) for _ in sources]
    for source, head in zip(sources, ends, strict=True):
        graph.connect(source, head)
    for block in chain:
        for port, end in enumerate(ends):
            graph.connect(end, (block, port))
        ends = [(block, port) for port in range(block.output_signature().max_streams())]
    for block, port in ends:
        graph.connect((block, port), blocks.null_sink(block.output_signature().sizeof_stream_item(port)))
    for listener, port in listeners:
        graph.msg_connect(chain[-1], "angles", listener, port)
    return cpu_seconds(graph.run) / count


def _stored() -> list[tuple[Any, str]]:
    return [(blocks.message_debug(), "store")]


def headline(work: Workload) -> str:
    rows = []
    for name, scene, snapshots in (("paper's scene", paper_scene(), 20), ("5 × 1024", KRAKEN, 1024)):
        array, sources = scene.array, len(scene.angles)
        frames, stream = work.frames(scene, snapshots), work.stream(scene, snapshots)
        given = each(partial(sbldoa.estimate, array=array, sources=sources), frames)
        found = each(partial(sbldoa.estimate, array=array), frames)
        estimator = sbldoa.doa_estimator(array, snapshots, sources)
        figures = {
            "`estimate`, count given": given,
            "`estimate`, count found": found,
            "`estimate_frames`": each(partial(sbldoa.estimate_frames, array=array), [frames]) / len(frames),
            "`Estimator.process`": each(sbldoa.Estimator(array, sources).process, [stream]) / len(stream),
            "`doa_estimator`, messages stored": [_run(stream, [estimator], 10 * len(stream), _stored())],
            "that flowgraph's sources alone": [_run(stream, [], 10 * len(stream))],
        }
        if array.coupling_taps:
            figures["the paper's three blocks"] = [_run(stream, _three_blocks(scene), 10 * len(stream), _stored())]
        baseline = yardstick(scene, frames)
        for job, times in {"NumPy root-MUSIC": [baseline], **figures}.items():
            slow = np.percentile(times, 99) * 1e6 if len(times) > 1 else ""
            rows.append((name, job, np.mean(times) * 1e6, slow, f"{np.mean(times) / baseline:.2f}"))
    return table(("frames", "job", "mean (µs)", "99% (µs)", "× root-MUSIC"), rows)


def _three_blocks(scene: Scene) -> list[Any]:
    inner = scene.array.inner
    return [
        sbldoa.coupling_removal(scene.array.elements, scene.array.coupling_taps),
        sbldoa.noncircular_augment(inner.elements),
        sbldoa.alternating_sbl(inner, 20, len(scene.angles), augmented=True),
    ]


def stream_blocks(work: Workload) -> str:
    stream, array = work.stream(KRAKEN, 1024), KRAKEN.array
    chains = {
        "sources alone": [],
        "`coupling_removal`": [sbldoa.coupling_removal(5, 1)],
        "`noncircular_augment`": [sbldoa.noncircular_augment(5)],
        "`calibrator`": [sbldoa.calibrator(5, sbldoa.Calibration(np.exp(1j * np.arange(5)), np.arange(5)))],
        "`channel_selector`, 100 kHz": [sbldoa.channel_selector(5, _RATE, 300e3, 100e3, 915e6)],
        "`alternating_sbl`": [sbldoa.alternating_sbl(array, 1024)],
        "`doa_estimator`": [sbldoa.doa_estimator(array, 1024)],
    }
    seconds = {name: _run(stream, chain, 5 * len(stream)) for name, chain in chains.items()}
    seconds["`source_extractor`"] = _run(stream, [sbldoa.source_extractor(array, 1024)], len(stream))
    seconds["`array_simulator`"] = _simulator_seconds(len(stream), 1024)
    rows = [(name, 1024 / frame / 1e6, f"{frame * _RATE / 1024:.2f}") for name, frame in seconds.items()]
    return table(("block", "MS/s a channel on one core", "cores for 5 × 2.4 MS/s"), rows)


def _simulator_seconds(frames: int, snapshots: int) -> float:
    graph, source = gr.top_block(), sbldoa.array_simulator(KRAKEN.array, KRAKEN.angles, alpha=KRAKEN.alpha)
    for port in range(KRAKEN.array.elements):
        graph.connect((source, port), blocks.head(_SAMPLE, frames * snapshots), blocks.null_sink(_SAMPLE))
    return cpu_seconds(graph.run) / frames


def message_blocks(work: Workload) -> str:
    scene, application = paper_scene(), QApplication.instance() or QApplication([])
    stream = work.stream(scene, 20)

    def seconds(make: Callable[[], Any] | None) -> float:
        listeners = [] if make is None else [(make(), "angles")]
        return _run(stream, [sbldoa.doa_estimator(scene.array, 20)], 5 * len(stream), listeners)

    with tempfile.TemporaryDirectory() as folder:
        makers = {
            "nothing": None,
            "`bearing_tracker`": sbldoa.bearing_tracker,
            "`bearing_display`, apart from its redraws": partial(sbldoa.bearing_display, scene.array),
            "`bearing_log`, JSON Lines": partial(sbldoa.bearing_log, Path(folder, "log.jsonl")),
            "`bearing_log`, CSV": partial(sbldoa.bearing_log, Path(folder, "log.csv")),
            "`station`": partial(sbldoa.station, "roof", (50.0, 8.0), 90.0),
        }
        rows = [(name, seconds(make) * 1e6) for name, make in makers.items()]
    application.processEvents()
    return table(("`doa_estimator` on the paper's scene, into", "µs a frame"), rows)
