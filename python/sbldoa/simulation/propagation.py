# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What lies between an emitter and a moving array, for scenes and bands alike. `channel` turns it into samples."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..core import checks
from ..core.array.geometry import wrap_degrees

MAX_DELAY_S = 0.01  # a path 3000 km longer, as by way of the ionosphere
_MAX_SPEED = 10_000.0  # m/s: a satellite
_MAX_TURN = 3600.0  # degrees a second


@dataclass(frozen=True, kw_only=True)
class Motion:
    """How the array moves. Emitters and reflectors are far away, so only turning changes their bearings.

    Attributes:
        speed_m_s: straight ahead, in metres a second.
        turn_deg_s: clockwise, in degrees a second.
    """

    speed_m_s: float = 0.0
    turn_deg_s: float = 0.0

    def __post_init__(self) -> None:
        checks.number_within("speed_m_s", self.speed_m_s, -_MAX_SPEED, _MAX_SPEED)
        checks.number_within("turn_deg_s", self.turn_deg_s, -_MAX_TURN, _MAX_TURN)

    def bearing(self, angle: float, seconds: float) -> float:
        """Where the array sees, after `seconds`, what it saw at `angle` when the stream began."""
        return wrap_degrees(angle - self.turn_deg_s * seconds)


@dataclass(frozen=True)
class Reflection:
    """One more path of an emitter, as off a building.

    Attributes:
        power_db: relative to the emitter's own power.
        delay_s: seconds after the direct path.
        phase_deg: relative to the direct path, when the stream begins. Unless given, it is drawn from the seed.
    """

    angle: float
    power_db: float
    delay_s: float = 0.0
    phase_deg: float | None = None

    def __post_init__(self) -> None:
        checks.number_within("a reflection's angle", self.angle, -360, 360)
        checks.number_within("a reflection's power_db", self.power_db, -200, 200)
        checks.number_within("delay_s", self.delay_s, 0, MAX_DELAY_S)
        if self.phase_deg is not None:
            checks.number_within("phase_deg", self.phase_deg, -360, 360)


@dataclass(frozen=True, kw_only=True)
class Multipath:
    """An emitter's paths besides the direct one. The direct path and the scatter share the emitter's power.

    The scatter is 64 rays of equal power in the array's plane, which is too few for an array over 8 wavelengths across.
    Delays are at most 10 ms, and a path with a delay weakens the outer tenth of the sampled band on each side. With
    motion or several paths, the array's response at an emitter's centre frequency is used for its whole width.

    Attributes:
        k_factor_db: Rice's K: the direct path's power over that of the scatter, which comes from all around. -inf is
            Rayleigh.
        delay_spread_s: the rms spread of the scatter's delays, in seconds. Its power falls exponentially with delay.
    """

    k_factor_db: float = math.inf
    delay_spread_s: float = 0.0
    reflections: Sequence[Reflection] = ()

    def __post_init__(self) -> None:
        checks.number_within("k_factor_db", self.k_factor_db, -math.inf, math.inf)
        checks.number_within("delay_spread_s", self.delay_spread_s, 0, MAX_DELAY_S)
        if self.delay_spread_s and self.k_factor_db == math.inf:
            raise ValueError("delay_spread_s is that of the scatter: give k_factor_db too")
        reflections = tuple(checks.instance("each reflection", each, Reflection) for each in self.reflections)
        object.__setattr__(self, "reflections", reflections)

    @property
    def has_delays(self) -> bool:
        return bool(self.delay_spread_s or any(reflection.delay_s for reflection in self.reflections))


STILL = Motion()
LINE_OF_SIGHT = Multipath()
