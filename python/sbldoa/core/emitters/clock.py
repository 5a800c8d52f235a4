# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the step of which most gaps are whole multiples: a beacon's period, a hopper's slot or a comb's spacing."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import priors

_JITTERS = np.array(priors.JITTERS)[:, None, None]
_SEEDS = np.array([0, 0.125, 0.25, 0.5])  # quantiles of the gaps; the shortest may be an outlier's
_BEATS_IN_SEED = np.array([[1], [2], [3]])
# A rough period counts only the beats of short gaps rightly, so longer ones are let in as it improves.
_REFINEMENTS = ((3, 0.05), (8, 0.02), (priors.MOST_BEATS, 0.0))  # the most beats, and the period's relative doubt


class Clock(NamedTuple):
    period: float
    jitter: float
    """The standard error of a gap."""
    beats: NDArray[np.float64]
    """How many periods each gap lasts."""
    fits: NDArray[np.float64]
    """Each gap's evidence."""

    @property
    def evidence(self) -> float:
        return beyond_the_best(self.fits)


def beyond_the_best(fits: NDArray[np.float64]) -> float:
    """One gap only says what the period is."""
    return float(fits.sum() - fits.max(initial=0))


def bell(miss: Any, spread: Any) -> Any:
    """The normal density."""
    return np.exp(-0.5 * (miss / spread) ** 2) / (math.sqrt(2 * math.pi) * spread)


def on_the_beat(gaps: Any, period: Any, jitter: Any) -> Any:
    """The evidence that gaps are whole periods, against their ending anywhere in one. Missed beats cost nothing."""
    beats = np.rint(gaps / period)
    ratio = priors.OFF_BEAT + (1 - priors.OFF_BEAT) * (beats > 0) * period * bell(gaps - beats * period, jitter)
    return np.log(ratio) * (beats <= priors.MOST_BEATS)


def find_clock(gaps: NDArray[np.float64], length: float, error: float) -> Clock | None:
    """The likeliest clock for things that are `length` long, which must fit in a period, and `error` out of place."""
    shortest = max(length - 2 * error, error)
    usable = np.sort(gaps[gaps >= shortest])
    if len(usable) < 2:
        return None
    periods = (usable[(_SEEDS * len(usable)).astype(int)] / _BEATS_IN_SEED).ravel()
    periods = periods[periods >= shortest, None]
    for most, doubt in _REFINEMENTS:
        beats = np.rint(gaps / periods)
        misses = gaps - beats * periods
        weights = beats * (beats <= most) / (error**2 + misses**2 + (doubt * periods) ** 2)
        periods = periods + (weights * misses).sum(1, keepdims=True) / (weights * beats).sum(1, keepdims=True)
    jitters = np.maximum(_JITTERS * periods, error)
    fits = on_the_beat(gaps, periods, jitters)
    scores = fits.sum(axis=2) - fits.max(axis=2, initial=0)
    jitter, best = np.unravel_index(scores.argmax(), scores.shape)
    beats, good = np.rint(gaps / periods[best, 0]), fits[jitter, best] > 0
    # In a sum of successive gaps, the errors of all but the first and last start cancel.
    period = gaps[good].sum() / beats[good].sum() if good.any() else periods[best, 0]
    return Clock(float(period), float(jitters[jitter, best, 0]), beats, fits[jitter, best])
