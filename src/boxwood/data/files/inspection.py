"""Each decision about a file's columns, in words."""

from dataclasses import dataclass

import polars as pl

from boxwood.data.bands import in_band_order
from boxwood.data.dialect import PERCENT_SIGN
from boxwood.data.files.column_reader import kind_of
from boxwood.data.files.table import TableFile
from boxwood.data.schema import ColumnKind
from boxwood.data.screening import identifier_reason
from boxwood.data.text.parsed import Reading
from boxwood.errors import listed, notify

MOST_VALUES_SHOWN, LONGEST_VALUE = 4, 24
_CONVENTIONS = {",": "decimal comma", "day": "day first", "month": "month first"}


@dataclass(frozen=True)
class ColumnFacts:
    name: str
    kind: str  # as `_kind` gives it, or "unclear" if there is a problem
    missing: int
    distinct: int
    values: str
    notes: list[str]
    problem: str


def inspected(file: TableFile) -> list[ColumnFacts]:
    readings = file.readings(file.cells.columns)
    for notice in (notice for reading in readings for notice in reading.notices):
        notify(notice)
    return [_facts(cells, reading) for cells, reading in zip(file.cells, readings, strict=True)]


def _facts(cells: pl.Series, reading: Reading) -> ColumnFacts:
    values = reading.values.fill_nan(None) if reading.values.dtype.is_float() else reading.values
    kind, present = "unclear" if reading.problem else _kind(reading), values.drop_nulls()
    notes = [_CONVENTIONS[reading.notation.convention]] if reading.notation.convention in _CONVENTIONS else []
    if reading.notation.unit == PERCENT_SIGN:
        notes.append("percentages")
    if cells.dtype == pl.String:
        words = cells.str.strip_chars()
        if gaps := [word for word in words.filter(values.is_null()).unique().sort() if word]:
            notes.append(f"missing written {listed(gaps)}")
        if kind_of(values) not in (None, ColumnKind.BOOLEAN):
            rows = (values.is_not_null() & words.cast(pl.Float64, strict=False).is_null()).arg_true().head(100)
            notes += [f"{words[row]!r} is {values[row]}" for row in rows if words[row] != str(values[row])][:1]
    if kind != "unclear" and (reason := identifier_reason(values)):
        notes.append(f"ID-like ({reason})")
    return ColumnFacts(
        cells.name, kind, values.null_count(), present.n_unique(), _values(present), notes, reading.problem
    )


def _kind(reading: Reading) -> str:
    values, notation = reading.values, reading.notation
    if kind := ColumnKind.MONTH if notation.is_months else kind_of(values):
        return {ColumnKind.DATETIME: "date and time", ColumnKind.TIME: "time of day"}.get(kind, kind.value)
    if values.dtype.is_nested():
        return "list or record"
    are_bands = not notation.is_declared_text and in_band_order(values.drop_nulls().unique().to_list())
    return "ordered" if are_bands or values.dtype == pl.Enum else "category"


def _values(present: pl.Series) -> str:
    if not len(present):
        return "none"
    if present.dtype.is_numeric() or present.dtype.is_temporal():
        return f"{present.min()!s} to {present.max()!s}"
    distinct = present.unique(maintain_order=True).to_list()
    words = [str(value) for value in (in_band_order(distinct) or distinct)[:MOST_VALUES_SHOWN]]
    shown = [word if len(word) <= LONGEST_VALUE else f"{word[: LONGEST_VALUE - 1]}…" for word in words]
    return ", ".join(shown + ["…"] * (len(distinct) > len(shown)))
