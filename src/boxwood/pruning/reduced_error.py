"""Reduced-error pruning: the deepest nodes first, a subtree is cut wherever a leaf would do as well."""

import numpy as np

from boxwood.pruning.node_losses import Losses
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.tree.structure import Tree


def prune_reduced_error(tree: Tree, losses: Losses, protected: Flags | None = None) -> Tree:
    """Quinlan (1987): a node goes if the error on held-out rows falls or stays the same, unless it is `protected`."""
    cut = tree.n_children == 0
    _mark_cuts(tree.parent, np.array(losses.passing[:, 0]), np.array(losses.staying[:, 0]), cut)
    return tree.collapsed(cut if protected is None else cut & ~protected)


@kernel
def _mark_cuts(parent: Ints, as_leaf: Floats, below: Floats, cut: Flags) -> None:
    for node in range(len(parent) - 1, -1, -1):
        cut[node] |= as_leaf[node] <= below[node] * (1 + 1e-12)
        if node:
            below[parent[node]] += as_leaf[node] if cut[node] else below[node]
