# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Serves bearings and fixes to map programs."""

import threading
import time
import weakref
from collections.abc import Hashable

from gnuradio import gr

from ..core import checks
from ..core.array.geometry import Array, require_array
from ..core.records.frequencies import ByFrequency
from ..core.records.record import Record
from ..io.kraken import map_files
from ..io.location.geojson import geojson_text
from ..io.page_server import Page, PageServer
from .messages import ANGLES, FIXES, message_to_geojson, read_pdu
from .support.guard import Guard, Pmt, guarded_handler

DEFAULT_PORT = 8081

_HOLD_SECONDS = 2.0  # map programs ask once a second, and must not miss a short signal


class map_server(Guard, gr.basic_block):
    """Serves the PDUs on `angles` as a KrakenSDR does, and the latest message on `fixes`, over HTTP.

    The pages are `/DOA_value.html` and `/doa.xml`, with what was heard in the last two seconds, and `/fixes.geojson`.
    Anyone who can reach `host` and `port` can read them, and with them the station's position. Port 0 takes a free
    one. With `frequency` in Hz, only the signal there is served; otherwise `doa.xml` has the strongest. `array` tells
    map programs its shape, and that a line cannot tell front from back. `station` is the name until a PDU brings
    one; DF-Aggregator files a station under the first that it reads.
    """

    def __init__(
        self,
        port: int = DEFAULT_PORT,
        host: str = "127.0.0.1",
        *,
        station: str = "",
        array: Array | None = None,
        frequency: float | None = None,
    ) -> None:
        gr.basic_block.__init__(self, "map_server", None, None)
        if not host.strip():
            raise ValueError("host is empty: give 127.0.0.1 for this computer only, or 0.0.0.0 for every network")
        self._host, self.port = host.strip(), checks.whole_number("port", port, 0, 65535)
        self._board = _Board(station, None if array is None else require_array(array))
        self.set_frequency(frequency)
        self._open()
        self.listen(ANGLES, self._on_angles)
        self.listen(FIXES, self._on_fixes)

    def set_frequency(self, frequency: float | None) -> None:
        self._frequency = checks.positive_or_none("frequency", frequency)

    def start(self) -> bool:
        started = super().start()
        try:
            if not self._close.alive:
                self._open()
        except OSError as error:
            self.fail(error)
        return started

    def stop(self) -> bool:
        self._close()
        return super().stop()

    def _open(self) -> None:
        server = PageServer(self._host, self.port, self._board.pages())
        self.port, self._close = server.port, weakref.finalize(self, server.close)
        reach = "" if server.is_private else ", to anyone who can reach it"
        self.logger.info(f"serving {', '.join(server.pages)} on {self._host}:{self.port}{reach}")

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        for record in self.readable(self.with_queued(pdu, ANGLES), read_pdu):
            if record.angles:
                self._board.post(record, self._frequency)

    @guarded_handler
    def _on_fixes(self, message: Pmt) -> None:
        for text in self.readable([message], message_to_geojson):
            self._board.geojson = text


class _Board:
    """What is on the air, between the block's thread and the clients'. No text is made under its lock."""

    def __init__(self, station: str, array: Array | None) -> None:
        self.geojson = geojson_text([])
        self._array, self._lock = array, threading.Lock()
        self._heard: dict[Hashable, tuple[float, list[map_files.Reading]]] = {}  # oldest first
        self._tunings = ByFrequency(object)
        self._station, self._latest = station, map_files.before_any(station)

    def pages(self) -> dict[str, Page]:
        return {
            "/DOA_value.html": ("text/plain", lambda: map_files.doa_value(self._on_air(), self._array)),
            "/doa.xml": ("application/xml", self._xml),
            "/fixes.geojson": ("application/geo+json", lambda: self.geojson),
        }

    def post(self, record: Record, wanted: float | None) -> None:
        named = record._replace(station=record.station or self._station)
        if readings := map_files.readings(named, time.time(), wanted):
            which = self._tunings.get(record.frequency) if record.signal_id is None else record.signal_id
            signal, now = (readings[0].station, which), time.monotonic()
            with self._lock:
                self._heard.pop(signal, None)
                self._heard[signal], self._latest = (now, readings), readings[0]
                while self._heard[oldest := next(iter(self._heard))][0] < now - _HOLD_SECONDS:
                    del self._heard[oldest]

    def _on_air(self) -> list[map_files.Reading]:
        """Strongest first."""
        with self._lock:
            heard = list(self._heard.values())
        fresh = [each for when, readings in heard if when > time.monotonic() - _HOLD_SECONDS for each in readings]
        return sorted(fresh, key=lambda reading: -reading.power_db)

    def _xml(self) -> str:
        return map_files.doa_xml(next(iter(self._on_air()), map_files.silenced(self._latest)), self._array)
