# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Carries a waveform to the array's elements along rays, each with its own bearing, delay and Doppler shift.

Together the rays are a filter for each element, which changes as the array moves. It is worked out at knots on a
fixed grid of samples and interpolated between them, so the result does not depend on how a stream is cut.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.array.geometry import SPEED_OF_LIGHT, Array
from .propagation import STILL, Motion, Multipath
from .signals import phasors

_SCATTERED = 64  # rays, evenly around: their correlation is J0's out to 8 wavelengths
_REACH = 8  # samples on each side of a delay's windowed sinc, which is flat over 80% of the band
_KAISER = 5.0
_KNOTS = 128  # in a cycle of the fastest ray, so that interpolation's spurs are 84 dB down
_LONGEST_STEP = 256  # samples between knots; a short read computes a whole step
_VALUES = 2**18  # in the largest temporary, so that it stays in the cache

Responses = Callable[[NDArray[np.float64], NDArray[np.float64]], NDArray[Any]]
"""(elements, ...) for bearings and elevations in degrees."""


class Course(NamedTuple):
    """The array's `motion`, and where it had got to at the time `since`, when that motion began."""

    motion: Motion = STILL
    since: float = 0.0
    place: complex = 0j
    """Metres ahead of where the stream began, plus j times metres to the right."""
    heading: float = 0.0
    """Radians clockwise, from the first heading."""

    @property
    def at_rest(self) -> bool:
        """Whether the array has never moved."""
        return self.motion == STILL and not (self.place or self.heading)

    def at(self, seconds: Any) -> tuple[Any, Any]:
        """The place and the heading. A steady turn makes an arc, whose chord points half-way round the turn."""
        elapsed = seconds - self.since
        turned = math.radians(self.motion.turn_deg_s) * elapsed
        chord = self.motion.speed_m_s * elapsed * np.sinc(turned / (2 * np.pi))
        return self.place + chord * np.exp(1j * (self.heading + turned / 2)), self.heading + turned

    def changed(self, motion: Motion, seconds: float) -> Course:
        return self if motion == self.motion else Course(motion, seconds, *self.at(seconds))


class Rays(NamedTuple):
    """One value for each ray, the direct one first. Bearings and phases are those at the stream's start."""

    angles: NDArray[np.float64]
    elevations: NDArray[np.float64]
    gains: NDArray[np.complex128]
    delays_s: NDArray[np.float64]


def draw_rays(rng: np.random.Generator, multipath: Multipath, angle: float, elevation: float = 0.0) -> Rays:
    """Scatter and reflections arrive in the array's plane."""
    evenly = (np.arange(_SCATTERED) + 0.5) / _SCATTERED
    angles, phases = 360 * (evenly + rng.random()), np.exp(2j * np.pi * rng.random(_SCATTERED))
    delays = rng.permutation(-np.log(evenly))
    contrast = math.tanh(multipath.k_factor_db * math.log(10) / 20)  # (K - 1) / (K + 1), also where K is infinite
    rays = [(angle, elevation, complex(math.sqrt((1 + contrast) / 2)), 0.0)]
    for reflection, drawn in zip(multipath.reflections, rng.uniform(0, 360, len(multipath.reflections)), strict=True):
        phase = math.radians(drawn if reflection.phase_deg is None else reflection.phase_deg)
        rays.append((reflection.angle, 0.0, cmath.rect(10 ** (reflection.power_db / 20), phase), reflection.delay_s))
    if contrast < 1:
        gains = phases * math.sqrt((1 - contrast) / 2 / _SCATTERED)
        rays += zip(angles, np.zeros(_SCATTERED), gains, delays * multipath.delay_spread_s / delays.std(), strict=True)
    return Rays(*map(np.array, zip(*rays, strict=True)))


class Channel:
    """One emitter's rays, for a waveform of `rate` samples a second on a carrier of `frequency` Hz.

    `array` is as it is at that frequency. A sample needs the waveform from `before` samples earlier to `after` later.
    """

    def __init__(
        self, rays: Rays, course: Course, array: Array, responses: Responses, rate: float, frequency: float
    ) -> None:
        self._rays, self._course, self._responses, self._rate = rays, course, responses, rate
        self._elements = array.elements
        per_metre = frequency / SPEED_OF_LIGHT
        self._towards = per_metre * np.cos(np.radians(rays.elevations)) * np.exp(1j * np.radians(rays.angles))
        self._lags, self._filters = _delay_filters(rays.delays_s * rate)
        self.before, self.after = max(int(self._lags[-1]), 0), max(-int(self._lags[0]), 0)
        swing = abs(math.radians(course.motion.turn_deg_s)) * np.linalg.norm(array.positions, axis=1).max()
        fastest = abs(course.motion.speed_m_s) * per_metre + swing  # Hz
        self._step = max(int(rate / max(_KNOTS * fastest, rate / _LONGEST_STEP)), 1)

    def receive(self, waveform: NDArray[np.complex64], first: int) -> NDArray[np.complex64]:
        """(elements, n) from sample number `first` on. `waveform` has `before` + n + `after` samples."""
        step, count = self._step, len(waveform) - self.before - self.after
        start, skipped = divmod(first, step)
        steps = -(-(skipped + count) // step)
        padded = np.zeros(self.before + steps * step + self.after, np.complex64)
        padded[skipped : skipped + len(waveform)] = waveform
        samples = np.empty((self._elements, steps, step), np.complex64)
        between = (np.arange(step) / step).astype(np.float32)
        batch = max(_VALUES // max(len(self._lags) * step, self._elements * max(self._filters.shape)), 1)
        for done in range(0, steps, batch):
            size = min(batch, steps - done)
            windows = np.lib.stride_tricks.sliding_window_view(padded[done * step :], size * step)
            lagged = windows[self.before - self._lags].reshape(-1, size, step).transpose(1, 0, 2)
            taps = self._taps((start + done + np.arange(size + 1)) * step / self._rate)
            ends = np.concatenate([taps[:-1], np.diff(taps, axis=0)], axis=1) @ lagged
            samples[:, done : done + size] = (ends[:, : self._elements] + between * ends[:, self._elements :]).swapaxes(
                0, 1
            )
        return samples.reshape(self._elements, -1)[:, skipped : skipped + count]

    def _taps(self, seconds: NDArray[np.float64]) -> NDArray[np.complex64]:
        """(times, elements, lags)."""
        rays, (places, headings) = self._rays, self._course.at(seconds)
        cycles = np.outer(places.conj(), self._towards).real
        gains = phasors((cycles - np.rint(cycles)).astype(np.float32)) * rays.gains.astype(np.complex64)
        turned = np.degrees(headings if self._course.motion.turn_deg_s else headings[:1])
        responses = self._responses(rays.angles - turned[:, None], rays.elevations).astype(np.complex64)
        arrivals = (responses.swapaxes(0, 1) * gains[:, None]).reshape(-1, len(rays.gains))
        return np.asarray((arrivals @ self._filters).reshape(len(seconds), self._elements, -1))


def _delay_filters(delays: NDArray[np.float64]) -> tuple[NDArray[np.int_], NDArray[np.complex64]]:
    """The lags, rising, that these delays in samples touch, and the (delays, lags) filters that make them."""
    whole = np.rint(delays).astype(int)
    around = whole[delays != whole, None] + np.arange(-_REACH, _REACH + 1)
    lags = np.union1d(whole, around)
    offsets = lags - delays[:, None]
    window = np.i0(_KAISER * np.sqrt(np.maximum(1 - (offsets / _REACH) ** 2, 0))) / np.i0(_KAISER)
    return lags, (np.sinc(offsets) * window * (abs(offsets) < _REACH)).astype(np.complex64)
