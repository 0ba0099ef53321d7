"""One column as floats: learning what it holds, and reading later cells as the model knows it."""

import datetime
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from boxwood.data.bands import in_band_order
from boxwood.data.categories import MISSING
from boxwood.data.cells import Cells, cells_of
from boxwood.data.dialect import PERCENT_SIGN, Notation
from boxwood.data.limits import MOST_CATEGORIES, check_limit
from boxwood.data.schema import IN_SECONDS, LEVELLED, NUMBERS, TEMPORAL, Column, ColumnKind, Schema, Value, plain_value
from boxwood.errors import BoxwoodError, suggestion
from boxwood.runtime.arrays import Array, Floats


def learn_column(cells: Cells, name: Value, notation: Notation, is_forced: bool, out: Floats) -> Column:
    """Also encodes the cells into `out`. A column that `is_forced` is of unordered categories, whatever it holds."""
    if not is_forced and cells.kind not in LEVELLED:
        _copy_floats(cells, name, out)
        kind = _kind_of_values(cells, notation)
        return NUMBERS if kind == ColumnKind.NUMBER else Column(kind, is_zone_aware=cells.is_zone_aware)
    has_order = cells.kind == ColumnKind.ORDERED and not is_forced
    cells = cells if has_order else cells.sorted()
    cure = "Drop it, if it only identifies a row."
    check_limit(len(cells.values), MOST_CATEGORIES, f"Column {name!r} has {{}} categories", cure)
    labels = _labels(cells.values)
    levels = tuple(dict.fromkeys(labels))
    if has_order:
        column = Column(ColumnKind.ORDERED, levels)
    else:
        column = Column(ColumnKind.CATEGORY, levels) if is_forced or notation.is_declared_text else categories(levels)
    code_of = {level: code for code, level in enumerate(column.levels)}
    _spread([code_of[label] for label in labels], cells, out)
    return column


def categories(levels: tuple[Value, ...]) -> Column:
    """Bands such as 18–24 have an order."""
    in_order = in_band_order(levels)
    return Column(ColumnKind.ORDERED, tuple(in_order)) if in_order else Column(ColumnKind.CATEGORY, levels)


def _kind_of_values(cells: Cells, notation: Notation) -> ColumnKind:
    """pandas has no type for dates without times, and Polars none for months or percentages."""

    def are_whole(unit: str) -> bool:
        return bool(((cells.values.astype(f"M8[{unit}]") == cells.values) | cells.missing()).all())

    if cells.kind in TEMPORAL and notation.is_months and are_whole("M"):
        return ColumnKind.MONTH
    if cells.kind == ColumnKind.DATETIME and are_whole("D"):
        return ColumnKind.DATE
    return ColumnKind.PERCENT if cells.kind == ColumnKind.NUMBER and notation.unit == PERCENT_SIGN else cells.kind


def _labels(distinct: Array) -> list[Value]:
    return list(map(plain_value, distinct.astype("m8[us]") if distinct.dtype.kind == "m" else distinct))


def _spread(by_code: Any, cells: Cells, out: Floats) -> None:
    """From a value per code to one per row. The code of a missing cell, -1, takes the NaN at the end."""
    np.array([*by_code, np.nan], np.float64).take(cells.row_codes, out=out, mode="wrap")


def _copy_floats(cells: Cells, name: Value, out: Floats) -> None:
    try:
        out[:] = cells.floats()
    except (TypeError, OverflowError) as error:
        raise TypeError(f"Column {name!r} holds a value that cannot be used: {error}") from error


def encode_column(cells: Cells, schema: Schema, index: int, out: Floats) -> Counter[Value] | None:
    """Returns how many rows have each category that training never saw."""
    if schema.column(index).kind in LEVELLED:
        return _encode_categories(cells.coded(), schema, index, out)
    if cells.kind in LEVELLED:
        _encode_text_and_values(cells.sorted(), schema, index, out)
    else:
        _encode_values(cells, schema, index, out)
    return None


def _encode_values(cells: Cells, schema: Schema, index: int, out: Floats) -> None:
    kind, name = schema.column(index).kind, schema.name(index)
    if (cells.kind in TEMPORAL) != (kind in TEMPORAL) and not cells.missing().all():
        raise BoxwoodError(f"Column {name!r} held a {kind} in training, but holds a {cells.kind} here.")
    _copy_floats(cells, name, out)


def _encode_text_and_values(cells: Cells, schema: Schema, index: int, out: Floats) -> None:
    """Text is parsed as a file's would be. Any typed values beside it are taken as they are."""
    is_text = np.fromiter((isinstance(value, str | bytes) for value in cells.values), np.bool_, len(cells.values))
    typed = np.full(len(is_text), np.nan)
    for code in np.flatnonzero(~is_text).tolist():
        one = cells_of(cells.values[code : code + 1])
        if one.kind in LEVELLED:  # an object of no known type is known by its text
            is_text[code] = True
        else:
            _encode_values(one, schema, index, typed[code : code + 1])
    _spread(typed, cells, out)
    if is_text.any():
        import polars as pl

        from boxwood.data.text.known import encode_text

        words = [_text_of(value) if own else None for value, own in zip(cells.values.tolist(), is_text, strict=True)]
        text = pl.Series(str(schema.name(index)), [*words, None], pl.String).gather(cells.row_codes)
        np.fmin(out, encode_text(text, schema, index), out=out)


def _text_of(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def match_categories(cells: Cells, schema: Schema, index: int) -> list[int | None]:
    """For each of the coded cells' distinct values, what `CategoryMatcher.code` gives."""
    matcher = schema.matcher(index)
    codes = list(map(matcher.code, _labels(cells.values)))
    if None in codes and cells.kind in (*TEMPORAL, *IN_SECONDS):
        from boxwood.data.text.known import codes_of_moments

        by_value = codes_of_moments(cells, matcher.levels)
        return [other if code is None else code for code, other in zip(codes, by_value, strict=True)]
    return codes


def _encode_categories(cells: Cells, schema: Schema, index: int, out: Floats) -> Counter[Value] | None:
    codes = match_categories(cells, schema, index)
    _spread([np.nan if code is None or code == MISSING else code for code in codes], cells, out)
    if None not in codes:
        return None
    is_unseen = np.array([*(code is None for code in codes), False])
    unseen, counts = np.unique(cells.row_codes[is_unseen[cells.row_codes]], return_counts=True)
    return Counter(dict(zip(_labels(cells.values[unseen]), counts.tolist(), strict=True)))


def missing_codes_of(schema: Schema, index: int) -> tuple[float, ...]:
    """The encoded values, such as -999, that the user said are missing."""
    if not schema.dialect.missing:
        return ()
    from boxwood.data.text.known import missing_codes

    return missing_codes(schema.dialect.missing, schema.column(index).kind, schema.notation(index).convention)


def blank_missing_codes(table: Floats, schema: Schema, indexes: Iterable[int]) -> None:
    """`indexes` says which of the schema's columns each of the table's is."""
    for place, index in enumerate(indexes) if schema.dialect.missing else ():
        for code in missing_codes_of(schema, index):
            table[table[:, place] == code, place] = np.nan


def encode_value(value: Any, schema: Schema, index: int) -> float:
    """A category or a threshold that a person gave for a column. A month as a threshold takes in all its days."""
    column, encoded = schema.column(index), np.empty(1)
    is_unseen = encode_column(cells_of(np.array([value], object)), schema, index, encoded)
    if column.kind in LEVELLED and (is_unseen or np.isnan(encoded[0])):
        value = plain_value(value)
        raise BoxwoodError(
            f"Column {schema.name(index)!r} has no category {value!r}. {suggestion(value, column.levels)}"
        )
    return float((month_ends(encoded) if column.kind == ColumnKind.MONTH else encoded)[0])


ONE_MONTH = np.timedelta64(1, "M")


def months_of(moments: Floats) -> Array:
    return moments.astype(np.int64).astype("M8[us]").astype("M8[M]")


def month_ends(moments: Floats) -> Floats:
    """The last microsecond of each one's month."""
    return np.asarray((months_of(moments) + ONE_MONTH).astype("M8[us]").view(np.int64) - 1.0)


def decode_value(cell: float, column: Column) -> Any:
    if cell != cell:
        return None
    if column.kind in LEVELLED:
        return column.levels[int(cell)]
    if column.kind in TEMPORAL:
        moment = np.datetime64(int(cell), "us")
        is_day = column.kind != ColumnKind.DATETIME and moment == moment.astype("M8[D]")
        return (moment.astype("M8[D]") if is_day else moment).item()
    if column.kind in IN_SECONDS and abs(cell) < datetime.timedelta.max.total_seconds() / 2:
        length = datetime.timedelta(seconds=cell)
        is_time = column.kind == ColumnKind.TIME and length.days == 0
        return (datetime.datetime.min + length).time() if is_time else length
    return bool(cell) if column.kind == ColumnKind.BOOLEAN else float(cell)
