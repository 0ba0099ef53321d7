"""The texts by which an export knows each category, where it cannot run `CategoryMatcher` itself."""

import unicodedata
from collections.abc import Iterator

from boxwood.data.categories import CategoryMatcher, folded


def usual_spellings(matcher: CategoryMatcher, paddings: tuple[str, ...] = ("{}",)) -> list[list[str]]:
    """For each category, its spellings in the usual letter cases, each within each of the `paddings`."""
    found = []
    for code, texts in enumerate(matcher.spellings()):
        variants = [padding.format(variant) for text in texts for variant in _variants(text) for padding in paddings]
        found.append(matcher.those_of(code, [*texts, *variants]))
    return found


def _variants(text: str) -> Iterator[str]:
    for spaced in text.strip(), " ".join(text.split()):
        for cased in spaced, spaced.lower(), spaced.upper(), spaced.title(), spaced.capitalize(), folded(spaced):
            yield cased
            yield unicodedata.normalize("NFC", cased)
