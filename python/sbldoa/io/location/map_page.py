# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A web page with the stations' routes, their bearings, the probability and the fixes."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import folium
import numpy as np

from ...core.location.bearings import Bearings
from ...core.location.fixes import Fix, Target
from ...core.location.geodesy import destination, geodesic
from ...core.location.trail import Trail
from .geojson import continuous, ellipse_outline, pointer
from .words import advice, remarks

_LOCAL_LEAFLET = Path("/usr/share/javascript/leaflet")  # Debian's and Ubuntu's libjs-leaflet
_COLOURS = ("#d62728", "#1f77b4", "#2ca02c", "#9467bd", "#e6750a", "#0e9aa7", "#c2379a", "#8c564b")
_INK, _GREY = "#222222", "#777777"
_LABELS = "body .leaflet-tooltip {padding: 0 3px; font-size: 11px}"  # small, so as to hide few of the other fixes
_LAYERS = {"Other bearings": False, "Bearings": True, "Probability": True, "Without a fix": False}
_LAYERS |= {"Stations": True, "Fixes": True}
_MOST_LINES = 40  # for each emitter, of its own bearings and of the others
_LINE_METRES = 1000.0  # where no fix says how far to draw
_STRAIGHT = 20_000.0  # metres of a geodesic that look straight on the map


def map_page(targets: Sequence[Target], trails: Mapping[str, Trail], tiles: str | None = None) -> str:
    """`trails` go by the stations' names, and there must be one. `tiles` is a tile server's URL template."""
    drawing = _Drawing(next(iter(trails.values())).legs()[0][0][1], tiles)
    for name, trail in trails.items():
        drawing.add_trail(name, trail)
    for number, (target, colour) in enumerate(zip(targets, cycle(_COLOURS)), 1):
        drawing.add_target(number, target, colour, shown=bool(target.fix) or (not targets[0].fix and number < 4))
    return drawing.page()


class _Drawing:
    def __init__(self, meridian: float, tiles: str | None) -> None:
        self._meridian = meridian
        self._seen: list[list[float]] = []
        self._map = folium.Map(tiles=None, control_scale=True, zoom_snap=0.25)
        folium.TileLayer(tiles or "OpenStreetMap", attr=tiles and " ", control=False).add_to(self._map)
        self._others, self._bearings, self._maps, self._open, self._stations, self._fixes = (
            folium.FeatureGroup(name, show=show).add_to(self._map) for name, show in _LAYERS.items()
        )

    def add_trail(self, name: str, trail: Trail) -> None:
        label, legs = _text(name or "Station"), trail.legs()
        for leg in legs:
            latitudes, longitudes = np.transpose(leg)
            points = self._points(latitudes, longitudes, in_view=True)
            if len(points) > 1:
                folium.PolyLine(points, color=_INK, weight=3, tooltip=label).add_to(self._stations)
            if len(points) == 1 or leg is legs[-1]:
                tooltip = folium.Tooltip(label, permanent=bool(name) and leg is legs[-1], direction="bottom")
                marker = folium.CircleMarker(points[-1], 5, color=_INK, fill_color="white", fill_opacity=1)
                marker.add_child(tooltip).add_to(self._stations)

    def add_target(self, number: int, target: Target, colour: str, shown: bool) -> None:
        """One that is not `shown` goes to a layer that starts hidden, and does not widen the view."""
        fix, maps = target.fix, self._maps if shown else self._open
        title = f"{target.name} " + (f"{target.frequency / 1e6:.4f} MHz" if target.frequency else "")
        for share, area in target.map.contours(nodes=96).items():
            rings = [
                [self._points(ring[:, 0], ring[:, 1], shown and share <= 0.8) for ring in polygon] for polygon in area
            ]
            shade = folium.Polygon(rings, color=colour, weight=1, fill=True, fill_opacity=0.2, smooth_factor=0.3)
            shade.add_child(folium.Tooltip(_text(f"{title}: {share:.0%} of the probability"))).add_to(maps)
        metres = geodesic(target.agreeing[:2], fix[:2])[2] if fix else np.array([_LINE_METRES])
        self._add_lines(self._others, target.others, np.median(metres) / 4, _GREY)
        self._add_lines(self._bearings if shown else self._open, target.agreeing, 1.15 * metres, colour)
        if fix:
            self._add_fix(f"Fix {number} {title}", fix, colour)
            return
        way, layer = self._points(*pointer(target), in_view=shown), self._fixes if shown else self._open
        folium.PolyLine(way, color=colour, weight=5, tooltip=_text(f"No fix: {advice(target)}")).add_to(layer)
        _mark(layer, way[1], f"{title} No fix yet: go {target.direction:.0f}°", colour)

    def _add_fix(self, title: str, fix: Fix, colour: str) -> None:
        detail = f"{fix.latitude:.6f}, {fix.longitude:.6f}; 95% within {fix.major_m:.0f} × {fix.minor_m:.0f} m"
        detail = _text("; ".join([detail, *remarks(fix)]))
        outline = self._points(*ellipse_outline(fix), in_view=True)
        folium.PolyLine(outline, color=colour, weight=2, dash_array="6 4", smooth_factor=0.1, tooltip=detail).add_to(
            self._fixes
        )
        if fix.speed:  # where it will be in a minute
            ahead = self._points(*destination(fix[:2], fix.course or 0.0, [0, 60 * fix.speed]), in_view=True)
            folium.PolyLine(ahead, color=colour, weight=4, tooltip=detail).add_to(self._fixes)
        (centre,) = self._points([fix.latitude], [fix.longitude])
        _mark(self._fixes, centre, title, colour)

    def page(self) -> str:
        """It needs only Leaflet, and holds its own copy if this computer has one, for use without a network."""
        folium.LayerControl(collapsed=False).add_to(self._map)
        self._map.fit_bounds([np.min(self._seen, 0).tolist(), np.max(self._seen, 0).tolist()], padding=(50, 50))
        script, style = _LOCAL_LEAFLET / "leaflet.min.js", _LOCAL_LEAFLET / "leaflet.css"
        head = f"<title>Fixes</title><style>{_LABELS}</style>"
        self._map.default_js = [each for each in self._map.default_js if each[0] == "leaflet"]
        self._map.default_css = [each for each in self._map.default_css if each[0] == "leaflet_css"]
        if script.is_file() and style.is_file():
            self._map.default_js = self._map.default_css = []
            head += f"<script>{script.read_text('utf-8')}\n</script><style>{style.read_text('utf-8')}</style>"
        before, end, after = str(self._map.get_root().render()).partition("</head>")
        return before + head + end + after

    def _add_lines(self, layer: Any, bearings: Bearings, metres: Any, colour: str) -> None:
        rows = np.unique(np.linspace(0, bearings.size - 1, min(bearings.size, _MOST_LINES)).astype(int))
        lines = []
        for *start, bearing, length in np.transpose(np.broadcast_arrays(*bearings[:3], metres))[rows]:
            along = np.linspace(0, length, 2 + min(int(length / _STRAIGHT), 30))
            lines.append(self._points(*destination((start[0], start[1]), bearing, along)))
        if lines:
            folium.PolyLine(lines, color=colour, weight=1, opacity=0.8 if len(lines) < 20 else 0.2).add_to(layer)

    def _points(self, latitudes: Any, longitudes: Any, in_view: bool = False) -> list[list[float]]:
        points: list[list[float]] = continuous(latitudes, longitudes, self._meridian).tolist()
        self._seen += points if in_view else []
        return points


def _mark(layer: Any, point: list[float], label: str, colour: str) -> None:
    tooltip = folium.Tooltip(_text(label), permanent=True, sticky=False, direction="top", offset=(0, -6))
    marker = folium.CircleMarker(point, 5, color="white", weight=1.5, fill_color=colour, fill_opacity=1)
    marker.add_child(tooltip).add_to(layer)


def _text(words: str) -> str:
    """Folium puts a label in HTML, within a JavaScript template, within one of Jinja. All three leave entities be."""
    return re.sub(r"[^A-Za-z0-9 .,]", lambda match: f"&#{ord(match[0])};", words)
