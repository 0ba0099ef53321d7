"""What it costs to be wrong: the loss that pruning trades against size."""

import numpy as np

from boxwood.runtime.arrays import Floats
from boxwood.tree.structure import Tree


def loss_matrix(tree: Tree) -> Floats:
    """Outputs by true class by predicted class: 1 for a mistake, or its cost, times the class's weight."""
    width = tree.max_n_classes
    costs = 1 - np.eye(width) if tree.costs is None else tree.costs
    emphasis = np.ones(tree.n_outputs * width) if tree.class_weight is None else tree.class_weight
    return emphasis.reshape(-1, width, 1) * costs / tree.n_outputs


def node_risk(tree: Tree) -> Floats:
    """Each node's training loss if it were a leaf, per unit of the whole sample's weight."""
    if not tree.is_classifier:
        return tree.weighted_impurity
    risk = np.zeros(tree.node_count)
    for output, losses in enumerate(loss_matrix(tree)):
        risk += np.einsum("nk,nk->n", tree.totals[:, output], losses.T[tree.all_decisions[:, output]])
    return risk / float(tree.totals[0, 0].sum())
