"""Tests and values as SQL text. SQLGlot quotes every name and piece of text."""

import datetime
import math
from functools import cache, lru_cache
from typing import Any

from sqlglot import exp

from boxwood.data.schema import TEMPORAL, ColumnKind, Schema, Value
from boxwood.errors import BoxwoodError, suggestion
from boxwood.exports.deployable import written_sum
from boxwood.tree.predicates import Among, Subject, Test

DIALECTS = {name: name for name in ("postgres", "duckdb", "sqlite", "mysql", "bigquery", "snowflake", "spark", "tsql")}
DIALECTS |= {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}
# The others have no NaN.
NAN_TO_NULL = dict.fromkeys(("postgres", "duckdb", "snowflake", "spark"), "NULLIF({0}, CAST('NaN' AS {1}))")
NAN_TO_NULL["bigquery"] = "IF(IS_NAN({0}), NULL, {0})"
MINDING_CASE = {"mysql": "CAST({} AS BINARY)", "tsql": "{} COLLATE Latin1_General_BIN2"}
MOMENT_TYPES = {"mysql": "DATETIME(6)", "tsql": "DATETIME2"}
EPOCH = datetime.datetime(1970, 1, 1)


class Dialect:
    def __init__(self, name: str, schema: Schema) -> None:
        if (known := DIALECTS.get(str(name).lower().replace(" ", ""))) is None:
            raise BoxwoodError(f"There is no dialect {name!r}. {suggestion(name, DIALECTS)}")
        self.name, self.schema = known, schema
        self.operand, self.value = cache(self._operand), lru_cache(None, typed=True)(self._value)
        self.double = exp.DataType.build("DOUBLE").sql(known)
        self.moment = MOMENT_TYPES.get(known, "TIMESTAMP")

    def _written(self, expression: Any, text: str, dialect: str) -> str:
        if "\0" in text:
            raise BoxwoodError(f"SQL cannot hold the text {text!r}, which has a NUL character.")
        return str(expression.sql(dialect))

    def identifier(self, name: Value) -> str:
        if self.name == "bigquery" and any(mark in str(name) for mark in "`\\\n\r"):
            raise BoxwoodError(f"BigQuery cannot have a column or table named {name!r}.")
        # SQLite would take an absent column in double quotes for text, and answer without a word.
        quoting = "mysql" if self.name == "sqlite" else self.name
        return self._written(exp.to_identifier(str(name), quoted=True), str(name), quoting)

    def _value(self, value: Value) -> str:
        if isinstance(value, str):
            return "N" * (self.name == "tsql") + self._written(exp.Literal.string(value), value, self.name)
        if isinstance(value, bool):
            return str(int(value)) if self.name == "tsql" else str(value).upper()
        return str(value) if isinstance(value, int) else number(value)

    def _operand(self, subject: Subject) -> str:
        if not isinstance(subject, int):
            return f"({written_sum(subject, self.operand, number)})"
        name, column = self.identifier(self.schema.name(subject)), self.schema.column(subject)
        kinds = {type(level) for level in column.levels}
        if str in kinds and len(kinds) > 1:
            raise BoxwoodError(f"Column {self.schema.name(subject)!r} mixes text and numbers, which SQL cannot.")
        if str in kinds:
            return MINDING_CASE.get(self.name, "{}").format(name)
        if column.kind in TEMPORAL and self.name == "sqlite":  # ISO text, filled out so that it compares as it should
            text = f"REPLACE(RTRIM({name}, 'Z'), 'T', ' ')"
            return f"({text} || SUBSTR('0000-00-00 00:00:00.000000', LENGTH({text}) + 1))"
        if column.kind in TEMPORAL:
            return f"CAST({name} AS {self.moment})"
        if column.kind == ColumnKind.BOOLEAN:
            return f"CAST({name} AS {'SIGNED' if self.name == 'mysql' else 'INT'})"
        return name if kinds and float not in kinds else f"CAST({name} AS {self.double})"

    def _without_nan(self, subject: Subject) -> str:
        can_be_nan = not isinstance(subject, int) or self.schema.column(subject).kind == ColumnKind.NUMBER
        pattern = NAN_TO_NULL.get(self.name, "{0}") if can_be_nan else "{0}"
        return pattern.format(self.operand(subject), self.double)

    def _limit(self, subject: Subject, value: float) -> str:
        if not isinstance(subject, int) or self.schema.column(subject).kind not in TEMPORAL:
            return number(value)
        try:
            text = (EPOCH + datetime.timedelta(microseconds=math.floor(value))).isoformat(" ", "microseconds")
        except OverflowError:
            raise BoxwoodError(
                f"A threshold of {self.schema.name(subject)!r} is past the years that SQL has."
            ) from None
        return f"'{text}'" if self.name == "sqlite" else f"CAST('{text.removesuffix('.000000')}' AS {self.moment})"

    def is_missing(self, subject: Subject) -> str:
        if isinstance(subject, int) and (levels := self.schema.column(subject).levels):
            return self.test(Among(subject, frozenset(range(len(levels))), True))
        return f"{self._without_nan(subject)} IS NULL"

    def test(self, test: Test) -> str:
        """True where it holds. Elsewhere it may be false or NULL."""
        operand = self.operand(test.subject)
        if isinstance(test, Among):
            levels = self.schema.column(test.subject).levels
            if not test.codes:
                return "1 = 1" if test.missing else "1 = 0"
            listed = ", ".join(self.value(levels[code]) for code in sorted(test.codes))
            return f"{operand} NOT IN ({listed}) OR {operand} IS NULL" if test.missing else f"{operand} IN ({listed})"
        if test.is_only_missing:
            return self.is_missing(test.subject) if test.missing else "1 = 0"
        parts = []
        if test.above is not None:  # NaN may be greater than anything
            is_open = test.up_to is None and not test.missing
            parts.append(
                f"{self._without_nan(test.subject) if is_open else operand} > {self._limit(test.subject, test.above)}"
            )
        parts += [] if test.up_to is None else [f"{operand} <= {self._limit(test.subject, test.up_to)}"]
        inside = " AND ".join(parts) or f"{self._without_nan(test.subject)} IS NOT NULL"
        return f"{inside} OR {self.is_missing(test.subject)}" if test.missing else inside


def number(value: float) -> str:
    """With many digits, an exponent makes it a double; as a decimal, some engines would round it twice."""
    if not math.isfinite(value):
        raise BoxwoodError("SQL has no portable way to write an infinite value.")
    text = repr(float(value) + 0.0)
    text = text if "e" in text else text + "e0" if len(text) > 15 else text.removesuffix(".0")
    return f"({text})" if value < 0 else text
