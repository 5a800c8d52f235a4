# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The chosen emitter: which it is, what its needle reads, and what its map shows."""

import math
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.array.geometry import wrap_degrees
from ..core.emitters.heard import HeardEmitter
from ..core.emitters.labels import Label, label_at, label_for, label_of
from ..core.location.fixes import MISMOUNTED, Fix, Target
from ..core.location.geodesy import geodesic
from ..core.records.record import Record
from . import words
from .air import Air
from .listing import Entry, identity
from .map.drawing import Drawing, turn_to_mirror

_ECHOES, _ECHO_SECONDS = 40, 10.0  # of the bearings that fade round the dial
_AGREEING = 15.0  # degrees within which a bearing points at a place
_VAGUE = 45.0  # degrees of error from which a direction is not worth giving
_FULL_SCALE = 60.0  # dB of the level's meter
_RAY_METRES, _RAY_SECONDS = 2000.0, 30.0
_MAP_NODES = 64
_NOWHERE = Air(None)  # stands in until a station has reported
_NO_NEEDLE = dict.fromkeys(("angle", "mirror", "north", "goal", "live")) | {"spread": 0, "echoes": ()}


class Hunt:
    """Follows the emitter that `mark` describes. That outlasts a restart, which an emitter's id does not.

    Attributes:
        entry: the emitter, as of the last `update`, once it has been heard.
    """

    def __init__(self, mark: Label, entry: Entry | None = None) -> None:
        self.mark, self.entry = mark, entry
        self._heard: deque[tuple[float, Record]] = deque(maxlen=_ECHOES)
        self._peak = 0.0
        self._target: Target | None = None
        self._drawn: tuple[Target | None, list[Fix], dict[str, Any]] | None = None

    @classmethod
    def of(cls, entry: Entry) -> "Hunt":
        return cls(label_for(entry.emitter), entry)

    @property
    def frequency(self) -> float:
        return self.mark.frequency if self.entry is None else self.entry.emitter.frequency

    @property
    def frequencies(self) -> set[float]:
        """All that it is known to use, as a hopper uses many."""
        heard = self.entry.emitter.frequencies if self.entry else [self.frequency]
        return {*heard, *(each for fix in self._fixes() for each in fix.frequencies or ())}

    def hear(self, air: Air, emitter_id: int, signal: Record) -> None:
        if self.entry is not None and air is self.entry.air and emitter_id in self.entry.emitter.ids:
            self._peak = max(self._peak, signal.snr_db or 0.0)
            if signal.angles:
                self._heard.append((time.monotonic(), signal))

    def update(self, airs: Sequence[Air], targets: Sequence[Target]) -> None:
        if self.entry is not None:
            air, emitter = self.entry
            latest = air.emitters.get(emitter.id)
            if latest is None or not self._covers(latest):  # the list has begun anew
                self.entry = None
            else:
                heirs = [] if latest.id in (each.id for each in air.listed) else air.listed
                heirs = [each for each in heirs if air.succeeds(each, latest)] or [latest]
                self.entry = Entry(air, min(heirs, key=lambda each: _apart(each.compass, latest.compass)))
        if self.entry is None:
            found = (Entry(air, each) for air in airs for each in air.listed if label_of([self.mark], each))
            self.entry = max(found, key=lambda each: each.emitter.snr_db or 0.0, default=None)
        self._target = max(self._on_channel(targets), key=self._support, default=None)

    def start_afresh(self) -> None:
        self._heard.clear()
        self._peak, self._target = 0.0, None

    def readings(self, airs: Sequence[Air], labels: Sequence[Label]) -> dict[str, Any]:
        """The page's section `hunt`."""
        tuned, air = words.tuned(self.frequency), self.entry.air if self.entry else airs[0] if airs else _NOWHERE
        label = label_at(labels, self.mark.frequency, self.mark.bandwidth, self.mark.station, self.mark.bearing)
        view: dict[str, Any] = {"title": (label and label.name) or tuned, "tuned": tuned, "angle": "–", "level": "–"}
        view |= {"when": "Not heard yet", "megahertz": words.megahertz(self.frequency, 4), "meter": 0, "peak": 0}
        dial: dict[str, Any] = _NO_NEEDLE | {"north": None if air.pose.heading is None else -air.pose.heading}
        if self.entry is not None:
            view |= identity(self.entry, labels, len(airs) > 1) | self._bearing_and_level(self.entry)
            dial |= self._needle(self.entry)
        if self._target is not None and self._target.fix is not None and air.position is not None:
            fix, (course, _, metres) = self._target.fix, geodesic(air.position, self._target.fix[:2])
            dial["goal"] = None if air.pose.heading is None else round(course - air.pose.heading)
            way = words.bearing(dial["goal"] or 0, None if air.moving and dial["goal"] is not None else course)
            view |= {"distance": words.distance(metres), "place": [round(fix.latitude, 6), round(fix.longitude, 6)]}
            view["direction"] = words.joined(way, f"± {words.distance(fix.major_m)}")
        mapped = any(each.position for each in airs)
        locates = air.moving or len(airs) > 1 or self._target is not None
        return view | {
            "dial": dial,
            "advice": self._advice(air, locates),
            "mapped": mapped,
            "locates": locates and mapped,
        }

    def place(self, targets: Sequence[Target], meridian: float) -> dict[str, Any]:
        """The map of where it is, with the fixes of any others on its channel. It is drawn only when it has changed."""
        target = self._target  # another thread may start afresh meanwhile
        others = [each.fix for each in self._on_channel(targets) if each.fix and each is not target]
        if self._drawn is None or self._drawn[0] is not target or self._drawn[1] != others:
            drawing = Drawing(meridian)
            if target is not None:
                drawing.add_probability(target, nodes=_MAP_NODES, framed=0.5 * (not target.fix))
                if target.fix is not None:
                    drawing.add_fix("", target.fix)
            for fix in others:
                drawing.add_fix("Another on this channel", fix, colour=None, in_view=False)
            self._drawn = target, others, drawing.as_dict()
        return self._drawn[2]

    def add_rays(self, drawing: Drawing, airs: Sequence[Air]) -> None:
        """Its latest bearing from each station that has heard its channel lately."""
        for air in airs:
            own = [self.entry.emitter] if self.entry and self.entry.air is air else filter(self._covers, air.listed)
            emitter = max(own, key=lambda each: each.last_heard, default=None)
            if air.position and emitter and emitter.compass is not None and air.silence(emitter) < _RAY_SECONDS:
                places = [each.position for each in airs if each.position] + [fix[:2] for fix in self._fixes()]
                reach = max(_RAY_METRES, *(1.3 * geodesic(air.position, each)[2] for each in places))
                drawing.add_ray(air.position, emitter.compass, reach, in_view := not (air.moving or self._fixes()))
                if (turn := turn_to_mirror(emitter.angle, emitter.record.broadside)) is not None and not self._fixes():
                    drawing.add_ray(air.position, emitter.compass + turn, reach, in_view, "mirror")

    def _fixes(self) -> list[Fix]:
        return [self._target.fix] if self._target and self._target.fix else []

    def _covers(self, emitter: HeardEmitter) -> bool:
        return any(self.mark.covers(each, emitter.bandwidth) for each in emitter.frequencies)

    def _on_channel(self, targets: Sequence[Target]) -> list[Target]:
        def is_on_it(target: Target) -> bool:
            frequencies = (target.fix and target.fix.frequencies) or [target.frequency or 0.0]
            return any(self.mark.covers(each, None) for each in frequencies)

        return list(filter(is_on_it, targets))

    def _support(self, target: Target) -> tuple[int, bool]:
        """How many of the latest bearings point at it."""
        heard = [each for _, each in self._heard] or [each.emitter.record for each in filter(None, [self.entry])]
        rows = [(each.latitude, each.longitude, each.bearings[0]) for each in heard if each.bearings]
        if not (rows and target.fix):
            return 0, target.fix is not None
        latitudes, longitudes, bearings = np.array(rows, float).T
        courses = geodesic((latitudes, longitudes), target.fix[:2])[0]
        return int((abs(wrap_degrees(courses - bearings)) < _AGREEING).sum()), True

    def _bearing_and_level(self, entry: Entry) -> dict[str, Any]:
        air, emitter = entry
        angle, silence = air.angle_now(emitter.record), air.silence(emitter)
        error = "" if emitter.angle_std is None else words.error(emitter.angle_std)
        return {
            "when": f"Silent for {words.duration(silence)}" if silence else "Bearing",
            "angle": "–" if angle is None else words.side(angle),
            "error": words.joined(error, None if emitter.compass is None else words.compass(emitter.compass)),
            "level": words.decibels(emitter.snr_db) or "–",
            "meter": round(min(max(emitter.snr_db or 0.0, 0.0) / _FULL_SCALE, 1), 2),
            "peak": round(min(self._peak / _FULL_SCALE, 1), 2),
        }

    def _needle(self, entry: Entry) -> dict[str, Any]:
        air, emitter = entry
        angle, now = air.angle_now(emitter.record), time.monotonic()
        if angle is None:
            return {"live": not air.silence(emitter)}
        fading = [(air.angle_now(each) or 0.0, 1 - (now - when) / _ECHO_SECONDS) for when, each in self._heard]
        turn = turn_to_mirror(emitter.angle, emitter.record.broadside)
        return {
            "angle": round(angle, 1),
            "spread": round(2 * (emitter.angle_std or 0.0), 1),
            "mirror": None if turn is None else angle + turn,
            "echoes": [(round(at), round(0.6 * left, 1)) for at, left in fading if left > 0],
            "live": not air.silence(emitter),
        }

    def _advice(self, air: Air, locates: bool) -> str:
        if self.entry is not None and self.entry.emitter.angle is None:
            return "It is heard, but it fits no bearing. See Health."
        if air.is_lost:
            return "The station's position is out of date, and so are the map and the way to the fix."
        if self._target is not None:
            target = self._target
            way = f" It most likely lies towards {words.compass(target.direction)}." * (target.direction_std < _VAGUE)
            return "" if target.fix else words.sentence(target.reason) + way * (MISMOUNTED not in target.reason)
        if air.position is None:
            return "A map needs the station's position: give it GPS, or say where it stands."
        if air.pose.heading is None:
            return "A fix needs the way that the array faces. GPS gives that once the car moves."
        return "No fix yet: drive on." if air.moving else "A fix needs a second station, or a drive." * (not locates)


def _apart(one: float | None, other: float | None) -> float:
    return math.inf if one is None or other is None else abs(wrap_degrees(one - other))
