# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""How much each bearing says that its neighbours have not said already.

Along a road, neighbours share one observation. So do all bearings from a stand, which is a fixed station or a place
where somebody stood. Any of a stand's directions may be the emitter's.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from . import priors
from .bearings import Bearings, Flags, Floats, Points


class Weights:
    """`points` and `directions` are the bearings' on a plane, in complex metres and radians.

    Attributes:
        shares: how much of an independent observation each is.
        places: how many different ones they were taken from.
        is_drive: whether those are a route.
        stands: for each bearing, a number that those of one stand share. On a drive, each has its own.
        steady: which bearings are more than their stand's strays.
        leaders: for each bearing, the one at the top of its cluster of directions at its stand.
        centring, scatter: the radians from each bearing to the middle of that cluster, and the cluster's variance.
    """

    def __init__(self, bearings: Bearings, points: Points, directions: Floats) -> None:
        squares = _differences(points.real) ** 2 + _differences(points.imag) ** 2
        here, near = ((squares < metres**2).sum(axis=1) for metres in (priors.SHARED_PLACE, priors.SHARED_ROAD))
        self.places, in_a_row = float(np.sum(1 / here)), (near > here) @ (1 / here)
        self.is_drive = bool(bearings.moving.any() or in_a_row > priors.ROUTE[0] or self.places > priors.ROUTE[1])
        self.leaders = self.stands = np.arange(bearings.size)
        if self.is_drive:
            order = np.argsort(bearings.station, kind="stable")
            self._way = way = np.cumsum(abs(np.diff(points[order], prepend=0)), dtype=float)[np.argsort(order)]
            apart = np.minimum((_differences(way) / priors.SHARED_ROAD) ** 2, squares / priors.SHARED_PLACE**2)
            shared = np.exp(-np.minimum(np.pi * apart, 30))
        else:
            self.stands = (squares < priors.SHARED_PLACE**2).argmax(axis=1)
            shared = self.stands == self.stands[:, None]

        turns, counts = _differences(directions), single(bearings.counts)
        versines = 1 - np.cos(turns)
        alike = shared * np.exp(-np.minimum(versines / single(np.radians(priors.ALIKE) ** 2), 30))
        support = alike @ counts
        share = support / (shared @ counts)
        self.shares, self.steady = (
            counts * share / (shared @ (counts * share)),
            (share > priors.STEADY) | self.is_drive,
        )
        self.centring = self.scatter = 0.0
        if not self.is_drive:
            self._by_stand = (self.stands == np.unique(self.stands)[:, None]) * self.shares
            self.centring, self.scatter = (alike * np.array([np.sin(turns), versines])) @ counts / support
            self.leaders = ((alike > np.exp(-2)) * support).argmax(axis=1)
            for _ in range(4):
                self.leaders = self.leaders[self.leaders]

    def stretch(self, own: Flags, rivals: Flags) -> tuple[float, float]:
        """The metres of a drive along which `own` bearings were taken, and their share of these and the `rivals` there.

        Both go by the middle half, since a few strays agree with any place.
        """
        shares = self.shares * own / (self.shares @ own)
        first, last = (quantile(self._way, shares, share) for share in (0.25, 0.75))
        there = self.shares * ((first <= self._way) & (self._way <= last))
        return 2 * (last - first), float(there @ own / (there @ (own | rivals)))

    def log_product(self, densities: Any) -> Any:
        """The log of the whole likelihood, from the bearings' own along the last axis but one."""
        return self.shares @ np.log(densities) if self.is_drive else np.log(self._by_stand @ densities).sum(axis=-2)


def quantile(values: Floats, weights: Floats, share: float) -> float:
    order = np.argsort(values)
    return float(values[order[min(int(np.searchsorted(np.cumsum(weights[order]), share)), len(order) - 1)]])


def single(values: Any) -> Any:
    """In single precision, which is several times as quick."""
    return np.asarray(values, np.float32)


def _differences(values: Floats) -> Any:
    return single(values) - single(values)[:, None]
