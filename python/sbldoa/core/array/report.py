# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""How well an array was measured."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_MOST_LISTED = 12

Span = tuple[float, float]
"""Bearings from the first clockwise to the second."""


class CaptureReport(NamedTuple):
    """Errors are in degrees. They are None for a capture that was left out, or lies outside the array's sector."""

    name: str
    bearing: float
    frequency: float | None
    error_before: float | None = None
    """With plane waves, and the channel gains that suit all the captures best."""
    error: float | None = None
    """With the array as the captures at other bearings measure it."""
    fault: str = ""
    """Why it was left out, if it was."""


class Coverage(NamedTuple):
    """What is known at one frequency."""

    frequency: float | None
    stray: float
    """The median, at the captures' bearings, of the relative error that estimates assume of an element."""
    gaps: tuple[Span, ...]
    """The parts of the sector that hold no capture, where the model stands in."""
    ambiguities: tuple[tuple[Span, Span], ...]
    """Pairs of bearings whose responses are too much alike to be told apart."""


@dataclass(frozen=True)
class MeasurementReport:
    captures: tuple[CaptureReport, ...]
    coverage: tuple[Coverage, ...]

    @property
    def error(self) -> float | None:
        """The median cross-validated error in degrees. It errs on the high side: each omission doubles a gap."""
        errors = self._errors("error")
        return float(np.median(errors)) if errors else None

    @property
    def left_out(self) -> tuple[CaptureReport, ...]:
        return tuple(capture for capture in self.captures if capture.fault)

    def __str__(self) -> str:
        lines = [f"Measured on {len(self.captures) - len(self.left_out)} of {len(self.captures)} captures."]
        lines += _listed([f"{capture.name} is left out: {capture.fault}" for capture in self.left_out])
        if self.error is not None:
            lines += ["", f"{'Bearing error (deg)':<32}{'median':>8}{'90%':>8}{'worst':>8}"]
            for label, field in (("before, with plane waves", "error_before"), ("measured, cross-validated", "error")):
                figures = np.quantile(self._errors(field), [0.5, 0.9, 1])
                lines.append(f"  {label:<30}" + "".join(f"{figure:8.2f}" for figure in figures))
        for frequency, stray, gaps, ambiguities in self.coverage:
            where = "An" if frequency is None else f"At {frequency / 1e6:.6g} MHz an"
            lines += ["", f"{where} element's response is trusted to {stray:.1%}."]
            lines.append(f"  Gaps in coverage: {', '.join(map(_span, gaps)) or 'none'}.")
            lines.append(f"  Bearings that cannot be told apart:{'' if ambiguities else ' none.'}")
            lines += ["  " + line for line in _listed([f"{_span(a)} and {_span(b)}" for a, b in ambiguities])]
        return "\n".join(lines)

    def _errors(self, field: str) -> list[float]:
        return [abs(error) for capture in self.captures if (error := getattr(capture, field)) is not None]


def _span(span: Span) -> str:
    first, last = (round(bearing) for bearing in span)
    return f"{first}" if first == last else f"{first} to {last}"


def _listed(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return [f"  {line}" for line in lines[:_MOST_LISTED] + more]
