# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Array geometry and the bearing convention.

Bearings are degrees, clockwise from straight ahead, seen from above. Positions are (x, y) with y
ahead and x to the right. An element at (x, y) wavelengths responds with
exp(+j 2 pi (x sin(bearing) + y cos(bearing))).
"""

from __future__ import annotations

import cmath
import copy
import math
import numbers
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from .coupling import antenna_coupling
from .report import MeasurementReport
from .response import MeasuredResponse, Patterns, ResponseTable, interpolate, plane_waves

SPEED_OF_LIGHT = 299_792_458.0
# kappa, fitted to NEC-2's solutions for 50-ohm loads: half-wave dipoles, and quarter-wave whips on a car's roof
ANTENNAS = {"dipoles": 0.59 - 0.07j, "whips": 0.50 - 0.09j, "uncoupled": 0j}
LINE_NUMBERINGS = ("right-to-left", "left-to-right")
CIRCLE_NUMBERINGS = ("clockwise", "anticlockwise")
_MAX_KAPPA = 1.5  # a resonant dipole into a short circuit has 1
_STRAIGHT = 1e-4  # a line's elements stray from it by less than this share of its length
_IMPLAUSIBLE_SPACING = 8.0  # wavelengths between the closest elements

_Degrees = TypeVar("_Degrees", float, NDArray[np.float64])


def wrap_degrees(angles: _Degrees, centre: float = 0.0) -> _Degrees:
    """The same directions, from 180 below `centre` up to 180 above."""
    return (angles + (180.0 - centre)) % 360.0 - (180.0 - centre)


class Array:
    """An antenna array in the horizontal plane. It never changes once made.

    Give `positions` in wavelengths, or `positions_m` in metres with the signal's `frequency` in Hz.
    Either has shape (elements, 2).

    `antennas` states how the elements couple: "dipoles" (half-wave), "whips" (quarter-wave, on a ground plane),
    "uncoupled", or the number kappa. With None, the solver learns it from the signals.
    """

    def __init__(
        self,
        positions: ArrayLike | None = None,
        *,
        positions_m: ArrayLike | None = None,
        frequency: float | None = None,
        antennas: str | complex | None = None,
    ) -> None:
        given = _one_unit("positions", positions, positions_m)
        self._frequency = checks.positive_or_none("frequency", frequency)
        self._coupling_taps = 0
        self._kappa = _kappa(antennas)
        self._measured: MeasuredResponse | None = None
        points = _points(given)
        self._metres = None if positions_m is None else points.copy()  # as given, so that no retune adds rounding
        if self.in_metres:
            if self._frequency is None:
                raise ValueError("lengths in metres need the signal's frequency in Hz")
            points *= self._frequency / SPEED_OF_LIGHT
        self._place(points)

    @classmethod
    def linear(
        cls,
        elements: int,
        spacing: float | None = None,
        coupling_taps: int = 0,
        *,
        spacing_m: float | None = None,
        frequency: float | None = None,
        numbering: str = "right-to-left",
        antennas: str | complex | None = None,
    ) -> Array:
        """A uniform line across the view, with element 0 at its right-hand end unless `numbering` is "left-to-right".

        `spacing` is in wavelengths (0.5 unless given), `spacing_m` in metres. `coupling_taps` is
        how many neighbours on each side an element couples to, with unknown coefficients.
        """
        elements = checks.whole_number("elements", elements, 2, checks.MAX_ELEMENTS)
        if spacing is None and spacing_m is None:
            spacing = 0.5
        shape = np.column_stack([-_sense(numbering, LINE_NUMBERINGS) * np.arange(elements), np.zeros(elements)])
        line = cls._scaled(shape, "spacing", spacing, spacing_m, frequency)
        return line.with_antennas(antennas).with_coupling(coupling_taps)

    @classmethod
    def circular(
        cls,
        elements: int,
        radius: float | None = None,
        *,
        radius_m: float | None = None,
        frequency: float | None = None,
        numbering: str = "clockwise",
        antennas: str | complex | None = None,
    ) -> Array:
        """A uniform circle with element 0 ahead and the others clockwise from it, or "anticlockwise", seen from above.

        `radius` is in wavelengths, `radius_m` in metres.
        """
        elements = checks.whole_number("elements", elements, 2, checks.MAX_ELEMENTS)
        around = _sense(numbering, CIRCLE_NUMBERINGS) * 2 * np.pi * np.arange(elements) / elements
        shape = np.column_stack([np.sin(around), np.cos(around)])
        return cls._scaled(shape, "radius", radius, radius_m, frequency).with_antennas(antennas)

    @property
    def positions(self) -> NDArray[np.float64]:
        """(elements, 2) in wavelengths, read-only."""
        return self._positions

    @property
    def positions_m(self) -> NDArray[np.float64] | None:
        """(elements, 2) in metres, where the frequency is known."""
        if self._metres is not None:
            return self._metres.copy()
        return None if self._frequency is None else self._positions * (SPEED_OF_LIGHT / self._frequency)

    @property
    def elements(self) -> int:
        return len(self._positions)

    @property
    def coupling_taps(self) -> int:
        return self._coupling_taps

    @property
    def kappa(self) -> complex | None:
        """The coupling that the user has stated, as in `antenna_coupling`, or None if it is to be learnt."""
        return self._kappa

    @property
    def measured(self) -> MeasuredResponse | None:
        """What was measured, at every frequency."""
        return self._measured

    @cached_property
    def table(self) -> ResponseTable | None:
        """A measured array's whole response at its present frequency."""
        return None if self._patterns is None else self._patterns.table(self._positions)

    @property
    def bearing_error(self) -> float:
        """The rms degrees by which a measured array errs beyond what its table's stray explains. Otherwise 0."""
        return 0.0 if self._patterns is None else self._patterns.bearing_error

    @property
    def report(self) -> MeasurementReport | None:
        """How well a measured array is known. Print it."""
        return None if self._measured is None else self._measured.report

    @cached_property
    def _patterns(self) -> Patterns | None:
        return None if self._measured is None else self._measured.at(self._frequency)

    @property
    def frequency(self) -> float | None:
        return self._frequency

    @property
    def in_metres(self) -> bool:
        """Whether the geometry was given in metres, and so follows the frequency."""
        return self._metres is not None

    @property
    def is_line(self) -> bool:
        return self._is_line

    @property
    def broadside(self) -> float | None:
        """The bearing that a line faces. None for any other shape."""
        return sum(self._sector) / 2 if self._is_line else None

    @property
    def sector(self) -> tuple[float, float]:
        """The lowest and highest bearing that can be reported."""
        return self._sector

    @property
    def max_sources(self) -> int:
        """The most real-valued (BPSK, AM) sources that can be resolved; others count double."""
        return min(2 * (self.elements - 2 * self._coupling_taps - 1), checks.MAX_SOURCES)

    @property
    def inner(self) -> Array:
        """The array that is left when `coupling_taps` elements are dropped from each end."""
        taps = self._coupling_taps
        if not taps:
            return self
        metres = None if self._metres is None else self._metres[taps:-taps]
        return self._changed(_coupling_taps=0, _positions=self._positions[taps:-taps], _metres=metres)

    def with_coupling(self, coupling_taps: int) -> Array:
        """The same antennas, each coupled to `coupling_taps` neighbours a side. Needs a uniform line."""
        taps = checks.whole_number("coupling_taps", coupling_taps, 0, checks.MAX_COUPLING_TAPS)
        if self.elements - 2 * taps < 2:
            raise ValueError(
                f"coupling_taps={taps} needs at least {2 * taps + 2} elements, so that two are free "
                f"of edge effects; {self.elements} elements allow at most {(self.elements - 2) // 2}"
            )
        steps = np.diff(self._positions, axis=0)
        if taps and not (self._is_line and np.ptp(steps, axis=0).max() < 0.01 * np.linalg.norm(steps[0])):
            raise ValueError("coupling_taps needs elements that are evenly spaced along a line, and numbered in order")
        return self._changed(_coupling_taps=taps)

    def with_antennas(self, antennas: str | complex | None) -> Array:
        """The same geometry, with its antennas stated as for the constructor."""
        return self._changed(_kappa=_kappa(antennas))

    def with_measured(self, measured: MeasuredResponse | None) -> Array:
        """The same geometry, with this response in place of the model's. It holds the coupling, so no taps remain."""
        return self._changed(_measured=measured, _coupling_taps=0)

    def at_frequency(self, frequency: float) -> Array:
        """The same antennas at another frequency. Geometry given in wavelengths stays as it is."""
        frequency = checks.positive_number("frequency", frequency)
        if not self.in_metres or frequency == self._frequency:
            return self
        retuned = Array(positions_m=self.positions_m, frequency=frequency, antennas=self._kappa)
        return retuned._changed(_coupling_taps=self._coupling_taps, _measured=self._measured)

    def steering(self, angles: ArrayLike) -> NDArray[np.complex128]:
        """(elements, ...) for `angles` in degrees: a measured array's response, or else uncoupled plane waves."""
        if self.table is None:
            return plane_waves(self._positions, angles)
        return np.asarray(np.moveaxis(interpolate(self.table.responses, angles), -1, 0))

    def response(self, angles: ArrayLike) -> NDArray[np.complex128]:
        """`steering`, with the coupling of the antennas where they were stated and not measured."""
        if self._measured is not None or not self._kappa:
            return self.steering(angles)
        return np.asarray(np.tensordot(antenna_coupling(self._positions, self._kappa), self.steering(angles), 1))

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Array) and self._identity == other._identity)

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle leaves out what is cached: a hash holds in one process only."""
        cached = ("table", "_patterns", "_identity", "_hash")
        return {name: value for name, value in vars(self).items() if name not in cached}

    @cached_property
    def _hash(self) -> int:
        return hash(self._identity)

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        geometry = (self._positions + 0.0).tobytes(), self._frequency, self.in_metres
        return *geometry, self._coupling_taps, self._kappa, self._measured and self._measured.digest

    def _changed(self, **fields: object) -> Array:
        changed = copy.copy(self)
        vars(changed).update(fields)
        if changed._coupling_taps and (changed._measured is not None or changed._kappa is not None):
            known = "a measured array" if changed._measured is not None else "an array whose antennas are stated"
            raise ValueError(f"coupling_taps is for unknown coupling, and {known} already has its own")
        return changed

    def __repr__(self) -> str:
        low, high = self._sector
        coupling = f"{self._coupling_taps} coupling taps" if self._kappa is None else f"kappa {self._kappa:.3g}"
        return (
            f"<Array: {self.elements} elements {'in a line' if self._is_line else 'in a plane'}, "
            f"{'measured' if self._measured else coupling}, bearings {low:.4g} to {high:.4g}>"
        )

    @classmethod
    def _scaled(
        cls,
        shape: NDArray[Any],
        name: str,
        wavelengths: float | None,
        metres: float | None,
        frequency: float | None,
    ) -> Array:
        length = _one_unit(name, wavelengths, metres)
        if metres is None:
            return cls(shape * checks.positive_number(name, length), frequency=frequency)
        return cls(positions_m=shape * checks.positive_number(f"{name}_m", length), frequency=frequency)

    def _place(self, points: NDArray[np.float64]) -> None:
        """Adopt positions in wavelengths, and work out which bearings they can tell apart."""
        distances = np.linalg.norm(points[:, None] - points, axis=-1)
        self._check_size(distances)
        points.flags.writeable = False
        self._positions = points
        first, last = np.unravel_index(distances.argmax(), distances.shape)
        along = (points[last] - points[first]) / distances.max()
        across = np.array([-along[1], along[0]])
        self._is_line = bool(np.ptp(points @ across) <= _STRAIGHT * distances.max())
        if not self._is_line:
            self._sector = (-180.0, 180.0)
            return
        faces_back = across[1] < 0 if abs(across[1]) > _STRAIGHT else across[0] < 0
        broadside = math.degrees(math.atan2(*(-across if faces_back else across))) + 0.0
        step = _common_step(points @ along)
        half = 90.0 if step <= 0.5 + 1e-9 else math.degrees(math.asin(0.5 / step))
        self._sector = (broadside - half, broadside + half)
        if half < 90.0:
            checks.warn(
                f"a spacing of {step:.4g} wavelengths is above 0.5, so only the alias-free sector from "
                f"{self._sector[0]:.1f} to {self._sector[1]:.1f} degrees is searched, and an emitter "
                "outside it appears inside it"
                + ("; was a length in centimetres meant?" if step > _IMPLAUSIBLE_SPACING else ""),
                stacklevel=5,
            )

    def _check_size(self, distances: NDArray[np.float64]) -> None:
        apart = np.where(np.eye(len(distances), dtype=bool), np.inf, distances)
        closest = apart.min()
        if closest == 0:
            first, second = np.argwhere(apart == 0)[0]
            raise ValueError(f"elements {first} and {second} have the same position")
        if self.in_metres and closest > _IMPLAUSIBLE_SPACING:
            raise ValueError(
                f"the closest elements are {closest:.3g} wavelengths apart at {self._frequency:.6g} Hz: "
                "were centimetres or millimetres typed as metres?"
            )
        if self.in_metres and distances.max() < 1e-3:
            raise ValueError(
                f"the whole array spans {distances.max():.3g} wavelengths at {self._frequency:.6g} Hz: "
                "was the frequency typed in MHz? Give it in Hz"
            )
        if not 1e-3 <= distances.max() <= checks.MAX_APERTURE:
            raise ValueError(
                f"the array must span 0.001 to {checks.MAX_APERTURE:g} wavelengths, not {distances.max():.3g}"
            )


def require_array(array: object) -> Array:
    if not isinstance(array, Array):
        raise TypeError(f"array must be an sbldoa.Array, not {type(array).__name__}")
    return array


def _kappa(antennas: object) -> complex | None:
    if antennas is None:
        return None
    expected = f"antennas must be {', '.join(map(repr, ANTENNAS))}, a number (kappa) or None, not {antennas!r}"
    if isinstance(antennas, str):
        text = antennas.replace(" ", "").lower()
        try:
            antennas = ANTENNAS[text] if text in ANTENNAS else complex(text)
        except ValueError:
            raise ValueError(expected) from None
    if isinstance(antennas, bool) or not isinstance(antennas, numbers.Complex):
        raise TypeError(expected)
    kappa = complex(antennas)
    if not cmath.isfinite(kappa) or abs(kappa) > _MAX_KAPPA:
        raise ValueError(
            f"kappa must be at most {_MAX_KAPPA} in size, not {antennas}; half-wave dipoles have 0.59-0.07j"
        )
    return kappa


def _sense(numbering: str, choices: tuple[str, str]) -> int:
    """1 for the first of `choices`, and -1 for its mirror image."""
    if numbering not in choices:
        raise ValueError(f"numbering must be {choices[0]!r} or {choices[1]!r} for this shape, not {numbering!r}")
    return 1 if numbering == choices[0] else -1


def _one_unit(name: str, wavelengths: Any, metres: Any) -> Any:
    if (wavelengths is None) == (metres is None):
        raise ValueError(f"give exactly one of {name} (wavelengths) and {name}_m (metres)")
    return metres if wavelengths is None else wavelengths


def _points(given: ArrayLike) -> NDArray[np.float64]:
    points = np.asarray(given)
    if points.dtype.kind not in "iuf":
        raise TypeError(f"positions must be real numbers, not {points.dtype}")
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"positions must have shape (elements, 2), not {points.shape}")
    checks.whole_number("the number of elements", len(points), 2, checks.MAX_ELEMENTS)
    if not np.isfinite(points).all():
        raise ValueError("positions must be finite")
    return points.astype(np.float64)


def _common_step(places: NDArray[np.float64]) -> float:
    """The longest step of which every gap along a line is a multiple, or 0 if it is under 0.5."""
    gaps = np.diff(np.sort(places))
    for parts in range(1, int(2 * gaps.min()) + 1):
        multiples = np.round(gaps * parts / gaps.min())
        step = gaps.sum() / multiples.sum()
        if np.abs(gaps / step - multiples).max() < 0.01:
            return float(step)
    return 0.0
