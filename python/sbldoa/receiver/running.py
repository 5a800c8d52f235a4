# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a receiver and a collector share: a flowgraph that runs once, and gives its records to all who want them."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

from gnuradio import gr

from ..blocks.bearing_store import bearing_store
from ..blocks.locator import locator
from ..core.health import Check
from ..core.location.fixes import Fix
from ..core.records.record import Record
from ..io.store import Store
from .inbox import Inbox
from .radio import POLL_SECONDS, RadioLostError

_Self = TypeVar("_Self", bound="Running")


class Running:
    """A subclass builds its part of `graph`, calls `_deliver`, and is then polled by a thread that watches over it."""

    def __init__(self, name: str) -> None:
        self.graph = gr.top_block(f"sbldoa_{name}")
        self.graph.handle_sigint = False  # or Ctrl-C would pass for the end of the stream
        self._name, self._blocks = name, list[gr.basic_block]()
        self._lock, self._stopping = threading.RLock(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, name=f"sbldoa {name}", daemon=True)
        self._failure: Exception | None = None
        self.earlier: list[Record] | None = None
        """Until the start, the store's `hunt` if that has been read, so that a console need not read it again."""

    def health(self) -> list[Check]:
        return [] if self.store is None else [self.store.health()]

    def attach(self, block: gr.basic_block, *ports: str) -> None:
        """Before `start`, feed those of a block's message inputs: `angles` (the default), `waterfall` or `fixes`."""
        self._attach(block, ports or ("angles",))

    def _attach(self, block: gr.basic_block, ports: Iterable[str]) -> None:
        if self._started:
            raise RuntimeError(f"a block can be attached only before the {self._name} starts")
        for port in ports:
            if self._sources.get(port) is None:
                raise ValueError(
                    f"this {self._name} has no {port}: the waterfall needs a survey, and fixes need locate"
                )
            self.graph.msg_connect(self._sources[port], port, block, port)
        self._blocks.append(block)

    def start(self) -> None:
        with self._lock:
            if self._started:
                raise RuntimeError(f"a {self._name} runs only once: make another")
            self.earlier = None
            self._on_start()
            self.graph.start()
            self._watcher.start()

    def stop(self) -> None:
        """Ask it to stop. `wait` returns once it has."""
        self._stopping.set()
        self.graph.stop()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until it has stopped, failed or played to the end, and say whether it has."""
        if self._started:
            if timeout is None:  # the caller may be the only reader, for whom a recording would wait for ever
                self._inbox.holds_back = False
            self._watcher.join(timeout)
        return not self._watcher.is_alive()

    def run(self) -> None:
        """Run to the end of the radio's streams, for the sake of the attached blocks and the fixes."""
        with self:
            for _ in self:
                pass

    def __enter__(self: _Self) -> _Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.wait()

    def records(self, timeout: float | None = None) -> list[Record]:
        """Those that have come since the last call, after waiting up to `timeout` seconds for the first.

        If it has failed, its error follows the last record: `RadioLostError` if the radio has gone.
        """
        if not self._started:
            raise RuntimeError(f"the {self._name} has not been started: call start, or use it in a with block")
        records = self._inbox.take(timeout)
        if (refusal := self._fatal_refusal()) is not None:
            raise refusal
        if not records and self._failure is not None:
            raise self._failure
        return records

    def __iter__(self) -> Iterator[Record]:
        """Each record, until it stops."""
        while records := self.records():
            yield from records

    def fixes(self) -> list[Fix]:
        """Those of all the bearings so far, if it has a `locator`."""
        return [] if self.locator is None else self.locator.fixes()

    def forget(self, frequency: float | None = None) -> None:
        """Start the hunt afresh, on this frequency or on all. A restart does not bring it back."""
        if self.store is not None:
            self.store.forget(frequency)
        if self.locator is not None:
            self.locator.forget(frequency)

    @property
    def was_stopped(self) -> bool:
        """Whether `stop` has been called, as it has not after a failure."""
        return self._stopping.is_set()

    @property
    def _started(self) -> bool:
        return self._watcher.ident is not None

    @property
    def _may_end(self) -> bool:
        """Whether its source may end without a fault."""
        return False

    def _deliver(
        self, sources: dict[str, gr.basic_block | None], live: bool, locate: bool, store: Store | None, redate: bool
    ) -> None:
        """`sources` has the block for each port. With `redate`, the store does not trust the records' dates."""
        self._inbox, self.locator, self.store = Inbox(live), locator() if locate else None, store
        self._sources = sources | {"fixes": self.locator}
        for block in filter(None, (self._inbox, self.locator, store and bearing_store(store, live=redate))):
            self.attach(block)
        if self.locator is not None and store is not None:
            self.earlier = list(store.hunt())
            self.locator.resume(self.earlier)

    def _on_start(self) -> None:
        pass

    def _poll(self) -> None:
        pass

    def _on_end(self, failure: Exception | None) -> None:
        pass

    def _fatal_refusal(self) -> ValueError | None:
        """What makes even the records that have come worthless."""
        return None

    def _watch(self) -> None:
        failure: Exception | None = None
        try:
            while not (self._stopping.wait(POLL_SECONDS) or self._inbox.ended):
                with self._lock:
                    self._check_blocks()
                    self._poll()
            if self._may_end:
                self.graph.wait()  # for attached blocks, which may be behind the inbox
            self._check_blocks()
            if not (self._may_end or self._stopping.is_set()):
                raise RadioLostError(f"the {self._name} stopped: the radio's stream has ended")
        except Exception as error:  # `records` raises it in the user's thread
            failure = error
        self.graph.stop()
        self.graph.wait()
        if self.store is not None:
            self.store.flush()
        self._failure = failure
        self._on_end(failure)
        self._inbox.close()

    def _check_blocks(self) -> None:
        if (refusal := self._fatal_refusal()) is not None:
            raise refusal
        for block in self._blocks:
            if (failure := getattr(block, "failure", None)) is not None:
                raise ValueError(f"the {self._name} stopped: {failure}") from failure
