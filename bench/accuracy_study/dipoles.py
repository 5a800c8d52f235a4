# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Random emitters around arrays of dipoles, whose responses come from NEC-2."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.music import music
from numpy.typing import NDArray

from markdown_tables import table

from .nec import Dipoles
from .scores import Score, SolverScore, random_bearings

Rng = np.random.Generator
Complex = NDArray[np.complex128]

SNAPSHOTS, SNR_DB, SWEEP_SNR_DB = 1024, 15, 30
FRAMES_AN_ARRAY = 25
SWEEP, TABLE = np.arange(-180.0, 180, 10), np.arange(-180.0, 180, 2)


class Case(NamedTuple):
    shape: str
    elements: int
    emitters: int
    mast: bool = False
    measured: bool = False


CASES = {
    "circle of 5, one emitter": Case("circle", 5, 1),
    "circle of 5, two emitters": Case("circle", 5, 2),
    "circle of 8, three emitters": Case("circle", 8, 3),
    "line of 4, one emitter": Case("line", 4, 1),
    "line of 4, two emitters": Case("line", 4, 2),
    "line of 2, one emitter": Case("line", 2, 1),
    "circle of 5 beside a mast, one emitter": Case("circle", 5, 1, mast=True),
    "the same, measured every 10°": Case("circle", 5, 1, mast=True, measured=True),
}


def _received(rng: Rng, responses: Complex, snr_db: float) -> Complex:
    """QPSK from each of (elements, emitters), in Gaussian noise."""
    symbols = 1j ** rng.integers(4, size=(responses.shape[1], SNAPSHOTS))
    noise = rng.normal(scale=np.sqrt(0.5), size=(len(responses), SNAPSHOTS, 2)) @ [1, 1j]
    return responses @ symbols + 10 ** (-snr_db / 20) * noise


def _antennas(rng: Rng, case: Case) -> tuple[sbldoa.Array, Dipoles]:
    gap = rng.uniform(0.3, 0.48)
    radius = gap / 2 / np.sin(np.pi / case.elements)
    array = (
        sbldoa.Array.linear(case.elements, gap)
        if case.shape == "line"
        else sbldoa.Array.circular(case.elements, radius)
    )
    place = (radius + rng.uniform(0.3, 0.8)) * np.exp(2j * np.pi * rng.random())
    mast = (place.real, place.imag) if case.mast else None
    return array, Dipoles(array.positions, rng.uniform(0.46, 0.49), rng.uniform(0.001, 0.004), mast)


def _frames(rng: Rng, case: Case, count: int) -> Iterator[tuple[Complex, NDArray[np.float64], list[sbldoa.Array]]]:
    """Frames from one random array, their bearings, and the array: bare, with its antennas, and that as a table."""
    bare, dipoles = _antennas(rng, case)
    truths = np.array([random_bearings(rng, bare, case.emitters) for _ in range(count)])
    responses = dipoles.responses(truths.ravel()).reshape(case.elements, *truths.shape)
    if case.measured:
        captures = [_received(rng, column[:, None], SWEEP_SNR_DB) for column in dipoles.responses(SWEEP).T]
        arrays = [sbldoa.measure_array(bare, captures, SWEEP)] * 3
    else:
        stated = bare.with_antennas("dipoles")
        arrays = [bare, stated, sbldoa.array_from_table(bare, TABLE, stated.response(TABLE))]
    for index, truth in enumerate(truths):
        yield _received(rng, responses[:, index], SNR_DB), truth, arrays


def study(trials: int, seed: int) -> str:
    rows = []
    for row, (name, case) in enumerate(CASES.items()):
        ours, ours_told, theirs, theirs_told = SolverScore(), SolverScore(), Score(), Score()
        for first in range(0, trials, FRAMES_AN_ARRAY):
            rng, count = np.random.default_rng([seed, row, first]), min(FRAMES_AN_ARRAY, trials - first)
            for samples, truth, (bare, stated, tabled) in _frames(rng, case, count):
                for score, array in ((ours, bare), (ours_told, stated)):
                    score.add_result(sbldoa.estimate_frames(samples[None], array, threads=1)[0], truth)
                for score, array in ((theirs, bare), (theirs_told, tabled)):
                    score.add(music(samples, array, case.emitters), truth)
        cells = [", ".join(score.cells()) for score in (ours, theirs, ours_told, theirs_told)]
        rows.append([name, *cells, ours.coverage()])
    return table(["dipoles", "default", "MUSIC", "default, told", "MUSIC, told", "within 2 `angle_std`"], rows)
