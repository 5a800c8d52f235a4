# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The part of `sbldoa demo` that surveys a simulated busy band."""

from typing import Any

from ...core.array.geometry import Array, wrap_degrees
from ...core.records.frequencies import same_frequency
from ...receiver import Receiver, Settings, Simulator
from ...simulation import Band, busy_band

_RATE, _TUNER = 2.4e6, 433.92e6
_SECONDS = 0.42
_TOLERANCE = 3.0  # degrees; ten times the usual error, so only a broken install exceeds it


def print_survey(seed: int) -> bool:
    """Survey a short capture, and say whether it came out right."""
    band = _band(seed)
    print(
        f"Simulated: {_SECONDS:g} s of a busy band {_RATE / 1e6:g} MHz wide, on a circle of five antennas.\n"
        "Flowgraph: band_simulator -> band_survey. It is told only the array.\n",
        flush=True,
    )
    with Receiver(Simulator(band, seed=seed, paced=False, duration=_SECONDS), Settings(band.array)) as receiver:
        unmatched = {record.signal_id: record for record in receiver if record.angles}
    print(f"{'on the air':<10}{'MHz':>10}{'bearing':>9}  |{'found at MHz':>14}{'bearing':>9}{'SNR dB':>8}")
    missed = 0
    for sent in sorted(band.emitters, key=lambda emitter: emitter.offset):
        frequency = _TUNER + sent.offset
        matches = [
            record
            for record in unmatched.values()
            if same_frequency(record.frequency or 0, record.bandwidth, frequency, sent.bandwidth)
            and abs(wrap_degrees(record.angles[0] - sent.angle)) < _TOLERANCE
        ]
        row = f"{'not found':>14}"
        if matches:
            found = unmatched.pop(matches[0].signal_id)
            row = f"{(found.frequency or 0) / 1e6:14.4f}{found.angles[0]:9.1f}{found.snr_db:8.0f}"
        missed += not matches
        print(f"{sent.modulation:<10}{frequency / 1e6:10.4f}{sent.angle:9.1f}  |{row}")
    sent_count = len(band.emitters)
    print(f"\n{sent_count - missed} of {sent_count} transmissions found, and {len(unmatched)} other signals.")
    return 4 * (missed + len(unmatched)) < sent_count


def show_survey(seed: int, seconds: float | None) -> None:
    """Show the band in a window, until that is closed or `seconds` have passed."""
    from ...gui.window import run_in_window

    receiver, display = survey_flowgraph(seed)
    run_in_window(receiver, display.qwidget(), lambda: None, seconds)


def survey_flowgraph(seed: int, span: float = 8.0, max_delay: float | None = 0.5) -> tuple[Receiver, Any]:
    """The receiver, paced in real time, and its display."""
    from ...gui.survey_display import survey_display
    from ...gui.window import application

    band = _band(seed)
    receiver = Receiver(Simulator(band, seed=seed), Settings(band.array, max_delay=max_delay))
    application()
    display = survey_display(band.array, span, "Simulated: a busy band on five antennas")
    receiver.attach(display, "angles", "waterfall")
    return receiver, display


def _band(seed: int) -> Band:
    return busy_band(Array.circular(5, radius_m=0.27, frequency=_TUNER), _RATE, seed=seed, image_db=-40)
