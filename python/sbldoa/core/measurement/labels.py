# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the labels of a sweep that are wrong: all of them in one way, or a few of them."""

import math

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import ANTENNAS, wrap_degrees
from ..array.response import model_patterns
from .model_fit import fit_gains, misfits
from .pattern_fit import PatternFit, Sweep, points_of

MIN_BEARINGS = 5
"""With fewer, one that is held out cannot be checked against the rest."""

_POLLED = 72  # captures, which are enough to judge the sense of the labels
_TURN_STEP = 5  # degrees
_SMALL_TURN = 10  # degrees by which the labels' zero may miss the geometry's; the measurement absorbs that
_BETTER = 0.7  # another reading of the labels must leave less than this share of the misfit,
_DECISIVE = 12.0  # and be likelier by this many nats
_HARMLESS = 0.03  # a relative error that no capture is blamed for
_SUSPECT, _GUILTY = 4.0, 12.0  # squared errors, as multiples of what is expected
_ROUNDS = 6


def check_sense(positions: NDArray[np.float64], sweep: Sweep) -> None:
    """Raise ValueError if the labels fit the geometry far better when mirrored, turned or read as radians."""
    polled = sweep.take(np.argsort(sweep.bearings)[:: math.ceil(len(sweep.bearings) / _POLLED)])

    def misfit(bearings: NDArray[np.float64]) -> float:
        patterns = polled._replace(bearings=bearings).patterns(positions)
        models = (model_patterns(positions, ANTENNAS[kind], bearings) for kind in ("uncoupled", "dipoles"))
        return min(float(misfits(patterns, fit_gains(patterns, model) * model).mean()) for model in models)

    labels, turns = polled.bearings, np.arange(-180, 180, _TURN_STEP)
    small = abs(turns) <= _SMALL_TURN
    own = min(misfit(labels + turn) for turn in turns[small])
    freedom = (len(positions) - 1) * (len(np.unique(labels)) - 1)
    bar = own * min(_BETTER, math.exp(-_DECISIVE / freedom)) - _HARMLESS**2
    if bar <= 0:
        return
    if abs(labels).max() <= 2 * math.pi + 0.01 and misfit(np.degrees(labels)) < bar:
        raise ValueError("the bearings seem to be in radians: give them in degrees")
    mirrored, turned = (np.array([misfit(sense * labels + turn) for turn in turns]) for sense in (-1, 1))
    best = min(mirrored.min(), turned.min())
    advice = (
        "Bearings go clockwise from ahead, seen from above, so a table that turns clockwise by 10 degrees puts the "
        "emitter at -10. If the labels are right, the elements are numbered the other way round, or I and Q are swapped"
    )
    if mirrored[small].min() < min(bar, best / _BETTER + _HARMLESS**2):
        raise ValueError(f"the bearings run anticlockwise: change their sign. {advice}")
    if mirrored.min() < min(bar * _BETTER, turned.min() * _BETTER):
        raise ValueError(
            f"the bearings run anticlockwise, from a zero at about {turns[mirrored.argmin()]} degrees: "
            f"subtract each from that. {advice}"
        )
    if turned.min() < bar * _BETTER:
        raise ValueError(
            f"the bearings do not start from the array's ahead: add about {turns[turned.argmin()]} degrees to each, "
            "or check which antenna is element 0"
        )


def fit_without_outliers(
    positions: NDArray[np.float64], sweep: Sweep, kappa: complex | None
) -> tuple[PatternFit, NDArray[np.bool_]]:
    """The fit, and which captures it rests on.

    An outlier loosens the fit and casts doubt on its neighbours. So suspects are first set aside freely, and then
    taken back unless the fit without them convicts them.
    """
    kept = np.ones(len(sweep.bearings), bool)
    fit = PatternFit(positions, sweep, kappa)
    for _ in range(_ROUNDS):
        errors, expected = fit.held_out(sweep)
        scores = errors / expected
        bar = max(_SUSPECT * np.median(scores[kept]), scores[kept].max() / _SUSPECT)
        fewer = kept & ~((scores > bar) & (errors > _HARMLESS**2))
        if count_bearings(sweep.bearings[fewer]) < MIN_BEARINGS - 1:
            fewer = kept & (scores < scores[kept].max())
        if (fewer == kept).all() or fewer.mean() < 0.5 or count_bearings(sweep.bearings[fewer]) < MIN_BEARINGS - 1:
            break
        kept, fit = fewer, PatternFit(positions, sweep.take(fewer), kappa)
    for _ in range(_ROUNDS):
        errors, expected = fit.held_out(sweep)
        expected = expected * max(np.median((errors / expected)[kept]), 1) + ~kept * fit.unmeasured(sweep.bearings) / 4
        more = kept | (errors < _GUILTY * expected + _HARMLESS**2)
        if (more == kept).all():
            break
        kept, fit = more, PatternFit(positions, sweep.take(more), kappa)
    return fit, kept


def count_bearings(bearings: NDArray[np.float64]) -> int:
    return len(np.unique(points_of(wrap_degrees(bearings))))
