# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The block that turns an estimator's or a survey's PDUs into tracks."""

from functools import partial
from itertools import islice
from typing import Any

import pmt
from gnuradio import gr

from ..core import checks
from ..core.location.moment import moment_of
from ..core.tracking.tracker import Track, Tracker
from .messages import ANGLES, BEARING, COMMAND, BearingPace, bearing_message, command_value
from .records import RecordPublisher, RecordReader
from .support.guard import Pmt, guarded_handler

TRACKS = pmt.intern("tracks")
MAX_STATIONS = 256
MAX_BACKLOG = 20_000  # PDUs, about 50 MB. Our estimators wait long before this; a network source does not.

# These follow the order of the frame's own bearings, which the tracks do not keep.
_FRAME_ORDER = frozenset(
    ("angle_std", "power_db", "elevations", "noncircularity", "phase_deg", "reflection_of", "compass")
) | {"track_id", "rate", "unseen"}


class bearing_tracker(RecordReader, RecordPublisher, gr.basic_block):
    """Follows emitters from frame to frame. `hold`, `confirm`, `gate` and `heading` are `sbldoa.Tracker`'s.

    Each PDU on `angles` gives one on `tracks`: the frame's, with the tracks on its frequency in place of its bearings
    and the further keys `track_id`, `rate`, `unseen` and, with a heading, `compass` and `heading`. The port `bearing`
    carries the strongest track for the stock Compass. The port `command` takes `{"heading": degrees}`.

    A frame's time is its `rx_time`, or else its `offset` over `samp_rate`. Each `station` has tracks of its own, and
    a PDU's own heading overrides the block's.
    """

    def __init__(
        self,
        hold: float | None = None,
        confirm: int = 4,
        gate: float = 3.0,
        heading: float | None = None,
        samp_rate: float | None = None,
    ) -> None:
        self._new_tracker = partial(Tracker, hold, confirm, gate)
        self.set_heading(heading)
        self._samp_rate = checks.positive_or_none("samp_rate", samp_rate)
        gr.basic_block.__init__(self, "bearing_tracker", None, None)
        self._trackers: dict[object, Tracker] = {}
        self._dropped = 0
        self._pace = BearingPace()
        self.listen(ANGLES, self._on_angles)
        self.listen(COMMAND, self._on_command)
        self.offer(TRACKS)
        self.offer(BEARING)

    def set_heading(self, heading: float | None) -> None:
        """Where the array's straight ahead points, in degrees east of north; None for no compass bearings."""
        self._heading = self._new_tracker(heading).heading

    @guarded_handler
    def _on_command(self, command: Pmt) -> None:
        self.set_heading(command_value(command, "heading"))

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        pdus = self.with_queued(pdu, ANGLES)
        if (waiting := self.gateway.nmsgs(ANGLES)) > MAX_BACKLOG:
            self.warn_once("PDUs come faster than they can be tracked: some are dropped, and counted in 'skipped'")
            self._track(next(pdus))
            self._dropped += sum(1 for _ in islice(pdus, waiting - MAX_BACKLOG // 10))
        for each in pdus:
            self._track(each)

    def _track(self, pdu: Pmt) -> None:
        record = self.record_of(pdu)
        if not isinstance(record.get("angle_std"), list):
            raise ValueError("a PDU needs angle_std, as an f64 vector, to be tracked")
        tracker = self._tracker_for(record.get("station"))
        tracker.heading = record.get("heading", self._heading)
        tracks = tracker.update(
            record["angles"],
            record["angle_std"],
            record.get("power_db"),
            self._time(record),
            elevations=record.get("elevations"),
            frequency=record.get("frequency"),
            bandwidth=record.get("bandwidth"),
            heading_std=record.get("heading_std"),
        )
        self._publish(pdu, record, tracks, tracker.heading)
        if (heard := [track for track in tracks if not track.unseen]) and self._pace.allows():
            strongest = max(heard, key=lambda track: track.power_db)
            degrees = strongest.angle if strongest.compass is None else strongest.compass
            self.gateway.message_port_pub(BEARING, bearing_message(degrees, strongest.elevation))

    def _tracker_for(self, station: object) -> Tracker:
        if station not in self._trackers:
            if len(self._trackers) == MAX_STATIONS:
                raise ValueError(f"one tracker follows at most {MAX_STATIONS} stations")
            self._trackers[station] = self._new_tracker()
        return self._trackers[station]

    def _time(self, record: dict[str, Any]) -> float | None:
        if (moment := moment_of(record)) is not None:
            return moment
        if "start" in record:
            return float(record["start"] + record.get("duration", 0.0) / 2)
        return None if "offset" not in record or self._samp_rate is None else record["offset"] / self._samp_rate

    def _publish(self, pdu: Pmt, record: dict[str, Any], tracks: list[Track], heading: float | None) -> None:
        ids, angles, std, rate, power_db, unseen, compass, elevations = (
            zip(*tracks, strict=True) if tracks else [()] * 8
        )
        added: dict[str, Any] = {"angles": angles, "angle_std": std, "power_db": power_db}
        added |= {"track_id": ids, "rate": rate, "unseen": unseen}
        if "elevations" in record:
            added["elevations"] = elevations
        if heading is not None:
            added |= {"compass": compass} if "heading" in record else {"compass": compass, "heading": heading}
        if self._dropped:
            added["skipped"] = int(record.get("skipped", 0)) + self._dropped
        self.pass_on(TRACKS, pdu, record, added, _FRAME_ORDER | {"skipped"} if self._dropped else _FRAME_ORDER)
