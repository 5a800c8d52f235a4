# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The estimator for a stream whose settings and tuning change under it."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from .. import checks
from ..estimation.advice import Advisor, needs_advice
from ..estimation.estimator import Estimator
from ..estimation.kernel import FrameArray, Separation
from ..estimation.result import Result, Results
from .driver import Run, Tuning
from .frame_settings import FrameSettings

_PATIENCE = 4  # frames in a row that must show a fault


class TunedEstimator:
    """Makes a new `Estimator` whenever one is due.

    `warn` is told why there can be none, and `advise` of each fault that the results show.
    """

    def __init__(
        self,
        warn: Callable[[str], None],
        advise: Callable[[str], None] | None = None,
    ) -> None:
        self._warn, self._advise = warn, advise
        self._advisor = Advisor(_PATIENCE)
        self._sound_frames = 0  # in a row, of those that came one at a time
        self._estimator: Estimator | None = None
        self._made_for: tuple[FrameSettings, Tuning] | None = None
        self._segment: int | None = None

    def forget(self) -> None:
        """The next frame does not continue the last, though it may seem to be of the same segment."""
        self._segment = None

    def process(self, frames: FrameArray, settings: FrameSettings, run: Run) -> Results:
        """The results for (frames, elements, length). They are empty if nothing can be estimated."""
        self._follow(settings, run)
        if self._estimator is None or frames.shape[-1] <= settings.overlap:
            return Results.of([Result()] * len(frames))
        return self._advised(self._estimator.process(frames))

    def process_one(self, frame: NDArray[Any], settings: FrameSettings, run: Run) -> Result | None:
        """The result for (elements, length), or None if nothing can be estimated."""
        self._follow(settings, run)
        if self._estimator is None:
            return None
        results = self._estimator.process(frame[None])
        result = results[0]
        self._sound_frames = 0 if needs_advice(result) else self._sound_frames + 1
        if self._sound_frames <= _PATIENCE:  # more tell the advisor nothing, and a review costs as much as a frame
            self._advised(results)
        return result

    def separate(self, bearings: list[float]) -> Separation:
        """The paths at `bearings` in the last frame that had a result."""
        if self._estimator is None:
            raise ValueError("no frame has been estimated")
        return self._estimator.separate(bearings)

    def _advised(self, results: Results) -> Results:
        if self._advise is not None:
            for line in self._advisor.review(results):
                self._advise(line)
        return results

    def _follow(self, settings: FrameSettings, run: Run) -> None:
        if (wanted := (settings, run.tuning._replace(rate=None))) != self._made_for:
            if self._made_for is not None and settings.calibration != self._made_for[0].calibration:
                # A fault that outlives a calibration, or returns after one, is news.
                self._advisor, self._sound_frames = Advisor(_PATIENCE), 0
            self._made_for, self._estimator = wanted, self._make_estimator(*wanted)
        elif self._estimator is not None and (run.segment != self._segment or settings.burst_tags is not None):
            self._estimator.reset(keep_coupling=True)
        self._segment = run.segment

    def _make_estimator(self, settings: FrameSettings, tuning: Tuning) -> Estimator | None:
        """None if the array is of no use at this frequency. A receiver may well be tuned back."""
        try:
            with checks.warnings_to(self._warn):
                estimator = Estimator(**settings.estimator_arguments(tuning))
                if settings.calibration is not None:
                    settings.calibration.check(settings.array.elements, tuning.frequency)
        except ValueError as error:
            self._warn(f"no bearings while rx_freq is {tuning.frequency} Hz: {error}")
            return None
        return estimator
