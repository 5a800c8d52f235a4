# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a signal begins and ends along one axis: the run of steps with the greatest likelihood."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CLEAR = 3.0  # standard deviations: a step this far above noise is followed like any stronger one, so skirts are too
UNSEEN = -0.01
"""The gain of a step that shows nothing either way: a run may cross it, but not end on it."""
_GIVE_UP = 10.0  # the loss of log likelihood at which a run ends: three empty steps beside a clear signal
_ANOTHER = 25.0  # the log likelihood that a further run must have


def run_through(gains: NDArray[np.floating[Any]], peak: int) -> slice:
    """The run around step `peak`. `gains` holds each step's log likelihood ratio of signal to noise."""
    scores = gains.tolist()
    return slice(peak - _reach(reversed(scores[:peak])), peak + 1 + _reach(scores[peak + 1 :]))


def level_of(profile: NDArray[np.floating[Any]]) -> float:
    """The height of a signal that may fill only part of a profile, whose noise has mean 0 and variance 1."""
    total = max(float(profile.sum()), 1.0)
    return min(max(float(profile @ profile - len(profile)) / total, total / len(profile)), _CLEAR)


def gains_of(profile: NDArray[np.floating[Any]], level: float) -> NDArray[np.floating[Any]]:
    """Each step's log likelihood ratio. One that is exactly 0 holds no samples, and says next to nothing."""
    return np.where(profile == 0, UNSEEN, level * (profile - level / 2))


def runs_in(profile: NDArray[np.floating[Any]]) -> list[slice]:
    """The runs, at least one, of a profile whose noise has mean 0 and variance 1."""
    level = level_of(profile)
    gains = gains_of(profile, level)
    runs: list[slice] = []
    while True:
        run = run_through(gains, int(gains.argmax()))
        if runs and gains[run].sum() < _ANOTHER:
            return runs
        runs.append(run)
        gains[run] = -np.inf


def _reach(scores: Iterable[float]) -> int:
    total, best, reach = 0.0, 0.0, 0
    for count, score in enumerate(scores, 1):
        total += score
        if total > best:
            best, reach = total, count
        elif total < best - _GIVE_UP:
            break
    return reach
