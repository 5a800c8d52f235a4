# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Fits one signal to all channels, and says how much of what is left is a second one."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import robust
from .chance import chance_correlation

_LOUD = 2.0  # in median magnitudes: louder snapshots are scaled down for the first guess
_OUTLIER = 6.0  # in noise powers: residuals beyond this lose weight
_NOISE_FLOOR = 1e-9  # relative to the median power, for signals with no noise at all
_MAX_PASSES = 30
_BEATING = 0.2  # two equal carriers give 0.5; one gives up to 0.13 on two channels that differ greatly in noise


class CommonSignal(NamedTuple):
    """Channel i holds gains[i] * signal + residuals[i], outliers aside, and the signal has unit power."""

    gains: NDArray[Any]
    noise: NDArray[Any]
    signal: NDArray[np.complex64]
    residuals: NDArray[np.complex64]
    outlier_share: float

    @property
    def coherence(self) -> NDArray[np.float64]:
        """The signal's share of each channel's power."""
        return np.asarray(1 / (1 + self.noise / robust.power(self.gains)))

    def chances(self) -> NDArray[np.float64]:
        """For each channel, the mean squared correlation that its noise has with the signal by chance."""
        return np.array([chance_correlation(residual, self.signal) for residual in self.residuals])

    def second_signal(self) -> float:
        """The power of a second common signal, as a share of the first one's, as far as it stands out from noise."""
        return max(self._shared_residual(), self._beating_residual())

    def _shared_residual(self) -> float:
        """Unlike noise, a second signal is correlated between channels. Two channels cannot show that."""
        correlation, _ = correlations(np.outer(self.gains, self.signal) + self.residuals)
        shares = self.coherence
        np.fill_diagonal(correlation, shares)
        chance = chance_correlation(self.residuals[0], self.residuals[-1])
        by_chance = 3 * math.sqrt(len(shares) * chance) * (1 - shares.min())
        return float((np.linalg.eigvalsh(correlation)[-2] - by_chance) / shares.sum())

    def _beating_residual(self) -> float:
        """Two signals of steady envelope beat: where their sum is weak, the residual is strong."""
        weights = self.gains.conj() / self.noise / np.sum(robust.power(self.gains) / self.noise)
        across = self.residuals - np.outer(self.gains, weights @ self.residuals)
        misfit = robust.power(across).sum(axis=0) / robust.power(self.gains).sum()
        heard = self.residuals.all(axis=0)
        misfit, envelope = misfit[heard], robust.power(self.signal[heard])
        threshold = _BEATING + 2 / math.sqrt(len(self.signal))
        beats = heard.any() and np.mean(misfit * envelope) < (1 - threshold) * misfit.mean() * envelope.mean()
        return float(misfit.mean()) if beats else 0.0


def fit_common_signal(samples: NDArray[np.complex64]) -> CommonSignal:
    """Factor analysis by expectation-maximisation, in which outliers lose weight and zeros have none.

    Unlike an eigenvector, it is not biased by channels that differ in noise. Two channels cannot show
    such a difference, so they are taken to have the same signal-to-noise ratio.
    """
    gains, noise = _first_guess(samples)
    runs = [_Run(samples[:, run]) for run in robust.pieces(samples.shape[1], len(samples))]
    for _ in range(_MAX_PASSES):
        matches, energies, errors, counts = np.sum([run.update(gains, noise) for run in runs], axis=0, dtype=complex)
        before = gains / gains[0]
        gains = (matches / energies * math.sqrt(energies.real.sum() / counts.real.sum())).astype(np.complex64)
        noise = np.maximum(errors.real / counts.real, _NOISE_FLOOR).astype(np.float32)
        if np.abs(gains / gains[0] / before - 1).max() < 1e-4:
            break
    signal, residuals = np.hstack([run.signal for run in runs]), np.hstack([run.residuals for run in runs])
    return CommonSignal(gains, noise, signal, residuals, 1 - counts.real.sum() / np.count_nonzero(samples))


class _Run:
    """The signal and the samples' weights, for as many snapshots as stay in the cache."""

    signal: NDArray[np.complex64]
    residuals: NDArray[np.complex64]

    def __init__(self, samples: NDArray[np.complex64]) -> None:
        self._samples, self._present = samples, samples != 0
        self._weights = self._present.astype(np.float32)

    def update(self, gains: NDArray[Any], noise: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Each channel's weighted sums: its match with the signal, the signal's energy, its squared error, and 1."""
        samples, power, middle = self._samples, robust.power(gains), (len(gains) - 1) // 2
        precision = (power / noise) @ self._weights
        matched = (gains.conj() / noise) @ (self._weights * samples)
        # Outliers are judged without the signal's prior, which would make outliers of strong bursts.
        misfit = robust.power(samples - np.outer(gains, matched / precision.clip(1e-30)))
        limit = _OUTLIER * noise[:, None]
        weights = (limit / np.maximum(misfit * self._present, limit)) ** 2
        # A channel or two can always be fitted, so none counts for more than most do in that snapshot.
        self._weights = weights = self._present * np.minimum(weights, np.partition(weights, middle, axis=0)[middle])
        doubt = 1 / (1 + precision)
        self.signal = doubt * matched
        residuals = samples - np.outer(gains, self.signal)
        self.residuals = weights * residuals
        return (
            (weights * samples) @ self.signal.conj(),
            weights @ (robust.power(self.signal) + doubt),
            (weights * robust.power(residuals)).sum(axis=1) + power * (weights @ doubt),
            weights.sum(axis=1),
        )


def _first_guess(samples: NDArray[np.complex64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Gains and noise powers."""
    correlation, rms = correlations(samples * (_LOUD / np.abs(samples).max(axis=0).clip(_LOUD)))
    loadings = factor_loadings(correlation)
    noise = rms**2 * np.maximum(1 - robust.power(loadings), 1e-4)
    return (loadings * rms).astype(np.complex64), noise.astype(np.float32)


def correlations(samples: NDArray[np.complex64]) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
    """The correlation coefficients between channels, and each one's RMS. Zeros count as missing."""
    products, counts = np.zeros((2, len(samples), len(samples)), np.complex128)
    for run in robust.pieces(samples.shape[1], len(samples)):
        present = (samples[:, run] != 0).astype(np.float32)
        products += samples[:, run] @ samples[:, run].conj().T
        counts += present @ present.T
    covariance = products / np.maximum(counts.real, 1)
    rms = np.sqrt(covariance.diagonal().real).clip(_NOISE_FLOOR)
    return covariance / np.outer(rms, rms), rms


def factor_loadings(correlation: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """The vector whose outer product fits the correlations off the diagonal, which noise does not enter."""
    strengths, vectors = np.linalg.eigh(correlation)
    loadings, reduced = vectors[:, -1] * math.sqrt(strengths[-1]), correlation.copy()
    for _ in range(50):
        np.fill_diagonal(reduced, np.minimum(robust.power(loadings), 1))
        loadings = (loadings + reduced @ loadings / np.vdot(loadings, loadings).real) / 2
    return np.asarray(loadings)
