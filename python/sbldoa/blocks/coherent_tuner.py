# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Tunes all the channels of a USRP Source at one instant."""

import threading
import time
from collections.abc import Callable
from typing import Any

import pmt
from gnuradio import gr, uhd

from ..core import checks
from ..core.stream.clock import Time
from .messages import COMMAND, command_values
from .support.calibration_message import calibration_request
from .support.front_ends import UBX_CLOCK, UBX_LOW_BAND, FrontEnds
from .support.guard import Guard, Pmt, command_handler
from .support.tags import NEW_PHASES, UNSETTLED_UNTIL, make_tag, time_to_pmt

TUNED = pmt.intern("tuned")

_TAGGING_TRIES = 100
_FURTHER_NOTICE = 1e8  # seconds
_DETOUR = 1e3  # Hz; any step that the DSP can tell from none


class coherent_tuner(Guard, gr.basic_block):
    """Tunes `usrp`, a `uhd.usrp_source`, to `frequency` in Hz: now, and on `set_frequency` or a `freq` command.

    The channels change together, `lead_time` seconds after the request. With `share_lo`, TwinRX channels
    all use the oscillators of channel 0, which needs the LO cables between daughterboards. `lo_offset` in Hz
    moves the radio's DC spike away from the centre. Two TwinRX channels on one connector are refused.

    A retune changes the channels' phases, so each one sends a request on the port `tuned` that makes a
    calibrator measure again, `settling_time` seconds after tuning has ended. Until then the source's samples are
    unsettled, and give no bearings. The tag `unsettled_until` holds that time, in the form of `rx_time`. With
    `usrp=None` nothing happens.
    """

    settled_at: Time | None = None
    """The radio's time from which the latest tuning holds."""

    def __init__(
        self,
        usrp: Any = None,
        frequency: float = 915e6,
        *,
        lo_offset: float = 0.0,
        share_lo: bool = True,
        lead_time: float = 0.1,
        settling_time: float = 0.05,
    ) -> None:
        gr.basic_block.__init__(self, "coherent_tuner", None, None)
        if usrp is not None and not hasattr(usrp, "set_command_time"):
            raise TypeError(f"usrp must be a USRP Source, not {type(usrp).__name__}")
        checks.finite_number("lo_offset", lo_offset)
        self._usrp, self._lo_offset = usrp, float(lo_offset)
        self._lead_time = checks.positive_number("lead_time", lead_time)
        self._settling_time = checks.positive_number("settling_time", settling_time)
        self._lock = threading.RLock()
        self._running = False
        self._request: Pmt | None = None
        self._retagging: threading.Timer | None = None
        self.listen(COMMAND, self._on_command)
        self.offer(TUNED)
        if usrp is not None:
            self._front_ends = FrontEnds(usrp)
            self._front_ends.check_connectors()
            self._shares_lo = share_lo and self._front_ends.twinrx and len(self._front_ends.channels) > 1
            if self._shares_lo:
                self._front_ends.share_oscillators()
        self.set_frequency(frequency)

    def check_reach(self, frequency: float) -> None:
        """Raises ValueError if the radio cannot reach `frequency`. UHD would tune to the nearest end instead."""
        reach = self._usrp.get_freq_range(0)
        if not reach.start() <= frequency <= reach.stop():
            raise ValueError(f"the radio tunes from {reach.start():g} to {reach.stop():g} Hz, not to {frequency:g}")

    def set_frequency(self, frequency: float, meanwhile: Callable[[], None] | None = None) -> None:
        """Raises ValueError, and changes nothing, if the radio cannot reach `frequency`.

        `meanwhile` is called while the source's samples are unsettled. If tuning fails half-way, they stay so.
        Without it, nobody brings the next calibration in time, so the tag `new_phases` marks the end of the old one.
        """
        frequency = checks.positive_number("frequency", frequency)
        if self._usrp is None:
            return
        self.check_reach(frequency)
        with self._lock:
            # Without a wire this block is in no flowgraph and is never started, but the source may be.
            streaming = self._running or self._usrp.detail() is not None
            if streaming:  # the source tags the new frequency at once, and nobody knows how long tuning will take
                self._mark_unsettled(self._now() + uhd.time_spec(_FURTHER_NOTICE), new_phases=meanwhile is None)
            if meanwhile is not None:
                meanwhile()
            due = self._tune(frequency)
            ended = self._now()  # an N310 ignores the command's time, and returns when it has tuned
            wait = max((due - ended).get_real_secs(), 0.0) + self._settling_time
            settled = ended + uhd.time_spec(wait)
            self.settled_at = _as_time(settled)
            self._request = calibration_request(self.settled_at)
            if streaming:
                self._mark_unsettled(settled)
                self._ask_for_calibration()
                self._retag_after(wait)
            else:  # there is no sample to tag yet
                time.sleep(wait)

    def start(self) -> bool:
        with self._lock:
            self._running = True
            self._ask_for_calibration()
        return super().start()

    def stop(self) -> bool:
        with self._lock:
            self._running = False
        return super().stop()

    def _now(self) -> Any:
        return self._usrp.get_time_now(0)

    def _tune(self, frequency: float) -> Any:
        """Returns the radio's time for which the change was ordered."""
        if self._front_ends.ubx and frequency < UBX_LOW_BAND and self.settled_at is None:
            self.logger.info(f"below 1 GHz, a UBX's phases repeat only with {UBX_CLOCK} in the device address")
        request = uhd.tune_request(frequency, self._lo_offset) if self._lo_offset else uhd.tune_request(frequency)
        if self._shares_lo:
            # Each channel's DSP would make up for the error of its own, unused, synthesiser. All must copy channel 0.
            oscillator = frequency + self._lo_offset
            reached = self._tune_channels(_manual(frequency, rf=oscillator))[0].actual_rf_freq
            request = _manual(frequency, rf=oscillator, dsp=reached - frequency)
        due = self._now() + uhd.time_spec(self._lead_time)
        if self._front_ends.repeat_phases:
            # Only a timed write puts the DSPs' oscillators in phase, and UHD skips one that would change nothing.
            last = request.dsp_freq if self._shares_lo else self._lo_offset
            self._tune_at(due - uhd.time_spec(self._lead_time / 2), _manual(frequency, dsp=last + _DETOUR))
        self._tune_at(due, request)
        return due

    def _tune_at(self, when: Any, request: Any) -> None:
        try:
            self._usrp.set_command_time(when, uhd.ALL_MBOARDS)
        except RuntimeError as error:
            self.warn_once(f"the channels are tuned one by one, since the radio refuses timed commands: {error}")
            self._tune_channels(request)
            return
        try:
            self._tune_channels(request)
        finally:
            self._usrp.clear_command_time(uhd.ALL_MBOARDS)  # or every later setting would be timed too

    def _tune_channels(self, request: Any) -> list[Any]:
        return [self._usrp.set_center_freq(request, channel) for channel in self._front_ends.channels]

    def _mark_unsettled(self, until: Any, new_phases: bool = False) -> None:
        """Tag the source's next sample. If that went out meanwhile, a reader may have missed the tag: try again."""
        if (outputs := self._usrp.detail()) is None:  # the source is in no flowgraph
            return
        for _ in range(_TAGGING_TRIES):
            offset = outputs.nitems_written(0)
            outputs.add_item_tag(0, make_tag(offset, UNSETTLED_UNTIL, time_to_pmt(_as_time(until))))
            if new_phases:
                outputs.add_item_tag(0, make_tag(offset, NEW_PHASES, pmt.PMT_T))
            if outputs.nitems_written(0) == offset:
                return

    def _ask_for_calibration(self) -> None:
        if self._request is not None:
            if not self._front_ends.repeat_phases:
                self.logger.info("tuned: the channels' phases have changed, so calibrate again")
            else:
                self.logger.info("tuned: the channels need this frequency's calibration")
            self.message_port_pub(TUNED, self._request)
            self._request = None

    def _retag_after(self, seconds: float) -> None:
        """The source tags the next samples that it receives, which are still from before the change."""
        if self._retagging is not None:
            self._retagging.cancel()
        post = self._usrp.to_basic_block()._post
        self._retagging = threading.Timer(seconds, post, (COMMAND, pmt.to_pmt({"tag": True})))
        self._retagging.daemon = True
        self._retagging.start()

    @command_handler
    def _on_command(self, message: Pmt) -> None:
        for frequency in command_values(message, ["freq"]).values():
            self.set_frequency(frequency)


def _manual(frequency: float, rf: float | None = None, dsp: float | None = None) -> Any:
    """A request that sets the analogue oscillator, the DSP's, or both, and leaves alone what is not given."""
    request = uhd.tune_request(frequency)
    request.rf_freq, request.dsp_freq = rf or 0.0, dsp or 0.0
    request.rf_freq_policy, request.dsp_freq_policy = (
        uhd.tune_request.POLICY_NONE if part is None else uhd.tune_request.POLICY_MANUAL for part in (rf, dsp)
    )
    return request


def _as_time(time_spec: Any) -> Time:
    return time_spec.get_full_secs(), time_spec.get_frac_secs()
