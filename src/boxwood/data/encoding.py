"""Turning a table into floats: learning its schema when fitting, and following that schema afterwards."""

import warnings
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxwood.data.cells import Cells
from boxwood.data.columns import blank_missing_codes, encode_column, learn_column
from boxwood.data.dialect import PERCENT_SIGN, UNKNOWN_DIALECT, FileDialect
from boxwood.data.limits import EXACT_INTEGERS, MOST_COLUMNS, MOST_ROWS, check_limit
from boxwood.data.percentages import on_trained_scale
from boxwood.data.schema import IN_SECONDS, NUMBERS, TEMPORAL, ColumnKind, Schema, Value, plain_value
from boxwood.data.sources import Source, source_of
from boxwood.errors import BoxwoodError, BoxwoodWarning, counted, listed, notify, suggestion
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.memory import check_room
from boxwood.runtime.threads import run_tasks, thread_count

# From this many rows, columns are encoded side by side. Below, a frame's plain numbers are taken all at once.
ROWS_FOR_THREADS = 20_000
ROWS_FOR_EXTENTS = 16  # they need only show a column's order of magnitude


class Encoded(NamedTuple):
    """A table that is encoded already, to stand in for X. To be learnt from, it needs its schema."""

    table: Array
    schema: Schema | None = None


class UnseenCategories(BoxwoodWarning):
    """By column, how many rows had each."""

    def __init__(self, counts: dict[Value, Counter[Value]]) -> None:
        super().__init__(counts)
        self.counts = counts

    def __str__(self) -> str:
        parts = [
            f"{counted(own.total(), 'row')} in column {name!r} ({listed(own, 3)})" for name, own in self.counts.items()
        ]
        return f"Categories that training never saw go the way of missing values: {'; '.join(parts)}."


def learn_table(
    X: Any, categorical_features: Any = None, n_jobs: int | None = 1, targets: tuple[Value, ...] | None = None
) -> tuple[Any, Schema]:
    """The encoded table (a contiguous float array, or CSC) and its schema. `targets` are the names of y's columns."""
    if isinstance(X, Encoded) and X.schema:
        return X.table, replace(X.schema, targets=targets)
    source = source_of(X)
    n_rows, width = source.shape
    check_limit(n_rows, MOST_ROWS, "The table has {} rows", "Fit a sample of them, or a Dask frame.")
    check_limit(width, MOST_COLUMNS, "The table has {} columns", "Drop the empty ones, or hash them into fewer.")
    forced = _chosen_columns(categorical_features, source)
    dialect = source.dialect.of_columns([*(source.names or ()), *(targets or ())])
    plain = Schema(width, source.names, targets=targets, dialect=dialect)
    if source.library == "sparse":
        if forced:
            raise BoxwoodError("A sparse matrix cannot have categorical_features. Pass a frame or a dense array.")
        check_limit(source.data.nnz + width, MOST_ROWS, "The table has {} stored cells", "Fit a sample of its rows.")
        return _canonical(source.data.tocsc(), source.data), plain
    percents = _percent_columns(source.names, dialect)
    if not (forced or percents or dialect.missing) and (numbers := source.numbers()) is not None:
        if _has_huge_integers(numbers):
            for index in range(width):
                _notice_merged_integers(Cells(ColumnKind.NUMBER, numbers[:, index]), plain.name(index))
        table = _as_floats(numbers)
        return table, _with_extents(plain, table)

    check_room(8 * n_rows * width, "Encoding the table")
    table = np.empty((n_rows, width), order="F")
    columns, with_integers = [NUMBERS] * width, {}

    def learn(_: int, index: int) -> None:
        cells = source.cells(index)
        columns[index] = learn_column(cells, plain.name(index), plain.notation(index), index in forced, table[:, index])
        if not columns[index].levels and _has_huge_integers(cells.values):
            with_integers[index] = cells

    special = forced | percents
    done = _copy_numbers(source, {index: index for index in range(width) if index not in special}, table, True)
    run_tasks(learn, (index for index in range(width) if index not in done), _threads(n_rows, n_jobs))
    for index in sorted(with_integers):
        _notice_merged_integers(with_integers[index], plain.name(index))
    schema = replace(plain, others={index: column for index, column in enumerate(columns) if column is not NUMBERS})
    blank_missing_codes(table, schema, range(width))
    return table, _with_extents(schema, table)


def _percent_columns(names: tuple[Value, ...] | None, dialect: FileDialect) -> set[int]:
    if not dialect.columns:
        return set()
    return {index for index, name in enumerate(names or ()) if dialect.notation(name).unit == PERCENT_SIGN}


def _with_extents(schema: Schema, table: Array) -> Schema:
    if schema.names is None:
        return schema
    sample = np.ascontiguousarray(table[:: 1 + len(table) // ROWS_FOR_EXTENTS])
    extents = np.array([np.fmin.reduce(sample), np.fmax.reduce(sample)], np.float64)
    for index, column in schema.others.items():
        if column.kind in (*TEMPORAL, ColumnKind.PERCENT):
            extents[:, index] = np.fmin.reduce(table[:, index]), np.fmax.reduce(table[:, index])
    return replace(schema, extents=extents)


def encode_table(X: Any, schema: Schema, wanted: Ints, n_jobs: int | None = 1) -> Any:
    """Encode for prediction. The result has all of the schema's columns or, if that saves work, just `wanted`."""
    if isinstance(X, Encoded):
        return X.table
    source = source_of(X)
    places = match_names(source.names, source.shape[1], schema)
    if source.library == "sparse":
        if schema.kinds - {ColumnKind.BOOLEAN, ColumnKind.PERCENT, *IN_SECONDS}:
            raise BoxwoodError("This model has categories or dates, which a sparse matrix cannot hold.")
        rows = _canonical(source.data.tocsr(), source.data)
        return encode_table(rows.toarray(), schema, wanted, n_jobs) if schema.dialect.missing else rows
    dialect = source.dialect
    is_plain = not (schema.others or schema.dialect.missing or _percent_columns(source.names, dialect))
    if places is None and is_plain and (numbers := source.numbers()) is not None:
        return _as_floats(numbers)

    n_rows = source.shape[0]
    table = np.empty((n_rows, len(wanted)), order="F")
    unseen: list[Counter[Value] | None] = [None] * len(wanted)

    def encode(_: int, place: int) -> None:
        index = int(wanted[place])
        cells = source.cells(index if places is None else places[index])
        unseen[place] = encode_column(cells, schema, index, table[:, place])

    numeric = ((place, index) for place, index in enumerate(wanted.tolist()) if index not in schema.others)
    done = _copy_numbers(source, {places[index] if places else index: place for place, index in numeric}, table, False)
    run_tasks(encode, (place for place in range(len(wanted)) if place not in done), _threads(n_rows, n_jobs))
    blank_missing_codes(table, schema, wanted.tolist())
    if dialect is not UNKNOWN_DIALECT:
        _bring_to_scale(table, dialect, schema, wanted)
    if any(unseen):
        counts = {schema.name(index): own for index, own in zip(wanted.tolist(), unseen, strict=True) if own}
        warnings.warn(UnseenCategories(counts), stacklevel=2)
    return table


def _bring_to_scale(table: Floats, dialect: FileDialect, schema: Schema, wanted: Ints) -> None:
    """For a table that was read from a file without the model."""
    for place, index in enumerate(wanted.tolist()):
        has_sign = dialect.notation(schema.name(index)).unit == PERCENT_SIGN
        if has_sign or schema.column(index).kind == ColumnKind.PERCENT:
            table[:, place] = on_trained_scale(table[:, place], has_sign, dialect.sheet is not None, schema, index)


def _copy_numbers(source: Source, homes: dict[int, int], table: Floats, is_careful: bool) -> set[int]:
    """`homes` maps the source's columns to the table's. Returns those of the table that are now filled.

    If it `is_careful`, that is without any that may have lost digits.
    """
    if source.library == "numpy" or len(table) >= ROWS_FOR_THREADS:
        return set()
    taken, block = source.number_block(list(homes))
    filled = np.array([homes[place] for place in taken], np.intp)
    table[:, slice(None) if len(filled) == table.shape[1] else filled] = block
    if is_careful:
        filled = filled[(np.fmax.reduce(block) < EXACT_INTEGERS) & (np.fmin.reduce(block) > -EXACT_INTEGERS)]
    return set(filled.tolist())


def _threads(n_rows: int, n_jobs: int | None) -> int:
    return thread_count(n_jobs) if n_rows >= ROWS_FOR_THREADS else 1


def _as_floats(numbers: Array) -> Array:
    if numbers.dtype not in (np.float64, np.float32) or not numbers.flags.forc:
        check_room(numbers.size * (4 if numbers.dtype.itemsize <= 2 else 8), "Encoding the table")
    if numbers.dtype not in (np.float64, np.float32):
        numbers = numbers.astype(np.float32 if numbers.dtype.itemsize <= 2 else np.float64)
    return numbers if numbers.flags.forc and numbers.flags.aligned else np.array(numbers, order="C")


def _canonical(matrix: Any, original: Any) -> Any:
    """Float64, sorted, without repeats or stored zeros. The caller's matrix is left as it is."""
    if matrix.dtype.kind == "c":
        raise BoxwoodError("Complex data not supported.")
    if matrix.dtype == np.float64 and matrix.has_canonical_format and matrix.data.all() and matrix.data.flags.forc:
        return matrix
    matrix = matrix.astype(np.float64, copy=matrix is original)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _chosen_columns(choice: Any, source: Source) -> set[int]:
    if choice is None or isinstance(choice, str):
        return set()
    width, chosen = source.shape[1], [plain_value(item) for item in choice]
    if chosen and all(type(item) is bool for item in chosen):
        if len(chosen) != width:
            raise BoxwoodError(f"categorical_features has {len(chosen)} flags, but X has {counted(width, 'column')}.")
        return set(np.flatnonzero(chosen).tolist())
    columns = set()
    for item in chosen:
        if type(item) is int and 0 <= item < width:
            if source.names is not None and item in source.names and source.names[item] != item:
                raise BoxwoodError(
                    f"In categorical_features, {item} could be the column named {item}, or the column at that "
                    f"position, which is {source.names[item]!r}. Give a flag for each column, or name them with text."
                )
            columns.add(item)
        elif source.names is not None and item in source.names:
            columns.add(source.names.index(item))
        else:
            help_text = suggestion(item, source.names) if source.names else f"Give numbers from 0 to {width - 1}."
            raise BoxwoodError(f"categorical_features names {item!r}, which is not a column of X. {help_text}")
    return columns


def match_names(names: tuple[Value, ...] | None, width: int, schema: Schema) -> list[int] | None:
    """Where each of the schema's columns is in a table, or None if they stand in the same places."""
    if names is None or schema.names is None:
        if width != schema.width:
            raise BoxwoodError(f"X has {width} features, but it is expecting {schema.width} features as input.")
        return None
    if names == schema.names:
        return None
    place_of = {name: place for place, name in enumerate(names)}
    if absent := [name for name in schema.names if name not in place_of]:
        spare = [name for name in names if name not in set(schema.names)]
        raise BoxwoodError(
            f"The table lacks {counted(len(absent), 'column')} that the model was fitted on: {listed(absent)}."
            + (f" Columns that the model does not know: {listed(spare)}." if spare else "")
        )
    return [place_of[name] for name in schema.names]


def _has_huge_integers(values: Array) -> bool:
    if values.dtype == object:
        return any(isinstance(value, int | np.integer) and abs(int(value)) > EXACT_INTEGERS for value in values)
    if values.dtype.kind not in "iu" or values.itemsize < 8:
        return False
    return bool(values.max() > EXACT_INTEGERS or values.min() < -EXACT_INTEGERS)


def _notice_merged_integers(cells: Cells, name: Value) -> None:
    distinct = np.unique(cells.values[~cells.missing()])
    if merged := len(distinct) - len(np.unique(distinct.astype(np.float64))):
        notify(
            f"Column {name!r} has integers too large for a float64 to tell apart: {merged:,} of its values merge "
            "with a neighbour. Subtract a base value from it, or make it a category."
        )
