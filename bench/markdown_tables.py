# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Measured figures as Markdown tables, and how they get into the manual."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    """Numbers keep three significant digits."""
    cells = ([cell if isinstance(cell, str) else _number(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *cells))


def publish(tables: dict[str, str], page: Path | None) -> None:
    """Print the tables, and put each between `<!-- table: NAME -->` and `<!-- end -->` on the page. Others stay."""
    for name, text in tables.items():
        print(f"\n## {name}\n\n{text}")
    if page is None:
        return
    filled = re.sub(
        rf"<!-- table: ({'|'.join(map(re.escape, tables))}) -->.*?<!-- end -->",
        lambda found: f"<!-- table: {found[1]} -->\n\n{tables[found[1]]}\n\n<!-- end -->",
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    page.write_text(filled, encoding="utf-8")


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
