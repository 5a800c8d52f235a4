# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The estimator blocks on finite streams: frames, tags, bursts and calibration."""

from functools import partial

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.blocks.support.tags import RX_RATE, make_tag, radio_tags
from gnuradio.sbldoa.simulation import Scene, paper_scene, simulate

from flowgraphs import collect, feed, messages, records, records_from, run, stream_sources

LINE = sbldoa.Array.linear(4)
TOLERANCE = 0.5  # degrees; the bound is near 0.05 in these scenes

every_input = pytest.mark.parametrize(
    "make",
    [sbldoa.doa_estimator, partial(sbldoa.doa_estimator, interleaved=True), sbldoa.alternating_sbl],
    ids=["streams", "interleaved", "alternating_sbl"],
)


def emitter(angle, snapshots, array=LINE, seed=1):
    return simulate(Scene(array, (angle,), signals="qpsk", gsnr_db=40), snapshots, seed).samples


def arrivals(points_m, bearing, frequency, snapshots):
    """A carrier as each antenna hears it from a transmitter 100 km away, with no steering vector involved."""
    transmitter = 1e5 * np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
    delays = np.linalg.norm(transmitter - points_m, axis=1) / 299_792_458
    rng = np.random.default_rng(2)
    symbols = np.exp(2j * np.pi * rng.random(snapshots))
    noise = 0.01 * rng.normal(size=(len(delays), 2 * snapshots)).view(complex)
    return np.exp(-2j * np.pi * frequency * delays)[:, None] * symbols + noise


def column(found, key):
    return [record[key] for record in found]


def assert_bearings(found, truths):
    np.testing.assert_allclose(column(found, "angles"), np.reshape(truths, (-1, 1)), atol=TOLERANCE)


def marks(key, offsets, value=pmt.PMT_T):
    return [make_tag(offset, pmt.intern(key), value) for offset in offsets]


@every_input
@pytest.mark.parametrize(("snapshots", "frames"), [(4, 50), (20, 3000), (1000, 9), (150_001, 2)])
def test_every_whole_frame_gives_one_pdu(make, snapshots, frames):
    found = records_from(make(LINE, snapshots, sources=1), emitter(20, (frames + 1) * snapshots - 1))
    assert column(found, "offset") == [index * snapshots for index in range(frames)]
    assert np.median(column(found, "angles")) == pytest.approx(20, abs=TOLERANCE)


@pytest.mark.parametrize("method", ["gridless", "grid"])
@pytest.mark.parametrize("largest_call", [7, 333, 10**6])
def test_pdus_hold_the_estimators_results_however_the_stream_is_cut(method, largest_call):
    scene, frames = paper_scene(), 3 if method == "grid" else 60
    samples = simulate(scene, 20 * frames, seed=3).samples
    graph, block = gr.top_block(), sbldoa.doa_estimator(scene.array, 20, 2, method, max_iterations=100)
    for port, source in enumerate(stream_sources(samples)):
        trickle = blocks.throttle(gr.sizeof_gr_complex, 2000.0 * largest_call)
        trickle.set_max_noutput_items(largest_call)
        graph.connect(source, trickle, (block, port))
    sink = collect(graph, block)
    run(graph)
    batch = samples.reshape(10, frames, 20).swapaxes(0, 1)
    expected = sbldoa.Estimator(scene.array, 2, method, max_iterations=100).process(batch)
    assert records(sink) == [
        result.as_dict()
        | {"angles": result.angles.astype(np.float32).tolist(), "offset": 20 * index, "kind": "frame", "broadside": 0}
        for index, result in enumerate(expected)
    ]


def test_the_three_blocks_find_the_papers_sources_and_keep_the_tags():
    scene = paper_scene()
    graph = gr.top_block()
    chain = [
        sbldoa.coupling_removal(10, 1),
        sbldoa.noncircular_augment(8),
        sbldoa.alternating_sbl(scene.array.inner, 20, sources=2, augmented=True),
    ]
    tags = radio_tags(0, (5, 0.0), 1000.0, 1e9) + radio_tags(30, (9, 0.0), 1000.0, 2e9)
    feed(graph, chain[0], simulate(scene, 70, seed=4).samples, tags)
    graph.connect(*chain)
    sink = collect(graph, chain[-1])
    run(graph)
    found = records(sink)
    stamps = [(record["offset"], record["rx_time"], record["frequency"]) for record in found]
    assert stamps == [(0, [5, 0.0], 1e9), (30, [9, 0.0], 2e9), (50, [9, 0.02], 2e9)]
    np.testing.assert_allclose(np.sort(column(found, "angles")), [scene.angles] * 3, atol=TOLERANCE)


def test_only_an_augmented_stream_may_ask_for_as_many_sources_as_elements():
    assert sbldoa.alternating_sbl(LINE, 20, sources=4, augmented=True).settings.sources == 4
    with pytest.raises(ValueError, match="at most 3"):
        sbldoa.alternating_sbl(LINE, 20, sources=4)


@every_input
@pytest.mark.parametrize(
    ("array", "points_m", "bearing"),
    [
        (sbldoa.Array.linear(3, spacing_m=0.4, frequency=3e8), [(0, 0), (-0.4, 0), (-0.8, 0)], 35),
        (sbldoa.Array.circular(4, radius_m=0.3, frequency=3e8), [(0, 0.3), (0.3, 0), (0, -0.3), (-0.3, 0)], -130),
    ],
)
def test_a_physical_source_keeps_its_bearing_across_a_retune(make, array, points_m, bearing):
    samples = np.hstack([arrivals(points_m, bearing, 3e8, 250), arrivals(points_m, bearing, 2e8, 200)])
    found = records_from(make(array, 100), samples, radio_tags(250, frequency=2e8))
    assert [(record["offset"], record.get("frequency")) for record in found] == [
        (0, None),
        (100, None),
        (250, 2e8),
        (350, 2e8),
    ]
    assert_bearings(found, [bearing] * 4)


def test_no_bearing_is_given_at_a_frequency_that_the_array_cannot_serve(capfd):
    array = sbldoa.Array.linear(4, spacing_m=0.5, frequency=299_792_458)
    tags = radio_tags(0, frequency=0.0) + radio_tags(200, frequency=array.frequency)
    found = records_from(sbldoa.doa_estimator(array, 100), emitter(20, 300), tags)
    assert column(found, "angles") == [[], [], [pytest.approx(20, abs=TOLERANCE)]]
    assert "".join(capfd.readouterr()).count("no bearings while rx_freq is 0.0 Hz") == 1


@every_input
def test_no_frame_spans_an_overflow_and_times_are_exact(make):
    samples = np.hstack([emitter(-30, 250), emitter(40, 200)])
    tags = radio_tags(0, (1_800_000_000, 0.99995), 1e6, 1e9) + radio_tags(250, (1_800_000_007, 0.25), 1e6, 1e9)
    found = records_from(make(LINE, 100), samples, tags)
    assert column(found, "offset") == [0, 100, 250, 350]
    assert_bearings(found, [-30, -30, 40, 40])
    seconds, fractions = zip(*column(found, "rx_time"), strict=True)
    assert seconds == (1_800_000_000, 1_800_000_001, 1_800_000_007, 1_800_000_007)
    assert fractions == pytest.approx([0.99995, 0.00005, 0.25, 0.2501], abs=1e-14)


def test_a_source_that_stamps_every_packet_loses_no_frame():
    stamps = [tag for offset in range(0, 1000, 40) for tag in radio_tags(offset, (3, offset / 1e4))]
    found = records_from(sbldoa.doa_estimator(LINE, 100), emitter(5, 1000), stamps + radio_tags(0, rate=1e4))
    assert column(found, "offset") == list(range(0, 1000, 100))


def test_a_malformed_tag_is_logged_and_ignored(capfd):
    found = records_from(sbldoa.doa_estimator(LINE, 100), emitter(5, 200), [make_tag(50, RX_RATE, pmt.PMT_T)])
    assert column(found, "offset") == [0, 100]
    assert "an rx_rate tag must be" in "".join(capfd.readouterr())


@pytest.mark.parametrize("fill", [0, np.nan, np.inf])
def test_a_frame_without_usable_samples_gives_an_empty_pdu(fill):
    samples = emitter(5, 300)
    samples[:, 100:200] = fill
    found = records_from(sbldoa.doa_estimator(LINE, 100, sources=1), samples)
    assert [len(record["angles"]) for record in found] == [1, 0, 1]
    assert np.isfinite(np.hstack([value for key, value in found[1].items() if key != "kind"])).all()


@pytest.mark.parametrize(("options", "tags"), [({"samp_rate": 1e4}, []), ({}, radio_tags(0, rate=1e4))])
def test_a_fixed_number_of_estimates_a_second(options, tags):
    block = sbldoa.doa_estimator(LINE, 100, estimates_per_second=3, **options)
    found = records_from(block, emitter(5, 20_100), tags)
    assert column(found, "offset") == [0, 3333, 6666, 10_000, 13_333, 16_666, 20_000]
    assert_bearings(found, [5] * 7)


def test_a_frame_after_a_gap_is_not_lost_while_the_block_waits_for_the_next_that_was_due():
    graph, block = gr.top_block(), sbldoa.doa_estimator(LINE, 100, estimates_per_second=1)
    tags = radio_tags(0, (5, 0.0), 1e4) + radio_tags(2000, (9, 0.0), 1e4)
    for port, source in enumerate(stream_sources(emitter(5, 2200), tags)):
        throttle = blocks.throttle(gr.sizeof_gr_complex, 1e4)
        throttle.set_max_noutput_items(200)
        graph.connect(source, throttle, (block, port))
    sink = collect(graph, block)
    run(graph)
    assert column(records(sink), "offset") == [0, 2000]


@pytest.mark.parametrize(
    ("samp_rate", "words"), [(None, "needs rx_rate tags or samp_rate"), (1e3, "give 10 estimates")]
)
def test_a_pace_that_cannot_be_kept_is_logged_once(samp_rate, words, capfd):
    block = sbldoa.doa_estimator(LINE, 100, estimates_per_second=50, samp_rate=samp_rate)
    assert len(records_from(block, emitter(5, 500))) == 5
    assert "".join(capfd.readouterr()).count(words) == 1


@every_input
def test_each_burst_gives_one_bearing(make):
    bursts = {100: (-40, 60), 160: (10, 90), 400: (25, 700), 1150: (50, 50)}
    samples = np.zeros((4, 1200), complex)
    for start, (angle, length) in bursts.items():
        samples[:, start : start + length] = emitter(angle, length)
    tags = marks("sob", bursts) + marks("eob", [30, *(start + length - 1 for start, (_, length) in bursts.items())])
    found = records_from(make(LINE, 500, burst_tags=("sob", "eob")), samples, tags)
    assert (column(found, "offset"), column(found, "snapshots")) == (list(bursts), [60, 90, 500, 50])
    assert_bearings(found, [-40, 10, 25, 50])


def test_a_burst_ends_at_a_gap_or_at_the_next_start():
    tags = marks("sob", [0, 100, 300]) + marks("eob", [100, 250, 399])
    tags += radio_tags(0, (1, 0.0), 100.0, 1e9) + radio_tags(180, (50, 0.0), 100.0, 2e9)
    found = records_from(sbldoa.doa_estimator(LINE, 500, burst_tags=("sob", "eob")), emitter(5, 400), tags)
    assert [[record[key] for key in ("offset", "snapshots", "rx_time", "frequency")] for record in found] == [
        [0, 100, [1, 0.0], 1e9],
        [100, 80, [2, 0.0], 1e9],
        [300, 100, [51, pytest.approx(0.2)], 2e9],
    ]


def test_bursts_follow_the_stock_burst_tagger():
    graph, block = gr.top_block(), sbldoa.doa_estimator(LINE, 500, burst_tags=("burst", "burst"))
    tagger, (first, *others) = blocks.burst_tagger(gr.sizeof_gr_complex), stream_sources(emitter(5, 400))
    graph.connect(first, tagger, block)
    graph.connect(blocks.vector_source_s([0] * 50 + [1] * 100 + [0] * 250), (tagger, 1))
    for port, source in enumerate(others, 1):
        graph.connect(source, (block, port))
    sink = collect(graph, block)
    run(graph)
    assert [(record["offset"], record["snapshots"]) for record in records(sink)] == [(50, 100)]


@every_input
def test_delays_are_lined_up_on_the_stream(make, tmp_path):
    gains, delays = np.exp([0, 1j, 0.2 - 2j, 3j]), [3, 0, 45, 7]
    clean = emitter(-25, 20 * 30 + 45)
    samples = np.array([gain * np.roll(row, delay) for row, gain, delay in zip(clean, gains, delays, strict=True)])
    sbldoa.save_calibration(sbldoa.Calibration(gains, delays), tmp_path / "array.json")
    found = records_from(make(LINE, 20, sources=1, calibration=tmp_path / "array.json"), samples)
    assert column(found, "offset") == list(range(0, 600, 20))
    assert_bearings(found, [-25] * 30)


def test_a_calibration_from_another_frequency_is_logged_once(capfd):
    block = sbldoa.doa_estimator(LINE, 100, calibration=sbldoa.Calibration(np.ones(4), frequency=1e9))
    records_from(block, emitter(5, 600), radio_tags(200, frequency=2e9) + radio_tags(400, (1, 0.0), 1e3, 2e9))
    assert "".join(capfd.readouterr()).count("measured at 1000 MHz but is used at 2000 MHz") == 1


@pytest.mark.parametrize(
    ("options", "tags", "counts"),
    [({}, [], [0, 0]), ({"keep_dc": True}, [], [1, 1]), ({}, marks("keep_dc", [200]), [0, 1])],
)
def test_equal_constants_are_a_carrier_only_if_a_setting_or_a_tag_says_so(options, tags, counts):
    samples = simulate(Scene(LINE, (0,), "tone", gsnr_db=30), 400, seed=1).samples
    found = records_from(sbldoa.doa_estimator(LINE, 200, **options), samples, tags)
    assert [len(angles) for angles in column(found, "angles")] == counts


def test_a_dead_channel_is_named_in_every_pdu_and_once_in_the_log(capfd):
    array = sbldoa.Array.linear(6)
    samples = emitter(15, 5000, array)
    samples[2] = 0
    found = records_from(sbldoa.doa_estimator(array, 100), samples)
    assert column(found, "dead_channels") == [[2]] * 50
    assert_bearings(found, [15] * 50)
    assert "".join(capfd.readouterr()).count("channel 2 is dead") == 1


def test_the_bearing_port_is_limited_to_what_a_widget_can_draw():
    graph, block = gr.top_block(), sbldoa.doa_estimator(LINE, 20, sources=1)
    feed(graph, block, np.hstack([np.zeros((4, 200)), emitter(-33, 20_000)]))
    sink = collect(graph, block, "bearing")
    run(graph)
    assert 1 <= sink.num_messages() <= 20
    for message in messages(sink):
        assert pmt.to_python(pmt.car(message)) == {"az": pmt.to_double(pmt.cdr(message)), "el": 0}
        assert pmt.to_double(pmt.cdr(message)) == pytest.approx(-33, abs=TOLERANCE)


def test_the_bearing_port_shows_a_raised_emitter_above_the_horizon():
    scene = Scene(sbldoa.Array.circular(8, 0.6), (50,), "qpsk", gsnr_db=35, elevations=40)
    graph, block, tracker = gr.top_block(), sbldoa.doa_estimator(scene.array, 500), sbldoa.bearing_tracker()
    feed(graph, block, simulate(scene, 5000, seed=1).samples)
    graph.msg_connect(block, "angles", tracker, "angles")
    sinks = [collect(graph, each, "bearing") for each in (block, tracker)]
    run(graph)
    for sink in sinks:
        assert pmt.to_python(pmt.car(sink.get_message(0))) == pytest.approx({"az": 50, "el": 40}, abs=2)


def test_cheap_frames_do_not_grow_a_batch_that_junk_would_make_unstoppable(monkeypatch):
    sizes, process = [], sbldoa.Estimator.process
    monkeypatch.setattr(sbldoa.Estimator, "process", lambda own, x: sizes.append(len(x)) or process(own, x))
    records_from(sbldoa.doa_estimator(sbldoa.Array.linear(64), 20, interleaved=True), np.zeros((64, 8000), complex))
    assert sum(sizes) == 400
    assert max(sizes) <= 40  # junk takes about 25 ms a frame


def test_a_flowgraph_can_be_run_again():
    graph, block = gr.top_block(), sbldoa.doa_estimator(LINE, 100)
    sources, sink = feed(graph, block, emitter(5, 250)), collect(graph, block)
    for _ in range(2):
        run(graph)
        for source in sources:
            source.rewind()
    assert column(records(sink), "offset") == [0, 100, 0, 100]


@every_input
@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"array": 4}, TypeError, "sbldoa.Array"),
        ({"snapshots": 0}, ValueError, "snapshots must be from 1"),
        ({"snapshots": 10**9}, ValueError, "snapshots must be from 1 to 4194304"),
        ({"snapshots": "20"}, TypeError, "whole number"),
        ({"sources": 9}, ValueError, "too many"),
        ({"method": "music"}, ValueError, "'gridless' or 'grid'"),
        ({"method": "grid"}, ValueError, "needs the number of sources"),
        ({"max_delay": -1}, ValueError, "max_delay must be"),
        ({"calibration": sbldoa.Calibration([1, 1])}, ValueError, "2 channels, not 4"),
        ({"burst_tags": "sob"}, ValueError, "a start tag and an end tag"),
        ({"burst_tags": ("a", "b"), "estimates_per_second": 5}, ValueError, "not both"),
        ({"station": "x" * 2000}, ValueError, "at most 200"),
    ],
)
def test_bad_arguments_say_what_was_expected(make, arguments, error, words):
    with pytest.raises(error, match=words):
        make(**{"array": LINE, "snapshots": 20} | arguments)
