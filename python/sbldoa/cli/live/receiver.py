# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The flowgraph behind `sbldoa live`."""

import argparse
import queue
import time
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from gnuradio import gr

from ...blocks.locator import locator
from ...blocks.map_server import DEFAULT_PORT, map_server
from ...blocks.messages import ANGLES, read_pdu
from ...blocks.support.guard import Guard, Pmt, guarded_handler
from ...core import checks
from ...core.array.geometry import Array
from ...core.records.record import Record
from ..support import options, station_options
from .finder import finder_for

_QUEUE_LENGTH = 4096  # frames
_POLL_SECONDS = 0.05


class Receiver(gr.top_block):
    """Radio -> survey or estimator -> station -> standard output, the locator if it moves, and the map server."""

    def __init__(self, args: argparse.Namespace) -> None:
        gr.top_block.__init__(self, "sbldoa_live")
        kind, frequencies = _radio_kind(args), _frequencies(args)
        finder = finder_for(args, frequencies)
        array = _array(args, kind, [frequency + finder.offset for frequency in frequencies])
        finder.blocks(array, args.sample_rate or kind.SAMP_RATE, None)  # a USRP takes seconds to open: check first
        station, self.server = station_options.station_block(args), _server(args, array)
        self.radio = kind(args, array, frequencies)
        streaming = [*self.radio.chain, *finder.blocks(array, self.radio.samp_rate, self.radio.calibration)]
        for source, sink in pairwise(streaming):
            for port in range(array.elements):
                self.connect((source, port), (sink, port))
        self._sink = _Queue()
        self.locator = locator() if args.gpsd and args.location is None else None
        listeners = [block for block in (self._sink, self.server, self.locator) if block is not None]
        self.msg_connect(streaming[-1], "angles", station, "angles")
        for listener in listeners:
            self.msg_connect(station, "angles", listener, "angles")
        if self.locator and self.server:
            self.msg_connect(self.locator, "fixes", self.server, "fixes")
        self._blocks = [*streaming, station, *listeners]
        dwell = kind.DWELL if args.dwell is None else checks.positive_number("--dwell", args.dwell)
        self._stepper = _Stepper(self.radio, len(frequencies), dwell)

    def records(self) -> list[Record]:
        """The frames that have arrived, after a short wait for the first. Raises if the receiver cannot go on."""
        ended = self._sink.ended
        self.radio.check()
        for block in self._blocks:
            if getattr(block, "failure", None) is not None:
                raise ValueError(f"the receiver stopped: {block.failure}")
        if ended:
            raise OSError("the receiver stopped: the radio's stream has ended")
        self._stepper.advance()
        return self._sink.take(_POLL_SECONDS)

    def last_records(self) -> list[Record]:
        """What is left once the flowgraph has stopped."""
        return self._sink.take(0.0)


def _radio_kind(args: argparse.Namespace) -> Any:
    """A KrakenSDR's owner may have a GNU Radio without UHD."""
    if args.kraken:
        from .kraken import KrakenRadio

        return KrakenRadio
    from .usrp import UsrpRadio

    return UsrpRadio


def _frequencies(args: argparse.Namespace) -> list[float]:
    listed = [frequency for group in args.frequencies or () for frequency in group]
    if listed and args.frequency is not None:
        raise ValueError("give --frequency or --frequencies, not both")
    if not listed and args.frequency is None:
        raise ValueError("the frequency to tune to is missing: give --frequency")
    if args.dwell is not None and len(listed) < 2:
        raise ValueError("--dwell needs several --frequencies")
    return [checks.positive_number("the frequency", each) for each in listed or [args.frequency]]


def _array(args: argparse.Namespace, kind: Any, frequencies: Sequence[float]) -> Array:
    """At the first frequency, once it is sure that it serves at all of them."""
    elements = options.stated_elements(args) or kind.ELEMENTS
    arrays = [options.array_from(args, elements, each, line_numbering=kind.LINE_NUMBERING) for each in frequencies]
    if len(set(frequencies)) > 1 and not arrays[0].in_metres:
        raise ValueError("a wavelength changes with --frequencies: give the array in metres, as with --radius-m")
    return arrays[0]


def _server(args: argparse.Namespace, array: Array) -> map_server | None:
    if args.serve is None:
        if args.serve_frequency is not None:
            raise ValueError("--serve-frequency needs --serve")
        return None
    host, port = args.serve
    port = DEFAULT_PORT if port is None else port
    return map_server(port, host, station=args.station, array=array, frequency=args.serve_frequency)


class _Stepper:
    """Takes a radio round its frequencies. The dwell counts from when it has settled, however long that takes."""

    def __init__(self, radio: Any, steps: int, dwell: float) -> None:
        self._radio, self._steps, self._dwell = radio, steps, dwell
        self._step = 0
        self._leave_at: float | None = None

    def advance(self) -> None:
        if self._leave_at is None:
            if self._steps > 1 and self._radio.has_settled():
                self._leave_at = time.monotonic() + self._dwell
        elif time.monotonic() >= self._leave_at:
            self._step, self._leave_at = (self._step + 1) % self._steps, None
            self._radio.tune(self._step)


class _Queue(Guard, gr.basic_block):
    """Hands PDUs to the main thread. While nobody reads them, the surplus is dropped and counted as skipped."""

    def __init__(self) -> None:
        gr.basic_block.__init__(self, "live", None, None)
        self._frames: queue.Queue[tuple[Pmt, int]] = queue.Queue(_QUEUE_LENGTH)
        self._dropped, self.ended = 0, False
        self.listen(ANGLES, self._on_angles)

    def stop(self) -> bool:
        self.ended = True
        return super().stop()

    def take(self, wait: float) -> list[Record]:
        try:
            first = self._frames.get(timeout=wait)
        except queue.Empty:
            return []
        records = []
        for pdu, dropped in [first, *(self._frames.get() for _ in range(self._frames.qsize()))]:
            record = read_pdu(pdu)
            records.append(record._replace(skipped=(record.skipped or 0) + dropped))
        return records

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        try:
            self._frames.put_nowait((pdu, self._dropped))
        except queue.Full:
            self._dropped += 1
