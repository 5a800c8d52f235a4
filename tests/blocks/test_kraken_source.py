# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The KrakenSDR Source against servers on loopback."""

import itertools
import os
import socket
import struct
import threading
import time
from contextlib import contextmanager

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, sbldoa
from gnuradio.sbldoa.io import feed
from gnuradio.sbldoa.io.kraken import client, link, protocol, suite
from gnuradio.sbldoa.io.kraken.loopback import LoopbackKraken

from flowgraphs import finish, post, post_done, wait_until
from kraken_frames import EPOCH_MS, FREQUENCY, NONSENSE, RATE, UNUSABLE, frame, numbered
from receivers import tags_on
from stand_ins.air import AWAY, BEARINGS, HOME
from stand_ins.krakens import FirstGeneration, SecondGeneration

STALE = [frame(numbered(-5), number, late_ms=-3_600_000) for number in (0, 1)]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(feed, "_RETRY_SECONDS", 0.02)
    monkeypatch.setattr(suite, "SETTLING_SECONDS", 0.1)


@contextmanager
def receiving(port, control_port, **settings):
    graph, source = gr.top_block(), sbldoa.kraken_source(port=port, control_port=control_port, **settings)
    sinks = [blocks.vector_sink_c() for _ in range(settings.get("elements", 5))]
    for channel, sink in enumerate(sinks):
        graph.connect((source, channel), sink)
    source.graph = graph
    graph.start()
    try:
        yield source, sinks
    finally:
        graph.stop()
        finish(graph)


def received(frames, usable):
    with LoopbackKraken(STALE + frames) as server, receiving(server.port, server.control_port) as (source, sinks):
        wait_until(lambda: server.finished.is_set() and all(sink.nitems_read(0) >= usable * 2400 for sink in sinks))
    return source, sinks


def tagged(sink, key):
    return [(offset, value) for offset, name, value in tags_on(sink) if name == key]


@contextmanager
def bound():
    """A port of our own, which refuses connections until it listens."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(10)
        yield server, server.getsockname()[1]


def greet(client):
    for request, stale in zip([b"streaming", b"IQDownload"], STALE, strict=True):
        assert client.recv(99) == request
        client.sendall(stale)
    assert client.recv(99) == b"IQDownload"


def test_only_frames_that_hold_bearings_come_out_and_each_gap_is_tagged():
    frames = [frame(numbered(0), 0), frame(numbered(1), 1, late_ms=30), frame(np.empty((5, 0)), 2, kind=1, bits=8)]
    frames += [frame(numbered(-1), 3 + i, **fault) for i, fault in enumerate(UNUSABLE)]
    frames += [frame(numbered(2), 8), frame(numbered(3), 12), frame(numbered(4), 13, late_ms=500)]
    source, sinks = received(frames, 5)
    np.testing.assert_array_equal([sink.data() for sink in sinks], np.hstack([numbered(i) for i in range(5)]))
    starts = {0: 0.0, 4800: 0.008, 7200: 0.012, 9600: 0.513}
    for sink in sinks:
        assert tagged(sink, "rx_time") == [(at, (EPOCH_MS // 1000, pytest.approx(t))) for at, t in starts.items()]
        assert tagged(sink, "rx_rate") == [(at, RATE) for at in starts]
        assert tagged(sink, "rx_freq") == [(at, FREQUENCY) for at in starts]
    assert source.lost_frames == 3


def test_overdrive_is_logged_once_and_tagged_on_its_channels(capfd):
    _, sinks = received([frame(numbered(i), i, overdrive=0b10010 * (i > 0)) for i in range(3)], 3)
    assert [len(tagged(sink, "overdrive")) for sink in sinks] == [0, 2, 0, 0, 2]
    assert "".join(capfd.readouterr()).count("channels [1, 4] are overdriven") == 1


def test_it_tunes_only_when_needed_and_passes_on_nothing_from_before():
    def frames():
        for number in itertools.count():
            time.sleep(0.002)
            tuned = server.frequency or FREQUENCY
            yield frame(np.full((5, 240), tuned / 1e6), number, gain=(server.gains or [0])[0], frequency=tuned)

    with LoopbackKraken(frames()) as server:
        with receiving(server.port, server.control_port, frequency=FREQUENCY) as (source, _):
            wait_until(lambda: source.frames > 2)
        wait_until(lambda: server.requests == [b"q"])
        with receiving(server.port, server.control_port, frequency=146e6, gain=30) as (source, sinks):
            wait_until(lambda: sinks[0].nitems_read(0))
            for command in ({"freq": 1.0}, {"gain": "loud"}, {"rate": 1}, {"freq": 868e6}):
                post(source, "command", pmt.to_pmt(command))
            post_done(source)
            wait_until(lambda: 868 in sinks[0].data())
        wait_until(lambda: len(server.requests) == 7)
    assert [request for request in server.requests if request != b"q"] == [b"INIT", b"GAIN", b"FREQ", b"FREQ", b"EXIT"]
    assert server.gains[:6] == (297, 297, 297, 297, 297, 0)
    assert [value for value, _ in itertools.groupby(sinks[0].data())] == [146, 868]
    assert tagged(sinks[0], "rx_freq")[-1] == (sinks[0].data().index(868), 868e6)


def test_the_bytes_on_the_wire_are_heimdalls_and_a_stop_waits_for_the_frame_under_way():
    whole = frame(numbered(1), 1)
    with bound() as (data, port), bound() as (control, control_port):
        data.listen()
        control.listen()
        with receiving(port, control_port, frequency=146e6) as (source, _), data.accept()[0] as frames:
            greet(frames)
            frames.sendall(frame(numbered(0)))
            with control.accept()[0] as settings:
                assert settings.recv(999) == b"INIT" + bytes(124)
                assert frames.recv(99) == b"IQDownload"  # frames flow while an answer is awaited
                settings.sendall(b"FNSD" + bytes(124))
                frames.sendall(whole)
                assert settings.recv(999) == b"FREQ" + struct.pack("<Q", 146_000_000) + bytes(116)
                settings.sendall(b"FNSD" + bytes(124))
                assert frames.recv(99) == b"IQDownload"
                frames.sendall(whole[:5000])
                source.graph.stop()
                threading.Timer(0.3, frames.sendall, [whole[5000:]]).start()
                assert frames.recv(99) == b"q"
                assert frames.recv(99) == b""  # no reset, so all was read
                assert settings.recv(999) == b"EXIT" + bytes(124)


def test_a_refused_or_cut_connection_is_tried_again_and_a_silent_one_is_kept(capfd, monkeypatch):
    monkeypatch.setattr(link, "_SILENCE_SECONDS", 0.2)
    monkeypatch.setattr(protocol, "PARTING_SECONDS", 0.1)

    def logged(words):
        """Reads the capture's files in place: `readouterr` empties them, and can lose a line written meanwhile."""
        return any(words.encode() in os.pread(stream, 2**20, 0) for stream in (1, 2))

    with bound() as (server, port), receiving(port, port) as (source, sinks):
        wait_until(lambda: logged("refused (is Heimdall running, with out_data_iface_type = eth?); trying again"))
        server.listen()
        with server.accept()[0] as cut:
            greet(cut)
            cut.sendall(frame(numbered(7))[:3000])
        with server.accept()[0] as good:
            greet(good)
            wait_until(lambda: "it sends nothing" in (source.trouble or ""))
            good.sendall(frame(numbered(0)))
            wait_until(lambda: sinks[4].nitems_read(0) == 2400)
    assert logged("it closed the connection")
    assert logged("it sends nothing")
    assert source.failure is None
    np.testing.assert_array_equal(sinks[4].data(), numbered(0)[4])


@pytest.mark.parametrize(("fields", "cause"), [*NONSENSE, ({"channels": 4}, "it has 4 channels, and the array 5")])
def test_a_header_that_makes_no_sense_ends_the_flowgraph(fields, cause):
    with (
        LoopbackKraken([frame(numbered(0), **fields)]) as server,
        receiving(server.port, server.control_port) as (source, sinks),
    ):
        finish(source.graph)
    assert cause in str(source.failure)
    assert not sinks[0].data()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"frequency": 433.92}, "tunes from 24 to 1766 MHz"),
        ({"gain": 207}, "gain in dB must be from 0 to 50"),
        ({"gain": np.nan}, "gain in dB must be from 0 to 50"),
        ({"host": " "}, "host must be"),
        ({"port": 70000}, "port must be"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        sbldoa.kraken_source(**settings)


def test_a_stop_waits_for_a_long_frame_since_heimdall_would_die(monkeypatch):
    monkeypatch.setattr(protocol, "PARTING_SECONDS", 0.05)

    def frames():
        for number in itertools.count():
            time.sleep(0.4 * (number > 2))
            yield frame(numbered(number), number, rate=6000)

    with LoopbackKraken(frames()) as server:
        with receiving(server.port, None) as (source, _):
            wait_until(lambda: source.frames)
        wait_until(lambda: server.requests or server.died)
        assert (server.requests, server.died) == ([b"q"], False)
        with socket.create_connection(("127.0.0.1", server.port)) as hasty:
            hasty.sendall(b"streaming")
        wait_until(lambda: server.died)


def bearings_after(source, sinks, frequency):
    """Of the very first samples at `frequency`."""
    wait_until(lambda: source.frequency == frequency)
    wait_until(lambda: any(value == frequency for _, value in tagged(sinks[-1], "rx_freq")))
    first = next(at for at, value in tagged(sinks[-1], "rx_freq") if value == frequency)
    wait_until(lambda: min(sink.nitems_read(0) for sink in sinks) > first + 4096)
    array = sbldoa.Array.circular(len(sinks), radius_m=0.2, frequency=frequency)
    return sbldoa.estimate(np.array([sink.data()[first : first + 4096] for sink in sinks]), array).angles.tolist()


def test_a_retune_waits_for_the_calibration_under_way():
    with FirstGeneration() as server, receiving(server.port, None, frequency=HOME) as (source, sinks):
        wait_until(lambda: server.has_begun_calibrating)
        source.set_frequency(AWAY)
        assert bearings_after(source, sinks, AWAY) == [pytest.approx(BEARINGS[AWAY], abs=1)]


def test_the_second_generation_is_found_on_its_port_and_never_retuned_too_little_to_calibrate(monkeypatch):
    with bound() as (_, closed), SecondGeneration(8) as server:
        server.frequency = AWAY + 500
        monkeypatch.setattr(client, "_USUAL_PORTS", (closed, server.port))
        with receiving(None, None, frequency=AWAY, gain=49.6, elements=8) as (source, sinks):
            assert bearings_after(source, sinks, AWAY) == [pytest.approx(BEARINGS[AWAY], abs=1)]
            source.set_gain(8.7)
            wait_until(lambda: server.gain == 87 and source.feed.ready)
            server.flags = 0x300
            wait_until(lambda: "press Force Recalibration" in (source.trouble or ""))
    assert server.commands == ["frequency", "frequency", "gain"]


def test_the_second_generation_is_recalibrated_after_its_scanner_has_hopped(monkeypatch):
    monkeypatch.setattr(suite, "SETTLING_SECONDS", 0.1)
    with SecondGeneration() as server:
        server.frequency = server._tuned = AWAY
        server.hop()
        with receiving(server.port, None, frequency=AWAY) as (source, sinks):
            assert bearings_after(source, sinks, AWAY) == [pytest.approx(BEARINGS[AWAY], abs=1)]
    assert server.commands == ["frequency", "frequency"]


def test_a_small_retune_by_another_program_ends_the_second_generations_frames(monkeypatch):
    monkeypatch.setattr(suite, "SETTLING_SECONDS", 0.1)
    monkeypatch.setattr("gnuradio.sbldoa.io.feed.LONG_WAIT", 0.5)
    with SecondGeneration(2) as server, receiving(server.port, None, elements=2) as (source, _):
        wait_until(lambda: source.frames)
        server.change(server.frequency + 500, server.gain)
        wait_until(lambda: "retuned without a calibration" in (source.trouble or ""))
        assert source.frequency == 100e6


def test_packets_that_the_second_generation_drops_in_silence_are_noticed():
    with SecondGeneration(2) as server, receiving(server.port, None, elements=2) as (source, sinks):
        wait_until(lambda: source.frames)
        server.skip = 10
        wait_until(lambda: len(tagged(sinks[0], "rx_time")) > 1 and source.lost_frames > 3)
    assert tagged(sinks[0], "rx_freq")[0] == (0, 100e6)
    assert sum(tagged(sinks[0], "rx_time")[-1][1]) == pytest.approx(time.time(), abs=5)


def test_what_a_late_frame_has_held_up_is_not_passed_on_all_at_once():
    """That would fill a live block's buffers, and make it skip samples that it had time for."""
    resumed = threading.Event()

    def frames():
        yield from [*STALE, frame(numbered(2), 2, rate=8000)]  # of 0.3 s
        resumed.wait(30)
        yield from (frame(numbered(number), number, rate=8000) for number in (3, 4))

    with LoopbackKraken(frames()) as server, receiving(server.port, server.control_port) as (source, sinks):
        wait_until(lambda: sinks[0].nitems_read(0) == 2400)
        time.sleep(0.4)
        with source.flowing:
            resumed.set()
            wait_until(lambda: source.frames == 3)
            began = time.monotonic()
        wait_until(lambda: sinks[0].nitems_read(0) >= 4800)
        assert time.monotonic() - began > 0.1


def test_it_keeps_looking_for_a_frame_that_is_late(monkeypatch):
    """GNU Radio by itself would wait a quarter of a second after each look."""
    looks, take = [], feed.Feed.take
    monkeypatch.setattr(feed.Feed, "take", lambda self: looks.append(time.monotonic()) or take(self))
    with bound() as (_, port), receiving(port, port):
        wait_until(lambda: len(looks) >= 10)
    assert np.median(np.diff(looks)) < 0.25
