"""Probabilities that hold on new rows. A leaf's own rates flatter it, since they chose its conditions."""

from dataclasses import replace

import numpy as np

from boxwood.tree.structure import Tree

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
