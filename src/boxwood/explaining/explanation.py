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
MOST_ROWS_SHOWN = 5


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
        lines = [f"Prediction: {printable(self.prediction)}"]
        lines += [f"  {step}" for step in self.path]
        if self.evidence:
            lines.append(f"  {self.evidence}")
        named = [
            (f"{printable(name)} = {self.cells[name]}", amount) for name, amount in self.contributions.items() if amount
        ]
        shown = named[:MOST_COLUMNS_SHOWN]
        if rest := named[MOST_COLUMNS_SHOWN:]:
            shown.append((f"{len(rest)} other columns", sum(amount for _, amount in rest)))
        lines += ["", f"Contributions to {self.subject} ({self.method}):", f"  {self.base:>11.4g}  on average"]
        lines += [f"  {amount:>+11.4g}  {name}" for name, amount in shown]
        lines.append(f"  {self.base + sum(self.contributions.values()):>11.4g}  for this row")
        return "\n".join(lines) + "\n"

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
        model = self.model
        schema = model.schema_
        prediction = plain_value(self.predictions[row])
        cells = self.table[[row]]
        amounts = self.contributions[row]
        base = self.base
        subject = "the prediction"
        if amounts.ndim > 1:
            slot = model.class_number(prediction)
            amounts = amounts[:, slot]
            base = base[slot]
            subject = f"the probability of {printable(prediction)}"
        order = np.argsort(-np.abs(amounts), kind="stable").tolist()
        leaf = int(route(model.tree_, cells)[0]) if isinstance(model, TreeModel) else None
        return RowExplanation(
            prediction=prediction,
            leaf=leaf,
            path=() if leaf is None else _path(model.tree_, schema, leaf, cells),
            evidence=None if leaf is None else figures_of(model).verdict(leaf),
            base=float(base),
            contributions={self.columns[column]: float(amounts[column]) for column in order},
            method=self.method,
            subject=subject,
            cells={self.columns[column]: describe_cell(cells[0, column], schema.column(column)) for column in order},
        )

    def __str__(self) -> str:
        rows = [f"Row {row}. {self[row]}" for row in range(min(len(self), MOST_ROWS_SHOWN))]
        if len(self) > MOST_ROWS_SHOWN:
            rows.append(f"… and {len(self) - MOST_ROWS_SHOWN:,} more rows.\n")
        return "\n".join(rows)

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
    trees = trees_of(model)
    schema = model.schema_
    if model.n_outputs_ > 1:
        raise BoxwoodError(f"explain takes a model of one output, and this one has {model.n_outputs_}.")
    table = model.dense_table(X)
    threads = thread_count(model.n_jobs)
    has_formulas = any(len(tree.terms.node) for tree in trees)
    add = _add_path_contributions if has_formulas else add_shapley_values
    contributions = np.zeros((len(table), schema.width, trees[0].max_n_classes))
    bases = [add(replace(tree), table, contributions, threads) for tree in trees]  # copies keep no cache
    base: Any = np.mean(bases, axis=0)
    contributions /= len(trees)
    if not trees[0].is_classifier:
        contributions = contributions[:, :, 0]
        base = float(base[0])
    return Explanation(
        contributions=contributions,
        base=base,
        method="path contributions" if has_formulas else "tree SHAP",
        columns=tuple(map(schema.name, range(schema.width))),
        predictions=model.predict(Encoded(table)),
        model=model,
        table=table,
    )


def _add_path_contributions(tree: Tree, table: Array, result: Floats, threads: int) -> Floats:
    """Each step's change in the answer is shared evenly among the columns that it asks about."""
    columns_of_node = _columns_by_node(tree)
    values = tree.value[:, 0]
    rows = np.arange(len(table))
    node = route(tree, table, n_jobs=threads)
    while (is_below_root := node > 0).any():
        rows = rows[is_below_root]
        node = node[is_below_root]
        parent = tree.parent[node]
        change = values[node] - values[parent]
        which, column = columns_of_node[parent].nonzero()
        n_columns = np.bincount(which)
        result[rows[which], column] += change[which] / n_columns[which, None]
        node = parent
    return values[0]  # type: ignore[no-any-return]


def _columns_by_node(tree: Tree) -> Any:
    """A sparse matrix, nodes by columns, that marks those that each split reads."""
    from scipy.sparse import csr_array

    nodes = np.concatenate((np.arange(tree.node_count), tree.terms.node, tree.terms.node))
    columns = np.concatenate((tree.feature, tree.terms.column, tree.terms.factor))
    is_real = columns >= 0
    ones = np.ones(np.count_nonzero(is_real))
    return csr_array((ones, (nodes[is_real], columns[is_real])), shape=(tree.node_count, tree.n_features)) > 0


def _path(tree: Tree, schema: Schema, end: int, cells: Array) -> tuple[str, ...]:
    """`cells` is the one row."""
    steps = []
    child = end
    node = end if tree.n_children[end] else int(tree.parent[end])  # a row can stay at a node that is split
    while node >= 0:
        test = dict(tests_at(tree, node))[child]
        values = ", ".join(
            f"{printable(schema.name(column))} = {describe_cell(cells[0, column], schema.column(column))}"
            for column in columns_in(test.subject)
        )
        if tree.blends_missing and np.isnan(cells[0, columns_in(test.subject)]).any():
            steps.append(f"{values}, so every branch counts; the heaviest is {describe_test(test, schema)}")
        elif child == node:
            steps.append(f"{values}, which no branch names")
        else:
            steps.append(f"{describe_test(test, schema)}  ({values})")
        child = node
        node = int(tree.parent[node])
    return tuple(reversed(steps))
