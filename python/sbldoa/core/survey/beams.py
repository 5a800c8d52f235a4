# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A beam for each of a patch's emitters, with nulls on the others."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bursts import PowerMap
from .tiles import Tiles, trace_weights

PRECISION = 1e-6
"""That of single-precision sums: nothing further below a signal can be told from their rounding."""


def noise_levels(tiles: Tiles) -> NDArray[np.float64]:
    """Each channel's noise, relative to their mean. A dead channel counts as a quiet one."""
    powers = tiles.sums.sum(axis=0)[:, -tiles.elements :].astype(np.float64)
    totals = powers.sum(axis=1)
    quiet = (totals > 0) & (totals <= np.median(totals[totals > 0] if totals.any() else totals))
    levels = (powers[quiet] / totals[quiet, None]).sum(axis=0) + np.finfo(float).tiny
    levels = np.maximum(levels, np.median(levels) / 4)
    return np.asarray(levels / levels.mean())


def power_maps(
    tiles: Tiles, covariance: NDArray[np.complex128], levels: NDArray[np.float64], waves: NDArray[Any]
) -> tuple[list[PowerMap], float]:
    """Each emitter's power in `tiles`, and the noise's in one bin.

    `levels` are the `noise_levels`, and `waves` the emitters' responses by the array's model, at their amplitudes.
    """
    (elements, rank), scales = waves.shape, levels**-0.5
    scaling = np.outer(scales, scales)
    powers, vectors = np.linalg.eigh(covariance * scaling)
    noise = max(float(powers[:-rank].mean()), PRECISION * powers[-1])
    beams, quiet = vectors[:, -rank:].conj().T, vectors[:, :-rank]
    if rank > 1:
        beams = _unmixing(beams, np.sqrt(np.maximum(powers[-rank:] - noise, 1e-3 * noise)), waves * scales[:, None])
    # Each beam's power, less the noise that the quiet directions show in the same tile.
    forms: NDArray[Any] = beams.conj()[:, :, None] * beams[:, None, :]
    gains = np.einsum("kii->k", forms).real.copy()
    forms -= gains[:, None, None] * (quiet @ quiet.conj().T / (elements - rank))
    sums = tiles.sums @ (trace_weights(np.multiply(forms, scaling)).T / elements).astype(np.float32)
    errors = noise * gains / elements * math.sqrt(1 + 1 / (elements - rank))
    total = sums.sum(axis=-1) if rank > 1 else None
    return [
        PowerMap(sums[..., index], None if total is None else total - sums[..., index], tiles.counts, error)
        for index, error in enumerate(errors.tolist())
    ], noise


def _unmixing(basis: NDArray[np.complex128], roots: NDArray[np.float64], waves: NDArray[Any]) -> NDArray[np.complex128]:
    """One row for each emitter, from the signal's eigenvectors and the roots of its eigenvalues.

    Independent emitters' responses are the signal's square root times a unitary matrix. Taking the one that is
    nearest to the model's `waves` keeps the nulls deep on an array that departs from its model.
    """
    left, _, right = np.linalg.svd(roots[:, None] * (basis @ waves))
    rotation = left @ right
    lengths = np.linalg.norm(roots[:, None] * rotation, axis=0)
    return np.asarray(lengths[:, None] * (rotation.conj().T / roots) @ basis)
