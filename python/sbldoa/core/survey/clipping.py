# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Knows the false signals that an overdriven converter makes of the real ones.

Clipping I and Q turns waves of phases φ into products of phase Σ k φ, for whole numbers k whose sum is 1 more than a
multiple of 4. So a product lies at that sum of the real signals' frequencies, and each element hears it with that sum
of their phases. DC offsets add the other sums, with responses that fit no bearing.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..estimation.advice import STALE_ARRAY_ERROR
from . import priors
from .sightings import Sighting

_MOST_DRIVERS = 3


def without_products(sightings: Sequence[Sighting], bins: int, gains: NDArray[np.complex128]) -> list[Sighting]:
    """Those of a stretch with clipping that are real. `gains` are what the channels have since been divided by."""
    real: list[Sighting] = []
    for each in sorted(sightings, key=lambda each: -each.power):
        during = [other for other in real if other.start < each.stop and each.start < other.stop]
        if not (during and _is_product(each, during, bins, gains)):
            real.append(each)
    return real


def _is_product(sighting: Sighting, real: list[Sighting], bins: int, gains: NDArray[np.complex128]) -> bool:
    drivers = sum(each.power > priors.VALLEY * real[0].power for each in real[:_MOST_DRIVERS])
    if sighting.power > priors.VALLEY * real[0].power:  # the strongest product of a square wave is a ninth
        return False
    orders = _orders(drivers, min(len(real), priors.REMEMBERED))
    real = real[: orders.shape[1]]
    places = orders @ [each.centroid - bins // 2 for each in real] + bins // 2
    apart = np.abs((places - sighting.centroid + bins / 2) % bins - bins / 2)
    widths = np.abs(orders) @ [each.band()[1] for each in real]
    near = orders[apart < 1 + widths / 2]
    if not len(near):
        return False
    if sighting.result.array_error > max(STALE_ARRAY_ERROR / 2, 2 * real[0].result.array_error):
        return True
    phases = near @ np.angle([each.response * gains for each in real])
    response = sighting.response * gains
    likeness = np.abs(np.exp(-1j * phases) @ response) ** 2 / np.abs(response).sum() ** 2
    return bool(1 - likeness.max() < priors.SAME_LOBE / priors.SIGMAS + priors.SIGMAS * sighting.error)


@cache
def _orders(drivers: int, signals: int) -> NDArray[np.int64]:
    """Rows of k: any for the few signals that drive the converter to its rails, and at most one other."""
    highest = priors.HIGHEST_HARMONIC // drivers**2 + drivers - 1
    strong = np.array(list(itertools.product(range(-highest, highest + 1), repeat=drivers)))
    weak = np.eye(signals - drivers, dtype=np.int64)
    weak = np.vstack([np.zeros((1, len(weak)), np.int64), weak, -weak])
    orders = np.hstack([strong.repeat(len(weak), axis=0), np.tile(weak, (len(strong), 1))])
    return np.asarray(orders[np.abs(orders).sum(axis=1) > 1 - (orders.sum(axis=1) < 0)])
