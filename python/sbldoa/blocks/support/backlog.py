# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells which samples of a live stream are too late to be worth estimating."""

import math
from collections import deque

_LONGEST_TURN = 0.02  # seconds


def turn_length(max_delay: float | None) -> float:
    """How many seconds a block may work before it looks at its inputs and messages again."""
    return _LONGEST_TURN if max_delay is None else min(_LONGEST_TURN, max_delay / 4)


def call_interval(max_delay: float | None) -> float:
    """How many seconds a block that has caught up may let samples gather."""
    return _LONGEST_TURN if max_delay is None else min(_LONGEST_TURN, max_delay / 8)


class Backlog:
    """Dates samples by when they were first seen waiting, so it needs neither tags nor a sample rate.

    That only tells their age while the source can deliver them unhindered. So samples are also given up
    when the buffer is nearly full: otherwise the radio would overflow, or the delay would build up unseen
    in the source's own queue.
    """

    def __init__(self, max_delay: float, capacity: int) -> None:
        self._max_delay, self._capacity = max_delay, capacity
        # The other half is for a turn's wait to be seen, a turn to be estimated, and a busy machine.
        self._allowed_age = max_delay / 2
        self._arrivals: deque[tuple[float, int]] = deque()
        self._began = math.inf
        self._draining_until = -math.inf
        self._overdue = 0

    def overdue(self, now: float, position: int, head: int, busy: float) -> int:
        """The offset up to which frames should be skipped.

        The samples from `position` to `head` are waiting, and the block has just spent `busy` seconds estimating.
        """
        self._began = min(self._began, now)
        self._arrivals.append((now, head))
        while self._arrivals[0][0] < now - self._allowed_age:
            self._overdue = max(self._overdue, self._arrivals.popleft()[1])
        if now - self._began > self._max_delay:  # no sample can be later than the stream is old
            self._make_room(now, position, head, busy)
        return self._overdue

    def _make_room(self, now: float, position: int, head: int, busy: float) -> None:
        fullness = (head - position) / self._capacity
        if fullness > 0.95:  # the source was held up, for `busy` at most: give it as long again to catch up
            self._draining_until = max(self._draining_until, now + busy)
        if now < self._draining_until:
            self._overdue = head
        elif fullness > 0.6:
            self._overdue = max(self._overdue, head - self._capacity // 2)
