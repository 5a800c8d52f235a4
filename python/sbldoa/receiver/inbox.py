# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Hands a flowgraph's records to another thread."""

import threading
from collections import deque

from gnuradio import gr

from ..blocks.messages import ANGLES, read_pdu
from ..blocks.support.guard import Guard, Pmt, guarded_handler
from ..core.records.record import Record

_LENGTH = 4096  # records


class Inbox(Guard, gr.basic_block):
    """While nobody reads, a `live` stream's surplus is dropped and counted as skipped. Any other stream waits."""

    def __init__(self, live: bool) -> None:
        gr.basic_block.__init__(self, "receiver", None, None)
        self._live, self._dropped = live, 0
        self.holds_back = not live
        """Whether the stream must wait while the inbox is full."""
        self._records: deque[Record] = deque()
        self._news = threading.Condition()
        self.ended = self._closed = False
        self.listen(ANGLES, self._on_angles)

    def take(self, timeout: float | None) -> list[Record]:
        """All that have come. It waits for the first, unless the inbox is closed."""
        with self._news:
            self._news.wait_for(lambda: self._records or self._closed, timeout)
            records = list(self._records)
            self._records.clear()
        return records

    def close(self) -> None:
        """Once the flowgraph has stopped."""
        with self._news:
            self._closed = True
            self._news.notify_all()

    def is_swamped(self) -> bool:
        return super().is_swamped() or (self.holds_back and len(self._records) >= _LENGTH)

    def stop(self) -> bool:
        self.ended = True
        return super().stop()

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        for record in self.readable(self.with_queued(pdu, ANGLES), read_pdu):
            if self._live and len(self._records) >= _LENGTH:
                self._dropped += 1
                continue
            skipped = (record.skipped or 0) + self._dropped
            with self._news:
                self._records.append(record._replace(skipped=skipped) if self._dropped else record)
                self._news.notify()
