"""`read_table`: from a file to a typed Polars frame."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from boxwood.data.schema import LEVELLED, Schema
from boxwood.data.spellings import Spelling, respelled, text_column, typed_table
from boxwood.errors import BoxwoodError, suggestion


@dataclass(frozen=True)
class TableFile:
    """A file's cells as they were saved. Only the columns that are asked for need make sense."""

    path: Path
    cells: pl.DataFrame
    is_text: bool

    def require(self, names: Sequence[str]) -> None:
        known = set(self.cells.columns)
        for name in names:
            if name not in known:
                raise BoxwoodError(f"{self.path} has no column {name!r}. {suggestion(name, self.cells.columns)}")

    def typed(self, names: Sequence[str], spelling: Spelling) -> pl.DataFrame:
        self.require([*names, *spelling.text])
        if spelling.decimal not in (None, ".", ","):
            raise BoxwoodError(f"The decimal mark must be '.' or ',', not {spelling.decimal!r}.")
        chosen = self.cells[list(names)]
        if not self.is_text:
            return chosen.with_columns(chosen[name].cast(pl.String) for name in spelling.text if name in names)
        try:
            return typed_table(chosen, spelling)
        except BoxwoodError as error:
            raise BoxwoodError(f"{self.path}: {error}") from None

    def typed_for(self, schema: Schema, spelling: Spelling) -> pl.DataFrame:
        """The model's columns, in its order. What was text in training is text, whatever it looks like here."""
        names = self.cells.columns if schema.names is None else [str(name) for name in schema.names]
        if len(names) != schema.width:
            raise BoxwoodError(
                f"The model was fitted on {schema.width} unnamed columns, but {self.path} has {len(names)}. "
                "Give it exactly those, in the same order."
            )
        levels: dict[str, Any] = {
            names[index]: column.code_of
            for index, column in schema.others.items()
            if self.is_text and column.kind in LEVELLED and all(type(level) is str for level in column.levels)
        }
        table = self.typed(names, replace(spelling, text=list(levels)))
        for name, known in levels.items():
            is_known = table[name].is_in(list(known))
            others = respelled(text_column(table[name], ()).set(is_known.fill_null(False), None), list(known))
            table = table.with_columns(table[name].zip_with(is_known, others))
        return table


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def open_table(path: str | os.PathLike[str]) -> TableFile:
    path = Path(path)
    if is_parquet(path):
        with path.open("rb") as file:
            try:
                cells = pl.read_parquet(file)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                raise BoxwoodError(f"{path} is not a whole Parquet file ({error}).") from None
    else:
        from boxwood.data.sheets import read_sheet

        cells = read_sheet(path)
    if cells.is_empty():
        raise BoxwoodError(f"{path} is empty: it has no rows of data.")
    return TableFile(path, cells, not is_parquet(path))


def read_table(
    path: str | os.PathLike[str],
    *,
    text: Sequence[str] = (),
    missing: Sequence[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
) -> pl.DataFrame:
    """Read a CSV or Parquet file, with numbers, booleans and dates recognised.

    The options settle what a file leaves open; an error names the one that is needed.

    text: columns to keep as text. missing: further words that mean a missing value.
    decimal: "." or ",". day_first: whether 03/04/2026 is in April.
    """
    file = open_table(path)
    text, missing = ([words] if isinstance(words, str) else words for words in (text, missing))
    return file.typed(file.cells.columns, Spelling(text, missing, decimal, day_first))
