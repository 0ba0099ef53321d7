"""Functions that take a fitted model and return a changed one."""

import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from boxwood.errors import BoxwoodError
from boxwood.estimators.base import TreeModel, fitted_tree
from boxwood.estimators.parameters import PARAMETERS, check_value, words
from boxwood.shaping.pruning import METHODS

Model = TypeVar("Model", bound=TreeModel)


def collapse(model: Model, node: int) -> Model:
    """A copy in which `node` is a leaf, with the counts and prediction of all its rows. Nodes are numbered anew."""
    tree = fitted_tree(model)
    if not (isinstance(node, Integral) and 0 <= int(node) < tree.node_count):
        raise BoxwoodError(f"There is no node {node!r}: they are numbered from 0 to {tree.node_count - 1}.")
    smaller = replace(tree.collapsed(np.arange(tree.node_count) == node), size_curve=None)
    return copy.copy(model).adopt(smaller, model.schema_, model.classes_by_output())


def prune(
    model: Model,
    X: Any = None,
    y: Any = None,
    method: str = "cost_complexity",
    *,
    sample_weight: Any = None,
    cv: Any = None,
    rule: str | None = None,
    confidence: float | None = None,
) -> Model:
    """A smaller copy of any fitted tree.

    "cost_complexity" needs the training rows, and chooses the size by `cv` and `rule` ("min" or "one_se").
    "reduced_error" cuts wherever the error on the given rows does not rise; they may be held out or not.
    "pessimistic" (at `confidence`) and "merge_leaves" need no rows. Options default to the model's own.
    """
    tree = fitted_tree(model)
    check_value("method", method, (words(*METHODS),), "prune")
    options = {"cv": cv, "rule": rule, "confidence": confidence}
    options = {name: value for name, value in options.items() if value is not None}
    for name, value in options.items():
        check_value(name, value, PARAMETERS["pruning_rule" if name == "rule" else name], "prune")
    sample, learner, threads = None, None, 1
    if method in ("cost_complexity", "reduced_error"):
        if X is None or y is None:
            raise BoxwoodError(f"prune needs X and y for method={method!r}.")
        sample, n_rows = model.sample_for(X, y, sample_weight)
        threads = model.threads_for(sample)
        if method == "cost_complexity":
            learner = model.learner(sample, n_rows, threads, reusable=True)
    smaller = replace(model.pruning_options(), method=method, **options).apply(tree, learner, sample, threads)
    return copy.copy(model).adopt(smaller, model.schema_, model.classes_by_output())
