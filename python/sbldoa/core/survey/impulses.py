# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Leaves out of the cells what is short and wide: impulses, sparks and bursts.

Each raises every bin of a spectrum or two, and would spoil every other signal's bearing. Zeroing its samples instead
would splatter each strong signal over the band. `bursts` and `sparks` then look at what was left out.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import maximum_filter1d

from . import priors
from .runs import runs_of
from .tiles import SPECTRA_PER_TILE, TILES_PER_BATCH, extent, power_of

_TINY = np.finfo(np.float32).tiny
_BATCH = TILES_PER_BATCH * SPECTRA_PER_TILE


class Impulse(NamedTuple):
    time: float
    """In spectra, or once the search has it, in samples."""
    snapshot: NDArray[np.complex64]
    """Its amplitude at each element."""


class Blanked(NamedTuple):
    impulses: list[Impulse]
    bursts: list[slice]
    """Runs of spectra that hold more than a few impulses."""
    dense: bool
    """Whether impulses came too often to be left out, so that some lie under the strong signals that were kept."""


def blank_impulses(cells: NDArray[np.complex64], counts: NDArray[np.float32]) -> Blanked:
    """Zero those of whole batches' (elements, spectra, bins) that an impulse has struck, and count each tile's rest.

    With its magnitudes levelled, a spectrum gives back noise of kurtosis 2 ± 2 / √bins however strong its signals
    are, and an impulse as a spike. The kurtosis's tail is twice as long as a Gaussian's.
    """
    bins = cells.shape[-1]
    energies = power_of(cells[..., 1 :: bins // 16]).sum(axis=-1)
    usable = energies.any(axis=0)
    typical = cells[np.argsort(energies.sum(axis=1))[len(cells) // 2]].reshape(-1, _BATCH, bins)  # not dead, nor noisy
    powers = power_of(typical)
    levels = _lasting_levels(powers, usable)
    quiet = np.partition(levels, bins // 4)[..., bins // 4, None]
    weights = np.minimum(2 * quiet / levels, 1) ** 2  # signals have peaks of their own
    weights *= bins / weights.sum(axis=-1, keepdims=True)
    envelope = power_of(fft.ifft(typical * np.sqrt(weights / (powers + _TINY)), overwrite_x=True)).reshape(-1, bins)
    excess = np.einsum("sb,sb->s", envelope, envelope) * bins - 2
    chance = 2 * priors.SIGMAS * np.linalg.norm(weights, axis=-1).repeat(_BATCH) / bins
    fills = (np.minimum(powers, 2 * priors.CLEAR * quiet) @ weights.swapaxes(1, 2)).ravel()
    flashes = np.zeros_like(usable)  # a burst that fills its window shows no spike, but raises much of the band
    for run in runs_of(fills > (1 + chance) * _medians(fills, usable)):
        flashes[run] = extent(run) <= SPECTRA_PER_TILE // 2
    struck, blanked = (excess > 2 * chance) | flashes, Blanked([], [], dense=False)
    if struck.any():
        impulses, clicks = _impulses(cells, struck, excess, envelope)
        dense = 4 * _in_batch(usable & ~struck) < _in_batch(usable)  # they come as fast as spectra do
        energies = (powers @ weights.swapaxes(1, 2)).ravel()
        added = 1 - _medians(energies, usable & ~struck) / energies
        # Levelling leaves only the two ends of a strong, narrow burst, which are clicks.
        long = clicks | (added > priors.SHORTEST_BURST[0] / 2 * envelope.max(axis=1))
        bursts = np.zeros_like(struck)
        for run in runs_of(struck & ~dense):
            bursts[run] = long[run].any()
        # Their ends are too faint to show here, but would be detected later.
        with_ends = maximum_filter1d(bursts, 3)
        bursts |= with_ends & (2 * _in_batch(struck | with_ends) < _BATCH)
        blanked, struck = Blanked(impulses, runs_of(bursts & usable), bool(dense.any())), struck | bursts
    if blanked.dense:
        floors = np.maximum(np.median(powers, axis=-1, keepdims=True), quiet)
        strong = (levels > priors.ABOVE_IMPULSES * floors).reshape(-1, bins) & dense[:, None]
        strong[:, bins // 2] = False  # a DC offset makes it seem so
        cells *= (kept := usable[:, None] & (strong | ~struck[:, None]))
    else:
        kept = (usable & ~struck)[:, None]
        cells[:, ~kept[:, 0]] = 0
    counts[:] = kept.reshape(len(counts), SPECTRA_PER_TILE, -1).sum(axis=1, dtype=np.uint8)
    return blanked


def _impulses(
    cells: NDArray[np.complex64], struck: NDArray[np.bool_], excess: NDArray[np.float32], envelope: NDArray[np.float32]
) -> tuple[list[Impulse], NDArray[np.bool_]]:
    """Those in the `struck` spectra, and which spectra hold clicks instead. `struck` is put right."""
    snapshots, clicks = np.zeros((len(struck), len(cells)), np.complex64), np.zeros_like(struck)
    snapshots[struck], clicks[struck] = _spikes(cells[:, struck], envelope[struck].argmax(axis=1))
    clearest = struck & (excess > np.append(0, excess[:-1])) & (excess >= np.append(excess[1:], 0))
    for run in runs_of(struck):
        if extent(run) == 1:  # the rest of it lies in a neighbour, near the end of that one's window
            beside = [place for place in (run.start - 1, run.stop) if 0 <= place < len(struck)]
            struck[max(beside, key=excess.item)] = True
        elif clicks[run].sum() > max(SPECTRA_PER_TILE, extent(run)) / 2:
            struck[run] = ~clicks[run]  # a signal that is keyed hard clicks throughout, and those are its sidelobes
    return [Impulse(place + 1.0, snapshots[place]) for place in np.flatnonzero(clearest & ~clicks).tolist()], clicks


def _lasting_levels(powers: NDArray[np.float32], usable: NDArray[np.bool_]) -> NDArray[np.float32]:
    """From (batches, spectra, bins) to (batches, 1, bins): the mean power in the tile where that is least."""
    shape = len(powers), TILES_PER_BATCH, SPECTRA_PER_TILE
    by_tile = np.full(SPECTRA_PER_TILE, 1 / SPECTRA_PER_TILE, np.float32) @ powers.reshape(*shape, -1)
    whole = usable.reshape(shape).all(axis=-1, keepdims=True)
    return np.asarray(np.where(whole, by_tile, by_tile.sum(axis=1, keepdims=True)).min(axis=1, keepdims=True) + _TINY)


def _in_batch(marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each spectrum, how many of its batch's are marked."""
    return np.asarray(marked.reshape(-1, _BATCH).sum(axis=1).repeat(_BATCH))


def _medians(values: NDArray[np.float32], counted: NDArray[np.bool_]) -> NDArray[np.float32]:
    """For each spectrum, the median of the `counted` values of its batch."""
    ordered = np.sort(np.where(counted, values, np.inf).reshape(-1, _BATCH)).ravel()
    first, count = np.arange(len(values)) // _BATCH * _BATCH, _in_batch(counted)
    return np.asarray((ordered[first + count // 2] + ordered[first + (count - 1) // 2]) / 2)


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
    squares = np.square(samples[::SPECTRA_PER_TILE].view(np.float32))
    return bool((squares.max(axis=1) > 2 * priors.SPIKE * squares.mean(axis=1)).any())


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
