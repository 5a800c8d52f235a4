# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The last of the paper's three blocks."""

from typing import Any

from ..core.array.geometry import Array, require_array
from .estimation.estimator_block import EstimatorBlock


class alternating_sbl(EstimatorBlock):
    """Bearings from a snapshot stream, by alternating between the signals and the outliers.

    Snapshots hold one sample for each element of `array`, or twice as many if they are `augmented` by
    `noncircular_augment`. Only then are real-valued signals exploited. After `coupling_removal`, give
    the array's `inner`. Everything else is as for `doa_estimator`.
    """

    def __init__(
        self,
        array: Array,
        snapshots: int,
        sources: int | None = None,
        method: str = "gridless",
        augmented: bool = False,
        max_delay: float | None = None,
        **options: Any,
    ) -> None:
        # Only the original half is read: the solver's real and imaginary parts hold all that its conjugate does.
        super().__init__(
            "alternating_sbl",
            ports=1,
            width=require_array(array).elements * (2 if augmented else 1),
            array=array,
            snapshots=snapshots,
            sources=sources,
            method=method,
            noncircular=bool(augmented),
            max_delay=max_delay,
            **options,
        )
