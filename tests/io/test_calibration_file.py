# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import json
import os
import stat
from pathlib import Path

import numpy as np
import pytest
from gnuradio.sbldoa import Calibration, load_calibration, save_calibration
from hypothesis import given, settings
from hypothesis import strategies as st

from receivers import GAINS, noise

VERSION_1 = Path(__file__).parents[1] / "data" / "calibration-v1.json"
PHASE_FILE, ANTENNA_FILE = "0.5\n0.0\n-2.25\n", "1.0 0.0\n0.5 1.25\n2 -3e-1\n"


def loaded(tmp_path, text):
    path = tmp_path / "étalonnage du matin.cfg"
    path.write_bytes(text.encode())
    return load_calibration(path)


def test_version_1_opens():
    expected = Calibration([1, 0.5j, -2], [0, 7, -12], 915e6, coherence=[0.99, 0.98, 0.97], phase_std=[0.1, 0.2, 0.3])
    assert load_calibration(VERSION_1) == expected


def test_version_2_opens():
    expected = Calibration([1, 0.5j], [0, 7], 915e6, fine_delays=[0, -0.25], bearing=30, kappa=0.5 - 0.125j)
    assert load_calibration(VERSION_1.with_name("calibration-v2.json")) == expected


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.complex_numbers(min_magnitude=1e-9, max_magnitude=1e9), min_size=3, max_size=3),
    st.none() | st.lists(st.integers(-(10**5), 10**5), min_size=3, max_size=3),
    st.none() | st.floats(1, 1e11),
)
def test_saving_and_loading_loses_nothing(tmp_path_factory, gains, delays, frequency):
    path, calibration = tmp_path_factory.getbasetemp() / "saved.json", Calibration(gains, delays, frequency)
    save_calibration(calibration, path)
    assert load_calibration(path) == calibration


def test_a_gr_doa_phase_file_brings_the_channels_into_phase(tmp_path):
    samples = np.outer(GAINS / np.abs(GAINS), noise(np.random.default_rng(0), 8))
    text = "".join(f"{np.angle(samples[0, 0] * row[0].conj())}\n" for row in samples[1:])
    np.testing.assert_allclose(loaded(tmp_path, text).apply(samples), np.tile(samples[0], (4, 1)))


def test_a_gr_doa_antenna_file_has_the_opposite_sign(tmp_path):
    corrections = loaded(tmp_path, ANTENNA_FILE).apply(np.ones((3, 1), complex))
    np.testing.assert_allclose(corrections[:, 0], [1, np.exp(-1.25j) / 0.5, np.exp(0.3j) / 2])


@pytest.mark.parametrize("text", [VERSION_1.read_text(), PHASE_FILE, ANTENNA_FILE], ids=["json", "phase", "antenna"])
@pytest.mark.parametrize(
    "resaved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", " \n\n") + "\n\n",
        lambda text: text.replace(" ", "\t").rstrip(),
    ],
    ids=["byte-order mark", "CRLF", "blank lines", "tabs"],
)
def test_the_way_a_file_was_saved_does_not_matter(tmp_path, text, resaved):
    assert loaded(tmp_path, resaved(text)) == loaded(tmp_path, text)


def test_a_gr_doa_file_may_have_comments(tmp_path):
    assert loaded(tmp_path, "# 2,4 GHz, été\n" + PHASE_FILE.replace("0.0", "0.0 # 2")) == loaded(tmp_path, PHASE_FILE)


def test_delays_may_be_written_with_a_decimal_point(tmp_path):
    assert loaded(tmp_path, VERSION_1.read_text().replace("-12", "-12.0")) == load_calibration(VERSION_1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected JSON"),
        ("0.5\n0,25\n", "line 2 .* not '0,25'"),
        ("0.5\nnan\n", "line 2"),
        ("1 0\n0.5\n", "two on every line"),
        ("1 0\n0 0\n", "channel 1 has a gain of 0"),
        ("35\n-120\n", "line 1 .* radians"),
        ("1 0\n-1.5 0.2\n", "line 2 .* not dB"),
        ('{"global": {}}', "format"),
        (VERSION_1.read_text()[:100], "line"),
        (VERSION_1.read_text().replace('"version": 1', '"version": 3'), "reads up to 2"),
        (VERSION_1.read_text().replace("-12", "null"), "delays"),
        (VERSION_1.read_text().replace("0.5", '"0.5"'), "channel 1"),
        ('{"a":' * 100_000, "recursion"),
        ("0\n" * 600_000, "longer than"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"du matin.cfg is not a usable calibration file: .*{cause}"):
        loaded(tmp_path, text)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "cal.json"
    save_calibration(Calibration(GAINS), path)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space left.*cal\.json"):
        save_calibration(Calibration([1, 1]), path)
    assert load_calibration(path) == Calibration(GAINS)
    assert list(tmp_path.iterdir()) == [path]


def test_saving_keeps_a_link_and_the_files_permissions(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch(0o600)
    link.symlink_to(real)
    save_calibration(Calibration(GAINS), link)
    assert json.loads(real.read_text())["version"] == 2
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
