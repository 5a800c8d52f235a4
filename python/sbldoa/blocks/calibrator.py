# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Takes the receiver's gains, phases and delays out of the streams, and measures them on request."""

import os
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pmt
from numpy.typing import NDArray

from ..core import checks
from ..core.array.geometry import Array
from ..core.calibration.calibrate import DEFAULT_SNAPSHOTS, MIN_SNAPSHOTS, calibrate, check_reference
from ..core.calibration.calibration import Calibration
from ..core.stream.clock import Time
from ..core.stream.driver import Run
from ..io.calibration_file import CalibrationLike, as_calibration, save_calibration
from .messages import CALIBRATION, COMMAND, entries
from .support.array_stream import ArrayStream, Rows
from .support.calibration_message import (
    CALIBRATION_KEY,
    REQUEST_KEY,
    calibration_from_value,
    calibration_tags,
    calibration_to_message,
)
from .support.guard import Pmt, command_handler
from .support.input_tags import TagDriver, input_tags, is_radio_tag
from .support.tag_relay import TagRelay
from .support.tags import UNCALIBRATED, make_tag, radio_tags, time_from_pmt

_MANY_RESTARTS = 20
_BUTTON_KEY = "pressed"  # what the QT GUI Msg Push Button sends unless told otherwise


class _Capture:
    """An unbroken run of raw samples that is being gathered for a measurement."""

    def __init__(self, elements: int, snapshots: int, not_before: Time | None) -> None:
        self.samples = np.empty((elements, snapshots), np.complex64)
        self.filled = self.restarts = 0
        self._not_before = not_before

    def end_in(self, run: Run) -> int:
        """The offset at which the capture will be complete, if nothing breaks `run`."""
        return self._start_in(run) + self.samples.shape[1] - (0 if run.opens_segment else self.filled)

    def add(self, samples: NDArray[np.complex64], run: Run) -> bool:
        """Take what is wanted of a run's `samples`, and say whether the capture is complete."""
        wanted = samples[:, self._start_in(run) - run.start :][:, : self.samples.shape[1] - self.filled]
        self.samples[:, self.filled : self.filled + wanted.shape[1]] = wanted
        self.filled += wanted.shape[1]
        return self.filled == self.samples.shape[1]

    def _start_in(self, run: Run) -> int:
        first = None if self._not_before is None else run.clock.offset_at(self._not_before)
        return max(first or 0, run.start)


class calibrator(ArrayStream):
    """`elements` streams in, and the same streams out with `calibration` applied.

    Without `elements`, there are as many as `array` or the calibration has, or else four.

    `measure()`, or a message on the port `command`, calibrates afresh on the next `snapshots` samples.
    They must hold one signal, fed through a splitter or, if `bearing` is given, coming to `array` from
    that bearing. The result is applied, published on the port `calibration`, and written to `save_to` if
    that is given. A measurement that fails is logged and changes nothing. Until it ends either way, the
    outputs carry zeros, so that neither the calibration signal nor stale phases give bearings.

    Undoing delays drops up to `calibration.span` samples at each gap or retune, and the tags follow.
    `frequency` is the radio's, in Hz, for streams without `rx_freq` tags. The outputs may be left unconnected.

    A tag `channel_gains` holds the gains that are divided out from there on, so that the estimators can still
    tell which samples the radio clipped. If a calibration is `required` and none suits the frequency, the tag
    `uncalibrated` makes them withhold their bearings, and a radio's tag `new_phases` discards the calibration.
    So does a change of `radio_gain`, in dB, which is for a radio whose tags do not tell of that.
    The tag `calibration_beacon` holds the bearing and kappa of a calibration on an emitter, or else nil.
    """

    refusal: str | None = None
    """Why the latest measurement failed, if it did."""
    measured: Calibration | None = None
    """The latest measurement that succeeded."""
    measuring = False
    """Whether one has been asked for, and has not ended yet."""

    def __init__(
        self,
        elements: int | None = None,
        calibration: CalibrationLike = None,
        *,
        snapshots: int = DEFAULT_SNAPSHOTS,
        array: Array | None = None,
        bearing: float | None = None,
        save_to: str | os.PathLike[str] | None = None,
        frequency: float | None = None,
        required: bool = False,
        radio_gain: float = 0.0,
    ) -> None:
        self._snapshots = checks.whole_number("snapshots", snapshots, MIN_SNAPSHOTS, checks.MAX_SNAPSHOTS)
        self._save_to = Path(save_to) if save_to else None
        if self._save_to is not None and not self._save_to.parent.is_dir():
            raise ValueError(f"cannot save to {self._save_to}: there is no such folder")
        path = Path(calibration) if isinstance(calibration, str | os.PathLike) else None
        unsaved = path is not None and path == self._save_to and not path.exists()
        calibration = None if unsaved else as_calibration(calibration)
        check_reference(array, bearing)
        if elements is None:
            elements = array.elements if array else calibration.elements if calibration else 4
        self._elements = checks.whole_number("elements", elements, 2, checks.MAX_ELEMENTS)
        super().__init__("calibrator", elements, optional_outputs=True)
        if unsaved:
            self.logger.warn(f"{path} does not exist yet, so the streams are uncalibrated until a measurement")
        self._required = checks.instance("required", required, bool)
        self._radio_gain = checks.finite_number("radio_gain", radio_gain)
        self._lock = threading.RLock()
        self._driver, self._relay = TagDriver(self, elements), TagRelay()
        self._capture: _Capture | None = None
        self._in_use = self._tagged = self._unity = Calibration(np.ones(elements))
        self._held = np.empty((elements, 0), np.complex64)
        self._pressed = self._tagged_uncalibrated = False
        self.set_calibration(calibration)
        self.set_reference(array, bearing)
        self.set_frequency(frequency)
        self.listen(COMMAND, self._on_command)
        self.offer(CALIBRATION)

    @property
    def calibration(self) -> Calibration | None:
        return self._calibration

    def set_calibration(self, calibration: CalibrationLike) -> None:
        given = as_calibration(calibration)
        if given is not None:
            given.check(self._elements)
        self._calibration = given

    def set_reference(self, array: Array | None, bearing: float | None) -> None:
        """Measure on an emitter at `bearing` degrees from now on, or with None through a splitter."""
        check_reference(array, bearing)
        if array is not None and array.elements != self._elements:
            raise ValueError(f"the block has {self._elements} inputs, but the array has {array.elements} elements")
        self._reference = array, bearing

    def set_frequency(self, frequency: float | None) -> None:
        self._frequency = checks.positive_or_none("frequency", frequency)

    def set_radio_gain(self, radio_gain: float) -> None:
        before, self._radio_gain = self._radio_gain, checks.finite_number("radio_gain", radio_gain)
        if self._radio_gain != before:
            self._discard("gain has")

    def set_trigger(self, pressed: object) -> None:
        """For a push button's variable in GRC: measure when it turns true."""
        if pressed and not self._pressed:
            self.measure()
        self._pressed = bool(pressed)

    def measure(self, not_before: Time | None = None) -> None:
        """Calibrate on the next samples, or on those from the `rx_time` given. It returns at once."""
        with self._lock:
            self._capture, self.measuring = _Capture(self._elements, self._snapshots, not_before), True

    def cancel(self) -> None:
        """Give up a measurement that is still gathering its samples."""
        with self._lock:
            self._capture, self.measuring = None, False

    def start(self) -> bool:
        self._driver.begin()
        self._relay, self._held = TagRelay(), self._lead_in(self._in_use)
        self._tagged, self._tagged_uncalibrated = self._unity, False
        if (capture := self._capture) is not None:
            capture.filled = 0
        return super().start()

    def _work(self, inputs: Rows, outputs: Rows) -> int:
        count = len(inputs[0])
        first = start = self.nitems_read(0)
        self._hold_tags(len(outputs), count, self._calibration or self._unity)
        produced = 0
        while start < first + count:
            run, capture = self._driver.run(start, first + count), self._capture
            if "new_phases" in run.marks:
                self._discard("phases have")
            if capture is not None and run.settled:  # what follows the capture gets its result, at any speed
                run = run._replace(stop=min(run.stop, max(capture.end_in(run), start + 1)))
            samples, wanted = np.array([row[start - first : run.stop - first] for row in inputs]), self._calibration
            if capture is not None:
                self._gather(samples, run)
                samples.fill(0)
            if advice := wanted and wanted.frequency_advice(self._tuned_to(run)):
                self.warn_once(advice)
            if outputs:
                if (wanted or self._unity) is not self._in_use or (run.opens_segment and self._held.size):
                    self._restart(wanted or self._unity, run, len(outputs))
                self._tag_changes(start, len(outputs), self._required and (wanted is None or bool(advice)))
                produced += self._write(samples, start, outputs, produced)
            start = run.stop
        return produced

    def _discard(self, cause: str) -> None:
        if self._required and self._calibration is not None:
            self._calibration = None
            self.logger.warn(f"the radio's {cause} changed, so the calibration is discarded: calibrate again")

    def _tuned_to(self, run: Run) -> float | None:
        tagged = run.tuning.frequency
        return tagged if tagged is not None and tagged > 0 else self._frequency

    def _hold_tags(self, ports: int, count: int, calibration: Calibration) -> None:
        """A radio's tags describe all channels at one instant. Any other tag moves with its own channel."""
        for port in range(ports):
            for tag in input_tags(self, port, count):
                if not is_radio_tag(tag):
                    tag.offset = max(tag.offset - calibration.lags[port], 0)
                self._relay.hold(port, tag)

    def _restart(self, calibration: Calibration, run: Run, ports: int) -> None:
        """Drop the samples whose partners never came, and tag the break as a radio would."""
        self._in_use, self._held = calibration, self._lead_in(calibration)
        for tag in radio_tags(run.start, run.clock.time_at(run.start), run.tuning.rate, run.tuning.frequency):
            for port in range(ports):
                self._relay.hold_unless_present(port, tag)

    def _tag_changes(self, offset: int, ports: int, uncalibrated: bool) -> None:
        for port in range(ports):
            tags = [] if self._tagged is self._in_use else calibration_tags(offset, self._tagged, self._in_use)
            if uncalibrated != self._tagged_uncalibrated:
                tags.append(make_tag(offset, UNCALIBRATED, pmt.from_bool(uncalibrated)))
            for tag in tags:
                self._relay.hold(port, tag)
        self._tagged, self._tagged_uncalibrated = self._in_use, uncalibrated

    def _lead_in(self, calibration: Calibration) -> NDArray[np.complex64]:
        """Silence for the filters to start on, so that the first sample after a break keeps its time."""
        return np.zeros((self._elements, calibration.reach), np.complex64)

    def _write(self, samples: NDArray[np.complex64], offset: int, outputs: Rows, at: int) -> int:
        offset -= self._held.shape[1]
        if self._held.size:
            samples = np.concatenate([self._held, samples], axis=1)
        count = max(samples.shape[1] - self._in_use.span, 0)
        self._held = samples[:, count:]
        if count:
            for output, row in zip(outputs, self._in_use.apply(samples), strict=False):
                output[at : at + count] = row
            self._relay.release(self, offset + self._in_use.reach, count, self.nitems_written(0) + at)
        return count

    def _gather(self, samples: NDArray[np.complex64], run: Run) -> None:
        with self._lock:
            if (capture := self._capture) is None or not run.settled:
                return
            if run.opens_segment:
                capture.filled, capture.restarts = 0, capture.restarts + 1
                if capture.restarts == _MANY_RESTARTS:
                    self.logger.warn("gaps keep restarting the measurement: lower the sample rate, or snapshots")
            if not capture.add(samples, run):
                return
            self._capture = None
        try:
            measured = self._measured(capture.samples, run)
        except ValueError as error:
            self.refusal = str(error)
            self.logger.warn(f"the calibration failed, so nothing changes: {error}")
        else:
            self._adopt(measured)
        with self._lock:
            self.measuring = self._capture is not None

    def _measured(self, samples: NDArray[np.complex64], run: Run) -> Calibration:
        measure = partial(calibrate, frequency=self._tuned_to(run), samp_rate=run.tuning.rate)
        measured = measure(samples, *self._reference)
        if measured.delays is None and (old := self._calibration) is not None and old.span:
            # A tone cannot show the delays, so those that are known stay, and the phases are taken after them.
            aligned = replace(old, gains=np.ones(self._elements, complex)).apply(samples)
            measured = replace(measure(aligned, *self._reference), delays=old.delays, fine_delays=old.fine_delays)
        return measured

    def _adopt(self, measured: Calibration) -> None:
        self._calibration, self.measured, self.refusal = measured, measured, None
        self.logger.info(f"calibrated:\n{measured.report()}")
        if self._save_to is not None:
            try:
                save_calibration(measured, self._save_to)
            except OSError as error:
                self.logger.error(f"the calibration is in use, but was not saved: {error}")
        self.message_port_pub(CALIBRATION, calibration_to_message(measured))

    @command_handler
    def _on_command(self, message: Pmt) -> None:
        commands = entries(message) if pmt.is_pair(message) else {REQUEST_KEY: message}
        for key, value in commands.items():
            if key in (REQUEST_KEY, _BUTTON_KEY):
                self.measure(time_from_pmt(value) if pmt.is_tuple(value) else None)
            elif key == CALIBRATION_KEY:
                self.set_calibration(calibration_from_value(pmt.to_python(value)))
            else:
                raise ValueError(f"expected the key '{REQUEST_KEY}' or '{CALIBRATION_KEY}', not {key!r}")
