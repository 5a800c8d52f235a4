# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a Python block alive for as long as it is connected.

GNU Radio holds only the C++ half of a Python block, and crashes if the other half has been collected, as it may be
after `graph.connect(source, make_block())`. Its remedy is that the flowgraph's object keeps a reference, as GRC's
programs do. A block cannot arrange that, since it is told neither which flowgraph it joins nor when that has gone, and
blocks that were kept for good would keep their buffers. So the four public methods that wire a flowgraph are extended
to keep the reference. Only their documented arguments are relied on.
"""

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any

from gnuradio import gr

_PYTHON_BLOCKS = (gr.basic_block, gr.sync_block, gr.decim_block, gr.interp_block, gr.hier_block2)
_kept_for_good: set[object] = set()


class Kept:
    """A mixin, listed first, for a block that may be connected some other way. It is then kept for good.

    That happens if the program's very first block is made inside `connect`, whose old form is by then in hand.
    """

    _has_flowgraph = False

    def to_basic_block(self) -> Any:
        if not self._has_flowgraph:
            _kept_for_good.add(self)
        return super().__getattr__("to_basic_block")()  # type: ignore[misc]


class HierBlock(Kept, gr.hier_block2):
    """Ours hold Python blocks, which last as long as it does."""


def _keeping(wire: Callable[..., None], joins: bool) -> Callable[..., None]:
    @functools.wraps(wire)
    def wire_and_keep(graph: gr.hier_block2, *ends: Any, **named: Any) -> None:
        chain = [end[0] if isinstance(end, tuple | list) and end else end for end in (*ends, *named.values())]
        chain = [each for each in chain if hasattr(each, "to_basic_block")]
        wires = Counter(each for each in chain + chain[1:-1] if isinstance(each, _PYTHON_BLOCKS) and each is not graph)
        for block in chain:
            if isinstance(block, Kept):
                block._has_flowgraph = True
        kept: Counter[object] = vars(graph).setdefault("_sbldoa_blocks", Counter())
        if joins:
            kept += wires  # first, since a chain that fails half way stays connected that far
        wire(graph, *ends, **named)
        if not joins:
            kept -= wires

    return wire_and_keep


for _name in ("connect", "msg_connect", "disconnect", "msg_disconnect"):
    setattr(gr.hier_block2, _name, _keeping(getattr(gr.hier_block2, _name), joins="disconnect" not in _name))
