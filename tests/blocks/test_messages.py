# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""PDUs, records, and the quick way to make the one from results."""

import numpy as np
import pmt
import pytest
from gnuradio.sbldoa import Result, Results
from gnuradio.sbldoa.blocks.estimation.result_pdus import result_pdus, result_records
from gnuradio.sbldoa.blocks.messages import pdu_to_record, record_to_pdu, with_entries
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
    pdus = result_pdus(list(Results.of(batch).groups()), offsets, times, common)
    assert repr(result_records(list(Results.of(batch).groups()), offsets, times, common)) == repr(
        [pdu_to_record(pdu) for pdu in pdus]
    )
    for index, (result, pdu) in enumerate(zip(batch, pdus, strict=True)):
        record = result.as_dict() | common | {"offset": int(offsets[index])}
        record["angles"] = result.angles.astype(np.float32).tolist()
        record |= {"rx_time": [int(times[0][index]), times[1][index]]} if timed else {}
        assert pdu_to_record(pdu) == record
        assert pmt.is_pdu(pdu)
        assert pmt.equal(pdu, record_to_pdu(pdu_to_record(pdu)))
        assert pmt.serialize_str(pdu) == pmt.serialize_str(record_to_pdu(pdu_to_record(pdu)))


@given(without=st.frozensets(st.sampled_from("abcdefgh")))
def test_entries_are_taken_from_a_copy_of_a_pdu_and_never_from_the_original(without):
    record = {"angles": [1.0]} | {key: float(place) for place, key in enumerate("abcdefg")}
    pdu = record_to_pdu(record)
    changed = with_entries(pdu, record, {"z": 9.0}, without)
    assert pmt.is_pdu(changed)
    assert pdu_to_record(changed) == {"z": 9.0} | {key: value for key, value in record.items() if key not in without}
    assert pdu_to_record(pdu) == record


def test_stock_pmt_calls_read_and_edit_a_pdu():
    batch = Results.of([Result(*np.ones((5, 1)))] * 2)
    first, second = result_pdus(list(batch.groups()), np.array([0, 20]), None, {"frequency": 1e9})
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
