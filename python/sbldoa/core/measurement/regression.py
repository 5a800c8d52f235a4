# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Gaussian-process regression on the circle, with its length, size and noise chosen by likelihood.

Each column of the data is one element's. The columns are independent, and share those three.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

from .. import robust
from ..array.response import matern

_LENGTHS = (3.0, 60.0)  # degrees. A scatterer d wavelengths away ripples the pattern over about 10 / d degrees
_SIZES = (1e-4, 2.0)
_NOISES = (1e-4, 1.0)
# Ripples finer than the captures' spacing look just like noise. A site's are real and come back, so where the
# likelihood cannot choose, the noise is taken to be no larger than the ripples: this many nats for a factor of e.
_LEANING = 0.5
_OFFSET = 0.3  # how far the fitted gains may be off, which adds a constant to each column


def _gaussian(distance: NDArray[np.float64]) -> Any:
    """Of scatterers that are all close by."""
    return np.exp(-(distance**2) / 2)


class Prior(NamedTuple):
    correlation: Callable[[NDArray[np.float64]], Any]
    length: float
    """In degrees."""
    size: float
    noise: float
    """The rms of what differs from one bearing to the next, beyond each one's known variance."""

    def covariance(self, chords: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(self.size**2 * self.correlation(chords / self.length) + min(self.size, _OFFSET) ** 2)


class Regression:
    """Complex (points, columns) `values` at `bearings`, with the known `variances` of each point."""

    def __init__(
        self, bearings: NDArray[np.float64], values: NDArray[Any], variances: NDArray[np.float64], prior: Prior
    ) -> None:
        self.prior, self._bearings, self._values = prior, bearings, values
        covariance = prior.covariance(_chords(bearings, bearings)) + np.diag(variances + prior.noise**2)
        self.precision = linalg.cho_solve(linalg.cho_factor(covariance), np.eye(len(bearings)))
        self.weights = self.precision @ values

    def predict(self, bearings: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """The means (bearings, columns), and the variance of each row without the noise."""
        return self.predict_without(bearings, np.full(len(bearings), -1))

    def predict_without(
        self, bearings: NDArray[np.float64], points: NDArray[np.intp]
    ) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """`predict`, at each bearing as if one point had not been there; -1 stands for none."""
        cross = self.prior.covariance(_chords(bearings, self._bearings))
        influence = cross @ self.precision
        variances = self.prior.covariance(np.zeros(1)) - np.sum(influence * cross, axis=1)
        own, residuals = np.where(points >= 0, influence[np.arange(len(points)), points], 0), self.residuals()
        means = cross @ self.weights - own[:, None] * residuals[points]
        return means, variances.clip(0) + own**2 / self.precision.diagonal()[points]

    def influence(self, bearings: NDArray[np.float64]) -> NDArray[np.float64]:
        """(bearings, points): the weight of each point's value in each mean."""
        return np.asarray(self.prior.covariance(_chords(bearings, self._bearings)) @ self.precision)

    def evidence(self) -> float:
        """The log-likelihood of the values, but for a constant."""
        free = self._values.shape[1] - 1
        return float(free * np.linalg.slogdet(self.precision)[1] - np.vdot(self._values, self.weights).real)

    def residuals(self) -> NDArray[Any]:
        """Each point's value, less what the others predict of it."""
        return np.asarray(self.weights / self.precision.diagonal()[:, None])


def likeliest_prior(
    bearings: NDArray[np.float64], values: NDArray[Any], variances: NDArray[np.float64], start: Prior | None = None
) -> Prior:
    """The prior that makes `values` likeliest. With a `start`, only its neighbourhood is searched."""
    chords, parts = _chords(bearings, bearings), np.hstack([values.real, values.imag])
    free = values.shape[1] - 1  # a capture's own factor takes up one column's worth

    spacing = float(np.median(np.diff(np.sort(bearings))))
    lengths = float(np.clip(spacing / 2, *_LENGTHS)), _LENGTHS[1]  # the captures cannot show a shorter one

    def cost(prior: Prior) -> float:
        root = linalg.cholesky(prior.covariance(chords) + np.diag(variances + prior.noise**2), True, check_finite=False)
        whitened = linalg.solve_triangular(root, parts, lower=True, check_finite=False)
        deviance = np.sum(whitened**2) / free + 2 * np.log(root.diagonal()).sum()
        return float(deviance + _LEANING / free * max(np.log(prior.noise / prior.size), 0) ** 2)

    def refined(prior: Prior) -> Prior:
        found = optimize.minimize(
            lambda logs: cost(Prior(prior.correlation, *np.exp(logs))),
            np.log(prior[1:]),
            method="L-BFGS-B",
            bounds=np.log([lengths, _SIZES, _NOISES]),
            options={"eps": 1e-4, "ftol": 1e-4, "maxiter": 20},
        )
        return Prior(prior.correlation, *np.exp(found.x))

    if start is not None:
        return refined(start)
    size = float(np.clip(np.sqrt(robust.power(values).mean()), _SIZES[0], _NOISES[1]))
    grid = list(itertools.product(np.geomspace(*lengths, 4), np.maximum(size * np.array([0.02, 0.2, 0.7]), _NOISES[0])))
    starts = ([Prior(shape, length, size, noise) for length, noise in grid] for shape in (_gaussian, matern))
    return min((refined(min(priors, key=cost)) for priors in starts), key=cost)


def _chords(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """The straight distances between points on a circle, in degrees of its arc."""
    return np.asarray(np.degrees(2 * abs(np.sin(np.radians(np.subtract.outer(first, second)) / 2))))
