# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The part of `sbldoa demo` that surveys a simulated busy band."""

from typing import Any

_RATE, _TUNER = 2.4e6, 433.92e6
_SECONDS = 0.42
_TOLERANCE = 3.0  # degrees; ten times the usual error, so only a broken install exceeds it


def print_survey(seed: int) -> bool:
    """Survey a short capture, and say whether it came out right."""
    from gnuradio import blocks, gr

    from ...blocks.messages import read_pdu
    from ...core.array.geometry import wrap_degrees

    source, survey = _blocks(seed, None)
    graph, store = gr.top_block(), blocks.message_debug()
    for port in range(source.band.array.elements):
        graph.connect((source, port), blocks.head(gr.sizeof_gr_complex, round(_SECONDS * _RATE)), (survey, port))
    graph.msg_connect(survey, "angles", store, "store")
    print(
        f"Simulated: {_SECONDS:g} s of a busy band {_RATE / 1e6:g} MHz wide, on a circle of five antennas.\n"
        "Flowgraph: band_simulator -> band_survey. It is told only the array.\n",
        flush=True,
    )
    graph.run()
    records = [read_pdu(store.get_message(index)) for index in range(store.num_messages())]
    unmatched = {record.signal_id: record for record in records if record.angles}
    print(f"{'on the air':<10}{'MHz':>10}{'bearing':>9}  |{'found at MHz':>14}{'bearing':>9}{'SNR dB':>8}")
    missed = 0
    for sent in sorted(source.band.emitters, key=lambda emitter: emitter.offset):
        frequency = _TUNER + sent.offset
        matches = [
            record
            for record in unmatched.values()
            if abs((record.frequency or 0) - frequency) < sent.bandwidth / 4 + 2e3
            and abs(wrap_degrees(record.angles[0] - sent.angle)) < _TOLERANCE
        ]
        row = f"{'not found':>14}"
        if matches:
            found = unmatched.pop(matches[0].signal_id)
            row = f"{(found.frequency or 0) / 1e6:14.4f}{found.angles[0]:9.1f}{found.snr_db:8.0f}"
        missed += not matches
        print(f"{sent.modulation:<10}{frequency / 1e6:10.4f}{sent.angle:9.1f}  |{row}")
    sent_count = len(source.band.emitters)
    print(f"\n{sent_count - missed} of {sent_count} transmissions found, and {len(unmatched)} other signals.")
    return 4 * (missed + len(unmatched)) < sent_count


def show_survey(seed: int, seconds: float | None) -> None:
    """Show the band in a window, until that is closed or `seconds` have passed."""
    from ...gui.window import run_in_window

    graph, display = survey_flowgraph(seed)
    run_in_window(graph, display.qwidget(), lambda: None, seconds)


def survey_flowgraph(seed: int, span: float = 8.0, max_delay: float | None = 0.5) -> tuple[Any, Any]:
    """The flowgraph, paced in real time, and its display."""
    from gnuradio import blocks, gr

    from ...gui.survey_display import survey_display
    from ...gui.window import application

    source, survey = _blocks(seed, max_delay)
    application()
    graph, display = gr.top_block(), survey_display(source.band.array, span, "Simulated: a busy band on five antennas")
    graph.connect((source, 0), blocks.throttle(gr.sizeof_gr_complex, _RATE), (survey, 0))
    for port in range(1, source.band.array.elements):
        graph.connect((source, port), (survey, port))
    for port_name in ("angles", "waterfall"):
        graph.msg_connect(survey, port_name, display, port_name)
    return graph, display


def _blocks(seed: int, max_delay: float | None) -> tuple[Any, Any]:
    from ...blocks.band_simulator import band_simulator
    from ...blocks.band_survey import band_survey
    from ...core.array.geometry import Array

    array = Array.circular(5, radius_m=0.27, frequency=_TUNER)
    return band_simulator(array, _RATE, seed=seed, image_db=-40), band_survey(array, max_delay=max_delay)
