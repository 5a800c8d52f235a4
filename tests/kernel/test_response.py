# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The kernel's response against the simulator's, and its derivatives against differences."""

import numpy as np
import pytest
from gnuradio.sbldoa import Array, array_from_table
from gnuradio.sbldoa.core.estimation.kernel import solver_for
from gnuradio.sbldoa.simulation import Scene

CIRCLE, LINE = Array.circular(5, 0.4), Array.linear(19, 0.45, coupling_taps=2)
BEARINGS = np.arange(-180, 180, 5)
TABLE = array_from_table(CIRCLE, BEARINGS, Scene(CIRCLE, BEARINGS, kappa=0.5).responses())
KAPPA, TAPS = [0.5 - 0.1j], [0.4 + 0.2j, -0.1j]
CASES = {
    "plane waves": (CIRCLE, [], {}),
    "wire antennas": (CIRCLE, KAPPA, {}),
    "wire antennas in a line": (Array.linear(4), KAPPA, {}),
    "taps": (LINE, TAPS, {}),
    "a table": (TABLE, [], {}),
    "calibrated on an emitter": (CIRCLE, KAPPA, {"beacon": (40.0, 0.3 + 0j)}),
}
STEP = 3e-3  # long enough for single precision


def rows(array, place, height, coupling, **options):
    return np.reshape(solver_for(array, -1, **options).differentiate(place, height, coupling), (-1, array.elements))


@pytest.mark.parametrize(
    ("scene", "place", "coupling"),
    [
        (Scene(CIRCLE, [130], elevations=35, kappa=KAPPA[0]), np.radians(130), KAPPA),
        (Scene(LINE, [-25], coupling=TAPS), np.sin(np.radians(-25)), TAPS),
        (Scene(TABLE, [-77.7]), np.radians(-77.7), []),
    ],
    ids=["raised and coupled", "taps", "a table"],
)
def test_the_response_is_the_simulators_but_for_its_phase(scene, place, coupling):
    ours = rows(scene.array, place, 1 - np.cos(np.radians(scene.elevations)), coupling)[0]
    theirs = scene.responses()[:, 0]
    assert ours * np.exp(1j * np.angle(np.vdot(ours, theirs))) == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_the_derivatives_are_the_responses_slopes(name):
    array, coupling, options = CASES[name]
    flat = array.is_line or array.table is not None
    point = np.array([0.6, 0 if flat else 0.2, *coupling], complex)
    derivatives = rows(array, point[0].real, point[1].real, coupling, **options)[1:]
    for index in set(range(len(point))) - ({1} if flat else set()):
        step = STEP * np.eye(len(point))[index] / (array.elements if array.is_line and not index else 1)
        after, before = (
            rows(array, *at[:2].real, at[2:].tolist(), **options)[0] for at in (point + step, point - step)
        )
        slope = (after - before) / (2 * step[index])
        assert derivatives[index] == pytest.approx(slope, abs=3e-3 * abs(slope).max())
