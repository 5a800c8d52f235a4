# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""`sbldoa demo --drive`: the whole chain, from a simulated KrakenSDR's TCP frames to places."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...blocks.bearing_log import bearing_log
from ...blocks.station import station
from ...core.location.fixes import Fix, Target
from ...core.location.geodesy import geodesic
from ...core.location.locator import is_tuned_to
from ...io.kraken.header import SAMPLE, FrameType, Header
from ...io.kraken.loopback import LoopbackKraken
from ...io.kraken.protocol import STALE_FRAMES
from ...receiver import Kraken, Receiver, Settings
from ...simulation.drive import Drive, Transmitter
from ..support.console import Progress

_TOLERANCE = 200.0  # metres, unless the fix's own ellipse is longer, as for a transmitter that the town mostly hides


def print_drive(seed: int, log: str | None) -> bool:
    """Say whether every fix is at a transmitter's place, most channels have one, and at most one channel is lost.

    In a third of the towns, the 50 captures do not settle every channel. One is not lost while its map holds the truth.
    """
    drive = Drive(seed)
    print(
        f"Simulated: a car drives for {drive.duration} s through a town with {len(drive.transmitters)} transmitters. "
        "A server on loopback plays its KrakenSDR.\n"
        "Flowgraph: kraken_source -> band_survey -> station -> locator. It is told only the array and the GPS track.\n",
        flush=True,
    )
    targets = located(drive, None if log is None else Path(log))
    fixes = [each.fix for each in targets if each.fix]
    print(f"{'transmitter':28}{'MHz':>9}{'latitude':>11}{'longitude':>11}{'95% ellipse':>15}{'off by':>9}")
    placed, lost = [], []
    for transmitter in drive.transmitters:
        if (fix := fix_of(transmitter, drive, fixes)) is None:
            is_mapped = any(_is_unsettled(transmitter, drive, each) for each in targets)
            print(f"{transmitter.name:28}{'no fix yet, but its map holds its place' if is_mapped else 'not found'}")
            lost += [] if is_mapped else [transmitter.emitter.offset]
            continue
        if (miss := geodesic(fix[:2], transmitter.position)[2]) < max(_TOLERANCE, fix.major_m):
            placed.append(transmitter.emitter.offset)
        place = f"{(fix.frequency or 0) / 1e6:9.3f}{fix.latitude:11.5f}{fix.longitude:11.5f}"
        print(f"{transmitter.name:28}{place}{f'{fix.major_m:.0f} x {fix.minor_m:.0f} m':>15}{miss:7.0f} m")
    print(f"\n{len(fixes)} fixes in all.")
    channels = {each.emitter.offset for each in drive.transmitters}
    return len(placed) == len(fixes) and 2 * len(set(placed)) > len(channels) and len(set(lost) - set(placed)) <= 1


def _is_unsettled(transmitter: Transmitter, drive: Drive, target: Target) -> bool:
    """Whether this is a map of its channel with no fix yet, whose 95% ellipse holds it."""
    frequency = drive.frequency + transmitter.emitter.offset
    if target.fix or not is_tuned_to(frequency, target.frequency, transmitter.emitter.bandwidth):
        return False
    middle = complex(target.map.masses @ target.map.centres)
    miss = target.map.plane.points(*transmitter.position)[0] - middle
    offset = np.array([miss.real, miss.imag])
    return bool(offset @ np.linalg.solve(target.map.ellipse(middle), offset) < 1)


def fix_of(transmitter: Transmitter, drive: Drive, fixes: list[Fix]) -> Fix | None:
    """The nearest of those on its frequency, unless that is nearer to another transmitter there."""
    frequency = drive.frequency + transmitter.emitter.offset
    tuned = [fix for fix in fixes if is_tuned_to(frequency, fix.frequency, transmitter.emitter.bandwidth)]
    rivals = [each.position for each in drive.transmitters if each.emitter.offset == transmitter.emitter.offset]
    own = [fix for fix in tuned if min(rivals, key=lambda place: geodesic(fix[:2], place)[2]) == transmitter.position]
    return min(own, key=lambda fix: geodesic(fix[:2], transmitter.position)[2], default=None)


def located(drive: Drive, log: Path | None = None) -> list[Target]:
    """Run the receiver over the whole drive."""
    settings = Settings(drive.array, max_delay=None, locate=True)
    with Progress(drive.duration) as progress, LoopbackKraken(_frames(drive, progress)) as server:
        receiver = Receiver(Kraken(port=server.port, retry=False), settings, station("car", track=drive.route))
        if log is not None:
            receiver.attach(bearing_log(log))
        receiver.radio.block.set_log_level("warn")
        assert receiver.locator is not None
        receiver.locator.set_log_level("error")  # it would warn that the first few bearings give no fix
        receiver.run()
    return receiver.locator.targets()


def _frames(drive: Drive, progress: Progress) -> Iterator[bytes]:
    """Heimdall's frames, which begin with a calibration. Their times pass over the road between two captures."""

    def frame(index: int, start: float, samples: NDArray[Any], kind: FrameType) -> bytes:
        channels, snapshots = samples.shape
        tuning, end_ms = (
            (round(drive.frequency), drive.sample_rate),
            round(1000 * (start + snapshots / drive.sample_rate)),
        )
        header = Header(channels, snapshots, *tuning, end_ms, index, (0,) * channels, kind)
        return header.pack() + samples.astype(SAMPLE).tobytes()

    calibrating = STALE_FRAMES + 1
    for index in range(calibrating):
        yield frame(index, drive.start - 1, np.ones((drive.array.elements, 1024)), FrameType.CALIBRATION)
    previous = drive.start
    for index, (start, samples) in enumerate(drive.captures(), calibrating):
        progress.advance(round(start - previous))
        previous = start
        yield frame(index, start, samples, FrameType.DATA)
