# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The endings of SigMF's file names, which may be in either case."""

import glob
from pathlib import Path

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.bz2", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")


def pattern(suffix: str) -> str:
    """What matches `suffix` in a glob, in any case."""
    return "".join(
        f"[{letter.lower()}{letter.upper()}]" if letter.isalpha() else glob.escape(letter) for letter in suffix
    )


def spellings(path: Path) -> tuple[Path, Path]:
    """The names that `path` may have, with their endings in lower case: FAT turns a whole name to capitals."""
    return path.with_name(path.stem + path.suffix.lower()), path.with_name(path.stem.upper() + path.suffix.lower())


def on_disk(path: Path) -> Path:
    """The file that `path` means, if only its case differs."""
    if path.exists() or not path.name:
        return path
    found = (path.parent.glob(glob.escape(name.stem) + pattern(name.suffix)) for name in spellings(path))
    return next((file for files in found for file in files), path)
