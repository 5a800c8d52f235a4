# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Random bearings, and how a method's answers for them are scored."""

from dataclasses import dataclass, field

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core.array.geometry import wrap_degrees
from gnuradio.sbldoa.core.estimation.scan import beamwidth
from gnuradio.sbldoa.simulation import bearing_errors
from numpy.typing import ArrayLike, NDArray

WRONG_DEG = 3.0
LINE_REACH_DEG = 60.0


def random_bearings(rng: np.random.Generator, array: sbldoa.Array, count: int) -> NDArray[np.float64]:
    """At least half a beamwidth apart."""
    reach = LINE_REACH_DEG if array.is_line else 180
    while True:
        angles = rng.uniform(-reach, reach, count)
        gaps = abs(wrap_degrees(np.subtract.outer(angles, angles)))[np.triu_indices(count, 1)]
        if (gaps >= beamwidth(array) / 2).all():
            return angles


@dataclass
class Score:
    """One method's errors over many frames."""

    errors: list[float] = field(default_factory=list)
    wrong: list[bool] = field(default_factory=list)

    def add(self, angles: ArrayLike, truth: ArrayLike, extra: bool = False) -> None:
        """A frame is wrong if an emitter is missed or far off, or if it has an `extra` one."""
        errors = abs(bearing_errors(angles, truth))
        self.errors += errors.tolist()
        self.wrong.append(extra or errors.max() > WRONG_DEG)

    def cells(self) -> list[str]:
        return [f"{np.median(self.errors):.2f}°", f"{np.mean(self.wrong):.1%}"]


@dataclass
class SolverScore(Score):
    """The default solver is also judged by its count of emitters, and by its error bars."""

    covered: list[bool] = field(default_factory=list)

    def add_result(self, result: sbldoa.Result, truth: ArrayLike) -> None:
        self.add(result.angles, truth, len(result.angles) > np.size(truth))
        nearest = abs(wrap_degrees(np.subtract.outer(result.angles, truth))).min(axis=1)
        self.covered += (nearest < 2 * result.angle_std).tolist()

    def coverage(self) -> str:
        return f"{np.mean(self.covered):.0%}" if self.covered else ""
