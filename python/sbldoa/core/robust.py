# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Steps on (elements, snapshots) frames that impulses and broken samples must not upset."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .estimation.result import NO_POWER_DB

_LOUDEST = 1e12  # times the median magnitude; a sample beyond it tells nothing, and its square might overflow
_ROUNDING = 1e-9  # what is left of a constant once its mean is taken out
_CLIP = 3.0  # times the median magnitude
_PIECE = 16_384  # values worked on at a time, which bounds the temporaries and keeps them in the cache
_SHORTEST = 256  # snapshots


def pieces(snapshots: int, values_each: int) -> Iterator[slice]:
    """Cut a frame into runs of nearly equal length, none so short that its statistics are poor."""
    count = max(1, min(snapshots // _SHORTEST, snapshots * values_each // _PIECE))
    return (slice(snapshots * i // count, snapshots * (i + 1) // count) for i in range(count))


def normalised(frame: NDArray[Any]) -> tuple[NDArray[np.complex128], NDArray[np.bool_], float]:
    """A copy whose median magnitude is 1, a mask of its usable samples, and the divisor: 0 if there are none.

    NaNs, infinities, and snapshots or channels of nothing but zeros are unusable, and zero in the copy.
    """
    samples = np.array(frame, np.complex128, order="C")
    with np.errstate(over="ignore", invalid="ignore"):
        magnitudes = abs(samples)
        usable = np.isfinite(magnitudes)
        present = usable & (magnitudes > 0)
    scale = median(magnitudes[present])
    usable &= magnitudes <= _LOUDEST * scale
    usable &= present.any(axis=0) & present.any(axis=1, keepdims=True)
    samples[~usable] = 0
    parts = samples.view(np.float64)  # complex division overflows at the smallest scales
    parts /= scale or 1.0
    return samples, usable, scale


def clipped(samples: NDArray[Any], typical: float) -> NDArray[Any]:
    """The samples with their phases kept, and their magnitudes limited to a few times `typical`."""
    limit = _CLIP * typical + np.finfo(samples.dtype).tiny
    return np.asarray(samples * (limit / np.maximum(abs(samples), limit)))


def offsets(samples: NDArray[Any], usable: NDArray[np.bool_]) -> NDArray[np.complex128]:
    """Each channel's constant part as (elements, 1): a mean that impulses barely move."""
    centres = np.zeros((len(samples), 1), np.complex128)
    for channel in np.flatnonzero(usable.any(axis=1)):
        values = samples[channel, usable[channel]]
        polled = values[:: len(values) // _PIECE | 1]  # enough to say where to clip
        for _ in range(4):
            typical = median(abs(polled - centres[channel]))
            total = sum(clipped(values[run] - centres[channel], typical).sum() for run in pieces(len(values), 1))
            centres[channel] += total / len(values)
    return centres


def subtract(samples: NDArray[np.complex128], usable: NDArray[np.bool_], centres: NDArray[Any]) -> float:
    """Take `centres` out of normalised samples and normalise them again, in place. Returns the new divisor."""
    np.subtract(samples, centres, out=samples, where=usable)
    magnitudes = abs(samples)
    scale = median(magnitudes[magnitudes > _ROUNDING])
    samples *= 1 / scale if scale else 0
    return scale


def power(values: NDArray[Any]) -> NDArray[np.float64]:
    """Squared magnitudes, without the square root that `abs` takes."""
    return np.asarray(values.real**2 + values.imag**2)


def decibels(powers: Any, scale: float) -> Any:
    """Powers of normalised samples, in dB at the frame's own scale; always finite."""
    with np.errstate(divide="ignore"):
        return np.where(powers > 0, 10 * np.log10(powers) + 20 * np.log10(scale), NO_POWER_DB)[()]


def median(values: NDArray[np.float64]) -> float:
    """The upper median, or 0 of nothing. It reorders `values`."""
    if not values.size:
        return 0.0
    values.partition(values.size // 2)
    return float(values[values.size // 2])
