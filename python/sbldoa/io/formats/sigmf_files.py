# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the files of a SigMF recording, collection or archive from any one of them, and reads its samples.

The `sigmf` library's own readers are not used for samples: they map or load a whole dataset, refuse
one that was cut short, and give a single channel of an archived collection.
"""

import bisect
import dataclasses
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from . import archive, sigmf_metadata
from .binary import Bytes, DiskFile, Encoding, Interleaved
from .errors import blamed_on
from .part import Group, Part
from .sigmf_metadata import Fields
from .suffixes import COLLECTION, DATA, META, on_disk, pattern, spellings


def main_file(path: Path) -> Path:
    """The file that stands for a whole array: a dataset gives its metadata, and one element's its collection."""
    if path.suffix.lower() not in (META, DATA):
        return path
    meta, disk = on_disk(path.with_suffix(META)), _Files()
    with blamed_on(path):
        fields, _ = sigmf_metadata.load_recording(disk.file(meta))
        if fields.get("spatial:num_elements") == fields["core:num_channels"] > 1:
            return meta
        # core:collection is optional, so the collections nearby are asked. An unpacked archive has its own above.
        folders = {folder.resolve(): folder for folder in (meta.absolute().parent.parent, meta.parent)}
        nearby = [found for folder in folders.values() for found in sorted(folder.glob(f"*{pattern(COLLECTION)}"))]
        owners = [collection for collection in nearby if disk.lists(collection, meta)]
        if len(owners) > 1:
            raise ValueError(f"it belongs to both {owners[0].name} and {owners[1].name}: name one of those")
    return owners[0] if owners else meta


def read_sigmf(path: Path) -> list[Group]:
    """What a `main_file` holds: one group of parts, or several if it is an archive of separate recordings."""
    with blamed_on(path):
        if path.suffix.lower() == META:
            return [Group(str(path), [_Files().dataset(path, None)])]
        if path.suffix.lower() == COLLECTION:
            return [Group(str(path), _Files().collection(path))]
        found = _ArchivedFiles(path).recordings()
    return [Group(name if len(found) > 1 else str(path), parts) for name, parts in found.items()]


class _Files:
    """SigMF files on disk."""

    def find(self, path: Path) -> Bytes | None:
        path = on_disk(path)
        return DiskFile.whole(path) if path.is_file() else None

    def metadata_below(self, folder: Path) -> Iterable[Path]:
        return (meta for depth in range(3) for meta in folder.glob("*/" * depth + f"*{pattern(META)}"))

    def file(self, path: Path) -> Bytes:
        file = self.find(path)
        if file is None:
            raise ValueError(f"{path.name} is missing: keep a recording's files together")
        return file

    def stream(self, collection: Path, name: str) -> Path:
        """The metadata of a collection's stream, which may lie in another folder than its name says."""
        stated = collection.parent / f"{name}{META}"
        if self.find(stated) is not None:
            return stated
        names = [spelling.name for spelling in spellings(stated)]
        found = [meta for meta in self.metadata_below(collection.parent) if meta.stem + META in names]
        if len(found) > 1:
            raise ValueError(f"its stream {name!r} could be {found[0]} or {found[1]}: put the folder in its name")
        return found[0] if found else stated

    def lists(self, collection: Path, meta: Path) -> bool:
        try:
            names, _ = sigmf_metadata.load_collection(self.file(collection))
            alike = [name for name in names if Path(name).name.lower() == meta.stem.lower()]
            return any(on_disk(self.stream(collection, name)).samefile(meta) for name in alike)
        except (ValueError, OSError):  # it may belong to another recording altogether
            return False

    def collection(self, path: Path) -> list[Part]:
        names, geometry = sigmf_metadata.load_collection(self.file(path))
        if not names:
            raise ValueError("core:streams is empty: list one recording for each element")
        return [self.dataset(self.stream(path, name), geometry) for name in names]

    def dataset(self, meta: Path, geometry: list[Fields] | None) -> Part:
        file = self.file(meta)
        with blamed_on(meta):
            fields, captures = sigmf_metadata.load_recording(file)
            encoding = Encoding.named(fields["core:datatype"])
            data = self.file(meta.with_name(fields.get("core:dataset", meta.stem + DATA)))
            reader = Interleaved(data, encoding, int(fields["core:num_channels"]))
            return _part(str(meta), reader, fields, captures, geometry)


class _ArchivedFiles(_Files):
    """SigMF files in an archive, named as though it were a folder."""

    def __init__(self, path: Path) -> None:
        files, self._cut_short = archive.read_archive(path)
        self._members = {spellings(path / str(name).lstrip("/"))[0]: file for name, file in files.items()}

    def recordings(self) -> dict[str, list[Part]]:
        """The parts of each collection by its name or, if there is none, each recording alone."""
        collections = self._ending(COLLECTION)
        found = {str(name): self.collection(name) for name in collections}
        found = found or {str(name): [self.dataset(name, None)] for name in self._ending(META)}
        if self._cut_short:
            if not collections and all(part.channels == 1 and not part.elements for (part,) in found.values()):
                raise archive.damaged("its metadata is lost")  # nothing says how many elements there were
            return {name: [dataclasses.replace(p, cut_short=True) for p in parts] for name, parts in found.items()}
        if not found:
            raise ValueError(f"the archive holds no {META} file: unpack it, and name the recording inside")
        return found

    def file(self, path: Path) -> Bytes:
        if self._cut_short and self.find(path) is None:
            raise archive.damaged(f"{path.name} is lost")
        return super().file(path)

    def find(self, path: Path) -> Bytes | None:
        return next((self._members[name] for name in spellings(path) if name in self._members), None)

    def metadata_below(self, folder: Path) -> Iterable[Path]:
        return self._ending(META)

    def _ending(self, suffix: str) -> list[Path]:
        return [name for name in self._members if name.suffix == suffix]


def _part(name: str, reader: Interleaved, fields: Fields, listed: list[Fields], geometry: list[Fields] | None) -> Part:
    captures = sigmf_metadata.read_captures(listed, fields, geometry)
    starts = [capture.start for capture in captures]
    # A non-conforming dataset may have a header before each capture's samples.
    skipped = list(itertools.accumulate(int(capture.get("core:header_bytes", 0)) for capture in listed))
    size = reader.file.size - int(fields.get("core:trailing_bytes", 0))
    reached = max(
        0, sum(start * reader.snapshot_bytes + skip <= size for start, skip in zip(starts, skipped, strict=True)) - 1
    )
    snapshots, spare = divmod(max(0, size - skipped[reached]), reader.snapshot_bytes)
    later = starts[reached + 1 :]

    def read(start: int, stop: int) -> NDArray[Any]:
        capture = bisect.bisect_right(starts, start)
        return dataclasses.replace(reader, offset=skipped[capture - 1] if capture else 0)(start, stop)

    if starts[0]:  # the library, too, gives the samples before the first capture its fields
        captures.insert(0, dataclasses.replace(captures[0], start=0, time=None))
    first_element, elements = (fields.get(f"spatial:{key}") for key in ("channel_index", "num_elements"))
    return Part(
        name=name,
        format=f"SigMF {fields['core:datatype']}",
        channels=reader.channels,
        snapshots=min([snapshots, *later[:1]]),
        read=read,
        cut_short=spare > 0 or bool(later),
        samp_rate=fields.get("core:sample_rate"),
        captures=tuple(captures),
        first_element=None if first_element is None else int(first_element),
        elements=None if elements is None else int(elements),
        positions=tuple(map(tuple, fields.get("sbldoa:positions", ()))) or None,
        coupling_taps=int(fields.get("sbldoa:coupling_taps", 0)),
        description=str(fields.get("core:description", "")),
    )
