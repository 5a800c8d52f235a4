# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a receiver's channels do to a signal, and how to undo it."""

from __future__ import annotations

import cmath
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..array.geometry import Array
from . import delay_filter
from .rails import keep_rails, rails_of

MAX_DELAY = 1_048_576
"""The most samples by which one channel may lag another."""
FREQUENCY_TOLERANCE = 0.01
"""The relative change of frequency beyond which a calibration is reported as out of place.

Cables that differ by one wavelength drift 3.6 degrees apart over it.
"""
_GAIN_RANGE = 1e15  # keeps the corrections well inside single precision


@dataclass(frozen=True, eq=False, init=False)
class Calibration:
    """Channel i delivers `gains[i] * signal(t - delays[i] - fine_delays[i])`. It never changes once made."""

    gains: NDArray[np.complex128]
    delays: NDArray[np.int64] | None
    """How many whole samples each channel lags, or None if that was not measured."""
    frequency: float | None
    """The radio's centre frequency when it was measured, in Hz."""
    fine_delays: NDArray[np.float64] | None
    """The part of a sample that each channel lags beyond `delays`, or None if none does."""
    coherence: NDArray[np.float64] | None
    """The share of each channel's power that was the common signal, from 0 to 1."""
    phase_std: NDArray[np.float64] | None
    """The standard error in degrees that noise left in each channel's phase."""
    bearing: float | None
    """Of the emitter that it was measured on, or None for a splitter."""
    kappa: complex
    """The antennas' coupling, which was kept out of the gains of a measurement on an emitter."""

    def __init__(
        self,
        gains: ArrayLike,
        delays: ArrayLike | None = None,
        frequency: float | None = None,
        *,
        fine_delays: ArrayLike | None = None,
        coherence: ArrayLike | None = None,
        phase_std: ArrayLike | None = None,
        bearing: float | None = None,
        kappa: complex = 0j,
    ) -> None:
        elements = checks.whole_number("the number of gains", np.size(gains), 2, checks.MAX_ELEMENTS)
        fine = _per_channel("fine_delays", fine_delays, elements, np.float64)
        if fine is not None and abs(fine).max() > 1:
            raise ValueError("fine_delays must be from -1 to 1 sample: give the rest as delays")
        if not (cmath.isfinite(kappa) and cmath.isfinite(bearing or 0)):
            raise ValueError("bearing and kappa must be finite")
        vars(self).update(
            fine_delays=fine if fine is not None and fine.any() else None,
            bearing=None if bearing is None else float(bearing),
            kappa=complex(kappa),
            gains=_per_channel("gains", gains, elements, np.complex128),
            delays=_per_channel("delays", delays, elements, np.int64),
            frequency=checks.positive_or_none("frequency", frequency),
            coherence=_per_channel("coherence", coherence, elements, np.float64),
            phase_std=_per_channel("phase_std", phase_std, elements, np.float64),
        )
        for channel, gain in enumerate(np.abs(self.gains)):
            if not 1 / _GAIN_RANGE <= gain <= _GAIN_RANGE:
                raise ValueError(f"channel {channel} has a gain of {gain:g}, which cannot be undone")
        if max(self.lags) > MAX_DELAY:
            raise ValueError(f"delays may differ by at most {MAX_DELAY} samples, not {max(self.lags)}")

    @property
    def elements(self) -> int:
        return len(self.gains)

    @property
    def gain_db(self) -> NDArray[np.float64]:
        return np.asarray(20 * np.log10(np.abs(self.gains)))

    @property
    def phase_deg(self) -> NDArray[np.float64]:
        return np.asarray(np.angle(self.gains, deg=True))

    @property
    def beacon(self) -> tuple[float, complex] | None:
        """`bearing` and `kappa`, from which the solver can work out what a wrong kappa did to the gains."""
        return None if self.bearing is None else (self.bearing, self.kappa)

    @cached_property
    def lags(self) -> tuple[int, ...]:
        """How many samples each channel lags the earliest one."""
        delays = [0] * self.elements if self.delays is None else self.delays.tolist()
        earliest = min(delays)
        return tuple(delay - earliest for delay in delays)

    @cached_property
    def span(self) -> int:
        """The samples that `apply` uses up: the largest delay less the smallest, and `reach` at each end."""
        return max(self.lags) + 2 * self.reach

    @property
    def reach(self) -> int:
        """How many samples to each side the filters for `fine_delays` need: 16 at most."""
        return self._taps.shape[1] // 2

    @cached_property
    def _taps(self) -> NDArray[np.float64]:
        return np.ones((self.elements, 1)) if self.fine_delays is None else delay_filter.design(self.fine_delays)

    def apply(self, samples: ArrayLike) -> NDArray[Any]:
        """Undo the channels: (..., elements, n) becomes (..., elements, n - span), of the same complex type.

        The output keeps the timing of the earliest channel, less its first `reach` samples. Samples that the
        radio clipped stay recognisable: the gains alone turn them back onto its rails.
        """
        values = np.asarray(samples)
        if values.dtype.kind != "c":
            raise checks.WrongTypeError(f"samples must be complex (I/Q), not {values.dtype}")
        if values.ndim < 2 or values.shape[-2] != self.elements:
            raise ValueError(f"samples must have shape (..., {self.elements} elements, snapshots), not {values.shape}")
        length = self._length_left(values.shape[-1])
        # Products of single-precision numbers are exact in double precision. So the result is the same on
        # each of NumPy's vector paths, and does not depend on how a stream is cut.
        corrections = (1 / self.gains).astype(values.dtype).astype(np.complex128)
        aligned = np.empty((*values.shape[:-1], length), values.dtype)
        with np.errstate(invalid="ignore", over="ignore"):  # the estimators leave out samples that are not finite
            if not self.span:
                return np.asarray(np.multiply(values, corrections[:, None], aligned))
            for channel, lag in enumerate(self.lags):
                row = values[..., channel, lag : lag + length + 2 * self.reach]
                if self.fine_delays is not None and self.fine_delays[channel]:
                    aligned[..., channel, :] = delay_filter.filtered(row, self._taps[channel] * corrections[channel])
                else:
                    row = row[..., self.reach : self.reach + length]
                    np.multiply(row, corrections[channel : channel + 1], aligned[..., channel, :])
            for frame in np.ndindex(values.shape[:-2]) if self.reach else ():
                if rails := rails_of(values[frame]):
                    kept = keep_rails(self.aligned(values[frame]), aligned[frame] * self.gains[:, None], *rails)
                    aligned[frame] = kept * corrections[:, None]
        return aligned

    def aligned(self, values: NDArray[Any]) -> NDArray[Any]:
        """(..., elements, n) of any type, moved as `apply` moves samples but otherwise as they are."""
        return np.stack(self.aligned_rows(np.moveaxis(values, -2, 0)), axis=-2)

    def aligned_rows(self, rows: Iterable[NDArray[Any]]) -> tuple[NDArray[Any], ...]:
        """`aligned` for each element's (..., n), as views."""
        return tuple(
            row[..., lag + self.reach :][..., : self._length_left(row.shape[-1])]
            for row, lag in zip(rows, self.lags, strict=True)
        )

    def _length_left(self, snapshots: int) -> int:
        if self.span and snapshots <= self.span:
            raise ValueError(f"the calibration's delays span {self.span} samples, so {snapshots} snapshots are too few")
        return snapshots - self.span

    def without_delays(self) -> Calibration:
        """The gains alone, for samples that are already aligned."""
        return replace(self, delays=None, fine_delays=None)

    def check(self, elements: int, frequency: float | None = None) -> None:
        """Raise if this is for another number of channels, and warn if it is for another frequency."""
        if elements != self.elements:
            raise ValueError(f"the calibration is for {self.elements} channels, not {elements}")
        if advice := self.frequency_advice(frequency):
            checks.warn(advice, stacklevel=2)

    def frequency_advice(self, frequency: float | None) -> str | None:
        """A sentence for the log if `frequency` is far from where this was measured."""
        if frequency is None or self.frequency is None or abs(frequency / self.frequency - 1) <= FREQUENCY_TOLERANCE:
            return None
        return (
            f"the calibration was measured at {self.frequency / 1e6:.6g} MHz but is used at "
            f"{frequency / 1e6:.6g} MHz: calibrate again at this frequency"
        )

    def report(self) -> str:
        """A table with a line for each channel. A dash stands for what was not measured."""
        whole, fine = self.delays, self.fine_delays
        delays = (whole, "d") if fine is None else (fine if whole is None else whole + fine, ".3f")
        columns = {
            "channel": (np.arange(self.elements), "d"),
            "gain (dB)": (self.gain_db, "+.2f"),
            "phase (deg)": (self.phase_deg, "+.2f"),
            "phase std (deg)": (self.phase_std, ".2f"),
            "delay (samples)": delays,
            "coherence": (self.coherence, ".3f"),
        }
        rows = [
            [
                ("-" if values is None else format(values[i], style)).rjust(len(name))
                for name, (values, style) in columns.items()
            ]
            for i in range(self.elements)
        ]
        return "\n".join("  ".join(row) for row in [list(columns), *rows])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Calibration) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        values = (getattr(self, field.name) for field in fields(self))
        return tuple(tuple(value.tolist()) if isinstance(value, np.ndarray) else value for value in values)


def splitter_advice(array: Array) -> str | None:
    """A sentence for the log if a splitter's calibration may not suit `array`."""
    if array.measured is None or array.measured.receiver_phase is None:
        return None
    return (
        f"the array was measured with channels up to {array.measured.receiver_phase:.0f} degrees apart: if that sweep "
        "was not calibrated, a splitter's calibration takes the receiver out twice, so calibrate on the air instead"
    )


def _per_channel(name: str, given: ArrayLike | None, elements: int, dtype: type[np.number[Any]]) -> NDArray[Any] | None:
    """A read-only copy of one finite number for each channel."""
    if given is None:
        return None
    values = np.asarray(given)
    if dtype is np.int64 and values.dtype.kind == "f" and np.array_equal(values.clip(-1e15, 1e15).round(), values):
        values = values.astype(np.int64)
    if values.dtype.kind == "b" or not np.can_cast(values.dtype, dtype, "same_kind"):
        raise checks.WrongTypeError(
            f"{name} must be {'whole ' if dtype is np.int64 else ''}numbers, one for each channel"
        )
    if values.shape != (elements,):
        raise ValueError(f"{name} must have shape ({elements},), one for each channel, not {values.shape}")
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite")
    values = values.astype(dtype)
    values.flags.writeable = False
    return values
