"""Text as months, dates and moments in UTC, under either order of day and month."""

import numpy as np
import polars as pl

from boxwood.data.dialect import Convention
from boxwood.data.text.times import parse_times
from boxwood.data.text.words import blanked

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    word: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for word in (name, name[:3], str(number), f"{number:02}")
} | {"sept": 9}
_NAME = "|".join(word for word in MONTH_NUMBERS if word.isalpha())
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = r"(?:(?:t|,?\s+)(?P<time>\d.*))?"
_ORDINAL = "(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"


def _day_forms(first: str, second: str) -> list[str]:
    forms = [
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<{first}>\d\d?)[-/.](?P<{second}>\d\d?)[-/.]{_YEAR}",
        rf"(?P<day>\d\d?){_ORDINAL}[-/. ]*(?P<month>{_NAME})\.?[-/, ]*{_YEAR}",
        rf"(?P<month>{_NAME})\.?[- ]+(?P<day>\d\d?){_ORDINAL}[-, ]+{_YEAR}",
    ]
    return [f"(?i)^{_WEEKDAY}{form}{_TIME}$" for form in forms]


DAY_FORMS = {"day": _day_forms("day", "month"), "month": _day_forms("month", "day")}
MONTH_FORMS = [
    r"(?i)^(?P<year>(?:1[89]|2[01])\d\d)[-/m](?P<month>0[1-9]|1[0-2])$",
    r"^(?P<month>0?[1-9]|1[0-2])/(?P<year>(?:1[89]|2[01])\d\d)$",
    rf"(?i)^(?P<month>{_NAME})\.?[-/, ]*(?P<year>\d{{4}})$",
    rf"(?i)^(?P<year>\d{{4}})[-/ ](?P<month>{_NAME})$",
    rf"(?i)^(?P<month>{_NAME})(?:-| ?')(?P<year>\d\d)$",
]
ZONE = r"(?i)^(?P<clock>.*?)\s*(?:z|utc|gmt|(?:utc|gmt)?(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
_ISO_LAYOUTS = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z"]
ISO_DAY = r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"


def _any_of(forms: list[str]) -> str:
    """As one pattern without named groups, which may not repeat."""
    pattern = "|".join(form.removeprefix("(?i)") for form in forms)
    for name in ("year", "month", "day", "time"):
        pattern = pattern.replace(f"?P<{name}>", "?:")
    return f"(?i:{pattern})"


DATE_LIKE = _any_of(DAY_FORMS["day"])
MONTH_LIKE = _any_of(MONTH_FORMS)


def parse_dates(words: pl.Series, order: Convention, first_year: int | None) -> pl.Series:
    """Null where a word is no date in this order of day and month. A month is its first day.

    A year of two digits is in the hundred from `first_year`, or by default in the hundred that suits the column.
    """
    if (found := _iso(words)) is not None:
        return found
    parts = _parts(words, [*DAY_FORMS[order], *MONTH_FORMS])
    month = parts["month"].str.to_lowercase().replace_strict(MONTH_NUMBERS, default=None, return_dtype=pl.String)
    text = _full_years(parts["year"], first_year).cast(pl.String) + "-" + month + "-" + parts["day"].fill_null("1")
    days = text.str.to_date("%Y-%m-%d", strict=False).alias(words.name)
    if not parts["time"].count():
        return days
    return days.cast(pl.Datetime("us")) + _since_midnight_utc(parts["time"].fill_null("0:00"))


def _iso(words: pl.Series) -> pl.Series | None:
    """Most machines write one ISO layout throughout, which needs no taking apart."""
    if words.str.contains(f"^{ISO_DAY}$").all():
        return words.str.to_date("%Y-%m-%d", strict=False, cache=False)
    if not words.str.contains(rf"^{ISO_DAY}[T ][0-9]{{2}}:[0-9]{{2}}:[0-5]").all():
        return None

    def parsed(some: pl.Series, layout: str) -> pl.Series:
        return some.str.to_datetime(layout, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)

    for layout in _ISO_LAYOUTS:
        if parsed(words.drop_nulls().head(1), layout).count():
            moments = parsed(words, layout)
            return moments if moments.null_count() == words.null_count() else None
    return None


def _parts(words: pl.Series, forms: list[str]) -> dict[str, pl.Series]:
    """The text of each word's year, month, day and time, from the first form that it has."""
    parts = dict.fromkeys(("year", "month", "day", "time"), words.clear(len(words)))
    unread = words
    for form in forms:
        if not unread.count():
            break
        if unread.str.contains(form).any():
            for part in unread.str.extract_groups(form).struct.unnest():
                parts[part.name] = parts[part.name].fill_null(part)
            unread = blanked(unread, parts["year"].is_not_null())
    return parts


def _full_years(years: pl.Series, first_year: int | None) -> pl.Series:
    numbers = years.cast(pl.Int32, strict=False)
    is_short = (years.str.len_bytes() == 2).fill_null(False)
    numbers = blanked(numbers, ~is_short & (numbers < 1000))
    if not is_short.any():
        return numbers
    first = first_year or _likeliest_first_year(numbers.filter(is_short))
    return (first + (numbers - first) % 100).zip_with(is_short, numbers)


def _likeliest_first_year(short_years: pl.Series) -> int:
    """As in a spreadsheet, 30 is 1930 and 29 is 2029, unless that parts years which lie close together."""
    years = np.sort(1930 + (short_years.unique().to_numpy() - 30) % 100)
    gaps, gap_at_1930 = np.diff(years), years[0] + 100 - years[-1]
    return int(years[gaps.argmax() + 1]) if len(gaps) and gaps.max() > 2 * gap_at_1930 else 1930


def _since_midnight_utc(times: pl.Series) -> pl.Series:
    parts = times.str.extract_groups(ZONE).struct.unnest()
    minutes = parts["hours"].cast(pl.Int64, strict=False) * 60 + parts["minutes"].cast(
        pl.Int64, strict=False
    ).fill_null(0)
    ahead_of_utc = (minutes * parts["sign"].replace_strict({"+": 1, "-": -1}, default=0)).fill_null(0)
    microseconds = parse_times(parts["clock"]).to_physical() // 1000 - ahead_of_utc * 60_000_000
    return microseconds.cast(pl.Duration("us"))


def are_seasons(words: pl.Series) -> bool:
    """2009-10 beside 2010-11 are school or financial years, not months."""
    parts = words.drop_nulls().unique().str.extract_groups(r"^[0-9]{2}([0-9]{2})[-/]([0-9]{2})$").struct.unnest()
    start, end = (part.cast(pl.Int32) for part in parts)
    return len(start) > 1 and bool(((start + 1) % 100 == end).fill_null(False).all())


def are_dotted(words: pl.Series) -> bool:
    """Where dates are written as 03.04.2026, the day nearly always comes first."""
    return not words.str.contains(r"(^|\s)\d\d?[-/]\d\d?[-/]").any()
