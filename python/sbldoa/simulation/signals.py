# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Unit-power source waveforms."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Symbols = Callable[[np.random.Generator, int], NDArray[Any]]


def _keyed(points: NDArray[Any]) -> _Symbols:
    alphabet = (points / np.sqrt(np.mean(abs(points) ** 2))).astype(np.complex64)
    return lambda rng, count: alphabet[(rng.random(count, np.float32) * len(alphabet)).astype(np.intp)]


def _gaussian(rng: np.random.Generator, count: int) -> NDArray[np.complex64]:
    return (rng.standard_normal(2 * count, np.float32) * np.float32(0.5**0.5)).view(np.complex64)


_SYMBOLS: dict[str, _Symbols] = {
    "bpsk": _keyed(np.array([-1, 1])),
    "ask": _keyed(np.array([-3, -1, 1, 3])),
    "ook": _keyed(np.array([0, 1])),
    "tone": _keyed(np.array([1])),
    "qpsk": _keyed(np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])),
    "gaussian": _gaussian,
}
COHERENT = "coherent"
SIGNALS = (*_SYMBOLS, COHERENT)
"""The kinds of source. A coherent one is another path of the source listed before it."""
REAL_SIGNALS = ("bpsk", "ask", "ook", "tone")


class Waveform:
    """A user's own samples, scaled to a mean power of 1. They are sent over and over."""

    def __init__(self, samples: ArrayLike) -> None:
        values = np.asarray(samples)
        if values.ndim != 1 or values.dtype.kind not in "iufc":
            raise TypeError(f"each waveform must be one row of numbers, not {values.dtype} of shape {values.shape}")
        values = values.astype(np.complex128)
        if not (np.isfinite(values).all() and values.any()):
            raise ValueError("each waveform must be finite, and not all zeros")
        self.samples = (values / np.sqrt(np.mean(abs(values) ** 2))).astype(np.complex64)
        self.is_real = not values.imag.any()

    def __str__(self) -> str:
        return "own waveform"


class Transmitter:
    """An endless waveform of rectangular pulses, which does not depend on how it is cut into reads."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._symbol, self._owed = np.complex64(0), 0  # the symbol that the last read cut short
        self._sent = 0  # symbols
        self._cycles = 0.0  # the carrier's phase

    def read(
        self, count: int, signal: str | Waveform, samples_per_symbol: int, carrier_offset: float
    ) -> NDArray[np.complex64]:
        """The next `count` samples. `carrier_offset` is in cycles a sample."""
        owed = min(self._owed, count)
        fresh = -((owed - count) // samples_per_symbol)
        if isinstance(signal, Waveform):
            symbols = signal.samples[(self._sent + np.arange(fresh)) % len(signal.samples)]
        else:
            symbols = _SYMBOLS[signal](self._rng, fresh)
        self._sent += fresh
        waveform = np.empty(count, np.complex64)
        waveform[:owed] = self._symbol
        waveform[owed:] = symbols.repeat(min(samples_per_symbol, count))[: count - owed]
        self._owed += len(symbols) * samples_per_symbol - count
        if len(symbols):
            self._symbol = symbols[-1]
        if carrier_offset or self._cycles:
            cycles = self._cycles + carrier_offset * np.arange(count)
            waveform *= phasors((cycles - np.rint(cycles)).astype(np.float32))
            self._cycles = (self._cycles + carrier_offset * count) % 1
        return waveform


def phasors(cycles: NDArray[np.float32]) -> NDArray[np.complex64]:
    """exp(j 2 pi cycles), several times faster than NumPy's complex exponential, which is not vectorised."""
    radians = cycles * np.float32(2 * np.pi)
    result = np.empty(cycles.shape, np.complex64)
    result.real, result.imag = np.cos(radians), np.sin(radians)
    return result
