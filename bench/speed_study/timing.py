# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The workloads, the clock, and the yardstick."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.simulation import Scene, Simulator, simulate
from numpy.typing import NDArray

Frames = NDArray[np.complex64]
DWELL = 20
"""Frames between the jumps of a stream's bearings."""
KRAKEN = Scene(Array.linear(5), (17.0,), gsnr_db=10, alpha=1.6)


@dataclass(frozen=True)
class Workload:
    seed: int
    effort: float
    runs: int
    """Of which the quickest counts."""

    def count(self, scene: Scene, snapshots: int, most: int = 2000) -> int:
        """Enough frames for a steady figure, and few enough for a short run."""
        return max(round(self.effort * min(most, 8e6 / (scene.array.elements * snapshots))), 2)

    def frames(self, scene: Scene, snapshots: int, most: int = 2000) -> Frames:
        """Independent trials."""
        trials = range(self.count(scene, snapshots, most))
        return np.array([simulate(scene, snapshots, (self.seed, trial)).samples for trial in trials])

    def stream(self, scene: Scene, snapshots: int, most: int = 2000) -> Frames:
        """Consecutive frames, whose bearings jump now and then."""
        simulator, rng, frames = Simulator(scene, self.seed), np.random.default_rng(self.seed), []
        for index in range(self.count(scene, snapshots, most)):
            if index % DWELL == 0:
                simulator.scene = replace(scene, angles=np.add(scene.angles, rng.uniform(-8, 8)))
            frames.append(simulator.read(snapshots).samples)
        return np.array(frames)

    def least(self, jobs: Mapping[str, Callable[[], float]]) -> dict[str, float]:
        """Each job's least figure. They take turns, so that a busy spell of the machine slows them alike."""
        runs = [[job() for job in jobs.values()] for _ in range(self.runs)]
        return dict(zip(jobs, np.min(runs, axis=0).tolist(), strict=True))

    def each(self, function: Callable[[Any], object], frames: Iterable[Any]) -> NDArray[np.float64]:
        """The least CPU seconds for each frame."""
        runs = [[cpu_seconds(partial(function, frame)) for frame in frames] for _ in range(self.runs)]
        return np.min(runs, axis=0)

    def yardstick(self, scene: Scene, frames: Frames) -> float:
        """Root-MUSIC's mean CPU seconds, on the inner elements and with the count given."""
        taps, size = scene.array.coupling_taps, scene.array.inner.elements
        bearings = partial(_root_music, sources=min(max(len(scene.angles), 1), size - 1))
        return float(self.each(bearings, frames[:200, taps : taps + size]).mean())


def cpu_seconds(job: Callable[[], object]) -> float:
    """Of all threads together."""
    began = time.process_time()
    job()
    return time.process_time() - began


def ratio(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}"


def _root_music(frame: Frames, sources: int) -> object:
    """Bare NumPy: the checks in `core.music` would flatter us. On a circle its answer is wrong, but costs the same."""
    size = len(frame)
    _, vectors = np.linalg.eigh(frame @ frame.conj().T)
    outside = vectors[:, : size - sources] @ vectors[:, : size - sources].conj().T
    zeros = np.roots([np.trace(outside, offset) for offset in range(1 - size, size)])
    nearest = zeros[np.argsort(np.where(abs(zeros) < 1, 1 - abs(zeros), np.inf))[:sources]]
    return np.degrees(np.arcsin(np.angle(nearest) / np.pi))
