# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey's benchmark and soak still run. Their times are not judged here."""

import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).parents[2] / "bench"


def test_the_soak_accounts_for_a_short_troubled_band():
    command = [sys.executable, BENCH / "soak.py", "--survey", "8"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=100, check=False).stdout
    assert "; 0 with a wrong offset or time" in printed
    assert "by itself" in printed


def test_a_random_band_is_found_and_scored_beside_music(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    from band_study import scores

    monkeypatch.setattr(scores, "SHAPES", {"line of 4": scores.SHAPES["line of 4"]})
    assert "| line of 4 | 13 of 13 | 0.00 |" in scores.random_bands(seed=1, count=1)


def test_the_other_tables_score_a_case_that_any_survey_finds(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    from band_study import crowded, moving, pulses

    parked, bursts = "a voice, parked, K 6 dB", "bursts of 1 ms, 100 kHz wide, at 30 dB"
    monkeypatch.setattr(moving, "SCENARIOS", {parked: moving.SCENARIOS[parked]})
    monkeypatch.setattr(crowded, "SCENARIOS", {bursts: crowded.SCENARIOS[bursts]})
    monkeypatch.setattr(pulses, "LEVELS", (20,))
    assert f"| {parked} | 1.00 |" in moving.drives(seed=1, count=1)
    assert f"| {bursts} | 5 of 5 | 0.00 |" in crowded.hard_bands(seed=1, count=1)
    assert "| 20 dB | 100% | 100% | 0.00 |" in pulses.weak_pulses(seed=1, count=1)
