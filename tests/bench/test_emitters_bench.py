# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The emitter list on the benchmark's random scenes."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest


def test_random_scenes_of_a_still_station_are_grouped_rightly(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    from emitter_study.scores import SCENARIOS, judged

    still = [scenario for scenario in SCENARIOS.values() if not scenario.station.drives]
    tally = sum((judged(np.random.default_rng(seed), scenario) for seed, scenario in enumerate(still)), Counter())
    assert tally["senders"] > 70
    assert tally["merged"] + tally["split"] <= 0.04 * tally["senders"]
    assert tally["described"] >= 0.95 * tally["senders"]


@pytest.mark.parametrize("sender", ["a talker", "a tag"])
def test_a_sender_is_seldom_split_from_a_car_in_a_town(monkeypatch, sender):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    from emitter_study.scores import SCENARIOS, judged

    scenario = SCENARIOS[f"town, by car: {sender}"]
    assert sum(judged(np.random.default_rng(seed), scenario)["split"] for seed in range(40)) <= 3
