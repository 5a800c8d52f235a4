# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads one part of a recording as a capture, for the commands that measure something on it."""

from __future__ import annotations

import argparse
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.calibration.calibration import Calibration
from ...core.stream.channel_filter import ChannelFilter
from ...io.formats.errors import blamed_on
from ...io.recording import Recording, Segment
from . import options


class CaptureReader:
    """Gives up to `snapshots` at a time: calibrated, and then filtered to the channel that `args` picks, if any."""

    def __init__(
        self, args: argparse.Namespace, recording: Recording, snapshots: int, calibration: Calibration | None = None
    ) -> None:
        self.recording, self.calibration = recording, calibration
        self.channel = channel = options.channel_from(args, recording.samp_rate)
        self.keep_dc = bool(args.keep_dc or (channel is not None and channel.removes_dc))
        self.length = snapshots if channel is None else snapshots * channel.decimation + 2 * channel.delay
        """How many of the recording's snapshots a whole capture takes."""
        self.length += calibration.span if calibration else 0

    def read(self, segment: Segment, start: int) -> NDArray[Any]:
        """(elements, n) from the recording's snapshot `start`, which lies in `segment`."""
        calibration, part = (
            self.calibration,
            replace(segment, start=start, stop=min(segment.stop, start + self.length)),
        )
        pieces = self.recording.pieces(part, overlap=calibration.span if calibration else 0)
        if calibration is not None:
            with blamed_on(self.recording.name):
                calibration.check(self.recording.elements, segment.frequency)
            pieces = map(calibration.apply, pieces)
        if self.channel is not None:
            pieces = map(ChannelFilter(self.channel, self.recording.elements).process, pieces)
        return np.hstack([np.empty((self.recording.elements, 0), np.complex64), *pieces])
