# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Time every feature through every interface, on simulated data, beside NumPy root-MUSIC and, if it is
installed, gr-aoa.

python bench/speed.py --quick
python bench/speed.py --page docs/performance.md
"""

import argparse
import os
import secrets
from pathlib import Path

from markdown_tables import publish


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="default: all")
    parser.add_argument("--quick", action="store_true", help="a small part of the work, and so only rough figures")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--page", type=Path, help="a Markdown page whose marked tables are to be rewritten")
    args = parser.parse_args()
    if args.page and not args.page.is_file():
        parser.error(f"{args.page} is not a file")

    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # read as NumPy loads
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from speed_study import flowgraphs, functions, growth, peer
    from speed_study.timing import Workload

    studies = {
        "gr-aoa": peer.flowgraphs,
        "single frames": functions.single_frames,
        "interfaces": flowgraphs.interfaces,
        "sizes": functions.sizes,
        "grid": functions.grid,
        "blocks": flowgraphs.stream_blocks,
        "message blocks": flowgraphs.message_blocks,
        "growth": growth.times,
        "instruction sets": functions.instruction_sets,
        "memory": growth.memory,
    }
    if unknown := set(args.tables) - set(studies):
        parser.error(f"there is no table {unknown.pop()!r}: choose from {', '.join(studies)}")
    print(f"seed {args.seed}")
    work = Workload(args.seed, 0.02, 1) if args.quick else Workload(args.seed, 1.0, 3)
    publish({name: studies[name](work) for name in args.tables or studies}, args.page)


if __name__ == "__main__":
    main()
