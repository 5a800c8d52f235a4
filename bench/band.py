# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Survey random simulated bands on random arrays, beside MUSIC on each transmission cut out by hand.

python bench/band.py --bands 5
python bench/band.py --page docs/survey.md
"""

import argparse
import os
import secrets
from pathlib import Path

from markdown_tables import publish


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bands", type=int, default=20, help="for each row (default: 20)")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--page", type=Path, help="a Markdown page whose marked tables are to be rewritten")
    args = parser.parse_args()
    if args.page and not args.page.is_file():
        parser.error(f"{args.page} is not a file")

    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # read as NumPy loads
    from band_study import scores

    print(f"seed {args.seed}")
    publish({"bands": scores.random_bands(args.seed, args.bands), "block": scores.block(args.seed)}, args.page)


if __name__ == "__main__":
    main()
