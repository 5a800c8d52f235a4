# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The blocks. Each figure is a whole flowgraph's CPU time, with its sources and the scheduler."""

import itertools
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.simulation import Scene, paper_scene
from PyQt5.QtWidgets import QApplication

from markdown_tables import table

from .timing import KRAKEN, Frames, Workload, cpu_seconds, ratio

_RATE = 2.4e6
_SAMPLE = gr.sizeof_gr_complex


def connected(frames: Frames, chain: Sequence[Any], count: int) -> gr.top_block:
    """A flowgraph that plays `count` of the frames, in a loop, through a chain of blocks."""
    graph, samples = gr.top_block(), np.hstack(list(frames))
    elements, length = len(samples), count * frames.shape[2]
    if chain and chain[0].input_signature().sizeof_stream_item(0) > _SAMPLE:
        sources, size = [blocks.vector_source_c(samples.T.ravel().tolist(), True, elements)], _SAMPLE * elements
    else:
        sources, size = [blocks.vector_source_c(row.tolist(), True) for row in samples], _SAMPLE
    ends = [(blocks.head(size, length), 0) for _ in sources]
    for source, head in zip(sources, ends, strict=True):
        graph.connect(source, head)
    for block in chain:
        for port, end in enumerate(ends):
            graph.connect(end, (block, port))
        ends = [(block, port) for port in range(block.output_signature().max_streams())]
    for block, port in ends:
        graph.connect((block, port), blocks.null_sink(block.output_signature().sizeof_stream_item(port)))
    return graph


def seconds(frames: Frames, count: int, *makers: Callable[[], Any], stored: bool = False) -> float:
    """CPU seconds a frame through a new chain of blocks. If `stored`, the last one's PDUs go to a Message Debug."""
    chain = [make() for make in makers]
    graph = connected(frames, chain, count)
    if stored:
        graph.msg_connect(chain[-1], "angles", blocks.message_debug(), "store")
    return cpu_seconds(graph.run) / count


def interfaces(work: Workload) -> str:
    columns = [_through_each(work, paper_scene(), 20), _through_each(work, KRAKEN, 1024)]
    rows = [(job, *(column.get(job, "") for column in columns)) for job in columns[0]]
    return table(("share of root-MUSIC's time", "the paper's 10 × 20", "5 × 1024"), rows)


def _through_each(work: Workload, scene: Scene, snapshots: int) -> dict[str, str]:
    array, stream = scene.array, work.stream(scene, snapshots)
    play = partial(seconds, stream, 5 * len(stream))
    flowgraphs = {"`doa_estimator`": partial(play, partial(sbldoa.doa_estimator, array, snapshots), stored=True)}
    if array.coupling_taps:
        flowgraphs["the paper's three blocks"] = partial(play, *_three_blocks(scene), stored=True)
    times = {
        "`estimate_frames`": work.each(partial(sbldoa.estimate_frames, array=array), [stream])[0] / len(stream),
        "`Estimator.process`": work.each(sbldoa.Estimator(array).process, [stream])[0] / len(stream),
    } | work.least(flowgraphs)
    yardstick = work.yardstick(scene, stream)
    return {name: ratio(time, yardstick) for name, time in times.items()}


def _three_blocks(scene: Scene) -> list[Callable[[], Any]]:
    inner = scene.array.inner
    return [
        partial(sbldoa.coupling_removal, scene.array.elements, scene.array.coupling_taps),
        partial(sbldoa.noncircular_augment, inner.elements),
        partial(sbldoa.alternating_sbl, inner, 20, augmented=True),
    ]


def stream_blocks(work: Workload) -> str:
    stream, array = work.stream(KRAKEN, 1024, 400), KRAKEN.array
    play, gains = partial(seconds, stream, 5 * len(stream)), np.exp(1j * np.arange(5))
    fractional = sbldoa.Calibration(gains, fine_delays=0.1 * np.arange(5))
    makers = {
        "`coupling_removal`": partial(sbldoa.coupling_removal, 5, 1),
        "`noncircular_augment`": partial(sbldoa.noncircular_augment, 5),
        "`calibrator`": partial(sbldoa.calibrator, 5, sbldoa.Calibration(gains, np.arange(5))),
        "`calibrator`, fractional delays": partial(sbldoa.calibrator, 5, fractional),
        "`channel_selector`, 100 kHz": partial(sbldoa.channel_selector, 5, _RATE, 300e3, 100e3, 915e6),
        "`alternating_sbl`": partial(sbldoa.alternating_sbl, array, 1024),
        "`doa_estimator`, with a calibration": partial(
            sbldoa.doa_estimator, array, 1024, calibration=sbldoa.Calibration(np.full(5, 1j))
        ),
        "`doa_estimator`, with fractional delays too": partial(
            sbldoa.doa_estimator, array, 1024, calibration=replace(fractional, gains=np.ones(5))
        ),
        "`source_extractor`": partial(sbldoa.source_extractor, array, 1024),
    }
    jobs = {"the sources alone": play} | {name: partial(play, make) for name, make in makers.items()}
    jobs["`array_simulator`"] = partial(_simulator_seconds, len(stream), 1024)
    rows = [(name, 1024 / frame / 1e6, f"{frame * _RATE / 1024:.2f}") for name, frame in work.least(jobs).items()]
    return table(("block", "MS/s a channel on one core", "cores for 5 × 2.4 MS/s"), rows)


def _simulator_seconds(frames: int, snapshots: int) -> float:
    graph, source = gr.top_block(), sbldoa.array_simulator(KRAKEN.array, KRAKEN.angles, alpha=KRAKEN.alpha)
    for port in range(KRAKEN.array.elements):
        graph.connect((source, port), blocks.head(_SAMPLE, frames * snapshots), blocks.null_sink(_SAMPLE))
    return cpu_seconds(graph.run) / frames


def message_blocks(work: Workload) -> str:
    scene, application = paper_scene(), QApplication.instance() or QApplication([])
    stream, numbers = work.stream(scene, 20), itertools.count()

    def through(*makers: Callable[[], Any]) -> float:
        chain = [sbldoa.doa_estimator(scene.array, 20), *(make() for make in makers)]
        graph = connected(stream, chain[:1], 3 * len(stream))
        for one, following in itertools.pairwise(chain):
            graph.msg_connect(
                one, "tracks" if isinstance(one, sbldoa.bearing_tracker) else "angles", following, "angles"
            )
        return cpu_seconds(graph.run) / (3 * len(stream))

    with tempfile.TemporaryDirectory() as folder:

        def log(extension: str = "jsonl") -> Any:
            return sbldoa.bearing_log(Path(folder, f"{next(numbers)}.{extension}"))

        station = partial(sbldoa.station, "roof", (50.0, 8.0), 90.0)
        chains = {
            "nothing, so that no PDU is made": [],
            "`bearing_display`, apart from its redraws": [partial(sbldoa.bearing_display, scene.array)],
            "`bearing_log`, JSON Lines": [log],
            "`bearing_log`, CSV": [partial(log, "csv")],
            "`bearing_tracker`": [sbldoa.bearing_tracker],
            "`station`": [station],
            "`station`, then `locator`": [station, sbldoa.locator],
            "`station`, `bearing_tracker`, then `bearing_log`": [station, sbldoa.bearing_tracker, log],
        }
        least = work.least({name: partial(through, *makers) for name, makers in chains.items()})
    application.processEvents()
    return table(("`doa_estimator` on the paper's scene, into", "µs a frame"), [(n, s * 1e6) for n, s in least.items()])
