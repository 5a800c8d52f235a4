# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey display, fed by a real survey."""

import numpy as np
import pmt
import pytest
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks.messages import record_to_pdu
from gnuradio.sbldoa.core.records.decoder import as_record
from gnuradio.sbldoa.core.survey.signals import Picture
from gnuradio.sbldoa.gui.survey.band_view import colour_of
from gnuradio.sbldoa.gui.survey.history import MOST_SHOWN
from gnuradio.sbldoa.gui.window import application
from gnuradio.sbldoa.simulation import Emitter
from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtTest import QTest

import flowgraphs
from bands import CIRCLE, RATE, TUNER, on_the_air

VOICE, BEACON = Emitter("fm", 40e3, 12e3, 25, 20), Emitter("fsk", -60e3, 8e3, 110, 15, 0.05, 0.05, 0.2)


def shown(display):
    display.redraw()
    panel = display.qwidget()
    panel.resize(panel.sizeHint())
    panel.grab()  # lays it out
    return panel


@pytest.fixture(scope="module")
def display():
    application()
    graph, survey, display = gr.top_block(), sbldoa.band_survey(CIRCLE, RATE, TUNER), sbldoa.survey_display(CIRCLE, 0.6)
    flowgraphs.feed(graph, survey, on_the_air(VOICE, BEACON))
    for port in ("angles", "waterfall"):
        graph.msg_connect(survey, port, display, port)
    flowgraphs.run(graph)
    return display


def column(panel, index):
    return [panel.signals.topLevelItem(row).text(index) for row in range(panel.signals.topLevelItemCount())]


def test_the_list_has_a_row_for_each_emitter_and_sorts_by_number(display):
    panel = shown(display)
    assert list(map(float, column(panel, 0))) == pytest.approx([433.86, 433.96], abs=1e-3)
    assert column(panel, 4) == ["3", "1"]
    panel.signals.sortByColumn(2, Qt.AscendingOrder)
    assert [float(text.split("°")[0]) for text in column(panel, 2)] == pytest.approx([25, 110], abs=1)


def test_the_waterfall_is_coloured_by_bearing(display):
    view = shown(display).band
    image, area = view.grab().toImage(), view.areas()[1]
    x = round(area.center().x() + VOICE.offset / RATE * area.width())
    colour = image.pixelColor(x, round(area.center().y()))
    assert colour.hue() == pytest.approx(colour_of(25, CIRCLE.sector).hue(), abs=4)
    assert image.pixelColor(x + 90, round(area.center().y())).value() < 70 < 200 < colour.value()


def test_a_click_in_the_list_or_either_plot_selects_a_channel(display):
    panel, sent = shown(display), []
    panel.selected.connect(lambda *channel: sent.append(channel))
    voice, beacon = sorted(panel.history.emitters, key=lambda emitter: emitter.angle)
    panel.signals.sortByColumn(0, Qt.AscendingOrder)
    row = panel.signals.visualItemRect(panel.signals.topLevelItem(0))
    QTest.mouseClick(panel.signals.viewport(), Qt.LeftButton, pos=row.center())
    QTest.mouseClick(panel.band, Qt.LeftButton, pos=panel.band.place_of(voice.frequency, voice.angle).toPoint())
    below = round(panel.band.areas()[1].center().y())
    for x in (panel.band.place_of(beacon.frequency, beacon.angle).x(), panel.band.areas()[1].center().x()):
        QTest.mouseClick(panel.band, Qt.LeftButton, pos=QPoint(round(x), below))
    assert [offset for offset, _ in sent] == pytest.approx([-60e3, 40e3, -60e3], abs=500)
    assert all(6e3 < bandwidth < 16e3 for _, bandwidth in sent)


def test_other_messages_are_dropped_and_the_list_is_bounded():
    application()
    graph, display = gr.top_block(), sbldoa.survey_display()
    record = {"angles": [], "bandwidth": 1e3, "snr_db": 3.0, "start": 0.0, "duration": 1.0}
    sent = [pmt.PMT_T, record_to_pdu({"angles": [1.0]}), record_to_pdu(record | {"frequency": 1e99, "signal_id": 0})]
    sent += [record_to_pdu(record | {"frequency": 1e4 * index, "signal_id": index}) for index in range(300)]
    _source = flowgraphs.play_messages(graph, display, sent)
    flowgraphs.run(graph)
    assert column(shown(display), 2) == ["none"] * MOST_SHOWN


def test_a_hopper_is_one_row_that_selects_all_its_channels_and_a_slow_beacon_stays_listed():
    application()
    display, sent = sbldoa.survey_display(CIRCLE, span=2), []
    history = display.qwidget().history
    history.add_picture(Picture(219.0, 1.0, TUNER - RATE / 2, TUNER + RATE / 2, *np.zeros((2, 4, 8), np.float32)))
    common = {"angle_std": [0.3], "snr_db": 20.0, "bandwidth": 5e3}
    heard = [(TUNER - 90e3, 10.0 + 50 * pulse, 0.44, 100.0) for pulse in range(5)]
    heard += [(TUNER + 10e3 * (hop * 3 % 8), 219.05 + 0.06 * hop, 0.04, -30.0) for hop in range(15)]
    for frequency, start, duration, angle in heard:
        times = {"start": start, "duration": duration, "rx_time": (1_800_000_000 + int(start), start % 1)}
        history.add_signal(as_record(common | times | {"frequency": frequency, "angles": [angle]}))
    panel = display.qwidget()
    panel.refresh()
    assert column(shown(display), 6) == ["every 50 s", "hops on 8, every 60 ms"]
    assert column(panel, 5) == ["10 s ago", "now"]
    panel.selected.connect(lambda *channel: sent.append(channel))
    QTest.mouseClick(panel.band, Qt.LeftButton, pos=panel.band.place_of(TUNER + 20e3, -30).toPoint())
    assert sent == [pytest.approx((35e3, 76.5e3))]
