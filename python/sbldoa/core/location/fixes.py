# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""From bearings on one frequency to the places of their emitters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .adjustment import Adjusted, adjust
from .sample import Bearings, Sample
from .search import Candidate, search
from .sites import POSITION_ERROR, Flags, Sites

MAX_FIXES = 8
"""On one frequency."""
VAGUE = 60.0
"""Degrees of standard error from which on a bearing says nothing."""

_FIRST_EVIDENCE = 3.0  # natural logs of the odds that make a fix of a place on which only a minority agrees
_FURTHER_EVIDENCE = 7.0  # higher, since a building that reflects the first emitter looks much like a second
_MAJORITY_EVIDENCE = 1.0
_FEW_SITES = 6
_RIVAL = np.log(5.0)  # a place that is less likely than the best by more than this does not put it in doubt
_TIE = np.log(2.0)
_CONTENDER = np.log(30.0)
_LOOSEST = 0.5  # of the range: the bearings must converge by two standard errors
_DISTINCT = 3.0  # standard errors by which two emitters must lie apart, seen from the sites


class Fix(NamedTuple):
    """One emitter's place."""

    latitude: float
    longitude: float
    major_m: float
    """The long half-axis of the ellipse that holds the emitter 95% of the time."""
    minor_m: float
    major_bearing: float
    """The long axis's direction, from 0 to 180 degrees east of north."""
    bearings: int
    """How many agree with it, of the sample that was kept."""
    frequency: float | None = None
    name: str = ""
    """The target's, where a table of typed bearings gives one."""


class Fixes(list[Fix]):
    """A list of fixes, the best supported first. If it is empty, `reason` says why."""

    reason: str = ""

    @classmethod
    def none(cls, reason: str) -> Fixes:
        empty = cls()
        empty.reason = reason
        return empty


def locate(latitudes: ArrayLike, longitudes: ArrayLike, bearings: ArrayLike, bearing_std: ArrayLike) -> Fixes:
    """The emitters that these bearings point at, from one moving station or several fixed ones.

    All are degrees, on WGS 84 and east of true north. `bearing_std` is a bearing's standard error, its station's own
    included; one number serves for all. A row that holds a NaN, as for a missing position, is left out.
    """
    given = [np.asarray(column, float) for column in (latitudes, longitudes, bearings, bearing_std)]
    if any(column.shape != given[2].shape for column in given if column.ndim) or given[2].ndim != 1:
        shapes = ", ".join(str(column.shape) for column in given)
        raise ValueError(f"latitudes, longitudes, bearings and bearing_std must be lists of one length, not {shapes}")
    rows = np.column_stack(np.broadcast_arrays(*given, 0.0))
    if (abs(rows[:, 0]) > 90).any() or (abs(rows[:, 1]) > 360).any():
        raise ValueError("latitudes must be from -90 to 90 degrees, and longitudes from -180 to 180")
    if (rows[:, 3] <= 0).any():
        raise ValueError("bearing_std must be above zero")
    sample = Sample()
    sample.extend(rows[np.isfinite(rows).all(axis=1) & (rows[:, 3] < VAGUE)])
    return solve(sample.bearings())[0]


def solve(bearings: Bearings, fewest: int = 2) -> tuple[Fixes, list[Bearings], Bearings]:
    """The fixes on which `fewest` bearings agree, the bearings that agree with each, and the other bearings."""
    if not len(bearings.std):
        return Fixes.none("there is no bearing with a position"), [], bearings
    sites = Sites(bearings._replace(bearings=bearings.bearings % 360, std=np.maximum(bearings.std, 1e-3)))
    if sites.count < 2:
        return Fixes.none("all bearings were taken at one place: move sideways, or add a station"), [], bearings
    left = np.ones(len(sites.site), bool)
    found: list[tuple[Adjusted, Candidate]] = []
    fixes, reason = Fixes(), ""
    for _ in range(MAX_FIXES):
        ranked = _ranked(sites, left)
        adjusted = adjust(sites, left, ranked[0]) if ranked else None
        if adjusted is None or not _is_supported(sites, left, ranked[0], adjusted):
            reason = reason or ("the bearings agree on no place" if adjusted else "the bearings do not cross")
            break
        if adjusted.taken.sum() < fewest:
            reason = reason or f"fewer than {fewest} bearings agree so far"
            break
        best, *others = ranked
        rivals = [each for each in others if each.evidence > best.evidence - _RIVAL]
        if doubt := _doubt(sites, adjusted, best, rivals):
            reason = reason or doubt
        elif all(_are_distinct(sites, best, earlier) for _, earlier in found):
            found.append((adjusted, best))
            fixes.append(_fix(adjusted, [each.point - best.point for each in rivals]))
        left &= ~adjusted.taken
    taken = np.reshape([adjusted.taken for adjusted, _ in found], (-1, len(left))).astype(bool)
    return fixes or Fixes.none(reason), list(map(sites.bearings.take, taken)), sites.bearings.take(~taken.any(axis=0))


def _ranked(sites: Sites, left: Flags) -> list[Candidate]:
    """The best place, and those that compete for its bearings.

    Two emitters' bearings also cross where there is none. So a close call goes to the place that leaves the best
    explanation of the rest.
    """
    found = search(sites, left)
    close = [each for each in found if each.evidence > found[0].evidence - _CONTENDER and each.overlap(found[0]) > 0.2]
    if len(close) < 2 or not _is_steady(sites, close[0]):
        return close
    rests = [search(sites, left & ~_points_at(sites, each)) for each in close]
    gains = np.logaddexp(0, [rest[0].evidence if rest else -np.inf for rest in rests])
    totals = gains + [each.evidence for each in close]
    gains -= gains[totals.argmax()]
    return [close[index]._replace(evidence=close[index].evidence + gains[index]) for index in np.argsort(-totals)]


def _is_supported(sites: Sites, left: Flags, candidate: Candidate, adjusted: Adjusted) -> bool:
    """Any two bearings may cross, so a further emitter needs three sites. One may see it in line with an earlier."""
    first = left.all()
    in_line = sites.sum(1.0 * (_points_at(sites, candidate) & ~left)) > sites.sizes / 2
    inliers = (adjusted.inliers | (in_line & (sites.count < 2 * adjusted.inliers.sum() + 2))).sum()
    enough = _FIRST_EVIDENCE if first else _FURTHER_EVIDENCE
    if inliers > sites.count / 2:  # a few sites cannot give much evidence, however well they agree
        enough = -np.inf if sites.count <= _FEW_SITES else _MAJORITY_EVIDENCE
    return bool((first or inliers > 2) and candidate.evidence > enough)


def _doubt(sites: Sites, adjusted: Adjusted, best: Candidate, rivals: list[Candidate]) -> str:
    """Why a place on which sites agree is no fix, if it is none."""
    distance = np.median(abs(sites.centres[adjusted.inliers] - best.point))
    loosest = max(_LOOSEST, 2 * np.sqrt(np.median(sites.variances)))  # vague bearings are loose at any angle
    if adjusted.looseness > loosest or distance < 10 * POSITION_ERROR:
        return "the bearings are too nearly parallel to give a distance: move sideways, or add a station"
    if rivals and rivals[0].evidence > best.evidence - _TIE and adjusted.inliers.sum() == 2 and _is_steady(sites, best):
        return "the bearings cross equally well in several places: add a station"
    return ""


def _is_steady(sites: Sites, candidate: Candidate) -> bool:
    return bool(candidate.members @ sites.steady > candidate.members.sum() / 2)


def _points_at(sites: Sites, candidate: Candidate) -> Flags:
    misses = np.angle((candidate.point - sites.points) * np.exp(-1j * sites.directions))
    return misses**2 < _DISTINCT**2 * (sites.variances + candidate.extra_variance)  # type: ignore[no-any-return]


def _are_distinct(sites: Sites, later: Candidate, earlier: Candidate) -> bool:
    """The tails of an emitter's bearings also point near it."""
    apart = np.angle((later.point - sites.points) * (earlier.point - sites.points).conj())
    variances = sites.variances + max(later.extra_variance, earlier.extra_variance)
    return bool(later.members @ (apart**2 > _DISTINCT**2 * variances) > later.members.sum() / 3)


def _fix(adjusted: Adjusted, rivals: list[complex]) -> Fix:
    """The ellipse also holds the `rivals`, which are offsets on the plane."""
    offsets = np.array([np.real(rivals), np.imag(rivals)])
    squares, axes = np.linalg.eigh(adjusted.ellipse + offsets @ offsets.T)
    minor, major = np.sqrt(squares).tolist()
    direction = float(np.degrees(np.arctan2(axes[1, 1], axes[0, 1])) % 180)
    latitude, longitude = map(float, adjusted.position)
    return Fix(latitude, longitude, major, minor, direction, int(adjusted.taken.sum()))
