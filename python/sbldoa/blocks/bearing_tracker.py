# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The block that turns an estimator's or a survey's PDUs into tracks."""

from collections import defaultdict
from functools import partial
from itertools import islice

import pmt
from gnuradio import gr

from ..core import checks
from ..core.records.record import ABSENT, Record
from ..core.tracking.track_set import MAX_TRACKS
from ..core.tracking.tracker import Track, Tracker
from .messages import ANGLES, BEARING, COMMAND, BearingPace, amended_pdu, bearing_message, command_values, read_pdu
from .support.guard import Guard, Pmt, command_handler, guarded_handler

TRACKS = pmt.intern("tracks")
MAX_STATIONS = 256
MAX_BACKLOG = 20_000  # PDUs, about 50 MB. Our estimators wait long before this; a network source does not.


class bearing_tracker(Guard, gr.basic_block):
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
        self._trackers: defaultdict[str | None, Tracker] = defaultdict(self._new_tracker)
        self._dropped = 0
        self._pace = BearingPace()
        self.listen(ANGLES, self._on_angles)
        self.listen(COMMAND, self._on_command)
        self.offer(TRACKS)
        self.offer(BEARING)

    def set_heading(self, heading: float | None) -> None:
        """Where the array's straight ahead points, in degrees east of north; None for no compass bearings."""
        self._heading = self._new_tracker(heading).heading

    @command_handler
    def _on_command(self, command: Pmt) -> None:
        for heading in command_values(command, ["heading"]).values():
            self.set_heading(heading)

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        pdus = self.with_queued(pdu, ANGLES)
        if (waiting := self.gateway.nmsgs(ANGLES)) > MAX_BACKLOG:
            self.warn_once("PDUs come faster than they can be tracked: some are dropped, and counted in 'skipped'")
            self._dropped += sum(1 for _ in islice(pdus, waiting - MAX_BACKLOG // 10))
        for each, record in self.readable(pdus, self._trackable):
            self._track(each, record)

    def _trackable(self, pdu: Pmt) -> tuple[Pmt, Record]:
        record = read_pdu(pdu)
        if len(record.angle_std) != len(record.angles):
            raise ValueError("a PDU needs angle_std, as an f64 vector, to be tracked")
        if len(record.angles) > MAX_TRACKS:
            raise ValueError(f"a PDU may have at most {MAX_TRACKS} bearings to be tracked")
        if record.station not in self._trackers and len(self._trackers) == MAX_STATIONS:
            raise ValueError(f"one tracker follows at most {MAX_STATIONS} stations")
        return pdu, record

    def _track(self, pdu: Pmt, record: Record) -> None:
        tracker = self._trackers[record.station]
        tracker.heading = self._heading if record.heading is None else record.heading
        tracks = tracker.update(
            record.angles,
            record.angle_std,
            record.power_db or None,
            self._time(record),
            elevations=record.elevations or None,
            frequency=record.frequency,
            bandwidth=(record.bandwidth or 0.0) if record.kind.surveyed else None,
            heading_std=record.heading_std,
        )
        tracked = _with_tracks(record, tracks, tracker.heading)
        if self._dropped:
            tracked = tracked._replace(skipped=(record.skipped or 0) + self._dropped)
        self.gateway.message_port_pub(TRACKS, amended_pdu(pdu, record, tracked))
        if (heard := [track for track in tracks if not track.unseen]) and self._pace.allows():
            strongest = max(heard, key=lambda track: track.power_db)
            degrees = strongest.angle if strongest.compass is None else strongest.compass
            self.gateway.message_port_pub(BEARING, bearing_message(degrees, strongest.elevation))

    def _time(self, record: Record) -> float | None:
        if record.moment is not None:
            return record.moment
        if record.start is not None:
            return record.start + (record.duration or 0.0) / 2
        return None if record.offset is None or self._samp_rate is None else record.offset / self._samp_rate


def _with_tracks(record: Record, tracks: list[Track], heading: float | None) -> Record:
    """What follows the order of the frame's own bearings is left out, since the tracks do not keep that."""
    columns = zip(*tracks, strict=True) if tracks else [()] * len(Track._fields)
    ids, angles, std, rate, power_db, unseen, compass, elevations, period = columns
    return record._replace(
        kind=record.kind.tracked(),
        angles=angles,
        angle_std=std,
        power_db=power_db,
        elevations=ABSENT if record.elevations is ABSENT else elevations,
        compass=ABSENT if heading is None else compass,
        heading=heading,
        track_id=ids,
        rate=rate,
        unseen=unseen,
        period=period if any(period) else ABSENT,
        noncircularity=ABSENT,
        phase_deg=ABSENT,
        reflection_of=ABSENT,
        bearing_std=ABSENT,
    )
