"""Slow and obviously right versions of what the kernels do."""

import itertools

import numpy as np

from boxwood.tree.conditions import InSet, branches


def loss(criterion, y, weight):
    """Weight × impurity, averaged over outputs."""
    if y.ndim == 2:
        return np.mean([loss(criterion, column, weight) for column in y.T])
    total = weight.sum()
    if criterion in ("gini", "entropy"):
        shares = np.array([weight[y == label].sum() for label in np.unique(y)]) / total
        return total * (1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares))
    if criterion == "absolute_error":
        return min(weight @ np.abs(y - centre) for centre in np.unique(y))
    mean = weight @ y / total
    if criterion == "squared_error":
        return weight @ (y - mean) ** 2
    return weight[y > 0] @ (y[y > 0] * np.log(y[y > 0] / mean)) if mean > 0 else np.inf


def all_splits(column, is_category):
    """Every way to part the rows by one column, as masks of the left side."""
    missing = np.isnan(column)
    values = np.unique(column[~missing])
    if is_category:
        subsets = (subset for size in range(len(values) + 1) for subset in itertools.combinations(values, size))
        sides = [np.isin(column, subset) for subset in subsets]
    else:
        sides = [column <= value for value in values]
    return sides + [side | missing for side in sides if missing.any()]


def best_split_loss(criterion, X, y, weight, categories=(), min_leaf=1):
    losses = [
        loss(criterion, y[left], weight[left]) + loss(criterion, y[~left], weight[~left])
        for index, column in enumerate(X.T)
        for left in all_splits(column, index in categories)
        if min(left.sum(), (~left).sum()) >= min_leaf
    ]
    return min(losses, default=np.inf)


def route(tree, row):
    """The node where an encoded row ends, by the conditions as people are shown them."""
    node = 0
    while choices := branches(tree, node):
        taken = [branch for branch in choices if holds(branch.condition, row)]
        taken = taken or [branch for branch in choices if branch.takes_missing]
        if not taken:
            break
        [branch] = taken
        node = branch.child
    return node


def holds(condition, row):
    if isinstance(condition, InSet):
        return row[condition.column] in condition.codes
    if isinstance(condition.subject, int):
        value = row[condition.subject]
    else:
        value = sum(np.prod([term.coefficient, *row[list(term.columns)]]) for term in condition.subject)
    return (condition.above is None or value > condition.above) and (
        condition.up_to is None or value <= condition.up_to
    )


def same_partition(first, second):
    """Whether two labellings group the rows alike."""
    pairs = set(zip(first, second, strict=True))
    return len(pairs) == len(set(first)) == len(set(second))


def assert_same_tree(first, second):
    for name in ("first_child", "feature", "threshold", "missing_child"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)
    np.testing.assert_array_equal(first.levels, second.levels)
    np.testing.assert_allclose(first.value, second.value, rtol=1e-9, atol=1e-12)
