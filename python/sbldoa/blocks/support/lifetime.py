# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a connected Python block alive while its flowgraph may need it, and no longer.

GNU Radio holds only the C++ half of a Python block, and crashes if the other half has been collected, as it may be
after `graph.connect(source, make_block())`. A block is not told when its flowgraph has gone, and one that was kept for
good would keep its buffers. Nor is stopping the end: `unlock()` and a second `run()` start it again. So a block is
kept from its connection until it has stopped, and a flowgraph that started after that has ended too.
"""

import math
import threading
import time
import weakref
from contextlib import suppress
from typing import Any, cast

from gnuradio import gr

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


class HierBlock(gr.hier_block2):
    """A hierarchical block that is freed with the Python blocks in it.

    GNU Radio has one refer to itself through each message connection, and so never frees it or its buffers.
    """

    def msg_connect(self, source: Any, output: str, sink: Any, port: str) -> None:
        super().msg_connect(source, output, sink, port)
        edge = source.to_basic_block(), output, sink.to_basic_block(), port
        weakref.finalize(sink if source is self else source, _unwire, self._impl, edge).atexit = False


def _unwire(hier: Any, edge: tuple[Any, str, Any, str]) -> None:
    with suppress(RuntimeError):  # for a hierarchical input, GNU Radio removes the edge and then raises
        hier.primitive_msg_disconnect(*edge)
    hier.disconnect_all()
