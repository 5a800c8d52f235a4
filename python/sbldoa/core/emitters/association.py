# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Weighs whether emissions are one emitter's: because they take turns on one clock, or are on the air together.

A shared bearing only makes them candidates, since unrelated transmitters share masts.
"""

from __future__ import annotations

import math
import statistics
from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import priors
from .clock import Clock, bell, beyond_the_best, find_clock
from .collisions import is_collision, spans
from .emissions import Emissions, Rows, alike, edge_error

_NONE: Rows = np.empty(0, np.intp)
_SLOWER = 1.5  # between a clock's own period and its next multiple


class Link(IntEnum):
    NONE = 0
    HOPS = 1
    """They take turns on one clock, on different frequencies."""
    PULSES = 2
    """They take turns on one clock and frequency, from different bearings: a tag that is heard from a car."""
    TOGETHER = 3
    COLLISION = 4
    """It is no emitter, but two tags' pulses at once."""


class Decision(NamedTuple):
    joined: Rows = _NONE
    """Emissions that are shown to be one emitter's."""
    parted: bool = False
    """Whether the evidence has turned against the one that was weighed. Mere doubt leaves a link as it is."""
    period: float = math.nan


def weigh(emissions: Emissions, row: int, parked: bool) -> None:
    """Make or break the links of an emission that has news. `parked` says that the station is known not to move."""
    table, each = emissions.table, emissions.table[row]
    _mark_collisions(table, row)
    if each["link"] == Link.COLLISION:
        return
    bearings = emissions.same_bearing(slice(None), each["bearing"])
    bearings[table["link"] == Link.COLLISION] = -math.inf
    widths = alike(table["bandwidth"], each["bandwidth"])
    shapes = widths + alike(table["duration"] + priors.EDGE, each["duration"] + priors.EDGE)
    here = np.zeros(len(table), bool)
    here[emissions.on_frequency(each["frequency"], each["bandwidth"])] = True
    if not parked and here.sum() > 1 and emissions.jumps_about(np.flatnonzero(here)):
        fragments = _fragments(table, row, np.flatnonzero(here & (widths > 0)))
        _join(table["whole"], fragments)
        _join(table["emitter"], fragments)
    for link in (Link(each["link"]),) if each["link"] else (Link.HOPS, Link.PULSES, Link.TOGETHER):
        if link is Link.HOPS:
            decision = _hops(emissions, row, np.flatnonzero((shapes > 0) & (bearings + shapes > 0)), here)
        elif link is Link.PULSES:
            decision = Decision() if parked else _pulses(emissions, row, np.flatnonzero((shapes > 0) & here))
        else:
            decision = _together(emissions, row, np.flatnonzero((bearings > 0) & ~here), widths > 0)
        if decision.parted and each["link"]:
            _part(table, row)
        if len(decision.joined) > 1:
            _join(table["emitter"], decision.joined)
            linked = np.isin(table["whole"], table["whole"][decision.joined])
            table["link"][linked], table["shared_period"][linked] = link, decision.period
        if each["link"]:
            return


def _mark_collisions(table: NDArray[Any], row: int) -> None:
    """It may be one, or its period may explain one that came before that was known."""
    links = table["link"]
    if links[row] in (Link.NONE, Link.COLLISION):
        links[row] = Link.COLLISION if is_collision(table, row) else Link.NONE
    if table["period"][row] > 0:
        for other in np.flatnonzero(spans(table, table[row]) & (links == Link.NONE)).tolist():
            if is_collision(table, other):
                links[other] = Link.COLLISION


def _join(labels: NDArray[np.int64], rows: Rows) -> None:
    members = np.isin(labels, labels[rows])
    labels[members] = labels[members].min()


def _fragments(table: NDArray[Any], row: int, rows: Rows) -> Rows:
    """It, and those of `rows` that are never on the air with it. Once bearings jump about, nothing parts them."""
    each = table[row]
    overlaps = np.minimum(table["ends"][rows, :, None], each["ends"])
    overlaps -= np.maximum(table["starts"][rows, :, None], each["starts"])
    return np.append(rows[~(overlaps > 3 * priors.EDGE).any(axis=(1, 2))], row)


def _part(table: NDArray[Any], row: int) -> None:
    """It takes its own id back, and the eldest of the others lends theirs if that was the same."""
    whole, emitter = table["whole"][row], table["emitter"][row]
    leaving = table["whole"] == whole
    others = np.flatnonzero((table["emitter"] == emitter) & ~leaving)
    if emitter == whole and len(others):
        table["emitter"][others] = table["whole"][others].min()
    table["emitter"][leaving], table["link"][leaving] = whole, Link.NONE
    if len(others) == 1:
        table["link"][others] = Link.NONE


def _hops(emissions: Emissions, row: int, rows: Rows, here: NDArray[np.bool_]) -> Decision:
    decision, clock = _take_turns(emissions, row, rows)
    table = emissions.table
    members = decision.joined if len(decision.joined) else np.flatnonzero(table["emitter"] == table["emitter"][row])
    if clock and _keep_their_own_time(table["period"][members], clock.period):
        return Decision(parted=True)
    return decision._replace(joined=_NONE) if here[decision.joined].all() else decision


def _keep_their_own_time(periods: NDArray[np.float64], slot: float) -> bool:
    """Whether most have periods of their own, and few agree. A hopper's channels have one cycle, or none."""
    own = periods[periods > _SLOWER * slot]
    return 2 * len(own) > len(periods) and 2 * (abs(own - own[:, None]) < slot / 2).sum(axis=1).max() <= len(own)


def _pulses(emissions: Emissions, row: int, rows: Rows) -> Decision:
    decision, clock = _take_turns(emissions, row, rows)
    table = emissions.table
    if clock is None or table["duration"][row] > priors.TAG_DUTY * clock.period:
        return decision._replace(joined=_NONE)
    slower = table["period"] > _SLOWER * clock.period  # a station that keeps its own bearing and its own turn
    return Decision(decision.joined[~slower[decision.joined]], decision.parted or bool(slower[row]), clock.period)


def _take_turns(emissions: Emissions, row: int, rows: Rows) -> tuple[Decision, Clock | None]:
    """Whether the latest transmissions of all these emissions, taken as one train, keep a clock."""
    if len(rows) < 2:
        return Decision(), None
    duration = float(emissions.table["duration"][row])
    onsets = emissions.onsets(rows, duration).ravel()
    order = np.argsort(onsets)[: np.count_nonzero(onsets == onsets)][-priors.POOLED :]
    senders, starts = rows[order // priors.KEPT], onsets[order]
    if (clock := find_clock(np.diff(starts), duration, edge_error(duration))) is None:
        return Decision(), None
    table = emissions.table
    evidence = _meetings(senders.tolist(), clock, table["period"] > _SLOWER * clock.period)
    if min(evidence, clock.evidence) < 0:
        return Decision(parted=True), None

    # An unrelated emitter spoils the gaps on both sides of it, and so only one of each neighbour's.
    padded = np.concatenate([clock.fits[:1], clock.fits, clock.fits[-1:]])
    fits = np.maximum(padded[:-1], padded[1:])
    fits = np.bincount(senders, fits, len(table))
    joined = np.flatnonzero(fits > 0) if evidence > priors.CONVINCING else _NONE
    return Decision(joined, bool(fits[row] < 0), clock.period), clock


def _meetings(senders: list[int], clock: Clock, slower: NDArray[np.bool_]) -> float:
    """The clock's evidence from where one emission follows another.

    Two beacons with one period meet in the same way every time, by a single chance. So a meeting counts only once,
    unless the second emission has no `slower` clock of its own and has come back after another number of beats.
    """
    meetings: dict[tuple[int, int, float | None], list[float]] = {}
    beat, latest = 0.0, {senders[0]: 0.0}
    for (before, sender), beats, fit in zip(pairwise(senders), clock.beats.tolist(), clock.fits.tolist(), strict=True):
        beat += beats
        if sender != before:
            absence = None if slower[sender] or sender not in latest else beat - latest[sender]
            meetings.setdefault((before, sender, absence), []).append(fit)
        latest[sender] = beat
    again = {key[:2] for key in meetings if key[2] is not None}
    fresh = [sum(fits) / len(fits) for key, fits in meetings.items() if key[2] is not None or key[:2] not in again]
    return beyond_the_best(np.array(fresh))


def _together(emissions: Emissions, row: int, rows: Rows, as_wide: NDArray[np.bool_]) -> Decision:
    """Whether some of `rows`, which share its bearing, switch with it or form a comb with it."""
    if not len(rows):
        return Decision(parted=True)
    table = emissions.table
    switching, teeth = _switching(table, row, rows), _comb(table, row, rows[as_wide[rows]])
    partners = switching > math.log(max(len(rows), 1))
    count = int(partners.sum())
    evidence = switching[partners].sum() - math.log(priors.SHARED_MAST) - math.log(math.comb(len(rows), count))
    joined = np.append(rows[partners], row) if count and evidence > priors.CONVINCING else _NONE
    mates = table["emitter"][rows] == table["emitter"][row]
    if row in teeth:
        return Decision(np.union1d(joined, teeth))
    return Decision(joined, not (switching[mates] >= 0).any())


def _switching(table: NDArray[Any], row: int, rows: Rows) -> NDArray[np.float64]:
    """For each of `rows`, the evidence that it starts and stops whenever this emission does."""
    each, kept = table[row], min(table["count"][row], priors.KEPT)
    starts, ends, error = each["starts"][:kept], each["ends"][:kept], edge_error(each["duration"])
    apart = np.nan_to_num(abs(table["starts"][rows, None] - starts[:, None]), nan=np.inf)
    nearest, misses = apart.argmin(axis=2), apart.min(axis=2, initial=np.inf)
    matched = np.maximum(misses, abs(table["ends"][rows[:, None], nearest] - ends)) < 5 * error
    fits = np.where(matched, np.log1p(each["silences"][:kept] * bell(misses, error)), math.log(priors.UNPARTNERED))
    # A periodic emission's coincidences are all one, and a few of equal length cannot show that it is not periodic.
    once = each["period"] > 0 or (kept < priors.KEPT / 2 and np.ptp((ends - starts)[1:] if kept > 1 else 0) < 5 * error)
    return np.asarray(fits.sum(axis=1) / (kept if once else 1))


def _comb(table: NDArray[Any], row: int, rows: Rows) -> Rows:
    """Those on the air with it whose frequencies are evenly spaced, as a switching power supply's harmonics are."""
    each = table[row]
    moment = max((each["starts"][0] + each["ends"][0]) / 2, each["ends"][0] - priors.LAG / 2)
    starts, ends = table["starts"][rows, 0], table["ends"][rows, 0]
    rows = np.append(rows[(starts <= moment) & (moment <= ends + np.minimum(ends - starts, priors.LAG))], row)
    rows = rows[np.argsort(table["frequency"][rows])]
    width = statistics.median(table["bandwidth"][rows].tolist())
    if (clock := find_clock(np.diff(table["frequency"][rows]), width, width / 3)) is None:
        return _NONE
    fits, doubt = clock.fits, 3 * clock.jitter / clock.beats.sum()
    if any(abs(math.remainder(clock.period, raster)) < doubt for raster in priors.RASTERS):
        # A channel plan spaces them just as well, so all that is left to explain is that no channel is vacant.
        fits = np.minimum(fits, np.where(clock.beats == 1, -1, 1) * math.log(priors.NEXT_CHANNEL))
    if beyond_the_best(fits) <= priors.CONVINCING:
        return _NONE
    return np.union1d(rows[:-1][clock.fits > 0], rows[1:][clock.fits > 0])
