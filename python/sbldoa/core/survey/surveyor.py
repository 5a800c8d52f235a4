# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey's entry points: every signal in a band, from a capture or from a stream."""

from __future__ import annotations

import itertools
import logging
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..array.geometry import Array, require_array
from ..blas import one_blas_thread
from ..calibration.calibration import Calibration, splitter_advice
from ..estimation.advice import CLIPPING, Advisor
from ..estimation.estimator import Estimator
from ..estimation.result import Results
from . import priors
from .bearings import BearingSolver
from .detections import Detection
from .gathering import Gatherer, Stretch
from .layout import Layout, bins_for
from .picture import picture_of
from .scope import Scope
from .search import Search
from .signals import Picture, Report, Signal
from .threads import Job
from .transmissions import Transmission, Transmissions

MAX_ELEMENTS = 32
"""The most that a survey takes: its work and memory grow with their square."""

_CROWD = 100  # signals, whose search holds the GIL so much that a second thread only adds to the time
_log = logging.getLogger("gnuradio.sbldoa")
_News = tuple[list[Report], list[str], Picture | None]


class Surveyor:
    """Surveys a stream, in memory that does not grow. The reports do not depend on how it is cut into calls.

    The arguments are those of `survey`. `warn` gets each line of advice, and `draw` a `Picture` of each stretch.
    One instance serves one stream, from one thread at a time.
    """

    def __init__(
        self,
        array: Array,
        sample_rate: float,
        frequency: float | None = None,
        *,
        calibration: Calibration | None = None,
        keep_dc: bool = False,
        threads: int | None = None,
        warn: Callable[[str], None] = _log.warning,
        draw: Callable[[Picture], None] | None = None,
        **scope: Any,
    ) -> None:
        check_array(array, calibration)
        self._array, self._scope, self._draw = array, Scope(**scope), draw
        self._warn, self._said = warn, set[str]()
        self._beacon = calibration.beacon if calibration else None
        self._applied: tuple[complex, ...] | None = None
        self._estimator, self._advisor = Estimator(array, beacon=self._beacon), Advisor()
        self._threads = (os.cpu_count() or 1) if threads is None else checks.whole_number("threads", threads, 1)
        self._job: Job[_News] | None = None
        self._ids = itertools.count()
        self._origin, self._received = 0.0, 0
        self._tune(sample_rate, frequency, calibration, keep_dc)
        self._begin(0.0)

    @property
    def layout(self) -> Layout:
        return self._layout

    @property
    def time(self) -> float:
        """The time of the next sample, in seconds."""
        return self._origin + self._received / self._layout.sample_rate

    @property
    def wanted(self) -> int:
        """How many more samples complete the stretch under way. Only then can there be reports."""
        return self._gatherer.wanted

    def process(
        self, samples: ArrayLike | Sequence[NDArray[Any]], only: tuple[float, float] | None = None, wait: bool = True
    ) -> list[Report]:
        """The reports that the stream's next (elements, n) samples bring.

        To save time, the stretches that they complete can be searched in `only` one channel: (centre, bandwidth).
        Unless told to `wait`, it leaves the last one's search running. A later call or `collect` returns its reports.
        """
        rows = _rows(samples, self._array.elements)
        reports: list[Report] = []
        used, count = 0, len(rows[0])
        with one_blas_thread():
            while used < count:
                step = min(count - used, self.wanted)
                self._gatherer.push([row[used : used + step] for row in rows])
                used, self._received = used + step, self._received + step
                if not self.wanted:
                    another_follows = count - used >= self._layout.stretch or not wait
                    pays = self._threads > 1 and len(self._transmissions.current) < _CROWD
                    reports += self._conclude(only, aside=pays and another_follows)
        return reports + self.collect() if wait else reports

    def collect(self, wait: bool = True) -> list[Report]:
        """The reports of a search that `process` left running, if it has ended or they are to be waited for."""
        if self._job is None or not (wait or self._job.is_done):
            return []
        job, self._job = self._job, None
        reports, advice, picture = job.result()
        for line in advice:
            self._warn(line)
        if self._draw is not None and picture is not None:
            self._draw(picture)
        return reports

    def skip(self, count: int, only: tuple[float, float] | None = None) -> list[Report]:
        """Leave out the stream's next `count` samples. A transmission that is there on both sides carries on."""
        reports = self._conclude(only, broken=True) + self.collect()
        self._transmissions.pause(count + 2 * self._layout.tile)
        self._restart(self._received + count)
        return reports

    def finish(self, time: float | None = None) -> list[Report]:
        """End every transmission. Samples may follow, as after a gap: `time` is then the first one's."""
        reports = self._conclude(None, broken=True, last=True) + self.collect()
        self._begin(self.time if time is None else time)
        return reports

    def retune(
        self,
        sample_rate: float,
        frequency: float | None,
        calibration: Calibration | None = None,
        keep_dc: bool = False,
        scope: Scope | None = None,
        *,
        array: Array | None = None,
        beacon: tuple[float, complex] | None = None,
        gains: tuple[complex, ...] | None = None,
    ) -> None:
        """Take new settings, after `finish`. What was learnt is kept, unless the antennas or calibration change.

        `beacon` and `gains` are those of a calibration that has already been applied.
        """
        self.collect()
        array, time = array or self._array, self.time
        check_array(array, calibration)
        beacon = (calibration.beacon if calibration else None) or beacon
        recalibrated = (calibration, beacon, gains) != (self._calibration, self._beacon, self._applied)
        if recalibrated or not _same_antennas(array, self._array):
            self._array, self._beacon, self._applied = array, beacon, gains
            self._estimator, self._advisor = Estimator(array, beacon=beacon), Advisor()
        self._scope = scope or self._scope
        self._tune(sample_rate, frequency, calibration, keep_dc)
        self._begin(time)

    def _tune(self, rate: float, frequency: float | None, calibration: Calibration | None, keep_dc: bool) -> None:
        array, rate = self._array, checks.positive_number("sample_rate", rate)
        frequency = checks.positive_or_none("frequency", frequency)
        layout = Layout.of(rate, frequency or 0.0, array.elements, self._scope)
        if (tuner := frequency or array.frequency) is not None and array.in_metres and tuner <= rate / 2:
            raise ValueError(
                f"a band {rate:g} Hz wide around {tuner:g} Hz reaches below 0 Hz: was the frequency typed in MHz?"
            )
        self._layout, self._calibration = layout, calibration
        self._solver = BearingSolver(self._estimator, array, layout)
        applied = np.array(self._applied or np.ones(array.elements), complex)
        self._gatherer = Gatherer(layout, applied, calibration)
        self._search = Search(layout, applied * (calibration.gains if calibration else 1), self._solver, keep_dc)
        advice = [self._scope.advice(*layout.edges)]
        if calibration is not None:
            advice += [calibration.frequency_advice(tuner), None if self._beacon else splitter_advice(array)]
        for line in filter(None, advice):
            self._warn(line)

    def _begin(self, time: float) -> None:
        self._origin, self._transmissions = time, Transmissions(self._layout)
        self._restart(0)

    def _restart(self, position: int) -> None:
        self._received = position
        self._gatherer.restart(position)
        self._search.restart(position)

    def _conclude(
        self, only: tuple[float, float] | None, aside: bool = False, broken: bool = False, last: bool = False
    ) -> list[Report]:
        """Begin the search of the stretch under way, and return the reports of the one before.

        It is cut short if `broken`, and nothing continues it if it is the `last`.
        """
        with one_blas_thread():
            stretch = self._gatherer.take(broken, kept=aside)
        reports, bins = self.collect(), only and self._layout.bins_of(*only)
        self._job = Job(partial(self._review, stretch, bins, broken, last), aside)
        return reports

    def _review(self, stretch: Stretch, only: slice | None, broken: bool, last: bool) -> _News:
        """This may run beside the gathering of the next stretch, and beside nothing else."""
        found = self._search.conclude(stretch, broken, only)
        if only is not None:
            self._transmissions.pause(stretch.rows * self._layout.tile, but=only)
        for zone, detections in enumerate(found.detections):
            self._transmissions.add(detections, zone)
        every = list(itertools.chain(*found.detections))
        picture, clipped = None, sum(stretch.clipped) / max(len(stretch.clipped), 1)
        if self._draw is not None and stretch.rows:
            picture = picture_of(found.grid, every, self._layout, self._origin, clipped)
        ended = self._transmissions.take_ended(math.inf if last else found.grid.edges[-1])
        lasting = [
            known
            for known in self._transmissions.current
            if known.fresh is not None and known.whole.stop - known.whole.start > self._layout.stretch / 2
        ]
        reports = (self._report(known, known in ended) for known in sorted(ended + lasting, key=_order))
        advice = self._advice(every, found.crowded, clipped > 0)
        return [report for report in reports if report is not None], advice, picture

    def _advice(self, detections: list[Detection], crowded: bool, clipped: bool) -> list[str]:
        too_many = f"more than {priors.MOST_SIGNALS} signals are on the air at once: only the strongest are reported"
        lines = [line for line, applies in ((too_many, crowded), (CLIPPING, clipped)) if applies]
        lines = [line for line in lines if line not in self._said]
        self._said.update(lines)
        # Only where noise leaves a response sure is a poor fit the array's fault.
        clear = sorted((each for each in detections if each.error < priors.STEADY), key=lambda each: each.error)
        if results := list({id(each.result): each.result for each in clear[:4]}.values()):
            lines += self._advisor.review(Results.of(results))
        return lines

    def _report(self, known: Transmission, ended: bool) -> Report | None:
        fresh, known.fresh = known.fresh, None
        signal = self._signal(known.whole, known)
        if known.signal_id is None:
            if known.is_doubtful or not self._scope.admits(signal.frequency, signal.snr_db):
                return None
            known.signal_id = next(self._ids)
            signal = replace(signal, signal_id=known.signal_id)
        stretch = None if fresh is None else signal if fresh is known.whole else self._signal(fresh, known)
        source = known.whole if ended or fresh is None else fresh
        return Report(signal, stretch, ended, source.result, source.index)

    def _signal(self, detection: Detection, known: Transmission) -> Signal:
        layout, power = self._layout, detection.power
        centre, width = detection.line_in(layout.bins)
        frequency, bandwidth = float(layout.hertz(centre)), width * layout.resolution
        if layout.channels:
            frequency, bandwidth = layout.channels[known.zone]
        return Signal(
            frequency,
            bandwidth,
            self._origin + float(detection.start) / layout.sample_rate,
            float(detection.stop - detection.start) / layout.sample_rate,
            *self._solver.bearing_of(detection),
            10 * math.log10(power),
            10 * math.log10(power / (detection.noise * bandwidth / layout.resolution)),
            known.signal_id or 0,
        )


def survey(
    samples: ArrayLike, array: Array, sample_rate: float, frequency: float | None = None, **options: Any
) -> list[Signal]:
    """Find every transmission in a capture, each with its bearing. They come in the order of their starts.

    `samples` is complex, of shape (elements, n), and `frequency` is the tuner's in Hz. Give the array in metres,
    so that each signal is steered at its own frequency. Advice is logged to the logger `gnuradio.sbldoa`.

    Options:
        calibration: a `Calibration` to apply first.
        watch, ignore: lists of (low, high) in Hz.
        channels: a list of (centre, bandwidth) in Hz, to search in place of the whole band.
        min_snr_db: leave out weaker signals.
        resolution: the widest that a frequency bin may be, in Hz.
        keep_dc: treat a constant on the channels as a carrier, not as the receiver's offset (False).
        threads: 1 keeps the work to one core. It otherwise takes two, with the same results.
    """
    rows = _rows(samples, require_array(array).elements)
    if options.get("resolution") is None:
        options["resolution"] = resolution_for(checks.positive_number("sample_rate", sample_rate), len(rows[0]))
    surveyor = Surveyor(array, sample_rate, frequency, **options)
    signals = [report.signal for report in surveyor.process(rows) + surveyor.finish() if report.ended]
    return sorted(signals, key=lambda signal: (signal.start, signal.frequency))


def resolution_for(sample_rate: float, length: int) -> float | None:
    """Coarser bins than usual for a capture that is too short to fill a few tiles of those, else None."""
    return None if length >= 64 * bins_for(sample_rate) else sample_rate / 2 ** max(length.bit_length() - 7, 0)


def check_array(array: Array, calibration: Calibration | None) -> None:
    if require_array(array).elements > MAX_ELEMENTS:
        raise ValueError(f"a survey takes at most {MAX_ELEMENTS} elements, not {array.elements}")
    if calibration is not None:
        if not isinstance(calibration, Calibration):
            raise TypeError(f"calibration must be an sbldoa.Calibration, not {type(calibration).__name__}")
        calibration.check(array.elements)


def _same_antennas(first: Array, second: Array) -> bool:
    """Whether they differ at most in the frequency at which lengths in metres were converted."""
    if first.in_metres and second.in_metres and first.elements == second.elements:
        one, other = ((each.measured, each.kappa, each.coupling_taps) for each in (first, second))
        return one == other and np.allclose(np.asarray(first.positions_m), np.asarray(second.positions_m))
    return first == second


def _order(known: Transmission) -> tuple[float, int]:
    return known.latest.start, known.whole.bins.start


def _rows(samples: ArrayLike | Sequence[NDArray[Any]], elements: int) -> Sequence[NDArray[Any]]:
    """One row for each element, without a copy."""
    if isinstance(samples, list) and all(isinstance(row, np.ndarray) and row.ndim == 1 for row in samples):
        if len({len(row) for row in samples}) > 1:
            raise ValueError("every element must have the same number of samples")
        checks.complex_samples([np.zeros(1, row.dtype) for row in samples], elements)
        return samples
    values = np.asarray(samples)
    if values.ndim != 2 or len(values) != elements or values.dtype.kind != "c":
        checks.complex_samples(values, elements)
    return list(values)
