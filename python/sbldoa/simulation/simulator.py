# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Draws the samples of a scene: X = G C A S + noise, with channel gains G and coupling C."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core import checks
from .noise import noise_scale, stable_noise
from .scene import PAPER_SNAPSHOTS, Scene
from .signals import Transmitter

Seed = int | Sequence[int] | None
_PIECE = 16_384  # noise samples drawn at a time, so that the temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class Capture:
    """Samples, and the truth behind them."""

    scene: Scene
    samples: NDArray[np.complex64]
    """(elements, snapshots)."""
    waveforms: NDArray[np.complex64]
    """(sources, snapshots): what was sent, at unit power and with its carrier offset."""
    amplitudes: NDArray[np.complex128]
    """Each source's magnitude and carrier phase at position (0, 0)."""
    gains: NDArray[np.complex128]
    """Each channel's gain error, which scales the signals but not the noise."""


class Simulator:
    """An endless stream of one scene. A seed fixes it, however it is cut into reads.

    `scene` may be replaced between reads. The waveforms, carrier phases and channel errors carry on.
    """

    def __init__(self, scene: Scene, seed: Seed = None) -> None:
        self._entropy = np.random.SeedSequence(seed).entropy
        self._noise = self._generator(0)
        self._transmitters: list[Transmitter] = []
        self._phases_deg: list[float] = []
        self._held: dict[int, NDArray[np.complex64]] = {}
        self.scene = scene

    @property
    def scene(self) -> Scene:
        return self._scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        if not isinstance(scene, Scene):
            raise TypeError(f"scene must be a Scene, not {type(scene).__name__}")
        self._scene, self._paths, elements = scene, scene.paths, scene.array.elements
        for index in range(len(self._transmitters), len(self._paths)):
            rng = self._generator(2 + index)
            self._phases_deg.append(rng.uniform(-180, 180))
            self._transmitters.append(Transmitter(rng))
        phases = [
            drawn if path.phase_deg is None else path.phase_deg
            for path, drawn in zip(self._paths, self._phases_deg, strict=False)
        ]
        self._amplitudes = _polar(np.array([path.power_db for path in self._paths]), np.array(phases))
        gain, phase = self._generator(1).standard_normal((2, elements))
        self._gains = _polar(scene.gain_error_db * gain, scene.phase_error_deg * phase)
        self._mixing = (self._gains[:, None] * scene.responses() * self._amplitudes).astype(np.complex64)

    def read(self, snapshots: int) -> Capture:
        """The stream's next samples."""
        snapshots = checks.whole_number("snapshots", snapshots, 0)
        waveforms = np.empty((len(self._paths), snapshots), np.complex64)
        for index, path in enumerate(self._paths):
            if path.emitter == index:
                transmitter = self._transmitters[index]
                waveforms[index] = transmitter.read(
                    snapshots, path.signal, path.samples_per_symbol, path.carrier_offset
                )
            else:
                waveforms[index] = self._delayed(index, waveforms[path.emitter], path.delay)
        samples = self._mixing @ waveforms
        if self._scene.gsnr_db < math.inf:
            self._add_noise(samples)
        return Capture(self._scene, samples, waveforms, self._amplitudes, self._gains)

    def _add_noise(self, samples: NDArray[np.complex64]) -> None:
        alpha, step = self._scene.alpha, _PIECE // len(samples)
        scale = noise_scale(self._scene.gsnr_db, alpha)
        for start in range(0, samples.shape[1], step):
            piece = samples[:, start : start + step]
            piece += stable_noise(self._noise, len(piece), piece.shape[1], alpha, scale)

    def _delayed(self, index: int, waveform: NDArray[np.complex64], delay: int) -> NDArray[np.complex64]:
        """The waveform after `delay` samples that were held back from earlier reads, or silence at first."""
        held = self._held.get(index, waveform[:0])
        joined = np.concatenate([np.zeros(max(delay - len(held), 0), np.complex64), held[:delay], waveform])
        self._held[index] = joined[len(waveform) :].copy()
        return np.asarray(joined[: len(waveform)])

    def _generator(self, purpose: int) -> np.random.Generator:
        """Each purpose has its own numbers, so that changing one setting leaves the rest of a scene as it was."""
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=(purpose,)))


def simulate(scene: Scene, snapshots: int = PAPER_SNAPSHOTS, seed: Seed = None) -> Capture:
    """One independent trial of a scene. `seed` is a whole number, or several, such as (run, trial)."""
    return Simulator(scene, seed).read(snapshots)


def _polar(decibels: NDArray[np.float64], degrees: NDArray[np.float64]) -> NDArray[np.complex128]:
    return np.asarray(10 ** (decibels / 20) * np.exp(1j * np.radians(degrees)))
