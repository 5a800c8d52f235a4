# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The paper's algorithm, against known truth."""

import tracemalloc

import numpy as np
import pytest
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.core.estimation.grid.solver import GridSolver
from gnuradio.sbldoa.core.estimation.result import NO_POWER_DB
from gnuradio.sbldoa.simulation import Scene, bearing_errors, cramer_rao_bound, paper_scene, simulate
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LINE = Array.linear(8)
TWO = Scene(LINE, (-20.3, 12.4), ("bpsk", "qpsk"), powers_db=(0, -6), phases_deg=(40, 0))


def frame(scene=TWO, snapshots=200, seed=1):
    return simulate(scene, snapshots, seed).samples.astype(complex)


def worst_error(result, scene=TWO):
    return abs(bearing_errors(result.angles, scene.angles)).max()


def test_the_papers_scene_is_near_the_bound_with_honest_error_bars():
    scene = paper_scene()
    captures = [simulate(scene, seed=seed) for seed in range(60)]
    results = [GridSolver(scene.array, 2).solve(capture.samples) for capture in captures]
    errors = np.array([bearing_errors(scene.angles, result.angles) for result in results])
    assert np.mean(errors**2) < 2.6**2 * np.mean([cramer_rao_bound(capture) ** 2 for capture in captures])
    assert 0.87 < np.mean(abs(errors) < 2 * np.array([result.angle_std for result in results])) < 1
    assert 0.05 < np.mean([result.outlier_fraction for result in results]) < 0.2


def test_sources_are_still_found_in_deep_noise():
    scene = paper_scene(gsnr_db=-5)
    assert max(worst_error(GridSolver(scene.array, 2).solve(frame(scene, 20, seed)), scene) for seed in range(8)) < 5


def test_every_field():
    result = GridSolver(LINE, 2).solve(frame())
    np.testing.assert_allclose(result.angles, TWO.angles, atol=0.2)
    np.testing.assert_allclose(result.power_db, [0, -6], atol=0.2)
    np.testing.assert_allclose(result.noncircularity, [1, 0], atol=0.15)
    assert result.phase_deg[0] == pytest.approx(40, abs=2)
    assert result.noise_db == pytest.approx(10 * np.log10(0.04), abs=1)
    assert result.array_error < 0.02
    assert result.outlier_fraction < 0.005
    assert result.dc_offset_db == NO_POWER_DB
    assert result.spectrum_angles.tolist() == list(range(-90, 91))
    assert result.spectrum[abs(result.spectrum_angles + 20.3) < 3].sum() == pytest.approx(1, rel=0.1)
    assert result.convergence[-1] < 1e-4 <= result.convergence[:-1].min()


def test_long_strides_find_what_the_papers_steps_find_sooner():
    samples, array = frame(paper_scene(), 20), paper_scene().array
    slow, fast = (GridSolver(array, 2, stride=stride).solve(samples) for stride in (1, 8))
    assert abs(bearing_errors(fast.angles, slow.angles)).max() < 0.05
    assert len(fast.convergence) < len(slow.convergence) / 3


def test_the_iteration_limit_and_the_tolerance_act():
    lengths = [len(GridSolver(LINE, 2, 1, *limits).solve(frame()).convergence) for limits in ((1e-4, 7), (1e-2,), ())]
    assert lengths[0] == 7
    assert lengths[1] < lengths[2]


@pytest.mark.parametrize("step", [0.1, 2, 5])
def test_the_fine_search_leaves_the_grid(step):
    result = GridSolver(LINE, 2, step).solve(frame())
    assert np.diff(result.spectrum_angles) == pytest.approx(step)
    assert worst_error(result) < max(0.2, step / 10)


@pytest.mark.parametrize(
    "scene",
    [
        Scene(Array.circular(5, 0.4), (179.8, 64.3)),
        Scene(Array([(0, 0), (0.4, 0.1), (0.1, 0.5), (-0.3, 0.3)]), (-120.5,)),
        Scene(Array([(0, 0.45 * m) for m in range(6)]), (130.4,)),
        Scene(Array.linear(2), (20.4,), gsnr_db=30),
        Scene(LINE, (81.0, -10.0), gsnr_db=40),
        Scene(Array.linear(160), (0.5, 30.3)),
        Scene(LINE, (-20.3, 12.4), ("bpsk", "coherent")),
        Scene(LINE, (-20.3, 12.4), gsnr_db=np.inf),
    ],
    ids=["circle", "free-form", "along y", "two elements", "near the end", "large", "coherent", "no noise"],
)
def test_geometries_and_signals(scene):
    result = GridSolver(scene.array, len(scene.angles)).solve(frame(scene, 100))
    assert worst_error(result, scene) < 0.5
    assert ((scene.array.sector[0] <= result.angles) & (result.angles <= scene.array.sector[1])).all()


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1j, 1e300])
def test_scale_changes_only_the_powers(scale):
    plain, scaled = (GridSolver(LINE, 2).solve(frame() * factor) for factor in (1, scale))
    np.testing.assert_allclose(scaled.angles, plain.angles, atol=1e-3)
    np.testing.assert_allclose(
        scaled.power_db, np.maximum(plain.power_db + 20 * np.log10(abs(scale)), -1000), atol=1e-3
    )


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 1 + 2j])
def test_no_usable_samples_give_no_bearing(value):
    assert GridSolver(LINE, 2).solve(np.full((8, 100), value, complex)).angles.size == 0


def test_holes_gaps_and_impulses_on_every_element_do_no_harm():
    samples = frame()
    samples[np.random.default_rng(1).random(samples.shape) < 0.03] = np.nan
    samples[:, 30:130] = 0
    samples[:, 5:7] += 100 * LINE.steering([50])
    assert worst_error(GridSolver(LINE, 2).solve(samples)) < 0.3


@pytest.mark.parametrize("power_db", [0, 20, 60])
def test_a_burst_that_fills_a_tenth_of_the_frame(power_db):
    burst = Scene(LINE, (33.3,), "qpsk", power_db)
    result = GridSolver(LINE, 1).solve(np.hstack([frame(burst, 25), frame(Scene(LINE), 225, seed=2)]))
    assert worst_error(result, burst) < min(1, 3 * result.angle_std[0])


def test_surplus_sources_and_noise_have_wide_error_bars():
    result = GridSolver(LINE, 5).solve(frame())
    assert (result.angle_std > 30).tolist() == [False, False, True, True, True]
    assert (GridSolver(LINE, 2).solve(frame(Scene(LINE))).angle_std > 30).all()


@pytest.mark.parametrize(
    ("field", "spoil"),
    [
        ("dead_channels", lambda row: 0),
        ("dead_channels", lambda row: np.nan),
        ("dead_channels", lambda row: frame(Scene(LINE), seed=2)[0]),
        ("inverted_channels", lambda row: -row),
        ("unsynchronised_channels", lambda row: np.roll(row, 5)),
    ],
)
@pytest.mark.parametrize("channel", [0, 3])
def test_a_faulty_channel_is_named_and_does_not_spoil_the_bearings(field, spoil, channel):
    samples = frame()
    samples[channel] = spoil(samples[channel])
    result = GridSolver(LINE, 2).solve(samples)
    assert {name: value for name, value in result.as_dict().items() if "channels" in name and value} == {
        field: [channel]
    }
    assert worst_error(result) < 0.25


def test_an_element_where_two_paths_cancel_is_not_called_dead():
    scene = Scene(LINE, (-20, 15), ("bpsk", "coherent"), phases_deg=(0, 180), gsnr_db=12)
    result = GridSolver(LINE, 2).solve(frame(scene))
    assert result.dead_channels.size == result.unsynchronised_channels.size == 0


def test_channel_errors_show_and_widen_the_error_bars():
    capture = simulate(Scene(Array.linear(16), (12.4,), phase_error_deg=6), 200, seed=1)
    result = GridSolver(capture.scene.array, 1).solve(capture.samples)
    assert result.array_error == pytest.approx(np.angle(capture.gains).std(), rel=0.25)
    assert result.angle_std[0] > 5 * cramer_rao_bound(capture)[0]


@pytest.mark.parametrize("elements", [4, 8])
def test_the_error_bars_cover_channel_errors(elements):
    scene = Scene(Array.linear(elements), (-10.5, 19.7), phase_error_deg=3, gain_error_db=0.3)
    results = [GridSolver(scene.array, 2).solve(frame(scene, 20, seed)) for seed in range(100)]
    covered = [abs(bearing_errors(scene.angles, result.angles)) < 2 * result.angle_std for result in results]
    assert 0.9 <= np.mean(covered) < 0.995


def test_offsets_are_removed_unless_they_belong_to_a_source_or_are_wanted():
    result = GridSolver(LINE, 2).solve(frame() + 100 * np.exp(1j * np.arange(8) ** 2)[:, None])
    assert worst_error(result) < 0.2
    assert result.dc_offset_db == pytest.approx(40, abs=0.1)

    keyed = GridSolver(LINE, 1).solve(frame(Scene(LINE, (12.4,), "ook")))
    assert (keyed.dc_offset_db, keyed.power_db[0]) == (NO_POWER_DB, pytest.approx(0, abs=1))

    assert GridSolver(LINE, 1).solve(frame(Scene(LINE, (12.4,), "tone"))).angles == pytest.approx([12.4], abs=0.2)
    equal = frame(Scene(LINE, (0,), "tone"))
    assert GridSolver(LINE, 1).solve(equal).angle_std[0] > 30
    assert GridSolver(LINE, 1, keep_dc=True).solve(equal).angles == pytest.approx([0], abs=0.2)


@settings(max_examples=150)
@given(
    st.sampled_from([Array.linear(5), Array.linear(5, 0.5, 1), Array.circular(5, 0.4)]),
    arrays(complex, st.tuples(st.just(5), st.sampled_from([1, 2, 9, 70])), elements=st.complex_numbers()),
    st.integers(0, 2),
)
def test_any_input_gives_finite_output(array, samples, sources):
    result = GridSolver(array, sources, 5, max_iterations=30).solve(samples)
    assert len(result.angles) <= sources
    for value in (*result.as_dict().values(), result.spectrum, result.convergence):
        assert np.isfinite(value).all()


def test_a_long_frame_needs_a_few_times_its_own_memory():
    samples, solver = simulate(TWO, 100_000, seed=1).samples, GridSolver(LINE, 2, max_iterations=12)
    tracemalloc.start()
    result = solver.solve(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert worst_error(result) < 0.2
    assert peak < 10 * samples.nbytes


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((8,), ValueError, "sources must be from 0 to 7"),
        ((2, 1e-9), ValueError, "grid_step must be from 0.01 to 30"),
        ((2, "1"), TypeError, "grid_step"),
        ((2, 1, np.nan), ValueError, "tolerance"),
        ((2, 1, 1e-4, 0), ValueError, "max_iterations"),
    ],
)
def test_bad_parameters_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        GridSolver(LINE, *arguments)
