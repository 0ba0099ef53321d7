"""`read_table`: from a file to a typed Polars frame."""

import os
from collections.abc import Sequence
from typing import Any

import polars as pl

from boxwood.data.dialect import ReadOptions
from boxwood.data.files.opening import open_table


def read_table(
    path: str | os.PathLike[str],
    *,
    text: Sequence[str] = (),
    number: Sequence[str] = (),
    missing: Sequence[str] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    sep: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    like: Any = None,
) -> pl.DataFrame:
    """Read delimited text, a workbook, Parquet or ARFF, with numbers, booleans, dates and times recognised.

    "-" is standard input. The options settle what a file leaves open; an error names the one that is needed.
    A model that is fitted on the result, or on a selection from it, remembers how the file was read.

    text, number: columns to read as text, or as numbers. missing: further words or codes for a missing value.
    decimal: "." or ",". day_first: whether 03/04/2026 is in April.
    sep: the mark between cells. skip: how many lines stand above the table. encoding: such as "windows-1250".
    sheet: a workbook's sheet, by name or counted from 1. header: whether the first row holds names.
    like: a fitted model. Then the result has just its columns, each read as what it was in training.
    """
    options = ReadOptions(
        text=_words(text),
        number=_words(number),
        missing=_words(missing),
        decimal=decimal,
        day_first=day_first,
        sep=sep,
        skip=skip,
        encoding=encoding,
        sheet=None if sheet is None else str(sheet),
        header=header,
    )
    if like is not None:
        like.check_fitted()
        return open_table(path, options, like.schema_, keeps_rows=True).typed_for(like.schema_)
    file = open_table(path, options)
    return file.typed(file.cells.columns)


def _words(given: Any) -> list[str]:
    """One, or several. A code such as -999 may be given as a number."""
    return [str(given)] if isinstance(given, str | int | float) else list(map(str, given))
