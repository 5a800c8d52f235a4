# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""SigMF as its specification and its users' tools have it."""

import io
import json
import tarfile
import warnings
from fractions import Fraction

import numpy as np
import pytest
import sigmf
from gnuradio.sbldoa import Array, open_recording
from gnuradio.sbldoa.io.recording import open_recordings
from hypothesis import given, settings
from hypothesis import strategies as st

from recording_files import (
    FREQUENCY,
    LINE,
    RATE,
    WAVELENGTH,
    capture,
    encode,
    geometry,
    heard,
    pack,
    write_collection,
    write_sigmf,
)

SAMPLES = heard()
WIDE_TYPES = [f"c{kind}_{order}" for kind in ("f32", "f64", "i16", "i32", "u16", "u32") for order in ("le", "be")]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def assert_is_the_line(recording):
    assert np.array_equal(recording.read(), SAMPLES)
    assert recording.array().positions == pytest.approx(Array.linear(4).positions)


@pytest.mark.parametrize("datatype", ["ci8", "cu8", *WIDE_TYPES])
def test_every_complex_datatype_reads_as_the_library_reads_it(datatype, tmp_path):
    meta = write_sigmf(tmp_path / "x", SAMPLES, datatype)
    assert np.array_equal(sigmf.sigmffile.fromfile(str(meta)).read_samples().T, SAMPLES)
    assert_is_the_line(open_recording(meta))


def test_an_archive_from_the_library(tmp_path):
    fields = {"core:extensions": [{"name": "spatial", "version": "1.1.0", "optional": True}]}
    meta = write_sigmf(tmp_path / "x", SAMPLES, **fields)
    sigmf.sigmffile.fromfile(str(meta)).archive(str(tmp_path / "packed.sigmf"))
    assert_is_the_line(open_recording(tmp_path / "packed"))


@pytest.mark.parametrize(
    "name", ["x", "x.sigmf", "x.sigmf-collection", "x-ch2", "x-ch2.sigmf-meta", "x-ch0.sigmf-data"]
)
def test_a_collection_is_named_by_any_of_its_files(name, tmp_path):
    write_collection(tmp_path / "x", SAMPLES)
    write_collection(tmp_path / "other", -SAMPLES)
    (tmp_path / "broken.sigmf-collection").write_text("{")
    assert_is_the_line(open_recording(tmp_path / name))


@pytest.mark.parametrize("name", ["x.sigmf-collection", "x-ch1.sigmf-data"])
def test_a_collection_without_its_wrapper(name, tmp_path):
    collection = write_collection(tmp_path / "x", SAMPLES)
    collection.write_text(json.dumps(json.loads(collection.read_bytes())["collection"]))
    assert_is_the_line(open_recording(tmp_path / name))


def test_a_wildcard_names_each_recording_once(tmp_path):
    write_collection(tmp_path / "a", SAMPLES)
    write_sigmf(tmp_path / "b", SAMPLES)
    recordings = open_recordings(sorted(tmp_path.iterdir()))
    assert [recording.name for recording in recordings] == [
        f"{tmp_path}/a.sigmf-collection",
        f"{tmp_path}/b.sigmf-meta",
    ]


def test_an_unpacked_archive(tmp_path):
    assert_is_the_line(open_recording(write_collection(tmp_path / "x", SAMPLES, folder="{}")))
    assert_is_the_line(open_recording(tmp_path / "x-ch1" / "x-ch1.sigmf-data"))


def test_large_members_of_a_compressed_archive_are_streamed(tmp_path):
    samples = np.tile(SAMPLES, 300)
    write_collection(tmp_path / "in" / "x", samples, "cf32_le")
    recording = open_recording(pack(tmp_path / "in", tmp_path / "x.sigmf.gz"))
    assert np.array_equal(np.hstack(list(recording.pieces(recording.segments[0], 50_000))), samples)
    assert np.array_equal(recording.read(5, 9), samples[:, 5:9])


def test_an_archive_of_several_arrays_gives_each(tmp_path):
    for name in "ab":
        write_sigmf(tmp_path / "in" / name, SAMPLES)
    recordings = open_recordings(pack(tmp_path / "in", tmp_path / "x.sigmf"))
    assert [recording.name for recording in recordings] == [f"{tmp_path}/x.sigmf/{n}.sigmf-meta" for n in "ab"]


def test_channel_index_orders_the_elements(tmp_path):
    collection = write_collection(tmp_path / "x", SAMPLES, order=[2, 0, 3, 1], pairs=True)
    assert_is_the_line(open_recording(collection))
    collection.unlink()
    assert np.array_equal(open_recording(sorted(tmp_path.iterdir(), reverse=True)).read(), SAMPLES)
    with pytest.raises(ValueError, match="num_elements is 4, but there are 1"):
        open_recording(tmp_path / "x-ch0")


def test_datasets_of_two_channels_make_one_array(tmp_path):
    paths = [
        write_sigmf(
            tmp_path / f"radio{first}",
            SAMPLES[first : first + 2],
            captures=[capture(**geometry(LINE[first : first + 2]))],
            spatial_channel_index=first,
            spatial_num_elements=4,
        )
        for first in (2, 0)
    ]
    assert_is_the_line(open_recording(paths))


def test_a_captures_geometry_wins_over_the_collections(tmp_path):
    def captures(element):
        return [capture(), capture(100, **geometry([(0, LINE[element][1] / 2, 0)])), capture(200)]

    recording = open_recording(write_collection(tmp_path / "x", SAMPLES, captures=captures))
    spacings = [-recording.array(segment).positions[1, 0] for segment in recording.segments]
    assert spacings == pytest.approx([0.5, 0.25, 0.5])


def test_an_aperture_upside_down_is_mirrored(tmp_path):
    meta = write_sigmf(tmp_path / "x", SAMPLES, captures=[capture(spatial_aperture_rotation=180, **geometry())])
    assert open_recording(meta).array().positions == pytest.approx(-Array.linear(4).positions)


def test_an_unknown_point_leaves_no_geometry(tmp_path):
    points = [{"point": [0, 0, 0]}] + [{"unknown": True}] * 3
    meta = write_sigmf(tmp_path / "x", SAMPLES, captures=[capture(spatial_element_geometry=points)])
    assert open_recording(meta).array() is None


def test_phase_offsets_are_taken_out_in_their_own_captures(tmp_path):
    turned = SAMPLES.copy()
    turned[:, :100] *= np.exp(1j * np.radians([0, 40, 80, 120]))[:, None]

    def captures(element):
        return [capture(spatial_phase_offset=40 * element), capture(100)]

    recording = open_recording(write_collection(tmp_path / "x", turned, "cf32_le", captures=captures))
    assert recording.read() == pytest.approx(SAMPLES, abs=1e-6)


def test_segments_carry_time_tuning_and_purpose(tmp_path):
    captures = [
        capture(spatial_calibration={"caltype": "ref", "bearing": {"azimuth": 5}}, **geometry()),
        capture(100, core_datetime="2027-01-01T00:00:00.123456789Z", spatial_aperture_azimuth=270),
        {"core:sample_start": 200, "core:global_index": 1200, "spatial:emitter_bearing": {"azimuth": -7}},
        capture(300, core_frequency=4e8, spatial_calibration=False, spatial_aperture_bearing={"azimuth": 10}),
    ]
    recording = open_recording(write_sigmf(tmp_path / "x", SAMPLES, captures=captures))
    dated = 1798761600 + Fraction("0.123456789")
    assert [(s.start, s.stop, s.frequency, s.heading, s.is_calibration, s.bearing) for s in recording.segments] == [
        (0, 100, FREQUENCY, None, True, 5),
        (100, 200, FREQUENCY, 270, False, None),
        (200, 300, FREQUENCY, None, False, -7),
        (300, 512, 4e8, 10, False, None),
    ]
    assert [(segment.time - dated) * int(RATE) for segment in recording.segments] == [-100, 0, 1100, 1200]
    assert recording.array(recording.segments[3]).positions[1, 0] == pytest.approx(-0.5 * 4e8 / FREQUENCY)
    assert recording.signal_segments() == list(recording.segments[1:])
    assert [(s.start, s.stop) for s in recording.span(150 / RATE, 1100 / RATE).segments] == [(150, 200), (200, 250)]
    with pytest.raises(ValueError, match="several frequencies"):
        open_recording(tmp_path / "x", frequency=1e9)


@pytest.mark.parametrize(
    "text", ["T00:00:01Z", " 00:00:01", "T02:00:01.000+02:00", "T01:30:01+0130", "T00:00:01+00:00Z"]
)
def test_dates_as_recorders_write_them(text, tmp_path):
    meta = write_sigmf(tmp_path / "x", SAMPLES, captures=[capture(core_datetime=f"2027-01-01{text}")])
    assert open_recording(meta).segments[0].time == 1798761601


@settings(max_examples=10)
@given(st.lists(st.sets(st.integers(1, 511), max_size=3), min_size=4, max_size=4))
def test_a_capture_in_any_channel_begins_a_segment(tmp_path_factory, breaks):
    def captures(element):
        return [capture(start) for start in [0, *sorted(breaks[element])]]

    recording = open_recording(write_collection(tmp_path_factory.mktemp("x") / "x", SAMPLES, captures=captures))
    assert [segment.start for segment in recording.segments] == sorted({0}.union(*breaks))
    assert np.array_equal(recording.read(), SAMPLES)


@pytest.mark.parametrize(("offset", "starts"), [(1000, [1000, 1100]), (1000, [0, 100]), (0, [100])])
def test_sample_starts_with_and_without_the_offset(offset, starts, tmp_path):
    meta = write_sigmf(tmp_path / "x", SAMPLES, captures=[capture(s, **geometry()) for s in starts], core_offset=offset)
    recording = open_recording(meta)
    assert [(segment.start, segment.stop) for segment in recording.segments] == [(0, 100), (100, 512)]
    assert_is_the_line(recording)


def test_a_dataset_with_headers_and_a_trailer(tmp_path):
    captures = [capture(core_header_bytes=5, **geometry()), capture(100, core_header_bytes=3)]
    meta = write_sigmf(tmp_path / "x", SAMPLES * 0, captures=captures, core_dataset="x.dat", core_trailing_bytes=70)
    (tmp_path / "x.dat").write_bytes(
        b"HEAD:" + encode(SAMPLES[:, :100]) + b"MID" + encode(SAMPLES[:, 100:]) + bytes(70)
    )
    assert_is_the_line(open_recording(meta))


def test_captures_beyond_the_end_mean_that_it_was_cut_short(tmp_path):
    with pytest.warns(UserWarning, match="cut short"):
        recording = open_recording(write_sigmf(tmp_path / "x", SAMPLES, captures=[capture(), capture(600)]))
    assert [(segment.start, segment.stop) for segment in recording.segments] == [(0, 512)]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: (text + "\n\n  \n").encode(),
        lambda text: text.replace('"core:num_channels": 1', '"core:num_channels": 1.0, "core:hw": 7').encode(),
        lambda text: text.replace('"core:version": "1.2.0"', '"core:offset": null').encode(),
    ],
    ids=["byte-order mark", "UTF-16", "Windows", "blank lines", "slips that do not matter", "null"],
)
def test_metadata_as_editors_save_it(save, tmp_path):
    collection = write_collection(tmp_path / "Mesure d'été 2", SAMPLES)
    for path in [collection, *tmp_path.glob("*.sigmf-meta")]:
        path.write_bytes(save(path.read_text(encoding="utf-8")))
    assert_is_the_line(open_recording(collection))


@pytest.mark.parametrize(
    ("fields", "captures", "cause"),
    [
        ({"core_datatype": "ri16_le"}, None, "real-valued"),
        ({"core_datatype": "cf32_me"}, None, "'cf32_me' is unknown"),
        ({"core_datatype": None}, None, "'core:datatype' is a required"),
        ({"core_num_channels": "4"}, None, "global/core:num_channels"),
        ({"core_num_channels": 1000}, None, "no whole snapshot|1 to 256"),
        ({"core_sample_rate": float("nan")}, None, "core:sample_rate"),
        ({"core_sample_rate": -1}, None, "sample.rate"),
        ({"core_dataset": "gone.dat"}, None, "gone.dat is missing"),
        ({"core_dataset": "up/../x.sigmf-data"}, None, "core:dataset"),
        ({}, [capture(100), capture(0)], "order"),
        ({}, [{}], "core:sample_start"),
        ({}, [capture(core_datetime="yesterday")], "core:datetime"),
        ({}, [capture(core_datetime="2027-13-01T00:00:00Z")], "core:datetime"),
        ({}, [capture(**geometry(LINE[:3]))], "3 points for 4 elements"),
        ({}, [capture(**geometry([(0, 1)] * 4))], "element_geometry/0/point"),
        ({}, [capture(spatial_phase_offset="10")], "spatial:phase_offset"),
        ({}, [{"core:sample_start": 0} | geometry()], "--frequency"),
    ],
)
def test_broken_metadata_names_the_field(fields, captures, cause, tmp_path):
    meta = write_sigmf(tmp_path / "x", SAMPLES, captures=captures, **fields)
    with pytest.raises(ValueError, match=cause) as error:
        open_recording(meta).array()
    assert str(error.value).startswith(str(meta))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "cause"), [('{"global": {,}}', "line 1 column 13"), ("[]", "top level"), ("", "JSON")]
)
def test_metadata_that_is_no_sigmf(text, cause, tmp_path):
    (tmp_path / "x.sigmf-meta").write_text(text)
    with pytest.raises(ValueError, match=cause):
        open_recording(tmp_path / "x")


@pytest.mark.parametrize("lost", ["x-ch1.sigmf-data", "x-ch1.sigmf-meta"])
def test_a_missing_member_is_named(lost, tmp_path):
    collection = write_collection(tmp_path / "x", SAMPLES)
    (tmp_path / lost).unlink()
    with pytest.raises(ValueError, match=f"{lost} is missing"):
        open_recording(collection)


def test_a_dataset_without_metadata_can_be_read_as_raw(tmp_path):
    write_sigmf(tmp_path / "x", SAMPLES, "ci16_le").unlink()
    with pytest.raises(ValueError, match="sigmf-meta is missing"):
        open_recording(tmp_path / "x.sigmf-data", elements=4)
    assert np.array_equal(open_recording(tmp_path / "x.sigmf-data", elements=4, datatype="ci16").read(), SAMPLES)


def test_channels_at_different_frequencies_are_no_array(tmp_path):
    collection = write_collection(tmp_path / "x", SAMPLES, captures=lambda n: [capture(core_frequency=1e8 + 1e6 * n)])
    with pytest.raises(ValueError, match="differ in frequency"):
        open_recording(collection)


def test_an_archive_neither_writes_files_nor_follows_links(tmp_path):
    document = json.loads(write_sigmf(tmp_path / "x", SAMPLES).read_text())
    (tmp_path / "box").mkdir()
    with tarfile.open(tmp_path / "box" / "x.sigmf", "w") as archive:
        meta, link = tarfile.TarInfo("../out.sigmf-meta"), tarfile.TarInfo("../out.sigmf-data")
        meta.size = len(data := json.dumps(document).encode())
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "x.sigmf-data")
        archive.addfile(meta, io.BytesIO(data))
        archive.addfile(link)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(ValueError, match=r"out\.sigmf-data is missing"):
        open_recording(tmp_path / "box" / "x.sigmf")
    assert set(tmp_path.rglob("*")) == before


QUICK = {".gz": {"compresslevel": 1}, ".xz": {"preset": 0}}


def cut_archive(folder, path, share):
    """With its metadata first, as `tar` writes it when the files are named in that order."""
    with tarfile.open(
        path, "w" if path.suffix == ".sigmf" else f"w:{path.suffix[1:]}", **QUICK.get(path.suffix, {})
    ) as archive:
        for file in sorted(folder.iterdir(), key=lambda file: (file.suffix == ".sigmf-data", file.name)):
            archive.add(file, file.name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size) // 512 * 512])
    return path


@pytest.mark.parametrize(
    ("suffix", "snapshots"), [(".sigmf", 10_000), (".sigmf.xz", 10_000), (".sigmf.gz", 10_000), (".sigmf.gz", 140_000)]
)
@pytest.mark.parametrize(("write", "least"), [(write_sigmf, 0.8), (write_collection, 0.4)])
def test_a_tar_archive_cut_short_gives_what_it_holds(write, least, snapshots, suffix, tmp_path):
    samples = heard(snapshots=snapshots)
    write(tmp_path / "in" / "x", samples, "cf32_le")
    with pytest.warns(UserWarning, match="cut short|shorter") as warned:
        recording = open_recording(cut_archive(tmp_path / "in", tmp_path / f"x{suffix}", 0.9))
    assert len(warned) == 1
    assert least < recording.snapshots / samples.shape[1] < 1
    assert np.array_equal(recording.read(), samples[:, : recording.snapshots])


def test_an_archive_that_has_lost_a_whole_element_is_refused(tmp_path):
    write_collection(tmp_path / "in" / "x", heard(snapshots=50_000))
    with pytest.raises(ValueError, match=r"cut short \(x-ch3.sigmf-data is lost"):
        open_recording(cut_archive(tmp_path / "in", tmp_path / "x.sigmf", 0.7))


@pytest.mark.parametrize("suffix", [".sigmf", ".sigmf.gz", ".sigmf.zip"])
def test_an_archive_cut_short_says_so(suffix, tmp_path):
    write_sigmf(tmp_path / "in" / "x", SAMPLES)
    archive = pack(tmp_path / "in", tmp_path / f"x{suffix}")
    archive.write_bytes(archive.read_bytes()[:2500])
    with pytest.raises(ValueError, match="damaged or cut short"):
        open_recording(archive)


@pytest.mark.parametrize("suffix", [".sigmf.gz", ".sigmf.xz", ".sigmf.bz2", ".sigmf.zip"])
def test_no_flipped_bit_in_an_archive_gives_other_samples(suffix, tmp_path):
    write_sigmf(tmp_path / "in" / "x", SAMPLES)
    archive = pack(tmp_path / "in", tmp_path / f"x{suffix}")
    whole, rng, refusals = archive.read_bytes(), np.random.default_rng(0), []
    for place in [*rng.integers(len(whole), size=60), *range(-40, 0)]:
        data = bytearray(whole)
        data[place] ^= 1 << rng.integers(8)
        archive.write_bytes(data)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                recording = open_recording(archive)
        except ValueError as error:
            refusals.append(str(error))
        else:
            assert_is_the_line(recording)
    assert sum("damaged" in refusal for refusal in refusals) > 50


def test_a_damaged_header_does_not_hide_the_rest_of_a_tar_archive(tmp_path):
    for name in "ab":
        write_sigmf(tmp_path / "in" / name, SAMPLES)
    archive = pack(tmp_path / "in", tmp_path / "x.sigmf")
    with tarfile.open(archive) as members:
        third = members.getmembers()[2].offset
    with archive.open("r+b") as file:
        file.seek(third)
        file.write(b"junk")
    with pytest.raises(ValueError, match="damaged"):
        open_recordings(archive)


@pytest.mark.parametrize("spell", [str.upper, lambda name: name.replace("sigmf", "SigMF")])
@pytest.mark.parametrize(
    ("write", "name"),
    [
        (write_sigmf, "x"),
        (write_sigmf, "x.sigmf-meta"),
        (write_sigmf, "x.sigmf-data"),
        (write_collection, "x.sigmf-collection"),
        (write_collection, "x-ch1.sigmf-data"),
    ],
)
def test_names_in_capitals(write, name, spell, tmp_path):
    write(tmp_path / "in" / "x", SAMPLES)
    for path in list((tmp_path / "in").iterdir()):
        path.rename(path.with_name(spell(path.name)))
    assert_is_the_line(open_recording(tmp_path / "in" / spell(name)))
    assert_is_the_line(open_recording(pack(tmp_path / "in", tmp_path / "x.sigmf").rename(tmp_path / "X.SIGMF")))


def at_heights(*heights):
    return geometry([(ahead, left, up) for (ahead, left, _), up in zip(LINE, heights, strict=True)])


def test_an_array_that_is_level_to_a_few_millimetres_is_used(tmp_path):
    captures = [capture(spatial_aperture_bearing={"elevation": 0.0}, **at_heights(2, 2.004, 2, 1.997))]
    assert_is_the_line(open_recording(write_sigmf(tmp_path / "x", SAMPLES, captures=captures)))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (at_heights(0, 0.2, 0, 0.2), "height by 0.2 m.*--positions-m '0,0 -0.3454,0 "),
        (geometry([(0, 0, 0), (0, 0.3, 0), (0, 0, 0.3), (0, 0.3, 0.3)]), "height by 0.3 m.*one horizontal row"),
        (geometry() | {"spatial:aperture_rotation": 90}, "height by 1.04 m"),
        (
            geometry([(0, 0, 0), (0, 0.3, 0), (0.3, 0, 0), (0.3, 0.3, 0)])
            | {"spatial:aperture_bearing": {"elevation": 30}},
            "height by 0.15 m",
        ),
    ],
)
def test_elements_at_different_heights_are_refused(fields, cause, tmp_path):
    recording = open_recording(write_sigmf(tmp_path / "x", SAMPLES, captures=[capture(**fields)]))
    with pytest.raises(ValueError, match=cause):
        recording.array()


@pytest.mark.parametrize(("distance", "height"), [(1e4, 0), (3, 0), (3, 2)])
def test_a_calibration_antennas_place_gives_its_bearing_and_its_curved_wave(distance, height, tmp_path):
    antenna = [distance * np.cos(np.radians(25)), -distance * np.sin(np.radians(25)), height]
    reference = {"caltype": "ref", "cal_geometry": {"point": antenna}}
    recording = open_recording(
        write_sigmf(tmp_path / "x", SAMPLES, captures=[capture(spatial_calibration=reference, **geometry())])
    )
    (segment,) = recording.segments
    assert segment.bearing == pytest.approx(25)
    paths = np.linalg.norm(np.subtract(LINE, antenna), axis=1)
    straightened = np.exp(-2j * np.pi * paths / WAVELENGTH) / paths / recording.curvature(segment, FREQUENCY)
    assert straightened / straightened[0] == pytest.approx(Array.linear(4).steering(25))


def test_a_captures_location_wins_over_the_recordings(tmp_path):
    def point(*coordinates):
        return {"type": "Point", "coordinates": list(coordinates)}

    captures = [
        capture(),
        capture(100, core_geolocation=point(-3.2, 56, 40)),
        capture(200, core_geolocation=point(0, 0)),
    ]
    recording = open_recording(
        write_sigmf(tmp_path / "x", SAMPLES, captures=captures, core_geolocation=point(151, -34))
    )
    assert [segment.location for segment in recording.segments] == [(-34, 151), (56, -3.2), (-34, 151)]
    with pytest.warns(UserWarning, match="core:geolocation is ignored"):
        swapped = open_recording(write_sigmf(tmp_path / "x", SAMPLES, core_geolocation=point(-34, 151)))
    assert swapped.segments[0].location is None
