# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa demo`: simulated arrays through real flowgraphs, first as figures and then in a window."""

import argparse
import math
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..support import options
from ..support.console import say
from .survey import print_survey, show_survey

if TYPE_CHECKING:
    from ...simulation import Scene

SUMMARY = "find and locate simulated emitters with flowgraphs, and show the displays where there is a screen"
EXAMPLE = "sbldoa demo --headless\nsbldoa demo --survey\nsbldoa demo --drive --log drive.jsonl"

_FRAMES = 500
_TOLERANCE = 0.5  # degrees; ten times the usual error, so only a broken install exceeds it
_SAMP_RATE = 100e3
_LONGEST_SHOW = 86_400  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parts = parser.add_argument_group("parts", "all three, unless some are named")
    parts.add_argument("--bearings", action="store_true", help="emitters on one channel, in impulsive noise")
    parts.add_argument("--survey", action="store_true", help="every signal of a busy band, each with its bearing")
    parts.add_argument("--drive", action="store_true", help="a car with a KrakenSDR puts such a band on the map")
    parser.add_argument("--log", metavar="FILE", help="keep the drive's bearings, for 'sbldoa locate --map'")
    parser.add_argument("--headless", action="store_true", help="only print, even where there is a screen")
    parser.add_argument(
        "--seconds", type=options.seconds, help="close each window after this long (default: leave it open)"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the simulated signals and noise (default: 1)")


def run(args: argparse.Namespace) -> int:
    if args.seconds is not None and not 0 < args.seconds <= _LONGEST_SHOW:
        raise ValueError(f"--seconds must be above 0 and at most {_LONGEST_SHOW}, not {args.seconds:g}")
    printers = {
        "bearings": lambda: _print_bearings(args.seed),
        "survey": lambda: print_survey(args.seed),
        "drive": lambda: _print_drive(args.seed, args.log),
    }
    parts = [part for part in printers if getattr(args, part)] or list(printers)
    if args.log is not None and "drive" not in parts:
        raise ValueError("--log needs --drive")
    for part in parts:
        print(end="" if part == parts[0] else "\n\n")
        if not printers[part]():
            say("error: those results are far from the truth, so this install is faulty")
            return 1
    if args.headless or parts == ["drive"] or not _has_screen():
        return 0
    if "survey" in parts:
        print("\nNow the busy band as it runs, coloured by bearing. Close the window to go on.", flush=True)
        show_survey(args.seed, args.seconds)
    if "bearings" in parts:
        print("\nNow three moving emitters and a reflection, on a circular array. Close the window to end.", flush=True)
        _show_display(args.seed, args.seconds)
    return 0


def _print_drive(seed: int, log: str | None) -> bool:
    from .drive import print_drive

    return print_drive(seed, log)


def _print_bearings(seed: int) -> bool:
    """Run the paper's scenario, and say whether the bearings came out right."""
    import numpy as np

    from ...simulation import PAPER_SNAPSHOTS, bearing_errors, paper_scene

    scene = paper_scene()
    print(
        f"Simulated: {len(scene.angles)} BPSK emitters, {scene.array.elements} elements with unknown coupling, "
        f"impulsive noise (alpha {scene.alpha:g}, GSNR {scene.gsnr_db:g} dB).\n"
        f"Flowgraph: array_simulator -> doa_estimator, {_FRAMES} frames of {PAPER_SNAPSHOTS} snapshots. "
        "It is told only the array.\n"
    )
    found = _estimated_angles(scene, PAPER_SNAPSHOTS, seed)
    counted = [angles for angles in found if len(angles) == len(scene.angles)]
    if not counted:
        return False
    errors = np.array([bearing_errors(angles, scene.angles) for angles in counted])
    print(f"{'true bearing':>14}{'estimated':>14}{'RMS error':>14}")
    for truth, error in zip(scene.angles, errors.T, strict=True):
        print(f"{truth:14.2f}{truth + error.mean():14.2f}{math.sqrt(np.mean(error**2)):14.3f}")
    print(f"\nDegrees, over the {len(counted)} of {len(found)} frames that found {len(scene.angles)} emitters.")
    return bool(abs(errors.mean(axis=0)).max() < _TOLERANCE and 2 * len(counted) > _FRAMES)


def _estimated_angles(scene: "Scene", snapshots: int, seed: int) -> list[Sequence[float]]:
    from ...blocks.array_simulator import array_simulator
    from ...receiver import Frames, Receiver, Settings, Source

    settings = {name: value for name, value in vars(scene).items() if name != "sample_rate"}
    simulator = array_simulator(**settings, seed=seed)
    radio = Source(simulator, _SAMP_RATE, paced=False, duration=_FRAMES * snapshots / _SAMP_RATE)
    with Receiver(radio, Settings(scene.array, frames=Frames(snapshots))) as receiver:
        return [record.angles for record in receiver]


def _has_screen() -> bool:
    if os.environ.get("QT_QPA_PLATFORM", "").startswith(("offscreen", "minimal")):
        return False
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    # Qt aborts a process that cannot reach its screen, as after a closed SSH session, so another one tries first.
    trial = [sys.executable, "-c", "from PyQt5.QtWidgets import QApplication; QApplication([])"]
    if subprocess.run(trial, capture_output=True, check=False).returncode:
        say("warning: Qt cannot open a window here, so the display is left out")
        return False
    return True


def _moving_angles(seconds: float) -> list[float]:
    """An emitter that weaves, one that circles, a fixed one and its reflection."""
    return [35 + 40 * math.sin(seconds / 3), 160 - 9 * seconds, -55.0, -125.0]


def _show_display(seed: int, seconds: float | None) -> None:
    from ...blocks.array_simulator import array_simulator
    from ...blocks.bearing_tracker import bearing_tracker
    from ...core.array.geometry import Array
    from ...gui.bearing_display import bearing_display
    from ...gui.window import application, run_in_window
    from ...receiver import Frames, Receiver, Settings, Source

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
