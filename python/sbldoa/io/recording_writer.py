# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes an array's samples as one interleaved SigMF recording with the `spatial` extension."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import __version__
from ..core import checks
from ..core.array.geometry import SPEED_OF_LIGHT, Array, require_array
from .formats.suffixes import DATA, META
from .recording_segments import DATES
from .safe_writing import check_writable

_EXTENSIONS = {"spatial": "1.1.0", "sbldoa": "1.0.0"}
_ENDING = b"\n  ]\n}\n"


class RecordingWriter:
    """Appends to `name`.sigmf-data and `name`.sigmf-meta, and needs no closing.

    The files are made by the first `write`. After each one they are a valid recording, so a process
    that is killed loses nothing. `fields` are further global fields.
    """

    def __init__(
        self,
        name: str | os.PathLike[str],
        array: Array,
        samp_rate: float | None = None,
        *,
        overwrite: bool = False,
        fields: Mapping[str, Any] | None = None,
        annotations: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        require_array(array)
        self.meta_path, self.data_path = recording_files(name)
        self.samp_rate = checks.positive_or_none("samp_rate", samp_rate)
        self.snapshots = 0
        self._array, self._overwrite, self._fields, self._annotations = array, overwrite, fields or {}, annotations
        self._origin: Fraction | None = None
        self.begin()
        for path in (self.meta_path, self.data_path):
            check_writable(path, overwrite)

    def begin(self, time: Fraction | None = None, frequency: float | None = None, bearing: float | None = None) -> None:
        """Have the next samples open a capture segment, as after a gap or a retune.

        `time` is theirs in seconds, `frequency` is the array's unless given, and `bearing` is the emitter's true one.
        """
        self._due: tuple[Fraction | None, float | None, float | None] | None = (time, frequency, bearing)

    def write(self, samples: ArrayLike) -> None:
        """Append (elements, n) samples."""
        values = checks.complex_samples(samples, self._array.elements)
        if self._due is not None:
            self._describe(self._capture(*self._due))
            self._due = None
        with self.data_path.open("ab") as file:
            file.write(np.ascontiguousarray(values.T, "<c8").data)
        self.snapshots += values.shape[1]

    def _describe(self, capture: dict[str, Any]) -> None:
        """The captures come last in the metadata, so that adding one does not mean writing them all again."""
        entry = b"\n    " + json.dumps(capture).encode() + _ENDING
        if self.snapshots:
            with self.meta_path.open("r+b") as file:
                file.seek(-len(_ENDING), os.SEEK_END)
                file.write(b"," + entry)
            return
        document = {"global": self._global(capture), "annotations": self._annotations, "captures": []}
        opening = json.dumps(document, indent=2, allow_nan=False).removesuffix("]\n}").encode()
        mode = "wb" if self._overwrite else "xb"
        with self.data_path.open(mode), self.meta_path.open(mode) as meta:
            meta.write(opening + entry)

    def _global(self, first_capture: dict[str, Any]) -> dict[str, Any]:
        array, located = self._array, "core:frequency" in first_capture
        fields = {
            "core:version": "1.2.0",
            "core:datatype": "cf32_le",
            "core:num_channels": array.elements,
            "core:sample_rate": self.samp_rate,
            "core:recorder": f"gr-sbldoa {__version__}",
            "core:extensions": [{"name": n, "version": v, "optional": True} for n, v in _EXTENSIONS.items()],
            "spatial:num_elements": array.elements,
            "spatial:channel_index": 0,
            "sbldoa:coupling_taps": array.coupling_taps or None,
            "sbldoa:positions": None if located else array.positions.tolist(),
            **self._fields,
        }
        return {key: value for key, value in fields.items() if value is not None}

    def _capture(self, time: Fraction | None, frequency: float | None, bearing: float | None) -> dict[str, Any]:
        capture: dict[str, Any] = {"core:sample_start": self.snapshots}
        if time is not None:
            capture |= self._timing(time)
        frequency = frequency if frequency and frequency > 0 else self._array.frequency
        geometry: list[dict[str, Any]] = [{"unknown": True}] * self._array.elements
        if frequency is not None:
            capture["core:frequency"] = frequency
            # As in the estimators, geometry that was given in wavelengths holds at every frequency.
            metres = self._array.positions_m if self._array.in_metres else None
            metres = self._array.positions * (SPEED_OF_LIGHT / frequency) if metres is None else metres
            geometry = [{"point": [y + 0.0, 0.0 - x, 0.0]} for x, y in metres.tolist()]
        if bearing is not None:
            capture["spatial:emitter_bearing"] = {"azimuth": bearing}
        return capture | {"spatial:element_geometry": geometry}

    def _timing(self, time: Fraction) -> dict[str, Any]:
        timing: dict[str, Any] = {}
        seconds, nanoseconds = divmod(round(time * 10**9), 10**9)
        if seconds in DATES:
            date = datetime.fromtimestamp(seconds, timezone.utc)
            timing["core:datetime"] = f"{date:%Y-%m-%dT%H:%M:%S}.{nanoseconds:09d}Z"
        if self._origin is None:
            self._origin = time if timing else Fraction(0)
        if self.samp_rate and 0 <= (index := round((time - self._origin) * Fraction(self.samp_rate))) < 2**63:
            timing["core:global_index"] = index
        return timing


def recording_files(name: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The metadata and the dataset of a recording that is named by either, or without an extension."""
    path = Path(name).expanduser()
    if not path.name or path.is_dir():
        raise ValueError(f"{os.fspath(name)!r} is no file name: give one such as 'capture'")
    stem = path.with_suffix("") if path.suffix in (META, DATA, ".sigmf") else path
    return Path(f"{stem}{META}"), Path(f"{stem}{DATA}")
