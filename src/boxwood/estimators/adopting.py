"""`from_sklearn`: a fitted scikit-learn tree or forest as a Boxwood model that answers the same."""

from typing import Any

import numpy as np

from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError
from boxwood.estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor
from boxwood.estimators.forest import RandomForestClassifier, RandomForestRegressor
from boxwood.runtime.arrays import Floats, Ints
from boxwood.tree.build import (
    BinarySplit,
    NodeArrays,
    build_tree,
    first_children,
    leaf_nodes,
    set_split,
    set_statistics,
)
from boxwood.tree.structure import ClassTotals, Tree


def from_sklearn(estimator: Any) -> Any:
    """Takes decision trees, extra trees, and forests of either."""
    from sklearn import ensemble, tree
    from sklearn.base import is_classifier
    from sklearn.utils.validation import check_is_fitted

    forests = (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )
    if not isinstance(estimator, (tree.BaseDecisionTree, *forests)):
        raise BoxwoodError(f"from_sklearn takes scikit-learn's trees and forests, not a {type(estimator).__name__}.")
    check_is_fitted(estimator)
    if getattr(estimator, "is_categorical_", None) is not None:
        raise BoxwoodError("from_sklearn cannot read splits on categorical_features. Fit a Boxwood model instead.")
    is_forest = isinstance(estimator, forests)
    classifies = is_classifier(estimator)
    model: Any
    if is_forest:
        model = RandomForestClassifier() if classifies else RandomForestRegressor()
    else:
        model = DecisionTreeClassifier() if classifies else DecisionTreeRegressor()
    parts = estimator.estimators_ if is_forest else [estimator]
    given = {**estimator.get_params(), "splitter": parts[0].splitter, "max_bins": None}
    model.set_params(
        **{name: value for name, value in given.items() if name in model.get_params() and not callable(value)}
    )
    names = getattr(estimator, "feature_names_in_", None)
    schema = Schema(estimator.n_features_in_, None if names is None else tuple(names.tolist()))
    classes = []
    if classifies:
        classes = list(estimator.classes_) if estimator.n_outputs_ > 1 else [estimator.classes_]
    trees = [_converted(part, classifies, schema.width) for part in parts]
    return model.restore(trees, {"seeds": np.zeros(len(trees), np.int64)}, schema, classes)


def _converted(estimator: Any, classifies: bool, width: int) -> Tree:
    source = estimator.tree_
    order = _level_order(source.children_left, source.children_right)
    nodes = _nodes_of(source, order)
    values = source.value[order].reshape(len(order), -1)
    if not classifies:
        return build_tree(nodes, width, None, estimates=values)

    n_classes = np.array(source.n_classes, np.intp)
    is_leaf = nodes.n_children == 0
    totals = values * np.where(is_leaf, nodes.weighted_n_node_samples, 0.0)[:, None]
    class_weight = None
    if estimator.class_weight and len(n_classes) == 1:
        class_weight = _class_weights(totals[is_leaf], nodes.n_node_samples[is_leaf])
    node, slot = np.nonzero(totals)
    counts = totals[node, slot] / (1.0 if class_weight is None else class_weight[slot])
    is_nearly_whole = np.abs(counts - counts.round()) < 1e-9 * counts
    counts = np.where(is_nearly_whole, counts.round(), counts)
    return build_tree(
        nodes,
        width,
        n_classes,
        estimates=None if estimator.monotonic_cst is None else values,
        class_totals=ClassTotals(node=node.astype(np.int32), slot=slot.astype(np.int32), weight=counts),
        class_weight=class_weight,
    )


def _level_order(left: Ints, right: Ints) -> Ints:
    """scikit-learn's siblings are not neighbours, as a `Tree`'s must be."""
    levels: list[Ints] = [np.zeros(1, np.intp)]
    while len(levels[-1]):
        inner = levels[-1][left[levels[-1]] >= 0]
        levels.append(np.column_stack((left[inner], right[inner])).ravel())
    return np.concatenate(levels)


def _nodes_of(source: Any, order: Ints) -> NodeArrays:
    is_inner = source.children_left[order] >= 0
    inner = order[is_inner]
    nodes = leaf_nodes(len(order))
    split = BinarySplit(
        feature=source.feature[inner],
        threshold=_boundaries(source.threshold[inner]),
        first_child=first_children(np.where(is_inner, 2, 0))[is_inner],
        missing_child=np.where(source.missing_go_to_left[inner], 0, 1),
    )
    set_split(nodes, is_inner, split)
    # scikit-learn does not record whether a node saw missing values. Only a split on missingness shows it.
    nodes.saw_missing[is_inner] = np.isinf(source.threshold[inner])
    weight = source.weighted_n_node_samples[order]
    set_statistics(nodes, slice(None), source.n_node_samples[order], weight, source.impurity[order])
    return nodes


def _boundaries(thresholds: Floats) -> Floats:
    """scikit-learn rounds a value to float32 before comparing. This is the greatest float64 that still goes left."""
    with np.errstate(over="ignore", invalid="ignore"):
        near = thresholds.astype(np.float32)
        below = np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)
        middle = below.astype(np.float64) / 2 + np.nextafter(below, np.float32(np.inf)).astype(np.float64) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def _class_weights(totals: Floats, rows: Ints) -> Floats | None:
    """scikit-learn keeps only weighted totals. The weights are those under which every leaf's add up to its rows."""
    inverse, _, rank, _ = np.linalg.lstsq(totals, rows.astype(np.float64))
    if rank == totals.shape[1] and inverse.min() > 0 and np.allclose(totals @ inverse, rows):
        return np.asarray(1 / inverse)
    return None
