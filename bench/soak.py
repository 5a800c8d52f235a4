# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs `doa_estimator` through a long and troubled simulated stream, and accounts for every frame.

The stream is a chain of stretches, each begun by an overflow or a retune. Emitters come and go, some
samples are NaN, and now and then the source surges so that the estimator falls behind. With --survey,
`band_survey` gets a busy band with the same troubles.
"""

import argparse
import resource
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pmt
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks.messages import ANGLES, pdu_angles
from gnuradio.sbldoa.blocks.support.guard import Guard, Pmt, guarded, guarded_handler
from gnuradio.sbldoa.blocks.support.tags import RX_TIME, radio_tags, time_from_pmt
from gnuradio.sbldoa.simulation import Scene, simulate
from numpy.typing import NDArray

from band_study import soak as busy

ARRAY = sbldoa.Array.linear(8, spacing_m=0.15, frequency=915e6)
FREQUENCIES = (915e6, 868e6, 780e6)
SNAPSHOTS = 20
RATE = 100_000.0
MAX_DELAY = 0.2
LONGEST_STRETCH = 400 * SNAPSHOTS
SURGE_EVERY, SURGE_FRAMES = 50_000, 10_000
WARM_UP = 50_000  # frames; by then every page of the input buffers has been used
ALLOWED_GROWTH_MB = 10
SILENCE = 30.0  # seconds without a PDU that count as a hang

OFFSET, FREQUENCY = pmt.intern("offset"), pmt.intern("frequency")


class Piece(NamedTuple):
    samples: NDArray[np.complex64]
    frequency: float
    emitters: int


class Stretch(NamedTuple):
    start: int
    stop: int
    seconds: int
    piece: Piece


def draw_piece(rng: np.random.Generator) -> Piece:
    frequency, emitters = rng.choice(FREQUENCIES), rng.integers(3)
    angles = rng.permutation([-45, -15, 15, 45])[:emitters] + rng.uniform(-5, 5, emitters)
    scene = Scene(ARRAY.at_frequency(frequency), angles, gsnr_db=20, alpha=1.5)
    samples = simulate(scene, LONGEST_STRETCH, int(rng.integers(2**32))).samples
    samples[rng.random(samples.shape) < 1e-3] = np.nan
    samples[:, (hole := rng.integers(LONGEST_STRETCH)) : hole + 3 * SNAPSHOTS] = np.nan
    return Piece(samples, frequency, emitters)


class troubled_radio(Guard, gr.sync_block):
    """Plays `frames` whole frames, and notes each stretch in `stretches`."""

    def __init__(self, frames: int, seed: int) -> None:
        gr.sync_block.__init__(self, "troubled_radio", None, [np.complex64] * ARRAY.elements)
        self.stretches: deque[Stretch] = deque()
        self.breaks: Counter[str] = Counter()
        self._rng = np.random.default_rng(seed)
        self._pieces = [draw_piece(self._rng) for _ in range(40)]
        self._frames_left = frames
        self._stretch = Stretch(0, 0, 1_800_000_000, self._pieces[0])

    @guarded
    def work(self, input_items: Any, output_items: Any) -> int:
        offset = self.nitems_written(0)
        if offset == self._stretch.stop:
            if not self._frames_left:
                return -1
            self._begin_stretch(offset)
        count = min(len(output_items[0]), self._stretch.stop - offset, 50 * SNAPSHOTS)
        for output, row in zip(output_items, self._stretch.piece.samples, strict=True):
            output[:count] = row[offset - self._stretch.start :][:count]
        if self._frames_left % SURGE_EVERY > SURGE_FRAMES:
            time.sleep(count / RATE)
        return count

    def _begin_stretch(self, offset: int) -> None:
        piece = self._pieces[self._rng.integers(len(self._pieces))]
        self.breaks["overflows" if piece.frequency == self._stretch.piece.frequency else "retunes"] += 1
        length = min(int(self._rng.integers(1, LONGEST_STRETCH)), self._frames_left * SNAPSHOTS)
        self._frames_left -= length // SNAPSHOTS
        self._stretch = Stretch(offset, offset + length, self._stretch.seconds + 1, piece)
        self.stretches.append(self._stretch)
        for tag in radio_tags(offset, (self._stretch.seconds, 0.0), RATE, piece.frequency):
            self.add_item_tag(0, tag)


class auditor(Guard, gr.basic_block):
    """Holds each PDU against the stretch that it came from."""

    def __init__(self, stretches: deque[Stretch]) -> None:
        gr.basic_block.__init__(self, "auditor", None, None)
        self.reported = self.faulty = self.counted_right = 0
        self._stretches, self._last_offset = stretches, -1
        self.listen(ANGLES, self._on_angles)

    @guarded_handler
    def _on_angles(self, pdu: Pmt) -> None:
        offset, stamp, frequency = (
            pmt.dict_ref(pmt.car(pdu), key, pmt.PMT_NIL) for key in (OFFSET, RX_TIME, FREQUENCY)
        )
        offset, (seconds, fraction), angles = pmt.to_uint64(offset), time_from_pmt(stamp), pdu_angles(pdu)
        while offset >= self._stretches[0].stop:
            self._stretches.popleft()
        stretch = self._stretches[0]
        self.faulty += not (
            self._last_offset < offset <= stretch.stop - SNAPSHOTS
            and (offset - stretch.start) % SNAPSHOTS == 0
            and abs(seconds - stretch.seconds + fraction - (offset - stretch.start) / RATE) < 1e-12
            and pmt.to_double(frequency) == stretch.piece.frequency
            and all(abs(angle) <= 90 for angle in angles)
        )
        self.counted_right += len(angles) == stretch.piece.emitters
        self.reported += 1
        self._last_offset = offset


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


class Watched(NamedTuple):
    hung: bool
    report: str
    growth: float


def watch(graph: gr.top_block, progress: Callable[[], int], warming_up: Callable[[], bool]) -> Watched:
    """Run a flowgraph to its end, or until `progress` stands still, and see how its memory grows once it is warm."""
    runner = threading.Thread(target=graph.run, daemon=True)
    began = heard = time.monotonic()
    warm, reached = peak_megabytes(), 0
    runner.start()
    while runner.is_alive() and time.monotonic() - heard < SILENCE:
        runner.join(0.1)
        if progress() > reached:
            reached, heard = progress(), time.monotonic()
        if warming_up():
            warm = peak_megabytes()
    growth = peak_megabytes() - warm
    report = (
        f"ending:   {'hung' if runner.is_alive() else 'by itself'} after {time.monotonic() - began:.0f} s\n"
        f"memory:   peak of {warm:.1f} MB after warm-up, {growth:.1f} MB more by the end"
    )
    return Watched(runner.is_alive(), report, growth)


def soak_estimator(frames: int, seed: int) -> bool:
    graph, radio = gr.top_block(), troubled_radio(frames, seed)
    estimator, audit = sbldoa.doa_estimator(ARRAY, SNAPSHOTS, max_delay=MAX_DELAY), auditor(radio.stretches)
    for port in range(ARRAY.elements):
        graph.connect((radio, port), (estimator, port))
    graph.msg_connect(estimator, "angles", audit, "angles")
    watched = watch(graph, lambda: audit.reported, lambda: audit.reported + estimator.skipped < WARM_UP)

    missing = frames - audit.reported - estimator.skipped
    print(f"stream:   {frames} frames, {radio.breaks['overflows']} overflows, {radio.breaks['retunes']} retunes")
    print(f"frames:   {audit.reported} reported, {estimator.skipped} skipped, {missing} unaccounted for")
    print(f"PDUs:     {audit.faulty} with a wrong offset, time or frequency, or an impossible bearing")
    print(f"emitters: counted right in {audit.counted_right / max(audit.reported, 1):.1%} of the PDUs")
    print(watched.report)
    return not (watched.hung or missing or audit.faulty) and watched.growth < ALLOWED_GROWTH_MB


def soak_survey(seconds: float, seed: int) -> bool:
    graph, radio = gr.top_block(), busy.busy_radio(seconds, seed)
    survey, audit = sbldoa.band_survey(busy.ARRAY, max_delay=MAX_DELAY), busy.survey_auditor(radio.runs)
    for port in range(busy.ARRAY.elements):
        graph.connect((radio, port), (survey, port))
    graph.msg_connect(survey, "angles", audit, "angles")
    watched = watch(graph, lambda: audit.reported, lambda: audit.heard < seconds / 4)

    skipped = survey.skipped * sbldoa.Surveyor(busy.ARRAY, busy.RATE).layout.stretch / busy.RATE
    missing = max(seconds - audit.heard - skipped, 0)
    print(f"stream:   {seconds:g} s of band, {radio.breaks['overflows']} overflows, {radio.breaks['retunes']} retunes")
    print(f"a voice:  {audit.heard:.1f} s reported, {skipped:.1f} s skipped, {missing:.1f} s unaccounted for")
    print(f"PDUs:     {audit.reported}; {audit.faulty} with a wrong offset or time, {audit.unexplained} of no emitter")
    print(watched.report)
    wrong = audit.faulty or missing > seconds / 100 or audit.unexplained > audit.reported / 100
    return not (watched.hung or wrong) and watched.growth < ALLOWED_GROWTH_MB


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--survey", type=float, nargs="?", const=600.0, metavar="S", help="soak band_survey instead")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.frames < 2 * WARM_UP:
        parser.error(f"--frames must be at least {2 * WARM_UP}, to leave time after the warm-up")
    if arguments.survey is None:
        passed = soak_estimator(arguments.frames, arguments.seed)
    else:
        passed = soak_survey(arguments.survey, arguments.seed)
    print("passed" if passed else "FAILED")
    sys.exit(not passed)
