"""`explain`: why each row got its prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxwood.data.encoding import Encoded
from boxwood.data.schema import Schema, Value, plain_value
from boxwood.errors import BoxwoodError
from boxwood.estimators.base import TreeModel, trees_of
from boxwood.exports.figures import figures_of
from boxwood.exports.wording import describe_cell, describe_test, printable
from boxwood.runtime.arrays import Array, Floats
from boxwood.runtime.threads import thread_count
from boxwood.tree.predicates import columns_in, tests_at
from boxwood.tree.routing import route
from boxwood.tree.shapley import add_shapley_values
from boxwood.tree.structure import Tree

MOST_COLUMNS_SHOWN = 10


@dataclass(frozen=True, repr=False)
class RowExplanation:
    """For a classifier, `base` and `contributions` are of the predicted class's probability."""

    prediction: Value
    leaf: int | None  # None for a forest, as are the path and the evidence
    path: tuple[str, ...]
    evidence: str | None
    base: float
    contributions: dict[Value, float]  # the largest first
    method: str
    subject: str  # what the contributions add up to
    cells: dict[Value, str]

    def __str__(self) -> str:
        lines = [
            f"Prediction: {printable(self.prediction)}",
            *(f"  {step}" for step in self.path),
            *[f"  {self.evidence}"] * bool(self.evidence),
        ]
        named = [
            (f"{printable(name)} = {self.cells[name]}", amount) for name, amount in self.contributions.items() if amount
        ]
        shown, rest = named[:MOST_COLUMNS_SHOWN], named[MOST_COLUMNS_SHOWN:]
        shown += [(f"{len(rest)} other columns", sum(amount for _, amount in rest))] * bool(rest)
        lines += ["", f"Contributions to {self.subject} ({self.method}):", f"  {self.base:>11.4g}  on average"]
        lines += [f"  {amount:>+11.4g}  {name}" for name, amount in shown]
        return "\n".join([*lines, f"  {self.base + sum(self.contributions.values()):>11.4g}  for this row"]) + "\n"

    __repr__ = __str__


@dataclass(frozen=True, repr=False)
class Explanation(Sequence[RowExplanation]):
    """`base` plus a row's `contributions` is its prediction or, for a classifier, its probabilities."""

    contributions: Floats  # rows by columns, and by classes for a classifier
    base: Any
    method: str  # "tree SHAP", or "path contributions" for a model with formulas
    columns: tuple[Value, ...]
    predictions: Array
    model: Any
    table: Array

    def __len__(self) -> int:
        return len(self.predictions)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return replace(
                self, contributions=self.contributions[row], predictions=self.predictions[row], table=self.table[row]
            )
        model, prediction, amounts, base = (
            self.model,
            plain_value(self.predictions[row]),
            self.contributions[row],
            self.base,
        )
        subject, schema, cells = "the prediction", self.model.schema_, self.table[[row]]
        if amounts.ndim > 1:
            slot = model.class_number(prediction)
            amounts, base, subject = amounts[:, slot], base[slot], f"the probability of {printable(prediction)}"
        order = np.argsort(-np.abs(amounts), kind="stable").tolist()
        leaf = int(route(model.tree_, cells)[0]) if isinstance(model, TreeModel) else None
        return RowExplanation(
            prediction,
            leaf,
            () if leaf is None else _path(model.tree_, schema, leaf, cells),
            None if leaf is None else figures_of(model).verdict(leaf),
            float(base),
            {self.columns[column]: float(amounts[column]) for column in order},
            self.method,
            subject,
            {self.columns[column]: describe_cell(cells[0, column], schema.column(column)) for column in order},
        )

    def __str__(self) -> str:
        rows = [f"Row {row}. {self[row]}" for row in range(min(len(self), 5))]
        return "\n".join(rows + [f"… and {len(self) - len(rows):,} more rows.\n"] * (len(self) > len(rows)))

    __repr__ = __str__

    def to_frame(self, label: Any = None) -> Any:
        """A column of contributions per column. For a classifier they are toward `label`: by default the last class."""
        import polars as pl

        amounts = self.contributions
        if amounts.ndim > 2:
            amounts = amounts[:, :, -1 if label is None else self.model.class_number(label)]
        return pl.DataFrame(amounts, [str(name) for name in self.columns], orient="row")


def explain(model: Any, X: Any) -> Explanation:
    """Each row's path and evidence, and what each column added to its prediction. Takes a tree or a forest."""
    trees, schema = trees_of(model), model.schema_
    if model.n_outputs_ > 1:
        raise BoxwoodError(f"explain takes a model of one output, and this one has {model.n_outputs_}.")
    table, threads = model.dense_table(X), thread_count(model.n_jobs)
    has_formulas = any(len(tree.terms.node) for tree in trees)
    add = _add_path_contributions if has_formulas else add_shapley_values
    contributions = np.zeros((len(table), schema.width, trees[0].max_n_classes))
    bases = [add(replace(tree), table, contributions, threads) for tree in trees]  # copies keep no cache
    base: Any = np.mean(bases, axis=0)
    contributions /= len(trees)
    if not trees[0].is_classifier:
        contributions, base = contributions[:, :, 0], float(base[0])
    method, names = "path contributions" if has_formulas else "tree SHAP", tuple(map(schema.name, range(schema.width)))
    return Explanation(contributions, base, method, names, model.predict(Encoded(table)), model, table)


def _add_path_contributions(tree: Tree, table: Array, result: Floats, threads: int) -> Floats:
    """Each step's change in the answer is shared evenly among the columns that it asks about."""
    from scipy.sparse import csr_array

    nodes = np.concatenate((np.arange(tree.node_count), tree.terms.node, tree.terms.node))
    columns = np.concatenate((tree.feature, tree.terms.column, tree.terms.factor))
    asks = (
        csr_array(
            (np.ones(np.count_nonzero(columns >= 0)), (nodes[columns >= 0], columns[columns >= 0])),
            (tree.node_count, tree.n_features),
        )
        > 0
    )
    values, rows, node = tree.value[:, 0], np.arange(len(table)), route(tree, table, n_jobs=threads)
    while (node > 0).any():
        rows, node = rows[node > 0], node[node > 0]
        parent = tree.parent[node]
        which, column = asks[parent].nonzero()
        result[rows[which], column] += (values[node] - values[parent])[which] / np.bincount(which)[which, None]
        node = parent
    return values[0]  # type: ignore[no-any-return]


def _path(tree: Tree, schema: Schema, end: int, cells: Array) -> tuple[str, ...]:
    """`cells` is the one row."""
    steps, child, node = [], end, end if tree.n_children[end] else int(tree.parent[end])
    while node >= 0:
        test = dict(tests_at(tree, node))[child]
        values = ", ".join(
            f"{printable(schema.name(column))} = {describe_cell(cells[0, column], schema.column(column))}"
            for column in columns_in(test.subject)
        )
        if tree.blends_missing and np.isnan(cells[0, columns_in(test.subject)]).any():
            steps.append(f"{values}, so every branch counts; the heaviest is {describe_test(test, schema)}")
        else:
            steps.append(
                f"{values}, which no branch names" if child == node else f"{describe_test(test, schema)}  ({values})"
            )
        child, node = node, int(tree.parent[node])
    return tuple(reversed(steps))
