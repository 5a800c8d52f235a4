# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What is seen of one emitter, and what several detections add up to. Times count samples, and frequencies bins."""

from __future__ import annotations

import cmath
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import wrap_degrees
from ..estimation.result import Result
from . import priors

_OCCUPIED = 0.99  # the share of the power that a bandwidth holds, as the ITU defines it
_NORMAL = NormalDist()
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Detection:
    start: float
    stop: float
    bins: slice
    energies: NDArray[np.float64]
    """In each of `bins`: the power at an element, times the duration."""
    variances: NDArray[np.float64]
    """Those of the energies, from noise."""
    noise: float
    """The power in one bin."""
    response: NDArray[np.complex128]
    """How it reaches the elements, as a unit vector."""
    error: float
    """How far noise has put that from the truth, as the share of its power that lies outside."""
    wander: float
    """The share of its power that motion or echoes have spread outside that response."""
    patience: float
    """How long it might go unseen after `stop`, and yet be on the air."""
    result: Result
    """What the solver made of its patch."""
    index: int | None
    """Its place in the result's `angles`. None if it fits no bearing."""
    parts: tuple[tuple[float, float, float], ...] = ()
    """If it is a sum, the bearings, standard errors and energies of its terms."""
    paths: NDArray[np.complex128] | None = None
    """The covariance of all its paths, with a trace of 1. None stands for that of `response` alone."""
    hidden: float = 0.0
    """For how much of its time another patch had its tiles."""
    is_sparks: bool = False
    """Whether it is a train of impulses, each of which has been judged to be no other signal's click."""
    turn: complex = 0j
    """Its correlation from one spectrum to the next, if it is narrow. The phase places it within its bin."""

    @cached_property
    def energy(self) -> float:
        return float(self.energies.sum())

    @property
    def duration(self) -> float:
        return self.stop - self.start

    @property
    def power(self) -> float:
        return self.energy / self.duration

    @cached_property
    def peak(self) -> float:
        """The power in its strongest bin."""
        return float(self.energies.max()) / self.duration

    @cached_property
    def centroid(self) -> float:
        return int(self.bins.start) + _balance(self.energies.tolist())

    @cached_property
    def core(self) -> tuple[float, float]:
        """The centre and the number of the bins that hold it, without its skirts."""
        centre, width = self.band(1 - priors.VALLEY)
        return centre, width + 1

    @property
    def covariance(self) -> NDArray[np.complex128]:
        return np.outer(self.response, self.response.conj()) if self.paths is None else self.paths

    @property
    def bearings(self) -> tuple[tuple[float, float, float], ...]:
        if self.parts or self.index is None:
            return self.parts
        angle, error = float(self.result.angles[self.index]), float(self.result.angle_std[self.index])
        return ((angle, max(error, priors.PRECISION), self.energy),)

    @cached_property
    def bearing(self) -> tuple[float, float]:
        """That from which most of its energy came, and its standard error.

        The array's errors are the same in every part, so their number does not narrow it. Movement widens it.
        """
        if len(self.bearings) < 2:
            return self.bearings[0][:2] if self.bearings else (math.nan, math.nan)
        angles, errors, energies = np.array(self.bearings).T
        # A wide error says that another path was about as strong. The parts' agreement settles that better.
        errors = np.minimum(errors, priors.CLEAR * errors.min())
        turns = wrap_degrees(angles - angles[:, None])
        middle = int((np.sqrt(np.abs(turns)) @ energies).argmin())
        turns = turns[middle]
        doubts = np.hypot(errors, _spread(turns, energies, 0.5))
        weights = (np.abs(turns) <= priors.SIGMAS / 2 * doubts) / doubts**2 * np.sqrt(energies)
        shift = float(weights @ turns / weights.sum())
        surest = float(errors[weights.argmax()])
        return float(wrap_degrees(angles[middle] + shift)), max(surest, _spread(turns - shift, energies, 0.8))

    def band(self, share: float = _OCCUPIED) -> tuple[float, float]:
        """The centre and the width of the band that holds this share of the power."""
        steps = list(zip(self.energies.tolist(), self.variances.tolist(), strict=True))
        low, high = _depth(steps, self.energy, share), len(steps) - _depth(steps[::-1], self.energy, share)
        width = max(high - low - 1, 1.0)  # the window widens everything by about a bin
        if width > 3:
            return self.bins.start + (low + high - 1) / 2, width
        # The edges of so few bins say less than their balance.
        first, stop = max(int(min(low, high)) - 1, 0), int(max(low, high)) + 2
        return self.bins.start + first + _balance([energy for energy, _ in steps[first:stop]]), width

    def line(self) -> tuple[float, float]:
        """Its centre and the width that holds 99% of it, both finer than a bin if it is narrower than one."""
        centre, width = self.core[0], self.band()[1]
        if abs(self.turn) < priors.LINE:
            return centre, width
        spread = math.sqrt(max(-math.log(abs(self.turn)), 0) / 2) / math.pi  # that of a Gaussian spectrum
        fine = max(2 * spread * _NORMAL.inv_cdf((1 + _OCCUPIED) / 2), priors.NARROWEST)
        return centre + math.remainder(cmath.phase(self.turn) / math.tau - centre, 1), width if width > 1 else fine

    def line_in(self, bins: int) -> tuple[float, float]:
        """`line`, in a band of so many bins. What leaves the band comes back at its other edge."""
        centre, width = self.line()
        if len(self.energies) == bins:
            half = bins // 2
            energies, variances = np.roll([self.energies, self.variances], -half, axis=1)
            across = replace(self, bins=slice(half, half + bins), energies=energies, variances=variances).line()
            centre, width = across if 2 * across[1] < width else (centre, width)
        return centre % bins, width

    def power_at(self, place: int) -> float:
        """That in one bin of the band."""
        inside = self.bins.start <= place < self.bins.stop
        return float(self.energies[place - self.bins.start] / self.duration) if inside else 0.0

    def lies_in(self, bins: slice) -> bool:
        """Whether its centre does, give or take a bin."""
        return bool(bins.start - 1.5 <= self.centroid < bins.stop + 0.5)

    def meets(self, other: Detection, slack: float = 0.0) -> bool:
        """Whether they are ever on the air at once, or within `slack` of it."""
        return self.start < other.stop + slack and other.start < self.stop + slack

    def resembles(self, other: Detection) -> bool:
        """Whether they come from about one direction, as far as noise and motion let one tell."""
        wander = priors.SIGMAS * max(self.wander, other.wander)
        return self.distance(other.response, other.error) < priors.SAME_LOBE + wander

    def hides(self, other: Detection) -> bool:
        """Whether the other would be lost in what strays from this one's response."""
        return other.peak < self.power_at(round(other.centroid)) * (priors.LEAK + priors.SIGMAS * self.wander)

    def distance(self, response: NDArray[np.complex128], error: float = 0.0) -> float:
        """The share of a unit `response` that lies outside this one, beyond what noise and its `error` explain."""
        outside = 1 - abs(np.vdot(self.response, response)) ** 2
        return max(float(outside) - priors.SIGMAS * (self.error + error), 0.0)

    def __add__(self, other: Detection) -> Detection:
        """The sum has the response and the result of the stronger, and the patience of the later."""
        bins = slice(min(self.bins.start, other.bins.start), max(self.bins.stop, other.bins.stop))
        sums = np.zeros((2, bins.stop - bins.start))
        for each in (self, other):
            sums[:, each.bins.start - bins.start : each.bins.stop - bins.start] += each.energies, each.variances
        stronger = max(self, other, key=lambda each: (each.index is not None, each.energy))
        stop = max(self.stop, other.stop)
        share = self.energy / (self.energy + other.energy)
        apart = self.distance(other.response, other.error) * share * (1 - share)
        parts = self.bearings + other.bearings
        return replace(
            stronger,
            start=min(self.start, other.start),
            stop=stop,
            bins=bins,
            energies=sums[0],
            variances=sums[1],
            noise=share * self.noise + (1 - share) * other.noise,
            wander=share * self.wander + (1 - share) * other.wander + apart,
            turn=share * self.turn + (1 - share) * other.turn,
            paths=share * self.covariance + (1 - share) * other.covariance,
            patience=max(self, other, key=lambda each: each.stop + priors.SIGMAS * each.patience).patience,
            parts=parts if len(parts) <= priors.REMEMBERED else parts[::2],
        )


def by_bins(detections: Sequence[Detection]) -> Callable[[int, int], list[Detection]]:
    """A quick way to find those that reach into a range of bins."""
    lows, highs = np.array([(each.bins.start, each.bins.stop) for each in detections]).reshape(-1, 2).T
    return lambda low, high: [detections[index] for index in ((lows < high) & (low < highs)).nonzero()[0].tolist()]


def _spread(turns: NDArray[np.float64], weights: NDArray[np.float64], share: float) -> float:
    """The standard deviation of a Gaussian that holds this share of the weight as closely. Strays do not move it."""
    order = np.abs(turns).argsort()
    reached = weights[order].cumsum()
    return abs(turns.item(order[reached.searchsorted(share * reached[-1])])) / _NORMAL.inv_cdf((1 + share) / 2)


def _balance(energies: list[float]) -> float:
    """Their centre of gravity. Most signals take so few bins that lists are quicker than arrays."""
    weights = [energy if energy > 0 else _TINY for energy in energies]
    return sum(map(operator.mul, weights, itertools.count())) / sum(weights)


def _depth(steps: list[tuple[float, float]], total: float, share: float) -> float:
    """How many bins, as (energy, variance), hold no more than the power that a band leaves out, give or take noise."""
    reached = doubt = 0.0
    for count, (energy, variance) in enumerate(steps, 1):
        reached, doubt = reached + energy, doubt + variance
        if (over := reached - min(total * (1 - share) / 2 + 2 * math.sqrt(doubt), total / 2)) > 0:
            return count - min(over / max(energy, _TINY), 1.0)
    return 0.0
