"""`from_sklearn`: a fitted scikit-learn tree or forest as a Boxwood model that answers the same."""

from typing import Any

import numpy as np

from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError
from boxwood.estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor
from boxwood.estimators.forest import RandomForestClassifier, RandomForestRegressor
from boxwood.runtime.arrays import Floats, Ints
from boxwood.tree.structure import NO_COLUMN, NODE_ARRAYS, ClassTotals, Tree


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
    is_forest, classifies = isinstance(estimator, forests), is_classifier(estimator)
    kinds = (
        (RandomForestRegressor, RandomForestClassifier)
        if is_forest
        else (DecisionTreeRegressor, DecisionTreeClassifier)
    )
    model: Any = kinds[classifies]()
    parts = estimator.estimators_ if is_forest else [estimator]
    given = {**estimator.get_params(), "splitter": parts[0].splitter, "max_bins": None}
    model.set_params(
        **{name: value for name, value in given.items() if name in model.get_params() and not callable(value)}
    )
    names = getattr(estimator, "feature_names_in_", None)
    schema = Schema(estimator.n_features_in_, None if names is None else tuple(names.tolist()))
    classes = [] if not classifies else list(estimator.classes_) if estimator.n_outputs_ > 1 else [estimator.classes_]
    trees = [_converted(part, classifies, schema.width) for part in parts]
    return model.restore(trees, {"seeds": np.zeros(len(trees), np.int64)}, schema, classes)


def _converted(estimator: Any, classifies: bool, width: int) -> Tree:
    source, levels = estimator.tree_, [np.zeros(1, np.intp)]
    left, right = source.children_left, source.children_right
    while len(inner := levels[-1][left[levels[-1]] >= 0]):
        levels.append(np.column_stack((left[inner], right[inner])).ravel())
    order = np.concatenate(levels)
    splits, weight, value = left[order] >= 0, source.weighted_n_node_samples[order], source.value[order]
    arrays: dict[str, Any] = {
        "kind": splits,
        "first_child": (2 * np.cumsum(splits) - 1) * splits,
        "n_children": 2 * splits,
        "missing_child": splits & (source.missing_go_to_left[order] == 0),
        "saw_missing": splits & np.isinf(source.threshold[order]),
        "feature": np.where(splits, source.feature[order], NO_COLUMN),
        "threshold": np.where(splits, _boundaries(source.threshold[order]), NO_COLUMN),
        "n_node_samples": source.n_node_samples[order],
        "weighted_n_node_samples": weight,
        "impurity": source.impurity[order],
    }
    arrays = {name: arrays[name].astype(dtype) for name, dtype in NODE_ARRAYS.items()}
    flat, n_classes = value.reshape(len(order), -1), np.array(source.n_classes, np.intp)
    if not classifies:
        return Tree(width, n_classes, **arrays, estimates=flat)
    totals = flat * (weight * ~splits)[:, None]
    class_weight = (
        _class_weights(totals[~splits], arrays["n_node_samples"][~splits])
        if estimator.class_weight and len(n_classes) == 1
        else None
    )
    node, slot = np.nonzero(totals)
    counts = totals[node, slot] / (1.0 if class_weight is None else class_weight[slot])
    counts = np.where(np.abs(counts - counts.round()) < 1e-9 * counts, counts.round(), counts)
    estimates = None if estimator.monotonic_cst is None else flat
    own = ClassTotals(node.astype(np.int32), slot.astype(np.int32), counts)
    return Tree(width, n_classes, **arrays, estimates=estimates, class_totals=own, class_weight=class_weight)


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
    return (
        1 / inverse if rank == totals.shape[1] and inverse.min() > 0 and np.allclose(totals @ inverse, rows) else None
    )
