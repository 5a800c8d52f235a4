# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Holds NumPy's matrix library to one thread."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np  # noqa: F401, it loads BLAS
from threadpoolctl import ThreadpoolController

# Not on first use: the search holds the loader's lock while it waits for Python's, so it would deadlock with a block's
# thread that imports a library meanwhile.
_libraries = ThreadpoolController()
_lock, _limit, _users = threading.Lock(), ExitStack(), set[object]()


def include_new_libraries() -> None:
    """Also hold any BLAS that has been loaded since. Call it on import, for the same reason."""
    _libraries.lib_controllers = ThreadpoolController().lib_controllers


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """OpenBLAS's threads would spin after each small matrix, which doubles the CPU time and gains nothing.

    Its setting is the whole process's, so it is put back when the last thread leaves.
    """
    user = object()
    try:
        with _lock:
            if not _users:
                _limit.enter_context(_libraries.limit(limits=1, user_api="blas"))
            _users.add(user)
        yield
    finally:
        with _lock:
            _users.discard(user)
            if not _users:
                _limit.close()
