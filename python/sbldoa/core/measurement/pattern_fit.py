# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The elements' patterns at one frequency: the physical model, plus a smooth deviation from it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from .. import robust
from ..array.geometry import wrap_degrees
from ..array.response import UNMEASURED_STRAY, model_patterns, plane_waves
from .model_fit import fit_model, misfits
from .regression import Prior, Regression, likeliest_prior

_REACH = 30.0  # degrees from the nearest capture, beyond which nothing is known but the model
_TURNS = 3


class Sweep(NamedTuple):
    """Responses at known bearings."""

    bearings: NDArray[np.float64]
    vectors: NDArray[np.complex128]
    """(captures, elements), each with a mean power of 1 and an arbitrary phase."""
    variances: NDArray[np.float64]

    def take(self, which: NDArray[Any]) -> "Sweep":
        return Sweep(self.bearings[which], self.vectors[which], self.variances[which])

    def patterns(self, positions: NDArray[np.float64]) -> NDArray[np.complex128]:
        return np.asarray(self.vectors * plane_waves(positions, self.bearings).T.conj())


def points_of(bearings: NDArray[np.float64]) -> NDArray[np.intp]:
    """The whole degree, from 0 to 359, of each bearing. Captures that share one make one point of the fit."""
    return np.asarray(np.round(bearings) % 360, np.intp)


class PatternFit:
    """Fitted to `sweep`, for elements at `positions` in wavelengths. `start` is the prior of a similar fit."""

    def __init__(
        self, positions: NDArray[np.float64], sweep: Sweep, kappa: complex | None, start: Prior | None = None
    ) -> None:
        self.positions = positions
        self._degrees, members = np.unique(points_of(sweep.bearings), return_inverse=True)
        self.bearings, patterns, variances, self._scatter = _merged(sweep, sweep.patterns(positions), members)
        self.kappa, self.gains = fit_model(positions, self.bearings, patterns, kappa)
        expected = model_patterns(positions, self.kappa, self.bearings)
        patterns = _matched(patterns / self.gains, expected)
        variances = variances * robust.power(expected).mean(axis=1)
        prior = likeliest_prior(self.bearings, patterns - expected, variances, start)
        for _ in range(_TURNS):
            precision = Regression(self.bearings, patterns - expected, variances, prior).precision
            patterns = _smoothest(patterns, expected, precision)
            prior = likeliest_prior(self.bearings, patterns - expected, variances, prior)
        self.regression = Regression(self.bearings, patterns - expected, variances, prior)

    def deviations(self, bearings: NDArray[np.float64]) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
        """What is added to the model's patterns, and the relative variance of a new capture about the sum."""
        deviations, variances = self.regression.predict(bearings)
        return deviations, self._relative(variances, self.model(bearings) + deviations)

    def model(self, bearings: NDArray[np.float64]) -> NDArray[np.complex128]:
        return model_patterns(self.positions, self.kappa, bearings)

    def unmeasured(self, bearings: NDArray[np.float64]) -> NDArray[np.float64]:
        """The variance to add far from any capture, where even a model that fits them all has not been tried."""
        distances = abs(wrap_degrees(np.subtract.outer(bearings, self.bearings))).min(axis=1)
        return np.asarray((UNMEASURED_STRAY * np.expm1(-((distances / _REACH) ** 4))) ** 2)

    def points(self, bearings: NDArray[np.float64]) -> NDArray[np.intp]:
        """The point of the fit that each bearing belongs to, or -1."""
        places = np.full(360, -1)
        places[self._degrees] = np.arange(len(self._degrees))
        return np.asarray(places[points_of(bearings)])

    def held_out(self, sweep: Sweep) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each capture's squared relative error against what the other bearings predict, and its expected value."""
        deviations, variances = self.regression.predict_without(sweep.bearings, self.points(sweep.bearings))
        predicted, elements = self.model(sweep.bearings) + deviations, len(self.gains)
        errors = misfits(sweep.patterns(self.positions) / self.gains, predicted) * elements / (elements - 1)
        return errors, self._relative(variances, predicted) + sweep.variances

    def _relative(self, variances: NDArray[np.float64], patterns: NDArray[Any]) -> NDArray[np.float64]:
        noise = self.regression.prior.noise
        return np.asarray((variances + noise**2) / robust.power(patterns).mean(axis=1) + self._scatter)


def _merged(
    sweep: Sweep, patterns: NDArray[Any], members: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[Any], NDArray[np.float64], float]:
    """Each point's bearing, pattern and variance, and the variance by which repeats differ beyond their noise."""
    points, elements = members.max() + 1, patterns.shape[1]
    merged, scatter = patterns[np.unique(members, return_index=True)[1]], 0.0
    for _ in range(_TURNS):
        weights = 1 / (sweep.variances + scatter + 1e-12)
        sums = np.zeros_like(merged)
        np.add.at(sums, members, weights[:, None] * _matched(patterns, merged[members]))
        merged = sums / np.sqrt(robust.power(sums).mean(axis=1, keepdims=True))
        repeated = 1 - 1 / np.bincount(members)[members]
        excess = misfits(patterns, merged[members]) * elements / (elements - 1) - repeated * sweep.variances
        scatter = max(excess.sum(), 0) / max(len(members) - points, 1)
    totals = np.bincount(members, weights)
    degrees = np.unique(points_of(sweep.bearings))
    offsets = np.bincount(members, weights * wrap_degrees(sweep.bearings - degrees[members])) / totals
    return degrees + offsets, merged, 1 / totals, scatter


def _matched(patterns: NDArray[Any], expected: NDArray[Any]) -> NDArray[np.complex128]:
    """Each row at the power of its `expected` one, and in phase with it."""
    scales = np.sqrt(robust.power(expected).sum(axis=1) / robust.power(patterns).sum(axis=1))
    return np.asarray(patterns * (scales * np.exp(1j * np.angle(np.sum(patterns.conj() * expected, axis=1))))[:, None])


def _smoothest(patterns: NDArray[Any], expected: NDArray[Any], precision: NDArray[np.float64]) -> NDArray[Any]:
    """A Gauss-Newton step on each row's arbitrary phase, towards the deviations that the prior finds likeliest."""
    slopes = np.sum(patterns.conj() * (precision @ (expected - patterns)), axis=1).imag
    curvature = precision * (patterns.conj() @ patterns.T).real
    return np.asarray(patterns * np.exp(1j * linalg.lstsq(curvature, slopes, lapack_driver="gelsy")[0])[:, None])
