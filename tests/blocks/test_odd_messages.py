# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whatever a port is sent, its block goes on: a bad message is dropped, and every record can be used."""

import itertools
import json
import math

import numpy as np
import pmt
import pytest
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks.messages import record_to_pdu
from gnuradio.sbldoa.core.records.record import FIELDS
from hypothesis import given
from hypothesis import strategies as st

from bearing_records import any_record
from flowgraphs import collect, messages, play_messages, run

PAIR = sbldoa.Array.linear(2)
ODD = [None, True, -1, 0, 2.5, 1e300, math.inf, math.nan, 2j, "x", "", (), (1, "a"), [1.0, 2.0], {"a": 1}]
ODD = [*map(pmt.to_pmt, [*ODD, np.ones(3), np.ones(2, np.uint8), np.ones(2, complex)]), pmt.from_uint64(2**64 - 1)]
ODD += [pmt.cons(pmt.PMT_T, pmt.PMT_T), pmt.dict_add(pmt.make_dict(), pmt.to_pmt([1]), pmt.PMT_T)]
GOOD = {"angles": [5.0], "angle_std": [1.0], "latitude": 52.0, "longitude": 0.0, "heading": 0.0, "station": "last"}


def through_every_block(sent, folder):
    """Returns what the JSON log holds."""
    graph, station, tracker = gr.top_block(), sbldoa.station(heading=10), sbldoa.bearing_tracker(confirm=1)
    sinks = [sbldoa.bearing_log(folder / "log.jsonl"), sbldoa.bearing_log(folder / "log.csv")]
    sinks += [sbldoa.locator(), sbldoa.map_server(0)]
    play_messages(graph, station, sent)
    graph.msg_connect(station, "angles", tracker, "angles")
    for sink in sinks:
        graph.msg_connect(station, "angles", sink, "angles")
    tracks = collect(graph, tracker, "tracks")
    run(graph)
    assert [block.failure for block in (station, tracker, *sinks)] == [None] * 6
    assert str(pmt.dict_ref(pmt.car(messages(tracks)[-1]), pmt.intern("station"), pmt.PMT_NIL)) == "last"
    return [json.loads(line) for line in sinks[0].path.read_text(encoding="utf-8").splitlines()]


def test_a_pdu_with_any_value_under_any_key(tmp_path):
    good = record_to_pdu(GOOD)
    sent = [
        pmt.cons(pmt.acons(pmt.intern(key), value, pmt.car(good)), pmt.cdr(good))
        for key, value in itertools.product([*FIELDS, "own"], ODD)
    ]
    logged = through_every_block([*ODD, *sent, good], tmp_path)
    assert len([each for each in logged if "own" in each]) == len(ODD)


@given(sent=st.lists(any_record(), max_size=20))
def test_every_record_that_the_decoder_allows(sent, tmp_path_factory):
    logged = through_every_block(list(map(record_to_pdu, [*sent, GOOD])), tmp_path_factory.mktemp("logs"))
    assert len(logged) == len(sent) + 1


@pytest.mark.filterwarnings("ignore:Casting complex|elementwise comparison")
@pytest.mark.parametrize(
    ("make", "port", "keys"),
    [
        (sbldoa.station, "command", ("heading", "position")),
        (sbldoa.bearing_tracker, "command", ("heading",)),
        (sbldoa.locator, "command", ("forget",)),
        (lambda: sbldoa.map_server(0), "fixes", ("latitude", "reason")),
        (lambda: sbldoa.channel_selector(2, 1e6), "command", ("offset", "bandwidth")),
        (sbldoa.kraken_source, "command", ("freq", "gain")),
        (lambda: sbldoa.coherent_tuner(None, 1e9), "command", ("freq",)),
        (lambda: sbldoa.sweep_recorder("sweep", PAIR), "command", ("record", "pressed")),
        (lambda: sbldoa.calibrator(2), "command", ("calibrate", "calibration")),
        (
            lambda: sbldoa.doa_estimator(PAIR, 20),
            "command",
            ("sources", "snapshots", "array", "calibration", "estimates_per_second", "samp_rate", "keep_dc"),
        ),
        (
            lambda: sbldoa.band_survey(PAIR, 1e6),
            "command",
            ("samp_rate", "frequency", "calibration", "watch", "ignore", "channels", "min_snr_db", "resolution"),
        ),
        (lambda: sbldoa.band_survey(PAIR, 1e6), "command", ("offsets", "keep_dc")),
    ],
)
def test_a_command_with_any_value(make, port, keys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block = make()
    block = getattr(block, "_worker", block)
    handler = getattr(block, f"_on_{port}")
    for message in [*ODD, *(pmt.cons(pmt.intern(key), value) for key in keys for value in ODD)]:
        handler(message)
        assert block.failure is None, message
