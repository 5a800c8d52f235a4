# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a station has been, in few enough points to draw."""

from .geodesy import geodesic

Position = tuple[float, float]

_MOST_POINTS = 2000
_LONGEST_STEP = 20  # spacings; the way across a longer one is not known
_LEAST_LEG = 10  # points that make a way which was travelled, and not single stands


class Trail:
    def __init__(self) -> None:
        self._points: dict[Position, None] = {}
        self._spacing = 15.0  # metres; a parked receiver wanders less

    def add(self, position: Position) -> None:
        last = next(reversed(self._points), None)
        if position not in self._points and (last is None or geodesic(last, position)[2] > self._spacing):
            self._points[position] = None
            if len(self._points) > _MOST_POINTS:
                self._points, self._spacing = dict.fromkeys(list(self._points)[::2]), 2 * self._spacing

    def legs(self) -> list[list[Position]]:
        """Each unbroken way, in order. A stand is a leg of one point."""
        legs: list[list[Position]] = []
        for point in self._points:
            if not legs or geodesic(legs[-1][-1], point)[2] > _LONGEST_STEP * self._spacing:
                legs.append([])
            legs[-1].append(point)
        return [part for leg in legs for part in ([leg] if len(leg) >= _LEAST_LEG else [[point] for point in leg])]
