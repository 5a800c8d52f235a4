# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The part of `sbldoa demo` that finds emitters on one channel."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...blocks.array_simulator import array_simulator
from ...blocks.bearing_tracker import bearing_tracker
from ...core.array.geometry import Array
from ...receiver import Frames, Receiver, Settings, Source
from ...simulation import PAPER_SNAPSHOTS, Scene, bearing_errors, paper_scene

_FRAMES = 500
_TOLERANCE = 0.5  # degrees; ten times the usual error, so only a broken install exceeds it
_SAMP_RATE = 100e3


def print_bearings(seed: int) -> bool:
    """Run the paper's scenario, and say whether the bearings came out right."""
    scene = paper_scene()
    print(
        f"Simulated: {len(scene.angles)} BPSK emitters, {scene.array.elements} elements with unknown coupling, "
        f"impulsive noise (alpha {scene.alpha:g}, GSNR {scene.gsnr_db:g} dB).\n"
        f"Flowgraph: array_simulator -> doa_estimator, {_FRAMES} frames of {PAPER_SNAPSHOTS} snapshots. "
        "It is told only the array.\n"
    )
    found = _estimated_angles(scene, seed)
    counted = [angles for angles in found if len(angles) == len(scene.angles)]
    if not counted:
        return False
    errors = np.array([bearing_errors(angles, scene.angles) for angles in counted])
    print(f"{'true bearing':>14}{'estimated':>14}{'RMS error':>14}")
    for truth, error in zip(scene.angles, errors.T, strict=True):
        print(f"{truth:14.2f}{truth + error.mean():14.2f}{math.sqrt(np.mean(error**2)):14.3f}")
    print(f"\nDegrees, over the {len(counted)} of {len(found)} frames that found {len(scene.angles)} emitters.")
    return bool(abs(errors.mean(axis=0)).max() < _TOLERANCE and 2 * len(counted) > _FRAMES)


def _estimated_angles(scene: Scene, seed: int) -> list[Sequence[float]]:
    settings = {name: value for name, value in vars(scene).items() if name != "sample_rate"}
    simulator = array_simulator(**settings, seed=seed)
    radio = Source(simulator, _SAMP_RATE, paced=False, duration=_FRAMES * PAPER_SNAPSHOTS / _SAMP_RATE)
    with Receiver(radio, Settings(scene.array, frames=Frames(PAPER_SNAPSHOTS))) as receiver:
        return [record.angles for record in receiver]


def _moving_angles(seconds: float) -> list[float]:
    """An emitter that weaves, one that circles, a fixed one and its reflection."""
    return [35 + 40 * math.sin(seconds / 3), 160 - 9 * seconds, -55.0, -125.0]


def show_bearings(seed: int, seconds: float | None) -> None:
    """Show moving emitters in a window, until that is closed or `seconds` have passed."""
    from ...gui.bearing_display import bearing_display
    from ...gui.window import application, run_in_window

    array = Array.circular(9, radius=0.65)
    scene: dict[str, Any] = {"signals": ["qpsk", "qpsk", "bpsk", "coherent"], "powers_db": [-4, -9, 0, -6]}
    scene |= {"gsnr_db": 18, "alpha": 1.4, "phase_error_deg": 2}
    source = array_simulator(array, _moving_angles(0), seed=seed, samp_rate=_SAMP_RATE, **scene)
    source.set_max_noutput_items(2048)  # small steps, so that the emitters glide
    receiver = Receiver(Source(source, _SAMP_RATE), Settings(array, frames=Frames(256, estimates_per_second=50)))
    receiver.attach(tracker := bearing_tracker())
    application()
    display = bearing_display(array, title="Simulated: nine elements, impulsive noise, 2° of channel error")
    receiver.graph.msg_connect(tracker, "tracks", display, "angles")
    began = time.monotonic()
    run_in_window(
        receiver, display.qwidget(), lambda: source.set_angles(_moving_angles(time.monotonic() - began)), seconds
    )
