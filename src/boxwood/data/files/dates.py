"""Cells as dates or moments in UTC, under each order of day and month that fits them."""

import datetime

import polars as pl

from boxwood.data.files.words import blanked
from boxwood.data.habits import Convention

_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
DATE_LIKE = (
    r"^([A-Za-z]{3,9},? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)"
    rf"|\d\d?[a-z]{{0,2}}[-/. ]*{_MONTH}[-/, ]*\d{{2,4}}|{_MONTH}[- ]\d\d?[a-z]{{0,2}}[-, ]+\d{{4}})($|[T,\s])"
)
# %B takes a month's short name too.
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%B %d %Y", "%B-%d-%Y", "%d.%m.%Y"]
_DAYS += ["%d %B %y", "%d-%B-%y", "%d/%B/%y", "%d.%m.%y"]
_OPEN_DAYS: dict[Convention, list[str]] = {
    "day": ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"],
    "month": ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"],
}
_TIMES = [" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"]
_TIMES += ["T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z", " %H:%M:%S%.f UTC"]


def date_readings(cells: pl.Series) -> dict[Convention, pl.Series]:
    """Of stripped cells whose gaps are null; none if they are not dates."""
    if (dates := _parsed(cells, _DAYS)) is not None:
        return {"": dates}
    plain = cells.str.replace_all(r"[,\s]+", " ").str.replace(_WEEKDAY, "").str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
    plain = plain.str.replace(r"(?i)\bsept\b", "Sep").str.replace(r"([A-Za-z])\.", "$1")
    readings = {
        order: dates for order, days in _OPEN_DAYS.items() if (dates := _parsed(plain, _DAYS + days)) is not None
    }
    return {"": readings["day"]} if len(readings) == 2 and readings["day"].equals(readings["month"]) else readings


def _parsed(cells: pl.Series, days: list[str]) -> pl.Series | None:
    """The first cell that is still unread picks the next layout, so a column may mix them."""
    moments = pl.Series(cells.name, dtype=pl.Datetime("us")).clear(len(cells))
    unread, has_times = cells, False
    while unread.count():
        first = unread.drop_nulls().head(1)
        times = _TIMES if ":" in first[0] else [""]
        layout = next((day + time for day in days for time in times if _read(first, day + time).count()), None)
        if layout is None:
            return None
        moments, has_times = moments.fill_null(_read(unread, layout)), has_times or ":" in layout
        unread = blanked(cells, moments.is_not_null())
    return moments if has_times else moments.dt.date()


def _read(cells: pl.Series, layout: str) -> pl.Series:
    moments = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
    return blanked(moments, moments < datetime.datetime(1000, 1, 1))  # %Y takes "26" too
