# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A beam for each of a patch's emitters, with nulls on the others."""

import math
from collections.abc import Iterable
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import priors
from .bearings import response_error
from .runs import Reals
from .tiles import median_of, power_of, trace_weights


class Noise(NamedTuple):
    levels: NDArray[np.float64]
    """Each channel's, relative to their mean. A dead channel counts as a quiet one."""
    floor: float
    """The band's median power in a bin. It is too high where most of the band is taken."""

    @classmethod
    def of(cls, sums: NDArray[np.float32], counts: NDArray[np.float32]) -> "Noise":
        """From each bin's sum of its tiles."""
        elements = math.isqrt(sums.shape[1])
        powers = sums[counts > 0, -elements:] / counts[counts > 0, None].astype(np.float64)
        totals = powers.mean(axis=1)
        if not totals.any():
            return cls(np.ones(elements), math.inf)
        floor = float(median_of(totals[totals > 0]))
        quiet = (totals > 0) & (totals <= floor)
        levels = (powers[quiet] / totals[quiet, None]).sum(axis=0) + np.finfo(float).tiny
        levels = np.maximum(levels, median_of(levels) / 4)
        return cls(levels / levels.mean(), floor)


class Beam(NamedTuple):
    form: NDArray[np.complex128]
    """The M for which the trace of M R is the emitter's power at an element, less the noise that R shows."""
    weights: NDArray[np.float32]
    """The same, for a tile's packed sums."""
    scatter: float
    """By how much noise makes that stray in one cell."""
    response: NDArray[np.complex128]
    error: float
    wander: float
    paths: NDArray[np.complex128] | None
    """As in a `Detection`."""


class Subspace(NamedTuple):
    """A covariance's eigenvectors, once the channels' noise is even."""

    values: NDArray[np.float64]
    vectors: NDArray[np.complex128]
    scales: NDArray[np.float64]
    """What evens the channels."""
    snapshots: float
    noise: float
    excess: NDArray[np.float64]
    """What each value has above anything that noise could give it."""
    is_spread: bool
    """Whether there may be more than one steady wave."""
    whole: Beam
    """For one emitter, with all its paths."""

    def parted(self, waves: NDArray[Any]) -> list[Beam]:
        """For several, whose responses by the array's model are the columns of `waves`, at their amplitudes.

        Independent emitters' responses are the signal's square root times a unitary matrix. Taking the one that is
        nearest to the model's keeps the nulls deep on an array that departs from its model.
        """
        elements, rank = waves.shape
        basis, quiet = self.vectors[:, -rank:], float(self.values[:-rank].mean())
        roots = np.sqrt(np.maximum(self.values[-rank:] - quiet, priors.LEAK * quiet))
        left, _, right = np.linalg.svd(roots[:, None] * (basis.conj().T @ (waves * self.scales[:, None])))
        rotation = left @ right
        responses = basis * roots @ rotation
        lengths = np.linalg.norm(responses, axis=0)
        rows = lengths[:, None] * (rotation.conj().T / roots) @ basis.conj().T
        gains, beyond = power_of(rows).sum(axis=1), self.excess[:-rank].sum()
        forms = _less_noise(rows.conj()[:, :, None] * rows[:, None, :], self.vectors[:, :-rank], self.scales)
        errors = response_error(lengths**2 + quiet * gains, quiet * gains, elements, self.snapshots)
        scatters, wanders = _scatter(self.noise * gains, rank, elements), beyond / (beyond + lengths**2)
        return _beams(forms, scatters, responses.T / self.scales, errors, wanders, [None] * rank)


def subspaces_of(covariances: NDArray[np.complex128], snapshots: NDArray[np.float64], noise: Noise) -> list[Subspace]:
    """For each of (count, elements, elements)."""
    scales, elements = noise.levels**-0.5, len(noise.levels)
    values, vectors = np.linalg.eigh(covariances * np.outer(scales, scales))
    values = np.maximum(values, least := priors.PRECISION * values[:, -1:])
    spread = np.minimum(np.sqrt(elements / snapshots[:, None]), 0.5)
    ceiling = (1 + spread) ** 2 / (1 - spread) ** 2 * (1 + priors.VALLEY)  # of noise, over its least
    quiet = values <= ceiling * values[:, :1]
    quiet[:, -1] = False
    ranks = elements - quiet.sum(axis=1)
    # Scatter can raise every eigenvalue, so the band's floor bounds the noise.
    floors = np.minimum(values.mean(axis=1, where=quiet, keepdims=True), np.maximum(noise.floor, least))
    excess = np.maximum(values - floors * np.sqrt(ceiling), 0)
    forms = _less_noise(_gram(vectors * ~quiet[:, None]), vectors * quiet[:, None], scales)
    errors, beyond = response_error(values[:, -1], floors[:, 0], elements, snapshots), excess[:, :-1].sum(axis=1)
    waves = vectors * np.sqrt(np.maximum(values - floors, priors.PRECISION * floors))[:, None] / scales[:, None]
    paths = _gram(waves / np.linalg.norm(waves, axis=(1, 2), keepdims=True))
    scatters = _scatter(floors[:, 0], ranks, elements) * np.sqrt(ranks)
    beams = _beams(forms, scatters, vectors[..., -1] / scales, errors, beyond / (beyond + values[:, -1]), paths)
    are_spread = values[:, -2] > (floors * (1 + spread) ** 2)[:, 0]  # the most that noise gives
    return list(
        map(Subspace, values, vectors, repeat(scales), snapshots, floors[:, 0].tolist(), excess, are_spread, beams)
    )


def _beams(
    forms: NDArray[Any], scatters: Reals, responses: NDArray[Any], errors: Reals, wanders: Reals, paths: Iterable[Any]
) -> list[Beam]:
    weights, units = trace_weights(forms).astype(np.float32), responses / np.linalg.norm(responses, axis=1)[:, None]
    return list(map(Beam, forms, weights, scatters.tolist(), units, errors.tolist(), wanders.tolist(), paths))


def _gram(columns: NDArray[Any]) -> NDArray[np.complex128]:
    return np.asarray(columns @ columns.conj().swapaxes(-1, -2))


def _less_noise(forms: NDArray[Any], quiet: NDArray[Any], scales: NDArray[np.float64]) -> NDArray[np.complex128]:
    """The `quiet` directions show the noise in the very same tile."""
    noise = _gram(quiet)
    shares = np.einsum("...ii", forms).real / np.einsum("...ii", noise).real
    return np.asarray((forms - shares[:, None, None] * noise) * np.outer(scales, scales) / len(scales))


def _scatter(noise: Reals, rank: int | NDArray[np.intp], elements: int) -> Reals:
    return np.asarray(noise / elements * np.sqrt(1 + rank / (elements - rank)))
