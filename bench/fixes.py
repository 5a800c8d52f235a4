# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures the locator on random, simulated scenes: its accuracy, and its cost in time and memory."""

import argparse
import logging
from pathlib import Path

import numpy as np

from fix_study import accuracy, cost
from markdown_tables import publish

TABLES = {
    "towns": (accuracy.in_towns, 1, 100),
    "fixes": (accuracy.in_the_open, 1, 300),
    "time": (accuracy.in_time, 1, 100),
    "live": (cost.live, 1, 60),
    "week": (cost.week, 5, 86_400),
    "growth": (cost.growth, 50, 30_000),
}
"""How each is measured, and its size in a quick run and in a whole one."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)} (default: all)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="too few trials to judge by")
    parser.add_argument("--page", type=Path, help="the page whose tables to fill")
    args = parser.parse_args()
    logging.disable(logging.WARNING)  # the estimator remarks on the towns' multipath
    tables = {}
    for name in args.tables or TABLES:
        measure, quick, whole = TABLES[name]
        tables[name] = measure(np.random.default_rng(args.seed), quick if args.quick else whole)
    publish(tables, args.page)


if __name__ == "__main__":
    main()
