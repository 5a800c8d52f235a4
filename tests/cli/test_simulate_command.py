# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import json

import numpy as np
import pytest
import sigmf
from gnuradio import sbldoa
from gnuradio.sbldoa.cli.main import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--angles",
        "--elements 5 --radius-m 0.2 --frequency 433M --angles -120 --signals qpsk --offsets -100k",
        "--elements 10 --angles -10.56 9.7 --coupling 0.9174+0.3577j --alpha 1.2 --gsnr-db 10",
    ],
)
def test_the_recording_is_valid_and_its_truth_is_found(options, capsys):
    assert main(["simulate", "x", "--seed", "1", "--snapshots", "1024", *options.split()]) == 0
    recording = sigmf.sigmffile.fromfile("x")
    recording.validate()
    truth = [annotation["spatial:signal_azimuth"] for annotation in recording.get_annotations()]
    assert recording.get_global_field("sbldoa:scene")["angles"] == truth
    assert "Simulated" in capsys.readouterr().out
    assert main(["estimate", "x", "--format", "jsonl"]) == 0
    assert sorted(json.loads(capsys.readouterr().out)["angles"]) == pytest.approx(truth, abs=0.5)


def test_the_stored_seed_gives_the_samples_again():
    main(["simulate", "x", "--duration", "0.02"])
    seed = sigmf.sigmffile.fromfile("x").get_global_field("sbldoa:scene")["seed"]
    scene = sbldoa.simulation.Scene(sbldoa.Array.linear(8), (-20, 35))
    expected = sbldoa.simulation.simulate(scene, 20_000, seed).samples
    assert np.allclose(sbldoa.open_recording("x").read(), expected, atol=1e-5)


def test_motion_scatter_clipping_and_own_waveforms_reach_scenes_and_bands():
    sim, sweep = sbldoa.simulation, np.exp(1j * np.arange(300) ** 2 / 500)
    sweep.astype(np.complex64).tofile("sweep.cf32")
    common = "--seed 1 --snapshots 900 --speed-m-s 20 --turn-deg-s -5 --k-factor-db 3 --delay-spread 2us"
    common += " --reflection -60 -6 3us --reflection 80 -9 0 --full-scale-db -3"
    paths = [sim.Reflection(-60, -6, 3e-6), sim.Reflection(80, -9)]
    settings = {
        "multipath": sim.Multipath(k_factor_db=3, delay_spread_s=2e-6, reflections=paths),
        "motion": sim.Motion(speed_m_s=20, turn_deg_s=-5),
        "converter": sim.Converter(full_scale_db=-3),
    }
    assert main(f"simulate x {common} --angles 10 --waveforms sweep.cf32".split()) == 0
    scene = sim.Scene(sbldoa.Array.linear(8), [10], waveforms=[sweep], sample_rate=1e6, frequency=915e6, **settings)
    assert np.allclose(sbldoa.open_recording("x").read(), sim.simulate(scene, 900, 1).samples, atol=1e-5)
    assert main(f"simulate y {common} --busy --sparks 60".split()) == 0
    band = sim.busy_band(sbldoa.Array.circular(5, 0.4), 1e6, 915e6, 1, sparks=[sim.Sparks(60, mains_hz=50)], **settings)
    assert np.allclose(sbldoa.open_recording("y").read(), sim.BandSimulator(band, 1).read(900), atol=1e-5)
    for name in "xy":
        sigmf.sigmffile.fromfile(name).validate()


def test_a_recording_is_replaced_only_when_asked():
    assert main(["simulate", "x", "--snapshots", "10"]) == 0
    assert main(["simulate", "x.sigmf-data", "--snapshots", "5"]) == 1
    assert sbldoa.open_recording("x").snapshots == 10
    assert main(["simulate", "x", "--snapshots", "5", "--overwrite"]) == 0
    assert sbldoa.open_recording("x").snapshots == 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--duration 1e300", "disk"),
        ("--snapshots 0", "at least 1"),
        ("--alpha 3", "alpha"),
        ("--offsets 1M", "half"),
        ("--sparks 10", "--busy"),
        ("--delay-spread 1us", "--k-factor-db"),
        ("--waveforms none.npy", "none.npy"),
    ],
)
def test_bad_settings_leave_no_file(options, cause, tmp_path, capsys):
    assert main(["simulate", "x", *options.split()]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
