# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A USRP as a radio. UHD is loaded on opening one, since a KrakenSDR's owner may have a GNU Radio without it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gnuradio import gr

from .radio import POLL_SECONDS, Phases, Port, Radio, RadioLostError, State, Status
from .settings import Settings

# Polls are counted, and not seconds, since a process may be suspended.
_POLLS_UNTIL_LOST = round(1.0 / POLL_SECONDS)
_POLLS_UNTIL_GIVEN_UP = round(10.0 / POLL_SECONDS)


class Usrp(Radio):
    """One USRP with several channels, or several that share a clock, at UHD's device `address`.

    `subdev` lists the front ends in the elements' order. `antennas` names each channel's connector, or one for all.
    `sync` is the source of a shared clock and PPS. `lo_offset` and `share_lo` are the coherent tuner's.
    """

    name = "the USRP"
    phases = Phases.RANDOM
    dwell = 1.0
    live = True
    finite = False

    def __init__(
        self,
        address: str = "",
        *,
        samp_rate: float = 1e6,
        subdev: str | None = None,
        antennas: Sequence[str] = (),
        sync: str | None = None,
        lo_offset: float = 0.0,
        share_lo: bool = True,
    ) -> None:
        self._address, self.samp_rate, self._subdev, self._antennas = address, samp_rate, subdev, antennas
        self._sync, self._lo_offset, self._share_lo = sync, lo_offset, share_lo
        self._received = self._idle_polls = 0
        self._settled = False

    def open(self, graph: gr.top_block, settings: Settings) -> list[Port]:
        from ..blocks.coherent_tuner import coherent_tuner

        if not settings.frequencies:
            raise ValueError("a USRP needs a frequency to tune to")
        self._frequency = settings.frequencies[0]
        with _uhd_errors("set up"):
            self._open_for(settings.array.elements, min(settings.frequencies))
            self._configure()
            self._tuner = coherent_tuner(
                self.block, self._frequency, lo_offset=self._lo_offset, share_lo=self._share_lo
            )
            self.samp_rate = self.block.get_samp_rate()
            reach = self.block.get_gain_range(0)
            self.gains = reach.start(), reach.stop()
            self.identity = f"USRP {self._front_ends.identity()} {self._lo_offset} {self._lacks_ubx_clock}"
        if self._front_ends.repeat_phases and self._share_lo:
            self.phases = Phases.REPEATABLE
        return [(self.block, channel) for channel in self._front_ends.channels]

    def check_reach(self, frequency: float) -> None:
        from ..blocks.support.front_ends import UBX_LOW_BAND

        with _uhd_errors("reached"):
            self._tuner.check_reach(frequency)
        if self._lacks_ubx_clock and frequency < UBX_LOW_BAND and self.phases is Phases.REPEATABLE:
            raise ValueError("a UBX needs another clock below 1 GHz: start the receiver at a frequency there")

    def tune(self, frequency: float, meanwhile: Callable[[], None]) -> None:
        self._frequency, self._settled = frequency, False
        with _uhd_errors("tuned"):
            self._tuner.set_frequency(frequency, meanwhile)

    def set_gain(self, gain: float | None) -> float | None:
        with _uhd_errors("set up"):
            for channel in self._front_ends.channels:
                if gain is None:
                    self.block.set_normalized_gain(0.5, channel)
                else:
                    self.block.set_gain(gain, channel)
            return float(self.block.get_gain(0))

    def now(self) -> float:
        with _uhd_errors("reached"):
            return float(self.block.get_time_now(0).get_real_secs())

    def poll(self) -> Status:
        """A USRP Source that has lost its radio says nothing, and waits for ever."""
        received, self._received = self._received, self.block.nitems_written(0)
        self._idle_polls = self._idle_polls + 1 if received == self._received else 0
        silent = "the radio has stopped sending samples: check its cable and its power"
        if self._idle_polls > _POLLS_UNTIL_GIVEN_UP:
            raise RadioLostError(silent)
        if self._idle_polls > _POLLS_UNTIL_LOST:
            return Status(State.LOST, self._frequency, silent)
        if not self._settled:
            self._settled = self.now() >= sum(self._tuner.settled_at or ())
        return Status(State.RECEIVING if self._settled else State.TUNING, self._frequency)

    def _open_for(self, elements: int, lowest: float) -> None:
        """A UBX's clock can only be chosen on opening, and a TwinRX cannot have it: so first see which this is."""
        from ..blocks.support.front_ends import UBX_CLOCK, UBX_CLOCK_HZ, UBX_LOW_BAND

        self._open_at(self._address, elements)
        if not (self._lacks_ubx_clock and lowest < UBX_LOW_BAND):
            return
        if self.block.get_clock_rate(0) % UBX_CLOCK_HZ:
            warnings.warn("at this master clock rate, a UBX's phases below 1 GHz change at each tune", stacklevel=1)
            self._front_ends.repeat_phases = False
        else:
            del self.block, self._front_ends  # or UHD would hand out the open device again
            self._open_at(f"{self._address},{UBX_CLOCK}".lstrip(","), elements)

    def _open_at(self, address: str, elements: int) -> None:
        from gnuradio import uhd

        from ..blocks.support.front_ends import FrontEnds

        self.block = uhd.usrp_source(address, uhd.stream_args(cpu_format="fc32", channels=list(range(elements))))
        if self._subdev:
            self.block.set_subdev_spec(self._subdev, uhd.ALL_MBOARDS)
        self._front_ends = FrontEnds(self.block)
        self._lacks_ubx_clock = self._front_ends.ubx and "dboard_clock_rate" not in address

    def _configure(self) -> None:
        from gnuradio import uhd

        self._front_ends.set_connectors(self._antennas)
        if self._sync:
            self.block.set_clock_source(self._sync, uhd.ALL_MBOARDS)
            self.block.set_time_source(self._sync, uhd.ALL_MBOARDS)
        self.block.set_samp_rate(self.samp_rate)
        self.block.set_time_unknown_pps(uhd.time_spec(0.0))  # timed commands need one time on all channels


@contextmanager
def _uhd_errors(done: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, IndexError, KeyError) as error:  # what UHD's errors become in Python
        raise OSError(f"the radio cannot be {done}: {' '.join(str(error).split())}") from None
