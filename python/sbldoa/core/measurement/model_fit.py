# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The physical model that best fits a sweep: channel gains, and the coupling of parallel wire antennas.

Patterns are (captures, elements): responses with their plane waves divided out, each at a scale and phase of its own.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from .. import robust
from ..array.geometry import ANTENNAS
from ..array.response import model_patterns

_KAPPA, _KAPPA_SPREAD = 0.4 - 0.05j, 0.25  # what is expected of antennas that are not stated
_INDEPENDENT = 30.0  # degrees between captures whose misfits to the model are unrelated
_EXACT = 1e-10  # a misfit that is only rounding


class Model(NamedTuple):
    kappa: complex
    gains: NDArray[np.complex128]


def misfits(patterns: NDArray[Any], expected: NDArray[Any]) -> NDArray[np.float64]:
    """For each row, the share of its power that no multiple of `expected` explains."""
    overlaps = robust.power(np.sum(patterns * expected.conj(), axis=-1))
    powers = robust.power(patterns).sum(axis=-1) * robust.power(expected).sum(axis=-1)
    return np.asarray(np.maximum(1 - overlaps / powers, 0))


def fit_gains(patterns: NDArray[Any], expected: NDArray[Any]) -> NDArray[np.complex128]:
    """The gains, with a mean power of 1, that bring `expected` closest to the patterns."""
    products = patterns * expected.conj()
    gains = np.linalg.eigh(products.T @ products.conj())[1][:, -1] / robust.power(expected).mean(axis=0)
    for _ in range(4):  # alternating least squares, over each capture's own factor and the gains
        factors = products @ gains.conj() / (robust.power(expected) @ robust.power(gains))
        gains = factors.conj() @ products / (robust.power(factors) @ robust.power(expected))
    gains = gains * np.exp(-1j * np.angle(gains[0])) / np.sqrt(robust.power(gains).mean())
    return np.asarray(np.where(abs(gains) > 1e-6, gains, 1e-6))


def fit_model(
    positions: NDArray[np.float64], bearings: NDArray[np.float64], patterns: NDArray[Any], kappa: complex | None
) -> Model:
    """The most probable model. A `kappa` that is given stays as it is."""
    evidence = (len(positions) - 1) * len(np.unique(bearings // _INDEPENDENT))

    def cost(parts: Any) -> float:
        expected = model_patterns(positions, complex(*parts), bearings)
        misfit = misfits(patterns, fit_gains(patterns, expected) * expected).mean()
        return float(evidence * np.log(misfit + _EXACT) + abs(complex(*parts) - _KAPPA) ** 2 / (2 * _KAPPA_SPREAD**2))

    if kappa is None:
        start = min(((value.real, value.imag) for value in (*ANTENNAS.values(), _KAPPA / 2)), key=cost)
        simplex = np.add(start, [(0, 0), (0.05, 0), (0, 0.05)])
        options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": np.inf}
        kappa = complex(*optimize.minimize(cost, start, method="Nelder-Mead", options=options).x)
    return Model(kappa, fit_gains(patterns, model_patterns(positions, kappa, bearings)))
