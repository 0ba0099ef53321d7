"""Cells as text: which mean "missing", and which are spellings of one word."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import polars as pl

from boxwood.errors import notify

_SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
# Among text, only these spellings: "None" is an answer, and "Nan" a name.
MISSING_IN_TEXT = ["", "?", "NA", "N/A", "n/a", "N/a", "NaN", "nan", "NULL", "null", "<NA>", *_SPREADSHEET_ERRORS]
# Among numbers and dates, in any letter case.
MISSING_WORDS = sorted(
    {word.lower() for word in MISSING_IN_TEXT}
    | {"none", "nat", "n.a.", "missing", "\\n", "-", "--", "–", "—", ".", ".."}
)
# Other words of one or two letters may differ in case alone and mean different things, as "Aa" and "AA" do.
_PLAIN_PAIRS = [{"y", "n"}, {"m", "f"}, {"t", "f"}]
_PLAIN_WORDS = {"no", "ok"}
RARE_SHARE = 0.1


def folded(text: str) -> str:
    """What stays the same under letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def spelled_as(word: str, known: Iterable[str]) -> str | None:
    """The known word that this is, or the only one that it could be."""
    alike = [other for other in known if folded(other) == folded(word)]
    return word if word in alike else alike[0] if len(alike) == 1 else None


def blanked(cells: pl.Series, is_missing: pl.Series) -> pl.Series:
    return cells.set(is_missing.fill_null(False), None) if is_missing.any() else cells


def without_words(cells: pl.Series, words: Sequence[str]) -> pl.Series:
    return blanked(cells, cells.is_in(list(words)))


def without_gaps(cells: pl.Series) -> pl.Series:
    """For cells that should be numbers or dates."""
    return blanked(cells, cells.str.to_lowercase().is_in(MISSING_WORDS))


def are_tidy_words(words: list[str]) -> bool:
    """Whether there is nothing to decide about them, as in most columns of text."""
    keys = set(map(folded, words))
    is_plain = all(word == word.strip() and not any(map(str.isdigit, word)) for word in words)
    return is_plain and len(keys) == len(words) and keys.isdisjoint([*MISSING_WORDS, "true", "false", "inf"])


def as_text(cells: pl.Series) -> pl.Series:
    """Beside "EU" and "APAC", "NA" is North America."""
    is_na = cells == "NA"
    is_code = is_na.any() and not is_na.all() and cells.str.contains(r"^([A-Z]{2,5})?$").all()
    return without_words(cells, [word for word in MISSING_IN_TEXT if not (is_code and word == "NA")])


def unified(cells: pl.Series, distinct: pl.Series) -> pl.Series:
    """Spellings of one word take the commonest of them."""
    words = distinct.drop_nulls().unique()
    keys = words.str.normalize("NFC").str.to_lowercase().str.replace_all(r"\s+", " ")
    if keys.n_unique() == len(words):
        return cells
    counts = cells.rename("cell").filter(cells.is_in(words.filter(keys.is_duplicated()).implode())).value_counts()
    groups = defaultdict(list)
    for word, count in counts.sort("count", "cell", descending=[True, False]).rows():
        groups[folded(word)].append((word, count))
    is_plain, changes, apart = any(set(keys) <= pair for pair in _PLAIN_PAIRS), {}, []
    for key, [(usual, most), *others] in groups.items():
        for word, count in others:
            if len(key) > 2 or is_plain or key in _PLAIN_WORDS or count <= RARE_SHARE * most:
                changes[word] = usual
            else:
                apart.append((word, usual))
    for word, usual in apart[:1]:
        notify(f"In column {cells.name!r}, {word!r} and {usual!r} stay apart: case may matter in so short a code.")
    return respelled(cells, changes)


def as_known(cells: pl.Series, known: Sequence[str]) -> pl.Series:
    """Stripped cells, spelled as the categories of training where they are those."""
    by_key = defaultdict(list)
    for level in known:
        by_key[folded(level)].append(level)
    strangers = cells.filter(~cells.is_in(list(known))).unique().drop_nulls().sort()
    gaps = [word for word in strangers if word in MISSING_IN_TEXT]
    changes = {word: alike[0] for word in strangers if len(alike := by_key.get(folded(word), [])) == 1}
    return respelled(without_words(cells, gaps), {word: changes[word] for word in changes if word not in gaps})


def respelled(cells: pl.Series, changes: dict[str, str]) -> pl.Series:
    if not changes:
        return cells
    word = next(iter(changes))
    notify(f"In column {cells.name!r}, letter case and spaces are ignored: {word!r} is read as {changes[word]!r}.")
    return cells.replace(changes)
