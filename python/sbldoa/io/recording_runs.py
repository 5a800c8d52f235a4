# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A recording as a stream, which the driver divides as it does a radio's."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from numpy.typing import NDArray

from ..core.array.geometry import Array
from ..core.stream.driver import Driver, Mark, Run
from .recording_segments import Segment, rx_time
from .recording_stream import Recording


def recording_runs(
    recording: Recording,
    segments: Sequence[Segment],
    array_of: Callable[[Segment], Array],
    snapshots: int | None = None,
    overlap: int = 0,
) -> Iterator[tuple[Run, NDArray[Any]]]:
    """Runs of `snapshots` at most, each with its samples and `overlap` more. Offsets are the file's own.

    Each segment is marked as a USRP marks a restart. Even an unknown time is, since that is what marks a break.
    """
    driver, stop = Driver(), None
    for segment in segments:
        start, time = segment.start, rx_time(segment.time or Fraction(0))
        marks = [Mark(start, "time", time), Mark(start, "rate", recording.samp_rate)]
        marks += [Mark(start, "frequency", segment.frequency), Mark(start, "array", array_of(segment))]
        driver.add([*marks, Mark(start, "gap")] if start != stop or recording.frame else marks)
        stop = segment.stop
        for piece in recording.pieces(segment, snapshots, overlap):
            yield (run := driver.run(start, start + piece.shape[1] - overlap)), piece
            start = run.stop
