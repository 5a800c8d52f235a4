# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Compiles every example with grcc and runs it. No test may run a USRP Source: UHD would search the network."""

import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest
import yaml
from gnuradio import sbldoa, uhd
from gnuradio.sbldoa.blocks.messages import read_pdu
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.gui.window import application
from gnuradio.sbldoa.io.kraken.loopback import LoopbackKraken
from gnuradio.sbldoa.simulation import Scene, bearing_errors, simulate
from gnuradio.sbldoa.simulation.drive import Drive
from PyQt5.QtWidgets import QPushButton

import flowgraphs
from kraken_frames import frame
from receivers import MockUsrp
from stand_ins.air import HOME, RATE
from stand_ins.trial import stand_in, trial

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(path.stem for path in (ROOT / "examples").glob("*.grc"))


def load(name):
    return yaml.safe_load((ROOT / "examples" / f"{name}.grc").read_text(encoding="utf-8"))


def edited(name, new_name, **changes):
    """An example under a new name, with the fields of some blocks replaced and their parameters merged."""
    flowgraph = load(name)
    flowgraph["options"]["parameters"]["id"] = new_name
    for block in flowgraph["blocks"]:
        change = changes.get(block["name"], {})
        kept = {} if "id" in change else block["parameters"]
        block.update(change, parameters=kept | change.get("parameters", {}))
    return flowgraph


# From straight ahead, an emitter reaches a line's elements alike, as through a splitter.
SIMULATED_RADIO = {
    "array": "array",
    "angles": "[0]",
    "signals": "'qpsk'",
    "samples_per_symbol": "10",
    "carrier_offsets": "0.2",
    "phase_error_deg": "60",
    "samp_rate": "samp_rate",
    "frequency": "frequency",
    "seed": "1",
}
BITS_TO_FILE = {"id": "blocks_file_sink", "parameters": {"type": "byte", "file": "'bits'", "unbuffered": "True"}}


def with_parameters(name, new_name, **changes):
    return edited(name, new_name, **{block: {"parameters": parameters} for block, parameters in changes.items()})


ON_STAND_INS = {"start_frequency": {"value": str(HOME)}, "array": {"spacing": "0.3"}}
VARIANTS = {
    "kraken_trial": with_parameters(
        "kraken_car", "kraken_trial", frequency={"value": str(HOME)}, array={"radius": "0.2"}
    ),
    "pluto_trial": with_parameters(
        "pluto_receiver", "pluto_trial", radio={"uri": "stand-in", "samp_rate": str(RATE)}, **ON_STAND_INS
    ),
    "bladerf_trial": with_parameters("soapy_receiver", "bladerf_trial", **ON_STAND_INS),
    "extract_left": edited("extract_bpsk", "extract_left", bits=BITS_TO_FILE),
    "extract_right": edited(
        "extract_bpsk", "extract_right", bits=BITS_TO_FILE, bearing={"parameters": {"value": "30"}}
    ),
    "paper_grid": edited("paper_pipeline", "paper_grid", estimator={"parameters": {"method": "grid"}}),
    "usrp_simulated": edited(
        "usrp_receiver",
        "usrp_simulated",
        radio={"id": "sbldoa_array_simulator", "parameters": SIMULATED_RADIO},
        tuner={"parameters": {"usrp": ""}},
    ),
}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The folder with every example's program."""
    folder = tmp_path_factory.mktemp("examples")
    for name, flowgraph in ({name: load(name) for name in EXAMPLES} | VARIANTS).items():
        (folder / f"{name}.grc").write_text(yaml.safe_dump(flowgraph), encoding="utf-8")
    grcc = [sys.executable, shutil.which("grcc"), "-o", folder, *sorted(folder.glob("*.grc"))]
    subprocess.run(grcc, env=os.environ | {"GRC_BLOCKS_PATH": str(ROOT / "grc")}, check=True, timeout=100)
    return folder


@pytest.fixture
def example(compiled, tmp_path, monkeypatch):
    """Makes an example's top block."""
    monkeypatch.syspath_prepend(compiled)
    monkeypatch.chdir(tmp_path)
    application()
    return lambda name, **parameters: runpy.run_path(compiled / f"{name}.py")[name](**parameters)


@contextmanager
def running(*graphs):
    for graph in graphs:
        graph.start()
    try:
        yield
    finally:
        for graph in graphs:
            graph.stop()
            flowgraphs.finish(graph)


def printed_bearings(program, *arguments):
    output = subprocess.check_output([sys.executable, program, *map(str, arguments)], text=True, timeout=60)
    lines = [line for line in output.splitlines() if line.startswith("sample ")]
    return [sorted(map(float, re.findall(r"(\S+) \+-", line))) for line in lines]


def wait_for_display(display, bearings, tolerance=1.0):
    """Wait until the display lists these bearings and no others."""

    def listed():
        application().processEvents()
        cells = [row[1][0] for row in display.qwidget().emitters.rows[1:] if len(row) > 1]
        shown = sorted(float(cell.split("°")[0].replace("−", "-")) for cell in cells)
        return shown == pytest.approx(sorted(bearings), abs=tolerance)

    flowgraphs.wait_until(listed)


def next_records(sink, count):
    first = sink.num_messages()
    flowgraphs.wait_until(lambda: sink.num_messages() >= first + count)
    return flowgraphs.records(sink)[first:]


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_has_a_note_and_grcc_kept_all_its_blocks(compiled, name):
    program = (compiled / f"{name}.py").read_text(encoding="utf-8")
    (note,) = (block for block in load(name)["blocks"] if block["id"] == "note")
    assert len(note["parameters"]["comment"].split()) > 10
    for block in load(name)["blocks"]:
        assert block["id"] in ("note", "snippet") or f"self.{block['name']} = " in program


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_sets_only_parameters_that_our_blocks_have(name):
    """GRC passes over unknown ones in silence."""
    for block in load(name)["blocks"]:
        if block["id"].startswith("sbldoa_"):
            definition = yaml.safe_load((ROOT / "grc" / f"{block['id']}.block.yml").read_text(encoding="utf-8"))
            assert set(block["parameters"]) <= {"comment", *(each["id"] for each in definition["parameters"])}


def test_first_flowgraph(example):
    graph = example("first_flowgraph")
    graph.show()
    application().processEvents()
    assert graph.top_scroll.horizontalScrollBar().maximum() == 0
    with running(graph):
        wait_for_display(graph.display, [-20, 30])
        graph.set_bearing(55)
        wait_for_display(graph.display, [-20, 55])
    graph.hide()


def test_two_stations_find_their_emitter(example):
    graph = example("two_stations")
    with running(graph):
        flowgraphs.wait_until(graph.locator.fixes)
    assert [fix[:2] for fix in graph.locator.fixes()] == [pytest.approx((52.2, 0.12), abs=5e-4)]
    assert "Point" in graph.locator.path.read_text()


@pytest.mark.parametrize("name", ["paper_pipeline", "paper_grid"])
def test_paper_pipeline(compiled, name):
    assert printed_bearings(compiled / f"{name}.py") == [pytest.approx([-10.56, 9.7], abs=0.5)] * 10


@pytest.mark.parametrize(("elements", "spacing"), [(2, 0.5), (4, 0.5), (9, 0.3)])
def test_file_bearings(compiled, tmp_path, elements, spacing):
    capture = tmp_path / "a capture.cf32"
    simulate(Scene(sbldoa.Array.linear(elements, spacing), [25]), 3 * 256 + 7, seed=1).samples.T.tofile(capture)
    arguments = ["--file", capture, "--elements", elements, "--spacing", spacing, "--snapshots", 256]
    assert printed_bearings(compiled / "file_bearings.py", *arguments) == [pytest.approx([25], abs=1)] * 3


def test_music_fails_as_impulses_rise_and_the_estimator_does_not(example):
    def misses(alpha):
        graph = example("impulses_and_music")
        graph.set_alpha(alpha)
        sinks = [flowgraphs.collect(graph, block) for block in (graph.estimator, graph.music)]
        with running(graph):
            wait_for_display(graph.display, [-20, 15])
            flowgraphs.wait_until(lambda: min(sink.num_messages() for sink in sinks) >= 40)
        errors = ([bearing_errors(each["angles"], [-20, 15]) for each in flowgraphs.records(sink)] for sink in sinks)
        return [np.mean(np.abs(each) > 2) for each in errors]

    assert max(misses(alpha=2.0)) < 0.05
    ours, music = misses(alpha=0.8)
    assert ours < 0.05
    assert music > 0.15


def test_usrp_receiver_is_right_once_the_button_has_calibrated_it(example):
    graph = example("usrp_simulated")
    calibrations = flowgraphs.collect(graph, graph.calibrator, "calibration")
    frames = flowgraphs.collect(graph, graph.estimator)
    with running(graph):
        assert next_records(frames, 1)[0]["frequency"] == 915.2e6
        next(each for each in graph.findChildren(QPushButton) if each.text() == "Calibrate").click()
        flowgraphs.wait_until(calibrations.num_messages)
        graph.radio.set_angles([35])
        wait_for_display(graph.display, [35])
        graph.set_gain(graph.gain + 1)
        flowgraphs.wait_until(lambda: next_records(frames, 1)[0].get("uncalibrated"))


def test_usrp_receiver_leaves_retuning_to_the_tuner(compiled):
    program = (compiled / "usrp_receiver.py").read_text(encoding="utf-8")
    retune = re.search(r"def set_frequency\(.*?\n\n", program, re.DOTALL).group()
    assert "self.tuner." in retune
    assert "self.radio." not in retune
    assert program.index("self.radio = ") < program.index("self.tuner = ")


@pytest.mark.parametrize(
    ("name", "radio", "subdev", "connectors"),
    [
        ("usrp_receiver", "twinrx", "A:0 A:1 B:0 B:1", "RX1 RX2 RX1 RX2"),
        ("b210_receiver", "b210", "A:A A:B", "RX2 RX2"),
    ],
)
def test_a_usrp_example_gives_each_channel_its_own_antenna(example, monkeypatch, name, radio, subdev, connectors):
    channels = len(subdev.split())
    usrp = MockUsrp(sbldoa.array_simulator(sbldoa.Array.linear(channels)), radio, channels)
    monkeypatch.setattr(uhd, "usrp_source", lambda address, stream: usrp)
    example(name)
    assert (usrp.settings["subdev"], [*map(usrp.get_antenna, range(channels))]) == (subdev, connectors.split())
    assert usrp.phases_repeat() == (radio == "twinrx")


def test_kraken_car(example, monkeypatch, tmp_path):
    """With a server on loopback for the radio, and a track for gpsd."""
    drive, blocks = Drive(1), (sbldoa.kraken_source, sbldoa.station, sbldoa.map_server)
    frames = (
        frame(samples, number, rate=drive.sample_rate, end_ms=round(1000 * start) + 191)
        for number, (start, samples) in enumerate(drive.captures())
    )
    with LoopbackKraken(frames) as server:
        monkeypatch.setattr(sbldoa, "kraken_source", lambda *given, **_: blocks[0](*given, port=server.port))
        monkeypatch.setattr(sbldoa, "station", lambda name, **_: blocks[1](name, track=drive.route))
        monkeypatch.setattr(sbldoa, "map_server", lambda port, *given, **named: blocks[2](0, *given, **named))
        with running(example("kraken_car")):
            flowgraphs.wait_until(lambda: '"kind":"fix"' in (tmp_path / "fixes.geojson").read_text())
    assert '"compass"' in (tmp_path / "drive.jsonl").read_text()


@pytest.mark.parametrize("kind", ["kraken1", "kraken2", "pluto", "bladerf"])
def test_a_radios_example_gives_the_right_bearing_through_every_mishap(example, kind, switches, monkeypatch):
    blocks = sbldoa.kraken_source, sbldoa.station, sbldoa.map_server
    monkeypatch.setattr(sbldoa, "kraken_source", lambda *given, **_: blocks[0](*given, port=server.port))
    monkeypatch.setattr(sbldoa, "station", lambda name, **_: blocks[1](name))
    monkeypatch.setattr(sbldoa, "map_server", lambda port, *given, **named: blocks[2](0, *given, **named))
    with stand_in(kind, switches, monkeypatch) as server:
        graph = example(kind.rstrip("12") + "_trial")
        sink, source = flowgraphs.collect(graph, graph.survey), graph.kraken if server else graph.radio
        with running(graph):
            if not server:
                assert [(each["angles"], each["uncalibrated"]) for each in next_records(sink, 1)[:1]] == [([], True)]
                next(each for each in graph.findChildren(QPushButton) if each.text() == "Calibrate").click()
                flowgraphs.wait_until(lambda: graph.calibrator.calibration)
            trial(lambda: list(map(read_pdu, flowgraphs.messages(sink))), source, graph.set_frequency, server, switches)


def test_kraken_circle(example):
    graph = example("kraken_circle")
    tracks = flowgraphs.collect(graph, graph.tracker, "tracks")
    graph.set_heading(90)
    with running(graph):
        wait_for_display(graph.display, [130, -60])
        assert sorted(next_records(tracks, 1)[-1]["compass"]) == pytest.approx([30, 220], abs=1)


@pytest.mark.parametrize(("name", "emitter"), [("extract_left", 0), ("extract_right", 1)])
def test_extract_bpsk(compiled, tmp_path, name, emitter):
    """In a process of its own, since the stock Qt sinks crash when the garbage collector frees them."""
    bits, count, sps = tmp_path / "bits", 4000, 4
    with subprocess.Popen([sys.executable, compiled / f"{name}.py"], cwd=tmp_path) as program:
        try:
            flowgraphs.wait_until(lambda: bits.exists() and bits.stat().st_size >= count)
        finally:
            program.kill()
    scene = Scene(sbldoa.Array.linear(4), [-20, 30], samples_per_symbol=sps)
    sent = simulate(scene, sps * count, seed=1).waveforms[emitter, ::sps].real
    received = 2.0 * np.fromfile(bits, np.uint8)[count // 2 : count - 100] - 1  # once the loops have locked
    agreement = abs(np.correlate(sent, received)).max() / len(received)
    assert (1 - agreement) / 2 < 0.002


def loopback_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def test_a_collector_shows_and_logs_two_stations(example, tmp_path):
    east = example("zeromq_station", address=loopback_address())
    west = example("zeromq_station", address=loopback_address(), station="west", bearing=40)
    collector = example("zeromq_collector", east=east.address, west=west.address, log_file="both.csv")
    with running(collector, east, west):
        wait_for_display(collector.east_display, [-25])
        wait_for_display(collector.west_display, [40])
    assert {line.split(",")[0] for line in (tmp_path / "both.csv").read_text().splitlines()[1:]} == {"east", "west"}


def test_record_sweep_gives_what_measure_array_takes(example):
    graph = example("record_sweep")
    button = next(each for each in graph.findChildren(QPushButton) if each.text() == "Record")
    with running(graph):
        for count, bearing in enumerate(range(-180, 180, 60), 1):
            graph.set_bearing(bearing)
            turned = graph.radio.nitems_written(0) + 40_000  # past what the simulator has drawn or is drawing
            flowgraphs.wait_until(lambda turned=turned: graph.recorder.nitems_read(0) > turned)
            button.click()
            flowgraphs.wait_until(lambda count=count: len(graph.recorder.recorded) == count)
    assert main(["measure-array", "sweep.sigmf-meta"]) == 0
    assert sbldoa.load_array("array.json").report.error < 0.3


@pytest.mark.parametrize("name", EXAMPLES)
def test_it_fits_a_window_of_1600_by_1000(name):
    """GRC's canvas is then 1370 by 745, and a block is up to about 200 wide."""
    right, bottom = np.max([block["states"]["coordinate"] for block in load(name)["blocks"]], axis=0)
    assert right <= 1160
    assert bottom <= 700


def test_web_console_serves_the_page_and_the_bearings(example):
    def get(path):
        with closing(HTTPConnection("127.0.0.1", graph.console.port)) as client:
            client.request("GET", path)
            return client.getresponse().read().decode()

    with running(graph := example("web_console", port=0)):
        assert 'id="waterfall"' in get("/")
        flowgraphs.wait_until(lambda: ", Roof, 52.2053" in get("/DOA_value.html"))


def test_a_click_in_the_survey_steers_the_selector(example):
    graph = example("band_survey")
    panel = graph.display.qwidget()

    def voices():
        application().processEvents()
        return [each for each in panel.history.emitters if abs(each.frequency - 433.445e6) < 1e3]

    with running(graph):
        flowgraphs.wait_until(voices)
        panel.band.clicked.emit(voices()[0])
        flowgraphs.wait_until(lambda: graph.selector.channel.offset < 0)
    assert (graph.selector.channel.offset, graph.selector.channel.bandwidth) == pytest.approx((-475e3, 6e3), abs=2e3)
