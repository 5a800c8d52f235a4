# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The block that turns an estimator's PDUs into tracks."""

from dataclasses import dataclass
from functools import partial
from itertools import islice

import pmt
from gnuradio import gr

from ..core import checks
from ..core.tracking.tracker import Track, Tracker
from .messages import ANGLES, BEARING, COMMAND, BearingPace, bearing_message, command_value, pdu_angles
from .support.guard import Guard, Pmt, guarded_handler
from .support.tags import time_from_pmt

TRACKS = pmt.intern("tracks")
MAX_STATIONS = 256
MAX_BACKLOG = 20_000  # PDUs, about 50 MB. Our estimators wait long before this; a network source does not.

_ANGLE_STD, _POWER_DB, _RX_TIME, _OFFSET, _FREQUENCY, _STATION, _SKIPPED = map(
    pmt.intern, ("angle_std", "power_db", "rx_time", "offset", "frequency", "station", "skipped")
)
_TRACK_ID, _RATE, _UNSEEN, _COMPASS, _HEADING = map(pmt.intern, ("track_id", "rate", "unseen", "compass", "heading"))
# These follow the order of the frame's own bearings, which the tracks do not keep.
_FRAME_ORDER = tuple(map(pmt.intern, ("noncircularity", "phase_deg", "reflection_of")))


@dataclass
class _Stream:
    tracker: Tracker
    frequency: float | None = None


class bearing_tracker(Guard, gr.basic_block):
    """Follows emitters from frame to frame. `hold`, `confirm`, `gate` and `heading` are `sbldoa.Tracker`'s.

    Each PDU on `angles` gives one on `tracks`: the frame's, with the tracks in place of its bearings and the
    further keys `track_id`, `rate`, `unseen` and, with a heading, `compass` and `heading`. The port `bearing`
    carries the strongest track for the stock Compass. The port `command` takes `{"heading": degrees}`.

    A frame's time is its `rx_time`, or else its `offset` over `samp_rate`. Each `station` has tracks of its
    own, and a retune ends them.
    """

    def __init__(
        self,
        hold: float = 2.0,
        confirm: int = 4,
        gate: float = 3.0,
        heading: float | None = None,
        samp_rate: float | None = None,
    ) -> None:
        self._new_tracker = partial(Tracker, hold, confirm, gate)
        self.set_heading(heading)
        self._samp_rate = checks.positive_or_none("samp_rate", samp_rate)
        gr.basic_block.__init__(self, "bearing_tracker", None, None)
        self._streams: dict[str, _Stream] = {}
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
        angles, metadata = pdu_angles(pdu), pmt.car(pdu)
        angle_std, power_db = _vector(metadata, _ANGLE_STD), _vector(metadata, _POWER_DB)
        if angle_std is None:
            raise ValueError("a PDU needs angle_std, as an f64 vector, to be tracked")
        tracker = self._tracker_for(metadata)
        tracker.heading = self._heading
        tracks = tracker.update(angles, angle_std, power_db, self._time(metadata))
        self.gateway.message_port_pub(TRACKS, self._track_pdu(metadata, tracks, tracker.heading))
        heard = [track for track in tracks if not track.unseen]
        if heard and self._pace.allows():
            strongest = max(heard, key=lambda track: track.power_db)
            degrees = strongest.angle if strongest.compass is None else strongest.compass
            self.gateway.message_port_pub(BEARING, bearing_message(degrees))

    def _tracker_for(self, metadata: Pmt) -> Tracker:
        name = _entry(metadata, _STATION)
        station = "" if name is None else pmt.write_string(name)
        if station not in self._streams:
            if len(self._streams) == MAX_STATIONS:
                raise ValueError(f"one tracker follows at most {MAX_STATIONS} stations")
            self._streams[station] = _Stream(self._new_tracker())
        stream, frequency = self._streams[station], _number(metadata, _FREQUENCY)
        if frequency != stream.frequency:
            stream.frequency = frequency
            stream.tracker.reset()
        return stream.tracker

    def _time(self, metadata: Pmt) -> float | None:
        if (rx_time := _entry(metadata, _RX_TIME)) is not None:
            return sum(time_from_pmt(rx_time))
        offset = _number(metadata, _OFFSET)
        return None if offset is None or self._samp_rate is None else offset / self._samp_rate

    def _track_pdu(self, metadata: Pmt, tracks: list[Track], heading: float | None) -> Pmt:
        count = len(tracks)
        ids, angles, angle_std, rate, power_db, unseen, compass = zip(*tracks, strict=True) if tracks else [()] * 7
        for key in _FRAME_ORDER:
            metadata = pmt.dict_delete(metadata, key)
        vectors = [(_ANGLE_STD, angle_std), (_POWER_DB, power_db), (_RATE, rate), (_UNSEEN, unseen)]
        if heading is not None:
            vectors.append((_COMPASS, compass))
            metadata = pmt.dict_add(metadata, _HEADING, pmt.from_double(heading))
        for key, values in vectors:
            metadata = pmt.dict_add(metadata, key, pmt.init_f64vector(count, values))
        if self._dropped:
            skipped = int(_number(metadata, _SKIPPED) or 0) + self._dropped
            metadata = pmt.dict_add(metadata, _SKIPPED, pmt.from_long(skipped))
        metadata = pmt.dict_add(metadata, _TRACK_ID, pmt.init_s32vector(count, ids))
        return pmt.cons(metadata, pmt.init_f32vector(count, angles))


# Reading only the keys that are needed takes a twentieth of the time of `pdu_to_record`.
def _entry(metadata: Pmt, key: Pmt) -> Pmt | None:
    value = pmt.dict_ref(metadata, key, pmt.PMT_NIL)
    return None if pmt.is_null(value) else value


def _vector(metadata: Pmt, key: Pmt) -> list[float] | None:
    value = _entry(metadata, key)
    return None if value is None else list(pmt.f64vector_elements(value))


def _number(metadata: Pmt, key: Pmt) -> float | None:
    value = _entry(metadata, key)
    return None if value is None else float(pmt.to_uint64(value) if pmt.is_uint64(value) else pmt.to_double(value))
