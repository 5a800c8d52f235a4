# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The estimator blocks' settings: their checks, and the commands that change them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pmt
from numpy.typing import ArrayLike

from ...core import checks
from ...core.array.geometry import Array
from ...core.calibration.calibration import Calibration
from ...core.estimation.estimator import Estimator
from ...io.array_file import load_array
from ..messages import entries
from ..support.calibration_message import calibration_from_value
from ..support.guard import Pmt

CHANGEABLE = ("array", "snapshots", "sources", "calibration", "estimates_per_second", "samp_rate", "keep_dc")
"""The settings that may change while the flowgraph runs."""

_LONGEST_NAME = 200  # characters; PMT cannot deserialise a symbol of more than 1024 bytes


@dataclass(frozen=True)
class Settings:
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
        self.estimator()
        checks.whole_number("snapshots", self.snapshots, 1, checks.MAX_SNAPSHOTS - self.overlap)
        for name in ("max_delay", "estimates_per_second", "samp_rate"):
            checks.positive_or_none(name, getattr(self, name))
        if not isinstance(self.keep_dc, bool | np.bool_):
            raise TypeError(f"keep_dc must be True or False, not {self.keep_dc!r}")
        if not (isinstance(self.station, str) and len(self.station) <= _LONGEST_NAME):
            raise ValueError(f"station must be text of at most {_LONGEST_NAME} characters")
        if self.burst_tags is not None:
            self._check_bursts(self.burst_tags)

    @property
    def overlap(self) -> int:
        """The samples that a frame needs beyond its snapshots, to line up channels that lag."""
        return 0 if self.calibration is None else self.calibration.span

    def array_at(self, frequency: float | None) -> Array:
        """The antennas as a stream at `frequency` in Hz, or at their own, meets them."""
        return self.array.at_frequency(frequency) if frequency is not None and self.array.in_metres else self.array

    def estimator(
        self,
        frequency: float | None = None,
        *,
        keep_dc: bool = False,
        gains: ArrayLike | None = None,
        beacon: tuple[float, complex] | None = None,
    ) -> Estimator:
        """A new estimator for a stream at `frequency` in Hz, or at the array's own.

        `keep_dc` adds to the setting. `gains` are what a block upstream has divided the channels by, and
        `beacon` what it measured them on.
        """
        return Estimator(
            self.array_at(frequency),
            self.sources,
            self.method,
            calibration=self.calibration,
            channel_gains=gains,
            beacon=beacon,
            noncircular=self.noncircular,
            keep_dc=keep_dc or bool(self.keep_dc),
            grid_step=self.grid_step,
            tolerance=self.tolerance,
            max_iterations=self.max_iterations,
        )

    def _check_bursts(self, keys: object) -> None:
        if not (isinstance(keys, tuple | list) and len(keys) == 2 and all(isinstance(k, str) and k for k in keys)):
            raise ValueError(f"burst_tags must be the keys of a start tag and an end tag, not {keys!r}")
        if self.estimates_per_second is not None:
            raise ValueError("frames follow either burst_tags or estimates_per_second, not both")


def changes_in(command: Pmt, elements: int) -> dict[str, Any]:
    """The settings that a command message gives, for a block whose array has `elements`."""
    changes = {name: pmt.to_python(value) for name, value in entries(command).items()}
    for name in ("snapshots", "sources"):  # the stock Qt widgets send whole numbers as doubles
        if isinstance(changes.get(name), float) and changes[name].is_integer():
            changes[name] = int(changes[name])
    if changes.get("sources") == "auto":
        changes["sources"] = None
    if "array" in changes:
        changes["array"] = _array_from(changes["array"], elements)
    if "calibration" in changes:
        changes["calibration"] = calibration_from_value(changes["calibration"])
    return changes


def _array_from(arguments: object, elements: int) -> Array:
    if isinstance(arguments, str):
        try:
            return load_array(arguments)
        except OSError as error:  # a bad message, which must not end the flowgraph
            raise ValueError(str(error)) from None
    if not isinstance(arguments, dict):
        raise TypeError(
            "array must be a file's path, or a dictionary of the arguments of Array, Array.linear or Array.circular"
        )
    for name in ("positions", "positions_m"):
        if name in arguments:  # PMT's vectors are flat
            arguments[name] = np.reshape(arguments[name], (-1, 2))
            return Array(**arguments)
    circular = "radius" in arguments or "radius_m" in arguments
    return (Array.circular if circular else Array.linear)(**{"elements": elements, **arguments})
