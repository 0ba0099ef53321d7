"""Writing a table as CSV that is safe to open in a spreadsheet."""

from typing import BinaryIO

import polars as pl

from boxwood.data.spellings import NUMBER_LIKE

ROWS_AT_ONCE = 100_000


def _defused(column: pl.Series) -> pl.Series:
    """A spreadsheet runs a cell that starts with = + - or @. An apostrophe in front keeps it text."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        column = pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    risky = text.str.contains(r"^\s*[=+\-@]\s*\S")
    if not risky.any():
        return text
    risky &= ~text.str.strip_chars().str.contains(rf"{NUMBER_LIKE}|(?i)^[-+]inf$")
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(column.name)


def write_csv(table: pl.DataFrame, stream: BinaryIO) -> None:
    header = _defused(pl.Series(table.columns)).to_frame().transpose()
    stream.write(header.write_csv(include_header=False).encode())
    for rows in table.iter_slices(ROWS_AT_ONCE):
        stream.write(pl.DataFrame([_defused(column) for column in rows]).write_csv(include_header=False).encode())
    stream.flush()
