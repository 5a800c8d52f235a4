# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest
from gnuradio.sbldoa import Array


def test_a_line_gives_the_papers_response():
    expected = np.exp(-2j * np.pi * 0.4 * np.arange(5) * np.sin(np.radians(25)))
    assert Array.linear(5, 0.4).steering(25) == pytest.approx(expected)


def test_a_circle_starts_ahead_and_runs_clockwise():
    assert Array.circular(4, 0.3).positions == pytest.approx(np.array([(0, 0.3), (0.3, 0), (0, -0.3), (-0.3, 0)]))


def test_selection_leaves_the_inner_array():
    inner = Array.linear(10, 0.4, coupling_taps=2).inner
    assert inner.coupling_taps == 0
    assert inner.positions == pytest.approx(Array.linear(10, 0.4).positions[2:8])


def test_metres_follow_the_frequency_and_wavelengths_do_not():
    array = Array.linear(6, coupling_taps=1, spacing_m=0.15, frequency=999.308e6).at_frequency(499.654e6)
    assert array.positions == pytest.approx(Array.linear(6, 0.25).positions, abs=1e-5)
    assert (array.coupling_taps, array.frequency, array.inner.frequency) == (1, 499.654e6, 499.654e6)
    assert Array.linear(6, 0.25).at_frequency(1e9).positions == pytest.approx(Array.linear(6, 0.25).positions)


@pytest.mark.parametrize(
    ("positions", "sector"),
    [
        ([(0, 0), (0.5, 0), (1, 0)], (-90, 90)),
        ([(0, 0), (0, 0.5), (0, 1)], (0, 180)),
        ([(0, 0), (0.3, 0.3), (0.6, 0.6)], (-135, 45)),
        ([(0, 0), (1, 0), (2.5, 0)], (-90, 90)),  # sparse, but its gaps share no step above 0.5
        ([(0, 0), (0.5, 0), (0, 0.5)], (-180, 180)),
    ],
)
def test_the_sector_follows_from_the_positions(positions, sector):
    assert Array(positions).sector == pytest.approx(sector)


def test_a_wide_spacing_narrows_the_sector_with_a_warning():
    with pytest.warns(UserWarning, match="alias-free sector from -30.0 to 30.0") as caught:
        assert Array.linear(4, 1.0).sector == pytest.approx((-30, 30))
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="centimetres"):
        Array.linear(4, 17)


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda: Array.linear(4, spacing_m=17, frequency=868e6), ValueError, "centimetres"),
        (lambda: Array.circular(5, radius_m=0.14, frequency=868), ValueError, "MHz"),
        (lambda: Array.linear(4, spacing_m=0.17), ValueError, "frequency"),
        (lambda: Array.linear(4, 0.5, spacing_m=0.17, frequency=868e6), ValueError, "exactly one"),
        (lambda: Array.circular(5), ValueError, "radius"),
        (lambda: Array.linear(4, coupling_taps=2), ValueError, "at least 6 elements"),
        (lambda: Array.circular(5, 0.4).with_coupling(1), ValueError, "evenly spaced along a line"),
        (lambda: Array.linear(4, numbering="clockwise"), ValueError, "'right-to-left' or 'left-to-right'"),
        (lambda: Array.linear(4, antennas="yagis"), ValueError, "'dipoles', 'whips'"),
        (lambda: Array.linear(4, antennas=73), ValueError, "kappa must be at most"),
        (lambda: Array.linear(6, coupling_taps=1, antennas="whips"), ValueError, "unknown coupling"),
        (lambda: Array.linear(1), ValueError, "from 2 to 256"),
        (lambda: Array.linear(10**9), ValueError, "from 2 to 256"),
        (lambda: Array.linear(4.0), TypeError, "whole number"),
        (lambda: Array.linear(4, -0.5), ValueError, "above zero"),
        (lambda: Array.linear(4, float("nan")), ValueError, "finite"),
        (lambda: Array([0, 0.5, 1]), ValueError, r"shape \(elements, 2\)"),
        (lambda: Array([(0, 0), (1, 0), (0, 0)]), ValueError, "elements 0 and 2"),
        (lambda: Array([(0, 0), (np.inf, 0)]), ValueError, "finite"),
        (lambda: Array([(0, 0), (1e6, 1), (0, 1)]), ValueError, "1000 wavelengths"),
    ],
)
def test_bad_geometry_names_the_cause(make, error, cause):
    with pytest.raises(error, match=cause):
        make()


def test_arrays_with_the_same_geometry_are_equal():
    line = Array.linear(8)
    assert {line: "found"}[Array.linear(8, 0.5)] == "found"
    assert line not in (Array.linear(8, 0.4), line.with_coupling(1), Array.linear(8, frequency=1e9), "line")


def test_the_other_numbering_is_the_mirror_image():
    assert Array.linear(5, numbering="left-to-right").steering(25) == pytest.approx(Array.linear(5).steering(-25))
    circle = Array.circular(5, 0.4, numbering="anticlockwise")
    assert circle.steering(25) == pytest.approx(Array.circular(5, 0.4).steering(-25))


def test_stated_antennas_survive_a_retune_and_tell_arrays_apart():
    plain = Array.circular(5, radius_m=0.2, frequency=433e6)
    hash(plain)
    whips = plain.with_antennas("whips")
    assert (plain.kappa, whips.at_frequency(450e6).kappa) == (None, 0.5 - 0.09j)
    assert len({plain, whips, plain.with_antennas("0.5 - 0.09j"), plain.with_antennas(0)}) == 3
    assert whips.steering(10) == pytest.approx(plain.response(10))
    assert whips.response(10) != pytest.approx(plain.response(10), abs=0.1)
