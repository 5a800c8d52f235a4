# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Array files: versioned JSON that holds a geometry and, if it was measured, the response."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import checks
from ..core.array.geometry import CIRCLE_NUMBERINGS, LINE_NUMBERINGS, Array, require_array
from ..core.array.report import CaptureReport, Coverage, MeasurementReport
from ..core.array.response import MeasuredResponse, Patterns
from .safe_writing import write_atomically

FORMAT = "sbldoa-array"
VERSION = 1
MAX_FILE_BYTES = 256 << 20

_SHAPES = ("positions", "positions_m", "spacing", "spacing_m", "radius", "radius_m")
_KEYS = (*_SHAPES, "format", "version", "elements", "numbering", "frequency", "antennas", "coupling_taps", "measured")
_ROWS = (8, 3600)


def save_array(array: Array, path: str | os.PathLike[str]) -> None:
    """Write `array`, measured or not. An earlier file is replaced only once the new one is complete."""
    fields = _to_document(require_array(array))
    lines = (f"  {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in fields.items())
    write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load_array(path: str | os.PathLike[str]) -> Array:
    """Read a file that `save_array` wrote, or one that describes a line or a circle by hand."""
    with Path(path).expanduser().open("rb") as file:
        too_long = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
        content = b"" if too_long else file.read(MAX_FILE_BYTES)
    try:
        if too_long:
            raise ValueError(f"it is longer than {MAX_FILE_BYTES >> 20} MiB")
        return _from_document(json.loads(content))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not a usable array file: it is not valid JSON ({error})") from None
    except KeyError as error:
        raise ValueError(f"{path} is not a usable array file: the entry {error} is missing") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is not a usable array file: {error}") from None


def _to_document(array: Array) -> dict[str, Any]:
    metres = array.positions_m if array.in_metres else None
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "positions": array.positions.tolist() if metres is None else None,
        "positions_m": None if metres is None else metres.tolist(),
        "frequency": array.frequency,
        "antennas": None if array.kappa is None else _pairs(array.kappa),
        "coupling_taps": array.coupling_taps or None,
        "measured": array.measured and _measured_to(array.measured),
    }
    return {key: value for key, value in fields.items() if value is not None}


def _measured_to(measured: MeasuredResponse) -> dict[str, Any]:
    report = measured.report
    return {
        "frequencies": measured.frequencies,
        "frequency_scale": measured.frequency_scale,
        "calibrated": measured.calibrated,
        "patterns": [
            {
                "kappa": _pairs(patterns.kappa),
                "gains": _pairs(patterns.gains),
                "bearing_error": patterns.bearing_error,
                "stray": patterns.stray.tolist(),
                "deviations": _pairs(patterns.deviations),
            }
            for patterns in measured.patterns
        ],
        "report": report
        and {
            "captures": [capture._asdict() for capture in report.captures],
            "coverage": [coverage._asdict() for coverage in report.coverage],
        },
    }


def _from_document(document: object) -> Array:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        calibration = isinstance(document, dict) and document.get("format") == "sbldoa-calibration"
        raise ValueError("it is a calibration file" if calibration else f'its "format" is not "{FORMAT}"')
    if document.get("version") != VERSION:
        raise ValueError(f'its "version" is {document.get("version")!r}, and this release reads up to {VERSION}')
    fields = {key: value for key, value in document.items() if value is not None and key != "description"}
    if unknown := [key for key in fields if key not in _KEYS]:
        raise ValueError(f"{unknown[0]!r:.60} is not one of its entries, which are {', '.join(_KEYS)}, description")
    antennas = fields.get("antennas")
    array = _geometry(fields).with_antennas(
        complex(_complex("antennas", antennas, ())) if isinstance(antennas, list) else antennas
    )
    if "measured" in fields:
        array = array.with_measured(_measured_from(fields["measured"], array))
    return array.with_coupling(fields.get("coupling_taps", 0))


def _geometry(fields: dict[str, Any]) -> Array:
    shapes = [key for key in _SHAPES if key in fields]
    if len(shapes) != 1:
        raise ValueError(f"it must have exactly one of {', '.join(_SHAPES)}")
    shape: dict[str, Any] = {shapes[0]: fields[shapes[0]], "frequency": fields.get("frequency")}
    if shapes[0].startswith("spacing"):
        return Array.linear(fields["elements"], **shape, numbering=fields.get("numbering", LINE_NUMBERINGS[0]))
    if shapes[0].startswith("radius"):
        return Array.circular(fields["elements"], **shape, numbering=fields.get("numbering", CIRCLE_NUMBERINGS[0]))
    shape[shapes[0]] = _reals(shapes[0], fields[shapes[0]], (None, 2))
    array = Array(**shape)
    if "numbering" in fields:
        raise ValueError('"numbering" is for a spacing or a radius: positions already say where each element is')
    if fields.get("elements", array.elements) != array.elements:
        raise ValueError(f"{array.elements} positions are given for {fields['elements']!r:.20} elements")
    return array


def _measured_from(fields: dict[str, Any], array: Array) -> MeasuredResponse:
    rows = checks.whole_number(
        "the length of stray", len(fields["patterns"] and fields["patterns"][0]["stray"]), *_ROWS
    )
    patterns = tuple(
        Patterns(
            complex(_complex("kappa", entry["kappa"], ())),
            _complex("gains", entry["gains"], (array.elements,)),
            _complex("deviations", entry["deviations"], (rows, array.elements)),
            _reals("stray", entry["stray"], (rows,)),
            float(_reals("bearing_error", entry["bearing_error"], ())),
        )
        for entry in fields["patterns"]
    )
    if not all(each.gains.all() and (each.stray > 0).all() for each in patterns):
        raise ValueError("no gain may be 0, and stray must be above 0")
    frequencies = None
    if fields["frequencies"] is not None or len(patterns) > 1:
        frequencies = tuple(_reals("frequencies", fields["frequencies"], (len(patterns),)).tolist())
        if not (array.in_metres and (np.diff([0, *frequencies]) > 0).all()):
            raise ValueError("the frequencies must rise, and need positions in metres")
    scale = checks.positive_number("frequency_scale", fields["frequency_scale"])
    report = fields["report"] and _report_from(fields["report"])
    return MeasuredResponse(patterns, frequencies, scale, report, fields.get("calibrated") is True)


def _report_from(fields: dict[str, Any]) -> MeasurementReport:
    captures = tuple(CaptureReport._make(each[key] for key in CaptureReport._fields) for each in fields["captures"])
    coverage = tuple(
        Coverage(each["frequency"], each["stray"], _tuples(each["gaps"]), _tuples(each["ambiguities"]))
        for each in fields["coverage"]
    )
    return MeasurementReport(captures, coverage)


def _tuples(nested: Any) -> Any:
    return tuple(map(_tuples, nested)) if isinstance(nested, list) else nested


def _pairs(values: Any) -> Any:
    return np.stack([np.real(values), np.imag(values)], axis=-1).tolist()


def _complex(name: str, pairs: object, shape: tuple[int, ...]) -> NDArray[np.complex128]:
    return _reals(name, pairs, (*shape, 2)).view(np.complex128)[..., 0]


def _reals(name: str, given: object, shape: tuple[int | None, ...]) -> NDArray[np.float64]:
    """None in `shape` stands for any length."""
    values = np.array(given, object)
    fits = values.ndim == len(shape) and all(n in (None, size) for n, size in zip(shape, values.shape, strict=True))
    if not (fits and set(map(type, values.flat)) <= {int, float} and np.isfinite(values.astype(float)).all()):
        layout = " x ".join("N" if length is None else str(length) for length in shape) or "one"
        raise ValueError(f'"{name}" must hold {layout} finite numbers')
    return values.astype(np.float64)
