# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A simulated site for the tests of measured arrays: coupled dipoles on unequal cables, beside a pole."""

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.music import music

from receivers import noise

FREQUENCY = 433e6
CIRCLE = sbldoa.Array.circular(5, radius_m=0.24, frequency=FREQUENCY)
LINE = sbldoa.Array.linear(4, spacing_m=0.31, frequency=FREQUENCY)
AROUND = np.arange(-180, 180, 10)
_POLE = np.array([0.55, 0.4])  # metres
_CABLES = np.array([0, 0.05, -0.03, 0.08, -0.06, 0.02])  # metres


def site_response(array, bearings, frequency=FREQUENCY):
    """(elements, bearings)"""
    wavenumber, theta = 2 * np.pi * frequency / 299_792_458, np.radians(np.atleast_1d(bearings))
    reach = np.linalg.norm(array.positions_m - _POLE, axis=1)[:, None]
    at_pole = np.exp(1j * wavenumber * _POLE @ [np.sin(theta), np.cos(theta)])
    scattered = 0.2 / np.sqrt(reach) * np.exp(-1j * wavenumber * reach) * at_pole
    direct = array.with_antennas("dipoles").at_frequency(frequency).response(np.degrees(theta))
    return np.exp(-1j * wavenumber * _CABLES[: array.elements, None]) * (direct + scattered)


def heard(rng, array, bearings, frequency=FREQUENCY, snapshots=512, level=0.03):
    """One capture, with an emitter at each of `bearings`."""
    response = site_response(array, bearings, frequency)
    return response @ noise(rng, response.shape[1], snapshots) + level * noise(rng, array.elements, snapshots)


def sweep(rng, array, bearings, frequency=FREQUENCY, **options):
    return [heard(rng, array, bearing, frequency, **options) for bearing in bearings]


def worst_error(measured, array, bearings, frequency=FREQUENCY, gains=1):
    """Of MUSIC on `measured`, in degrees, with no noise."""
    responses = (np.reshape(gains, (-1, 1)) * site_response(array, bearings, frequency)).T
    found = [music(response[:, None], measured.at_frequency(frequency), 1)[0] for response in responses]
    return abs((np.subtract(found, bearings) + 180) % 360 - 180).max()
