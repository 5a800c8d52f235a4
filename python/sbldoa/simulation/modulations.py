# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Modulated waveforms for a simulated band. Each is a loop of unit power, whose end runs on into its start.

A `width` is the bandwidth in cycles a sample, and is at most a half.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

LOOP = 2**16
_Modulator = Callable[[np.random.Generator, float], NDArray[Any]]
_CYCLES = np.abs(np.fft.fftfreq(LOOP, 1.0))
_CHIPS = 128  # in a chirp, as at LoRa's spreading factor 7
_SUBCARRIERS = 64


def _filtered(values: NDArray[Any], response: NDArray[Any]) -> NDArray[np.complex128]:
    return np.fft.ifft(np.fft.fft(values) * response)


def _noise(rng: np.random.Generator, width: float) -> NDArray[np.complex128]:
    return np.fft.ifft((rng.normal(size=(LOOP, 2)) @ [1, 1j]) * (width / 2 >= _CYCLES))


def _speech(rng: np.random.Generator, highest: float) -> NDArray[np.float64]:
    """Noise of unit power with the long-term spectrum of a telephone's speech."""
    response = (highest / 10 <= _CYCLES) * (highest >= _CYCLES) / np.hypot(1, 4 * _CYCLES / highest)
    sound = _filtered(rng.normal(size=LOOP), response).real
    return np.asarray(sound / sound.std())


def _symbols(values: Callable[[int], NDArray[Any]], rate: float) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """For each sample, its symbol and how far through that it is."""
    count = max(round(LOOP * rate), 1)
    whole, part = np.divmod(np.arange(LOOP) * count / LOOP, 1)
    return values(count)[whole.astype(int)], part


def _smooth_bits(rng: np.random.Generator, rate: float) -> NDArray[np.float64]:
    """0 and 1 through a Gaussian filter with a bandwidth-time product of 0.5."""
    bits = _symbols(lambda count: rng.integers(2, size=count), rate)[0]
    return _filtered(bits, 0.5 ** (2 * (_CYCLES / rate) ** 2)).real


def _swept(frequencies: NDArray[np.float64]) -> NDArray[np.complex128]:
    cycles = frequencies.cumsum()
    return np.asarray(np.exp(2j * np.pi * (cycles - (cycles[-1] - round(cycles[-1])) * np.arange(LOOP) / LOOP)))


def _chirps(rng: np.random.Generator, width: float) -> NDArray[np.complex128]:
    shifts, part = _symbols(rng.random, width / _CHIPS)
    return _swept(((shifts + part) % 1 - 0.5) * width)


def _quadrature(rng: np.random.Generator, *shape: int) -> NDArray[np.complex128]:
    return np.asarray(1j ** rng.integers(4, size=shape))


def _psk(rng: np.random.Generator, width: float) -> NDArray[np.complex128]:
    """QPSK in root-raised-cosine pulses with a roll-off of 0.25."""
    count = max(round(LOOP * width / 1.25), 1)
    spectrum = np.fft.fft(_quadrature(rng, count))[np.rint(np.fft.fftfreq(LOOP, 1 / LOOP)).astype(int) % count]
    return np.fft.ifft(spectrum * np.cos(np.pi / 2 * np.clip((_CYCLES * LOOP / count - 0.375) / 0.25, 0, 1)))


def _ofdm(rng: np.random.Generator, width: float) -> NDArray[np.complex128]:
    """QPSK subcarriers with a cyclic prefix of an eighth, filtered to their band."""
    size = round(_SUBCARRIERS / width)
    grid = _quadrature(rng, LOOP // size + 1, size) * (np.abs(np.fft.fftfreq(size, 1.0)) <= width / 2)
    symbols = np.fft.ifft(grid)
    return _filtered(np.hstack([symbols[:, -size // 8 :], symbols]).ravel()[:LOOP], width / 2 >= _CYCLES)


_MODULATORS: dict[str, _Modulator] = {
    "carrier": lambda rng, width: np.ones(LOOP),
    "am": lambda rng, width: 1 + 0.3 * _speech(rng, width / 2),
    "fm": lambda rng, width: _swept(_speech(rng, width / 4) * width / 7),
    "ook": lambda rng, width: _smooth_bits(rng, width / 2),
    "fsk": lambda rng, width: _swept((_smooth_bits(rng, width / 2) - 0.5) * width / 2),
    "psk": _psk,
    "chirp": _chirps,
    "ofdm": _ofdm,
    "noise": _noise,
}
MODULATIONS = tuple(_MODULATORS)


def modulated(rng: np.random.Generator, modulation: str, width: float) -> NDArray[np.complex64]:
    wave = _MODULATORS[modulation](rng, width) * np.exp(2j * np.pi * rng.random())
    return np.asarray(wave / np.sqrt(np.mean(np.abs(wave) ** 2)), np.complex64)
