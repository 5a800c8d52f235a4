# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What can be said of a receiver's channels without knowing the array's geometry."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import robust
from ..estimation.result import NO_POWER_DB
from .levels import silent_channels
from .rails import clipped_share
from .sliding import NO_SHARED_OSCILLATOR, slide

_DEAD_DB = 20.0  # below the median channel; working channels of a real array differ by up to 10 dB
_MOST_TURNS = 2  # of two neighbours' phases: an emitter that moves can give one
_PARTNERS = 8  # channels that each is compared with, so that the work grows only with their number
_CLEAR_SHARE = 0.2  # a common signal is beyond doubt from here


class ChannelHealth(NamedTuple):
    power_db: float
    """Without its DC offset, relative to a sample of magnitude 1."""
    dc_offset_db: float
    coherence: float
    """Its mean squared correlation with other channels, from 0 to 1."""
    faults: list[str]


def channel_health(excerpts: Sequence[NDArray[Any]], span: int = 0) -> list[ChannelHealth]:
    """The state of each channel, from unbroken excerpts of (elements, snapshots) that lie within `span` samples."""
    raw = np.concatenate(excerpts, axis=1).astype(np.complex128)
    finite = np.isfinite(raw)
    samples = np.where(finite, raw, 0)
    offsets = samples.mean(axis=1, keepdims=True)
    power_db, offset_db = robust.decibels(np.array([samples.var(axis=1), robust.power(offsets[:, 0])]), 1)
    dead = (power_db <= NO_POWER_DB) | (power_db < np.median(power_db) - _DEAD_DB)
    edges = np.cumsum([excerpt.shape[1] for excerpt in excerpts])[:-1]
    centred, alive = np.split(np.where(finite, samples - offsets, 0), edges, axis=1), np.flatnonzero(~dead)
    shares, clipped = _shares(centred, alive), [clipped_share(row[None]) for row in samples]
    looks = [look for look in map(silent_channels, centred) if look is not None]
    silent = frozenset.intersection(*looks) if looks else frozenset()
    turns = max(span, samples.shape[1]) / (2 * np.pi)
    sliding = {one: other for other, one in pairwise(alive) if abs(slide(centred, one, other)) * turns > _MOST_TURNS}
    in_step, best = shares[:, 0], shares.max(axis=1)
    typical = np.median(in_step[~dead]) if not dead.all() else 0.0

    report = []
    for channel, lag in enumerate(np.fft.fftfreq(shares.shape[1], 1 / shares.shape[1])[shares.argmax(axis=1)]):
        faults = []
        if dead[channel]:
            faults.append("dead")
        elif channel in silent:
            faults.append("silent: strong signals do not reach it, so check its antenna")
        elif channel in sliding:
            faults.append(f"its phase slides against channel {sliding[channel]}: {NO_SHARED_OSCILLATOR}")
        elif best[channel] > max(2 * in_step[channel], _CLEAR_SHARE / 2, 100 / samples.shape[1]):
            faults.append(f"out of step: {abs(lag):.0f} samples {'late' if lag > 0 else 'early'}")
        elif typical > _CLEAR_SHARE and in_step[channel] < typical / 8:
            faults.append("out of step, or hears nothing that the others do")
        if clipped[channel]:
            faults.append(f"{clipped[channel]:.1%} clipped")
        if not finite[channel].all():
            faults.append(f"{1 - finite[channel].mean():.2%} not finite")
        report.append(ChannelHealth(power_db[channel], offset_db[channel], in_step[channel], faults))
    return report


def _shares(excerpts: list[NDArray[np.complex128]], alive: NDArray[np.intp]) -> NDArray[np.float64]:
    """Each channel's mean squared correlation with its partners at every lag, in the FFT's order.

    Only the samples' phases count, so that impulses do not.
    """
    size, elements = 2 * max(excerpt.shape[1] for excerpt in excerpts), len(excerpts[0])
    partners, total = alive[:_PARTNERS], np.zeros((elements, size))
    for excerpt in excerpts:
        spectra = np.fft.fft(np.divide(excerpt, np.abs(excerpt), out=np.zeros_like(excerpt), where=excerpt != 0), size)
        for partner in partners:
            share = np.abs(np.fft.ifft(spectra * spectra[partner].conj())) ** 2 / excerpt.shape[1]
            share[partner] = 0
            total += share
    counts = np.maximum(len(partners) - np.isin(np.arange(elements), partners), 1)
    return np.asarray(total / (counts[:, None] * sum(excerpt.shape[1] for excerpt in excerpts)))
