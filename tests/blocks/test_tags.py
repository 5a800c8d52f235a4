# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Tags that are not what a USRP Source sets."""

import numpy as np
import pmt
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.blocks.support.tags import RX_FREQ, RX_RATE, RX_TIME, make_tag, radio_tags

from flowgraphs import records_from


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (RX_TIME, 1.5),
        (RX_TIME, (1, float("nan"))),
        (RX_TIME, (-1, 0.0)),
        (RX_TIME, (0, -0.5)),
        (RX_RATE, 0.0),
        (RX_RATE, 1e-300),
        (RX_FREQ, "high"),
    ],
)
def test_a_malformed_tag_is_named_and_changes_nothing(key, value, capfd):
    tags = [*radio_tags(0, (100, 0.5), 1000.0, 1e9), make_tag(10, key, pmt.to_pmt(value))]
    _, second = records_from(sbldoa.doa_estimator(sbldoa.Array.linear(2), 500), np.zeros((2, 1000), complex), tags)
    assert (second["offset"], second["rx_time"], second["frequency"]) == (500, [101, 0.0], 1e9)
    assert f"tag ignored: an {key} tag" in "".join(capfd.readouterr())
