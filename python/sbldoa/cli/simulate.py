# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa simulate`: a SigMF recording of a simulated scene, with its truth."""

from __future__ import annotations

import argparse
import dataclasses
import secrets
from typing import TYPE_CHECKING, Any

from . import options
from .console import Progress, printable

if TYPE_CHECKING:
    from ..simulation import Scene

SUMMARY = "write a simulated SigMF recording, with its geometry and true bearings"
EXAMPLE = "sbldoa simulate capture --elements 5 --radius 0.35 --angles -20 120 --alpha 1.2 --seed 1"

_ELEMENTS = 8
_FREQUENCY = 915e6
_PIECE = 16_384  # snapshots


def add_arguments(parser: argparse.ArgumentParser) -> None:
    number, hertz = options.number, options.hertz
    parser.add_argument("name", metavar="NAME", help="writes NAME.sigmf-meta and NAME.sigmf-data")
    options.add_overwrite_option(parser)
    options.add_array_options(parser, f"by default {_ELEMENTS} elements, half a wavelength apart at 915 MHz")
    group = parser.add_argument_group("emitters", "give one value for all, or one for each angle")
    group.add_argument("--angles", type=number, nargs="*", default=[-20.0, 35.0], metavar="DEG", help="default: -20 35")
    group.add_argument(
        "--signals", nargs="+", default="bpsk", metavar="NAME", help="bpsk, ask, ook, tone, qpsk, gaussian or coherent"
    )
    group.add_argument("--powers-db", type=number, nargs="+", default=0.0, metavar="DB", help="default: 0")
    group.add_argument("--offsets", type=hertz, nargs="+", default=[0.0], metavar="HZ", help="from the centre")
    group.add_argument("--samples-per-symbol", type=int, nargs="+", default=1, metavar="N", help="default: 1")
    group = parser.add_argument_group("noise and faults")
    group.add_argument("--gsnr-db", type=number, default=20.0, metavar="DB", help="generalised SNR (default: 20)")
    group.add_argument("--alpha", type=number, default=2.0, help="2 is Gaussian (the default); lower is impulsive")
    group.add_argument("--coupling", type=complex, nargs="+", default=(), metavar="C", help="such as 0.3+0.2j")
    group.add_argument("--gain-error-db", type=number, default=0.0, metavar="DB", help="RMS over the channels")
    group.add_argument("--phase-error-deg", type=number, default=0.0, metavar="DEG", help="RMS over the channels")
    group.add_argument("--seed", type=int, help="for the same samples each time")
    group = parser.add_argument_group("recording")
    group.add_argument("--sample-rate", "--samp-rate", type=hertz, default=1e6, metavar="HZ", help="default: 1M")
    length = group.add_mutually_exclusive_group()
    length.add_argument("--snapshots", type=int, default=8192, metavar="L", help="in all (default: 8192)")
    length.add_argument("--duration", type=number, metavar="S", help="in seconds")


def run(args: argparse.Namespace) -> int:
    import shutil

    from ..core import checks
    from ..io.recording_writer import RecordingWriter
    from ..simulation import Simulator

    rate = checks.positive_number("--sample-rate", args.sample_rate)
    snapshots = args.snapshots if args.duration is None else round(min(args.duration * rate, 2.0**62))
    checks.whole_number("the number of snapshots", snapshots, 1)
    seed = secrets.randbits(32) if args.seed is None else checks.whole_number("--seed", args.seed, 0)
    scene = _scene(args, rate)
    fields, annotations = _truth(scene, seed)
    writer = RecordingWriter(
        args.name, scene.array, rate, overwrite=args.overwrite, fields=fields, annotations=annotations
    )
    size = snapshots * scene.array.elements * 8
    if size > shutil.disk_usage(writer.data_path.parent).free:
        raise ValueError(f"the recording would take {size / 1e9:.3g} GB, more than the disk has free: make it shorter")
    # A capture has room for one true bearing; the annotations hold them all.
    writer.begin(bearing=scene.angles[0] if len(scene.angles) == 1 else None)
    simulator = Simulator(scene, seed)
    with Progress(snapshots) as progress:
        for start in range(0, snapshots, _PIECE):
            count = min(_PIECE, snapshots - start)
            writer.write(simulator.read(count).samples)
            progress.advance(count)
    print(f"{printable(str(writer.meta_path))}: {scene.array.elements} elements, {snapshots} snapshots")
    print(fields["core:description"])
    return 0


def _scene(args: argparse.Namespace, rate: float) -> Scene:
    from ..simulation import Scene

    if not options.has_geometry(args):
        args.spacing = 0.5
    if args.coupling and args.coupling_taps is None:
        args.coupling_taps = len(args.coupling)
    if options.stated_elements(args) is None:
        args.elements = _ELEMENTS
    if args.frequency is None:
        stored = options.stored_array(args)
        args.frequency = (stored and stored.frequency) or _FREQUENCY
    if max(map(abs, args.offsets)) > rate / 2:
        raise ValueError(f"--offsets must lie within {rate / 2:g} Hz of the centre, which is half the sample rate")
    settings = {field.name: getattr(args, field.name) for field in dataclasses.fields(Scene) if field.name in args}
    return Scene(options.array_from(args), carrier_offsets=[offset / rate for offset in args.offsets], **settings)


def _truth(scene: Scene, seed: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """SigMF's global fields and annotations."""
    settings = {field.name: getattr(scene, field.name) for field in dataclasses.fields(scene) if field.name != "array"}
    settings |= {"coupling": [[c.real, c.imag] for c in scene.coupling], "seed": seed}
    paths = ", ".join(f"{path.signal} at {path.angle:g}" for path in scene.paths)
    heard = f"{paths} degrees" if paths else "noise alone"
    description = f"Simulated: {heard}; GSNR {scene.gsnr_db:g} dB, alpha {scene.alpha:g}, seed {seed}"
    annotations = [
        {"core:sample_start": 0, "core:label": path.signal, "spatial:signal_azimuth": path.angle}
        for path in scene.paths
    ]
    return {"core:description": description, "sbldoa:scene": settings}, annotations
