"""A text file that is larger than memory, as Parquet. Each column is read whole, so it is read as it is in memory."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from boxwood.data.dialect import FileDialect
from boxwood.data.files.column_reader import ColumnReader, RawColumn
from boxwood.data.files.table import TableFile


def spool(parts: Iterator[TableFile], names: Sequence[str], folder: Path) -> tuple[Path, FileDialect]:
    """A folder of Parquet files with the named columns, and their dialect. One column is in memory at a time."""
    text, typed, table = (folder / name for name in ("text", "typed", "table"))
    for own in text, typed, table:
        own.mkdir()
    lengths = []
    first = next(parts)
    if first.dialect.sheet is not None:  # a sheet is in memory already
        whole = first.typed(names)
        whole.write_parquet(table / "0.parquet")
        return table, whole.dialect
    for number, part in enumerate(itertools.chain([first], parts)):
        part.cells.write_parquet(text / f"{number:09}", compression="lz4")
        lengths.append(len(part.cells))

    def raw_columns(chosen: Iterable[str]) -> Iterator[RawColumn]:
        for name in chosen:
            cells = pl.scan_parquet(sorted(text.iterdir()), glob=False).select(pl.selectors.by_name(name)).collect()
            yield replace(first, cells=cells).raw_column(name)

    reader: ColumnReader = first.reader(None, lambda: reader.evidence_in(raw_columns(first.cells.columns)))
    notations = {}
    for at, raw in enumerate(raw_columns(names)):
        [reading] = first.accepted(reader.read([raw]))
        reading.values.to_frame().write_parquet(typed / str(at), compression="lz4", row_group_size=lengths[0])
        notations[reading.values.name] = reading.notation
    start = 0
    for number, length in enumerate(lengths):
        columns = [pl.scan_parquet(typed / str(at), glob=False).slice(start, length) for at in range(len(names))]
        pl.concat(pl.collect_all(columns), how="horizontal").write_parquet(
            table / f"{number:09}.parquet", compression="lz4"
        )
        start += length
    return table, first.dialect_with(notations)
