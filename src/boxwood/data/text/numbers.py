"""Text as numbers, under either decimal mark."""

import polars as pl

from boxwood.data.dialect import PERCENT_SIGN, Convention
from boxwood.data.text.words import blanked

UNIT = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|%)"
_GROUP = r"\s'\u2019"  # what parts the thousands, beside a point or a comma
_EXPONENT = r"([eE][-+]?\d+)?"
ACCOUNTING_ZERO = rf"^({UNIT}\s*[-–]|[-–]\s*{UNIT})$"
NUMBER_LIKE = rf"^[-+−(]?{UNIT}?\s*[-(]?[.,]?\d[\d.,{_GROUP}]*{_EXPONENT}\)?\s*{UNIT}?[-)]?$|{ACCOUNTING_ZERO}"
INFINITY = r"^[-+]?(?i:inf(inity)?)$"
PATTERNS = {
    # The second form is India's: 12,34,567.
    ".": rf"^[-+]?([1-9]\d{{0,2}}([,{_GROUP}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}|\d*)(\.\d*)?{_EXPONENT}$|{INFINITY}",
    ",": rf"^[-+]?([1-9]\d{{0,2}}([.{_GROUP}]\d{{3}})+|\d*)(,\d+)?{_EXPONENT}$|{INFINITY}",
}


def parse_numbers(words: pl.Series, mark: Convention, percent_points: bool) -> pl.Series:
    """Null where a word is no number under this decimal mark. 12% is 0.12, or with `percent_points` 12."""
    if mark == "." and (bare := _cast(words)).null_count() == words.null_count():
        return bare
    signed = (
        blanked(words, ~words.str.contains(f"{NUMBER_LIKE}|{INFINITY}"))
        .str.replace(ACCOUNTING_ZERO, "0")
        .str.replace(rf"\s*{UNIT}\s*", "")
        .str.replace("^−", "-")
        .str.replace(r"^\((.*)\)$|^(\d.*)-$", "-$1$2")
    )
    digits = blanked(signed, ~signed.str.contains(PATTERNS[mark]))
    other_mark = "," if mark == "." else "."
    digits = digits.str.replace_all(f"[{other_mark}{_GROUP}]", "").str.replace(",", ".", literal=True)
    is_percent = words.str.contains(PERCENT_SIGN, literal=True)
    if percent_points or not is_percent.any():
        return _cast(digits)
    # Parsing 12.3e-2 gives the very float that a spreadsheet holds for 12.3%, which dividing by 100 may not.
    shares = _cast(digits + "e-2").cast(pl.Float64).fill_null(_cast(digits) / 100)
    return shares.zip_with(is_percent.fill_null(False), _cast(digits).cast(pl.Float64))


def _cast(words: pl.Series) -> pl.Series:
    """Integers if all that parse are."""
    numbers = words.cast(pl.Float64, strict=False).fill_nan(None)
    if numbers.count() and (numbers.head(100) % 1 == 0).all():
        whole = words.cast(pl.Int64, strict=False)
        return whole if whole.count() == numbers.count() else numbers
    return numbers


def units_of(words: pl.Series) -> pl.Series:
    """The currency or percent sign of each number."""
    return words.str.extract(f"({UNIT})")


def are_grouped(words: pl.Series, mark: Convention) -> bool:
    """Whether any has a thousands separator, or a minus sign that a database would not read."""
    other_mark = "." if mark == "," else ","
    return bool(words.str.contains(rf"\d[{other_mark}{_GROUP}]\d|[(−]|\d-$").any())


def are_codes(words: pl.Series) -> bool:
    """Nothing but digits, with a leading zero as in 007, or more of them than an integer holds."""
    is_padded = words.str.starts_with("0") & (words != "0")
    suspects = words.filter(is_padded | (words.str.len_bytes() > 18))
    if not len(suspects) or not suspects.str.contains(r"^[0-9]+$").all():
        return False
    has_sign_of_code = is_padded.any() or suspects.cast(pl.Int64, strict=False).has_nulls()
    return bool(has_sign_of_code and words.str.contains(r"^[0-9]+$").all())


def could_be_lists(words: pl.Series) -> bool:
    """Such as the boxes that were ticked in a survey: 1,2 and 1,10. No list has 0,5 or 1,05 in it."""
    return bool(words.str.contains(r"^([0-9]+|[1-9][0-9]*(, ?[1-9][0-9]*)+)$").all())
