# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Joins sightings into transmissions: those that touch in time and frequency, and agree in bearing."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import wrap_degrees
from .layout import Layout
from .search import SLOW_PERIOD
from .sightings import Sighting

_SIGMAS = 4.0  # by which two bearings of one transmission may differ, besides the degrees below
_SIDE_BY_SIDE = 1.5  # degrees, at one time
_IN_TURN = 5.0  # degrees, one after the other
_ACROSS_A_SEAM = 15.0  # degrees, where only a stretch's end parts them: the emitter or the array may be moving
_SIDELOBE_DB = 10.0  # a lobe that comes and goes with a signal lies at least this far below its peak
_SKIRT_DB = 20.0  # a skirt lies at least this far below its signal's peak
_HIDING_DB = 25.0  # a signal this much stronger may hide another, for the number of stretches below
_LONGEST_HIDING = 3
_BY_CHANCE = 3.0  # squared standard errors by which a further sighting may differ, and not count as movement
_OCCUPIED = 0.99  # the share of the power that a bandwidth holds, as the ITU defines it


class Summary:
    """What some sightings of one transmission add up to. Times count samples, and frequencies bins."""

    def __init__(self, sighting: Sighting, bins: int) -> None:
        self.start, self.stop = sighting.start, sighting.stop
        self.low, self.high = sighting.bins.start, sighting.bins.stop
        self.energies, self.variances = np.zeros(bins), np.zeros(bins)
        self.energies[sighting.bins], self.variances[sighting.bins] = sighting.energies, sighting.variances
        self.angle = sighting.angle
        self.margin = sighting.margin
        self.best = sighting
        """The one that gave the surest bearing."""
        self._weight = 0.0 if sighting.index is None else 1 / max(sighting.angle_std, 1e-6) ** 2
        self._scatter = 0.0  # the weighted squares of the bearings about their mean, beyond chance
        self._noise_energy = sighting.noise * float(sighting.energies.sum())

    def add(self, other: Summary) -> None:
        self.start, self.stop = min(self.start, other.start), max(self.stop, other.stop)
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.energies, self.variances = self.energies + other.energies, self.variances + other.variances
        self.margin += other.margin
        self._noise_energy += other._noise_energy
        if not self._weight:
            self.angle, self.best = other.angle, other.best
        elif other._weight:
            turn = wrap_degrees(other.angle - self.angle)
            self.angle = wrap_degrees(self.angle + turn * other._weight / (self._weight + other._weight))
            self._scatter += turn**2 / (1 / self._weight + 1 / other._weight) - _BY_CHANCE
            self.best = min(self.best, other.best, key=lambda sighting: sighting.angle_std)
        self._weight += other._weight
        self._scatter += other._scatter

    @property
    def angle_std(self) -> float:
        """The array's errors are the same in every sighting, so their number does not narrow it. Movement widens it."""
        return math.sqrt(self.best.angle_std**2 + max(self._scatter, 0) / (self._weight or 1))

    @property
    def power(self) -> float:
        return float(self.energies.sum()) / (self.stop - self.start)

    @property
    def noise(self) -> float:
        """The power in one bin."""
        return self._noise_energy / float(self.energies.sum())

    @property
    def peak(self) -> float:
        """The power in the strongest bin."""
        return float(self.energies[self.low : self.high].max()) / (self.stop - self.start)

    def occupied(self) -> tuple[float, float]:
        """The centre and the width of the band that holds the power."""
        energies, variances = self.energies[self.low : self.high], self.variances[self.low : self.high]
        low = self.low - 0.5 + _depth(energies, variances)
        high = self.high - 0.5 - _depth(energies[::-1], variances[::-1])
        width = max(high - low - 1, 1.0)  # the window widens everything by about a bin
        if width > 3:
            return (low + high) / 2, width
        near = np.arange(max(round(min(low, high)) - 1, self.low), min(round(max(low, high)) + 2, self.high))
        weights = np.maximum(self.energies[near], np.finfo(float).tiny)
        return float(weights @ near / weights.sum()), width  # the edges of so few bins say less than their balance


def _depth(energies: NDArray[np.float64], variances: NDArray[np.float64]) -> float:
    """How many bins from the first hold no more than the power that a band leaves out, give or take noise."""
    reached = energies.cumsum()
    allowed = np.minimum(reached[-1] * (1 - _OCCUPIED) / 2 + 2 * np.sqrt(variances.cumsum()), reached[-1] / 2)
    edge = int((reached > allowed).argmax())
    return edge + 1 - min(float((reached[edge] - allowed[edge]) / max(energies[edge], np.finfo(float).tiny)), 1.0)


class Transmission:
    def __init__(self, summary: Summary, zone: int) -> None:
        self.zone = zone
        self.whole = summary
        self.latest = summary
        """What was seen of it last, by which it is followed."""
        self.fresh: Summary | None = summary
        """What has not been reported."""
        self.signal_id: int | None = None
        self.unseen = 0.0
        """How many samples have been skipped, or have hidden it, since it was last seen."""

    def add(self, other: Transmission) -> None:
        self.whole, self.unseen = _sum(self.whole, other.whole), 0
        if other.fresh is not None:
            self.latest = self.fresh = other.fresh if self.fresh is None else _sum(self.fresh, other.fresh)
        if self.signal_id is None:
            self.signal_id = other.signal_id


def _sum(first: Summary, second: Summary) -> Summary:
    total = copy.copy(first)
    total.add(second)
    return total


class Transmissions:
    """Those that are on the air. One ends after three tiles of silence, or more if it is hard to see."""

    def __init__(self, layout: Layout) -> None:
        self.current: list[Transmission] = []
        self._bins, self._tile, self._stretch = layout.bins, layout.tile, layout.stretch
        self._pause = 3 * layout.tile

    def pause(self, count: int) -> None:
        """The next `count` samples go unseen, so they are no silence."""
        for known in self.current:
            known.unseen += count

    def add(self, sightings: Sequence[Sighting], zone: int, seam: float) -> None:
        """Sightings join only those of their own `zone`. Their stretch began at sample `seam`."""
        sources: dict[Transmission, set[tuple[int, int | None]]] = {}
        for sighting in sorted(sightings, key=lambda sighting: -sighting.energies.sum()):
            new, source = Transmission(Summary(sighting, self._bins), zone), (id(sighting.result), sighting.index)
            misfits = [
                (misfit, known)
                for known in self.current
                if known.zone == zone
                and (misfit := self._misfit(known, new.whole, seam)) < 2
                and not _told_apart(sources.get(known, ()), [source])
            ]
            if not misfits:
                self.current.append(new)
                sources[new] = {source}
                continue
            misfits.sort(key=lambda pair: pair[0])
            best, others = misfits[0][1], [known for misfit, known in misfits[1:] if misfit < 1]
            best.add(new)
            sources.setdefault(best, set()).add(source)
            for other in others:  # it may bridge the parts of one transmission
                seen = sources.get(other, set())
                if _bearing_misfit(best.latest, other.latest, _SIDE_BY_SIDE) < 1 and not _told_apart(
                    sources[best], seen
                ):
                    best.add(other)
                    sources[best] |= seen
                    self.current.remove(other)
        self._allow_for_hiding(sightings, (known for known in self.current if known not in sources))

    def _allow_for_hiding(self, sightings: Sequence[Sighting], unseen: Iterable[Transmission]) -> None:
        """Under a far stronger signal, a weak one may go unseen for a while and still be there."""
        for known in unseen:
            own, least = known.latest, known.latest.peak * 10 ** (_HIDING_DB / 10)
            if known.unseen < _LONGEST_HIDING * self._stretch:
                covers = (each for each in sightings if each.bins.start < own.high and own.low < each.bins.stop)
                known.unseen += max((each.stop - each.start for each in covers if each.peak > least), default=0)

    def take_ended(self, now: float) -> list[Transmission]:
        """Remove and return those that no sighting from sample `now` on could continue."""
        ended = [known for known in self.current if known.whole.stop + known.unseen + self._wait(known.whole) < now]
        self.current = [known for known in self.current if known not in ended]
        return ended

    def _patience(self, summary: Summary) -> float:
        """The longest gap between sightings: several times what it takes to see a signal of this strength."""
        return self._pause + 3 * (summary.stop - summary.start) / max(summary.margin, 1.0)

    def _wait(self, summary: Summary) -> float:
        patience = self._patience(summary)
        return patience + (SLOW_PERIOD * self._stretch if patience > self._stretch / 2 else 0)

    def _misfit(self, known: Transmission, new: Summary, seam: float) -> float:
        """Below 1 if `new` may continue `known`, or below 2 if it may be its skirt. The lower, the likelier."""
        whole, latest = known.whole, known.latest
        widths = whole.high - whole.low, new.high - new.low
        apart = max(whole.low - new.high, new.low - whole.high)
        if apart > widths[0] + 2:
            return math.inf
        gap = max(whole.start - new.stop, new.start - whole.stop - known.unseen)
        if gap > self._pause and gap > min(self._patience(whole), max(self._patience(new), self._stretch)):
            return math.inf
        if -apart > min(widths) / 2 and gap > -self._pause:
            cut = whole.stop + known.unseen >= seam - self._tile and new.start < seam + self._tile > latest.stop
            return _touching(_bearing_misfit(latest, new, _ACROSS_A_SEAM if cut else _IN_TURN))
        if apart <= (1 + min(widths) / 8 if gap < 0 else 0):
            return _touching(_bearing_misfit(latest, new, _SIDE_BY_SIDE))
        during = whole.start - self._pause < new.start and new.stop < whole.stop + self._pause
        keyed_alike = seam < new.start and abs(new.start - whole.start) + abs(new.stop - whole.stop) < self._tile
        if during and new.peak < latest.peak * 10 ** (-(_SIDELOBE_DB if keyed_alike else _SKIRT_DB) / 10):
            return 1 + _bearing_misfit(latest, new, 0.0)
        return math.inf


def _touching(misfit: float) -> float:
    return misfit if misfit < 1 else math.inf


def _bearing_misfit(first: Summary, second: Summary, degrees: float) -> float:
    if math.isnan(first.angle) or math.isnan(second.angle):
        return 0.99 if degrees else math.inf
    allowed = degrees + _SIGMAS * math.hypot(first.best.angle_std, second.best.angle_std)
    return abs(wrap_degrees(first.angle - second.angle)) / max(allowed, 1e-9)


def _told_apart(first: Iterable[tuple[int, int | None]], second: Iterable[tuple[int, int | None]]) -> bool:
    """Whether the solver found the two as different emitters of one patch."""
    return any(a[0] == b[0] and a[1] != b[1] for a in first for b in second)
