# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes offsets, impulses and broken samples out of a capture whose channels may differ greatly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import robust

_IMPULSE = 4.0  # in median magnitudes of a sample's surroundings; Gaussian noise exceeds it once in 65,000 samples
_SURROUNDINGS = 16  # samples. A burst that fills half of them is signal, not an impulse


def clean(values: NDArray[Any], keep_dc: bool, fewest: int) -> tuple[NDArray[np.complex64], NDArray[np.float64]]:
    """Each channel less its offset and over its median magnitude, with unusable samples as 0; and those medians.

    A channel with under `fewest` usable samples is all 0.
    """
    cleaned, scales = np.zeros(values.shape, np.complex64), np.zeros(len(values))
    for channel, row in enumerate(values):
        samples, usable, scale = robust.normalised(row[None])
        if np.count_nonzero(usable) >= fewest:
            if not keep_dc:
                scale *= robust.subtract(samples, usable, robust.offsets(samples, usable))
            scales[channel] = scale
            cleaned[channel] = _without_impulses(samples[0])
    return cleaned, scales


def _without_impulses(row: NDArray[np.complex128]) -> NDArray[np.complex128]:
    magnitudes = np.abs(row)
    blocks = np.pad(magnitudes, (0, -len(row) % _SURROUNDINGS), "reflect").reshape(-1, _SURROUNDINGS)
    local = np.pad(np.sort(blocks)[:, _SURROUNDINGS // 2], 1)
    level = np.max([local[:-2], local[1:-1], local[2:]], axis=0).clip(1, 1e6)
    return np.where(magnitudes > _IMPULSE * level.repeat(_SURROUNDINGS)[: len(row)], 0, row)
