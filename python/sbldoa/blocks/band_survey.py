# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Every signal in the radio's band, each with its bearing."""

from typing import Any

from gnuradio import gr

from ..core.array.geometry import Array
from ..core.stream.survey_stream import SurveySettings
from ..core.survey.scope import Pairs, Scope
from ..io.calibration_file import CalibrationLike, as_calibration
from .support.lifetime import HierBlock
from .survey.worker import Outlet, Worker


class band_survey(HierBlock):
    """Finds every transmission on one complex stream for each element of `array`, as `sbldoa.survey` does.

    The port `angles` carries one PDU for a short transmission, when it has ended, and several a second for a long
    one. `waterfall` feeds the survey display, and `command` takes new settings. The tags `rx_time`, `rx_rate` and
    `rx_freq` are read from the first input; `samp_rate` and `frequency`, in Hz, serve a stream without them.

    Set `max_delay`, in seconds, for a live source: stretches that would wait longer are skipped and counted.
    `scope` holds the options of `sbldoa.survey`: watch, ignore, channels, min_snr_db and resolution. `offsets`
    are more channels, as (offset, bandwidth), which move with the centre frequency.
    """

    def __init__(
        self,
        array: Array,
        samp_rate: float | None = None,
        frequency: float | None = None,
        max_delay: float | None = None,
        *,
        calibration: CalibrationLike = None,
        station: str = "",
        keep_dc: bool = False,
        offsets: Pairs = (),
        **scope: Any,
    ) -> None:
        settings = SurveySettings(
            array,
            samp_rate,
            frequency,
            max_delay,
            as_calibration(calibration),
            station,
            keep_dc,
            Scope(**scope),
            offsets,
        )
        streams = gr.io_signature(array.elements, array.elements, gr.sizeof_gr_complex)
        super().__init__("band_survey", streams, gr.io_signature(0, 0, 0))
        self._outlet = outlet = Outlet(settings)
        self._worker = Worker(settings, outlet)
        for port in range(array.elements):
            self.connect((self, port), (self._worker, port))
        self.msg_connect(self._worker, "life", outlet, "life")
        self.message_port_register_hier_in("command")
        self.msg_connect(self, "command", self._worker, "command")
        for name in ("angles", "waterfall"):
            self.message_port_register_hier_out(name)
            self.msg_connect(outlet, name, self, name)

    @property
    def skipped(self) -> int:
        """How many stretches have been skipped to keep within `max_delay`."""
        return self._outlet.stream.skipped

    @property
    def shed(self) -> int:
        """How many stretches have been searched for the chosen emitter alone, to save time."""
        return self._outlet.stream.shed

    @property
    def failure(self) -> Exception | None:
        """The error that ended this block, if any did."""
        return self._worker.failure or self._outlet.failure

    def change(self, **changes: Any) -> None:
        """Change settings, from any thread. What is on the air is reported as ended, and then found afresh.

        `chosen` alone ends nothing. It is the (frequency, bandwidth) of the emitter that is to be the last to lose
        time if the survey cannot keep within `max_delay`, or None.
        """
        self._worker.change(**changes)

    def set_calibration(self, calibration: CalibrationLike) -> None:
        self.change(calibration=calibration)

    def try_set(self, name: str, *values: Any) -> None:
        self._worker.try_set(name, *values)
