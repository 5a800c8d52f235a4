# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Matplotlib figures of a frame's spatial spectra and of a measured array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.array.geometry import Array, require_array, wrap_degrees
from ..core.array.report import MeasurementReport
from ..core.array.response import plane_waves
from ..core.spectra import spatial_spectra

try:
    import matplotlib.pyplot as plt
except ImportError as error:
    raise ImportError(
        "plots need Matplotlib: install python3-matplotlib with apt, or matplotlib with conda or pip"
    ) from error

__all__ = ["BEARING_LABEL", "literal", "plot_array", "plot_spectra", "plt"]

BEARING_LABEL = "bearing (degrees, clockwise from ahead)"
_DEEPEST_DB = 60.0
_MOST_NAMED = 10  # elements; the colours repeat beyond


def plot_spectra(
    samples: ArrayLike, array: Array, sources: int | None = None, *, axes: Any = None, **options: Any
) -> Any:
    """Draw `spatial_spectra`, each in dB below its own peak, and return the figure. It is a new one without `axes`."""
    spectra = spatial_spectra(samples, array, sources, **options)
    if axes is None:
        _, axes = plt.subplots(figsize=(9, 4.5), dpi=110, constrained_layout=True)
    curves = {"Bartlett": spectra.bartlett, "Capon": spectra.capon, "MUSIC": spectra.music, "SBL": spectra.sbl}
    for (name, curve), style in zip(curves.items(), (":", "-.", "--", "-"), strict=True):
        axes.plot(spectra.angles, curve - curve.max(), style, label=name)
    depth = np.clip(max(np.ptp(curve) for curve in curves.values()) + 3, 10, _DEEPEST_DB)
    axes.set(xlabel=BEARING_LABEL, ylabel="dB below each one's peak", ylim=(-depth, 2))
    _bearing_axis(axes, *array.sector)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncol=len(curves), frameon=False)
    return axes.figure


def plot_array(array: Array) -> Any:
    """A figure of a measured array at its frequency: each element's gain and phase, and the error before and after."""
    table, report = require_array(array).table, array.report
    if table is None:
        raise ValueError("the array is not measured, so there is nothing to plot: see measure_array")
    figure, (gains, phases, errors) = plt.subplots(3, figsize=(9, 8), dpi=110, sharex=True, constrained_layout=True)
    low, high = array.sector
    bearings = np.linspace(low, high, 721)
    patterns = (array.steering(bearings) / plane_waves(array.positions - array.positions.mean(axis=0), bearings)).T
    turns = np.unwrap(np.angle(patterns, deg=True), period=360, axis=0)
    gains.plot(bearings, 20 * np.log10(abs(patterns)), label=[f"element {i}" for i in range(array.elements)])
    phases.plot(bearings, turns - 360 * np.round(turns.mean(axis=0) / 360))
    gains.set(ylabel="gain (dB)")
    phases.set(ylabel="phase, less a plane wave's (deg)")
    errors.set(xlabel=BEARING_LABEL, ylabel="bearing error (deg)")
    if array.elements <= _MOST_NAMED:
        gains.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncol=5, frameon=False)
    if report is not None:
        _draw_report(figure.axes, report, array)
    for axes in figure.axes:
        _bearing_axis(axes, low, high)
    return figure


def literal(text: str) -> str:
    """Matplotlib would typeset what stands between dollar signs."""
    return text.replace("$", r"\$")


def _draw_report(panels: list[Any], report: MeasurementReport, array: Array) -> None:
    """Of the measured frequency that is nearest the array's."""

    def nearest(frequency: float | None) -> Any:
        return min(report.coverage, key=lambda coverage: abs((coverage.frequency or 0) - (frequency or 0)))

    def placed(bearings: ArrayLike) -> NDArray[np.float64]:
        return wrap_degrees(np.asarray(bearings, float), sum(array.sector) / 2)

    coverage, errors = nearest(array.frequency), panels[-1]
    captures = [capture for capture in report.captures if nearest(capture.frequency) is coverage]
    places, size = placed([capture.bearing for capture in captures]), 4 if len(captures) < 200 else 2
    before, after = np.array([(capture.error_before, capture.error) for capture in captures], float).T
    errors.plot(places, before, "s", markersize=size, color="0.6", label="before, with plane waves")
    errors.plot(places, after, "o", markersize=size, color="C0", label="measured, cross-validated")
    if len(left_out := places[[bool(capture.fault) for capture in captures]]):
        errors.plot(left_out, 0 * left_out, "x", markersize=2 * size, color="C3", label="left out")
    for first, last in coverage.gaps:
        for axes in panels:
            for start in placed(first) - [0, 360]:
                shade = axes.axvspan(start, start + (last - first) % 360, color="0.92", zorder=0)
    if coverage.gaps:
        shade.set_label("not measured")
    errors.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncol=4, frameon=False)


def _bearing_axis(axes: Any, low: float, high: float) -> None:
    axes.set_xlim(low, high)
    axes.xaxis.set_major_locator(plt.MultipleLocator(45 if high - low > 180 else 15))
    axes.grid(alpha=0.3)
