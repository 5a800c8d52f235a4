# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the emitter list says of an emitter."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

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
    elif _is_steady(each, emissions.now):
        kind, period = "steady", math.nan
    else:
        kind = "periodic" if period > 0 else "single" if count == 1 else "intermittent"
    return HeardEmitter(
        id=int(each["emitter"]),
        kind=kind,
        frequency=float(each["frequency"]),
        frequencies=frequencies,
        bandwidth=float(each["bandwidth"]),
        angle=next(iter(record.angles), None),
        angle_std=next(iter(record.angle_std), None),
        compass=next(iter(record.bearings), None),
        power_db=next(iter(record.power_db), None),
        snr_db=record.snr_db,
        first_heard=float(table["first"].min()),
        last_heard=float(table["last"].max()),
        transmissions=int(count),
        duration=float(each["duration"]),
        period=float(period) if period > 0 else None,
        ids=tuple(sorted({int(each["emitter"]), *table["id"].tolist()})),
        record=record,
    )


def _distinct(table: Any) -> tuple[float, ...]:
    bands: list[tuple[float, float]] = []
    for band in sorted(zip(table["frequency"].tolist(), table["bandwidth"].tolist(), strict=True)):
        if not bands or not same_frequency(*bands[-1], *band):
            bands.append(band)
    return tuple(frequency for frequency, _ in bands)


def _is_steady(each: Any, now: float) -> bool:
    """Whether it has hardly paused, and either is still on the air or already was when the listening began."""
    kept = min(each["count"], priors.KEPT)
    on_air, silences = (each["ends"] - each["starts"])[:kept].sum(), each["silences"][:kept]
    pauses = silences[:-1].sum() + (silences[-1] if now - each["last"] > priors.LAG else 0)
    return bool(on_air > max(priors.STEADY_DUTY * (on_air + pauses), priors.LAG / 2))
