"""Probabilities that hold on new rows. A leaf's own rates flatter it, since they chose its conditions."""

from dataclasses import replace

import numpy as np

from boxwood.runtime.arrays import Floats, Ints
from boxwood.tree.structure import Kind, Tree

HALVINGS = 12  # of the parent's say, before a node is left with its own shares


def shrunk(tree: Tree, rows_per_weight: float, prior_rows: float) -> Tree:
    """Each node's shares are blended with its parent's probabilities, as if those had `prior_rows` rows.

    A node keeps its decision: where the blend would change that, the parent counts for less.
    """
    shares = tree.value
    decisions = tree.all_decisions
    blended = shares.copy()
    rows = tree.sample_weight * rows_per_weight
    for depth in range(1, tree.max_depth + 1):
        nodes = np.flatnonzero(tree.depth == depth)
        prior = prior_rows
        for _ in range(HALVINGS):
            pull = (prior / (rows[nodes] + prior))[:, None, None]
            blend = shares[nodes] + pull * (blended[tree.parent[nodes]] - shares[nodes])
            agrees = (tree.decide_from(blend) == decisions[nodes]).all(axis=1)
            blended[nodes[agrees]] = blend[agrees]
            nodes = nodes[~agrees]
            prior /= 2
            if not len(nodes):
                break
    return replace(tree, estimates=blended.reshape(tree.node_count, -1))


def kept_monotone(tree: Tree, own: Floats, slopes: Ints) -> Tree:
    """Clip predictions to CART's bounds, which lie midway between the `own` values of constrained siblings."""
    lower, upper = np.full((2, tree.node_count), [[-np.inf], [np.inf]])
    for node in np.flatnonzero(tree.n_children):
        low, high = tree.first_child[node], tree.first_child[node] + 1
        lower[[low, high]], upper[[low, high]] = lower[node], upper[node]
        if tree.kind[node] == Kind.THRESHOLD and tree.threshold[node] < np.inf and slopes[tree.feature[node]]:
            low, high = (low, high)[:: slopes[tree.feature[node]]]
            upper[low] = lower[high] = np.clip(own[low] / 2 + own[high] / 2, lower[node], upper[node])
    clipped = tree.value[:, 0, -1].clip(lower, upper)
    return replace(tree, estimates=np.column_stack((1 - clipped, clipped) if tree.is_classifier else (clipped,)))
