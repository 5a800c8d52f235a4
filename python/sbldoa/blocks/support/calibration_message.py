# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The calibrator's messages: a calibration for other blocks, a request to measure one, and its stream tags."""

import pmt

from ...core.calibration.calibration import Calibration
from ...core.stream.clock import Time
from ...io.calibration_file import as_calibration, from_document, to_document
from .guard import Pmt
from .tags import Tag, make_tag, time_to_pmt

CALIBRATION_KEY = "calibration"
REQUEST_KEY = "calibrate"
CHANNEL_GAINS = pmt.intern("channel_gains")
"""The gains that a calibrator has divided out of the streams from here on, one for each channel."""
BEACON = pmt.intern("calibration_beacon")
"""The `Calibration.beacon` of those gains: a tuple of a bearing and a kappa, or nil."""


def calibration_to_message(calibration: Calibration) -> Pmt:
    """A command: a dictionary whose one entry, `calibration`, holds the fields of a calibration file."""
    return pmt.to_pmt({CALIBRATION_KEY: to_document(calibration)})


def calibration_from_value(value: object) -> Calibration | None:
    """The meaning of a command's `calibration` entry, once `pmt.to_python` has converted it.

    It holds a file's fields, a file's path, or nil or '' for no calibration.
    """
    if value is None or isinstance(value, str):
        return as_calibration(value)
    try:
        return from_document(value)
    except ValueError as error:
        raise ValueError(f"the message holds no usable calibration: {error}") from None


def calibration_request(not_before: Time) -> Pmt:
    """A command to measure, on samples whose `rx_time` is `not_before` or later."""
    return pmt.dict_add(pmt.make_dict(), pmt.intern(REQUEST_KEY), time_to_pmt(not_before))


def calibration_tags(offset: int, before: Calibration, now: Calibration) -> list[Tag]:
    """The tags for what has changed."""
    values = [(CHANNEL_GAINS, before.gains.tolist(), now.gains.tolist()), (BEACON, before.beacon, now.beacon)]
    return [make_tag(offset, key, pmt.to_pmt(new)) for key, old, new in values if new != old]


def beacon_from_tag(tag: Tag) -> tuple[float, complex] | None:
    """The value of a `calibration_beacon` tag. One that makes no sense counts as nil."""
    try:
        bearing, kappa = pmt.to_python(tag.value)
        return Calibration([1, 1], bearing=bearing, kappa=kappa).beacon
    except (TypeError, ValueError):
        return None


def gains_from_tag(tag: Tag, elements: int) -> tuple[complex, ...] | None:
    """The value of a `channel_gains` tag. None if it describes other channels, as after a Coupling Removal block."""
    try:
        suits = pmt.is_vector(tag.value) and pmt.length(tag.value) == elements
        return tuple(Calibration(pmt.to_python(tag.value)).gains.tolist()) if suits else None
    except (TypeError, ValueError):
        return None
