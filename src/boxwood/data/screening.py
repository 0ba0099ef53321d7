"""Judgements that the command line makes about a table, and states."""

import re

import polars as pl

MOST_WHOLE_NUMBER_CLASSES = 10
FEWEST_ROWS_TO_JUDGE = 8
_IDENTIFIER_WORDS = {"id", "uid", "uuid", "key", "code", "ref", "no", "nr", "number", "index", "row", "unnamed"}


def _is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical)


def _is_whole(column: pl.Series) -> bool:
    return column.dtype.is_integer() or (column.dtype.is_float() and bool((column % 1 == 0).all()))


def identifier_reason(column: pl.Series) -> str | None:
    """Why a column names rows rather than describes them, if it does. A tree could only memorise it."""
    present = column.drop_nulls()
    rows = len(present)
    if rows < FEWEST_ROWS_TO_JUDGE or not (_is_text(present) or _is_whole(present)):
        return None
    distinct = present.n_unique()
    if _is_text(present):
        is_mostly_distinct = distinct == rows or distinct > max(rows / 2, 20)
        return f"{distinct:,} different values in {rows:,} rows" if is_mostly_distinct else None
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column.name)]
    # "number of children" is a count; "customer number" is not.
    is_named_so = bool(words) and (words[-1] in _IDENTIFIER_WORDS or words[0] in ("id", "unnamed"))
    if is_named_so and distinct >= 0.95 * rows:
        return "an identifier"
    low, high = present.sort().gather([0, rows - 1]).to_list()
    is_a_count = high - low < 1.05 * rows and (low in (0, 1) or rows >= 200)
    return "a row number" if distinct == rows and is_a_count else None


def infer_task(values: pl.Series, n_rows: int, is_part: bool) -> tuple[str, str]:
    """The task and the reason for it, from all of a target's distinct values or, if `is_part`, from many of them."""
    distinct = values.n_unique()
    count = f"{'at least ' * is_part}{distinct:,}"
    if not values.dtype.is_numeric():
        return "classification", f"{values.name} has {count} different labels"
    if distinct <= max(2, min(MOST_WHOLE_NUMBER_CLASSES, n_rows / 2)) and _is_whole(values):
        return "classification", f"{values.name} has only {count} different whole numbers"
    return "regression", f"{values.name} is a number with {count} different values"
