"""`export_sql`: a tree or forest as one SELECT."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from boxwood.errors import BoxwoodError
from boxwood.exports.deployable import TIE_SCALE, Deployable, blend_shares, deployable
from boxwood.exports.sql_dialects import Dialect, number
from boxwood.runtime.arrays import Array, Floats
from boxwood.tree.predicates import Cascade, cascade_of, tests_at
from boxwood.tree.structure import Tree

MOST_NESTING = {"tsql": 10}
DEEPEST_BLEND = 200
MOST_CHARACTERS = 200_000_000


def export_sql(
    model: Any,
    table: str | Sequence[str] = "data",
    dialect: str = "postgres",
    *,
    probabilities: bool = False,
    leaf: bool = False,
) -> str:
    """A SELECT of the table's columns and `prediction`; if asked, also `probability_<class>` and `leaf`.

    `table` is a name, with dots after a database or schema, or a tuple of such parts. It is quoted as it is.
    `dialect` is postgres, duckdb, sqlite, mysql, bigquery, snowflake, spark or tsql.
    """
    found = deployable(model, "SQL")
    writer = _Writer(found, Dialect(dialect, found.schema))
    columns = {"prediction": writer.prediction()}
    if probabilities and not found.labels:
        raise BoxwoodError("A regression model has no probabilities.")
    for slot, label in enumerate(found.labels if probabilities else ()):
        columns[f"probability_{label}"] = writer.mean(np.eye(len(found.labels))[slot])
    if leaf and not found.is_plain_tree:
        raise BoxwoodError("In a forest or a C4.5 tree, a row does not end in one leaf. Export without leaf.")
    if leaf:
        columns["leaf"] = writer.case(found.trees[0], np.arange(found.trees[0].node_count), str)
    source = ".".join(map(writer.dialect.identifier, table.split(".") if isinstance(table, str) else table))
    added = ",\n  ".join(f"{text} AS {writer.dialect.identifier(name)}" for name, text in columns.items())
    return f"SELECT\n  *,\n  {added}\nFROM {source}\n"


class _Writer:
    def __init__(self, model: Deployable, dialect: Dialect) -> None:
        self.model, self.dialect, self.room = model, dialect, MOST_CHARACTERS

    def prediction(self) -> str:
        model, labels = self.model, [self.dialect.value(label) for label in self.model.labels]
        if len(labels) <= 1:
            return labels[0] if labels else self.mean(np.ones(1))
        if model.is_plain_tree:
            return self.case(model.trees[0], model.trees[0].decisions[:, 0], labels.__getitem__)

        def score(merits: Floats) -> str:
            rounded = f"{self.mean(merits, nesting=1)} * {number(TIE_SCALE)}"
            return f"ROUND({rounded}{'' if self.dialect.name == 'postgres' else ', 0'})"

        if len(labels) == 2:
            lead = score(model.merits[:, 1] - model.merits[:, 0])
            return f"CASE WHEN {lead} > 0 THEN {labels[1]} ELSE {labels[0]} END"
        scores = [score(merits) for merits in model.merits.T]
        greatest = "MAX" if self.dialect.name == "sqlite" else "GREATEST"
        choices = "".join(f"\n  WHEN {text} THEN {label}" for text, label in zip(scores[:-1], labels, strict=False))
        return f"CASE {_in_pairs(scores, greatest + '({}, {})')}{choices}\n  ELSE {labels[-1]} END"

    def mean(self, mixture: Floats, nesting: int = 0) -> str:
        """Of the trees' values, mixed over the classes."""
        trees, double, parts = self.model.trees, self.dialect.double, []
        for tree in trees:
            values = self.model.values(tree) @ mixture
            text = self._blend(tree, values) if tree.blends_missing else self.case(tree, values, _double, nesting)
            parts.append(f"CAST({text} AS {double})")
        return parts[0] if len(parts) == 1 else f"({_in_pairs(parts, '({} + {})')} / {len(parts)})"

    def case(self, tree: Tree, answers: Array, write: Callable[[Any], str], nesting: int = 0) -> str:
        cascade, listed = cascade_of(tree, answers), answers.tolist()
        if cascade.nesting + nesting > (most := MOST_NESTING.get(self.dialect.name, 10**9)):
            raise BoxwoodError(f"This model needs more than the {most} nested CASEs that {self.dialect.name} allows.")

        def written(part: Cascade, indent: str) -> str:
            if not part.steps:
                return write(listed[part.node])
            inner = indent + "  "
            steps = "".join(
                f"{inner}WHEN {self.dialect.test(self.model.resolved(test))} THEN {written(below, inner)}"
                for test, below in part.steps
            )
            return f"CASE{steps}{inner}ELSE {write(listed[part.node])}{indent}END"

        return self._counted(written(cascade, "\n  "))

    def _blend(self, tree: Tree, values: Floats) -> str:
        """The sum, over the nodes where rows end, of the value times the part of the row that gets there."""
        if tree.max_depth > DEEPEST_BLEND:
            raise BoxwoodError(
                f"SQL can blend missing values in a tree up to {DEEPEST_BLEND} levels deep, not {tree.max_depth}."
            )
        shares, terms, pending = blend_shares(tree), [], [(0, "", False)]
        while pending:
            node, factors, stays = pending.pop()
            if stays or not tree.n_children[node]:
                terms += [self._counted(f"\n  {_double(values[node])}{factors}")] * bool(values[node])
                continue
            for child, test in tests_at(tree, node):
                missing, share = self.dialect.is_missing(test.subject), shares[child] * (child != node)
                holds = self.dialect.test(self.model.resolved(test))
                factor = f"CASE WHEN {missing} THEN {_double(share)} WHEN {holds} THEN 1 ELSE 0 END"
                pending.append((child, f"{factors} * {factor}", child == node))
        return _in_pairs(terms or ["0"], "({} + {})")

    def _counted(self, text: str) -> str:
        self.room -= len(text)
        if self.room < 0:
            raise BoxwoodError(f"The query would pass {MOST_CHARACTERS:,} characters. Use a smaller model, or ONNX.")
        return text


def _double(value: float) -> str:
    """A value to compute with: a decimal would be rounded to the scale of the others."""
    text = number(value)
    return text if "e" in text or value in (0, 1) else f"{value}e0"


def _in_pairs(parts: list[str], pattern: str) -> str:
    """Engines limit how deep an expression is, and a plain chain would be as deep as it is long."""
    while len(parts) > 1:
        parts = [
            pattern.format(*parts[at : at + 2]) if at + 1 < len(parts) else parts[at] for at in range(0, len(parts), 2)
        ]
    return parts[0]
