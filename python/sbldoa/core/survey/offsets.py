# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes the receiver's DC offsets out of the bin at 0 Hz, and leaves a carrier there if it can be told from them."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import Array
from . import priors
from .filter_bank import sum_again
from .tiles import SPECTRA_PER_TILE, Tiles, power_of

_FEWEST_ELEMENTS = 4  # on fewer, any offsets are nearly some plane wave


class OffsetRemover:
    """`gains` are what the channels have been divided by since their converters."""

    def __init__(self, array: Array, gains: NDArray[np.complex128]) -> None:
        self.offsets = np.zeros(array.elements, complex)
        """Their mean in the last stretch."""
        self._common = 1 / gains / np.linalg.norm(1 / gains)
        self._waves, self._nearest = _plane_waves(array)

    def remove(self, band: Tiles, cells: NDArray[np.complex64]) -> None:
        """From a stretch's tiles and its (elements, spectra, bins) cells. The offsets may differ from tile to tile."""
        centre = slice(cells.shape[2] // 2, cells.shape[2] // 2 + 1)
        tiles, cells = band[:, centre], cells[..., centre]
        by_tile, counts = cells.reshape(len(cells), -1, SPECTRA_PER_TILE), tiles.counts[:, 0]
        if not (seen := counts > 1).any():
            return
        kept = by_tile.any(axis=0)
        means = by_tile.sum(axis=-1) / np.maximum(counts, 1)
        scatter = power_of(by_tile - means[..., None] * kept).sum(axis=(0, 2))[seen] / (counts[seen] - 1)
        quiet = scatter <= priors.CLEAR * scatter.min()  # no signal lies on the offsets there
        means[:, seen] = self._offsets(means[:, seen].astype(np.complex128), quiet)
        self.offsets = means[:, seen].mean(axis=1)
        cells[..., 0] -= (means[..., None] * kept).reshape(len(cells), -1)
        sum_again(tiles, cells, float(band.powers.max()) * SPECTRA_PER_TILE)

    def _offsets(self, means: NDArray[np.complex128], quiet: NDArray[np.bool_]) -> NDArray[np.complex128]:
        """What is neither a plane wave, of (elements, tiles), nor turns as an offset's drift does not."""
        mean: NDArray[np.complex128] = means.mean(axis=1, keepdims=True)
        series = _main(means - mean).conj() @ (means - mean)
        turns = np.angle(series[1:] * series[:-1].conj())
        if turns.sum() ** 2 > max(len(turns) * (turns @ turns) / 2, 4 * np.pi**2):  # round once, and mostly one way
            return mean
        steady = np.median(np.ascontiguousarray(means.T[quiet]).view(float), axis=0).view(complex)[:, None]
        if self._is_plane_wave(_main(steady)):
            return np.zeros_like(mean)
        return steady if self._is_plane_wave(_main(means - steady)) else means

    def _is_plane_wave(self, response: NDArray[np.complex128]) -> bool:
        """Converters that round down give every channel the same offset, which looks like a wave from broadside."""
        distance = 1 - power_of(response.conj() @ self._waves).max()
        return len(response) >= _FEWEST_ELEMENTS and bool(
            distance < self._nearest < 1 - abs(np.vdot(response, self._common)) ** 2
        )


def _main(snapshots: NDArray[np.complex128]) -> NDArray[np.complex128]:
    return np.asarray(np.linalg.eigh(snapshots @ snapshots.conj().T)[1][:, -1])


@lru_cache(maxsize=16)
def _plane_waves(array: Array) -> tuple[NDArray[np.complex128], float]:
    """The unit responses that the antennas may have, and the distance from one within which offsets are a carrier."""
    unstated = array.kappa is None and array.measured is None and not array.coupling_taps
    models = [array.with_antennas(kappa) for kappa in np.linspace(0, 0.6, 4)] if unstated else [array]
    waves = np.hstack([model.response(np.arange(-180.0, 180.0)) for model in models])
    waves /= np.linalg.norm(waves, axis=0)
    # Random phases lie within a distance d of one response with a chance below d ** ((elements - 1) / 2).
    lobes = len(models) / np.mean(power_of(waves[:, :360:10].conj().T @ waves[:, :360]) > 1 - priors.SAME_LOBE)
    return waves, min(float(priors.CARRIER_BY_CHANCE / lobes) ** (2 / (array.elements - 1)), priors.SAME_LOBE)
