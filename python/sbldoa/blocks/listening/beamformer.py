# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The start of the listener: it reads the elements' streams, and feeds one of the demodulators."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import gr

from ...core.array.geometry import Array
from ...core.calibration.calibration import Calibration
from ...core.listening.channeliser import FRAME_SECONDS
from ...core.listening.listening import Frame, Listening, Reception
from ...core.listening.modes import AUDIO_RATE, TONE, WIDE_RATE, Choice, Mode
from ...core.stream.driver import Run
from ...io.saving import SampleSaver
from ..messages import COMMAND
from ..support.buffers import LargeBuffers, items_in
from ..support.guard import Pmt, command_handler, guarded
from ..support.input_tags import TagDriver
from ..support.resting import Resting
from .demodulators import PORTS
from .speaker import FLUSH_SECONDS, PIECE

_WORK_CALLED_PRODUCE = -2
_BUFFER_SECONDS = 0.75  # rounded down to a power of two samples
_OUTPUT_ITEMS = 2**18
_LONGEST = round(WIDE_RATE * FRAME_SECONDS)  # of a frame's outputs
_MARGIN = 0.02  # seconds by which a radio's packets may be late
_MOST_BEHIND = 0.1  # seconds
_STEPS = 20  # of the squelch in a frame
_BEEP = np.sin(2 * np.pi * 800 / AUDIO_RATE * np.arange(PIECE)) / 2  # whole cycles


class Beamformer(Resting, LargeBuffers, gr.basic_block):
    """It has an output for each of `PORTS`, and then one for the squelch's gain. Set its attributes from any thread.

    A frame's samples wait in the input buffers until it is whole, which spares a copy of them.
    """

    def __init__(
        self,
        array: Array,
        samp_rate: float,
        frequency: float | None,
        live: bool,
        is_wanted: Callable[[], bool],
        obey: Callable[[Pmt], None],
    ) -> None:
        outputs = [np.float32 if mode is TONE else np.complex64 for mode in PORTS] + [np.float32]
        gr.basic_block.__init__(self, "listener", [np.complex64] * array.elements, outputs)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.reserve_input(items_in(round(samp_rate * _BUFFER_SECONDS), 1))
        self.reserve_output(len(outputs), _OUTPUT_ITEMS)
        self.listen(COMMAND, self._on_command)
        self.allow_rests()
        self.choice: Choice | None = None
        self.calibration: Calibration | None = None
        self.keep_dc = False
        self.saver: SampleSaver | None = None
        self._array, self._live, self._is_wanted, self._obey = array, live, is_wanted, obey
        self._samp_rate, self._uncalibrated = samp_rate, Calibration(np.ones(array.elements))
        self._driver = TagDriver(self, array.elements, samp_rate, frequency)
        self._listening: Listening | None = None
        self._gain = self._behind = self._called_at = 0.0
        self._held = 0  # samples that the driver has seen, and the next frame needs

    @property
    def mode(self) -> Mode | None:
        choice, listening = self.choice, self._listening
        if choice is None:
            return None
        return listening.mode if listening is not None and listening.continues(choice) else choice.first_mode

    def start(self) -> bool:
        self._driver.begin()
        self._listening, self._held = None, 0
        return super().start()

    def stop(self) -> bool:
        if self.saver is not None:
            self.saver.wait(FLUSH_SECONDS)
        return super().stop()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [self._held + 1] * ninputs

    @guarded
    def general_work(self, input_items: Any, output_items: Any) -> int:
        previous_call, self._called_at = self._called_at, time.monotonic()
        first, waiting, held = self.nitems_read(0), min(map(len, input_items)), self._held
        # The scheduler stops calling a block whose output is full, so one item is always left free.
        room, frames = (len(output_items[0]) - 1) // _LONGEST, list[Frame | None]()
        position, seen = first, first + held
        while seen < first + waiting and (len(frames) < room or (self._live and not room)):
            run = self._driver.run(seen, first + waiting)
            position = self._prepare(run, position)
            if (listening := self._listening) is not None:
                run = run._replace(stop=min(run.stop, position + listening.channeliser.length))
            if (saver := self.saver) is not None and run.settled:
                saver.put(run, [row[run.start - first : run.stop - first] for row in input_items], self.calibration)
            seen = run.stop
            if listening is None:
                position = seen
            elif seen == position + listening.channeliser.length:
                if room and (frame := self._hear(listening, input_items, position - first)):
                    frames.append(frame)
                else:
                    self._listening = None
                position += listening.channeliser.hop
        if self._listening is None and self._gain and not frames and room:
            frames.append(None)  # in which the squelch closes
        self._give(frames, output_items)
        self._held = seen - position
        self.consume_each(position - first)
        if seen == first + waiting:
            self._let_samples_gather((self._called_at - previous_call) / max(waiting - held, 1))
        elif not room:
            self.rest_until(self._called_at + _MARGIN)
        return _WORK_CALLED_PRODUCE

    def _prepare(self, run: Run, position: int) -> int:
        """Set up what the choice and the run call for, and return the offset at which the next frame begins."""
        choice, listening, tuning = self.choice, self._listening, run.tuning
        if choice is None or not run.settled or not self._is_wanted():
            self._listening = None
            return position
        reception = Reception(
            tuning.array or self._array,
            tuning.rate or self._samp_rate,
            tuning.frequency or 0.0,
            self.calibration or self._uncalibrated,
            self.keep_dc or tuning.keep_dc,
        )
        same = listening is not None and listening.continues(choice)
        if same and listening is not None and listening.reception == reception and run.unbroken_from <= position:
            listening.choice = choice
            return position
        self._listening = self._begin(reception, choice, listening.mode if same and listening else None)
        return run.start

    def _begin(self, reception: Reception, choice: Choice, mode: Mode | None) -> Listening | None:
        if not reception.reaches(choice.frequency):  # as while it steps through other frequencies
            return None
        try:
            with self.logging_warnings():
                listening = Listening(reception, choice, mode)
            if listening.channeliser.length > self._input_items // 2:
                raise ValueError("the stream's rate, or the calibration's delays, need a larger samp_rate")
        except ValueError as error:
            self.warn_once(f"no sound: {error}")
            return None
        return listening

    def _hear(self, listening: Listening, inputs: Any, start: int) -> Frame | None:
        """None if a live radio would have to wait, because listening takes longer than the sound lasts."""
        if self._live and self._behind > _MOST_BEHIND:
            self._behind -= FRAME_SECONDS
            self.warn_once("this computer cannot keep up, so the sound has gaps")
            return None
        began = time.monotonic()
        frame = listening.frame([row[start:] for row in inputs])
        self._behind = min(max(self._behind + time.monotonic() - began - FRAME_SECONDS, 0), 10 * _MOST_BEHIND)
        return frame

    def _give(self, frames: list[Frame | None], outputs: Any) -> None:
        for port, mode in enumerate(PORTS):
            length = PIECE if mode is TONE else round(mode.rate * FRAME_SECONDS)
            for frame, output in zip(frames, outputs[port][: len(frames) * length].reshape(-1, length), strict=True):
                output[:] = 0 if frame is None or frame.mode is not mode else _BEEP if mode is TONE else frame.samples
            self.produce(port, len(frames) * length)
        for frame, output in zip(frames, outputs[-1][: len(frames) * PIECE].reshape(-1, PIECE), strict=True):
            opened = [False] if frame is None else frame.open
            gains = [self._gain, *np.repeat(opened, _STEPS // len(opened))]
            output[:], self._gain = np.interp(np.arange(PIECE) * _STEPS / PIECE, range(_STEPS + 1), gains), gains[-1]
        self.produce(len(PORTS), len(frames) * PIECE)

    def _let_samples_gather(self, sample_time: float) -> None:
        """A call costs much, so wait until the next frame should be whole, as far as a third of the buffer allows."""
        interval = FRAME_SECONDS
        if (listening := self._listening) is not None:
            interval = (listening.channeliser.length - self._held) / listening.reception.samp_rate + _MARGIN
        self.rest_until(self._called_at + min(interval, sample_time * self._input_items / 3))

    @command_handler
    def _on_command(self, command: Pmt) -> None:
        self._obey(command)
