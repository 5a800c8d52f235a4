# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Impulses that keep coming from one direction are a signal, such as a power line's. The rest are noise."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from . import priors
from .bearings import BearingSolver
from .detections import Detection
from .impulses import Impulse
from .layout import Layout
from .tiles import power_of


class Sparks:
    """Remembers one stream's latest impulses. Their times count samples."""

    def __init__(self, layout: Layout, solver: BearingSolver) -> None:
        self._layout, self._solver = layout, solver
        array = solver.array_at(layout.bins // 2)
        waves = array.response(np.arange(-180.0, 180.0))
        self._waves = waves / np.linalg.norm(waves, axis=0)
        self._impulses: deque[Impulse] = deque(maxlen=4 * priors.REMEMBERED)
        self._reported: set[float] = set()

    def forget(self) -> None:
        self._impulses.clear()

    def detections(self, impulses: Sequence[Impulse], noise: float) -> Iterator[Detection]:
        """Those that a stretch's `impulses` add."""
        news = [each for each in impulses if _is_on_most_elements(each)]
        self._impulses.extend(news)
        if not news:
            return
        times = np.array([each.time for each in self._impulses])
        snapshots = np.array([each.snapshot for each in self._impulses], np.complex128)
        units = snapshots / np.linalg.norm(snapshots, axis=1, keepdims=True)
        alike = power_of(units.conj() @ units.T) > 1 - priors.SAME_LOBE
        # How likely an impulse from all around is to look like each. One that is no plane wave gets the usual.
        shares = (power_of(units.conj() @ self._waves) > 1 - priors.SAME_LOBE).mean(axis=1)
        shares = np.maximum(
            shares, (power_of(self._waves[:, ::10].conj().T @ self._waves) > 1 - priors.SAME_LOBE).mean()
        )
        left = np.ones(len(times), bool)
        self._reported &= set(times.tolist())
        while left.any():
            chances = np.where(left, bdtrc((alike & left).sum(axis=1) - 2, left.sum() - 1, shares), 1)
            if not chances.min() * len(times) < priors.WORTH_A_LOOK / priors.REMEMBERED:
                return
            members = alike[chances.argmin()] & left
            left &= ~members
            fresh = members & ~np.isin(times, list(self._reported))
            if fresh.any():
                self._reported.update(times[fresh].tolist())
                yield self._detection(times[fresh], snapshots[fresh], np.diff(times[members]), noise)

    def _detection(self, times: NDArray[Any], snapshots: NDArray[Any], pauses: NDArray[Any], noise: float) -> Detection:
        bins, (count, elements) = self._layout.bins, snapshots.shape
        span = float(times[0]) - bins / 2, float(times[-1]) + bins / 2
        noise = min(noise, power_of(snapshots).mean() / bins)  # it is unknown if they have struck every spectrum
        powers = np.full(bins, power_of(snapshots).sum() / (elements * bins * (span[1] - span[0])))
        # The samples beside the sparks hold noise, so this is the covariance of a few of them.
        samples = max(2 * count, 4 * elements)
        covariance = snapshots.T @ snapshots.conj() / samples + noise * bins * np.eye(elements)
        patience = self._layout.tile + float(pauses.max())
        found = self._solver.detect(covariance, samples, span, powers, np.zeros(bins), 0, noise, patience)
        return replace(found, is_sparks=True)


def _is_on_most_elements(impulse: Impulse) -> bool:
    sizes = np.abs(impulse.snapshot).astype(np.float64)
    return bool(sizes.sum() ** 2 > (0.5 * len(sizes) + 0.5) * (sizes @ sizes))
