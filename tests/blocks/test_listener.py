# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The listener's sound, in real flowgraphs."""

import gc
import threading
import time
import traceback

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.blocks.listener import AUDIO_RATE
from gnuradio.sbldoa.blocks.support.lifetime import Kept
from gnuradio.sbldoa.blocks.support.tags import radio_tags, tag_outputs
from gnuradio.sbldoa.core.listening.listening import Listening

from flowgraphs import finish, post, run, wait_until

ARRAY, RATE, OFFSET = sbldoa.Array.circular(5, 0.35), 48e3, 10e3


@pytest.fixture(autouse=True)
def _free_the_buffers():
    yield
    gc.collect(1)


def times(seconds=1.0, rate=RATE):
    return np.arange(round(seconds * rate)) / rate


def fm(t, tone=1000, offset=OFFSET, deviation=3000):
    return np.exp(1j * (deviation / tone * np.sin(2 * np.pi * tone * t) + 2 * np.pi * offset * t))


def am(t, tone=1000, offset=OFFSET):
    return (1 + 0.6 * np.sin(2 * np.pi * tone * t)) * fm(t, offset=offset, deviation=0)


def received(*emitters, noise=0.03, array=ARRAY):
    """Of (bearing, waveform) pairs."""
    hiss = np.random.default_rng(0).standard_normal((array.elements, 2 * len(emitters[0][1])), np.float32)
    return sum(array.response([angle]) * wave for angle, wave in emitters) + noise * hiss.view(np.complex64)


class Source(Kept, gr.sync_block):
    """`actions` are (offset, function). Each is called once the listener has had all the samples before it."""

    def __init__(self, samples, tags=(), actions=(), listener=None):
        gr.sync_block.__init__(self, "source", None, [np.complex64] * len(samples))
        self.samples, self.tags, self.actions, self.listener = samples, tags, list(actions), listener

    def work(self, input_items, output_items):
        first = self.nitems_written(0)
        if self.actions and self.actions[0][0] == first:
            reader = self.listener._beamformer
            wait_until(lambda: reader.nitems_read(0) + reader._held >= first)
            self.actions.pop(0)[1]()
        stop = min(first + len(output_items[0]), self.samples.shape[1], *(at for at, _ in self.actions[:1]))
        tag_outputs(self, 1, [tag for tag in self.tags if first <= tag.offset < stop])
        for output, row in zip(output_items, self.samples, strict=True):
            output[: stop - first] = row[first:stop]
        return stop - first or -1


def graph_of(listener, samples, tags=(), actions=()):
    graph, source = gr.top_block(), Source(samples, tags, actions, listener)
    for port in range(len(samples)):
        graph.connect((source, port), (listener, port))
    return graph


def sound_of(listener, samples, tags=(), actions=()):
    pieces = []
    listener.subscribe(pieces.append)
    run(graph_of(listener, samples, tags, actions))
    assert listener.failure is None
    assert {len(piece) for piece in pieces} <= {2 * AUDIO_RATE // 10}
    return np.frombuffer(b"".join(pieces), "<i2") / 32768


def listening(*choice, rate=RATE, array=ARRAY, **options):
    listener = sbldoa.listener(array, rate, **{"live": False} | options)
    listener.choose(*choice)
    return listener


def part(sound, start, stop):
    return sound[round(start * AUDIO_RATE) : round(stop * AUDIO_RATE)]


def sinad(sound, tone=1000):
    power = abs(np.fft.rfft(sound * np.blackman(len(sound)))) ** 2
    rest = abs(np.fft.rfftfreq(len(sound), 1 / AUDIO_RATE) - tone) > 4 * AUDIO_RATE / len(sound)
    return 10 * np.log10(power.sum() / power[rest].sum()) if sound.any() else 0


@pytest.mark.parametrize(
    ("mode", "rate", "bandwidth", "wave"),
    [
        ("nfm", RATE, 12e3, fm),
        ("am", RATE, 8e3, am),
        ("wfm", 400e3, 180e3, lambda t, tone=1000, offset=OFFSET: fm(t, tone, offset, 50e3)),
    ],
)
def test_the_chosen_emitter_is_heard_beside_a_stronger_one_and_its_mode_is_found(mode, rate, bandwidth, wave):
    t, listener = times(0.65, rate), listening(OFFSET, bandwidth, 23, rate=rate)
    sound = part(sound_of(listener, received((20, wave(t)), (50, 2 * wave(t, 620, OFFSET + 300)))), 0.2, 0.6)
    assert listener.mode == mode
    assert sinad(sound) > 28
    assert 0.2 < sound.std() < 0.4


@pytest.mark.parametrize("rate", [62_500, 1e6 / 3, 2.048e6, 10e6])
def test_any_sample_rate_gives_the_same_pitch(rate):
    array, offset = sbldoa.Array.linear(2), -0.37 * rate
    samples = received((20, fm(times(0.32, rate), offset=offset)), array=array)
    sound = sound_of(listening(offset, 12e3, 20, rate=rate, array=array), samples)
    assert len(sound) == 0.3 * AUDIO_RATE
    assert sinad(part(sound, 0.1, 0.3)) > 35


@pytest.mark.parametrize("angle", [None, -120])
def test_an_uncalibrated_array_gives_its_whole_gain_whatever_the_bearing(angle):
    wave, rng = fm(times()), np.random.default_rng(1)
    samples = received((20, wave), noise=0.3) * np.exp(2j * np.pi * rng.random((5, 1)))
    one = sinad(part(sound_of(listening(OFFSET, 12e3), np.tile(samples[0], (5, 1))), 0.4, 0.9))
    assert sinad(part(sound_of(listening(OFFSET, 12e3, angle), samples), 0.4, 0.9)) > one + 6 > 25


def test_without_a_bearing_the_stronger_is_heard():
    t = times()
    samples = received((20, 0.3 * fm(t, 620)), (90, fm(t) * (t > 0.25)))
    assert sinad(part(sound_of(listening(OFFSET, 12e3), samples), 0.5, 0.9)) > 30


def test_another_emitter_on_the_channel_is_not_heard_while_the_chosen_one_pauses():
    t = times(1.25)
    samples = received((20, fm(t) * (abs(t - 0.6) > 0.2)), (55, fm(t, 620)))
    sound = sound_of(listening(OFFSET, 12e3, 22), samples)
    assert not part(sound, 0.43, 0.78).any()
    assert min(sinad(part(sound, 0.15, 0.35)), sinad(part(sound, 0.86, 1.2))) > 25


@pytest.mark.parametrize("mode", ["nfm", "wfm", "am", "tone"])
def test_noise_and_the_receivers_offsets_are_silent(mode):
    rate = 240e3 if mode == "wfm" else RATE
    sound = sound_of(listening(1e3, 12e3, 20, mode, rate=rate), received((0, 0.05 + 0 * times(1.05, rate))))
    assert len(sound) == AUDIO_RATE
    assert not sound.any()


def test_a_large_array_is_silent_in_noise_too():
    array, t = sbldoa.Array.linear(24), times()
    sound = sound_of(listening(OFFSET, 12e3, 20, array=array), received((20, fm(t) * (t > 0.5)), array=array))
    assert not part(sound, 0, 0.49).any()
    assert sinad(part(sound, 0.55, 0.9)) > 30


def test_a_transmission_on_the_centre_frequency_keeps_its_carrier_and_ends_without_a_roar():
    t = times()
    sound = sound_of(listening(0, 8e3, 20), received((20, am(t, offset=0) * (t < 0.6))))
    assert sinad(part(sound, 0.2, 0.55)) > 30
    assert abs(part(sound, 0.55, 0.65)).max() < 1.2 * abs(part(sound, 0.2, 0.55)).max()
    assert not part(sound, 0.63, 0.9).any()


def test_loud_and_soft_speakers_are_heard_alike():
    levels = [
        part(sound_of(listening(OFFSET, 16e3), size * received((0, fm(times(), deviation=deviation)))), 0.6, 0.9).std()
        for size, deviation in [(1e-5, 5000), (1e3, 1500)]
    ]
    assert levels[0] == pytest.approx(levels[1], rel=0.2)


def test_each_weak_pulse_of_a_tag_beeps():
    """A pulse has 13 dB of energy over the noise's density, on each antenna."""
    t, listener = times(1.55), listening(OFFSET + 300, 500, 20)
    pulses = fm(t, deviation=0) * ((t - 0.1) % 0.303 < 0.02)
    sound = sound_of(listener, received((20, pulses), noise=np.sqrt(0.02 * RATE / 20 / 2)))
    beeping = np.convolve(sound != 0, np.ones(1000), "same") > 0
    assert listener.mode == "tone"
    assert np.flatnonzero(np.diff(beeping * 1) > 0) / AUDIO_RATE == pytest.approx(0.09 + 0.303 * np.arange(5), abs=0.02)
    assert abs(np.fft.rfft(sound)).argmax() / 1.5 == pytest.approx(800, abs=20)


def test_strong_pulses_beep_though_they_were_measured_as_wide():
    t, listener = times(), listening(OFFSET, 12e3, 20)
    sound = sound_of(listener, received((20, fm(t, deviation=0) * ((t - 0.13) % 0.5 < 0.02))))
    assert listener.mode == "tone"
    assert part(sound, 0.62, 0.67).std() > 0.1


def test_a_tag_beeps_through_a_voice_on_its_channel():
    t, listener = times(), listening(OFFSET, 2400, 20)
    pulses = fm(t, deviation=0) * ((t - 0.13) % 0.3 < 0.02)
    sound = sound_of(listener, received((20, pulses), (120, fm(t, 1000, OFFSET + 300, 1000))))
    assert listener.mode == "tone"
    assert min(part(sound, at, at + 0.03).std() for at in (0.43, 0.73)) > 0.1
    assert not part(sound, 0.48, 0.7).any()


def test_a_carrier_that_begins_to_speak_is_demodulated():
    t, listener, modes = times(), listening(OFFSET, 300, 20), []
    samples = received((20, np.where(t < 0.4, fm(t, deviation=0), fm(t))))
    sound = sound_of(listener, samples, actions=[(16_000, lambda: modes.append(listener.mode))])
    assert [*modes, listener.mode] == ["tone", "nfm"]
    assert min(sinad(part(sound, 0.1, 0.35), 800), sinad(part(sound, 0.6, 0.9))) > 30


@pytest.mark.parametrize("wave", [fm, am])
def test_a_choice_that_wanders_does_not_click(wave):
    t, listener, rng = times(1.55), listening(OFFSET, 12e3, 20), np.random.default_rng(0)
    choices = rng.normal([OFFSET, 12e3, 20], [500, 1500, 5], (14, 3))
    actions = [(5000 * n, lambda choice=choice: listener.choose(*choice)) for n, choice in enumerate(choices, 1)]
    sound = part(sound_of(listener, received((20, wave(t)), noise=0.003), actions=actions), 0.5, 1.5)
    without_tone = sound[24:] - sound[:-24]
    assert abs(without_tone).max() < 0.01 * abs(sound).max()


@pytest.mark.parametrize("bandwidths", [(12e3, 150e3), (150e3, 12e3)])
def test_a_bandwidth_that_strays_does_not_make_a_voice_a_broadcast(bandwidths):
    listener = listening(OFFSET, bandwidths[0], 20)
    actions = [(34_000, lambda: listener.choose(OFFSET, bandwidths[1], 20))]
    sound = sound_of(listener, received((20, fm(times(1.25)))), actions=actions)
    assert listener.mode == "nfm"
    assert sinad(sound[-6000:]) > 30


def test_a_new_choice_is_heard_at_once_and_changes_and_muting_fade():
    t, listener = times(1.75), listening(OFFSET, 12e3, 20)
    samples = received((20, fm(t, 500)), (80, fm(t, 400, OFFSET + 100)), (-70, fm(t, 600, -OFFSET)), noise=0.003)
    choices = [lambda: listener.choose(OFFSET, 12e3, 80), lambda: listener.choose(-OFFSET, 12e3, -70), listener.mute]
    sound = sound_of(listener, samples, actions=zip([24_500, 48_500, 72_500], choices, strict=True))
    for start, tone in [(0.2, 500), (0.6, 400), (1.1, 600)]:
        assert sinad(part(sound, start, start + 0.25), tone) > 30
    assert abs(np.diff(sound)).max() < 1.2 * 0.5 * 2 * np.pi * 600 / AUDIO_RATE
    assert len(sound) <= 1.5 * AUDIO_RATE
    assert (listener.mode, sound[-2000:].any()) == (None, False)


def test_retunes_and_gaps_are_followed():
    t, centre = times(0.45), 433e6
    samples = received((20, np.hstack([fm(t), fm(t, 620), fm(t, offset=-5e3), fm(t + 0.0003, offset=-5e3)])))
    tunings = [centre, centre + 1e6, centre + 15e3, centre + 15e3]
    tags = [tag for n, tuned in enumerate(tunings) for tag in radio_tags(n * len(t), (n, 0.0), RATE, tuned)]
    sound = sound_of(listening(centre + OFFSET, 12e3, 20), samples, tags)
    pieces = [piece for piece in sound.reshape(-1, AUDIO_RATE // 10) if piece[500:].any()]
    assert len(pieces) == 12
    assert min(sinad(piece[500:]) for piece in pieces) > 25


def test_a_calibration_with_delays_lets_the_bearing_choose():
    t, rng = times(0.75), np.random.default_rng(2)
    gains, delays = np.exp(2j * np.pi * rng.random(5)), np.array([0, 700, 3, 41, 0])
    fine = np.array([0, 0.5, -0.5, 0.4, -0.3])
    late = t - (delays + fine)[:, None] / RATE
    samples = gains[:, None] * (received((20, 0 * t)) + ARRAY.response([20]) * fm(late, offset=15e3))
    samples += gains[:, None] * ARRAY.response([50]) * 2 * fm(late, 620, 15e3)
    listener = listening(15e3, 12e3, 20, calibration=sbldoa.Calibration(gains, delays, fine_delays=fine))
    assert sinad(part(sound_of(listener, samples), 0.2, 0.7)) > 30


def test_the_sound_comes_back_after_samples_that_are_no_numbers():
    samples = received((20, fm(times())))
    samples[1, 3000], samples[:, 5000:5100], samples[2, 6000], samples[:, 9000:20_000] = np.nan, np.inf, 1e30, 0
    assert sinad(part(sound_of(listening(OFFSET, 12e3, 20), samples), 0.55, 0.9)) > 30


def test_nothing_is_worked_out_while_nobody_listens(monkeypatch):
    monkeypatch.setattr(Listening, "__init__", None)
    listener = listening(OFFSET, 12e3)
    listener.subscribe(print)
    listener.unsubscribe(print)
    run(graph_of(listener, received((20, fm(times())))))
    assert (listener.failure, listener.mode) == (None, "nfm")


def test_a_subscriber_that_stalls_does_not_hold_back_a_live_radio():
    listener, release = listening(OFFSET, 12e3, live=True), threading.Event()
    listener.subscribe(lambda piece: release.wait())
    samples = np.tile(received((20, fm(times()))).astype(np.complex64), 10)
    graph = graph_of(listener, samples, actions=[(samples.shape[1] - 1, release.set)])
    run(graph)
    assert release.is_set()


def test_a_source_that_has_nothing_to_give_is_not_kept_waiting(monkeypatch):
    """GNU Radio makes it wait for every reader that is inside `work`, so the listener must not sleep there."""
    sleepers, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: (sleepers.extend(traceback.format_stack()), sleep(seconds)))
    sound_of(listening(OFFSET, 12e3), received((20, fm(times()))))
    assert "_on_rest" in "".join(sleepers)
    assert "general_work" not in "".join(sleepers)


def test_a_computer_that_is_too_slow_leaves_gaps(monkeypatch):
    frame = Listening.frame
    monkeypatch.setattr(Listening, "frame", lambda *arguments: (time.sleep(0.3), frame(*arguments))[1])
    sound = sound_of(listening(OFFSET, 12e3, live=True), received((20, fm(times(0.8)))))
    assert 0 < np.count_nonzero(sound) < 0.45 * AUDIO_RATE


def test_a_subscriber_that_fails_is_dropped_and_the_others_go_on():
    listener, calls = listening(OFFSET, 12e3), []
    listener.subscribe(lambda piece: calls.append(piece) or 1 / 0)
    assert len(sound_of(listener, received((20, fm(times(0.55)))))) == AUDIO_RATE / 2
    assert len(calls) == 1


def test_as_a_stream_block_it_obeys_commands_and_ignores_bad_ones():
    listener, sink = sbldoa.listener(ARRAY, RATE, stream=True, live=False), blocks.vector_sink_f()

    def command():
        for values in ({"angle": 20}, {"frequency": OFFSET, "mode": "am"}, {"mode": "ssb"}, {"mode": "nfm"}):
            post(listener._beamformer, "command", pmt.to_pmt(values))
        wait_until(lambda: listener.mode == "nfm")

    graph = graph_of(listener, received((20, fm(times(0.65)))), actions=[(100, command)])
    graph.connect(listener, sink)
    graph.start()
    finish(graph)
    assert sinad(part(np.array(sink.data()), 0.2, 0.6)) > 30


@pytest.mark.parametrize(
    ("choice", "cause"),
    [((np.nan, 1), "frequency"), ((0, -1), "bandwidth"), ((0, 1, "north"), "angle"), ((0, 1, 0, "ssb"), "mode")],
)
def test_a_bad_choice_is_refused_and_the_last_one_stays(choice, cause):
    listener = listening(OFFSET, 200e3)
    with pytest.raises(ValueError, match=cause):
        listener.choose(*choice)
    assert listener.mode == "wfm"
