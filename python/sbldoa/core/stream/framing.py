# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Cuts a stream into frames, however it arrives. Offsets count samples from the stream's start."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from ..estimation.kernel import FrameArray, ScatteredFrames

Channels = Sequence[NDArray[Any]] | NDArray[Any]
"""One row of samples for each element."""

_BATCH_BYTES = 2**18  # what is worth copying, to spare the frame that began in an earlier call a batch of its own


def safe_batch(elements: int, length: int) -> int:
    """As many frames as take about a second if they turn out to be junk, which costs a hundred times the usual.

    A call to the solver cannot be interrupted, and the frames before say nothing of what is coming.
    """
    return max(int(1 / (3e-4 * elements + 1e-7 * elements**2 * length)), 1)


class Frames(NamedTuple):
    offsets: NDArray[np.int64]
    samples: FrameArray
    """(frames, elements, length). It is a view of what was pushed, or else only valid until the framer is next used."""


class Framer:
    """Frames of `length` samples that start `period` apart, to the sample below.

    Frames overlap if the period is the shorter, and samples between them are never copied if it is the longer.
    """

    def __init__(self, elements: int, length: int, period: float) -> None:
        self.position = 0
        """The offset of the next sample that `push` expects."""
        self._store: NDArray[Any] = np.empty((elements, 0), np.complex64)
        self._first = 0  # the offset of the store's first sample
        self._origin = self._index = 0  # the next frame is number `_index`, counting from one at `_origin`
        self._length, self._period = 0, period
        self.reshape(length, period)

    @property
    def start(self) -> int:
        """The offset of the next frame."""
        return self._start_of(self._index)

    def reshape(self, length: int, period: float) -> None:
        """Change the frames, from the one under way. No sample is lost."""
        if (length, period) == (self._length, self._period):
            return
        held = np.asarray(self.unfinished().samples)[0]
        self._origin = self._first = self.position - held.shape[1]
        self._index, self._length, self._period = 0, length, period
        batch = _BATCH_BYTES // (len(held) * held.itemsize)
        self._store = np.empty((len(held), max(length, held.shape[1]) + batch), held.dtype)
        self._store[:, : held.shape[1]] = held

    def restart(self, offset: int) -> None:
        """Drop the frame under way, and start the next at `offset`."""
        self.position = self._first = self._origin = offset
        self._index = 0

    def end_of(self, frames: int) -> int:
        """The offset at which that many more frames are whole."""
        return self._start_of(self._index + frames - 1) + self._length

    def skip(self, until: int) -> int:
        """Give up the frames that would be whole by offset `until`, and return how many they are."""
        count = self._whole_by(until)
        self._index += count
        return count

    def push(self, channels: Channels, first: int, stop: int) -> Frames:
        """Take in samples from `position` towards `stop`, and return the frames that they complete.

        `first` is the offset of the first sample in `channels`. Frames that lie whole in them are not copied, and what
        follows the last of those is left for the next call. Rows that are given apart must each be contiguous.
        """
        if channels[0].itemsize > self._store.itemsize:  # a recording in double precision
            with np.errstate(invalid="ignore"):  # the store's unused part may hold anything
                self._store = self._store.astype(channels[0].dtype)
        if first <= self.start and (whole := self._whole_by(stop)):
            stop = max(self.end_of(whole), self.position)
            frames = self._take(channels, first, stop)
            self.position = self._first = min(self.start, stop)
            self._keep(channels, first, stop)
            return frames
        self._drop_before(min(self.start, stop))
        stop = min(stop, self._first + self._store.shape[1])
        self._keep(channels, first, stop)
        return self._take(self._store, self._first, stop)

    def unfinished(self) -> Frames:
        """What has arrived of the frame under way, which may be nothing."""
        start = min(self.start, self.position)
        return Frames(np.array([start]), self._store[None, :, start - self._first : self.position - self._first])

    def _start_of(self, index: int) -> int:
        return self._origin + math.floor(index * self._period)

    def _whole_by(self, offset: int) -> int:
        index = max(self._index, math.floor((offset - self._length - self._origin) / self._period))
        while self._start_of(index) + self._length <= offset:
            index += 1
        return index - self._index

    def _drop_before(self, offset: int) -> None:
        if offset >= self.position:
            self.position = offset
        elif offset > self._first:
            self._store[:, : self.position - offset] = self._store[
                :, offset - self._first : self.position - self._first
            ]
        self._first = offset

    def _keep(self, channels: Channels, first: int, stop: int) -> None:
        fresh = slice(self.position - first, stop - first)
        room = self._store[:, self.position - self._first : stop - self._first]
        if isinstance(channels, np.ndarray):
            room[:] = channels[:, fresh]
        else:
            for row, channel in zip(room, channels, strict=True):
                row[:] = channel[fresh]
        self.position = stop

    def _take(self, samples: Channels, first: int, stop: int) -> Frames:
        """The frames that are whole by `stop`, out of `samples` that begin at offset `first`."""
        count, span = self._whole_by(stop), slice(self.start - first, stop - first)
        offsets = self._origin + (np.arange(self._index, self._index + count) * self._period).astype(np.int64)
        self._index += count
        chosen = offsets - offsets[:1] if self._period % 1 else slice(0, count * int(self._period), int(self._period))
        starts = max(span.stop - span.start - self._length + 1, 0)
        if isinstance(samples, np.ndarray):
            across, along = samples.strides
            windows = as_strided(samples[:, span], (starts, len(samples), self._length), (along, across, along))
            return Frames(offsets, windows[chosen])
        shape, strides = (starts, self._length), 2 * samples[0].strides
        return Frames(
            offsets, ScatteredFrames(np.ndarray(shape, row.dtype, row[span], 0, strides)[chosen] for row in samples)
        )
