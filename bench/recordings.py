# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed and memory of the `sbldoa` command on simulated 5 x 2.4 MS/s recordings.

    python bench/recordings.py [--gigabytes 4] [--folder DIR]

It needs that much room in the folder, and removes its files afterwards. This script imports no NumPy,
because Linux counts a parent's peak memory towards that of its children.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ELEMENTS, RATE = 5, 2.4e6
BYTES_A_SECOND = ELEMENTS * RATE * 8
SCENE = f"--elements {ELEMENTS} --radius 0.35 --angles 40 --signals qpsk --alpha 1.7 --sample-rate {RATE} --seed 1"
PLAY = """
import sys
from gnuradio import blocks, gr, sbldoa
graph, source = gr.top_block(), sbldoa.recording_source(sys.argv[1])
recording = source.recording
sink = sbldoa.recording_sink(sys.argv[2], recording.array()) if sys.argv[2:] else blocks.null_sink(8)
for port in range(recording.elements):
    graph.connect((source, port), (sink, port))
graph.run()
"""

ESTIMATE = PLAY.replace("blocks.null_sink(8)", "sbldoa.doa_estimator(recording.array(), 1024)")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def python(*arguments: object) -> Cost:
    """The cost of a whole process, start-up included."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def sbldoa(*arguments: object) -> Cost:
    return python("-m", "gnuradio.sbldoa.cli", *arguments)


def repeated(seed: Path, name: str, size: float) -> Path:
    """The `seed` recording, over and over until it has `size` bytes."""
    meta = Path(shutil.copy(seed.with_suffix(".sigmf-meta"), seed.with_name(f"{name}.sigmf-meta")))
    with meta.with_suffix(".sigmf-data").open("wb") as data:
        while data.tell() < size:
            with seed.with_suffix(".sigmf-data").open("rb") as piece:
                shutil.copyfileobj(piece, data)
        data.truncate(int(size) // (8 * ELEMENTS) * 8 * ELEMENTS)
    return meta


def report(job: str, size: float, cost: Cost) -> None:
    pace = f"{size / BYTES_A_SECOND / cost.wall:.2f}" if size else ""
    one_core = f"{size / BYTES_A_SECOND / cost.cpu:.2f}" if size else ""
    print(f"{job:44}{cost.wall:8.2f}{cost.cpu:8.2f}{pace:>13}{one_core:>12}{cost.megabytes:9.0f}", flush=True)


def measure(folder: Path, size: float) -> None:
    print(f"{'':44}{'wall s':>8}{'CPU s':>8}{'x real time':>13}{'x per core':>12}{'peak MB':>9}")
    report("--help", 0, min(sbldoa("--help") for _ in range(5)))
    seed = folder / "seed"
    report("simulate, 1 s", BYTES_A_SECOND, sbldoa("simulate", seed, *SCENE.split(), "--duration", 1))
    report("estimate, one frame", 0, sbldoa("estimate", seed, "--duration", 1024 / RATE))

    tenth = size / 10
    short = repeated(seed, "short", tenth)
    costs = {form: sbldoa("estimate", short, "--format", form) for form in ("table", "jsonl", "csv")}
    for form, cost in costs.items():
        report(f"estimate, {tenth / 1e9:g} GB, {form}", tenth, cost)
    report("  with --independent", tenth, sbldoa("estimate", short, "--independent"))
    report("  with --plot", tenth, sbldoa("estimate", short, "--plot", folder / "plot.png"))
    report("  with --bandwidth 25k", tenth, sbldoa("estimate", short, "--offset", "300k", "--bandwidth", "25k"))
    with tarfile.open(folder / "short.sigmf.gz", "w:gz", compresslevel=1) as archive:
        for file in folder.glob("short.sigmf-*"):
            archive.add(file, file.name)
    report("  from a gzip archive", tenth, sbldoa("estimate", folder / "short.sigmf.gz"))
    report("recording_source", tenth, python("-c", PLAY, short))
    report("recording_source to doa_estimator", tenth, python("-c", ESTIMATE, short))
    report("recording_source to recording_sink", tenth, python("-c", PLAY, short, folder / "short-copy"))
    for file in folder.glob("short*"):
        file.unlink()

    long = repeated(seed, "long", size)
    report(f"info, {size / 1e9:g} GB", 0, sbldoa("info", long))
    cost = sbldoa("estimate", long, "--format", "jsonl")
    report(f"estimate, {size / 1e9:g} GB, jsonl", size, cost)
    print(f"Ten times the length took {cost.cpu / costs['jsonl'].cpu:.1f} times the CPU time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=4.0, help="the size of the long recording")
    parser.add_argument("--folder", help="where the recordings are made (default: the temporary folder)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        measure(Path(folder), args.gigabytes * 1e9)


if __name__ == "__main__":
    main()
