# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A measured array serves wherever an array does."""

import json

import numpy as np
import pytest
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks.support.tags import radio_tags
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.simulation import Scene, bearing_errors, simulate

from flowgraphs import collect, feed, records, run
from receivers import noise, tone
from sites import AROUND, CIRCLE, heard, site_response, sweep

FREQUENCIES = [410e6, 433e6, 456e6]


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture(scope="module")
def measured():
    rng = np.random.default_rng(1)
    captures = [capture for frequency in FREQUENCIES for capture in sweep(rng, CIRCLE, AROUND, frequency)]
    return sbldoa.measure_array(CIRCLE, captures, np.tile(AROUND, 3), np.repeat(FREQUENCIES, 36))


@pytest.mark.parametrize(("options", "degrees"), [({}, 0.15), ({"sources": 2, "method": "grid"}, 0.5)])
def test_both_solvers_use_it(measured, options, degrees, rng):
    result = sbldoa.estimate(heard(rng, CIRCLE, [-134, 27]), measured, **options)
    assert sorted(result.angles) == pytest.approx([-134, 27], abs=degrees)
    assert result.array_error < 0.03
    assert result.angle_std.max() < 1


def test_the_error_bar_holds_inside_and_outside_what_was_measured(rng):
    ahead = np.arange(-60, 61, 10)
    array = sbldoa.measure_array(CIRCLE, sweep(rng, CIRCLE, ahead), ahead)
    spreads = {}
    for name, bearings in {"inside": range(-55, 56, 10), "outside": range(100, 261, 10)}.items():
        results = [sbldoa.estimate(heard(rng, CIRCLE, bearing), array) for bearing in bearings]
        assert all(len(result.angles) == 1 for result in results)
        errors = [
            bearing_errors(result.angles, [bearing])[0] for result, bearing in zip(results, bearings, strict=True)
        ]
        spreads[name] = np.array([result.angle_std[0] for result in results])
        assert np.mean(np.abs(errors) < 2 * spreads[name]) > 0.8
    assert spreads["inside"].max() < 0.5 < 1.5 < spreads["outside"].min()


def test_a_weak_emitter_is_extracted(measured, rng):
    waves = noise(rng, 2, 1024)
    samples = site_response(CIRCLE, [-25, 60]) * [20, 2] @ waves + 0.3 * noise(rng, 5, 1024)
    assert abs(np.corrcoef(sbldoa.extract(samples, measured)[1], waves[1])[0, 1]) > 0.98


def test_the_survey_steers_it_to_each_signal(measured, rng):
    signals = {-8e6: 100, 6e6: -40}
    samples = sum(
        site_response(CIRCLE, b, 433e6 + offset) * tone(offset / 20e6, 2**15) for offset, b in signals.items()
    )
    found = sbldoa.survey(samples + 0.1 * noise(rng, 5, 2**15), measured, 20e6, 433e6)
    assert sorted(signal.angle for signal in found) == pytest.approx([-40, 100], abs=0.3)


def test_a_survey_takes_up_a_measured_array_in_place_of_the_same_geometry(measured, rng):
    samples = site_response(CIRCLE, 100, 433e6) * tone(0.1, 2**15) + 0.1 * noise(rng, 5, 2**15)
    surveyor = sbldoa.Surveyor(CIRCLE, 1e5, 433e6)
    surveyor.retune(1e5, 433e6, array=measured)
    (signal,) = {report.signal for report in surveyor.process(samples) + surveyor.finish() if report.ended}
    assert (signal.angle,) == tuple(each.angle for each in sbldoa.survey(samples, measured, 1e5, 433e6))


def test_a_splitter_is_doubted_after_a_sweep_that_held_the_receiver(rng):
    gains, said = np.exp(2j * np.arange(5)), []
    array = sbldoa.measure_array(CIRCLE, [gains[:, None] * each for each in sweep(rng, CIRCLE, AROUND)], AROUND)
    for bearing in (30, None):
        sbldoa.Surveyor(array, 1e5, calibration=sbldoa.Calibration(gains, bearing=bearing), warn=said.append)
    assert ["takes the receiver out twice" in line for line in said] == [True]
    with pytest.warns(UserWarning, match="takes the receiver out twice"):
        sbldoa.Estimator(array, calibration=sbldoa.Calibration(gains))


def test_an_estimator_block_follows_a_retune(measured, rng):
    graph, estimator = gr.top_block(), sbldoa.doa_estimator(measured, 512)
    samples = np.hstack([heard(rng, CIRCLE, -134, frequency) for frequency in (415e6, 450e6)]).astype(np.complex64)
    feed(graph, estimator, samples, [*radio_tags(0, frequency=415e6), *radio_tags(512, frequency=450e6)])
    sink = collect(graph, estimator)
    run(graph)
    assert [record["angles"] for record in records(sink)] == [[pytest.approx(-134, abs=0.3)]] * 2


def test_the_simulator_hears_through_it(measured):
    samples = simulate(Scene(measured, [-134], alpha=2, gsnr_db=40), 256, seed=1).samples
    response, true = np.linalg.svd(samples)[0][:, 0], site_response(CIRCLE, -134)[:, 0]
    assert abs(np.vdot(response, true)) == pytest.approx(np.linalg.norm(true), rel=1e-4)


def test_the_commands_take_its_file(measured, rng, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sbldoa.save_array(measured, "array.json")
    np.save("air.npy", heard(rng, CIRCLE, -134, 450e6))
    options = ["air.npy", "--array", "array.json", "--frequency", "450M"]
    assert main(["estimate", *options, "--format", "jsonl"]) == 0
    assert json.loads(capsys.readouterr().out)["angles"] == [pytest.approx(-134, abs=0.3)]
    assert main(["info", *options]) == main(["simulate", "capture", "--array", "array.json"]) == 0
    assert capsys.readouterr().err == ""
