# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The simulated town's streets, shadows and reflections."""

import numpy as np
import pytest
from gnuradio.sbldoa.simulation import Town


def test_the_road_keeps_to_the_streets_a_metre_at_a_time():
    road = Town(1, 433e6, parks=0).road(np.random.default_rng(1), 2000)
    assert not Town(1, 433e6, parks=0).height(road).any()
    assert np.median(abs(np.diff(road))) == pytest.approx(1)


def test_without_buildings_the_direct_path_has_its_bearing_and_the_loss_of_free_space():
    angle, level, multipath = Town(1, 433e6, parks=1).heard(100 + 100j, 10, 0j, heading=30)
    assert (angle, level) == (pytest.approx(15), pytest.approx(20 * np.log10(1000 / 142), abs=1))
    assert all(each.power_db < 0 for each in multipath.reflections)


def test_buildings_cast_shadows_in_which_the_strongest_path_is_mostly_another():
    town, mast = Town(2, 433e6, parks=0), 300 + 260j
    road = town.road(np.random.default_rng(2), 2000)[::40]
    angles, levels, _ = zip(*(town.heard(mast, town.height(mast) + 3, point, 0) for point in road), strict=True)
    assert np.mean(np.cos(np.radians(angles) - np.angle(mast - road)) > np.cos(np.radians(10))) < 0.6
    assert np.median(levels + 20 * np.log10(abs(mast - road) / 1000)) < -15
