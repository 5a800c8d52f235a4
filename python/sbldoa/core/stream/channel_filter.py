# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Picking one signal out of a wide band: the filter's design, and the filter."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..blas import one_blas_thread

MAX_DECIMATION = 20_000
STOPBAND_DB = 80.0
_GUARD = 0.25  # the width of each skirt, as a share of the bandwidth
_NOTCH = 0.01  # in radians of the bandwidth: the notch at the receiver's DC is 0.3% of it wide
_PIECE = 8192  # samples that are mixed and filtered at a time, so that they stay in the cache
_ROW = 16  # samples; shorter rows make a poor matrix product


@dataclass(frozen=True)
class Channel:
    """`bandwidth` Hz around `offset` Hz from the centre of a stream of `samp_rate` samples a second.

    The response is flat across the bandwidth, and about `STOPBAND_DB` down from a quarter of the
    bandwidth beyond its edges. The output rate is the lowest at which nothing aliases into it.
    """

    samp_rate: float
    offset: float
    bandwidth: float
    most_decimation: int = MAX_DECIMATION
    """Keeps the output rate up."""

    def __post_init__(self) -> None:
        rate = checks.positive_number("samp_rate", self.samp_rate)
        bandwidth = checks.positive_number("bandwidth", self.bandwidth)
        if not abs(checks.finite_number("offset", self.offset)) + bandwidth / 2 <= rate / 2:
            raise ValueError(
                f"a channel {bandwidth:g} Hz wide at an offset of {self.offset:g} Hz does not fit in the sampled "
                f"band, which reaches {rate / 2:g} Hz to either side of the centre frequency"
            )
        narrowest = rate / (MAX_DECIMATION * (1 + _GUARD))
        if bandwidth < narrowest:
            raise ValueError(
                f"bandwidth must be at least {narrowest:g} Hz at {rate:g} samples a second, not {bandwidth:g}"
            )

    @cached_property
    def decimation(self) -> int:
        return max(1, min(int(self.samp_rate / (self.bandwidth * (1 + _GUARD))), self.most_decimation))

    @property
    def output_rate(self) -> float:
        return self.samp_rate / self.decimation

    @property
    def removes_dc(self) -> bool:
        """Whether the receiver's DC offsets are gone from the output, so that a constant there is a carrier."""
        return self.offset != 0

    @property
    def delay(self) -> int:
        """The filter's delay in input samples: a multiple of the decimation."""
        return len(self.taps) // 2

    @cached_property
    def taps(self) -> NDArray[np.float32]:
        """A Kaiser-windowed low-pass filter with a gain of 1, for the signal once it is moved to 0 Hz."""
        width = self.bandwidth * (1 + _GUARD) / self.samp_rate  # between the middles of the skirts
        if width >= 1:
            return np.ones(1, np.float32)
        # Kaiser's formulas for the order and the window's shape.
        order = (STOPBAND_DB - 7.95) / (2.285 * 2 * math.pi * _GUARD * self.bandwidth / self.samp_rate)
        half = math.ceil(order / 2 / self.decimation) * self.decimation
        taps = np.sinc(width * np.arange(-half, half + 1)) * np.kaiser(2 * half + 1, 0.1102 * (STOPBAND_DB - 8.7))
        return np.asarray(taps / taps.sum(), np.float32)


class Mixer:
    """Moves a channel to 0 Hz with one oscillator for all elements, which keeps them coherent.

    `samp_rate` is the stream's real rate, where that is not quite the channel's.
    """

    def __init__(self, channel: Channel, elements: int, samp_rate: float | None = None) -> None:
        self._step = -channel.offset / (samp_rate or channel.samp_rate)
        self._turns = 0.0
        self._piece = np.exp(2j * np.pi * self._step * np.arange(_PIECE)).astype(np.complex64)
        # Moved off 0 Hz, the receiver's DC offsets would pass for a carrier, unless the filter stops them.
        self._blocks_dc = 0 < abs(channel.offset) < channel.bandwidth * (0.5 + _GUARD)
        self._decay = 1 - _NOTCH * channel.bandwidth / channel.samp_rate
        self._sums = np.zeros((elements + 1, 1), np.complex128)

    def mix(self, rows: Iterable[NDArray[Any]], outputs: Sequence[NDArray[Any]] | NDArray[Any]) -> None:
        """Write the stream's next samples, a row for each element, to as many `outputs` of the same length."""
        count = len(outputs[0])
        starts = np.exp(2j * np.pi * (self._turns + self._step * np.arange(0, count, _PIECE)))
        oscillation = np.outer(starts.astype(np.complex64), self._piece[:count]).ravel()[:count]
        self._turns = (self._turns + self._step * count) % 1.0
        with np.errstate(invalid="ignore", over="ignore"):  # the estimators leave out samples that are not finite
            for row, output in zip(self._without_dc(rows, count) if self._blocks_dc else rows, outputs, strict=True):
                np.multiply(row, oscillation, output)

    def _without_dc(self, rows: Iterable[NDArray[Any]], count: int) -> Iterator[NDArray[Any]]:
        """Each row less its fading mean. Dividing by the weights makes that right from the first sample."""
        shares = 1 / self._fading_sum(-1, np.ones(count)).real
        for element, row in enumerate(rows):
            yield row - shares * self._fading_sum(element, np.where(np.isfinite(row), row, 0))

    def _fading_sum(self, index: int, values: NDArray[Any]) -> NDArray[np.complex128]:
        from scipy.signal import lfilter  # slow to load, and most channels do without it

        sums, self._sums[index] = lfilter([1.0], [1.0, -self._decay], values, zi=self._sums[index])
        return np.asarray(sums)


class ChannelFilter:
    """Runs a `Channel` over one unbroken stream, which may arrive in pieces of any length.

    Only a full filter gives output, so output sample k is centred on input sample
    `channel.delay + k * channel.decimation`. Start a new filter after a gap or a retune.
    """

    def __init__(self, channel: Channel, elements: int, samp_rate: float | None = None) -> None:
        self._mixer = Mixer(channel, elements, samp_rate)
        self._decimation, self._length = channel.decimation, len(channel.taps)
        # The samples are cut into rows, and the taps into as many columns as they span rows. The filter is then one
        # matrix product and a sum along its diagonals. A row gives several outputs, unless that makes it long.
        self._outputs = max(_ROW // self._decimation, 1)
        width = self._outputs * self._decimation
        self._spanned = -(-(self._length + width - self._decimation) // width)
        taps = np.zeros((self._outputs, self._spanned * width), np.float32)
        for output, row in enumerate(taps):
            row[output * self._decimation :][: self._length] = channel.taps
        self._taps = taps.reshape(self._outputs, self._spanned, width).swapaxes(0, 1).reshape(-1, width)
        self._held = np.empty((elements, 0), np.complex64)

    @one_blas_thread()
    def process(self, samples: Sequence[NDArray[Any]] | NDArray[Any]) -> NDArray[np.complex64]:
        """The output that the stream's next samples, a row for each element, complete."""
        piece = max(_PIECE, 4 * self._length)
        with np.errstate(invalid="ignore", over="ignore"):  # the estimators leave out samples that are not finite
            parts = [
                self._filter([row[start : start + piece] for row in samples])
                for start in range(0, len(samples[0]), piece)
            ]
        return np.concatenate([self._held[:, :0], *parts], axis=1)

    def _filter(self, rows: Sequence[NDArray[Any]]) -> NDArray[np.complex64]:
        (elements, before), width = self._held.shape, self._taps.shape[1]
        length = before + len(rows[0])
        count = max((length - self._length) // self._decimation + 1, 0)
        groups = -(-count // self._outputs)
        whole = groups + self._spanned - 1
        held = np.empty((elements, max(length, whole * width)), np.complex64)
        held[:, :before], held[:, length:] = self._held, 0
        self._mixer.mix(rows, held[:, before:length])
        self._held = held[:, count * self._decimation : length]
        if not count:
            return held[:, :0]
        columns = np.ascontiguousarray(held[:, : whole * width].reshape(elements, whole, width).swapaxes(1, 2))
        products = (self._taps @ columns.view(np.float32)).reshape(elements, self._spanned, self._outputs, -1)
        sums = products[:, 0, :, : 2 * groups].copy()
        for row in range(1, self._spanned):
            sums += products[:, row, :, 2 * row : 2 * (row + groups)]
        return np.asarray(sums.view(np.complex64).swapaxes(1, 2).reshape(elements, -1)[:, :count])
