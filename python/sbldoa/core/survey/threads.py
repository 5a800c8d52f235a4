# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey's use of cores: a second thread of its own, and none of BLAS's."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

import scipy.fft  # noqa: F401, from pip it loads a BLAS of its own

from ..blas import include_new_libraries, one_blas_thread

include_new_libraries()

_Value = TypeVar("_Value")


class Job(Generic[_Value]):
    """Does some work at once, or `aside` in a thread that ends with it."""

    def __init__(self, work: Callable[[], _Value], aside: bool) -> None:
        self._outcome: Future[_Value] = Future()
        self._thread = threading.Thread(target=self._run, args=[work], name="sbldoa survey", daemon=False)
        if aside:
            self._thread.start()
        else:
            self._run(work)

    @property
    def is_done(self) -> bool:
        return self._outcome.done()

    def result(self) -> _Value:
        """Waits for the work, and raises what it raised."""
        if self._thread.is_alive():
            self._thread.join()
        return self._outcome.result(timeout=0)

    def _run(self, work: Callable[[], _Value]) -> None:
        try:
            with one_blas_thread():
                self._outcome.set_result(work())
        except Exception as error:
            self._outcome.set_exception(error)
