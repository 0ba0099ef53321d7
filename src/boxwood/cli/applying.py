"""Reading a file for a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import boxwood
from boxwood.cli.console import announcing_compilation
from boxwood.data.habits import Spelling
from boxwood.errors import BoxwoodError

if TYPE_CHECKING:
    import polars as pl

    from boxwood.data.files.table import TableFile


@contextmanager
def applying(model: Path, data: Path, spelling: Spelling) -> Iterator[tuple[Any, "TableFile", "pl.DataFrame"]]:
    """The model, the file, and the model's columns of it."""
    from boxwood.data.files.opening import open_table

    estimator = boxwood.load(model)
    file = open_table(data, spelling, estimator.schema_)
    with columns_for(estimator, file) as table:
        yield estimator, file, table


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
