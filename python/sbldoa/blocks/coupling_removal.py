# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The paper's selection matrix as a block."""

from typing import Any

from ..core import checks
from ..core.array.coupling import select
from ..core.array.geometry import Array
from .support.guard import guarded
from .support.snapshot_block import SnapshotBlock


class coupling_removal(SnapshotBlock):
    """Drops `taps` elements from each end of a line array's snapshots (Eq. 3 of Jian et al.).

    The elements that remain all have the same neighbours, so mutual coupling only scales each source.
    Snapshots of `elements` go in and snapshots of `elements - 2 * taps` come out, with their tags.
    """

    def __init__(self, elements: int, taps: int) -> None:
        self._taps = checks.whole_number("taps", taps, 0, checks.MAX_COUPLING_TAPS)
        array = Array.linear(elements, coupling_taps=taps)
        super().__init__("coupling_removal", array.elements, array.inner.elements)

    @guarded
    def work(self, input_items: Any, output_items: Any) -> int:
        output_items[0][:] = select(input_items[0].T, self._taps).T
        return len(output_items[0])
