# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The part of `sbldoa live` that turns the radio's streams into bearings: a survey, or an estimator."""

import argparse
from typing import Any

from ..blocks.band_survey import band_survey
from ..blocks.channel_selector import channel_selector
from ..blocks.doa_estimator import doa_estimator
from ..core.array.geometry import Array
from ..core.calibration.calibration import Calibration
from . import options

_ESTIMATOR_ONLY = ("offset", "bandwidth", "snapshots", "frame", "sources", "estimates_per_second", "keep_dc")


def finder(args: argparse.Namespace, array: Array, samp_rate: float, calibration: Calibration | None) -> list[Any]:
    """The blocks, in order. The last has the port `angles`."""
    given = [name for name in _ESTIMATOR_ONLY if getattr(args, name) is not None and getattr(args, name) is not False]
    given += ["method"] * (args.method != "gridless")
    if args.survey and given:
        raise ValueError(f"--{given[0].replace('_', '-')} is for an estimator's frames, and does not go with --survey")
    if args.survey or (args.kraken and not given):
        return [band_survey(array, samp_rate, max_delay=args.max_delay, calibration=calibration)]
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
