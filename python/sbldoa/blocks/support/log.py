# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A block's log, which does not repeat itself."""

import functools
import traceback
from contextlib import AbstractContextManager
from typing import Any

from ...core import checks

_REMEMBERED_WARNINGS = 1000


class Log:
    """A mixin for Python blocks."""

    gateway: Any

    def warn_once(self, text: str) -> None:
        """Log a warning, unless this block has already logged the same words."""
        if text not in self._warned:
            if len(self._warned) == _REMEMBERED_WARNINGS:
                self._warned.clear()
            self._warned.add(text)
            self.gateway.logger.warn(text)

    def logging_warnings(self) -> AbstractContextManager[None]:
        """Send the module's own warnings to `warn_once`, while this thread is inside."""
        return checks.warnings_to(self.warn_once)

    def try_set(self, name: str, *values: Any) -> None:
        """Call `set_<name>`, or log why not. GRC's callbacks use it, since an exception there aborts Qt."""
        try:
            getattr(self, f"set_{name}")(*values)
        except (OSError, RuntimeError, ValueError) as error:
            self.gateway.logger.warn(f"{name} is unchanged: {error}")
        except Exception:  # a bug, which needs its place
            self.gateway.logger.error(traceback.format_exc())

    @functools.cached_property
    def _warned(self) -> set[str]:
        return set()
