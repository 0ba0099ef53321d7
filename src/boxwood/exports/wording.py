"""Values and conditions in plain words. Whatever is printed here is exact."""

import datetime
import math
import operator
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from boxwood.data.schema import IN_SECONDS, TEMPORAL, Column, ColumnKind, Schema, plain_value
from boxwood.tree.conditions import Branch, Condition, InRange, InSet, Term
from boxwood.tree.predicates import Test, Within

# Past this, the branch that takes the leftovers says so instead of listing them.
MOST_LISTED = 8
_NEEDS_QUOTES = re.compile(r"^$|^\s|\s$|,| or |^(missing|not |any other)")
_LOOKS_LIKE_ALGEBRA = re.compile(r"^[\d.]*$|[+−·²]| - ")


def number(value: float) -> str:
    """The shortest text that reads back as the same float."""
    return repr(value + 0.0).removesuffix(".0")


def percent(share: float) -> str:
    """Never 0% or 100% unless it is so."""
    text = f"{100 * share:.1f}".removesuffix(".0")
    return {"0": "<0.1%" if share > 0 else "0%", "100": ">99.9%" if share < 1 else "100%"}.get(text, f"{text}%")


def p_value(log_p: float) -> str:
    """From its natural logarithm, so that it need never be 0."""
    if log_p > math.log(1e-3):
        return f"{math.exp(log_p):.3f}"
    exponent, fraction = divmod(log_p / math.log(10), 1)
    digits = round(10**fraction, 1)
    return f"{digits:.1f}e{exponent:.0f}" if digits < 10 else f"1.0e{exponent + 1:.0f}"


def printable(value: object) -> str:
    """A name or label on one line, with no control character that a terminal would obey."""
    value = plain_value(value)
    text = number(value) if isinstance(value, float) else str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def target_of(schema: Schema) -> str:
    return ", ".join(map(printable, schema.targets or ()))


def _level(value: object) -> str:
    text = printable(value)
    return f'"{text}"' if _NEEDS_QUOTES.search(text) else text


def either(words: Sequence[str], joiner: str = "or") -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def _limit(value: float, column: Column) -> str:
    if column.kind == ColumnKind.ORDERED and 0 <= value < len(column.levels):
        return _level(column.levels[math.floor(value)])
    if not abs(value) < 2**62:
        return number(value)
    if column.kind == ColumnKind.PERCENT:
        return f"{_digits(value).scaleb(2):f}%"
    if column.kind in IN_SECONDS:
        return _time(value, column.kind)
    return _moment(value, column.kind) if column.kind in TEMPORAL else number(value)


def _digits(value: float) -> Decimal:
    return Decimal(number(float(value)))


def _moment(microseconds: float, kind: ColumnKind) -> str:
    moment = np.datetime64(math.floor(microseconds), "us")
    month = moment.astype("M8[M]")
    day = moment.astype("M8[D]")
    is_month_end = moment + np.timedelta64(1, "us") == month + np.timedelta64(1, "M")
    if kind == ColumnKind.MONTH and (moment == month or is_month_end):
        return str(month)
    if kind != ColumnKind.DATETIME and moment == day:
        return str(day)
    return f"{moment.item() if isinstance(moment.item(), datetime.datetime) else moment} UTC"


def _time(value: float, kind: ColumnKind) -> str:
    """17:05 for a time of day; 1:30:00, or 2 days 1:30:00, for a duration."""
    all_minutes, seconds = divmod(abs(_digits(value)), 60)
    hours, minutes = divmod(int(all_minutes), 60)
    sign = "-" if value < 0 else ""
    in_seconds = f":{'0' if seconds < 10 else ''}{seconds:f}"
    if kind == ColumnKind.TIME:
        return f"{sign}{hours:02}:{minutes:02}{in_seconds if seconds else ''}"
    if hours < 48 or value < 0:
        return f"{sign}{hours}:{minutes:02}{in_seconds}"
    days, hours = divmod(hours, 24)
    return f"{days} days {hours}:{minutes:02}{in_seconds}" if hours or minutes or seconds else f"{days} days"


def _measured_from(name: str, origin: float) -> str:
    """A name that could be misread as part of the formula is quoted."""
    name = f'"{name}"' if _LOOKS_LIKE_ALGEBRA.search(name) else name
    return f"({name} {'−' if origin > 0 else '+'} {number(abs(origin))})" if origin else name


def _formula(terms: tuple[Term, ...], schema: Schema) -> str:
    text = ""
    for term in terms:
        names = [
            _measured_from(printable(schema.name(column)), origin)
            for column, origin in zip(term.columns, term.origins, strict=True)
        ]
        is_square = len(names) == 2 and len(set(zip(term.columns, term.origins, strict=True))) == 1
        factors = [f"{names[0]}²"] if is_square else names
        size = [] if abs(term.coefficient) == 1 else [number(abs(term.coefficient))]
        sign = (" − " if term.coefficient < 0 else " + ") if text else "−" * (term.coefficient < 0)
        text += sign + "·".join(size + factors)
    return text


def describe(branch: Branch, schema: Schema, say_missing: bool) -> str:
    """`say_missing` adds "or missing" to the branch that takes those rows."""
    condition = branch.condition
    or_missing = branch.takes_missing and say_missing
    if isinstance(condition, InSet):
        name = printable(schema.name(condition.column))
        levels = schema.column(condition.column).levels
        if branch.takes_others and len(condition.codes) > MOST_LISTED:
            words = ["any other"]
        else:
            words = [_level(levels[code]) for code in condition.codes]
        return f"{name} is {either(words + ['missing'] * (or_missing or not words))}"
    return _describe_range(condition, schema, or_missing)


def subject_of(condition: Condition, schema: Schema) -> str:
    subject = condition.column if isinstance(condition, InSet) else condition.subject
    return printable(schema.name(subject)) if isinstance(subject, int) else _formula(subject, schema)


def describe_answer(branch: Branch, schema: Schema, say_missing: bool, most_listed: int | None = None) -> str:
    """The same without its subject, for a picture whose node names that."""
    condition = branch.condition
    spare = 0
    if isinstance(condition, InSet) and not (branch.takes_others and len(condition.codes) > MOST_LISTED):
        spare = len(condition.codes[most_listed:]) if most_listed and len(condition.codes) > most_listed + 1 else 0
    if isinstance(condition, InSet) and spare:
        words = [_level(schema.column(condition.column).levels[code]) for code in condition.codes[:most_listed]]
        return either([*words, f"{spare:,} more", *["missing"] * (branch.takes_missing and say_missing)])
    text = describe(branch, schema, say_missing)
    name = subject_of(condition, schema)
    for sign, short in ((" is ", ""), (" <= ", "≤ "), (" > ", "> ")):
        if text.startswith(name + sign):
            return short + text.removeprefix(name + sign)
    return "> {0} and ≤ {2}".format(*text.partition(f" < {name} <= "))


def describe_test(test: Test, schema: Schema) -> str:
    if isinstance(test, Within):
        return _describe_range(
            InRange(test.subject, math.inf if test.is_only_missing else test.above, test.up_to), schema, test.missing
        )
    name = printable(schema.name(test.subject))
    levels = schema.column(test.subject).levels
    if test.missing and len(levels) - len(test.codes) > max(MOST_LISTED, len(test.codes)) and test.codes:
        return f"{name} is missing or anything but {either([_level(levels[code]) for code in sorted(test.codes)])}"
    codes = set(range(len(levels))) - test.codes if test.missing else test.codes
    words = [_level(levels[code]) for code in sorted(codes)] + ["missing"] * test.missing
    return f"{name} is {either(words or ['nothing'])}"


def describe_cell(cell: float, column: Column) -> str:
    if cell != cell:
        return "missing"
    if column.kind == ColumnKind.BOOLEAN:
        return str(bool(cell)).lower()
    return _level(column.levels[int(cell)]) if column.levels else _limit(float(cell), column)


def aligned(rows: list[list[str]], to_the_left: Sequence[int] = (0,)) -> str:
    """A table whose other columns are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    setters = [str.ljust if at in to_the_left else str.rjust for at in range(len(widths))]
    return "".join("  ".join(map(operator.call, setters, row, widths)).rstrip() + "\n" for row in rows)


def _describe_range(condition: InRange, schema: Schema, or_missing: bool) -> str:
    subject = condition.subject
    above = condition.above
    up_to = condition.up_to
    name = subject_of(condition, schema)
    column = schema.column(subject) if isinstance(subject, int) else Column()
    if above == math.inf:
        return f"{name} is missing"
    if up_to == math.inf:
        up_to = None
    if above is None and up_to is None:
        return f"{name} is not missing"
    if column.kind == ColumnKind.RANKED:
        low = -1 if above is None else above
        high = math.inf if up_to is None else up_to
        words = [_level(level) for code, level in enumerate(column.levels) if low < code <= high]
        return f"{name} is {either(words + ['missing'] * (or_missing or not words))}"
    if column.kind == ColumnKind.BOOLEAN:
        text = f"{name} is {'false' if above is None else 'true'}"
    elif above is None or up_to is None:
        text = f"{name} <= {_limit(up_to, column)}" if up_to is not None else f"{name} > {_limit(above or 0.0, column)}"
    else:
        text = f"{_limit(above, column)} < {name} <= {_limit(up_to, column)}"
    return f"{text} or missing" if or_missing else text
