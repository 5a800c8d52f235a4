# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Given bearings, what else a frame says: powers, error bars, noise, and how well the channels fit."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import robust
from ..array.geometry import Array
from ..extraction.separation import separate, weight
from . import scan
from .result import Result

_IMPULSE = 9.0  # noise powers; Gaussian noise passes it once in 8,000 samples
_TRIM = 0.6  # clips at 1.8 times the noise's RMS
_LONGEST_LAG = 32
_EVIDENCE = 25.0  # how many times chance a channel's coherence with the fit must be before its lack means a fault
_FAINT = 1e-100


class Fault(NamedTuple):
    field: str
    """The field of `Result` that lists this kind."""
    channel: int


def appraise(
    samples: NDArray[Any],
    usable: NDArray[np.bool_],
    scale: float,
    array: Array,
    channels: NDArray[np.intp],
    angles: NDArray[np.float64],
) -> tuple[Result, Fault | None]:
    """Judge `angles` against the normalised samples of some of an array's `channels`.

    Returns the result, and the worst faulty channel, if any.
    """
    count, responses = len(angles), array.steering(angles)[channels]
    waveforms, moments, weights, noise = separate(samples, usable, responses)
    real, imaginary = np.split(np.diag(moments), 2)
    powers, pseudo_powers = real + imaginary, real - imaginary + 2j * np.diag(moments, count)
    order = np.argsort(-powers)

    fault = _worst_channel(samples, usable, responses, waveforms, noise) if count else None

    # Clipped, and scaled up for the samples that impulses cost, the residual acts as Gaussian noise would.
    outlier_fraction = float(np.mean(weights[usable] < weight(_IMPULSE)))
    residual = np.empty_like(samples)
    for run in robust.pieces(samples.shape[1], len(samples)):
        misfit = (samples[:, run] - responses @ waveforms[:, run]) * usable[:, run]
        residual[:, run] = robust.clipped(misfit, _TRIM * math.sqrt(noise)) / max(1 - outlier_fraction, 0.5)
    spread, array_error = _errors(
        residual, waveforms, responses, scan.phase_slopes(array, angles)[channels] * responses
    )
    guess = (array.sector[1] - array.sector[0]) / math.sqrt(12)
    return Result(
        angles=angles[order],
        angle_std=np.minimum(np.degrees(spread), guess)[order],
        power_db=robust.decibels(powers, scale)[order],
        noncircularity=np.minimum(abs(pseudo_powers) / np.maximum(powers, np.finfo(float).tiny), 1)[order],
        phase_deg=np.degrees(np.angle(pseudo_powers) / 2)[order],
        elevations=np.zeros(len(order)),
        array_error=array_error,
        noise_db=float(robust.decibels(noise, scale)),
        outlier_fraction=outlier_fraction,
    ), fault and fault._replace(channel=int(channels[fault.channel]))


def _errors(
    residual: NDArray[Any], waveforms: NDArray[Any], responses: NDArray[Any], slopes: NDArray[Any]
) -> tuple[NDArray[np.float64], float]:
    """Each bearing's standard error in radians, infinite if noise alone could have made its source; and array_error."""
    (elements, snapshots), count = residual.shape, len(waveforms)
    unmixing = np.linalg.pinv(responses)
    residual -= responses @ (unmixing @ residual)
    oversampling = _oversampling(residual)
    noise = np.vdot(residual, residual).real / (snapshots * (elements - count))
    scatter, leftover = waveforms @ waveforms.conj().T, residual @ waveforms.conj().T
    energies = scatter.diagonal().real
    chance = 4 * math.sqrt(snapshots * oversampling) + 6 * oversampling
    clear = energies > (snapshots / 2 + chance) * noise * robust.power(unmixing).sum(axis=1)
    if not clear.any():
        return np.full(count, math.inf), 0.0

    # Whatever of the residual follows the waveforms, beyond the noise's share, is the channels' misfit.
    kept = np.count_nonzero(clear)
    regression = leftover[:, clear] @ np.linalg.pinv(scatter[clear][:, clear], 1e-9)
    terms, energy = kept * (elements - count), energies[clear].sum() * (elements - count - 0.5)
    excess = np.vdot(leftover[:, clear], regression).real - terms * noise * oversampling
    array_error = math.sqrt(max(excess, 0) / energy)
    # The error bars allow for misfit that the noise may hide, and for how few channels measure it.
    misfit = (array_error**2 + math.sqrt(terms) / 2 * noise * oversampling / energy) * (1 + 2 / (elements - count))

    slopes = slopes - responses @ (unmixing @ slopes)
    sharpness = robust.power(slopes).sum(axis=0) + 1e-12
    information = (slopes.conj().T @ slopes * scatter.T).real
    covariance = np.linalg.inv(information + np.eye(count) * 1e-12 * (1 + information.trace()))
    # The grid pulls a bearing off the best fit; the step that would lead back there counts as error too.
    pulled = covariance @ np.sum(slopes.conj() * leftover, axis=0).real
    variances = covariance.diagonal() * noise * oversampling / 2 + pulled**2 + misfit / sharpness
    return np.where(clear, np.sqrt(variances), math.inf), array_error


def _oversampling(residual: NDArray[Any]) -> float:
    """How many snapshots of this noise are worth one independent snapshot."""
    run = residual[:, :8192]
    lags = range(min(_LONGEST_LAG, run.shape[1] // 8) + 1)
    products = np.array([np.vdot(run[:, : run.shape[1] - lag], run[:, lag:]) for lag in lags])
    return float(1 + 2 * robust.power(products[1:] / (products[0].real or 1.0)).sum())


def _worst_channel(
    samples: NDArray[Any],
    usable: NDArray[np.bool_],
    responses: NDArray[Any],
    waveforms: NDArray[Any],
    noise: float,
) -> Fault | None:
    """The row that plainly does not follow the fitted signal, where three or more others do."""
    if len(samples) < len(waveforms) + 3:
        return None
    gains, (levels, energies) = np.zeros(len(samples), np.complex128), np.zeros((2, len(samples)))
    for row, mask in enumerate(usable):
        model = (responses[row] @ waveforms)[mask]
        energies[row] = energy = np.vdot(model, model).real + _FAINT
        seen = robust.clipped(samples[row, mask], math.sqrt(energy / len(model) + noise))
        gains[row], levels[row] = np.vdot(model, seen) / energy, np.vdot(seen, seen).real / energy
    rows = np.flatnonzero(energies >= np.median(energies) / 2)  # where coherent paths cancel, nothing can be judged
    gains, levels = gains[rows], levels[rows]
    coherences = robust.power(gains) / (levels + _FAINT)
    typical, loosest, backwards = np.median(coherences), int(coherences.argmin()), int(gains.real.argmin())
    if typical * np.median(usable.sum(axis=1)) < _EVIDENCE:
        return None
    if coherences[loosest] < typical / 6:
        quiet = levels[loosest] < np.median(levels) / 4
        return Fault("dead_channels" if quiet else "unsynchronised_channels", int(rows[loosest]))
    if abs(gains[backwards] + 1) < 0.6 and np.median(abs(gains - 1)) < 0.3:
        return Fault("inverted_channels", int(rows[backwards]))
    return None
