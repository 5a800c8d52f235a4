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
        times = self.times_at(offset)
        return None if times is None else (int(times[0]), float(times[1]))

    def times_at(self, offsets: NDArray[Any] | float) -> tuple[NDArray[np.int64], NDArray[np.float64]] | None:
        """`time_at` for many samples, as whole seconds and fractions."""
        if self.time is None or self.rate is None:
            return None
        whole, rest = np.divmod(offsets - self.offset, self.rate)  # exact, unlike a division
        carry, fraction = np.divmod(self.time[1] + rest / self.rate, 1.0)
        return self.time[0] + (whole + carry).astype(np.int64), fraction

    def offset_at(self, time: Time) -> int | None:
        """The sample nearest to `time`, if that is known."""
        if self.time is None or self.rate is None:
            return None
        return self.offset + round(seconds_between(self.time, time) * self.rate)
