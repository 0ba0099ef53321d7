"""`Table`: a Polars frame that knows how its file was written, so that a model fitted on it knows too."""

import functools
from collections.abc import Callable
from typing import Any

import msgspec
import polars as pl

from boxwood.data.dialect import PANDAS_ATTRIBUTE, PERCENT_SIGN, UNKNOWN_DIALECT, FileDialect

# The ways in which rows and columns are chosen for a fit. Polars itself would return a plain frame from each.
_SELECTING = (
    "__getitem__", "cast", "clone", "drop", "drop_nans", "drop_nulls", "extend", "fill_nan", "fill_null", "filter",
    "gather", "gather_every", "head", "hstack", "join", "limit", "rechunk", "remove", "reverse", "sample", "select",
    "slice", "sort", "tail", "unique", "vstack", "with_columns", "with_row_index",
)  # fmt: skip


class Table(pl.DataFrame):
    """What `read_table` returns. Its `dialect` stays with it through selections, renaming and `to_pandas`."""

    dialect: FileDialect = UNKNOWN_DIALECT

    def rename(self, *arguments: Any, **named: Any) -> "Table":
        renamed = super().rename(*arguments, **named)
        return with_dialect(renamed, self.dialect.renamed(dict(zip(self.columns, renamed.columns, strict=True))))

    def to_pandas(self, *arguments: Any, **named: Any) -> Any:
        frame = super().to_pandas(*arguments, **named)
        # As text, since pandas copies its attributes at every step, and writes them into Parquet files.
        frame.attrs[PANDAS_ATTRIBUTE] = msgspec.json.encode(self.dialect.of_columns(self.columns)).decode()
        return frame

    def __reduce__(self) -> Any:
        return with_dialect, (pl.DataFrame(self), self.dialect)


def with_dialect(frame: pl.DataFrame, dialect: FileDialect) -> Table:
    table = Table(frame)
    table.dialect = dialect
    return table


def _keeping_dialect(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def selecting(self: Table, *arguments: Any, **named: Any) -> Any:
        result = method(self, *arguments, **named)
        if not isinstance(result, pl.DataFrame):
            return result
        can_compute = method.__name__ in ("select", "with_columns")
        return with_dialect(result, _without_rescaled(self, result) if can_compute else self.dialect)

    return selecting


def _without_rescaled(before: Table, after: pl.DataFrame) -> FileDialect:
    """Percentages that the user has multiplied by 100 are percentages no more."""
    dialect = before.dialect
    percents = {name for name, own in dialect.columns.items() if own.unit == PERCENT_SIGN}
    rescaled = {
        name
        for name in percents.intersection(before.columns, after.columns)
        if len(before) != len(after) or after[name].dtype != before[name].dtype or (after[name] != before[name]).any()
    }
    return dialect.of_columns(dialect.columns.keys() - rescaled) if rescaled else dialect


for _name in _SELECTING:
    if hasattr(pl.DataFrame, _name):
        setattr(Table, _name, _keeping_dialect(getattr(pl.DataFrame, _name)))
