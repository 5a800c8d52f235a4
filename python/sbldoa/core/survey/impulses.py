# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Leaves out of the cells what is short and wide: impulses, sparks and bursts.

Each raises every bin of a spectrum or two, and would spoil every other signal's bearing. Zeroing its samples instead
would splatter each strong signal over the band. `bursts` and `sparks` then look at what was left out.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from . import priors
from .runs import runs_of
from .tiles import extent, power_of


class Impulse(NamedTuple):
    time: float
    """In spectra, or once the search has it, in samples."""
    snapshot: NDArray[np.complex64]
    """Its amplitude at each element."""


class Blanked(NamedTuple):
    kept: NDArray[np.bool_]
    """(spectra, bins): the cells that are left."""
    impulses: list[Impulse]
    bursts: list[slice]
    """Runs of spectra that hold more than a few impulses."""


def blank_impulses(cells: NDArray[np.complex64]) -> Blanked:
    """Zero those of a batch's (elements, spectra, bins) that an impulse has struck, or that are not finite.

    With its magnitudes levelled, a spectrum gives back noise of kurtosis 2 ± 2 / √bins however strong its signals
    are, and an impulse as a spike.
    """
    bins, tiny = cells.shape[-1], np.finfo(np.float32).tiny
    energies = power_of(cells[..., 1 :: bins // 16]).sum(axis=-1)  # a bad sample spoils every bin alike
    usable = np.isfinite(energies).all(axis=0) & energies.any(axis=0)
    kept = np.ones(cells.shape[1:], bool)
    if not usable.all():
        cells[:, ~usable] = energies[:, ~usable] = kept[~usable] = 0
    typical = cells[np.argsort(energies.sum(axis=1))[len(cells) // 2]]  # neither dead nor the noisiest
    powers = power_of(typical)
    levels = powers.sum(axis=0) + tiny
    weights = (
        np.minimum(2 * np.partition(levels, bins // 4)[bins // 4] / levels, 1) ** 2
    )  # signals have peaks of their own
    weights *= bins / weights.sum()
    envelope = power_of(fft.ifft(typical * np.sqrt(weights / (powers + tiny)), overwrite_x=True))
    excess = np.einsum("sb,sb->s", envelope, envelope) - 2 / bins
    struck = (
        excess * bins > 2 * priors.SIGMAS * 2 * math.sqrt(weights @ weights) / bins
    )  # its tail is twice as long as a Gaussian's
    if not struck.any():
        return Blanked(kept, [], [])
    spectra, snapshots, clicks = _spikes(cells, envelope, np.where(struck, excess, 0))
    impulses = [Impulse(*each) for each in zip((spectra[~clicks] + 1.0).tolist(), snapshots[~clicks], strict=True)]
    for run in runs_of(struck):
        if extent(run) == 1:  # the rest of it lies in a neighbour, near the end of that one's window
            beside = [place for place in (run.start - 1, run.stop) if 0 <= place < len(struck)]
            struck[max(beside, key=excess.item)] = True
        elif extent(run) > 2 and clicks[(run.start <= spectra) & (spectra < run.stop)].mean() > 0.5:
            struck[run] = False  # a signal that is keyed hard clicks throughout, and those are its sidelobes
    if 4 * np.count_nonzero(usable & ~struck) < np.count_nonzero(usable):  # they come as fast as spectra do
        share = np.sqrt(excess[usable].clip(0)).mean()
        kept[struck] = levels > np.median(levels) * (2 + priors.ABOVE_IMPULSES * share)
        cells *= kept
        return Blanked(kept, impulses, [])
    lasting = excess > priors.SHORTEST_BURST[0] / 4 * envelope.max(axis=1) ** 2  # noise's peaks are 4 times its mean
    cells[:, struck] = kept[struck] = 0
    return Blanked(kept, impulses, [run for run in runs_of(struck) if lasting[run].any()])


def _spikes(
    cells: NDArray[np.complex64], envelope: NDArray[np.float32], spikiness: NDArray[np.float32]
) -> tuple[NDArray[np.intp], NDArray[np.complex64], NDArray[np.bool_]]:
    """The spectra that show a spike more clearly than their neighbours, each one's highest, and whether it is a click.

    A signal that is keyed clicks in its own direction, at up to twice its own amplitude.
    """
    padded, bins = np.pad(spikiness, 1), cells.shape[-1]
    spectra = np.flatnonzero((spikiness > padded[:-2]) & (spikiness >= padded[2:]))
    own = cells[:, spectra]
    powers = power_of(own).sum(axis=0)
    floors = np.sort(powers[:, :: bins // 16], axis=1)[:, 8:9]
    weights = np.sqrt(floors / np.maximum(powers, floors))  # the signals are turned down to the impulse's level
    turns = np.exp(2j * np.pi / bins * np.arange(bins), dtype=np.complex64)
    phases = turns[envelope[spectra].argmax(axis=1)[:, None] * np.arange(bins) % bins]
    snapshots = np.einsum("esb,sb->se", own, phases * weights)
    heights = power_of(snapshots).sum(axis=1)
    along = power_of(np.einsum("esb,se->sb", own, snapshots.conj())) / heights[:, None]
    keyed = (along > (1 - priors.SAME_LOBE) * powers) & (priors.VALLEY * powers > floors)
    return spectra, snapshots, priors.VALLEY * heights < (along * keyed).sum(axis=1)


def are_spiky(samples: NDArray[np.complex64]) -> bool:
    """A quick look at one element's (spectra, bins), for noise with heavy tails."""
    parts = samples[:4].view(np.float32)
    return bool(np.abs(parts).max() ** 2 > 2 * priors.SPIKE * np.mean(parts**2))


def remove_spikes(samples: NDArray[np.complex64]) -> int:
    """Zero the samples, of (elements, spectra, bins), that tower over all else on a few elements only, and count them.

    That splatters the signals, but far less than the spike does, and it leaves fewer spectra to blank. An impulse on
    most elements is left for blanking, since what the receiver's filter has spread of it would stay, and be coherent.
    """
    powers = np.nan_to_num(power_of(samples), posinf=0)
    means = powers.mean(axis=-1, keepdims=True)
    for _ in range(2):  # or one spike would hide lesser ones
        means = np.minimum(powers, priors.SPIKE * means).mean(axis=-1, keepdims=True)
    elements, rows, places = np.nonzero(powers > priors.SPIKE * means)
    alone = (powers[:, rows, places] > priors.SIGMAS * means[:, rows, 0]).sum(axis=0) <= len(samples) / 2
    samples[elements[alone], rows[alone], places[alone]] = 0
    return int(alone.sum())
