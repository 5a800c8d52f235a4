# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The header of a Heimdall frame, and the clock that a run of them defines.

A frame is 1024 bytes of header, as in Heimdall's `iq_header.h`, then each channel's complex64 samples in turn.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction

import numpy as np

SYNC = struct.pack("<I", 0x2BF7B95A)
SAMPLE = np.dtype("<c8")
MAX_CHANNELS = 32
MAX_FRAME_BYTES = 1 << 28
"""Six times the usual frame."""

_LAYOUT = struct.Struct("<4sI20xI8xQQQI4xQ4xI12xII128sII4xI768xI")
LINE_NUMBERING = "left-to-right"
"""How Kraken's guides wire a line of antennas to the channels."""
HEADER_BYTES = _LAYOUT.size
_VERSION = 7
_MAX_HERTZ = 10**11
_MAX_MILLISECONDS = 10**14
_JITTER = Fraction(1, 10)  # seconds; the host reads its clock once for each USB transfer, which is about this long


class FrameType(IntEnum):
    DATA = 0
    DUMMY = 1
    RAMP = 2
    CALIBRATION = 3
    WAITING = 4


@dataclass(frozen=True)
class Header:
    channels: int
    snapshots: int
    frequency: int
    samp_rate: int
    end_ms: int
    """The Unix time of the frame's end, by the clock of the computer that runs Heimdall."""
    index: int
    gains: tuple[int, ...]
    """Each channel's, in tenths of a dB."""
    kind: FrameType = FrameType.DATA
    overdriven: tuple[int, ...] = ()
    """The channels whose converters reached their rails."""
    in_step: bool = True
    """Whether Heimdall has lined up the channels' delays and phases."""
    noise_source: bool = False

    @classmethod
    def parse(cls, data: bytes | bytearray) -> Header:
        """Raises ValueError, with the cause, for anything that Heimdall would not send."""
        if len(data) != HEADER_BYTES or not data.startswith(SYNC):
            raise ValueError("it does not begin with a KrakenSDR frame's header")
        _, kind, channels, frequency, _, rate, snapshots, end_ms, index, bits, overdrive, gains, *flags, _ = (
            _LAYOUT.unpack(data)
        )
        limits = [("type", kind, 0, max(FrameType)), ("number of channels", channels, 1, MAX_CHANNELS)]
        if snapshots:
            limits += [
                ("bit depth", bits, 32, 32),
                ("sample rate", rate, 1, _MAX_HERTZ),
                ("frequency", frequency, 1, _MAX_HERTZ),
                ("time", end_ms, 0, _MAX_MILLISECONDS),
            ]
        for name, value, low, high in limits:
            if not low <= value <= high:
                raise ValueError(f"a frame's header makes no sense: its {name} is {value}")
        if (size := channels * snapshots * SAMPLE.itemsize) > MAX_FRAME_BYTES:
            raise ValueError(
                f"a frame's header asks for {size >> 20} MiB, and the limit is {MAX_FRAME_BYTES >> 20}: "
                "lower Heimdall's cpi_size"
            )
        delays_in_step, phases_in_step, noise_source = map(bool, flags)
        return cls(
            channels,
            snapshots,
            frequency,
            rate,
            end_ms,
            index,
            struct.unpack_from(f"<{channels}I", gains),
            FrameType(kind),
            tuple(channel for channel in range(channels) if overdrive >> channel & 1),
            delays_in_step and phases_in_step,
            noise_source,
        )

    def pack(self) -> bytes:
        tuning = self.frequency, self.samp_rate, self.samp_rate
        place = self.snapshots, self.end_ms, self.index
        levels = sum(1 << channel for channel in self.overdriven), struct.pack(f"<{self.channels}I", *self.gains)
        flags = self.in_step, self.in_step, self.noise_source
        return _LAYOUT.pack(SYNC, self.kind, self.channels, *tuning, *place, 32, *levels, *flags, _VERSION)

    @property
    def payload_bytes(self) -> int:
        return self.channels * self.snapshots * SAMPLE.itemsize

    @property
    def holds_bearings(self) -> bool:
        """Whether the samples are the antennas', with the channels in step."""
        return self.kind == FrameType.DATA and self.in_step and not self.noise_source and self.snapshots > 0

    def frames_since(self, earlier: Header) -> int:
        """1 if this frame is the next after `earlier`."""
        return (self.index - earlier.index) % 2**32


class FrameClock:
    """Tells which frames join up, and dates them. Within a run, time is a count of samples."""

    def __init__(self) -> None:
        self._latest: Header | None = None
        self._end = Fraction(0)

    def place(self, header: Header) -> tuple[Fraction, bool]:
        """The Unix time of the next frame's first sample, and whether a gap or a new setting comes before it.

        Heimdall numbers its frames late in its chain, so one that is lost early shows only in the time.
        """
        length = Fraction(header.snapshots, header.samp_rate)
        start = max(Fraction(header.end_ms, 1000) - length, Fraction(0))
        latest, self._latest = self._latest, header
        on_time = abs(start - self._end) <= max(length / 2, _JITTER)
        joined = (
            latest is not None
            and on_time
            and header.frames_since(latest) == 1
            and (header.frequency, header.samp_rate, header.gains) == (latest.frequency, latest.samp_rate, latest.gains)
        )
        if joined or (on_time and start < self._end):  # jitter must not turn time back
            start = self._end
        self._end = start + length
        return start, not joined
