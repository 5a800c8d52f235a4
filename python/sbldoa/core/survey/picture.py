# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A stretch of the band as a waterfall, with a bearing wherever there is an emitter."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .layout import Layout
from .sightings import Sighting
from .signals import Picture
from .tiles import Tiles


def picture_of(
    tiles: Tiles, edges: NDArray[np.float64], sightings: Sequence[Sighting], layout: Layout, origin: float
) -> Picture:
    """One pixel for each tile. Sample 0 is at `origin` seconds."""
    powers = tiles.sums[..., -tiles.elements :] @ np.ones(tiles.elements, np.float32) / np.maximum(tiles.counts, 1)
    tiny = np.finfo(np.float32).tiny
    snr_db = 10 * (np.log10(powers + tiny) - np.log10(np.median(powers[:, ::7]) + tiny))
    angles, strongest = np.full(powers.shape, np.nan, np.float32), np.zeros(powers.shape)
    for sighting in sightings:
        top, bottom = np.searchsorted(edges, [sighting.start + 1, sighting.stop])
        where = slice(max(top - 1, 0), bottom), sighting.bins
        levels = sighting.energies / (sighting.stop - sighting.start)
        angles[where][levels > strongest[where]] = sighting.angle
        np.maximum(strongest[where], levels, out=strongest[where])
    low, rate = float(layout.hertz(-0.5)), layout.sample_rate
    start, stop = float(edges[0]) / rate, float(edges[-1]) / rate
    return Picture(origin + start, stop - start, low, low + rate, snr_db.astype(np.float32), angles)
