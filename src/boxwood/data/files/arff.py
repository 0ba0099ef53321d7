"""Weka's ARFF files, whose header declares what each column holds."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from boxwood.errors import BoxwoodError, counted

START = r"(?i)(\s|%.*\n)*@relation"

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}},]|[^\s{{}},%'"][^\s{{}},%]*|\S""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The letters of Java's SimpleDateFormat, as Polars writes them.
_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d", "EEEE": "%A",
    "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%3f", "a": "%p",
    "Z": "%#z", "X": "%#z", "XX": "%#z", "XXX": "%#z",
}  # fmt: skip
_USUAL_DATES = ["yyyy-MM-dd'T'HH:mm:ss", "yyyy-MM-dd HH:mm:ss", "yyyy-MM-dd"]


class Attribute(NamedTuple):
    name: str
    kind: str  # "numeric", "nominal", "string" or "date"
    details: list[str]  # the categories, or the format of the dates

    @property
    def zero(self) -> str | None:
        """What a sparse row leaves out."""
        return {"numeric": "0", "nominal": next(iter(self.details), None)}.get(self.kind)


def _invalid(line: int, fault: str) -> BoxwoodError:
    return BoxwoodError(f"it is not valid ARFF, or has what a table cannot hold: line {line} {fault}.")


def read_arff(lines: Iterable[str]) -> pl.DataFrame:
    numbered = ((number, tokens) for number, line in enumerate(lines, 1) if (tokens := _tokens(line)))
    attributes = _header(numbered)
    line_numbers, rows = [], []
    for number, tokens in numbered:
        line_numbers.append(number)
        rows.append(_sparse_row(tokens, attributes, number) if tokens[0] == "{" else _row(tokens, attributes, number))
    cells = pl.DataFrame(rows, {str(at): pl.String for at in range(len(attributes))}, orient="row")
    columns = []
    for text, attribute in zip(cells, attributes, strict=True):
        columns.append(_typed(text, attribute).alias(attribute.name))
        for row in (columns[-1].is_null() & text.is_not_null()).arg_true().head(1):
            raise _invalid(line_numbers[row], f"has {text[row]!r}, which {attribute.name!r} is not declared to hold")
    return pl.DataFrame(columns)


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if not token.startswith("%")]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _fields(tokens: list[str]) -> list[str]:
    """Commas part them, or else spaces do. Between two commas, a value may have spaces without quotes."""
    if "," not in tokens:
        return tokens
    fields = [""]
    for token in tokens:
        if token == ",":
            fields.append("")
        else:
            fields[-1] = f"{fields[-1]} {token}" if fields[-1] else token
    return fields if fields[-1] else fields[:-1]


def _value(field: str) -> str | None:
    return None if field in ("?", "") else _unquoted(field)


def _header(numbered: Iterator[tuple[int, list[str]]]) -> list[Attribute]:
    attributes: dict[str, Attribute] = {}
    for number, (word, *rest) in numbered:
        if word.lower() == "@data" and attributes:
            return list(attributes.values())
        if word.lower() == "@attribute" and len(rest) > 1 and _unquoted(rest[0]) not in attributes:
            attributes[_unquoted(rest[0])] = _attribute(rest, number)
        elif word.lower() != "@relation":
            raise _invalid(number, "should declare the relation, a new attribute or the data")
    raise BoxwoodError("it is not valid ARFF: it has no @data line.")


def _attribute(tokens: list[str], line: int) -> Attribute:
    name, kind, *rest = tokens
    name, kind = _unquoted(name), kind.lower()
    if kind == "{" and rest[-1:] == ["}"]:
        return Attribute(name, "nominal", list(map(_unquoted, _fields(rest[:-1]))))
    if kind in ("numeric", "real", "integer"):  # Weka keeps the fraction of an integer
        return Attribute(name, "numeric", [])
    if kind == "date":
        formats = [" ".join(map(_unquoted, rest))] if rest else _USUAL_DATES
        return Attribute(name, kind, [_date_format(pattern, line) for pattern in formats])
    if kind != "string":
        raise _invalid(line, f"declares {name!r} as {kind}")
    return Attribute(name, kind, [])


def _date_format(pattern: str, line: int) -> str:
    def translated(found: re.Match[str]) -> str:
        if found[0].startswith("'"):
            return found[0][1:-1].replace("%", "%%") or "'"
        if found[0] not in (*_DATE_FIELDS, "%"):
            raise _invalid(line, f"has {found[0]!r} in its format of dates")
        return _DATE_FIELDS.get(found[0], "%%")

    return re.sub(r"'[^']*'|([A-Za-z])\1*|%", translated, pattern)


def _row(tokens: list[str], attributes: list[Attribute], line: int) -> list[str | None]:
    if "{" in tokens:
        raise _invalid(line, "gives its row a weight")
    if len(fields := _fields(tokens)) != len(attributes):
        raise _invalid(line, f"has {counted(len(fields), 'value')} for {counted(len(attributes), 'attribute')}")
    return list(map(_value, fields))


def _sparse_row(tokens: list[str], attributes: list[Attribute], line: int) -> list[str | None]:
    inside = [token for token in tokens[1:-1] if token != ","]
    if tokens[-1] != "}" or len(inside) % 2 or "{" in inside:
        raise _invalid(line, "is not pairs of an attribute's number and its value, or gives its row a weight")
    row = [attribute.zero for attribute in attributes]
    for place, token in zip(inside[::2], inside[1::2], strict=True):
        if not re.fullmatch(r"[0-9]{1,9}", place) or int(place) >= len(row):
            raise _invalid(line, f"has {place!r}, which is not an attribute's number")
        row[int(place)] = _value(token)
    return row


def _typed(text: pl.Series, attribute: Attribute) -> pl.Series:
    """Null where a cell is not what was declared."""
    if attribute.kind == "numeric":
        return text.cast(pl.Float64, strict=False)
    if attribute.kind == "nominal":
        return pl.select(pl.when(text.is_in(attribute.details)).then(text)).to_series()
    if attribute.kind == "string":
        return text
    readings = [_dates(text, layout) for layout in attribute.details]
    return min(readings, key=pl.Series.null_count)


def _dates(text: pl.Series, layout: str) -> pl.Series:
    """As in Java, what the format leaves out is that of 1970-01-01 00:00."""
    has = {
        part: bool(re.search(pattern, layout)) for part, pattern in (("%Y", "%[Yy]"), ("%m", "%[mBb]"), ("%d", "%d"))
    }
    has_day, has_time = any(has.values()), bool(re.search("%[HI]", layout))
    has["%M"] = "%M" in layout or not has_time
    for part, default in ("%Y", "1970"), ("%m", "01"), ("%d", "01"), ("%M", "00"):
        if not has[part]:
            text, layout = text + f" {default}", f"{layout} {part}"
    try:
        moments = text.str.to_datetime(layout, time_unit="us", strict=False).dt.replace_time_zone(None)
    except pl.exceptions.PolarsError:
        return text.clear(len(text))
    if has_day and has_time:
        return moments
    return moments.dt.time() if has_time else moments.dt.date()
