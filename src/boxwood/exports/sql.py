"""`export_sql`: a tree or forest as one SELECT."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from boxwood.errors import BoxwoodError
from boxwood.exports.deployable import TIE_SCALE, Deployable, deployable
from boxwood.exports.sql_blending import SUM, Blend
from boxwood.exports.sql_conditions import Conditions
from boxwood.exports.sql_dialects import Dialect, dialect_named, double, in_pairs, number
from boxwood.exports.sql_names import Names
from boxwood.runtime.arrays import Array, Floats
from boxwood.tree.predicates import Cascade, Within, cascade_of
from boxwood.tree.structure import Tree


def export_sql(
    model: Any,
    table: str | Sequence[str] = "data",
    dialect: str = "postgres",
    *,
    probabilities: bool = False,
    leaf: bool = False,
) -> str:
    """A SELECT of the table's columns and `prediction`; if asked, also `probability_<class>` and `leaf`.

    `table` is a name, with dots after a database or schema, or a tuple of such parts. It is quoted as it is, except
    that for Snowflake plain names are put in upper case unless the table's is given in double quotes.
    `dialect` is postgres, duckdb, sqlite, mysql, bigquery, snowflake, spark or tsql.
    """
    found = deployable(model, "SQL")
    if probabilities and not found.labels:
        raise BoxwoodError("A regression model has no probabilities.")
    if leaf and not found.is_plain_tree:
        raise BoxwoodError("In a forest or a C4.5 tree, a row does not end in one leaf. Export without leaf.")
    target = dialect_named(dialect)
    names = Names(target, found.schema, table)
    writer = _SqlWriter(found, Conditions(target, found.schema, names))
    columns = {"prediction": writer.prediction()}
    if probabilities:
        for label, mixture in zip(found.labels, np.eye(len(found.labels)), strict=True):
            columns[f"probability_{label}"] = writer.mean(mixture)
    if leaf:
        columns["leaf"] = writer.case(found.trees[0], np.arange(found.trees[0].node_count), str)
    query = _query(dict(zip(names.aliases(columns), columns.values(), strict=True)), writer.conditions)
    _check_length(len(query), target)
    return query


def _query(columns: dict[str, str], conditions: Conditions) -> str:
    """The table's own columns, and `columns` by their aliases."""
    dialect = conditions.dialect
    names = conditions.names
    readings = ",\n    ".join(f"{sql} AS {name}" for name, sql in conditions.readings.items())
    if readings and dialect.name == "sqlite":
        # It has no lateral join, but a subquery can see the row.
        columns = {alias: f"(SELECT {sql}\n  FROM (SELECT\n    {readings}\n  ))" for alias, sql in columns.items()}
    added = ",\n  ".join(f"{sql} AS {alias}" for alias, sql in columns.items())
    if not (readings and dialect.query_with_readings):
        return f"SELECT\n  *,\n  {added}\nFROM {names.table}\n"
    return dialect.query_with_readings.format(
        added=added, table=names.table, alias=names.table_alias, readings=readings, names=", ".join(conditions.readings)
    )


class _SqlWriter:
    def __init__(self, model: Deployable, conditions: Conditions) -> None:
        self.model = model
        self.conditions = conditions
        self.dialect = conditions.dialect
        self.labels = [self.dialect.literal(label) for label in model.labels]
        self.blend = Blend(model, conditions) if model.trees[0].blends_missing and model.trees[0].max_depth else None
        self.length = 0  # of the CASEs so far, so that a vast forest is refused before it fills the memory

    def prediction(self) -> str:
        model = self.model
        if not self.labels:
            return self.mean(np.ones(1))
        if len(self.labels) == 1:
            return self.labels[0]
        if len(model.trees) > 1:
            return self._best_label(lambda merits: self.mean(merits, nesting=1))
        [tree] = model.trees
        blended = None
        if blend := self.blend:
            blended = self._best_label(lambda merits: self.dialect.to_double(blend.value(model.values(tree) @ merits)))
        return self.case(tree, tree.decisions[:, 0], self.labels.__getitem__, blended=blended)

    def mean(self, mixture: Floats, nesting: int = 0) -> str:
        """Of the trees' values, mixed over the classes."""
        parts = []
        for tree in self.model.trees:
            values = self.model.values(tree) @ mixture
            blended = self.blend.value(values) if self.blend else None
            parts.append(self.dialect.to_double(self.case(tree, values, double, nesting, blended)))
        return parts[0] if len(parts) == 1 else f"({in_pairs(parts, SUM)} / {len(parts)})"

    def case(
        self, tree: Tree, answers: Array, write: Callable[[Any], str], nesting: int = 0, blended: str | None = None
    ) -> str:
        """The answer of the node where a row ends. A row with missing values gets `blended`, if that is given."""
        cascade = cascade_of(tree, answers)
        listed = answers.tolist()
        if cascade.nesting + nesting > self.dialect.max_case_nesting:
            raise BoxwoodError(
                f"This model needs more than the {self.dialect.max_case_nesting} nested CASEs that "
                f"{self.dialect.title} allows. Use a smaller model, or ONNX."
            )

        def written(part: Cascade, indent: str, first_steps: Sequence[str] = ()) -> str:
            inner = indent + "  "
            steps = list(first_steps)
            for test, below in part.steps:
                if blended and isinstance(test, Within) and test.is_only_missing:
                    continue
                condition = self.conditions.holds(self.model.resolved(test))
                steps.append(f"WHEN {condition} THEN {written(below, inner)}")
            otherwise = write(listed[part.node])
            return f"CASE{inner}{inner.join(steps)}{inner}ELSE {otherwise}{indent}END" if steps else otherwise

        first_steps = [f"WHEN {self.blend.any_missing()} THEN {blended}"] if self.blend else []
        sql = written(cascade, "\n  ", first_steps)
        self.length += len(sql)
        _check_length(self.length, self.dialect)
        return sql

    def _best_label(self, expected: Callable[[Floats], str]) -> str:
        """The first label of the highest expected merit. Each score is long, so it is written only once."""
        dialect = self.dialect
        labels = self.labels
        merits = self.model.merits

        def score(class_merits: Floats) -> str:
            return dialect.round.format(f"{expected(class_merits)} * {number(TIE_SCALE)}")

        if len(labels) == 2:
            return f"CASE WHEN {score(merits[:, 1] - merits[:, 0])} > 0 THEN {labels[1]} ELSE {labels[0]} END"
        scores = [score(class_merits) for class_merits in merits.T]
        if dialect.greatest is None:
            rows = ",\n  ".join(f"({sql}, {place}, {labels[place]})" for place, sql in enumerate(scores))
            ranked = f"(VALUES {rows}) AS scores (score, place, label) ORDER BY score DESC, place"
            return f"(SELECT TOP 1 label FROM {ranked})"
        # key = (score + TIE_SCALE) × classes + place, which is never negative. The greatest key's remainder is the best
        # label's place. Places count from the last label, so that the first wins a tie.
        count = len(labels)
        keys = [f"{sql} * {count} + {int(TIE_SCALE) * count + place}" for place, sql in enumerate(reversed(scores))]
        best_key = f"CAST({in_pairs(keys, dialect.greatest)} AS {dialect.big_integer})"
        best_place = dialect.modulo.format(best_key, count)
        if dialect.list_item:
            return dialect.list_item.format(", ".join(reversed(labels)), best_place)
        choices = "".join(f"\n  WHEN {place} THEN {label}" for place, label in enumerate(reversed(labels)))
        return f"CASE {best_place}{choices}\n  END"


def _check_length(length: int, dialect: Dialect) -> None:
    if length > dialect.max_query_length:
        raise BoxwoodError(
            f"The query would pass {dialect.max_query_length:,} characters, the most for {dialect.title}. "
            "Use a smaller model, or ONNX."
        )
