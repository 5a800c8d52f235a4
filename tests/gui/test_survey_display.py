# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey display, fed by a real survey."""

import pmt
import pytest
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks.messages import record_to_pdu
from gnuradio.sbldoa.gui.survey.band_view import colour_of
from gnuradio.sbldoa.gui.survey.history import MOST_ENTRIES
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
    voice, beacon = sorted(panel.history.entries, key=lambda entry: entry.angle)
    panel.signals.sortByColumn(0, Qt.AscendingOrder)
    row = panel.signals.visualItemRect(panel.signals.topLevelItem(0))
    QTest.mouseClick(panel.signals.viewport(), Qt.LeftButton, pos=row.center())
    QTest.mouseClick(panel.band, Qt.LeftButton, pos=panel.band.place_of(voice).toPoint())
    below = round(panel.band.areas()[1].center().y())
    for x in (panel.band.place_of(beacon).x(), panel.band.areas()[1].center().x()):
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
    assert column(shown(display), 2) == ["none"] * MOST_ENTRIES
