"""One table in Parquet: a file, a folder of them, or those that match a pattern."""

import glob
import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import polars as pl

from boxwood.data.arrow import from_pyarrow
from boxwood.data.text.inference import infer
from boxwood.data.text.parsed import Parsed, TextColumn
from boxwood.errors import BoxwoodError, listed

MAGIC = b"PAR1"
CELLS_AT_ONCE = 1 << 22
BYTES_PER_CELL, BYTES_PER_TEXT = 8, 32
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_several(path: Path) -> bool:
    return path.is_dir() or (not path.exists() and glob.has_magic(str(path)))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            yield file
    except BoxwoodError:
        raise
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise BoxwoodError(f"{path.name} is not a whole Parquet file ({str(error).splitlines()[0]}).") from None


class Slice(NamedTuple):
    """Some consecutive rows of one file."""

    path: Path
    keys: dict[str, Any]  # the values of the columns that folders such as year=2026 stand for
    schema: pl.Schema
    start: int
    n_rows: int

    def read(self, names: list[str] | None = None) -> pl.DataFrame:
        names = self.schema.names() if names is None else names
        batches = list(self.batches(names, max(self.n_rows, 1)))
        return pl.concat(batches) if batches else pl.DataFrame(schema={name: self.schema[name] for name in names})

    def batches(self, names: list[str], size: int) -> Iterator[pl.DataFrame]:
        with _opened(self.path) as file:
            stored, end = [name for name in names if name not in self.keys], self.start + self.n_rows
            bounds = np.cumsum([0, *(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))])
            groups = np.flatnonzero((bounds[1:] > self.start) & (bounds[:-1] < end)).tolist()
            first = int(bounds[groups[0]]) if groups else 0
            for batch in file.iter_batches(size, groups, stored) if groups else ():
                skipped = max(self.start - first, 0)
                if (n_rows := min(batch.num_rows, end - first) - skipped) > 0:
                    yield self._completed(from_pyarrow(batch.select(stored).slice(skipped, n_rows)), names, n_rows)
                if (first := first + batch.num_rows) >= end:
                    break

    def _completed(self, stored: pl.DataFrame, names: list[str], n_rows: int) -> pl.DataFrame:
        columns = {column.name: column for column in stored.get_columns()}
        for name in self.keys.keys() & names:
            columns[name] = pl.repeat(self.keys[name], n_rows, dtype=self.schema[name], eager=True).alias(name)
        return pl.DataFrame([columns[name].cast(self.schema[name]) for name in names])


class ParquetTable:
    """Only the files' footers are read. Their rows follow each other in the order of the files' names.

    As in pandas, a frame's unnamed index is no column, unless it is one of the `wanted`.
    """

    def __init__(self, path: Path, wanted: Collection[str] = ()) -> None:
        paths = _members(path) if is_several(path) else [path.resolve()]
        keys = _keys(paths, path) if is_several(path) else pl.DataFrame()
        self.files: list[Slice] = []
        for number, member in enumerate(paths):
            with _opened(member) as file:
                first = from_pyarrow(_first_row(file))
                indexes = _unnamed_indexes(file).difference(wanted)
                schema = {name: dtype for name, dtype in first.schema.items() if name not in indexes}
                own_keys = {name: keys[number, name] for name in keys.columns if name not in schema}
                schema |= {name: keys.schema[name] for name in own_keys}
                self.files.append(Slice(member, own_keys, pl.Schema(schema), 0, file.metadata.num_rows))
        self.notations = first.dialect.columns
        self.schema = _common_schema(self.files)
        self.files = [file._replace(schema=self.schema) for file in self.files]
        self.n_rows = sum(file.n_rows for file in self.files)

    @property
    def _rows_at_once(self) -> int:
        return max(1, CELLS_AT_ONCE // max(len(self.schema), 1))

    def slices(self) -> list[Slice]:
        return [
            file._replace(start=start, n_rows=min(self._rows_at_once, file.n_rows - start))
            for file in self.files
            for start in range(0, file.n_rows, self._rows_at_once)
        ]

    def parts(self) -> Iterator[pl.DataFrame]:
        for file in self.files:
            yield from file.batches(self.schema.names(), self._rows_at_once)

    def read(self) -> pl.DataFrame:
        return pl.concat(list(self.parts()) or [pl.DataFrame(schema=self.schema)])

    @property
    def bytes_in_memory(self) -> int:
        return self.n_rows * sum(
            BYTES_PER_TEXT if kind == pl.String else BYTES_PER_CELL for kind in self.schema.dtypes()
        )


def _first_row(file: Any) -> Any:
    """Or no row, if the footer says all. The order of categories is stored only with the rows."""
    if len(set(file.schema_arrow.names)) < len(file.schema_arrow):
        raise BoxwoodError("two of its columns have one name. Give each its own.")
    has_order = any(getattr(field.type, "ordered", False) for field in file.schema_arrow)
    return next(file.iter_batches(1)) if has_order and file.metadata.num_rows else file.schema_arrow.empty_table()


def _unnamed_indexes(file: Any) -> set[str]:
    notes = json.loads((file.schema_arrow.metadata or {}).get(b"pandas", "{}"))
    stored = {name for name in notes.get("index_columns", ()) if isinstance(name, str)}
    return {name for name in stored if re.fullmatch(r"__index_level_\d+__|__null_dask_index__", name)}


def _root(path: Path) -> Path:
    """The folder itself, or the part of a pattern above its first wildcard."""
    whole = path.absolute()
    return whole if path.is_dir() else next(own for own in whole.parents if not glob.has_magic(str(own)))


def _keys(members: list[Path], path: Path) -> pl.DataFrame:
    """A row for each file. The values are typed as a text file's would be, so 007 is not 7."""
    root = _root(path)
    folders = [
        dict(name.split("=", 1) for name in own.parent.relative_to(root).parts if "=" in name) for own in members
    ]
    columns = []
    for name in dict.fromkeys(name for own in folders for name in own):
        words = [None if own.get(name, HIVE_NULL) == HIVE_NULL else unquote(own[name]) for own in folders]
        text = pl.Series(unquote(name), words, pl.String)
        try:
            found = infer(TextColumn(text, (), first_row=1))
            usual = [own for own in found.fitting if own in ("", ".")] if isinstance(found, Parsed) else []
            columns.append(found.reading(usual[0]).values if usual and isinstance(found, Parsed) else text)
        except BoxwoodError:
            columns.append(text)
    return pl.DataFrame(columns)


def _members(path: Path) -> list[Path]:
    """Writers keep their notes and unfinished work under names that start with a dot or an underscore."""
    pattern = os.path.join(glob.escape(str(path)), "**") if path.is_dir() else str(path)  # noqa: PTH118
    found = [Path(name).absolute() for name in sorted(glob.glob(pattern, recursive=True))]  # noqa: PTH207 (it may be absolute)
    root = _root(path)

    def is_private(own: Path) -> bool:
        return any(name.startswith("_") and "=" not in name for name in own.relative_to(root).parts)

    if not (members := [own for own in found if own.is_file() and not is_private(own)]):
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
    for file in [file for file in files if file.n_rows] or files:
        seen[repr(file.schema)] = pl.DataFrame(schema=file.schema)
    try:
        return pl.concat(seen.values(), how="diagonal_relaxed").schema
    except pl.exceptions.PolarsError as error:
        raise BoxwoodError(f"its files differ in a column's type ({str(error).splitlines()[0]}).") from None
