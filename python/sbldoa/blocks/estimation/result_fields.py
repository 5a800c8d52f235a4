# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What `Result.as_dict` gives, for a whole batch. A column at a time, it costs a tenth."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from ...core.estimation.result import INDEX_FIELDS, SCALAR_FIELDS, Group, columns


def field_values(group: Group) -> dict[str, Iterable[Any]]:
    """For each field, its values in the group's frames. The frames share one list for a field that is empty."""
    values: dict[str, Iterable[Any]] = {}
    for name, at in columns(group.lengths).items():
        part = group.table[:, at]
        if not part.size:
            values[name] = repeat([], len(part))
        elif name in SCALAR_FIELDS:
            values[name] = part[:, 0].tolist()
        elif name in INDEX_FIELDS:
            values[name] = part.astype(np.int64).tolist()
        else:
            values[name] = (part.reshape(len(part), -1, 2) if name == "coupling" else part).tolist()
    return values


def fill_records(records: list[dict[str, Any]], group: Group, values: dict[str, Iterable[Any]]) -> None:
    """Put a record with these `values` at the place of each of the group's frames."""
    names = tuple(values)
    for frame, row in zip(group.frames.tolist(), zip(*values.values(), strict=True), strict=True):
        records[frame] = dict(zip(names, row, strict=False))
