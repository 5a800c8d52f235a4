# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Recognises two neighbouring tags' pulses that overlapped in time, which a survey reports as one wider signal."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..records.frequencies import same_frequency
from . import priors


def spans(wide: Any, tag: Any) -> Any:
    """Whether `tag` is periodic, and could be one of two in the other's band. Either may be the whole table."""
    is_within = abs(wide["frequency"] - tag["frequency"]) < wide["bandwidth"]
    return is_within & (wide["bandwidth"] > tag["bandwidth"]) & (tag["period"] > 0)


def is_collision(table: NDArray[Any], row: int) -> bool:
    """Whether this emission is heard only in place of two tags' pulses, and for no longer than those last."""
    each = table[row]
    tags = [tag for tag in table[spans(each, table)] if _stands_in_for(each, tag)]
    return any(
        not same_frequency(one["frequency"], one["bandwidth"], other["frequency"], other["bandwidth"])
        and each["duration"] < 2 * (one["duration"] + other["duration"])
        for one, other in combinations(tags, 2)
    )


def _stands_in_for(each: Any, tag: Any) -> bool:
    """Whether a pulse that the tag has missed was due in each transmission, as far back as its clock can tell."""
    starts, ends = each["starts"][: each["count"]], each["ends"][: each["count"]]
    gaps = ((starts + ends - tag["duration"]) / 2)[:, None] - tag["starts"][: tag["count"]]
    gaps = gaps[np.arange(len(gaps)), abs(gaps).argmin(axis=1)]
    beats = np.rint(gaps / tag["period"])
    leeway = (ends - starts - tag["duration"]) / 2 + 3 * tag["jitter"] * np.sqrt(abs(beats))
    due, known = (beats != 0) & (abs(gaps - beats * tag["period"]) < leeway), abs(beats) <= priors.KEPT
    return bool(known[0] and due[known].all())
