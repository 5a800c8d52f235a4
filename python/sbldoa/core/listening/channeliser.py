# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Cuts one channel out of every element's stream, at a demodulator's rate, a frame at a time.

`ChannelFilter` is exact, and takes nine times as long for a voice at 2.4 MS/s. This one decimates with a short
band-pass filter, which needs no mixing. One Fourier transform then gives the sharp edges, the calibration and the exact
rate. Frames overlap and share no state, so the channel may move between them.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..calibration.calibration import Calibration
from .fitting import MOST_ELEMENTS
from .waveforms import Samples

FRAME_SECONDS = 0.1

_UNITS = 20  # in a frame. Its transform has one more, which is discarded, half at each end
_STAGES = 4  # moving averages. What would alias is 80 dB down at a twelfth of their output rate from the centre
_LEAST_RATES = (96_000, 1.25)  # after them: in Hz, and as a multiple of the output's
_CHUNKS = 8  # of a frame, so that each stays in the cache while it is filtered
_SKIRT = 0.125  # of the width
_LARGEST = 1e12  # of a sample. A larger one, or NaN, counts as zero
_DC_FRAMES = 20  # over which the receiver's DC offsets are averaged


class Channeliser:
    """For streams of `samp_rate`. The output has `rate` samples a second, and `offset` Hz at or near its centre.

    A frame takes `length` samples, and the next begins `hop` later.
    """

    def __init__(
        self, samp_rate: float, rate: int, offset: float, calibration: Calibration, keep_dc: bool = False
    ) -> None:
        self._samp_rate, self._calibration = samp_rate, calibration
        self._elements = elements = min(calibration.elements, MOST_ELEMENTS)
        self._decimation, unit = _plan(samp_rate, max(_LEAST_RATES[0], _LEAST_RATES[1] * rate))
        self._size, self._unit = (_UNITS + 1) * unit, round(rate * FRAME_SECONDS / _UNITS)
        self._rows = -(-self._size // (_STAGES * _CHUNKS))  # of a chunk
        self.hop = _UNITS * unit * self._decimation
        self.length = ((_CHUNKS * self._rows + 1) * _STAGES - 1) * self._decimation + max(calibration.lags)
        self._bin = samp_rate / (self._size * self._decimation)
        self._centre, self._reach = round(offset / self._bin), rate / 2
        self._frames = self._quiet_frames = 0
        self._dc = None if keep_dc else np.zeros(elements, np.complex64)
        averages = reduce(np.convolve, [np.full(self._decimation, 1 / self._decimation)] * _STAGES)
        self._averages = np.pad(averages, (0, _STAGES * self._decimation - len(averages)))
        self._decimated = np.empty((elements, _CHUNKS, self._rows, _STAGES), np.complex64)
        self._shifted = np.empty((elements, (_UNITS + 1) * self._unit), np.complex64)
        self._shaped_for: tuple[float, float] | None = None

    def holds(self, offset: float, width: float) -> bool:
        """Whether that channel fits in the output."""
        return abs(offset - self._centre * self._bin) + width * (0.5 + _SKIRT) <= self._reach

    def frame(self, rows: Sequence[NDArray[Any]], offset: float, width: float) -> Samples:
        """(elements, n) of the channel that is `width` Hz wide at `offset`, from the stream's next frame.

        The next call overwrites it.
        """
        if (offset, width) != self._shaped_for:
            self._shape(offset, width)
        spectra = fft.fft(self._decimate(rows), overwrite_x=True)
        if self._dc is not None and self._bins[0] <= 0 <= self._bins[-1]:
            self._remove_dc(spectra, self._dc)
        # The shift by `_centre` bins starts each frame at phase zero, and must carry on from the last.
        turn = np.complex64(np.exp(2j * np.pi * (self._centre * self._frames % (_UNITS + 1)) / (_UNITS + 1)))
        self._frames += 1
        shifted, response = self._shifted, self._response * turn
        shifted.fill(0)
        for bins, source, target in self._pieces:
            np.multiply(spectra[:, source], response[:, bins], shifted[:, target])
        return np.asarray(fft.ifft(shifted, overwrite_x=True)[:, self._unit // 2 : -(self._unit // 2)])

    def _decimate(self, rows: Sequence[NDArray[Any]]) -> Samples:
        """The filter spans `_STAGES` outputs, so every `_STAGES`th is a product with rows that do not overlap."""
        span = len(self._taps)
        shape, steps = (_CHUNKS, _STAGES, self._rows, span), (self._rows * span, self._decimation, span, 1)
        with np.errstate(invalid="ignore", over="ignore"):
            for row, lag, output in zip(rows, self._calibration.lags, self._decimated, strict=False):
                windows: Samples = np.ndarray(shape, row.dtype, row[lag:], 0, [step * row.itemsize for step in steps])
                np.matmul(windows, self._taps, output.swapaxes(1, 2))
            decimated = self._decimated.reshape(self._elements, -1)[:, : self._size]
            if not all(np.vdot(row, row).real < _LARGEST**2 for row in decimated):
                decimated[~(np.abs(decimated) < _LARGEST)] = 0
        return decimated

    def _remove_dc(self, spectra: Samples, offsets: Samples) -> None:
        """They are learnt only while the rest of the channel is empty, so a signal on 0 Hz keeps its carrier."""
        around = np.arange(2 * self._bins[0], 2 * self._bins[-1] + 1)
        power = (np.abs(spectra.take(around, axis=1, mode="wrap")) ** 2).sum(axis=0)
        if power[self._bins[self._bins != 0] - around[0]].mean() < 2 * np.median(power):
            self._quiet_frames += 1
            offsets += (spectra[:, 0] - offsets) / min(self._quiet_frames, _DC_FRAMES)
        spectra[:, 0] -= offsets

    def _shape(self, offset: float, width: float) -> None:
        self._shaped_for, rate = (offset, width), self._samp_rate
        reach = width * (0.5 + _SKIRT)
        low, high = max(offset - reach, -rate / 2), min(offset + reach, rate / 2)
        self._bins = np.arange(math.floor(low / self._bin) + 1, math.ceil(high / self._bin))
        places, hertz = (
            (self._bins % self._size, (self._bins - self._centre) % self._shifted.shape[1]),
            self._bins * self._bin,
        )
        cuts = np.unique([0, *np.flatnonzero(places[0] * places[1] == 0), len(hertz)]).tolist()
        self._pieces = [  # between the places where either spectrum wraps round
            (slice(start, stop), *(slice(each[start], each[start] + stop - start) for each in places))
            for start, stop in pairwise(cuts)
        ]
        edges = np.sin(np.pi / 2 * np.clip((reach - abs(hertz - offset)) / (width * _SKIRT), 0, 1)) ** 2
        away = (hertz - offset) / rate
        droop = (np.sinc(away * self._decimation) / np.sinc(away)) ** _STAGES
        fine = self._calibration.fine_delays
        advance = 1 if fine is None else np.exp(2j * np.pi * np.outer(fine[: self._elements], hertz / rate))
        gains = self._calibration.gains[: self._elements, None] * self._size / self._shifted.shape[1]
        alike = fine is None and np.all(gains == gains[0])
        self._response = (edges / droop * advance / (gains[:1] if alike else gains)).astype(np.complex64)
        lags = np.arange(len(self._averages)) - _STAGES * (self._decimation - 1) / 2
        self._taps = (self._averages * np.exp(-2j * np.pi * offset / rate * lags)).astype(np.complex64)


def _plan(samp_rate: float, least_rate: float) -> tuple[int, int]:
    """The decimation, and the samples that it leaves in a unit: the largest that keeps the pitch most nearly true."""
    samples, most = samp_rate * FRAME_SECONDS / _UNITS, max(int(samp_rate / least_rate), 1)
    plans = [(decimation, max(round(samples / decimation), 1)) for decimation in range(most, most // 2, -1)]
    return min(plans, key=lambda plan: round(abs(plan[0] * plan[1] / samples - 1), 4))
