# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a block alive for as long as its flowgraph.

GNU Radio holds only the C++ half of a Python block, and crashes if the other half has been collected, as it may be
after `graph.connect(source, make_block())`. Nothing tells a block which flowgraph it joins, but `connect` calls the
block's `to_basic_block`, so the flowgraph is on the call stack then. It is recognised there by public types and
method names alone, and that this works is tried out once. If it does not, blocks are kept until the program ends.
"""

import functools
import inspect
import traceback
import warnings
from collections import Counter
from typing import Any

from gnuradio import gr

_CHANGES = {"connect": 1, "msg_connect": 1, "disconnect": -1, "msg_disconnect": -1}
_kept_for_good: set[object] = set()


def tie_to_flowgraph(block: object) -> None:
    """Call it from `to_basic_block`. Outside `connect`, `disconnect` and their like for messages it does nothing."""
    if _can_tie():
        _tie(block)
    else:
        _kept_for_good.add(block)


class HierBlock(gr.hier_block2):
    """A hierarchical block that its flowgraph keeps alive, and with it the Python blocks inside."""

    def to_basic_block(self) -> Any:
        tie_to_flowgraph(self)
        return self._impl.to_basic_block()


def _tie(block: object) -> None:
    """The flowgraph counts the block's connections, and lets go of it with the last."""
    if (call := _wiring_call()) is not None:
        graph, change = call
        kept = _kept_by(graph)
        kept[block] += change
        if kept[block] <= 0:
            del kept[block]


def _kept_by(graph: gr.hier_block2) -> Counter[object]:
    kept: Counter[object] = vars(graph).setdefault("_sbldoa_blocks", Counter())
    return kept


def _wiring_call() -> tuple[gr.hier_block2, int] | None:
    """The flowgraph that is being wired, and whether it gains (1) or loses (-1) a connection."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__") != gr.hier_block2.__module__ or not frame.f_code.co_argcount:
            continue
        graph = frame.f_locals[frame.f_code.co_varnames[0]]
        names = [
            frame.f_code.co_name,
            *(value.__name__ for value in frame.f_locals.values() if inspect.isfunction(value)),
        ]
        if isinstance(graph, gr.hier_block2) and (changes := [_CHANGES[name] for name in names if name in _CHANGES]):
            return graph, changes[0]
    return None


def _empty(name: str) -> gr.hier_block2:
    return gr.hier_block2(name, gr.io_signature(0, 0, 0), gr.io_signature(0, 0, 0))


class _Probe:
    def __init__(self) -> None:
        self._block = _empty("probe")
        self._block.message_port_register_hier_in("in")
        self._block.message_port_register_hier_out("out")

    def to_basic_block(self) -> Any:
        _tie(self)
        return self._block.to_basic_block()


@functools.cache
def _can_tie() -> bool:
    graph, one, other = _empty("graph"), _Probe(), _Probe()
    graph.connect(one)
    graph.msg_connect(one, "out", other, "in")
    if _kept_by(graph) == {one: 2, other: 1}:
        return True
    warnings.warn(
        f"GNU Radio {gr.version()} connects blocks in a way that gr-sbldoa does not know, so its blocks keep their "
        "memory until the program ends: please report this",
        stacklevel=1,
    )
    return False
