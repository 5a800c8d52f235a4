# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a station has been, in few enough points to draw."""

from .geodesy import geodesic

_MOST_POINTS = 2000
_ROUTE = 20  # points from which on they are a way that was travelled, and not single stands


class Trail:
    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []
        self._spacing = 15.0  # metres; a parked receiver wanders less
        self._latest: tuple[float, float] | None = None

    @property
    def is_route(self) -> bool:
        return len(self.points) >= _ROUTE

    def add(self, position: tuple[float, float]) -> None:
        if position != self._latest and (not self.points or geodesic(self.points[-1], position)[2] > self._spacing):
            self.points.append(position)
            if len(self.points) > _MOST_POINTS:
                self.points, self._spacing = self.points[::2], 2 * self._spacing
        self._latest = position
