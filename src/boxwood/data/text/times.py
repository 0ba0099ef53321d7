"""Text as times of day and durations."""

import polars as pl

_MINUTES_AND_SECONDS = r":(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
CLOCK = rf"(?i)^(?P<hours>\d\d?)(?:{_MINUTES_AND_SECONDS})?\s?(?:(?P<half>[ap])\.?m\.?)?$"
_SECONDS = r"(?P<seconds>\d{1,9})(?:\.(?P<fraction>\d{1,9}))?"
DURATIONS = (
    # As spreadsheets, Python and pandas write them: 26:30:00; 1 day, 2:30:00; -1 days +23:00:00.
    rf"^(?:(?P<days>-?\d{{1,5}}) days?,?\s\+?|(?P<sign>-))?(?P<hours>\d{{1,6}}){_MINUTES_AND_SECONDS}$",
    # ISO 8601: P1DT2H30M.
    rf"^(?P<sign>-)?P(?:(?P<days>\d{{1,5}})D)?(?:T(?:(?P<hours>\d{{1,6}})H)?(?:(?P<minutes>\d{{1,7}})M)?(?:{_SECONDS}S)?)?$",
    # 1d 2h 30m; 3 days; 90 min.
    r"^(?P<sign>-)?(?:(?P<days>\d{1,5}) ?d(?:ays?)? ?)?(?:(?P<hours>\d{1,6}) ?h(?:ours?|rs?)? ?)?"
    rf"(?:(?P<minutes>\d{{1,7}}) ?m(?:in(?:ute)?s?)? ?)?(?:{_SECONDS} ?s(?:ec(?:ond)?s?)?)?$",
)
# Only forms that nothing else is written in: "5m" alone could be metres, and "P1D" alone a product's code.
TIME_LIKE = (
    r"^(-?\d+ days?(,?\s\+?\d+:\d\d|$)|-?\d+:[0-5]\d(:[0-5]\d([.,]\d+)?)?(\s?(?i:[ap]\.?m\.?))?$|\d\d?\s?(?i:[ap]m)$"
    r"|-?P(\d+D)?T\d|-?\d+ ?(d \d+ ?h|h ?\d+ ?m|m(in)? \d+ ?s))"
)
_NANOSECONDS = {"days": 86_400 * 10**9, "hours": 3_600 * 10**9, "minutes": 60 * 10**9, "seconds": 10**9}


def _nanoseconds(parts: pl.DataFrame) -> pl.Expr:
    whole = [pl.col(name).cast(pl.Int64, strict=False) * size for name, size in _NANOSECONDS.items() if name in parts]
    return pl.sum_horizontal(*whole, pl.col("fraction").str.pad_end(9, "0").cast(pl.Int64, strict=False))


def parse_times(words: pl.Series) -> pl.Series:
    """Null where a word is not a time of day, such as 17:05 or 5:05 PM."""
    parts = words.str.extract_groups(CLOCK).struct.unnest()
    hours, half = pl.col("hours").cast(pl.Int64, strict=False), pl.col("half").str.to_lowercase()
    of_24 = pl.when(half.is_null() & pl.col("minutes").is_not_null() & (hours < 24)).then(hours)
    of_12 = pl.when(hours <= 12).then(hours % 12 + 12 * (half == "p").cast(pl.Int64))
    parts = parts.with_columns(hours=pl.coalesce(of_24, of_12))
    times = pl.when(pl.col("hours").is_not_null()).then(_nanoseconds(parts)).cast(pl.Time)
    return parts.select(times.alias(words.name)).to_series()


def parse_durations(words: pl.Series) -> pl.Series:
    """Null where a word is not a duration. 1:30 is an hour and a half, as in a spreadsheet."""
    found = pl.Series(words.name, dtype=pl.Duration("ns")).clear(len(words))
    for pattern in DURATIONS:
        if found.null_count() == words.null_count():
            break
        parts = words.str.extract_groups(pattern).struct.unnest()
        sign = pl.when(pl.col("sign").is_null()).then(1).otherwise(-1)
        lengths = pl.when(pl.any_horizontal(pl.col(*_NANOSECONDS).is_not_null())).then(sign * _nanoseconds(parts))
        found = found.fill_null(parts.select(lengths.cast(pl.Duration("ns"))).to_series())
    return found


def shortened_duration(words: pl.Series) -> pl.Series:
    """Marks 59:30 beside 1:02:10, where it may as well be minutes and seconds as hours and minutes."""
    has_seconds = words.str.contains(r"^\d+:\d\d:\d\d").any()
    return words.str.contains(r"^(2[4-9]|[3-5]\d):\d\d$") & has_seconds
