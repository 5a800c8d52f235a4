# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The alternating signal and outlier updates of Jian et al., section 4, with their misprints repaired.

The model is Z = A S + H + N. Each row of S, one for each grid point, has a variance lambda; each
sample of H has a variance omega. One noise power serves both halves: with two, H swallows weak sources.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import zposv

from ... import robust

_RATE = 0.01  # of the priors on lambda and omega, Eq. 10 and 12
_NOISE_RATE = 1e-3  # of the prior on the noise precision, Eq. 8
_FIRST_OMEGA = 0.01
_LOADING = 1e-12  # the least noise beside the signal's power, which keeps their sum positive definite


class Alternation(NamedTuple):
    spectrum: NDArray[np.float64]
    """Lambda."""
    noise: float
    cleaned: NDArray[np.complex128]
    """The sample covariance of Z - H."""
    convergence: NDArray[np.float64]


def alternate(
    samples: NDArray[Any], dictionary: NDArray[Any], tolerance: float, max_iterations: int, stride: int
) -> Alternation:
    """Iterate on normalised (elements, snapshots) samples until lambda's relative change a step is below `tolerance`.

    An iteration moves the variances by `stride` of the paper's steps.
    """
    elements, snapshots = samples.shape
    adjoint, identity = np.ascontiguousarray(dictionary.conj().T), np.eye(elements, dtype=np.complex128)
    runs = [_Outliers(samples[:, run]) for run in robust.pieces(snapshots, elements)]

    # Zero, the paper's start, is a fixed point; so start from a Bartlett scan.
    spectrum = _quadratic_forms(adjoint, sum(run.scatter() for run in runs)) + np.finfo(float).tiny
    spectrum /= spectrum.sum()
    noise = 1.0
    changes: list[float] = []
    while len(changes) < max_iterations:
        inverse = zposv((dictionary * spectrum) @ adjoint + noise * identity, identity)[1]
        scatter, misfit, typical = map(sum, zip(*(run.update(inverse, noise, stride) for run in runs), strict=True))

        # Eq. 19, 20 and 24 come down to these two forms, so that S itself is never needed.
        pull = _quadratic_forms(adjoint, scatter) / snapshots
        drag = _quadratic_forms(adjoint, inverse) + _RATE / snapshots
        step = _step(spectrum, pull, drag, stride)
        changes.append(math.sqrt((step @ step) / (spectrum @ spectrum + np.finfo(float).tiny)) / stride)
        spectrum += step

        # Eq. 25 and 31 as one, with both posterior variances. Alone it lets H take over the noise of a
        # large array, so the typical residual is a floor.
        signal_doubt = noise * (1 - noise * inverse.trace().real / elements)
        noise = (misfit + _NOISE_RATE) / samples.size + signal_doubt
        noise = max(noise, typical / len(runs), _LOADING * spectrum.sum())
        if changes[-1] < tolerance:
            break
    cleaned = np.asarray(sum(run.scatter() for run in runs)) / snapshots
    return Alternation(spectrum, noise, cleaned, np.array(changes))


class _Outliers:
    """H and omega for a run of snapshots."""

    def __init__(self, samples: NDArray[Any]) -> None:
        self._samples = samples
        self._outliers = samples - robust.clipped(samples, 1.0)
        self._variances = _FIRST_OMEGA + robust.power(self._outliers)

    def scatter(self) -> Any:
        cleaned = self._samples - self._outliers
        return cleaned @ cleaned.conj().T

    def update(self, inverse: NDArray[Any], noise: float, stride: int) -> tuple[Any, float, float]:
        """Eq. 29, 30 and 32, given the inverse of Eq. 20's C.

        Returns the scatter of the whitened Z - H, the expected squared error with H's variance, and
        the median power of Z - A S.
        """
        whitened = inverse @ (self._samples - self._outliers)
        residual = self._outliers + noise * whitened  # Z - A S
        energy = (residual * residual.conj()).real
        precision = 1 / (self._variances + noise)
        taken = self._variances * precision
        np.multiply(residual, taken, out=self._outliers)
        pull = energy * precision**2
        self._variances += _step(self._variances, pull, precision + _RATE, stride)
        misfit = noise * (noise * pull.sum() + taken.sum())
        return whitened @ whitened.conj().T, misfit, robust.median(energy.ravel())


def _step(variances: NDArray[Any], pull: NDArray[Any], drag: NDArray[Any], stride: int) -> NDArray[np.float64]:
    """The change of variances whose log posterior has the slope `pull - drag`.

    Expectation maximisation (Eq. 24 and 32, to first order in the prior's small rate) moves a variance
    by its square times the slope. Several such steps are taken at once, but never more than MacKay's
    rule would move it, which keeps it positive.
    """
    return np.asarray(variances * (pull - drag) * np.minimum(stride * variances, 1 / drag))


def _quadratic_forms(adjoint: NDArray[Any], matrix: Any) -> NDArray[np.float64]:
    """a^H M a for each row a^H, of a positive semidefinite M."""
    return np.asarray(abs(np.einsum("gn,gn->g", (adjoint @ matrix).view(np.float64), adjoint.view(np.float64))))
