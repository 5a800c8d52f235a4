# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a connected Python block alive while its flowgraph may need it.

GNU Radio holds only the C++ half of a Python block, and crashes if the other half has been collected, as it may be
after `graph.connect(source, make_block())`. A block is not told when its flowgraph has gone, and one that was kept for
good would keep its buffers. Nor is stopping the end: `unlock()` and a second `run()` start it again. So a block is
kept from its connection until it has stopped, and a flowgraph that started after that has ended too.
"""

import math
import threading
import time
from typing import Any, cast

_idle_since: dict["Kept", float] = {}  # infinite for a block that is running, or has yet to
_lock = threading.Lock()


class Kept:
    """A mixin for Python blocks."""

    _started_at: float | None = None

    def to_basic_block(self) -> Any:
        """GNU Radio calls it to connect the block, and to disconnect it."""
        with _lock:
            if self._started_at is None:
                _idle_since[self] = math.inf
            elif _idle_since.get(self) != math.inf:
                _idle_since[self] = time.monotonic()
        return cast(Any, super()).to_basic_block()

    def start(self) -> bool:
        with _lock:
            self._started_at, _idle_since[self] = time.monotonic(), math.inf
        return bool(cast(Any, super()).start())

    def stop(self) -> bool:
        with _lock:
            _idle_since[self] = time.monotonic()
            for block in [block for block, since in _idle_since.items() if since < (self._started_at or 0.0)]:
                del _idle_since[block]
        return bool(cast(Any, super()).stop())
