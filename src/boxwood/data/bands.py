"""Categories that name ranges of a number, such as "18–24" and "65+", and so have an order."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

Level = TypeVar("Level")

_AMOUNT = r"[$€£]?\s?(-?\d+(?:,\d{3})*(?:\.\d+)?)\s?(k\b)?\s?[%$€£]?"
_UNIT = r"(?: ?[^\W\d]+(?: old)?)?"  # such as "years"
_BETWEEN = re.compile(rf"{_AMOUNT}\s?(?:-|–|—|to)\s?{_AMOUNT}{_UNIT}")
_BELOW = re.compile(
    rf"(?:<=?|≤|under|below|less than|fewer than|up to)\s?{_AMOUNT}{_UNIT}"
    rf"|{_AMOUNT}{_UNIT} (?:or|and) (?:less|fewer|under|below|younger)"
)
_ABOVE = re.compile(
    rf"(?:>=?|≥|over|above|more than)\s?{_AMOUNT}{_UNIT}"
    rf"|{_AMOUNT}(?:\+{_UNIT}|{_UNIT} (?:or|and) (?:more|over|above|older|up))"
)
_SINGLE = re.compile(rf"{_AMOUNT}(?: [^\W\d]+)?")


class Band(NamedTuple):
    low: float
    high: float


def _amounts(found: re.Match[str]) -> list[float]:
    groups = found.groups()
    pairs = [(digits, thousands) for digits, thousands in zip(groups[::2], groups[1::2], strict=True) if digits]
    amounts = [float(digits.replace(",", "")) * (1000 if thousands else 1) for digits, thousands in pairs]
    if len(pairs) == 2 and pairs[1][1] and not pairs[0][1] and 1000 * amounts[0] <= amounts[1]:
        amounts[0] *= 1000  # in "10-20k", both ends are thousands
    return amounts


def band_of(level: object) -> Band | None:
    text = level.strip().lower() if isinstance(level, str) else ""
    if found := _BETWEEN.fullmatch(text):
        low, high = _amounts(found)
        return Band(low, high) if low <= high else None
    if found := _BELOW.fullmatch(text):
        return Band(-math.inf, *_amounts(found))
    if found := _ABOVE.fullmatch(text):
        return Band(_amounts(found)[0], math.inf)
    if found := _SINGLE.fullmatch(text):
        return Band(*_amounts(found) * 2)
    return None


def in_band_order(levels: Sequence[Level]) -> list[Level] | None:
    """None unless every level is a band, no two overlap, and not all are single numbers."""
    # Most columns of codes show at once that they are not bands: in sorted levels, digits come before words.
    if not levels or not band_of(levels[-1]) or all(str(level).isdigit() for level in levels):
        return None
    bands = list(itertools.takewhile(bool, map(band_of, levels)))
    level_of = {band: level for band, level in zip(bands, levels, strict=False) if band}
    if len(level_of) < len(levels) or all(band.low == band.high for band in level_of):
        return None
    rising = sorted(level_of)
    if any(lower.high > upper.low for lower, upper in itertools.pairwise(rising)):
        return None
    return [level_of[band] for band in rising]
