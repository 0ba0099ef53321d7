"""Columns that leave nothing to decide: bare numbers, ISO dates and tidy words.

They are read many at a time, which a wide table needs. The result is what `inference` would give for each.
"""

import datetime
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from boxwood.data.dialect import Notation
from boxwood.data.text.dates import ISO_DAY
from boxwood.data.text.inference import VALUE_LIKE
from boxwood.data.text.parsed import Reading
from boxwood.data.text.words import MISSING_WORDS

SAMPLE_ROWS = 20
MOST_ROWS_TO_STACK = 20_000  # beside longer columns, the cost of judging each by itself is small
POINTED = Notation(convention=".")

# A number that cannot be read with a decimal comma, as 1.234 can.
_HAS_DECIMAL_POINT = r"^-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))(?:[eE].*)?$"
_TIDY = r"^[A-Za-z][!-~]*( [!-~]+)*$"
_GAPS = frozenset(MISSING_WORDS)


def _lines_of(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:(?:{pattern})\n)+", re.ASCII)


_SAMPLES: dict[type[pl.DataType], re.Pattern[str]] = {
    pl.Int64: _lines_of(r"0|-?[1-9]\d{0,17}"),
    pl.Float64: _lines_of(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"),
    pl.Boolean: _lines_of(r"(?i:true|false)"),
    pl.Date: _lines_of(ISO_DAY),
}
_FIND_DECIMAL_POINT = re.compile(_HAS_DECIMAL_POINT, re.MULTILINE)


class Guesses(NamedTuple):
    types: list[type[pl.DataType]]  # per column; String where its sample shows no plain type
    gap: str  # the commonest word for a missing value in the others


def guess_types(columns: Iterable[Sequence[str | None]]) -> Guesses:
    """From some cells of each column. The rest of a column may prove the guess wrong."""
    types: list[type[pl.DataType]] = []
    gaps: Counter[str] = Counter()
    for cells in columns:
        words = list(filter(None, cells))
        found = _type_of(words)
        if found is pl.String and (own_gaps := [word for word in words if word.lower() in _GAPS]):
            found = _type_of([word for word in words if word not in own_gaps])
            gaps.update(own_gaps if found is not pl.String else ())
        types.append(found)
    return Guesses(types, max(gaps, key=gaps.__getitem__, default=""))


def _type_of(words: list[str]) -> type[pl.DataType]:
    lines = "\n".join(words) + "\n"
    for dtype, pattern in _SAMPLES.items():
        if pattern.fullmatch(lines):
            return pl.String if dtype is pl.Float64 and not _FIND_DECIMAL_POINT.search(lines) else dtype
    return pl.String


def read_plain(columns: Sequence[pl.Series], takes_points: bool, missing: Sequence[str]) -> dict[str, Reading]:
    """Of those columns of text that prove to be plain. Unless it `takes_points`, no decimal is.

    `missing` are the user's words for a missing value. Any that are numbers or dates are left for the caller to blank.
    """
    # By number, since Polars takes a name such as "*" for a pattern.
    table = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])
    guesses = guess_types(column.to_list() for column in table.head(SAMPLE_ROWS).get_columns()).types

    def guessed(*dtypes: type[pl.DataType]) -> pl.DataFrame:
        return _those(table, [guess in dtypes for guess in guesses])

    integers = cast_integers(guessed(pl.Int64))
    numbers = guessed(pl.Int64, pl.Float64).drop(integers.columns)
    decimals = _cast_decimals(numbers) if takes_points else pl.DataFrame()
    plain = [integers, decimals]
    if len(table) <= MOST_ROWS_TO_STACK:
        plain += [_cast_dates(guessed(pl.Date)), _tidy_words(guessed(pl.String), missing)]
    found = {}
    for values in itertools.chain.from_iterable(plain):
        values = values.alias(columns[int(values.name)].name)
        found[values.name] = Reading(values, POINTED) if values.dtype == pl.Float64 else Reading(values)
    return found


def _those(table: pl.DataFrame, is_chosen: Iterable[bool]) -> pl.DataFrame:
    return pl.DataFrame(list(itertools.compress(table.get_columns(), is_chosen)))


def _passing(table: pl.DataFrame, test: pl.Expr) -> pl.DataFrame:
    return _those(table, table.select(test).row(0)) if table.width else table


def _without_failures(text: pl.DataFrame, parsed: pl.DataFrame) -> pl.DataFrame:
    """The columns in which no cell failed to parse."""
    return _those(parsed, [own.null_count() == cells.null_count() for own, cells in zip(parsed, text, strict=True)])


def cast_integers(text: pl.DataFrame) -> pl.DataFrame:
    text = _passing(text, ~(pl.all().str.starts_with("0") & (pl.all().str.len_bytes() > 1)).any())
    return _without_failures(text, text.cast(pl.Int64, strict=False))


def _cast_decimals(text: pl.DataFrame) -> pl.DataFrame:
    text = _passing(text, pl.all().head(1000).str.contains(_HAS_DECIMAL_POINT).any())
    return _without_failures(text, text.cast(pl.Float64, strict=False).fill_nan(None))


def _cast_dates(text: pl.DataFrame) -> pl.DataFrame:
    text = _passing(text, (pl.all().str.len_bytes() == len("2026-01-31")).all())
    dates = _without_failures(text, text.select(pl.all().str.to_date("%Y-%m-%d", strict=False, cache=False)))
    return _passing(dates, pl.all().is_between(datetime.date(1000, 1, 1), datetime.date.max).all())


def _tidy_words(text: pl.DataFrame, missing: Sequence[str]) -> pl.DataFrame:
    """The columns with no padding, no word for a missing value, no value of another kind and no two spellings."""
    if not text.width:
        return text
    distinct = pl.concat(text.select(pl.all().drop_nulls().unique().implode()).get_columns())
    lengths = distinct.list.len().to_numpy()
    words, owner = pl.Series(distinct.explode().drop_nulls()), np.repeat(np.arange(text.width), lengths)
    lowered = words.str.to_lowercase()
    is_odd = (
        ~words.str.contains(_TIDY)
        | words.str.contains(VALUE_LIKE)
        | lowered.is_in([*MISSING_WORDS, *map(str.lower, missing)])
    )
    is_repeat = ~(lowered.hash() + pl.Series(owner, dtype=pl.UInt64)).is_first_distinct()
    n_odd = np.bincount(owner[(is_odd | is_repeat).to_numpy()], minlength=text.width)
    return _those(text, (n_odd == 0) & (lengths > 0))
