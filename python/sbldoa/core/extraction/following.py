# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""One emitter's waveform from a stream of frames: the same emitter throughout, with no step in its phase."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..array.geometry import Array, wrap_degrees
from ..estimation import scan
from ..estimation.kernel import Separation
from ..estimation.result import Result
from ..tracking.tracker import Tracker

HOLD_FRAMES = 1000
_NEAR = 3.0  # degrees, beyond the error bar, within which a bearing is the emitter's
_WIDEST = 30.0  # degrees


class Follower:
    """Follows the emitter near `bearing`, or with None the one that is strongest at first.

    While the emitter is silent the beam stays where it should be. An emitter that was chosen by
    bearing is never given up; the strongest is chosen afresh after `hold_frames` of silence.
    """

    def __init__(self, array: Array, bearing: float | None = None, hold_frames: int = HOLD_FRAMES) -> None:
        self._array = array
        self._bearing = None if bearing is None else _checked_bearing(bearing, array)
        self._chosen = bearing is not None
        self._reach = min(max(scan.beamwidth(array.inner) / 2, _NEAR), _WIDEST) if self._chosen else _NEAR
        self._tracker = Tracker(hold=checks.whole_number("hold_frames", hold_frames, 1))
        self._frames = 0
        self._track: int | None = None
        self._response: NDArray[Any] = np.zeros(array.elements)

    @property
    def bearing(self) -> float | None:
        """Where the beam points, in degrees; None until there has been an emitter to follow."""
        return self._bearing

    def waveform(self, result: Result, separate: Callable[[list[float]], Separation]) -> NDArray[np.complex128] | None:
        """The emitter's part of the stream's next frame, or None while there is nothing to follow.

        `result` is that frame's, and `separate` is its estimator's. The level is the emitter's RMS over the elements.
        """
        angles, errors = result.angles.tolist(), result.angle_std.tolist()
        self._steer(angles, errors, result.power_db.tolist())
        if self._bearing is None:
            return None
        target = self._nearest(angles, errors)
        separation = separate([self._bearing if target is None else angles[target]])
        return np.asarray(separation.waveforms[0] * self._continuing_gain(separation.responses[0]))

    def _steer(self, angles: list[float], errors: list[float], powers: list[float]) -> None:
        self._frames += 1
        tracks = self._tracker.update(angles, errors, powers, self._frames)
        followed = next((track for track in tracks if track.id == self._track), None)
        if followed is None:
            if not self._chosen and angles and self._nearest(angles, errors) is None:
                self._bearing = angles[0]
            heard = [track for track in tracks if not track.unseen]
            place = self._nearest([track.angle for track in heard], [track.angle_std for track in heard])
            followed = None if place is None else heard[place]
        if followed is not None:
            self._track, self._bearing, self._reach = followed.id, followed.angle, _NEAR

    def _nearest(self, angles: list[float], errors: list[float]) -> int | None:
        """The place of the bearing that is the followed emitter's, if any is."""
        if self._bearing is None:
            return None
        gaps = [abs(wrap_degrees(angle - self._bearing)) for angle in angles]
        near = [place for place, gap in enumerate(gaps) if gap < min(self._reach + 3 * errors[place], _WIDEST)]
        return min(near, key=gaps.__getitem__, default=None)

    def _continuing_gain(self, response: NDArray[Any]) -> complex:
        """What refers a waveform to a response of unit RMS that is in phase with the last frame's.

        Referred to position (0, 0), its phase would jump with each frame's errors in bearing and coupling.
        """
        if not (heard := np.count_nonzero(response)):
            return 0
        level = math.sqrt(np.vdot(response, response).real / heard)
        gain = cmath.rect(level, cmath.phase(np.vdot(self._response, response)))
        self._response = response / gain
        return gain


def _checked_bearing(bearing: float, array: Array) -> float:
    if isinstance(bearing, bool) or not isinstance(bearing, int | float | np.integer | np.floating):
        raise checks.WrongTypeError(f"bearing must be degrees or None, not {bearing!r}")
    low, high = array.sector
    if not (math.isfinite(bearing) and abs(wrap_degrees(bearing - (low + high) / 2)) <= (high - low) / 2):
        raise ValueError(f"bearing must lie in the array's sector, {low:.4g} to {high:.4g} degrees, not {bearing}")
    return wrap_degrees(float(bearing))
