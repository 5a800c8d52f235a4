# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A receiver's calibrations and its health, on a simulated radio that does not align its channels."""

import time
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.core.health import Level
from gnuradio.sbldoa.receiver import Frames, Phases, Pluto, Settings, Simulator, Soapy, Source, State, monitor
from gnuradio.sbldoa.simulation import Band, Emitter
from test_receiver import first

from bands import CIRCLE, RATE, TUNER
from flowgraphs import wait_until
from receivers import noise, tone
from stand_ins import air
from stand_ins.trial import replug, stand_in

BAND = Band(CIRCLE, RATE, TUNER, [Emitter("fm", 40e3, 12e3, 25, 30)])
ON_A_LINE = Settings(sbldoa.Array.linear(2, spacing_m=0.3, frequency=air.HOME), [air.HOME], frames=Frames(16_384))


class Unaligned(Simulator):
    phases, identity, band_edges = Phases.STEADY, "../a radio", (TUNER + 1e6,)

    def open(self, graph, settings):
        ports = super().open(graph, settings)
        turns = [blocks.multiply_const_cc(complex(turn)) for turn in air.by_chance(0, len(ports))]
        for port, turn in zip(ports, turns, strict=True):
            graph.connect(port, turn)
        return [(turn, 0) for turn in turns]


def unaligned(**settings):
    return sbldoa.Receiver(Unaligned(BAND, seed=1), Settings(CIRCLE, [TUNER], **settings))


def check(receiver, topic="Calibration"):
    return next((each for each in receiver.health() if each.topic == topic), None)


def test_signals_have_no_bearings_until_one_step_calibrates_and_that_is_kept(data_folder):
    with unaligned() as receiver:
        withheld = first(receiver, lambda _: True)
        assert (withheld.angles, withheld.reflections, withheld.uncalibrated) == ([], [], True)
        assert withheld.frequency == pytest.approx(TUNER + 40e3, abs=3e3)
        assert (receiver.can_calibrate, check(receiver).level) == (True, Level.FAULT)
        receiver.calibrate(25)
        assert first(receiver, lambda record: record.angles).angles == [pytest.approx(25, abs=1)]
        assert "on a transmitter at 25°: the channels' phases were measured to within 0." in check(receiver).sentence
    (kept,) = data_folder.glob("sbldoa/calibrations/*/*.json")

    with unaligned() as receiver:
        assert first(receiver, lambda _: True).angles == [pytest.approx(25, abs=1)]
    receiver = unaligned()
    for offset, level in ((-2e6, Level.GOOD), (-9e6, Level.FAULT), (2e6, Level.FAULT), (0, Level.GOOD)):
        receiver.tune(TUNER + offset)
        assert check(receiver).level is level
    receiver.change(frequencies=[TUNER, TUNER - 2e6])
    with pytest.raises(ValueError, match="calibrate there first"):
        receiver.change(frequencies=[TUNER, TUNER + 2e6])

    moved = Settings(sbldoa.Array.circular(5, radius_m=0.1, frequency=TUNER), [TUNER])
    assert check(sbldoa.Receiver(Unaligned(BAND), moved)).level is Level.FAULT
    kept.write_text("{")
    assert "One that was kept cannot be read" in check(unaligned()).sentence


def test_a_failure_is_told_and_a_retune_ends_a_measurement(data_folder):
    (data_folder / "sbldoa").touch()
    with unaligned(frames=Frames(8192)) as receiver:
        receiver.tune(TUNER + 1e6)
        first(receiver, lambda record: record.frequency != TUNER)
        receiver.calibrate()
        wait_until(lambda: "failed: the channels have no signal in common" in check(receiver).sentence)
        receiver.tune(TUNER)
        first(receiver, lambda record: record.frequency == TUNER)
        receiver.calibrate(25)
        wait_until(lambda: "It cannot be kept in" in check(receiver).sentence)
    receiver = unaligned()
    receiver.calibrate()
    assert "Measuring" in check(receiver).sentence
    receiver.tune(TUNER + 1e3)
    assert "There is no calibration" in check(receiver).sentence


def test_a_user_may_state_that_the_channels_are_aligned():
    with unaligned(aligned=True, frames=Frames()) as receiver:
        assert first(receiver, lambda _: True).uncalibrated is None
        assert (receiver.can_calibrate, check(receiver).level) == (False, Level.GOOD)


@pytest.mark.parametrize(("phases", "level"), [(Phases.REPEATABLE, Level.FAULT), (Phases.STEADY, Level.WARNING)])
def test_a_calibration_belongs_to_its_gain(phases, level, monkeypatch):
    monkeypatch.setattr(Unaligned, "phases", phases)
    monkeypatch.setattr(Unaligned, "set_gain", lambda _, gain: gain)
    with unaligned(gain=-3, frames=Frames(8192)) as receiver:
        receiver.calibrate(25)
        first(receiver, lambda record: record.angles)
        receiver.change(gain=40)
        assert check(receiver).level is level
        first(receiver, lambda record: record.gain_db == 40 and bool(record.angles) == (phases is Phases.STEADY))
        receiver.change(gain=-3)
        assert check(receiver).level is Level.GOOD
    assert [check(unaligned(gain=gain)).level for gain in (-3, 40)] == [Level.GOOD, level]


@pytest.mark.parametrize("radio", [Pluto("stand-in", samp_rate=air.RATE), Soapy("bladerf", samp_rate=air.RATE)])
def test_another_radio_at_the_same_address_does_not_inherit_a_calibration(radio, switches, monkeypatch):
    with stand_in("steady", switches, monkeypatch):
        with sbldoa.Receiver(radio, ON_A_LINE) as receiver:
            receiver.calibrate()
            wait_until(lambda: check(receiver).level is Level.GOOD)
            (switches / "another").touch()
            replug(radio.block, switches)
            wait_until(lambda: "another radio has taken its place" in receiver.status.message)
            assert check(receiver, "Radio").level is Level.FAULT
        assert check(sbldoa.Receiver(radio, ON_A_LINE)).level is Level.FAULT
        (switches / "another").unlink()
        assert check(sbldoa.Receiver(radio, ON_A_LINE)).level is Level.GOOD


def test_a_limesdr_loses_its_calibration_with_its_phases(switches, monkeypatch):
    radio = Soapy("lime", samp_rate=air.RATE, antennas=["LNAW"])

    upsets = lambda: receiver.tune(air.AWAY), lambda: receiver.change(gain=9), lambda: replug(radio.block, switches)

    with (
        stand_in("lime", switches, monkeypatch),
        sbldoa.Receiver(radio, replace(ON_A_LINE, calibration=sbldoa.Calibration(np.ones(2)))) as receiver,
    ):
        (switches / "splitter").unlink()
        assert first(receiver, lambda _: True).uncalibrated  # what was given is from another start
        for upset in upsets:
            wait_until(lambda: receiver.status.state is State.RECEIVING)
            truth = air.BEARINGS[receiver.status.frequency]
            receiver.calibrate(truth)
            first(receiver, lambda record: record.angles)
            upset()
            seen = []
            first(receiver, lambda record, seen=seen: seen.append(record) or record.uncalibrated)
            assert all(each.angles in ([], [pytest.approx(truth, abs=1)]) for each in seen)
            assert check(receiver).level is Level.FAULT
    assert not list(switches.glob("sbldoa/calibrations/*"))


def test_a_calibration_straight_after_a_new_gain_is_measured_at_that_gain(switches, monkeypatch):
    radio = Soapy("lime", samp_rate=air.RATE, antennas=["LNAW"])
    with stand_in("lime", switches, monkeypatch), sbldoa.Receiver(radio, ON_A_LINE) as receiver:
        (switches / "splitter").unlink()
        for gain in (9, 12, 15):
            first(receiver, lambda _: True)
            with radio.block.flowing:
                wait_until(radio.block.feed.has_frame)  # of the old gain
                receiver.change(gain=gain)
                receiver.calibrate(25)
            wait_until(lambda: check(receiver).level is Level.GOOD)
            measured_by = time.time()
            later = first(receiver, lambda record, then=measured_by: sum(record.rx_time) > then + 0.2)
            assert later.angles == [pytest.approx(25, abs=1)]


@pytest.mark.parametrize(
    ("levels", "topic", "words"),
    [
        ([0.3, 0.003, 0.3, 0, 0.1], "Antennas", "do not reach channels 1, 3:"),
        ([0.3, 0.1, 0.3, 0.2, 0.1], "Antennas", "All 5 antennas hear"),
        ([0.3, 0.3, 2, 0.3, 0.3], "Clipping", "overdriven on channel 2,"),
    ],
)
def test_silent_antennas_and_clipping_are_named(levels, topic, words, monkeypatch):
    monkeypatch.setattr(monitor, "_INTERVAL", 0)
    samples = np.outer(levels, tone(0.125, 8192)) + 0.01 * noise(np.random.default_rng(0), 5, 8192)
    samples = samples.view(float).clip(-1, 1).view(complex)
    block = gr.hier_block2("five", gr.io_signature(0, 0, 0), gr.io_signature(5, 5, gr.sizeof_gr_complex))
    for channel, row in enumerate(samples):
        block.connect(blocks.vector_source_c(row.tolist(), True), (block, channel))
    with sbldoa.Receiver(Source(block, RATE), Settings(CIRCLE, frames=Frames(estimates_per_second=1))) as receiver:
        wait_until(lambda: check(receiver, topic))
        assert words in check(receiver, topic).sentence
        assert check(receiver, "Radio").level is Level.GOOD


def test_clipping_is_named_whatever_the_full_scale():
    samples = (np.array([[0.01], [0.3]]) * noise(np.random.default_rng(0), 2, 4096)).view(float).clip(-0.3, 0.3)
    (block := monitor.Monitor(2))._look(samples.view(complex))
    assert ["overdriven on channel 1," in check.sentence for check in block.health() if check.topic == "Clipping"] == [
        True
    ]
