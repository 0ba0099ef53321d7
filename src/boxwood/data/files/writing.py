"""Writing a table that comes in parts: as CSV that is safe to open in a spreadsheet, or as Parquet."""

import io
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl

from boxwood.data.text.numbers import NUMBER_LIKE

_FORMULA_START = r"\s*(?:[=@]\s*\S|[+\-].*[^\d.\s])"
_FORMULA = f"^{_FORMULA_START}"
DEFUSED = f"^'({_FORMULA_START})"  # a reader takes the apostrophe off again


def _defused(table: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet runs a cell that starts with = + - or @. An apostrophe in front keeps it text."""
    table = table.with_columns(
        pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)
        for column in table
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration)
    )
    texts = table.select(pl.selectors.by_dtype(pl.String, pl.Categorical, pl.Enum).cast(pl.String))
    for text, is_suspect in zip(texts, texts.select(pl.all().str.contains(_FORMULA)), strict=True):
        if not is_suspect.any():
            continue
        suspects = is_suspect.arg_true()
        risky = suspects.filter(~text.gather(suspects).str.strip_chars().str.contains(rf"{NUMBER_LIKE}|(?i)^[-+]inf$"))
        table = table.with_columns(text.clone().scatter(risky, "'" + text.gather(risky))) if len(risky) else table
    return table


def write_csv(parts: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    for number, part in enumerate(parts):
        for rows in [part] if number else [pl.DataFrame([part.columns], orient="row"), part]:
            text = io.BytesIO()  # Polars would turn a closed pipe into an error of its own
            _defused(rows).write_csv(text, include_header=False)
            stream.write(text.getbuffer())
    stream.flush()


def write_parquet(parts: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths: list[Path] = []
        for part in parts:
            paths.append(Path(folder) / f"{len(paths)}.arrow")
            part.write_ipc(paths[-1], compression="lz4")
        pl.scan_ipc(paths, glob=False).sink_parquet(stream)
