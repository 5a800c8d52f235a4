# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Every format but the particulars of SigMF."""

import struct
import subprocess
import sys
import tracemalloc
import warnings
from contextlib import suppress

import numpy as np
import pytest
import scipy.io.wavfile
from gnuradio.sbldoa import open_recording
from gnuradio.sbldoa.io.recording import open_recordings
from hypothesis import given
from hypothesis import strategies as st

from recording_files import FORMATS, RATE, heard, write_mat, write_npy, write_raw, write_sigmf, write_wav

SAMPLES = heard()


@pytest.fixture(params=FORMATS)
def paths(request, tmp_path):
    return FORMATS[request.param](tmp_path, SAMPLES)


@pytest.mark.filterwarnings("error")
def test_each_format_gives_the_samples_back_in_any_pieces(paths):
    recording = open_recording(paths, elements=4)
    assert (recording.elements, recording.snapshots) == SAMPLES.shape
    assert np.array_equal(recording.read(), SAMPLES)
    assert np.array_equal(recording.read(37, 101), SAMPLES[:, 37:101])
    assert np.array_equal(np.hstack(list(recording.pieces(recording.segments[0], 100))), SAMPLES)
    assert recording.read(500, 9999).shape == (4, 12)
    assert recording.read(600, 700).shape == (4, 0)


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_file_opens_or_gives_a_plain_error(name, tmp_path):
    paths = FORMATS[name](tmp_path, SAMPLES[:, :32])
    whole, rng = paths[0].read_bytes(), np.random.default_rng(1)
    for trial in range(12):
        place = int(rng.integers(min(len(whole), 300)))
        paths[0].write_bytes(whole[:place] + (rng.bytes(2) + whole[place + 2 :]) * (trial % 3 > 0))
        with warnings.catch_warnings(), suppress(ValueError):
            warnings.simplefilter("ignore")
            recording = open_recording(paths, elements=4)
            assert recording.read().shape == (4, recording.snapshots)


@pytest.mark.parametrize("datatype", ["cu8", "ci16_le", "ci24_le", "ci32_le", "cf32_le", "cf64_le"])
def test_wav_sample_types(datatype, tmp_path):
    recording = open_recording(write_wav(tmp_path / "x.wav", SAMPLES, datatype))
    assert np.array_equal(recording.read(), SAMPLES)
    assert recording.samp_rate == RATE


def test_wav_whose_recorder_never_wrote_the_length(tmp_path):
    data = write_wav(tmp_path / "x.wav", SAMPLES).read_bytes()
    (tmp_path / "x.wav").write_bytes(data[:40] + bytes(4) + data[44:])
    assert np.array_equal(open_recording(tmp_path / "x.wav").read(), SAMPLES)


def test_rf64_takes_its_length_from_the_long_header(tmp_path):
    data = write_wav(tmp_path / "x.wav", SAMPLES).read_bytes()
    sizes = b"ds64" + struct.pack("<IQQQI", 28, 0, len(data) - 44, 0, 0)
    (tmp_path / "x.wav").write_bytes(
        b"RF64\xff\xff\xff\xffWAVE" + sizes + data[12:40] + b"\xff" * 4 + data[44:] + bytes(99)
    )
    assert np.array_equal(open_recording(tmp_path / "x.wav").read(), SAMPLES)


def with_data_size(path, size):
    data = path.read_bytes()
    path.write_bytes(data[:40] + struct.pack("<I", size) + data[44:])
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("datatype", ["cu8", "ci16_le"])
@given(stated=st.integers(0, 4095))
def test_wav_whose_length_is_stale_gives_every_sample(tmp_path_factory, datatype, stated):
    path = with_data_size(write_wav(tmp_path_factory.getbasetemp() / "stale.wav", SAMPLES, datatype), stated)
    assert np.array_equal(open_recording(path).read(), SAMPLES)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tail", [b"", b"LIST\3\0\0\0abc", b"LIST\3\0\0\0abc\0id3 \x40\0\0\0" + b"x" * 64])
@pytest.mark.parametrize("wraps", [0, 1, 2])
def test_wav_past_4_gib_gives_every_sample_and_no_later_chunk(wraps, tail, tmp_path):
    path = write_wav(tmp_path / "x.wav", SAMPLES)
    data = path.read_bytes()
    with path.open("r+b") as file:  # the hole takes no room on the disk
        file.seek(44 + (wraps << 32))
        file.write(data[44:] + tail)
    recording = open_recording(path)
    assert recording.snapshots == (wraps << 32) // 16 + 512
    assert np.array_equal(recording.read(recording.snapshots - 512), SAMPLES)


def test_double_precision_is_kept(tmp_path):
    samples = SAMPLES.astype(complex) * 1e-60
    assert np.array_equal(open_recording(write_npy(tmp_path / "x.npy", samples)).read(), samples)


@pytest.mark.parametrize(
    "name", ["raw", "raw files", "rtl_sdr files", "npy", "npy by column", "wav", "sigmf", "sigmf collection"]
)
def test_a_file_cut_short_gives_what_is_whole_and_one_warning(name, tmp_path):
    paths = FORMATS[name](tmp_path, SAMPLES)
    victim = max(tmp_path.glob("*.sigmf-data"), default=paths[-1])
    victim.write_bytes(victim.read_bytes()[:-1])
    with pytest.warns(UserWarning, match="the first 511 snapshots") as caught:
        recording = open_recording(paths, elements=4)
    assert len(caught) == 1
    assert np.array_equal(recording.read(), SAMPLES[:, :511])


def test_channels_of_unequal_length_give_one_warning(tmp_path):
    paths = [write_raw(tmp_path / f"{n}.cf32", row[: 512 - 50 * n]) for n, row in enumerate(SAMPLES)]
    with pytest.warns(UserWarning, match="3.cf32 is shorter") as caught:
        assert np.array_equal(open_recording(paths).read(), SAMPLES[:, :362])
    assert len(caught) == 1


@pytest.mark.parametrize("datatype", ["ci16", "ci8", "cu8"])
@pytest.mark.parametrize("level", [1, 1 / 8])
def test_integers_are_not_taken_for_floats(datatype, level, tmp_path):
    samples = np.round(SAMPLES * level * 128) / 128
    path = write_raw(tmp_path / "usrp_samples.dat", samples, datatype)
    with pytest.raises(ValueError, match="--datatype"):
        open_recording(path, elements=4)
    assert np.array_equal(open_recording(path, elements=4, datatype=datatype).read(), samples)


@pytest.mark.parametrize("scale", [0, 1e-25, 1e25, np.nan])
def test_floats_at_any_scale_are_taken_for_floats(scale, tmp_path):
    path = write_raw(tmp_path / "x.dat", SAMPLES * scale)
    assert np.array_equal(open_recording(path, elements=4).read(), SAMPLES * np.float32(scale), equal_nan=True)


def audio(path, channels):
    scipy.io.wavfile.write(path, 48000, np.zeros((10, channels), np.int16))
    return path


def file_of(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("make", "options", "cause"),
    [
        (lambda at: write_npy(at / "x.npy", SAMPLES.real), {}, "real-valued"),
        (lambda at: write_npy(at / "x.npy", np.array([{}])), {}, "complex ones"),
        (lambda at: write_npy(at / "x.npy", SAMPLES.T), {}, r"\(elements, snapshots\).*transposed"),
        (lambda at: write_npy(at / "x.npy", SAMPLES[:, :10].T), {"elements": 4}, "transposed"),
        (lambda at: write_npy(at / "x.npy", SAMPLES), {"elements": 5}, "4 channels, but 5"),
        (lambda at: write_mat(at / "x.mat", rx=SAMPLES.real), {}, "real-valued"),
        (lambda at: write_mat(at / "x.mat", a=SAMPLES, b=SAMPLES), {}, r"\(a, b\).*--variable"),
        (lambda at: write_mat(at / "x.mat", a=SAMPLES), {"variable": "c"}, "no matrix 'c'"),
        (
            lambda at: file_of(at / "x.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM" + bytes(500)),
            {},
            "cannot be read as HDF5",
        ),
        (lambda at: audio(at / "x.wav", 3), {}, "real-valued"),
        (lambda at: file_of(at / "x.wav", b"words"), {}, "no WAV file"),
        (lambda at: file_of(at / "x.npy", b""), {}, "no .npy file"),
        (lambda at: file_of(at / "x.cf32", b""), {"elements": 4}, "no whole snapshot"),
        (lambda at: write_raw(at / "x.cf32", SAMPLES), {}, "--elements"),
        (lambda at: write_raw(at / "x.f32", SAMPLES), {"elements": 4}, "real-valued"),
        (lambda at: write_raw(at / "x.bin", SAMPLES), {"elements": 4, "datatype": "ci12"}, "'ci12' is unknown"),
        (lambda at: at, {}, "is a folder"),
    ],
)
def test_an_error_names_the_file_and_the_cause(make, options, cause, tmp_path):
    path = make(tmp_path)
    with pytest.raises(ValueError, match=cause) as error:
        open_recording(path, **options)
    assert str(error.value).startswith(str(path))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.npy"):
        open_recording(tmp_path / "gone.npy")


def test_a_short_frame_may_have_more_elements_than_snapshots(tmp_path):
    assert open_recording(write_npy(tmp_path / "x.npy", np.ones((10, 4), complex))).elements == 10
    assert open_recording(write_npy(tmp_path / "x.npy", np.ones((64, 4), complex)), elements=64).elements == 64


def test_a_variable_chooses_the_matrix(tmp_path):
    path = write_mat(tmp_path / "x.mat", a=SAMPLES, b=2 * SAMPLES)
    assert np.array_equal(open_recording(path, variable="b").read(), 2 * SAMPLES)


def test_whole_arrays_are_separate_recordings(tmp_path):
    paths = [write_npy(tmp_path / "a.npy", SAMPLES), write_sigmf(tmp_path / "b", SAMPLES)]
    assert [recording.name for recording in open_recordings(paths)] == list(map(str, paths))
    with pytest.raises(ValueError, match="separate recordings"):
        open_recording(paths)
    with pytest.raises(ValueError, match="holds a whole array"):
        open_recordings([*paths, write_npy(tmp_path / "c.npy", SAMPLES[0])])


@given(start=st.integers(0, 511), count=st.integers(1, 600))
def test_a_span_holds_the_samples_of_its_time(tmp_path_factory, start, count):
    path = write_npy(tmp_path_factory.getbasetemp() / "span.npy", SAMPLES)
    span = open_recording(path, samp_rate=RATE).span(start / RATE, count / RATE)
    assert np.array_equal(span.read(), SAMPLES[:, start : start + count])
    assert float(span.segments[0].time) == span.elapsed(span.segments[0], start) == start / RATE


def test_a_span_needs_a_rate_and_samples(tmp_path):
    path = write_npy(tmp_path / "x.npy", SAMPLES)
    with pytest.raises(ValueError, match="--sample-rate"):
        open_recording(path).span(1)
    with pytest.raises(ValueError, match=r"lasts 0\.512 s"):
        open_recording(path, samp_rate=1000).span(1)


def test_memory_does_not_grow_with_the_file(tmp_path):
    with (tmp_path / "x.cf32").open("wb") as file:
        file.truncate(200_000_000)
    recording = open_recording(tmp_path / "x.cf32", elements=5)
    tracemalloc.start()
    snapshots = sum(piece.shape[1] for piece in recording.pieces(recording.segments[0]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert snapshots == 5_000_000
    assert peak < 40e6


def test_a_file_that_shrinks_while_open_is_an_error(tmp_path):
    recording = open_recording(write_raw(tmp_path / "x.cf32", SAMPLES), elements=4)
    write_raw(tmp_path / "x.cf32", SAMPLES[:, :9])
    with pytest.raises(ValueError, match="became shorter"):
        recording.read()


def test_only_sigmf_input_needs_the_sigmf_library(tmp_path):
    script = """if True:
        import sys
        sys.modules["sigmf"] = None
        from gnuradio.sbldoa.cli.main import main
        assert main(["info", sys.argv[1]]) == main(["simulate", sys.argv[2]]) == 0
        sys.exit(main(["info", sys.argv[2]]))
    """
    command = [sys.executable, "-c", script, write_npy(tmp_path / "x.npy", SAMPLES), tmp_path / "made"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "pip install sigmf" in done.stderr


def test_files_that_a_wildcard_has_shuffled_are_refused(tmp_path):
    samples = np.tile(SAMPLES, (3, 1))
    paths = [write_raw(tmp_path / f"ch{element}.cf32", row) for element, row in enumerate(samples)]
    assert np.array_equal(open_recording(paths).read(), samples)
    assert np.array_equal(open_recording(paths[::-1]).read(), samples[::-1])
    with pytest.raises(ValueError, match=r"ch11.cf32 comes before .*ch2.cf32"):
        open_recording(sorted(paths))


def test_rx_samples_to_files_own_name_for_its_type(tmp_path):
    path = write_raw(tmp_path / "usrp_samples.dat", SAMPLES, "ci16_le")
    assert np.array_equal(open_recording(path, elements=4, datatype="short").read(), SAMPLES)


@pytest.mark.parametrize(
    ("name", "save", "cause"), [("x.csv", np.savetxt, "holds text"), ("x.csv.gz", np.savetxt, "unpack it")]
)
def test_other_formats_are_not_taken_for_raw_samples(name, save, cause, tmp_path):
    save(tmp_path / name, SAMPLES.T)
    with pytest.raises(ValueError, match=cause):
        open_recording(tmp_path / name, elements=4)
