# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The code that GRC generates for the tuner, the calibrator and the selector, with a mock for the radio."""

import pytest
from gnuradio import sbldoa, uhd
from test_grc_blocks import canvas, platform

from receivers import GAINS, MockUsrp

__all__ = ["canvas", "platform"]


@pytest.mark.parametrize("radio", ["a_radio", "z_radio"])
def test_the_tuner_is_made_after_its_radio_and_follows_a_variable(canvas, monkeypatch, radio):
    usrp = MockUsrp(sbldoa.array_simulator(sbldoa.Array.linear(2)), "b210", 2)
    monkeypatch.setattr(uhd, "usrp_source", lambda address, stream: usrp)
    canvas.add("variable", "frequency", value=2e9)
    canvas.terminate(canvas.add("uhd_usrp_source", radio, nchan=2, samp_rate=1e6, center_freq0=1e9, center_freq1=1e9))
    canvas.add("sbldoa_coherent_tuner", "tuner", usrp=radio, frequency="frequency")
    flowgraph = canvas.construct()
    flowgraph.set_frequency(3e9)
    flowgraph.set_frequency(3.0)
    assert [[frequency for _, frequency in changes] for changes in usrp.changes] == [[1e9, 2e9, 3e9]] * 2


def test_the_radios_id_cannot_carry_code(canvas):
    canvas.add("sbldoa_coherent_tuner", usrp="radio, print(1)")
    assert any("isidentifier" in error for error in canvas.errors())


def test_the_calibrators_fields_reach_it_and_text_stays_text(canvas, monkeypatch):
    name = """it's "é" ${x}.json"""
    sbldoa.save_calibration(sbldoa.Calibration(GAINS), name)
    canvas.add("variable", "bearing", value=10)
    canvas.add("variable_qtgui_push_button", "button")
    fields = {"calibration": name, "save_to": name, "reference": "emitter", "bearing": "bearing", "trigger": "button"}
    canvas.terminate(canvas.add("sbldoa_calibrator", "calibrator", **fields))
    flowgraph, calls = canvas.construct(), []
    monkeypatch.setattr(flowgraph.calibrator, "measure", lambda: calls.append("measure"))
    monkeypatch.setattr(flowgraph.calibrator, "set_reference", lambda array, bearing: calls.append(bearing))
    flowgraph.set_bearing(20)
    flowgraph.set_button(1)
    flowgraph.set_button(0)
    assert calls == [20, "measure"]
    assert flowgraph.calibrator.calibration == sbldoa.Calibration(GAINS)


def test_the_selector_follows_a_variable_as_far_as_the_band_reaches(canvas):
    canvas.add("variable", "offset", value=0)
    canvas.terminate(canvas.add("sbldoa_channel_selector", "selector", offset="offset"))
    flowgraph = canvas.construct()
    flowgraph.set_offset(-200e3)
    flowgraph.set_offset(5e6)
    assert flowgraph.selector.channel.offset == -200e3
