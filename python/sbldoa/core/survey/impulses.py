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
from scipy.ndimage import binary_propagation, maximum_filter1d

from . import priors
from .runs import runs_of
from .tiles import SPECTRA_PER_TILE, extent, power_of

_TINY = np.finfo(np.float32).tiny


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
    dense: bool
    """Whether impulses came too often to be left out, so that some lie under the strong signals that were kept."""


def blank_impulses(cells: NDArray[np.complex64]) -> Blanked:
    """Zero those of a batch's (elements, spectra, bins) that an impulse has struck.

    With its magnitudes levelled, a spectrum gives back noise of kurtosis 2 ± 2 / √bins however strong its signals
    are, and an impulse as a spike. The kurtosis's tail is twice as long as a Gaussian's.
    """
    bins = cells.shape[-1]
    energies = power_of(cells[..., 1 :: bins // 16]).sum(axis=-1)
    usable = energies.any(axis=0)
    kept = np.ones(cells.shape[1:], bool)
    cells[:, ~usable] = kept[~usable] = 0
    typical = cells[np.argsort(energies.sum(axis=1))[len(cells) // 2]]  # neither dead nor the noisiest
    powers = power_of(typical)
    levels = _lasting_levels(powers, usable)
    quiet = np.partition(levels, bins // 4)[bins // 4]
    weights = np.minimum(2 * quiet / levels, 1) ** 2  # signals have peaks of their own
    weights *= bins / weights.sum()
    envelope = power_of(fft.ifft(typical * np.sqrt(weights / (powers + _TINY)), overwrite_x=True))
    excess = np.einsum("sb,sb->s", envelope, envelope) * bins - 2
    chance = 2 * priors.SIGMAS * math.sqrt(weights @ weights) / bins
    flashes = _flashes(np.minimum(powers, 2 * priors.CLEAR * quiet) @ weights, usable, chance)
    struck = (excess > 2 * chance) | flashes
    if not struck.any():
        return Blanked(kept, [], [], dense=False)

    snapshots, clicks = np.zeros((len(struck), len(cells)), np.complex64), np.zeros_like(struck)
    snapshots[struck], clicks[struck] = _spikes(cells[:, struck], envelope[struck].argmax(axis=1))
    clearest = struck & (excess > np.append(0, excess[:-1])) & (excess >= np.append(excess[1:], 0))
    impulses = [Impulse(place + 1.0, snapshots[place]) for place in np.flatnonzero(clearest & ~clicks).tolist()]
    for run in runs_of(struck):
        if extent(run) == 1:  # the rest of it lies in a neighbour, near the end of that one's window
            beside = [place for place in (run.start - 1, run.stop) if 0 <= place < len(struck)]
            struck[max(beside, key=excess.item)] = True
        elif clicks[run].sum() > max(SPECTRA_PER_TILE, extent(run)) / 2:
            struck[run] = ~clicks[run]  # a signal that is keyed hard clicks throughout, and those are its sidelobes
    if 4 * np.count_nonzero(usable & ~struck) < np.count_nonzero(usable):  # they come as fast as spectra do
        floors = np.median(powers[struck], axis=1, keepdims=True)
        kept[struck] = levels > priors.ABOVE_IMPULSES * np.maximum(floors, quiet)
        kept[struck, bins // 2] = False  # a DC offset makes it seem strong
        cells *= kept
        return Blanked(kept, impulses, [], dense=True)
    energies = powers @ weights
    added = 1 - np.median(energies[usable & ~struck]) / energies
    # Levelling leaves only the two ends of a strong, narrow burst, which are clicks.
    long = clicks | (flashes & (excess < 2 * chance)) | (added > priors.SHORTEST_BURST[0] / 2 * envelope.max(axis=1))
    bursts = binary_propagation(struck & long, mask=struck)
    with_ends = maximum_filter1d(bursts, 3)  # which are too faint to show here, but would be detected later
    if 2 * np.count_nonzero(struck | with_ends) < len(struck):
        struck, bursts = struck | with_ends, with_ends
    cells[:, struck] = kept[struck] = 0
    return Blanked(kept, impulses, runs_of(bursts & usable), dense=False)


def _lasting_levels(powers: NDArray[np.float32], usable: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each bin's mean power in the tile where that is least."""
    by_tile = powers.reshape(-1, SPECTRA_PER_TILE, powers.shape[-1]).mean(axis=1)
    whole = usable.reshape(len(by_tile), -1).all(axis=1)
    return np.asarray((by_tile[whole].min(axis=0) if whole.any() else by_tile.sum(axis=0)) + _TINY)


def _flashes(fills: NDArray[np.float32], usable: NDArray[np.bool_], chance: float) -> NDArray[np.bool_]:
    """The spectra in which much of the band is raised for a moment. A burst that fills its window shows no spike."""
    flashes = np.zeros_like(usable)
    for run in runs_of(fills > (1 + chance) * np.median(fills[usable])) if usable.any() else ():
        flashes[run] = extent(run) <= SPECTRA_PER_TILE // 2
    return flashes


def _spikes(cells: NDArray[np.complex64], places: NDArray[np.intp]) -> tuple[NDArray[np.complex64], NDArray[np.bool_]]:
    """For each spectrum, the snapshot of the spike at a sample of its window, and whether that is a click.

    A signal that is keyed clicks in its own direction, at up to twice its own amplitude.
    """
    bins, powers = cells.shape[-1], power_of(cells).sum(axis=0)
    floors = np.sort(powers[:, :: bins // 16], axis=1)[:, 8:9]
    weights = np.sqrt(floors / np.maximum(powers, floors))  # the signals are turned down to the impulse's level
    turns = np.exp(2j * np.pi / bins * np.arange(bins), dtype=np.complex64)
    snapshots = np.einsum("esb,sb->se", cells, turns[places[:, None] * np.arange(bins) % bins] * weights)
    heights = power_of(snapshots).sum(axis=1)
    along = power_of(np.einsum("esb,se->sb", cells, snapshots.conj())) / heights[:, None]
    keyed = (along > (1 - priors.SAME_LOBE) * powers) & (priors.VALLEY * powers > floors)
    return snapshots, priors.VALLEY * heights < (along * keyed).sum(axis=1)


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
