# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import threading
import time

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.cli.estimate import workers
from gnuradio.sbldoa.core.stream.driver import Driver
from gnuradio.sbldoa.core.stream.frame_settings import FrameSettings
from gnuradio.sbldoa.core.stream.frame_stream import Batch


def test_a_worker_that_is_closed_leaves_the_rest_of_its_batch(monkeypatch):
    begun, done = threading.Event(), []

    def slowly(_, frames):
        begun.set()
        time.sleep(0.005 * len(frames))
        done.extend(frames)

    monkeypatch.setattr(sbldoa.Estimator, "process", slowly)
    worker = workers._Worker(FrameSettings(sbldoa.Array.linear(2), 8, None), independent=False)
    future = worker.submit(Batch(Driver().run(0, 8000), np.arange(1000), np.zeros((1000, 2, 8), complex)))
    assert begun.wait(30)
    worker.close()
    assert 0 < sum(len(batch.offsets) for batch, _ in future.result(30)) == len(done) < 1000
