# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which calibration holds at each frequency, for a radio that does not align its own channels."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

import numpy as np

from ..blocks.calibrator import calibrator
from ..core.calibration.calibration import FREQUENCY_TOLERANCE, Calibration
from ..core.health import Check, Level
from ..core.records.dating import rx_time
from ..io.calibration_file import load_calibration
from ..io.calibration_folder import CalibrationFolder
from .radio import Phases, Radio
from .settings import Settings

TOPIC = "Calibration"

_SAME_HZ = 1.0
_SAME_DB = 0.01
_SETTLING = 0.1  # seconds in which a new gain takes effect, and by which dating by arrival may be wrong
_HOW = "Feed one signal to all channels through a splitter, or key a transmitter at a known bearing, and calibrate."


class _Known(NamedTuple):
    calibration: Calibration
    frequency: float | None
    """The centre that it belongs to."""
    origin: str
    """A sentence, without its end."""
    gain: float | None = None
    """The radio's, in dB, if the calibration was measured here."""


class Calibrations:
    """Those that were given, measured or kept on disk. The newest that holds is in `block`.

    One that was measured belongs to the radio's gain then, since separate front ends turn the phase differently at
    each of their steps. Only the `STEADY` channels of one chip, which switch alike, carry it to other gains.

    Only `health` may be called from several threads at once.
    """

    def __init__(self, radio: Radio, settings: Settings) -> None:
        self._radio, self._array = radio, settings.array
        self.block = calibrator(settings.array.elements, required=True)
        self._folder: CalibrationFolder | None = None
        if radio.identity is not None and radio.phases is not Phases.RANDOM:
            # Delays count samples, and a calibration on the air rests on where the antennas are.
            places = (
                np.round(np.asarray(self._array.positions_m if self._array.in_metres else self._array.positions), 4)
                + 0.0
            )
            self._folder = CalibrationFolder(f"{radio.identity} {radio.samp_rate:.0f} {places.tolist()}")
        self._known: list[_Known] = []
        self._in_use: _Known | None = None
        self._collected: Calibration | None = None
        self._gain: float | None = None
        self._unreadable = self._unsaved = ""

    def check(self, settings: Settings) -> None:
        """Raises ValueError if the receiver would step to a frequency at which it has no bearings."""
        if len({*settings.frequencies, *settings.calibrations}) > 1 and self._radio.phases is Phases.RANDOM:
            raise ValueError(
                "this radio's phases change at each retune, so no calibration would hold: stepping through frequencies "
                "needs an X3x0 with UBX or SBX boards, TwinRX that share their oscillators, a Pluto or a bladeRF"
            )
        stepped = settings.frequencies if len(settings.frequencies) > 1 else ()
        for frequency in stepped:
            if frequency not in settings.calibrations and self._find(frequency, any_gain=True) is None:
                raise ValueError(
                    f"this radio's phases differ at each frequency, and there is no calibration for "
                    f"{frequency / 1e6:.9g} MHz: calibrate there first, or give calibrations one for each"
                )

    def leave(self) -> None:
        """Before a retune. A beacon would not be at the next frequency, and another emitter might."""
        self.block.cancel()
        self.collect()
        if self._radio.phases is Phases.RANDOM:
            self._known.clear()

    def set_gain(self, gain: float | None) -> None:
        """The radio's, in dB. Call `apply` afterwards."""
        self.block.cancel()
        self.collect()
        self._gain = gain

    def learn(self, settings: Settings, changed: Collection[str], frequency: float | None) -> None:
        """Take in what the `changed` settings give. `frequency` is where the radio is, or is going."""
        self.collect()
        origin = "The calibration that was given is in use"
        if "calibration" in changed:
            self._known = [each for each in self._known if not self._holds(each.frequency, frequency)]
            if (given := settings.calibration) is not None:
                belongs = given.frequency if given.frequency_advice(frequency) else frequency
                self._known.append(_Known(given, belongs, origin))
        if "calibrations" in changed:
            self._known += [_Known(given, centre, origin) for centre, given in settings.calibrations.items()]

    def apply(self, frequency: float | None) -> None:
        self._in_use = self._find(frequency, any_gain=self._radio.phases is Phases.STEADY)
        self.block.refusal = None
        self.block.set_calibration(self._in_use and self._in_use.calibration)

    def measure(self, bearing: float | None) -> None:
        """Samples that are still on their way may be from before a change of gain, or before the signal came on."""
        now = self._radio.now()
        self.block.set_reference(self._array, bearing)
        self.block.measure(None if now is None else rx_time(now + _SETTLING))

    def collect(self) -> None:
        """Remember the block's latest measurement, and keep it on disk if the radio's phases will come back."""
        if self._radio.phases is Phases.RANDOM and self.block.calibration is None:  # the radio was opened anew
            self._known.clear()
        if (measured := self.block.measured) is None or measured is self._collected:
            return
        self._collected, self._unreadable, self._unsaved = measured, "", ""
        self._in_use = _Known(measured, measured.frequency, _measured_on(measured), self._gain)
        others = [each for each in self._known if (each.frequency, each.gain) != (measured.frequency, self._gain)]
        self._known = [*others, self._in_use]
        if self._folder is not None and measured.frequency is not None:
            try:
                self._folder.keep(measured, measured.frequency, self._gain)
            except OSError as error:
                self._unsaved = f" It cannot be kept in {self._folder.path} for the next start: {error.strerror}."

    def health(self) -> Check:
        if self.block.measuring:
            return Check(TOPIC, Level.WARNING, "Measuring the channels: keep the signal on.")
        calibration, known, refusal = self.block.calibration, self._in_use, self.block.refusal
        if refusal is not None and calibration is not None:
            return Check(TOPIC, Level.WARNING, f"The calibration failed: {refusal}. The one before stays in use.")
        if refusal is not None:
            return Check(TOPIC, Level.FAULT, f"The calibration failed: {refusal}. Signals have no bearings yet.")
        if calibration is None:
            setting = "frequency" if self._radio.phases is Phases.STEADY else "frequency and gain"
            sentence = f"There is no calibration for this {setting}, so signals have no bearings.{self._unreadable}"
            return Check(TOPIC, Level.FAULT, f"{sentence} {_HOW}")
        sentence = known.origin if known is not None and known.calibration is calibration else _measured_on(calibration)
        if calibration.phase_std is not None:
            sentence += f": the channels' phases were measured to within {max(calibration.phase_std.max(), 0.1):.1f}°"
        if self._radio.phases is Phases.RANDOM:
            sentence += ". It holds until the radio is retuned or restarted, or its gain changes"
        doubts = self._unsaved
        if known is not None and not self._is_present(known.gain):
            doubts += f" The gain was {known.gain:g} dB then. For the best bearings, calibrate at this one."
        return Check(TOPIC, Level.WARNING if doubts else Level.GOOD, f"{sentence}.{doubts}")

    def _find(self, frequency: float | None, any_gain: bool) -> _Known | None:
        def suits(measured_at: float | None, gain: float | None) -> bool:
            return self._holds(measured_at, frequency) and (any_gain or self._is_present(gain))

        for known in reversed(self._known):
            if suits(known.frequency, known.gain) and not known.calibration.frequency_advice(frequency):
                return known
        self._unreadable = ""
        for kept_at, gain, path in self._folder.files() if self._folder else ():
            if suits(kept_at, gain):
                try:
                    (kept := load_calibration(path)).check(self._array.elements)
                    day = date.fromtimestamp(path.stat().st_mtime)
                    return _Known(kept, kept_at, f"{_measured_on(kept)} on {day}", gain)
                except (OSError, ValueError) as error:
                    self._unreadable = f" One that was kept cannot be read: {error}."
        return None

    def _is_present(self, gain: float | None) -> bool:
        return gain is None or self._gain is None or abs(gain - self._gain) <= _SAME_DB

    def _holds(self, measured_at: float | None, frequency: float | None) -> bool:
        if measured_at is None or frequency is None:
            return measured_at is frequency
        low, high = sorted((measured_at, frequency))
        if self._radio.phases is Phases.STEADY and not any(low <= edge <= high for edge in self._radio.band_edges):
            return high - low <= FREQUENCY_TOLERANCE * measured_at
        return high - low <= _SAME_HZ


def _measured_on(calibration: Calibration) -> str:
    bearing = calibration.bearing
    return "Calibrated through a splitter" if bearing is None else f"Calibrated on a transmitter at {bearing:g}°"
