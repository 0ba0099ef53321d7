"""Reading a column of categories in SQL, as `CategoryMatcher` does."""

import re
from collections import defaultdict
from typing import NamedTuple

from boxwood.data.categories import MISSING, CategoryMatcher, folded, value_key
from boxwood.exports.spellings import usual_spellings
from boxwood.exports.sql_cells import Cell, Step
from boxwood.exports.sql_dialects import number
from boxwood.exports.sql_values import truth_steps

LARGEST_PLAIN_INTEGER = 10**15  # databases write a double with an exponent from here
WHOLE_NUMBER = re.compile(r"[-+]?[0-9]+(\.0+)?")
PADDED_FRACTION = re.compile(r"[-+]?[0-9]+\.[0-9]*0")
MOST_DIGITS = 18  # of a BIGINT
# The capitals that each database with a Unicode LOWER treats as Python does: most Latin, Greek and Cyrillic ones.
PORTABLE_CAPITALS = re.compile("[A-Z\u00c0-\u012f\u0131-\u017e\u0386-\u03a1\u03a4-\u03a9\u0400-\u042f]")


class Categories(NamedTuple):
    key: str  # an expression
    literals: list[list[str]]  # for each category, the values of the key that stand for it


def read_categories(cell: Cell, matcher: CategoryMatcher) -> Categories:
    numbers = [
        level
        for level in matcher.levels
        if isinstance(level, float) or (isinstance(level, int) and abs(level) < LARGEST_PLAIN_INTEGER)
    ]
    if len(numbers) == len(matcher.levels):
        return _read_numbers(cell, numbers)
    return _TextKey(cell, matcher).categories()


def _read_numbers(cell: Cell, levels: list[float]) -> Categories:
    dialect = cell.dialect
    steps = []
    if dialect.casts_booleans_to_double or any(isinstance(level, float) for level in levels):
        steps.append((cell.is_typed, dialect.to_double(cell.raw)))
    else:
        # Nearly every row ends here, before the costly tests for a number.
        steps.append((cell.is_in(cell.text, (str(int(level)) for level in levels)), dialect.to_double(cell.text)))
    steps += [(_is_decimal(cell), dialect.to_double(cell.trimmed)), *truth_steps(cell)]
    # NaN is in no list, so it counts as missing.
    return Categories(cell.case(steps, "NULL"), [[number(level)] for level in levels])


def _is_decimal(cell: Cell) -> str:
    has_digits = cell.matches(cell.trimmed, "[0-9]*", "[-+][0-9]*")
    return f"{has_digits} AND NOT {cell.matches(cell.trimmed, '?*[^.0-9]*', '*.*.*', '*.')}"


def _is_numeral(text: str) -> bool:
    return value_key(text) is not None and not text.strip().isalpha()


class _TextKey:
    """The key is the text, trimmed and in lower case, with 007 and 7.0 as 7.

    A spelling is its own key where that would make two categories one, as with "It's" and "it's".
    """

    def __init__(self, cell: Cell, matcher: CategoryMatcher) -> None:
        self.cell = cell
        self.dialect = cell.dialect
        self.matcher = matcher
        self.levels = list(map(str, matcher.levels))
        self.spellings = usual_spellings(matcher)
        texts = [text for own in self.spellings for text in own]
        self.has_numbers = any(map(_is_numeral, texts))
        clashing = self._clashing([*texts, *sorted(matcher.missing_words)])
        self.unclear_keys = sorted({self._plain_key(text) for text in clashing})
        self.kept_padded = {text for text in texts if matcher.code(self._trimmed(text)) != matcher.code(text)}
        self.kept_trimmed = {
            self._trimmed(text)
            for text in texts
            if text not in self.kept_padded and (text in clashing or not self._can_lower(text))
        }

    def categories(self) -> Categories:
        cell = self.cell
        plain_key = cell.case(self._number_steps(), cell.lowered)
        steps = []
        if typed := self._unclear_when_typed():
            steps.append((f"{cell.is_typed} AND {cell.is_in(plain_key, typed)}", "NULL"))
        if self.kept_padded:
            steps.append((cell.is_in(cell.text, sorted(self.kept_padded)), cell.text))
        if self.kept_trimmed:
            steps.append((cell.is_in(cell.trimmed, sorted(self.kept_trimmed)), cell.trimmed))
        if self.unclear_keys:
            steps.append((cell.is_in(plain_key, self.unclear_keys), "NULL"))
        if self.has_numbers and (own_keys := [text for text in self.levels if self._key(text) == text]):
            # Nearly every row ends here, before the costly tests for a number.
            steps.append((cell.is_in(cell.text, own_keys), cell.text))
        keys = [dict.fromkeys(map(self._key, texts)) for texts in self.spellings]
        return Categories(
            key=self.dialect.exact_text.format(cell.case(steps, plain_key)),
            literals=[list(map(self.dialect.exact_literal, own)) for own in keys],
        )

    def _clashing(self, texts: list[str]) -> set[str]:
        """Those that look like another text with another meaning."""
        groups: defaultdict[object, set[str]] = defaultdict(set)
        for text in texts:
            groups[folded(text)].add(text)
            groups["key", self._plain_key(text)].add(text)
        clashing = {text for text in texts if _is_numeral(text) and self._shares_its_value(text)}
        return clashing.union(*(group for group in groups.values() if len(set(map(self.matcher.code, group))) > 1))

    def _shares_its_value(self, text: str) -> bool:
        """With another category, as "1" does with "01" or "True"."""
        key = value_key(text)
        return key is not None and self.matcher.by_value.get(key, MISSING) is None

    def _unclear_when_typed(self) -> list[str]:
        """Beside "01", the text "1" is a category, but the number 1 could be either."""
        return sorted({self._plain_key(level) for level in self.levels if self._shares_its_value(level)})

    def _number_steps(self) -> list[Step]:
        if not self.has_numbers:
            return []
        cell = self.cell
        dialect = self.dialect
        is_not_whole = cell.matches(cell.trimmed, "*.*[1-9]*", "*" + "[0-9]" * (MOST_DIGITS + 1) + "*")
        whole = dialect.text.format(dialect.whole_number.format(cell.trimmed))
        fraction = dialect.without_last_zeros.format(cell.trimmed)
        has_last_zero = cell.matches(cell.trimmed, "*.*0")
        choices = f"WHEN NOT {is_not_whole} THEN {whole} WHEN {has_last_zero} THEN {fraction}"
        return [(_is_decimal(cell), f"CASE {choices} ELSE {cell.trimmed} END")]

    def _key(self, text: str) -> str:
        """What the database computes for this text."""
        if text in self.kept_padded:
            return text
        trimmed = self._trimmed(text)
        return trimmed if trimmed in self.kept_trimmed else self._plain_key(text)

    def _plain_key(self, text: str) -> str:
        text = self._trimmed(text)
        if self.has_numbers and WHOLE_NUMBER.fullmatch(text) and not re.search(f"[0-9]{{{MOST_DIGITS + 1}}}", text):
            return str(int(text.partition(".")[0]))
        if self.has_numbers and PADDED_FRACTION.fullmatch(text):
            return text.rstrip("0")
        return text.lower() if self.dialect.lowers_unicode else re.sub("[A-Z]+", lambda found: found[0].lower(), text)

    def _trimmed(self, text: str) -> str:
        return text.strip(self.dialect.padding)

    def _can_lower(self, text: str) -> bool:
        others = PORTABLE_CAPITALS.sub("", text)
        return not self.dialect.lowers_unicode or others == others.lower()
