# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the places on which sites agree, and how much likelier than chance each is.

A site either hears the emitter, and then its bearings scatter about the true one, or points anywhere. Neither the
share of sites that hear it, nor its range, nor the error beyond the stated one is known, so all are weighed by their
evidence.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .sample import Floats
from .sites import POSITION_ERROR, Flags, Sites

Points = NDArray[np.complex128]

UNDERSTATED = 0.1
"""The prior chance that the bearings are worse than stated."""

_EXTRA_ERRORS = np.radians([0.7, 2.0, 6.0, 15.0])
_HEARING = np.array([0.1, 0.3, 0.6, 0.9])  # shares of the sites that hear an emitter directly
_HEARING_PRIOR = np.array([0.1, 0.15, 0.25, 0.5])
_WEAK = 0.1  # the prior chance that an emitter is out of some sites' range
_SILENT = 0.5  # the likelihood ratio of a site whose bearings all belong to other emitters
_CROSSINGS = 160  # tried as starts; if a fifth of the bearings are right, all miss once in 700 times
_STARTS = 4  # refined for each extra error
_STEPS = 6
_FARTHEST = 1e7  # metres
_SAME = 0.9  # the overlap of two sets of bearings that are one explanation


class Candidate(NamedTuple):
    point: complex
    evidence: float
    """The natural log of the odds against chance."""
    extra_variance: float
    members: Floats
    """Each bearing's part in it. A site's add up to the chance that it hears this emitter."""

    def overlap(self, other: Candidate) -> float:
        """From 0, if they rest on different bearings, to 1."""
        return float(_overlap(self.members[None], other.members)[0])


class _Fit(NamedTuple):
    """Of several points at once, along the first axis."""

    score: Floats
    members: Floats
    misses: Floats
    variances: Floats
    offsets: Points
    by_site: Floats
    """The likelihood of each site's bearings if it hears the point, over that if not."""


def search(sites: Sites, left: Flags) -> list[Candidate]:
    """Distinct explanations of the bearings that are `left`, the likeliest first."""
    shares = sites.shares(left)
    crossings = _crossings(sites, shares)
    if not len(crossings):
        return []
    extras = [0.0, *(_EXTRA_ERRORS[np.median(sites.variances) / 2 < _EXTRA_ERRORS**2] ** 2)]
    sight = _sight(sites, crossings)
    starts = [(index, extra) for extra in extras for index in _distinct(_fit(sites, shares, sight, extra))]
    points, extra = crossings[[index for index, _ in starts]], np.array([[extra] for _, extra in starts])
    for _ in range(_STEPS):
        points = points + _step(_fit(sites, shares, _sight(sites, points), extra))[0]
    fit = _fit(sites, shares, _sight(sites, points), extra)
    # Every scale of distance is equally likely beforehand, over about two decades.
    prior = 1 / (2 * np.pi * np.log(100) * (abs(points) ** 2 + (sites.extent / 2) ** 2))
    prior *= np.where(extra[:, 0] > 0, UNDERSTATED / max(len(extras) - 1, 1), 1 - UNDERSTATED)
    evidence = _score_at_any_range(sites, points, fit) + np.log(prior * _step(fit)[1])
    found: list[Candidate] = []
    for index in np.argsort(-evidence):
        candidate = Candidate(points[index], evidence[index], extra[index, 0], fit.members[index])
        if abs(candidate.point) < _FARTHEST and all(candidate.overlap(other) < _SAME for other in found):
            found.append(candidate)
    return found


def _crossings(sites: Sites, shares: Floats) -> Points:
    """Where pairs of bearings from different sites meet, drawn by their shares."""
    if not shares.any():
        return np.empty(0, complex)
    pairs = np.random.default_rng(0).choice(len(shares), (8 * _CROSSINGS, 2), p=shares / shares.sum())
    pairs = pairs[np.sort(np.unique(np.sort(pairs) @ [len(shares), 1], return_index=True)[1])]
    one, other = pairs[sites.site[pairs[:, 0]] != sites.site[pairs[:, 1]]].T
    rays, between = np.exp(1j * sites.directions), sites.points[other] - sites.points[one]
    with np.errstate(divide="ignore", invalid="ignore"):
        first, second = (between / rays[[other, one]]).imag / (rays[one] / rays[other]).imag
    ahead = (np.minimum(first, second) > POSITION_ERROR) & (first < _FARTHEST)
    return (sites.points[one[ahead]] + first[ahead] * rays[one[ahead]])[:_CROSSINGS]  # type: ignore[no-any-return]


def _sight(sites: Sites, points: Points) -> tuple[Points, Floats, Floats]:
    """From each bearing's position to each point: the offset, the miss in radians and its least variance."""
    offsets = points[:, None] - sites.points + 1e-6
    seen = (offsets * np.exp(-1j * sites.directions)).astype(np.complex64)
    variances = sites.variances.astype(np.float32) + POSITION_ERROR**2 / (seen.real**2 + seen.imag**2)
    return offsets, -np.angle(seen), variances


def _fit(sites: Sites, shares: Floats, sight: tuple[Points, Floats, Floats], extra: Any) -> _Fit:
    offsets, misses, variances = sight[0], sight[1], sight[2] + np.float32(extra)
    ratios = np.exp(-0.5 * np.minimum(misses**2 / variances, 80)) * np.sqrt(2 * np.pi / variances)
    ratios *= shares
    by_site = sites.sum(ratios) + _SILENT * np.maximum(1 - sites.sum(shares), 0)
    hearing = _HEARING[:, None, None]
    scores = np.log(1 - hearing + hearing * by_site).sum(axis=-1) + np.log(_HEARING_PRIOR)[:, None]
    likeliest = _HEARING[scores.argmax(axis=0), None]
    ratios *= (likeliest / (1 - likeliest + likeliest * by_site))[:, sites.site]
    return _Fit(np.logaddexp.reduce(scores), ratios, misses, variances, offsets, by_site)


def _score_at_any_range(sites: Sites, points: Points, fit: _Fit) -> Floats:
    """A weak emitter is heard by the nearest sites, however many those are. The others' silence says nothing."""
    nearest_first = np.take_along_axis(fit.by_site, abs(points[:, None] - sites.centres).argsort(axis=1), axis=1)
    within = np.log(1 - _HEARING[-1] + _HEARING[-1] * nearest_first).cumsum(axis=1)
    weak = np.logaddexp.reduce(within, axis=1) + np.log(_WEAK / sites.count)
    return np.logaddexp(fit.score + np.log(1 - _WEAK), weak)  # type: ignore[no-any-return]


def _step(fit: _Fit) -> tuple[Points, Floats]:
    """The Gauss-Newton step of each point, and the area of its likelihood's peak in square metres."""
    slopes = 1j / fit.offsets.conj()  # the gradient of a bearing
    weights = fit.members / fit.variances
    weighted = weights * slopes
    reach = (fit.members * abs(fit.offsets)).sum(axis=1) / (fit.members.sum(axis=1) + 1e-30) + POSITION_ERROR
    # The information matrix maps z to level z + tilt conj(z). No peak is wider than its distance.
    level = (weighted * slopes.conj()).real.sum(axis=1) / 2 + 1 / reach**2
    tilt, pull = (weighted * slopes).sum(axis=1) / 2, (weighted * fit.misses).sum(axis=1)
    determinant = np.maximum(level**2 - abs(tilt) ** 2, reach**-4)
    return (level * pull - tilt * pull.conj()) / determinant, 2 * np.pi / np.sqrt(determinant)


def _distinct(fit: _Fit) -> list[int]:
    """The best few points that rest on different bearings."""
    scores, chosen = fit.score.copy(), list[int]()
    while len(chosen) < _STARTS and np.isfinite(scores.max()):
        chosen.append(best := int(scores.argmax()))
        scores[_overlap(fit.members, fit.members[best]) > 0.7] = scores[best] = -np.inf
    return chosen


def _overlap(many: Floats, one: Floats) -> Floats:
    return np.sqrt(many) @ np.sqrt(one) / np.sqrt(many.sum(axis=1) * one.sum() + 1e-30)  # type: ignore[no-any-return]
