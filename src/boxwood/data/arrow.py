"""Arrow data as Polars, with what Polars alone would lose: an order of categories, zones such as +05:30, periods."""

import json
from typing import Any

import polars as pl

from boxwood.data.dialect import FileDialect, Notation
from boxwood.data.table import Table, with_dialect


def from_arrow(thing: Any) -> pl.DataFrame | pl.Series:
    """Of anything with Arrow's C interface."""
    if type(thing).__module__.startswith("pyarrow") and hasattr(thing, "column_names"):
        return from_pyarrow(thing)
    series = pl.Series(thing)
    return series.struct.unnest() if series.dtype == pl.Struct else series


def from_pyarrow(table: Any) -> Table:
    """Of a table or a record batch."""
    import pyarrow as pa

    for at, field in enumerate(table.schema):
        # Polars knows zones only by name. The moments are in UTC whatever their zone, so nothing is lost.
        if (getattr(field.type, "tz", None) or "").startswith(("+", "-")):
            in_utc = pa.timestamp(field.type.unit, "UTC")
            table = table.set_column(at, field.with_type(in_utc), table.column(at).cast(in_utc))
    columns = pl.DataFrame(table).get_columns()
    months: dict[str, Notation] = {}
    for at, (column, field) in enumerate(zip(columns, table.schema, strict=True)):
        if getattr(field.type, "ordered", False) and column.dtype == pl.Categorical:
            columns[at] = column.cast(pl.String).cast(pl.Enum(_levels(table.column(at))))
        elif isinstance(column.dtype, pl.BaseExtension):
            columns[at], are_months = from_extension(column)
            months |= {column.name: Notation(is_months=True)} if are_months else {}
    return with_dialect(pl.DataFrame(columns), FileDialect(columns=months))


def _levels(column: Any) -> list[str]:
    """Unused ones included."""
    chunks = getattr(column, "chunks", [column])
    return list(dict.fromkeys(level for chunk in chunks for level in chunk.dictionary.to_pylist()))


def from_extension(column: pl.Series) -> tuple[pl.Series, bool]:
    """pandas' months and days become dates, and its other periods text. Returns also whether they are months."""
    stored, dtype = column.ext.storage(), column.dtype
    assert isinstance(dtype, pl.BaseExtension)
    frequency = json.loads(dtype.ext_metadata() or "{}").get("freq") if dtype.ext_name() == "pandas.period" else None
    count = pl.lit(stored)  # of periods since 1970
    periods = {
        "D": count.cast(pl.Date),
        "M": pl.date(1970 + count // 12, count % 12 + 1, 1),
        "Q-DEC": pl.format("{}Q{}", 1970 + count // 4, count % 4 + 1),
        "Y-DEC": (1970 + count).cast(pl.String),
    }
    values = pl.select(periods[frequency]).to_series().alias(column.name) if frequency in periods else stored
    return values, frequency == "M"
