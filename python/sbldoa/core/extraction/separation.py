# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The waveforms behind known array responses, with impulses weighted out.

Each sample has its own noise variance under a Student-t prior. The waveforms' real and imaginary
parts share one Gaussian prior, whose covariance is learnt: so real-valued signals, and reflections
that copy another path, are exploited without being declared.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import robust

_PASSES = 5
_POLL = 1000  # about this many samples set the noise floor; a median of them all would cost a quarter of a pass
_QUIETEST = 1e-10  # the noise floor, relative to the median sample's power


class Separation(NamedTuple):
    waveforms: NDArray[np.complex128]
    """(paths, snapshots), such that `responses @ waveforms` is the signal."""
    moments: NDArray[np.float64]
    """The covariance of their real parts, then their imaginary parts: (2 paths, 2 paths)."""
    weights: NDArray[np.float64]
    """(elements, snapshots): about 1 for an ordinary sample, and towards 0 for an impulse."""
    noise: float
    """The power of the noise between impulses."""


def weight(misfit: Any) -> Any:
    """A sample's weight under two degrees of freedom, from its expected squared error in noise powers."""
    return 2 / (1 + misfit)


def separate(
    samples: NDArray[Any], usable: NDArray[np.bool_], responses: NDArray[Any], shapes: NDArray[Any] | None = None
) -> Separation:
    """Fit (elements, paths) responses to the output of `robust.normalised`.

    `shapes` starts the prior from each waveform's E[s^2] / E[|s|^2]. With as many paths as elements,
    or more, it cannot be learnt without such a start.
    """
    paths, snapshots = responses.shape[1], samples.shape[1]
    shape = np.diag(np.zeros(paths) if shapes is None else shapes)
    start = np.eye(2 * paths) + np.block([[shape.real, shape.imag], [shape.imag, -shape.real]])
    waveforms, weights = np.zeros((paths, snapshots), np.complex128), np.zeros(samples.shape)
    moments, noise, total = np.zeros((2 * paths, 2 * paths)), 0.0, np.count_nonzero(usable)
    for run in robust.pieces(snapshots, len(samples) + paths**2):
        if count := np.count_nonzero(usable[:, run]):
            part = _separate_piece(samples[:, run], usable[:, run], responses, start)
            waveforms[:, run], weights[:, run] = part.waveforms, part.weights
            moments += part.moments * (count / total)
            noise += part.noise * (count / total)
    return Separation(waveforms, moments, weights, noise)


def _separate_piece(
    samples: NDArray[Any], usable: NDArray[np.bool_], responses: NDArray[Any], start: NDArray[np.float64]
) -> Separation:
    (elements, paths), snapshots = responses.shape, samples.shape[1]
    order = 2 * paths
    columns = np.hstack([responses, 1j * responses])
    stacked = np.vstack([columns.real, columns.imag])
    grams = (columns.conj()[:, :, None] * columns[:, None, :]).real.reshape(elements, order**2)
    observed = np.stack([samples.real, samples.imag])
    heard = usable.any(axis=0)
    shares = heard / np.count_nonzero(heard)
    missing, polled = np.nonzero(~usable), np.flatnonzero(usable)
    polled = polled[:: len(polled) // _POLL | 1]

    # At first only a sample that is loud beside its own snapshot counts as an impulse, so that bursts survive.
    misfit = robust.power(samples)
    level = np.maximum(np.sort(misfit, axis=0)[elements // 2], _QUIETEST)
    weights = usable / (1 + misfit / level) ** 2
    noise = robust.median(level[heard]) / 10
    moments = start * (100 * noise)
    for _ in range(_PASSES):
        precisions = weights * (2 / noise)
        covariances = (grams.T @ precisions).reshape(order, order, snapshots)
        covariances += np.linalg.inv(moments + _QUIETEST * (1 + moments.trace()) * np.eye(order))[:, :, None]
        _invert(covariances)
        matched = stacked.T @ (observed * precisions).reshape(2 * elements, snapshots)
        means = np.einsum("ijl,jl->il", covariances, matched)
        moments = (means * shares) @ means.T + covariances @ shares

        residual = (stacked @ means).reshape(observed.shape)
        residual -= observed
        misfit = np.einsum("pnl,pnl->nl", residual, residual)
        doubt = (grams / noise) @ covariances.reshape(order**2, snapshots)  # the fit's variance, in noise powers
        unfitted = 1 - doubt.take(polled) * weights.take(polled)  # the share of a sample's noise in its residual
        noise = max(robust.median(misfit.take(polled) / np.maximum(unfitted, 0.01)) / math.log(2), _QUIETEST)
        misfit *= 1 / noise
        misfit += abs(doubt)
        weights = weight(misfit)
        weights[missing] = 0
    return Separation(means[:paths] + 1j * means[paths:], moments, weights, noise)


def _invert(matrices: NDArray[np.float64]) -> None:
    """Invert positive definite (order, order, snapshots) in place.

    Gauss-Jordan steps across all snapshots at once are ten times faster than LAPACK is on each small matrix.
    """
    for k in range(len(matrices)):
        pivot = 1 / matrices[k, k]
        row, column = matrices[k] * pivot, matrices[:, k].copy()
        matrices -= column[:, None] * row
        matrices[k], matrices[:, k] = row, -column * pivot
        matrices[k, k] = pivot
