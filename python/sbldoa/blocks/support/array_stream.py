# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The scheduler's side of a block that takes a stream for each element, and gives one for each."""

import time
from typing import Any

import numpy as np
from gnuradio import gr
from gnuradio.gr.gateway import py_io_signature
from numpy.typing import NDArray

from .buffers import LargeBuffers, items_in
from .guard import guarded
from .resting import Resting

Rows = list[NDArray[np.complex64]]

_BUFFER_BYTES = 2**23  # for all inputs together: enough that a radio need not wait for a calibration's measurement
_GATHERING_TIME = 0.003  # seconds


class ArrayStream(Resting, LargeBuffers, gr.basic_block):
    """A subclass gives `_work`, may write fewer samples than it reads, and passes tags on itself."""

    def __init__(self, name: str, elements: int, optional_outputs: bool = False) -> None:
        outputs = py_io_signature(0 if optional_outputs else elements, elements, [np.complex64])
        gr.basic_block.__init__(self, name, [np.complex64] * elements, outputs)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.reserve_input(items_in(_BUFFER_BYTES, elements * gr.sizeof_gr_complex))
        self.reserve_output(elements, self._input_items // 2)
        self.allow_rests()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    @guarded
    def general_work(self, input_items: Any, output_items: Any) -> int:
        waiting = min(map(len, input_items))
        count = min([waiting, *map(len, output_items)])
        produced = self._work([row[:count] for row in input_items], output_items)
        self.consume_each(count)
        if count == waiting < self._input_items // 16:
            self.rest_until(time.monotonic() + _GATHERING_TIME)
        return produced

    def _work(self, inputs: Rows, outputs: Rows) -> int:
        """Use up `inputs`, which are of one length, and return how many samples went to each of `outputs`."""
        raise NotImplementedError
