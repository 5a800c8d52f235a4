# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A beam for each of a patch's emitters, with nulls on the others."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import priors
from .bearings import response_error
from .tiles import Tiles


class Noise(NamedTuple):
    levels: NDArray[np.float64]
    """Each channel's, relative to their mean. A dead channel counts as a quiet one."""
    floor: float
    """The band's median power in a bin. It is too high where most of the band is taken."""

    @classmethod
    def of(cls, tiles: Tiles) -> "Noise":
        counts = tiles.counts.sum(axis=0)
        powers = tiles.sums.sum(axis=0)[counts > 0, -tiles.elements :] / counts[counts > 0, None].astype(np.float64)
        totals = powers.mean(axis=1)
        if not totals.any():
            return cls(np.ones(tiles.elements), math.inf)
        floor = float(np.median(totals[totals > 0]))
        quiet = (totals > 0) & (totals <= floor)
        levels = (powers[quiet] / totals[quiet, None]).sum(axis=0) + np.finfo(float).tiny
        levels = np.maximum(levels, np.median(levels) / 4)
        return cls(levels / levels.mean(), floor)


class Beam(NamedTuple):
    form: NDArray[np.complex128]
    """The M for which the trace of M R is the emitter's power at an element, less the noise that R shows."""
    scatter: float
    """By how much noise makes that stray in one cell."""
    response: NDArray[np.complex128]
    error: float
    wander: float
    paths: NDArray[np.complex128] | None = None
    """As in a `Detection`."""


class Subspace:
    """A covariance's eigenvectors, once the channels' noise is even."""

    def __init__(self, covariance: NDArray[np.complex128], snapshots: float, noise: Noise) -> None:
        self._scales, self._snapshots = noise.levels**-0.5, snapshots
        values, self._vectors = np.linalg.eigh(covariance * np.outer(self._scales, self._scales))
        self.values = np.maximum(values, priors.PRECISION * values[-1])
        spread = min(math.sqrt(len(values) / snapshots), 0.5)
        self._ceiling = (1 + spread) ** 2 / (1 - spread) ** 2 * (1 + priors.VALLEY)  # of noise, over its least
        self.rank = max(int(np.count_nonzero(self.values > self._ceiling * self.values[0])), 1)
        self.noise = float(min(self.values[: -self.rank].mean(), max(noise.floor, priors.PRECISION * values[-1])))
        """Scatter can raise every eigenvalue, so the band's floor bounds it."""

    @property
    def is_spread(self) -> bool:
        """Whether there may be more than one steady wave."""
        return bool(self.values[-2] > self.noise * math.sqrt(self._ceiling) * (1 - priors.VALLEY))

    def whole(self) -> Beam:
        """For one emitter, with all its paths."""
        paths = self._vectors[:, -self.rank :]
        form = self._less_noise((paths @ paths.conj().T)[None], self.rank)[0]
        error = response_error(self.values[-1], self.noise, len(self.values), self._snapshots)
        wander = self._beyond(1) / (self._beyond(1) + self.values[-1])
        waves = self._vectors * np.sqrt(np.maximum(self.values - self.noise, priors.PRECISION * self.noise))
        waves /= self._scales[:, None] * np.linalg.norm(waves / self._scales[:, None])
        scatter = self._scatter(1, self.rank) * self.rank**0.5
        return Beam(form, scatter, self._unit(paths[:, -1]), error, wander, waves @ waves.conj().T)

    def parted(self, waves: NDArray[Any]) -> list[Beam]:
        """For several, whose responses by the array's model are the columns of `waves`, at their amplitudes.

        Independent emitters' responses are the signal's square root times a unitary matrix. Taking the one that is
        nearest to the model's keeps the nulls deep on an array that departs from its model.
        """
        elements, rank = waves.shape
        basis, quiet = self._vectors[:, -rank:], float(self.values[:-rank].mean())
        roots = np.sqrt(np.maximum(self.values[-rank:] - quiet, priors.LEAK * quiet))
        left, _, right = np.linalg.svd(roots[:, None] * (basis.conj().T @ (waves * self._scales[:, None])))
        rotation = left @ right
        responses = basis * roots @ rotation
        lengths = np.linalg.norm(responses, axis=0)
        rows = lengths[:, None] * (rotation.conj().T / roots) @ basis.conj().T
        forms = self._less_noise(rows.conj()[:, :, None] * rows[:, None, :], rank)
        beyond, beams = self._beyond(rank), []
        for form, row, response, power in zip(forms, rows, responses.T, lengths**2, strict=True):
            gain = float(np.vdot(row, row).real)
            error = response_error(power + quiet * gain, quiet * gain, elements, self._snapshots)
            wander = beyond / (beyond + power)
            beams.append(Beam(form, self._scatter(gain, rank), self._unit(response), error, float(wander)))
        return beams

    def _beyond(self, rank: int) -> float:
        """The signal's power outside the strongest eigenvectors."""
        return float(np.maximum(self.values[:-rank] - self.noise * math.sqrt(self._ceiling), 0).sum())

    def _less_noise(self, forms: NDArray[Any], rank: int) -> NDArray[np.complex128]:
        """The quiet directions show the noise in the very same tile."""
        elements, quiet = len(self.values), self._vectors[:, :-rank]
        forms = forms - np.einsum("kii->k", forms).real[:, None, None] * (quiet @ quiet.conj().T / (elements - rank))
        return np.asarray(forms * np.outer(self._scales, self._scales) / elements)

    def _scatter(self, gain: float, rank: int) -> float:
        elements = len(self.values)
        return self.noise * gain / elements * math.sqrt(1 + rank / (elements - rank))

    def _unit(self, whitened: NDArray[np.complex128]) -> NDArray[np.complex128]:
        response = whitened / self._scales
        return np.asarray(response / np.linalg.norm(response))
