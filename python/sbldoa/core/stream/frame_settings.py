# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a stream is cut into frames, and how they are estimated."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from ..array.geometry import Array
from ..calibration.calibration import Calibration
from ..estimation.estimator import Estimator
from .driver import Tuning

_LONGEST_NAME = 200  # characters; PMT cannot deserialise a symbol of more than 1024 bytes


@dataclass(frozen=True)
class FrameSettings:
    """Making one raises ValueError or TypeError if it could not run."""

    array: Array
    snapshots: int
    sources: int | None
    method: str = "gridless"
    noncircular: bool = True
    calibration: Calibration | None = None
    max_delay: float | None = None
    """Seconds that a frame may wait before it is skipped. With None, none is."""
    estimates_per_second: float | None = None
    """Spaces the frames out by the stream's own time. With None they follow each other directly."""
    samp_rate: float | None = None
    """The sample rate in Hz of a stream that has no `rx_rate` tag."""
    burst_tags: tuple[str, str] | None = None
    """The keys of the tags on a burst's first and last samples. With them, each burst is one frame."""
    station: str = ""
    """A name for every PDU to carry."""
    keep_dc: bool = False
    grid_step: float = 1.0
    tolerance: float = 1e-4
    max_iterations: int = 1500

    def __post_init__(self) -> None:
        Estimator(**self.estimator_arguments(Tuning()))
        checks.whole_number("snapshots", self.snapshots, 1, checks.MAX_SNAPSHOTS - self.overlap)
        for name in ("max_delay", "estimates_per_second", "samp_rate"):
            checks.positive_or_none(name, getattr(self, name))
        check_shared(self.station, self.keep_dc)
        if self.burst_tags is not None:
            self._check_bursts(self.burst_tags)

    @property
    def overlap(self) -> int:
        """The samples that a frame needs beyond its snapshots, to line up channels that lag."""
        return 0 if self.calibration is None else self.calibration.span

    def array_at(self, tuning: Tuning) -> Array:
        """The antennas as a stream with this tuning meets them."""
        if tuning.array is not None:
            return tuning.array
        follows = tuning.frequency is not None and self.array.in_metres
        return self.array.at_frequency(tuning.frequency or 0.0) if follows else self.array

    def estimator_arguments(self, tuning: Tuning) -> dict[str, Any]:
        """Those of an `Estimator` for a stream with this tuning."""
        own = ("sources", "method", "calibration", "noncircular", "grid_step", "tolerance", "max_iterations")
        return {name: getattr(self, name) for name in own} | {
            "array": self.array_at(tuning),
            "channel_gains": tuning.gains,
            "beacon": tuning.beacon,
            "keep_dc": tuning.keep_dc or bool(self.keep_dc),
        }

    def _check_bursts(self, keys: object) -> None:
        if not (isinstance(keys, tuple | list) and len(keys) == 2 and all(isinstance(k, str) and k for k in keys)):
            raise ValueError(f"burst_tags must be the keys of a start tag and an end tag, not {keys!r}")
        if self.estimates_per_second is not None:
            raise ValueError("frames follow either burst_tags or estimates_per_second, not both")


def check_shared(station: object, keep_dc: object) -> None:
    """Check the settings that a survey has too."""
    if not isinstance(keep_dc, bool | np.bool_):
        raise checks.WrongTypeError(f"keep_dc must be True or False, not {keep_dc!r}")
    if not (isinstance(station, str) and len(station) <= _LONGEST_NAME):
        raise ValueError(f"station must be text of at most {_LONGEST_NAME} characters")
