"""What a model knows of its columns, so that it reads every later table as it read the first."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TypeAlias

import numpy as np

from boxwood.data.categories import CategoryMatcher
from boxwood.data.dialect import UNKNOWN_DIALECT, FileDialect, Notation
from boxwood.errors import BoxwoodError, suggestion
from boxwood.runtime.arrays import Flags, Floats, Ints

# A column name or a category. Anything else, such as a pandas interval, is known by its text.
Value: TypeAlias = str | int | float | bool


class ColumnKind(StrEnum):
    """Every kind is encoded as a float64, with NaN for missing."""

    NUMBER = "number"
    BOOLEAN = "boolean"  # 0 or 1
    CATEGORY = "category"  # the place in `levels`
    ORDERED = "ordered"  # the same, and split by thresholds
    RANKED = "ranked"  # a category that a forest has put in an order of its own
    DATE = "date"  # microseconds since 1970, UTC
    DATETIME = "datetime"
    MONTH = "month"  # the same, of its first day
    TIME = "time"  # seconds since midnight
    DURATION = "duration"  # seconds
    PERCENT = "percent"  # a number that is printed as a percentage: 0.12 is 12%


LEVELLED = (ColumnKind.CATEGORY, ColumnKind.ORDERED, ColumnKind.RANKED)
TEMPORAL = (ColumnKind.DATE, ColumnKind.DATETIME, ColumnKind.MONTH)
IN_SECONDS = (ColumnKind.TIME, ColumnKind.DURATION)
NUMERIC = (ColumnKind.NUMBER, ColumnKind.PERCENT)


@dataclass(frozen=True)
class Column:
    kind: ColumnKind = ColumnKind.NUMBER
    levels: tuple[Value, ...] = ()
    is_zone_aware: bool = False  # of moments; some databases keep those in another type


NUMBERS = Column()


@dataclass(frozen=True)
class Schema:
    """Columns are numbers unless `others` says otherwise, so a million sparse columns cost nothing."""

    width: int
    names: tuple[Value, ...] | None = None  # None for an array
    others: dict[int, Column] = field(default_factory=dict)
    targets: tuple[Value, ...] | None = None  # the names of y's columns
    dialect: FileDialect = UNKNOWN_DIALECT  # of the training file
    # Each column's least and greatest value in training, as two rows; for plain numbers, of a sample. They show which
    # century a later file's "55" is in, and whether its percentages are on the same scale. None for an array.
    extents: Floats | None = field(default=None, compare=False, repr=False)
    percent_points: bool = False  # whether the text "12%" is 12, as it was for models saved in formats 1 and 2

    def column(self, index: int) -> Column:
        return self.others.get(index, NUMBERS)

    def name(self, index: int) -> Value:
        return f"x{index}" if self.names is None else self.names[index]

    def notation(self, index: int) -> Notation:
        return self.dialect.notation(self.name(index))

    def matcher(self, index: int) -> CategoryMatcher:
        if index not in self._matchers:
            levels, aliases = self.column(index).levels, self.notation(index).aliases
            self._matchers[index] = CategoryMatcher(levels, aliases, self.dialect.missing)
        return self._matchers[index]

    @cached_property
    def _matchers(self) -> dict[int, CategoryMatcher]:
        return {}

    def __getstate__(self) -> dict[str, object]:
        """Without what is derived."""
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}

    def with_one_column(self, name: Value, column: Column) -> "Schema":
        """For reading another column of the same files, such as the target."""
        return replace(self, width=1, names=(name,), others={} if column == NUMBERS else {0: column}, extents=None)

    def of_one(self, index: int) -> "Schema":
        extents = None if self.extents is None else self.extents[:, [index]]
        return replace(self.with_one_column(self.name(index), self.column(index)), extents=extents)

    def place_of(self, column: object) -> int:
        """Of a column given by name or, failing that, by position."""
        names, column = [self.name(index) for index in range(self.width)], plain_value(column)
        if column in names:
            return names.index(column)
        if type(column) is int and 0 <= column < self.width:
            return column
        raise BoxwoodError(f"The model has no column {column!r}. {suggestion(column, names)}")

    @cached_property
    def kinds(self) -> frozenset[ColumnKind]:
        """Those other than plain numbers."""
        return frozenset(column.kind for column in self.others.values())

    @property
    def is_quantity(self) -> Flags:
        """Which columns can be multiplied and added up."""
        found = np.ones(self.width, np.bool_)
        found[[index for index, column in self.others.items() if column.kind not in (*NUMERIC, *IN_SECONDS)]] = False
        return found

    def has_kind(self, kind: ColumnKind) -> Flags:
        found = np.zeros(self.width, np.bool_)
        found[[index for index, column in self.others.items() if column.kind == kind]] = True
        return found

    @property
    def n_categories(self) -> Ints:
        """Per column; 0 for those that are split by thresholds."""
        counts = np.zeros(self.width, np.int64)
        for index, column in self.others.items():
            if column.kind == ColumnKind.CATEGORY:
                counts[index] = len(column.levels)
        return counts


def plain_value(value: object) -> Value:
    if type(value) is str:
        return value
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    return value if type(value) in (str, int, float, bool) else str(value)  # type: ignore[return-value]
