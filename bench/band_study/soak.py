# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The source and the auditor for bench/soak.py's run of `band_survey`."""

import time
from collections import Counter, deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks.messages import ANGLES, pdu_to_record
from gnuradio.sbldoa.blocks.support.guard import Guard, Pmt, guarded, guarded_handler
from gnuradio.sbldoa.blocks.support.tags import radio_tags
from gnuradio.sbldoa.core.array.geometry import wrap_degrees
from gnuradio.sbldoa.simulation import Band, BandSimulator, busy_band

ARRAY = sbldoa.Array.circular(5, radius_m=0.27, frequency=433.92e6)
FREQUENCIES = (433.92e6, 446e6, 410e6)
RATE = 240e3
PACE = 4.0  # times real time
SURGE_EVERY, SURGE = 60.0, 10.0  # seconds of the stream; a surge comes as fast as it can be drawn
LONGEST_RUN = 20.0  # seconds without an overflow or a retune


class Run(NamedTuple):
    start: int
    stop: int
    seconds: int
    band: Band


class busy_radio(Guard, gr.sync_block):
    """Plays `seconds` of busy bands, and notes each unbroken run in `runs`."""

    def __init__(self, seconds: float, seed: int) -> None:
        gr.sync_block.__init__(self, "busy_radio", None, [np.complex64] * ARRAY.elements)
        self.runs: deque[Run] = deque()
        self.breaks: Counter[str] = Counter()
        self._rng, self._length = np.random.default_rng(seed), round(seconds * RATE)
        band = busy_band(ARRAY, RATE, FREQUENCIES[0], seed, image_db=-40, impulses_per_second=20)
        self._run, self._simulator = Run(0, 0, 1_800_000_000, band), BandSimulator(band, seed)
        self._due = time.monotonic()

    @guarded
    def work(self, input_items: Any, output_items: Any) -> int:
        offset = self.nitems_written(0)
        if offset == self._length:
            return -1
        if offset == self._run.stop:
            self._begin_run(offset)
        count = min(len(output_items[0]), self._run.stop - offset, 2**15)
        samples = self._simulator.read(count)
        samples[self._rng.random(samples.shape) < 1e-6] = np.nan
        for output, row in zip(output_items, samples, strict=True):
            output[:count] = row
        self._due += count / RATE / PACE * (offset / RATE % SURGE_EVERY > SURGE)
        self._due = max(self._due, now := time.monotonic())
        time.sleep(self._due - now)
        return count

    def _begin_run(self, offset: int) -> None:
        band = replace(self._run.band, frequency=float(self._rng.choice(FREQUENCIES)))
        self.breaks["overflows" if band.frequency == self._run.band.frequency else "retunes"] += 1
        length = 1 + int(self._rng.uniform() ** 3 * LONGEST_RUN * RATE)
        self._run = Run(offset, min(offset + length, self._length), self._run.seconds + 100, band)
        self.runs.append(self._run)
        self._simulator.band = band
        self._simulator.read(2**16)  # lost, with what was left of the band before
        for tag in radio_tags(offset, (self._run.seconds, 0.0), RATE, band.frequency):
            self.add_item_tag(0, tag)


class survey_auditor(Guard, gr.basic_block):
    """Holds each PDU against the run that it came from."""

    def __init__(self, runs: deque[Run]) -> None:
        gr.basic_block.__init__(self, "survey_auditor", None, None)
        self.reported = self.faulty = self.unexplained = 0
        self.heard = 0.0
        """For how many seconds the band's first emitter, which never pauses, was reported."""
        self._runs = runs
        self.listen(ANGLES, self._on_angles)

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        record = pdu_to_record(pdu)
        while record["offset"] >= self._runs[0].stop:
            self._runs.popleft()
        run, (seconds, fraction) = self._runs[0], record["rx_time"]
        self.faulty += not (
            run.start <= record["offset"] <= run.stop + 1 - record["duration"] * RATE
            and abs(seconds - run.seconds + fraction - (record["offset"] - run.start) / RATE) < 1e-9
            and abs(record["start"] * RATE - record["offset"]) < 1
        )
        matches = [
            abs(record["frequency"] - run.band.frequency - emitter.offset) < emitter.bandwidth / 2 + 2e3
            and any(abs(wrap_degrees(angle - emitter.angle)) < 5 for angle in record["angles"])
            for emitter in run.band.emitters
        ]
        self.unexplained += not any(matches)
        self.heard += record["duration"] * matches[0]
        self.reported += 1
