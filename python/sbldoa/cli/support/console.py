# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the commands show: results on standard output, and all else on standard error."""

import os
import sys
import time
from types import TracebackType

VAGUE_DEGREES = 10.0
"""The standard error beyond which a bearing says little about where to look, and is shown as vague."""

_CLEAR_LINE = "\r\x1b[K"
_BAR_WIDTH = 30
_REDRAW_SECONDS = 0.1


def printable(text: str) -> str:
    """`text` on one line, with control characters spelt out, so that a file cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    """Print one line, in place of the progress bar if there is one."""
    clear = _CLEAR_LINE if sys.stderr.isatty() else ""
    print(f"{clear}sbldoa: {printable(message)}", file=sys.stderr, flush=True)


def discard_output() -> None:
    """From now on, standard output goes nowhere."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Progress:
    """A bar that shows only on a terminal, and leaves no trace."""

    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._began = self._drawn = time.monotonic()
        self._on_terminal = sys.stderr.isatty()

    def advance(self, amount: int) -> None:
        self._done += amount
        now = time.monotonic()
        if self._on_terminal and self._done and now - self._drawn >= _REDRAW_SECONDS:
            share = min(self._done / self._total, 1.0)
            left = (now - self._began) * (1 - share) / share
            self._show(f"[{'#' * round(share * _BAR_WIDTH):.<{_BAR_WIDTH}}] {share:4.0%}, {left:.0f} s left")
            self._drawn = now

    def print(self, text: str, more_to_do: bool) -> None:
        """Print results, in place of the bar. With `more_to_do`, such as a plot, a closed pipe does not end the job."""
        if self._on_terminal and sys.stdout.isatty():
            self._show("")
            self._drawn = self._began
        try:
            print(text, end="", flush=True)
        except BrokenPipeError:
            if not more_to_do:
                raise
            discard_output()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._on_terminal:
            self._show("")

    @staticmethod
    def _show(text: str) -> None:
        print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)
