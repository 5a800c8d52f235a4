# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What every block shares: flowgraphs that end when they should, on a failure too, and lose no message.

Left to GNU Radio, an exception in `work` kills one thread and `wait()` hangs, and one in a message
handler silently kills the block. A block avoids both like this::

    class example(Guard, gr.sync_block):
        def __init__(self):
            gr.sync_block.__init__(self, "example", [np.complex64], None)
            self.listen(COMMAND, self._on_command)
            self.offer(ANGLES)

        @guarded
        def work(self, input_items, output_items): ...

        @command_handler
        def _on_command(self, message): ...
"""

import functools
import math
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import pmt

from .lifetime import Kept
from .log import Log

Pmt = Any
WORK_DONE = -1

_SYSTEM = pmt.intern("system")
_COMMAND = pmt.intern("command")
_LONG_QUEUE = 500  # messages
_PATIENCE = 1.0  # seconds after which a silent listener counts as ended
_listeners: "weakref.WeakSet[Guard]" = weakref.WeakSet()
_stopping = threading.Lock()

_Block = TypeVar("_Block", bound="Guard")
_Read = TypeVar("_Read")


class Guard(Kept, Log):
    """A mixin for Python blocks. List it first, and call `super()` from any `start` or `stop`.

    `start` is also called after an `unlock()`. Each time, GNU Radio counts the streams' offsets from zero again.
    """

    set_msg_handler: Callable[[Pmt, Callable[[Pmt], None]], None]

    failure: Exception | None = None
    """The error that ended this block, if any did."""
    _ended = _has_stopped = False
    _handled_at = -math.inf
    _inputs: tuple[tuple[Pmt, Callable[[Pmt], None]], ...] = ()
    _outputs: tuple[Pmt, ...] = ()
    _subscribers: tuple["Guard", ...] = ()
    _publishers_done = 0
    _stale_endings = 0

    def listen(self, port: Pmt, handler: Callable[[Pmt], None]) -> None:
        """Open a message input. `handler` is a method, marked `@guarded_handler` or `@command_handler`."""
        self.gateway.message_port_register_in(port)
        self.set_msg_handler(port, handler)
        self.set_msg_handler(_SYSTEM, self._on_publisher_done)
        self._inputs += ((port, handler),)
        _listeners.add(self)

    def with_queued(self, message: Pmt, port: Pmt) -> Iterator[Pmt]:
        """A handler's `message`, then those queued behind it: a call for each would wait for the GIL each time."""
        yield message
        for _ in range(self.gateway.nmsgs(port)):
            self._handled_at = time.monotonic()
            yield self.gateway.delete_head_nowait(port)

    def readable(self, messages: Iterable[Pmt], read: Callable[[Pmt], _Read]) -> Iterator[_Read]:
        """What `read` makes of each message. One that it refuses with a ValueError is logged and dropped."""
        for message in messages:
            try:
                contents = read(message)
            except ValueError as error:
                self.warn_once(f"message dropped: {error}")
                continue
            yield contents

    def offer(self, port: Pmt) -> None:
        """Open a message output. If one of our blocks fails downstream of it, this one ends too."""
        self.gateway.message_port_register_out(port)
        self._outputs += (port,)

    def start(self) -> bool:
        """Find those of our blocks that subscribe to this one. GNU Radio only gives their names."""
        self._ended, self._has_stopped = self.failure is not None, False
        wires = [self.gateway.message_subscribers(port) for port in self._outputs]
        names = [str(pmt.car(pmt.nth(i, port))) for port in wires for i in range(pmt.length(port))]
        self._subscribers = tuple(other for other in list(_listeners) if other.gateway.alias() in names)
        for subscriber in self._subscribers:
            subscriber._publishers[self] = names.count(subscriber.gateway.alias())
        return super().start()

    def stop(self) -> bool:
        """Blocks stop in any order, so this one also sees its last messages through those that have stopped."""
        with _stopping:
            self._has_stopped = True
            for block in self._downstream():
                if block._has_stopped and block._waiting():
                    block._finish()
        if self._ended:  # before its publishers, whose word of their ending will be there at the next start
            self._stale_endings = sum(self._publishers.values()) - self._publishers_done
        self._publishers.clear()
        self._publishers_done = 0
        return super().stop()

    def must_wait(self) -> bool:
        """Whether one of our blocks that this one's messages reach, directly or through others, is swamped."""
        return any(block.is_swamped() for block in self._downstream()[1:])

    def is_swamped(self) -> bool:
        """Whether messages are piling up here. GNU Radio's queues have no limit, so the sender should wait."""
        return time.monotonic() - self._handled_at < _PATIENCE and self._waiting() > _LONG_QUEUE

    def fail(self, error: Exception) -> None:
        """Log `error` and end the flowgraph."""
        self.failure = error
        self.gateway.logger.error(f"{type(error).__name__}: {error}; the flowgraph stops")
        is_foreseen = isinstance(error, OSError | RuntimeError | ValueError)  # any other is a bug, and needs its place
        log = self.gateway.logger.debug if is_foreseen else self.gateway.logger.error
        log("".join(traceback.format_exception(error)))
        self._end()

    @functools.cached_property
    def _publishers(self) -> "weakref.WeakKeyDictionary[Guard, int]":
        """Those of our blocks that publish to this one, and on how many wires."""
        return weakref.WeakKeyDictionary()

    def _downstream(self) -> list["Guard"]:
        """This block, then those of ours that its messages reach, the nearest first."""
        reached = [self]
        for block in reached:
            reached += [other for other in block._subscribers if other not in reached]
        return reached

    def _finish(self) -> None:
        """Handle the messages that the scheduler has left, as it does when it is stopped. Commands can wait."""
        for port, handler in self._inputs:
            while not pmt.eq(port, _COMMAND) and self.gateway.nmsgs(port):
                handler(self.gateway.delete_head_nowait(port))

    def _end(self) -> None:
        self._end_with_publishers()
        self._publishers_done -= 1  # the next message is no publisher's
        self.gateway._post(_SYSTEM, pmt.cons(pmt.intern("done"), pmt.from_long(1)))

    def _end_with_publishers(self) -> None:
        """The scheduler spreads an ending both ways along streams, but only forwards along messages."""
        self._ended = True
        for publisher in list(self._publishers):
            if not publisher._ended:
                publisher._end()

    def _on_publisher_done(self, message: Pmt) -> None:
        """GNU Radio would end a message block with the first of its publishers, and lose what the others send."""
        if self._stale_endings > 0 and not self._ended:
            self._stale_endings -= 1
            return
        self._publishers_done += 1
        if self._ended or self._all_published():
            self.gateway.system_handler(message)

    def _all_published(self) -> bool:
        return self._publishers_done >= sum(self._publishers.values())

    def _waiting(self) -> int:
        return sum(self.gateway.nmsgs(port) for port, _ in self._inputs)


def guarded(work: Callable[[_Block, Any, Any], int]) -> Callable[[_Block, Any, Any], int]:
    """Marks `work` or `general_work`: any exception is logged and ends the flowgraph."""

    @functools.wraps(work)
    def guarded_work(block: _Block, input_items: Any, output_items: Any) -> int:
        if block._ended:
            return WORK_DONE
        try:
            return work(block, input_items, output_items)
        except Exception as error:
            block.fail(error)
            return WORK_DONE

    return guarded_work


def guarded_handler(handler: Callable[[_Block, Pmt], None]) -> Callable[[_Block, Pmt], None]:
    """Marks a message handler: any exception is logged and ends the flowgraph. See `Guard.readable`."""

    @functools.wraps(handler)
    def guarded_handle(block: _Block, message: Pmt) -> None:
        if block.failure is not None:
            return
        block._handled_at = time.monotonic()
        try:
            handler(block, message)
        except Exception as error:
            block.fail(error)

    return guarded_handle


def command_handler(handler: Callable[[_Block, Pmt], None]) -> Callable[[_Block, Pmt], None]:
    """Marks a handler that passes a message's values to setters. A refused value or file drops the message."""

    @functools.wraps(handler)
    def obey(block: _Block, command: Pmt) -> None:
        try:
            handler(block, command)
        except (OSError, ValueError) as error:
            block.warn_once(f"message dropped: {error}")

    return guarded_handler(obey)
