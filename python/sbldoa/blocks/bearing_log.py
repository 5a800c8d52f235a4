# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A sink that writes bearing PDUs to a file."""

import os
import weakref
from pathlib import Path

from gnuradio import gr

from ..io.bearing_file import BearingFile
from .messages import ANGLES, read_pdu
from .support.guard import Guard, Pmt, guarded_handler


class bearing_log(Guard, gr.basic_block):
    """Writes the PDUs on the port `angles` as JSON Lines or CSV.

    An earlier file is never touched: if `path` exists, the log takes the next free numbered name.
    `file_format` is "jsonl" or "csv", by the name's extension unless given. With `empty_frames=False`,
    frames that hold no signal are left out. A write that fails ends the flowgraph.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = "bearings.jsonl",
        file_format: str | None = None,
        empty_frames: bool = True,
    ) -> None:
        gr.basic_block.__init__(self, "bearing_log", None, None)
        self._file = BearingFile(path, file_format)
        weakref.finalize(self, self._file.close)  # not in `stop`, which lock() and unlock() also call
        self._empty_frames = empty_frames
        if self.path.name != Path(path).name:
            self.logger.info(f"{os.fspath(path)} exists, so the log goes to {self.path}")
        self.listen(ANGLES, self._on_angles)

    @property
    def path(self) -> Path:
        """The file that is being written."""
        return self._file.path

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        records = self.readable(self.with_queued(pdu, ANGLES), read_pdu)
        self._file.write(each for each in records if self._empty_frames or each.angles or each.fits_no_bearing)
