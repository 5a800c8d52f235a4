# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A USRP as the radio of `sbldoa live`: its source, its tuner and a calibrator."""

import argparse
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gnuradio import uhd

from ...blocks.calibrator import calibrator
from ...blocks.coherent_tuner import coherent_tuner
from ...blocks.support.front_ends import UBX_CLOCK, UBX_CLOCK_HZ, UBX_LOW_BAND, FrontEnds
from ...core.array.geometry import Array
from ...core.calibration.calibration import Calibration
from ...io.calibration_file import as_calibration

_DRAINING_SECONDS = 10.0
_IDLE_CHECKS = 200  # ten seconds of the receiver's polls


class UsrpRadio:
    ELEMENTS: int | None = None
    LINE_NUMBERING = "right-to-left"
    SAMP_RATE = 1e6
    DWELL = 1.0

    calibration = None
    """What is left for the blocks that follow to apply."""

    def __init__(self, args: argparse.Namespace, array: Array, frequencies: Sequence[float]) -> None:
        self._frequencies, self._calibrations = frequencies, _calibrations(args, array, frequencies)
        bearing = None if args.calibrate == "splitter" else args.calibrate
        self._calibrator = calibrator(array.elements, self._calibrations[0], array=array, bearing=bearing)
        with _uhd_errors("set up"):
            self._usrp, front_ends = _open(args, array.elements, min(frequencies))  # last, since it takes seconds
            if len(frequencies) > 1 and not (front_ends.repeat_phases and not args.separate_lo):
                raise ValueError(
                    "this radio's phases change at each retune, so no calibration would hold: --frequencies needs "
                    "an X3x0 with UBX or SBX boards, or TwinRX that share their oscillators"
                )
            _configure(self._usrp, front_ends, args)
            self._tuner = coherent_tuner(
                self._usrp, frequencies[0], lo_offset=args.lo_offset or 0.0, share_lo=not args.separate_lo
            )
            for frequency in frequencies:
                self._tuner.check_reach(frequency)
            self.samp_rate: float = self._usrp.get_samp_rate()
        if args.calibrate is not None:
            self._calibrator.measure(self._tuner.settled_at)
        self._received = self._idle_checks = 0
        self.chain: list[Any] = [self._usrp, self._calibrator]

    def tune(self, step: int) -> None:
        def change_calibration() -> None:
            """Only once the old frequency's last samples have been through the calibrator."""
            last, deadline = self._usrp.nitems_written(0), time.monotonic() + _DRAINING_SECONDS
            while self._calibrator.nitems_read(0) < last and time.monotonic() < deadline:
                time.sleep(0.002)
            self._calibrator.set_calibration(self._calibrations[step])

        with _uhd_errors("tuned"):
            self._tuner.set_frequency(self._frequencies[step], change_calibration)

    def has_settled(self) -> bool:
        with _uhd_errors("reached"):
            return bool(self._usrp.get_time_now(0).get_real_secs() >= sum(self._tuner.settled_at or ()))

    def check(self) -> None:
        if self._calibrator.refusal is not None:
            raise ValueError(f"the calibration failed: {self._calibrator.refusal}")
        # A USRP Source that has lost its radio waits for ever. Checks are counted, since a process may be suspended.
        received, self._received = self._received, self._calibrator.nitems_read(0)
        self._idle_checks = self._idle_checks + 1 if received == self._received else 0
        if self._idle_checks > _IDLE_CHECKS:
            raise OSError("the radio has stopped sending samples")

    def check_heard(self) -> None:
        """A USRP that was opened is there."""


def _calibrations(args: argparse.Namespace, array: Array, frequencies: Sequence[float]) -> list[Calibration | None]:
    """One for each frequency."""
    if len(frequencies) == 1 and args.calibrations is None:
        if args.calibration is None and args.calibrate is None:
            warnings.warn("without --calibration or --calibrate, a USRP's own phases turn the bearings", stacklevel=1)
        return [as_calibration(args.calibration)]
    if args.calibration is not None or args.calibrate is not None or len(args.calibrations or ()) != len(frequencies):
        raise ValueError(
            f"a USRP's phases differ at each frequency: give --calibrations {len(frequencies)} files, in the order of "
            "--frequencies, and neither --calibration nor --calibrate"
        )
    calibrations = [as_calibration(path) for path in args.calibrations]
    for path, calibration, frequency in zip(args.calibrations, calibrations, frequencies, strict=True):
        if calibration is not None:
            calibration.check(array.elements)
            if advice := calibration.frequency_advice(frequency):
                raise ValueError(f"{path}: {advice}")
    return calibrations


def open_radio(address: str, elements: int) -> Any:
    return uhd.usrp_source(address, uhd.stream_args(cpu_format="fc32", channels=list(range(elements))))


def _open(args: argparse.Namespace, elements: int, lowest: float) -> tuple[Any, FrontEnds]:
    """A UBX's clock can only be chosen on opening, and a TwinRX cannot have that clock: so first see which it is."""

    def opened(address: str) -> tuple[Any, FrontEnds]:
        usrp = open_radio(address, elements)
        if args.subdev:
            usrp.set_subdev_spec(args.subdev, uhd.ALL_MBOARDS)
        return usrp, FrontEnds(usrp)

    address = args.args or ""
    usrp, front_ends = opened(address)
    if front_ends.ubx and lowest < UBX_LOW_BAND and "dboard_clock_rate" not in address:
        if usrp.get_clock_rate(0) % UBX_CLOCK_HZ:
            warnings.warn("at this master clock rate, a UBX's phases below 1 GHz change at each tune", stacklevel=1)
            front_ends.repeat_phases = False
            return usrp, front_ends
        del usrp, front_ends  # or UHD would hand out the open device again
        return opened(f"{address},{UBX_CLOCK}".lstrip(","))
    return usrp, front_ends


def _configure(usrp: Any, front_ends: FrontEnds, args: argparse.Namespace) -> None:
    front_ends.set_connectors(" ".join(args.antenna or ()).replace(",", " ").split())
    if args.sync:
        usrp.set_clock_source(args.sync, uhd.ALL_MBOARDS)
        usrp.set_time_source(args.sync, uhd.ALL_MBOARDS)
    usrp.set_samp_rate(args.sample_rate or UsrpRadio.SAMP_RATE)
    usrp.set_time_unknown_pps(uhd.time_spec(0.0))  # timed commands need one time on all channels
    for channel in front_ends.channels:
        if args.gain is None:
            usrp.set_normalized_gain(0.5, channel)
        else:
            usrp.set_gain(args.gain, channel)


@contextmanager
def _uhd_errors(done: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, IndexError, KeyError) as error:  # what UHD's errors become in Python
        raise OSError(f"the radio cannot be {done}: {' '.join(str(error).split())}") from None
