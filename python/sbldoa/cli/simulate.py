# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa simulate`: a SigMF recording of a simulated scene, with its truth."""

from __future__ import annotations

import argparse
import dataclasses
import math
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .support import options
from .support.console import Progress, printable

if TYPE_CHECKING:
    from ..core.array.geometry import Array
    from ..simulation import Scene

SUMMARY = "write a simulated SigMF recording, with its geometry and true bearings"
EXAMPLE = "sbldoa simulate capture --elements 5 --radius 0.35 --angles -20 120 --alpha 1.2 --seed 1"

_ELEMENTS = 8
_FREQUENCY = 915e6
_SNAPSHOTS = 8192
_PIECE = 16_384  # snapshots
_LONGEST_BUSY = 3600  # seconds
_SCENE_OPTIONS = {"angles", "signals", "powers_db", "offsets", "samples_per_symbol", "gsnr_db", "alpha", "coupling"}
_SCENE_OPTIONS |= {"gain_error_db", "phase_error_deg", "elevations", "delays", "waveforms"}

_Source = tuple[Callable[[int], Any], dict[str, Any], list[dict[str, Any]]]
"""What reads the next snapshots, and SigMF's global fields and annotations."""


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
    group.add_argument("--elevations", type=number, nargs="+", default=0.0, metavar="DEG", help="default: 0")
    group.add_argument("--delays", type=int, nargs="+", default=0, metavar="N", help="of coherent paths, in samples")
    group.add_argument("--waveforms", nargs="+", metavar="FILE", help="your own: a one-channel recording each")
    group.add_argument("--busy", action="store_true", help="a busy band for 'sbldoa survey', in place of these")
    group.add_argument("--sparks", type=number, nargs="+", metavar="DEG", help="with --busy: power lines that spark")
    group = parser.add_argument_group("propagation", "bearings are those at the start")
    group.add_argument("--speed-m-s", type=number, default=0.0, metavar="V", help="of the array, straight ahead")
    group.add_argument("--turn-deg-s", type=number, default=0.0, metavar="W", help="of the array, clockwise")
    group.add_argument(
        "--k-factor-db", type=number, metavar="DB", help="direct path over scatter (default: no scatter)"
    )
    group.add_argument("--delay-spread", type=options.seconds, default=0.0, metavar="S", help="of the scatter, as 2us")
    group.add_argument(
        "--reflection",
        type=options.seconds,
        nargs=3,
        action="append",
        default=[],
        metavar=("DEG", "DB", "DELAY"),
        help="one more path of each emitter, such as 120 -6 2us; may be repeated",
    )
    group = parser.add_argument_group("noise and faults")
    group.add_argument("--full-scale-db", type=number, metavar="DB", help="clip I and Q here; 0 is magnitude 1")
    group.add_argument("--bits", type=int, metavar="N", help="round I and Q, within a full scale of 0 dB unless given")
    group.add_argument("--gsnr-db", type=number, default=20.0, metavar="DB", help="generalised SNR (default: 20)")
    group.add_argument("--alpha", type=number, default=2.0, help="2 is Gaussian (the default); lower is impulsive")
    group.add_argument("--coupling", type=complex, nargs="+", default=(), metavar="C", help="such as 0.3+0.2j")
    group.add_argument("--gain-error-db", type=number, default=0.0, metavar="DB", help="RMS over the channels")
    group.add_argument("--phase-error-deg", type=number, default=0.0, metavar="DEG", help="RMS over the channels")
    group.add_argument("--seed", type=int, help="for the same samples each time")
    group = parser.add_argument_group("recording")
    group.add_argument("--sample-rate", "--samp-rate", type=hertz, default=1e6, metavar="HZ", help="default: 1M")
    length = group.add_mutually_exclusive_group()
    length.add_argument("--snapshots", type=int, metavar="L", help="in all (default: 8192, or a second if --busy)")
    length.add_argument("--duration", type=number, metavar="S", help="in seconds")


def run(args: argparse.Namespace) -> int:
    import shutil

    from ..core import checks
    from ..io.recording_writer import RecordingWriter

    rate = checks.positive_number("--sample-rate", args.sample_rate)
    if args.snapshots is None:
        args.snapshots = round(rate) if args.busy else _SNAPSHOTS
    snapshots = args.snapshots if args.duration is None else round(min(args.duration * rate, 2.0**62))
    checks.whole_number("the number of snapshots", snapshots, 1)
    seed = secrets.randbits(32) if args.seed is None else checks.whole_number("--seed", args.seed, 0)
    if args.busy and not options.has_geometry(args):
        args.radius = 0.08 * (args.elements or 5)
        args.elements = args.elements or 5
    if args.sparks and not args.busy:
        raise ValueError("--sparks fill a band: give --busy too")
    scene = _scene(args, rate)
    read, fields, annotations = _busy(args, scene.array, snapshots, seed) if args.busy else _truth(scene, seed)
    writer = RecordingWriter(
        args.name, scene.array, rate, overwrite=args.overwrite, fields=fields, annotations=annotations
    )
    size = snapshots * scene.array.elements * 8
    if size > shutil.disk_usage(writer.data_path.parent).free:
        raise ValueError(f"the recording would take {size / 1e9:.3g} GB, more than the disk has free: make it shorter")
    # A capture has room for one true bearing; the annotations hold them all.
    writer.begin(bearing=scene.angles[0] if len(scene.angles) == 1 and not args.turn_deg_s else None)
    with Progress(snapshots) as progress:
        for start in range(0, snapshots, _PIECE):
            count = min(_PIECE, snapshots - start)
            writer.write(read(count))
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
    settings |= _propagation(args) | {"waveforms": [_waveform(name) for name in args.waveforms or ()]}
    return Scene(options.array_from(args), carrier_offsets=[offset / rate for offset in args.offsets], **settings)


def _propagation(args: argparse.Namespace) -> dict[str, Any]:
    from ..simulation import Converter, Motion, Multipath, Reflection

    if args.delay_spread and args.k_factor_db is None:
        raise ValueError("--delay-spread is that of the scatter: give --k-factor-db too")
    multipath = Multipath(
        k_factor_db=math.inf if args.k_factor_db is None else args.k_factor_db,
        delay_spread_s=args.delay_spread,
        reflections=[Reflection(*each) for each in args.reflection],
    )
    converts = args.full_scale_db is not None or args.bits is not None
    return {
        "multipath": multipath,
        "motion": Motion(speed_m_s=args.speed_m_s, turn_deg_s=args.turn_deg_s),
        "converter": Converter(full_scale_db=args.full_scale_db or 0.0, bits=args.bits) if converts else None,
    }


def _waveform(name: str) -> Any:
    from ..io.recording import open_recording

    return open_recording(name, elements=1).read()[0]


def _truth(scene: Scene, seed: int) -> _Source:
    from ..simulation import Simulator

    simulator = Simulator(scene, seed)
    settings = {field.name: getattr(scene, field.name) for field in dataclasses.fields(scene) if field.name != "array"}
    settings |= {"coupling": [[c.real, c.imag] for c in scene.coupling], "seed": seed}
    settings |= {name: _plain(settings[name]) for name in ("multipath", "motion", "converter")}
    del settings["waveforms"]
    paths = ", ".join(f"{path.signal} at {path.angle:g}" for path in scene.paths)
    heard = f"{paths} degrees" if paths else "noise alone"
    description = f"Simulated: {heard}; GSNR {scene.gsnr_db:g} dB, alpha {scene.alpha:g}, seed {seed}"
    annotations = [
        {"core:sample_start": 0, "core:label": str(path.signal), "spatial:signal_azimuth": path.angle}
        for path in scene.paths
    ]
    fields = {"core:description": description, "sbldoa:scene": settings}
    return lambda count: simulator.read(count).samples, fields, annotations


def _plain(setting: Any) -> dict[str, Any] | None:
    """A setting as JSON, which has no infinity: what is infinite is left out."""
    return setting and {name: value for name, value in dataclasses.asdict(setting).items() if value != math.inf}


def _busy(args: argparse.Namespace, array: Array, snapshots: int, seed: int) -> _Source:
    from ..simulation import BandSimulator, Sparks, busy_band

    if given := [name for name in vars(args).get("_given", ()) if name in _SCENE_OPTIONS]:
        raise ValueError(f"--busy brings its own emitters and noise: leave out --{given[0].replace('_', '-')}")
    rate, centre = args.sample_rate, args.frequency
    if snapshots > _LONGEST_BUSY * rate:
        raise ValueError(f"--busy lasts {_LONGEST_BUSY} s at most, since each transmission is annotated")
    sparks = [Sparks(angle, mains_hz=50) for angle in args.sparks or ()]
    band = busy_band(array, rate, centre, seed, sparks=sparks, **_propagation(args))
    annotations = [
        {
            "core:sample_start": round(start * rate),
            "core:sample_count": round((stop - start) * rate),
            "core:freq_lower_edge": centre + emitter.offset - emitter.bandwidth / 2,
            "core:freq_upper_edge": centre + emitter.offset + emitter.bandwidth / 2,
            "core:label": emitter.modulation,
            "spatial:signal_azimuth": band.motion.bearing(emitter.angle, (start + stop) / 2) % 360,
        }
        for emitter in band.emitters
        for start, stop in emitter.transmissions(snapshots / rate)
    ]
    annotations += [
        {"core:sample_start": 0, "core:label": "sparks", "spatial:signal_azimuth": each.angle % 360} for each in sparks
    ]
    annotations.sort(key=lambda annotation: annotation["core:sample_start"])
    fields = {"core:description": f"Simulated: a busy band with {len(annotations)} transmissions, seed {seed}"}
    return BandSimulator(band, seed).read, fields, annotations
