# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The block that turns bearing PDUs into places."""

import os
import threading
import time
from pathlib import Path

from gnuradio import gr

from ..core.location.fixes import Fixes
from ..core.location.locator import STATION_ERROR, Locator
from ..core.records.frequencies import MAX_FREQUENCIES
from ..io.bearing_file import create_numbered
from ..io.location.geojson import fixes_geojson, geojson_text
from ..io.safe_writing import write_atomically
from .messages import ANGLES, FIXES, fixes_message, read_pdu
from .support.guard import Pmt, guarded_handler
from .support.ticking import Ticking

_INTERVAL = 1.0  # seconds
_DUTY = 0.1  # of a core, that working out fixes may take


class locator(Ticking, gr.basic_block):
    """Takes PDUs that have passed a `station` block on `angles`, and publishes all fixes on `fixes` when they change.

    `station_error` and `max_age` are `sbldoa.Locator`'s. `path` is a GeoJSON file that always holds the latest fixes;
    if it exists, the next free numbered name is taken.
    """

    def __init__(
        self,
        station_error: float = STATION_ERROR,
        max_age: float | None = None,
        path: str | os.PathLike[str] | None = None,
    ) -> None:
        self._locator = Locator(station_error, max_age)
        gr.basic_block.__init__(self, "locator", None, None)
        self._published = self._locator.fixes()
        self._publishing = threading.Lock()
        self.path: Path | None = None
        if path is not None:
            self.path, file = create_numbered(Path(path).expanduser())
            file.close()
            self._write()
            self.logger.info(f"fixes go to {self.path}")
        self.listen(ANGLES, self._on_angles)
        self.offer(FIXES)

    def fixes(self) -> Fixes:
        """Those of all the bearings so far. Safe from any thread."""
        return self._locator.fixes()

    def tick(self) -> float:
        began = time.thread_time()
        self._publish()
        return max(_INTERVAL, (time.thread_time() - began) / _DUTY)

    def finish(self) -> None:
        self._publish()

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        for record in self.readable(self.with_queued(pdu, ANGLES), read_pdu):
            self._locator.add(record)

    def _publish(self) -> None:
        with self._publishing:
            fixes = self.fixes()
            if (fixes, fixes.reason) == (self._published, self._published.reason):
                return
            self._published = fixes
            self.gateway.message_port_pub(FIXES, fixes_message(fixes))
            self._write()
        if not fixes:
            self.warn_once(f"no fix: {fixes.reason}")
        if self._locator.forgotten:
            self.warn_once(f"more than {MAX_FREQUENCIES} frequencies: those that are seldom heard are forgotten")

    def _write(self) -> None:
        if self.path is not None:
            write_atomically(self.path, geojson_text(fixes_geojson(self._published)))
