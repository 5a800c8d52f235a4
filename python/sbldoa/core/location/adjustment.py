# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Refines a candidate on the ellipsoid, and gives it a 95% ellipse.

Each site contributes one mean bearing. How large the sites' errors are, how far along a road they stay alike, and how
much is common to all, as a car's heading error is, are not known. So the least-squares solutions of several error
models are averaged by their restricted likelihoods, which keeps the ellipse honest when the data cannot tell.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..array.geometry import wrap_degrees
from .geodesy import destination, geodesic
from .sample import Floats
from .search import UNDERSTATED, Candidate
from .sites import POSITION_ERROR, Flags, Sites

_GATE = 2.5  # standard errors within which a bearing counts towards its site's mean
_EXPLAINED = 3.0  # and within which it is no evidence of another emitter
_MOST_SITES = 64
_ROUTE = 6  # sites from which on they are taken for one vehicle's
_OWN_PRIOR = {1 / 16: 0.02, 1 / 4: 0.08, 1.0: 0.9}  # the share of the stated variance that a site cannot average out
_COMMON_PRIOR = {0.0: 0.5, 0.25: 0.25, 1.0: 0.25}  # the variance that a vehicle's sites share, over their own
_LENGTH_PRIOR = {1e-6: 0.4, 1.0: 0.4, 4.0: 0.2}  # road sections over which errors stay alike
_LARGEST_EXTRA = np.radians(30.0)
_PLAIN_ODDS = 30.0
_FARTHER = 2.0  # standard errors by which the truth may lie beyond the fix
_OUTSIDE = 0.05


class Adjusted(NamedTuple):
    position: tuple[float, float]
    ellipse: Floats
    """The matrix, in (north, east) metres, whose eigenvalues are the squared half-axes."""
    looseness: float
    """The standard error along the long axis, over the distance from the sites."""
    taken: Flags
    """The bearings that it explains."""
    inliers: Flags
    """The sites that agree with it."""


class _Means(NamedTuple):
    """One row for each site, with angles in radians."""

    misses: Floats
    slopes: Floats
    """Of the bearing, by (north, east) metres."""
    stated: Floats
    counts: Floats
    scatter: Floats
    """The variance of its bearings about their mean."""
    ranges: Floats


def adjust(sites: Sites, left: Flags, candidate: Candidate) -> Adjusted | None:
    """None if fewer than two sites agree."""
    position, heard = sites.position_of(candidate.point), sites.sum(candidate.members)
    inside, taken = _site_clusters(sites, left, _sight(sites, position)[0], candidate)
    # A stray bearing among a site's many does not make it an inlier.
    firm = (sites.sum(inside * sites.steady) > 1) | (sites.sum(inside) > sites.sizes / 4)
    inliers = firm & (heard > 0.5)
    if inliers.sum() < 2:
        return None
    chosen = _spread(np.flatnonzero(firm & (heard > 0.1)), abs(sites.centres - candidate.point))
    means = _means(sites, inside, position, chosen)
    covariances, priors, plain = _error_models(means, sites.centres[chosen] / sites.section_m)
    # A site counts for less if it may be a reflection, or if only a part of its section of road agrees.
    partial = np.clip(np.median(means.counts) / means.counts - 1, 0, 4) * sites.is_road[chosen]
    covariances += np.diag(means.stated * (partial + 4 / heard[chosen].clip(max=1) - 4))
    precisions, sizes = np.linalg.inv(covariances), np.linalg.slogdet(covariances)[1]
    for _ in range(3):
        steps, spreads, weights = _solutions(means, precisions, np.log(priors) - sizes / 2)
        # Allowing for errors that may not be there costs accuracy. So the centre needs proof of them; the ellipse not.
        north, east = step = np.average(steps, axis=0, weights=weights * np.where(plain, _PLAIN_ODDS, 1))
        position = destination(position, float(np.degrees(np.arctan2(east, north))), float(np.hypot(north, east)))
        means = _means(sites, inside, position, chosen)
    doubt = np.sqrt(np.linalg.eigvalsh(spreads[weights.argmax()])[1])
    looseness = doubt / np.sqrt(np.mean(means.ranges**2))
    # A bearing pins a place down as sharply as it seems to only if that place really is so near its site.
    blunted = means.slopes * (means.ranges / np.hypot(means.ranges, _FARTHER * doubt))[:, None]
    spreads = _solutions(means._replace(slopes=blunted), precisions, np.log(priors))[1]
    spreads += (steps - step)[:, :, None] * (steps - step)[:, None, :]
    return Adjusted(position, _ellipse(spreads, weights), looseness, taken, inliers)


def _sight(sites: Sites, position: tuple[float, float]) -> tuple[Floats, Floats, Floats]:
    """Each bearing's miss, its gradient and its range."""
    leaving, arriving, metres = geodesic(sites.bearings[:2], position)
    arriving, metres = np.radians(arriving), np.maximum(metres, POSITION_ERROR)
    slopes = np.array([-np.sin(arriving), np.cos(arriving)]) / metres
    return np.radians(wrap_degrees(sites.bearings.bearings - leaving)), slopes, metres


def _site_clusters(sites: Sites, left: Flags, misses: Floats, candidate: Candidate) -> tuple[Floats, Flags]:
    """Each bearing's weight in its site's mean, and whether the fix explains it.

    The gate is centred on that mean and not on the fix, which would hide the site's own error.
    """
    ranges = np.maximum(abs(sites.points - candidate.point), POSITION_ERROR)
    variances = sites.variances + candidate.extra_variance + (POSITION_ERROR / ranges) ** 2
    inside = candidate.members.astype(float)
    for _ in range(4):
        centres = sites.sum(inside * misses) / (sites.sum(inside) + 1e-300)
        scores = (misses - centres[sites.site]) ** 2 / variances
        inside = left / (1 + np.exp(np.minimum((scores - _GATE**2) / 2, 50)))
    heard = sites.sum(candidate.members)[sites.site] > 0.1
    return inside, left & ((heard & (scores < _EXPLAINED**2)) | (misses**2 < 4 * variances))


def _spread(chosen: NDArray[np.intp], ranges: Floats) -> NDArray[np.intp]:
    """At most `_MOST_SITES`: the nearest, which say most, and an even choice of the others."""
    if len(chosen) <= _MOST_SITES:
        return chosen
    nearest, others = np.split(chosen[np.argsort(ranges[chosen])], [_MOST_SITES // 2])
    return np.concatenate([nearest, np.sort(others)[np.linspace(0, len(others) - 1, _MOST_SITES // 2).astype(int)]])


def _means(sites: Sites, inside: Floats, position: tuple[float, float], chosen: NDArray[np.intp]) -> _Means:
    misses, slopes, ranges = _sight(sites, position)
    weights = inside / (sites.variances + (POSITION_ERROR / ranges) ** 2)
    total = sites.sum(weights)[chosen]
    miss, square, north, east, stated, metres = (
        sites.sum(weights * [misses, misses**2, *slopes, sites.variances, ranges])[:, chosen] / total
    )
    counts = np.maximum(total**2 / sites.sum(weights**2)[chosen], 1.0)
    scatter = (counts * (square - miss**2) + 2 * stated) / (counts + 1)  # as if two more had scattered as stated
    return _Means(miss, np.column_stack([north, east]), stated, counts, scatter, metres)


def _error_models(means: _Means, centres: NDArray[np.complex128]) -> tuple[Floats, Floats, Flags]:
    """Covariance matrices of the sites' means, their prior chances, and which are independent.

    `centres` are in road sections.
    """
    noise = np.minimum(means.scatter, means.stated) / means.counts
    own = [(share * (means.stated - noise), chance * (1 - UNDERSTATED)) for share, chance in _OWN_PRIOR.items()]
    least = min(max(np.sqrt(np.median(means.stated)), _LARGEST_EXTRA / 256), _LARGEST_EXTRA)
    extras = least * 2.0 ** np.arange(1 + int(np.log2(_LARGEST_EXTRA / least)))
    chances = 0.6 ** np.arange(len(extras))
    own += zip(means.stated - noise + extras[:, None] ** 2, UNDERSTATED * chances / chances.sum(), strict=True)
    apart, on_route = abs(centres[:, None] - centres), len(centres) >= _ROUTE
    lengths = [(np.exp(-apart / length), chance) for length, chance in _LENGTH_PRIOR.items()]
    models = itertools.product(own, lengths[: None if on_route else 1], _COMMON_PRIOR.items() if on_route else [(0, 1)])
    independent = np.diag(noise + (POSITION_ERROR / means.ranges) ** 2)
    covariances, priors, plain = [], [], []
    for (variances, first), (alike, second), (common, third) in models:
        shared = common * max(np.median(variances), np.median(means.stated))
        covariances.append(independent + np.sqrt(np.outer(variances, variances)) * alike + shared)
        priors.append(first * second * third)
        plain.append(not common and alike is lengths[0][0])
    return np.array(covariances), np.array(priors), np.array(plain)


def _solutions(means: _Means, precisions: Floats, log_priors: Floats) -> tuple[Floats, Floats, Floats]:
    """For each error model: the step in metres, its covariance, and the model's probability."""
    weighted = precisions @ means.slopes
    information = means.slopes.T @ weighted + np.eye(2) / (10 * means.ranges.max()) ** 2
    spreads, pulls = np.linalg.inv(information), means.misses @ weighted
    steps = (spreads @ pulls[:, :, None])[:, :, 0]
    misfit = precisions @ means.misses @ means.misses - (pulls * steps).sum(axis=1)
    evidence = log_priors - (misfit + np.linalg.slogdet(information)[1]) / 2
    weights = np.exp(evidence - evidence.max())
    return steps, spreads, weights / weights.sum()


def _ellipse(spreads: Floats, weights: Floats) -> Floats:
    """The ellipse that holds 95% of a mixture of Gaussians."""
    shape = np.tensordot(weights, spreads / np.sqrt(np.linalg.det(spreads))[:, None, None], 1)
    scales = np.trace(np.linalg.inv(shape) @ spreads, axis1=1, axis2=2) / 2
    sizes = -2 * np.log(_OUTSIDE) * np.geomspace(scales.min(), 1.01 * scales.max(), 400)
    outside = np.exp(-sizes[:, None] / (2 * scales)) @ weights
    return shape * sizes[np.argmax(outside < _OUTSIDE)]  # type: ignore[no-any-return]
