# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The radio's analogue-to-digital converter."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core import checks


@dataclass(frozen=True, kw_only=True)
class Converter:
    """Clips I and Q each at full scale, and rounds them to `bits`."""

    full_scale_db: float = 0.0
    """The power of a carrier that just reaches it; 0 dB is magnitude 1."""
    bits: int | None = None
    """The levels run evenly from minus to plus full scale, as an RTL-SDR's do. None does not round."""

    def __post_init__(self) -> None:
        checks.number_within("full_scale_db", self.full_scale_db, -200, 200)
        if self.bits is not None:
            checks.whole_number("bits", self.bits, 1, 20)

    def convert(self, samples: NDArray[np.complex64]) -> None:
        """In place."""
        rails, full = samples.view(np.float32), 10 ** (self.full_scale_db / 20)
        np.clip(rails, -full, full, out=rails)
        if self.bits is not None:
            half = (2**self.bits - 1) / 2
            rails[...] = (np.floor(rails * np.float32(half / full)) + np.float32(0.5)) * np.float32(full / half)
