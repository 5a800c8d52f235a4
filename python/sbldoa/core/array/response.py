# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""An array's measured response, and the table that it gives at any frequency.

An element's response is its plane wave times its pattern. The plane wave turns quickly with bearing and frequency
but is known exactly, so only the pattern is stored and interpolated.
"""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .coupling import antenna_coupling

UNMEASURED_STRAY = 0.1  # how far real antennas on a mast or a roof stray from the model of coupled wires
_PHASE_STEP = 0.25  # radians between a table's rows, at which cubics err by 1e-4
_ROWS = 360


class ResponseTable(NamedTuple):
    """The response at one frequency, at the bearings -180 + 360 i / rows."""

    responses: NDArray[np.complex128]  # (rows, elements), smooth in bearing, with a mean power of about 1
    stray: NDArray[np.float64]  # (rows,): the rms relative error to assume of an element's response


def table_bearings(rows: int) -> NDArray[np.float64]:
    return np.linspace(-180.0, 180.0, rows, endpoint=False)


def interpolate(rows: NDArray[Any], angles: ArrayLike) -> NDArray[Any]:
    """Cubics through (rows, ...), which go round the circle as a table's do: (*angles.shape, ...)."""
    place = (np.asarray(angles, dtype=float) + 180.0) * (len(rows) / 360.0)
    below = np.floor(np.nan_to_num(place)).astype(int)
    t = (place - below).reshape(place.shape + (1,) * (rows.ndim - 1))
    before, start, end, after = (rows[(below + step) % len(rows)] for step in (-1, 0, 1, 2))
    inner = (t + 1) * (t - 2) / 2 * ((t - 1) * start - t * end)
    return np.asarray(inner + t * (t - 1) / 6 * ((t + 1) * after - (t - 2) * before))


def plane_waves(positions: NDArray[np.float64], angles: ArrayLike) -> NDArray[np.complex128]:
    """(elements, *angles.shape) for positions in wavelengths and bearings in degrees."""
    theta = np.radians(angles)
    return np.asarray(np.exp(2j * np.pi * np.tensordot(positions, np.array([np.sin(theta), np.cos(theta)]), 1)))


def model_patterns(positions: NDArray[np.float64], kappa: complex, angles: ArrayLike) -> NDArray[np.complex128]:
    """(angles, elements): the patterns of parallel wire antennas, which only their coupling shapes."""
    waves = plane_waves(positions, angles)
    return np.asarray((antenna_coupling(positions, kappa) @ waves * waves.conj()).T)


@dataclass(frozen=True, eq=False)
class MeasuredResponse:
    """Each element's pattern at one or more frequencies: `gains * (model_patterns(kappa) + deviations)`.

    `gains` are what the elements and their receiver add alike at every bearing.
    """

    frequencies: NDArray[np.float64] | None  # (F,) in Hz, rising; None, with F = 1, if the frequency is not known
    kappas: NDArray[np.complex128]  # (F,)
    gains: NDArray[np.complex128]  # (F, elements)
    deviations: NDArray[np.complex128]  # (F, rows, elements)
    stray: NDArray[np.float64]  # (F, rows)

    @cached_property
    def digest(self) -> bytes:
        parts = (self.frequencies, self.kappas, self.gains, self.deviations, self.stray)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts if part is not None)).digest()

    def table(self, positions: NDArray[np.float64], frequency: float | None) -> ResponseTable:
        """The table for elements at `positions`, in wavelengths at `frequency`."""
        centred = positions - positions.mean(axis=0)
        turning = 4 * np.pi**2 * np.linalg.norm(centred, axis=1).max()  # radians of phase in a full circle, at most
        bearings = table_bearings(_ROWS * math.ceil(max(turning / _PHASE_STEP, self.stray.shape[1]) / _ROWS))
        kappa, gains, deviations, stray = self._at(frequency)
        if len(bearings) != len(stray):
            deviations = interpolate(deviations, bearings)
            stray = np.interp(bearings, table_bearings(len(stray)), stray, period=360)
        waves = plane_waves(centred, bearings).T
        responses = gains * (waves @ antenna_coupling(centred, kappa).T + waves * deviations)
        responses /= np.sqrt(np.mean(abs(responses) ** 2))
        responses.flags.writeable = stray.flags.writeable = False
        return ResponseTable(responses, stray)

    def _at(self, frequency: float | None) -> tuple[complex, NDArray[Any], NDArray[Any], NDArray[np.float64]]:
        if self.frequencies is None or frequency is None:
            return self.kappas[0], self.gains[0], self.deviations[0], self.stray[0].copy()
        nearest = int(abs(self.frequencies - frequency).argmin())
        return self.kappas[nearest], self.gains[nearest], self.deviations[nearest], self.stray[nearest].copy()
