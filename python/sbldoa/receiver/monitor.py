# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Looks at a radio's streams a few times a second, for clipping and for antennas that hear nothing."""

import math
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..blocks.support.stream_sink import StreamSink
from ..core.calibration.alignment import name_channels
from ..core.calibration.levels import silent_channels
from ..core.calibration.rails import clipped_share
from ..core.health import Check, Level

_EXCERPT = 4096  # samples
_INTERVAL = 0.25  # seconds between looks
_LOOKS = 8  # that must agree, so that a fade does not pass for a broken cable
_LINGER = 3.0  # seconds for which clipping is shown


class Monitor(StreamSink):
    def __init__(self, elements: int) -> None:
        super().__init__("monitor", elements, 1, None, 0)
        self._excerpt, self._filled = np.empty((elements, _EXCERPT), np.complex64), 0
        self._due = -math.inf
        self._looks: deque[frozenset[int]] = deque(maxlen=_LOOKS)
        self._silent: frozenset[int] | None = None
        self._clipped_at = np.full(elements, -math.inf)

    def note_clipping(self, channels: Iterable[int]) -> None:
        self._clipped_at[list(channels)] = time.monotonic()

    def health(self) -> list[Check]:
        checks = []
        if silent := self._silent:
            sentence = f"Strong signals do not reach {name_channels(sorted(silent))}: check the antennas and cables."
            checks.append(Check("Antennas", Level.FAULT, sentence))
        elif silent is not None:
            checks.append(Check("Antennas", Level.GOOD, f"All {len(self._excerpt)} antennas hear signals."))
        if len(clipped := np.flatnonzero(self._clipped_at > time.monotonic() - _LINGER)):
            sentence = f"The radio is overdriven on {name_channels(clipped)}, which bends bearings: lower the gain."
            checks.append(Check("Clipping", Level.WARNING, sentence))
        return checks

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def _take_turn(self, inputs: Any, first: int, head: int, overdue: int) -> int:
        if time.monotonic() >= self._due:
            count = min(head - first, _EXCERPT - self._filled)
            self._excerpt[:, self._filled : self._filled + count] = [row[:count] for row in inputs]
            self._filled = (self._filled + count) % _EXCERPT
            if not self._filled:
                self._due = time.monotonic() + _INTERVAL
                self._look(np.where(np.isfinite(self._excerpt), self._excerpt, 0))
        return head - first

    def _look(self, samples: Any) -> None:
        self.note_clipping(channel for channel, row in enumerate(samples) if clipped_share(row[None]))
        if (silent := silent_channels(samples)) is not None:
            self._looks.append(silent)
            agreed = frozenset.intersection(*self._looks)
            self._silent = agreed if not agreed or len(self._looks) == _LOOKS else None
