"""What a column of text holds, when nothing else says: numbers, booleans, dates, times or categories."""

import polars as pl

from boxwood.data.bands import in_band_order
from boxwood.data.dialect import Notation
from boxwood.data.schema import ColumnKind
from boxwood.data.text.dates import DATE_LIKE, MONTH_LIKE, are_seasons
from boxwood.data.text.numbers import INFINITY, NUMBER_LIKE, are_codes, could_be_lists
from boxwood.data.text.parsed import Parsed, Parser, Reading, TextColumn
from boxwood.data.text.times import TIME_LIKE
from boxwood.data.text.words import as_text, describe_alias, spellings_in
from boxwood.errors import BoxwoodError, counted

# Numbers or dates with no more words than this among them are taken for a mistake, not for categories.
FEW_WORDS, FEW_CELLS, VALUES_PER_WORD = 5, 0.05, 5
MOST_CATEGORIES_TO_UNIFY = 100_000  # more of them are IDs or free text

_LOOKS = {
    ColumnKind.NUMBER: f"{NUMBER_LIKE}|{INFINITY}",
    ColumnKind.DATE: f"{DATE_LIKE}|{MONTH_LIKE}",
    ColumnKind.BOOLEAN: r"^(?i:true|false)$",
    ColumnKind.TIME: TIME_LIKE,
    ColumnKind.DURATION: TIME_LIKE,
}
VALUE_LIKE = "|".join(dict.fromkeys(_LOOKS.values()))
_PLURALS = {ColumnKind.NUMBER: "numbers", ColumnKind.DATE: "dates", ColumnKind.DURATION: "times"}


def infer(column: TextColumn) -> Parsed | Reading:
    if _is_surely_text(column):
        return as_categories(column)
    present = column.present
    if not present.count():
        are_answers = column.words.is_in(["None", "-", "."]).any()
        return as_categories(column) if are_answers else Parsed(column, Parser(ColumnKind.NUMBER))
    if are_codes(present):
        return _as_codes(column)
    tried = []
    for kind, pattern in _LOOKS.items():
        if present.str.contains(pattern).any() and not (kind == ColumnKind.DATE and are_seasons(present)):
            tried.append(Parsed(column, Parser(kind)))
            if tried[-1].fitting:
                return tried[-1]
    return as_categories(column, *_near_misses(tried))


def _is_surely_text(column: TextColumn) -> bool:
    """Whether the start of a long column already has too many words for the rest to make it anything else."""
    if not column.distinct.are_all:
        return False
    first = column.distinct.cells.head(len(column.distinct.cells) // 16)
    start = TextColumn(first, column.missing, column.first_row)
    is_word = ~start.present.str.contains(VALUE_LIKE)
    n_cells = start.distinct.spread(is_word).sum()
    return bool(is_word.sum() > FEW_WORDS and n_cells >= FEW_CELLS * len(column.distinct.cells))


def _as_codes(column: TextColumn) -> Reading:
    is_padded = column.present.str.contains(r"^0\d")
    # Two values are split in the same way, whatever their kind.
    if not is_padded.any() or column.present.drop_nulls().n_unique() <= 2:
        return as_categories(column)
    return as_categories(
        column,
        f"Column {column.name!r} is read as text, since it has codes such as {column.cite(is_padded)}. If they are "
        f"numbers, add --number {column.name!r} (number= in Python).",
    )


def as_categories(column: TextColumn, *notices: str) -> Reading:
    """Spellings of one word take the commonest of them."""
    words = as_text(column.words)
    values = column.distinct.spread(words)
    if _has_too_many(words):
        return Reading(values, notices=notices)
    aliases, kept_apart = spellings_in(values, words)
    for word, usual in kept_apart[:1]:
        notices += (
            f"In column {column.name!r}, {word!r} and {usual!r} stay apart: case may matter in so short a code.",
        )
    if not aliases:
        return Reading(values, notices=notices)
    return Reading(values.replace(aliases), Notation(aliases=aliases), (*notices, describe_alias(column.name, aliases)))


def _has_too_many(words: pl.Series) -> bool:
    most = MOST_CATEGORIES_TO_UNIFY
    return len(words) > most and (words.head(2 * most).n_unique() > most or words.n_unique() > most)


def _near_misses(tried: list[Parsed]) -> list[str]:
    """Numbers or dates with a few words among them would make a category of every value. Raises, or gives notices."""
    notices = []
    for parsed in tried:
        column, what = parsed.column, _PLURALS.get(parsed.parser.kind)
        if what is None:
            continue
        name, is_misfit = column.name, parsed.fewest_misfits()
        as_text_cure = f"keep the column as text with --text {name!r}"
        are_bands = in_band_order(column.present.drop_nulls().unique().to_list()) is not None
        if (what == "numbers" and could_be_lists(column.present)) or (what == "times" and are_bands):
            continue
        if _is_in_two_conventions(parsed):
            raise BoxwoodError(
                f"Column {name!r} looks like {what}, such as {column.present.drop_nulls()[0]!r}, but no one spelling "
                f"fits them all: see {column.cite(is_misfit)}. Correct it, or {as_text_cure} (text= in Python)."
            )
        n_words = column.present.filter(is_misfit).n_unique()
        n_values = column.present.drop_nulls().n_unique() - n_words
        share = column.distinct.spread(is_misfit).sum() / column.distinct.spread(column.present).count()
        word = column.present.filter(is_misfit)[0]
        fault = f"Column {name!r} holds {what}, but also {column.cite(is_misfit)}"
        if n_values >= VALUES_PER_WORD * n_words and share < (0.5 if n_words <= FEW_WORDS else FEW_CELLS):
            raise BoxwoodError(
                f"{fault} ({counted(n_words, 'such word')} in all). Correct it, count it as missing with --missing "
                f"{word!r}, or {as_text_cure} (missing= or text= in Python)."
            )
        if share < FEW_CELLS and n_values > 2 and not are_bands:
            notices.append(f"{fault}, so it is read as text. If that is a missing value, add --missing {word!r}.")
    return notices


def _is_in_two_conventions(parsed: Parsed) -> bool:
    """Such as 13/01/2026 beside 01/13/2026, or 1,5 beside 2.5. An impossible date counts too."""
    present = parsed.column.present
    if parsed.parser.kind == ColumnKind.DATE:
        return bool(present.str.contains(DATE_LIKE).all())
    if parsed.parser.kind != ColumnKind.NUMBER or not present.str.contains(",", literal=True).any():
        return False
    return not (parsed.misfits(".") & parsed.misfits(",")).any()
