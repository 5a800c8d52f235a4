# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Draws the samples of a band.

Each emitter is made at a low rate of its own, and its spectrum is set into the band's, steered bin by bin. One
inverse transform for each element then gives the samples, of which the overlapping ends are discarded.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ..core import checks
from .band import Band, Emitter
from .modulations import LOOP, modulated
from .signals import phasors
from .simulator import Seed

_SIZE = 2**16  # of a transform
_MARGIN = _SIZE // 16
_HOP = _SIZE - 2 * _MARGIN
_LEAST_BINS = 512  # of an emitter's transform


class BandSimulator:
    """An endless stream of one band. A seed fixes it, however it is cut into reads.

    `band` may be replaced between reads, as when emitters move. The change shows within 57,344 samples.
    """

    def __init__(self, band: Band, seed: Seed = None) -> None:
        self._entropy = np.random.SeedSequence(seed).entropy
        self._rng = self._generator(0)
        self._sources: list[_Source] = []
        self._loops: dict[tuple[int, str, float], NDArray[np.complex64]] = {}
        self._made = 0
        self.band = band
        self._left = np.empty((band.array.elements, 0), np.complex64)

    @property
    def band(self) -> Band:
        return self._band

    @band.setter
    def band(self, band: Band) -> None:
        if not isinstance(band, Band):
            raise TypeError(f"band must be a Band, not {type(band).__name__}")
        self._band, known, self._loops, self._sources = band, self._loops, {}, []
        for index, emitter in enumerate(band.emitters):
            width = emitter.bandwidth / band.sample_rate
            bins = min(max(2 ** math.ceil(math.log2(2 * width * _SIZE)), _LEAST_BINS), _SIZE)
            key = index, emitter.modulation, width * _SIZE / bins
            self._loops[key] = known[key] if key in known else modulated(self._generator(2 + index), *key[1:])
            self._sources.append(_Source(band, emitter, self._loops[key], bins))
        offsets, images = np.exp(2j * np.pi * self._generator(1).random((2, band.array.elements, 1)))
        self._offsets = (offsets * 10 ** ((band.noise_db + band.dc_offset_db) / 20)).astype(np.complex64)
        self._images = (images * 10 ** (band.image_db / 20)).astype(np.complex64)
        decibels = band.noise_db - band.droop_db * (2 * np.fft.fftfreq(_SIZE, 1.0)) ** 8
        self._passband = (10 ** (decibels / 20)).astype(np.float32)

    def read(self, count: int) -> NDArray[np.complex64]:
        """The stream's next (elements, count) samples."""
        samples = np.empty((len(self._left), checks.whole_number("count", count, 0)), np.complex64)
        done = 0
        while done < count:
            if not self._left.size:
                self._left = self._draw()
            step = min(count - done, self._left.shape[1])
            samples[:, done : done + step], self._left = self._left[:, :step], self._left[:, step:]
            done += step
        return samples

    def _draw(self) -> NDArray[np.complex64]:
        from scipy import fft  # slow to load, and scenes do without it

        band, rng = self._band, self._rng
        # Gaussian noise by Box and Muller's method, which in single precision is twice as fast as NumPy's own.
        uniform = rng.random((2, len(self._left), _SIZE), np.float32)
        spectra = phasors(uniform[0]) * np.sqrt(np.log(1 - uniform[1]) * np.float32(-_SIZE))
        for source in self._sources:
            source.add_to(spectra, self._made - _MARGIN)
        if count := rng.poisson(band.impulses_per_second * _HOP / band.sample_rate):
            impulses = np.zeros_like(spectra)
            waves = band.array.response(rng.uniform(-180, 180, count)) * 10 ** (rng.uniform(30, 50, count) / 20)
            impulses[:, _MARGIN + rng.integers(_HOP, size=count)] = waves
            spectra += fft.fft(impulses, overwrite_x=True)
        spectra *= self._passband
        samples: NDArray[np.complex64] = fft.ifft(spectra, overwrite_x=True)[:, _MARGIN:-_MARGIN]
        if self._images.any():
            samples += self._images * samples.conj()
        self._made += _HOP
        samples += self._offsets
        return samples

    def _generator(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=(purpose,)))


class _Source:
    """An emitter whose `loop` is sampled so slowly that a transform of it has `bins`."""

    def __init__(self, band: Band, emitter: Emitter, loop: NDArray[np.complex64], bins: int) -> None:
        self._emitter, self._loop, self._rate = emitter, loop, band.sample_rate
        self._step = _SIZE // bins
        self._shift = round(emitter.offset / band.sample_rate * _SIZE)
        own = np.rint(np.fft.fftfreq(bins, 1 / bins)).astype(int)
        self._places = (own + self._shift) % _SIZE
        array, tuner = band.array, band.frequency or band.array.frequency
        response = array.response([emitter.angle])
        if tuner is not None and array.in_metres:
            array = array.at_frequency(tuner + emitter.offset)
            ahead = array.positions @ [math.sin(math.radians(emitter.angle)), math.cos(math.radians(emitter.angle))]
            detuning = own * band.sample_rate / _SIZE / (tuner + emitter.offset)
            response = array.response([emitter.angle]) * np.exp(2j * np.pi * np.outer(ahead, detuning))
        taper = np.sin(np.pi / 2 * np.clip(2 - 4 * np.abs(own) / bins, 0, 1)) ** 2 if bins < _SIZE else 1
        amplitude = 10 ** (emitter.snr_db / 20) * math.sqrt(emitter.bandwidth / band.sample_rate)
        self._response = (response * taper * amplitude * self._step).astype(np.complex64)

    def add_to(self, spectra: NDArray[np.complex64], first: int) -> None:
        """Add its part of the transform whose first sample is number `first`."""
        emitter, places = self._emitter, np.arange(0, _SIZE, self._step)
        since = (first + places) / self._rate - emitter.start
        within = since if emitter.period == math.inf else np.where(since < 0, since, since % emitter.period)
        ramp = min(4 * self._step / self._rate, emitter.duration / 4)
        level = np.clip(np.minimum(within, emitter.duration - within) / ramp, 0, 1)
        if not level.any():
            return
        cycles = emitter.offset / self._rate * (first + places) - self._shift * places / _SIZE
        wave = self._loop[(first + places) // self._step % LOOP] * phasors((cycles % 1).astype(np.float32))
        spectrum = np.fft.fft(wave * level**2 * (3 - 2 * level)).astype(np.complex64)
        for row, part in zip(spectra, self._response * spectrum, strict=True):
            row[self._places] += part
