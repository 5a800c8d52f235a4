# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""From captures, or from a table, to a measured array."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, robust
from ..array.geometry import Array, require_array, wrap_degrees
from ..array.report import CaptureReport, Coverage, MeasurementReport
from ..array.response import (
    FREQUENCY_SCALE,
    ROWS,
    MeasuredResponse,
    Patterns,
    frequency_correlation,
    plane_waves,
    table_bearings,
)
from ..calibration.alignment import name_channels
from ..calibration.calibration import Calibration
from .breaks import check_unbroken
from .capture import MIN_SNAPSHOTS, NO_SIGNAL, Observation, observe
from .labels import MIN_BEARINGS, check_sense, count_bearings, fit_without_outliers
from .pattern_fit import PatternFit, Sweep
from .trial import Trial

MAX_CAPTURES = 100_000
MAX_FREQUENCIES = 256
MAX_APERTURE = 50.0  # wavelengths

_BANDS = (0.003, 0.01, 0.04)  # relative widths within which frequencies count as one, tried in this order
_SECOND_SIGNAL = (0.03, 0.25)  # a share below the first is harmless, and one above the second is never the site's own
_DEAF = 0.05  # a channel's gain over the median one's
_LEAST_STRAY = 0.002  # no mount, cable or turntable repeats more closely
_MOST_WARNINGS = 5


def measure_array(
    array: Array,
    captures: Iterable[ArrayLike],
    bearings: ArrayLike,
    frequencies: ArrayLike | None = None,
    *,
    calibration: Calibration | None = None,
    calibrated: bool = False,
    names: Sequence[str] | None = None,
    keep_dc: bool = False,
) -> Array:
    """`array` with its response measured. Print its `report` to see how well.

    Each capture is complex, of shape (elements, snapshots), and holds one emitter at its bearing in degrees. They
    may be unevenly spaced, repeated, or cover only a sector, and are read one at a time. `frequencies`, in Hz, are
    the emitter's in each, or one for all; by default the array's.

    `calibration`, from a splitter, is applied to each capture, so that the result describes the antennas alone.
    `calibrated` says that the captures have had one already. Otherwise the receiver is part of the result.

    A capture with no signal, two emitters or a wrong label is left out, and a warning names it as `names` do.
    Raises ValueError if too few remain, if all the labels run the wrong way, or if the captures, taken in their
    order, show a skipped step or a restart of the radio.
    """
    entries = _entries(require_array(array), bearings, frequencies, names)
    if calibration is not None and not isinstance(calibration, Calibration):
        raise TypeError(f"calibration must be an sbldoa.Calibration, not {type(calibration).__name__}")
    observations = []
    for number, capture in enumerate(captures):
        if number == len(entries):
            raise ValueError(f"there are more captures than the {len(entries)} bearings: give one for each")
        try:
            samples = checks.complex_samples(capture, array.elements)
            checks.whole_number("the number of snapshots", samples.shape[1], MIN_SNAPSHOTS)
            if calibration is not None:
                calibration.check(array.elements, entries[number].frequency)
                samples = calibration.apply(samples)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{entries[number].name}: {error}") from None
        observations.append(observe(samples, keep_dc))
    if len(observations) < len(entries):
        raise ValueError(f"there are {len(observations)} captures for {len(entries)} bearings: give one for each")
    return _measured(array, entries, observations, calibrated or calibration is not None)


def array_from_table(
    array: Array, bearings: ArrayLike, responses: ArrayLike, frequencies: ArrayLike | None = None, *, error: float = 0.0
) -> Array:
    """`array` with the complex `responses` of a table of your own, such as an antenna simulator's.

    They have the shape of `array.steering(bearings)`, (elements, bearings), or with `frequencies` in Hz
    (frequencies, elements, bearings). Each bearing's column may have any scale and phase. `error` is how far the real
    antennas may be from the table, as the rms relative error of an element's response.
    """
    values, angles = np.asarray(responses), np.ravel(bearings)
    tunings = [require_array(array).frequency] if frequencies is None else np.ravel(frequencies).tolist()
    shape = (array.elements, len(angles))
    if values.shape != (len(tunings), *shape) and (values.shape != shape or len(tunings) > 1):
        expected = shape if len(tunings) == 1 else (len(tunings), *shape)
        raise ValueError(
            f"responses must have shape ([frequencies,] elements, bearings) {expected}, not {values.shape}"
        )
    vectors = values.reshape(-1, *shape).swapaxes(1, 2).reshape(-1, array.elements).astype(np.complex128)
    if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
        raise ValueError("responses must be finite, and not 0 on all elements at any bearing")
    if not 0 <= error <= 1:
        raise ValueError(f"error must be from 0 to 1, not {error}")
    vectors /= abs(vectors).max(axis=1, keepdims=True)
    vectors /= np.sqrt(robust.power(vectors).mean(axis=1, keepdims=True))
    each = None if tunings == [None] else np.repeat(np.array(tunings), len(angles))
    entries = _entries(array, np.tile(angles, len(tunings)), each, None)
    return _measured(array, entries, [Observation(vector) for vector in vectors], True, max(error, _LEAST_STRAY))


def _entries(
    array: Array, bearings: ArrayLike, frequencies: ArrayLike | None, names: Sequence[str] | None
) -> list[CaptureReport]:
    angles = np.asarray(bearings)
    if angles.ndim != 1 or angles.dtype.kind not in "iuf" or not np.isfinite(angles).all():
        raise ValueError("bearings must be a list of finite numbers, in degrees")
    checks.whole_number("the number of captures", len(angles), 0, MAX_CAPTURES)
    if np.linalg.norm(np.ptp(array.positions, axis=0)) > MAX_APERTURE:
        raise ValueError(f"an array that is measured may span at most {MAX_APERTURE:g} wavelengths")
    given = np.array(array.frequency if frequencies is None else frequencies, object)
    if given.shape not in ((), angles.shape) or (names is not None and len(names) != len(angles)):
        raise ValueError(f"frequencies and names must have one entry for each of the {len(angles)} bearings")
    tunings = [checks.positive_or_none("frequencies", value) for value in np.broadcast_to(given, angles.shape)]
    if None in tunings and any(tunings):
        raise ValueError("the frequency is known for some captures only: give it for all")
    return [
        CaptureReport(f"capture {i} ({bearing:g} degrees)" if names is None else names[i], float(bearing), tunings[i])
        for i, bearing in enumerate(angles.tolist())
    ]


def _measured(
    array: Array,
    entries: list[CaptureReport],
    observations: list[Observation],
    calibrated: bool,
    least_stray: float = _LEAST_STRAY,
) -> Array:
    seconds = [observation.second for observation in observations if not observation.fault] or [0.0]
    limit = np.clip(4 * np.quantile(seconds, 0.75), *_SECOND_SIGNAL)
    entries = [
        entry._replace(fault=seen.fault or ("it holds more than one signal" if seen.second > limit else ""))
        for entry, seen in zip(entries, observations, strict=True)
    ]
    bands = _bands(entries)
    centres = [_centre([entries[i].frequency for i in band]) for band in bands]
    array = _in_metres(array.with_measured(None), centres)
    results = []
    for band, centre in zip(bands, centres, strict=True):
        tuned = array if centre is None else array.at_frequency(centre)
        sweep = _sweep(tuned, [entries[i] for i in band], [observations[i] for i in band])
        results.append(_measure_band(tuned, sweep, band, entries, least_stray))
    report = MeasurementReport(tuple(entries), tuple(coverage for _, coverage in results))
    for entry in report.left_out[:_MOST_WARNINGS]:
        warnings.warn(f"{entry.name} is left out: {entry.fault}", stacklevel=3)
    if len(report.left_out) > _MOST_WARNINGS:
        warnings.warn(f"{len(report.left_out) - _MOST_WARNINGS} more captures are left out", stacklevel=3)
    known = tuple(centre for centre in centres if centre is not None) or None
    response = MeasuredResponse(tuple(patterns for patterns, _ in results), known, report=report, calibrated=calibrated)
    return array.with_measured(replace(response, frequency_scale=_frequency_scale(response)))


def _bands(entries: list[CaptureReport]) -> list[list[int]]:
    """The usable captures, by frequency and then in order. Those of a group that is too small get their fault."""
    usable = sorted((i for i, entry in enumerate(entries) if not entry.fault), key=lambda i: entries[i].frequency or 0)
    everywhere = count_bearings(np.array([entries[i].bearing for i in usable]))
    for width in _BANDS:
        bands: list[list[int]] = []
        for i in usable:
            if not bands or (entries[i].frequency or 0) > (entries[bands[-1][0]].frequency or 0) * (1 + width):
                bands.append([])
            bands[-1].append(i)
        counts = [count_bearings(np.array([entries[i].bearing for i in band])) for band in bands]
        full = [band for band, count in zip(bands, counts, strict=True) if count >= MIN_BEARINGS]
        if sum(map(len, full)) >= 0.8 * len(usable) and 2 * max(counts, default=0) > everywhere:
            break  # each frequency has a sweep of its own, and not a share of one
    if not full:
        raise _too_few(max(counts, default=0), entries, len(bands) > 1)
    checks.whole_number("the number of frequencies", len(full), 1, MAX_FREQUENCIES)
    for i in set(usable).difference(*full):
        entries[i] = entries[i]._replace(fault=f"fewer than {MIN_BEARINGS} bearings share its frequency")
    return list(map(sorted, full))


def _too_few(count: int, entries: list[CaptureReport], several_frequencies: bool = False) -> ValueError:
    faulty = [entry for entry in entries if entry.fault]
    return ValueError(
        f"too few captures: at least {MIN_BEARINGS} are needed{' at one frequency' * several_frequencies}, at "
        f"bearings a degree or more apart, and {count} are usable"
        + (f". {len(faulty)} are left out, such as {faulty[0].name}: {faulty[0].fault}" if faulty else "")
        + ". A tone at exactly 0 Hz counts as a DC offset, unless keep_dc (--keep-dc) is set"
        * any(entry.fault == NO_SIGNAL for entry in faulty)
    )


def _centre(frequencies: list[Any]) -> float | None:
    return None if frequencies[0] is None else float(np.median(frequencies))


def _in_metres(array: Array, centres: list[Any]) -> Array:
    """A measured array is a real one, so it follows the frequency wherever that is known."""
    if centres[0] is None:
        return array
    if array.in_metres:
        return array.at_frequency(float(np.clip(array.frequency or 0, centres[0], centres[-1])))
    if len(centres) > 1:
        raise ValueError("the captures are at several frequencies, so the array's lengths must be given in metres")
    metres = Array(array.positions, frequency=centres[0]).positions_m
    return Array(positions_m=metres, frequency=centres[0], antennas=array.kappa)


def _sweep(array: Array, entries: list[CaptureReport], observations: list[Observation]) -> Sweep:
    """The observations, with their plane waves moved to the array's frequency."""
    vectors = [
        seen.vector
        * plane_waves(array.positions * (1 - (entry.frequency or 1) / (array.frequency or 1)), entry.bearing)
        for entry, seen in zip(entries, observations, strict=True)
    ]
    variances = [seen.variance + seen.second**2 for seen in observations]
    return Sweep(np.array([entry.bearing for entry in entries]), np.array(vectors), np.array(variances))


def _measure_band(
    array: Array, sweep: Sweep, band: list[int], entries: list[CaptureReport], least_stray: float
) -> tuple[Patterns, Coverage]:
    """The patterns at one frequency. It fills in the errors or the fault of each of the band's `entries`."""
    levels = np.sqrt(robust.power(sweep.vectors).mean(axis=0))
    if len(deaf := np.flatnonzero(levels < _DEAF * np.median(levels))):
        raise ValueError(f"the emitter is missing from {name_channels(deaf)}: unplugged, or out of step (calibrate)")
    positions = array.positions - array.positions.mean(axis=0)
    check_sense(positions, sweep)
    fit, kept = fit_without_outliers(positions, sweep, array.kappa)
    check_unbroken(array, sweep, fit, kept, [entries[i].name for i in band])
    trial, used = Trial(array, fit), sweep.take(kept)
    for place in np.flatnonzero(~kept):
        entries[band[place]] = entries[band[place]]._replace(fault=_blame(fit, trial, sweep.take(np.array([place]))))
    if len(fit.bearings) < MIN_BEARINGS:
        raise _too_few(len(fit.bearings), entries)
    before, after = trial.errors_before(used), trial.errors_held_out(used)
    for i, *errors in zip(np.array(band)[kept], before.tolist(), after.tolist(), strict=True):
        if math.isfinite(errors[0]):
            entries[i] = entries[i]._replace(error_before=round(errors[0], 3), error=round(errors[1], 3))

    rows = table_bearings(ROWS)
    deviations, variances = fit.deviations(rows)
    stray = np.sqrt(variances + fit.unmeasured(rows) + least_stray**2)
    typical = float(np.median(np.interp(wrap_degrees(fit.bearings), rows, stray)))
    coverage = Coverage(array.frequency, typical, trial.gaps(), trial.ambiguities(typical))
    return Patterns(fit.kappa, fit.gains, deviations, stray, trial.unexplained(used, after)), coverage


def _blame(fit: PatternFit, trial: Trial, outlier: Sweep) -> str:
    bearing, misfit = trial.best_match(outlier.vectors[0])
    if misfit < fit.held_out(outlier)[0][0] / 8:
        return f"its label seems wrong, since it looks like {bearing:.0f} degrees"
    return "it disagrees with the rest: a wrong label, a reflection, a second emitter, or a receiver that restarted"


def _frequency_scale(response: MeasuredResponse) -> float:
    """The most probable scale, within a factor of four of the usual one."""
    if len(response.patterns) < 2:
        return FREQUENCY_SCALE
    varying = response.varying()
    products = (varying @ varying.conj().T).real / varying.shape[1]
    noise = np.diag([np.median(patterns.stray) ** 2 for patterns in response.patterns])
    size, freedom = products.diagonal().mean(), 4 * len(response.patterns[0].gains)  # as if four bearings differed

    def cost(scale: float) -> float:
        covariance = size * frequency_correlation(response.frequencies or (), scale) + noise
        deviance = np.trace(np.linalg.solve(covariance, products)) + np.linalg.slogdet(covariance)[1]
        return float(freedom * deviance + math.log(scale / FREQUENCY_SCALE) ** 2)

    return float(min(FREQUENCY_SCALE * np.geomspace(0.25, 4, 9), key=cost))
