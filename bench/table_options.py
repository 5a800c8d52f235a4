# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The command line of a benchmark that makes several tables."""

import argparse
import os
import secrets
from collections.abc import Collection
from pathlib import Path


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """It also holds NumPy, which must not have been imported yet, to one thread."""
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="default: all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--page", type=Path, help="a Markdown page whose marked tables are to be rewritten")
    return parser


def parsed(parser: argparse.ArgumentParser, tables: Collection[str]) -> argparse.Namespace:
    """The options, checked before any work is done. Their `tables` are those to make."""
    args = parser.parse_args()
    if args.page and not args.page.is_file():
        parser.error(f"{args.page} is not a file")
    if unknown := set(args.tables) - set(tables):
        parser.error(f"there is no table {unknown.pop()!r}: choose from {', '.join(tables)}")
    args.tables = args.tables or list(tables)
    print(f"seed {args.seed}")
    return args
