"""Filling in a tree's counts, predictions and impurities by sending its training rows down it."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Array, Floats
from boxwood.tree import walks
from boxwood.tree.blending import pieces_of
from boxwood.tree.routing import route
from boxwood.tree.structure import ClassTotals, Tree


def entropies(class_weights: Floats) -> Floats:
    """In bits, along the last axis."""
    shares = class_weights / class_weights.sum(axis=-1, keepdims=True)
    return cast(Floats, np.abs((shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1)))


def ginis(class_weights: Floats) -> Floats:
    shares = class_weights / class_weights.sum(axis=-1, keepdims=True)
    return cast(Floats, (shares * (1 - shares)).sum(axis=-1))


def weighed(tree: Tree, sample: Sample, growth_weight: Floats) -> Tree:
    at_ends = np.bincount(route(tree, sample.table), growth_weight, tree.node_count)
    return replace(tree, weighted_n_node_samples=summed_up(tree, at_ends))


def with_statistics(
    tree: Tree, sample: Sample, growth_weight: Floats, class_impurity: Callable[[Floats], Floats] = entropies
) -> Tree:
    """For one output. A regression tree's impurity is variance. The tree's node weights must be right already."""
    leaf, target = route(tree, sample.table), sample.target[:, 0]
    counts = summed_up(tree, np.bincount(leaf, minlength=tree.node_count)).astype(np.int64)
    if sample.n_classes is None:
        mean, variance = _means_and_variances(tree, leaf, target, growth_weight)
        return replace(tree, n_node_samples=counts, estimates=mean[:, None], impurity=variance)

    width = tree.max_n_classes
    true, emphasised = np.zeros((2, tree.node_count * width))
    for row, node, share in pieces_of(tree, sample.table):
        cell = node * width + target[row]
        true += np.bincount(cell, share * sample.weights()[row], len(true))
        emphasised += np.bincount(cell, share * growth_weight[row], len(true))
    node, slot = np.divmod(np.flatnonzero(true).astype(np.int32), np.int32(width))
    impurity = class_impurity(summed_up(tree, emphasised.reshape(-1, width)))
    totals = ClassTotals(node, slot, true[true > 0])
    return replace(tree, n_node_samples=counts, class_totals=totals, impurity=impurity, **sample.decision_rules())


def summed_up(tree: Tree, at_ends: Array) -> Floats:
    """From amounts by the node where rows end, to amounts by the nodes that they pass."""
    amounts = np.array(at_ends, np.float64, order="C")
    walks.add_up(tree.parent, amounts.reshape(tree.node_count, -1))
    return amounts


def _means_and_variances(tree: Tree, leaf: Array, target: Floats, weight: Floats) -> tuple[Floats, Floats]:
    def total(amounts: Floats) -> Floats:
        return np.bincount(leaf, weight * amounts, tree.node_count).astype(np.float64)

    # Taken from one of its own targets, a constant leaf's mean is exact.
    weights, is_leaf, pivot = tree.weighted_n_node_samples, tree.n_children == 0, np.zeros(tree.node_count)
    pivot[leaf] = target
    mean = pivot + total(target - pivot[leaf]) / weights
    offset = np.where(is_leaf, mean - target[0], 0.0)
    centre = summed_up(tree, offset * weights) / weights
    with np.errstate(over="ignore", invalid="ignore"):
        within = total((target - mean[leaf]) ** 2)
        overall = summed_up(tree, within + weights * offset**2) / weights - centre**2
    return np.where(is_leaf, mean, target[0] + centre), np.where(is_leaf, within / weights, np.fmax(overall, 0))
