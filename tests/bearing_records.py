# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Random records, for property-based tests."""

from gnuradio.sbldoa.core.records.record import FIELDS, PER_EMITTER, Kind, Record, Type
from hypothesis import strategies as st

NUMBER = st.floats(-(2.0**44), 2.0**44, width=32)
INDEX = st.integers(-(2**31), 2**31 - 1)
VALUES = {
    Type.NUMBER: NUMBER,
    Type.INTEGER: st.integers(-(2**50), 2**50),
    Type.OFFSET: st.integers(0, 2**50),
    Type.TIME: st.tuples(st.integers(0, 2**40), st.integers(0, 10**9 - 1).map(lambda part: part / 1e9)),
    Type.TEXT: st.text("aü'\",=-<", min_size=1).filter(lambda text: not text.startswith("'")),
    Type.FLAG: st.booleans(),
    Type.KIND: st.sampled_from(Kind),
    Type.NUMBERS: st.lists(NUMBER, max_size=3),
    Type.INDICES: st.lists(INDEX, max_size=3),
    Type.COMPLEXES: st.lists(st.builds(complex, NUMBER, NUMBER), max_size=3),
}
PLACE = {"latitude": st.floats(-90, 90), "longitude": st.floats(-180, 180)}


@st.composite
def any_record(draw):
    """Each field of the table may be there or not."""
    count = draw(st.integers(0, 3))
    values = {name: VALUES[held] for name, held in FIELDS.items()} | PLACE
    for name in PER_EMITTER:
        values[name] = st.lists(INDEX if FIELDS[name] is Type.INDICES else NUMBER, min_size=count, max_size=count)
    always = {name: values.pop(name) for name in ("angles", "kind")}
    return Record(**draw(st.fixed_dictionaries(always, optional=values)))
