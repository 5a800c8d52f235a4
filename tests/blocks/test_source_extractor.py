# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The extractor in flowgraphs."""

import numpy as np
import pmt
import pytest
from gnuradio import analog, blocks, digital, gr, sbldoa
from gnuradio.sbldoa.blocks.support.tags import KEEP_DC, make_tag, radio_tags
from gnuradio.sbldoa.core.array.coupling import coupling_matrix
from gnuradio.sbldoa.simulation import Scene, paper_scene, simulate

from flowgraphs import feed, run

LINE = sbldoa.Array.linear(6)
TWO = Scene(LINE, (-20, 25), "qpsk", (0, -3), gsnr_db=30)


def play(block, samples, *after, tags=(), most=10_000_000):
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.set_max_noutput_items(most)
    feed(graph, block, samples, tags)
    graph.connect(block, *after, sink)
    run(graph)
    assert block.failure is None
    return np.array(sink.data()), sink.tags()


def likeness(output, sent):
    """1 if the output is what was sent, times one constant."""
    return abs(np.vdot(sent, output)) / np.linalg.norm(sent) / np.linalg.norm(output)


@pytest.mark.parametrize("snapshots", [100, 1024])
def test_a_stock_demodulator_locks_and_makes_under_half_the_errors_of_null_steering(snapshots):
    capture = simulate(paper_scene(gsnr_db=-3, carrier_offsets=(2e-5, 0)), 20_480, seed=1)
    array, bits = capture.scene.array, (capture.waveforms[0] * np.exp(-4e-5j * np.pi * np.arange(20_480))).real > 0
    block = sbldoa.source_extractor(array, snapshots, bearing=-10)
    output, _ = play(block, capture.samples, analog.agc_cc(1e-3, 1, 0.4), digital.costas_loop_cc(0.01, 2))
    wrong = np.mean((output.real > 0)[1000:] != bits[1000 : len(output)])

    # The beamformer is even given the true bearings and carrier.
    responses = (coupling_matrix(10, capture.scene.coupling) @ array.steering([-10.56, 9.7]))[1:-1]
    beam = np.linalg.pinv(responses * capture.amplitudes)[0] @ capture.samples[1:-1]
    assert min(wrong, 1 - wrong) < np.mean((beam * capture.waveforms[0].conj()).real < 0) / 2


@pytest.mark.parametrize(
    ("array", "angles"), [(sbldoa.Array.circular(5, 0.33), (-70, 40)), (sbldoa.Array.linear(6, 0.4), (-25, 20))]
)
def test_on_coupled_antennas_a_far_stronger_emitter_is_still_removed(array, angles):
    kappa = array.with_antennas("dipoles").kappa
    capture = simulate(Scene(array, angles, "qpsk", (0, 15), gsnr_db=35, kappa=kappa), 20_480, seed=1)
    output, _ = play(sbldoa.source_extractor(array, bearing=angles[0]), capture.samples)
    assert likeness(output, capture.waveforms[0]) > 0.995

    uncoupled = np.linalg.pinv(array.steering(angles))[0] @ capture.samples  # even at the true bearings
    assert likeness(uncoupled, capture.waveforms[0]) < 0.97


@pytest.mark.parametrize("snapshots", [50, 20_000])
def test_a_sample_comes_out_for_each_that_goes_in_however_the_stream_is_cut(snapshots):
    capture = simulate(TWO, 2 * snapshots + 1025, seed=1)
    outputs = [play(sbldoa.source_extractor(LINE, snapshots), capture.samples, most=most)[0] for most in (64, 10**6)]
    np.testing.assert_array_equal(*outputs)
    assert len(outputs[0]) == capture.samples.shape[1]
    assert likeness(outputs[0], capture.waveforms[0]) > 0.998


def test_the_output_is_as_long_as_the_shortest_input():
    capture = simulate(TWO, 730, seed=1)
    graph, block, sink = gr.top_block(), sbldoa.source_extractor(LINE), blocks.vector_sink_c()
    for port, row in enumerate(capture.samples):
        graph.connect(blocks.vector_source_c(row, repeat=port != 3), (block, port))
    graph.connect(block, sink)
    run(graph)
    assert likeness(np.array(sink.data()), capture.waveforms[0]) > 0.998


def test_a_carrier_at_0_hz_is_extracted_when_a_tag_says_that_it_is_one():
    capture = simulate(Scene(LINE, (30,), "tone", gsnr_db=30), 1000, seed=1)
    output, _ = play(sbldoa.source_extractor(LINE, 250), capture.samples, tags=[make_tag(0, KEEP_DC, pmt.PMT_T)])
    assert likeness(output, capture.waveforms[0]) > 0.998


def test_a_failure_ends_an_endless_flowgraph(monkeypatch):
    monkeypatch.setattr(sbldoa.Estimator, "process", None)
    graph, block = gr.top_block(), sbldoa.source_extractor(LINE)
    feed(graph, block, np.ones((6, 100), complex), repeat=True)
    graph.connect(block, blocks.null_sink(gr.sizeof_gr_complex))
    run(graph)
    assert isinstance(block.failure, TypeError)


def test_set_bearing_goes_over_to_the_other_emitter():
    capture, block = simulate(TWO, 1000, seed=1), sbldoa.source_extractor(LINE, 100)
    block.set_bearing(20)
    block.try_set("bearing", 120)
    assert likeness(play(block, capture.samples)[0], capture.waveforms[1]) > 0.997
    assert block.bearing == pytest.approx(25, abs=0.2)


def test_a_calibration_is_applied_and_tags_stay_on_their_samples():
    capture, gains, delays = simulate(TWO, 1000, seed=1), np.exp(1j * np.arange(6) ** 2), [0, 3, 0, 7, 1, 0]
    samples = np.array(
        [gain * np.roll(row, delay) for row, gain, delay in zip(capture.samples, gains, delays, strict=True)]
    )
    block = sbldoa.source_extractor(LINE, 100, calibration=sbldoa.Calibration(gains, delays))
    sent = [make_tag(offset, pmt.intern("packet"), pmt.PMT_T) for offset in (0, 298)]
    output, tags = play(block, samples, tags=sent, most=100)
    assert likeness(output[7:], capture.waveforms[0, :-7]) > 0.998
    assert [tag.offset for tag in tags] == [7, 305]


def test_a_retune_in_mid_frame_moves_the_geometry_and_chooses_afresh():
    array = sbldoa.Array.linear(6, spacing_m=0.3, frequency=450e6)
    before = simulate(Scene(array, (30,), "qpsk", gsnr_db=30), 450, seed=1)
    after = simulate(Scene(array.at_frequency(250e6), (-40, 20), "qpsk", (0, -3), gsnr_db=30), 550, seed=2)
    tags = [*radio_tags(0, (5, 0.0), 1e6, 450e6), *radio_tags(450, (6, 0.0), 1e6, 250e6)]
    block = sbldoa.source_extractor(array, 100)
    output, passed = play(block, np.hstack([before.samples, after.samples]), tags=tags)
    assert likeness(output[:450], before.waveforms[0]) > 0.998
    assert likeness(output[450:], after.waveforms[0]) > 0.998
    assert block.bearing == pytest.approx(-40, abs=0.3)
    assert [tag.offset for tag in passed] == [0, 0, 0, 450, 450, 450]


def test_silence_nans_and_a_useless_frequency_give_zeros_and_then_it_recovers():
    array = sbldoa.Array.linear(6, spacing_m=0.3, frequency=450e6)
    capture = simulate(Scene(array, (30,), "qpsk", gsnr_db=30), 1000, seed=1)
    samples = capture.samples.copy()
    samples[:, 200:300], samples[:, 300:400] = np.nan, 0
    tags = [*radio_tags(400, frequency=450.0), *radio_tags(600, frequency=450e6)]
    output, _ = play(sbldoa.source_extractor(array, 100), samples, tags=tags)
    assert not output[200:600].any()
    assert likeness(output[600:], capture.waveforms[0, 600:]) > 0.998


@pytest.mark.parametrize(
    ("arguments", "words"), [((0,), "snapshots"), ((100, 95), "sector"), ((100, None, 11), "too many")]
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        sbldoa.source_extractor(LINE, *arguments)
