# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The estimator for a stream whose settings and tuning change under it."""

from typing import Any

import pmt
from numpy.typing import NDArray

from ...core.estimation.advice import Advisor, needs_advice
from ...core.estimation.estimator import Estimator
from ...core.estimation.kernel import Separation
from ...core.estimation.result import Result, Results
from ..support.calibration_message import BEACON, CHANNEL_GAINS, beacon_from_tag, gains_from_tag
from ..support.guard import Guard
from ..support.tags import KEEP_DC, Tag
from .settings import Settings

_PATIENCE = 4  # frames in a row that must show a fault


class TunedEstimator:
    """Makes a new `Estimator` whenever one is due, and logs its advice for a block."""

    def __init__(self, block: Guard) -> None:
        self._dc_is_signal = False  # the stream says that its offsets are gone, so a constant is a carrier
        self._block = block
        self._gains: tuple[complex, ...] | None = None
        self._beacon: tuple[float, complex] | None = None
        self._advisor = Advisor(_PATIENCE)
        self._sound_frames = 0  # in a row, of those that came one at a time
        self._estimator: Estimator | None = None
        self._made_for: tuple[Settings, float | None, bool, object] | None = None

    def read_tag(self, tag: Tag, elements: int) -> None:
        """Take note of a `keep_dc`, `channel_gains` or `calibration_beacon` tag."""
        if pmt.eq(tag.key, KEEP_DC):
            self._dc_is_signal = pmt.eq(tag.value, pmt.PMT_T)
        elif pmt.eq(tag.key, BEACON):
            self._beacon = beacon_from_tag(tag)
        elif pmt.eq(tag.key, CHANNEL_GAINS):
            try:
                self._gains = tuple(gains_from_tag(tag, elements).tolist())
            except ValueError:  # it describes other channels, as after a Coupling Removal block
                self._gains = None

    def forget(self) -> None:
        """The next frame does not continue the last."""
        if self._estimator is not None:
            self._estimator.reset(keep_coupling=True)

    def process(self, frames: NDArray[Any], settings: Settings, frequency: float | None) -> Results:
        """The results for (frames, elements, length). They are empty if nothing can be estimated."""
        self._follow(settings, frequency)
        if self._estimator is None or frames.shape[-1] <= settings.overlap:
            return Results.of([Result()] * len(frames))
        return self._advised(self._estimator.process(frames))

    def process_one(self, frame: NDArray[Any], settings: Settings, frequency: float | None) -> Result | None:
        """The result for (elements, length), or None if nothing can be estimated."""
        self._follow(settings, frequency)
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
        for line in self._advisor.review(results):
            self._block.gateway.logger.warn(line)
        return results

    def _follow(self, settings: Settings, frequency: float | None) -> None:
        if (wanted := (settings, frequency, self._dc_is_signal, (self._gains, self._beacon))) == self._made_for:
            return
        if self._made_for is not None and settings.calibration != self._made_for[0].calibration:
            # A fault that outlives a calibration, or returns after one, is news.
            self._advisor, self._sound_frames = Advisor(_PATIENCE), 0
        self._made_for, self._estimator = wanted, self._make_estimator(settings, frequency)

    def _make_estimator(self, settings: Settings, frequency: float | None) -> Estimator | None:
        """None if the array is of no use at this frequency. A receiver may well be tuned back."""
        try:
            with self._block.logging_warnings():
                estimator = settings.estimator(
                    frequency, keep_dc=self._dc_is_signal, gains=self._gains, beacon=self._beacon
                )
                if settings.calibration is not None:
                    settings.calibration.check(settings.array.elements, frequency)
        except ValueError as error:
            self._block.warn_once(f"no bearings while rx_freq is {frequency} Hz: {error}")
            return None
        return estimator
