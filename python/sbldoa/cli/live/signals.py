# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The signals that ask a service to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# A service manager's stop and a closed terminal, or on Windows Ctrl-Break. Each system has only some of them.
_NAMES = ("SIGTERM", "SIGHUP", "SIGBREAK")


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """A list of those that have come. Left to kill the process, they would cut a KrakenSDR off in mid-frame."""
    requests: list[int] = []
    may_handle = threading.current_thread() is threading.main_thread()
    known = [getattr(signal, name) for name in _NAMES if may_handle and hasattr(signal, name)]
    handled = [number for number in known if signal.getsignal(number) is signal.SIG_DFL]
    for number in handled:
        signal.signal(number, lambda number, _: requests.append(number))
    try:
        yield requests
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
