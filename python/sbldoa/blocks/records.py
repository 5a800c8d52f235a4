# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Spares our blocks the reading of each other's PDUs, which costs about as much as a small frame's estimate.

Every PDU is published as usual. A block of ours that subscribes directly is also handed the record that the PDU
holds. A PDU that has been through any other block may have been changed in place, and is read.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from .messages import pdu_to_record, record_with_entries, with_entries
from .support.guard import Guard, Pmt

Record = dict[str, Any]

_MOST_HANDED = 4096  # beyond it, the subscriber is dropping PDUs or far behind


class RecordReader(Guard):
    """A mixin for blocks that take bearing PDUs."""

    def record_of(self, pdu: Pmt) -> Record:
        """What `pdu_to_record` gives. Other blocks may hold the same record, so it must not be changed."""
        return handed[1] if (handed := self._handed.pop(id(pdu), None)) else pdu_to_record(pdu)

    def expect(self, pdus: Sequence[Pmt], records: Sequence[Record]) -> None:
        """Take the records of PDUs that are about to be published, from the publisher's thread."""
        if len(self._handed) > _MOST_HANDED:
            self._handed.clear()
        self._handed.update(zip(map(id, pdus), zip(pdus, records, strict=True), strict=True))

    def start(self) -> bool:
        self._handed.clear()
        return super().start()

    @functools.cached_property
    def _handed(self) -> dict[int, tuple[Pmt, Record]]:
        """While a PDU's Python object is held here, GNU Radio delivers that same object, and no other has its id."""
        return {}


class RecordPublisher(Guard):
    """A mixin for blocks that publish bearing PDUs."""

    readers: tuple[RecordReader, ...] = ()
    """The subscribers that can use a record."""

    def start(self) -> bool:
        started = super().start()
        self.readers = tuple(each for each in self._subscribers if isinstance(each, RecordReader))
        return started

    def pass_on(self, port: Pmt, pdu: Pmt, record: Record, added: Mapping[str, Any], without: frozenset[str]) -> None:
        """Publish a PDU that has come in, changed as by `with_entries`."""
        changed = with_entries(pdu, record, added, without)
        if self.readers:
            records = (record_with_entries(changed, record, added, without),)
            for reader in self.readers:
                reader.expect((changed,), records)
        self.gateway.message_port_pub(port, changed)
