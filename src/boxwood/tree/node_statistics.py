"""Filling in a tree's counts, predictions and impurities by sending its training rows down it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Array, Floats
from boxwood.tree import walks
from boxwood.tree.blending import pieces_of
from boxwood.tree.routing import route
from boxwood.tree.structure import ClassTotals, Tree


def weighed(tree: Tree, sample: Sample, growth_weight: Floats) -> Tree:
    """With each node's weight filled in."""
    at_ends = np.bincount(route(tree, sample.table), growth_weight, tree.node_count)
    return replace(tree, weighted_n_node_samples=summed_up(tree, at_ends))


def with_statistics(
    tree: Tree, sample: Sample, growth_weight: Floats, class_impurity: Callable[[Floats], Floats] | None = None
) -> Tree:
    """For one output. The tree's node weights must be right already.

    A classifier needs `class_impurity`, its criterion's `impurities`. A regression tree's impurity is variance.
    """
    leaf = route(tree, sample.table)
    target = sample.target[:, 0]
    counts = summed_up(tree, np.bincount(leaf, minlength=tree.node_count)).astype(np.int64)
    if sample.n_classes is None:
        mean, variance = _means_and_variances(tree, leaf, target, growth_weight)
        return replace(tree, n_node_samples=counts, estimates=mean[:, None], impurity=variance)

    assert class_impurity is not None
    width = tree.max_n_classes
    # By node and class: the sample weights, and the growth weights, which include class weights and costs.
    true, emphasised = np.zeros((2, tree.node_count * width))
    for row, node, share in pieces_of(tree, sample.table):
        cell = node * width + target[row]
        true += np.bincount(cell, share * sample.weights()[row], len(true))
        emphasised += np.bincount(cell, share * growth_weight[row], len(true))
    node, slot = np.divmod(np.flatnonzero(true).astype(np.int32), np.int32(width))
    impurity = class_impurity(summed_up(tree, emphasised.reshape(-1, width)))
    totals = ClassTotals(node=node, slot=slot, weight=true[true > 0])
    return replace(tree, n_node_samples=counts, class_totals=totals, impurity=impurity, **sample.decision_rules())


def summed_up(tree: Tree, at_ends: Array) -> Floats:
    """From amounts by the node where rows end, to amounts by the nodes that they pass."""
    amounts = np.array(at_ends, np.float64, order="C")
    walks.add_up(tree.parent, amounts.reshape(tree.node_count, -1))
    return amounts


def _means_and_variances(tree: Tree, leaf: Array, target: Floats, weight: Floats) -> tuple[Floats, Floats]:
    def total(amounts: Floats) -> Floats:
        return np.bincount(leaf, weight * amounts, tree.node_count).astype(np.float64)

    node_weight = tree.weighted_n_node_samples
    is_leaf = tree.n_children == 0
    # Measured from one of its own targets, a constant leaf's mean is exact.
    pivot = np.zeros(tree.node_count)
    pivot[leaf] = target
    leaf_mean = pivot + total(target - pivot[leaf]) / node_weight
    # An inner node's figures come from its leaves', measured from the first target, so that no offset swamps them.
    leaf_offset = np.where(is_leaf, leaf_mean - target[0], 0.0)
    offset = summed_up(tree, leaf_offset * node_weight) / node_weight
    with np.errstate(over="ignore", invalid="ignore"):
        within_leaves = total((target - leaf_mean[leaf]) ** 2)
        variance = summed_up(tree, within_leaves + node_weight * leaf_offset**2) / node_weight - offset**2
    means = np.where(is_leaf, leaf_mean, target[0] + offset)
    return means, np.where(is_leaf, within_leaves / node_weight, np.fmax(variance, 0))
