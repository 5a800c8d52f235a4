# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that narrow a survey, in a recording or live."""

from __future__ import annotations

import argparse
import re
from typing import TYPE_CHECKING

from . import options

if TYPE_CHECKING:
    from ...core.survey.scope import Scope


def span(text: str) -> tuple[float, float]:
    """Two frequencies such as 433.05M:434.79M, for argparse."""
    low, high = re.split(r"\s*(?::|,|\.\.|(?<=[\dkKMGz]) ?[-–])\s*", text.strip(), maxsplit=1)
    return options.hertz(low), options.hertz(high)


def add_scope_options(parser: argparse.ArgumentParser) -> None:
    """The options of `scope_from` and `offsets_from`."""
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


def scope_from(args: argparse.Namespace) -> Scope:
    from ...core.survey.scope import Scope

    return Scope(args.watch or (), args.ignore or (), min_snr_db=args.min_snr, resolution=args.resolution)


def offsets_from(args: argparse.Namespace) -> list[tuple[float, float]]:
    """The fixed channels, as (offset, bandwidth)."""
    widths = list(args.bandwidth or ())
    offsets = args.offset or [0.0] * bool(widths)
    if offsets and len(widths) not in (1, len(offsets)):
        raise ValueError("--offset needs the channel's width: give one --bandwidth for all, or one for each")
    widths *= len(offsets) if len(widths) == 1 else 1
    return list(zip(offsets, widths, strict=True))
