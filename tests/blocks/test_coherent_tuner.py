# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pmt
import pytest
from gnuradio import gr, sbldoa, uhd

from flowgraphs import collect, messages, post, wait_until
from receivers import MockUsrp


def test_the_mock_has_only_methods_that_a_usrp_source_has():
    for name, method in vars(MockUsrp).items():
        if name.startswith(("get_", "set_", "clear_")):
            signature = getattr(uhd.usrp_source, name).__doc__
            assert all(
                f"{argument}:" in signature for argument in method.__code__.co_varnames[1 : method.__code__.co_argcount]
            )


def oscillator_settings(usrp):
    return {key: value for key, value in usrp.settings.items() if key[0].startswith("lo_")}


@pytest.mark.parametrize(("radio", "channels"), [("ubx", 4), ("b210", 2)])
def test_all_channels_are_tuned_at_one_instant_and_their_oscillators_left_alone(radio, channels):
    usrp = MockUsrp(None, radio, channels)
    asked = usrp.now()
    tuner = sbldoa.coherent_tuner(usrp, 1e9)
    ((due, frequency),) = {change for changes in usrp.changes for change in changes}
    assert (due > asked + 0.1, frequency) == (True, 1e9)
    assert due + 0.05 - 1e-6 < sum(tuner.settled_at) <= usrp.now()  # no sample can come before that
    assert usrp.command_time is None
    assert not oscillator_settings(usrp)


def test_an_n310_settles_from_when_its_slow_tuning_ended():
    usrp = MockUsrp(None, "n310")
    tuner = sbldoa.coherent_tuner(usrp, 1e9)
    assert sum(tuner.settled_at) >= usrp.changes[3][-1][0] + 0.05
    assert not oscillator_settings(usrp)


@pytest.mark.parametrize("sources", [["internal", "companion", "external", "external"], ["internal", "companion"]])
def test_twinrx_channels_share_one_oscillator_and_one_dsp_frequency(sources):
    usrp = MockUsrp(None, "twinrx", len(sources))
    sbldoa.coherent_tuner(usrp, 1e9, lo_offset=2e6)
    channels = range(len(sources))
    assert [usrp.settings["lo_source", channel] for channel in channels] == sources
    assert [usrp.settings["lo_export", channel] for channel in channels] == [channel == 0 for channel in channels]
    assert set(usrp.dsp) == {(2e6 + 10, usrp.changes[0][-1][0])}


@pytest.mark.parametrize("radio", ["twinrx", "ubx"])
@pytest.mark.parametrize("lo_offset", [0, 2e6])
def test_each_tune_sets_the_dsps_phases_though_their_frequency_is_already_right(radio, lo_offset):
    usrp = MockUsrp(None, radio)
    for channel in range(4):  # as the USRP Source that GRC makes does
        usrp.set_center_freq(uhd.tune_request(2e9, lo_offset), channel)
    tuner = sbldoa.coherent_tuner(usrp, 2e9, lo_offset=lo_offset, lead_time=0.02, settling_time=0.01)
    assert usrp.phases_repeat()
    tuner.set_frequency(3e9)
    assert usrp.phases_repeat()
    assert usrp.dsp[0][1] == usrp.changes[0][-1][0]


def test_two_twinrx_channels_on_one_connector_are_refused():
    usrp = MockUsrp(None, "twinrx")
    usrp.set_antenna("RX2", 2)
    with pytest.raises(ValueError, match="channels 2 and 3 are both on their TwinRX's connector RX2"):
        sbldoa.coherent_tuner(usrp, 1e9)


def test_a_ubx_below_1_ghz_is_told_of_its_clock(capfd):
    sbldoa.coherent_tuner(MockUsrp(None, "ubx"), 433e6)
    assert "dboard_clock_rate=20e6" in "".join(capfd.readouterr())


def test_sharing_can_be_left_to_the_user():
    usrp = MockUsrp(None, "twinrx")
    sbldoa.coherent_tuner(usrp, 1e9, share_lo=False)
    assert not oscillator_settings(usrp)


def test_a_radio_without_timed_commands_is_tuned_anyway_with_a_warning(capfd):
    usrp = MockUsrp(None, "b210", 2, timed=False)
    sbldoa.coherent_tuner(usrp, 1e9)
    assert [frequency for changes in usrp.changes for _, frequency in changes] == [1e9, 1e9]
    assert "one by one" in "".join(capfd.readouterr())


def test_a_failed_tune_leaves_no_command_time_behind(monkeypatch):
    def fail(request, channel):
        raise RuntimeError("lost the radio")

    usrp = MockUsrp(None, "ubx")
    tuner = sbldoa.coherent_tuner(usrp, 1e9)
    monkeypatch.setattr(usrp, "set_center_freq", fail)
    with pytest.raises(RuntimeError, match="lost the radio"):
        tuner.set_frequency(2e9)
    assert usrp.command_time is None


@pytest.mark.parametrize("frequency", [915.0, 7e9, -1, np.nan])
def test_a_frequency_out_of_reach_is_refused(frequency):
    usrp = MockUsrp(None)
    with pytest.raises(ValueError, match=r"tunes from|frequency must"):
        sbldoa.coherent_tuner(usrp, frequency)
    assert not any(usrp.changes)


def test_each_tune_asks_for_a_calibration_and_fresh_tags_once_the_radio_has_settled():
    usrp = MockUsrp(None, "ubx")
    usrp.overhear_commands()
    graph, tuner = gr.top_block(), sbldoa.coherent_tuner(usrp, 1e9, lead_time=0.2, settling_time=0.1)
    requests = collect(graph, tuner, "tuned")
    graph.start()
    try:
        wait_until(requests.num_messages)
        for command in ({"freq": "nonsense"}, {"gain": 3}, {"freq": 1.0}, {"freq": 2e9}):
            post(tuner, "command", pmt.to_pmt(command))
        wait_until(lambda: usrp.commands and requests.num_messages() == 2)
    finally:
        graph.stop()
        graph.wait()
    assert [frequency for _, frequency in usrp.changes[3]] == [1e9, 2e9]
    for request, (due, _) in zip(messages(requests), usrp.changes[3], strict=True):
        assert due + 0.1 - 1e-6 < sum(pmt.to_python(request)["calibrate"]) < usrp.now()
    assert usrp.commands == [{"tag": True}]


def test_its_request_makes_the_calibrator_measure():
    array = sbldoa.Array.linear(4)
    streams = sbldoa.array_simulator(array, [0], seed=0, samp_rate=100.0, frequency=1e9)
    graph, usrp = gr.top_block(), MockUsrp(streams)
    tuner, calibrator = sbldoa.coherent_tuner(usrp, 1e9), sbldoa.calibrator(snapshots=1024)
    for port in range(4):
        graph.connect((usrp, port), (calibrator, port))
    graph.msg_connect(tuner, "tuned", calibrator, "command")
    graph.start()
    try:
        wait_until(lambda: calibrator.calibration is not None)
    finally:
        graph.stop()
        graph.wait()
    np.testing.assert_allclose(calibrator.calibration.gains, 1, atol=0.1)


def test_without_a_radio_it_does_nothing():
    graph, tuner = gr.top_block(), sbldoa.coherent_tuner()
    requests = collect(graph, tuner, "tuned")
    graph.start()
    tuner.set_frequency(1e9)
    graph.stop()
    graph.wait()
    assert not requests.num_messages()
