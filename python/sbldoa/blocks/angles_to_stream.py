# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings as float streams, for the stock sinks that take no messages."""

import math
from collections import deque
from typing import Any

import numpy as np
from gnuradio import gr

from ..core import checks
from .messages import ANGLES, pdu_angles
from .support.guard import Guard, Pmt, guarded, guarded_handler


class angles_to_stream(Guard, gr.sync_block):
    """Turns each PDU on the port `angles` into one sample, in degrees, on each of `emitters` outputs.

    The outputs take the PDU's first bearings: the strongest, or a tracker's oldest. With `sort` those go
    from left to right instead, so that emitters of equal power keep their outputs. An output for which
    the frame has no emitter carries `fill`.
    """

    def __init__(self, emitters: int = 1, fill: float = math.nan, sort: bool = False) -> None:
        self._emitters = checks.whole_number("emitters", emitters, 1, checks.MAX_SOURCES)
        gr.sync_block.__init__(self, "angles_to_stream", None, [np.float32] * self._emitters)
        self._fill, self._sort = float(fill), sort
        self._rows: deque[list[float]] = deque()
        self.listen(ANGLES, self._on_angles)

    def stop(self) -> bool:
        """If a Head downstream has ended this block, its messages would pile up for ever."""
        if self.gateway.detail().done() and not self._all_published():
            self._end_with_publishers()
        return super().stop()

    @guarded
    def work(self, input_items: Any, output_items: Any) -> int:
        count = min(len(self._rows), len(output_items[0]))
        if count:
            columns = np.transpose([self._rows.popleft() for _ in range(count)])
            for output, column in zip(output_items, columns, strict=True):
                output[:count] = column
        return count

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        for angles in self.readable([pdu], pdu_angles):
            row = sorted(angles[: self._emitters]) if self._sort else angles[: self._emitters]
            self._rows.append(row + [self._fill] * (self._emitters - len(row)))

    def _waiting(self) -> int:
        return super()._waiting() + len(self._rows)
