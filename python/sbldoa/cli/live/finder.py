# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The part of `sbldoa live` that turns the radio's streams into bearings: a survey, or an estimator."""

import argparse
from collections.abc import Sequence
from typing import Any

from ...blocks.band_survey import band_survey
from ...blocks.channel_selector import channel_selector
from ...blocks.doa_estimator import doa_estimator
from ...core.array.geometry import Array
from ...core.calibration.calibration import Calibration
from ..support import options
from ..support.scope_options import offsets_from, scope_from

_SURVEY_ONLY = ("survey", "watch", "ignore", "min_snr", "resolution")
_ESTIMATOR_ONLY = ("snapshots", "frame", "sources", "estimates_per_second", "keep_dc")


def finder_for(args: argparse.Namespace, frequencies: Sequence[float]) -> "Survey | Frames":
    """The one that the options belong to. If they fit both, a KrakenSDR's whole band is surveyed."""
    surveying, framing = _given(args, _SURVEY_ONLY), _given(args, _ESTIMATOR_ONLY)
    surveying += ["several channels"] * (max(len(args.offset or ()), len(args.bandwidth or ())) > 1)
    framing += ["--method"] * (args.method != "gridless")
    if surveying and framing:
        raise ValueError(f"{framing[0]} is for an estimator's frames, and does not go with {surveying[0]}")
    if surveying or (args.kraken and not (framing or args.offset or args.bandwidth)):
        return Survey(args, frequencies)
    return Frames(args)


def _given(args: argparse.Namespace, names: Sequence[str]) -> list[str]:
    values = {f"--{name.replace('_', '-')}": getattr(args, name) for name in names}
    return [option for option, value in values.items() if value is not None and value is not False]


class Survey:
    offset = 0.0
    """From the centre to where the array's size is judged, in Hz."""

    def __init__(self, args: argparse.Namespace, frequencies: Sequence[float]) -> None:
        self._scope: dict[str, Any] = vars(scope_from(args)) | {"offsets": offsets_from(args)}
        self._max_delay = args.max_delay

    def blocks(self, array: Array, samp_rate: float, calibration: Calibration | None) -> list[Any]:
        """In order. The last has the port `angles`."""
        return [band_survey(array, samp_rate, max_delay=self._max_delay, calibration=calibration, **self._scope)]


class Frames:
    def __init__(self, args: argparse.Namespace) -> None:
        channel = {name: (getattr(args, name) or [None])[0] for name in ("offset", "bandwidth")}
        self._args = argparse.Namespace(**vars(args) | channel)
        self.offset: float = self._args.offset or 0.0

    def blocks(self, array: Array, samp_rate: float, calibration: Calibration | None) -> list[Any]:
        args = self._args
        channel = options.channel_from(args, samp_rate)
        settings: dict[str, Any] = options.estimator_options(args) | {"calibration": calibration}
        estimator = doa_estimator(
            array,
            options.frame_snapshots(args, channel.output_rate if channel else samp_rate) or options.DEFAULT_SNAPSHOTS,
            max_delay=args.max_delay,
            estimates_per_second=args.estimates_per_second,
            **settings,
        )
        if channel is None:
            return [estimator]
        return [channel_selector(array.elements, samp_rate, channel.offset, channel.bandwidth), estimator]
