"""A tree's tests as SQL conditions. `Conditions._read` is the one place where a raw column becomes an operand."""

import datetime
import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from boxwood.data.columns import missing_codes_of
from boxwood.data.schema import IN_SECONDS, TEMPORAL, ColumnKind, Schema
from boxwood.errors import BoxwoodError
from boxwood.exports.deployable import written_sum
from boxwood.exports.sql_categories import read_categories
from boxwood.exports.sql_cells import Cell
from boxwood.exports.sql_dialects import Dialect, number
from boxwood.exports.sql_names import Names
from boxwood.exports.sql_times import read_moment, read_seconds
from boxwood.exports.sql_values import read_boolean, read_number
from boxwood.tree.predicates import Among, Subject, Test, Within

EPOCH = datetime.datetime(1970, 1, 1)


class Operand(NamedTuple):
    """An expression that is compared with thresholds or categories. It is NULL where the value is missing."""

    sql: str
    can_be_nan: bool = False
    categories: Sequence[Sequence[str]] = ()  # for each, the literals that stand for it


class Conditions:
    def __init__(self, dialect: Dialect, schema: Schema, names: Names) -> None:
        self.dialect = dialect
        self.schema = schema
        self.names = names
        self.operand = cache(self._operand)
        self.readings: dict[str, str] = {}  # by name, the expressions that the query must compute for each row

    def _read(self, index: int) -> Operand:
        """The column's value as `predict` reads it."""
        schema = self.schema
        column = self.schema.column(index)
        cell = Cell(self.dialect, self.names.column(index))
        if column.levels:
            level_types = {type(level) for level in column.levels}
            if str in level_types and len(level_types) > 1:
                raise BoxwoodError(f"Column {schema.name(index)!r} mixes text and numbers, which SQL cannot.")
            key, literals = read_categories(cell, schema.matcher(index))
            return Operand(self._named(key, index), categories=literals)
        if column.kind in TEMPORAL:
            sql = read_moment(cell, schema, index)
        elif column.kind in IN_SECONDS:
            sql = read_seconds(cell, schema, index)
        elif column.kind == ColumnKind.BOOLEAN:
            sql = read_boolean(cell, schema, index)
        else:
            sql = read_number(cell, schema, index)
        codes = [self._threshold(index, code) for code in missing_codes_of(schema, index)]
        if len(codes) == 1:
            sql = f"NULLIF({sql}, {codes[0]})"
        elif codes:  # engines expand each NULLIF into two copies of its operand, so these must not nest
            sql = cell.case([(f"{sql} IN ({', '.join(codes)})", "NULL")], sql)
        if sql != self.dialect.to_double(cell.raw):
            sql = self._named(sql, index)
        return Operand(sql, can_be_nan=column.kind not in (*TEMPORAL, ColumnKind.BOOLEAN))

    def _named(self, sql: str, index: int) -> str:
        """So that a reading is written and computed once, however many tests use it. MySQL has no way to do so."""
        if self.dialect.name == "mysql":
            return sql
        name = self.names.new_reading(index)
        self.readings[name] = sql
        return name

    def _threshold(self, subject: Subject, value: float) -> str:
        if not isinstance(subject, int) or self.schema.column(subject).kind not in TEMPORAL:
            return number(value)
        try:
            time = EPOCH + datetime.timedelta(microseconds=math.floor(value))
        except OverflowError:
            name = self.schema.name(subject)
            raise BoxwoodError(f"A threshold of {name!r} is past the years that SQL has.") from None
        # SQLite compares times as text, so they must all have one length.
        precision = "microseconds" if self.dialect.name == "sqlite" else "auto"
        return self.dialect.timestamp_literal.format(time.isoformat(" ", precision))

    def _operand(self, subject: Subject) -> Operand:
        if isinstance(subject, int):
            return self._read(subject)
        formula = written_sum(subject, lambda index: self.operand(index).sql, number)
        return Operand(f"({formula})", can_be_nan=True)

    def _without_nan(self, subject: Subject) -> str:
        operand = self.operand(subject)
        if operand.can_be_nan and self.dialect.nan_to_null:
            return self.dialect.nan_to_null.format(operand.sql)
        return operand.sql

    def is_missing(self, subject: Subject) -> str:
        """A category that the model does not know counts as missing."""
        if isinstance(subject, int) and (levels := self.schema.column(subject).levels):
            return self._among(subject, range(len(levels)), negated=True)
        return f"{self._without_nan(subject)} IS NULL"

    def is_known(self, subject: Subject) -> str:
        """True unless the value is missing, where it may be false or NULL."""
        if isinstance(subject, int) and (levels := self.schema.column(subject).levels):
            return self._among(subject, range(len(levels)), negated=False)
        operand = self.operand(subject)
        if operand.can_be_nan and self.dialect.nan_to_null:
            # Engines plan this far sooner than a NULLIF. In each, NaN is either unordered or above infinity.
            return f"{operand.sql} <= CAST('inf' AS {self.dialect.double})"
        return f"{operand.sql} IS NOT NULL"

    def holds(self, test: Test) -> str:
        """True where the test passes. Elsewhere it may be false or NULL."""
        if isinstance(test, Among):
            return self._among(test.subject, test.codes, negated=test.missing)
        return self._within(test)

    def _among(self, index: int, codes: Iterable[int], negated: bool) -> str:
        categories = self.operand(index).categories
        listed = ", ".join(literal for code in sorted(codes) for literal in categories[code])
        if not listed:
            return "1 = 1" if negated else "1 = 0"
        operand = self.operand(index).sql
        return f"{operand} NOT IN ({listed}) OR {operand} IS NULL" if negated else f"{operand} IN ({listed})"

    def _within(self, test: Within) -> str:
        subject = test.subject
        if test.is_only_missing:
            return self.is_missing(subject) if test.missing else "1 = 0"
        operand = self.operand(subject).sql
        bounds = []
        if test.above is not None:
            # Most engines take NaN to be greater than any number.
            must_exclude_nan = test.up_to is None and not test.missing
            compared = self._without_nan(subject) if must_exclude_nan else operand
            bounds.append(f"{compared} > {self._threshold(subject, test.above)}")
        if test.up_to is not None:
            bounds.append(f"{operand} <= {self._threshold(subject, test.up_to)}")
        inside = " AND ".join(bounds) or self.is_known(subject)
        return f"{inside} OR {self.is_missing(subject)}" if test.missing else inside
