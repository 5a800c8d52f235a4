# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Random arrays and emitters in Gaussian noise, with one difficulty at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.estimation.scan import beamwidth
from gnuradio.sbldoa.core.music import music
from gnuradio.sbldoa.simulation import Motion, Multipath, Scene, simulate

from markdown_tables import table

from .scores import Score, SolverScore, random_bearings

Rng = np.random.Generator
Trial = tuple[Scene, int]
"""A scene, and the snapshots in its frame."""

GSNR_OVER_SNR_DB = 10 * np.log10(4)  # in Gaussian noise, by Eq. 40


def _array(rng: Rng) -> sbldoa.Array:
    elements, gap, shape = int(rng.integers(4, 11)), rng.uniform(0.3, 0.48), rng.integers(3)
    if shape == 0:
        return sbldoa.Array.linear(elements, gap)
    elements = max(elements, 5)
    circle = sbldoa.Array.circular(elements, gap / 2 / np.sin(np.pi / elements))
    return circle if shape == 1 else sbldoa.Array(circle.positions + rng.uniform(-0.08, 0.08, (elements, 2)))


def _ideal(rng: Rng, count: int | None = None) -> Trial:
    array = _array(rng)
    count = count or int(rng.integers(1, min(3, array.elements // 2) + 1))
    scene = Scene(
        array,
        random_bearings(rng, array, count),
        signals=rng.choice(["bpsk", "qpsk", "gaussian"], count).tolist(),
        powers_db=[0, *rng.uniform(0, 10, count - 1)],
        gsnr_db=rng.uniform(0, 20) + GSNR_OVER_SNR_DB,
    )
    return scene, int(2 ** rng.uniform(7, 12))


def _faint(rng: Rng) -> Trial:
    return replace(_ideal(rng, 1)[0], gsnr_db=rng.uniform(-15, -5) + GSNR_OVER_SNR_DB), 2**14


def _short(rng: Rng) -> Trial:
    return _ideal(rng)[0], int(rng.integers(8, 33))


def _close(rng: Rng) -> Trial:
    scene, snapshots = _ideal(rng, 2)
    first, gap = scene.angles[0], rng.uniform(0.1, 0.4) * beamwidth(scene.array)
    return replace(scene, angles=(first, first - np.copysign(gap, first))), snapshots


def _channel_errors(rng: Rng) -> Trial:
    scene, snapshots = _ideal(rng)
    return replace(scene, phase_error_deg=3, gain_error_db=0.3), snapshots


def _coupled(rng: Rng) -> Trial:
    scene, snapshots = _ideal(rng)
    return replace(scene, kappa=rng.uniform(0.1, 0.6) * np.exp(1j * rng.uniform(-0.4, 0.2))), snapshots


def _reflected(rng: Rng) -> Trial:
    scene, snapshots = _ideal(rng, 2)
    return replace(scene, signals=(scene.paths[0].signal, "coherent"), powers_db=(0, rng.uniform(-12, -3))), snapshots


def _everything(rng: Rng) -> Trial:
    scene, snapshots = _reflected(rng)
    return replace(scene, phase_error_deg=3, gain_error_db=0.3, kappa=_coupled(rng)[0].kappa), snapshots


def _from_a_car(rng: Rng, count: int) -> Trial:
    """A quarter of a second."""
    scene, multipath = _ideal(rng, count)[0], Multipath(k_factor_db=rng.uniform(6, 18))
    motion, frequency = Motion(speed_m_s=rng.uniform(5, 30)), rng.choice([146e6, 434e6, 868e6])
    return replace(scene, multipath=multipath, motion=motion, sample_rate=32e3, frequency=float(frequency)), 8000


KINDS: dict[str, Callable[[Rng], Trial]] = {
    "a perfect array": _ideal,
    "one emitter at −15 to −5 dB, 16,384 snapshots": _faint,
    "8 to 32 snapshots": _short,
    "two emitters 0.1 to 0.4 beamwidths apart": _close,
    "channel errors of 3° and 0.3 dB": _channel_errors,
    "coupling, kappa 0.1 to 0.6": _coupled,
    "one emitter and a reflection 3 to 12 dB down": _reflected,
    "the last three together": _everything,
    "from a car among scatterers, one emitter": partial(_from_a_car, count=1),
    "the same, two on one channel": partial(_from_a_car, count=2),
}


def study(trials: int, seed: int) -> str:
    """MUSIC is told the number of independent waveforms, and the default solver nothing."""
    rows = []
    for row, (name, kind) in enumerate(KINDS.items()):
        ours, theirs = SolverScore(), Score()
        for trial in range(trials):
            scene, snapshots = kind(np.random.default_rng([seed, row, trial]))
            samples = simulate(scene, snapshots, (seed, row, trial, 1)).samples
            truth = [path.angle for index, path in enumerate(scene.paths) if path.emitter == index]
            ours.add_result(sbldoa.estimate_frames(samples[None], scene.array, threads=1)[0], truth)
            theirs.add(music(samples, scene.array, len(truth)), truth)
        rows.append([name, *ours.cells(), *theirs.cells(), ours.coverage()])
    return table(["scenes", "median error", "wrong", "MUSIC's error", "MUSIC wrong", "within 2 `angle_std`"], rows)
