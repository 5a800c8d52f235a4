# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Tries a fit as a direction finder: its errors at bearings that it has not seen, and where it is blind."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .. import robust
from ..array.geometry import Array, wrap_degrees
from ..array.report import Span
from ..array.response import plane_waves, table_bearings
from .model_fit import fit_gains, misfits
from .pattern_fit import PatternFit, Sweep

_GAP = 30.0  # degrees between captures, beyond which the model counts for more than they do
_APART = 3.0  # in strays: responses that are closer are confused in more than one frame of fifty
_LEAST_STRAY = 0.03  # what noise and a calibration's errors add in use
_COVERED, _QUANTILE = 0.85, 1.44  # a normal error is within this many deviations that often


class Trial:
    """`fit`, searched on a fine grid as the geometry of `array` allows."""

    def __init__(self, array: Array, fit: PatternFit) -> None:
        self._array, self._fit = array, fit
        reach = np.linalg.norm(fit.positions, axis=1).max()
        self._grid = table_bearings(360 * max(4, int(2 * reach)))
        self._waves = plane_waves(fit.positions, self._grid).T
        self._responses = self._waves * (fit.model(self._grid) + fit.deviations(self._grid)[0])
        self._searched = self.in_sector(self._grid)

    def in_sector(self, bearings: NDArray[np.float64]) -> NDArray[np.bool_]:
        low, high = self._array.sector
        return np.asarray((bearings - low + 1e-9) % 360 <= high - low + 2e-9)

    def errors_before(self, sweep: Sweep) -> NDArray[np.float64]:
        patterns = sweep.patterns(self._fit.positions)
        vectors = sweep.vectors / fit_gains(patterns, np.ones_like(patterns))
        return self._errors([self._peak(vector, self._waves) for vector in vectors], sweep)

    def errors_held_out(self, sweep: Sweep) -> NDArray[np.float64]:
        regression, found = self._fit.regression, []
        influence, residuals = regression.influence(self._grid), regression.residuals()
        for vector, point in zip(sweep.vectors / self._fit.gains, self._fit.points(sweep.bearings), strict=True):
            own = self._waves * np.outer(influence[:, point], residuals[point])
            found.append(self._peak(vector, self._responses - own))
        return self._errors(found, sweep)

    def best_match(self, vector: NDArray[Any]) -> tuple[float, float]:
        """The bearing that a response looks most like, and the share of its power that fits nothing there."""
        balanced = vector / self._fit.gains
        return self._peak(balanced, self._responses), float(misfits(balanced, self._responses[self._searched]).min())

    def unexplained(self, sweep: Sweep, errors: NDArray[np.float64]) -> float:
        """The rms degrees to add to what the fit's variances predict, so that they cover `errors`.

        The variances assume that each element errs on its own. A reflection, or a wrong label, moves all together.
        """
        rows = np.round((sweep.bearings + 180) / 360 * len(self._grid)).astype(int)
        before, after = (self._responses[(rows + step) % len(self._grid)] for step in (-1, 1))
        turning = self._array.elements * misfits(before, after) / (720 / len(self._grid)) ** 2  # per square degree
        predicted = self._fit.held_out(sweep)[1] / (2 * turning + 1e-12)
        excess = ((errors / _QUANTILE) ** 2 - predicted)[np.isfinite(errors)]
        return float(np.sqrt(max(np.quantile(excess, _COVERED), 0))) if len(excess) else 0.0

    def gaps(self) -> tuple[Span, ...]:
        low, high = self._array.sector
        edges = np.sort((self._fit.bearings - low) % 360)
        if self._array.is_line:
            edges = np.concatenate([[0], edges[edges < high - low], [high - low]])
        else:
            edges = np.append(edges, edges[0] + 360)
        widths = np.diff(edges)
        widths[[0, -1]] *= 1 + self._array.is_line  # at a line's ends, a gap has captures on one side only
        wide = np.flatnonzero(widths > _GAP + 0.5)
        return tuple(_span(low + edges[i], low + edges[i + 1]) for i in wide)

    def ambiguities(self, stray: float) -> tuple[tuple[Span, Span], ...]:
        """Patches of the plane of bearing against bearing, away from its diagonal, where two responses are alike."""
        step = len(self._grid) // 720
        order = np.argsort((self._grid[::step] - self._array.sector[0] + 1e-9) % 360)
        order = step * order[self._searched[::step][order]]
        units = self._responses[order] / np.linalg.norm(self._responses[order], axis=1, keepdims=True)
        distances = self._array.elements * (1 - robust.power(units @ units.conj().T))
        bar = min((_APART * max(stray, _LEAST_STRAY)) ** 2, self._array.elements / 4)
        patches, _ = ndimage.label(distances < bar, np.ones((3, 3)))
        # On a full circle the diagonal comes round again in the corners.
        diagonal = {*patches.diagonal(), 0 if self._array.is_line else patches[0, -1]}
        bearings = self._grid[order]
        return tuple(
            (_span(*bearings[rows][[0, -1]]), _span(*bearings[columns][[0, -1]]))
            for label, (rows, columns) in enumerate(ndimage.find_objects(patches), 1)
            if label not in diagonal and rows.start < columns.start
        )

    def _peak(self, vector: NDArray[Any], responses: NDArray[Any]) -> float:
        heights = robust.power(responses @ vector.conj()) / robust.power(responses).sum(axis=1)
        top = int(np.where(self._searched, heights, -1).argmax())
        left, middle, right = heights[np.arange(top - 1, top + 2) % len(heights)]
        shift = np.clip((right - left) / (2 * max(2 * middle - left - right, 1e-300)), -0.5, 0.5)
        return float(self._grid[top] + shift * 360 / len(heights))

    def _errors(self, found: list[float], sweep: Sweep) -> NDArray[np.float64]:
        return np.where(self.in_sector(sweep.bearings), wrap_degrees(np.array(found) - sweep.bearings), np.nan)


def _span(first: float, last: float) -> Span:
    return round(float(wrap_degrees(first)), 1), round(float(-wrap_degrees(-last)), 1) + 0.0
