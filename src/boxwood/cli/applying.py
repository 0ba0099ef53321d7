"""Reading a file for a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import boxwood
from boxwood.cli.console import announcing_compilation
from boxwood.cli.preparing import rows_with_a_target
from boxwood.data.dialect import ReadOptions
from boxwood.errors import BoxwoodError

if TYPE_CHECKING:
    import polars as pl

    from boxwood.data.files.table import TableFile


@contextmanager
def applying(
    model: Path, data: Path, options: ReadOptions, keeps_rows: bool = False
) -> Iterator[tuple[Any, "TableFile", "pl.DataFrame"]]:
    """The model, the file, and the model's columns of it. With `keeps_rows`, the rows are those of `predict`."""
    from boxwood.data.files.opening import open_table

    estimator = boxwood.load(model)
    file = open_table(data, options, estimator.schema_, keeps_rows=keeps_rows)
    with columns_for(estimator, file) as table:
        yield estimator, file, table


def row_of(table: "pl.DataFrame", row: int) -> "pl.DataFrame":
    if row >= len(table):
        raise BoxwoodError(f"there is no row {row}: they are numbered from 0 to {len(table) - 1}.")
    return table[row]


def with_target(estimator: Any, file: "TableFile", table: "pl.DataFrame", target: str | None) -> tuple[Any, Any]:
    """The rows that have a true value, and those values. Labels that were text in training are read as text."""
    from boxwood.data.schema import Column, ColumnKind

    if not (target := target or next(map(str, estimator.schema_.targets or ()), None)):
        raise BoxwoodError("the model does not know its target's name. Add --target COL.")
    labels = tuple(estimator.plain_labels())
    kind = ColumnKind.BOOLEAN if labels and isinstance(labels[0], bool) else ColumnKind.NUMBER
    column = Column(ColumnKind.CATEGORY, labels) if labels and isinstance(labels[0], str) else Column(kind)
    truth = file.typed_for(estimator.schema_.with_one_column(target, column))
    table = rows_with_a_target(table.with_columns(truth), target, file.title)
    return table, table[target]


@contextmanager
def columns_for(estimator: Any, file: "TableFile") -> Iterator["pl.DataFrame"]:
    """An error within the block names the file."""
    table = file.typed_for(estimator.schema_)
    estimator.schema_ = replace(estimator.schema_, names=tuple(table.columns))  # a file's names are all text
    try:
        with announcing_compilation():
            yield table
    except BoxwoodError as error:
        raise BoxwoodError(str(error) if file.title in str(error) else f"{file.title}: {error}") from None
