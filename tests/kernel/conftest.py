# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs each of the solver's tests on every instruction set that this processor has, or on the one that is asked for."""

import os

import pytest
from gnuradio.sbldoa.core import _kernel
from gnuradio.sbldoa.core.estimation import estimator
from gnuradio.sbldoa.core.extraction import waveforms

ASKED = os.environ.get("SBLDOA_INSTRUCTION_SET")


def forget_solvers():
    estimator._recent_estimator.cache_clear()
    waveforms._recent_solver.cache_clear()


@pytest.fixture(autouse=True, scope="module", params=[ASKED] if ASKED else _kernel.instruction_sets())
def instruction_set(request):
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("SBLDOA_INSTRUCTION_SET", request.param)
        forget_solvers()
        yield request.param
    forget_solvers()
