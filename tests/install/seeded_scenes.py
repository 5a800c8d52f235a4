# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A program for an emulated processor: checks the solver against known truth, and prints its instruction sets.

It needs only NumPy and SciPy, so that it runs where there is neither GNU Radio nor pytest.
"""

import numpy as np
from gnuradio import sbldoa
from gnuradio.sbldoa.core import _kernel
from gnuradio.sbldoa.simulation import Scene, bearing_errors, simulate

SCENES = [
    Scene(sbldoa.Array.linear(2), angles=[25]),
    Scene(sbldoa.Array.linear(4), angles=[]),
    Scene(sbldoa.Array.linear(8), angles=[-40, 5, 20]),
    Scene(sbldoa.Array.linear(10, coupling_taps=1), angles=[-10, 30], coupling=[0.3 + 0.2j]),
    Scene(sbldoa.Array.circular(5, 0.35), angles=[-120, 60]),
    Scene(sbldoa.Array.circular(18, 1.2), angles=[170]),
]
WITHIN = 1.0  # degrees, which is several standard errors in each scene

for number, scene in enumerate(SCENES):
    frames = np.array([simulate(scene, 256, (number, trial)).samples for trial in range(3)])
    stream = sbldoa.Estimator(scene.array)
    for result in [*sbldoa.estimate_frames(frames, scene.array), *stream.process(frames)]:
        assert len(result.angles) == len(scene.angles), (number, result)
        assert np.all(abs(bearing_errors(result.angles, scene.angles)) < WITHIN), (number, result)
print(*_kernel.instruction_sets())
