# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""For message blocks that must also act when no message comes."""

import threading

from .guard import Guard, Pmt


class Ticking(Guard):
    """A mixin, listed first. `tick` runs in a thread of its own while the flowgraph does."""

    _stopped = threading.Event()

    def tick(self) -> float:
        """Do what is due, and return the seconds until the next call."""
        raise NotImplementedError

    def finish(self) -> None:
        """Publish what is held. It may be called more than once."""
        raise NotImplementedError

    def start(self) -> bool:
        self._stopped = threading.Event()
        self._ticker = threading.Thread(target=self._keep_ticking, args=(self._stopped,), daemon=True)
        self._ticker.start()
        return super().start()

    def stop(self) -> bool:
        self._stopped.set()
        self._ticker.join()
        self._finish()
        return super().stop()

    def _on_publisher_done(self, message: Pmt) -> None:
        """What is held must go out before the word of the ending does."""
        self._finish()
        super()._on_publisher_done(message)

    def _finish(self) -> None:
        super()._finish()
        try:
            if self.failure is None:
                self.finish()
        except Exception as error:
            self.fail(error)

    def _keep_ticking(self, stopped: threading.Event) -> None:
        try:
            while not stopped.wait(self.tick()):
                pass
        except Exception as error:
            self.fail(error)
