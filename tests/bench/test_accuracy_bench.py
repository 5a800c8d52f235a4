# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The comparison with MUSIC still runs, and NEC-2's waves come from where it says."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_tiny_run_fills_its_own_tables_and_leaves_the_others(tmp_path):
    page, other = tmp_path / "page.md", "<!-- table: other -->\n\nkept\n\n<!-- end -->\n"
    page.write_text(f"<!-- table: random scenes --><!-- end -->\n{other}<!-- table: dipoles --><!-- end -->\n")
    command = [sys.executable, ROOT / "bench" / "accuracy.py", "--trials", "3", "--page", page]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    filled, rows = page.read_text(encoding="utf-8"), re.compile(r"^\|.*", re.MULTILINE)

    assert rows.findall(filled) == rows.findall(printed)
    assert other in filled
    for name in ("a perfect array", "circle of 5, one emitter", "line of 4, one emitter"):
        assert float(re.search(rf"\| {name} \| ([\d.]+)°", printed)[1]) < 0.5
