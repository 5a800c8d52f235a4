# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import json
import logging

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array, Result, Results
from gnuradio.sbldoa.core.checks import MAX_SNAPSHOTS
from gnuradio.sbldoa.simulation import Scene, paper_scene, simulate

ARRAY = Array.linear(4)
SAMPLES = simulate(Scene(ARRAY, (20,), "qpsk"), 100, 1).samples


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"samples": SAMPLES.T}, ValueError, r"\(4 elements, snapshots\), not \(100, 4\); they look transposed"),
        ({"samples": SAMPLES[0]}, ValueError, r"\(4 elements, snapshots\)"),
        ({"samples": SAMPLES[:, :0]}, ValueError, "1 to 4194304 snapshots"),
        ({"samples": np.broadcast_to(1j, (4, MAX_SNAPSHOTS + 1))}, ValueError, "1 to 4194304 snapshots"),
        ({"samples": SAMPLES.real}, TypeError, "complex"),
        ({"array": [(0, 0), (0.5, 0)]}, TypeError, "sbldoa.Array"),
        ({"sources": 7}, ValueError, "at most 6"),
        ({"sources": 4, "noncircular": False}, ValueError, "at most 3"),
        ({"sources": 4, "method": "grid"}, ValueError, "at most 3"),
        ({"sources": -1}, ValueError, "at least 0"),
        ({"sources": 1.0}, TypeError, "whole number"),
        ({"sources": [1]}, TypeError, "whole number"),
        ({"method": "music"}, ValueError, "'gridless' or 'grid'"),
        ({"method": "grid"}, ValueError, "needs the number of sources"),
        ({"calibration": "array.json"}, TypeError, "sbldoa.Calibration"),
        ({"calibration": np.ones(4)}, TypeError, "sbldoa.Calibration"),
        ({"grid_steps": 2}, TypeError, "grid_steps"),
    ],
)
def test_bad_arguments_say_what_was_expected(arguments, error, cause):
    with pytest.raises(error, match=cause):
        sbldoa.estimate(**{"samples": SAMPLES, "array": ARRAY} | arguments)


def test_the_samples_are_left_as_they_were():
    clipped = np.clip(SAMPLES.view(np.float32), -0.5, 0.5).view(np.complex64)
    before = clipped.copy()
    sbldoa.estimate(clipped, ARRAY)
    assert np.array_equal(clipped, before)


def test_a_fault_is_logged_once(caplog):
    array = Array.linear(4)
    with caplog.at_level(logging.WARNING, "gnuradio.sbldoa"):
        sbldoa.estimate(SAMPLES, array)
        for _ in range(3):
            sbldoa.estimate(SAMPLES * [[1], [1], [0], [1]], array)
        sbldoa.estimate(SAMPLES + 5, array)
    assert len(caplog.messages) == 2
    assert "channel 2 is dead" in caplog.messages[0]
    assert "tune off-centre" in caplog.messages[1]


def test_results_survive_packing_and_json():
    scene = paper_scene(angles=(-20, 5, 25), signals=("bpsk", "coherent", "qpsk"), powers_db=(0, -5, 0), gsnr_db=20)
    samples = simulate(scene, 100, 1).samples
    samples[4] = 0
    results = [sbldoa.estimate(samples, scene.array), Result(), sbldoa.estimate(SAMPLES, ARRAY), Result()]
    assert [len(getattr(results[0], name)) for name in ("angles", "reflections", "coupling", "dead_channels")] == [
        2,
        1,
        1,
        1,
    ]
    packed = Results.of(results)
    assert [json.dumps(result.as_dict()) for result in packed] == [json.dumps(result.as_dict()) for result in results]
    assert [group.frames.tolist() for group in packed.groups()] == [[0], [1, 3], [2]]
    assert packed[-2].angles == packed[1:3][1].angles


def test_an_empty_batch_gives_no_results():
    assert list(sbldoa.estimate_frames(np.empty((0, 4, 10), complex), ARRAY)) == []


def test_a_batch_gives_its_fields_as_arrays():
    array = sbldoa.Array.linear(6)
    scenes = [Scene(array, angles, "qpsk", powers_db=(0, -3)[: len(angles)] or 0) for angles in ((20, -35), (), (50,))]
    frames = np.array([simulate(scene, 200, 1).samples for scene in scenes])
    frames[2, 4] = 0
    results = sbldoa.estimate_frames(frames, array)
    np.testing.assert_allclose(results.angles, [[20, -35], [np.nan, np.nan], [50, np.nan]], atol=0.5)
    assert results.dead_channels.tolist() == [[-1], [-1], [4]]
    assert results.noise_db.tolist() == [result.noise_db for result in results]
    assert (results.kappa.shape, results.coupling.shape) == ((3,), (3, 0))
    assert sbldoa.estimate_frames(frames[:0], array).noise_db.shape == (0,)
    with pytest.raises(AttributeError, match="bearings"):
        _ = results.bearings
