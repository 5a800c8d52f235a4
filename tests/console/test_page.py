# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The page in a real browser, before a receiver with a simulated radio."""

import json
import re
import wave

import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.io.store import Store
from gnuradio.sbldoa.io.web_server import WebServer
from gnuradio.sbldoa.receiver import Phases, Simulator, State, Status
from gnuradio.sbldoa.simulation import Emitter
from links import poor_link
from playwright.sync_api import expect
from stations import CENTRE, MARKUP, simulator, station

from browser import SIZES
from flowgraphs import wait_until

COLOURS = """() => {
  const canvas = document.querySelector("#waterfall"), pen = canvas.getContext("2d");
  return [0.25, 0.5, 0.65].map((at) => [...pen.getImageData(at * canvas.width, 1, 1, 1).data]);
}"""
PLAYED = """
  window.played = [];
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (when) {
    played.push(Math.max(...this.buffer.getChannelData(0)));
    return start.call(this, when);
  };
"""


def go(page, screen):
    tab = page.locator(f"nav [data-screen={screen}]")
    if tab.is_visible():  # a laptop always shows the band
        tab.click()


def row(page, words):
    return page.locator("#emitters li", has_text=words)


def choose(page, words):
    go(page, "band")
    row(page, words).locator(".choose").click()
    go(page, "hunt")
    expect(page.locator("#hunt header h2")).to_contain_text(words)


def overflows(page):
    return page.evaluate("[...document.querySelectorAll('html, section')].some((e) => e.scrollWidth > e.clientWidth)")


def wait_for(page, condition):
    """In Playwright 1.45, `wait_for_function` uses `eval`, which the page forbids."""
    wait_until(lambda: page.evaluate(f"() => {condition}"))


@pytest.mark.parametrize("size", SIZES)
def test_an_emitter_is_seen_chosen_named_and_hidden(visit, size):
    with station() as receiver:
        page = visit(receiver.link, size)
        expect(page.locator("#emitters .how b")).to_have_text(["40° right", "100° left"])
        expect(page.locator("#pill")).to_have_text("All well")
        wait_for(page, f"({COLOURS})()[0][2] > 150")
        right, silence, left = page.evaluate(COLOURS)
        assert (np.argmin(right[:3]), max(silence[:3]) < 90, np.argmin(left[:3])) == (0, True, 2)  # cyan and yellow

        box = page.locator("#scope").bounding_box()
        page.mouse.click(box["x"] + 0.65 * box["width"], box["y"] + box["height"] / 2)
        expect(row(page, "433.930")).to_have_class(re.compile("chosen"))
        choose(page, "433.850")
        expect(page.locator("#angle")).to_have_text("40° right")
        assert page.evaluate("document.querySelector('#needle').angle % 360") == pytest.approx(40, abs=1)
        expect(page.locator("#advice")).to_contain_text("needs the station's position")

        page.click("#name-chosen")
        page.fill("#name", MARKUP)
        page.click("#naming .main")
        expect(page.locator("#hunt header h2")).to_have_text(MARKUP)
        for screen in ("listen", "history", "health", "hunt", "band"):
            go(page, screen)
            assert not overflows(page)
        row(page, "433.930").locator(".name").click()
        page.check("#hide")
        page.click("#naming .main")
        expect(page.locator("#emitters .what b span")).to_have_text([MARKUP])
        page.click("#show-hidden")
        expect(page.locator("#emitters li")).to_have_count(2)
        assert (page.locator("img[src=x]").count(), page.outside) == (0, [])


def test_it_tunes_steps_holds_and_sets_the_gain(visit):
    with station() as receiver:
        page = visit(receiver.link)
        choose(page, "433.850")
        go(page, "band")
        page.click("#radio summary")
        page.fill("#megahertz", "4 33")
        page.click("#tuning .main")
        expect(page.locator("#toast")).to_contain_text("is no frequency")
        page.fill("#megahertz", "434,5")
        page.click("#tuning .main")
        expect(page.locator("#axis")).to_contain_text("434.5")
        go(page, "hunt")
        page.click("text=Tune to it")
        wait_until(lambda: receiver.status.frequency == 433.87e6)

        go(page, "band")
        page.fill("#megahertz", "446")
        page.click("#add-step")
        wait_until(lambda: receiver.status.frequency == 446e6)
        page.fill("#megahertz", "145")
        page.locator("#megahertz").blur()
        expect(page.locator("#radio summary b")).to_have_text("433.87 MHz")
        expect(page.locator("#radio summary b")).to_have_text("446 MHz")
        expect(page.locator("#megahertz")).to_have_value("145")
        go(page, "hunt")
        page.click("text=Tune to it")
        go(page, "band")
        expect(page.locator("#hold")).to_have_attribute("aria-pressed", "true")
        assert (receiver.status.frequency, receiver.settings.frequencies) == (433.87e6, (433.87e6, 446e6))
        page.click("#steps >> text=446")
        wait_until(lambda: receiver.status.frequency == 446e6)
        page.locator("#gain").fill("12")
        expect(page.locator("#radio summary")).to_contain_text("held, of 2 · gain 12 dB")
        page.locator("#steps li", has_text="446").get_by_label("Remove").click()
        wait_until(lambda: receiver.settings.frequencies == (433.87e6,))


def test_it_plays_the_sound_and_saves_it_and_the_samples(visit, tmp_path):
    with station(console={"recordings": tmp_path}) as receiver:
        page = visit(receiver.link)
        page.evaluate(f"() => {{{PLAYED}}}")
        choose(page, "433.930")
        go(page, "listen")
        page.click("#listen .play")
        wait_for(page, "played.filter((peak) => peak > 0.1).length > 5")
        expect(page.locator("#modes")).to_contain_text("Auto: AM")
        for kind, words in (("sound", "Its sound"), ("samples", "All samples")):
            page.click(f"text={words}")
            expect(page.locator("#listen")).to_contain_text(re.compile(f"Saving {kind}: ([1-9]\\d* s|[3-9]\\d\\d ms)"))
            page.click(f"text={words}")
        with page.expect_download() as download:
            page.click("#recordings >> text=.wav")
        with wave.open(str(download.value.path())) as sound:
            assert np.frombuffer(sound.readframes(10**6), "<i2").std() > 1000
        page.on("dialog", lambda dialog: dialog.accept())
        page.locator("#recordings li", has_text=".wav").get_by_label("Delete").click()
        expect(page.locator("#recordings li")).to_have_count(2)
    (meta,) = tmp_path.glob("*.sigmf-meta")
    assert sbldoa.open_recording(meta).elements == 4


class Flaky(Simulator):
    trouble = None

    def poll(self):
        return Status(State.LOST, CENTRE, self.trouble) if self.trouble else super().poll()


def test_a_lost_radio_or_connection_never_looks_like_a_quiet_band(visit):
    with station(simulator([], Flaky)) as receiver:
        page = visit(receiver.link)
        expect(page.locator("#list")).to_contain_text("The band is quiet")
        receiver.radio.trouble = "the cable is out"
        expect(page.locator("#alarm")).to_contain_text("cable is out")
        expect(page.locator("#blind")).to_be_visible()
        expect(page.locator("#list")).not_to_contain_text("quiet")
        receiver.radio.trouble = None
        expect(page.locator("#alarm")).to_be_hidden()
    expect(page.locator("#alarm")).to_contain_text("No connection")
    with station(port=receiver.console.port):
        expect(page.locator("#emitters li")).to_have_count(2)
        expect(page.locator("#alarm")).to_be_hidden()


def test_a_slow_link_still_works_and_a_silent_one_is_noticed(visit):
    with station() as receiver, poor_link(receiver.console.port) as link:
        page = visit(f"http://127.0.0.1:{link.port}/")
        link.rate = 30e3
        receiver.console._desk.on_rows([np.array([1.0, 2.0, 1024]).tobytes() + bytes(4096)] * 160)
        choose(page, "433.850")
        link.is_up.clear()
        expect(page.locator("#alarm")).to_contain_text("No connection")
        link.rate = 1e9
        link.is_up.set()
        expect(page.locator("#alarm")).to_be_hidden()


class Unaligned(Simulator):
    phases = Phases.RANDOM


def test_an_uncalibrated_radio_says_so_and_is_calibrated_in_one_step(visit):
    with station(simulator([Emitter("psk", 20e3, 50e3, 60, 30)], Unaligned), frequencies=[CENTRE]) as receiver:
        page = visit(receiver.link)
        expect(page.locator("#emitters .how b")).to_have_text(["no bearing"])
        page.click("#pill")
        expect(page.locator("#pill")).to_have_text("Calibration")
        page.fill("#beacon", "60")
        page.click("text=With a beacon")
        expect(page.locator("#calibrated")).to_contain_text("°")
        go(page, "band")
        expect(page.locator("#emitters .live .how b")).to_have_text(["60° right"])


def test_elsewhere_than_on_loopback_all_but_watching_needs_the_link(visit, monkeypatch):
    monkeypatch.setattr(WebServer, "is_private", False)
    with station() as receiver:
        address, _, secret = receiver.link.partition("#secret=")
        stranger, owner = visit(address), visit(receiver.link)
        row(stranger, "433.850").locator(".choose").click()
        expect(stranger.locator("#toast")).to_contain_text("needs the secret")
        expect(stranger.locator("#radio")).to_be_hidden()
        choose(owner, "433.930")
        expect(stranger.locator("#angle")).to_have_text("100° left")
        assert secret not in owner.url
        stranger.fill("#secret", secret)
        stranger.click("text=Unlock")
        choose(stranger, "433.850")


def test_history_finds_and_exports_what_was_heard_before_a_restart(visit, tmp_path):
    with Store(tmp_path / "s.db") as store, station(store=store) as receiver:
        page = visit(receiver.link, timezone_id="Asia/Kolkata")
        choose(page, "433.850")
        page.click("#name-chosen")
        page.fill("#name", "=Fox")
        page.click("#naming .main")
        expect(page.locator("#hunt header h2")).to_have_text("=Fox")
    with Store(tmp_path / "s.db") as store, station(simulator([]), store, port=receiver.console.port):
        expect(page.locator("#readings")).to_contain_text("Not heard yet")
        expect(page.locator("#hunt header h2")).to_have_text("=Fox")
        go(page, "history")
        expect(page.locator("#transmissions li")).to_have_count(2)
        page.click("#seek-chosen")
        expect(page.locator("#transmissions li")).to_have_text([re.compile("=Fox.*40° right", re.DOTALL)])
        texts = {}
        for kind in ("CSV", "GeoJSON"):
            with page.expect_download() as download:
                page.click(f"text={kind}")
            texts[kind] = download.value.path().read_text("utf-8-sig")
        assert (len(texts["CSV"].splitlines()), "'=Fox" in texts["CSV"]) == (2, True)
        assert json.loads(texts["GeoJSON"])["features"][0]["properties"]["name"] == "=Fox"
        page.fill("#until", "2020-01-02T00:00")
        page.fill("#since", "2020-01-01T00:00")
        page.click("#search .main")
        expect(page.locator("#found")).to_contain_text("Nothing was recorded then")
