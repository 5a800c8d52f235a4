# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The receiver: its flowgraph, and the changes to it."""

from __future__ import annotations

import socket
import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from gnuradio import gr

from ..blocks.calibrator import calibrator
from ..blocks.listener import listener
from ..blocks.station import station as station_block
from ..core import checks
from ..core.health import Check, Level
from ..core.stream.pace import Pace
from ..io.store import Store
from .calibrations import TOPIC, Calibrations
from .finder import finder_blocks, finder_changes
from .link.protocol import DEFAULT_PORT, Heartbeat
from .link.sender import Sender
from .monitor import Monitor
from .playback import Playback
from .radio import Phases, Radio, State, Status
from .running import Running
from .settings import CHANGEABLE, Settings

_DRAINING_SECONDS = 10.0
_NONE_NEEDED = "None is needed: the channels arrive in step."


class Receiver(Running):
    """radio -> calibrator, if it needs one -> survey or estimator -> station -> records, fixes and attached blocks.

    Making one opens the radio. It runs once, from `start` to `stop` or inside a `with` block, and iterating over it
    gives its records. `station` is a Station block. A `store` is fed, and the hunt goes on from it. Every method may
    be called from any thread.
    """

    def __init__(
        self, radio: Radio, settings: Settings, station: station_block | None = None, store: Store | None = None
    ) -> None:
        self.radio, self._settings = radio, checks.instance("settings", settings, Settings)
        super().__init__("receiver")
        finder_blocks(radio, settings)  # a USRP takes seconds to open: check first
        ports = radio.open(self.graph, settings)
        self._frequency = settings.frequencies[0] if settings.frequencies else None
        self._calibrations = (
            None if settings.aligned or radio.phases is Phases.ALIGNED else Calibrations(radio, settings)
        )
        self._calibrator = self._calibrator_for(settings)
        if self._calibrations is not None:
            self._calibrations.learn(settings, CHANGEABLE, self._frequency)
        self._check_tuning(settings)
        self._monitor = Monitor(len(ports))
        for element, port in enumerate(ports):
            self.graph.connect(port, (self._monitor, element))
        streaming = [*filter(None, [self._calibrator]), *finder_blocks(radio, settings)]
        self._samples = ports if self._calibrator is None else [(self._calibrator, each) for each in range(len(ports))]
        self._listeners: list[listener] = []
        for block in streaming:
            for element, port in enumerate(ports):
                self.graph.connect(port, (block, element))
            ports = [(block, element) for element in range(len(ports))]
        self._finder, self.station = streaming[-1], station or station_block()
        self._set_gain(settings.gain)
        self.graph.msg_connect(self._finder, "angles", self.station, "angles")
        self._blocks = [radio.block, self._monitor, *streaming, self.station]
        self._senders: list[Sender] = []
        self._pace = Pace()
        self._step = 0
        self._leave_at: float | None = None
        self._needs_measurement = False
        self._status = Status(State.STOPPED, self._frequency)
        self.has_received = False
        """Whether the radio has given usable samples yet."""
        sources = {"angles": self.station, "waterfall": self._finder if settings.frames is None else None}
        is_on_air = radio.live and not isinstance(radio, Playback)
        self._deliver(sources, radio.live, settings.locate, store, is_on_air)
        self._apply_calibration()

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def status(self) -> Status:
        """What the radio is doing, and what is wrong with it or with its calibration."""
        status, calibration = self._status, self._calibration_health()
        is_told = calibration.level is not Level.GOOD and status.state in (State.TUNING, State.RECEIVING)
        return status._replace(message=status.message or calibration.sentence) if is_told else status

    @property
    def can_calibrate(self) -> bool:
        """Whether the radio needs `calibrate`, or a calibration in the settings, to give bearings."""
        return self._calibrations is not None

    def health(self) -> list[Check]:
        """The radio and its calibration, the antennas, clipping, disk and collector where known. It never waits."""
        own = [self._status.health(self.radio.name), self._calibration_health()]
        own += self._monitor.health() if self._status.state is not State.LOST else []
        return [
            *own,
            *self.station.health(),
            self._pace.health(),
            *super().health(),
            *(sender.health() for sender in self._senders),
        ]

    def attach(self, block: gr.basic_block, *ports: str) -> None:
        """Before `start`, connect a block of yours to any of the ports "angles", "waterfall", "fixes" and "samples".

        "samples" is each element's stream, behind the calibrator if there is one.
        """
        if "samples" not in ports:
            super().attach(block, *ports)
            return
        self._attach(block, [port for port in ports if port != "samples"])
        for element, port in enumerate(self._samples):
            self.graph.connect(port, (block, element))
        if isinstance(block, listener) and self._calibrator is None:
            self._listeners.append(block)
            block.set_keep_dc(self._settings.keep_dc)
            self._apply_calibration()

    def send_to(self, host: str, port: int = DEFAULT_PORT, key: str | None = None) -> None:
        """Before `start`, have the records and `health` passed to a `Collector`. `key` is the collector's.

        A station with no name sends under its computer's.
        """

        def heartbeat() -> Heartbeat:
            own = [each for each in self.health() if each.topic != sender.health().topic]
            return Heartbeat(own, self.station.position, self._band)

        self.attach(sender := Sender(host, port, self.station.station_name or socket.gethostname(), key, heartbeat))
        self._senders.append(sender)

    def favour(self, channel: tuple[float, float] | None) -> None:
        """If the survey cannot keep up, the signal at this (frequency, bandwidth) is the last to lose time."""
        if self._settings.frames is None:
            self._finder.change(chosen=channel)

    def tune(self, frequency: float, **changes: Any) -> None:
        """Go to one centre frequency, in Hz, and stay there."""
        self.change(frequencies=[frequency], **changes)

    def change(self, **changes: Any) -> None:
        """Change any of the `CHANGEABLE` settings, or raise and change none."""
        checks.changeable(changes, CHANGEABLE)
        with self._lock:
            before, settings = self._settings, replace(self._settings, **changes)
            here = self._frequency
            moves = bool(settings.frequencies) and here not in settings.frequencies
            self._check_tuning(settings)
            settings.check_array_suits(here or self.status.frequency)
            if self._calibrator is None and _delays_meet_filter(settings):
                raise ValueError("with a channel, a calibration that has delays must be given from the start")
            if settings.gain != before.gain:
                self._set_gain(settings.gain)
                if self._calibrations is not None:
                    self._change_calibration()
            self._finder.change(**finder_changes(settings))
            for block in self._listeners:
                block.set_keep_dc(settings.keep_dc)
            self._settings, self._leave_at = settings, None
            if moves:
                self._go_to(0, changes)
                return
            self._step = settings.frequencies.index(here) if here in settings.frequencies else 0
            if changes.keys() & {"calibration", "calibrations"}:
                if self._calibrations is not None:
                    self._calibrations.learn(settings, changes, here)
                self._apply_calibration()

    def calibrate(self, bearing: float | None = None) -> None:
        """Measure the channels on the next samples: through a splitter, or on an emitter at `bearing` degrees.

        It returns at once. `health` shows how it went. Asked for before `start`, it must succeed.
        """
        if self._calibrations is None:
            raise ValueError(f"{self.radio.name} keeps its channels in step, so there is nothing to measure")
        with self._lock:
            self._calibrations.measure(bearing)
            self._needs_measurement = not self._started

    @property
    def _may_end(self) -> bool:
        return self.radio.finite

    @property
    def _band(self) -> tuple[float, float] | None:
        """The Hz that it hears now."""
        (state, centre, _), half = self._status, self.radio.samp_rate / 2
        return (centre - half, centre + half) if state is State.RECEIVING and centre else None

    def _calibrator_for(self, settings: Settings) -> calibrator | None:
        """It costs a copy of the streams, so the survey or the estimator applies the calibration where that will do."""
        if self._calibrations is not None:
            return self._calibrations.block
        return calibrator(settings.array.elements) if _delays_meet_filter(settings) else None

    def _check_tuning(self, settings: Settings) -> None:
        for frequency in settings.frequencies:
            self.radio.check_reach(frequency)
        if self._calibrations is not None:
            self._calibrations.check(settings)
        elif settings.calibrations:
            raise ValueError(f"{self.radio.name} keeps its channels in step, so it takes one calibration at most")

    def _set_gain(self, gain: float | None) -> None:
        self.gain = self.radio.set_gain(gain)
        """The radio's gain in dB, which is the nearest to the setting that it has."""
        self.station.set_gain(self.gain)
        if self._calibrations is not None:
            self._calibrations.set_gain(self.gain)

    def _apply_calibration(self) -> None:
        if self._calibrations is not None:
            self._calibrations.apply(self._frequency)
        else:
            for block in (self._calibrator or self._finder, *self._listeners):
                block.set_calibration(self._settings.calibration)

    def _change_calibration(self) -> None:
        """Only once the last samples of the old frequency or gain have been through the calibrator."""
        if self._calibrator is not None and self._watcher.is_alive():
            last, deadline = self.radio.block.nitems_written(0), time.monotonic() + _DRAINING_SECONDS
            while self._calibrator.nitems_read(0) < last and time.monotonic() < deadline:
                if self._stopping.wait(0.002):
                    return
        self._apply_calibration()

    def _go_to(self, step: int, changed: Collection[str] = ()) -> None:
        self._step, self._frequency, self._leave_at = step, self._settings.frequencies[step], None
        if self._calibrations is not None:
            self._calibrations.leave()
            self._calibrations.learn(self._settings, changed, self._frequency)
        if self._watcher.is_alive():
            self._status = Status(State.TUNING, self._frequency)
        self.radio.tune(self._frequency, self._change_calibration)

    def _on_start(self) -> None:
        self._status = Status(State.TUNING, self._frequency)

    def _on_end(self, failure: Exception | None) -> None:
        if self._calibrations is not None:
            with self._lock:
                self._calibrations.collect()
        frequency = self._status.frequency
        self._status = Status(State.FAILED, frequency, str(failure)) if failure else Status(State.STOPPED, frequency)
        for sender in self._senders:
            sender.leave()

    def _fatal_refusal(self) -> ValueError | None:
        if self._needs_measurement and self._calibrator is not None and self._calibrator.refusal is not None:
            return ValueError(f"the calibration failed: {self._calibrator.refusal}")
        return None

    def _poll(self) -> None:
        """The dwell counts from when the radio has settled, however long that takes."""
        self._status, settings = self.radio.poll(), self._settings
        if self._calibrations is not None:
            self._calibrations.collect()
        if self._status.state is not State.RECEIVING:
            return
        self.has_received = True
        self._pace.note(self._finder.skipped + (self._finder.shed if settings.frames is None else 0))
        if self.store is not None and (band := self._band):
            self.store.listening(*band, self.station.station_name or None)
        self._monitor.note_clipping(self.radio.overdriven())
        if len(settings.frequencies) < 2 or settings.hold or (self._calibrator and self._calibrator.measuring):
            return
        if self._leave_at is None:
            self._leave_at = time.monotonic() + (settings.dwell or self.radio.dwell)
        elif time.monotonic() >= self._leave_at:
            self._go_to((self._step + 1) % len(settings.frequencies))

    def _calibration_health(self) -> Check:
        if self._calibrations is not None:
            return self._calibrations.health()
        stated = self.radio.phases is not Phases.ALIGNED
        return Check(TOPIC, Level.GOOD, "You have stated that the channels are aligned." if stated else _NONE_NEEDED)


def _delays_meet_filter(settings: Settings) -> bool:
    """Delays count samples of the whole band, so they must be taken out before a channel's filter."""
    return bool(settings.frames and settings.frames.channel and settings.calibration and settings.calibration.span)
