# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens recordings: chooses each file's reader, and decides which files make up one array."""

import errno
import itertools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..core import checks
from .formats.errors import RecordingError, blamed_on
from .formats.matlab import read_mat
from .formats.matrix import Choice
from .formats.numpy_files import read_npy, read_npz
from .formats.part import Group, Part
from .formats.raw import read_raw
from .formats.suffixes import ARCHIVES, COLLECTION, DATA, META, on_disk
from .formats.wav import read_wav
from .kraken.iqf import is_iqf, read_iqf
from .recording_segments import Segment
from .recording_stream import Recording

__all__ = ["Paths", "Recording", "RecordingError", "Segment", "only", "open_recording", "open_recordings"]

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def open_recording(paths: Paths, **options: Any) -> Recording:
    """Open one array's recording, without loading its samples.

    `paths` is a SigMF recording, collection or archive, named by any of its files; a .npy, .npz, .mat,
    .h5 or .wav file; KrakenSDR's .iqf files or their folder; or a raw file.
    Several files of one channel each are one element each, in the order given.

    Options:
        elements: how many channels a raw file interleaves. Other formats are checked against it.
        datatype: of raw samples, as SigMF names it. By default the extension's, or cf32.
        samp_rate, frequency: in Hz, in place of what the file says or omits.
        variable: the matrix to take from a file that holds several.
        axes: a matrix's, in order, where they are not plain: such as "frames,elements,snapshots".
    """
    return only(open_recordings(paths, **options))


def only(recordings: Sequence[Recording]) -> Recording:
    """The one recording that there should be."""
    if len(recordings) > 1:
        raise RecordingError(f"{recordings[0].name} and {recordings[1].name} are separate recordings: name only one")
    return recordings[0]


def open_recordings(
    paths: Paths,
    *,
    elements: int | None = None,
    datatype: str | None = None,
    samp_rate: float | None = None,
    frequency: float | None = None,
    variable: str | None = None,
    axes: str | None = None,
) -> list[Recording]:
    """As `open_recording`, except that files which each hold a whole array give a recording each."""
    files = [_existing(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not files:
        raise RecordingError("no recording is named")
    if elements is not None:
        elements = checks.whole_number("elements", elements, 1, checks.MAX_ELEMENTS)
    samp_rate = None if samp_rate is None else checks.positive_number("the sample rate", samp_rate)
    frequency = checks.positive_or_none("frequency", frequency)

    seen: set[Path] = set()
    choice = Choice(elements, variable, axes)
    groups = _read_iqf(list(filter(is_iqf, files)))
    for path in itertools.filterfalse(is_iqf, files):
        if _is_sigmf(path, datatype):
            groups += _read_sigmf_once(path, seen)
        else:
            with blamed_on(path):
                groups.append(Group(str(path), [_read_other(path, len(files) == 1, datatype, choice)]))
    recordings = []
    for name, parts in _arrays(groups):
        with blamed_on(name):
            recordings.append(Recording(name, _in_order(parts, elements), samp_rate, frequency))
    return recordings


def _existing(name: str | os.PathLike[str]) -> Path:
    """SigMF's files may be named without their extension."""
    path = Path(name).expanduser()
    stem = str(path).removesuffix(ARCHIVES[0])
    for candidate in (path, *(on_disk(Path(stem + suffix)) for suffix in (META, COLLECTION, ARCHIVES[0]))):
        if candidate.is_file() or (candidate is path and path.is_dir() and is_iqf(path)):
            return candidate
    if path.exists():
        kind = "a folder: name the files in it" if path.is_dir() else "a pipe or a device: save it to a file first"
        raise RecordingError(f"{path} is {kind}")
    raise FileNotFoundError(errno.ENOENT, "no such file: check the name and the folder", os.fspath(name))


def _is_sigmf(path: Path, datatype: str | None) -> bool:
    if path.suffix.lower() == DATA and datatype:  # a dataset that has lost its metadata is a raw file
        return on_disk(path.with_suffix(META)).exists()
    return path.suffix.lower() in (META, DATA, COLLECTION) or path.name.lower().endswith(ARCHIVES)


def _read_sigmf_once(path: Path, seen: set[Path]) -> list[Group]:
    """A wildcard names the same recording through each of its files."""
    from .formats import sigmf_files  # only this format needs the sigmf library

    main = sigmf_files.main_file(path)
    if main.resolve() in seen:
        return []
    seen.add(main.resolve())
    return sigmf_files.read_sigmf(main)


def _read_iqf(paths: list[Path]) -> list[Group]:
    """Each folder is a recording, and so are all the files that are named one by one."""
    sets = [*([path] for path in paths if path.is_dir()), [path for path in paths if not path.is_dir()]]
    return [Group(part.name, [part]) for part in map(read_iqf, filter(None, sets))]


def _read_other(path: Path, alone: bool, datatype: str | None, choice: Choice) -> Part:
    match path.suffix.lower():
        case ".npy":
            return read_npy(path, choice, alone)
        case ".mat":
            return read_mat(path, choice)
        case ".wav" | ".rf64":
            return read_wav(path)
        case ".npz":
            return read_npz(path, choice)
        case ".h5" | ".hdf5":
            from .formats.hdf5 import read_hdf5  # only this format needs h5py

            return read_hdf5(path, choice)
        case ".gz" | ".xz" | ".bz2" | ".zst" | ".7z" | ".rar":
            raise ValueError("it is compressed, and only SigMF archives are read like that: unpack it")
    if not alone:
        return read_raw(path, 1, datatype)
    if choice.elements is None:
        raise ValueError("a raw file does not say how many channels it interleaves: give --elements")
    return read_raw(path, choice.elements, datatype)


def _arrays(groups: list[Group]) -> list[Group]:
    """One group for each array."""
    separate: list[Group] = []
    for group in groups:
        if len(group.parts) > 1 and all(part.elements == part.channels > 1 for part in group.parts):
            separate += [Group(part.name, [part]) for part in group.parts]
        else:
            separate.append(group)
    fragments = [group for group in separate if sum(p.channels for p in group.parts) < (group.parts[0].elements or 2)]
    if len(separate) == 1 or not fragments:
        return separate
    if len(fragments) < len(separate):
        whole = next(group for group in separate if group not in fragments)
        raise RecordingError(
            f"{whole.name} holds a whole array, and {fragments[0].name} does not: name the recordings of whole "
            "arrays, or one file for each element"
        )
    if any(part.first_element is None for group in fragments for part in group.parts):
        _check_not_sorted_as_text([group.name for group in fragments])
    return [Group(f"{fragments[0].name} ... {fragments[-1].name}", [p for group in fragments for p in group.parts])]


def _check_not_sorted_as_text(names: list[str]) -> None:
    """A wildcard gives ch10 before ch2, which would shuffle the elements."""
    numbers = [list(map(int, re.findall(r"\d+", name))) for name in names]
    if (
        names == sorted(names)
        and numbers != sorted(numbers)
        and len({re.sub(r"\d+", "0", name) for name in names}) == 1
    ):
        early, late = next(names[i : i + 2] for i in range(len(names)) if numbers[i] > numbers[i + 1])
        raise RecordingError(
            f"{early} comes before {late}, as a wildcard sorts them: name the files in the elements' order, "
            "as ch{0..11}.cf32 does"
        )


def _in_order(parts: list[Part], elements: int | None) -> list[Part]:
    """The parts by element, once it is sure that they make up the whole array."""
    channels = sum(part.channels for part in parts)
    stated = next((part.elements for part in parts if part.elements not in (None, channels)), None)
    if stated is not None:
        raise ValueError(
            f"spatial:num_elements is {stated}, but there are {channels} channels: name the collection, "
            "or every element's recording once"
        )
    if elements not in (None, channels):
        raise ValueError(f"there are {channels} channels, but {elements} elements were asked for: correct --elements")
    if len(parts) == 1 or any(part.first_element is None for part in parts):
        return parts
    parts = sorted(parts, key=lambda part: part.first_element or 0)
    expected = 0
    for part in parts:
        if part.first_element != expected:
            raise ValueError(f"no recording, or more than one, has the spatial:channel_index {expected}: correct them")
        expected += part.channels
    return parts
