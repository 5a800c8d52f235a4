# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What is known of an emitter besides its place, in a few words."""

from datetime import datetime, timedelta

from ...core.location.fixes import MISMOUNTED, Fix, Target

_DATED = 1e8, 1e11  # seconds; other times count from a radio's start


def remarks(fix: Fix) -> list[str]:
    said = [f"on {len(fix.frequencies)} frequencies"] * (len(fix.frequencies) > 1)
    if fix.speed is not None:
        said.append(f"moving {fix.speed:.0f} m/s towards {fix.course:.0f}°")
    if fix.first_heard is not None and fix.last_heard is not None:
        first, last = _time(fix.first_heard), _time(fix.last_heard)
        said.append(f"heard {first} to {last.removeprefix(first[: first.find('T') + 1])}")
    return said


def advice(target: Target) -> str:
    """Why there is no fix, and which way to go."""
    if target.reason.startswith(MISMOUNTED):
        return target.reason
    where = "{:.5f}, {:.5f}".format(*target.station)
    return f"{target.reason}. From {where} it lies towards {target.direction:.0f}° ± {target.direction_std:.0f}"


def _time(seconds: float) -> str:
    if not _DATED[0] < seconds < _DATED[1]:
        return f"{seconds:.0f} s"
    return f"{datetime(1970, 1, 1) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"
