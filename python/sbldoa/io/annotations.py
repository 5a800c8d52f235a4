# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes signals as SigMF annotations: into a recording's own metadata, or beside a copy of one element."""

import hashlib
import json
import math
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..core.survey.signals import Signal
from .formats.errors import blamed_on
from .formats.sigmf_metadata import MAX_METADATA_BYTES, Fields
from .formats.suffixes import COLLECTION, DATA, META
from .recording import Recording
from .safe_writing import check_writable, write_atomically

GENERATOR = "sbldoa survey"
_SPATIAL = {"name": "spatial", "version": "1.1.0", "optional": True}
_GEOMETRY = "spatial:element_geometry"


def annotation(signal: Signal, first: int, count: int) -> Fields:
    """For a signal that lasts `count` snapshots from the recording's snapshot `first`."""
    fields: Fields = {
        "core:sample_start": first,
        "core:sample_count": count,
        "core:freq_lower_edge": round(signal.frequency - signal.bandwidth / 2, 3),
        "core:freq_upper_edge": round(signal.frequency + signal.bandwidth / 2, 3),
        "core:generator": GENERATOR,
        "core:label": "no bearing",
        "core:comment": f"SNR {signal.snr_db:.1f} dB",
    }
    if math.isnan(signal.angle):
        return fields
    bearing = {"azimuth": round(signal.angle, 3) % 360, "az_error": round(signal.angle_std, 3)}
    return fields | {"core:label": f"{signal.angle:.1f} deg", "spatial:signal_bearing": bearing}


class OwnMetadata:
    """The metadata of a SigMF recording or collection on disk. Making one checks that it can be annotated."""

    def __init__(self, recording: Recording) -> None:
        self._span = range(recording.segments[0].start, recording.segments[-1].stop)
        self._recording, self._paths = recording, [Path(name) for name in recording.part_names]
        if not all(path.suffix.lower() == META and path.is_file() for path in self._paths):
            raise ValueError(
                f"{recording.name} has no {META} file of its own to annotate: give --annotate a new recording's name"
            )
        main = Path(recording.name)
        self._collection = main if main.suffix.lower() == COLLECTION else None
        for path in self._paths:
            check_writable(path, overwrite=True)
        self._texts([])

    def write(self, annotations: Sequence[Fields]) -> None:
        """They replace those that an earlier survey left in the same span. No sample is touched."""
        for path, text in self._texts(annotations).items():
            write_atomically(path, text)

    def _texts(self, annotations: Sequence[Fields]) -> dict[Path, str]:
        """Each file's new content, which also has the fields that the `spatial` extension requires."""
        texts, channel = {}, 0
        for path in self._paths:
            document = self._annotated(path, annotations)
            whole = document["global"]
            whole |= {"spatial:num_elements": self._recording.elements, "spatial:channel_index": channel}
            channel += int(whole.get("core:num_channels") or 1)
            if self._collection is None:
                document["captures"] = document.get("captures") or [{"core:sample_start": 0}]
            self._declare(whole, [] if self._collection else document["captures"])
            texts[path] = _text(document)
        if self._collection is not None:
            document = json.loads(self._collection.read_bytes())
            fields = document.get("collection") or document
            self._declare(fields, [fields])
            text = _text(document)
            for path in self._paths:  # it holds a hash of each stream's metadata, and equal ones are in this order
                text = text.replace(_hash(path.read_bytes()), _hash(texts[path].encode()), 1)
            texts[self._collection] = text
        return texts

    def _declare(self, whole: Fields, placed: list[Fields]) -> None:
        """A geometry that only the command line gave is written as unknown, so that a slip in it does not last."""
        extensions = whole["core:extensions"] = whole.get("core:extensions") or []
        if isinstance(extensions, list) and not any(
            isinstance(each, dict) and each.get("name") == "spatial" for each in extensions
        ):
            extensions.append(_SPATIAL)
        if not any(segment.positions_m for segment in self._recording.segments):
            geometry = [{"unknown": True}] * self._recording.elements
            for fields in placed:
                geometry = fields[_GEOMETRY] = fields.get(_GEOMETRY) or geometry

    def _annotated(self, path: Path, annotations: Sequence[Fields]) -> Fields:
        with blamed_on(path):
            document: Fields = json.loads(path.read_bytes())
            whole, earlier = document["global"], document.get("annotations") or []
            if not (isinstance(earlier, list) and all(isinstance(_start(each), int | float) for each in earlier)):
                raise ValueError("its annotations are no list of objects with a core:sample_start: correct them")
            offset, captures = whole.get("core:offset") or 0, document.get("captures") or [{}]
            origin = int(offset) if (_start(captures[0]) or 0) >= offset else 0  # as the reader counts
            kept = [
                each
                for each in earlier
                if not (each.get("core:generator") == GENERATOR and int(_start(each)) - origin in self._span)
            ]
            added = [each | {"core:sample_start": _start(each) + origin} for each in annotations]
            document["annotations"] = sorted(kept + added, key=_start)
            return document


class AnnotatedCopy:
    """A new SigMF recording of the first element alone, as viewers of one channel need. Making one checks `path`."""

    def __init__(self, recording: Recording, path: Path, overwrite: bool) -> None:
        stem = str(path.expanduser()).removesuffix(META).removesuffix(DATA)
        self._recording, self._meta, self._data = recording, Path(stem + META), Path(stem + DATA)
        sources = {Path(name).resolve().with_suffix("") for name in recording.part_names}
        if self._meta.resolve().with_suffix("") in sources or self._data.resolve().with_suffix("") in sources:
            raise ValueError(f"{path} is the recording's own name: give --annotate another, or none to annotate it")
        for target in (self._meta, self._data):
            check_writable(target, overwrite)

    def write(self, annotations: Sequence[Fields]) -> None:
        recording, captures = self._recording, list[Fields]()
        first = recording.segments[0].start
        for segment in recording.segments:
            tuning = {} if segment.frequency is None else {"core:frequency": segment.frequency}
            places = zip(segment.positions_m or (), segment.heights_m or repeat(0.0), strict=False)
            points: list[Fields] = [{"point": [ahead, 0.0 - right, up]} for (right, ahead), up in places]
            geometry = points or [{"unknown": True}] * recording.elements
            captures.append({"core:sample_start": segment.start - first, **tuning, _GEOMETRY: geometry})
        whole = {
            "core:datatype": "cf32_le",
            "core:sample_rate": recording.samp_rate,
            "core:version": "1.2.0",
            "core:recorder": f"gr-sbldoa {__version__}",
            "core:description": f"Element 0 of {Path(recording.name).name}",
            "core:extensions": [_SPATIAL],
            "spatial:num_elements": recording.elements,
            "spatial:channel_index": 0,
        }
        moved = sorted((each | {"core:sample_start": _start(each) - first} for each in annotations), key=_start)
        text = _text({"global": whole, "captures": captures, "annotations": moved})
        self._data.unlink(missing_ok=True)  # it may be a link to samples that must stay
        with self._data.open("xb") as file, np.errstate(over="ignore"):
            for segment in recording.segments:
                for piece in recording.pieces(segment):
                    file.write(piece[0].astype("<c8").tobytes())
        write_atomically(self._meta, text)


def _start(fields: object) -> Any:
    return fields.get("core:sample_start") if isinstance(fields, dict) else None


def _hash(data: bytes) -> str:
    return hashlib.sha512(data).hexdigest()


def _text(document: Fields) -> str:
    text = json.dumps(document, indent=2) + "\n"
    if len(text) > MAX_METADATA_BYTES:
        raise ValueError("there are too many signals to annotate: narrow the survey, as with --min-snr or --duration")
    return text
