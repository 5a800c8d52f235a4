# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The framer gives the right samples however the stream is cut."""

import math

import numpy as np
from gnuradio.sbldoa.core.stream.framing import Framer
from hypothesis import given
from hypothesis import strategies as st

STREAM = (np.arange(600) + 1j * np.arange(2)[:, None]).astype(np.complex64)


def frames_of(framer, stops, channels=STREAM):
    found = []
    for stop in stops:
        while True:
            first = min(framer.position, stop)
            rest = channels[:, first:] if isinstance(channels, np.ndarray) else [row[first:] for row in channels]
            frames = framer.push(rest, first, stop)
            found += zip(frames.offsets.tolist(), np.array(frames.samples), strict=True)
            if framer.position >= stop:
                break
    return found


def assert_frames(found, offsets, length):
    assert [offset for offset, _ in found] == list(offsets)
    for offset, samples in found:
        np.testing.assert_array_equal(samples, STREAM[:, offset : offset + length])


@given(
    length=st.integers(1, 200),
    period=st.integers(1, 250) | st.floats(1, 250),
    cuts=st.lists(st.integers(0, 600), max_size=30),
    separate=st.booleans(),
)
def test_frames_do_not_depend_on_the_cuts(length, period, cuts, separate):
    found = frames_of(Framer(2, length, period), [*sorted(cuts), 600], list(STREAM) if separate else STREAM)
    starts = [math.floor(index * period) for index in range(600)]
    assert_frames(found, [start for start in starts if start + length <= 600], length)


@given(length=st.integers(1, 100), period=st.integers(1, 100), until=st.integers(0, 600))
def test_every_frame_is_either_skipped_or_given(length, period, until):
    framer = Framer(2, length, period)
    skipped = framer.skip(until)
    starts = range(0, 601 - length, period)
    assert skipped == sum(start + length <= until for start in starts)
    assert_frames(frames_of(framer, [600]), starts[skipped:], length)


def test_frames_that_lie_whole_in_a_matrix_are_not_copied():
    framer = Framer(2, 110, 100)
    for first in (0, 200):
        frames = framer.push(STREAM[:, first : first + 210], first, first + 210)
        assert np.shares_memory(frames.samples, STREAM)
        assert_frames(list(zip(*frames, strict=True)), [first, first + 100], 110)


def test_nor_are_those_that_lie_whole_in_rows_apart():
    rows = [row.copy() for row in STREAM]
    framer = Framer(2, 100, 100)
    frames = framer.push(rows, 0, 250)
    assert all(map(np.shares_memory, frames.samples.channels, rows))
    assert_frames(list(zip(frames.offsets, np.array(frames.samples), strict=True)), [0, 100], 100)
    assert framer.position == 200


def test_a_restart_drops_the_frame_under_way():
    framer = Framer(2, 100, 100)
    found = frames_of(framer, [150])
    framer.restart(150)
    assert_frames(found + frames_of(framer, [400]), [0, 150, 250], 100)


def test_a_new_length_keeps_the_samples_that_have_arrived():
    framer = Framer(2, 100, 100)
    frames_of(framer, [190])
    framer.reshape(30, 30)
    assert_frames(frames_of(framer, [190, 230]), [100, 130, 160, 190], 30)
