# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Draws the samples of a scene: X = G C A S + noise, with channel gains G and coupling C.

A source with several paths, or heard while moving, goes through its `Channel` in place of its column of A.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core import checks
from .channel import Channel, Course, draw_rays
from .noise import noise_scale, stable_noise
from .propagation import LINE_OF_SIGHT
from .scene import PAPER_SNAPSHOTS, Path, Scene
from .signals import Transmitter

Seed = int | Sequence[int] | None
_PIECE = 16_384  # noise samples drawn at a time, so that the temporaries stay in the cache
_RAYS = 0  # with a source's number, what a generator is for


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

    `scene` may be replaced between reads. The waveforms, carrier phases, channel errors and the
    array's place and heading carry on.
    """

    def __init__(self, scene: Scene, seed: Seed = None) -> None:
        self._entropy = np.random.SeedSequence(seed).entropy
        self._noise = self._generator(0)
        self._tapes: list[_Tape] = []
        self._phases_deg: list[float] = []
        self._made, self._course = 0, Course()
        self.scene = scene

    @property
    def scene(self) -> Scene:
        return self._scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        self._scene = checks.instance("scene", scene, Scene)
        self._paths, elements = scene.paths, scene.array.elements
        for index in range(len(self._tapes), len(self._paths)):
            rng = self._generator(2 + index)
            self._phases_deg.append(rng.uniform(-180, 180))
            self._tapes.append(_Tape(Transmitter(rng)))
        phases = [
            drawn if path.phase_deg is None else path.phase_deg
            for path, drawn in zip(self._paths, self._phases_deg, strict=False)
        ]
        self._amplitudes = _polar(np.array([path.power_db for path in self._paths]), np.array(phases))
        gain, phase = self._generator(1).standard_normal((2, elements))
        self._gains = _polar(scene.gain_error_db * gain, scene.phase_error_deg * phase)
        self._mixing = (self._gains[:, None] * scene.responses() * self._amplitudes).astype(np.complex64)
        self._lay_channels()

    def read(self, snapshots: int) -> Capture:
        """The stream's next samples."""
        snapshots = checks.whole_number("snapshots", snapshots, 0)
        waveforms, heard = np.empty((len(self._paths), snapshots), np.complex64), []
        for index, path in enumerate(self._paths):
            if path.emitter == index:  # its coherent paths follow it
                sent = self._tapes[index].read(snapshots, path, self._before, self._after)
            start = self._before - path.delay
            waveforms[index] = sent[start : start + snapshots]
            if channel := self._channels.get(index):
                heard.append((channel, sent[start - channel.before : start + snapshots + channel.after]))
        samples = self._mixing @ waveforms
        for channel, waveform in heard:
            samples += channel.receive(waveform, self._made)
        self._made += snapshots
        if self._scene.gsnr_db < math.inf:
            self._add_noise(samples)
        if self._scene.converter is not None:
            self._scene.converter.convert(samples)
        return Capture(self._scene, samples, waveforms, self._amplitudes, self._gains)

    def _lay_channels(self) -> None:
        scene, gains = self._scene, self._gains[:, None, None]
        rate, carrier = scene.sample_rate or 1.0, scene.carrier or 0.0  # a scene has those that it needs
        self._course = self._course.changed(scene.motion, self._made / rate)
        self._channels: dict[int, Channel] = {}
        self._before = self._after = 0

        def responses(angles: NDArray[np.float64], elevations: NDArray[np.float64]) -> NDArray[np.complex128]:
            return gains * scene.responses_to(angles, elevations)

        for index, path in enumerate(self._paths):
            self._before = max(self._before, path.delay)
            if not self._course.at_rest or path.multipath != LINE_OF_SIGHT:
                rays = draw_rays(self._generator(_RAYS, index), path.multipath, path.angle, path.elevation)
                rays = rays._replace(gains=rays.gains * self._amplitudes[index])
                channel = self._channels[index] = Channel(rays, self._course, scene.array, responses, rate, carrier)
                self._before = max(self._before, path.delay + channel.before)
                self._after = max(self._after, channel.after)
                self._mixing[:, index] = 0

    def _add_noise(self, samples: NDArray[np.complex64]) -> None:
        alpha, step = self._scene.alpha, _PIECE // len(samples)
        scale = noise_scale(self._scene.gsnr_db, alpha)
        for start in range(0, samples.shape[1], step):
            piece = samples[:, start : start + step]
            piece += stable_noise(self._noise, len(piece), piece.shape[1], alpha, scale)

    def _generator(self, *purpose: int) -> np.random.Generator:
        """Each purpose has its own numbers, so that changing one setting leaves the rest of a scene as it was."""
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=purpose))


class _Tape:
    """A transmitter's waveform, with the part around the present that delayed paths need."""

    def __init__(self, transmitter: Transmitter) -> None:
        self._transmitter = transmitter
        self._past = self._ahead = np.empty(0, np.complex64)

    def read(self, count: int, path: Path, before: int, after: int) -> NDArray[np.complex64]:
        """The next `count` samples, with `before` earlier and at least `after` later ones. Silence precedes them."""
        fresh = max(count + after - len(self._ahead), 0)
        sent = self._transmitter.read(fresh, path.signal, path.samples_per_symbol, path.carrier_offset)
        if before or after or len(self._past) or len(self._ahead):
            past = self._past[max(len(self._past) - before, 0) :]
            sent = np.concatenate([np.zeros(before - len(past), np.complex64), past, self._ahead, sent])
            self._past, self._ahead = sent[count : before + count].copy(), sent[before + count :].copy()
        return sent


def simulate(scene: Scene, snapshots: int = PAPER_SNAPSHOTS, seed: Seed = None) -> Capture:
    """One independent trial of a scene. `seed` is a whole number, or several, such as (run, trial)."""
    return Simulator(scene, seed).read(snapshots)


def _polar(decibels: NDArray[np.float64], degrees: NDArray[np.float64]) -> NDArray[np.complex128]:
    return np.asarray(10 ** (decibels / 20) * np.exp(1j * np.radians(degrees)))
