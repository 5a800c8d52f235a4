# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The paper's augmentation as a block."""

from typing import Any

from ..core import checks
from ..core.array.coupling import augment
from .support.guard import guarded
from .support.snapshot_block import SnapshotBlock


class noncircular_augment(SnapshotBlock):
    """Puts each snapshot's reversed conjugate before it (Eq. 6 of Jian et al.).

    Snapshots of `elements` go in and snapshots of `2 * elements` come out, with their tags.
    """

    def __init__(self, elements: int) -> None:
        elements = checks.whole_number("elements", elements, 2, checks.MAX_ELEMENTS)
        super().__init__("noncircular_augment", elements, 2 * elements)

    @guarded
    def work(self, input_items: Any, output_items: Any) -> int:
        output_items[0][:] = augment(input_items[0].T).T
        return len(output_items[0])
