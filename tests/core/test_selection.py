# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Selection and augmentation."""

import numpy as np
import pytest
from gnuradio.sbldoa import Array
from gnuradio.sbldoa.core.array.coupling import augment, coupling_matrix, select


def test_selection_turns_coupling_into_the_gain_of_equation_4():
    coefficients, steering = np.array([0.5 + 0.3j, -0.2j]), Array.linear(9).steering([25.0])
    gain = 1 + 2 * coefficients @ np.cos(np.pi * np.array([1, 2]) * np.sin(np.radians(25)))
    np.testing.assert_allclose(select(coupling_matrix(9, coefficients) @ steering, 2), gain * steering[2:7])


def test_augmentation_stacks_the_reversed_conjugate_above_each_frame():
    frames = np.array([[[1j], [2]], [[3], [4j]]], np.complex64)
    assert augment(frames)[..., 0].tolist() == [[2, -1j, 1j, 2], [-4j, 3, 3, 4j]]
    assert augment(frames).dtype == np.complex64


def test_bad_shapes_and_too_many_taps_are_refused():
    with pytest.raises(ValueError, match="taps for 5 elements must be from 0 to 1"):
        select(np.ones((5, 3), complex), 2)
    with pytest.raises(ValueError, match="elements, snapshots"):
        augment(np.ones(5, complex))
