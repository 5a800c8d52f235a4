# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells a carrier that motion has spread from several emitters.

Tiles cannot: each path of a bare carrier is a tone of its own, with no modulation to share. But all those tones lie
within the Doppler spread, and whatever sidebands the carrier has come along the same paths.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg

from ..estimation.result import EMITTER_FIELDS, Result
from . import priors
from .tiles import power_of


def is_one_carrier(cells: NDArray[np.complex64], noise: NDArray[np.float64], doppler: float) -> bool:
    """Whether (elements, spectra, bins) hold one line, and nothing that arrives otherwise than the line does.

    `noise` is each element's power in a cell, and `doppler` the greatest shift, in cycles a spectrum.
    """
    elements, spectra, _ = cells.shape
    peak = int(power_of(cells).sum(axis=(0, 1)).argmax())
    fine = fft.fft(cells[..., max(peak - 1, 0) : peak + 2], axis=1, norm="ortho")
    turns = np.roll(fft.fftfreq(spectra), int(power_of(fine).sum(axis=(0, 2)).argmax()))
    line = fine[:, np.abs(turns) <= max(2 * doppler, 1 / spectra)].reshape(elements, -1).astype(np.complex128)
    every = cells.reshape(elements, -1).astype(np.complex128)
    count = np.count_nonzero(every.any(axis=0))
    of_line = line @ line.conj().T
    of_rest = every @ every.conj().T - of_line - np.diag(noise) * count
    ratio = max(of_rest.trace().real / of_line.trace().real, priors.VALLEY)
    doubt = np.diag(noise) * priors.SIGMAS * np.sqrt(count * elements)
    worst = linalg.eigvalsh(of_rest, priors.SIGMAS * ratio * of_line + doubt)[-1]
    return bool(ratio < 1 / priors.CARRIER_SHARE - 1 and worst < 1)


def as_one_emitter(result: Result) -> Result:
    """The strongest emitter, with the others among its reflections."""
    paths = np.concatenate([result.reflections, result.angles[1:]])
    return replace(
        result,
        **{name: getattr(result, name)[:1] for name in EMITTER_FIELDS},
        reflections=paths,
        reflection_power_db=np.concatenate([result.reflection_power_db, result.power_db[1:]]),
        reflection_phase_deg=np.zeros(len(paths)),
        reflection_of=np.zeros(len(paths), np.int64),
    )
