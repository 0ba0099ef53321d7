"""Cells as text: which mean "missing", and which are spellings of one word."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import polars as pl

from boxwood.data.categories import MISSING_IN_TEXT, folded

# Among numbers and dates, in any letter case.
MISSING_WORDS = sorted(
    {word.lower() for word in MISSING_IN_TEXT}
    | {"none", "nat", "n.a.", "missing", "\\n", "-", "--", "–", "—", ".", ".."}
)
# Other words of one or two letters may differ in case alone and mean different things, as "Aa" and "AA" do.
_PLAIN_PAIRS = [{"y", "n"}, {"m", "f"}, {"t", "f"}]
_PLAIN_WORDS = {"no", "ok"}
RARE_SHARE = 0.1
ROWS_TO_JUDGE_REPEATS = 10_000


def blanked(cells: pl.Series, is_missing: pl.Series) -> pl.Series:
    return cells.set(is_missing.fill_null(False), None) if is_missing.any() else cells


def without_words(cells: pl.Series, words: Collection[str]) -> pl.Series:
    return blanked(cells, cells.is_in(list(words))) if words else cells


def without_gaps(cells: pl.Series) -> pl.Series:
    """For cells that should be numbers or dates."""
    return blanked(cells, cells.str.to_lowercase().is_in(MISSING_WORDS))


class Distinct:
    """A column's distinct cells, so that each is parsed once. If few repeat, all of its cells stand in for them."""

    def __init__(self, cells: pl.Series) -> None:
        self.cells = cells
        is_long = len(cells) > ROWS_TO_JUDGE_REPEATS
        self.are_all = is_long and cells.head(ROWS_TO_JUDGE_REPEATS).n_unique() > 0.9 * ROWS_TO_JUDGE_REPEATS
        # A long column's 64-bit hashes take less work to compare than its text.
        self.hashes = cells.hash() if is_long and not self.are_all else None

    @cached_property
    def raw(self) -> pl.Series:
        """In the order of the rows, so that the first to be at fault is the first in the file."""
        if self.are_all:
            return self.cells
        return self.cells.gather((self.cells if self.hashes is None else self.hashes).arg_unique()).drop_nulls()

    @cached_property
    def stripped(self) -> pl.Series:
        return self.raw.str.strip_chars()

    def spread(self, values: pl.Series) -> pl.Series:
        """From one value per distinct cell to one per row."""
        values = values.alias(self.cells.name)
        if self.are_all:
            return values
        if values.dtype == pl.String and values.equals(self.raw):
            return self.cells
        if not len(values):
            return values.clear(len(self.cells))
        keys, known = (self.cells, self.raw) if self.hashes is None else (self.hashes, self.raw.hash())
        return keys.replace_strict(known, values, default=None, return_dtype=values.dtype)

    def first_row(self, is_marked: pl.Series) -> int:
        """Counted from 0, of the first marked cell."""
        return int((self.cells == self.raw.filter(is_marked)[0]).arg_true()[0])


def as_text(cells: pl.Series) -> pl.Series:
    """Beside "EU" and "APAC", "NA" is North America."""
    is_na = cells == "NA"
    is_code = is_na.any() and not is_na.all() and cells.str.contains(r"^([A-Z]{2,5})?$").all()
    return without_words(cells, [word for word in MISSING_IN_TEXT if not (is_code and word == "NA")])


class Spellings(NamedTuple):
    aliases: dict[str, str]  # each rarer spelling, with the commonest
    kept_apart: list[tuple[str, str]]


def spellings_in(cells: pl.Series, distinct: pl.Series) -> Spellings:
    """Words that differ only in letter case or spaces."""
    words = distinct.drop_nulls().unique()
    keys = folded_cells(words)
    found = Spellings({}, [])
    if keys.n_unique() == len(words):
        return found
    counts = cells.rename("cell").filter(cells.is_in(words.filter(keys.is_duplicated()).implode())).value_counts()
    groups = defaultdict(list)
    for word, count in counts.sort("count", "cell", descending=[True, False]).rows():
        groups[folded(word)].append((word, count))
    is_plain = any(set(keys) <= pair for pair in _PLAIN_PAIRS)
    for key, [(usual, most), *others] in groups.items():
        for word, count in others:
            if len(key) > 2 or is_plain or key in _PLAIN_WORDS or count <= RARE_SHARE * most:
                found.aliases[word] = usual
            else:
                found.kept_apart.append((word, usual))
    return found


def folded_cells(words: pl.Series) -> pl.Series:
    return words.str.normalize("NFC").str.to_lowercase().str.replace_all(r"\s+", " ")


def describe_alias(name: str, aliases: dict[str, str]) -> str:
    word, category = next(iter(aliases.items()))
    return f"In column {name!r}, {word!r} is read as {category!r}, since only the spelling differs."
