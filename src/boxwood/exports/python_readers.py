"""The source with which an exported Python model reads raw values, as `predict` does. It needs no package."""

import math

from boxwood.data.categories import MISSING_IN_TEXT
from boxwood.data.columns import missing_codes_of
from boxwood.data.schema import IN_SECONDS, TEMPORAL, Schema
from boxwood.data.text import dates, numbers, times
from boxwood.data.text.known import first_year_of
from boxwood.data.text.words import MISSING_WORDS

_IS_MISSING = """
def _is_missing(value):
    text = str(value).strip()
    return text in _MISSING or text.lower() in _GAPS
"""

_NUMBER = r'''
def _number(value, mark=".", codes=()):
    """NaN for a missing value, and for the `codes` that mean one. Text has `mark` as its decimal mark."""
    if _is_missing(value):
        return float("nan")
    if "timedelta" in type(value).__name__.lower() or isinstance(value, datetime.time):
        return _seconds(value, codes)
    if not isinstance(value, str):
        return float("nan") if float(value) in codes else float(value)
    text = {"true": "1", "false": "0"}.get(value.strip().lower(), value.strip())
    text = re.sub(rf"\s*{_UNIT}\s*", "", re.sub(_ACCOUNTING_ZERO, "0", text), count=1)
    text = re.sub(r"^\((.*)\)$|^(\d.*)-$", r"-\1\2", text.replace("\u2212", "-"))
    for own in mark, ".,".replace(mark, ""):
        if re.match(_NUMBERS[own], text):
            digits = re.sub(r"[.,\s'\u2019]", lambda found: "." if found[0] == own else "", text)
            number = decimal.Decimal(digits)
            return _number(number.scaleb(_PERCENT_EXPONENT) if "%" in value else number, codes=codes)
    raise ValueError(f"{value!r} is not a number")
'''

_SECONDS = r'''
def _seconds(value, codes=()):
    """A duration, or a time of day since midnight."""
    if _is_missing(value):
        return float("nan")
    if type(value).__name__ == "timedelta64":
        seconds = float(value / type(value)(1, "s"))
    elif isinstance(value, datetime.timedelta):
        seconds = value / datetime.timedelta(seconds=1)
    elif isinstance(value, datetime.time):
        seconds = _seconds(value.replace(tzinfo=None).isoformat())
    elif not isinstance(value, str) or re.fullmatch(r"[-+.\d\s]+([eE][-+]?\d+)?", value):
        seconds = float(value)
    elif found := next(filter(None, (re.match(form, value.strip()) for form in _TIMES)), None):
        parts = found.groupdict()
        days, hours, minutes, whole = (int(parts.get(name) or 0) for name in ("days", "hours", "minutes", "seconds"))
        if parts.get("half"):
            hours = hours % 12 + (12 if parts["half"] in "pP" else 0)
        length = ((days * 24 + hours) * 60 + minutes) * 60 + whole + decimal.Decimal(f"0.{parts['fraction'] or 0}")
        seconds = float(-length if parts.get("sign") else length)
    else:
        raise ValueError(f"{value!r} is not a time")
    return float("nan") if seconds in codes else seconds
'''

_MOMENT = r'''
def _moment(value, order="", first_year=1970, codes=()):
    """Microseconds since 1970. A time without a zone is in UTC. `order` says what comes first in 03/04/2026."""
    if _is_missing(value):
        return float("nan")
    found = {own: _date(str(value).strip(), own, first_year) for own in ("day", "month")}
    moments = {found[order]} if found.get(order) is not None else set(found.values()) - {None}
    if len(moments) != 1:
        raise ValueError(f"{value!r} is not a date, or could be two")
    return float("nan") if moments & set(codes) else moments.pop()


def _date(text, order, first_year):
    if not (found := next(filter(None, (re.match(form, text) for form in _DATES[order])), None)):
        return None
    parts = found.groupdict()
    year = int(parts["year"])
    year = year if len(parts["year"]) == 4 else first_year + (year - first_year) % 100
    try:
        day = datetime.date(year, _MONTHS[parts["month"].lower()], int(parts.get("day") or 1))
    except (KeyError, ValueError):
        return None
    time = re.match(_ZONE, parts.get("time") or "0:00")
    ahead = (int(time["hours"] or 0) * 60 + int(time["minutes"] or 0)) * (-60 if time["sign"] == "-" else 60)
    midnight = (day - datetime.date(1970, 1, 1)).days * 86_400 - ahead
    return midnight * 10**6 + round(_seconds(time["clock"]) * 10**9) // 1000
'''

_CATEGORIES = r'''
def _folded(value):
    return " ".join(unicodedata.normalize("NFC", value).casefold().split()) if isinstance(value, str) else None


def _as_decimal(value):
    """What stays the same when a value changes type: 2115, 2115.0 and "02115"; True and "TRUE"."""
    text = str(value).strip().lower()
    text = {"true": "1", "false": "0"}.get(text, text)
    return decimal.Decimal(text) if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", text) else None


def _categories(levels, aliases):
    """A function that gives the category that a value is, or the only one that it could be; or else None."""
    exact, alike = {**aliases, **{level: level for level in levels}}, {}
    for level in levels:
        for key in {_folded(level), _as_decimal(level)} - {None}:
            alike[key] = None if key in alike else level

    def category(value):
        text = str(value).strip()
        if value is None or text in ("<NA>", "NaT", "nan") and not isinstance(value, str):
            return None
        if value in exact:
            return exact[value]
        if text in exact and not isinstance(value, numbers.Number):
            return exact[text]
        if text in _MISSING or text in _MISSING_IN_TEXT:
            return None
        found = alike.get(_folded(value))
        return alike.get(_as_decimal(value)) if found is None else found

    return category
'''


class Readers:
    """`call` gives the expression that reads a column, and `source` then all that those expressions need."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.needed: set[str] = set()
        self.category_readers: list[str] = []

    def call(self, index: int, cell: str) -> str:
        schema = self.schema
        column = self.schema.column(index)
        notation = self.schema.notation(index)
        if column.levels:
            self.needed.add(_CATEGORIES)
            aliases = {alias: column.levels[code] for alias, code in schema.matcher(index).aliases.items()}
            levels = ", ".join(map(literal, column.levels))
            self.category_readers.append(f"_category_{index} = _categories([{levels}], {aliases!r})")
            return f"_category_{index}({cell})"
        arguments = [cell]
        if column.kind in TEMPORAL:
            function = "_moment"
            source = _MOMENT
            order = notation.convention if notation.convention in ("day", "month") else ""
            arguments += [repr(order), str(first_year_of(schema, index))]
        elif column.kind in IN_SECONDS:
            function = "_seconds"
            source = _SECONDS
        else:
            function = "_number"
            source = _NUMBER
            arguments += ['","'] if notation.convention == "," else []
        self.needed |= {source, _SECONDS, _IS_MISSING}
        if codes := missing_codes_of(schema, index):
            arguments.append(f"codes=[{', '.join(map(literal, codes))}]")
        return f"{function}({', '.join(arguments)})"

    def source(self) -> list[str]:
        if not self.needed:
            return []
        constants_by_function: dict[str, dict[str, object]] = {
            _IS_MISSING: {"_GAPS": MISSING_WORDS},
            _NUMBER: {
                "_UNIT": numbers.UNIT,
                "_ACCOUNTING_ZERO": numbers.ACCOUNTING_ZERO,
                "_NUMBERS": numbers.PATTERNS,
                "_PERCENT_EXPONENT": 0 if self.schema.percent_points else -2,
            },
            _SECONDS: {"_TIMES": [*times.DURATIONS, times.CLOCK]},
            _MOMENT: {
                "_DATES": {order: [*forms, *dates.MONTH_FORMS] for order, forms in dates.DAY_FORMS.items()},
                "_MONTHS": dates.MONTH_NUMBERS,
                "_ZONE": dates.ZONE,
            },
            _CATEGORIES: {"_MISSING_IN_TEXT": MISSING_IN_TEXT},
        }
        functions = [function for function in constants_by_function if function in self.needed]
        lines = [f"import {module}" for module in ("datetime", "decimal", "numbers", "re", "unicodedata")]
        lines += ["", f"_MISSING = {list(self.schema.dialect.missing)!r}"]
        lines += [f"{name} = {value!r}" for own in functions for name, value in constants_by_function[own].items()]
        return [*lines, "", *functions, "", *self.category_readers, ""]


def literal(value: object) -> str:
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)
