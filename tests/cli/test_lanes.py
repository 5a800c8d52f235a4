# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import threading
import time

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.blocks.estimation.framing import Frames
from gnuradio.sbldoa.cli.estimate import lanes


def test_a_lane_that_is_closed_leaves_the_rest_of_its_job(monkeypatch):
    begun, done = threading.Event(), []

    def slowly(_, frames):
        begun.set()
        time.sleep(0.005 * len(frames))
        done.extend(frames)

    monkeypatch.setattr(sbldoa.Estimator, "process", slowly)
    lane, frames = lanes._Lane({}, independent=False), Frames(np.arange(1000), np.zeros((1000, 2, 8), complex))
    future = lane.submit(lanes.Job(None, sbldoa.Array.linear(2), frames))
    assert begun.wait(30)
    lane.close()
    assert 0 < sum(len(batch.offsets) for batch in future.result(30)) == len(done) < 1000
