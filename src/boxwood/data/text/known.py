"""Reading text as what a model knows its column to be, whether the text is in a file or in a frame."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from boxwood.data.categories import codes_by_key
from boxwood.data.cells import Cells, cells_of
from boxwood.data.dialect import PERCENT_SIGN, Convention
from boxwood.data.percentages import on_trained_scale
from boxwood.data.schema import IN_SECONDS, NUMERIC, TEMPORAL, ColumnKind, Schema
from boxwood.data.text.conventions import Clues, read_by_convention
from boxwood.data.text.numbers import units_of
from boxwood.data.text.parsed import Parsed, Parser, Reading, TextColumn
from boxwood.errors import BoxwoodError
from boxwood.runtime.arrays import Floats

FIRST_YEAR_OF_OLD_MODELS = 1970  # formats 1 and 2 have no extents, and read two digits as 1970 to 2069
YEARS_AHEAD = 10
# What else may stand in a column of each kind.
_ALSO_TAKEN = {
    ColumnKind.NUMBER: (ColumnKind.BOOLEAN, ColumnKind.DURATION),
    ColumnKind.BOOLEAN: (ColumnKind.NUMBER,),
    ColumnKind.TIME: (ColumnKind.DURATION,),
    ColumnKind.DURATION: (ColumnKind.TIME, ColumnKind.NUMBER),
}


def parse_as_trained(column: TextColumn, schema: Schema, index: int, typed: Reading | None = None) -> Parsed:
    """For a column that is not of categories. If no convention fits, `misfit_error` says why."""
    kind = schema.column(index).kind
    parsed = Parsed(column, Parser(kind, schema.percent_points, first_year_of(schema, index)), typed)
    if parsed.fitting:
        return parsed
    for other in _ALSO_TAKEN.get(kind, ()):
        if other == ColumnKind.DURATION and kind == ColumnKind.NUMBER and schema.extents is not None:
            continue  # only a model of format 1 or 2 has durations as plain numbers
        if other == ColumnKind.NUMBER and units_of(column.present).count():
            continue  # money and percentages are not seconds
        if (attempt := Parsed(column, Parser(other), typed)).fitting:
            return attempt
    return parsed


def misfit_error(parsed: Parsed, lead_in: str) -> BoxwoodError:
    """`lead_in` stands between the column's name and the cell."""
    column, is_misfit = parsed.column, parsed.fewest_misfits()
    fits_another_way = any(not (parsed.misfits(own) & is_misfit).any() for own in parsed.parser.conventions)
    cure = (
        "No one spelling fits all its cells. Correct it."
        if fits_another_way
        else f"Correct it, or count it as missing with --missing {column.words.filter(is_misfit)[0]!r} (missing= in "
        "read_table)."
    )
    return BoxwoodError(f"Column {column.name!r} {lead_in} {column.cite(is_misfit)}. {cure}")


def first_year_of(schema: Schema, index: int) -> int | None:
    """A year of two digits is in the hundred around the training dates."""
    if schema.column(index).kind not in TEMPORAL:
        return None
    if schema.extents is None or not (np.abs(schema.extents[:, index]) < 2**62).all():
        return FIRST_YEAR_OF_OLD_MODELS
    first, last = 1970 + schema.extents[:, index].astype(np.int64).astype("M8[us]").astype("M8[Y]").astype(np.int64)
    return int((first + last + 1) // 2 - 50 if last - first < 100 else last + YEARS_AHEAD - 99)


def encode_text(cells: pl.Series, schema: Schema, index: int) -> Floats:
    """A frame's text, where training had numbers, booleans, dates or times."""
    parsed = parse_as_trained(TextColumn(cells, schema.dialect.missing, first_row=1), schema, index)
    if not parsed.fitting:
        raise misfit_error(parsed, f"held a {parsed.parser.kind} in training, but here it holds")
    reading = read_by_convention(parsed, Clues(trained=schema.dialect))
    values = cells_of(reading.values).floats()
    if reading.notation.unit == PERCENT_SIGN and not schema.percent_points:
        return on_trained_scale(values, True, False, schema, index)
    return values


def codes_of_moments(cells: Cells, levels: Sequence[object]) -> list[int | None]:
    """For dates or times that were text in training, such as "Dec-2011": the category of each distinct value."""
    parser = Parser(cells.kind, first_year=FIRST_YEAR_OF_OLD_MODELS)
    words = pl.Series([str(level).strip() for level in levels], dtype=pl.String)
    one, *others = [cells_of(parser(words, own)).floats() for own in parser.conventions]
    for other in others:  # 03/04/2026 could be either day, so it matches neither
        one = np.where(np.isnan(one) | np.isnan(other) | (one == other), np.fmin(one, other), np.nan)
    code_of = codes_by_key(one.tolist(), lambda moment: moment)
    return [code_of.get(moment) for moment in Cells(cells.kind, cells.values).floats().tolist()]


@lru_cache(maxsize=256)
def missing_codes(words: tuple[str, ...], kind: ColumnKind, convention: Convention) -> tuple[float, ...]:
    """Those of the user's words for a missing value that are values of this kind, such as -999, encoded."""
    if kind not in (*NUMERIC, *TEMPORAL, *IN_SECONDS):
        return ()
    parser, text = Parser(kind), pl.Series(words, dtype=pl.String)
    codes = np.full(len(words), np.nan)
    for own in sorted(parser.conventions, key=lambda own: own != convention):
        codes = np.where(np.isnan(codes), cells_of(parser(text, own)).floats(), codes)
    return tuple(np.unique(codes[~np.isnan(codes)]).tolist())
