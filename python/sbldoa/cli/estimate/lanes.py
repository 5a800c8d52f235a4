# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Shares a recording's frames among the cores, though each is estimated from the answer to the one before."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...blocks.estimation.framing import Frames, safe_batch
from ...core.array.geometry import Array
from ...core.estimation.estimator import Estimator, estimate_frames
from ...core.estimation.result import Results
from ...io.recording import Segment

_LANES = 8  # not the number of cores, so that every machine gives the same answers
_MOST_WAITING = 1 << 24  # samples that are read ahead
_FIRST_STEP = 8  # frames
_STEP_SECONDS = 0.2


class Job(NamedTuple):
    """Consecutive frames of one segment."""

    segment: Segment
    array: Array
    frames: Frames


class Batch(NamedTuple):
    """The answers to some of a `Job`."""

    segment: Segment
    offsets: NDArray[np.int64]
    """Where each frame begins in the recording."""
    results: Results


class _Lane:
    """An estimator on a thread of its own. It sees the stream as a live block does that skips frames."""

    def __init__(self, settings: Mapping[str, Any], independent: bool) -> None:
        self._thread, self._settings, self._independent = ThreadPoolExecutor(1), settings, independent
        self._last: tuple[Segment, Array, Estimator] | None = None
        self._closed, self._step = False, _FIRST_STEP

    def submit(self, job: Job) -> Future[list[Batch]]:
        return self._thread.submit(lambda: list(self._batches(job)))

    def close(self) -> None:
        self._closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _batches(self, job: Job) -> Iterator[Batch]:
        """The answers do not depend on the steps, which are short so that Ctrl-C need not wait for a whole job."""
        process, (offsets, samples) = self._processor(job), job.frames
        while len(offsets) and not self._closed:
            began, count = time.perf_counter(), min(self._step, len(offsets), safe_batch(*samples.shape[1:]))
            yield Batch(job.segment, offsets[:count], process(samples[:count]))
            offsets, samples = offsets[count:], samples[count:]
            self._step = max(int(count * _STEP_SECONDS / (time.perf_counter() - began)), 1)

    def _processor(self, job: Job) -> Callable[[NDArray[Any]], Results]:
        if self._independent:
            return partial(estimate_frames, array=job.array, threads=1, **self._settings)
        kept = self._last[2] if self._last and self._last[1] is job.array else None
        estimator = kept or Estimator(job.array, **self._settings)
        if self._last and self._last[0] is not job.segment:
            estimator.reset(keep_coupling=True)
        self._last = job.segment, job.array, estimator
        return estimator.process


def estimated(jobs: Iterable[Job], settings: Mapping[str, Any], independent: bool, turn: int) -> Iterator[Batch]:
    """The jobs' batches in order. `settings` are the estimator's. The lanes take turns of at least `turn` frames."""
    lanes, cores = deque(_Lane(settings, independent) for _ in range(_LANES)), min(os.cpu_count() or 1, _LANES)
    waiting: deque[Future[list[Batch]]] = deque()
    taken = 0
    try:
        for job in jobs:
            waiting.append(lanes[0].submit(job))
            if (taken := taken + len(job.frames.offsets)) >= turn:
                taken = 0
                lanes.rotate()
            while len(waiting) > min(cores, _MOST_WAITING // job.frames.samples.size):
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    finally:
        for lane in lanes:
            lane.close()
