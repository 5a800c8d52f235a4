# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a survey says."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..estimation.result import Result

_PER_EMITTER = ("noncircularity", "phase_deg", "elevations")
_PER_REFLECTION = ("reflections", "reflection_power_db", "reflection_phase_deg")


@dataclass(frozen=True, slots=True)
class Signal:
    """One emitter's one transmission."""

    frequency: float
    """Its centre in Hz, counted from 0 if the tuner's frequency is not known."""
    bandwidth: float
    """The Hz that hold 99% of its power. It is never less than one bin."""
    start: float
    """Seconds from the first sample."""
    duration: float
    angle: float
    """Its bearing in degrees. NaN if it is clearly there but fits no bearing, as on an uncalibrated array."""
    angle_std: float
    power_db: float
    """At an element, relative to a sample of magnitude 1."""
    snr_db: float
    """At an element, in its own bandwidth."""
    signal_id: int


class Report(NamedTuple):
    """News of one transmission."""

    signal: Signal
    """All of it so far."""
    stretch: Signal | None
    """What has been seen of it since the last report. None if the only news is that it has ended."""
    ended: bool
    result: Result
    """What the solver made of the clearest part of the stretch, which may have held other emitters too."""
    emitter: int | None
    """This emitter's place in that result."""

    def record(self, part: Signal) -> dict[str, Any]:
        """The keys of an `angles` PDU for `part`, which is `signal` or `stretch`, as JSON types."""
        record, index = self.result.as_dict(), self.emitter
        copies = [place for place, emitter in enumerate(record["reflection_of"]) if emitter == index]
        record |= {name: [record[name][place] for place in copies] for name in _PER_REFLECTION}
        record |= {name: [] if index is None else record[name][index : index + 1] for name in _PER_EMITTER}
        own = {"angles": part.angle, "angle_std": part.angle_std, "power_db": part.power_db}
        record |= {name: [] if index is None else [value] for name, value in own.items()}
        return record | {
            "reflection_of": [0] * len(copies),
            "noise_db": part.power_db - part.snr_db,
            "signal_id": part.signal_id,
            "frequency": self.signal.frequency,
            "bandwidth": self.signal.bandwidth,
            "start": part.start,
            "duration": part.duration,
            "snr_db": part.snr_db,
        }


class Picture(NamedTuple):
    """One stretch of the band, as (rows, columns): time runs down the rows, and frequency along them."""

    start: float
    duration: float
    low: float
    """The band's edges in Hz."""
    high: float
    snr_db: NDArray[np.float32]
    """The power over the band's median."""
    angles: NDArray[np.float32]
    """The bearing of the strongest emitter, or NaN."""
