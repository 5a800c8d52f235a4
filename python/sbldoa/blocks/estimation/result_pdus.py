# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A batch of results as PDUs, several times faster than `record_to_pdu` makes them.

Frames whose fields have the same lengths serialise alike but for their numbers. So one ordinary PDU is
serialised as a template, NumPy writes a whole group's numbers into copies of it, and PMT reads each copy
in one call. The entries that the group has in common are made once, and end every frame's dictionary.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pmt
from numpy.typing import NDArray

from ...core.estimation.result import INDEX_FIELDS, Group, columns, unpack
from ..messages import entries, pdu_to_record, record_to_pdu
from ..support.guard import Pmt
from .result_fields import field_values, fill_records

# PMT's serial form is big-endian, and a value's numbers are its last bytes.
_NUMBERS = {"angles": ">f4"} | dict.fromkeys(INDEX_FIELDS, ">i4")
_STAMPS = {"offset": np.dtype(">u8"), "rx_time": np.dtype([("seconds", ">u8"), ("tag", "u1"), ("fraction", ">f8")])}

Times = tuple[NDArray[np.int64], NDArray[np.float64]]


class _Template(NamedTuple):
    serialised: bytes
    layout: "np.dtype[Any]"
    fields: dict[str, slice]
    """The result's fields that it holds, and their columns."""
    last_entry: int
    empty_fields: tuple[str, ...]


def result_pdus(
    groups: Sequence[Group], offsets: NDArray[np.int64], times: Times | None, common: Mapping[str, float | str]
) -> list[Pmt]:
    """One PDU for each frame, in order. `common` holds further entries for all of them."""
    pdus: list[Pmt] = [None] * len(offsets)
    for group in groups:
        template = _template(group.lengths, times is not None)
        rows = np.frombuffer(bytearray(template.serialised * len(group.frames)), template.layout)
        for name, at in template.fields.items():
            rows[name] = group.table[:, at]
        rows["offset"] = offsets[group.frames]
        if times is not None:
            rows["rx_time"]["seconds"], rows["rx_time"]["fraction"] = (part[group.frames] for part in times)
        shared, last = _shared_entries(template.empty_fields, tuple(common.items())), template.last_entry
        for frame, serialised in zip(group.frames.tolist(), rows.view(f"V{rows.itemsize}").tolist(), strict=True):
            pdus[frame] = pdu = pmt.deserialize_str(serialised)
            pmt.set_cdr(pmt.nthcdr(last, pmt.car(pdu)), shared)
    return pdus


def result_records(
    groups: Sequence[Group], offsets: NDArray[np.int64], times: Times | None, common: Mapping[str, float | str]
) -> list[dict[str, Any]]:
    """What `pdu_to_record` would read from each of the `result_pdus`."""
    records: list[dict[str, Any]] = [{}] * len(offsets)
    shared = pdu_to_record(record_to_pdu({"angles": [], **common})) if common else {}
    for group in groups:
        template, fields = _template(group.lengths, times is not None), field_values(group)
        values = {name: fields[name] for name in ("angles", *template.fields)}
        values["angles"] = group.table[:, columns(group.lengths)["angles"]].astype(np.float32).tolist()
        values["offset"] = offsets[group.frames].tolist()
        if times is not None:
            values["rx_time"] = map(list, zip(*(part[group.frames].tolist() for part in times), strict=True))
        values |= {name: repeat(shared[name], len(group.frames)) for name in common}
        fill_records(records, group, values | {name: fields[name] for name in template.empty_fields})
    return records


@lru_cache(maxsize=256)
def _template(lengths: tuple[int, ...], timed: bool) -> _Template:
    at = columns(lengths)
    fields = {name: span for name, span in at.items() if span.stop > span.start}
    blank = np.zeros(max(span.stop for span in at.values()) + 2)  # and kappa
    blank[: len(lengths)] = lengths
    record = {name: value for name, value in unpack(blank).as_dict().items() if name in fields or name == "angles"}
    record |= {"offset": 0, "rx_time": (0, 0.0)} if timed else {"offset": 0}
    pdu = record_to_pdu(record)
    serialised = pmt.serialize_str(pdu)

    ends = {"angles": len(serialised)}
    for name, value in entries(pmt.car(pdu)).items():
        entry = pmt.serialize_str(pmt.intern(name)) + pmt.serialize_str(value)
        ends[name] = serialised.index(entry) + len(entry)
    types: dict[str, np.dtype[Any]] = {name: kind for name, kind in _STAMPS.items() if name in record}
    types |= {name: np.dtype((_NUMBERS.get(name, ">f8"), (span.stop - span.start,))) for name, span in fields.items()}
    layout = np.dtype(
        {
            "names": list(types),
            "formats": list(types.values()),
            "offsets": [ends[name] - kind.itemsize for name, kind in types.items()],
            "itemsize": len(serialised),
        }
    )
    return _Template(serialised, layout, fields, len(record) - 2, tuple(name for name in at if name not in record))


@lru_cache(maxsize=256)
def _shared_entries(empty_fields: tuple[str, ...], common: tuple[tuple[str, float | str], ...]) -> Pmt:
    return pmt.car(record_to_pdu({"angles": [], **dict(common), **{name: [] for name in empty_fields}}))
