"""Each decision about a file's columns, in words."""

from dataclasses import dataclass

import polars as pl

from boxwood.data.files.table import Reading, TableFile
from boxwood.data.screening import identifier_reason
from boxwood.errors import listed

MOST_VALUES_SHOWN, LONGEST_VALUE = 4, 24
_CONVENTIONS = {",": "decimal comma", "day": "day first", "month": "month first"}


@dataclass(frozen=True)
class ColumnFacts:
    name: str
    kind: str  # "number", "boolean", "date", "date and time", "category", or "unclear" if there is a problem
    missing: int
    distinct: int
    values: str
    notes: list[str]
    problem: str


def inspected(file: TableFile) -> list[ColumnFacts]:
    return [
        _facts(cells, reading) for cells, reading in zip(file.cells, file.readings(file.cells.columns), strict=True)
    ]


def _facts(cells: pl.Series, reading: Reading) -> ColumnFacts:
    values = reading.values.fill_nan(None) if reading.values.dtype.is_float() else reading.values
    kind, present = "unclear" if reading.problem else _kind(values.dtype), values.drop_nulls()
    notes = [_CONVENTIONS[reading.convention]] if reading.convention in _CONVENTIONS else []
    if cells.dtype == pl.String:
        words = cells.str.strip_chars()
        if gaps := [word for word in words.filter(values.is_null()).unique().sort() if word]:
            notes.append(f"missing written {listed(gaps)}")
        if kind not in ("category", "unclear", "boolean") and len(present):
            is_restyled = (
                values.is_not_null() & words.cast(pl.Float64, strict=False).is_null() & (words != values.cast(str))
            )
            notes += [f"{words[row]!r} is {values[row]}" for row in is_restyled.arg_true().head(1)]
    if kind != "unclear" and (reason := identifier_reason(values)):
        notes.append(f"ID-like ({reason})")
    return ColumnFacts(
        cells.name, kind, values.null_count(), present.n_unique(), _values(present), notes, reading.problem
    )


def _kind(dtype: pl.DataType) -> str:
    if dtype.is_numeric() or dtype in (pl.Duration, pl.Time):
        return "number"
    kinds: dict[object, str] = {pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "date and time"}
    return "list or record" if dtype.is_nested() else kinds.get(dtype.base_type(), "category")


def _values(present: pl.Series) -> str:
    if not len(present):
        return "none"
    if present.dtype.is_numeric() or present.dtype.is_temporal():
        return f"{present.min()!s} to {present.max()!s}"
    distinct = present.unique(maintain_order=True)
    words = [str(value) for value in distinct.head(MOST_VALUES_SHOWN).to_list()]
    shown = [word if len(word) <= LONGEST_VALUE else f"{word[: LONGEST_VALUE - 1]}…" for word in words]
    return ", ".join(shown + ["…"] * (len(distinct) > len(shown)))
