# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a survey of a KrakenSDR's band costs, and what a second core gains. The gain needs an idle machine."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.simulation import Band, BandSimulator, Emitter, busy_band

from markdown_tables import table

from .bands import LENGTH
from .scores import Samples, fft_seconds

RATE, LENGTHS, TRIES = 2.4e6, 8, 3
ARRAY = sbldoa.Array.circular(5, radius_m=0.27, frequency=433.92e6)


def _bands(seed: int) -> dict[str, Band]:
    rng = np.random.default_rng(seed)
    channels = [
        Emitter(str(rng.choice(["fm", "fsk", "am"])), 12.5e3 * slot, 6e3, rng.uniform(-180, 180), rng.uniform(10, 25))
        for slot in range(-75, 76)
        if slot
    ]
    return {
        "empty": Band(ARRAY, RATE),
        "busy": busy_band(ARRAY, RATE, seed=seed),
        "150 channels": Band(ARRAY, RATE, emitters=channels),
    }


def _seconds(work: Callable[[], object], cores: int) -> tuple[float, float]:
    """The least wall time and CPU time that it takes on so many cores."""
    every, times = os.sched_getaffinity(0), []
    os.sched_setaffinity(0, sorted(every)[:cores])
    for _ in range(TRIES):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    os.sched_setaffinity(0, every)
    return min(wall for wall, _ in times), min(cpu for _, cpu in times)


def _flowgraph(files: list[Path], sink: Callable[[], gr.basic_block], port: str | None) -> None:
    graph, block = gr.top_block(), sink()
    for index, path in enumerate(files):
        graph.connect(blocks.file_source(gr.sizeof_gr_complex, str(path)), (block, index))
    if port is not None:
        graph.msg_connect(block, port, blocks.message_debug(), "store")
    graph.run()


def _row(samples: Samples, folder: Path) -> list[str]:
    files = [folder / f"{index}.cf32" for index in range(len(samples))]
    for row, path in zip(samples, files, strict=True):
        row.tofile(path)
    survey = partial(sbldoa.survey, samples, ARRAY, RATE)
    block = partial(_flowgraph, files, partial(sbldoa.band_survey, ARRAY, RATE), "waterfall")
    one, two = _seconds(partial(survey, threads=1), 1), _seconds(survey, 2)
    block_one, block_two = _seconds(block, 1), _seconds(block, 2)
    sources = _seconds(partial(_flowgraph, files, partial(blocks.null_sink, gr.sizeof_gr_complex), None), 1)
    return [
        f"{one[1] / LENGTHS / fft_seconds(samples[:, :LENGTH]):.1f}",
        f"{one[0] / two[0]:.2f}",
        f"{two[1] / one[1]:.2f}",
        f"{(block_one[1] - sources[1]) * RATE / (LENGTHS * LENGTH):.2f}",
        f"{block_one[0] / block_two[0]:.2f}",
    ]


def costs(seed: int) -> str:
    """No samples are repeated, since the survey would take noise that comes again for faint signals."""
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [name, *_row(BandSimulator(band, seed).read(LENGTHS * LENGTH), Path(folder))]
            for name, band in _bands(seed).items()
        ]
    of_survey = ["`survey`: FFTs' time", "its speed on two cores", "its CPU time on two"]
    return table(["band", *of_survey, "`band_survey`: share of one core", "its speed on two cores"], rows)
