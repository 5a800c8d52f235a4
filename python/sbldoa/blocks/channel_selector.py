# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Picks one signal out of the radio's band, on all elements alike."""

from dataclasses import replace
from typing import Any

import pmt
from gnuradio import filter as filters
from gnuradio import gr

from ..core import checks
from ..core.survey.channel_filter import Channel, Mixer
from .messages import COMMAND, command_value
from .support.array_stream import ArrayStream, Rows
from .support.guard import Pmt, guarded_handler
from .support.input_tags import input_tags, is_radio_tag, stretches
from .support.lifetime import HierBlock
from .support.tag_relay import TagRelay
from .support.tags import KEEP_DC, StreamClock, make_tag, radio_tags, tag_outputs

_REFILL = pmt.intern("sbldoa_refill")  # from the mixer to the trimmer: the filters start to fill here
_RATE_TOLERANCE = 0.05


class channel_selector(HierBlock):
    """`elements` streams at `samp_rate` in; the `bandwidth` Hz around `offset` out, at `output_rate`.

    One oscillator moves the signal to 0 Hz on all elements, so their phases hold when `offset` changes.
    Filters that each had their own would be moved at different samples, and fall out of step for good.

    The output is tagged with its own `rx_rate`, the signal's `rx_freq`, and `rx_time` less the filter's
    delay. `frequency` is the radio's centre in Hz, for streams without `rx_freq` tags. Samples that would
    mix the two sides of a gap, a retune or a move are dropped. Any `offset` but 0 also removes the receiver's
    DC offsets, which a `keep_dc` tag tells the estimator. The port `command` takes `offset`.
    """

    def __init__(
        self,
        elements: int = 4,
        samp_rate: float = 1e6,
        offset: float = 0.0,
        bandwidth: float = 100e3,
        frequency: float | None = None,
    ) -> None:
        elements = checks.whole_number("elements", elements, 1, checks.MAX_ELEMENTS)
        channel = Channel(samp_rate, offset, bandwidth)
        streams = gr.io_signature(elements, elements, gr.sizeof_gr_complex)
        super().__init__("channel_selector", streams, streams)
        self._mixer = _Mixer(elements, channel, frequency)
        self._trimmer = _Trimmer(elements, 2 * channel.delay // channel.decimation)
        for port in range(elements):
            low_pass = filters.fir_filter_ccf(channel.decimation, channel.taps.tolist())
            low_pass.set_max_noutput_items(2**30 // channel.decimation)  # or the scheduler's 32-bit counts overflow
            self.connect((self, port), (self._mixer, port), low_pass, (self._trimmer, port), (self, port))
        self.message_port_register_hier_in("command")
        self.msg_connect(self, "command", self._mixer, "command")

    @property
    def channel(self) -> Channel:
        return self._mixer.channel

    @property
    def output_rate(self) -> float:
        return self.channel.output_rate

    def set_offset(self, offset: float) -> None:
        self._mixer.set_offset(offset)

    def set_frequency(self, frequency: float | None) -> None:
        self._mixer.set_frequency(frequency)

    def try_set(self, name: str, *values: Any) -> None:
        self._mixer.try_set(name, *values)


class _Mixer(ArrayStream):
    """Moves the signal to 0 Hz, and writes the tags as they must read after the filters.

    It puts them on multiples of the decimation, which the scheduler carries across without rounding.
    """

    def __init__(self, elements: int, channel: Channel, frequency: float | None) -> None:
        super().__init__("channel_selector", elements)
        self.channel = channel
        self.set_frequency(frequency)
        self._clock = StreamClock()
        self._clock.rate = channel.samp_rate
        self._in_use: tuple[Channel, float | None] | None = None
        self._mixer = Mixer(channel, elements)
        self.listen(COMMAND, self._on_command)

    def set_offset(self, offset: float) -> None:
        self.channel = replace(self.channel, offset=offset)

    def set_frequency(self, frequency: float | None) -> None:
        self._frequency = checks.positive_or_none("frequency", frequency)

    def start(self) -> bool:
        self._clock.forget_time()
        self._in_use = None
        return super().start()

    def _work(self, inputs: Rows, outputs: Rows) -> int:
        count, first = len(inputs[0]), self.nitems_read(0)
        wanted = self.channel, self._frequency
        for start, stop, tagged, broken in stretches(self, self._clock, count):
            if broken or wanted != self._in_use:
                self._in_use = wanted
                self._restart(first + start, len(outputs), *wanted)
            elif tagged:
                centre = self._on_grid(first + start)
                tag_outputs(self, len(outputs), radio_tags(centre + self.channel.delay, self._clock.time_at(centre)))
            self._mixer.mix([row[start:stop] for row in inputs], [row[start:stop] for row in outputs])
        for port in range(len(outputs)):
            for tag in input_tags(self, port, count):
                if not is_radio_tag(tag):
                    tag.offset = self._on_grid(tag.offset - self.channel.decimation // 2) + self.channel.delay
                    self.add_item_tag(port, tag)
        return count

    def _restart(self, offset: int, ports: int, channel: Channel, frequency: float | None) -> None:
        rate = self._clock.rate or channel.samp_rate
        if abs(rate / channel.samp_rate - 1) > _RATE_TOLERANCE:
            self.warn_once(
                f"the stream runs at {rate:g} samples a second, not {channel.samp_rate:g}, "
                f"so the bandwidth is {channel.bandwidth * rate / channel.samp_rate:g} Hz"
            )
        centre = frequency if self._clock.frequency is None else self._clock.frequency
        if centre is None and channel.offset:
            self.warn_once("the stream has no rx_freq tags: set frequency, so that the estimator knows the signal's")
        self._mixer = Mixer(channel, ports, rate)
        refill = self._on_grid(offset)
        self.add_item_tag(0, refill, _REFILL, pmt.PMT_T)
        time = self._clock.time_at(refill + channel.delay)
        signal = None if centre is None else centre + channel.offset
        full = refill + 2 * channel.delay
        tag_outputs(self, ports, radio_tags(full, time, rate / channel.decimation, signal))
        tag_outputs(self, ports, [make_tag(full, KEEP_DC, pmt.from_bool(channel.removes_dc))])

    def _on_grid(self, offset: int) -> int:
        return offset + -offset % self.channel.decimation

    @guarded_handler
    def _on_command(self, message: Pmt) -> None:
        self.set_offset(command_value(message, "offset"))


class _Trimmer(ArrayStream):
    """Drops the `settling` samples that the filters give while they refill."""

    def __init__(self, elements: int, settling: int) -> None:
        super().__init__("channel_selector", elements)
        self._settling = settling

    def start(self) -> bool:
        self._settled_at, self._relay = 0, TagRelay()
        return super().start()

    def _work(self, inputs: Rows, outputs: Rows) -> int:
        count, first = len(inputs[0]), self.nitems_read(0)
        refills = []
        for port in range(len(inputs)):
            for tag in input_tags(self, port, count):
                if pmt.eq(tag.key, _REFILL):
                    refills.append(tag.offset)
                else:
                    self._relay.hold(port, tag)
        produced = 0
        for stop, settling in [*((refill, self._settling) for refill in refills), (first + count, 0)]:
            start = max(self._settled_at, first)
            if (kept := stop - start) > 0:
                for source, output in zip(inputs, outputs, strict=True):
                    output[produced : produced + kept] = source[start - first : stop - first]
                self._relay.release(self, start, kept, self.nitems_written(0) + produced)
                produced += kept
            self._settled_at = max(self._settled_at, stop + settling)
        return produced
