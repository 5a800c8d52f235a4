# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The times of a stream's samples."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Time = tuple[int, float]
"""Whole seconds and a fraction of one. A single double would lose nanoseconds at today's dates."""


def seconds_between(earlier: Time, later: Time) -> float:
    return later[0] - earlier[0] + later[1] - earlier[1]


class Clock(NamedTuple):
    """Sample `offset` was taken at `time`. Other samples are counted from it, so that no error builds up."""

    time: Time | None = None
    offset: int = 0
    rate: float | None = None

    def time_at(self, offset: float) -> Time | None:
        """The time of sample `offset`, which may be fractional, or None if it is not known."""
        times = self._counted(offset)
        return None if times is None else (times[0] + int(times[1]), float(times[2]))

    def times_at(self, offsets: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.float64]] | None:
        """`time_at` for many samples, as whole seconds and fractions."""
        times = self._counted(offsets)
        return None if times is None else (times[0] + times[1].astype(np.int64), times[2])

    def offset_at(self, time: Time) -> int | None:
        """The sample nearest to `time`, if that is known."""
        if self.time is None or self.rate is None:
            return None
        return self.offset + round(seconds_between(self.time, time) * self.rate)

    def _counted(self, offsets: Any) -> tuple[int, Any, Any] | None:
        """The clock's whole seconds, those that have passed since, and the fraction."""
        if self.time is None or self.rate is None:
            return None
        whole, rest = divmod(offsets - self.offset, self.rate)  # exact, unlike a division
        carry, fraction = divmod(self.time[1] + rest / self.rate, 1.0)
        return self.time[0], whole + carry, fraction
