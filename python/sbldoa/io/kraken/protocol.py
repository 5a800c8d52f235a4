# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Heimdall's two TCP conversations: frames on one port, and settings on the next.

Its servers are frail. The one for frames dies if a client leaves in mid-frame, and the one for settings hangs on
a command that it does not know, so everything that is ever sent to them is in this file.
"""

import contextlib
import math
import select
import socket
import struct
import threading
import time

import numpy as np
from numpy.typing import NDArray

from .header import HEADER_BYTES, SAMPLE, Header

DATA_PORT = 5000
FIRST_REQUEST, NEXT_REQUEST, GOODBYE = b"streaming", b"IQDownload", b"q"
STALE_FRAMES = 2
"""A connection begins with the frames that filled Heimdall's buffers when the last client left, however long ago."""
COMMAND_BYTES = 128
HELLO, TUNE, AMPLIFY, LEAVE, DONE = b"INIT", b"FREQ", b"GAIN", b"EXIT", b"FNSD"
# fmt: off
GAINS = (0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254, 280, 297, 328, 338, 364, 372, 386, 402, 421,
         434, 439, 445, 480, 496)
"""The tuners' steps, in tenths of a dB. Heimdall ignores any other, and says that it is done."""
# fmt: on
LOWEST_FREQUENCY, HIGHEST_FREQUENCY = 24e6, 1766e6

CONNECT_SECONDS = 2.0
PARTING_SECONDS = 3.0
"""How long a frame under way may still take after a stop."""
_SILENCE_SECONDS = 10.0
_ANSWER_SECONDS = 60.0  # commands wait for a calibration to end
_POLL_SECONDS = 0.1
_POLL_SECONDS = 0.02


def command(name: bytes, arguments: bytes = b"") -> bytes:
    return (name + arguments).ljust(COMMAND_BYTES, b"\0")


class FrameConnection:
    """Asks for frames one by one. Once `stopping` is set, a frame under way gets `PARTING_SECONDS` to arrive."""

    def __init__(self, host: str, port: int, stopping: threading.Event) -> None:
        self._socket = socket.create_connection((host, port), CONNECT_SECONDS)
        self._socket.settimeout(_POLL_SECONDS)
        self._stopping, self._give_up_at = stopping, math.inf
        self._request, self._patience = FIRST_REQUEST, _SILENCE_SECONDS

    def next_frame(self) -> tuple[Header, NDArray[np.complex64]]:
        """Raises OSError if the connection fails, and ValueError if what comes is no frame."""
        self._socket.sendall(self._request)
        self._request = NEXT_REQUEST
        self._fill(memoryview(data := bytearray(HEADER_BYTES)))
        header = Header.parse(data)
        payload = np.empty(header.payload_bytes, np.uint8)
        self._fill(payload.data)
        if header.snapshots:  # with much decimation, a frame takes longer to gather than any fixed wait
            self._patience = max(self._patience, _SILENCE_SECONDS + 2 * header.snapshots / header.samp_rate)
        return header, payload.view(SAMPLE).reshape(header.channels, header.snapshots)

    def close(self) -> None:
        with self._socket, contextlib.suppress(OSError):
            self._socket.sendall(GOODBYE)

    def _fill(self, room: memoryview) -> None:
        heard_at = time.monotonic()
        while room:
            now = time.monotonic()
            if self._stopping.is_set():
                self._give_up_at = min(self._give_up_at, now + PARTING_SECONDS)
            if now > min(heard_at + self._patience, self._give_up_at):
                raise TimeoutError("it sends nothing, as when another program is taking its frames")
            with contextlib.suppress(TimeoutError):
                if not (count := self._socket.recv_into(room)):
                    raise ConnectionError("it closed the connection")
                room, heard_at = room[count:], time.monotonic()


class ControlConnection:
    """Brings the radio to the wanted settings, without waiting for it. It connects only if there is one to change."""

    def __init__(self, host: str, port: int) -> None:
        self._address = host, port
        self._socket: socket.socket | None = None
        self._sent: dict[bytes, bytes] = {}
        self._answer, self._asked_at = b"", math.inf

    def steer(self, header: Header, frequency: int | None, gain: int | None) -> None:
        """Call it for each frame. A retune costs seconds of calibration, so none is asked for that is not needed."""
        wanted = []
        if gain is not None:
            gains = (gain,) * header.channels
            if header.gains != gains or AMPLIFY in self._sent:
                wanted.append((AMPLIFY, struct.pack(f"<{header.channels}I", *gains)))
        if frequency is not None and (header.frequency != frequency or TUNE in self._sent):
            wanted.append((TUNE, struct.pack("<Q", frequency)))
        if wanted and self._socket is None:
            self._connect()
        for name, arguments in [(HELLO, b""), *wanted]:
            if self._socket is None or not self._answered(self._socket):
                return
            if self._sent.get(name) != arguments:
                self._socket.sendall(command(name, arguments))
                self._sent[name], self._asked_at = arguments, time.monotonic()

    def close(self) -> None:
        """An answer that is left unread would reset the connection, which ends Heimdall's server."""
        if self._socket is not None:
            with self._socket, contextlib.suppress(OSError, ValueError):
                self._answered(self._socket, CONNECT_SECONDS)
                self._socket.sendall(command(LEAVE))

    def _connect(self) -> None:
        try:
            self._socket = socket.create_connection(self._address, CONNECT_SECONDS)
        except OSError as error:
            raise ConnectionError(f"port {self._address[1]}, which takes settings: {error.strerror or error}") from None

    def _answered(self, connection: socket.socket, wait: float = _POLL_SECONDS) -> bool:
        while self._asked_at < math.inf and select.select([connection], [], [], wait)[0]:
            if not (more := connection.recv(COMMAND_BYTES - len(self._answer))):
                raise ConnectionError("it closed the connection for settings")
            self._answer += more
            if len(self._answer) == COMMAND_BYTES:
                if not self._answer.startswith(DONE):
                    raise ValueError(f"port {self._address[1]} does not answer as Heimdall does")
                self._answer, self._asked_at = b"", math.inf
        if time.monotonic() > self._asked_at + _ANSWER_SECONDS:
            raise TimeoutError("it takes no settings, as when another program is controlling it")
        return self._asked_at == math.inf
