"""Prunings that visit the deepest nodes first, and cut a subtree wherever a leaf would do as well."""

import numpy as np

from boxwood.errors import BoxwoodError
from boxwood.growing.multiway.raising import ERROR_SLACK, Pessimism, fill_expected_errors
from boxwood.growing.sample import regrets
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.shaping.held_out import Losses
from boxwood.tree.structure import Tree


def prune_reduced_error(tree: Tree, losses: Losses) -> Tree:
    """Quinlan (1987): a node goes if the error on held-out rows falls or stays the same."""
    return _prune(tree, losses.passing[:, 0], losses.staying[:, 0], 0.0)


def prune_pessimistic(tree: Tree, pessimism: Pessimism) -> Tree:
    """C4.5's estimate from the training counts alone, without raising subtrees."""
    if not tree.is_classifier or tree.n_outputs > 1:
        raise BoxwoodError("Pessimistic pruning counts wrong classes of one output. Use pruning='cost_complexity'.")
    totals = tree.totals[:, 0]
    emphasis = np.ones(tree.max_n_classes) if tree.class_weight is None else tree.class_weight
    if tree.costs is not None:
        emphasis = emphasis * regrets(tree.costs)
    if (totals[0] * emphasis).any():
        totals = totals * emphasis * (totals[0].sum() / (totals[0] @ emphasis))
    totals = totals * max(1.0, tree.n_node_samples[0] / totals[0].sum())  # a row is at least one case, on average
    cases = totals.sum(axis=1)
    errors = cases - totals.max(axis=1)
    fill_expected_errors(cases, errors, pessimism)
    return _prune(tree, errors, np.zeros(tree.node_count), ERROR_SLACK)


def _prune(tree: Tree, as_leaf: Floats, staying: Floats, slack: float) -> Tree:
    cut = tree.n_children == 0
    _mark_cuts(tree.parent, np.array(as_leaf), np.array(staying), slack, cut)
    return tree.collapsed(cut)


@kernel
def _mark_cuts(parent: Ints, as_leaf: Floats, below: Floats, slack: float, cut: Flags) -> None:
    for node in range(len(parent) - 1, -1, -1):
        cut[node] |= as_leaf[node] <= below[node] * (1 + 1e-12) + slack
        if node:
            below[parent[node]] += as_leaf[node] if cut[node] else below[node]
