"""`counterfactuals`: the least change to a row that gives another decision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxwood.data.columns import decode_value
from boxwood.data.encoding import Encoded
from boxwood.data.schema import Schema, Value, plain_value
from boxwood.errors import BoxwoodError
from boxwood.estimators.base import fitted_tree
from boxwood.explaining.moving import Mover, changed_columns
from boxwood.exports.wording import describe_cell, printable
from boxwood.runtime.arrays import Floats
from boxwood.tree.predicates import paths_to_leaves


@dataclass(frozen=True)
class Counterfactual:
    changes: dict[Value, Any]  # the new values, by column
    prediction: Value
    leaf: int
    size: float  # 1 for a new category or a filled gap; for a number, the change over the spread of its thresholds
    description: str

    def __str__(self) -> str:
        return self.description


def counterfactuals(
    model: Any, X: Any, *, target: Any = None, locked: Sequence[Any] = (), n: int = 1
) -> list[list[Counterfactual]]:
    """For each row, up to `n` ways to another decision: those that change the fewest columns, and those least.

    `target` is the class to reach, by default any other; for regression, the range (low, high), where None is open.
    `locked` columns do not change. A row's list is empty if there is no way, or if it is at the target already.
    """
    tree = fitted_tree(model)
    schema = model.schema_
    if tree.n_outputs > 1:
        raise BoxwoodError(f"counterfactuals takes a model of one output, and this one has {tree.n_outputs}.")
    is_wanted = _target_test(model, target)
    table = model.dense_table(X).astype(np.float64)
    fixed = {schema.place_of(column) for column in ([locked] if isinstance(locked, str) else locked)}
    mover = Mover(tree, schema, fixed)
    paths = paths_to_leaves(tree)
    answers = model.classes_[tree.decisions[:, 0]] if tree.is_classifier else tree.value[:, 0, 0]

    def ways_for(row: Floats, own: Value) -> list[Counterfactual]:
        if is_wanted(own, own):
            return []
        leaves = [leaf for leaf in paths if is_wanted(plain_value(answers[leaf]), own)]
        moved = {leaf: new for leaf in leaves if (new := mover.moved(row, paths[leaf])) is not None}
        if not moved:
            return []
        checked = map(plain_value, model.predict(Encoded(np.array([*moved.values()]))))
        ways = [
            _counterfactual(schema, row, new, answer, leaf, mover.size(row, new))
            for (leaf, new), answer in zip(moved.items(), checked, strict=True)
            if is_wanted(answer, own)
        ]
        return sorted(ways, key=lambda way: (len(way.changes), way.size))[:n]

    return list(map(ways_for, table, map(plain_value, model.predict(Encoded(table)))))


def _counterfactual(schema: Schema, row: Floats, new: Floats, answer: Value, leaf: int, size: float) -> Counterfactual:
    changes = {}
    steps = []
    for index in changed_columns(row, new):
        name = schema.name(index)
        column = schema.column(index)
        changes[name] = decode_value(new[index], column)
        steps.append(f"{printable(name)}: {describe_cell(row[index], column)} → {describe_cell(new[index], column)}")
    description = f"{'; '.join(steps)} gives {printable(answer)}"
    return Counterfactual(changes=changes, prediction=answer, leaf=leaf, size=size, description=description)


def _target_test(model: Any, target: Any) -> Any:
    """A test of an answer, given the row's present one."""
    if model.tree_.is_classifier:
        if target is not None:
            model.class_number(target)
        return lambda answer, own: answer != own if target is None else answer == plain_value(target)
    if np.shape(target) != (2,):
        raise BoxwoodError("For regression, give the range to reach as target=(low, high), with None for no limit.")
    low = -math.inf if target[0] is None else target[0]
    high = math.inf if target[1] is None else target[1]
    return lambda answer, _: low <= answer <= high
