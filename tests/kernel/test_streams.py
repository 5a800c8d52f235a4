# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Batches, threads, and starting each frame from the one before."""

import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.simulation import Scene, Simulator, bearing_errors, paper_scene

from scenes import faults, finds, rms_error, share


def frames_of(scenes, snapshots):
    simulator, frames = Simulator(scenes[0], 3), []
    for simulator.scene in scenes:
        frames.append(simulator.read(snapshots).samples)
    return np.array(frames)


def as_dicts(results):
    return [result.as_dict() for result in results]


def test_a_batch_gives_the_single_answers_on_any_number_of_threads():
    array, frames = paper_scene().array, frames_of([paper_scene()] * 70, 20)
    single = as_dicts(sbldoa.estimate(frame, array) for frame in frames)
    for threads in (1, 2, 7):
        assert as_dicts(sbldoa.estimate_frames(frames, array, threads=threads)) == single
    with ThreadPoolExecutor(4) as pool:
        assert as_dicts(pool.map(lambda frame: sbldoa.estimate(frame, array), frames)) == single


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_ctrl_c_ends_a_batch_that_would_take_minutes(threads):
    array = Array.linear(64)
    frame = np.random.default_rng(0).normal(size=(64, 4000, 2)) @ [1, 1j]
    frames = np.broadcast_to(frame, (10**6, *frame.shape))
    run = partial(sbldoa.estimate_frames, array=array, threads=threads) if threads else sbldoa.Estimator(array).process
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(frames)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def test_a_stream_does_not_depend_on_how_it_is_cut():
    array, frames = paper_scene().array, frames_of([paper_scene()] * 70, 20)
    estimator = sbldoa.Estimator(array)
    pieces = [result for piece in np.split(frames, [0, 1, 4, 40]) for result in estimator.process(piece)]
    assert as_dicts(pieces) == as_dicts(sbldoa.Estimator(array).process(frames))
    estimator.reset()
    assert estimator.process(frames[5:6])[0].as_dict() == sbldoa.estimate(frames[5], array).as_dict()


@pytest.mark.parametrize("angles", [(-10.56, 9.7), (-1.5, 1.5)])
def test_a_stream_is_as_accurate_as_single_frames_and_does_not_lean_on_the_past(angles):
    scene = paper_scene(angles=angles)
    frames = frames_of([scene] * 400, 20)
    stream, single = sbldoa.Estimator(scene.array, 2).process(frames), sbldoa.estimate_frames(frames, scene.array, 2)
    assert rms_error(stream, angles) < 1.03 * rms_error(single, angles)
    errors = np.array([bearing_errors(result.angles, angles) for result in stream])
    assert np.mean(errors[1:] * errors[:-1]) < 0.15 * np.mean(errors**2)


@pytest.mark.parametrize("phase_error_deg", [0, 2])
def test_emitters_come_and_go_in_their_first_frame(phase_error_deg):
    scene = Scene(Array.linear(8), (20, -35), "qpsk", gsnr_db=20, alpha=1.5, phase_error_deg=phase_error_deg)
    sequence = [(), (20,), (20,), (20, -35), (20, -35), (20,), (20, 27), (-60,), (), ()] * 8
    frames = frames_of([replace(scene, angles=angles) for angles in sequence], 100)
    for result, angles in zip(sbldoa.Estimator(scene.array).process(frames), sequence, strict=True):
        assert finds(angles, 1.5)(result)


def test_a_stream_follows_a_change_of_level_or_modulation():
    scene = Scene(Array.linear(8), (20,))
    frames = frames_of([scene] * 3 + [replace(scene, signals="qpsk")] * 3, 200)
    frames[1] *= 1e6
    results = sbldoa.Estimator(scene.array).process(frames)
    assert [result.power_db[0] for result in results] == pytest.approx([0, 120, 0, 0, 0, 0], abs=0.3)
    assert [result.noncircularity[0] for result in results] == pytest.approx([1, 1, 1, 0, 0, 0], abs=0.25)


def test_a_channel_that_fails_is_named_at_once_and_cleared_once_mended():
    scene = Scene(Array.linear(8), (20,), "qpsk")
    frames = frames_of([scene] * 50, 100)
    frames[5:10, 2] = 0
    results = sbldoa.Estimator(scene.array).process(frames)
    assert [faults(results[i]) for i in (4, 5, 9, 49)] == [{}, {"dead_channels": [2]}, {"dead_channels": [2]}, {}]
    assert share(results, finds([20], 0.5)) == 1


def test_a_surplus_path_that_meets_a_new_emitter_loses_its_wide_error_bar():
    scene = Scene(Array.linear(8), (20,), "qpsk", gsnr_db=20)
    both = replace(scene, angles=(20, -35), powers_db=(0, -12))
    results = sbldoa.Estimator(scene.array, 2).process(frames_of(([scene] * 3 + [both] * 4) * 30, 256))
    assert all(result.angle_std.max() < 2 for i, result in enumerate(results) if i % 7 >= 3)
