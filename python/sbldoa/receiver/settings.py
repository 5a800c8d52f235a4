# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a receiver is to do, whatever its radio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..core import checks
from ..core.array.geometry import Array, require_array
from ..core.calibration.calibration import Calibration
from ..core.survey.scope import Pairs, Scope
from ..io.calibration_file import as_calibration

CHANGEABLE = ("frequencies", "dwell", "hold", "gain", "calibration", "calibrations", "keep_dc", "scope", "offsets")
"""The settings that may change while the receiver runs."""


@dataclass(frozen=True)
class Frames:
    """Bearings frame by frame, in place of a survey. The first fields are `doa_estimator`'s.

    Attributes:
        seconds: a frame's length, in place of `snapshots`.
        channel: the (offset, bandwidth) in Hz to pick out of the band first.
    """

    snapshots: int = 1024
    sources: int | None = None
    method: str = "gridless"
    estimates_per_second: float | None = None
    seconds: float | None = None
    channel: tuple[float, float] | None = None


@dataclass(frozen=True)
class Settings:
    """What a `Receiver` is to do. Frequencies are in Hz, and times in seconds.

    All but `array`, `aligned`, `frames`, `max_delay` and `locate` can change while it runs.

    Attributes:
        frequencies: the centres to step through. With none, the radio stays where it is.
        dwell: how long to stay at each, once the radio has settled. With None, the radio chooses.
        hold: stop stepping, and stay at the present one.
        gain: in dB. With None, the radio chooses.
        calibration: a `Calibration`, or a file's path.
        calibrations: one for each centre, for a radio whose phases differ between them. It counts for more than
            `calibration`.
        aligned: state that the radio's channels are in phase as they are, so that bearings need no calibration.
        keep_dc: treat a constant on the channels as a carrier.
        scope: how the survey is narrowed.
        offsets: fixed channels for the survey that move with the centre, as (offset, bandwidth).
        frames: with None, the band is surveyed.
        max_delay: a live radio's samples that would wait longer are skipped.
        locate: whether to work out fixes, which takes a station that moves.
    """

    array: Array
    frequencies: Sequence[float] = ()
    dwell: float | None = None
    hold: bool = False
    gain: float | None = None
    calibration: Calibration | None = None
    calibrations: Mapping[float, Calibration] = field(default_factory=dict)
    aligned: bool = False
    keep_dc: bool = False
    scope: Scope = field(default_factory=Scope)
    offsets: Pairs = ()
    frames: Frames | None = None
    max_delay: float | None = 0.5
    locate: bool = False

    def __post_init__(self) -> None:
        require_array(self.array)
        if not np.iterable(self.frequencies) or isinstance(self.frequencies, str):
            raise checks.WrongTypeError(f"frequencies must be a list of numbers, not {self.frequencies!r}")
        frequencies = tuple(checks.positive_number("the frequency", each) for each in self.frequencies)
        object.__setattr__(self, "frequencies", frequencies)
        object.__setattr__(self, "calibration", as_calibration(self.calibration))
        self.check_array_suits(None)
        checks.positive_or_none("dwell", self.dwell)
        checks.positive_or_none("max_delay", self.max_delay)
        if self.gain is not None:
            checks.number_within("gain", self.gain, -200, 200)
        for name, kind in (
            ("hold", bool),
            ("aligned", bool),
            ("keep_dc", bool),
            ("scope", Scope),
            ("calibrations", Mapping),
        ):
            checks.instance(name, getattr(self, name), kind)
        if self.frames is not None:
            checks.instance("frames", self.frames, Frames)
        object.__setattr__(self, "offsets", Scope(channels=self.offsets).channels)
        if self.frames is not None and (self.offsets or self.scope != Scope()):
            raise ValueError("scope and offsets narrow a survey, and do not go with frames")
        for calibration in filter(None, (self.calibration, *self.calibrations.values())):
            checks.instance("a calibration", calibration, Calibration).check(self.array.elements)

    def check_array_suits(self, present: float | None) -> None:
        """Raises ValueError unless the array holds at all the frequencies, and at the radio's `present` one."""
        if len({*self.frequencies, present} - {None}) > 1 and not self.array.in_metres:
            raise ValueError("a wavelength changes with the frequency: give the array in metres")
