"""What a column of typed cells holds: numbers, booleans, dates or text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from boxwood.errors import BoxwoodError, counted, notify

# In text these can be real categories ("NA" is also North America), so `_text` is more careful.
MISSING_WORDS = ["", "?", "#N/A", "N/A", "n/a", "NA", "NaN", "nan", "NULL", "null", "None", "<NA>", "na", "-", "."]
MISSING_IN_TEXT = ["", "?", "#N/A", "N/A", "n/a", "NA", "NaN", "nan", "NULL", "null", "<NA>"]

NUMBER_LIKE = r"^[-+(]?[$€£¥]?\s?-?\.?\d[\d.,\s']*([eE][-+]?\d+)?\s?[%$€£¥]?\)?$"
_DECORATION = r"^[$€£¥]\s?|\s?[%$€£¥]$"
_NUMBER = {
    ".": r"^[-+]?([1-9]\d{0,2}([,\s']\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^[-+]?([1-9]\d{0,2}([.\s']\d{3})+|\d*)(,\d+)?([eE][-+]?\d+)?$",
}
_DATE_LIKE = r"^(\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}|[A-Za-z]{3,9} \d{1,2},? \d{4})"
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%B %d, %Y", "%d.%m.%Y", "%d.%m.%y"]
_DAY_FIRST = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"]
_MONTH_FIRST = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"]
_TIMES = ["", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"]
_ZONED_TIMES = ["T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z"]


@dataclass(frozen=True)
class Spelling:
    """What the user has settled about a file."""

    text: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None


def typed_table(cells: pl.DataFrame, spelling: Spelling) -> pl.DataFrame:
    columns = cells.select(pl.all().str.strip_chars()).get_columns()
    readings = {
        column.name: _number_readings(column, spelling) for column in columns if column.name not in spelling.text
    }
    if spelling.decimal is None:
        # A column that can be read only one way settles those that can be read both ways.
        marks = {mark for ways in readings.values() if len(ways) == 1 for mark in ways} - {""}
        spelling = replace(spelling, decimal=marks.pop() if len(marks) == 1 else None)
    return pl.DataFrame([_typed(column, readings.get(column.name), spelling) for column in columns])


def _blanked(column: pl.Series, words: Sequence[str]) -> pl.Series:
    return column.set(column.is_in(list(words)).fill_null(False), None)


def _typed(column: pl.Series, readings: dict[str, pl.Series] | None, spelling: Spelling) -> pl.Series:
    if readings is None:
        return _blanked(column, ["", *spelling.missing])
    if len(readings) == 1:
        return next(iter(readings.values()))
    if readings:
        has_comma = column.str.contains(",", literal=True)
        if spelling.decimal is None and has_comma.any():
            raise BoxwoodError(
                f"In column {column.name!r}, {column.filter(has_comma)[0]!r} could have a decimal comma or a thousands "
                "separator. Say which mark is the decimal one: --decimal . or --decimal , (decimal= in Python)."
            )
        return readings[spelling.decimal or "."]
    cells = _blanked(column, [*MISSING_WORDS, *spelling.missing])
    distinct = cells.unique(maintain_order=True).drop_nulls()
    if len(distinct) <= 6 and distinct.str.to_lowercase().is_in(["true", "false"]).all():
        return cells.str.to_lowercase() == "true"
    if distinct.str.contains(_DATE_LIKE).all() and (dates := _dates(distinct, spelling)) is not None:
        return cells.replace_strict(distinct, dates, default=None)
    _refuse_near_misses(cells, distinct)
    text = text_column(column, spelling.missing)
    if distinct.str.to_lowercase().n_unique() == len(distinct):
        return text
    commonest_first = text.drop_nulls().rename("cell").value_counts().sort("count", "cell", descending=[True, False])
    return respelled(text, commonest_first["cell"].to_list())


def respelled(text: pl.Series, preferred: Sequence[str]) -> pl.Series:
    """Words that differ only in letter case take the first such spelling in `preferred`.

    Short ones are left alone: "Aa" and "AA", or "m" and "M", may well be different things.
    """
    first = {word.lower(): word for word in reversed(preferred) if len(word) > 2 or word.lower() in ("no", "ok")}
    found = text.unique().drop_nulls().sort()
    changes = {word: first[word.lower()] for word in found if first.get(word.lower(), word) != word}
    if not changes:
        return text
    word = next(iter(changes))
    notify(f"In column {text.name!r}, letter case is ignored: {word!r} is read as {changes[word]!r}.")
    return text.replace(changes)


def text_column(column: pl.Series, missing: Sequence[str]) -> pl.Series:
    among_codes = "NA" in column and (
        column.str.contains(r"^([A-Z]{2,5})?$").all() and (column.drop_nulls() != "NA").any()
    )
    return _blanked(column, [word for word in MISSING_IN_TEXT if not (among_codes and word == "NA")] + list(missing))


def _number_readings(column: pl.Series, spelling: Spelling) -> dict[str, pl.Series]:
    """The column as numbers, by decimal mark, for each mark that fits. "" if the mark makes no difference."""
    cells = _blanked(column, [*MISSING_WORDS, *spelling.missing])
    present = cells.drop_nulls()
    if not len(present):
        is_text = column.is_in(["None", "-", "."]).any()
        return {} if is_text else {"": cells.cast(pl.Float64)}
    if not present.head(20).str.contains(rf"{NUMBER_LIKE}|(?i)^[-+]?inf(inity)?$|^−").all():
        return {}
    if present.str.contains(r"^0\d+$").any() and present.str.contains(r"^\d+$").all():
        return {}  # codes, such as 007
    plain = _cast(cells)
    if plain is not None and plain.dtype != pl.Float64:
        return {"": plain}
    if plain is not None and not present.head(1000).str.contains(_NUMBER[","]).all():
        return {".": plain}
    bare = cells.str.replace(r"^\((.*)\)$", "-$1").str.replace("^−", "-").str.replace(r"^-([$€£¥]\s?)", "$1-")
    bare = bare.str.replace_all(_DECORATION, "")
    readings = {}
    for mark, other in (".,", ",."):
        if bare.str.contains(_NUMBER[mark]).all():
            numbers = _cast(bare.str.replace_all(rf"[{other}\s']", "").str.replace(",", ".", literal=True))
            if numbers is not None:
                readings[mark] = numbers
    if len(readings) == 2 and readings["."].equals(readings[","]):
        return {"": readings["."]}
    return readings or ({} if plain is None else {".": plain})


def _cast(cells: pl.Series) -> pl.Series | None:
    for dtype in (pl.Int64, pl.Float64):
        numbers = cells.cast(dtype, strict=False)
        if numbers.null_count() == cells.null_count():
            is_long_code = dtype == pl.Float64 and cells.str.contains(r"^\d+$").all()
            return cells if is_long_code else numbers
    return None


def _dates(distinct: pl.Series, spelling: Spelling) -> pl.Series | None:
    """Each distinct cell as a date or a moment in UTC, or None if some are neither."""

    def read(days: list[str]) -> pl.Series | None:
        moments = pl.Series(distinct.name, [None] * len(distinct), pl.Datetime("us"))
        for layout in (day + time for time in _TIMES + _ZONED_TIMES for day in days):
            found = distinct.str.to_datetime(layout, time_unit="us", strict=False).dt.replace_time_zone(None)
            moments = moments.fill_null(found.set((found.dt.year() < 1000).fill_null(False), None))  # %Y takes "26" too
            if not moments.has_nulls():
                return moments if distinct.str.contains(":").any() else moments.dt.date()
        return None

    if (dates := read(_DAYS)) is not None:
        return dates
    day_first = None if spelling.day_first is False else read(_DAYS + _DAY_FIRST)
    month_first = None if spelling.day_first else read(_DAYS + _MONTH_FIRST)
    if day_first is not None and month_first is not None and not day_first.equals(month_first):
        raise BoxwoodError(
            f"In column {distinct.name!r}, {distinct.filter(day_first != month_first)[0]!r} could start with the day "
            "or the month. Say which: --day-first or --month-first (day_first= in Python)."
        )
    return month_first if day_first is None else day_first


def _refuse_near_misses(cells: pl.Series, distinct: pl.Series) -> None:
    """Numbers or dates with a few words among them would make a category of every value."""
    for pattern, what in ((_DATE_LIKE, "dates"), (NUMBER_LIKE, "numbers")):
        fits = distinct.str.contains(pattern)
        words = distinct.filter(~fits)
        if not len(words):
            if (
                what == "dates"
                or distinct.str.contains(r"^\d+(\.\d+)?$|^\d+,\d+$").all() & distinct.str.contains(",").any()
            ):
                raise BoxwoodError(
                    f"Column {cells.name!r} looks like {what}, such as {distinct[0]!r} and {distinct[-1]!r}, but no "
                    f"one spelling fits them all. Correct it, or keep it as text: --text {cells.name!r} "
                    "(text= in Python)."
                )
        elif (
            len(words) <= 5 and fits.sum() >= 5 * len(words) and cells.is_in(words.to_list()).sum() < cells.count() / 2
        ):
            raise BoxwoodError(
                f"Column {cells.name!r} holds {what}, but also {words[0]!r} in data row "
                f"{(cells == words[0]).arg_true()[0] + 1} ({counted(len(words), 'such word')} in all). Count it as "
                f"missing with --missing {words[0]!r}, or keep the column as text with --text {cells.name!r} "
                "(missing= or text= in Python)."
            )
