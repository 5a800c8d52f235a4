# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns the faults that results show into sentences for a log, each said once."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .result import LAST_COLUMNS, Group, Result, Results, columns

STALE_ARRAY_ERROR = 0.2
"""The `array_error` above which the channels count as uncalibrated: about 11 degrees of phase."""
STRONG_DC_DB = 10.0
"""How far above the noise floor a DC offset is worth a word."""

CLIPPING = "the radio is clipping, which bends bearings and invents signals: lower its gain"

_CHANNEL_FAULTS = {
    "dead_channels": "is dead and is left out: check its antenna, cable and gain",
    "inverted_channels": "is inverted (180 degrees out of phase) and is turned back: calibrate the array",
    "unsynchronised_channels": "is out of step with the others and is left out: calibrate the array",
}
_POOR_FIT = (
    f"the channels fit the array model poorly (array_error above {STALE_ARRAY_ERROR}), so angle_std is wider: "
    "the calibration is missing or stale, the geometry is wrong, or multipath is strong"
)
_STRONG_DC = (
    "a strong constant (DC) offset is ignored: if it is a carrier at exactly 0 Hz, tune off-centre or set keep_dc"
)


class Advisor:
    """Remembers what it has said about one stream.

    One odd frame in a million is no fault, so a fault must show in `patience` frames in a row, or in every
    frame so far.
    """

    def __init__(self, patience: int = 4) -> None:
        self._patience = patience
        self._frames = 0
        self._said: set[str] = set()
        self._runs: dict[str, int] = {}

    def review(self, results: Results) -> list[str]:
        """The advice that the stream's next results call for and that has not been given yet."""
        shown: dict[str, NDArray[np.bool_]] = {}
        for group in results.groups():
            for line, rows in _advice(group):
                if line not in self._said and rows.any():
                    shown.setdefault(line, np.zeros(len(results), bool))[group.frames[rows]] = True
        self._frames += len(results)
        earlier, self._runs, news = self._runs, {}, []
        for line, frames in shown.items():
            runs = np.diff([-1 - earlier.get(line, 0), *np.flatnonzero(~frames), len(frames)]) - 1
            self._runs[line] = int(runs[-1])
            if runs.max() >= min(self._patience, self._frames):
                news.append(line)
        self._said.update(news)
        return news


def needs_advice(result: Result) -> bool:
    """A quick test of one result, before the cost of a review."""
    faults = len(result.dead_channels) + len(result.inverted_channels) + len(result.unsynchronised_channels)
    return bool(
        faults
        or result.clipped_fraction
        or result.array_error > STALE_ARRAY_ERROR
        or result.dc_offset_db > result.noise_db + STRONG_DC_DB
    )


def _advice(group: Group) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Each line that might apply, and the group's frames to which it does."""
    at, table = columns(group.lengths), group.table
    for name, fault in _CHANNEL_FAULTS.items():
        if at[name].stop > at[name].start:
            for channel in np.unique(table[:, at[name]]):
                yield f"channel {channel:.0f} {fault}", (table[:, at[name]] == channel).any(axis=1)
    yield _POOR_FIT, table[:, at["array_error"].start] > STALE_ARRAY_ERROR
    yield CLIPPING, table[:, LAST_COLUMNS["clipped_fraction"].start] > 0
    yield _STRONG_DC, table[:, at["dc_offset_db"].start] > table[:, at["noise_db"].start] + STRONG_DC_DB
