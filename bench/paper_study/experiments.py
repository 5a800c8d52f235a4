# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What is simulated, and what is measured on each trial."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.estimation.grid.solver import GridSolver
from gnuradio.sbldoa.core.music import music, root_music
from gnuradio.sbldoa.simulation import (
    PAPER_SNAPSHOTS,
    Capture,
    Scene,
    bearing_errors,
    cramer_rao_bound,
    paper_scene,
    simulate,
)
from tqdm import tqdm

Measures = dict[str, Any]
Trial = Callable[..., Measures]
Outcomes = dict[str, dict[Any, Measures]]
"""By experiment, then by the value that it varies: each measure with one row for each trial."""

GRID, RIVAL, DEFAULT = "grid", "grid, no decoupling", "default"
CIRCULAR, MUSIC, BOUND = "default, no augmentation", "root-MUSIC", "bound"
EXTRACTOR, NULL_STEERING = "extractor", "null steering"
ITERATIONS = 1500
GRID_STEPS = (1, 2, 3, 4, 5, 6)

_linear = sbldoa.Array.linear
SCENES = {
    "the paper's": (paper_scene(), 20),
    "Gaussian noise": (paper_scene(alpha=2), 20),
    "fiercer impulses, alpha 0.9": (paper_scene(alpha=0.9), 20),
    "5 snapshots": (paper_scene(), 5),
    "500 snapshots": (paper_scene(), 500),
    "one source 12 dB weaker": (paper_scene(powers_db=(0, -12)), 20),
    "four sources": (paper_scene(angles=(-55.2, -24.6, 3.3, 27.9)), 20),
    "a source and its reflection": (paper_scene(signals=("bpsk", "coherent"), powers_db=(0, -3)), 20),
    "QPSK": (paper_scene(signals="qpsk"), 20),
    "16 elements, two coupling taps": (paper_scene(array=_linear(16, 0.5, 2), coupling=(0.4 - 0.3j, 0.1j)), 20),
    "4 elements, no coupling, 128 snapshots": (paper_scene(array=_linear(4), coupling=()), 128),
    "circle of 5, 128 snapshots (MUSIC)": (
        Scene(sbldoa.Array.circular(5, 0.35), (-140, 35), gsnr_db=10, alpha=1.2),
        128,
    ),
}


def experiments() -> dict[str, dict[Any, Trial]]:
    compared = (GRID, RIVAL, DEFAULT, MUSIC)
    return {
        "convergence": {gsnr: partial(_convergence, paper_scene(gsnr_db=gsnr)) for gsnr in (0, 10, 20)},
        "spectra by gsnr": {gsnr: partial(_spectrum, paper_scene(gsnr_db=gsnr), 1) for gsnr in (0, 5, 10)},
        "spectra by alpha": {alpha: partial(_spectrum, paper_scene(alpha=alpha), 1) for alpha in (1.1, 1.5, 2)},
        "spectra by step": {step: partial(_spectrum, paper_scene(), step) for step in (1, 3, 5)},
        "gsnr": {gsnr: partial(_errors, paper_scene(gsnr_db=gsnr), compared) for gsnr in range(-10, 21, 5)},
        "alpha": {tenths / 10: partial(_errors, paper_scene(alpha=tenths / 10), compared) for tenths in range(11, 21)},
        "step at 0 dB": {
            step: partial(_errors, paper_scene(gsnr_db=0), (GRID, DEFAULT, MUSIC), step) for step in GRID_STEPS
        },
        "step at 10 dB": {step: partial(_errors, paper_scene(), compared, step) for step in GRID_STEPS},
        "separation": {
            gap: partial(_errors, paper_scene(angles=(0.3 - gap / 2, 0.3 + gap / 2)), (GRID, CIRCULAR, DEFAULT, MUSIC))
            for gap in (2, 3, 5, 8, 12, 20)
        },
        "bearing": {
            angle + 0.7: partial(_errors, paper_scene(angles=(angle + 0.7,)), (GRID, DEFAULT, MUSIC))
            for angle in range(0, 71, 5)
        },
        "scenes": {
            name: partial(_errors, scene, (DEFAULT, MUSIC), 1, length) for name, (scene, length) in SCENES.items()
        },
        "bits": {gsnr: partial(_bit_errors, paper_scene(gsnr_db=gsnr)) for gsnr in (-8, -5, -2, 1)},
    }


def run(trials: int, seed: int, jobs: int | None) -> Outcomes:
    """Trial i has the same seed at every point, so curves are smooth and do not depend on `jobs`."""
    plan = experiments()
    points = [(name, value) for name in plan for value in plan[name]]
    outcomes: Outcomes = {name: {} for name in plan}
    with ProcessPoolExecutor(jobs) as pool:
        done = pool.map(partial(_repeat, trials, seed), [plan[name][value] for name, value in points])
        for (name, value), measures in zip(
            points, tqdm(done, total=len(points), unit="point", disable=None), strict=True
        ):
            outcomes[name][value] = measures
    return outcomes


def rms(values: Any) -> float:
    """Eq. 41, over every trial and source."""
    return float(np.sqrt(np.mean(np.square(values))))


def curve(points: dict[Any, Measures], method: str) -> Any:
    """A method's RMSE at each point of an experiment."""
    return np.array([rms(measures[method]) for measures in points.values()])


def _repeat(trials: int, seed: int, trial: Trial) -> Measures:
    rows = [trial(seed=(seed, index)) for index in range(trials)]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _bearings(method: str, capture: Capture, grid_step: float) -> Any:
    """Every method is told the number of sources."""
    samples, array, sources = capture.samples, capture.scene.array, len(capture.scene.angles)
    if method == MUSIC:
        return (root_music if array.is_line else music)(samples, array, sources)
    if method in (GRID, RIVAL):
        assumed = array if method == GRID else sbldoa.Array(array.positions)
        return sbldoa.estimate(samples, assumed, sources, "grid", grid_step=grid_step).angles
    return sbldoa.estimate(samples, array, sources, noncircular=method == DEFAULT).angles


def _errors(
    scene: Scene, methods: Iterable[str], grid_step: float = 1, snapshots: int = PAPER_SNAPSHOTS, *, seed: Any
) -> Measures:
    capture = simulate(scene, snapshots, seed)
    errors = {method: bearing_errors(_bearings(method, capture, grid_step), scene.angles) for method in methods}
    return errors | {BOUND: cramer_rao_bound(capture)}


def _convergence(scene: Scene, *, seed: Any) -> Measures:
    """At the paper's own pace, with its stopping rule off."""
    solver = GridSolver(scene.array, 2, tolerance=1e-300, max_iterations=ITERATIONS, stride=1)
    return {"changes": solver.solve(simulate(scene, seed=seed).samples).convergence}


def _spectrum(scene: Scene, grid_step: float, *, seed: Any) -> Measures:
    samples, start = simulate(scene, seed=seed).samples, time.process_time()
    result = sbldoa.estimate(samples, scene.array, 2, "grid", grid_step=grid_step)
    seconds, spectrum = time.process_time() - start, result.spectrum / result.spectrum.max()
    gaps = abs(np.subtract.outer(result.spectrum_angles, scene.angles)).min(axis=1)
    lobes = gaps <= 5
    return {
        "angles": result.spectrum_angles,
        "spectrum": spectrum,
        "width": np.sqrt(np.average(gaps[lobes] ** 2, weights=spectrum[lobes])),
        "side lobe": 10 * np.log10(spectrum[~lobes].max()),
        "seconds": seconds,
        GRID: bearing_errors(result.angles, scene.angles),
        "nearest point": abs(np.subtract.outer(result.spectrum_angles, scene.angles)).min(axis=0),
    }


def _bit_errors(scene: Scene, *, seed: Any) -> Measures:
    """Both receivers get the same estimated bearings, and a demodulator that knows the best phase."""
    capture = simulate(scene, 200, seed)
    result = sbldoa.estimate(capture.samples, scene.array, 2)
    inner = scene.array.inner.steering(result.angles)
    outputs = {
        EXTRACTOR: sbldoa.extract(capture.samples, scene.array, result),
        NULL_STEERING: np.linalg.pinv(inner) @ capture.samples[1:-1],
    }
    rates = {}
    for name, waveforms in outputs.items():
        agreement = np.exp(1j * np.angle(waveforms[np.argsort(result.angles)])) * capture.waveforms.conj()
        rates[name] = np.mean((agreement * agreement.sum(axis=1, keepdims=True).conj()).real < 0)
    return rates
