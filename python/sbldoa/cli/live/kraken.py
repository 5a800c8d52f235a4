# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A KrakenSDR as the radio of `sbldoa live`."""

import argparse
from collections.abc import Sequence
from typing import Any

from ...blocks.kraken_source import kraken_source
from ...core.array.geometry import Array
from ...io.calibration_file import as_calibration
from ...io.kraken import header
from ...io.kraken.client import reachable
from ...io.kraken.protocol import DATA_PORT

_USRP_ONLY = ("args", "subdev", "antenna", "sync", "lo_offset", "separate_lo", "calibrate", "calibrations")
_GAIN = 20.7  # dB; Heimdall starts at 0, where it hears next to nothing


class KrakenRadio:
    """Heimdall keeps the channels in step, so --calibration is only for what lies before them, such as cables."""

    ELEMENTS: int | None = 5
    LINE_NUMBERING = header.LINE_NUMBERING
    SAMP_RATE = 2.4e6
    DWELL = 10.0

    def __init__(self, args: argparse.Namespace, array: Array, frequencies: Sequence[float]) -> None:
        if given := [name for name in _USRP_ONLY if getattr(args, name) is not None]:
            raise ValueError(f"--{given[0].replace('_', '-')} is for a USRP, and does not go with --kraken")
        self._frequencies = [reachable(frequency) for frequency in frequencies]
        host, port = args.kraken
        gain = _GAIN if args.gain is None else args.gain
        self._source = kraken_source(host, frequencies[0], gain, array.elements, port=port or DATA_PORT)
        self._step = 0
        self.chain: list[Any] = [self._source]
        self.samp_rate: float = args.sample_rate or self.SAMP_RATE
        self.calibration = as_calibration(args.calibration)

    def tune(self, step: int) -> None:
        self._step = step
        self._source.set_frequency(self._frequencies[step])

    def has_settled(self) -> bool:
        return self._source.frequency == self._frequencies[self._step]

    def check(self) -> None:
        """The source logs its own troubles, and tries again."""

    def check_heard(self) -> None:
        if not self._source.frames:
            raise OSError("no usable frame came from the KrakenSDR")
