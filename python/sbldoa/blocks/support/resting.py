# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets samples gather between calls of `work`. A radio sends small packets, and a call for each costs too much."""

import time

import pmt

from .guard import Guard, Pmt, guarded_handler

_REST = pmt.intern("rest")


class Resting(Guard):
    """A mixin, listed first. Call `allow_rests` once the block is made."""

    _rest_until = 0.0

    def allow_rests(self) -> None:
        self.listen(_REST, self._on_rest)

    def rest_until(self, moment: float) -> None:
        """Put off the next call of `work` until that `time.monotonic()`.

        The block sleeps in a handler, because a source that has nothing to give waits until its readers leave `work`.
        """
        if moment > time.monotonic():
            self._rest_until = moment
            self.gateway._post(_REST, pmt.PMT_NIL)

    @guarded_handler
    def _on_rest(self, message: Pmt) -> None:
        """GNU Radio visits the ports once between calls of `work`, in any order, so it may have passed the others."""
        time.sleep(max(self._rest_until - time.monotonic(), 0))
        for port, handler in self._inputs:
            while port is not _REST and self.gateway.nmsgs(port):
                handler(self.gateway.delete_head_nowait(port))
