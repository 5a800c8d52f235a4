# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The console, for any flowgraph."""

import os
import weakref

from gnuradio import gr

from ..blocks.listener import listener
from ..blocks.locator import locator
from ..blocks.support.lifetime import HierBlock
from ..core.array.geometry import Array, require_array
from ..io.addresses import WEB_PORT
from ..io.calibration_file import CalibrationLike
from ..io.store import Store
from .server import ConsoleServer, Folder

_NO_STREAMS = "To listen, give the Web Console block the array's streams."


class web_console(HierBlock):
    """Serves the console at `/`, and a Map Server's pages beside it. It keeps the history and works out the fixes.

    It takes PDUs on `angles`, and a Band Survey's `waterfall`. With `array` and `samp_rate`, in Hz, it also takes one
    complex stream for each element, for listening; `calibration` is for those. `command` carries the page's tuning and
    gain to a radio, `chosen` tells a Band Survey which emitter to favour, and `fixes` are a Locator block's.

    `store` is the file for the history and the names, which are otherwise lost at the end. `tiles` is a tile server's
    URL, an MBTiles file or "none", in place of OpenStreetMap. `recordings` is the folder for what the page saves.
    On any `host` but loopback, all but watching needs the secret in `links`. Port 0 takes a free one.
    """

    def __init__(
        self,
        port: int = WEB_PORT,
        host: str = "127.0.0.1",
        *,
        array: Array | None = None,
        samp_rate: float | None = None,
        calibration: CalibrationLike = None,
        store: str | os.PathLike[str] | None = None,
        tiles: str | None = None,
        recordings: Folder = None,
        station: str = "",
    ) -> None:
        count = 0 if samp_rate is None else require_array(array).elements
        super().__init__("web_console", gr.io_signature(count, count, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0))
        sound = None if samp_rate is None else listener(require_array(array), samp_rate, calibration=calibration)
        self.store, self._locator = Store(store), locator()
        self._locator.resume(earlier := list(self.store.hunt()))
        self._locator.set_log_level("error")  # the page says why there is no fix
        self._server = ConsoleServer(
            port,
            host,
            store=self.store,
            feeds_store=True,
            locator=self._locator,
            sound=sound or _NO_STREAMS,
            tiles=tiles,
            recordings=recordings,
            station=station,
            earlier=earlier,
            array=None if array is None else require_array(array),
        )
        weakref.finalize(self._server, self.store.close)  # which lasts as long as the flowgraph needs it
        for element in range(count):
            self.connect((self, element), (sound, element))
        for name in ("angles", "waterfall"):
            self.message_port_register_hier_in(name)
            self.msg_connect(self, name, self._server, name)
        self.msg_connect(self, "angles", self._locator, "angles")
        self.msg_connect(self._locator, "fixes", self._server, "fixes")
        for name, block in (("command", self._server), ("chosen", self._server), ("fixes", self._locator)):
            self.message_port_register_hier_out(name)
            self.msg_connect(block, name, self, name)

    @property
    def port(self) -> int:
        return self._server.port

    @property
    def links(self) -> list[str]:
        """Where a browser finds it, with the secret where one is needed."""
        return self._server.links

    @property
    def failure(self) -> Exception | None:
        """The error that ended this block, if any did."""
        return self._server.failure or self._locator.failure
