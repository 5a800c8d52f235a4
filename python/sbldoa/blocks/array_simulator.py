# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A source that stands in for a multi-channel radio."""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gnuradio import gr

from ..core import checks
from ..core.array.geometry import Array
from ..simulation import Scene, Simulator
from .support.buffers import LargeBuffers
from .support.guard import Guard, guarded
from .support.tags import radio_tags, tag_outputs

_BUFFER = 32_768  # samples; a call of work() costs as much as drawing a thousand of them


class array_simulator(Guard, LargeBuffers, gr.sync_block):
    """Simulated emitters and noise, as one complex stream for each element of `array`.

    `angles` and the other `settings` are those of `sbldoa.simulation.Scene`, such as `signals`,
    `powers_db`, `gsnr_db`, `alpha`, `multipath`, `motion` and `waveforms`. A `seed` makes the streams repeatable.

    With `samp_rate`, every stream is tagged as a USRP Source's is, at its start and after a retune:
    `rx_time` (from zero), `rx_rate`, and `rx_freq` if `frequency` or the array gives one. The block
    runs as fast as it can: a Throttle on any one output paces them all.
    """

    def __init__(
        self,
        array: Array,
        angles: Sequence[float] = (),
        *,
        seed: int | None = None,
        samp_rate: float | None = None,
        frequency: float | None = None,
        **settings: Any,
    ) -> None:
        samp_rate = checks.positive_or_none("samp_rate", samp_rate)
        scene = Scene(array, angles, sample_rate=samp_rate, frequency=frequency, **settings)
        gr.sync_block.__init__(self, "array_simulator", None, [np.complex64] * array.elements)
        self.reserve_output(array.elements, _BUFFER)
        self._simulator = Simulator(scene, None if seed is None else checks.whole_number("seed", seed, 0))
        self._samp_rate = samp_rate
        self._announced: float | None = math.nan  # the frequency in the last tags; NaN equals none
        self._sent = 0  # unlike the scheduler's count, it runs on across a restart
        self._lock = threading.Lock()

    @property
    def scene(self) -> Scene:
        """What is being simulated now."""
        return self._simulator.scene

    def change(self, **settings: Any) -> None:
        """Change any of the scene's settings, several at once if the number of sources changes."""
        with self._lock:
            scene = replace(self.scene, **settings)
            if scene.array.elements != self.scene.array.elements:
                raise ValueError(f"the block has {self.scene.array.elements} outputs, so the array must keep that size")
            self._simulator.scene = scene

    def set_angles(self, angles: Sequence[float]) -> None:
        self.change(angles=angles)

    def set_powers_db(self, powers_db: float | Sequence[float]) -> None:
        self.change(powers_db=powers_db)

    def set_gsnr_db(self, gsnr_db: float) -> None:
        self.change(gsnr_db=gsnr_db)

    def set_alpha(self, alpha: float) -> None:
        self.change(alpha=alpha)

    def set_scene(self, settings: dict[str, Any]) -> None:
        self.change(**settings)

    def set_frequency(self, frequency: float | None) -> None:
        """Retune to `frequency` in Hz. Geometry given in metres follows."""
        self.change(frequency=frequency)

    def start(self) -> bool:
        self._announced = math.nan
        return super().start()

    @guarded
    def work(self, input_items: Any, output_items: Any) -> int:
        count = len(output_items[0])
        with self._lock:
            samples = self._simulator.read(count).samples
            frequency = self.scene.carrier
        if self._samp_rate is not None and frequency != self._announced:
            self._announce(self._samp_rate, frequency)
        for output, row in zip(output_items, samples, strict=True):
            output[:count] = row
        self._sent += count
        return count

    def _announce(self, samp_rate: float, frequency: float | None) -> None:
        offset, self._announced = self.nitems_written(0), frequency
        seconds, rest = divmod(self._sent, samp_rate)
        tags = radio_tags(offset, (int(seconds), rest / samp_rate), samp_rate, frequency)
        tag_outputs(self, self.scene.array.elements, tags)
