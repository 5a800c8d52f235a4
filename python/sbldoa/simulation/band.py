# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a simulated band holds: its emitters, and the receiver's flaws."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core import checks
from ..core.array.geometry import Array, require_array
from .converter import Converter
from .modulations import MODULATIONS
from .propagation import LINE_OF_SIGHT, STILL, Motion, Multipath


@dataclass(frozen=True)
class Emitter:
    """One transmitter of a `Band`. Its `bandwidth` is in Hz, and its `angle` in degrees.

    Attributes:
        modulation: one of "carrier", "am", "fm", "ook", "fsk", "psk", "chirp", "ofdm" and "noise".
        offset: Hz from the tuner's frequency.
        snr_db: at an element, in its own bandwidth.
        start: seconds.
        period: from the start of one transmission to that of the next.
    """

    modulation: str
    offset: float
    bandwidth: float
    angle: float
    snr_db: float
    start: float = 0.0
    duration: float = math.inf
    period: float = math.inf
    multipath: Multipath = LINE_OF_SIGHT

    def __post_init__(self) -> None:
        checks.instance("multipath", self.multipath, Multipath)
        if self.modulation not in MODULATIONS:
            raise ValueError(f"modulation must be one of {', '.join(MODULATIONS)}, not {self.modulation!r}")
        checks.positive_number("bandwidth", self.bandwidth)
        if not all(map(math.isfinite, (self.offset, self.angle, self.snr_db, self.start))):
            raise ValueError("an emitter's offset, angle, snr_db and start must be finite")
        if not 0 < self.duration <= self.period:
            raise ValueError(f"duration must be above 0 and at most the period, not {self.duration}")

    def transmissions(self, until: float) -> Iterator[tuple[float, float]]:
        """The start and stop of each of those that begin in the first `until` seconds."""
        start = self.start
        while start < until:
            yield start, min(start + self.duration, until)
            start += self.period


@dataclass(frozen=True)
class Sparks:
    """Impulses that keep coming from one place, as from a cracked insulator. Each lasts a sample and fills the band.

    Attributes:
        per_second: on average. Their times are random.
        peak_db: their mean power over the whole band's noise. Their amplitudes are Gaussian.
        mains_hz: they bunch at both peaks of a power line's voltage, if it has this frequency.
    """

    angle: float
    per_second: float = 500.0
    peak_db: float = 40.0
    mains_hz: float | None = None
    multipath: Multipath = LINE_OF_SIGHT

    def __post_init__(self) -> None:
        checks.number_within("the sparks' angle", self.angle, -360, 360)
        checks.positive_number("per_second", self.per_second)
        checks.number_within("peak_db", self.peak_db, -200, 200)
        checks.positive_or_none("mains_hz", self.mains_hz)
        checks.instance("multipath", self.multipath, Multipath)


@dataclass(frozen=True)
class Band:
    """Emitters across a radio's band, and that radio's faults. Change one with `dataclasses.replace`.

    Attributes:
        frequency: the tuner's, in Hz. An array in metres has its own.
        noise_db: the noise in the whole band, relative to a sample of magnitude 1.
        dc_offset_db: each channel's DC offset, relative to the noise.
        image_db: the IQ images, relative to their signals. Their phase differs between the channels.
        impulses_per_second: each comes from a bearing of its own, 30 to 50 dB above the noise.
        droop_db: by how much the passband falls at its edges.
        motion: bearings are those at the stream's start. A speed needs the frequency.
    """

    array: Array
    sample_rate: float
    frequency: float | None = None
    emitters: Sequence[Emitter] = ()
    noise_db: float = -40.0
    dc_offset_db: float = -10.0
    image_db: float = -math.inf
    impulses_per_second: float = 0.0
    droop_db: float = 6.0
    sparks: Sequence[Sparks] = ()
    motion: Motion = STILL
    converter: Converter | None = None

    def __post_init__(self) -> None:
        require_array(self.array)
        rate = checks.positive_number("sample_rate", self.sample_rate)
        checks.positive_or_none("frequency", self.frequency)
        object.__setattr__(self, "emitters", tuple(self.emitters))
        for emitter in self.emitters:
            if not isinstance(emitter, Emitter):
                raise TypeError(f"emitters must be Emitter objects, not {type(emitter).__name__}")
            if abs(emitter.offset) + emitter.bandwidth / 2 > rate / 2:
                raise ValueError(f"{emitter} does not fit in a band {rate:g} Hz wide")
        if not 0 <= self.impulses_per_second <= rate:
            raise ValueError(f"impulses_per_second must be from 0 to the sample rate, not {self.impulses_per_second}")
        object.__setattr__(self, "sparks", tuple(checks.instance("each of sparks", s, Sparks) for s in self.sparks))
        if any(sparks.per_second > rate / 10 for sparks in self.sparks):
            raise ValueError(f"sparks may fill a tenth of the samples at most, which is {rate / 10:g} a second")
        if checks.instance("motion", self.motion, Motion).speed_m_s and self.tuner is None:
            raise ValueError("Doppler shifts follow the frequency: a band with a speed needs it, in Hz")
        if self.converter is not None:
            checks.instance("converter", self.converter, Converter)

    @property
    def tuner(self) -> float | None:
        """`frequency`, or else the array's."""
        return self.frequency or self.array.frequency

    def with_multipath(self, multipath: Multipath) -> Band:
        """The same band, with this for each emitter that has none of its own."""
        given = (replace(e, multipath=multipath) if e.multipath == LINE_OF_SIGHT else e for e in self.emitters)
        return replace(self, emitters=tuple(given))


def busy_band(
    array: Array,
    sample_rate: float,
    frequency: float | None = None,
    seed: int | None = None,
    multipath: Multipath = LINE_OF_SIGHT,
    **flaws: Any,
) -> Band:
    """Voices, a beacon, packets, chirps, a hopper and a broadcast, at random bearings. Widths suit 2.4 MS/s, and scale.

    One voice is beside another that is 35 dB stronger, two share a channel, and a carrier sits on the broadcast.
    Each has `multipath`. `flaws` are the fields of `Band` from `noise_db` on.
    """
    rng, scale = np.random.default_rng(seed), checks.positive_number("sample_rate", sample_rate) / 2.4e6
    low, high = require_array(array).sector
    margin = (high - low) * (0.15 if array.is_line else 0.02)
    bearings = iter(rng.permutation(np.linspace(low + margin, high - margin, 7)).tolist() * 2)

    def emitter(modulation: str, kilohertz: float, width: float, snr_db: float, *times: Any) -> Emitter:
        angle = round(next(bearings) + rng.uniform(-1, 1) * (high - low) / 40, 1)
        return Emitter(modulation, kilohertz * 1e3 * scale, width * 1e3 * scale, angle, snr_db, *times)

    emitters = [
        emitter("fm", -950, 12.5, 45),
        emitter("fm", -925, 12.5, 10),
        emitter("am", -790, 8, 22, 0.1, 1.3, 2.1),
        emitter("chirp", -610, 125, 8, 0.05, 0.12, 0.7),
        emitter("ook", -440, 10, 20, 0.2, 0.06, 0.45),
        emitter("fm", -300, 16, 22),
        emitter("fm", -299.6, 16, 18, 0.15, 1.6, 2.9),
        emitter("psk", -150, 50, 12, 0.02, 0.25, 1.1),
        emitter("ofdm", 210, 300, 6),
        emitter("carrier", 270, 1, 30, 0.08, 0.02, 0.5),
        emitter("fm", 960, 12.5, 3),
    ]
    hopper = emitter("fsk", 0, 25, 16)
    emitters += [
        Emitter("fsk", (480 + 55 * slot) * 1e3 * scale, hopper.bandwidth, hopper.angle, 16, 0.06 * turn, 0.04, 0.42)
        for turn, slot in enumerate(rng.permutation(7).tolist())
    ]
    return Band(array, sample_rate, frequency, emitters, **flaws).with_multipath(multipath)
