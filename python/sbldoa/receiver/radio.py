# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a receiver asks of a radio."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple, Protocol

from gnuradio import gr

from .settings import Settings

POLL_SECONDS = 0.05

Port = tuple[gr.basic_block, int]


class Phases(Enum):
    """What a radio's channels do to the phases of their antennas."""

    ALIGNED = "nothing, since the radio keeps them in step"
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


class RadioLostError(OSError):
    """The radio has gone, and will not come back by itself."""


class Radio(Protocol):
    """One serves one receiver, which calls it from one thread at a time. Making one touches no hardware."""

    name: str
    """For a sentence, such as "the USRP"."""
    block: gr.basic_block
    """The source of its samples, once it is open."""
    samp_rate: float
    """In Hz. `open` may replace it with the nearest that the hardware has."""
    phases: Phases
    """Known once it is open."""
    dwell: float
    """The seconds that are worth staying at a frequency, given how long a retune takes."""
    live: bool
    """Whether its samples come in real time. If not, a receiver that falls behind makes it wait, and skips nothing."""
    finite: bool
    """Whether its streams may end without a fault."""

    def open(self, graph: gr.top_block, settings: Settings) -> list[Port]:
        """Set it up with the gain and the first frequency, and return each element's stream, tagged as a USRP's.

        Raises OSError if the radio cannot be had, and ValueError if it does not suit the settings.
        """

    def check_reach(self, frequency: float) -> None:
        """Raises ValueError if it cannot be tuned there."""

    def tune(self, frequency: float, meanwhile: Callable[[], None]) -> None:
        """Call `meanwhile` between the last usable sample of the old frequency and the first of the new."""

    def set_gain(self, gain: float | None) -> None:
        """In dB, or None for the radio's default. Raises ValueError if it has no such gain."""

    def poll(self) -> Status:
        """Called every `POLL_SECONDS`. Raises `RadioLostError` if there is no point in going on."""
