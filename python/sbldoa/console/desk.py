# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""All that the console knows. It takes records and pictures, gives the page's sections, and obeys its commands."""

import inspect
import math
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from ..blocks.listener import AUDIO_RATE
from ..core import checks
from ..core.emitters.labels import Label, label_for
from ..core.health import Check, Level
from ..core.location.fixes import Target
from ..core.location.priors import MOST_STATIONS
from ..core.records.record import Record
from ..core.survey.signals import Picture
from ..io.store import Store
from . import health, words
from .air import Air
from .controls import Channel, Commands, Controls
from .hunt import Hunt
from .listing import Entry, listing
from .map.drawing import Drawing
from .map.tiles import Tiles
from .sound import Sound
from .waterfall import Waterfall

_SLOW, _ROUTE = 1.0, 4.0  # seconds between updates of the list and the map, and of the route
_NOTE = "chosen"


class Places(Protocol):
    """A Locator block."""

    @property
    def latest(self) -> list[Target]: ...

    def forget(self, frequency: float | None = None) -> None: ...


class Desk:
    """Any thread may call it. With `feeds_store`, nothing else adds the records to `store`.

    `earlier` is the store's `hunt`, if that has already been read.

    Attributes:
        on_rows: is given the waterfall's new rows, in a block's thread.
    """

    PRIVATE = ("route", "sound", "radio")
    """The sections that need the secret."""

    def __init__(
        self,
        controls: Controls,
        store: Store,
        sound: Sound,
        tiles: Tiles,
        locator: Places | None,
        sector: tuple[float, float],
        name: str = "",
        feeds_store: bool = False,
        earlier: Iterable[Record] | None = None,
    ) -> None:
        self.controls, self.store, self.sound, self.tiles = controls, store, sound, tiles
        self.on_rows: Callable[[list[bytes]], None] = lambda rows: None
        self.notices: list[Check] = []
        self._locator, self._name, self._feeds_store = locator, name, feeds_store
        self._waterfall, self._pulse, self._lock = Waterfall(sector), health.Pulse(), threading.RLock()
        self._airs: dict[str | None, Air] = {}
        self._hunt = Hunt(Label(*mark)) if (mark := store.notes.get(_NOTE)) else None
        self._favoured: Channel | None = None
        self._listed_at = self._routed_at = -math.inf
        for record in store.hunt() if earlier is None else earlier:
            self._air_of(record.station).retrace(record)

    def take(self, record: Record) -> None:
        """Raises ValueError if it is no survey's signal and no frame."""
        if self._feeds_store:
            self.store.add(record, live=True)
        with self._lock:
            self._pulse.hear(record)
            air = self._air_of(record.station)
            for emitter_id, signal in air.add(record):
                if self._hunt is not None:
                    self._hunt.hear(air, emitter_id, signal)

    def see(self, picture: Picture) -> None:
        rows = self._waterfall.rows(picture)
        with self._lock:
            self._pulse.see(picture)
            air = max(self._airs.values(), key=lambda each: each.recorded, default=None)
            if air is not None and self.controls.band != self._waterfall.band:
                air.emitters.retuned(picture.start)
            self.controls.band = self._waterfall.band
        if self._feeds_store:
            self.store.listening(picture.low, picture.high, air.name if air else None)
        if rows:
            self.on_rows(rows)

    def first_sections(self, is_owner: bool) -> dict[str, Any]:
        legend, layer = self._waterfall.legend(), self.tiles.layer
        setup = {"owner": is_owner, "tiles": layer, "legend": legend, "audioRate": AUDIO_RATE, "time": time.time()}
        return {"setup": setup} | ({} if is_owner else {"sound": {"lacking": "Sound needs the secret."}})

    def sections(self, is_watched: bool = True, whole: bool = True) -> dict[str, Any]:
        """Call it several times a second. Unless `whole`, the larger sections are given only when they are due."""
        now, poses, targets = time.monotonic(), self.controls.poses(), self._locator.latest if self._locator else []
        is_due = whole or now >= self._listed_at + _SLOW - 0.05
        is_settling = self.controls.is_settling()
        with self._lock:
            if is_settling:
                self._pulse.excuse()
            for name, pose in poses.items():
                if pose.latitude is not None or name in self._airs:
                    self._air_of(name).stand_in(pose)
            airs, hunt = list(self._airs.values()), self._hunt
            if is_due and (is_watched or hunt):
                self._listed_at = now
                for air in airs:
                    air.update()
            if hunt is not None:
                hunt.update(airs, targets)
            self._follow(self._entry_chosen)
            if not is_watched:
                return {}
            sections = self._quick_sections(airs)
            if is_due:
                sections["emitters"] = self._listing(airs, sections["status"])
                sections["sound"] = self.sound.view(sections["hunt"])
            meridian = next((each.position[1] for each in airs if each.position), 0.0)
            sections["here"] = self._here(airs, Drawing(meridian))
            if whole or now >= self._routed_at + _ROUTE:
                self._routed_at, sections["route"] = now, _routes(airs, Drawing(meridian))
        if is_due:  # its outlines take a while, so records do not wait for them
            sections["target"] = hunt.place(targets, round(meridian)) if hunt else Drawing(0.0).as_dict()
        return sections

    def obey(self, command: object) -> None:
        """Raises ValueError or OSError, with the cause for the user, if it cannot be done."""
        arguments = dict(checks.instance("a command", command, dict))
        own: Commands = {
            "choose": lambda key: self._choose(self._entry(key)),
            "choose_at": self._choose_at,
            "label": self._label,
            "afresh": self._start_afresh,
            "tune_to_chosen": lambda: self.controls.take_in(self._chosen().frequency),
        }
        action = {**own, **self.controls.commands(), **self.sound.commands()}.get(str(arguments.pop("do", "")))
        if action is None:
            raise ValueError("that cannot be done on this station")
        inspect.signature(action).bind(**arguments)
        action(**arguments)

    @property
    def _entry_chosen(self) -> Entry | None:
        return self._hunt.entry if self._hunt else None

    def _air_of(self, station: str | None) -> Air:
        """Of too many, the one that has been silent for longest makes way."""
        if (station := station or None) not in self._airs:
            if len(self._airs) == MOST_STATIONS:
                del self._airs[min(self._airs.values(), key=lambda each: each.recorded).name]
            self._airs[station] = Air(station)
        return self._airs[station]

    def _follow(self, chosen: Entry | None) -> None:
        emitter, angle = (chosen.emitter, chosen.air.angle_now(chosen.emitter.record)) if chosen else (None, None)
        self.sound.follow(emitter, angle, self.controls.band)
        channel = (round(emitter.frequency, -2), round(emitter.bandwidth, -3) + 1e3) if emitter else None
        if channel != self._favoured:
            self._favoured = channel
            self.controls.favour(channel)

    def _quick_sections(self, airs: list[Air]) -> dict[str, Any]:
        of_streams = self._pulse.checks() if self.controls.has_radio else []
        checks = health.merged(
            [*self.controls.health(), *self.sound.health(), self.store.health(), *self.notices, *of_streams]
        )
        status = health.summary(checks, of_streams)
        status |= {"title": self._name or "gr-sbldoa", "scope": self._pulse.has_pictures}
        readings = self._hunt and self._hunt.readings(airs, self.store.labels())
        if self._hunt and readings and (band := self.controls.band) and not band[0] < self._hunt.frequency < band[1]:
            readings |= {"advice": "The radio is tuned elsewhere.", "elsewhere": True}
        return {
            "status": status,
            "checks": [{"key": each.topic, **each._asdict()} for each in checks],
            "radio": self.controls.view(),
            "hunt": readings,
        }

    def _listing(self, airs: list[Air], status: dict[str, Any]) -> dict[str, Any]:
        view = listing(airs, self._entry_chosen, self.store, self._waterfall.colour)
        is_deaf = status["level"] == Level.FAULT or status["blind"]
        empty = "Nothing can be heard yet. See Health." if is_deaf else "The band is quiet. Emitters will show up here."
        return view | {"empty": "" if view["rows"] else empty}

    def _here(self, airs: list[Air], drawing: Drawing) -> dict[str, Any]:
        if self._hunt is not None:
            self._hunt.add_rays(drawing, airs)
        for air in airs:
            if air.position is not None:
                drawing.add_way([*air.tail, air.position] if air.moving else [])
                heading = air.pose.heading if air.moving else None
                drawing.add_station(air.name or "" if len(airs) > 1 else "", air.position, heading)
        return drawing.as_dict()

    def _entries(self) -> list[Entry]:
        return [Entry(air, emitter) for air in self._airs.values() for emitter in air.listed]

    def _entry(self, key: object) -> Entry:
        with self._lock:
            number, _, station = str(key).partition(" ")
            air = self._airs.get(station or None)
            if air is None or not number.isdecimal() or (emitter := air.emitters.get(int(number))) is None:
                raise ValueError("that emitter has not been heard lately")
            return Entry(air, emitter)

    def _choose(self, entry: Entry) -> None:
        with self._lock:
            if self._entry_chosen is None or self._entry_chosen.key != entry.key:
                self._hunt = Hunt.of(entry)
                self.store.notes.set(_NOTE, self._hunt.mark)

    def _choose_at(self, frequency: float, reach: float) -> None:
        """The nearest. A second tap takes another of those that share a channel."""
        frequency, reach = checks.finite_number("frequency", frequency), checks.positive_number("reach", reach)
        with self._lock:
            chosen = self._entry_chosen and self._entry_chosen.key
            misses = [
                (entry.key == chosen, miss, entry)
                for entry in self._entries()
                if (miss := min(abs(each - frequency) for each in entry.emitter.frequencies))
                < reach + entry.emitter.bandwidth / 2
            ]
        if not misses:
            raise ValueError(f"nothing has been heard near {words.tuned(frequency)}")
        self._choose(min(misses, key=lambda each: each[:2])[2])

    def _label(self, key: str, name: str, hidden: bool) -> None:
        self.store.set_label(label_for(self._entry(key).emitter, name, hidden))

    def _chosen(self) -> Hunt:
        if self._hunt is None:
            raise ValueError("no emitter is chosen")
        return self._hunt

    def _start_afresh(self) -> None:
        with self._lock:
            frequencies = (hunt := self._chosen()).frequencies
        for frequency in frequencies:
            self.store.forget(frequency or None)
            if self._locator is not None:
                self._locator.forget(frequency or None)
        with self._lock:
            hunt.start_afresh()


def _routes(airs: list[Air], drawing: Drawing) -> dict[str, Any]:
    for air in airs:
        for leg in air.trail.legs() if air.moving else ():
            drawing.add_way(leg)
    return drawing.as_dict()
