# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a survey says."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..estimation.result import Result
from ..records.record import Kind, Record


@dataclass(frozen=True, slots=True)
class Signal:
    """One emitter's one transmission."""

    frequency: float
    """Its centre in Hz, counted from 0 if the tuner's frequency is not known."""
    bandwidth: float
    """The Hz that hold 99% of its power. It is never less than a quarter of a bin."""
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

    def record(self, part: Signal) -> Record:
        """The record of `part`, which is `signal` or `stretch`."""
        result = self.result
        own = slice(0) if self.emitter is None else slice(self.emitter, self.emitter + 1)
        copies = result.reflection_of == self.emitter
        return Record(
            kind=Kind.SIGNAL,
            angles=[] if self.emitter is None else [part.angle],
            angle_std=[] if self.emitter is None else [part.angle_std],
            power_db=[] if self.emitter is None else [part.power_db],
            noncircularity=result.noncircularity[own].tolist(),
            phase_deg=result.phase_deg[own].tolist(),
            elevations=result.elevations[own].tolist(),
            reflections=result.reflections[copies].tolist(),
            reflection_power_db=result.reflection_power_db[copies].tolist(),
            reflection_phase_deg=result.reflection_phase_deg[copies].tolist(),
            reflection_of=[0] * int(copies.sum()),
            coupling=result.coupling.tolist(),
            dead_channels=result.dead_channels.tolist(),
            inverted_channels=result.inverted_channels.tolist(),
            unsynchronised_channels=result.unsynchronised_channels.tolist(),
            array_error=result.array_error,
            noise_db=part.power_db - part.snr_db,
            outlier_fraction=result.outlier_fraction,
            dc_offset_db=result.dc_offset_db,
            signal_id=part.signal_id,
            frequency=self.signal.frequency,
            bandwidth=self.signal.bandwidth,
            start=part.start,
            duration=part.duration,
            snr_db=part.snr_db,
        )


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
    clipped: float = 0.0
    """The share of its samples that lay at the converter's limits, from 0 to 1."""
