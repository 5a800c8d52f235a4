# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that narrow a survey, in a recording or live."""

import argparse
import re
from typing import Any

from . import options


def span(text: str) -> tuple[float, float]:
    """Two frequencies such as 433.05M:434.79M, for argparse."""
    low, high = re.split(r"\s*(?::|,|\.\.|(?<=[\dkKMGz]) ?[-–])\s*", text.strip(), maxsplit=1)
    return options.hertz(low), options.hertz(high)


def add_scope_options(parser: argparse.ArgumentParser) -> None:
    """The options of `scope_from`."""
    group = parser.add_argument_group("narrowing the survey", "nothing here is needed")
    for name, meaning in (
        ("--watch", "report only signals in this range"),
        ("--ignore", "leave out those in this one"),
    ):
        group.add_argument(name, type=span, action="append", metavar="LOW:HIGH", help=f"{meaning}; may be repeated")
    group.add_argument("--min-snr", type=options.number, metavar="DB", help="leave out weaker signals")
    group.add_argument("--resolution", type=options.hertz, metavar="HZ", help="the widest that a frequency bin may be")
    meaning = "a fixed channel's distance from the centre frequency; may be repeated"
    group.add_argument("--offset", type=options.hertz, action="append", metavar="HZ", help=meaning)
    meaning = "the fixed channels' width: one for all, or one for each"
    group.add_argument("--bandwidth", type=options.hertz, action="append", metavar="HZ", help=meaning)


def scope_from(args: argparse.Namespace, centre: float | None) -> dict[str, Any]:
    """Keyword arguments for a survey of the band around `centre`."""
    widths = list(args.bandwidth or ())
    offsets = args.offset or [0.0] * bool(widths)
    if offsets and len(widths) not in (1, len(offsets)):
        raise ValueError("--offset needs the channel's width: give one --bandwidth for all, or one for each")
    widths *= len(offsets) if len(widths) == 1 else 1
    return {
        "watch": args.watch or (),
        "ignore": args.ignore or (),
        "channels": [((centre or 0.0) + offset, width) for offset, width in zip(offsets, widths, strict=True)],
        "min_snr_db": args.min_snr,
        "resolution": args.resolution,
    }
