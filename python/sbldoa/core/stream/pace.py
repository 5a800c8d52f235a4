# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a live station keeps up with its radio."""

import math
import time

from ..health import Check, Level

_REMEMBERED = 15.0  # seconds for which a skip is shown


class Pace:
    def __init__(self) -> None:
        self._skipped, self._skipped_at = 0, -math.inf

    def note(self, skipped: int) -> None:
        """Take the count of all that has been skipped so far."""
        if skipped > self._skipped:
            self._skipped_at = time.monotonic()
        self._skipped = skipped

    def health(self) -> Check:
        if time.monotonic() - self._skipped_at > _REMEMBERED:
            return Check("Skipped time", Level.GOOD, "The computer keeps up with the radio.")
        advice = "Close other programs, or lower the sample rate."
        return Check(
            "Skipped time", Level.WARNING, f"The computer cannot keep up, so short signals may be missed. {advice}"
        )
