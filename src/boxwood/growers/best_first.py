"""Which nodes a best-first tree splits, given the gains known so far."""

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import kernel
from boxwood.tree.structure import Tree

# A heap key has the gain in its upper half and, in its lower, this less the node: so the older of two equals is higher.
NODE_MASK = 0xFFFFFFFF
NO_KEY = -1  # of a node that cannot be split, and of a free place in the heap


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
    keys = np.where(gains < 0, NO_KEY, (rounded << 32) | (NODE_MASK - np.arange(len(gains))))
    chosen = np.zeros(len(gains), np.bool_)
    heap = np.full(2 * len(gains) + 4, NO_KEY)  # with room for every place's two children
    _choose(np.array(first_child, np.int32), keys, max_leaves - 1, heap, chosen)
    return chosen


@kernel
def _choose(first_child: Ints, keys: Ints, n_splits: int, heap: Ints, chosen: Flags) -> None:
    """`heap` is a binary max-heap with its root at 1."""
    heap[1] = keys[0]
    last_place = 1
    for _ in range(n_splits):
        if heap[1] == NO_KEY:
            break
        node = NODE_MASK - (heap[1] & NODE_MASK)
        chosen[node] = True
        # Remove the top: the hole sinks, and is left as a free place.
        hole = 1
        while heap[hole] != NO_KEY:
            higher = 2 * hole + 1 if heap[2 * hole + 1] > heap[2 * hole] else 2 * hole
            heap[hole] = heap[higher]
            hole = higher
        if first_child[node] == 0:
            continue
        for side in range(2):
            key = keys[first_child[node] + side]
            last_place += 1
            hole = last_place
            while hole > 1 and heap[hole // 2] < key:
                heap[hole] = heap[hole // 2]
                hole //= 2
            heap[hole] = key
