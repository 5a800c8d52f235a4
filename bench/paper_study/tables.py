# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The experiments' outcomes as tables."""

from typing import Any

import numpy as np

from markdown_tables import table

from .claims import claims
from .experiments import BOUND, DEFAULT, EXTRACTOR, MUSIC, NULL_STEERING, Measures, Outcomes, rms

_RMSE_TABLES = {
    "gsnr": "GSNR (dB)",
    "alpha": "alpha",
    "step at 0 dB": "step at 0 dB (degrees)",
    "step at 10 dB": "step at 10 dB (degrees)",
    "separation": "separation (degrees)",
    "bearing": "bearing (degrees)",
}


def tables(outcomes: Outcomes) -> dict[str, str]:
    return {
        "scenes": _scenes(outcomes["scenes"]),
        "claims": table(("figure", "the paper says", "here", "measured"), claims(outcomes)),
        **{name: _rmse(label, outcomes[name]) for name, label in _RMSE_TABLES.items()},
        "bits": _bits(outcomes["bits"]),
    }


def _scenes(points: dict[str, Measures]) -> str:
    rows = []
    for name, measures in points.items():
        bound, default, baseline = (rms(measures[method]) for method in (BOUND, DEFAULT, MUSIC))
        medians = (f"{np.median(abs(measures[method])):.2f}" for method in (DEFAULT, MUSIC))
        rows.append((name, bound, default, f"{default / bound:.2f}", baseline, " / ".join(medians)))
    return table(("scene", "bound", "default solver", "÷ bound", "root-MUSIC", "medians of the two"), rows)


def _rmse(label: str, points: dict[Any, Measures]) -> str:
    methods = list(next(iter(points.values())))
    rows = [(f"{value:g}", *(rms(measures[method]) for method in methods)) for value, measures in points.items()]
    return table((label, *methods), rows)


def _bits(points: dict[Any, Measures]) -> str:
    rates = {
        gsnr: [np.mean(measures[name]) for name in (EXTRACTOR, NULL_STEERING)] for gsnr, measures in points.items()
    }
    rows = [(str(gsnr), ours, theirs, f"{ours / theirs:.2g}") for gsnr, (ours, theirs) in rates.items()]
    return table(("GSNR (dB)", EXTRACTOR, NULL_STEERING, "ratio"), rows)
