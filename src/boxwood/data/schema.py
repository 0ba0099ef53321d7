"""What a model knows of its columns, so that it reads every later table as it read the first."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TypeAlias

import numpy as np

from boxwood.data.habits import Habits
from boxwood.errors import BoxwoodError, suggestion
from boxwood.runtime.arrays import Flags, Ints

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


LEVELLED = (ColumnKind.CATEGORY, ColumnKind.ORDERED, ColumnKind.RANKED)
TEMPORAL = (ColumnKind.DATE, ColumnKind.DATETIME)


@dataclass(frozen=True)
class Column:
    kind: ColumnKind = ColumnKind.NUMBER
    levels: tuple[Value, ...] = ()

    @cached_property
    def code_of(self) -> dict[Value, int]:
        return {level: code for code, level in enumerate(self.levels)}


NUMBERS = Column()


@dataclass(frozen=True)
class Schema:
    """Columns are numbers unless `others` says otherwise, so a million sparse columns cost nothing."""

    width: int
    names: tuple[Value, ...] | None = None  # None for an array
    others: dict[int, Column] = field(default_factory=dict)
    targets: tuple[Value, ...] | None = None  # the names of y's columns
    habits: Habits = Habits()  # of the training file, where the command line read one

    def column(self, index: int) -> Column:
        return self.others.get(index, NUMBERS)

    def name(self, index: int) -> Value:
        return f"x{index}" if self.names is None else self.names[index]

    def of_one(self, index: int) -> "Schema":
        return Schema(1, (self.name(index),), {0: self.others[index]} if index in self.others else {})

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
