# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The solver on x86 processors that lack some of its instruction sets. scripts/check-installs tries aarch64."""

import platform
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="other systems have one build")
@pytest.mark.parametrize(("processor", "usable"), [("Nehalem", "baseline"), ("Haswell", "avx2 baseline")])
def test_an_older_processor_gives_the_true_bearings(processor, usable, monkeypatch):
    for choice in ("SBLDOA_INSTRUCTION_SET", "OPENBLAS_CORETYPE"):  # these were made for the real processor
        monkeypatch.delenv(choice, raising=False)
    monkeypatch.setenv("NPY_DISABLE_CPU_FEATURES", "AVX2 FMA3")  # NumPy's own AVX2 loops crash in QEMU 7.2
    command = ["qemu-x86_64", "-cpu", processor, sys.executable, Path(__file__).with_name("seeded_scenes.py")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.strip()) == (0, usable), done.stderr
