# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds pulses of a pure tone, such as a wildlife tag's, that are far narrower than a bin and too weak to fill one.

A second transform, along a bin's time, adds such a tone up coherently. It is spent only where the tiles give a hint.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from . import priors
from .bearings import BearingSolver
from .detections import Detection
from .filter_bank import tone_gains
from .layout import Layout
from .patches import energy_of, gamma_quantile, pooled
from .tiles import ROUNDING, SPECTRA_PER_TILE, Grid, power_of

_AROUND = np.arange(-1, 2)


def find_tones(grid: Grid, free: NDArray[np.bool_], layout: Layout, solver: BearingSolver) -> Iterator[Detection]:
    """Searches the tiles that are `free`, and marks those that it takes."""
    assert grid.cells is not None
    half, tiles = layout.tone_rows // 2, grid.tiles
    halves = pooled(tiles.coherence, 0, half)
    counts = np.where(free, tiles.counts, 0)
    levels = (tiles.powers * counts).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    levels += tiles.powers.max() * ROUNDING
    whole = pooled(free[..., None].astype(np.float32), 0, half)[..., 0] == half
    hints = energy_of(halves[1:] + halves[:-1]) * (whole[1:] & whole[:-1] & (levels > 0))
    hints[:, [0, -1]] = 0
    if not (count := math.ceil(priors.TONE_CANDIDATES * np.count_nonzero(hints))):
        return
    rows, bins = np.divmod(np.sort(np.argpartition(hints.ravel(), -count)[-count:]), hints.shape[1])
    length = 2 * half * SPECTRA_PER_TILE
    size = fft.next_fast_len(2 * length)
    turns = fft.fftfreq(size)
    places = (rows * half * SPECTRA_PER_TILE + np.arange(length)[:, None]) * layout.bins + bins
    spectra = np.sum([power_of(fft.fft(element.take(places).T, size)) for element in grid.cells], axis=0)
    spectra /= (length * _noise_gains(turns, np.eye(3)[1])).astype(np.float32)
    heights = spectra.max(axis=1) / levels[bins]
    for index in np.argsort(-heights):
        if heights[index] < gamma_quantile(tiles.elements, priors.WORTH_A_LOOK):
            return
        row, place = int(rows[index] * half), int(bins[index])
        if free[row : row + 2 * half, place].all():
            near = slice(max(row - 2 * half, 0), row + 4 * half)
            turn = float(turns[spectra[index].argmax()])
            if tone := _matched(grid, free, near, place, turn, 1 / size, float(levels[place]), layout, solver):
                free[grid.rows_of(tone.start, tone.stop), tone.bins] = False
                yield replace(tone, turn=cmath.exp(2j * cmath.pi * turn))


def _noise_gains(turns: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The density of noise at these cycles a spectrum, in the weighted sum of a bin and its neighbours."""
    aliases = turns[:, None, None] + np.arange(-2, 3)[:, None] - _AROUND
    return np.asarray(np.square(tone_gains(aliases) @ weights).sum(axis=-1))


def _matched(
    grid: Grid,
    free: NDArray[np.bool_],
    rows: slice,
    place: int,
    turn: float,
    doubt: float,
    noise: float,
    layout: Layout,
    solver: BearingSolver,
) -> Detection | None:
    """The tone of the best frequency, start and length near a hint, unless noise could have made it."""
    assert grid.cells is not None
    bins, gains = slice(place - 1, place + 2), tone_gains(turn - _AROUND)
    usable = free[rows, bins].repeat(SPECTRA_PER_TILE, axis=0)
    cells = grid.cells[:, rows.start * SPECTRA_PER_TILE :, bins][:, : len(usable)] * usable
    series = cells @ gains / np.sqrt(_noise_gains(np.array([turn]), gains))
    elements, length = series.shape
    # Noise may have surged since its level was taken.
    level = max(noise, float(np.median(power_of(cells))) / np.log(2) / (1 + priors.VALLEY))
    waves = np.exp(-2j * np.pi * np.outer(turn + doubt * np.linspace(-1, 1, 7), np.arange(length)))
    ends = np.unique(np.linspace(0, length, 25).astype(np.intp))
    sums = np.pad(np.cumsum(series[:, None] * waves, axis=-1), ((0, 0), (0, 0), (1, 0)))[..., ends]
    first, last = np.triu_indices(len(ends), 1)
    outputs = (sums[..., last] - sums[..., first]) / np.sqrt((ends[last] - ends[first]) * level)
    wave, run = np.unravel_index(power_of(outputs).sum(axis=0).argmax(), outputs.shape[1:])
    output = outputs[:, wave, run]
    energies = power_of(output)
    shared = np.minimum(energies, priors.SIGMAS * np.sort(energies)[-2])  # a spur on one channel is no signal
    if shared.sum() < gamma_quantile(elements, priors.FALSE_ALARM):
        return None
    spectra = int(ends[last[run]] - ends[first[run]])
    start = float(grid.edges[rows.start] + ends[first[run]] * layout.bins)
    power = (energies.mean() - 1) * level / spectra * _noise_gains(np.array([turn]), gains)[0] / (gains @ gains) ** 2
    powers = power * gains**2 / (gains @ gains)
    # The other fine bins hold noise, so this is the covariance of a few of them.
    snapshots = 2 * SPECTRA_PER_TILE
    covariance = level * (np.outer(output, output.conj()) / snapshots + np.eye(elements))
    times, variances = (start, start + spectra * layout.bins), (powers * 2 / energies.sum()) ** 2
    return solver.detect(
        covariance, snapshots, times, powers, variances, bins.start, level, layout.tile + spectra * layout.bins / 2
    )
