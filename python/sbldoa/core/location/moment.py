# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""When a record's bearings were taken."""

from collections.abc import Mapping
from typing import Any


def moment_of(record: Mapping[str, Any]) -> float | None:
    """Its `rx_time` in seconds, or the middle of a surveyed signal."""
    if "rx_time" not in record:
        return None
    return float(sum(record["rx_time"]) + record.get("duration", 0.0) / 2)
