# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a receiver asks of a radio."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple, Protocol

from gnuradio import gr

from ..core.health import Check, Level
from .settings import Settings

POLL_SECONDS = 0.05

Port = tuple[gr.basic_block, int]


class Phases(Enum):
    """What a radio's channels do to the phases of their antennas."""

    ALIGNED = "nothing, since the radio keeps them in step"
    STEADY = "turn them, by amounts that hardly change with the frequency, since they share one oscillator"
    REPEATABLE = "turn them, by the same amounts whenever it comes to a frequency"
    RANDOM = "turn them, by new amounts at each retune"


class State(str, Enum):
    TUNING = "tuning"
    """The radio is starting, retuning or calibrating itself, and gives no bearings yet."""
    RECEIVING = "receiving"
    LOST = "lost"
    """No samples come, so silence does not mean a quiet band. The radio may come back."""
    STOPPED = "stopped"
    FAILED = "failed"


class Status(NamedTuple):
    state: State
    frequency: float | None = None
    """The centre in Hz that the radio is at, or is going to."""
    message: str = ""
    """What is wrong, if anything is, as a sentence for the user."""

    def health(self, name: str) -> Check:
        """Of the radio with this `name`."""
        where = "" if self.frequency is None else f" at {self.frequency / 1e6:.9g} MHz"
        if self.message:
            level, text = Level.WARNING if self.state is State.RECEIVING else Level.FAULT, self.message
        elif self.state is State.RECEIVING:
            level, text = Level.GOOD, f"{name} is receiving{where}"
        elif self.state is State.TUNING:
            level, text = Level.GOOD, f"{name} is getting ready{where}, which can take some seconds"
        else:
            level, text = Level.FAULT, f"{name} is not running"
        return Check("Radio", level, f"{text[0].upper()}{text[1:]}.")


class RadioLostError(OSError):
    """The radio has gone, and will not come back by itself."""


class Radio(Protocol):
    """One serves one receiver, which calls it from one thread at a time. Making one touches no hardware.

    A class that derives from it gets the defaults.
    """

    name: str
    """For a sentence, such as "the USRP"."""
    block: gr.basic_block
    """The source of its samples, once it is open."""
    samp_rate: float
    """In Hz. `open` may replace it with the nearest that the hardware has."""
    phases: Phases
    """Known once it is open."""
    frame_seconds: float = 0.0
    """Of the samples that arrive all at once. They may wait that much longer than `max_delay`."""
    dwell: float
    """The seconds that are worth staying at a frequency, given how long a retune takes."""
    live: bool
    """Whether its samples come in real time. If not, a receiver that falls behind makes it wait, and skips nothing."""
    finite: bool
    """Whether its streams may end without a fault."""
    tunable: bool = True
    gains: tuple[float, float] | None = None
    """The least and the most in dB, once it is open. None if it has no gain to set."""
    identity: str | None = None
    """Once it is open, what tells it and its connectors from any other's. Its calibrations are kept under this."""
    band_edges: Sequence[float] = ()
    """The frequencies at which it switches to other circuits, so that even `STEADY` phases jump."""

    def overdriven(self) -> Sequence[int]:
        """The channels that the radio itself says are clipping now."""
        return ()

    def now(self) -> float | None:
        """The present, in seconds on the clock of its `rx_time` tags. None if that clock does not run by itself."""
        return None

    def open(self, graph: gr.top_block, settings: Settings) -> list[Port]:
        """Set it up with the first frequency, and return each element's stream, tagged as a USRP's.

        Raises OSError if the radio cannot be had, and ValueError if it does not suit the settings.
        """

    def check_reach(self, frequency: float) -> None:
        """Raises ValueError if it cannot be tuned there."""

    def tune(self, frequency: float, meanwhile: Callable[[], None]) -> None:
        """Call `meanwhile` between the last usable sample of the old frequency and the first of the new."""

    def set_gain(self, gain: float | None) -> float | None:
        """In dB, or None for its default. Returns the nearest that it has, or raises ValueError if none is near."""

    def poll(self) -> Status:
        """Called every `POLL_SECONDS`. Raises `RadioLostError` if there is no point in going on."""
