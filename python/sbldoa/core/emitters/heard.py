# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the emitter list says of an emitter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from ..array.geometry import wrap_degrees
from ..records.frequencies import same_frequency
from ..records.record import Record
from . import priors
from .association import Link
from .emissions import Emissions, Rows


@dataclass(frozen=True, slots=True)
class HeardEmitter:
    """One transmitter, as far as one station can tell. What is not known is None."""

    id: int
    kind: str
    """"steady", "single", "intermittent", "periodic", "hopping" or "multi-frequency"."""
    frequency: float
    """In Hz. Of several, a hopper's latest, and otherwise the strongest."""
    frequencies: tuple[float, ...]
    """All of them, rising."""
    bandwidth: float
    """In Hz, at `frequency`."""
    angle: float | None
    """Its latest bearing, in degrees from straight ahead."""
    angle_std: float | None
    compass: float | None
    power_db: float | None
    snr_db: float | None
    first_heard: float
    """In seconds: as `rx_time` counts them or, without it, as `start` does."""
    last_heard: float
    transmissions: int
    duration: float
    """The median seconds of its latest transmissions."""
    period: float | None
    """Seconds from the start of one transmission, or hop, to that of the next."""
    ids: tuple[int, ...]
    """Every id that stands for it: its own, and those of emitters that have turned out to be part of it."""
    record: Record = field(repr=False)
    """The record that the bearing and levels are from."""

    @property
    def description(self) -> str:
        """Its kind and period in a few words."""
        period, count = self.period or 0.0, len(self.frequencies)
        every = f"every {period:.4g} s" if period > 0.9994 else f"every {period * 1e3:.3g} ms"
        words = {"periodic": every, "hopping": f"hops on {count}", "multi-frequency": f"{count} frequencies"}
        return words.get(self.kind, self.kind) + f", {every}" * bool(period and count > 1)

    def as_dict(self) -> dict[str, Any]:
        """The JSON form."""
        return {key: getattr(self, key) for key in KEYS}


KEYS = tuple(each.name for each in fields(HeardEmitter) if each.name != "record")


def describe(emissions: Emissions, rows: Rows) -> HeardEmitter:
    """The emitter that has these emissions."""
    table, records = emissions.table[rows], [emissions.records[row] for row in rows.tolist()]
    chosen, linked = int(table["last"].argmax()), np.lexsort([table["last"], table["link"] > 0])[-1]
    link, count, period = Link(table["link"][linked]), table["count"].sum(), table["shared_period"][linked]
    if link is Link.TOGETHER:
        current = np.flatnonzero(table["last"] >= table["last"].max() - priors.LAG).tolist()
        chosen = max(current, key=lambda index: records[index].power_db[:1] or [-math.inf])
        count = table["count"].max()
    each, record = table[chosen], records[chosen]
    frequencies = _distinct(table)
    if len(rows) == 1 or link not in (Link.HOPS, Link.PULSES):
        period = each["period"]
    if len(frequencies) > 1:
        kind = "multi-frequency" if link is Link.TOGETHER else "hopping"
    elif _is_steady(table, chosen, emissions.now):
        kind, period = "steady", math.nan
    else:
        kind = "periodic" if period > 0 else "single" if count == 1 else "intermittent"
    return HeardEmitter(
        id=int(each["emitter"]),
        kind=kind,
        frequency=float(each["frequency"]),
        frequencies=frequencies,
        bandwidth=float(each["bandwidth"]),
        first_heard=float(table["first"].min()),
        last_heard=float(table["last"].max()),
        transmissions=int(count),
        duration=float(each["duration"]),
        period=float(period) if period > 0 else None,
        ids=tuple(sorted({int(each["emitter"]), *table["id"].tolist()})),
        **_reading(record),
    )


def at_its_best(emitter: HeardEmitter, records: Sequence[Record]) -> HeardEmitter:
    """With the bearing that most of these records of it agree on, and the levels of the clearest of those.

    Each record must have a bearing and its error. Those from one place and heading are averaged.
    """
    if not records:
        return emitter
    angles, errors = np.array([(each.angles[0], max(each.angle_std[0], 1e-3)) for each in records]).T
    bearings = np.array([(each.bearings or each.angles)[0] for each in records])
    misses, weights = wrap_degrees(bearings - bearings[:, None]), errors**-2
    agree = abs(misses) < 3 * np.hypot(np.hypot(errors, errors[:, None]), priors.BEARING_FLOOR)
    votes = agree @ (1 / (errors**2 + priors.BEARING_FLOOR**2))  # so that no one bearing, however sharp, outvotes many
    lead = int((weights * agree[votes.argmax()]).argmax())
    poses = [(each.latitude, each.longitude, each.heading) for each in records]
    weights *= agree[lead] & [pose == poses[lead] for pose in poses]
    turn = float(np.average(misses[lead], weights=weights))
    # Errors of the array and the site do not average out, and the scatter shows an emitter that has moved.
    error = max(errors[lead], math.sqrt(np.average((misses[lead] - turn) ** 2, weights=weights)))
    best = records[lead]._replace(angles=[float(wrap_degrees(angles[lead] + turn))], angle_std=[float(error)])
    if best.compass:
        best = best._replace(compass=[(best.compass[0] + turn) % 360])
    return replace(emitter, **_reading(best))


def _reading(record: Record) -> dict[str, Any]:
    lists = {"angle": record.angles, "angle_std": record.angle_std, "compass": record.bearings}
    firsts = {name: next(iter(values), None) for name, values in (lists | {"power_db": record.power_db}).items()}
    return firsts | {"snr_db": record.snr_db, "record": record}


def _distinct(table: Any) -> tuple[float, ...]:
    bands: list[tuple[float, float]] = []
    for band in sorted(zip(table["frequency"].tolist(), table["bandwidth"].tolist(), strict=True)):
        if not bands or not same_frequency(*bands[-1], *band):
            bands.append(band)
    return tuple(frequency for frequency, _ in bands)


def _is_steady(table: Any, chosen: int, now: float) -> bool:
    """Whether it has hardly paused, and either is still on the air or already was when the listening began."""
    each, lasts = table[chosen], table["last"].tolist()
    kept, first = min(each["count"], priors.KEPT), float(each["first"])
    on_air, silences = (each["ends"] - each["starts"])[:kept].sum(), each["silences"][:kept]
    pauses = silences[:-1].sum() + (silences[-1] if now - each["last"] > priors.LAG else 0)
    pauses += first - max((last for last in lasts if last <= first), default=first)  # since it had another bearing
    return bool(on_air > max(priors.STEADY_DUTY * (on_air + pauses), priors.LAG / 2))
