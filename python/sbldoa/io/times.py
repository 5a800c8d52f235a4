# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Dates as recorders, GPS receivers and people write them."""

import re
from contextlib import suppress
from datetime import datetime
from fractions import Fraction

_ISO = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d)(?::(\d\d(?:\.\d+)?))?(?:([+-]\d\d):?(\d\d)?)?Z?", re.IGNORECASE)


def unix_time(text: str, name: str = "the time") -> Fraction:
    """Seconds since 1970, in UTC unless a zone is given. Every digit is kept; `datetime` stops at microseconds."""
    if match := _ISO.fullmatch(text.strip()):
        with suppress(ValueError):
            minute = datetime.fromisoformat(f"{match[1]}{match[3] or '+00'}:{match[4] or '00'}")
            return int(minute.timestamp()) + Fraction(match[2] or 0)
    raise ValueError(f"{name} is {text!r}: write it like 2027-01-31T12:00:00.5Z")
