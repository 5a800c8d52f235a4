# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads the log of Kraken's DoA program. It has no header, and its lines are those of `DOA_value.html`."""

import re

from ...core.records.decoder import as_record
from ...core.records.record import Record

CELLS = 377
"""17 fields, and then the spectrum at each whole degree anticlockwise."""
MARK = re.compile(r'([,;\t])[ "]*(?:UCA|ULA|Custom)[ "]*\1(?:[^,;\t]*[,;\t]){360}')
"""What only such a line has. Its group is the delimiter, which a spreadsheet may have changed."""

_SPECTRUM = CELLS - 360
_TIME_DIGITS = 13


def record_from_kraken(cells: list[str], bearing_std: float) -> Record:
    """Raises ValueError. The log states no error, so its bearing gets `bearing_std`."""

    def number(at: int) -> float:
        return float(cells[at].replace(",", "."))

    if len(cells) < CELLS or any(cells[CELLS:]) or cells[5] not in ("UCA", "ULA", "Custom"):
        raise ValueError(f"it does not have the {CELLS} fields of a KrakenSDR's log")
    # The bearing is clockwise, but releases from March 2023 to July 2024 wrote it anticlockwise. The spectrum has
    # always run anticlockwise, and peaks at the bearing, so it tells which.
    angle = number(1) % 360
    clockwise, anticlockwise = (number(_SPECTRUM + round(sense * angle) % 360) for sense in (-1, 1))
    angle = angle if clockwise >= anticlockwise else -angle
    # Its time is the frame's end. What a torn line has left may stand before it.
    milliseconds = (int(cells[0][-_TIME_DIGITS:]) if cells[0][-_TIME_DIGITS:].isdigit() else number(0)) - number(6)
    fields = {
        "angles": [(angle + 180) % 360 - 180],
        "bearing_std": [bearing_std],
        "power_db": [number(3)],
        "frequency": number(4),
        "rx_time": divmod(milliseconds / 1000, 1),
        "station": cells[7],
        "broadside": 0.0 if cells[5] == "ULA" else None,
    }
    if number(8) or number(9):  # both are 0 while its GPS has no fix
        fields |= {"latitude": number(8), "longitude": number(9), "heading": number(10)}
    return as_record(fields)
