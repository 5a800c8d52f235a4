# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The files inside a tar or zip archive, read where they lie.

Nothing is unpacked, so no name or link in an archive can reach the disk, and a large one needs no room.
Checksums come after what they cover, so an archive is read to its end before any of it is believed.
"""

import errno
import lzma
import tarfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from .binary import Bytes, DiskFile

_HELD_BYTES = 8 << 20
# zipfile raises RuntimeError for a password or an unknown compression. gzip and bz2 raise an OSError without a number.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError, OSError)


class Contents(NamedTuple):
    files: dict[PurePosixPath, Bytes]
    """The regular files by name, without the shadow files that macOS adds."""
    cut_short: bool
    """Then the last file may be only the start of itself, and others may be missing."""


def read_archive(path: Path) -> Contents:
    with _explained():
        files, cut_short = (_zip_contents if path.suffix.lower() == ".zip" else _tar_contents)(path.absolute())
    return Contents({name: file for name, file in files.items() if not name.name.startswith("._")}, cut_short)


def damaged(cause: str) -> ValueError:
    return ValueError(f"the archive is damaged or cut short ({cause}): copy it again, or unpack it")


class _Held:
    """A small member, in memory."""

    def __init__(self, data: bytes) -> None:
        self.size, self._data = len(data), data

    def read(self, offset: int, count: int) -> bytes:
        return self._data[offset : offset + count]


class _Compressed:
    """A member with a decompressor of its own, so that channels can be read side by side in linear time."""

    def __init__(self, size: int, open_member: Callable[[], AbstractContextManager[IO[bytes]]], start: int = 0) -> None:
        self.size, self._open_member, self._start = size, open_member, start

    @cached_property
    def _stream(self) -> IO[bytes]:
        handles = ExitStack()
        weakref.finalize(self, handles.close)
        return handles.enter_context(self._open_member())

    def read(self, offset: int, count: int) -> bytes:
        with _explained():
            self._stream.seek(self._start + offset)
            return self._stream.read(count)


def _zip_contents(path: Path) -> Contents:
    """A zip file's index comes last, so one that was cut short cannot be opened."""

    @contextmanager
    def open_member(member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
            yield stream

    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        for member in members:
            with archive.open(member) as stream:  # which compares the checksum at the end
                if _length(stream) != member.file_size:
                    raise damaged(f"{member.filename} is not of its stated length")
    files: dict[PurePosixPath, Bytes] = {
        PurePosixPath(member.filename): _Compressed(member.file_size, partial(open_member, member))
        for member in members
    }
    return Contents(files, cut_short=False)


def _tar_contents(path: Path) -> Contents:
    @contextmanager
    def open_member(member: tarfile.TarInfo | None = None) -> Iterator[Any]:
        """Without a member, the whole of the decompressed archive."""
        with tarfile.open(path) as archive:
            yield tarfile.ExFileObject(archive, member) if member else archive.fileobj

    files: dict[PurePosixPath, Bytes] = {}
    with path.open("rb") as file, tarfile.open(fileobj=file) as archive:
        plain, room, member = archive.fileobj is file, _HELD_BYTES, tarfile.TarInfo()
        try:
            for member in filter(tarfile.TarInfo.isfile, archive):
                name = PurePosixPath(member.name)
                if plain and not member.issparse():
                    files[name] = DiskFile(path, member.size, member.offset_data)
                elif member.size <= room // 8:  # coming back for metadata would mean decompressing all that precedes it
                    room -= member.size
                    files[name] = _Held(tarfile.ExFileObject(archive, member).read())
                else:
                    files[name] = _Compressed(member.size, partial(open_member, member))
            _check_ending(archive.fileobj)
        except (tarfile.ReadError, EOFError):
            if member.issparse():
                raise
            with open_member() as stream:
                length = _length(stream)
            if _has_gzip_trailer(DiskFile.whole(path), length):
                raise damaged("its compressed data are corrupt") from None
            size = min(member.size, length - member.offset_data)
            files[PurePosixPath(member.name)] = _Compressed(size, open_member, member.offset_data)
            return Contents(files, cut_short=True)
    return Contents(files, cut_short=False)


def _check_ending(stream: Any) -> None:
    """tarfile takes a damaged header for the end, and stops before the compressor's checksum."""
    padded = not any(stream.read(tarfile.BLOCKSIZE))
    while stream.read(1 << 20):
        pass
    if not padded:
        raise damaged("a file's header in it is corrupt")


def _has_gzip_trailer(file: Bytes, length: int) -> bool:
    """Corrupt data can run on past their end as if cut short, but the file then ends with about their length."""
    stated = int.from_bytes(file.read(file.size - 4, 4), "little")
    apart = (stated - length + 2**31) % 2**32 - 2**31
    return file.read(0, 2) == b"\x1f\x8b" and stated % tarfile.BLOCKSIZE == 0 and abs(apart) < 1 << 20


def _length(stream: Any) -> int:
    """How many bytes a stream gives before it breaks off."""
    length = stream.tell()
    with suppress(EOFError):
        while piece := stream.read1(1 << 20):
            length += len(piece)
    return int(length)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # that one is a seek to a corrupt offset
            raise
        raise damaged(str(error).partition("\n")[0].rstrip(":")) from error
