# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest
from gnuradio.sbldoa.core.stream.channel_filter import Channel, ChannelFilter
from hypothesis import given, settings
from hypothesis import strategies as st

from receivers import GAINS, noise, tone


@pytest.mark.parametrize("bandwidth", [2e3, 25e3, 333e3, 600e3])
def test_the_filter_is_flat_across_the_channel_and_stops_the_rest(bandwidth):
    channel = Channel(1e6, 0, bandwidth)
    size = 64 * len(channel.taps)
    response, hertz = np.abs(np.fft.rfft(channel.taps, size)), np.fft.rfftfreq(size, 1e-6)
    np.testing.assert_allclose(response[hertz <= bandwidth / 2], 1, atol=1e-3)
    assert 20 * np.log10(response[hertz >= 0.75 * bandwidth].max()) < -76
    assert 1.25 * bandwidth <= channel.output_rate < 2.5 * bandwidth


def test_a_signal_keeps_its_phases_and_its_time():
    channel = Channel(1e6, -200e3, 50e3)
    output = ChannelFilter(channel, 4).process(np.outer(GAINS, tone(-0.19, 30_000)) + 100 * tone(-0.15, 30_000))
    centres = channel.delay + channel.decimation * np.arange(output.shape[1])
    np.testing.assert_allclose(output, np.outer(GAINS, np.exp(2j * np.pi * 0.01 * centres)), atol=0.01)


@pytest.mark.parametrize("offset", [1e3, -30e3, 70e3, 75e3, 300e3])
def test_the_receivers_dc_offsets_never_become_a_tone(offset):
    samples = np.outer(GAINS, np.ones(5000))
    assert np.abs(ChannelFilter(Channel(1e6, offset, 100e3), 4).process(samples)).max() < 1e-3


@pytest.mark.parametrize("offset", [10e3, 300e3])
def test_a_sample_that_is_not_finite_spoils_only_its_surroundings(offset):
    channel, samples = Channel(1e6, offset, 100e3), noise(np.random.default_rng(0), 2, 5000)
    samples[0, 1000], samples[0, 1001] = np.nan, np.inf
    spoilt = ~np.isfinite(ChannelFilter(channel, 2).process(samples))
    assert 0 < spoilt.sum() <= len(channel.taps) / channel.decimation + 3


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 20_000), max_size=5), st.sampled_from([0, 5e3, -120e3]), st.floats(10e3, 700e3))
def test_the_output_does_not_depend_on_how_the_stream_is_cut(cuts, offset, bandwidth):
    channel, samples = Channel(1e6, offset, bandwidth), noise(np.random.default_rng(0), 2, 20_000)
    pieces = map(ChannelFilter(channel, 2).process, np.split(samples, sorted(cuts), axis=1))
    np.testing.assert_allclose(np.hstack(list(pieces)), ChannelFilter(channel, 2).process(samples), atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((1e6, 433e6, 25e3), "does not fit"),
        ((1e6, np.nan, 25e3), "must be finite"),
        ((1e6, 0, 2e6), "does not fit"),
        ((1e6, 0, 25), "at least 40 Hz"),
        ((0, 0, 1), "samp_rate"),
    ],
)
def test_an_impossible_channel_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Channel(*arguments)
