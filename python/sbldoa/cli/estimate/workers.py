# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Shares a recording's frames among the cores, though each is estimated from the answer to the one before."""

from __future__ import annotations

import os
import time
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from ...core.estimation.estimator import estimate_frames
from ...core.estimation.result import Results
from ...core.stream.frame_settings import FrameSettings
from ...core.stream.frame_stream import Batch
from ...core.stream.framing import safe_batch
from ...core.stream.tuned_estimator import TunedEstimator

_WORKERS = 8  # not the number of cores, so that every machine gives the same answers
_MOST_WAITING = 1 << 24  # samples that are read ahead
_FIRST_STEP = 8  # frames
_STEP_SECONDS = 0.2

Answer = tuple[Batch, Results]


class _Worker:
    """An estimator on a thread of its own. It sees the stream as a live block does that skips frames."""

    def __init__(self, settings: FrameSettings, independent: bool) -> None:
        self._thread, self._settings, self._independent = ThreadPoolExecutor(1), settings, independent
        self._estimator = TunedEstimator(warnings.warn)
        self._closed, self._step = False, _FIRST_STEP

    def submit(self, batch: Batch) -> Future[list[Answer]]:
        return self._thread.submit(lambda: list(self._answers(batch)))

    def close(self) -> None:
        self._closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _answers(self, batch: Batch) -> Iterator[Answer]:
        """They do not depend on the steps, which are short so that Ctrl-C need not wait for a whole batch."""
        run, offsets, samples = batch.run, batch.offsets, np.asarray(batch.samples)
        while len(offsets) and not self._closed:
            began, count = time.perf_counter(), min(self._step, len(offsets), safe_batch(*samples.shape[1:]))
            step = Batch(run, offsets[:count], samples[:count])
            yield step, self._process(step)
            offsets, samples = offsets[count:], samples[count:]
            self._step = max(int(count * _STEP_SECONDS / (time.perf_counter() - began)), 1)

    def _process(self, batch: Batch) -> Results:
        if self._independent:
            return estimate_frames(batch.samples, threads=1, **self._settings.estimator_arguments(batch.run.tuning))
        return self._estimator.process(batch.samples, self._settings, batch.run)


def estimated(batches: Iterable[Batch], settings: FrameSettings, independent: bool, turn: int) -> Iterator[Answer]:
    """The answers in order. The workers take turns of at least `turn` frames."""
    workers = deque(_Worker(settings, independent) for _ in range(_WORKERS))
    waiting: deque[Future[list[Answer]]] = deque()
    taken, cores = 0, min(os.cpu_count() or 1, _WORKERS)
    try:
        for batch in batches:
            waiting.append(workers[0].submit(batch))
            if (taken := taken + len(batch.offsets)) >= turn:
                taken = 0
                workers.rotate()
            while len(waiting) > min(cores, _MOST_WAITING // np.size(batch.samples)):
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    finally:
        for worker in workers:
            worker.close()
