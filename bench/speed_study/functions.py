# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The Python functions, over sizes and scenes."""

import os
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.core import _kernel
from gnuradio.sbldoa.simulation import Scene, paper_scene

from markdown_tables import table

from .timing import KRAKEN, Workload, ratio

_BEARINGS = (-21.0, 17.0, 48.0, -55.0, -3.0, 32.0)


def qpsk_scene(elements: int = 8, sources: int = 2, *, circle: bool = False, errors: float = 0.0) -> Scene:
    array = Array.circular(elements, 0.08 * elements) if circle else Array.linear(elements)
    angles = np.multiply(_BEARINGS[:sources], 3 if circle else 1)
    return Scene(array, angles, "qpsk", gsnr_db=15, alpha=1.5, phase_error_deg=errors, gain_error_db=errors / 10)


def describe(scene: Scene, snapshots: int) -> str:
    shape = "line" if scene.array.is_line else "circle"
    sources = "1 source" if len(scene.angles) == 1 else f"{len(scene.angles)} sources"
    errors = f", {scene.phase_error_deg:g}° of channel error" if scene.phase_error_deg else ""
    return f"{shape} of {scene.array.elements} × {snapshots:,}, {sources}{errors}"


def single_frames(work: Workload) -> str:
    circle = replace(qpsk_scene(5, circle=True, errors=3), alpha=2, gsnr_db=26)
    cases = {
        "the paper's 10 × 20, in impulses": (paper_scene(), 20),
        "line of 5 × 1024, in impulses": (KRAKEN, 1024),
        "line of 8 × 10,000, Gaussian noise": (replace(qpsk_scene(), alpha=2), 10_000),
        "line of 8 × 10,000, in impulses": (qpsk_scene(), 10_000),
        "circle of 5 × 1024, 3° of channel error": (circle, 1024),
        "line of 8 × 1000, 30° of channel error": (replace(qpsk_scene(errors=30), alpha=2), 1000),
    }
    rows = []
    for name, (scene, snapshots) in cases.items():
        frames = work.frames(scene, snapshots, 500)
        ours, theirs = work.each(partial(sbldoa.estimate, array=scene.array), frames), work.yardstick(scene, frames)
        rows.append(
            (name, *np.multiply((ours.mean(), np.percentile(ours, 99), theirs), 1e6), ratio(ours.mean(), theirs))
        )
    return table(("frame", "`estimate` (µs)", "99% (µs)", "root-MUSIC (µs)", "ratio"), rows)


def _real_arrays() -> dict[str, Scene]:
    circle = qpsk_scene(5, circle=True)
    dipoles, bearings = circle.array.with_antennas("dipoles"), np.arange(-180.0, 180.0, 5)
    measured = sbldoa.array_from_table(circle.array, bearings, dipoles.response(bearings), error=0.01)
    echoes = Scene(
        Array.linear(8), _BEARINGS[:5], ("qpsk", *["coherent"] * 4), (0, -4, -6, -8, -10), gsnr_db=15, alpha=1.5
    )
    return {
        "circle of 5 × 1,000, 2 sources, coupling not stated": replace(circle, kappa=dipoles.kappa),
        "circle of 5 × 1,000, 2 sources, measured response": replace(circle, array=measured),
        "line of 8 × 1,000, 1 source and 4 reflections": echoes,
    }


def sizes(work: Workload) -> str:
    plain = [(qpsk_scene(), snapshots) for snapshots in (4, 100, 1000, 100_000)]
    plain += [(qpsk_scene(elements), 100) for elements in (4, 16, 64)]
    plain += [(qpsk_scene(12, sources), 100) for sources in (0, 1, 4, 6)]
    plain += [(qpsk_scene(5, circle=True), 1000), (qpsk_scene(16, 3, circle=True), 1000)]
    plain += [(qpsk_scene(errors=3), 1000)]
    cases = {describe(*case): case for case in plain} | {name: (scene, 1000) for name, scene in _real_arrays().items()}
    rows = []
    for name, (scene, snapshots) in cases.items():
        frames, stream = work.frames(scene, snapshots, 200), work.stream(scene, snapshots, 400)
        single = work.each(partial(sbldoa.estimate_frames, array=scene.array, threads=1), frames[:, None])
        following = work.each(sbldoa.Estimator(scene.array).process, [stream])[0] / len(stream)
        figures = (single.mean(), np.percentile(single, 99), following, work.yardstick(scene, frames))
        rows.append((name, *np.multiply(figures, 1e6)))
    return table(("scene", "alone: mean", "alone: 99%", "in a stream", "root-MUSIC"), rows)


def grid(work: Workload) -> str:
    cases = [(paper_scene(), 20), (qpsk_scene(), 100), (qpsk_scene(), 1000), (qpsk_scene(64), 100)]
    rows = []
    for scene, snapshots in [*cases, (qpsk_scene(5, circle=True), 100)]:
        frames = work.frames(scene, snapshots, 20)
        times = work.each(partial(sbldoa.estimate, array=scene.array, sources=len(scene.angles), method="grid"), frames)
        slower = times.mean() / work.yardstick(scene, frames)
        rows.append((describe(scene, snapshots), times.mean() * 1e3, np.percentile(times, 99) * 1e3, slower))
    return table(("scene", "mean (ms)", "99% (ms)", "× root-MUSIC"), rows)


def instruction_sets(work: Workload) -> str:
    cases = [(scene, work.stream(scene, snapshots)) for scene, snapshots in ((paper_scene(), 20), (KRAKEN, 1024))]
    rows = []
    for name in _kernel.instruction_sets():
        with mock.patch.dict(os.environ, SBLDOA_INSTRUCTION_SET=name):
            jobs = [(sbldoa.Estimator(scene.array).process, stream) for scene, stream in cases]
        rows.append((name, *(work.each(process, [stream])[0] / len(stream) * 1e6 for process, stream in jobs)))
    return table(("in a stream, µs a frame", "paper's scene", "5 × 1024"), rows)
