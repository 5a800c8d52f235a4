# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Logs as a power cut leaves them, compressed or piped, and KrakenSDR's own."""

import bz2
import gzip
import io
import json
import lzma
import os
import threading
import tracemalloc

import numpy as np
import pytest
from gnuradio.sbldoa.cli.main import main
from gnuradio.sbldoa.core.location.geodesy import geodesic
from gnuradio.sbldoa.core.records.record import Record
from gnuradio.sbldoa.io.bearing_records import CSV_HEADER, csv_rows, json_line
from gnuradio.sbldoa.io.location.bearing_reader import BearingReader
from hypothesis import given
from hypothesis import strategies as st

from places import HOME, place

WHERE = place(np.linspace(-2e3, 2e3, 60), -1e3)
DRIVE = [
    Record([round(course - 90)], [0.5], offset=0, station="#1", latitude=north, longitude=east, heading=90.0)
    for north, east, course in zip(*np.round(WHERE, 6).tolist(), geodesic(WHERE, HOME)[0].tolist(), strict=True)
]


def kraken_line(record, clockwise=True):
    """As krakensdr_doa writes it, from its own angle, which runs anticlockwise."""
    theta = -record.angles[0] % 360.0
    spectrum = 20 * np.exp(-(((np.arange(360) - theta + 180) % 360 - 180) ** 2) / 200)
    fields = [1800000000436, 360 - theta if clockwise else theta, 4.2, -51.5, 433920000, "UCA", 436, record.station]
    fields += [record.latitude, record.longitude, record.heading, record.heading, "GPS", *"RRRR"]
    return ", ".join([*map(str, fields), *(f"{level:.2f}" for level in spectrum)]) + " \n"


LOGS = {
    "jsonl": ("", list(map(json_line, DRIVE))),
    "csv": (CSV_HEADER, list(map(csv_rows, DRIVE))),
    "kraken": ("", list(map(kraken_line, DRIVE))),
}


def read(text):
    reader = BearingReader(io.StringIO(text), 5.0, None)
    return list(reader), reader.damaged


def taken(records):
    return [(record.latitude, record.longitude, *record.bearings) for record in records]


@pytest.mark.parametrize("kind", LOGS)
def test_each_log_gives_its_records_and_a_station_may_be_called_number_one(kind):
    header, lines = LOGS[kind]
    records, damaged = read(header + "".join(lines))
    assert (taken(records), {record.station for record in records}, damaged) == (taken(DRIVE), {"#1"}, 0)


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize("after", ["", "\n", "\0" * 700, "\0" * 700 + "\n", "\0" * 300_000], ids=len)
@given(at=st.sampled_from([0, 1, 30, 59]), share=st.floats(0.1, 0.9))
def test_a_torn_line_costs_only_itself_even_if_the_next_is_appended_to_it(kind, after, at, share):
    header, lines = LOGS[kind]
    torn = lines[at][: int(share * len(lines[at]))] + after
    records, damaged = read(header + "".join([*lines[:at], torn, *lines[at + 1 :]]))
    assert (taken(records), damaged) == (taken(DRIVE[:at] + DRIVE[at + 1 :]), 1)


@pytest.mark.parametrize("kind", LOGS)
def test_whole_records_beside_nuls_count(kind):
    header, lines = LOGS[kind]
    records, damaged = read(header + "".join([*lines[:9], "\0" * 99, *lines[9:-1], lines[-1].strip(), "\0" * 99]))
    assert (taken(records), damaged) == (taken(DRIVE), 2)


def test_a_newer_run_appended_to_a_torn_csv_and_a_quote_that_never_closes():
    lines = LOGS["csv"][1]
    older = [line.rsplit(",", 2)[0] + "\n" for line in (CSV_HEADER, *lines[:30])]
    records, damaged = read("".join([*older, '"roof, n\n', lines[0][:25], CSV_HEADER, *lines[30:]]))
    assert (taken(records), damaged) == (taken(DRIVE), 2)


def test_a_typed_row_that_nuls_cut_off_is_left_out():
    records, damaged = read("lat,lon,bearing\n1,2,30\n1,2,18\0\0\0\0\n\0\0\0001,3,40\n1,\0005,6\n")
    assert (taken(records), damaged) == ([(1, 2, 30), (1, 3, 40)], 3)


@pytest.mark.parametrize("clockwise", [True, False], ids=["since July 2024", "before"])
def test_a_krakens_bearing_runs_clockwise_whichever_way_it_was_written(clockwise):
    (right, left, unplaced), _ = read(
        "".join(
            kraken_line(DRIVE[0]._replace(angles=[angle], latitude=degrees, longitude=degrees), clockwise)
            for angle, degrees in ((30, 1.0), (-100, 1.0), (0, 0.0))
        )
    )
    assert (right.bearings, left.angles, unplaced.latitude) == ([120], [-100], None)
    assert (right.rx_time, right.frequency, right.power_db) == ((1800000000, 0), 433.92e6, [-51.5])


def located(capsys, name):
    assert main(["locate", str(name), "--format", "jsonl"]) == 0
    out, said = capsys.readouterr()
    fix = json.loads(out)
    assert geodesic((fix["latitude"], fix["longitude"]), HOME)[2] < 15
    return fix["bearings"], said


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize(("suffix", "packer"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_a_compressed_log_gives_the_fix(kind, suffix, packer, tmp_path, capsys):
    header, lines = LOGS[kind]
    (path := tmp_path / f"log{suffix}").write_bytes(packer.compress("".join([header, *lines]).encode()))
    assert located(capsys, path) == (60, "")
    path.write_bytes(b"It is not compressed at all.")
    assert main(["locate", str(path)]) == 1
    assert f"log{suffix}: it cannot be read" in capsys.readouterr().err


def test_a_compressed_log_that_was_cut_short_gives_what_it_holds(tmp_path, capsys):
    (path := tmp_path / "log.gz").write_bytes(gzip.compress("".join(LOGS["jsonl"][1]).encode())[:-60])
    count, said = located(capsys, path)
    assert 50 < count < 60
    assert f"1 damaged line, and the rest is read (line {count + 1}: the compressed file is cut short)" in said


def test_standard_input_is_read_as_it_comes(monkeypatch, capsys):
    reading, writing = os.pipe()

    def write():
        with os.fdopen(writing, "w", encoding="utf-8") as pipe:
            pipe.writelines([*LOGS["jsonl"][1], *["\0" * 100_000] * 200])

    writer = threading.Thread(target=write)
    with os.fdopen(reading, encoding="utf-8") as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        writer.start()
        tracemalloc.start()
        count, said = located(capsys, "-")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    writer.join()
    assert (count, "1 damaged line" in said, peak < 10e6) == (60, True, True)
