# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a signal begins and ends along one axis: the run of steps with the greatest likelihood."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import priors

_UNSEEN = -1e-3  # the gain of a step that shows nothing either way: a run may cross it, but not end on it


def runs_of(mask: NDArray[np.bool_]) -> list[slice]:
    """Each unbroken run of True."""
    padded = np.concatenate([[False], mask, [False]])
    return [slice(*ends) for ends in np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()]


def run_through(gains: NDArray[np.floating[Any]], peak: int) -> slice:
    """The run around step `peak`. `gains` holds each step's log likelihood ratio of signal to noise.

    It ends at a gap that costs more than a new signal beyond it would.
    """
    scores = gains.tolist()
    return slice(peak - _reach(reversed(scores[:peak])), peak + 1 + _reach(scores[peak + 1 :]))


def best_run(gains: NDArray[np.floating[Any]]) -> slice:
    """The run of at least one step whose `gains` add up to the most."""
    reached = np.append(0, np.cumsum(gains))
    stop = int((reached[1:] - np.minimum.accumulate(reached[:-1])).argmax()) + 1
    return slice(int(reached[:stop].argmin()), stop)


def level_of(profile: NDArray[np.floating[Any]]) -> float:
    """The height of a signal that may fill only part of a profile, whose noise has mean 0 and variance 1."""
    total = max(float(profile.sum()), 1.0)
    return min(max(float(profile @ profile - len(profile)) / total, total / len(profile)), priors.CLEAR)


def gains_of(profile: NDArray[np.floating[Any]], level: float) -> NDArray[np.floating[Any]]:
    """Each step's log likelihood ratio. One that is exactly 0 holds no samples, and says next to nothing."""
    return np.where(profile == 0, _UNSEEN, level * (profile - level / 2))


def runs_in(profile: NDArray[np.floating[Any]]) -> list[slice]:
    """The runs, at least one, of a profile whose noise has mean 0 and variance 1."""
    gains = gains_of(profile, level_of(profile))
    runs: list[slice] = []
    while True:
        run = run_through(gains, int(gains.argmax()))
        if runs and gains[run].sum() < priors.DETECTABLE / 4:
            return runs
        runs.append(run)
        gains[run] = -np.inf


def between_valleys(high: NDArray[Any], low: NDArray[Any], peak: int) -> slice:
    """The steps around `peak` that no valley parts from it. Each one's power lies between `low` and `high`."""
    rims = np.minimum(np.maximum.accumulate(low), np.maximum.accumulate(low[::-1])[::-1])
    deep = high < priors.VALLEY * rims
    if not deep.any():
        return slice(0, len(low))
    floors = [valley.start + int(high[valley].argmin()) for valley in runs_of(deep)]
    start = max((floor + 1 for floor in floors if floor < peak), default=0)
    return slice(start, min((floor + 1 for floor in floors if floor >= peak), default=len(low)))


def _reach(scores: Iterable[float]) -> int:
    total, best, reach = 0.0, 0.0, 0
    for count, score in enumerate(scores, 1):
        total += score
        if total > best:
            best, reach = total, count
        elif total < best - priors.NEW_SIGNAL:
            break
    return reach
