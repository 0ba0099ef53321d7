"""One column of NumPy, pandas or Polars, brought to a common form."""

import contextlib
import datetime
import itertools
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxwood.data.schema import LEVELLED, ColumnKind
from boxwood.errors import BoxwoodError
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.hashing import number_values

# Whole numbers within this range are coded by counting, which needs no sort.
COUNTING_RANGE = 1 << 16
# Starting a Polars query takes about as long as coding this many cells in Python.
FEWEST_ROWS_FOR_POLARS = 1500
_NULL_TYPES = {"NoneType", "NAType", "NaTType"}
_KINDS_BY_UNIT = {"Y": ColumnKind.DATE, "M": ColumnKind.MONTH, "W": ColumnKind.DATE, "D": ColumnKind.DATE}


@dataclass(frozen=True)
class Cells:
    """Either a value per row, or the distinct values and a code per row (-1 where missing)."""

    kind: ColumnKind
    values: Array
    codes: Ints | None = None
    gaps: Flags | None = None  # missing cells, where the values' own type cannot show them
    is_zone_aware: bool = False  # then the values are in UTC

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    @property
    def row_codes(self) -> Ints:
        """Of cells that are coded."""
        assert self.codes is not None
        return self.codes

    def missing(self) -> Flags:
        if self.codes is not None:
            return self.codes < 0
        missing: Flags = self.values != self.values if self.gaps is None else self.gaps
        return missing

    def floats(self) -> Floats:
        """For a value per row."""
        values = self.values
        if values.dtype.kind == "M":
            values = values.astype("M8[us]").view(np.int64)
        elif values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        floats = values.astype(np.float64, copy=False)
        if self.gaps is not None or self.values.dtype.kind == "M":
            return np.where(self.missing(), np.nan, floats)
        return floats

    def coded(self) -> "Cells":
        if self.codes is not None:
            return self
        missing = self.missing()
        any_missing = missing.any()
        distinct, codes = _factorize(self.values[~missing] if any_missing else self.values)
        if any_missing:
            present_codes, codes = codes, np.full(len(self), -1)
            codes[~missing] = present_codes
        return Cells(self.kind, distinct, codes)

    def sorted(self) -> "Cells":
        """Coded, with only the values that occur, in rising order."""
        if self.codes is None and self.values.dtype != object:
            return self.coded()
        cells = self.coded()
        occurs = np.zeros(len(cells.values) + 1, np.bool_)
        occurs[cells.row_codes] = True
        values = cells.values.tolist()
        order = np.flatnonzero(occurs[:-1]).tolist()
        try:
            order.sort(key=values.__getitem__)
        except TypeError:
            order.sort(key=lambda code: (type(values[code]).__name__, str(values[code])))
        new_code = np.full(len(values) + 1, -1, np.int32)
        new_code[order] = np.arange(len(order))
        return Cells(self.kind, cells.values[order], new_code.take(cells.row_codes))


def _factorize_objects(values: list[Any]) -> tuple[Array, Ints]:
    code_of: defaultdict[Any, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
    return np.fromiter(code_of, object, len(code_of)), codes


def _factorize(values: Array) -> tuple[Array, Ints]:
    if values.dtype == object:
        return _factorize_objects(values.tolist())
    if len(values) and values.dtype.kind in "biuf":
        low, high = values.min().item(), values.max().item()
        if low > -COUNTING_RANGE and high < COUNTING_RANGE:
            whole = values.astype(np.intp)
            if values.dtype.kind != "f" or (whole == values).all():
                whole -= int(low)
                occurs = np.zeros(int(high - low) + 1, np.bool_)
                occurs[whole] = True
                codes = (np.cumsum(occurs, dtype=np.int32) - 1).take(whole)
                return (np.flatnonzero(occurs) + int(low)).astype(values.dtype), codes
    distinct = np.unique(values)
    return distinct, np.searchsorted(distinct, values)


def library_of(thing: object) -> str:
    """ "pandas", "polars" or "". Neither is imported to find out."""
    for name in ("pandas", "polars"):
        module = sys.modules.get(name)
        if module is not None and isinstance(thing, module.DataFrame | module.Series):
            return name
    return ""


def cells_of(column: Any) -> Cells:
    """Of a column to split on, in which times of day and pandas' months are ordered."""
    cells = labels_of(column)
    if cells.kind not in LEVELLED or cells.values.dtype != object or not len(cells.values):
        return cells
    first = cells.values[0 if cells.gaps is None else cells.gaps.argmin()]
    if not isinstance(first, datetime.time) and type(first).__name__ != "Period":
        return cells
    coded = cells.coded()
    return _from_times_or_periods(coded.values.tolist(), coded.row_codes) or cells


def labels_of(column: Any) -> Cells:
    """Of a target, whose objects must come back as they were given."""
    if isinstance(column, np.ndarray):
        return _from_numpy(column)
    return _from_pandas(column) if library_of(column) == "pandas" else _from_polars(column)


def _from_times_or_periods(distinct: list[Any], codes: Ints) -> Cells | None:
    if all(isinstance(value, datetime.time) for value in distinct):
        day = datetime.datetime.min
        since_midnight = [datetime.datetime.combine(day, time, None) - day for time in distinct]
        return Cells(ColumnKind.TIME, np.array([*since_midnight, None], "m8[us]")[codes])
    for unit in "MD":
        if all(getattr(value, "freqstr", None) == unit for value in distinct):
            return _from_numpy(np.array([*(period.ordinal for period in distinct), None], f"M8[{unit}]")[codes])
    return None


def _from_numpy(values: Array) -> Cells:
    match values.dtype.kind:
        case "f" | "i" | "u":
            return Cells(ColumnKind.NUMBER, values)
        case "m":
            return Cells(ColumnKind.DURATION, values)
        case "b":
            return Cells(ColumnKind.BOOLEAN, values)
        case "M":
            return Cells(_KINDS_BY_UNIT.get(np.datetime_data(values.dtype)[0], ColumnKind.DATETIME), values)
        case "U" | "S":
            return Cells(ColumnKind.CATEGORY, values)
        case "O" | "T":
            return _from_objects(values.astype(object, copy=False))
        case "c":
            raise BoxwoodError("Complex data not supported: give the real and imaginary parts as two columns.")
    raise BoxwoodError(f"Values of type {values.dtype} cannot be used. Give numbers, text, booleans or dates.")


def _from_objects(values: Array) -> Cells:
    """Any text makes the column a category. The values stay the objects that they are."""
    if len(values) > 100 and type(values[0]) is str:  # then only the distinct values need a look
        with contextlib.suppress(TypeError):
            distinct, codes = _factorize(values)
            return Cells(ColumnKind.CATEGORY, *_without_gaps(distinct, codes))
    gaps = _gaps(values)
    types = set(map(type, values[~gaps]))

    def all_are(*kinds: type) -> bool:
        return bool(types) and all(issubclass(kind, kinds) for kind in types)

    if all_are(datetime.date, np.datetime64):
        moments = np.array([None if gap else _in_utc(value) for value, gap in zip(values, gaps, strict=True)], "M8[us]")
        cells = _from_numpy(moments.astype("M8[D]") if types == {datetime.date} else moments)
        return replace(cells, is_zone_aware=any(getattr(value, "tzinfo", None) for value in values[~gaps]))
    if all_are(datetime.timedelta, np.timedelta64):
        return _from_numpy(np.where(gaps, None, values).astype("m8[us]"))  # type: ignore[call-overload]
    if all_are(bool, np.bool_):
        kind = ColumnKind.BOOLEAN
    elif any(kind.__hash__ is not None and not hasattr(kind, "__float__") for kind in types):
        kind = ColumnKind.CATEGORY
    else:
        kind = ColumnKind.NUMBER
    return Cells(kind, np.where(gaps, 0, values), gaps=gaps) if gaps.any() else Cells(kind, values)


def _gaps(objects: Array) -> Flags:
    if any(kind.__name__ in _NULL_TYPES for kind in set(map(type, objects))):
        return np.fromiter((type(item).__name__ in _NULL_TYPES or item != item for item in objects), np.bool_)
    return objects != objects  # type: ignore[no-any-return]


def _without_gaps(distinct: Array, codes: Ints) -> tuple[Array, Ints]:
    """Give the code -1 to whichever of the distinct objects mean "missing"."""
    present = ~_gaps(distinct)
    if present.all():
        return distinct, codes
    return distinct[present], np.where(present, present.cumsum() - 1, -1).take(codes)


def _in_utc(moment: Any) -> Any:
    return moment.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(moment, "tzinfo", None) else moment


def _from_pandas(series: Any) -> Cells:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        kind = ColumnKind.ORDERED if dtype.ordered else ColumnKind.CATEGORY
        return Cells(kind, dtype.categories.to_numpy(), series.array.codes)
    if isinstance(dtype, pd.StringDtype) or dtype.kind == "U":
        codes, distinct = series.array.factorize()
        return Cells(ColumnKind.CATEGORY, distinct.to_numpy(object), codes)
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return _from_numpy(series.to_numpy())
    if dtype.kind in "biuf":
        cells = _from_numpy(series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0)))
        return replace(cells, gaps=series.isna().to_numpy() | cells.missing())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return replace(_from_numpy(series.dt.tz_convert(None).to_numpy()), is_zone_aware=True)
    return _from_objects(series.to_numpy(object))


def _from_polars(series: Any) -> Cells:
    import polars as pl

    dtype = series.dtype
    if isinstance(dtype, pl.BaseExtension):
        from boxwood.data.arrow import from_extension

        values, are_months = from_extension(series)
        return _from_numpy(values.to_numpy().astype("M8[M]")) if are_months else _from_polars(values)
    if isinstance(dtype, pl.Enum):
        return Cells(ColumnKind.ORDERED, dtype.categories.to_numpy(), _polars_codes(series))
    if isinstance(dtype, pl.String | pl.Categorical):
        return Cells(ColumnKind.CATEGORY, *_polars_categories(series))
    if dtype.is_nested():
        raise BoxwoodError(f"Column {series.name!r} holds lists or records. Drop it, or spread it over columns.")
    if dtype.is_decimal() or isinstance(dtype, pl.Null | pl.Int128):
        series = series.cast(pl.Float64)
    elif isinstance(dtype, pl.Time):
        return Cells(ColumnKind.TIME, series.cast(pl.Duration("ns")).to_numpy())
    elif getattr(dtype, "time_zone", None):
        return replace(_from_numpy(series.to_numpy()), is_zone_aware=True)
    elif series.has_nulls() and (dtype.is_integer() or dtype == pl.Boolean):
        return replace(_from_numpy(series.fill_null(strategy="zero").to_numpy()), gaps=series.is_null().to_numpy())
    return _from_numpy(series.to_numpy())


def _polars_categories(series: Any) -> tuple[Array, Ints]:
    import polars as pl

    if len(series) < FEWEST_ROWS_FOR_POLARS:
        return _without_gaps(*_factorize_objects(series.to_list()))
    # Several times as fast as a cast. Of a million categories, two share a 64-bit hash once in 36 million.
    hashes = series.to_frame().hash_rows().to_numpy().view(np.int64)
    found = number_values(hashes, min(5000, len(series))) or number_values(hashes, len(series))
    assert found is not None
    return _without_gaps(series[found.first_rows].cast(pl.String).to_numpy(), found.codes)


def _polars_codes(series: Any) -> Ints:
    codes = series.to_physical()  # NumPy gets its nulls as NaN
    return np.fmax(codes.to_numpy(), -1).astype(np.int32) if codes.has_nulls() else codes.to_numpy()  # type: ignore[no-any-return]
