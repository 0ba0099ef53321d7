"""Cells as numbers, under each decimal mark that fits them."""

import itertools
from collections.abc import Sequence

import polars as pl

from boxwood.data.files.words import without_gaps
from boxwood.data.habits import Convention
from boxwood.errors import BoxwoodError

_UNIT = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|%)"
_GAP = r"\s'\u2019"
NUMBER_LIKE = rf"^[-+−(]?{_UNIT}?\s?[-(]?[.,]?\d[\d.,{_GAP}]*([eE][-+]?\d+)?\)?\s?{_UNIT}?[-)]?$"
_PATTERNS: dict[Convention, str] = {
    ".": rf"^[-+]?([1-9]\d{{0,2}}([,{_GAP}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}|\d*)(\.\d*)?([eE][-+]?\d+)?$",
    ",": rf"^[-+]?([1-9]\d{{0,2}}([.{_GAP}]\d{{3}})+|\d*)(,\d+)?([eE][-+]?\d+)?$",
}
_INFINITY = r"(?i)^[-+]?inf(inity)?$"
GLANCE = 100  # cells that rule a kind out, so that a long column need not be searched


def looks_numeric(cells: pl.Series) -> bool:
    first = without_gaps(cells.head(GLANCE).str.strip_chars())
    return bool(first.str.contains(f"{NUMBER_LIKE}|{_INFINITY}").all())


def are_codes(cells: pl.Series) -> bool:
    """Such as 007, or more digits than an integer holds."""
    suspects = cells.filter((cells.str.starts_with("0") & (cells != "0")) | (cells.str.len_bytes() > 18))
    if not len(suspects) or not without_gaps(suspects).str.contains(r"^\d+$").all():
        return False
    has_sign = suspects.str.starts_with("0").any() or suspects.cast(pl.Int64, strict=False).has_nulls()
    return bool(has_sign and without_gaps(cells).str.contains(r"^\d+$").all())


def number_readings(cells: pl.Series) -> tuple[dict[Convention, pl.Series], str]:
    """Of stripped cells; none if they are not numbers. And the currency or percent sign that they bear."""
    plain = _cast(cells)
    if plain is not None and (plain.dtype == pl.Int64 or not plain.count()):
        return {"": plain}, ""
    if plain is not None and not without_gaps(cells.head(10 * GLANCE)).str.contains(_PATTERNS[","]).all():
        return {".": plain}, ""
    cells = without_gaps(cells)
    bare = cells.str.replace(rf"\s?{_UNIT}\s?", "").str.replace("^−", "-").str.replace(r"^\((.*)\)$|^(\d.*)-$", "-$1$2")
    readings: dict[Convention, pl.Series] = {}
    for mark, other in zip(_PATTERNS, ",.", strict=True):
        if cells.str.contains(NUMBER_LIKE).all() and bare.str.contains(_PATTERNS[mark]).all():
            numbers = _cast(bare.str.replace_all(f"[{other}{_GAP}]", "").str.replace(",", ".", literal=True))
            readings |= {} if numbers is None else {mark: numbers}
    if not readings:
        return {} if plain is None else {".": plain}, ""
    first, *others = readings.values()
    return {"": first} if others and first.equals(others[0]) else readings, _unit(cells, first)


def with_plain_numbers(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Parse, all at once, the columns of bare numbers that can be read in only one way. Most are, in a wide table."""
    # By number, since Polars takes a name such as "*" for a pattern.
    texts = pl.DataFrame({str(at): column for at, column in enumerate(columns) if column.dtype == pl.String})

    def those(frame: pl.DataFrame, test: pl.Expr, rows: int | None = None) -> pl.DataFrame:
        passed = frame.slice(0, rows).select(test).row(0) if frame.width else ()
        return pl.DataFrame(list(itertools.compress(frame, passed)))

    cells = pl.all().str
    wholes = those(texts, cells.contains(r"^(0|-?[1-9]\d*)$").all() & (pl.all().count() > 0), GLANCE)
    wholes = those(wholes, ~cells.contains(r"^0\d").any())
    decimals = those(texts, cells.contains(r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))([eE].*)?$").any(), GLANCE)
    result = list(columns)
    for numbers in (*wholes.cast(pl.Int64, strict=False), *decimals.cast(pl.Float64, strict=False)):
        if numbers.null_count() == (own := columns[int(numbers.name)]).null_count():
            result[int(numbers.name)] = numbers.alias(own.name)
    return result


def plain_type(sample: pl.Series) -> tuple[pl.DataType, str] | None:
    """If any parser would read these cells as we do: their type, and their one word for a gap."""
    if sample.dtype != pl.String:
        return sample.dtype, ""
    if sample.count() and sample.str.to_lowercase().is_in(["true", "false"]).all():
        return pl.Boolean(), ""
    if not looks_numeric(sample) or are_codes(sample) or (numbers := _cast(sample)) is None or not numbers.count():
        return None
    gaps = sample.filter(numbers.is_null()).drop_nulls().unique().to_list()
    is_open = numbers.dtype == pl.Float64 and without_gaps(sample).str.contains(_PATTERNS[","]).all()
    return None if is_open or len(gaps) > 1 else (numbers.dtype, "".join(gaps))


def _cast(cells: pl.Series) -> pl.Series | None:
    """None unless each cell is a bare number or a word for "missing"."""
    numbers = cells.cast(pl.Float64, strict=False).fill_nan(None)
    if without_gaps(cells.filter(numbers.is_null()).unique()).count():
        return None
    if numbers.count() and (numbers.head(GLANCE) % 1 == 0).all():
        whole = cells.cast(pl.Int64, strict=False)
        return whole if whole.count() == numbers.count() else numbers
    return numbers


def _unit(cells: pl.Series, numbers: pl.Series) -> str:
    units = cells.str.extract(f"({_UNIT})")
    found = units.drop_nulls().unique(maintain_order=True).to_list()
    could_be_share = units.is_null() & (numbers.abs() < 1) & (numbers != 0) & (found == ["%"])
    if len(found) > 1 or could_be_share.any():
        odd = could_be_share if len(found) == 1 else units == found[1]
        raise BoxwoodError(
            f"Column {cells.name!r} has numbers on two scales, such as {cells.filter(units == found[0])[0]!r} and "
            f"{cells.filter(odd)[0]!r}. Bring them to one, or keep the column as text: --text {cells.name!r} "
            "(text= in Python)."
        )
    return found[0] if found else ""
