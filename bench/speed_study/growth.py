# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""How time and memory grow with the job."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.simulation import BandSimulator, Scene, busy_band, simulate

from markdown_tables import table

from .functions import describe, qpsk_scene
from .timing import Workload, cpu_seconds

Job = Callable[[], object]
_CIRCLE = sbldoa.Array.circular(5, radius_m=0.25, frequency=433.9e6)
_BEACON = Scene(_CIRCLE, (40.0,), "qpsk", gsnr_db=25, alpha=1.7)


def _on_samples(function: Callable[..., object], *arguments: object) -> Callable[[int, int], Job]:
    return lambda size, seed: partial(function, simulate(_BEACON, size, seed).samples, *arguments)


def _measuring(size: int, seed: int) -> Job:
    bearings, coupled = np.linspace(-180, 180, size, endpoint=False), replace(_BEACON, kappa=0.5)
    captures = [simulate(replace(coupled, angles=(at,)), 2000, (seed, i)).samples for i, at in enumerate(bearings)]
    return partial(sbldoa.measure_array, _CIRCLE, captures, bearings)


def _surveying(size: int, seed: int) -> Job:
    samples = BandSimulator(busy_band(_CIRCLE, 2.4e6, _CIRCLE.frequency, seed), seed).read(size)
    return partial(sbldoa.survey, samples, _CIRCLE, 2.4e6, _CIRCLE.frequency)


def _tracking(size: int, seed: int) -> Job:
    frames = np.random.default_rng(seed).normal((-40, 10, 55), 0.5, (size, 3)).tolist()

    def track() -> None:
        tracker = sbldoa.Tracker()
        for angles in frames:
            tracker.update(angles, (0.5, 0.5, 0.5))

    return track


_DELAYS = sbldoa.Calibration(np.exp(1j * np.arange(5)), np.arange(5), fine_delays=0.1 * np.arange(5))
_JOBS: dict[str, tuple[Callable[[int, int], Job], int, str]] = {
    "`estimate`": (_on_samples(sbldoa.estimate, _CIRCLE), 50_000, "snapshots"),
    "`extract`": (_on_samples(sbldoa.extract, _CIRCLE), 50_000, "snapshots"),
    "`spatial_spectra`": (_on_samples(sbldoa.spatial_spectra, _CIRCLE), 50_000, "snapshots"),
    "`calibrate`": (_on_samples(sbldoa.calibrate, _CIRCLE, 40.0), 50_000, "snapshots"),
    "`Calibration.apply`, fractional delays": (_on_samples(_DELAYS.apply), 50_000, "snapshots"),
    "`simulate`": (lambda size, seed: partial(simulate, _BEACON, size, seed), 50_000, "snapshots"),
    "`survey`, a busy band": (_surveying, 500_000, "snapshots"),
    "`measure_array`": (_measuring, 36, "captures"),
    "`Tracker`, three emitters": (_tracking, 2000, "frames"),
}


def times(work: Workload) -> str:
    rows = []
    for name, (make, usual, unit) in _JOBS.items():
        size = max(round(usual * work.effort), 24)
        jobs = {str(times): partial(cpu_seconds, make(times * size, work.seed)) for times in (1, 10)}
        small, large = work.least(jobs).values()
        rows.append((name, f"{size:,} {unit}", small * 1e3, large * 1e3))
    return table(("function", "size", "ms", "ms at ten times the size"), rows)


def _peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text(encoding="ascii"))[0])


def _extra_memory(scene: Scene, snapshots: int, frames: int, seed: int) -> float:
    frame = simulate(scene, snapshots, seed).samples
    sbldoa.estimate_frames(frame[None, :, :100], scene.array)
    Path("/proc/self/clear_refs").write_text("5", encoding="ascii")  # resets the peak
    before = _peak_bytes()
    sbldoa.Estimator(scene.array).process(np.broadcast_to(frame, (frames, *frame.shape)))
    return (_peak_bytes() - before) / frame.nbytes


def memory(work: Workload) -> str:
    """Each case runs in a new process, whose heap holds nothing freed. Needs Linux."""
    snapshots, rows = round(1e6 * work.effort), []
    for scene, frames in ((qpsk_scene(), 1), (qpsk_scene(), 10), (qpsk_scene(5, 3, circle=True, errors=30), 1)):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            extra = process.submit(_extra_memory, scene, snapshots, frames, work.seed).result()
        rows.append((describe(scene, snapshots), str(frames), extra))
    return table(("scene", "frames", "memory beyond the input, in frames"), rows)
