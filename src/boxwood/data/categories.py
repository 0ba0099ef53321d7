"""Which category a raw value stands for. Frames, files and every export follow this one rule."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
# Among text, only these spellings are missing: "None" is an answer, and "Nan" a name.
MISSING_IN_TEXT = ("", "?", "NA", "N/A", "n/a", "N/a", "NaN", "nan", "NULL", "null", "<NA>", *SPREADSHEET_ERRORS)
MISSING = -1  # in place of a category's code

_DECIMAL = re.compile(r"[-+]?[0-9]{1,40}(\.[0-9]{1,40})?")
_TRUTH = {"true": Decimal(1), "false": Decimal(0)}


def folded(text: str) -> str:
    """What stays the same under letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def spelled_as(word: str, known: Iterable[str]) -> str | None:
    """The known word that this is, or the only one that it could be."""
    alike = [other for other in known if folded(other) == folded(word)]
    if word in alike:
        return word
    return alike[0] if len(alike) == 1 else None


def value_key(value: object) -> Decimal | None:
    """What stays the same when a value changes type: 2115, 2115.0 and "02115"; True and "TRUE". None for words."""
    if isinstance(value, int | float):
        return Decimal(repr(value + 0))  # adding 0 turns a boolean into an integer
    text = str(value).strip()
    return Decimal(text) if _DECIMAL.fullmatch(text) else _TRUTH.get(text.lower())


def codes_by_key(levels: Sequence[object], key_of: Callable[[object], object]) -> dict[object, int | None]:
    """None where several categories share the key, since then it does not say which is meant."""
    codes: dict[object, int | None] = {}
    for code, level in enumerate(levels):
        if (key := key_of(level)) is not None:
            codes[key] = None if key in codes else code
    return codes


def _folded_text(value: object) -> str | None:
    return folded(value) if isinstance(value, str) else None


class CategoryMatcher:
    """A value is the category that it equals. Failing that, it is the only one that it could be a spelling of."""

    def __init__(self, levels: Sequence[object], aliases: Mapping[str, str], missing: Iterable[str]) -> None:
        self.levels = levels
        self.exact = {level: code for code, level in enumerate(levels)}
        self.aliases = {alias: self.exact[level] for alias, level in aliases.items() if level in self.exact}
        self.missing_words = {*MISSING_IN_TEXT, *missing}

    @cached_property
    def by_text(self) -> dict[object, int | None]:
        return codes_by_key(self.levels, _folded_text)

    @cached_property
    def by_value(self) -> dict[object, int | None]:
        return dict.fromkeys(map(value_key, self.missing_words), MISSING) | codes_by_key(self.levels, value_key)

    def code(self, value: object) -> int | None:
        """The category's place in the levels, `MISSING`, or None for a category that training never saw."""
        if value in self.exact:
            return self.exact[value]
        if isinstance(value, str):
            text = value.strip()
            for table in (self.exact, self.aliases):
                if text in table:
                    return table[text]
            if text in self.missing_words:
                return MISSING
            if (code := self.by_text.get(folded(text))) is not None:
                return code
        key = value_key(value)
        return None if key is None else self.by_value.get(key)

    def spellings(self) -> list[list[str]]:
        """For each category, the texts that an export must know it by: its own, its aliases, and its other types."""
        found = [[str(level), *_in_other_types(level)] for level in self.levels]
        for alias, code in self.aliases.items():
            found[code].append(alias)
        return [self.those_of(code, texts) for code, texts in enumerate(found)]

    def those_of(self, code: int, texts: Iterable[str]) -> list[str]:
        """Those of the texts that stand for this category, each once."""
        return [text for text in dict.fromkeys(texts) if self.code(text) == code]


def _in_other_types(level: object) -> list[str]:
    """As a database writes the level once it has become an integer, a float or a boolean."""
    key = value_key(level)
    if key is None or not key.is_finite():
        return []
    if key != key.to_integral_value():
        return [repr(float(key))]
    truth = {0: ["false"], 1: ["true"]}.get(int(key), [])
    return [str(int(key)), f"{int(key)}.0", *truth]
