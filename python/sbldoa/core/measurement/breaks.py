# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the moment in a sweep from which all captures are wrong alike: a skipped step, or a restart of the radio.

None of them is an outlier, since each agrees with a neighbour, and the fit bends to pass through them all. So a
step is fitted beside the patterns, at each moment in turn. It counts if the sweep is far likelier once it is undone.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import Array, wrap_degrees
from ..array.response import plane_waves
from .labels import fit_without_outliers
from .pattern_fit import PatternFit, Sweep
from .trial import Trial

_FEWEST = 3  # captures on each side; fewer are left out as outliers
_MOST_MOMENTS = 360
_ROUNDS = 3
_DECISIVE = 20.0  # nats, and one more for each number that is fitted
_LEAST_SLIP = (2.0, 0.7)  # in degrees, and in steps of the sweep
_LEAST_JUMP = 8.0  # rms degrees of phase; a receiver that warms up drifts by less
# Labels that are set by hand stray, at times in runs. So a step must stand out from four fifths of the errors.
_CLEAR = 3.5


class _Break(NamedTuple):
    evidence: float
    first: int
    """The first capture after it."""
    degrees: NDArray[np.float64]


def check_unbroken(array: Array, sweep: Sweep, fit: PatternFit, kept: NDArray[np.bool_], names: Sequence[str]) -> None:
    """Raise ValueError for a break among the captures that `fit` has `kept`. `sweep` is in the order of time."""
    if kept.sum() < 2 * _FEWEST:
        return
    # Outliers can hide a break, and so can leaving out the captures beside it.
    whole = [] if kept.all() else [(PatternFit(fit.positions, sweep, array.kappa), np.ones_like(kept))]
    for tried, used in [*whole, (fit, kept)]:
        slip, jump = (_likeliest(array, tried, sweep.take(used), in_labels) for in_labels in (True, False))
        # On a line, a slip is much like a jump in each phase. It is the simpler cause, so it wins a close contest.
        found = slip if slip.evidence > max(jump.evidence - _DECISIVE / 2, _DECISIVE) else jump
        before, after = np.flatnonzero(used)[[found.first - 1, found.first]]
        if found.evidence < _DECISIVE or not kept[after:].any():
            continue
        place = f"between {names[before]} and {names[after]}"
        if found is slip:
            raise ValueError(
                f"the labels slip {place}, as when a step is skipped or repeated: "
                f"add about {slip.degrees[0]:.0f} degrees to each from there on"
            )
        if kept[:after].any():
            raise ValueError(
                f"the channels' phases jump {place}, as when the radio restarts: "
                "give each part its own calibration, or record the sweep again"
            )


def _likeliest(array: Array, fit: PatternFit, sweep: Sweep, in_labels: bool) -> _Break:
    """A step in the labels, or else in each channel's phase. One that is too small to matter has no evidence."""
    count, none = len(sweep.bearings), _Break(0.0, 1, np.zeros(1))
    turns, step = np.sign(wrap_degrees(np.diff(sweep.bearings))), float(np.median(np.diff(np.sort(fit.bearings))))
    if in_labels and abs(turns.sum()) < abs(turns).sum() / 2:
        return none  # a drive goes round both ways so that the slip from a late clock cancels
    moments = np.arange(_FEWEST, count - _FEWEST + 1, math.ceil(count / _MOST_MOMENTS))
    first = moments[_steps(fit, sweep, moments, in_labels)[0].argmax()]
    later, degrees, refit, mended = np.arange(count) >= first, none.degrees, fit, sweep
    for remaining in reversed(range(_ROUNDS)):
        degrees = degrees + _steps(refit, mended, first[None], in_labels)[1][0]
        if in_labels:
            size, least = abs(degrees[0]), max(_LEAST_SLIP[0], _LEAST_SLIP[1] * step)
            mended = sweep._replace(bearings=sweep.bearings + later * degrees)
        else:
            size, least = wrap_degrees(degrees - degrees[0]).std(), _LEAST_JUMP
            mended = sweep._replace(vectors=sweep.vectors * np.exp(-1j * np.outer(later, np.radians(degrees))))
        if size < least / 2**remaining:  # the first rounds fall short, because the bent fit has taken up a part
            return none
        refit = PatternFit(fit.positions, mended, array.kappa) if remaining else refit
    refit, kept = fit_without_outliers(fit.positions, mended, array.kappa)
    mended, unmended = mended.take(kept), PatternFit(fit.positions, sweep.take(kept), array.kappa)
    errors = Trial(array, refit).errors_held_out(mended) if in_labels else np.degrees(refit.held_out(mended)[0] ** 0.5)
    if np.mean(_CLEAR * abs(errors) > size) > 0.2:
        return none
    return _Break(refit.regression.evidence() - unmended.regression.evidence() - len(degrees), first, degrees)


def _steps(fit: PatternFit, sweep: Sweep, moments: NDArray[Any], in_labels: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    """For a step at each moment, the nats that it explains and its degrees, by generalised least squares."""
    members, regression = fit.points(sweep.bearings), fit.regression
    counts = np.bincount(members)
    later = np.array([np.bincount(members[moment:], minlength=len(counts)) for moment in moments]) / counts
    patterns = fit.model(fit.bearings)

    def fitted(slopes: NDArray[Any], weights: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """A change in all captures alike is no step, so that part of each is taken out."""
        curvature = regression.precision * (slopes.conj() @ slopes.T).real
        steps = later - (later @ curvature.sum(axis=1) / curvature.sum())[:, None]
        pull = steps @ np.sum(slopes.conj() * weights, axis=1)
        return pull, np.sum(steps @ curvature * steps, axis=1) + 1e-9

    if in_labels:
        before, after = (
            plane_waves(fit.positions, fit.bearings + half).T * fit.model(fit.bearings + half) for half in (-0.5, 0.5)
        )
        turning = np.log(after / before)
        pull, stiffness = fitted(patterns * (turning - turning.mean(axis=1, keepdims=True)), regression.weights)
        return pull.real**2 / stiffness, (pull.real / stiffness)[:, None]
    channels = map(fitted, patterns.T[..., None], regression.weights.T[..., None])
    pull, stiffness = map(np.column_stack, zip(*channels, strict=True))
    # The model's gains lie between those of the two parts, so each differs from them by its share of the step.
    share, change = later.mean(axis=1, keepdims=True), pull / stiffness
    return np.sum(abs(pull) ** 2 / stiffness, axis=1), np.angle((1 + (1 - share) * change) / (1 - share * change), True)
