# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""SigMF metadata, checked against the `sigmf` library's schema and put into this module's terms."""

import cmath
import json
import math
import re
import warnings
from typing import Any

from ..times import unix_time
from .binary import Bytes
from .part import Capture, Place

try:
    import jsonschema
    import sigmf.schema
except ImportError as error:
    import sys

    raise ImportError(
        f"reading SigMF needs the sigmf library: run '{sys.executable} -m pip install sigmf' "
        "(with --user --break-system-packages for Debian's own Python)"
    ) from error

MAX_METADATA_BYTES = 64 << 20
Fields = dict[str, Any]

# Only these core fields are checked, so that a slip in one that we never read does not cost the recording.
_GLOBAL_FIELDS = ("datatype", "sample_rate", "num_channels", "offset", "dataset", "trailing_bytes")
_CAPTURE_FIELDS = ("sample_start", "global_index", "header_bytes", "frequency", "datetime")
# The library's own validate() first checks its schema, which takes twenty times as long as the metadata.
_CORE = jsonschema.Draft7Validator(sigmf.schema.get_schema())
_DEFAULTS = {"core:num_channels": 1, "core:offset": 0}


def _object(properties: Fields, *required: str) -> Fields:
    return {"type": "object", "properties": properties, "required": list(required)}


def _list(items: Fields, length: int | None = None) -> Fields:
    return {"type": "array", "items": items} | ({"minItems": length, "maxItems": length} if length else {})


# What the library leaves unchecked: the extensions, and two of the core's rules.
_NUMBER = {"type": "number", "minimum": -1e12, "maximum": 1e12}
_COUNT = {"type": "integer", "minimum": 0}
_BEARING = _object({"azimuth": _NUMBER, "elevation": _NUMBER})
_POINT = _object({"point": _list(_NUMBER, 3)})
_GEOMETRY = _list(_POINT)
_GLOBAL = {
    **dict.fromkeys(("spatial:num_elements", "spatial:channel_index", "sbldoa:coupling_taps"), _COUNT),
    "core:dataset": {"pattern": "^[^/]+$"},
    "core:sample_rate": {"exclusiveMinimum": 0},
    "sbldoa:positions": _list(_list(_NUMBER, 2)),
}
_CAPTURE = {
    **dict.fromkeys(("spatial:aperture_azimuth", "spatial:aperture_rotation", "spatial:phase_offset"), _NUMBER),
    **dict.fromkeys(("spatial:aperture_bearing", "spatial:emitter_bearing"), _BEARING),
    "spatial:element_geometry": _GEOMETRY,
    "spatial:calibration": _object({"bearing": _BEARING, "cal_geometry": _POINT}) | {"type": ["object", "boolean"]},
}
_RECORDING = _object({"global": _object(_GLOBAL), "captures": _list(_object(_CAPTURE))}, "global")
_NAME = {"type": "string", "minLength": 1}
_STREAM = {"anyOf": [_object({"name": _NAME}, "name"), _list({"type": "string"}, 2)]}
_STREAMS = _object({"core:streams": _list(_STREAM), "spatial:element_geometry": _GEOMETRY}, "core:streams")
# Some recorders leave out the wrapper, and write the collection's fields at the top level.
_COLLECTION = {"if": _object({}, "collection"), "then": _object({"collection": _STREAMS}), "else": _STREAMS}


def load_recording(file: Bytes) -> tuple[Fields, list[Fields]]:
    """The global fields of a .sigmf-meta file, and its captures, of which there is at least one."""
    document = _load(file, _RECORDING)
    captures = document.get("captures") or [{"core:sample_start": 0}]
    core = {
        "global": _core(document["global"], _GLOBAL_FIELDS) | {"core:version": "1.2.0"},
        "captures": [_core(capture, _CAPTURE_FIELDS) for capture in captures],
        "annotations": [],
    }
    if error := jsonschema.exceptions.best_match(_CORE.iter_errors(core)):
        raise _invalid(error)
    starts = [capture.get("core:sample_start", 0) for capture in captures]
    if starts != sorted(starts):
        raise ValueError("the captures are not in the order of their core:sample_start: correct them")
    return _DEFAULTS | document["global"], captures


def load_collection(file: Bytes) -> tuple[list[str], list[Fields] | None]:
    """The names of a collection's recordings, and its geometry.

    Its hashes are not compared: saving metadata from an editor changes them, and does no harm.
    """
    document = _load(file, _COLLECTION)
    fields = document.get("collection", document)
    names = [stream["name"] if isinstance(stream, dict) else stream[0] for stream in fields["core:streams"]]
    return [re.sub(r"(?i)\.sigmf-meta$", "", name) for name in names], fields.get("spatial:element_geometry")


def read_captures(captures: list[Fields], whole: Fields, shared_geometry: list[Fields] | None) -> list[Capture]:
    """One `Capture` for each of SigMF's, given the global fields and the collection's geometry.

    The frequency and the geometry carry over to captures that omit them, as recorders take for granted.
    """
    # The specification counts sample_start from the dataset in one place, and from core:offset in another.
    offset, home = int(whole["core:offset"]), _location(whole)
    origin = offset if captures[0]["core:sample_start"] >= offset else 0
    lost, frequency, geometry, found = 0, None, None, []
    for fields in captures:
        start = int(fields["core:sample_start"]) - origin
        lost = int(fields.get("core:global_index", start + lost)) - start
        frequency = fields.get("core:frequency", frequency)
        geometry = fields.get("spatial:element_geometry") or shared_geometry or geometry
        aperture = fields.get("spatial:aperture_bearing", {})
        tilt = fields.get("spatial:aperture_rotation", 0.0), aperture.get("elevation", 0.0)
        calibration = fields.get("spatial:calibration", False)  # an object, though some recorders write a flag
        reference = calibration if isinstance(calibration, dict) else {}
        antenna = _place(reference.get("cal_geometry", {}), *tilt)
        capture = Capture(
            start=start,
            lost=lost,
            time=unix_time(fields["core:datetime"], "core:datetime") if "core:datetime" in fields else None,
            frequency=float(frequency) if frequency and frequency > 0 else None,  # baseband is often written as 0
            positions_m=tuple(_place(element, *tilt) for element in geometry) if geometry else None,
            phase_offset=fields.get("spatial:phase_offset", 0.0),
            heading=fields.get("spatial:aperture_azimuth", aperture.get("azimuth")),
            is_calibration=calibration is not False,
            bearing=_bearing(reference, antenna, fields),
            calibration_antenna=antenna,
            location=_location(fields) or home,
        )
        found.append(capture)
    return found


def _location(fields: Fields) -> tuple[float, float] | None:
    """Latitude and longitude. Bearings do without them, so a slip here does not cost the recording."""
    match fields.get("core:geolocation"):
        case None | {"coordinates": [0, 0, *_]}:  # what a receiver writes until it has a fix
            return None
        case {"coordinates": [int() | float() as east, int() | float() as north, *_]} if (
            abs(east) <= 180 and abs(north) <= 90
        ):
            return float(north), float(east)
    warnings.warn(
        'core:geolocation is ignored: write it as {"type": "Point", "coordinates": [longitude, latitude]}', stacklevel=1
    )
    return None


def _bearing(reference: Fields, antenna: Place | None, capture: Fields) -> float | None:
    """Of the calibration signal, as it is stated or as its antenna's place implies, or else of the emitter."""
    implied = antenna and math.degrees(math.atan2(antenna[0], antenna[1])) + 0.0
    stated = (
        reference.get("bearing", {}).get("azimuth"),
        implied,
        capture.get("spatial:emitter_bearing", {}).get("azimuth"),
    )
    return next((bearing for bearing in stated if bearing is not None), None)


def _place(element: Fields, roll: float, pitch: float) -> Place | None:
    """From SigMF's (ahead, left, up), rolled about the boresight and then raised, to our (right, ahead, up)."""
    if "point" not in element:
        return None
    ahead, left, up = map(float, element["point"])
    rolled = complex(left, up) * cmath.rect(1, math.radians(roll))
    raised = complex(ahead, rolled.imag) * cmath.rect(1, math.radians(pitch))
    return 0.0 - rolled.real, raised.real, raised.imag


def _core(fields: Fields, names: tuple[str, ...]) -> Fields:
    return {key: fields[key] for name in names if (key := f"core:{name}") in fields}


def _load(file: Bytes, schema: Fields) -> Fields:
    if file.size > MAX_METADATA_BYTES:
        raise ValueError(f"the metadata is larger than {MAX_METADATA_BYTES >> 20} MiB: remove its annotations")
    data = file.read(0, file.size)
    try:
        document: Fields = json.loads(data, object_hook=_without_nulls, parse_constant=str)
        jsonschema.Draft7Validator(schema).validate(document)
    except jsonschema.ValidationError as error:
        raise _invalid(error) from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the metadata is not valid JSON ({error}): correct it and save it as UTF-8") from error
    return document


def _without_nulls(fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}


def _invalid(error: jsonschema.ValidationError) -> ValueError:
    place = "/".join(map(str, error.absolute_path)) or "its top level"
    problem = error.message if len(error.message) < 200 else f"{error.message[:60]} ... {error.message[-60:]}"
    return ValueError(f"the metadata is not valid SigMF at {place} ({problem}): correct it")
