"""`read_table`: from a file to a typed Polars frame."""

import os
from collections.abc import Sequence
from typing import Any

import polars as pl

from boxwood.data.files.opening import open_table
from boxwood.data.habits import Spelling


def read_table(
    path: str | os.PathLike[str],
    *,
    text: Sequence[str] = (),
    missing: Sequence[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    like: Any = None,
) -> pl.DataFrame:
    """Read delimited text, a workbook, Parquet or ARFF, with numbers, booleans and dates recognised.

    "-" is standard input. The options settle what a file leaves open; an error names the one that is needed.

    text: columns to keep as text. missing: further words that mean a missing value.
    decimal: "." or ",". day_first: whether 03/04/2026 is in April.
    sheet: a workbook's sheet, by name or counted from 1. header: whether the first row holds names.
    like: a fitted model. Then the result has just its columns, each read as what it was in training.
    """
    text, missing = ([words] if isinstance(words, str) else words for words in (text, missing))
    spelling = Spelling(text, missing, decimal, day_first, None if sheet is None else str(sheet), header)
    if like is not None:
        like.check_fitted()
        return open_table(path, spelling, like.schema_).typed_for(like.schema_)
    file = open_table(path, spelling)
    return file.typed(file.cells.columns)[0]
