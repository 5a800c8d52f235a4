# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The work of a running station wakes none of BLAS's threads, which would spin and double its CPU time."""

import subprocess
import sys

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.calibration import delay_filter
from gnuradio.sbldoa.core.location import locator
from gnuradio.sbldoa.core.stream.channel_filter import Channel, ChannelFilter
from threadpoolctl import ThreadpoolController

# This work uses NumPy's BLAS alone. SciPy from pip has another.
LISTING = (
    "import numpy, threadpoolctl; print(*(each['filepath'] for each in threadpoolctl.threadpool_info()), sep='\\n')"
)
PATHS = subprocess.check_output([sys.executable, "-c", LISTING], text=True).splitlines()
BLAS = ThreadpoolController().select(user_api="blas").select(filepath=PATHS)
SAMPLES = np.ones((2, 4096), np.complex64)


def one_map():
    hunt = sbldoa.Locator()
    hunt.add({"angles": [10.0], "angle_std": [2.0], "latitude": 50.0, "longitude": 8.0, "heading": 0.0})
    hunt.targets()


@pytest.mark.parametrize(
    ("owner", "step", "job"),
    [
        (locator, "find", one_map),
        (locator, "find", lambda: sbldoa.locate([50, 50], [8, 8.1], [45, 315], 2)),
        (ChannelFilter, "_filter", lambda: ChannelFilter(Channel(1e6, 1e5, 1e5), 2).process(SAMPLES)),
        (delay_filter, "sliding_window_view", lambda: delay_filter.filtered(SAMPLES, np.ones(3, complex))),
    ],
)
def test_blas_has_one_thread_during_the_work_and_as_many_as_before_after_it(owner, step, job, monkeypatch):
    original, during = getattr(owner, step), set()

    def threads():
        return {library.get_num_threads() for library in BLAS.lib_controllers}

    def watched(*arguments, **options):
        during.update(threads())
        return original(*arguments, **options)

    monkeypatch.setattr(owner, step, watched)
    with BLAS.limit(limits=2):
        before = threads()
        job()
        assert threads() == before
    assert during == {1}
