# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The messages between a station and its collector, and their keys.

A station sends one message at a time, and the answer says which record the collector wants next. So a message that is
lost is sent again, and one that comes twice counts once.

A station sends from a ZeroMQ REQ socket, and the collector answers from a REP socket that is encrypted with CURVE. The
key that stations need is the collector's public key, written in base 32. Each message is one JSON object:

    version: 1.
    station: the station's name.
    run: a random text that the station chooses each time it starts.
    sent: when the message was sent, in seconds on a clock of the station's that never jumps.
    records: a list of pairs. Each is a time on that clock, and the record that was made then.
    first: how many records this run made before those in the list.
    checks: the station's health. Each check has a topic, a level (good, warning or fault) and a sentence.
    position: the station's latitude and longitude, or null.
    band: the lowest and highest frequency that it hears in Hz, or null.
    is_last: whether the station is stopping.

The answer is the number of the record that the collector wants next, in decimal digits, or else `refused`.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import zmq
from zmq.utils import z85

from ...core import checks
from ...core.health import Check, Level
from ...core.location.geodesy import checked_position
from ...core.records.decoder import as_record
from ...io.secret import station_secret

VERSION = 1
DEFAULT_PORT = 8082
LARGEST = 2**17
"""The most bytes in a message."""

_MOST_CHECKS, _LONGEST_SENTENCE = 16, 500
_LONGEST_NAME = 100


class Heartbeat(NamedTuple):
    """How a station is doing."""

    checks: Sequence[Check] = ()
    position: tuple[float, float] | None = None
    band: tuple[float, float] | None = None
    """The lowest and highest Hz that it hears now."""


class Message(NamedTuple):
    station: str
    run: str
    """Drawn at random when the station starts."""
    sent: float
    """On a clock of the station's that is never set, as are the times at which its records were made."""
    first: int
    """How many records this run made before the first of these."""
    is_last: bool
    heartbeat: Heartbeat
    records: Sequence[Any] = ()
    """Pairs of a time and a record: as JSON text when they are sent, and unchecked when they have come."""

    def encoded(self) -> bytes:
        told = [(*check[:2], check.sentence[:_LONGEST_SENTENCE]) for check in self.heartbeat.checks[:_MOST_CHECKS]]
        head = {"version": VERSION, **self._asdict(), **self.heartbeat._asdict(), "checks": told}
        del head["heartbeat"], head["records"]
        return f'{json.dumps(head)[:-1]}, "records": [{",".join(self.records)}]}}'.encode()

    @classmethod
    def decoded(cls, data: bytes) -> Message:
        """Raises ValueError, with the reason, for anything but a station's message."""
        if len(data) > LARGEST:
            raise ValueError(f"it has more than {LARGEST} bytes")
        try:
            fields = json.loads(data)
            if fields["version"] != VERSION:
                raise _OtherVersionError
            return cls(
                checked_name(fields["station"]),
                checked_name(fields["run"]),
                checks.number_within("sent", fields["sent"], -1e10, 1e10),
                checks.whole_number("first", fields["first"], 0, 2**53),
                checks.instance("is_last", fields["is_last"], bool),
                _heartbeat(fields),
                checks.instance("records", fields["records"], list),
            )
        except _OtherVersionError:
            raise ValueError("it is from another version of gr-sbldoa") from None
        except (LookupError, OverflowError, RecursionError, TypeError, ValueError):
            raise ValueError("it is no station's message") from None


class _OtherVersionError(Exception):
    pass


def checked_name(name: Any) -> str:
    """As a record would have it."""
    if not (isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME):
        raise ValueError(f"a station that sends needs a name of {_LONGEST_NAME} characters at most")
    return as_record({"angles": [], "station": name}).station or ""


def collector_keys() -> tuple[bytes, str]:
    """ZeroMQ's secret key for this user's collectors, and the key that their stations need.

    That one is CURVE's public key, which never goes over the network. Without it nobody can connect, and with it
    nobody can pose as the collector or open its console.
    """
    secret = z85.encode(hashlib.sha256(f"collector {station_secret()}".encode()).digest())
    return secret, base64.b32encode(z85.decode(zmq.curve_public(secret))).decode().rstrip("=").lower()


def curve_key(key: str) -> bytes:
    """ZeroMQ's form of the stations' key."""
    if not re.fullmatch("[A-Za-z2-7]{52}", key := key.strip()):
        raise ValueError("the key must be the 52 letters and digits that 'sbldoa collect --show-key' prints")
    return bytes(z85.encode(base64.b32decode(f"{key}====", casefold=True)))


def endpoint(host: str, port: int | str) -> str:
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


def _heartbeat(fields: dict[str, Any]) -> Heartbeat:
    told = [Check(_text(topic), Level(level), _text(text)) for topic, level, text in fields["checks"][:_MOST_CHECKS]]
    position = None if fields["position"] is None else checked_position(fields["position"])
    if fields["band"] is None:
        return Heartbeat(told, position)
    low, high = (checks.number_within("band", each, -1e15, 1e15) for each in fields["band"])
    return Heartbeat(told, position, (low, high))


def _text(text: Any) -> str:
    return checks.instance("a check", text, str)[:_LONGEST_SENTENCE].encode(errors="replace").decode()
