# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Draws bearings against time, in memory that does not grow with the recording."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core.records.record import Record
from ...io.plots import BEARING_LABEL, literal, plt
from ..support.console import VAGUE_DEGREES
from ..support.figure_file import FigureFile

_CELLS = (600, 360)  # points that fall within one cell of this grid cannot be told apart
_MOST_POINTS = 700_000  # more than the cells hold of every kind
_KINDS = 4
_BEARING, _VAGUE, _REFLECTION, _UNFIT = range(_KINDS)
_POINT = [("kind", "u1"), ("place", "f8"), ("angle", "f4"), ("std", "f4"), ("power", "f4"), ("elevation", "f4")]
_VISIBLE_STD = 1.0  # degrees; a shorter error bar would hide under its dot
_MOST_BARS = 2000
_MOST_NAMES = 40
_POWER_RANGE_DB = 6.0  # at least, so that the colours do not magnify noise


class Plot:
    """Collects records, and then saves the picture to `path` or, if that is None, shows it in a window."""

    def __init__(self, path: Path | None, overwrite: bool) -> None:
        self._file = FigureFile(path, overwrite)
        self._points = np.empty(_MOST_POINTS, _POINT)
        self._count = 0
        self._places: tuple[float, ...] = ()

    def add(self, place: float, record: Record) -> None:
        """One frame, at `place` along the horizontal axis."""
        self._places = (min((place, *self._places)), max((place, *self._places)))
        emitters = zip(record.angles, record.angle_std, record.power_db, record.elevations, strict=True)
        points = [(_VAGUE if emitter[1] > VAGUE_DEGREES else _BEARING, place, *emitter) for emitter in emitters]
        points += [(_REFLECTION, place, angle, 0, 0, 0) for angle in record.reflections]
        for point in [(_UNFIT, place, 0, 0, 0, 0)] if record.fits_no_bearing else points:
            if self._count == len(self._points):
                self._thin()
            self._points[self._count] = point
            self._count += 1

    def finish(
        self, title: str, axis: str, sector: tuple[float, float], planar: bool, names: Sequence[str] = ()
    ) -> None:
        """A `planar` array gets a panel of elevations. `names` label the whole-numbered places."""
        figure = plt.figure(figsize=(9, 6.5 if planar else 5), dpi=110, constrained_layout=True)
        grid = figure.add_gridspec(1 + planar, height_ratios=[3, 1][: 1 + planar])
        panels = list(grid.subplots(sharex=True, squeeze=False)[:, 0])
        self._scatter(figure, panels)
        panels[0].set(title=literal(title), ylabel=BEARING_LABEL, ylim=sector)
        panels[0].yaxis.set_major_locator(plt.MultipleLocator(45 if sector[1] - sector[0] > 180 else 15))
        panels[0].update_datalim([(place, 0) for place in self._places])  # frames with no bearing are shown too
        panels[0].autoscale_view(scaley=False)
        if planar:
            panels[1].set(ylabel="elevation (degrees)", ylim=(-5, 90), yticks=range(0, 91, 30))
        for panel in panels:
            panel.grid(alpha=0.3)
        panels[-1].set(xlabel=axis)
        if 0 < len(names) <= _MOST_NAMES:
            panels[-1].set_xticks(range(len(names)), map(literal, names), rotation=90, fontsize="x-small")
        self._file.finish(figure)

    def _scatter(self, figure: Any, panels: list[Any]) -> None:
        points, axes = self._points[: self._count], panels[0]
        sure, vague, reflections, unfit = (points[points["kind"] == kind] for kind in range(_KINDS))
        size, many = np.clip(6000 / max(len(points), 1), 4, 30), {"rasterized": len(points) > 5000}
        for uncertain, colour in ((vague, "0.8"), (sure[sure["std"] > _VISIBLE_STD], "0.55")):
            barred = uncertain[:: 1 + len(uncertain) // _MOST_BARS]
            ends = barred["angle"] - barred["std"], barred["angle"] + barred["std"]
            axes.vlines(barred["place"], *ends, color=colour, linewidth=0.7, **many)
        if len(vague):
            label = f"vague (std above {VAGUE_DEGREES:g}°)"
            axes.scatter(
                vague["place"], vague["angle"], size, "none", edgecolors="0.55", linewidths=0.7, label=label, **many
            )
        if len(reflections):
            axes.scatter(
                reflections["place"],
                reflections["angle"],
                size,
                "0.65",
                marker="D",
                linewidths=0,
                label="reflection",
                **many,
            )
        if len(unfit):
            label, along = "a strong signal that fits no bearing", axes.get_xaxis_transform()
            axes.scatter(
                unfit["place"],
                np.full(len(unfit), 0.02),
                60,
                "tab:red",
                marker="|",
                transform=along,
                label=label,
                **many,
            )
        if len(sure) < len(points):
            axes.legend(loc="upper right", fontsize="small")
        if not len(sure) + len(vague):
            text = "a strong signal is there, but fits no bearing" if len(unfit) else "no emitter was found"
            axes.text(0.5, 0.5, text, ha="center", transform=axes.transAxes)
        if len(sure):
            powers = sure["power"]
            lowest = powers.max() - 1.25 * max(np.ptp(powers), _POWER_RANGE_DB)  # the palest colours are hard to see
            style = {"vmin": lowest, "cmap": "viridis_r", "linewidths": 0, "zorder": 3, **many}
            for panel, field in zip(panels, ("angle", "elevation"), strict=False):
                dots = panel.scatter(sure["place"], sure[field], size, powers, **style)
            figure.colorbar(dots, ax=panels, label="power (dB)", aspect=30)

    def _thin(self) -> None:
        """Keep one point of each kind in each cell, so that a rare burst outlasts a steady signal's surplus."""
        where = np.column_stack([self._points["place"], self._points["angle"]])
        where -= where.min(axis=0)
        column, row = (where / np.maximum(where.max(axis=0), 1e-300) * _CELLS).astype(np.int64).T
        _, kept = np.unique((column * (_CELLS[1] + 1) + row) * _KINDS + self._points["kind"], return_index=True)
        self._count = len(kept)
        self._points[: self._count] = self._points[kept]
