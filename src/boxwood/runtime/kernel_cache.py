"""Compiled kernels on disk, each valid for as long as the sources that it uses are unchanged.

A kernel has a folder for each combination of argument types, processor and library versions. A file in it is named
by the digest of the sources it was compiled from. Its first line lists those modules, and the machine code follows.
Files are written whole and never changed, so processes and checkouts can share a folder without locks.
"""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from boxwood.runtime.dependencies import Definition, UnknownSourceError, modules_used, source_digest
from boxwood.runtime.files import replacing

# Enough for a few checkouts, or for an edit that is then undone.
VERSIONS_KEPT = 4
SUFFIX = ".nbc"


def load_kernel(folder: Path) -> bytes | None:
    """The machine code that was compiled from today's sources, if there is any."""
    for path in _versions(folder):
        with contextlib.suppress(OSError, UnicodeDecodeError, UnknownSourceError), path.open("rb") as file:
            modules = file.readline().decode().split()
            if source_digest(modules) == path.stem:
                return file.read()
    return None


def save_kernel(folder: Path, roots: Iterable[Definition], code: bytes) -> None:
    """Saves nothing where the disk is full or the sources are unknown: the next process compiles again."""
    with contextlib.suppress(OSError, UnknownSourceError):
        modules = modules_used(roots)
        path = folder / (source_digest(modules) + SUFFIX)
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(" ".join(modules).encode() + b"\n")
            file.write(code)
        oldest_first = sorted(_versions(folder), key=lambda version: version.stat().st_mtime)
        for old in oldest_first[:-VERSIONS_KEPT]:
            old.unlink()


def _versions(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if path.suffix == SUFFIX]
    except OSError:
        return []
