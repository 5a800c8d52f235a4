# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import os
import subprocess
import sys
import time

import numpy as np
import pmt
import pytest
from gnuradio import gr, sbldoa
from gnuradio.sbldoa.blocks.messages import record_to_pdu
from gnuradio.sbldoa.core.records.decoder import as_record
from gnuradio.sbldoa.gui import theme
from gnuradio.sbldoa.gui.frame import Frame
from gnuradio.sbldoa.gui.panel import Panel
from gnuradio.sbldoa.gui.window import application
from PyQt5.QtGui import QImage

import flowgraphs

LINE, CIRCLE = sbldoa.Array.linear(4), sbldoa.Array.circular(5, 0.35)


@pytest.fixture(autouse=True)
def _application():
    application()


def record(*angles, std=0.5, **more):
    count = len(angles)
    return {"angles": list(angles), "angle_std": [std] * count, "power_db": [20.0] * count, "noise_db": 0.0, **more}


def frame(*angles, **more):
    return Frame.of(as_record(record(*angles, **more)))


def panel_for(array):
    panel = Panel(span=10)
    panel.set_array(array)
    panel.resize(panel.sizeHint())
    panel.grab()  # lays it out
    return panel


def shown(display, records, port="angles"):
    graph = gr.top_block()
    pdus = [record_to_pdu(each) if isinstance(each, dict) else each for each in records]
    _source = flowgraphs.play_messages(graph, display, pdus, port)
    flowgraphs.run(graph)
    display.redraw()
    display.qwidget().grab()
    return display.qwidget()


def words(table):
    return [" | ".join(text for text, _ in row) for row in table.rows]


def pixels(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format_RGBA8888)
    values = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    return values.reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def places_of(widget, colour):
    """(x, y) of the pixels that are close to a colour."""
    return np.argwhere(abs(pixels(widget) - colour.getRgb()[:3]).max(axis=-1) < 45)[:, ::-1]


def polar_colour(panel, angle, reach=0.9):
    point = panel.polar.point(angle, reach).toPoint()
    return tuple(pixels(panel.polar)[point.y(), point.x()])


BLUE = theme.colour_of(frame(0.0).emitters[0])


@pytest.mark.parametrize(("array", "angle"), [(LINE, 40.0), (LINE, -70.0), (CIRCLE, 130.0), (None, -160.0)])
def test_the_needle_points_clockwise_from_up(array, angle):
    panel = panel_for(array)
    panel.advance(0.0, [frame(angle)])
    centre = panel.polar.point(0, 0)
    right, down = places_of(panel.polar, BLUE).mean(axis=0) - (centre.x(), centre.y())
    assert np.degrees(np.arctan2(right, -down)) == pytest.approx(angle, abs=1)


def test_the_wedge_spans_two_standard_errors():
    panel = panel_for(CIRCLE)
    panel.advance(0.0, [frame(175.0, std=5.0)])
    plain = theme.PLOT.getRgb()[:3]
    assert [polar_colour(panel, angle) != plain for angle in (163, 167, -177, -173)] == [False, True, True, False]


def test_the_usable_sector_follows_the_frequency():
    display = sbldoa.bearing_display(sbldoa.Array.linear(4, spacing_m=0.15, frequency=900e6))
    assert polar_colour(shown(display, [record(frequency=900e6)]), 50) == theme.PLOT.getRgb()[:3]
    panel = shown(display, [record(frequency=1800e6)])
    assert polar_colour(panel, 50) == theme.BACKGROUND.getRgb()[:3]
    assert polar_colour(panel, 20) == theme.PLOT.getRgb()[:3]


def test_the_waterfall_runs_left_to_right_and_newest_first_and_forgets():
    panel = panel_for(LINE)
    for step in range(100):
        panel.advance(step / 10, [frame(step - 50.0)])
    x, y = places_of(panel.waterfall, BLUE).T
    assert np.corrcoef(x, y)[0, 1] < -0.99
    panel.advance(25.0, [])
    assert not len(places_of(panel.waterfall, BLUE))


def test_old_bearings_go_and_the_status_says_why():
    panel = panel_for(LINE)
    panel.advance(0.0, [frame(10.0)])
    panel.advance(5.0, [])
    assert not len(places_of(panel.polar, BLUE))
    assert words(panel.emitters)[1:] == ["none"]
    assert "No frame for 5 s" in words(panel.status)[0]


def test_the_status_line_names_faults_outliers_and_skips():
    faults = {"dead_channels": [2], "inverted_channels": [0], "array_error": 0.4}
    panel = shown(sbldoa.bearing_display(LINE), [record(10.0, outlier_fraction=0.125, skipped=1234, **faults)])
    expected = "Channel 2 dead | Channel 0 inverted | Array error 0.40: calibrate | Outliers 12.5% | Skipped 1,234"
    assert words(panel.status)[0].startswith(expected)
    assert len(places_of(panel.polar, theme.BAD))


def test_a_trackers_pdus_show_ids_and_compass_bearings():
    graph, tracker, display = gr.top_block(), sbldoa.bearing_tracker(heading=350), sbldoa.bearing_display(CIRCLE)
    _source = flowgraphs.play_messages(graph, tracker, [record_to_pdu(record(20.0, -100.0))] * 10)
    graph.msg_connect(tracker, "tracks", display, "angles")
    flowgraphs.run(graph)
    display.redraw()
    rows = [row.split(" | ") for row in words(display.qwidget().emitters)[1:]]
    assert [(row[0], row[2], row[3]) for row in rows] == [("● 1", "20 dB", "10.0°"), ("● 2", "20 dB", "250.0°")]


def test_reflections_and_references_are_drawn_and_named():
    display = sbldoa.bearing_display(LINE, title="<b>Roof</b>", reference_label="MUSIC")
    shown(display, [record(10.0, reflections=[-40.0])])
    panel = shown(display, [{"angles": [55.0]}], port="reference")
    assert words(panel.legend) == ["<b>Roof</b> | - - Reflection | ···· MUSIC"]
    assert len(places_of(panel.polar, theme.REFERENCE))
    assert any(min(polar_colour(panel, -40, reach)) > 100 for reach in np.linspace(0.85, 0.95, 9))


def test_a_flood_is_not_drawn_frame_by_frame_yet_a_lone_burst_shows(monkeypatch):
    display, drawn = sbldoa.bearing_display(LINE), []
    monkeypatch.setattr(display.qwidget().waterfall, "advance", lambda now, frames, references: drawn.extend(frames))
    quiet = [record_to_pdu(record())] * 20_000
    panel = shown(display, [*quiet, record(33.0), *quiet])
    assert len(drawn) < 10
    assert "33.0°" in words(panel.emitters)[1]


def test_it_redraws_by_itself():
    display = sbldoa.bearing_display(LINE)
    graph = gr.top_block()
    _source = flowgraphs.play_messages(graph, display, [record_to_pdu(record(12.0))])
    flowgraphs.run(graph)
    deadline = time.monotonic() + 10
    while "12.0°" not in words(display.qwidget().emitters)[1]:
        assert time.monotonic() < deadline
        application().processEvents()


@pytest.mark.parametrize(
    "bad",
    [
        pmt.intern("hello"),
        record(float("nan")),
        record(5.0, angle_std=[1.0, 2.0]),
        record(5.0, noise_db="loud"),
        record(5.0, dead_channels=3),
    ],
)
def test_a_bad_message_is_dropped(bad):
    display = sbldoa.bearing_display(LINE)
    assert "10.0°" in words(shown(display, [record(10.0), bad]).emitters)[1]
    assert display.failure is None


def test_extreme_values_and_a_tiny_window_can_be_drawn():
    display = sbldoa.bearing_display(sbldoa.Array.linear(4, spacing_m=0.15, frequency=900e6))
    display.qwidget().resize(1, 1)
    panel = shown(display, [record(*[5e13] * 6, std=5e13, frequency=9e14, heading=-9e14)])
    assert words(panel.emitters)[0].startswith("4 of 6")


def test_without_a_screen_it_imports_and_explains_itself():
    script = "from gnuradio import sbldoa; import sys; assert 'PyQt5' not in sys.modules; sbldoa.bearing_display()"
    bare = {key: value for key, value in os.environ.items() if key not in ("DISPLAY", "QT_QPA_PLATFORM")}
    done = subprocess.run([sys.executable, "-c", script], env=bare, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "RuntimeError: bearing_display needs a QApplication" in done.stderr


def test_with_north_up_a_turning_array_leaves_the_needle_and_the_waterfall_still():
    panel = panel_for(LINE)
    panel.north_up = True
    for step in range(80):
        panel.advance(step / 10, [frame(40.0 - step, heading=200.0 + step)])
    needle, centre = places_of(panel.polar, BLUE), panel.polar.point(0, 0)
    right, down = needle.mean(axis=0) - (centre.x(), centre.y())
    assert np.degrees(np.arctan2(right, -down)) % 360 == pytest.approx(240, abs=1)
    assert [polar_colour(panel, angle) == theme.PLOT.getRgb()[:3] for angle in (280, 100)] == [True, False]
    assert np.ptp(places_of(panel.waterfall, BLUE)[:, 0]) < 5
    panel.advance(8.0, [frame(10.0)])
    assert words(panel.legend) == ["No heading: straight ahead is up"]


@pytest.mark.parametrize(
    ("array", "elevation", "last"), [(CIRCLE, 25.0, "25°"), (CIRCLE, 0.0, "0°"), (LINE, 0.0, "dB")]
)
def test_a_planar_array_lists_elevations(array, elevation, last):
    panel = shown(sbldoa.bearing_display(array), [record(10.0, elevations=[elevation])])
    assert words(panel.emitters)[1].split()[-1] == last


def test_a_burst_that_fits_no_bearing_is_not_taken_for_silence():
    quiet = [record(array_error=0.0)] * 100
    panel = shown(sbldoa.bearing_display(LINE), [*quiet, record(array_error=0.5), *quiet])
    assert words(panel.emitters)[1:] == ["A strong signal fits no bearing"]


def test_a_surveys_signals_are_listed_together():
    signals = [record(10.0 * n, signal_id=n, frequency=446e6 + 12.5e3 * n) for n in (0, 1, 0)]
    rows = words(shown(sbldoa.bearing_display(LINE), signals).emitters)[1:]
    assert [row.split()[-1] for row in rows] == ["446.0000", "446.0125"]
