"""One table in Parquet: a file, a folder of them, or those that match a pattern."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from boxwood.errors import BoxwoodError, listed

MAGIC = b"PAR1"
CELLS_AT_ONCE = 1 << 22
BYTES_PER_CELL, BYTES_PER_TEXT = 8, 32


def is_several(path: Path) -> bool:
    return path.is_dir() or (not path.exists() and glob.has_magic(str(path)))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise BoxwoodError(f"{path.name} is not a whole Parquet file ({str(error).splitlines()[0]}).") from None


def _scan(path: Path, has_keys: bool) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=has_keys)


class Slice(NamedTuple):
    path: Path
    has_keys: bool  # whether folders such as year=2026 stand for columns
    schema: pl.Schema
    start: int
    n_rows: int

    def scan(self) -> pl.LazyFrame:
        rows = _scan(self.path, self.has_keys).slice(self.start, self.n_rows)
        return rows.select(pl.selectors.by_name(self.schema.names())).cast(self.schema)

    def read(self, names: list[str] | None = None) -> pl.DataFrame:
        with _explained(self.path):
            return (self.scan() if names is None else self.scan().select(pl.selectors.by_name(names))).collect()


class ParquetTable:
    """Only the files' footers are read. Their rows follow each other in the order of the files' names."""

    def __init__(self, path: Path) -> None:
        paths = _members(path) if is_several(path) else [path.resolve()]
        outer = _keys(part for part in path.absolute().parts if not glob.has_magic(part))
        has_keys = is_several(path) and bool(_keys(paths[0].parent.parts) - outer)
        self.files: list[Slice] = []
        for member in paths:
            with _explained(member):
                scan = _scan(member, has_keys)
                self.files.append(
                    Slice(member, has_keys, scan.collect_schema(), 0, scan.select(pl.len()).collect().item())
                )
        self.schema = _common_schema(self.files)
        if has_keys:  # Polars also reads the folders above the table
            outer -= set(_scan(paths[0], False).collect_schema())
            self.schema = pl.Schema({name: kind for name, kind in self.schema.items() if name not in outer})
        self.files = [file._replace(schema=self.schema) for file in self.files]
        self.n_rows = sum(file.n_rows for file in self.files)

    def slices(self) -> list[Slice]:
        step = max(1, CELLS_AT_ONCE // max(len(self.schema), 1))
        return [
            file._replace(start=start, n_rows=min(step, file.n_rows - start))
            for file in self.files
            for start in range(0, file.n_rows, step)
        ]

    def read(self) -> pl.DataFrame:
        return pl.concat(file.read() for file in self.files)

    @property
    def bytes_in_memory(self) -> int:
        return self.n_rows * sum(
            BYTES_PER_TEXT if kind == pl.String else BYTES_PER_CELL for kind in self.schema.dtypes()
        )


def _keys(folders: Iterable[str]) -> set[str]:
    return {name.partition("=")[0] for name in folders if "=" in name}


def _members(path: Path) -> list[Path]:
    """Writers keep their own notes in files whose names start with a dot or an underscore."""
    pattern = os.path.join(glob.escape(str(path)), "**") if path.is_dir() else str(path)  # noqa: PTH118
    found = [Path(name) for name in sorted(glob.glob(pattern, recursive=True))]  # noqa: PTH207 (it may be absolute)
    if not (members := [own.absolute() for own in found if own.is_file() and not own.name.startswith("_")]):
        raise BoxwoodError("there are no files there.")
    for member in members:
        with member.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise BoxwoodError(
                    f"{member.name} is not Parquet, and only Parquet is read from several files at once."
                )
    return members


def _common_schema(files: list[Slice]) -> pl.Schema:
    """A column of whole numbers in one file may have fractions in the next, or no values at all."""
    first, seen = files[0], {}
    for file in files:
        if odd := set(file.schema) ^ set(first.schema):
            raise BoxwoodError(f"only one of {first.path.name} and {file.path.name} has {listed(sorted(odd))}.")
        seen[repr(file.schema)] = pl.DataFrame(schema=file.schema)
    try:
        return pl.concat(seen.values(), how="diagonal_relaxed").schema
    except pl.exceptions.PolarsError as error:
        raise BoxwoodError(f"its files differ in a column's type ({str(error).splitlines()[0]}).") from None
