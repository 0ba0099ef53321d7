"""`oob_importance`: how much a forest's trees need each column, on rows that they did not see."""

from typing import Any

import numpy as np

from boxwood.data.sample import Sample
from boxwood.errors import BoxwoodError
from boxwood.estimators.forest import ForestModel
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.threads import map_tasks, thread_count
from boxwood.tree.routing import route
from boxwood.tree.structure import ClassTotals, Tree

TREES_CHECKED = 20  # each notices two swapped rows about half the time


def oob_importance(model: ForestModel, X: Any, y: Any, sample_weight: Any = None) -> Floats:
    """Per column, the mean rise in a tree's out-of-bag error when that column is shuffled (Breiman 2001).

    The error is the share of mistakes, or the squared error. Give the training rows, in their order.
    A column that only lets trees memorise, such as an ID, scores about 0.
    """
    if not isinstance(model, ForestModel) or not model.bootstrap:
        raise BoxwoodError("oob_importance needs a Boxwood forest with bootstrap=True.")
    model.check_fitted()
    sample, n_rows = model.sample_for(X, y, sample_weight)
    if not isinstance(sample.table, np.ndarray):
        raise BoxwoodError("oob_importance does not take sparse input. Pass X.toarray().")
    bags = model.bags_of(sample)
    # A category column is ordered by all rows' targets, so only its cross-fitted cells are new to a tree.
    as_trained = model.training_sample(X, y, sample_weight)[0]
    first_counts = bags.counts(int(model.seeds_[0]))
    # A forest from an older model file learnt from the cells as given.
    if _grew_from(model.forest_.trees[0], as_trained, first_counts, model.predicts_median()):
        sample = as_trained

    def rises(_: int, number: int) -> Floats:
        tree = model.forest_.trees[number]
        seed = int(model.seeds_[number])
        counts = bags.counts(seed)
        if number < TREES_CHECKED and not _grew_from(tree, sample, counts, model.predicts_median()):
            raise BoxwoodError(
                f"These {n_rows:,} rows are not the ones that the forest was fitted to. "
                "Give the training rows in their order, with their labels and weights."
            )
        return _error_rises(tree, sample, np.flatnonzero(counts == 0), seed)

    by_tree = np.array(map_tasks(rises, range(len(model.seeds_)), thread_count(model.n_jobs)))
    counting = by_tree[~np.isnan(by_tree[:, 0])]
    return np.asarray(counting.mean(axis=0) if len(counting) else by_tree[0])


def _error_rises(tree: Tree, sample: Sample, rows: Ints, seed: int) -> Floats:
    """By column, on the tree's out-of-bag rows. All are NaN if it has none."""
    if not len(rows):
        return np.full(tree.n_features, np.nan)
    table = np.asfortranarray(sample.table[rows])
    truth = sample.target[rows]
    weight = sample.weights()[rows]
    answers = tree.decisions if tree.is_classifier else tree.value[:, :, 0]

    def error() -> float:
        predicted = route(tree, table, answers)
        losses = predicted != truth if tree.is_classifier else (predicted - truth) ** 2
        return float(np.average(losses.mean(axis=1), weights=weight))

    unshuffled_error = error()
    shuffled = np.random.RandomState(seed).permutation(len(rows))
    rises = np.zeros(tree.n_features)
    for column in tree.used_columns:
        original = table[:, column].copy()
        table[:, column] = original[shuffled]
        rises[column] = error() - unshuffled_error
        table[:, column] = original
    return rises


def _grew_from(tree: Tree, sample: Sample, counts: Floats, predicts_median: bool) -> bool:
    """Whether the rows drawn that many times give the tree's own totals. Rows in another order do not."""
    drawn = np.flatnonzero(counts)
    leaf = route(tree, sample.table[drawn])
    target = sample.target[drawn]
    times = counts[drawn]
    if tree.is_classifier:
        slot = target + np.arange(tree.n_outputs) * tree.max_n_classes
        n_outputs = tree.n_outputs
        found = ClassTotals(node=leaf.repeat(n_outputs), slot=slot.ravel(), weight=times.repeat(n_outputs)).merged()
        own = tree.class_totals
        is_alike = np.array_equal(found.node, own.node) and np.array_equal(found.slot, own.slot)
        return is_alike and np.allclose(found.weight, own.weight)
    is_leaf = tree.n_children == 0
    if not np.allclose(np.bincount(leaf, times, tree.node_count)[is_leaf], tree.sample_weight[is_leaf]):
        return False
    errors = target - tree.value[0, :, 0]
    mean_error = np.average(np.abs(errors), axis=0, weights=times)
    if predicts_median:
        return bool(np.isclose(mean_error.mean(), tree.impurity[0], rtol=1e-6, atol=0))
    tolerance = 1e-9 * mean_error + 1e-12 * np.abs(target).max(axis=0)
    return bool((np.abs(np.average(errors, axis=0, weights=times)) <= tolerance).all())
