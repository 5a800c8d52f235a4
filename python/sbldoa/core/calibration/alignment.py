# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds which channels share a signal, and how many whole samples apart they are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .calibration import MAX_DELAY
from .chance import chance_correlation

NO_COMMON_SIGNAL = (
    "the channels have no signal in common: is the source on and connected? "
    "A tone at exactly 0 Hz counts as a DC offset"
)

_FALSE_ALARM = 1e-6  # the chance that two channels of noise alone seem to share a signal
_RIVALS = 48  # a peak must beat the lags this close. Farther ones may equal it, as when a sequence repeats
_CLEAR = 8.0  # by this many standard errors, which leaves about four against its neighbours
_LEAST_LEAD = 0.02  # of the peak. A faint second signal can shift a flatter one by a sample or more
_FRINGE = 0.6  # of the peak. Signals at two frequencies give a row of such peaks, and the highest is no delay
_LINES = 16  # bins of the spectrum, which hold a few tones
_TONAL = 0.7  # the share of a peak that may come from them; a keyed carrier's own line gives 0.5


class _Match(NamedTuple):
    """How one channel compares with the reference channel."""

    lag: int
    shared: bool
    """The two are correlated beyond chance at `lag`."""
    shared_in_step: bool
    """They are at lag 0, and about as well."""
    sharp: bool
    """The signal is wide and strong enough to fix `lag` to a sample."""


def find_delays(samples: NDArray[np.complex64]) -> NDArray[np.int64] | None:
    """How many samples each row lags the first, or None if the signal is too narrow to tell.

    The rows must be free of offsets and impulses. Raises ValueError unless all of them share a signal.
    """
    elements, length = samples.shape
    reach = min(3 * length // 4, MAX_DELAY // 2)
    matches: list[_Match] = []
    for reference in sorted({0, elements // 2, elements - 1}):  # the first choice may be the faulty one
        correlator = _Correlator(samples[reference], reach)
        attempt = [
            _Match(0, True, True, True) if i == reference else correlator.match(row) for i, row in enumerate(samples)
        ]
        matches = max(matches, attempt, key=lambda found: sum(match.shared + match.sharp for match in found))
        if all(match.shared and match.sharp for match in matches):
            return np.array([match.lag - matches[0].lag for match in matches])

    strangers = [channel for channel, match in enumerate(matches) if not match.shared]
    if len(strangers) == elements - 1:
        raise ValueError(NO_COMMON_SIGNAL)
    if strangers:
        raise ValueError(
            f"the signal that the others share is missing from {name_channels(strangers)}: dead, unplugged, "
            f"more than {reach} samples out of step (capture for longer), or cancelled by a second signal"
        )
    if late := [channel for channel, match in enumerate(matches) if not match.shared_in_step]:
        raise ValueError(
            f"the signal seems out of step on {name_channels(late)}, but is too narrow or too weak to say by "
            "how many samples, or is more than one signal: use one strong wideband signal, such as a noise source"
        )
    return None


def name_channels(channels: Sequence[int] | NDArray[np.intp]) -> str:
    return f"channel{'s' if len(channels) > 1 else ''} {', '.join(map(str, channels))}"


class _Correlator:
    """Compares channels with one reference, at every lag from -reach to reach."""

    def __init__(self, reference: NDArray[np.complex64], reach: int) -> None:
        self._reference, self._length = reference, len(reference)
        self._size = fft.next_fast_len(self._length + reach)
        self._lags = np.arange(-reach, reach + 1)
        self._overlap = 1 - np.abs(self._lags) / self._length
        self._spectrum = fft.fft(reference, self._size).conj()
        self._energy = self._energy_in_overlap(reference)[::-1]

    def match(self, channel: NDArray[np.complex64]) -> _Match:
        cross = fft.fft(channel, self._size) * self._spectrum
        products = np.abs(fft.ifft(cross)[self._lags])
        correlation = products / np.sqrt(self._energy * self._energy_in_overlap(channel))
        # Weighting by the overlap also picks the nearest of a repeating sequence's peaks.
        evidence = correlation**2 * self._overlap
        peak = int(evidence.argmax())
        chance = chance_correlation(channel, self._reference)
        significant = evidence > chance * math.log(len(evidence) / _FALSE_ALARM)
        shared, zero = bool(significant[peak]), len(evidence) // 2
        in_step = bool(significant[zero]) and not self._beats(np.sqrt(evidence), peak, math.sqrt(evidence[zero]))
        tonal = np.partition(np.abs(cross), -_LINES)[-_LINES:].sum() > _TONAL * self._size * products[peak]
        sharp = shared and not tonal and self._is_sharp(correlation, peak)
        return _Match(int(self._lags[peak]), shared, in_step, sharp)

    def _is_sharp(self, correlation: NDArray[np.float64], peak: int) -> bool:
        """The peak's neighbours do not count as rivals, since the true delay may lie between samples."""
        near = np.arange(max(0, peak - _RIVALS), min(len(correlation), peak + _RIVALS + 1))
        around = correlation[near]
        summits = (around[1:-1] > np.maximum(around[:-2], around[2:])) & (around[1:-1] > _FRINGE * correlation[peak])
        rival = around[np.abs(near - peak) > 1].max()
        return np.count_nonzero(summits) <= 1 and self._beats(correlation, peak, rival)

    def _beats(self, correlation: NDArray[np.float64], peak: int, rival: float) -> bool:
        lead = correlation[peak] - rival
        if lead < _LEAST_LEAD * correlation[peak] + 16 / self._length**2:  # removing the mean gives a tone the latter
            return False
        noise = max(1 - correlation[peak], 0.0)
        return bool(lead > _CLEAR * math.sqrt(noise * (noise + 2 * lead) / (self._length * self._overlap[peak])))

    def _energy_in_overlap(self, channel: NDArray[np.complex64]) -> NDArray[np.float64]:
        """For each lag of `channel`. The floor keeps rounding errors in silent stretches from counting."""
        before = np.concatenate([[0.0], np.cumsum(np.abs(channel) ** 2, dtype=np.float64)])
        reach = len(self._lags) // 2
        energy = np.concatenate([before[-reach - 1 : -1], before[-1] - before[: reach + 1]])
        return np.asarray(np.maximum(energy, 0.1 * before[-1]))
