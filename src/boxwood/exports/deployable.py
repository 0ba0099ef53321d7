"""What SQL, Python and ONNX exports need to know of a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxwood.data.schema import Schema, Value
from boxwood.data.targets import cost_matrix
from boxwood.errors import BoxwoodError
from boxwood.estimators.base import trees_of
from boxwood.runtime.arrays import Floats, Ints
from boxwood.tree.conditions import Term
from boxwood.tree.predicates import Test, Within, as_categories
from boxwood.tree.structure import Tree

# Scores are multiplied by this and rounded, so that classes which `predict` takes as tied are tied.
TIE_SCALE = 1e11


@dataclass(frozen=True)
class Deployable:
    trees: list[Tree]
    schema: Schema
    labels: list[Value]  # empty for regression
    merits: Floats  # true class by predicted class: the class with the highest expected merit is predicted

    @property
    def is_plain_tree(self) -> bool:
        """Whether each row ends in one node."""
        return len(self.trees) == 1 and not self.trees[0].blends_missing

    @property
    def used_columns(self) -> Ints:
        return np.unique(np.concatenate([tree.used_columns for tree in self.trees]))

    def values(self, tree: Tree) -> Floats:
        """Nodes by classes, or by the one amount."""
        return replace(tree).value[:, 0]  # of a copy, so that a forest does not keep them all

    def resolved(self, test: Test) -> Test:
        """A threshold on categories that have an order becomes a list of them."""
        if (
            isinstance(test, Within)
            and isinstance(test.subject, int)
            and (levels := self.schema.column(test.subject).levels)
        ):
            return as_categories(test, len(levels))
        return test


def deployable(model: Any, target: str) -> Deployable:
    trees = trees_of(model)
    if model.n_outputs_ > 1:
        raise BoxwoodError(f"The {target} export holds one output, and this model has {model.n_outputs_}.")
    classes = model.classes_by_output()
    labels = model.plain_labels()
    costs = cost_matrix(model.costs, classes) if classes and len(trees) > 1 else trees[0].costs
    merits = np.eye(len(labels)) if costs is None else -costs / (costs.max() or 1.0)
    return Deployable(trees, model.schema_, labels, merits)


def written_sum(terms: tuple[Term, ...], operand: Callable[[int], str], number: Callable[[float], str]) -> str:
    """In the notation that SQL and Python share, which computes in the same order as `predict`."""

    def factor(column: int, origin: float) -> str:
        return f"({operand(column)} - {number(origin)})" if origin else operand(column)

    return " + ".join(
        " * ".join([number(term.coefficient), *map(factor, term.columns, term.origins)]) for term in terms
    )


def blend_shares(tree: Tree) -> list[float]:
    """The part of a row with a missing value that goes to each node from its parent."""
    weight = tree.weighted_n_node_samples
    return (weight / weight[np.maximum(tree.parent, 0)]).tolist()  # type: ignore[no-any-return]
