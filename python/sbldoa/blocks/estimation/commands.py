# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The commands that change an estimator block's settings."""

from typing import Any

import numpy as np

from ...core.array.geometry import Array
from ...io.array_file import load_array
from ..messages import command_values
from ..support.calibration_message import calibration_from_value
from ..support.guard import Pmt

CHANGEABLE = ("array", "snapshots", "sources", "calibration", "estimates_per_second", "samp_rate", "keep_dc")
"""The settings that may change while the flowgraph runs."""


def changes_in(command: Pmt, elements: int) -> dict[str, Any]:
    """The settings that a command message gives, for a block whose array has `elements`."""
    changes = command_values(command, CHANGEABLE)
    for name in ("snapshots", "sources"):  # the stock Qt widgets send whole numbers as doubles
        if isinstance(changes.get(name), float) and changes[name].is_integer():
            changes[name] = int(changes[name])
    if changes.get("sources") == "auto":
        changes["sources"] = None
    if "array" in changes:
        changes["array"] = _array_from(changes["array"], elements)
    if "calibration" in changes:
        changes["calibration"] = calibration_from_value(changes["calibration"])
    return changes


def _array_from(arguments: object, elements: int) -> Array:
    if isinstance(arguments, str):
        return load_array(arguments)
    if not isinstance(arguments, dict):
        raise ValueError(
            "array must be a file's path, or a dictionary of the arguments of Array, Array.linear or Array.circular"
        )
    try:
        for name in arguments.keys() & {"positions", "positions_m"}:  # PMT's vectors are flat
            arguments[name] = np.reshape(arguments[name], (-1, 2))
            return Array(**arguments)
        circular = "radius" in arguments or "radius_m" in arguments
        return (Array.circular if circular else Array.linear)(**{"elements": elements, **arguments})
    except TypeError as error:  # the message chose the arguments' names
        raise ValueError(str(error)) from None
