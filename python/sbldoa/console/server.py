# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The block that feeds a desk and serves it, beside the pages for map programs."""

import asyncio
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import platformdirs
import pmt
from aiohttp import web

from ..blocks.listener import listener
from ..blocks.map_server import map_server
from ..blocks.messages import COMMAND
from ..blocks.support.guard import Pmt, guarded_handler
from ..blocks.survey.waterfall_message import WATERFALL, pdu_to_picture
from ..core.array.geometry import Array
from ..core.health import Check, Level
from ..core.records.record import Record
from ..io.addresses import WEB_PORT
from ..io.secret import new_secret, station_secret
from ..io.store import Store
from ..receiver import Collector, Receiver
from . import words
from .controls import CollectorControls, Controls, MessageControls, ReceiverControls
from .desk import Desk, Places
from .files import leaflet
from .map.tiles import Tiles
from .routes import routes
from .sound import Sound
from .viewers import Viewers

Folder = str | os.PathLike[str] | None


class ConsoleServer(map_server):
    """A Map Server with the console at `/`. It also takes `waterfall`.

    Without `controls`, it publishes the page's wishes on `command` for a radio, and on `chosen` for a Band Survey.
    """

    _NAME = "console"

    def __init__(
        self,
        port: int,
        host: str,
        *,
        store: Store,
        feeds_store: bool,
        locator: Places | None,
        sound: listener | str,
        controls: Controls | None = None,
        tiles: str | None = None,
        recordings: Folder = None,
        station: str = "",
        array: Array | None = None,
        frequency: float | None = None,
        earlier: Iterable[Record] | None = None,
    ) -> None:
        """`sound` is a Listener block, or why there is none."""
        folder = Path(recordings or platformdirs.user_data_path("sbldoa", False) / "recordings").expanduser().resolve()
        self._desk = Desk(
            controls or MessageControls(self._publish, self._is_wired),
            store,
            Sound(None, folder, sound) if isinstance(sound, str) else Sound(sound, folder),
            Tiles(tiles),
            locator,
            (-180.0, 180.0) if array is None else array.sector,
            station,
            feeds_store,
            earlier,
        )
        self._viewers = Viewers(self._desk)
        super().__init__(port, host, station=station, array=array, frequency=frequency)
        self.listen(WATERFALL, self._on_waterfall)
        self.offer(COMMAND)
        self.offer(pmt.intern("chosen"))

    @property
    def links(self) -> list[str]:
        """Where a browser finds it, with the secret where one is needed."""
        fragment = "" if self._server.is_private else f"#secret={quote(self._secret)}"
        return [link + fragment for link in self._server.links]

    def start(self) -> bool:
        started = super().start()
        if self._close.alive:
            asyncio.run_coroutine_threadsafe(self._viewers.run(), self._server.loop)
        return started

    def stop(self) -> bool:
        self._desk.controls.end()
        return super().stop()

    @functools.cached_property
    def _secret(self) -> str:
        try:
            return station_secret()
        except OSError as error:  # as on a card that is mounted read-only
            self.logger.warn(f"the secret cannot be kept, so the link holds only until the next start: {error}")
            return new_secret()

    def _routes(self) -> list[web.RouteDef]:
        try:
            more = leaflet()
        except ImportError as error:  # map programs and the rest of the page do without it
            more, self._desk.notices = {}, [Check("Map", Level.WARNING, words.sentence(error))]
        return [*super()._routes(), *routes(self._desk, self._viewers, more, lambda: self._secret)]

    def _announce(self) -> None:
        super()._announce()
        self.logger.info(f"the console is at {' or '.join(self.links)}")

    def _take(self, record: Record) -> None:
        super()._take(record)
        for _ in self.readable([record], self._desk.take):
            pass

    @guarded_handler
    def _on_waterfall(self, pdu: Pmt) -> None:
        for _ in self.readable(self.with_queued(pdu, WATERFALL), lambda each: self._desk.see(pdu_to_picture(each))):
            pass

    def _publish(self, port: str, entries: dict[str, Any]) -> None:
        self.gateway.message_port_pub(pmt.intern(port), pmt.to_pmt(entries))

    def _is_wired(self) -> bool:
        return not pmt.is_null(self.gateway.message_subscribers(COMMAND))


def serve(
    source: Receiver | Collector,
    port: int = WEB_PORT,
    host: str = "127.0.0.1",
    *,
    tiles: str | None = None,
    recordings: Folder = None,
    frequency: float | None = None,
) -> ConsoleServer:
    """Before a receiver or a collector starts, give it a console. The arguments are `web_console`'s."""
    store, ports = source.store or Store(), ["angles", *["fixes"] * (source.locator is not None)]
    own: dict[str, Any] = {"sound": "A collector gets no sound. Open the station's own console to listen."}
    if isinstance(source, Collector):
        own["controls"] = CollectorControls(source)
    else:
        settings, radio = source.settings, source.radio
        sound = listener(settings.array, radio.samp_rate, keep_dc=settings.keep_dc)
        source.attach(sound, "samples")
        ports += ["waterfall"] * (settings.frames is None)
        own = {"sound": sound, "controls": ReceiverControls(source, store), "array": settings.array}
        own["station"] = source.station.station_name
    server = ConsoleServer(
        port,
        host,
        store=store,
        feeds_store=source.store is None,
        locator=source.locator,
        tiles=tiles,
        recordings=recordings,
        frequency=frequency,
        earlier=source.earlier,
        **own,
    )
    source.attach(server, *ports)
    return server
