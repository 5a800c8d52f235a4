# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import json
import os
import re
import signal

import pytest
from gnuradio.sbldoa.cli import demo
from gnuradio.sbldoa.cli.demo import bearings
from gnuradio.sbldoa.cli.demo import drive as demo_drive
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.core.location.fixes import Fix, Target
from gnuradio.sbldoa.gui import window
from gnuradio.sbldoa.gui.readout import Table
from gnuradio.sbldoa.simulation.drive import Drive
from PyQt5.QtWidgets import QWidget

from places import holds, metres_off


@pytest.fixture
def drawn(monkeypatch):
    """Lets the demo open its window off screen, and collects the lists of emitters that it shows."""
    lists, show_rows = [], Table.show_rows

    def record(table, rows):
        show_rows(table, rows)
        lists.append([" ".join(text for text, _ in row) for row in rows[1:]])

    monkeypatch.setattr(demo, "_has_screen", lambda: True)
    monkeypatch.setattr(Table, "show_rows", record)
    return lists


def test_without_a_screen_it_prints_true_and_estimated_bearings_and_ends(capsys):
    assert main(["demo", "--seed", "5"]) == 0
    out = capsys.readouterr().out
    assert re.search(r"transmissions found.*fixes in all", out, re.DOTALL)
    rows = re.findall(r"^ +(\S+) +(\S+) +([\d.]+)$", out, re.MULTILINE)
    assert [float(row[0]) for row in rows] == [-10.56, 9.7]
    for truth, estimate, error in rows:
        assert float(estimate) == pytest.approx(float(truth), abs=0.05)
        assert 0 < float(error) < 0.2


def test_a_car_with_a_krakensdr_puts_every_transmitter_of_a_busy_band_in_its_place(capsys, tmp_path, monkeypatch):
    """The whole chain: TCP frames, the source, the survey, the station and the locator; then `locate` on the log."""
    located, targets = demo_drive.located, []
    monkeypatch.setattr(demo_drive, "located", lambda *arguments: targets.extend(located(*arguments)) or targets)
    assert main(["demo", "--drive", "--seed", "1", "--log", str(tmp_path / "drive.jsonl")]) == 0
    assert "6 fixes in all" in capsys.readouterr().out
    assert main(["locate", str(tmp_path / "drive.jsonl"), "--format", "jsonl"]) == 0
    from_log = [Fix(**json.loads(line)) for line in capsys.readouterr().out.splitlines()]
    drive, found = Drive(1), [each.fix for each in targets if each.fix]
    assert [fix[:6] for fix in from_log] == [pytest.approx(fix[:6]) for fix in found]
    assert len(found) == len(drive.transmitters)
    for transmitter in drive.transmitters:
        fix = demo_drive.fix_of(transmitter, drive, found)
        assert holds(fix, transmitter.position)
        # Buildings hide the beacon from most of the road, so that only its direction is sharp.
        assert metres_off(fix, transmitter.position) < (fix.major_m / 2 if "beacon" in transmitter.name else 50)


@pytest.mark.parametrize(("lost", "wrong", "status"), [(0, 0, 0), (1, 0, 0), (2, 0, 1), (1, 1, 1), (0, 1, 1)])
def test_a_drive_fails_with_one_wrong_fix_or_two_lost_channels(monkeypatch, capsys, lost, wrong, status):
    drive = Drive(1)
    fixes = [Fix(*each.position, 50, 50, 0, 99, drive.frequency + each.emitter.offset) for each in drive.transmitters]
    far_off = fixes[0]._replace(latitude=fixes[0].latitude + 0.002)
    targets = [Target(fix, *[None] * 7) for fix in fixes[lost:] + [far_off] * wrong]
    monkeypatch.setattr(demo_drive, "located", lambda *_: targets)
    assert main(["demo", "--drive"]) == status
    assert capsys.readouterr().out.count("not found") == max(lost - wrong, 0)


def test_a_town_that_leaves_two_channels_unsettled_is_no_fault_of_the_install():
    assert main(["demo", "--drive", "--seed", "17"]) == 0


def test_wrong_bearings_are_a_failure(monkeypatch, capsys):
    monkeypatch.setattr(bearings, "_estimated_angles", lambda *_: [[-20.0, 9.7]] * 500)
    assert main(["demo"]) == 1
    assert "faulty" in capsys.readouterr().err


def test_a_screen_that_qt_cannot_open_is_left_out(monkeypatch, capsys):
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setenv("QT_QPA_PLATFORM", "no-such-platform")
    assert main(["demo", "--bearings"]) == 0
    assert "cannot open a window" in capsys.readouterr().err


def test_with_a_screen_it_shows_three_tracks(drawn):
    assert main(["demo", "--bearings", "--seconds", "2"]) == 0
    assert any(len(rows) == 3 and re.search(r"−5[45]\.\d+°", " ".join(rows)) for rows in drawn)


@pytest.mark.usefixtures("drawn")
def test_with_a_screen_it_shows_the_survey(monkeypatch):
    shown = []
    monkeypatch.setattr(
        window, "run_in_window", lambda graph, widget, tick, seconds: shown.append((type(widget).__module__, seconds))
    )
    assert main(["demo", "--survey", "--seconds", "200ms"]) == 0
    assert [("survey" in module, seconds) for module, seconds in shown] == [(True, 0.2)]


@pytest.mark.usefixtures("drawn")
def test_its_time_is_up_even_while_another_window_is_open():
    window.application()
    other = QWidget()
    other.show()
    assert main(["demo", "--bearings", "--seconds", "0.1"]) == 0
    assert other.close()


def test_headless_opens_no_window(drawn):
    assert main(["demo", "--bearings", "--headless"]) == 0
    assert not drawn


def test_ctrl_c_closes_the_window(drawn, monkeypatch):
    angles = bearings._moving_angles

    def interrupted(seconds):
        if seconds:
            os.kill(os.getpid(), signal.SIGINT)
        return angles(seconds)

    monkeypatch.setattr(bearings, "_moving_angles", interrupted)
    assert main(["demo", "--bearings"]) == 0


@pytest.mark.parametrize("seconds", ["0", "-1", "1e12"])
def test_bad_seconds_are_refused(capsys, seconds):
    assert main(["demo", "--seconds", seconds]) == 1
    assert "--seconds" in capsys.readouterr().err
