# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Spatial spectra: the default solver's, and Bartlett's, Capon's and MUSIC's to compare it with."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import checks, robust
from .array.coupling import select
from .array.geometry import Array, require_array, wrap_degrees
from .calibration.calibration import Calibration
from .estimation import scan
from .estimation.estimator import estimate
from .estimation.result import NO_POWER_DB, Result

_ROUNDING = 1e-12  # of the strongest eigenvalue: the least that another is taken to be
_MOST_POINTS = 1_000_000


class Spectra(NamedTuple):
    """Each spectrum has a value in dB for each of `angles`. Powers are at an element, as a result's `power_db` is."""

    angles: NDArray[np.float64]
    sbl: NDArray[np.float64]
    """The default solver's: a peak for each path at its power, as wide as its error bar, on the noise of a beam."""
    bartlett: NDArray[np.float64]
    """The power in a plain beam."""
    capon: NDArray[np.float64]
    """The power in a beam that rejects the other signals."""
    music: NDArray[np.float64]
    """One over the share of a response that lies in the noise subspace. It is no power."""
    result: Result


def spatial_spectra(
    samples: ArrayLike,
    array: Array,
    sources: int | None = None,
    *,
    step: float | None = None,
    calibration: Calibration | None = None,
    keep_dc: bool = False,
) -> Spectra:
    """The spectra of one (elements, snapshots) frame, `step` degrees apart across the array's sector.

    The other arguments are those of `estimate`. MUSIC is told of as many emitters as that finds. The three classical
    spectra use a measured response or stated antennas but learn nothing, and with coupling taps use the inner elements.
    """
    step = min(0.25, scan.beamwidth(require_array(array)) / 16) if step is None else step
    if not 360 / _MOST_POINTS <= checks.positive_number("step", step) <= 45:
        raise ValueError(f"step must be from {360 / _MOST_POINTS:g} to 45 degrees, not {step}")
    result = estimate(samples, array, sources, calibration=calibration, keep_dc=keep_dc)
    angles = scan.bearings(array, step)
    values = np.asarray(samples) if calibration is None else calibration.apply(samples)
    strengths, vectors, scale = _subspaces(select(values, array.coupling_taps), keep_dc)
    if not strengths.any():
        silent = np.full(len(angles), NO_POWER_DB)
        return Spectra(angles, silent, silent, silent, silent, result)
    shares = robust.power(vectors.conj().T @ array.inner.response(angles))
    norms, strengths = shares.sum(axis=0), strengths.clip(_ROUNDING * strengths[-1])
    noise = shares[: max(len(shares) - len(result.angles), 1)].sum(axis=0)
    return Spectra(
        angles,
        sbl=_solver_spectrum(result, angles, len(shares)),
        bartlett=robust.decibels(strengths @ shares / norms**2, scale),
        capon=robust.decibels(1 / (1 / strengths @ shares), scale),
        music=robust.decibels(norms / np.maximum(noise, _ROUNDING * norms), 1),
        result=result,
    )


def _subspaces(values: NDArray[Any], keep_dc: bool) -> tuple[NDArray[np.float64], NDArray[Any], float]:
    """The eigenvalues and eigenvectors of the covariance of the samples over a scale, and that scale."""
    values = values[:, np.isfinite(values).all(axis=0)].astype(np.complex128)
    if not keep_dc and values.shape[1] > 1:
        values -= values.mean(axis=1, keepdims=True)
    scale = float(abs(values).max(initial=0)) or 1.0
    values /= scale
    strengths, vectors = np.linalg.eigh(values @ values.conj().T / max(values.shape[1], 1))
    return strengths, vectors, scale


def _solver_spectrum(result: Result, angles: NDArray[np.float64], elements: int) -> NDArray[np.float64]:
    """A reflection has no error bar of its own, and takes its emitter's, widened as it is weaker."""
    weaker = result.power_db[result.reflection_of] - result.reflection_power_db
    widths = np.append(result.angle_std, result.angle_std[result.reflection_of] * 10 ** (weaker / 20))
    offsets = wrap_degrees(np.subtract.outer(np.append(result.angles, result.reflections), angles))
    falls = (offsets / np.maximum(widths, (angles[1] - angles[0]) / 2)[:, None]) ** 2 / 2
    nepers = np.log(10) / 10 * np.append(result.power_db, result.reflection_power_db)[:, None]
    peaks = nepers - (falls - falls.min(axis=1, keepdims=True))  # the nearest point of the grid gets the whole power
    floor = np.log(10) / 10 * result.noise_db - np.log(elements)
    return np.asarray(10 / np.log(10) * np.logaddexp.reduce(peaks, axis=0, initial=floor))
