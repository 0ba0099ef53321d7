"""Which nodes a best-first tree splits, given the gains known so far."""

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.tree.structure import Tree

NODE_MASK = 0xFFFFFFFF


def trimmed(tree: Tree, loss: Floats, max_leaves: int) -> Tree:
    """The part of a binary tree that best-first growth would have reached. `loss` is by node, in any unit."""
    if tree.n_leaves <= max_leaves:
        return tree
    gains = np.where(tree.n_children > 0, tree.split_gains(loss) / loss[0], -1.0)
    return tree.collapsed(~best_splits(tree.first_child, gains, max_leaves))


def best_splits(first_child: Ints, gains: Floats, max_leaves: int) -> Flags:
    """Mark the nodes that are split when the leaf that gains most always goes next.

    `gains` are shares of the root's loss, and negative where a node cannot be split. A marked node may have no
    children yet (a `first_child` of 0): once it has, they can displace others. Gains that agree to 24 bits tie, and
    the older node goes first.
    """
    # The bits of floats that are not negative sort as the floats do.
    rounded = gains.astype(np.float32).view(np.int32).astype(np.int64)
    keys = np.where(gains < 0, -1, rounded << 32 | NODE_MASK - np.arange(len(gains)))
    chosen = np.zeros(len(gains), np.bool_)
    _choose(np.array(first_child, np.int32), keys, max_leaves - 1, np.full(2 * len(gains) + 4, -1), chosen)
    return chosen


@kernel
def _choose(first_child: Ints, keys: Ints, budget: int, heap: Ints, chosen: Flags) -> None:
    """`heap` has its root at 1, and -1 in every free place."""
    heap[1], size = keys[0], 1
    while budget and heap[1] >= 0:
        node = NODE_MASK - (heap[1] & NODE_MASK)
        chosen[node] = True
        budget -= 1
        hole = 1
        while heap[hole] >= 0:  # the hole sinks, and is left as a free place
            child = 2 * hole + (heap[2 * hole + 1] > heap[2 * hole])
            heap[hole], hole = heap[child], child
        for side in range(2 if first_child[node] else 0):
            size += 1
            key, hole = keys[first_child[node] + side], size
            while hole > 1 and heap[hole >> 1] < key:
                heap[hole], hole = heap[hole >> 1], hole >> 1
            heap[hole] = key
