# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts another device's times on this computer's clock."""

import math

_DRIFT = 2e-4  # seconds a second by which two crystals may part
_JUMP = 10.0  # seconds of further lag that mean the device's clock was set back


class ClockLink:
    """A device whose news comes at most `latency` seconds late keeps our time, and its times are believed.

    Any other clock, such as a radio's count from its start, is shifted so that its promptest news had no delay.
    """

    def __init__(self, latency: float) -> None:
        self._latency = latency
        self._least_lag = math.inf
        self._heard = 0.0

    def local(self, time: float, arrival: float) -> float:
        """Our time for the device's `time`, of which news came at our `arrival`."""
        lag = arrival - time
        crept = self._least_lag + _DRIFT * abs(arrival - self._heard)
        self._least_lag, self._heard = lag if lag > crept + _JUMP else min(lag, crept), arrival
        return time if 0 <= self._least_lag <= self._latency else time + self._least_lag
