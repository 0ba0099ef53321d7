"""Reading a file for a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import boxwood
from boxwood.cli.console import announcing_compilation
from boxwood.errors import BoxwoodError

if TYPE_CHECKING:
    import polars as pl

    from boxwood.data.reading import TableFile
    from boxwood.data.spellings import Spelling


@contextmanager
def applying(model: Path, data: Path, spelling: "Spelling") -> Iterator[tuple[Any, "TableFile", "pl.DataFrame"]]:
    """The model, the file, and the model's columns of it. An error within the block names the file."""
    from boxwood.data.reading import open_table

    estimator, file = boxwood.load(model), open_table(data)
    table = file.typed_for(estimator.schema_, spelling)
    estimator.schema_ = replace(estimator.schema_, names=tuple(table.columns))  # a file's names are all text
    try:
        with announcing_compilation():
            yield estimator, file, table
    except BoxwoodError as error:
        raise BoxwoodError(str(error) if str(data) in str(error) else f"{data}: {error}") from None
