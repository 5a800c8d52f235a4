# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Gives bearings the position and heading of the station that took them."""

from dataclasses import dataclass
from typing import Any

from .. import checks
from ..records.record import Record
from .geodesy import checked_position
from .route import Pose, Route


@dataclass(frozen=True)
class Station:
    """A fixed `position` (latitude, longitude) or `heading` (degrees east of north) overrides the `route`'s.

    `mounting` is the degrees by which the array's straight ahead lies clockwise of the route's heading.
    """

    name: str = ""
    position: tuple[float, float] | None = None
    heading: float | None = None
    route: Route | None = None
    mounting: float = 0.0
    gain_db: float | None = None

    def __post_init__(self) -> None:
        if self.position is not None:
            object.__setattr__(self, "position", checked_position(self.position))
        for name in ("heading", "mounting"):
            if (degrees := getattr(self, name)) is not None:
                checks.finite_number(name, degrees)

    def pose(self, time: float | None) -> Pose:
        """The array's pose at a moment on the route's clock, if that is known."""
        pose = Pose() if self.route is None or time is None else self.route.at(time)
        if self.position is not None:
            pose = Pose(*self.position, pose.heading, pose.heading_std)
        if self.heading is not None:
            return Pose(pose.latitude, pose.longitude, float(self.heading % 360), None, pose.speed)
        if pose.heading is None or not self.mounting:
            return pose
        return pose._replace(heading=(pose.heading + self.mounting) % 360)

    def place(self, record: Record, time: float | None) -> Record:
        """The record with what is known of the station at `time`. It keeps its own values for the rest."""
        pose = self.pose(time)
        known: dict[str, Any] = {key: value for key, value in zip(Pose._fields, pose, strict=True) if value is not None}
        if pose.latitude is not None:
            known["moving"] = self.position is None
        if pose.heading is not None:
            known["compass"] = [(angle + pose.heading) % 360 for angle in record.angles]
        if self.gain_db is not None:
            known["gain_db"] = self.gain_db
        if self.name:
            known["station"] = self.name
        return record._replace(**known) if known else record
