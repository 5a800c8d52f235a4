# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The estimator for a stream whose settings and tuning change under it."""

from typing import Any

from numpy.typing import NDArray

from ...core.estimation.advice import Advisor
from ...core.estimation.estimator import Estimator
from ...core.estimation.result import Result, Results
from ..support.guard import Guard
from .settings import Settings


class TunedEstimator:
    """Makes a new `Estimator` whenever one is due, and logs its advice for a block."""

    def __init__(self, block: Guard) -> None:
        self.dc_is_signal = False
        """Whether the stream says that its receiver's offsets are gone, so that a constant is a carrier."""
        self._block = block
        self._advisor = Advisor()
        self._estimator: Estimator | None = None
        self._made_for: tuple[Settings, float | None, bool] | None = None

    def forget(self) -> None:
        """The next frame does not continue the last."""
        if self._estimator is not None:
            self._estimator.reset()

    def process(self, frames: NDArray[Any], settings: Settings, frequency: float | None) -> Results:
        """The results for (frames, elements, length). They are empty if nothing can be estimated."""
        self._follow(settings, frequency)
        if self._estimator is None or frames.shape[-1] <= settings.overlap:
            return Results.of([Result()] * len(frames))
        results = self._estimator.process(frames)
        for line in self._advisor.review(results):
            self._block.gateway.logger.warn(line)
        return results

    def _follow(self, settings: Settings, frequency: float | None) -> None:
        if (wanted := (settings, frequency, self.dc_is_signal)) == self._made_for:
            return
        if self._made_for is not None and settings.calibration != self._made_for[0].calibration:
            self._advisor = Advisor()  # a fault that outlives a calibration, or returns after one, is news
        self._made_for, self._estimator = wanted, self._make_estimator(settings, frequency)

    def _make_estimator(self, settings: Settings, frequency: float | None) -> Estimator | None:
        """None if the array is of no use at this frequency. A receiver may well be tuned back."""
        try:
            with self._block.logging_warnings():
                estimator = settings.estimator(frequency, keep_dc=self.dc_is_signal)
                if settings.calibration is not None:
                    settings.calibration.check(settings.array.elements, frequency)
        except ValueError as error:
            self._block.warn_once(f"no bearings while rx_freq is {frequency} Hz: {error}")
            return None
        return estimator
