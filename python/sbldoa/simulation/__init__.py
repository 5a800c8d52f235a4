# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Simulated array signals with known truth, and the yardsticks to judge estimates by.

capture = simulate(paper_scene(gsnr_db=0), snapshots=20, seed=1)
result = sbldoa.estimate(capture.samples, capture.scene.array)
bearing_errors(result.angles, capture.scene.angles), cramer_rao_bound(capture)
"""

from .band import Band, Emitter, Sparks, busy_band
from .band_simulator import BandSimulator
from .bounds import bearing_errors, cramer_rao_bound
from .converter import Converter
from .modulations import MODULATIONS
from .propagation import Motion, Multipath, Reflection
from .scene import PAPER_SNAPSHOTS, Scene, paper_scene
from .signals import SIGNALS
from .simulator import Capture, Simulator, simulate
from .town import Town

__all__ = [
    "MODULATIONS",
    "PAPER_SNAPSHOTS",
    "SIGNALS",
    "Band",
    "BandSimulator",
    "Capture",
    "Converter",
    "Emitter",
    "Motion",
    "Multipath",
    "Reflection",
    "Scene",
    "Simulator",
    "Sparks",
    "Town",
    "bearing_errors",
    "busy_band",
    "cramer_rao_bound",
    "paper_scene",
    "simulate",
]
