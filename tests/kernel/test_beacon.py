# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A calibration on an emitter is as good as a splitter's, whatever it guessed of the coupling."""

from dataclasses import replace

import numpy as np
import pytest
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.core.array.coupling import antenna_coupling, coupling_matrix

from flowgraphs import collect, feed, records, run
from receivers import noise

CIRCLE = sbldoa.Array.circular(5, 0.3)
DIPOLES = antenna_coupling(CIRCLE.positions, 0.59 - 0.07j)


def receiver(array, coupling, seed):
    rng = np.random.default_rng(seed)
    gains = np.exp(noise(rng, array.elements, 1) * 0.4 + 6j * rng.random((array.elements, 1)))

    def hear(bearing):
        wave = coupling @ array.steering([bearing]) * noise(rng, 2048)
        return (gains * (wave + 0.05 * noise(rng, array.elements, 2048))).astype(np.complex64)

    return hear


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("array", "coupling"),
    [
        (CIRCLE, DIPOLES),
        (CIRCLE, np.eye(5)),
        (sbldoa.Array.linear(6, coupling_taps=1), coupling_matrix(6, [0.5 + 0.3j])),
    ],
    ids=["dipoles", "uncoupled", "taps"],
)
def test_other_bearings_are_right(array, coupling, seed):
    hear = receiver(array, coupling, seed)
    calibration = sbldoa.calibrate(hear(20), array, 20)
    for bearing in (-55, -15, 20, 50):
        result = sbldoa.estimate(hear(bearing), array, calibration=calibration)
        assert result.angles == pytest.approx([bearing], abs=0.3)


def test_it_holds_through_a_calibrator_block():
    hear, graph = receiver(CIRCLE, DIPOLES, 0), gr.top_block()
    calibration, samples = sbldoa.calibrate(hear(20), CIRCLE.with_antennas(0), 20), hear(-55)
    assert abs(sbldoa.estimate(samples, CIRCLE, calibration=replace(calibration, bearing=None)).angles[0] + 55) > 2
    calibrator, estimator = sbldoa.calibrator(5, calibration), sbldoa.doa_estimator(CIRCLE, 1024)
    feed(graph, calibrator, samples)
    for port in range(5):
        graph.connect((calibrator, port), (estimator, port))
    sink = collect(graph, estimator)
    run(graph)
    assert [record["angles"] for record in records(sink)] == [[pytest.approx(-55, abs=0.3)]] * 2
