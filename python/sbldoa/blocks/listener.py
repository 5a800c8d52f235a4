# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""One emitter's sound, through the array's beam."""

import os
import threading
from dataclasses import asdict

from gnuradio import gr

from ..core import checks
from ..core.array.geometry import Array, require_array
from ..core.listening.modes import AUDIO_RATE, MODES, Choice
from ..io.calibration_file import CalibrationLike, as_calibration
from ..io.saving import SampleSaver, Saving, SoundSaver
from .listening.beamformer import Beamformer
from .listening.demodulators import connect_demodulators
from .listening.speaker import Speaker, Subscriber
from .messages import command_values
from .support.calibration_message import calibration_from_value
from .support.guard import Pmt
from .support.lifetime import HierBlock

__all__ = ["AUDIO_RATE", "MODES", "Saving", "listener"]

_RATES = (16e3, 100e6)  # samples a second


class listener(HierBlock):
    """Demodulates the chosen emitter from one complex stream for each element of `array`, and nulls the others.

    The sound goes to subscribers, to a WAV file, and with `stream` to a float output, at `AUDIO_RATE`. The tags
    `rx_time`, `rx_rate` and `rx_freq` are read from the first input; `samp_rate` and `frequency`, in Hz, serve a
    stream without them. `stream` also gives the port `command`, for `choose`'s arguments, `mute` and `calibration`.

    A `live` listener never makes its source wait: if the computer, a subscriber or the disk is too slow, it leaves
    gaps. For a file, `live=False` loses nothing. Every method may be called from any thread, and returns at once.
    """

    AUDIO_RATE, MODES = AUDIO_RATE, MODES

    def __init__(
        self,
        array: Array,
        samp_rate: float,
        frequency: float | None = None,
        *,
        calibration: CalibrationLike = None,
        keep_dc: bool = False,
        stream: bool = False,
        live: bool = True,
    ) -> None:
        self._array, self._live, self._savers_lock = require_array(array), live, threading.Lock()
        samp_rate = checks.number_within("samp_rate", samp_rate, *_RATES)
        frequency = checks.positive_or_none("frequency", frequency)
        streams = gr.io_signature(array.elements, array.elements, gr.sizeof_gr_complex)
        super().__init__("listener", streams, gr.io_signature(int(stream), int(stream), gr.sizeof_float))
        self._speaker = speaker = Speaker(stream)
        self._beamformer = Beamformer(array, samp_rate, frequency, live, lambda: speaker.is_wanted, self._obey)
        self.set_calibration(calibration)
        self.set_keep_dc(keep_dc)
        for port in range(array.elements):
            self.connect((self, port), (self._beamformer, port))
        self.connect(connect_demodulators(self, self._beamformer), speaker)
        if stream:
            self.connect(speaker, self)
            self.message_port_register_hier_in("command")
            self.msg_connect(self, "command", self._beamformer, "command")

    def choose(self, frequency: float, bandwidth: float, angle: float | None = None, mode: str = "auto") -> None:
        """Hear this emitter, given in Hz and degrees as the survey reports it. Call it again as the emitter moves.

        With no `angle`, the strongest on the channel is heard. There is no sound while it is outside the radio's band.
        """
        self._beamformer.choice = Choice(frequency, bandwidth, angle, mode)

    def mute(self) -> None:
        """No more sound comes until the next choice."""
        self._beamformer.choice = None

    @property
    def mode(self) -> str | None:
        """How the choice is being demodulated, which is never "auto". None while muted."""
        mode = self._beamformer.mode
        return None if mode is None else mode.name

    def subscribe(self, callback: Subscriber) -> None:
        """`callback` gets each 100 ms of sound, as mono little-endian int16, in one of the flowgraph's threads."""
        self._speaker.subscribe(callback)

    def unsubscribe(self, callback: Subscriber) -> None:
        self._speaker.unsubscribe(callback)

    def save_sound(self, path: str | os.PathLike[str] | None) -> None:
        """Start a WAV file, or with None end it. Raises OSError or ValueError if it cannot be written."""
        with self._savers_lock:
            before = self._speaker.saver
            if path is not None:
                self._speaker.saver = SoundSaver(path, self._live)
            if before is not None:
                before.stop()

    def save_samples(self, path: str | os.PathLike[str] | None) -> None:
        """The same for a SigMF recording of all the channels, with the calibration applied."""
        with self._savers_lock:
            before = self._beamformer.saver
            if path is not None:
                self._beamformer.saver = SampleSaver(path, self._array, self._live)
            if before is not None:
                before.stop()

    @property
    def saving(self) -> dict[str, Saving]:
        """The latest file of "sound" and of "samples", where there has been one."""
        savers = {"sound": self._speaker.saver, "samples": self._beamformer.saver}
        return {kind: saver.saving for kind, saver in savers.items() if saver is not None}

    @property
    def failure(self) -> Exception | None:
        """The error that ended this block, if any did."""
        return self._beamformer.failure or self._speaker.failure

    def set_calibration(self, calibration: CalibrationLike) -> None:
        if (loaded := as_calibration(calibration)) is not None:
            loaded.check(self._array.elements)
        self._beamformer.calibration = loaded

    def set_keep_dc(self, keep_dc: bool) -> None:
        """Whether a constant on the channels is a carrier, and not the receiver's offset."""
        self._beamformer.keep_dc = bool(keep_dc)

    def try_choose(self, frequency: float, bandwidth: float, angle: float | None, mode: str) -> None:
        """`choose`, or log why not. GRC's callbacks use it, since an exception there aborts Qt."""
        try:
            self.choose(frequency, bandwidth, angle, mode)
        except ValueError as error:
            self._beamformer.warn_once(f"the choice is unchanged: {error}")

    def _obey(self, command: Pmt) -> None:
        """What a command leaves out of a choice stays as it is."""
        values = command_values(command, ("frequency", "bandwidth", "angle", "mode", "mute", "calibration"))
        if "calibration" in values:
            self.set_calibration(calibration_from_value(values.pop("calibration")))
        if values.pop("mute", False):
            self.mute()
        elif values:
            choice = self._beamformer.choice
            self.choose(**(asdict(choice) if choice else {"frequency": None, "bandwidth": 12_500.0}) | values)
