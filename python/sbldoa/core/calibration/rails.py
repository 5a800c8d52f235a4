# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a radio's clipped samples recognisable in a calibrated stream."""

import numpy as np
from numpy.typing import NDArray

from .calibration import Calibration

_RAIL = 0.99  # of full scale, which is 1 in GNU Radio; an 8-bit converter's upper rail is 127/128


def apply_keeping_rails(calibration: Calibration, samples: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """`calibration.apply`, such that multiplying by the gains again shows the rails.

    The filters for fine delays would smear them. So clipped samples pass those by, and the rest stay between them.
    """
    output = calibration.apply(samples)
    if not calibration.reach:
        return output
    parts = np.ascontiguousarray(samples).view(np.float32)
    if not _RAIL <= max(parts.max(), -parts.min()) <= 1:
        return output
    raw = calibration.aligned(samples)
    inside = (output * calibration.gains[:, None]).astype(np.complex64).view(np.float32).clip(-_RAIL, _RAIL)
    clipped = np.maximum(abs(raw.real), abs(raw.imag)) >= _RAIL
    return calibration.without_delays().apply(np.where(clipped, raw, inside.view(np.complex64)))
