# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A web page with the stations' routes, their bearings and the fixes on a map."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import folium
import numpy as np

from ...core.location.fixes import Fix
from ...core.location.geodesy import destination, geodesic
from ...core.location.locator import Finding
from ...core.location.sample import Bearings
from ...core.location.trail import Trail
from .geojson import continuous, ellipse_outline

_LOCAL_LEAFLET = Path("/usr/share/javascript/leaflet")  # Debian's and Ubuntu's libjs-leaflet
_COLOURS = ("#d62728", "#1f77b4", "#2ca02c", "#9467bd", "#e6750a", "#0e9aa7", "#c2379a", "#8c564b")
_INK, _GREY = "#222222", "#777777"
_LABELS = "body .leaflet-tooltip {padding: 0 3px; font-size: 11px}"  # small, so as to hide few of the other fixes
_MOST_LINES = 120  # for each fix, and for each frequency's other bearings
_LINE_METRES = 3000.0  # where no fix says how far to draw
_STRAIGHT = 20_000.0  # metres of a geodesic that look straight on the map


def map_page(findings: Sequence[Finding], trails: Mapping[str, Trail], tiles: str | None = None) -> str:
    """`trails` go by the stations' names, and there must be one. `tiles` is a tile server's URL template."""
    drawing = _Drawing(next(iter(trails.values())).legs()[0][0][1], tiles)
    colours = cycle(_COLOURS)
    for finding in findings:
        drawing.add_others(finding)
    for name, trail in trails.items():
        drawing.add_trail(name, trail)
    pairs = [pair for finding in findings for pair in zip(finding.fixes, finding.agreeing, strict=True)]
    for number, (fix, agreeing) in enumerate(sorted(pairs, key=lambda pair: -pair[0].bearings), 1):
        drawing.add_fix(number, fix, agreeing, next(colours))
    return drawing.page()


class _Drawing:
    def __init__(self, meridian: float, tiles: str | None) -> None:
        self._meridian = meridian
        self._seen: list[list[float]] = []
        self._map = folium.Map(tiles=None, control_scale=True, zoom_snap=0.25)
        folium.TileLayer(tiles or "OpenStreetMap", attr=tiles and " ", control=False).add_to(self._map)
        self._others, self._bearings, self._stations, self._fixes = (
            folium.FeatureGroup(name).add_to(self._map) for name in ("Other bearings", "Bearings", "Stations", "Fixes")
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

    def add_others(self, finding: Finding) -> None:
        """The bearings that agree with no fix, drawn short where there is one."""
        others = finding.others
        if finding.fixes:
            metres = float(np.median(geodesic(finding.agreeing[0][:2], finding.fixes[0][:2])[2])) / 4
        else:
            metres = max(2 * float(geodesic(others.take(np.zeros(1, int))[:2], others[:2])[2].max()), _LINE_METRES)
        self._add_lines(self._others, others, metres, _GREY, in_view=not finding.fixes)

    def add_fix(self, number: int, fix: Fix, agreeing: Bearings, colour: str) -> None:
        self._add_lines(self._bearings, agreeing, 1.15 * geodesic(agreeing[:2], fix[:2])[2], colour)
        title = f"Fix {number} {fix.name} " + (f"{fix.frequency / 1e6:.4f} MHz" if fix.frequency else "")
        detail = f"{fix.latitude:.6f}, {fix.longitude:.6f}; 95% within {fix.major_m:.0f} × {fix.minor_m:.0f} m"
        outline = self._points(*ellipse_outline(fix), in_view=True)
        ellipse = folium.Polygon(outline, color=_INK, weight=2, fill_color=colour, smooth_factor=0.1)
        ellipse.add_child(folium.Tooltip(_text(detail))).add_to(self._fixes)
        tooltip = folium.Tooltip(_text(title), permanent=True, sticky=False, direction="top", offset=(0, -6))
        (centre,) = self._points([fix.latitude], [fix.longitude])
        marker = folium.CircleMarker(centre, 4, color="white", weight=1, fill_color=colour, fill_opacity=1)
        marker.add_child(tooltip).add_to(self._fixes)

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

    def _add_lines(self, layer: Any, bearings: Bearings, metres: Any, colour: str, in_view: bool = False) -> None:
        rows = np.unique(np.linspace(0, len(bearings.std) - 1, min(len(bearings.std), _MOST_LINES)).astype(int))
        lines = []
        for *start, bearing, length in np.transpose(np.broadcast_arrays(*bearings[:3], metres))[rows]:
            along = np.linspace(0, length, 2 + min(int(length / _STRAIGHT), 30))
            lines.append(self._points(*destination((start[0], start[1]), bearing, along), in_view))
        if lines:
            folium.PolyLine(lines, color=colour, weight=1, opacity=0.8 if len(lines) < 20 else 0.35).add_to(layer)

    def _points(self, latitudes: Any, longitudes: Any, in_view: bool = False) -> list[list[float]]:
        points: list[list[float]] = continuous(latitudes, longitudes, self._meridian).tolist()
        self._seen += points if in_view else []
        return points


def _text(words: str) -> str:
    """Folium puts a label in HTML, within a JavaScript template, within one of Jinja. All three leave entities be."""
    return re.sub(r"[^A-Za-z0-9 .,]", lambda match: f"&#{ord(match[0])};", words)
