# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Knows the false signals that an overdriven converter makes of the real ones.

Clipping I and Q turns waves of phases φ into products of phase Σ k φ, for whole numbers k whose sum is 1 more than a
multiple of 4. So a product lies at that sum of the real signals' frequencies, and each element hears it with that sum
of their phases. The DC offsets take part as one more wave.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from . import priors
from .detections import Detection
from .tiles import SPECTRA_PER_TILE

_MOST_DRIVERS = 3


def without_products(
    detections: Sequence[Detection], bins: int, gains: NDArray[np.complex128], offsets: NDArray[np.complex128]
) -> list[Detection]:
    """Those of a stretch with clipping that are real. They and the DC `offsets` have been divided by `gains`.

    Products of two weak signals are too many to list. They make a floor, at the usual level of those that are known.
    """
    real: list[Detection] = []
    products: list[Detection] = []
    slack = bins * SPECTRA_PER_TILE
    for each in sorted(detections, key=lambda each: -each.power):
        during = [other for other in real if each.meets(other, slack)]
        is_product = during and _is_product(each, during[: priors.REMEMBERED], bins, gains, offsets)
        (products if is_product else real).append(each)
    return [each for each in real if _stands_above(each, [other for other in products if each.meets(other, slack)])]


def _stands_above(detection: Detection, products: list[Detection]) -> bool:
    if len(products) < priors.HIGHEST_HARMONIC:
        return True
    usual = np.log([(each.power, each.energy) for each in products]).mean(axis=0)
    return bool((np.log([detection.power, detection.energy]) > usual).all())


def _is_product(
    detection: Detection,
    real: list[Detection],
    bins: int,
    gains: NDArray[np.complex128],
    offsets: NDArray[np.complex128],
) -> bool:
    if detection.power > priors.VALLEY * real[0].power:  # the strongest product of a square wave is a ninth
        return False
    if _misfit(detection) > priors.SAME_LOBE + priors.SIGMAS * _misfit(real[0]):  # as where several products meet
        return True
    orders = _orders(sum(each.power > priors.VALLEY * real[0].power for each in real[:_MOST_DRIVERS]), len(real) + 1)
    places = orders[:, :-1] @ [each.centroid - bins // 2 for each in real] + bins // 2
    apart = np.abs((places - detection.centroid + bins / 2) % bins - bins / 2)
    near = orders[apart < 1 + np.abs(orders[:, :-1]) @ [each.core[1] for each in real] / 2]
    phases = near @ np.angle(np.array([*(each.response for each in real), offsets]) * gains)
    response = detection.response * gains
    likeness = np.abs(np.exp(-1j * phases) @ response) ** 2 / np.abs(response).sum() ** 2
    return bool(
        1 - likeness.max(initial=0)
        < priors.SAME_LOBE / priors.SIGMAS + priors.SIGMAS * detection.error + detection.wander
    )


def _misfit(detection: Detection) -> float:
    """About the share of its power that is not one plane wave."""
    vagueness = 1.0 if detection.index is None else np.radians(detection.bearing[1]) ** 2
    return float(detection.wander + vagueness + (priors.CLEAR * detection.result.array_error) ** 2)


@cache
def _orders(drivers: int, signals: int) -> NDArray[np.int64]:
    """Rows of k: any for the few signals that drive the converter to its rails, and at most one other."""
    highest = priors.HIGHEST_HARMONIC // drivers**2 + drivers - 1
    strong = np.array(list(itertools.product(range(-highest, highest + 1), repeat=drivers)))
    weak = np.eye(signals - drivers, dtype=np.int64)
    weak = np.vstack([np.zeros((1, len(weak)), np.int64), weak, -weak])
    orders = np.hstack([strong.repeat(len(weak), axis=0), np.tile(weak, (len(strong), 1))])
    return np.asarray(orders[np.abs(orders).sum(axis=1) > 1])
