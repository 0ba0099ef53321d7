"""What a column of cells holds: numbers, booleans, dates or text. It may fit more than one reading."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from boxwood.data.files.dates import DATE_LIKE, date_readings
from boxwood.data.files.numbers import GLANCE, NUMBER_LIKE, are_codes, looks_numeric, number_readings
from boxwood.data.files.words import are_tidy_words, as_known, as_text, unified, without_gaps, without_words
from boxwood.data.habits import Convention
from boxwood.data.schema import TEMPORAL, Column, ColumnKind
from boxwood.errors import BoxwoodError, counted

ROWS_TO_JUDGE_REPEATS = 10_000
FEW_WORDS, FEW_CELLS = 5, 0.05


class Readings(NamedTuple):
    ways: dict[Convention, pl.Series]
    unit: str = ""


def readings_of(cells: pl.Series, wanted: Column | None, missing: Sequence[str], first_row: int) -> Readings:
    """`wanted` is what the column was in training. `first_row` is the number by which messages know the first."""
    if missing:
        cells = without_words(cells.str.strip_chars(), missing)
    if wanted is not None and wanted.levels and all(type(level) is str for level in wanted.levels):
        return Readings({"": as_known(cells.str.strip_chars(), [*map(str, wanted.levels)])})
    kind = None if wanted is None or wanted.levels else wanted.kind
    starts_with_word = (next(filter(None, cells.head(GLANCE).to_list()), "")).lstrip()[:1].isalpha()
    distinct = _Distinct(cells) if starts_with_word else None
    if kind is None and distinct and len(distinct.raw) <= GLANCE and are_tidy_words(distinct.raw.to_list()):
        return Readings({"": cells})
    if kind not in TEMPORAL and looks_numeric(cells):
        stripped = cells.str.strip_chars()
        if kind is not None or not (are_codes(stripped) or _are_all_answers(stripped)):
            found = Readings(*number_readings(stripped))
            if found.ways:
                return found
    distinct = distinct or _Distinct(cells)
    present = (
        distinct.words if distinct.are_all and not _starts_with_dates(distinct.words) else without_gaps(distinct.words)
    )
    if kind in TEMPORAL or (kind is None and _starts_with_dates(present)):
        if ways := date_readings(present):
            return Readings({order: distinct.spread(dates) for order, dates in ways.items()})
    elif present.count() and not distinct.are_all and present.str.to_lowercase().is_in(["true", "false"]).all():
        return Readings({"": distinct.spread(present.str.to_lowercase() == "true")})
    _refuse_near_misses(distinct, present.drop_nulls(), kind, first_row)
    words = as_text(distinct.words)
    return Readings({"": distinct.spread(words) if distinct.are_all else unified(distinct.spread(words), words)})


class _Distinct:
    """A column's distinct cells, stripped, so that each is judged once. If few repeat, all of its cells."""

    def __init__(self, cells: pl.Series) -> None:
        self.cells = cells
        self.are_all = (
            len(cells) >= ROWS_TO_JUDGE_REPEATS
            and cells.head(ROWS_TO_JUDGE_REPEATS).n_unique() > 0.9 * ROWS_TO_JUDGE_REPEATS
        )
        # A long column's 64-bit hashes take less work to compare than its text.
        self.hashes = cells.hash() if len(cells) > ROWS_TO_JUDGE_REPEATS and not self.are_all else None

    @cached_property
    def raw(self) -> pl.Series:
        if self.are_all:
            return self.cells
        found = self.cells.unique() if self.hashes is None else self.cells.gather(self.hashes.arg_unique())
        return found.drop_nulls().sort()

    @cached_property
    def words(self) -> pl.Series:
        return self.raw.str.strip_chars()

    def spread(self, values: pl.Series) -> pl.Series:
        """From one per distinct cell to one per row."""
        if self.are_all:
            return values
        if values.dtype == pl.String and values.equals(self.raw):
            return self.cells
        if self.hashes is not None:
            return self.hashes.replace_strict(self.raw.hash(), values, default=None, return_dtype=values.dtype)
        return values.gather(self.cells.cast(pl.Enum(self.raw)).to_physical())


def _are_all_answers(cells: pl.Series) -> bool:
    """Words that would mean "missing" among numbers, but no numbers."""
    words = ["None", "-", "."]
    return not without_gaps(cells.head(GLANCE)).count() and not without_gaps(cells).count() and cells.is_in(words).any()


def _starts_with_dates(words: pl.Series) -> bool:
    first = without_gaps(words.head(GLANCE))
    return bool(first.count() and first.str.contains(DATE_LIKE).all())


def _refuse_near_misses(distinct: _Distinct, present: pl.Series, kind: ColumnKind | None, first_row: int) -> None:
    """Numbers or dates with a few words among them would make a category of every value."""
    name = distinct.cells.name
    as_text_cure = "" if kind else f", or keep the column as text with --text {name!r}"
    for pattern, what, kinds in ((DATE_LIKE, "dates", TEMPORAL), (NUMBER_LIKE, "numbers", [ColumnKind.NUMBER])):
        if kind not in kinds and (kind or not present.head(GLANCE).str.contains(pattern).any()):
            continue
        fits = present.str.contains(pattern)
        if not len(words := present.filter(~fits)):
            if kind or what == "dates" or (present.str.contains(",").any() and not present.str.contains(r"\d\s").any()):
                raise BoxwoodError(
                    f"Column {name!r} looks like {what}, such as {present[0]!r} and {present[-1]!r}, but no one "
                    f"spelling fits them all. Correct it{as_text_cure}."
                )
            continue
        is_word = distinct.spread(distinct.words.is_in(words.implode()))
        share = is_word.sum() / is_word.count()
        if kind or (fits.sum() >= 5 * len(words) and share < (0.5 if len(words) <= FEW_WORDS else FEW_CELLS)):
            word = distinct.cells[row := is_word.arg_true()[0]].strip()
            raise BoxwoodError(
                f"Column {name!r} holds {what}, but also {word!r} in data row "
                f"{row + first_row:,} ({counted(len(words), 'such word')} in all). Count it as "
                f"missing with --missing {word!r}{as_text_cure} (missing= or text= in Python)."
            )
