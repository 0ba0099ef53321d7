"""A tree's tests as SQL conditions. `Conditions._read` is the one place where a raw column becomes an operand."""

import datetime
import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from boxwood.data.schema import TEMPORAL, ColumnKind, Schema
from boxwood.errors import BoxwoodError
from boxwood.exports.deployable import written_sum
from boxwood.exports.sql_dialects import Dialect, number
from boxwood.exports.sql_names import Names
from boxwood.tree.predicates import Among, Subject, Test, Within

EPOCH = datetime.datetime(1970, 1, 1)


class Operand(NamedTuple):
    """An expression that is compared with thresholds or categories. It is NULL where the value is missing."""

    sql: str
    can_be_nan: bool = False


class Conditions:
    def __init__(self, dialect: Dialect, schema: Schema, names: Names) -> None:
        self.dialect = dialect
        self.schema = schema
        self.names = names
        self.operand = cache(self._operand)
        self.category = cache(self._category)

    def _read(self, index: int) -> Operand:
        """The column's value as `predict` reads it. `_threshold` and `_category` write what it is compared with."""
        dialect = self.dialect
        column = self.schema.column(index)
        raw = self.names.column(index)
        level_types = {type(level) for level in column.levels}
        if str in level_types and len(level_types) > 1:
            raise BoxwoodError(f"Column {self.schema.name(index)!r} mixes text and numbers, which SQL cannot.")
        if str in level_types:
            return Operand(dialect.exact_text.format(raw))
        if level_types and float not in level_types:
            return Operand(raw)
        if column.is_zone_aware and dialect.name == "mysql":
            # No expression tells a TIMESTAMP, which MySQL shows in the session's zone, from a DATETIME.
            microseconds = f"UNIX_TIMESTAMP({raw}) * 1000000"
            return Operand(f"TIMESTAMPADD(MICROSECOND, {microseconds}, TIMESTAMP '1970-01-01 00:00:00')")
        if column.kind in TEMPORAL:
            return Operand(dialect.utc_timestamp.format(raw))
        if column.kind == ColumnKind.BOOLEAN:
            return Operand(f"CAST({raw} AS {dialect.integer})")
        return Operand(f"CAST({raw} AS {dialect.double})", can_be_nan=True)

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

    def _category(self, index: int, code: int) -> str:
        level = self.schema.column(index).levels[code]
        literal = self.dialect.literal(level)
        return self.dialect.category.format(literal) if isinstance(level, str) else literal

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
        listed = ", ".join(self.category(index, code) for code in sorted(codes))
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
