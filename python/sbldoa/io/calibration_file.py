# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Calibration files: our versioned JSON, and gr-doa's phase and antenna files."""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..core.calibration.calibration import Calibration
from ..core.checks import WrongTypeError
from .safe_writing import write_atomically

FORMAT = "sbldoa-calibration"
VERSION = 2
MAX_FILE_BYTES = 1_048_576

CalibrationLike = Calibration | str | os.PathLike[str] | None


def save_calibration(calibration: Calibration, path: str | os.PathLike[str]) -> None:
    """Write `calibration` as JSON. An earlier file is replaced only once the new one is complete."""
    write_atomically(path, json.dumps(to_document(calibration), indent=2) + "\n")


def load_calibration(path: str | os.PathLike[str]) -> Calibration:
    """Read a file of ours, or a phase or antenna file of gr-doa's. The content says which it is."""
    with Path(path).expanduser().open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"it is longer than {MAX_FILE_BYTES} bytes")
        text = content.decode("utf-8-sig")
        return from_document(json.loads(text)) if text.lstrip().startswith("{") else _from_gr_doa(text)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not a usable calibration file: it is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a usable calibration file: {error}") from None


def as_calibration(given: CalibrationLike) -> Calibration | None:
    """What a block's `calibration` argument means: a `Calibration`, a file's path, or None or '' for none."""
    if given is None or isinstance(given, Calibration):
        return given
    if not isinstance(given, str | os.PathLike):
        raise WrongTypeError(f"calibration must be an sbldoa.Calibration or a file's path, not {type(given).__name__}")
    return load_calibration(given) if given else None


def to_document(calibration: Calibration) -> dict[str, Any]:
    """The calibration as JSON types, as files and messages carry it."""
    columns = {
        "gain": np.column_stack([calibration.gains.real, calibration.gains.imag]),
        "delay": calibration.delays,
        "fine_delay": calibration.fine_delays,
        "coherence": calibration.coherence,
        "phase_std": calibration.phase_std,
    }
    channels = [
        {key: None if values is None else values[channel].tolist() for key, values in columns.items()}
        for channel in range(calibration.elements)
    ]
    return {
        "format": FORMAT,
        "version": VERSION,
        "frequency": calibration.frequency,
        "bearing": calibration.bearing,
        "kappa": [calibration.kappa.real, calibration.kappa.imag],
        "channels": channels,
    }


def from_document(document: object) -> Calibration:
    """The inverse of `to_document`, for every version that was ever written."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'its "format" is not "{FORMAT}"')
    if document.get("version") not in range(1, VERSION + 1):
        raise ValueError(f'its "version" is {document.get("version")!r}, and this release reads up to {VERSION}')
    channels = document.get("channels")
    if not isinstance(channels, list) or not all(isinstance(channel, dict) for channel in channels):
        raise ValueError('"channels" must be a list with one object for each channel')
    return Calibration(
        [_complex(f'the "gain" of channel {i}', channel.get("gain")) for i, channel in enumerate(channels)],
        _column(channels, "delay"),
        document.get("frequency"),
        fine_delays=_column(channels, "fine_delay"),
        coherence=_column(channels, "coherence"),
        phase_std=_column(channels, "phase_std"),
        bearing=document.get("bearing"),
        kappa=_complex('"kappa"', document.get("kappa") or (0, 0)),
    )


def _complex(name: str, pair: Any) -> complex:
    try:
        real, imaginary = pair
        return complex(real, imaginary)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be [real, imaginary], not {pair!r:.60}") from None


def _column(channels: list[dict[str, Any]], key: str) -> list[Any] | None:
    values = [channel.get(key) for channel in channels]
    return None if all(value is None for value in values) else values


def _from_gr_doa(text: str) -> Calibration:
    lines = (line.partition("#")[0] for line in text.splitlines())
    rows = [_numbers(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    widths = {len(row) for row in rows}
    if widths == {1}:  # a phase file holds corrections, and leaves out channel 0
        return Calibration(np.exp(-1j * np.append(0.0, rows)))
    if widths == {2}:  # an antenna file holds the responses themselves
        return Calibration([gain * np.exp(1j * phase) for gain, phase in rows])
    raise ValueError(
        "expected JSON, a gr-doa phase file (one number on every line) or a gr-doa antenna file (two on every line)"
    )


def _numbers(number: int, line: str) -> list[float]:
    """One line's phase, or its gain and phase."""
    try:
        *gains, phase = values = [float(word) for word in line.split()]
    except ValueError:
        raise ValueError(f"line {number} must hold numbers such as 0.25, between spaces, not {line!r:.60}") from None
    if not abs(phase) <= 2 * math.pi + 0.01:
        raise ValueError(f"line {number} must end with a phase in radians, from -2 pi to 2 pi, not {phase:g}")
    if not all(0 <= gain < math.inf for gain in gains):
        raise ValueError(f"line {number} must begin with a linear gain, not dB: {line!r:.60}")
    return values
