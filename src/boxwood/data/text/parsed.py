"""A column of text parsed as one kind of value, under each convention that the kind may be written in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from boxwood.data.dialect import PERCENT_SIGN, PLAIN, Convention, Notation
from boxwood.data.schema import NUMERIC, TEMPORAL, ColumnKind
from boxwood.data.text.dates import MONTH_LIKE, parse_dates
from boxwood.data.text.numbers import are_grouped, parse_numbers, units_of
from boxwood.data.text.times import parse_durations, parse_times, shortened_duration
from boxwood.data.text.words import Distinct, without_gaps, without_words
from boxwood.errors import BoxwoodError

FIRST_CELLS = 100  # they can rule a reading out, so that a long column need not be parsed under it


@dataclass(frozen=True)
class Reading:
    """What a column was read as."""

    values: pl.Series
    notation: Notation = PLAIN
    notices: tuple[str, ...] = ()
    problem: str = ""  # if there is one, the values are the cells as they were


class TextColumn:
    """`missing` are the user's words for a missing value. Messages know the first cell as data row `first_row`."""

    def __init__(self, cells: pl.Series, missing: Sequence[str], first_row: int) -> None:
        self.name, self.distinct, self.missing, self.first_row = cells.name, Distinct(cells), missing, first_row

    @cached_property
    def words(self) -> pl.Series:
        """The distinct cells, stripped. They are null where the user said that they are missing."""
        return without_words(self.distinct.stripped, self.missing)

    @cached_property
    def present(self) -> pl.Series:
        """The same, as numbers or dates would have them: null for every usual word for a missing value too."""
        is_short = self.words.str.len_bytes() <= len("#DIV/0!")
        short = self.words.filter(is_short).unique()
        return without_words(self.words, short.filter(without_gaps(short).is_null()).drop_nulls().to_list())

    def gap_words(self) -> tuple[str, ...]:
        return tuple(self.distinct.stripped.filter(self.present.is_null()).drop_nulls().unique().sort())

    def cite(self, is_marked: pl.Series) -> str:
        """The first of the marked words, and where it is."""
        return (
            f"{self.words.filter(is_marked)[0]!r} in data row {self.distinct.first_row(is_marked) + self.first_row:,}"
        )


@dataclass(frozen=True)
class Parser:
    kind: ColumnKind
    percent_points: bool = False  # see `Schema`
    first_year: int | None = None  # of the hundred that a year of two digits is in

    @property
    def conventions(self) -> tuple[Convention, ...]:
        if self.kind in NUMERIC:
            return ".", ","
        return ("day", "month") if self.kind in TEMPORAL else ("",)

    def __call__(self, words: pl.Series, convention: Convention) -> pl.Series:
        """Null where a word does not parse."""
        if self.kind in NUMERIC:
            return parse_numbers(words, convention, self.percent_points)
        if self.kind in TEMPORAL:
            return parse_dates(words, convention, self.first_year)
        parse: dict[ColumnKind, Callable[[pl.Series], pl.Series]] = {
            ColumnKind.BOOLEAN: _parse_booleans,
            ColumnKind.TIME: parse_times,
            ColumnKind.DURATION: parse_durations,
        }
        return parse[self.kind](words)


def _parse_booleans(words: pl.Series) -> pl.Series:
    truth = {"true": True, "false": False}
    return words.str.to_lowercase().replace_strict(truth, default=None, return_dtype=pl.Boolean)


class Parsed:
    """Each convention is tried only when it is asked for. `typed` has a sheet's cells that were never text."""

    def __init__(self, column: TextColumn, parser: Parser, typed: Reading | None = None) -> None:
        self.column, self.parser, self.typed = column, parser, typed
        self._values: dict[Convention, pl.Series] = {}

    def under(self, convention: Convention) -> pl.Series:
        if convention not in self._values:
            self._values[convention] = self.parser(self.column.present, convention)
        return self._values[convention]

    def misfits(self, convention: Convention) -> pl.Series:
        return self.under(convention).is_null() & self.column.present.is_not_null()

    def _fits(self, convention: Convention) -> bool:
        if len(self.column.present) > FIRST_CELLS:
            first = self.column.present.head(FIRST_CELLS)
            if self.parser(first, convention).null_count() > first.null_count():
                return False
        return not self.misfits(convention).any()

    @cached_property
    def _is_free_of_conventions(self) -> bool:
        """Whole numbers and ISO dates, which need parsing only once."""
        pattern = r"[.,]" if self.parser.kind in NUMERIC else r"(^|\s)\d\d?[-/.]\d\d?[-/.]"
        return not self.column.present.str.contains(pattern).any()

    @cached_property
    def fitting(self) -> list[Convention]:
        """The conventions under which every cell parses. Just "" if it makes no difference which."""
        usual, *others = self.parser.conventions
        if not others or self._is_free_of_conventions:
            self._values[""] = self.under(usual)
            return [] if self.misfits("").any() else [""]
        found = [convention for convention in self.parser.conventions if self._fits(convention)]
        if len(found) == 2 and not self.ambiguous().any():
            self._values[""] = self.under(usual)
            return [""]
        return found

    def ambiguous(self) -> pl.Series:
        """Marks the words that have one value under one convention, and another under the other."""
        one, other = map(self.under, self.parser.conventions)
        return (one != other).fill_null(False)

    def fewest_misfits(self) -> pl.Series:
        return min(map(self.misfits, self.parser.conventions), key=lambda marks: int(marks.sum()))

    def reading(self, convention: Convention) -> Reading:
        column, kind = self.column, self.parser.kind
        values, notation = self.under(convention), Notation(convention=convention, missing=column.gap_words())
        if kind in NUMERIC and column.present.cast(pl.Float64, strict=False).count() < column.present.count():
            notation = replace(notation, unit=self._unit(values))
        if kind in NUMERIC:
            notation = replace(notation, is_grouped=are_grouped(column.present, convention))
        if kind in TEMPORAL and values.dtype == pl.Date and values.count():
            notation = replace(notation, is_months=bool(column.present.str.contains(MONTH_LIKE).all()))
        if kind == ColumnKind.DURATION and (is_short := shortened_duration(column.present)).any():
            raise BoxwoodError(
                f"In column {column.name!r}, {column.cite(is_short)} could be hours and minutes, or minutes and "
                "seconds. Write all three, as other cells do."
            )
        values = column.distinct.spread(values)
        if self.typed is None:
            return Reading(values, notation)
        typed = self.typed.notation
        notation = replace(notation, unit=typed.unit or notation.unit, is_months=typed.is_months and notation.is_months)
        return Reading(pl.select(pl.coalesce(self.typed.values, values)).to_series(), notation)

    def _unit(self, numbers: pl.Series) -> str:
        """The one sign that the numbers bear. Beside 12%, a bare 15 or 0.5 could be on either scale."""
        column, units = self.column, units_of(self.column.present)
        if not units.count():
            return ""
        unit: str = units.drop_nulls()[0]
        is_odd = (units != unit).fill_null(False)
        if unit == PERCENT_SIGN:
            is_bare = units.is_null() & (numbers != 0).fill_null(False)
            is_odd |= is_bare & (numbers.abs() < 1) if self.parser.percent_points else is_bare
        if is_odd.any():
            raise BoxwoodError(
                f"Column {column.name!r} has numbers on two scales, such as {column.words.filter(units == unit)[0]!r}, "
                f"and {column.cite(is_odd)}. Bring them to one, or keep the column as text: --text {column.name!r} "
                "(text= in Python)."
            )
        return unit
