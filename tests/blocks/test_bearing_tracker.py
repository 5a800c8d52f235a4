# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.blocks.bearing_tracker import MAX_BACKLOG, MAX_STATIONS
from gnuradio.sbldoa.blocks.messages import record_to_pdu

import flowgraphs


def frame(*angles, **more):
    """Each bearing's power is its angle, so that a mix-up shows."""
    angles = list(map(float, angles))
    return record_to_pdu({"angles": angles, "angle_std": [0.1] * len(angles), "power_db": angles, **more})


def tracked(tracker, pdus, port="tracks"):
    graph = gr.top_block()
    _source = flowgraphs.play_messages(graph, tracker, pdus)
    sink = flowgraphs.collect(graph, tracker, port)
    flowgraphs.run(graph)
    return flowgraphs.records(sink) if port == "tracks" else flowgraphs.messages(sink)


def test_each_frame_gives_one_pdu_whose_fields_follow_the_tracks():
    more = {"noncircularity": [1.0, 0.0], "dead_channels": [2], "offset": 7}
    records = tracked(sbldoa.bearing_tracker(), [frame(-30, 20, **more), frame(20, -30, **more)] * 5)
    assert [record["track_id"] for record in records] == [[]] * 3 + [[1, 2]] * 7
    last = records[-1]
    assert last["angles"] == last["power_db"] == pytest.approx([-30, 20])
    assert (last["dead_channels"], last["offset"], last["unseen"], last["rate"]) == ([2], 7, [0, 0], [0, 0])
    assert not {"noncircularity", "compass", "heading"} & set(last)


@pytest.mark.parametrize(
    ("stamp", "samp_rate"),
    [(lambda n: {"rx_time": (1_800_000_000 + n // 4, n % 4 / 4)}, None), (lambda n: {"offset": 250 * n}, 1000)],
)
def test_hold_counts_the_streams_own_seconds(stamp, samp_rate):
    pdus = [frame(*([10] if n < 5 else []), **stamp(n)) for n in range(15)]
    records = tracked(sbldoa.bearing_tracker(hold=2.0, samp_rate=samp_rate), pdus)
    assert (records[12]["unseen"], records[13]["unseen"]) == ([2.0], [])


def test_each_frequency_has_its_own_tracks_and_a_surveys_keys_go_through():
    signal = {"bandwidth": 1e4, "start": 2.0, "duration": 0.1, "signal_id": 7, "snr_db": 9.0, "elevations": [12.0]}
    pdus = [frame(10, frequency=f, **signal) for f in (1e9, 1e9 + 900, 2e9, 1e9)]
    records = tracked(sbldoa.bearing_tracker(confirm=1), pdus)
    assert [record["track_id"] for record in records] == [[1], [1], [2], [1]]
    assert records[-1].items() >= signal.items()


def test_each_station_has_its_own_heading():
    pdus = [frame(10, station="east", heading=90.0, compass=[100.0]), frame(10, station="west")] * 4
    east, west = tracked(sbldoa.bearing_tracker(heading=200), pdus)[-2:]
    assert (east["heading"], east["compass"], west["heading"], west["compass"]) == (90, [100], 200, [210])


def test_stations_do_not_share_tracks():
    pdus = [frame(10, station="east", rx_time=(900, 0.0)), frame(50, station="west", rx_time=(5, 0.0))] * 4
    east, west = tracked(sbldoa.bearing_tracker(), pdus)[-2:]
    assert (east["station"], east["angles"], west["station"], west["angles"]) == ("east", [10], "west", [50])


def test_the_number_of_stations_is_bounded():
    pdus = [frame(10, station=str(n)) for n in range(MAX_STATIONS + 5)]
    assert len(tracked(sbldoa.bearing_tracker(), pdus)) == MAX_STATIONS


@pytest.mark.parametrize(
    "command", [pmt.to_pmt({"heading": 100.0}), pmt.cons(pmt.intern("heading"), pmt.from_long(100))]
)
def test_the_heading_changes_by_message_and_by_callback(command):
    graph, tracker = gr.top_block(), sbldoa.bearing_tracker(confirm=1, heading=10)
    graph.msg_connect(blocks.message_strobe(frame(-30), 5), "strobe", tracker, "angles")
    sink = flowgraphs.collect(graph, tracker, "tracks")

    def wait_for(compass):
        flowgraphs.wait_until(lambda: [compass] in [record["compass"] for record in flowgraphs.records(sink)])

    graph.start()
    try:
        wait_for(340)
        flowgraphs.post(tracker, "command", pmt.to_pmt({"heading": "north"}))
        flowgraphs.post(tracker, "command", command)
        wait_for(70)
        tracker.set_heading(200)
        wait_for(170)
    finally:
        graph.stop()
        graph.wait()
    assert {(*record["track_id"], *record["angles"]) for record in flowgraphs.records(sink)} == {(1, -30)}


def test_the_bearing_port_points_at_the_strongest_track_at_a_gentle_rate():
    messages = tracked(sbldoa.bearing_tracker(heading=350), [frame(-30, 20)] * 500, port="bearing")
    assert 1 <= len(messages) < 100
    assert pmt.to_double(pmt.cdr(messages[0])) == pytest.approx(10)


BAD_MESSAGES = [
    pmt.intern("hello"),
    pmt.cons(pmt.from_long(1), pmt.init_f32vector(1, [5.0])),
    record_to_pdu({"angles": [5.0]}),
    record_to_pdu({"angles": [5.0], "angle_std": "small"}),
    record_to_pdu({"angles": [5.0], "angle_std": [0.1, 0.2]}),
    frame(5, frequency="high"),
]


@pytest.mark.parametrize("bad", BAD_MESSAGES)
def test_a_bad_message_is_dropped_and_the_rest_are_tracked(bad):
    tracker = sbldoa.bearing_tracker(confirm=1)
    records = tracked(tracker, [frame(10), bad, frame(10)])
    assert [record["track_id"] for record in records] == [[1], [1]]
    assert tracker.failure is None


def test_a_flood_is_cut_short_and_every_frame_is_tracked_or_counted():
    graph, tracker, pdu = gr.top_block(), sbldoa.bearing_tracker(), frame(10, skipped=3)
    sink = flowgraphs.collect(graph, tracker, "tracks")
    for _ in range(2 * MAX_BACKLOG):
        flowgraphs.post(tracker, "angles", pdu)
    flowgraphs.post_done(tracker)
    flowgraphs.run(graph)
    records = flowgraphs.records(sink)
    assert len(records) < MAX_BACKLOG
    assert len(records) + records[-1]["skipped"] == 2 * MAX_BACKLOG + 3


@pytest.mark.parametrize("argument", [{"hold": 0}, {"samp_rate": -1}, {"heading": float("inf")}])
def test_bad_arguments_are_named(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        sbldoa.bearing_tracker(**argument)
