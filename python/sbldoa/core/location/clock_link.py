# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts another device's times on this computer's clock."""

import math

_DRIFT = 2e-4  # seconds a second by which two crystals may part
_JUMP = 10.0  # seconds of further lag that mean the device's clock was set back
_MEMORY = 20.0  # seconds over which the length of its batches is learnt
_LATENCY = 1.0  # seconds that news may take, beyond its batch


class ClockLink:
    """News that is late because it travels in long batches keeps its times. Otherwise the device's clock is wrong.

    A wrong one, such as a radio's count from its start, is shifted so that its promptest news had no delay.
    """

    def __init__(self) -> None:
        self._least_lag, self._heard = math.inf, 0.0
        self._batch = self._listened = 0.0

    def hear(self, time: float, arrival: float, covers: float = 0.0) -> None:
        """News of the device's `time` came at our `arrival`. It may have had to wait for `covers` more seconds."""
        lag, gap = arrival - time, abs(arrival - self._heard) if self._least_lag < math.inf else 0.0
        crept = self._least_lag + _DRIFT * gap
        self._least_lag, self._heard = lag if lag > crept + _JUMP + self._batch else min(lag, crept), arrival
        # Weighed by time, the first of each batch counts most, and it has waited for the whole of it.
        self._listened = min(self._listened + gap, _MEMORY)
        share = min(gap / self._listened, 1.0) if self._listened else 1.0
        self._batch += share * (max(lag - self._least_lag, covers) - self._batch)

    @property
    def offset(self) -> float:
        """What to add to the device's times. A batch may take as long again to be processed and sent."""
        return 0.0 if 0 <= self._least_lag <= _LATENCY + 2 * self._batch else self._least_lag
