# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""An array's measured response, and the table that it gives at any frequency.

An element's response is its plane wave times its pattern. The plane wave turns quickly with bearing and frequency
but is known exactly, so only the pattern is stored and interpolated.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .coupling import antenna_coupling
from .report import MeasurementReport

UNMEASURED_STRAY = 0.1  # how far real antennas on a mast or a roof stray from the model of coupled wires
FREQUENCY_SCALE = 0.15  # turns the wave from a scatterer a wavelength away by about a radian
ROWS = 360
_PHASE_STEP = 0.25  # radians between a table's rows, at which cubics err by 1e-4
_MATCHED = 30.0  # degrees between the channels' mean phases, which matched antennas and cables stay within
_NO_SPAN = 1e-3  # a relative span of frequencies that is too narrow to show a trend


class ResponseTable(NamedTuple):
    """The response at one frequency, at the bearings -180 + 360 i / rows."""

    responses: NDArray[np.complex128]  # (rows, elements), smooth in bearing, each row with a mean power of 1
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


def matern(distance: NDArray[np.float64]) -> Any:
    """Matern's 5/2 correlation. It suits scatterers at every distance, the farther the fainter."""
    scaled = np.sqrt(5) * abs(distance)
    return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)


class Patterns(NamedTuple):
    """The elements' patterns at one frequency: `gains * (model_patterns(kappa) + deviations)`."""

    kappa: complex
    gains: NDArray[np.complex128]
    """What the antennas, their cables and any uncalibrated receiver add alike at every bearing."""
    deviations: NDArray[np.complex128]
    """(rows, elements), at a table's bearings."""
    stray: NDArray[np.float64]
    """(rows,), as in a table."""
    bearing_error: float = 0.0
    """The rms error in degrees that the measurement showed beyond what `stray` explains."""

    def table(self, positions: NDArray[np.float64]) -> ResponseTable:
        """The table for elements at `positions` in wavelengths. Its phases are referred to their centroid."""
        centred, deviations, stray = positions - positions.mean(axis=0), self.deviations, self.stray.copy()
        turning = 4 * np.pi**2 * np.linalg.norm(centred, axis=1).max()  # radians of phase in a full circle, at most
        bearings = table_bearings(ROWS * math.ceil(max(turning / _PHASE_STEP, len(stray)) / ROWS))
        if len(bearings) != len(stray):
            deviations = interpolate(deviations, bearings)
            stray = np.interp(bearings, table_bearings(len(stray)), stray, period=360)
        waves = plane_waves(centred, bearings).T
        responses = self.gains * (waves @ antenna_coupling(centred, self.kappa).T + waves * deviations)
        responses /= np.sqrt(np.mean(abs(responses) ** 2, axis=1, keepdims=True))  # no capture shows the common gain
        responses.flags.writeable = stray.flags.writeable = False
        return ResponseTable(responses, stray)


@dataclass(frozen=True, eq=False)
class MeasuredResponse:
    """Patterns at one or more frequencies, and between them by kriging over the frequency's logarithm.

    Far from them the deviations fade, which leaves the model, and the stray grows.
    """

    patterns: tuple[Patterns, ...]
    frequencies: tuple[float, ...] | None = None
    """In Hz and rising, one for each of `patterns`. None for a single one, whose frequency is not known."""
    frequency_scale: float = FREQUENCY_SCALE
    """The relative change of frequency over which the deviations change altogether."""
    report: MeasurementReport | None = None
    calibrated: bool = False
    """Whether the receiver is known to have been kept out of the patterns."""

    @cached_property
    def receiver_phase(self) -> float | None:
        """The degrees by which the channels' phases differ, if that looks like an uncalibrated receiver's doing."""
        spread = max(abs(np.angle(np.outer(each.gains, each.gains.conj()), deg=True)).max() for each in self.patterns)
        return None if self.calibrated or spread <= _MATCHED else float(spread)

    @cached_property
    def digest(self) -> bytes:
        parts = [self.frequencies or (), self.frequency_scale, *(part for each in self.patterns for part in each)]
        return hashlib.sha256(b"".join((np.asarray(part, complex) + 0).tobytes() for part in parts)).digest()

    def at(self, frequency: float | None) -> Patterns:
        if self.frequencies is None or frequency is None:
            return self.patterns[0]
        if frequency in self.frequencies:
            return self.patterns[self.frequencies.index(frequency)]
        kappas, gains, deviations, stray, bearing_errors = self._stacked
        likeness = matern(np.log(np.divide(self.frequencies, frequency)) / self.frequency_scale)
        weights = self._precision @ likeness
        shares = (weights**2 + 1e-30) / np.sum(weights**2 + 1e-30)
        trend = self._gain_trend(frequency)
        return Patterns(
            kappas.mean() + weights @ (kappas - kappas.mean()),
            np.exp(trend + weights @ gains),
            np.tensordot(weights, deviations, 1),
            np.sqrt(shares @ stray**2 + max(1 - weights @ likeness, 0) * self._unknown),
            math.sqrt(shares @ bearing_errors**2),
        )

    def varying(self) -> NDArray[np.complex128]:
        """(frequencies, ...): all that is kriged, as relative changes of an element's response."""
        _, gains, deviations, _, _ = self._stacked
        return np.asarray((deviations + gains[:, None]).reshape(len(gains), -1))

    @cached_property
    def _unknown(self) -> float:
        return max(float(np.mean(abs(self.varying()) ** 2)), UNMEASURED_STRAY**2)

    @cached_property
    def _precision(self) -> NDArray[np.float64]:
        return np.asarray(np.linalg.inv(frequency_correlation(self.frequencies or (), self.frequency_scale)))

    @cached_property
    def _stacked(self) -> list[NDArray[Any]]:
        """Each field of the patterns over frequency, with the gains as logarithms less their trend."""
        fields = [np.array(values) for values in zip(*self.patterns, strict=True)]
        fields[1] = self._log_gains - [self._gain_trend(frequency) for frequency in self.frequencies or ()]
        return fields

    @cached_property
    def _log_gains(self) -> NDArray[np.complex128]:
        gains = np.array([patterns.gains for patterns in self.patterns])
        return np.asarray(np.log(abs(gains)) + 1j * np.unwrap(np.angle(gains), axis=0))

    def _gain_trend(self, frequency: float) -> NDArray[np.complex128]:
        """Cables of unequal length turn the phases in proportion to the frequency."""
        middle = np.mean(self.frequencies or ())
        offsets = np.divide(self.frequencies or (), middle) - 1
        slopes = offsets @ self._log_gains.imag / (offsets @ offsets + _NO_SPAN**2)
        return np.asarray(self._log_gains.mean(axis=0) + 1j * slopes * (frequency / middle - 1))


def frequency_correlation(frequencies: Sequence[float], scale: float) -> NDArray[np.float64]:
    logs = np.log(frequencies)
    return np.asarray(matern(np.subtract.outer(logs, logs) / scale) + 1e-9 * np.eye(len(logs)))
