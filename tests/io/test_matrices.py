# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Matrices within structs and cells, of three axes, and saved one after another."""

import dataclasses
import itertools

import numpy as np
import pytest
from gnuradio.sbldoa import open_recording
from hypothesis import given
from hypothesis import strategies as st

from recording_files import heard, write_hdf5, write_mat, write_mat73, write_npy, write_npz

SAMPLES = heard(snapshots=1200)
FRAMES = SAMPLES.reshape(4, 20, 60).swapaxes(0, 1)
WRITERS = {
    "npy": lambda at, x: write_npy(at / "x.npy", np.ascontiguousarray(x)),
    "npy by column": lambda at, x: write_npy(at / "x.npy", np.asfortranarray(x)),
    "npz": lambda at, x: write_npz(at / "x.npz", rx=x),
    "hdf5": lambda at, x: write_hdf5(at / "x.h5", x),
    "mat": lambda at, x: write_mat(at / "x.mat", rx=x),
    "mat v7.3": lambda at, x: write_mat73(at / "x.mat", rx=x),
}
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def assert_is_the_frames(recording):
    assert (recording.frame, [segment.start for segment in recording.segments]) == (60, list(range(0, 1200, 60)))
    assert np.array_equal(recording.read(), SAMPLES)
    assert np.array_equal(recording.read(77, 130), SAMPLES[:, 77:130])
    across = dataclasses.replace(recording.segments[0], stop=1200)
    assert np.array_equal(np.hstack(list(recording.pieces(across, 250))), SAMPLES)


def saved(path, *arrays):
    with path.open("wb") as file:
        for array in arrays:
            np.save(file, array)
    return path


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_named_axes_may_come_in_any_order_and_are_never_guessed_wrongly(order, name, tmp_path):
    path = WRITERS[name](tmp_path, FRAMES.transpose(order))
    axes = ",".join(("frames", "elements", "snapshots")[axis] for axis in order)
    assert_is_the_frames(open_recording(path, axes=axes))
    if (order.index(0) > order.index(2)) == name.startswith("mat"):
        assert_is_the_frames(open_recording(path))
    else:
        with pytest.raises(ValueError, match="name them in order, as in --axes"):
            open_recording(path)


def test_two_short_axes_need_the_number_of_elements(tmp_path):
    path = write_npy(tmp_path / "x.npy", FRAMES[:7])
    with pytest.raises(ValueError, match="--axes"):
        open_recording(path)
    assert np.array_equal(open_recording(path, elements=4).read(), SAMPLES[:, :420])


@pytest.mark.parametrize("name", WRITERS)
def test_axes_of_one_do_not_count_and_a_transposed_matrix_can_be_named(name, tmp_path):
    assert np.array_equal(open_recording(WRITERS[name](tmp_path, SAMPLES[None, :, None])).read(), SAMPLES)
    assert np.array_equal(open_recording(WRITERS[name](tmp_path, SAMPLES.T), axes="Samples, Channels").read(), SAMPLES)


@pytest.mark.parametrize(
    ("matrix", "axes", "cause"),
    [
        (FRAMES, "elements,snapshots", "names 2 axes"),
        (FRAMES, "frames,frames,snapshots", "once each"),
        (FRAMES, "x,y,z", "once each"),
        (FRAMES.reshape(2, 10, 4, 60), None, "more axes"),
        (FRAMES[:0], None, "no samples"),
    ],
)
def test_axes_that_do_not_fit_are_refused(matrix, axes, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        open_recording(write_npy(tmp_path / "x.npy", matrix), axes=axes)


@pytest.mark.parametrize("write", [write_mat, write_mat73])
def test_matrices_in_structs_and_cells_are_named_as_in_matlab(write, tmp_path):
    cell = [SAMPLES, 2 * SAMPLES]
    if write is write_mat:
        cell = np.empty(2, object)
        cell[:] = [SAMPLES, 2 * SAMPLES]
    path = write(tmp_path / "x.mat", run={"rx": 3 * SAMPLES, "fs": 1e6}, trials=cell)
    with pytest.raises(ValueError, match=r"\(run\.rx, trials\{1\}, trials\{2\}\): choose one"):
        open_recording(path)
    for variable, scale in (("trials{2}", 2), ("run.rx", 3), ("run", 3)):
        assert np.array_equal(open_recording(path, variable=variable).read(), scale * SAMPLES)


def test_a_struct_array(tmp_path):
    runs = np.empty(2, [("rx", object)])
    runs[0]["rx"], runs[1]["rx"] = SAMPLES, -SAMPLES
    path = write_mat(tmp_path / "x.mat", runs=runs)
    assert np.array_equal(open_recording(path, variable="runs(2).rx").read(), -SAMPLES)


@given(st.sets(st.integers(1, 59), max_size=5))
def test_a_npy_that_was_saved_to_several_times_gives_every_sample(tmp_path_factory, cuts):
    cuts = [20 * cut for cut in sorted(cuts)]
    arrays = [array for piece in np.split(SAMPLES, cuts, axis=1) for array in (piece, 433.92e6)]
    recording = open_recording(saved(tmp_path_factory.getbasetemp() / "several.npy", *arrays))
    assert np.array_equal(recording.read(), SAMPLES)
    assert [segment.start for segment in recording.segments] == [0, *cuts]


def test_vectors_saved_in_turn_are_elements_or_one_elements_samples(tmp_path):
    path = saved(tmp_path / "x.npy", *SAMPLES)
    with pytest.raises(ValueError, match="4 vectors: give --elements 4"):
        open_recording(path)
    assert np.array_equal(open_recording(path, elements=4).read(), SAMPLES)
    paths = [saved(tmp_path / f"{element}.npy", *np.split(row, 4)) for element, row in enumerate(SAMPLES)]
    assert np.array_equal(open_recording(paths, elements=4).read(), SAMPLES)


def test_arrays_of_different_sizes_are_no_recording(tmp_path):
    with pytest.raises(ValueError, match="of 3 and of 4 elements"):
        open_recording(saved(tmp_path / "x.npy", SAMPLES, SAMPLES[:3]))


@pytest.mark.parametrize(
    ("arrays", "lost", "left"),
    [([FRAMES.copy()], 1, 1140), (FRAMES, 8, 1199), (FRAMES, 1000, 1140), (FRAMES, 1920 + 50, 1140)],
)
def test_a_cut_leaves_the_whole_frames(arrays, lost, left, tmp_path):
    path = saved(tmp_path / "x.npy", *arrays)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.warns(UserWarning, match="cut short"):
        assert np.array_equal(open_recording(path).read(), SAMPLES[:, :left])
