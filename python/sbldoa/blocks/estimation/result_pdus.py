# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A batch of results as PDUs, several times faster than `record_to_pdu` makes them.

Frames whose fields have the same lengths serialise alike but for their numbers. So one ordinary PDU is
serialised as a template, NumPy writes a whole group's numbers into copies of it, and PMT reads each copy
in one call. The entries that the group has in common are made once, and end every frame's dictionary.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pmt
from numpy.typing import NDArray

from ...core.estimation.result import Group, columns, unpack
from ...core.records.record import Record
from ..messages import entries, record_to_pdu
from ..pdu_layout import Layout
from ..support.guard import Pmt

Times = tuple[NDArray[np.int64], NDArray[np.float64]]


class _Template(NamedTuple):
    serialised: bytes
    row: "np.dtype[Any]"
    """A view of its numbers: the result's `fields`, then the offset and the time's two parts."""
    fields: list[slice]
    """Their columns in a packed result."""
    last_entry: int
    empty_fields: tuple[str, ...]


def result_pdus(groups: Sequence[Group], offsets: NDArray[np.int64], times: Times | None, common: Record) -> list[Pmt]:
    """What `record_to_pdu` makes of `frame_records`, in order. `common` has no lists, and its `angles` is ()."""
    pdus: list[Pmt] = [None] * len(offsets)
    for group in groups:
        template = _template(group.lengths, times is not None)
        rows = np.frombuffer(bytearray(template.serialised * len(group.frames)), template.row)
        numbers: list[NDArray[Any]] = [group.table[:, at] for at in template.fields]
        numbers += [stamps[group.frames, None] for stamps in (offsets, *(times or ()))]
        for name, column in zip(template.row.names or (), numbers, strict=True):
            rows[name] = column
        shared, last = _shared_entries(template.empty_fields, common), template.last_entry
        for frame, serialised in zip(group.frames.tolist(), rows.view(f"V{rows.itemsize}").tolist(), strict=True):
            pdus[frame] = pdu = pmt.deserialize_str(serialised)
            pmt.set_cdr(pmt.nthcdr(last, pmt.car(pdu)), shared)
    return pdus


@lru_cache(maxsize=256)
def _template(lengths: tuple[int, ...], timed: bool) -> _Template:
    at = columns(lengths)
    fields = {name: span for name, span in at.items() if span.stop > span.start}
    blank = np.zeros(max(span.stop for span in at.values()) + 2)  # and kappa
    blank[: len(lengths)] = lengths
    own = {name: value for name, value in unpack(blank).as_dict().items() if name in fields or name == "angles"}
    stamps = {"offset": 0, "rx_time": (0, 0.0)} if timed else {"offset": 0}
    example = record_to_pdu(own | stamps)
    layout = Layout(example, entries(pmt.car(example)))
    spans = [span for name in (*fields, *stamps) for span in layout.spans[name]]
    row = np.dtype(
        {
            "names": [str(span.start) for span in spans],
            "formats": [(f">{span.code}", (span.length,)) for span in spans],
            "offsets": [span.start for span in spans],
            "itemsize": len(layout.serialised),
        }
    )
    empty = tuple(name for name in at if name not in own)
    return _Template(layout.serialised, row, list(fields.values()), len(own) + len(stamps) - 2, empty)


@lru_cache(maxsize=256)
def _shared_entries(empty_fields: tuple[str, ...], common: Record) -> Pmt:
    return pmt.car(record_to_pdu(dict.fromkeys(empty_fields, ()) | common.as_dict()))
