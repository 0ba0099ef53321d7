"""Reduced-error pruning: the deepest nodes first, a subtree is cut wherever a leaf would do as well."""

import numpy as np

from boxwood.pruning.node_losses import LOSS, Losses
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.tree.structure import Tree


def prune_reduced_error(tree: Tree, losses: Losses, protected: Flags | None = None) -> Tree:
    """Quinlan (1987): a node goes if the error on held-out rows falls or stays the same, unless it is `protected`."""
    is_leaf = tree.n_children == 0
    as_leaf = np.array(losses.passing[:, LOSS])
    as_split = np.array(losses.staying[:, LOSS])
    _mark_leaves(tree.parent, as_leaf, as_split, is_leaf)
    return tree.collapsed(is_leaf if protected is None else is_leaf & ~protected)


@kernel
def _mark_leaves(parent: Ints, as_leaf: Floats, as_split: Floats, is_leaf: Flags) -> None:
    """From the bottom up. Adds each node's loss, as it stands after pruning, to its parent's in `as_split`."""
    for node in range(len(parent) - 1, -1, -1):
        if as_leaf[node] <= as_split[node] * (1 + 1e-12):
            is_leaf[node] = True
        if node > 0:
            as_split[parent[node]] += as_leaf[node] if is_leaf[node] else as_split[node]
