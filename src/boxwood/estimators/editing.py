"""Functions that take a fitted model and return a changed one."""

import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from boxwood.errors import BoxwoodError
from boxwood.estimators.base import TreeModel, fitted_tree
from boxwood.estimators.parameters import PARAMETERS, check_value, words
from boxwood.pruning.methods import METHODS
from boxwood.tree.structure import Tree

Model = TypeVar("Model", bound=TreeModel)
METHOD_OF_OPTION = {"cv": "cost_complexity", "rule": "cost_complexity", "confidence": "pessimistic"}


def edited(model: Model, tree: Tree) -> Model:
    """A copy of the model with a tree that its own `fit` would not give."""
    changed = copy.copy(model).adopt(tree, model.schema_, model.classes_by_output())
    changed.is_edited_ = True
    return changed


def collapse(model: Model, node: int) -> Model:
    """A copy in which `node` is a leaf, with the counts and prediction of all its rows. Nodes are numbered anew."""
    tree = fitted_tree(model)
    if not (isinstance(node, Integral) and 0 <= int(node) < tree.node_count):
        raise BoxwoodError(f"There is no node {node!r}: they are numbered from 0 to {tree.node_count - 1}.")
    return edited(model, replace(tree.collapsed(np.arange(tree.node_count) == node), size_curve=None))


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
    "pessimistic" (at `confidence`) and "merge_leaves" need no rows. For a model fitted with uneven weights, give
    "pessimistic" the training rows and `sample_weight`, so that it knows their effective number.
    Options default to the model's own.
    """
    tree = fitted_tree(model)
    check_value("method", method, (words(*METHODS),), "prune")
    options = {"cv": cv, "rule": rule, "confidence": confidence}
    options = {name: value for name, value in options.items() if value is not None}
    for name, value in options.items():
        check_value(name, value, PARAMETERS["pruning_rule" if name == "rule" else name], "prune")
        if method != METHOD_OF_OPTION[name]:
            raise BoxwoodError(f"{name} applies to method={METHOD_OF_OPTION[name]!r}, not {method!r}. Leave it out.")
    sample = None
    learner = None
    threads = 1
    if method in ("cost_complexity", "reduced_error") or (method == "pessimistic" and sample_weight is not None):
        if X is None or y is None:
            raise BoxwoodError(f"prune needs X and y for method={method!r}.")
        sample, n_rows = model.sample_for(X, y, sample_weight)
        threads = model.threads_for(sample)
        if method == "cost_complexity":
            learner = model.learner(sample, n_rows, threads, reusable=True)
        if method == "pessimistic" and not np.isclose(sample.weights().sum(), tree.sample_weight[0], atol=0):
            raise BoxwoodError("Pessimistic pruning takes only the rows and sample_weight that the tree was grown on.")
    pruning = replace(model.pruning_options(), method=method, **options)
    smaller = pruning.apply(replace(tree, size_curve=None), learner, sample, threads)
    if model.is_edited_:  # the folds' trees lack the edit, so their errors are not this tree's
        smaller = replace(smaller, size_curve=None)
    return edited(model, smaller)
