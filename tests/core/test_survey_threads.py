# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A survey's second thread changes nothing but the time, and leaves nothing behind."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.core.survey.memory import empty_arrays
from gnuradio.sbldoa.core.survey.search import Search
from gnuradio.sbldoa.simulation import Emitter
from threadpoolctl import ThreadpoolController

from bands import CIRCLE, RATE, on_the_air

BLAS = ThreadpoolController().select(user_api="blas")  # a search for libraries beside another thread can deadlock
PACKET = Emitter("fsk", -60e3, 8e3, -110, 15, 0.02, 0.05)
EMITTERS = Emitter("fm", 40e3, 12e3, 25, 20), Emitter("noise", 90e3, 9e3, 150, -12), replace(PACKET, period=0.11)


@pytest.fixture(scope="module")
def samples():
    return on_the_air(*EMITTERS, seconds=1.5, impulses_per_second=30, image_db=-30)


def blas_threads():
    return {library.get_num_threads() for library in BLAS.lib_controllers}


def test_two_threads_give_exactly_what_one_does(samples):
    def everything(threads, **options):
        pictures = []
        surveyor = sbldoa.Surveyor(CIRCLE, RATE, threads=threads, draw=pictures.append)
        reports = surveyor.process(samples[:, :250_000], **options) + surveyor.skip(10_000)
        reports += surveyor.process(samples[:, 260_000:], **options) + surveyor.finish()
        pixels = [picture.snr_db.tobytes() + picture.angles.tobytes() for picture in pictures]
        return [(*report[:3], report.result.as_dict()) for report in reports], pixels

    expected = everything(1)
    assert len(expected[0]) > 15
    assert everything(2) == everything(2, wait=False) == expected


def test_the_search_runs_beside_the_caller_and_leaves_threads_and_blas_as_they_were(samples, monkeypatch):
    conclude, seen = Search.conclude, []

    def watched(*arguments):
        seen.append((threading.current_thread(), blas_threads()))
        return conclude(*arguments)

    monkeypatch.setattr(Search, "conclude", watched)
    with BLAS.limit(limits=2):
        threads, before = threading.enumerate(), blas_threads()
        sbldoa.survey(samples, CIRCLE, RATE, threads=2)
        assert set(threading.enumerate()) <= set(threads)
        assert blas_threads() == before
    assert any(thread is not threading.current_thread() for thread, _ in seen)
    assert all(counts <= {1} for _, counts in seen)


def test_a_fault_in_the_search_reaches_the_caller(samples, monkeypatch):
    monkeypatch.setattr(Search, "conclude", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sbldoa.survey(samples, CIRCLE, RATE, threads=2)


def test_memory_is_passed_on_only_when_no_view_of_it_is_left():
    first, second = empty_arrays((3, 5), (7,))
    assert not np.shares_memory(first, second)
    address, view = first.ctypes.data, second[2:].view(np.int32)
    del first, second
    others = empty_arrays((3, 5), (7,))
    assert not any(np.shares_memory(view, each) for each in others)
    del view
    assert empty_arrays((3, 5), (7,))[0].ctypes.data == address


def test_a_survey_owes_nothing_to_the_one_whose_memory_it_takes(samples):
    expected = sbldoa.survey(samples, CIRCLE, RATE)
    sbldoa.survey(1e6 * samples[::-1], CIRCLE, RATE)
    assert sbldoa.survey(samples, CIRCLE, RATE) == expected
