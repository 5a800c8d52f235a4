# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""PDUs, records, and the quick way to make the one from results."""

import numpy as np
import pmt
import pytest
from gnuradio.sbldoa import Result, Results
from gnuradio.sbldoa.blocks.estimation.result_pdus import result_pdus
from gnuradio.sbldoa.blocks.messages import amended_pdu, entries, pdu_to_record, read_pdu, record_to_pdu
from gnuradio.sbldoa.core.records.frames import frame_records
from gnuradio.sbldoa.core.records.record import ABSENT, Record
from hypothesis import given
from hypothesis import strategies as st


@st.composite
def results(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    emitters, reflections, taps, *faults = (draw(st.integers(0, 2)) for _ in range(6))
    return Result(
        rng.uniform(-180, 180, emitters),
        *rng.normal(size=(5, emitters)),
        *rng.normal(size=(3, reflections)),
        rng.integers(0, 2, reflections),
        rng.normal(size=2 * taps).view(complex),
        *(rng.integers(0, 256, count) for count in faults),
        *rng.normal(size=4),
    )


@given(batch=st.lists(results(), min_size=1, max_size=8), timed=st.booleans(), named=st.booleans())
def test_quick_pdus_equal_ordinary_ones(batch, timed, named):
    offsets = 2**40 + 20 * np.arange(len(batch))
    times = (offsets // 1000, offsets % 1000 / 1000) if timed else None
    common = {"station": "Zürich offset", "frequency": 4.3392e8, "skipped": 3} if named else {}
    pdus = result_pdus(list(Results.of(batch).groups()), offsets, times, Record((), **common))
    rx_times = list(zip(*(part.tolist() for part in times), strict=True)) if timed else None
    records = frame_records(Results.of(batch), offsets.tolist(), rx_times, Record((), **common))
    for index, (result, pdu) in enumerate(zip(batch, pdus, strict=True)):
        plain = result.as_dict() | common | {"offset": int(offsets[index]), "kind": "frame"}
        plain |= {"rx_time": list(rx_times[index])} if timed else {}
        assert records[index].as_dict() == plain
        assert pdu_to_record(pdu) == plain | {"angles": result.angles.astype(np.float32).tolist()}
        assert pmt.is_pdu(pdu)
        assert serialised_entries(pdu) == serialised_entries(record_to_pdu(records[index]))


def serialised_entries(pdu):
    return {key: pmt.serialize_str(value) for key, value in entries(pmt.car(pdu)).items()}


def test_an_amended_pdu_is_a_copy_that_keeps_the_users_own_entries_as_they_are():
    own = {"note": "fox", "blob": np.arange(3, dtype=np.uint8), "pair": (1, "a"), "table": {"b": 2j}}
    known = {"phase_deg": np.array([5.0]), "heading": 1.0}
    pdu = pmt.cons(pmt.to_pmt(own | known), pmt.init_f32vector(1, [1.0]))
    original, before = serialised_entries(pdu), read_pdu(pdu)
    after = before._replace(angles=[2.0, 3.0], phase_deg=ABSENT, heading=7.0, station="roof")
    changed = amended_pdu(pdu, before, after)
    assert pmt.is_pdu(changed)
    assert read_pdu(changed) == after
    assert [serialised_entries(changed)[key] for key in own] == [original[key] for key in own]
    assert serialised_entries(pdu) == original


def test_an_amended_pdu_loses_a_bearing_that_is_no_number_from_all_its_lists():
    pdu = record_to_pdu({"angles": [np.nan, 4.0], "power_db": [1.0, 2.0]})
    before = read_pdu(pdu)
    plain = pdu_to_record(amended_pdu(pdu, before, before._replace(compass=[14.0])))
    assert (plain["angles"], plain["power_db"], plain["compass"]) == ([4.0], [2.0], [14.0])


def test_pdus_of_one_length_are_not_taken_for_each_other():
    plains = [
        {"angles": [1.0], "station": name, "moving": moving, key: 5.0}
        for name in ("east", "west")
        for moving in (True, False)
        for key in ("start", "speed")
    ]
    assert [pdu_to_record(record_to_pdu(plain)) for plain in 2 * plains] == 2 * plains


def test_stock_pmt_calls_read_and_edit_a_pdu():
    batch = Results.of([Result(*np.ones((5, 1)))] * 2)
    first, second = result_pdus(list(batch.groups()), np.array([0, 20]), None, Record((), frequency=1e9))
    edited = pmt.dict_add(pmt.car(first), pmt.intern("frequency"), pmt.from_double(2e9))
    assert pmt.to_python(edited)["frequency"] == 2e9
    fields = pmt.to_python(pmt.car(second))
    assert (fields["offset"], fields["frequency"], len(fields["reflections"])) == (20, 1e9, 0)


@pytest.mark.parametrize(
    "message",
    [
        pmt.PMT_NIL,
        pmt.intern("hello"),
        pmt.cons(pmt.PMT_NIL, pmt.init_u8vector(1, [1])),
        pmt.cons(pmt.from_long(1), pmt.init_f32vector(1, [1])),
        pmt.cons(pmt.to_pmt({1: 2}), pmt.init_f32vector(1, [1])),
    ],
)
def test_other_messages_are_refused(message):
    with pytest.raises(ValueError, match="expected a"):
        pdu_to_record(message)
