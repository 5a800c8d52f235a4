# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Mutual coupling, physical and banded, and the two transforms that Jian et al. apply before estimating."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks

_HEIGHTS, _WEIGHTS = np.polynomial.legendre.leggauss(24)


def mutual_impedance(positions: NDArray[np.float64]) -> NDArray[np.complex128]:
    """Z between upright half-wave dipoles at `positions` in wavelengths, over one's own 73.1 ohms; 0 on the diagonal.

    This is the induced-EMF integral: one dipole's field along the other, weighted by that one's current.
    """
    gaps, places = np.unique(np.linalg.norm(positions[:, None] - positions, axis=-1), return_inverse=True)
    heights, weights = _HEIGHTS / 4, _WEIGHTS / 4
    reach = np.hypot(gaps[:, None], heights - 0.25)  # from one tip; the other's share is the same by symmetry
    impedance = 60j / 73.1 * (np.exp(-2j * np.pi * reach) / reach) @ (weights * np.cos(2 * np.pi * heights))
    return np.asarray(np.where(gaps > 0, impedance, 0)[places].reshape(len(positions), -1))


def antenna_coupling(positions: NDArray[np.float64], kappa: complex) -> NDArray[np.complex128]:
    """(I + kappa Z)^-1, which turns a plane wave into what parallel wire antennas deliver.

    `kappa` is 73.1 ohms over the sum of an antenna's impedance and its load's.
    """
    return np.asarray(np.linalg.inv(np.eye(len(positions)) + kappa * mutual_impedance(positions)))


def coupling_matrix(elements: int, coefficients: ArrayLike) -> NDArray[np.complex128]:
    """The banded symmetric Toeplitz matrix of Eq. 2: 1 on the diagonal, then the nearest neighbour first."""
    band = np.concatenate([[1], np.ravel(coefficients), np.zeros(elements)]).astype(np.complex128)
    index = np.arange(elements)
    return np.asarray(band[abs(index[:, None] - index)])


def select(samples: ArrayLike, taps: int) -> NDArray[Any]:
    """Eq. 3: a view of (..., elements, snapshots) without `taps` elements at each end.

    The elements that remain all have the same neighbours, so coupling only scales each source.
    """
    values = _snapshots(samples)
    elements = values.shape[-2]
    taps = checks.whole_number(f"taps for {elements} elements", taps, 0, (elements - 2) // 2)
    return values[..., taps : elements - taps, :]


def augment(samples: ArrayLike) -> NDArray[Any]:
    """Eq. 6: (..., elements, snapshots) with its reversed conjugate stacked above it."""
    values = _snapshots(samples)
    return np.concatenate([values[..., ::-1, :].conj(), values], axis=-2)


def _snapshots(samples: ArrayLike) -> NDArray[Any]:
    values = np.asarray(samples)
    if values.ndim < 2 or values.shape[-2] < 2:
        raise ValueError(f"samples must have shape (..., 2 or more elements, snapshots), not {values.shape}")
    return values
