# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The antennas in each segment of a recording, by the options or else by its metadata."""

import argparse

from ...core.array.geometry import Array
from ...io.recording import Recording, Segment
from . import options


class RecordingArrays:
    """They are steered `offset` Hz from each segment's centre. Making one checks that every segment has an array."""

    def __init__(self, args: argparse.Namespace, recording: Recording, offset: float = 0.0) -> None:
        if recording.elements < 2:
            raise ValueError("it holds one channel, and bearings need two or more: name one file for each element")
        distinct = {_key(segment): segment for segment in recording.signal_segments()}
        self._arrays = {
            key: options.array_for(args, recording, segment, segment.frequency and segment.frequency + offset)
            for key, segment in distinct.items()
        }
        self.all = list(self._arrays.values())

    def of(self, segment: Segment) -> Array:
        return self._arrays[_key(segment)]


def _key(segment: Segment) -> tuple[object, ...]:
    return segment.frequency, segment.positions_m, segment.heights_m
